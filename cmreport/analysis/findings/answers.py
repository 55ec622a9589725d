"""Answers that make a comparison meaningless."""

from cmreport.analysis.findings.search import Candidate, Search
from cmreport.results.findings import finding
from cmreport.results.index import ResultsIndex
from cmreport.results.tables import summed

MOST_STRAY_SHARE = 0.05
_EXAMPLES = 3


def constant_prediction(index: ResultsIndex) -> Search:
    """A model gives every case the same answer, though the truth varies."""
    labels = index.results.classes if index.task.has_labels else [None]
    found = []
    for model in index.current:
        tables = [index.cells(model, label) for label in labels]
        answers = [{answer for _truth, answer in cells} for cells in tables]
        if all(len(each) == 1 for each in answers) and any(len(cells) > 1 for cells in tables):
            answer = {} if index.task.has_labels else {"answer": answers[0].pop()}
            found.append(Candidate(finding("constant_prediction", model=model, **answer)))
    return Search(found)


def answers_outside_classes(index: ResultsIndex) -> Search:
    """Many answers are no class at all, as when a language model's text was never parsed.

    A class that the config lists, or that the model gives scores for, is a real one that this test set lacks.
    """
    config, found = index.results.config, []
    true = {row["truth"] for row in index.results.cells}
    # With one true class, the other answers are real classes that this test set lacks.
    if config.get("ordered") or len(true) < 2:
        return Search([])
    known = {None, *true, *map(str, config.get("classes", []))}
    for model in (name for name in index.current if index.models[name]["score_type"] is None):
        cells = index.cells(model)
        strays = summed((answer, count) for (_truth, answer), count in cells.items() if answer not in known)
        if (share := strays.total() / sum(cells.values())) > MOST_STRAY_SHARE + 1e-12:
            commonest = [answer for answer, _count in strays.most_common(_EXAMPLES)]
            found.append(finding("answers_outside_classes", model=model, share=share, commonest=commonest))
    return Search([Candidate(each) for each in sorted(found, key=lambda each: -each["values"]["share"])])

"""What is worth saying under the headline, although it changes no verdict."""

from cmreport.results.conclusion import Answer, AnswerShare, Hint, MainError
from cmreport.results.index import ResultsIndex
from cmreport.results.tables import summed

_MAIN_SHARE_OF_ERRORS, _FEWEST_MAIN_ERRORS = 0.2, 4
_CLOSE_TO_CONSTANT = 1 / 2
"""A model that removes less than this share of the commonest answer's errors is close to it."""


def main_errors(index: ResultsIndex) -> list[MainError]:
    """The commonest confusion, in either direction, and missing answers."""
    task, is_counted = index.task, index.task.has_matrix and index.counts_cases(index.focus)
    if index.against_baseline or not is_counted or task.has_labels or task.no_class:
        return []
    kinds = summed(
        (frozenset(() if answer is None else (truth, answer)), round(count))
        for (truth, answer), count in index.errors(index.focus).items()
    )
    least, found = max(_MAIN_SHARE_OF_ERRORS * kinds.total(), _FEWEST_MAIN_ERRORS), list[MainError]()
    for place, (kind, count) in enumerate(kinds.most_common(2)):
        if count >= least and (not kind or (task.has_confusions and place == 0)):
            classes = sorted(kind, key=index.results.classes.index)
            found.append({"classes": classes, "count": count, "errors": kinds.total()})
    return found


def near_constant(index: ResultsIndex) -> AnswerShare | None:
    """None too if a finding says it already."""
    sizes, accuracy = +index.class_sizes(index.focus), index.value(index.focus, "accuracy")
    is_by_accuracy = index.primary.key in ("accuracy", "error_rate") and index.task.has_matrix
    is_said = index.findings_of("no_better_than_trivial", "constant_prediction")
    if accuracy is None or len(sizes) < 2 or is_said or index.task.has_labels or not is_by_accuracy:
        return None
    ((label, size),) = sizes.most_common(1)
    share = size / sizes.total()
    return {"answer": label, "share": share} if accuracy - share < _CLOSE_TO_CONSTANT * (1 - share) else None


def hint(index: ResultsIndex, answer: Answer) -> Hint | None:
    rows = (
        index.versus_baseline(answer["leader"], each.key)
        for each in index.headline
        if each not in index.measures
    )
    settled = {row["metric"]: row["verdict"] for row in rows if row and row["verdict"] in ("better", "worse")}
    if len(set(settled.values())) != 1 or index.primary.key in settled:
        return None
    return {"verdict": "better" if "better" in settled.values() else "worse", "metrics": list(settled)}


def moved_class(index: ResultsIndex) -> str | None:
    """Among many classes, Bonferroni's adjustment allows for picking the largest move."""
    if index.task.has_truth:
        return None
    if index.task.has_positive:
        return index.results.positive
    compared = (
        index.versus_baseline(index.focus, "selection_rate", label) for label in index.results.classes
    )
    rows = list(filter(None, compared))
    row = max(rows, key=lambda each: abs(each["difference"]), default=None)
    return row["class"] if row and (row["p_adjusted"] or 0) * len(rows) < 1 - index.results.level else None

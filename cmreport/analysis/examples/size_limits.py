"""Which of the picked cases get room, within a size that does not depend on the number of cases."""

import json
from collections.abc import Sequence
from typing import Any

from cmreport.analysis.examples.picks import Pick, as_example
from cmreport.config.examples import ExampleOptions
from cmreport.errors import printable
from cmreport.results.examples import Example, Subject
from cmreport.results.index import ResultsIndex

MOST_EXAMPLES, MOST_BYTES, MOST_PICTURES = 16_000, 480_000, 600
"""The bytes are those of ids and texts, which the HTML holds once however many lists show a case."""
_BYTES_OF_A_CASE = 20
"""About what a case adds to the HTML, without its texts."""
_CLAIM_OF_THE_FOCUS = 10
_ON_PAGE_ONE, _CASES_OF_A_FINDING, _CASES_OF_A_ROW = 6, 12, 3
"""So many findings, weak classes and confusions are served first, with so many cases each."""


class Turns:
    """The order in which picks get room.

    Page 1's findings are first, then its tables. Next is one case for each list and for each class of each
    model, so that all of them open. The lists share what is left by their claims.
    """

    def __init__(self, index: ResultsIndex, subjects: Sequence[Subject | None]) -> None:
        self._focus, conclusion = index.focus, index.results.conclusion
        stated = conclusion["finding"] if conclusion else None
        first = [each for place, each in enumerate(subjects) if place < _ON_PAGE_ONE or place == stated]
        sizes = index.class_sizes(self._focus)
        weakest = sorted(+sizes, key=lambda label: index.value(self._focus, "f1", label) or 0)
        self._of_findings = list(filter(None, first))
        self._of_tables = [
            Subject(self._focus, baseline=index.results.baseline),
            Subject(self._focus, truths=weakest[:_ON_PAGE_ONE]),
        ]
        self._confusions = set()
        for model in (self._focus, index.results.baseline) if index.task.has_confusions else ():
            cells = index.cells(model)
            errors = sorted((cell for cell in cells if cell[0] != cell[1]), key=lambda cell: -cells[cell])
            self._confusions |= {(model, None, *cell) for cell in errors[:_ON_PAGE_ONE]}

    def _tier(self, pick: Pick) -> int:
        depth = pick.depth_in_class or pick.depth
        if depth <= _CASES_OF_A_FINDING and any(_shows(pick, each) for each in self._of_findings):
            return 0
        if depth <= _CASES_OF_A_ROW and any(_shows(pick, each) for each in self._of_tables):
            return 1
        if pick.depth <= _CASES_OF_A_ROW and (pick.answers.model.name, *pick.cell) in self._confusions:
            return 1
        return 2 if pick.is_among_surest or (depth == 1 and pick.reason != "correct") else 3

    def __call__(self, pick: Pick) -> tuple[int, float, int]:
        claim = pick.claim * (_CLAIM_OF_THE_FOCUS if pick.answers.model.name == self._focus else 1)
        return self._tier(pick), pick.depth / claim, -pick.among


def _shows(pick: Pick, subject: Subject) -> bool:
    if pick.answers.model.name != subject.model:
        return False
    if subject.slice is not None:
        return pick.values.get("slice") == subject.slice
    if subject.group:
        return pick.reason == "group"
    if not (subject.truths or subject.answers):
        return pick.reason == "broken" if subject.baseline else pick.depth_in_class == 1
    if pick.reason != "error":
        return False
    label, truth, answer = pick.cell
    return (label or truth) in subject.truths or answer in subject.answers


def _bytes(example: Example) -> int:
    texts = [printable(each or "") for each in (example["id"], *example["columns"].values())]
    return len(json.dumps(texts, ensure_ascii=False).replace("<", "\\u003c").encode())


def within_bounds(picks: Sequence[Pick], turns: Turns, options: ExampleOptions) -> list[Example]:
    taken: list[tuple[Pick, Example]] = []
    spent, pictures, seen, closed = 0, set[str](), set[tuple[Any, ...]](), set[tuple[Any, ...]]()
    for pick in sorted(picks, key=turns):
        if len(taken) == MOST_EXAMPLES:
            break
        if pick.list_key in closed:
            continue
        example = as_example(pick, options)
        case = (example["id"], example["row"], example["class"], *example["columns"].values())
        cost = 0 if case in seen else _BYTES_OF_A_CASE + _bytes(example)
        new_pictures = set(filter(None, [example["image"]])) - pictures
        if taken and (spent + cost > MOST_BYTES or len(pictures) + len(new_pictures) > MOST_PICTURES):
            closed.add(pick.list_key)  # With a gap, it would no longer hold the most confident.
            continue
        spent += cost
        seen.add(case)
        pictures |= new_pictures
        taken.append((pick, example))
    places = {key: place for place, key in enumerate(dict.fromkeys(pick.list_key[:3] for pick in picks))}
    taken.sort(key=lambda each: (places[each[0].list_key[:3]], each[0].rank, each[0].row))
    return [example for _pick, example in taken]

"""Chooses the single cases that a report shows, within a size that does not depend on the number of cases."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from heapq import nsmallest
from math import isnan
from typing import Any

import numpy as np

from cmreport.analysis.comparing.pairing import Pairing
from cmreport.analysis.examples.suspect_labels import suspect_labels
from cmreport.analysis.models.confidence import confidences, sureness
from cmreport.analysis.models.measured import MeasuredModel, members
from cmreport.analysis.slices import FoundSlices
from cmreport.config.examples import ExampleOptions
from cmreport.errors import printable
from cmreport.results import ResultsRecord
from cmreport.results.examples import (
    LONGEST_TEXT,
    OF_FALSE_ALARMS,
    OF_MISSES,
    Example,
    Reason,
    Subject,
    subject_of,
)
from cmreport.results.index import ResultsIndex
from cmreport.stats.base import MISSING, Array

MOST_EXAMPLES, MOST_BYTES, MOST_PICTURES = 16_000, 480_000, 600
"""The bytes are those of ids and texts, which the HTML holds once however many lists show a case."""
_BYTES_OF_A_CASE = 20
"""About what a case adds to the HTML, without its texts."""
_LONGEST_LIST, _SUREST_ERRORS = 20, 8
_CLAIM_OF_A_LIST, _MOST_CLAIM_OF_ERRORS, _CLAIM_OF_THE_FOCUS = 100, 10, 10
"""Lists share the room by these claims. A cell of errors claims its size, and one of right answers 1."""
_ON_PAGE_ONE, _CASES_OF_A_FINDING, _CASES_OF_A_ROW = 6, 12, 3
"""So many findings, weak classes and confusions are served first, with so many cases each."""


@dataclass
class _Answers:
    """A model's answers as cases × labels, where any task but multilabel has one label."""

    model: MeasuredModel

    def _table(self, values: Array | None) -> Array:
        return np.asarray(values).reshape(self.model.cases.design.rows, -1)

    @cached_property
    def truth(self) -> Array:
        return self._table(self.model.cases.truth)

    @cached_property
    def given(self) -> Array:
        return self._table(self.model.cases.prediction)

    @cached_property
    def sureness(self) -> Array:
        return self._table(sureness(self.model))

    @cached_property
    def confidences(self) -> Array | None:
        found = confidences(self.model)
        return None if found is None else self._table(found)

    def worst_labels(self, rows: Array) -> Array:
        """Of each case, the label that is most confidently wrong."""
        keys = self.sureness[rows], self.truth[rows] != self.given[rows]
        return np.lexsort(keys, axis=1)[:, -1]

    def name(self, code: int) -> str | None:
        context = self.model.context
        if code == MISSING:
            return context.task.no_class
        return str(code) if context.task.has_labels else context.classes[code]


@dataclass
class _Pick:
    """A case that may be shown, before its texts have been read."""

    answers: _Answers
    row: int
    label: int
    reason: Reason
    among: int
    depth: int
    """Its place in its list, from 1."""
    rank: float
    """Those that are taken stand in this order."""
    claim: float = _CLAIM_OF_A_LIST
    cell: tuple[str | None, ...] = ()
    """Its label, truth and answer, if its list is a matrix's cell."""
    depth_in_class: int = 0
    """For an error in a cell, its place among those of its actual class, the commonest kind first."""
    is_among_surest: bool = False
    """Whether it is one of the model's most confident errors of all, which the report prints."""
    columns: Sequence[str] = ()
    """Shown beside those that the config names."""
    source: tuple[MeasuredModel, int] | None = None
    """Where its id and texts are, if the model comes from the history."""
    values: dict[str, Any] = field(default_factory=dict)
    """What its row has that the model's answers do not say."""

    @cached_property
    def list_key(self) -> tuple[Any, ...]:
        place = self.values.get("slice", self.values.get("finding"))
        return self.answers.model.name, self.reason, place, self.cell


def example_rows(
    options: ExampleOptions | None,
    results: ResultsRecord,
    models: Sequence[MeasuredModel],
    baseline: MeasuredModel,
    compared: Sequence[Pairing],
    slices: FoundSlices,
) -> list[Example]:
    """`results` has its findings and conclusion, whose cases get room first."""
    if options is None:
        return []
    today = [model for model in models if model.has_cases_today]
    answers = {model.name: _Answers(model) for model in models if model.is_whole}
    longest = max(options.per_cell, _LONGEST_LIST)
    against = {
        other.name: (rows if other is pairing.model else rows[::-1])
        for pairing in compared
        if baseline in (pairing.baseline, pairing.model) and (rows := pairing.rows) is not None
        for other in [pairing.model if pairing.baseline is baseline else pairing.baseline]
        if not (other.is_stored and baseline.is_stored)
    }
    picks = [pick for model in today for pick in _from_cells(answers[model.name], options.per_cell)]
    for model in today:
        errors = (pick for pick in picks if pick.reason == "error" and pick.answers.model is model)
        for pick in nsmallest(_SUREST_ERRORS, errors, key=lambda each: (each.rank, each.row)):
            pick.is_among_surest = True
    for name, shared in against.items():
        picks += _changes(answers[baseline.name], answers[name], shared, longest, "broken")
        picks += _changes(answers[baseline.name], answers[name], shared, longest, "fixed")
    picks += _suspects(today, answers, longest)

    def within(part: Mapping[str, Any], rows: Array, reason: Reason) -> list[_Pick]:
        own, most = answers[part["model"]], options.per_cell
        rows = _counted_errors(own, rows, part.get("metric"))
        if not part.get("baseline"):
            return list(_surest(own, rows, own.worst_labels(rows), reason, most).values())
        if part["baseline"] != baseline.name or part["model"] not in against:
            return []
        before, after = against[part["model"]]
        is_kept = np.isin(after, rows)
        return list(_changes(answers[baseline.name], own, (before[is_kept], after[is_kept]), most, reason))

    for place, (row, inside) in enumerate(zip(slices.rows, slices.members, strict=True)):
        for pick in within(row, inside, "slice"):
            pick.values["slice"], pick.columns = place, [each["column"] for each in row["conditions"]]
            picks.append(pick)
    index, by_name = ResultsIndex(results), {model.name: model for model in today}
    subjects = [subject_of(each, results.slices) for each in index.findings]
    for place, subject in enumerate(subjects):
        if subject and subject.group and subject.model in by_name:
            groups = members(by_name[subject.model].cases).items()
            inside = next((each for key, each in groups if key.named == subject.group), np.arange(0))
            for pick in within(index.findings[place]["values"], inside, "group"):
                pick.values["finding"] = place
                picks.append(pick)
    return _within_bounds(picks, _Turns(index, subjects), options)


def _from_cells(answers: _Answers, most: int) -> Iterator[_Pick]:
    """From each cell, its most confident errors, or the right answers that came closest to being wrong."""
    context = answers.model.context
    for label in range(answers.truth.shape[1]):
        truth, given = answers.truth[:, label], answers.given[:, label]
        is_right = truth == given
        # A label's table has no column for a missing answer.
        column = is_right if context.task.has_labels else given - MISSING
        cell = truth.astype(np.int64) * (len(context.classes) + 2) + column
        rank = np.where(is_right, 1, -1) * answers.sureness[:, label]
        order = np.lexsort((rank, cell))
        starts = np.flatnonzero(np.diff(cell[order], prepend=-1))
        sizes = np.diff(starts, append=len(order))
        name, missed = context.classes[label] if context.task.has_labels else None, Counter[int]()
        for place in np.argsort(-sizes, kind="stable")[:MOST_EXAMPLES]:
            start, size = int(starts[place]), int(sizes[place])
            first = order[start]
            reason: Reason = "correct" if is_right[first] else "error"
            claim = 1 if is_right[first] else min(size, _MOST_CLAIM_OF_ERRORS)
            named = name, answers.name(truth[first]), answers.name(given[first])
            for depth, row in enumerate(order[start : start + min(size, most)].tolist(), 1):
                missed[truth[first]] += reason == "error"
                in_class = missed[truth[first]] if reason == "error" else 0
                yield _Pick(answers, row, label, reason, size, depth, rank[row], claim, named, in_class)


def _surest(answers: _Answers, rows: Array, labels: Array, reason: Reason, most: int) -> dict[int, _Pick]:
    """The most confident of some cases, each by its place among them."""
    order = np.argsort(-answers.sureness[rows, labels], kind="stable")[:most].tolist()
    return {
        place: _Pick(answers, rows[place], labels[place], reason, len(rows), depth, depth)
        for depth, place in enumerate(order, 1)
    }


def _changes(
    baseline: _Answers, model: _Answers, shared: Sequence[Array], most: int, reason: Reason
) -> Iterator[_Pick]:
    """The cases that the model fixed or, for any other reason, those that it broke."""
    was_right, is_right = baseline.model.sample.correct[shared[0]], model.model.sample.correct[shared[1]]
    has_changed = is_right & ~was_right if reason == "fixed" else was_right & ~is_right
    before, after = shared[0][has_changed], shared[1][has_changed]
    labels = baseline.worst_labels(before) if reason == "fixed" else model.worst_labels(after)
    for place, pick in _surest(model, after, labels, reason, most).items():
        earlier = baseline.name(baseline.given[before[place], pick.label])
        pick.values = {"baseline": baseline.model.name, "baseline_prediction": earlier}
        pick.source = (baseline.model, before[place]) if model.model.is_stored else None
        yield pick


def _suspects(today: Sequence[MeasuredModel], answers: Mapping[str, _Answers], most: int) -> Iterator[_Pick]:
    if (suspects := suspect_labels(today)) is None:
        return
    first = answers[suspects.judges[0].name]
    for depth, (row, label) in enumerate(zip(suspects.rows[:most], suspects.labels[:most], strict=True)):
        values = {
            "model": first.model.name if len(suspects.judges) == 1 else None,
            "prediction": first.name(suspects.answers[depth]),
            "confidence": _stated(suspects.confidences, depth),
        }
        yield _Pick(first, row, label, "suspect_label", len(suspects.rows), depth + 1, depth, values=values)


def _counted_errors(answers: _Answers, rows: Array, metric: str | None) -> Array:
    """Among some cases, the errors that a metric counts."""
    sample = answers.model.sample
    rows = rows[~sample.correct[rows]]
    if answers.model.context.task.has_positive and metric in (*OF_MISSES, *OF_FALSE_ALARMS):
        rows = rows[sample.truth[rows] == (metric in OF_MISSES)]
    if metric in ("precision", "npv"):
        rows = rows[(answers.given[rows] != MISSING).all(axis=1)]
    return rows


class _Turns:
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

    def _tier(self, pick: _Pick) -> int:
        depth = pick.depth_in_class or pick.depth
        if depth <= _CASES_OF_A_FINDING and any(_shows(pick, each) for each in self._of_findings):
            return 0
        if depth <= _CASES_OF_A_ROW and any(_shows(pick, each) for each in self._of_tables):
            return 1
        if pick.depth <= _CASES_OF_A_ROW and (pick.answers.model.name, *pick.cell) in self._confusions:
            return 1
        return 2 if pick.is_among_surest or (depth == 1 and pick.reason != "correct") else 3

    def __call__(self, pick: _Pick) -> tuple[int, float, int]:
        claim = pick.claim * (_CLAIM_OF_THE_FOCUS if pick.answers.model.name == self._focus else 1)
        return self._tier(pick), pick.depth / claim, -pick.among


def _shows(pick: _Pick, subject: Subject) -> bool:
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


def _stated(values: Array | None, place: Any) -> float | None:
    return None if values is None or isnan(values[place]) else round(float(values[place]), 12)


def _text(column: Any, row: int, longest: int | None = LONGEST_TEXT) -> str | None:
    if column is None or (value := column[row].as_py()) is None:
        return None
    text = str(value)
    return text if longest is None or len(text) <= longest else f"{text[:longest]}…"


def _example(pick: _Pick, options: ExampleOptions) -> Example:
    answers, at = pick.answers, (pick.row, pick.label)
    source, row = pick.source or (answers.model, pick.row)
    cases, context = source.cases, source.context
    example: Example = {
        "model": answers.model.name,
        "reason": pick.reason,
        "id": _text(cases.ids, row),
        "row": int(np.asarray(cases.source_rows)[row]),
        "class": context.classes[pick.label] if context.task.has_labels else None,
        "truth": answers.name(answers.truth[at]) or "",
        "prediction": answers.name(answers.given[at]),
        "confidence": _stated(answers.confidences, at),
        "columns": {name: _text(cases.others.get(name), row) for name in (*options.show, *pick.columns)},
        "image": _text(cases.others.get(options.image.column), row, None) if options.image else None,
        "baseline": None,
        "baseline_prediction": None,
        "slice": None,
        "among": pick.among,
    }
    return example | pick.values  # type: ignore[return-value]


def _bytes(example: Example) -> int:
    texts = [printable(each or "") for each in (example["id"], *example["columns"].values())]
    return len(json.dumps(texts, ensure_ascii=False).replace("<", "\\u003c").encode())


def _within_bounds(picks: Sequence[_Pick], turns: _Turns, options: ExampleOptions) -> list[Example]:
    taken: list[tuple[_Pick, Example]] = []
    spent, pictures, seen, closed = 0, set[str](), set[tuple[Any, ...]](), set[tuple[Any, ...]]()
    for pick in sorted(picks, key=turns):
        if len(taken) == MOST_EXAMPLES:
            break
        if pick.list_key in closed:
            continue
        example = _example(pick, options)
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

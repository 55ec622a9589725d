"""Chooses the single cases that a report shows, within a size that does not depend on the number of cases."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import isnan
from typing import Any

import numpy as np

from cmreport.analysis.comparing.pairing import Pairing
from cmreport.analysis.examples.suspect_labels import suspect_labels
from cmreport.analysis.models.confidence import confidences, sureness
from cmreport.analysis.models.measured import MeasuredModel
from cmreport.analysis.slices import FoundSlices
from cmreport.config.examples import ExampleOptions
from cmreport.errors import printable
from cmreport.results.examples import LONGEST_TEXT, Example, Reason
from cmreport.stats.base import MISSING, Array

MOST_BYTES, MOST_PICTURES = 300_000, 600
_BYTES_OF_A_ROW = 70
"""About what a case adds to the HTML, without its texts."""
_LONGEST_LIST = 20
_CLAIM_OF_A_LIST, _MOST_CLAIM_OF_ERRORS, _MOST_CLAIM_OF_CORRECT = 100, 10, 2
"""Lists share `MOST_BYTES` in proportion to these. A matrix cell's claim is its size, up to that most."""
_OF_MISSES, _OF_FALSE_ALARMS = ("fnr", "sensitivity", "npv"), ("fpr", "specificity", "precision")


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
        return None if code == MISSING else str(code) if context.task.has_labels else context.classes[code]


@dataclass
class _Pick:
    """A case that may be shown, before its texts have been read."""

    answers: _Answers
    row: int
    label: int
    reason: Reason
    among: int
    turn: float
    """Picks are taken in this order while there is room."""
    rank: float
    """Those that are taken stand in this order."""
    source: tuple[MeasuredModel, int] | None = None
    """Where its id and texts are, if the model comes from the history."""
    values: dict[str, Any] = field(default_factory=dict)
    """What its row has that the model's answers do not say."""


def example_rows(
    options: ExampleOptions | None,
    models: Sequence[MeasuredModel],
    baseline: MeasuredModel,
    compared: Sequence[Pairing],
    slices: FoundSlices,
) -> list[Example]:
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
    for name, shared in against.items():
        picks += _changes(answers[baseline.name], answers[name], shared, longest)
    picks += _suspects(today, answers, longest)
    for place, (row, members) in enumerate(zip(slices.rows, slices.members, strict=True)):
        own = answers[row["model"]]
        if row["baseline"] in answers and row["model"] in against:
            before, after = against[row["model"]]
            members = np.intersect1d(members, after[baseline.sample.correct[before]])
        picks += _from_slice(own, place, row["metric"], members, options.per_cell)
    return _within_bounds(picks, options)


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
        for place in np.argsort(-sizes, kind="stable")[: MOST_BYTES // _BYTES_OF_A_ROW]:
            start, size = int(starts[place]), int(sizes[place])
            reason: Reason = "correct" if is_right[order[start]] else "error"
            claim = min(size, _MOST_CLAIM_OF_CORRECT if reason == "correct" else _MOST_CLAIM_OF_ERRORS)
            for depth, row in enumerate(order[start : start + min(size, most)].tolist(), 1):
                yield _Pick(answers, row, label, reason, size, depth / claim, rank[row])


def _surest(answers: _Answers, rows: Array, labels: Array, reason: Reason, most: int) -> dict[int, _Pick]:
    """The most confident of some cases, each by its place among them."""
    order = np.argsort(-answers.sureness[rows, labels], kind="stable")[:most].tolist()
    return {
        place: _Pick(answers, rows[place], labels[place], reason, len(rows), depth / _CLAIM_OF_A_LIST, depth)
        for depth, place in enumerate(order, 1)
    }


def _changes(baseline: _Answers, model: _Answers, shared: Sequence[Array], most: int) -> Iterator[_Pick]:
    was_right, is_right = baseline.model.sample.correct[shared[0]], model.model.sample.correct[shared[1]]
    kinds: dict[Reason, Array] = {"broken": was_right & ~is_right, "fixed": is_right & ~was_right}
    for reason, has_changed in kinds.items():
        before, after = shared[0][has_changed], shared[1][has_changed]
        labels = model.worst_labels(after) if reason == "broken" else baseline.worst_labels(before)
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
        turn = (depth + 1) / _CLAIM_OF_A_LIST
        yield _Pick(first, row, label, "suspect_label", len(suspects.rows), turn, depth, values=values)


def _from_slice(answers: _Answers, place: int, metric: str, members: Array, most: int) -> Iterator[_Pick]:
    """The errors that the slice's metric counts."""
    sample = answers.model.sample
    rows = members[~sample.correct[members]]
    if answers.model.context.task.has_positive and metric in (*_OF_MISSES, *_OF_FALSE_ALARMS):
        rows = rows[sample.truth[rows] == (metric in _OF_MISSES)]
    if metric in ("precision", "npv"):
        rows = rows[(answers.given[rows] != MISSING).all(axis=1)]
    for pick in _surest(answers, rows, answers.worst_labels(rows), "slice", most).values():
        pick.values, pick.rank = {"slice": place}, place * most + pick.rank
        yield pick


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
        "columns": {name: _text(cases.others.get(name), row) for name in options.show},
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


def _within_bounds(picks: Sequence[_Pick], options: ExampleOptions) -> list[Example]:
    taken: list[tuple[_Pick, Example]] = []
    spent, pictures, seen = 0, set[str](), set[tuple[str | None, ...]]()
    for pick in sorted(picks, key=lambda each: (each.turn, -each.among)):
        example = _example(pick, options)
        # The page holds a case's texts once, however many lists show it.
        texts = (example["id"], *example["columns"].values())
        spent += _BYTES_OF_A_ROW + (texts not in seen) * _bytes(example)
        seen.add(texts)
        pictures.update(filter(None, [example["image"]]))
        if taken and (spent > MOST_BYTES or len(pictures) > MOST_PICTURES):
            break
        taken.append((pick, example))
    lists = dict.fromkeys((pick.answers.model.name, pick.reason) for pick in picks)
    places = {key: place for place, key in enumerate(lists)}
    taken.sort(
        key=lambda each: (places[each[0].answers.model.name, each[0].reason], each[0].rank, each[0].row)
    )
    return [example for _pick, example in taken]

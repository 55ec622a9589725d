"""Picks the single cases that a report may show: of each cell, change, doubted label, slice and group."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from heapq import nsmallest
from typing import Any

import numpy as np

from cmreport.analysis.comparing.pairing import Pairing
from cmreport.analysis.examples.picks import ModelAnswers, Pick, stated_confidence
from cmreport.analysis.examples.size_limits import MOST_EXAMPLES, Turns, within_bounds
from cmreport.analysis.examples.suspect_labels import suspect_labels
from cmreport.analysis.models.measured import MeasuredModel, members
from cmreport.analysis.slices import FoundSlices
from cmreport.config.examples import ExampleOptions
from cmreport.results import ResultsRecord
from cmreport.results.examples import (
    OF_FALSE_ALARMS,
    OF_MISSES,
    Example,
    Reason,
    subject_of,
)
from cmreport.results.index import ResultsIndex
from cmreport.stats.base import MISSING, Array

_LONGEST_LIST, _SUREST_ERRORS = 20, 8
_MOST_CLAIM_OF_ERRORS = 10
"""A cell of errors claims room by its size, and one of right answers 1."""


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
    answers = {model.name: ModelAnswers(model) for model in models if model.is_whole}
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

    def within(part: Mapping[str, Any], rows: Array, reason: Reason) -> list[Pick]:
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
    return within_bounds(picks, Turns(index, subjects), options)


def _from_cells(answers: ModelAnswers, most: int) -> Iterator[Pick]:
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
                yield Pick(answers, row, label, reason, size, depth, rank[row], claim, named, in_class)


def _surest(answers: ModelAnswers, rows: Array, labels: Array, reason: Reason, most: int) -> dict[int, Pick]:
    """The most confident of some cases, each by its place among them."""
    order = np.argsort(-answers.sureness[rows, labels], kind="stable")[:most].tolist()
    return {
        place: Pick(answers, rows[place], labels[place], reason, len(rows), depth, depth)
        for depth, place in enumerate(order, 1)
    }


def _changes(
    baseline: ModelAnswers, model: ModelAnswers, shared: Sequence[Array], most: int, reason: Reason
) -> Iterator[Pick]:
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


def _suspects(
    today: Sequence[MeasuredModel], answers: Mapping[str, ModelAnswers], most: int
) -> Iterator[Pick]:
    if (suspects := suspect_labels(today)) is None:
        return
    first = answers[suspects.judges[0].name]
    for depth, (row, label) in enumerate(zip(suspects.rows[:most], suspects.labels[:most], strict=True)):
        values = {
            "model": first.model.name if len(suspects.judges) == 1 else None,
            "prediction": first.name(suspects.answers[depth]),
            "confidence": stated_confidence(suspects.confidences, depth),
        }
        yield Pick(first, row, label, "suspect_label", len(suspects.rows), depth + 1, depth, values=values)


def _counted_errors(answers: ModelAnswers, rows: Array, metric: str | None) -> Array:
    """Among some cases, the errors that a metric counts."""
    sample = answers.model.sample
    rows = rows[~sample.correct[rows]]
    if answers.model.context.task.has_positive and metric in (*OF_MISSES, *OF_FALSE_ALARMS):
        rows = rows[sample.truth[rows] == (metric in OF_MISSES)]
    if metric in ("precision", "npv"):
        rows = rows[(answers.given[rows] != MISSING).all(axis=1)]
    return rows

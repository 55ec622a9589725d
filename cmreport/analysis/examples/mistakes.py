"""The cases that some model gets wrong, for cases.csv and `Results.table`. They are never stored."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cmreport.analysis.comparing.pairing import Pairing
from cmreport.analysis.examples.suspect_labels import suspect_labels
from cmreport.analysis.models.confidence import confidences, probabilities
from cmreport.analysis.models.measured import MeasuredModel
from cmreport.analysis.slices import FoundSlices
from cmreport.cases import FREE_ANSWER
from cmreport.errors import FaultCode
from cmreport.stats.base import MISSING, Array

_ROW = ("", "row")
_MARKS = ("suspect_label", "broken_by", "fixed_by", "slices")


class _Mark(NamedTuple):
    """A text that one of the columns of `_MARKS` holds for some of a model's rows."""

    column: str
    text: str
    model: MeasuredModel
    rows: Array


def list_mistakes(
    measured: Sequence[MeasuredModel], baseline: MeasuredModel, slices: FoundSlices, show: Sequence[str] = ()
) -> Iterator[Sequence[Any]]:
    """A header, then a row for each case. Without ids, a case is known by its number among the cases read."""
    models, show = [each for model in measured for each in _by_repeat(model)], list(dict.fromkeys(show))
    if not (today := [model for model in models if model.has_cases_today]):
        raise FaultCode.CONFLICTING_KEYS.error(
            "the format `cases` lists single cases, and no model reads any from a file. Remove that format."
        )
    if not today[0].context.task.knows_errors:
        raise FaultCode.CONFLICTING_KEYS.error(
            "the format `cases` lists the wrong answers, which this run cannot know. Remove that format."
        )
    stored = [model for model in models if model.is_whole and model.is_stored]
    columns: list[tuple[str, str]] = []
    for model in today:
        columns += [(model.name, ""), *([(model.name, "score")] if _has_one_score(model) else [])]
    # Released columns keep their places, so those of later releases follow them.
    columns += [(model.name, "confidence") for model in today if _has_confidence(model)]
    for model in stored:
        columns += [(model.name, ""), *([(model.name, "confidence")] if _has_confidence(model) else [])]
    has_ids = any(model.cases.ids is not None for model in today)
    if not has_ids:  # Examples are then known by their rows, which differ if some rows were left out.
        columns += [_ROW] if any(model.cases.source_rows is not None for model in today) else []
    header = ["id" if has_ids else "case", "truth"]
    header += [" ".join(filter(None, column)) for column in columns]
    header += [f"{name} (column)" if name in header else name for name in show]
    texts = [model.name for model in today if FREE_ANSWER in model.cases.others]
    added = [*_MARKS, *(f"{name}_text" for name in texts)]
    yield [*header, *(f"{name} (added)" if name in header else name for name in added)]
    columns += [(name, "text") for name in texts]
    marks = list(_marks(measured, baseline, slices))
    for frame in dict.fromkeys(model.cases.frame for model in today):
        yield from _rows(
            [model for model in today if model.cases.frame == frame], stored, columns, show, marks
        )


def _marks(models: Sequence[MeasuredModel], baseline: MeasuredModel, slices: FoundSlices) -> Iterator[_Mark]:
    """As in the report's examples, a model with repeats is judged by its first."""
    today = {model.name: model for model in models if model.has_cases_today}
    if suspects := suspect_labels(list(today.values())):
        yield _Mark("suspect_label", "1", suspects.judges[0], suspects.rows)
    for model in models:
        if model is baseline or (shared := Pairing(baseline, model).rows) is None:
            continue
        was_right, is_right = baseline.sample.correct[shared[0]], model.sample.correct[shared[1]]
        for column, flags in (("broken_by", was_right & ~is_right), ("fixed_by", is_right & ~was_right)):
            for side, rows in zip((baseline, model), shared, strict=True):
                if side.name in today:
                    yield _Mark(column, model.name, side, rows[flags])
    for number, (row, members) in enumerate(zip(slices.rows, slices.members, strict=True), 1):
        yield _Mark("slices", str(number), today[row["model"]], members)


def _marked(marks: Sequence[_Mark], frame: int | None, places: Array) -> list[Array]:
    """The columns of `_MARKS`, for the cases at these places of a frame."""
    found: dict[tuple[str, str], Array] = {}
    for column, text, model, rows in marks:
        if model.cases.frame == frame:
            found[column, text] = np.isin(places, model.places[rows]) | found.get((column, text), False)
    cells = {column: np.full(len(places), "", object) for column in _MARKS}
    for (column, text), flags in found.items():
        before = cells[column][flags]
        cells[column][flags] = np.where(before == "", before, before + ";") + text
    suspect, *lists = cells.values()
    return [(suspect != "").astype(int), *lists]


def _by_repeat(model: MeasuredModel) -> list[MeasuredModel]:
    """Each repeat has columns of its own, as a model does."""
    return [
        replace(model, record={**model.record, "name": f"{model.name} [{repeat}]"}, cases=cases, repeats={})
        for repeat, cases in model.repeats.items()
    ] or [model]


def _has_one_score(model: MeasuredModel) -> bool:
    return model.cases.scores is not None and model.context.task.has_positive


def _has_confidence(model: MeasuredModel) -> bool:
    return not model.context.task.has_labels and probabilities(model.cases) is not None


def _rows(
    sharing: Sequence[MeasuredModel],
    stored: Sequence[MeasuredModel],
    columns: Sequence[tuple[str, str]],
    show: Sequence[str],
    marks: Sequence[_Mark],
) -> Iterator[Sequence[Any]]:
    located = [(model, np.arange(model.cases.design.rows), model.places) for model in sharing]
    located += [
        (past, shared[0], model.places[shared[1]])
        for past in stored
        for model in sharing
        if (shared := Pairing(past, model).rows) is not None
    ]
    wrong = np.unique(
        np.concatenate([places[~model.sample.correct[rows]] for model, rows, places in located])
    )
    ids, truth = (wrong + 1).astype(object), np.full(len(wrong), None)
    answers = {column: np.full(len(wrong), None) for column in columns}
    shown = {name: np.full(len(wrong), None) for name in show}
    for model, own, places in located:
        _, at, found = np.intersect1d(wrong, places, assume_unique=True, return_indices=True)
        cases = model.cases.take(own[found])
        assert cases.prediction is not None
        answers[model.name, ""][at] = _labels(model, cases.prediction)
        if (model.name, "score") in answers:
            answers[model.name, "score"][at] = _numbers(np.asarray(cases.scores))
        if (model.name, "confidence") in answers:
            stated = np.asarray(confidences(model))[own[found]]
            answers[model.name, "confidence"][at] = _numbers(stated.astype(float).round(12))
        if (model.name, "text") in answers:
            answers[model.name, "text"][at] = np.fromiter(cases.others[FREE_ANSWER].to_pylist(), object)
        if not model.is_stored:
            truth[at] = _labels(model, cases.truth)
            if _ROW in answers:
                answers[_ROW][at] = cases.source_rows
            if cases.ids is not None:
                ids[at] = cases.ids.to_pylist()
            for name in shown.keys() & cases.others.keys():
                shown[name][at] = np.fromiter(cases.others[name].to_pylist(), object)
    texts = [answers.pop(column) for column in columns if column[1] == "text"]
    marked = _marked(marks, sharing[0].cases.frame, wrong)
    return zip(ids, truth, *answers.values(), *shown.values(), *marked, *texts, strict=True)


def _numbers(values: Array) -> Array:
    return np.where(np.isnan(values), None, values)  # type: ignore[call-overload]


def _labels(model: MeasuredModel, codes: Array) -> Array:
    names = np.array([*model.context.classes, model.context.task.no_class], object)
    if codes.ndim == 1:
        return names[codes]
    # An empty cell already means that a case has no label.
    patterns, which = np.unique(codes, axis=0, return_inverse=True)
    joined = [
        "(missing)" if (each == MISSING).any() else ";".join(names[:-1][each == 1]) for each in patterns
    ]
    return np.array(joined, object)[which]

"""The cases that some model gets wrong, for the `cases` format. They never enter Results."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cmreport.analysis.comparing.pairing import Pairing
from cmreport.analysis.models.confidence import confidences, probabilities
from cmreport.analysis.models.measured import MeasuredModel
from cmreport.errors import FaultCode
from cmreport.stats.base import MISSING, Array

_ROW = ("", "row")


def list_mistakes(models: Sequence[MeasuredModel], show: Sequence[str] = ()) -> Iterator[Sequence[Any]]:
    """A header, then a row for each case. Without ids, a case is known by its number among the cases read."""
    models, show = [each for model in models for each in _by_repeat(model)], list(dict.fromkeys(show))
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
        columns += [(model.name, ""), *[(model.name, "score")] * _has_one_score(model)]
    # Released columns keep their places, so those of later releases follow them.
    columns += [(model.name, "confidence") for model in today if _has_confidence(model)]
    for model in stored:
        columns += [(model.name, ""), *[(model.name, "confidence")] * _has_confidence(model)]
    has_ids = any(model.cases.ids is not None for model in today)
    if not has_ids:  # Examples are then known by their rows, which differ if some rows were left out.
        columns += [_ROW] * any(model.cases.source_rows is not None for model in today)
    header = ["id" if has_ids else "case", "truth"]
    header += [" ".join(filter(None, column)) for column in columns]
    yield [*header, *(f"{name} (column)" if name in header else name for name in show)]
    for frame in dict.fromkeys(model.cases.frame for model in today):
        yield from _rows([model for model in today if model.cases.frame == frame], stored, columns, show)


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
        if not model.is_stored:
            truth[at] = _labels(model, cases.truth)
            if _ROW in answers:
                answers[_ROW][at] = cases.source_rows
            if cases.ids is not None:
                ids[at] = cases.ids.to_pylist()
            for name in shown.keys() & cases.others.keys():
                shown[name][at] = np.fromiter(cases.others[name].to_pylist(), object)
    return zip(ids, truth, *answers.values(), *shown.values(), strict=True)


def _numbers(values: Array) -> Array:
    return np.where(np.isnan(values), None, values)  # type: ignore[call-overload]


def _labels(model: MeasuredModel, codes: Array) -> Array:
    names = np.array([*model.context.classes, None], object)
    if codes.ndim == 1:
        return names[codes]
    # An empty cell already means that a case has no label.
    patterns, which = np.unique(codes, axis=0, return_inverse=True)
    joined = [
        "(missing)" if (each == MISSING).any() else ";".join(names[:-1][each == 1]) for each in patterns
    ]
    return np.array(joined, object)[which]

"""The cases that some model gets wrong, for the `cases` format. They never enter Results."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from cmreport.analysis.evaluated import Evaluated
from cmreport.errors import InputError
from cmreport.stats.base import MISSING, Array


def list_mistakes(models: Sequence[Evaluated]) -> Iterator[Sequence[Any]]:
    """A header, then a row for each case. Without ids, a case is known by its number among the cases read."""
    readers = [model for model in models if model.is_whole and not model.is_recalled]
    if not readers:
        raise InputError(
            "the format `cases` lists single cases, and no model reads any from a file. Remove that format."
        )
    has_ids = any(model.cases.ids is not None for model in readers)
    header = ["id" if has_ids else "case", "truth"]
    for model in readers:
        header += [model.name, *([f"{model.name} score"] if _has_one_score(model) else [])]
    yield header
    for frame in dict.fromkeys(model.cases.frame for model in readers):
        yield from _rows(readers, [model for model in readers if model.cases.frame == frame])


def _has_one_score(model: Evaluated) -> bool:
    return model.cases.scores is not None and model.cases.scores.ndim == 1


def _places(model: Evaluated) -> Array:
    return np.arange(model.cases.design.rows) if model.cases.places is None else model.cases.places


def _rows(readers: Sequence[Evaluated], sharing: Sequence[Evaluated]) -> Iterator[Sequence[Any]]:
    wrong = np.unique(np.concatenate([_places(model)[~model.sample.correct] for model in sharing]))
    ids, truth = (wrong + 1).astype(object), np.full(len(wrong), None)
    columns = [ids, truth]
    for model in readers:
        answers, scores = np.full((2, len(wrong)), None)
        columns += [answers, scores] if _has_one_score(model) else [answers]
        if model not in sharing:
            continue
        _, at, rows = np.intersect1d(wrong, _places(model), assume_unique=True, return_indices=True)
        cases = model.cases.take(rows)
        assert cases.prediction is not None
        truth[at], answers[at] = _labels(model, cases.truth), _labels(model, cases.prediction)
        if cases.ids is not None:
            ids[at] = cases.ids.to_pylist()
        if cases.scores is not None and _has_one_score(model):
            scores[at] = np.where(np.isnan(cases.scores), None, cases.scores)  # type: ignore[call-overload]
    return zip(*columns, strict=True)


def _labels(model: Evaluated, codes: Array) -> Array:
    names = np.array([*model.setting.classes, None], object)
    if codes.ndim == 1:
        return names[codes]
    # An empty cell already means that a case has no label.
    patterns, which = np.unique(codes, axis=0, return_inverse=True)
    joined = [
        "(missing)" if (each == MISSING).any() else ";".join(names[:-1][each == 1]) for each in patterns
    ]
    return np.array(joined, object)[which]

"""Labels worth checking: those that the models, taken together, find least likely."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cmreport.analysis.models.confidence import probabilities
from cmreport.analysis.models.measured import MeasuredModel
from cmreport.stats.base import MISSING, Array

_FEWEST_VOTERS = 3


class SuspectLabels(NamedTuple):
    """Cases of the first judge, most doubtful first."""

    judges: Sequence[MeasuredModel]
    rows: Array
    labels: Array
    """In a multilabel task, each case's most doubtful label. Otherwise 0."""
    answers: Array
    """What the judges would say in its place."""
    confidences: Array | None


def suspect_labels(models: Sequence[MeasuredModel]) -> SuspectLabels | None:
    """Among the cases of the largest model, judged by all the models that were read side by side with it."""
    task = models[0].context.task
    if not (task.has_matrix and task.has_negatives):
        return None
    scored = [model for model in models if _has_class_probabilities(model)]
    first = max(scored or models, key=lambda model: model.cases.design.rows)
    judges = [first, *(m for m in scored or models if m is not first and m.cases.frame == first.cases.frame)]
    if scored:
        return _by_margin(judges)
    return _by_agreement(judges) if len(judges) >= _FEWEST_VOTERS else None


def _has_class_probabilities(model: MeasuredModel) -> bool:
    scores = probabilities(model.cases)
    return scores is not None and (scores.ndim == 2 or model.context.task.has_positive)


def _beside(first: MeasuredModel, model: MeasuredModel, values: Array, absent: float) -> Array:
    """A model's values in the rows of the first."""
    _, here, there = np.intersect1d(first.places, model.places, assume_unique=True, return_indices=True)
    moved = np.full((first.cases.design.rows, *values.shape[1:]), absent, values.dtype)
    moved[here] = values[there]
    return moved


def _by_margin(judges: Sequence[MeasuredModel]) -> SuspectLabels:
    """The probability of the given label minus the highest other, averaged over the judges."""
    first, context = judges[0], judges[0].context
    truth, is_multiclass = first.cases.truth, context.task.has_confusions
    given = truth[:, None] == np.arange(context.tables) if is_multiclass else first.sample.truth
    given = given.reshape(len(truth), -1)
    margins, sums, votes = np.zeros((3, 1, 1))
    for model in judges:
        chance = _beside(first, model, np.asarray(probabilities(model.cases)), np.nan).reshape(given.shape)
        if is_multiclass:
            margin = (chance[given] - np.where(given, 0, chance).max(axis=1))[:, None]
        else:
            margin = np.where(given, 1, -1) * (2 * chance - 1)
        known = ~np.isnan(margin)
        margins, sums, votes = (
            margins + np.where(known, margin, 0),
            sums + np.where(known, chance, 0),
            votes + known,
        )
    margins, mean = margins / np.maximum(votes, 1), sums / np.maximum(votes, 1)
    lowest = margins.min(axis=1)
    rows = np.flatnonzero(lowest < -1e-12)
    rows = rows[np.argsort(lowest[rows], kind="stable")]
    labels = margins[rows].argmin(axis=1)
    if is_multiclass:
        answers = np.where(given[rows], -1, mean[rows]).argmax(axis=1)
        return SuspectLabels(judges, rows, labels, answers, mean[rows, answers])
    chance = mean[rows, labels]
    answers = 1 - truth.reshape(given.shape)[rows, labels]
    return SuspectLabels(judges, rows, labels, answers, np.where(given[rows, labels], 1 - chance, chance))


def _by_agreement(judges: Sequence[MeasuredModel]) -> SuspectLabels:
    """Without scores: the cases to which all the judges give the same other answer."""
    first = judges[0]
    truth = first.cases.truth.reshape(first.cases.design.rows, -1)
    answers = np.array(
        [
            _beside(first, each, np.asarray(each.cases.prediction), MISSING).reshape(truth.shape)
            for each in judges
        ]
    )
    agreed = answers.max(axis=0)
    is_doubted = ((answers == agreed).sum(axis=0) >= _FEWEST_VOTERS) & (agreed != truth) & (agreed != MISSING)
    is_doubted &= ((answers == agreed) | (answers == MISSING)).all(axis=0)
    rows = np.flatnonzero(is_doubted.any(axis=1))
    labels = is_doubted[rows].argmax(axis=1)
    return SuspectLabels(judges, rows, labels, agreed[rows, labels], None)

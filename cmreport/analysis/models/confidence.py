"""How sure a model is of each of its answers."""

import numpy as np
from scipy import special

from cmreport.analysis.models.measured import MeasuredModel
from cmreport.cases import Cases
from cmreport.stats.base import MISSING, Array


def probabilities(cases: Cases) -> Array | None:
    if cases.scores is None or cases.score_type == "raw":
        return None
    return special.expit(cases.scores) if cases.score_type == "logit" else cases.scores


def confidences(model: MeasuredModel) -> Array | None:
    """The probability that the model gives its own answer, shaped like its answers. NaN if there is none."""
    found = probabilities(model.cases)
    return None if found is None else _of_answer(model, found, 1 - found)


def sureness(model: MeasuredModel) -> Array:
    """What answers are ranked by: their confidence or, of raw scores, the distance from the threshold."""
    found, scores = confidences(model), model.cases.scores
    if found is None and scores is not None:
        threshold = model.record["threshold"] or 0
        beyond = scores + threshold if "score_of" in model.record else scores - threshold
        found = _of_answer(model, beyond, -beyond)
    return np.zeros(model.cases.truth.shape) if found is None else np.where(np.isnan(found), -np.inf, found)


def _of_answer(model: MeasuredModel, scores: Array, against: Array) -> Array:
    answers, context = model.cases.prediction, model.context
    assert answers is not None
    return np.where(answers == MISSING, np.nan, context.task.of_answer(scores, against, answers, context))

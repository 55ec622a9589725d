"""The formulas that are too long to stand in the registry."""

from collections.abc import Callable

import numpy as np
from scipy import special

from cmreport.stats.base import Array, Counts, ratio
from cmreport.stats.metric import class_mean
from cmreport.stats.ranking import clipped_log
from cmreport.stats.sample import Sample
from cmreport.stats.totals import Totals


def f_beta(beta: float) -> Callable[[Counts], Array]:
    return lambda c: ratio((1 + beta**2) * c.tp, beta**2 * c.positives + c.predicted_positives)


def mcc(c: Counts) -> Array:
    margins = c.positives * c.negatives * c.predicted_positives * c.predicted_negatives
    return ratio(c.tp * c.tn - c.fp * c.fn, np.sqrt(margins))


def kappa(c: Counts) -> Array:
    by_chance = c.predicted_positives * c.negatives + c.positives * c.predicted_negatives
    return ratio(2 * (c.tp * c.tn - c.fp * c.fn), by_chance)


def _dot(first: Array, second: Array) -> Array:
    return np.einsum("kd,kd->d", first, second)


def _excess_agreement(totals: Totals) -> Array:
    return _dot(totals.each.tp, totals.each.tn) - _dot(totals.each.fp, totals.each.fn)


def multiclass_mcc(totals: Totals) -> Array:
    each = totals.each
    # Missing predictions are a column of their own.
    answered = each.predicted_positives.sum(axis=0)
    missing = np.where(totals.n - answered > 1e-12 * totals.n, totals.n - answered, 0)
    predicted_spread = _dot(each.predicted_positives, each.predicted_negatives) + missing * answered
    return ratio(_excess_agreement(totals), np.sqrt(_dot(each.positives, each.negatives) * predicted_spread))


def multiclass_kappa(totals: Totals) -> Array:
    return ratio(_excess_agreement(totals), _dot(totals.each.positives, totals.each.predicted_negatives))


def _sensitivity(c: Counts) -> Array:
    return c.sensitivity


def multiclass_balanced_accuracy(totals: Totals) -> Array:
    return class_mean(totals, totals.per_class(_sensitivity))


def expected_cost(c: Counts) -> Array:
    cost, prevalence = c.setting.cost, c.setting.target_prevalence
    of_positives, of_negatives = c.tp * cost(1, 1) + c.fn * cost(1, 0), c.fp * cost(0, 1) + c.tn * cost(0, 0)
    if prevalence is None:
        return ratio(of_positives + of_negatives, c.n)
    return prevalence * ratio(of_positives, c.positives) + (1 - prevalence) * ratio(of_negatives, c.negatives)


def at_prevalence(c: Counts, prevalence: Array | float | None) -> Counts:
    """The shares that the four cells would have where positives are this common."""
    assert prevalence is not None
    negatives, positives = ratio(1 - prevalence, c.negatives), ratio(prevalence, c.positives)
    return Counts(c.tn * negatives, c.fp * negatives, c.fn * positives, c.tp * positives, c.setting)


def precision_at_prevalence(c: Counts) -> Array:
    in_use = at_prevalence(c, c.setting.target_prevalence)
    return ratio(in_use.tp, in_use.predicted_positives)


def npv_at_prevalence(c: Counts) -> Array:
    in_use = at_prevalence(c, c.setting.target_prevalence)
    return ratio(in_use.tn, in_use.predicted_negatives)


def _probabilities(sample: Sample) -> Array:
    assert sample.scores is not None
    return special.expit(sample.scores) if sample.score_type == "logit" else sample.scores


def score_of_truth(sample: Sample) -> Array:
    assert sample.scores is not None
    return np.take_along_axis(sample.scores, sample.truth[:, None].astype(np.intp), axis=1)[:, 0]


def multiclass_brier(sample: Sample) -> Array:
    scores = _probabilities(sample)
    return np.einsum("ck,ck->c", scores, scores) - 2 * score_of_truth(sample) + 1


def multiclass_log_loss(sample: Sample) -> Array:
    return -clipped_log(score_of_truth(sample))


def multilabel_brier(sample: Sample) -> Array:
    return ((_probabilities(sample) - sample.truth) ** 2).mean(axis=1)


def multilabel_log_loss(sample: Sample) -> Array:
    scores = _probabilities(sample)
    return -clipped_log(np.where(sample.truth, scores, 1 - scores)).mean(axis=1)


def in_top_five(sample: Sample) -> Array:
    """A tie for fifth place is a miss, so that scores rounded to 0 earn nothing."""
    assert sample.scores is not None
    return (sample.scores >= score_of_truth(sample)[:, None]).sum(axis=1) <= 5

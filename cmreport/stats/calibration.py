"""Whether probabilities mean what they say."""

import numpy as np
from scipy import special

from cmreport.stats.base import Array
from cmreport.stats.ranking import EPSILON, Linear, Ranking

BINS = 10
_MOST_STEPS = 100
_LONGEST_STEP = 4.0


def equal_mass_bins(ranking: Ranking) -> Array:
    """Each distinct score's bin, by the middle of its ranks, so that tied scores stay together."""
    mass = ranking.weight.sum(axis=0)
    middle = (np.cumsum(mass) - mass / 2) / mass.sum()
    return np.minimum((middle * BINS + 1e-9).astype(np.intp), BINS - 1)


def expected_calibration_error(ranking: Ranking) -> Linear:
    excess = ranking.weight[1] - ranking.weight.sum(axis=0) * ranking.probabilities
    return Linear(float(np.abs(np.bincount(equal_mass_bins(ranking), excess)).sum() / ranking.totals.sum()))


def _logits(ranking: Ranking) -> Array:
    if ranking.is_logit:
        return ranking.scores
    return special.logit(np.clip(ranking.probabilities, EPSILON, 1 - EPSILON))


def slope(ranking: Ranking) -> Linear:
    if ranking.absent_class:
        return Linear(undefined=ranking.absent_class)
    logits = _logits(ranking)
    negative, positive = (logits[row > 0] for row in ranking.weight)
    if negative[-1] <= positive[0] or positive[-1] <= negative[0]:
        return Linear(undefined="constant_score" if logits[0] == logits[-1] else "separation")
    return _fit(ranking, np.array([np.ones_like(logits), logits]), 0.0)


def intercept(ranking: Ranking) -> Linear:
    if ranking.absent_class:
        return Linear(undefined=ranking.absent_class)
    logits = _logits(ranking)
    return _fit(ranking, np.ones((1, len(logits))), logits)


def _fit(ranking: Ranking, terms: Array, offset: Array | float) -> Linear:
    """The last coefficient of a logistic fit, by Newton's method with steps kept short of overshooting."""
    mass = ranking.weight.sum(axis=0)
    coefficients, last_step = np.zeros(len(terms)), np.zeros(len(terms))
    longest = _LONGEST_STEP
    for _ in range(_MOST_STEPS):
        fitted = special.expit(coefficients @ terms + offset)
        information = (terms * (mass * fitted * (1 - fitted))) @ terms.T
        try:
            covariance = np.linalg.inv(information)
        except np.linalg.LinAlgError:
            break
        step = covariance @ (terms @ (ranking.weight[1] - mass * fitted))
        length = np.abs(step).max()
        if not np.isfinite(length):
            break
        if length < 1e-6:
            influence = np.array([-fitted, 1 - fitted]) * (covariance[-1] @ terms)
            model_variance = covariance[-1, -1] * mass.sum() / ranking.design.kish
            return Linear(float(coefficients[-1] + step[-1]), influence, least_variance=model_variance)
        if step @ last_step < 0 and length >= longest:
            longest /= 2
        last_step = step * min(1, longest / length)
        coefficients = coefficients + last_step
    return Linear(undefined="not_converged")

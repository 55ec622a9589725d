"""Whether probabilities mean what they say."""

from typing import NamedTuple

import numpy as np
from scipy import special

from cmreport.stats.base import Array
from cmreport.stats.ranking import EPSILON, Linear, Ranking

BINS = 10
_MOST_STEPS = 100
_LONGEST_STEP = 4.0
_ROUGH_POINTS = 1000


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
    return _last_coefficient(ranking, np.array([np.ones_like(logits), logits]), np.zeros_like(logits))


def intercept(ranking: Ranking) -> Linear:
    if ranking.absent_class:
        return Linear(undefined=ranking.absent_class)
    logits = _logits(ranking)
    return _last_coefficient(ranking, np.ones((1, len(logits))), logits)


class _Fit(NamedTuple):
    coefficients: Array
    covariance: Array
    fitted: Array


def _last_coefficient(ranking: Ranking, terms: Array, offset: Array) -> Linear:
    """Of a logistic fit, with its sandwich influence and the variance that the model itself implies."""
    fit, cold = None, np.zeros(len(terms))
    if len(offset) > 8 * _ROUGH_POINTS:
        # A fit to runs of neighbouring scores lands close, which saves most steps over all of them.
        starts = np.arange(0, len(offset), len(offset) // _ROUGH_POINTS)
        middles = (starts + np.append(starts[1:], len(offset))) // 2
        rough = _fit(np.add.reduceat(ranking.weight, starts, 1), terms[:, middles], offset[middles], cold)
        fit = rough and _fit(ranking.weight, terms, offset, rough.coefficients)
    fit = fit or _fit(ranking.weight, terms, offset, cold)
    if fit is None:
        return Linear(undefined="not_converged")
    influence = np.array([-fit.fitted, 1 - fit.fitted]) * (fit.covariance[-1] @ terms)
    model_variance = fit.covariance[-1, -1] * ranking.totals.sum() / ranking.design.kish
    return Linear(float(fit.coefficients[-1]), influence, least_variance=model_variance)


def _fit(weight: Array, terms: Array, offset: Array, coefficients: Array) -> _Fit | None:
    """Newton's method, with steps kept short of overshooting."""
    mass = weight.sum(axis=0)
    last_step, longest = np.zeros(len(terms)), _LONGEST_STEP
    for _ in range(_MOST_STEPS):
        fitted = special.expit(coefficients @ terms + offset)
        expected = mass * fitted
        try:
            with np.errstate(over="raise", invalid="raise"):
                covariance = np.linalg.inv((terms * (expected * (1 - fitted))) @ terms.T)
                step = covariance @ (terms @ (weight[1] - expected))
        except (np.linalg.LinAlgError, FloatingPointError):
            return None
        length = np.abs(step).max()
        if not np.isfinite(length):
            return None
        if length < 1e-6:
            return _Fit(coefficients + step, covariance, fitted)
        if step @ last_step < 0 and length >= longest:
            longest /= 2
        last_step = step * min(1, longest / length)
        coefficients = coefficients + last_step
    return None

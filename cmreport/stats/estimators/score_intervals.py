"""The interval of each statistic of one class's scores, from its variance under the design."""

from collections.abc import Callable
from math import hypot, sqrt

from cmreport.stats.base import Array, Estimate, MetricContext, ratio
from cmreport.stats.counts.heavy_cells import HEAVY
from cmreport.stats.scores.influence import Linearised
from cmreport.stats.scores.ranking import Ranking
from cmreport.stats.uncertainty.differences import wald_interval
from cmreport.stats.uncertainty.intervals import (
    NEGLIGIBLE_ERROR,
    auc_envelope,
    average_precision_bounds,
    critical,
)

Interval = Callable[[Linearised, Ranking, float, MetricContext], Estimate]
"""Makes an estimate from a statistic, its ranking and its variance."""


def _effective_sizes(linear: Linearised, ranking: Ranking, variance: float) -> Array:
    """The effective numbers of negatives and positives: their own, divided by the design effect."""
    design, effect = ranking.design, 1.0
    if linear.independent_variance > NEGLIGIBLE_ERROR**2:
        effect = max(variance / linear.independent_variance, 1.0)
    elif design.cluster is not None:
        # Perfect results show nothing of the dependence, so each cluster counts as one case.
        effect = design.kish * (ranking.scores.size / design.rows) / design.effective_clusters
    return ranking.cautious_sizes / effect


def auc_interval(linear: Linearised, ranking: Ranking, variance: float, context: MetricContext) -> Estimate:
    freedom = ranking.design.freedom
    if context.auc_method == "delong" and (HEAVY * ranking.cautious_sizes < ranking.sizes).any():
        # One unseen case would outweigh the standard error, which is all that this interval knows.
        return Estimate(linear.value, no_interval="no_method")
    if context.auc_method == "delong" or not freedom:
        return wald_interval(linear.value, variance, freedom, context.level, "delong")
    negatives, positives = _effective_sizes(linear, ranking, variance).tolist()
    z = float(critical(context.level, freedom))
    low, high = auc_envelope(linear.value, sqrt(variance), positives, negatives, z)
    # An unseen heavy case is taken to rank no better than chance.
    fall = max(linear.value - 0.5, 0) * hypot(*ranking.unseen_shares)
    return Estimate(linear.value, _lowered(linear.value, low, z * fall), high, "envelope")


def _lowered(value: float, low: float, fall: float) -> float:
    return max(value - hypot(value - low, fall), 0.0) if fall else low


def gini_interval(linear: Linearised, ranking: Ranking, variance: float, context: MetricContext) -> Estimate:
    area = Linearised((linear.value + 1) / 2, None, linear.independent_variance / 4)
    found = auc_interval(area, ranking, variance / 4, context)
    return found._replace(value=linear.value, low=2 * found.low - 1, high=2 * found.high - 1)


def weight_of_heavy_negatives(ranking: Ranking) -> float:
    """A negative's weight if it far exceeds a positive's, as in a case–control sample. Otherwise 0."""
    if ranking.design.weight is None:
        return 0.0
    negative, positive = ratio(ranking.total(2), ranking.totals)
    return float(negative) if negative > HEAVY * positive else 0.0


def average_precision_interval(
    linear: Linearised, ranking: Ranking, variance: float, context: MetricContext
) -> Estimate:
    if not ranking.design.freedom:
        return Estimate(linear.value)
    positives = float(_effective_sizes(linear, ranking, variance)[1])
    if negative := weight_of_heavy_negatives(ranking):
        # Then precision hangs on the few negatives among the high scores, and on one that may be missing.
        found = ranking.totals[1] * linear.value
        unseen = (linear.value * negative / (found + negative)) ** 2
        positives = min(
            positives, max(linear.value * (1 - linear.value), 1 / positives) / (variance + unseen)
        )
    z = float(critical(context.level, ranking.design.freedom))
    low, high = average_precision_bounds(linear.value, positives, z, context.level)
    fall = linear.value * ranking.unseen_shares[1]
    return Estimate(linear.value, _lowered(linear.value, low, z * fall), high, "logit")


def calibration_interval(
    linear: Linearised, ranking: Ranking, variance: float, context: MetricContext
) -> Estimate:
    variance = max(variance, linear.least_variance)
    return wald_interval(linear.value, variance, ranking.design.freedom, context.level, "wald")

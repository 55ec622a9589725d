"""Choosing a threshold among the observed scores. Positive means score ≥ threshold.

An infinite score stands for an answer that no threshold changes, and is never chosen.
"""

from bisect import bisect_left
from collections.abc import Iterator
from decimal import ROUND_FLOOR, Context, Decimal
from itertools import pairwise
from math import floor, log10
from typing import NamedTuple

import numpy as np

from cmreport.stats.base import TOLERANCE, Array, Counts, MetricContext
from cmreport.stats.counts.tally import Tally
from cmreport.stats.estimators.of_tables import Proportion
from cmreport.stats.metrics.registry import metric_of
from cmreport.stats.repeats.means import Series
from cmreport.stats.repeats.series import measure_series
from cmreport.stats.scores.ranking import Ranking, distinct
from cmreport.stats.shapes import make_sample
from cmreport.stats.uncertainty.intervals import proportion_interval

TARGETS = {"sensitivity": "highest", "npv": "highest", "specificity": "lowest", "precision": "lowest"}
"""The metrics that can be a target, and which of the thresholds that meet it is taken."""

_MOST_SLOW_TRIES = 200
_MOST_SCORES_TRIED = 20_000
_STEPS = 50
_FEW_SCORES, _DIGITS_AMONG_FEW, _MOST_DIGITS = 5, 3, 12
"""Where scores are few, a threshold with many digits would give away one case's score."""


class Choice(NamedTuple):
    threshold: float | None
    """None when the rule cannot be met."""
    best: float
    """The best value of the thresholds that were tried; NaN if the metric is undefined at all of them."""


def _cells(ranking: Ranking, thresholds: Array, power: int = 1) -> list[Array]:
    below = ranking.below(thresholds, power=power)
    above = ranking.total(power)[:, None] - below
    return [below[0], above[0], below[1], above[1]]


def counts_at(ranking: Ranking, context: MetricContext, thresholds: Array) -> Counts:
    return Counts.of(_cells(ranking, thresholds), context)


def finite_scores(ranking: Ranking) -> Array:
    """Ascending, with repeats."""
    scores = ranking.ascending
    return scores[scores.searchsorted(-np.inf, "right") : scores.searchsorted(np.inf)]


def optimum(ranking: Ranking, context: MetricContext, key: str) -> Choice:
    """The threshold with the best value of a metric, and the highest of equals.

    Only a positive's score can be best, since a lower cut that finds no more adds only false alarms.
    Where errors have costs, flagging nobody can be best too.
    """
    metric = metric_of(key)
    assert metric.count_formula is not None
    tried = ranking.cuts[np.isfinite(ranking.cuts)]
    if "costs" in metric.needs:
        tried = np.append(tried, just_above(float(finite_scores(ranking)[-1])))
    values = metric.count_formula(counts_at(ranking, context, tried)) * metric.direction
    best = np.fmax.reduce(values, initial=np.nan)
    if np.isnan(best):
        return Choice(None, np.nan)
    equals = tried[values >= best - 1e-12 * abs(best) - 1e-15]
    return Choice(float(equals[-1]), float(best * metric.direction))


def meet_target(
    ranking: Ranking, context: MetricContext, key: str, target: float, on_bound: bool = False
) -> Choice:
    """With `on_bound`, it is the lower end of the reported interval that must meet the target."""
    share, preference = metric_of(key).per_class, -1 if TARGETS[key] == "highest" else 1
    assert isinstance(share, Proportion)
    scores = finite_scores(ranking)[::preference]

    def value(score: float) -> float:
        return float(share.formula(counts_at(ranking, context, np.array([score])))[0])

    if len(scores) > _MOST_SCORES_TRIED and key in ("sensitivity", "specificity") and not on_bound:
        # These never fall from one score to the next, so bisection finds the first that is enough.
        first = bisect_left(scores, True, key=lambda score: value(score) >= target - TOLERANCE)
        return Choice(float(scores[first]) + 0.0 if first < len(scores) else None, value(scores[-1]))
    tried = distinct(scores)
    values = share.formula(counts_at(ranking, context, tried))
    if on_bound:
        cases, weight, squares = (np.column_stack(_cells(ranking, tried, power)) for power in range(3))
        size = Tally(cases, weight, squares).proportion_size(*share.cells)
        values = proportion_interval(np.minimum(values, 1), size, np.inf, context)[0]
    best = float(np.fmax.reduce(values, initial=np.nan))
    is_plain = ranking.design.is_independent and ranking.design.weight is None
    if on_bound and not is_plain and not np.isnan(best):
        # Clusters and heavy cells widen an interval, so only thresholds that pass without them are checked.
        return _meet_reported_bound(
            ranking, context, key, target, tried[values >= min(target, best) - TOLERANCE]
        )
    met = tried[values >= target - TOLERANCE]
    return Choice(float(met[0]) if len(met) else None, best)


def _meet_reported_bound(
    ranking: Ranking, context: MetricContext, key: str, target: float, thresholds: Array
) -> Choice:
    """Try `thresholds` in order: all of a few; of many, ever longer strides, then bisect the last one."""
    binary = MetricContext(level=context.level, proportion_method=context.proportion_method)

    def bound(threshold: float) -> float:
        columns = {"truth": ranking.truth, "prediction": ranking.scores >= threshold}
        sample = make_sample(columns, "raw", ranking.design, binary)
        return measure_series(Series([""], [sample]), [metric_of(key)], False).found[key, None].low

    ends = np.arange(1, len(thresholds) + 1)
    if len(thresholds) > _MOST_SLOW_TRIES:
        ends = np.unique(np.geomspace(1, len(thresholds), _MOST_SLOW_TRIES).round().astype(int))
    best = np.nan
    for stride in np.split(thresholds, ends[:-1]):
        best = float(np.fmax(best, bound(stride[-1])))
        if best >= target - TOLERANCE:
            first = bisect_left(stride, True, key=lambda each: bound(each) >= target - TOLERANCE)
            return Choice(float(stride[first]), best)
    return Choice(None, best)


def _leading_digit(number: float) -> int:
    return floor(log10(abs(number))) if number else 0


def just_above(score: float) -> float:
    """The next number with six significant digits, which unlike the next float can be shown and retyped."""
    digits = 5 - _leading_digit(score)
    nearest = round(score, digits)
    return nearest if nearest > score else round(nearest + 10.0**-digits, digits)


def rounded_down(ranking: Ranking, threshold: float) -> float:
    """A number with few digits that flags the same cases as this score, and so need not be any case's own."""
    place = ranking.ascending.searchsorted(threshold)
    next_lower = ranking.ascending[place - 1] if place else -np.inf
    leading = _leading_digit(threshold)
    for digits in range(2 - leading, 17 - leading):
        nearest = round(threshold, digits)
        rounded = nearest if nearest <= threshold else round(nearest - 10.0**-digits, digits)
        if next_lower < rounded <= threshold:
            return rounded
    return threshold


def spread_over_cases(ranking: Ranking) -> Iterator[float]:
    """A threshold within each fiftieth of the positive cases, and of the negative ones."""
    scores = ranking.ascending
    for side, total in enumerate(ranking.totals):
        if not total:
            continue
        shares = np.linspace(0, total, _STEPS + 1).clip(np.finfo(float).tiny)
        ends = ranking.first_score(lambda tried: ranking.below(tried, True)[side] >= shares, len(shares))  # noqa: B023
        for low, high in pairwise(np.unique(ends[np.isfinite(ends)])):
            between = distinct(scores[scores.searchsorted(low) : scores.searchsorted(high)])
            digits = _DIGITS_AMONG_FEW if len(between) < _FEW_SCORES else _MOST_DIGITS
            if (found := _roundest(low, high, digits)) is not None:
                yield found


def _roundest(low: float, high: float, most_digits: int) -> float | None:
    """The number of fewest digits that lies between two scores, and is neither of them."""
    middle = Decimal(low / 2 + high / 2)
    for digits in range(1, most_digits + 1):
        context = Context(prec=digits, rounding=ROUND_FLOOR)
        below = context.plus(middle)
        for candidate in (float(below), float(context.next_plus(below))):
            if low < candidate < high:
                return candidate
    return None

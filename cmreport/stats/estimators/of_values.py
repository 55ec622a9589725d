"""Means and quantiles of a number that each case has, such as its latency. NaN leaves a case out."""

from collections.abc import Callable
from dataclasses import dataclass
from math import cbrt, ceil, floor, inf, sqrt
from typing import NamedTuple

import numpy as np
from scipy import special

from cmreport.stats.base import TOLERANCE, Array, Difference, Estimate, ratio
from cmreport.stats.design import Design
from cmreport.stats.estimators.protocol import Estimator
from cmreport.stats.pair import Pair
from cmreport.stats.resampled import Resampled
from cmreport.stats.sample import Sample
from cmreport.stats.uncertainty.differences import from_intervals, why_no_wald_interval
from cmreport.stats.uncertainty.intervals import NEGLIGIBLE_ERROR, critical, two_sided_p

CaseValues = Callable[[Sample], Array]
_MOST_TILT = 0.08
_MOST_CORRELATION = 0.9
"""Two quantiles never move wholly together, though the same few cases may lie above both in a sample."""


def known_values(sample: Sample, of_cases: CaseValues, rows: Array | None = None) -> tuple[Array, Design]:
    """The values that exist, or those of these rows, and their design."""
    values = np.asarray(of_cases(sample), float)
    rows = ~np.isnan(values) if rows is None else rows
    return (values, sample.design) if rows.all() else (values[rows], sample.design.take(np.flatnonzero(rows)))


def _known_in_both(pair: Pair, of_cases: CaseValues) -> list[tuple[Array, Design]]:
    """Paired models are compared on the cases that have a value in both."""
    rows = ~np.isnan(of_cases(pair.baseline) + of_cases(pair.model)) if pair.paired else None
    return [known_values(each, of_cases, rows) for each in pair.samples]


class _Moments(NamedTuple):
    """A mean, with the variance and the third moment of its sampling distribution."""

    value: float
    variance: float
    third: float
    freedom: float

    @classmethod
    def of(cls, values: Array, design: Design) -> "_Moments":
        influence = design.influence_on_mean(values)
        return cls(
            design.mean(values),
            design.variance(influence),
            design.third_moment(influence),
            design.mean_freedom,
        )

    def minus(self, other: "_Moments") -> "_Moments":
        """Of independent samples."""
        freedom = min(self.freedom, other.freedom)
        return _Moments(
            self.value - other.value, self.variance + other.variance, self.third - other.third, freedom
        )

    @property
    def tilt(self) -> float:
        return self.third / self.variance**1.5 / 6

    def interval(self, level: float) -> tuple[float, float]:
        """The wider, at each end, of the t interval and Willink's, which allows for skew."""
        t, tilt = float(critical(level, self.freedom)), self.tilt

        def untilted(quantile: float) -> float:
            return (cbrt(1 + 6 * tilt * (quantile - tilt)) - 1) / (2 * tilt) if abs(tilt) > 1e-9 else quantile

        error = sqrt(self.variance)
        return self.value - max(untilted(t), t) * error, self.value - min(untilted(-t), -t) * error

    def p_value(self, null: float) -> float:
        """It inverts that interval."""
        plain, tilt = (self.value - null) / sqrt(self.variance), self.tilt
        tilted = plain + tilt + 2 * tilt * plain**2 + 4 / 3 * tilt**2 * plain**3
        return float(two_sided_p(min(abs(plain), max(tilted * np.sign(plain), 0)), self.freedom))


def is_too_skewed(sample: Sample, column: str) -> bool:
    """Whether a few large values carry the mean, so that even its widened interval may be too short."""
    values, design = known_values(sample, lambda each: each.columns[column])
    if len(values) < 2 or not (found := _Moments.of(values, design)).variance > NEGLIGIBLE_ERROR**2:
        return False
    return abs(found.tilt) > _MOST_TILT


@dataclass(frozen=True)
class Mean(Estimator):
    of_cases: CaseValues

    def estimate(self, sample: Sample, table: int = 0) -> Estimate:
        values, design = known_values(sample, self.of_cases)
        if not len(values):
            return Estimate(undefined="no_values")
        found, size = _Moments.of(values, design), design.total(0)
        if reason := why_no_wald_interval(found.variance, found.freedom):
            return Estimate(found.value, no_interval=reason, size=size)
        return Estimate(found.value, *found.interval(sample.context.level), "skewed_t", size=size)

    def compare(self, pair: Pair, table: int = 0) -> Difference:
        (before, first), (after, second) = _known_in_both(pair, self.of_cases)
        if not (len(before) and len(after)):
            return Difference()
        if pair.paired:
            found = _Moments.of(after - before, second)
        else:
            found = _Moments.of(after, second).minus(_Moments.of(before, first))
        if reason := why_no_wald_interval(found.variance, found.freedom):
            return Difference(found.value, no_interval=reason)
        method = "paired_skewed_t" if pair.paired else "independent_skewed_t"
        return Difference(found.value, *found.interval(pair.context.level), found.p_value(pair.null), method)

    def influence(self, sample: Sample, table: int = 0) -> Array:
        is_known, influence = ~np.isnan(self.of_cases(sample)), np.zeros(sample.design.rows)
        if is_known.any():
            values, design = known_values(sample, self.of_cases)
            influence[is_known] = design.influence_on_mean(values)
        return influence

    def resampled(self, drawn: Resampled) -> None:
        """The percentile bootstrap does not allow for skew, and covers less."""


@dataclass(frozen=True)
class Quantile(Estimator):
    """As NumPy's default gives it, with an interval from the order statistics."""

    of_cases: CaseValues
    share: float

    def _of(self, values: Array, design: Design, level: float) -> Estimate:
        if not len(values):
            return Estimate(undefined="no_values")
        order, cases = np.argsort(values, kind="stable"), design.total(0)
        ascending = values[order]
        # Weights are scaled to a mean of 1, so that a rank means the same with and without them.
        ranks = np.cumsum(design.per_row()[order]) * cases / design.total()

        def at_rank(rank: float) -> float:
            return float(ascending[min(ranks.searchsorted(rank - TOLERANCE), len(ranks) - 1)])

        whole, part = divmod(1 + (cases - 1) * self.share, 1)
        value = at_rank(whole) + part * (at_rank(whole + 1) - at_rank(whole))
        size = self._effective_size(values <= value, design, level)
        if not (found := _binomial_ranks(size, self.share, level)):
            return Estimate(value, no_interval="too_few_cases", size=cases)
        low, high = (at_rank(rank * cases / size) for rank in found)
        return Estimate(value, low, high, "order_statistics", size=cases)

    def _effective_size(self, is_below: Array, design: Design, level: float) -> int:
        """Woodruff's: that of the share of the cases that lie below the quantile."""
        if not design.freedom:
            return 0
        influence = design.influence_on_mean(is_below)
        effect = np.fmax(ratio(design.variance(influence), design.independent_variance(influence)), 1)
        return int(design.kish / effect * (critical(level) / critical(level, design.freedom)) ** 2 + 1e-6)

    def estimate(self, sample: Sample, table: int = 0) -> Estimate:
        return sample.memory.recall(
            self, lambda: self._of(*known_values(sample, self.of_cases), sample.context.level)
        )

    def compare(self, pair: Pair, table: int = 0) -> Difference:
        """The two intervals, combined by as much as the same cases lie below both quantiles (MOVER)."""
        sides, level, correlation = _known_in_both(pair, self.of_cases), pair.context.level, 0.0
        found = [self._of(*each, level) for each in sides]
        if any(each.undefined for each in found):
            return Difference()
        if pair.paired:
            (before, _), (after, design) = sides
            below = [before <= found[0].value, after <= found[1].value]
            covariance = design.covariance(list(map(design.influence_on_mean, below)))
            scale = sqrt(
                max(covariance.diagonal().prod(), 0)
            )  # Within strata, rounding can make it negative.
            correlation = float(np.nan_to_num(ratio(covariance[0, 1], scale)))
        correlation = min(max(correlation, 0), _MOST_CORRELATION)
        return from_intervals(
            found[0], found[1], level, pair.null, "combined_order_statistics", inf, correlation
        )

    def influence(self, sample: Sample, table: int = 0) -> Array:
        """That of the share below it, scaled to the width of its interval."""
        found, is_known = self.estimate(sample), ~np.isnan(self.of_cases(sample))
        influence = np.zeros(sample.design.rows)
        if found.method:
            values, design = known_values(sample, self.of_cases)
            of_share = design.influence_on_mean(values > found.value)
            error = (found.high - found.low) / 2 / float(critical(sample.context.level))
            influence[is_known] = np.nan_to_num(ratio(of_share * error, sqrt(design.variance(of_share))))
        return influence

    def resampled(self, drawn: Resampled) -> None:
        """The order statistics are what a bootstrap of a quantile would approach."""


def _binomial_ranks(cases: int, share: float, level: float) -> tuple[int, int] | None:
    """The ranks, from 1, between which the quantile lies. None if the cases are too few to bound it."""
    tail = (1 - level) / 2
    if not cases or max(share, 1 - share) ** cases > tail:
        return None
    low, high = (special.bdtrik(each, cases, share) for each in (tail, 1 - tail))
    return floor(low) + 1, min(ceil(high) + 1, cases)

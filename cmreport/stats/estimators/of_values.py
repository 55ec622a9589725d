"""Means and quantiles of a number that each case has, such as its latency. NaN leaves a case out."""

from collections.abc import Callable
from dataclasses import dataclass
from math import cbrt, sqrt
from typing import NamedTuple

import numpy as np

from cmreport.stats.base import Array, Difference, Estimate
from cmreport.stats.design import Design
from cmreport.stats.estimators.protocol import Estimator
from cmreport.stats.resampled import Resampled
from cmreport.stats.sample import Pair, Sample
from cmreport.stats.scores.losses import influence_on_mean, mean_freedom
from cmreport.stats.uncertainty.differences import why_no_wald_interval
from cmreport.stats.uncertainty.intervals import critical, two_sided_p

Values = Callable[[Sample], Array]
_FEWEST = 2


def known_values(sample: Sample, of_cases: Values, rows: Array | None = None) -> tuple[Array, Design]:
    """The values that exist, or those of these rows, and their design."""
    values = np.asarray(of_cases(sample), float)
    rows = ~np.isnan(values) if rows is None else rows
    return (values, sample.design) if rows.all() else (values[rows], sample.design.take(np.flatnonzero(rows)))


def _shared_rows(pair: Pair, of_cases: Values) -> Array | None:
    """Paired models are compared on the cases that have a value in both."""
    return ~np.isnan(of_cases(pair.baseline) + of_cases(pair.model)) if pair.paired else None


class _Moments(NamedTuple):
    """A mean, with the variance and the third moment of its sampling distribution."""

    value: float
    variance: float
    third: float
    freedom: float

    @classmethod
    def of(cls, values: Array, design: Design) -> "_Moments":
        influence = influence_on_mean(values, design)
        return cls(
            design.mean(values),
            design.variance(influence),
            design.third_moment(influence),
            mean_freedom(design),
        )

    @property
    def _tilt(self) -> float:
        return self.third / self.variance**1.5 / 6

    def interval(self, level: float) -> tuple[float, float]:
        """The wider, at each end, of the t interval and Willink's, which allows for skew."""
        t, tilt = float(critical(level, self.freedom)), self._tilt

        def untilted(quantile: float) -> float:
            return (cbrt(1 + 6 * tilt * (quantile - tilt)) - 1) / (2 * tilt) if abs(tilt) > 1e-9 else quantile

        error = sqrt(self.variance)
        return self.value - max(untilted(t), t) * error, self.value - min(untilted(-t), -t) * error

    def p_value(self, null: float) -> float:
        """It inverts that interval."""
        plain, tilt = (self.value - null) / sqrt(self.variance), self._tilt
        tilted = plain + tilt + 2 * tilt * plain**2 + 4 / 3 * tilt**2 * plain**3
        return float(two_sided_p(min(abs(plain), max(tilted * np.sign(plain), 0)), self.freedom))


@dataclass(frozen=True)
class Mean(Estimator):
    of_cases: Values

    def estimate(self, sample: Sample, table: int = 0) -> Estimate:
        values, design = known_values(sample, self.of_cases)
        if not len(values):
            return Estimate(undefined="no_values")
        found, size = _Moments.of(values, design), design.total(0)
        if reason := why_no_wald_interval(found.variance, found.freedom):
            return Estimate(found.value, no_interval=reason, size=size)
        return Estimate(found.value, *found.interval(sample.context.level), "skewed_t", size=size)

    def compare(self, pair: Pair, table: int = 0) -> Difference:
        rows = _shared_rows(pair, self.of_cases)
        (before, first), (after, second) = (
            known_values(each, self.of_cases, rows) for each in (pair.baseline, pair.model)
        )
        if not (len(before) and len(after)):
            return Difference()
        if pair.paired:
            found = _Moments.of(after - before, second)
        else:
            old, new = _Moments.of(before, first), _Moments.of(after, second)
            found = _Moments(
                new.value - old.value,
                new.variance + old.variance,
                new.third - old.third,
                min(new.freedom, old.freedom),
            )
        if reason := why_no_wald_interval(found.variance, found.freedom):
            return Difference(found.value, no_interval=reason)
        method = "paired_skewed_t" if pair.paired else "independent_skewed_t"
        return Difference(
            found.value, *found.interval(pair.model.context.level), found.p_value(pair.null), method
        )

    def influence(self, sample: Sample, table: int = 0) -> Array:
        is_known, influence = ~np.isnan(self.of_cases(sample)), np.zeros(sample.design.rows)
        if is_known.any():
            influence[is_known] = influence_on_mean(*known_values(sample, self.of_cases))
        return influence

    def resampled(self, drawn: Resampled) -> None:
        """The percentile bootstrap does not allow for skew, and covers less."""

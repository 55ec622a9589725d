"""Obuchowski and Rockette's variance of a mean over repeats, with Hillis's degrees of freedom.

Every array has one entry for each value that is being estimated.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from cmreport.stats.base import Array, Difference, ratio
from cmreport.stats.uncertainty.intervals import critical, two_sided_p

_ROUNDING = 1e-8
_FEWEST_TRUSTED_FREEDOM = 2 + _ROUNDING
_POWER = 0.8
_LEAST_GROWTH = 1.5
"""Any inconclusive verdict takes about twice the cases. Less comes only from a t quantile, or from skew."""
_GROWTHS = np.geomspace(_LEAST_GROWTH, 1e6, 400)


class VarianceSources(NamedTuple):
    """The variance of a value, by what would remove it."""

    cases: float
    retraining: float = 0.0
    freedom: float = inf
    """Of the whole variance."""
    repeat_freedom: float = inf
    """Of the part from retraining."""

    @property
    def retraining_share(self) -> float:
        return self.retraining / (self.cases + self.retraining)


def growth_to_show(
    difference: Difference, sources: VarianceSources | None, level: float, tests: int
) -> float | None:
    """How many times as many cases would show this difference four times in five, if any number would."""
    size, alpha = abs(difference.value), (1 - level) / tests
    if sources is None or not sources.retraining:
        error = sqrt(sources.cases) if sources else (difference.high - difference.low) / 2 / _normal(level)
        growth = ((_normal(1 - alpha) + _normal(2 * _POWER - 1)) * error / size) ** 2
        return max(growth, _LEAST_GROWTH) if growth < inf else None
    variance = sources.retraining + sources.cases / _GROWTHS
    freedom = sources.repeat_freedom * (variance / sources.retraining) ** 2
    needed = critical(1 - alpha, freedom) + critical(2 * _POWER - 1, freedom)
    enough = _GROWTHS[needed**2 * variance <= size**2]
    return float(enough[0]) if len(enough) else None


@cache
def _normal(level: float) -> float:
    return float(critical(level))


class VarianceParts(NamedTuple):
    between: Array
    """s²/J: what the spread of the repeats' values says of their mean's variance."""
    between_squares: Array
    """(s²/J)² / (J − 1), for the degrees of freedom."""
    shared: Array
    """The covariance, from the sampling of cases, between two different repeats."""
    of_mean: Array
    """The variance of the mean from the sampling of cases, were these repeats the only ones."""

    @classmethod
    def of(cls, values: Array, covariance: Array, is_sample: bool) -> "VarianceParts":
        """`values` are keys × repeats. `is_sample` says that the repeats stand for others like them."""
        repeats, of_mean = values.shape[1], covariance.mean(axis=(1, 2))
        if repeats == 1 or not is_sample:
            return cls(np.zeros(len(values)), np.zeros(len(values)), of_mean, of_mean)
        between = values.var(axis=1, ddof=1) / repeats
        of_one = np.trace(covariance, axis1=1, axis2=2) / repeats
        return cls(between, between**2 / (repeats - 1), (repeats * of_mean - of_one) / (repeats - 1), of_mean)

    @property
    def repeat_freedom(self) -> Array:
        return np.nan_to_num(ratio(self.between**2, self.between_squares), nan=inf, posinf=inf)

    def standard_test(self, distance: Array, level: float) -> tuple[Array, Array]:
        """The half-width and p-value as published: from the plain covariances, and without a floor."""
        variance = self.between + np.maximum(self.shared, 0)
        freedom = np.nan_to_num(ratio(variance**2, self.between_squares), nan=inf, posinf=inf)
        error = np.sqrt(variance)
        return critical(level, freedom) * error, two_sided_p(ratio(distance, error), freedom)

    def minus(self, other: "VarianceParts", cross: Array) -> "VarianceParts":
        """Of the difference of two means whose repeats are not paired. `cross` is their covariance."""
        between, squares, shared, of_mean = (own + others for own, others in zip(self, other, strict=True))
        return VarianceParts(between, squares, shared - 2 * cross, of_mean - 2 * cross)


@dataclass(frozen=True)
class MeanInterval:
    """The interval of a mean over repeats.

    The cases' part is a share of the single repeats' own intervals, and so keeps their care for few cases,
    weights and clusters. Arrays of arms have the reach down in row 0, and the reach up in row 1.
    """

    parts: VarianceParts
    arms: Array
    """The mean reach of a single repeat's interval."""
    of_one: Array
    """The mean variance of a single repeat, on the footing of `parts`."""
    repeats: int
    level: float
    case_freedom: float

    def _case_error(self, variance: Array, least_share: float) -> Array:
        error = self.arms / critical(self.level, self.case_freedom)
        # Without any spread, as when every case is right, nothing shows that the repeats differ.
        share = np.where(self.of_one > _ROUNDING * error.max(axis=0) ** 2, ratio(variance, self.of_one), 1)
        return np.asarray(error * np.sqrt(np.maximum(share, least_share)))

    @cached_property
    def _fixed_error(self) -> Array:
        """From the cases alone. Repeats that agree by luck must not give a narrower interval than this."""
        return self._case_error(self.parts.of_mean, 1 / self.repeats)

    @cached_property
    def _error(self) -> Array:
        return np.asarray(np.sqrt(self.parts.between + self._case_error(self.parts.shared, 0) ** 2))

    @cached_property
    def _freedom(self) -> Array:
        shared = self._case_error(self.parts.shared, 0).mean(axis=0) ** 2
        # Three repeats often agree by luck, which Hillis's formula takes for certainty: it then covers 92%.
        scale = np.where(self.parts.repeat_freedom < _FEWEST_TRUSTED_FREEDOM, 2, 1)
        squares = scale**2 * self.parts.between_squares + ratio(shared**2, self.case_freedom)
        return np.nan_to_num(ratio((scale * self.parts.between + shared) ** 2, squares), nan=inf, posinf=inf)

    @property
    def reach(self) -> Array:
        fixed = critical(self.level, self.case_freedom) * self._fixed_error
        return np.asarray(np.maximum(critical(self.level, self._freedom) * self._error, fixed))

    def p_value(self, distance: Array) -> Array:
        """Two-sided, for values that lie this far above what is tested."""
        error, fixed = (np.where(distance > 0, *each) for each in (self._error, self._fixed_error))
        tests = (error, self._freedom), (fixed, self.case_freedom)
        return np.asarray(np.fmax(*(two_sided_p(ratio(distance, each), freedom) for each, freedom in tests)))

    def variances(self) -> list[VarianceSources]:
        parts, cases = self.parts, self._fixed_error.mean(axis=0) ** 2
        # Repeats also differ by which cases each gets wrong, and more cases would remove that.
        retraining = np.maximum(parts.between - (parts.of_mean - np.maximum(parts.shared, 0)).clip(0), 0)
        columns = (cases, retraining, self._freedom, parts.repeat_freedom)
        return list(map(VarianceSources._make, zip(*(each.tolist() for each in columns), strict=True)))

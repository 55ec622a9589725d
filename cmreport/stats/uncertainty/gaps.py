"""Differences and ratios between groups, with intervals that are recovered from the groups' own.

This is the method of variance estimates recovery (MOVER), of which Newcombe's interval is a case.
"""

from math import nan
from typing import Any, NamedTuple

import numpy as np

from cmreport.stats.base import Array, ratio
from cmreport.stats.uncertainty.intervals import critical, two_sided_p

_FEW_GROUPS = 8
"""Trying all pairs of so few takes less time than ruling some out."""


class Spread(NamedTuple):
    """Values, and how far their intervals reach down and up."""

    value: Array
    down: Array
    up: Array

    @classmethod
    def of(cls, values: Array, lows: Array, highs: Array) -> "Spread":
        return cls(values, values - lows, highs - values)

    def at(self, places: Any) -> "Spread":
        return Spread(self.value[places], self.down[places], self.up[places])

    def adjusted(self, tests: float, level: float) -> "Spread":
        """Widened by Bonferroni's rule."""
        factor = float(critical(1 - (1 - level) / tests) / critical(level))
        return Spread(self.value, self.down * factor, self.up * factor)


def lowest_difference(first: Spread, second: Spread) -> Array:
    return np.asarray(first.value - second.value - np.hypot(first.down, second.up))


def lowest_ratio(top: Spread, bottom: Spread) -> Array:
    """The ratio R at which the lower bound of top − R × bottom is 0."""
    down = np.minimum(top.down, top.value)
    rest = top.value**2 - down**2
    with np.errstate(invalid="ignore"):
        root = np.sqrt((bottom.value * down) ** 2 + bottom.up**2 * rest)
    return np.where(rest == 0, 0.0, ratio(rest, top.value * bottom.value + root))


def highest_ratio(top: Spread, bottom: Spread) -> Array:
    with np.errstate(divide="ignore"):
        return 1 / lowest_ratio(bottom, top)


def difference_p(first: Spread, second: Spread, level: float, freedom: Any) -> Array:
    """Two-sided, and under 1 − level just when the interval of the difference leaves out 0."""
    difference = first.value - second.value
    reach = np.where(difference > 0, np.hypot(first.down, second.up), np.hypot(first.up, second.down))
    statistic = np.where((difference == 0) & (reach == 0), 0, ratio(difference, reach))
    return np.asarray(two_sided_p(statistic * critical(level, freedom), freedom))


class GapBounds(NamedTuple):
    low: float = nan
    high: float = nan
    """On the highest true value minus the lowest."""
    ratio_low: float = nan
    ratio_high: float = nan
    """On the lowest true value over the highest. They mean nothing if values can be negative."""


def gap_bounds(groups: Spread, level: float) -> GapBounds:
    """The true gap is that of the pair that is farthest apart.

    Any pair could seem to prove a gap by chance, so that bound is Bonferroni-adjusted for all of them. The
    other need only hold for the one pair that is truly widest, so it is not.
    """
    if np.isnan(groups.down + groups.up).any():
        return GapBounds()
    wide = groups.adjusted(len(groups.value) * (len(groups.value) - 1) / 2, level)
    high, low = _pairs(wide, _leading(wide.value, -wide.down), _leading(-wide.value, -wide.up))
    loosest = _pairs(groups, _leading(-groups.value, groups.down), _leading(groups.value, groups.up))
    return GapBounds(
        max(float(lowest_difference(high, low).max()), 0.0),
        float(-lowest_difference(*loosest).min()),
        float(lowest_ratio(*loosest).min()),
        min(float(highest_ratio(low, high).min()), 1.0),
    )


def _pairs(groups: Spread, firsts: Array, seconds: Array) -> tuple[Spread, Spread]:
    first, second = np.nonzero(firsts[:, None] != seconds)
    return groups.at(firsts[first]), groups.at(seconds[second])


def _leading(first: Array, second: Array) -> Array:
    """The places that no other exceeds on both counts, and those that would be so without them.

    Only these can be in the extreme pair, so 1,000 groups need far fewer than a million pairs. The second
    rank is needed because a group cannot be paired with itself.
    """
    if len(first) <= _FEW_GROUPS:
        return np.arange(len(first))
    left, kept = np.lexsort((-second, -first)), []
    for _ in range(2):
        is_record = np.diff(np.maximum.accumulate(second[left]), prepend=-np.inf) > 0
        kept.append(left[is_record])
        left = left[~is_record]
    return np.concatenate(kept)

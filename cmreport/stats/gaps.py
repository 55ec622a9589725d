"""The widest gap between groups, with an interval that allows for its having been picked as the widest."""

from math import nan

import numpy as np

from cmreport.stats.base import Array
from cmreport.stats.intervals import critical


def gap_interval(values: Array, lows: Array, highs: Array, level: float) -> tuple[float, float]:
    """Bounds on the highest true value minus the lowest, from the groups' own intervals.

    The true gap is the largest difference of any pair. Any pair could set the lower bound by chance, so
    that bound is Bonferroni-adjusted for all of them. The upper bound need only hold for the one pair
    that is truly widest, so it is not.
    """
    if np.isnan(lows + highs).any():
        return nan, nan
    pairs = len(values) * (len(values) - 1) / 2
    stretch = critical(1 - (1 - level) / pairs) / critical(level)
    down, up = values - lows, highs - values
    difference = values[:, None] - values
    np.fill_diagonal(difference, -np.inf)
    low = (difference - stretch * np.hypot(down[:, None], up)).max()
    return max(float(low), 0.0), float((difference + np.hypot(up[:, None], down)).max())

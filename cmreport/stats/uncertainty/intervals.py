"""Confidence intervals in closed form, or by solving one equation."""

from collections.abc import Callable
from math import inf, isnan, nan, sqrt
from typing import Any

import numpy as np
from scipy import special

from cmreport.stats.base import Array, MetricContext, ratio

NEGLIGIBLE_ERROR = 1e-13
"""A standard error below this is rounding noise, and counts as 0."""
_MOST_ROUNDS = 50
_POINTS_PER_ROUND = 3200


def critical(level: float, freedom: Any = inf) -> Any:
    """The two-sided quantile of Student's t, which is the normal one at infinite freedom."""
    tail = (1 + level) / 2
    if isinstance(freedom, float | int):  # Most calls, and far faster without arrays.
        return special.ndtri(tail) if freedom == inf else special.stdtrit(min(freedom, 1e18), tail)
    is_normal = np.isinf(freedom)
    if is_normal.all():
        return np.full(np.shape(freedom), special.ndtri(tail))
    return np.where(is_normal, special.ndtri(tail), special.stdtrit(np.minimum(freedom, 1e18), tail))


def two_sided_p(statistic: Any, freedom: Any = inf) -> Any:
    below = -abs(statistic)
    if isinstance(freedom, float | int):
        return 2 * (special.ndtr(below) if freedom == inf else special.stdtr(min(freedom, 1e18), below))
    return 2 * np.where(
        np.isinf(freedom), special.ndtr(below), special.stdtr(np.minimum(freedom, 1e18), below)
    )


def find_edge(is_past: Callable[[Array], Array], start: Any, end: Any) -> Array:
    """The point between `start` and `end` at which `is_past` turns true, to 48 bits, element by element.

    Each round tries several points along a new first axis. Few elements get many points, to save on calls.
    """
    start, end = np.broadcast_arrays(np.asarray(start, float), np.asarray(end, float))
    bits = next((each for each in (8, 6, 4) if start.size * 2**each <= _POINTS_PER_ROUND), 2)
    length, multiples = end - start, np.arange(1.0, 2**bits).reshape(-1, *[1] * start.ndim)
    # Shares of the length are exact, so the result does not depend on how many elements are run together.
    share, step = np.zeros_like(start), 1.0
    for _ in range(48 // bits):
        step /= 2**bits
        share += step * (~is_past(start + length * (share + step * multiples))).sum(axis=0)
    return start + length * share


def wilson(share: Array, n: Array, z: Any) -> tuple[Array, Array]:
    spread = ratio(z * z, n)
    centre = (share + spread / 2) / (1 + spread)
    half = np.sqrt(spread * (share * (1 - share) + spread / 4)) / (1 + spread)
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)


def clopper_pearson(share: Array, n: Array, level: float) -> tuple[Array, Array]:
    hits, tail = share * n, (1 - level) / 2
    low = np.where(share == 0, 0.0, special.betaincinv(hits, n - hits + 1, tail))
    high = np.where(share == 1, 1.0, special.betaincinv(hits + 1, n - hits, 1 - tail))
    return low, high


def proportion_interval(share: Array, n: Array, freedom: Any, context: MetricContext) -> tuple[Array, Array]:
    """The configured interval for a share of `n` effective cases."""
    z = critical(context.level, freedom)
    if context.proportion_method == "wilson":
        low, high = wilson(share, n, z)
    else:
        # Korn and Graubard's way to bring few degrees of freedom into the exact interval.
        low, high = clopper_pearson(share, n * (critical(context.level) / z) ** 2, context.level)
    exists = ~np.isnan(z + share)
    low, high = np.where(share == 0, 0, low), np.where(share == 1, 1, high)
    return np.where(exists, low, nan), np.where(exists, high, nan)


def logit_bounds(value: float, error: float, z: float) -> tuple[float, float]:
    centre, half = special.logit(value), z * error / (value * (1 - value))
    return float(special.expit(centre - half)), float(special.expit(centre + half))


def newcombe_auc(auc: float, positives: float, negatives: float, z: float) -> tuple[float, float]:
    mean_size = max((positives + negatives) / 2, 1)

    def edge(side: int) -> float:
        """The variance is θ(1 − θ) times a factor that barely moves, so Wilson's formula soon settles."""
        theta = auc
        for _ in range(_MOST_ROUNDS):
            shape = (1 - theta) / (2 - theta) + theta / (1 + theta)
            spread = z * z * (1 + (mean_size - 1) * shape) / (positives * negatives)
            half = sqrt(spread * (auc * (1 - auc) + spread / 4))
            last, theta = theta, (auc + spread / 2 + side * half) / (1 + spread)
            if abs(theta - last) < 1e-14:
                break
        return min(max(theta, 0.0), 1.0)

    return edge(-1), edge(1)


def auc_envelope(
    auc: float, error: float, positives: float, negatives: float, z: float
) -> tuple[float, float]:
    low, high = newcombe_auc(auc, positives, negatives, z)
    if isnan(error) or error < NEGLIGIBLE_ERROR or not 0 < auc < 1:
        return low, high
    delong_low, delong_high = logit_bounds(auc, error, z)
    return min(low, delong_low), max(high, delong_high)


def average_precision_bounds(value: float, positives: float, z: float, level: float) -> tuple[float, float]:
    if value >= 1 - 1e-12:
        return ((1 - level) / 2) ** (1 / positives), 1.0
    return logit_bounds(value, sqrt(value * (1 - value) / positives), z)

"""Intervals and tests for the difference between two models. Each p-value inverts its interval."""

from math import inf, isnan, nan, sqrt
from typing import Any

import numpy as np

from cmreport.stats.base import Array, Difference, Estimate, ratio
from cmreport.stats.uncertainty.intervals import NEGLIGIBLE_ERROR, critical, find_edge, two_sided_p, wilson

_LARGEST_Z = 40.0


def _tango_score(gained: Array, lost: Array, n: Array, delta: Any) -> Array:
    linear = -gained - lost + (2 * n - gained + lost) * delta
    root = np.sqrt(np.maximum(linear**2 + 8 * n * lost * delta * (1 - delta), 0))
    variance = np.maximum((root - linear) / 2 + n * delta * (1 - delta), 1e-300)
    return (gained - lost - n * delta) / np.sqrt(variance)


def tango(
    gained: Array, lost: Array, n: Array, freedom: Array, level: float, null: float
) -> tuple[Array, Array, Array]:
    """Tango's score interval for paired proportions, and its test, which at 0 is McNemar's."""
    z = critical(level, freedom)
    low, high = find_edge(
        lambda delta: np.abs(_tango_score(gained, lost, n, delta)) > z, ratio(gained - lost, n), [[-1], [1]]
    )
    return low, high, two_sided_p(_tango_score(gained, lost, n, null), freedom)


def newcombe(
    shares: Array, sizes: Array, freedom: Array, level: float, null: float
) -> tuple[Array, Array, Array]:
    """Newcombe's hybrid interval for independent proportions. Row 0 is the baseline, row 1 the model."""
    baseline, model = shares
    difference = model - baseline

    def bounds(z: Any) -> tuple[Array, Array]:
        baseline_low, baseline_high = wilson(baseline, sizes[0], z)
        model_low, model_high = wilson(model, sizes[1], z)
        down = np.hypot(model - model_low, baseline_high - baseline)
        up = np.hypot(model_high - model, baseline - baseline_low)
        return difference - down, difference + up

    def holds_null(z: Array) -> Array:
        low, high = bounds(z)
        return (low <= null) & (null <= high)

    touching = find_edge(holds_null, np.zeros_like(difference), _LARGEST_Z)
    return *bounds(critical(level, freedom)), two_sided_p(touching, freedom)


def why_no_wald_interval(variance: float, freedom: float) -> str | None:
    if isnan(variance) or not freedom > 0:
        return "too_few_cases"
    return "zero_variance" if variance < NEGLIGIBLE_ERROR**2 else None


def wald_interval(value: float, variance: float, freedom: float, level: float, method: str) -> Estimate:
    if reason := why_no_wald_interval(variance, freedom):
        return Estimate(value, no_interval=reason)
    half = float(critical(level, freedom)) * sqrt(variance)
    return Estimate(value, value - half, value + half, method)


def wald_test(
    value: float, variance: float, freedom: float, level: float, null: float, method: str
) -> Difference:
    found = wald_interval(value, variance, freedom, level, method)
    if found.no_interval:
        return Difference(value, no_interval=found.no_interval)
    p_value = float(two_sided_p((value - null) / sqrt(variance), freedom))
    return Difference(value, found.low, found.high, p_value, method)


def from_intervals(
    before: Estimate,
    after: Estimate,
    level: float,
    null: float,
    method: str,
    freedom: float = inf,
    correlation: float = 0.0,
) -> Difference:
    """The difference of two estimates, with an interval that is recovered from their own (MOVER)."""
    value = after.value - before.value
    if reason := before.no_interval or after.no_interval:
        return Difference(value, no_interval=reason)

    def combined(first: float, second: float) -> float:
        return sqrt(max(first**2 + second**2 - 2 * correlation * first * second, 0))

    down = combined(after.value - after.low, before.high - before.value)
    up = combined(after.high - after.value, before.value - before.low)
    p_value = float(value == null)
    if reach := down if value > null else up:
        p_value = float(two_sided_p(critical(level, freedom) * (value - null) / reach, freedom))
    return Difference(value, value - down, value + up, p_value, method)


def holm(p_values: list[float]) -> list[float]:
    """Holm's adjustment. NaN is not a test: it stays, and is not counted."""
    if len(p_values) == 1:
        return p_values
    tested = sorted((p, place) for place, p in enumerate(p_values) if not isnan(p))
    adjusted, highest = [nan] * len(p_values), 0.0
    for rank, (p, place) in enumerate(tested):
        highest = max(highest, min(1.0, p * (len(tested) - rank)))
        adjusted[place] = highest
    return adjusted

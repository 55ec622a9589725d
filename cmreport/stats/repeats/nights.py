"""How much retraining alone moves a value from one night to the next."""

from math import comb, inf, sqrt

import numpy as np

from cmreport.stats.base import Array, Difference
from cmreport.stats.uncertainty.intervals import NEGLIGIBLE_ERROR, critical, two_sided_p

FEWEST_NIGHTS = 5
_QN_TO_DEVIATION = 2.219
_OUTLYING_DEVIATIONS = 4.0
_SURE = 0.99


def _robust_deviation(nights: Array) -> float:
    """Rousseeuw and Croux's Qn."""
    distances = np.sort(np.abs(nights[:, None] - nights)[np.triu_indices(len(nights), 1)])
    return _QN_TO_DEVIATION * float(distances[comb(len(nights) // 2 + 1, 2) - 1]) if len(distances) else 0.0


def _largest_usual_change(nights: Array, case_error: float) -> float:
    """A few nights often agree by luck, so the fewer they are, the more deviations it takes."""
    if len(nights) < 2:
        return inf
    freedom = len(nights) - 1 if len(nights) < 4 else len(nights) // 2  # Qn rests on the closer half.
    deviations = max(_OUTLYING_DEVIATIONS, float(critical(_SURE, freedom)))
    return deviations * max(_robust_deviation(nights) * sqrt(2), case_error)


def _lasting_step(nights: Array) -> list[int]:
    """Which change, if any, parts the nights into two levels, by Student's test."""

    def separation(step: int) -> float:
        before, after = nights[: step + 1], nights[step + 1 :]
        spread = (before.var() * len(before) + after.var() * len(after)) / (len(nights) - 2)
        error = sqrt(spread * (1 / len(before) + 1 / len(after)))
        return abs(float(before.mean() - after.mean())) / max(error, NEGLIGIBLE_ERROR)

    step = max(range(len(nights) - 1), key=separation)
    return [step] if separation(step) > critical(_SURE, len(nights) - 2) else []


def nightly_noise(changes: Array, passed: Array, case_error: float) -> tuple[int, tuple[float, float] | None]:
    """How many nights can be used and, if they are enough, their `nightly_deviation`.

    `passed` has a flag for each night. Blocked nights count, since at first only the lucky ones pass. But a
    regression must not come to count as noise. So a night far from those that passed is left out, and so is
    the step to another level, whether a lasting drop or a new recipe.
    """
    if not passed.any():
        return 0, None
    nights = np.cumsum([0, *changes])
    is_near = np.abs(nights - np.median(nights[passed])) <= _largest_usual_change(nights[passed], case_error)
    nights = nights[passed | is_near]
    if len(nights) < FEWEST_NIGHTS:
        return len(nights), None
    usual = np.delete(np.diff(nights), _lasting_step(nights))
    return len(nights), nightly_deviation(usual, case_error)


def nightly_deviation(changes: Array, case_error: float) -> tuple[float, float]:
    """One night's standard deviation, and its degrees of freedom, from the changes between nights.

    This is von Neumann's mean square successive difference, taken around the mean change so that steady
    gains are no noise. A change far beyond the robust scale, and beyond `case_error`, is a new recipe, and
    is left out.
    """
    nights = np.cumsum([0, *changes])
    usual = changes[np.abs(changes) <= _largest_usual_change(nights, case_error)]
    if (count := len(usual)) < 2:
        return _robust_deviation(nights), 1.0
    # The mean of changes that telescope holds only 1/count² of their variance.
    variance = float(usual.var()) / 2 / (1 - count**-2)
    # Neighbouring changes share a night, so each is worth about two thirds of an independent one.
    return sqrt(variance), 2 * count**2 / (3 * count - 1)


def widened(difference: Difference, variance: float, freedom: float, level: float, null: float) -> Difference:
    """The difference with this much more variance, on Satterthwaite's degrees of freedom."""
    if not variance:
        return difference
    value = difference.value
    arms = np.array([value - difference.low, difference.high - value])
    errors = np.sqrt((arms / critical(level)) ** 2 + variance)
    freedom = freedom * (errors.mean() ** 2 / variance) ** 2 if freedom < inf else inf
    down, up = (critical(level, freedom) * errors).tolist()
    p_value = float(two_sided_p((value - null) / errors[int(value < null)], freedom))
    return difference._replace(low=value - down, high=value + up, p_value=max(p_value, difference.p_value))

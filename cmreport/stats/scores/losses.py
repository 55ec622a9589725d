"""Brier score and log loss: means of a loss that each case has."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import inf, isnan, log, nan, sqrt
from typing import NamedTuple

import numpy as np

from cmreport.stats.base import Array, Estimate, MetricContext
from cmreport.stats.design import Design
from cmreport.stats.scores.ranking import EPSILON
from cmreport.stats.uncertainty.differences import why_no_wald_interval
from cmreport.stats.uncertainty.intervals import critical

ENOUGH_MISSES = 30
"""With fewer cases whose probabilities lean the wrong way, the t interval's upper end is too low."""


class LossSummary(NamedTuple):
    mean: float
    spread: float
    """The variance of one case's loss."""
    independent_variance: float
    """Of the mean, if each case was drawn by itself."""
    missed: float
    """The share of cases that lose as much as an answer at even odds would, or more."""
    worst: float

    @classmethod
    def of(cls, blocks: Iterable[tuple[slice, Array]], design: Design, of_miss: float) -> "LossSummary":
        """From one pass over the rows' losses, a block at a time."""
        weight, squares = design.powered(1), design.powered(2)
        centre, missed, worst = nan, 0.0, -inf
        first = second = first_by_squares = second_by_squares = 0.0
        for rows, losses in blocks:
            # Sums of distances from near the mean lose no precision to cancellation.
            centre = float(losses.sum()) / len(losses) if isnan(centre) else centre
            distance = losses - centre
            plain = by_squares = _moments(distance, weight, rows)
            if squares is not weight:
                by_squares = _moments(distance, squares, rows)
            first, second = first + plain[0], second + plain[1]
            first_by_squares, second_by_squares = (
                first_by_squares + by_squares[0],
                second_by_squares + by_squares[1],
            )
            is_miss = losses >= of_miss
            missed += float(np.count_nonzero(is_miss) if weight is None else is_miss @ weight[rows])
            worst = max(worst, float(losses.max()))
        total, shift = design.total(), first / design.total()
        squared_error = max(second_by_squares - 2 * shift * first_by_squares + shift**2 * design.total(2), 0)
        return cls(
            float(centre + shift),
            max(second / total - shift**2, 0),
            float(squared_error * (design.correction(design.kish) / total) ** 2),
            missed / total,
            worst,
        )


def _moments(values: Array, weight: Array | None, rows: slice) -> tuple[float, float]:
    """Σw·x and Σw·x²."""
    weighted = values if weight is None else values * weight[rows]
    return float(weighted.sum()), float(weighted @ values)


def influence_on_mean(values: Array, design: Design, out: Array | None = None) -> Array:
    influence = np.subtract(values, design.mean(values), out=out)
    influence *= design.correction(design.kish) / design.total()
    return influence


@dataclass(frozen=True)
class Loss:
    """The scale of a loss, for one yes-or-no answer."""

    of_chance: Callable[[Array], Array]
    """The loss, from the probability that was given to what happened."""
    of_even_odds: float
    of_bad_miss: Callable[[float], float]
    """The loss of a miss so rare that a sample of this size could lack it."""
    highest: float = inf
    counts_both_classes: bool = False
    """In a multiclass task, the probability that is taken from the truth is also a loss where it lands."""

    def of_answers(self, truth: Array, probabilities: Array) -> Array:
        chance = ~truth - probabilities
        return self.of_chance(np.abs(chance, out=chance))

    def scales(self, context: MetricContext) -> tuple[float, float]:
        """For a loss over all classes: by how much to multiply the highest loss, and that of one answer."""
        total = 2 if context.shape == "multiclass" and self.counts_both_classes else 1
        return total, total / context.tables if context.shape == "multilabel" else total

    def estimate(
        self,
        losses: LossSummary,
        variance: float,
        design: Design,
        level: float,
        scales: tuple[float, float] = (1, 1),
    ) -> Estimate:
        """The t interval, with its upper end raised where misses are few."""
        value, freedom = losses.mean, mean_freedom(design)
        if reason := why_no_wald_interval(variance, freedom):
            return Estimate(value, no_interval=reason)
        t = float(critical(level, freedom))
        low, high, method = value - t * sqrt(variance), value + t * sqrt(variance), "t"

        cases = min(design.kish, losses.spread / variance + 1)
        if losses.missed * cases < ENOUGH_MISSES - 1e-6:
            worst = max(self.of_bad_miss(cases) * scales[1], losses.worst)
            high = max(high, _with_unseen_misses(value, losses.spread, worst, t * t / cases))
            method = "t_widened"
        return Estimate(value, low, min(high, self.highest * scales[0]), method)


def _with_unseen_misses(mean: float, spread: float, worst: float, reach: float) -> float:
    """Wilson's upper end, for any loss: mix in cases at `worst` until a score test rejects the mixture.

    `reach` is the squared critical value over the number of cases.
    """
    room = worst - mean
    linear = reach * (room**2 - spread)
    root = sqrt(linear**2 + 4 * (1 + reach) * room**2 * reach * spread)
    return mean + (linear + root) / (2 * (1 + reach) * room) if room > 0 else mean


def mean_freedom(design: Design) -> float:
    return min(design.freedom, design.kish - 1)


def surprise(chance: Array) -> Array:
    clipped = chance.clip(EPSILON, 1 - EPSILON)
    return np.negative(np.log(clipped, out=clipped), out=clipped)


SQUARED = Loss(
    lambda chance: (1 - chance) ** 2, 0.25, lambda cases: 1.0, highest=1.0, counts_both_classes=True
)
# A calibrated model gives the truth a probability of 1/n about once in n cases.
LOGARITHMIC = Loss(surprise, log(2), log)

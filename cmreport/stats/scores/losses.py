"""Brier score and log loss: means of a loss that each case has."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, log, sqrt
from typing import NamedTuple

import numpy as np

from cmreport.stats.base import Array, Estimate, MetricContext
from cmreport.stats.design import Design
from cmreport.stats.scores.ranking import EPSILON, map_blocks
from cmreport.stats.uncertainty.differences import wald_interval
from cmreport.stats.uncertainty.intervals import critical

Scales = tuple[float, float]
"""For a loss over all classes: by how much to multiply the highest loss, and that of one answer."""

ENOUGH_MISSES = 30
"""With fewer cases whose probabilities lean the wrong way, the t interval's upper end is too low."""
_ROWS_FOR_THE_CENTRE = 256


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
    def of(cls, losses_of: Callable[[slice], Array], design: Design, of_miss: float) -> "LossSummary":
        """From one pass over the rows, a block at a time."""
        weight, squares = design.powered(1), design.powered(2)
        # Sums of distances from near the mean lose no precision to cancellation.
        centre = float(losses_of(slice(_ROWS_FOR_THE_CENTRE)).mean())

        def of_rows(rows: slice) -> tuple[float, ...]:
            losses = losses_of(rows)
            distance, is_miss = losses - centre, losses >= of_miss
            plain = _moments(distance, weight, rows)
            by_squares = plain if squares is weight else _moments(distance, squares, rows)
            missed = np.count_nonzero(is_miss) if weight is None else is_miss @ weight[rows]
            return *plain, *by_squares, float(missed), float(losses.max())

        blocks = np.array(map_blocks(of_rows, design.rows))
        first, second, first_by_squares, second_by_squares, missed, _ = blocks.sum(axis=0).tolist()
        total, shift = design.total(), first / design.total()
        squared_error = max(second_by_squares - 2 * shift * first_by_squares + shift**2 * design.total(2), 0)
        variance = float(squared_error * (design.correction(design.kish) / total) ** 2)
        spread = max(second / total - shift**2, 0)
        return cls(centre + shift, spread, variance, missed / total, float(blocks[:, -1].max()))


def _moments(values: Array, weight: Array | None, rows: slice) -> tuple[float, float]:
    """Σw·x and Σw·x²."""
    weighted = values if weight is None else values * weight[rows]
    return float(weighted.sum()), float(weighted @ values)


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

    def scales(self, context: MetricContext) -> Scales:
        total = 2 if context.shape == "multiclass" and self.counts_both_classes else 1
        return total, total / context.tables if context.shape == "multilabel" else total

    def estimate(
        self, losses: LossSummary, variance: float, design: Design, level: float, scales: Scales = (1, 1)
    ) -> Estimate:
        """The t interval, with its upper end raised where misses are few."""
        freedom = design.mean_freedom
        found = wald_interval(losses.mean, variance, freedom, level, "t")
        if found.no_interval:
            return found
        high, method, cases = found.high, "t", min(design.kish, losses.spread / variance + 1)
        if losses.missed * cases < ENOUGH_MISSES - 1e-6:
            worst = max(self.of_bad_miss(cases) * scales[1], losses.worst)
            reach = float(critical(level, freedom)) ** 2 / cases
            high, method = (
                max(high, _with_unseen_misses(losses.mean, losses.spread, worst, reach)),
                "t_widened",
            )
        return Estimate(losses.mean, found.low, min(high, self.highest * scales[0]), method)


def _with_unseen_misses(mean: float, spread: float, worst: float, reach: float) -> float:
    """Wilson's upper end, for any loss: mix in cases at `worst` until a score test rejects the mixture.

    `reach` is the squared critical value over the number of cases.
    """
    room = worst - mean
    linear = reach * (room**2 - spread)
    root = sqrt(linear**2 + 4 * (1 + reach) * room**2 * reach * spread)
    return mean + (linear + root) / (2 * (1 + reach) * room) if room > 0 else mean


def surprise(chance: Array) -> Array:
    clipped = chance.clip(EPSILON, 1 - EPSILON)
    return np.negative(np.log(clipped, out=clipped), out=clipped)


SQUARED = Loss(
    lambda chance: (1 - chance) ** 2, 0.25, lambda cases: 1.0, highest=1.0, counts_both_classes=True
)
# A calibrated model gives the truth a probability of 1/n about once in n cases.
LOGARITHMIC = Loss(surprise, log(2), log)

"""Brier score and log loss: means of a loss that each case has."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, isnan, log, sqrt

import numpy as np

from cmreport.stats.base import Array, Estimate, Setting
from cmreport.stats.design import Design
from cmreport.stats.intervals import NEGLIGIBLE_ERROR, critical

ENOUGH_MISSES = 30
"""With fewer cases whose probabilities lean the wrong way, the t interval's upper end is too low."""


@dataclass(frozen=True)
class Loss:
    """The scale of a loss, for one yes-or-no answer."""

    of_even_odds: float
    of_bad_miss: Callable[[float], float]
    """The loss of a miss so rare that a sample of this size could lack it."""
    highest: float = inf
    counts_both_classes: bool = False
    """In a multiclass task, the probability that is taken from the truth is also a loss where it lands."""

    def estimate(
        self, losses: Array, weight: Array, variance: float, design: Design, setting: Setting, whole: bool
    ) -> Estimate:
        """The t interval, with its upper end raised where misses are few.

        `weight` is that of the cases at each loss. `whole` losses are over all classes, not of one.
        """
        value = float(np.vdot(losses, weight) / weight.sum())
        freedom = mean_freedom(design)
        if isnan(variance) or not freedom > 0:
            return Estimate(value, no_interval="too_few_cases")
        if sqrt(variance) < NEGLIGIBLE_ERROR:
            return Estimate(value, no_interval="zero_variance")
        t = float(critical(setting.level, freedom))
        low, high, method = value - t * sqrt(variance), value + t * sqrt(variance), "t"

        total = 2 if whole and setting.task == "multiclass" and self.counts_both_classes else 1
        one_answer = total / setting.tables if whole and setting.task == "multilabel" else total
        spread = float(np.vdot((losses - value) ** 2, weight) / weight.sum())
        cases = min(design.kish, spread / variance + 1)
        missed = np.vdot(losses >= self.of_even_odds * one_answer, weight) / weight.sum()
        if missed * cases < ENOUGH_MISSES - 1e-6:
            worst = max(self.of_bad_miss(cases) * one_answer, float(losses[weight > 0].max()))
            high, method = max(high, _with_unseen_misses(value, spread, worst, t * t / cases)), "t_widened"
        return Estimate(value, low, min(high, self.highest * total), method)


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


SQUARED = Loss(0.25, lambda cases: 1.0, highest=1.0, counts_both_classes=True)
# A calibrated model gives the truth a probability of 1/n about once in n cases.
LOGARITHMIC = Loss(log(2), log)

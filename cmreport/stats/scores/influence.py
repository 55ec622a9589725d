"""Statistics of a ranking, each with the influence of every case on it, from which its variance follows."""

from collections.abc import Callable
from functools import partial
from math import nan
from typing import NamedTuple

import numpy as np

from cmreport.stats.base import Array
from cmreport.stats.scores import steps as formulas
from cmreport.stats.scores.losses import Loss, LossSummary
from cmreport.stats.scores.ranking import Ranking
from cmreport.stats.scores.steps import Steps


class Linearised(NamedTuple):
    """A statistic, and how each case moves it, from which its variance follows under any design."""

    value: float = nan
    undefined: str | None = None
    independent_variance: float = nan
    """The variance if each case were drawn by itself, which needs no pass over the rows."""
    by_row: Callable[[Ranking], Array] | None = None
    """Works out each row's influence: the statistic's derivative with respect to its weight."""
    least_variance: float = 0.0
    by_place: Array | None = None
    """The influence at each of the ranking's places, for a statistic of the order alone."""
    losses: LossSummary | None = None

    def variance(self, ranking: Ranking) -> float:
        if ranking.design.is_independent or self.by_row is None:
            return self.independent_variance
        return ranking.design.variance(self.by_row(ranking))


def _halves(by_place: Array, steps: Steps) -> tuple[Array, Array]:
    """Views of the negatives' places, and of the positives'."""
    return by_place[: len(steps.negative)], by_place[len(steps.negative) :]


def _of_order(ranking: Ranking, value: float, influence: Array) -> Linearised:
    squares = ranking.squared_steps
    of_negative, of_positive = _halves(influence, squares)
    variance = float(
        (of_negative * squares.negative) @ of_negative + (of_positive * squares.positive) @ of_positive
    )
    return Linearised(value, None, variance, lambda ranking: ranking.by_row(influence), by_place=influence)


def auc(ranking: Ranking) -> Linearised:
    """The chance that a positive outscores a negative, ties counting a half, with DeLong's placements."""
    if ranking.absent_class:
        return Linearised(undefined=ranking.absent_class)
    steps, (negatives, positives) = ranking.steps, ranking.totals.tolist()
    value = min(max(float(formulas.auc(steps)), 0.0), 1.0)
    influence = np.zeros(len(steps.negative) + len(steps.positive))
    of_negative, of_positive = _halves(influence, steps)
    of_negative[:-1:2] = steps.true / positives
    of_negative[1::2] = (steps.true - steps.positive / 2) / positives
    of_positive[:] = 1 - (steps.false + steps.false_above) / (2 * negatives)
    influence -= value
    of_negative *= ranking.design.correction(ranking.sizes[0]) / negatives
    of_positive *= ranking.design.correction(ranking.sizes[1]) / positives
    return _of_order(ranking, value, influence)


def gini(ranking: Ranking) -> Linearised:
    area = auc(ranking)
    return area if area.by_place is None else _of_order(ranking, 2 * area.value - 1, 2 * area.by_place)


def average_precision(ranking: Ranking) -> Linearised:
    if ranking.absent_class:
        return Linearised(undefined=ranking.absent_class)
    steps = ranking.steps
    flagged, precision = steps.true + steps.false, formulas.precisions(steps)
    value = min(float(steps.mean_over_positives(precision)), 1.0)
    # A case moves the precision at its own score and at every lower one. Leaving it out of the flagged
    # count makes this the jackknife's influence, which small samples need.
    others = np.maximum(flagged - ranking.design.total(2) / ranking.design.total(), flagged / 2)
    pull = steps.positive / (flagged * others)
    influence = np.zeros(len(steps.negative) + len(steps.positive))
    of_negative, of_positive = _halves(influence, steps)
    of_negative[1::2] = of_negative[2::2] = -(pull * steps.true).cumsum()
    of_positive[:] = precision - value + (pull * steps.false).cumsum()
    influence *= ranking.design.correction(ranking.sizes[1]) / ranking.totals[1]
    return _of_order(ranking, value, influence)


def losses_by_row(ranking: Ranking, loss: Loss, rows: slice = slice(None)) -> Array:
    return loss.of_answers(ranking.truth[rows], ranking.as_probabilities(ranking.scores[rows]))


def mean_loss(ranking: Ranking, loss: Loss) -> Linearised:
    losses = LossSummary.of(partial(losses_by_row, ranking, loss), ranking.design, loss.of_even_odds)

    def by_row(ranking: Ranking) -> Array:
        each = ranking.in_blocks(partial(losses_by_row, ranking, loss))
        return ranking.design.influence_on_mean(each, out=each)

    return Linearised(losses.mean, None, losses.independent_variance, by_row, losses=losses)

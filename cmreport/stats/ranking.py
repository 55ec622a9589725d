"""Scores sorted once, for every curve, score metric and threshold."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from math import nan
from typing import NamedTuple

import numpy as np
from scipy import special

from cmreport.stats.base import Array, ratio
from cmreport.stats.design import Design

EPSILON = float(np.finfo(float).eps)
_FEW_RUNS = 500


class Linear(NamedTuple):
    """A statistic, with the influence of a negative (row 0) and a positive (row 1) case at each score."""

    value: float = nan
    influence: Array | None = None
    undefined: str | None = None
    least_variance: float = 0.0
    losses: Array | None = None
    """For a mean, what is averaged, laid out like `influence`."""


def dense_ranks(scores: Array) -> Array:
    """Each score's place among the distinct ones, lowest first."""
    # Rows that were merged on reading come as a few sorted runs, which a stable sort merges quickly.
    has_few_runs = np.count_nonzero(scores[1:] < scores[:-1]) < _FEW_RUNS
    order = np.argsort(scores, kind="stable") if has_few_runs else _order(scores)
    ascending = scores[order]
    ranks = np.zeros(len(scores), np.int32 if len(scores) < 2**31 else np.int64)
    ranks[order[1:]] = np.cumsum(ascending[1:] != ascending[:-1], dtype=ranks.dtype)
    return ranks


def _order(scores: Array) -> Array:
    """A faster `argsort`: it sorts each score's leading bits, packed with its row's number."""
    row_bits = len(scores).bit_length()
    keys = np.ascontiguousarray(scores, float).view(np.int64)
    keys = keys ^ (keys >> 63 & np.iinfo(np.int64).max)  # Now in the order of the numbers, negative ones too.
    keys >>= row_bits
    keys <<= row_bits
    keys |= np.arange(len(scores))
    keys.sort()
    keys &= (1 << row_bits) - 1
    nearly_sorted = scores[keys]
    is_sorted = (nearly_sorted[1:] >= nearly_sorted[:-1]).all()
    return keys if is_sorted else keys[np.argsort(nearly_sorted, kind="stable")]


def sums_below(by_score: Array) -> Array:
    sums = np.zeros((2, by_score.shape[1] + 1))
    np.cumsum(by_score, axis=1, out=sums[:, 1:])
    return sums


def sums_at_or_above(by_score: Array) -> Array:
    return np.cumsum(by_score[:, ::-1], axis=1)[:, ::-1]


@dataclass(frozen=True)
class Ranking:
    scores: Array
    """Distinct, ascending."""
    weight: Array
    """Negatives (row 0) and positives (row 1) at each score."""
    squares: Array
    place: Array
    """Each row's place in `weight`, flattened."""
    design: Design
    is_logit: bool = False
    _linears: dict[object, Linear] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls, truth: Array, scores: Array, design: Design, is_logit: bool = False, ranks: Array | None = None
    ) -> "Ranking":
        ranks = dense_ranks(scores) if ranks is None else ranks
        distinct = np.empty(int(ranks.max(initial=-1)) + 1)
        distinct[ranks] = scores + 0.0  # So that −0.0 is 0.0, whichever comes last.
        place = truth * len(distinct) + ranks
        _, weight, squares = design.sums_by(place, 2 * len(distinct))
        return cls(distinct, weight.reshape(2, -1), squares.reshape(2, -1), place, design, is_logit)

    def linear(self, statistic: Callable[["Ranking"], Linear]) -> Linear:
        if statistic not in self._linears:
            self._linears[statistic] = statistic(self)
        return self._linears[statistic]

    @cached_property
    def totals(self) -> Array:
        return self.weight.sum(axis=1)

    @cached_property
    def sizes(self) -> Array:
        """Kish's effective number of negatives and of positives."""
        return ratio(self.totals**2, self.squares.sum(axis=1))

    @cached_property
    def at_or_above(self) -> Array:
        """False positives (row 0) and true positives (row 1) with each score as the threshold."""
        return sums_at_or_above(self.weight)

    @cached_property
    def below(self) -> Array:
        """True negatives (row 0) and false negatives (row 1). The last column is past the highest score."""
        return sums_below(self.weight)

    @cached_property
    def probabilities(self) -> Array:
        return special.expit(self.scores) if self.is_logit else self.scores

    @property
    def absent_class(self) -> str | None:
        return "no_positives" if not self.totals[1] else "no_negatives" if not self.totals[0] else None

    def by_row(self, influence: Array) -> Array:
        return influence.ravel()[self.place]

    def independent_variance(self, influence: Array) -> float:
        return float(np.einsum("ij,ij,ij->", influence, influence, self.squares))

    def variance(self, influence: Array) -> float:
        if self.design.cluster is None:
            return self.independent_variance(influence)
        return self.design.variance(self.by_row(influence))


def auc(ranking: Ranking) -> Linear:
    """The chance that a positive outscores a negative, ties counting a half, with DeLong's placements."""
    if ranking.absent_class:
        return Linear(undefined=ranking.absent_class)
    above = (ranking.at_or_above - ranking.weight / 2) / ranking.totals[:, None]
    placements = np.array([above[1], 1 - above[0]])
    value = min(max(float(placements[1] @ ranking.weight[1] / ranking.totals[1]), 0.0), 1.0)
    scale = np.array([ranking.design.correction(size) for size in ranking.sizes]) / ranking.totals
    return Linear(value, (placements - value) * scale[:, None])


def average_precision(ranking: Ranking) -> Linear:
    if ranking.absent_class:
        return Linear(undefined=ranking.absent_class)
    false, true = ranking.at_or_above
    flagged, positives = false + true, ranking.totals[1]
    precision = true / flagged
    value = min(float(precision @ ranking.weight[1] / positives), 1.0)
    # A case moves the precision at its own score and at every lower one. Leaving it out of the flagged
    # count makes this the jackknife's influence, which small samples need.
    others = np.maximum(flagged - ranking.squares.sum() / ranking.totals.sum(), flagged / 2)
    pull = ranking.weight[1] / (flagged * others)
    influence = np.array([-np.cumsum(pull * true), precision - value + np.cumsum(pull * false)])
    return Linear(value, influence * (ranking.design.correction(ranking.sizes[1]) / positives))


def _mean(ranking: Ranking, losses: Array) -> Linear:
    total = ranking.totals.sum()
    value = float(np.vdot(losses, ranking.weight) / total)
    scale = ranking.design.correction(ranking.design.kish) / total
    return Linear(value, (losses - value) * scale, losses=losses)


def brier(ranking: Ranking) -> Linear:
    return _mean(ranking, np.array([ranking.probabilities, 1 - ranking.probabilities]) ** 2)


def clipped_log(probabilities: Array) -> Array:
    return np.log(np.clip(probabilities, EPSILON, 1 - EPSILON))


def log_loss(ranking: Ranking) -> Linear:
    return _mean(ranking, -clipped_log(np.array([1 - ranking.probabilities, ranking.probabilities])))

"""A ranking reduced to what its ROC curve depends on, and the metrics that follow from that."""

from dataclasses import dataclass

import numpy as np

from cmreport.cores import cached_in_parallel
from cmreport.stats.base import TOLERANCE, Array, ratio

_FEWEST_WORTH_A_TABLE = 4096
_MOST_CUTS_WALKED = 4
_BUCKETS_PER_CUT, _MOST_BUCKETS = 64, 2**23


def _from_the_top(weight: Array) -> Array:
    return weight[::-1].cumsum(axis=0)[::-1]


@dataclass(frozen=True)
class Steps:
    """The weight of the cases at and between the cuts: the positives' distinct scores, lowest first.

    The order of the negatives between two cuts changes no metric here. A second axis, if any, holds draws.
    """

    negative: Array
    """Below the first cut, at it, between it and the second, at the second, and so on to above the last."""
    positive: Array
    """At each cut."""
    is_binned: bool = False
    """Whether a cut stands for a run of unequal scores, within which a threshold could still fall."""

    @classmethod
    def of_places(cls, weight: Array, is_binned: bool = False) -> "Steps":
        cuts = len(weight) // 3
        return cls(weight[: 2 * cuts + 1], weight[2 * cuts + 1 :], is_binned)

    @cached_in_parallel
    def _negatives_from_the_top(self) -> Array:
        return _from_the_top(self.negative)

    @cached_in_parallel
    def true(self) -> Array:
        """The positives at or above each cut."""
        return _from_the_top(self.positive)

    @property
    def false(self) -> Array:
        """The negatives at or above each cut."""
        return self._negatives_from_the_top[1::2]

    @property
    def false_above(self) -> Array:
        return self._negatives_from_the_top[2::2]

    @property
    def negatives(self) -> Array:
        return self._negatives_from_the_top[0]

    @cached_in_parallel
    def positives(self) -> Array:
        return self.positive.sum(axis=0)

    def mean_over_positives(self, values: Array) -> Array:
        return ratio(np.einsum("i...,i...->...", self.positive, values), self.positives)


def auc(steps: Steps) -> Array:
    return 1 - ratio(steps.mean_over_positives(steps.false + steps.false_above), 2 * steps.negatives)


def precisions(steps: Steps) -> Array:
    flagged = steps.true + steps.false
    flagged += np.finfo(float).tiny  # A resample may leave nothing at or above a cut.
    return np.divide(steps.true, flagged, out=flagged)


def average_precision(steps: Steps) -> Array:
    return np.where(steps.negatives > 0, steps.mean_over_positives(precisions(steps)), np.nan)


def _separations(steps: Steps) -> Array:
    return ratio(steps.true, steps.positives) - ratio(steps.false, steps.negatives)


def ks(steps: Steps) -> Array:
    return _separations(steps).max(axis=0)


def ks_optimism(steps: Steps) -> Array:
    """Each draw's KS, less its separation at the cut that is best for all the draws together."""
    separations = _separations(steps)
    return (
        separations.max(axis=0) - separations[separations.reshape(len(separations), -1).sum(axis=1).argmax()]
    )


def _share_before(limit: Array, start: Array, length: Array) -> Array:
    """How much of each stretch lies before the limit."""
    with np.errstate(over="ignore"):
        return np.clip((limit - start) / np.maximum(length, np.finfo(float).tiny), 0, 1)


def sensitivity_at_specificity(steps: Steps, specificity: float) -> Array:
    allowed = (1 - specificity + TOLERANCE) * steps.negatives
    if steps.is_binned:
        return steps.mean_over_positives(_share_before(allowed, steps.false_above, steps.negative[1::2]))
    return steps.mean_over_positives(steps.false <= allowed)


def specificity_at_sensitivity(steps: Steps, sensitivity: float) -> Array:
    needed = (sensitivity - TOLERANCE) * steps.positives
    above = steps.true - steps.positive
    taken = _share_before(needed, above, steps.positive) if steps.is_binned else above < needed
    flagged = (steps.negative[2::2] * (above < needed) + steps.negative[1::2] * taken).sum(axis=0)
    return 1 - ratio(flagged, steps.negatives)


def partial_auc(steps: Steps, specificity: float) -> Array:
    """Each positive adds the width that is left of the range where it is found. A tie finds it gradually."""
    allowed = (1 - specificity) * steps.negatives
    tied = steps.negative[1::2]
    inside = _share_before(allowed, steps.false_above, tied)
    width = inside * (allowed - steps.false_above - inside * tied / 2)
    return ratio(steps.mean_over_positives(width), steps.negatives)


def gain(steps: Steps, share: float) -> Array:
    above, tied = steps.true - steps.positive + steps.false_above, steps.positive + steps.negative[1::2]
    return steps.mean_over_positives(_share_before(share * (steps.positives + steps.negatives), above, tied))


def precision_at_top(steps: Steps, share: float) -> Array:
    return gain(steps, share) * ratio(steps.positives, steps.positives + steps.negatives) / share


def _ordered_bits(scores: Array) -> Array:
    """Integers that never fall as the scores rise, with about as many for each power of ten."""
    with np.errstate(over="ignore"):
        bits = np.add(scores, 0, dtype=np.float32).view(np.int32)
    bits ^= (bits >> 31) & np.iinfo(np.int32).max
    return bits


class Locator:
    """Finds each score's place among the cuts.

    A binary search for each of millions is slow. So the cuts' range is split into equal buckets. A table
    gives the place of every score in a bucket that holds no cut and, for the others, the first cut to try.
    """

    def __init__(self, cuts: Array, scores: int) -> None:
        self._cuts, self._table = np.append(cuts, np.nan), None
        if scores >= _FEWEST_WORTH_A_TABLE and len(cuts):
            bits = _ordered_bits(cuts).astype(np.int64)
            buckets = min(len(cuts) * _BUCKETS_PER_CUT, _MOST_BUCKETS, scores)
            self._shift = max((int(bits[-1] - bits[0]) // buckets).bit_length(), 1)
            self._first = int(bits[0] >> self._shift) - 1
            held = (bits >> self._shift) - self._first
            lengths = np.diff(held, prepend=-1, append=held[-1] + 1)
            self._table = np.repeat(np.arange(0, 2 * len(cuts) + 1, 2, dtype=np.int32), lengths)
            self._table[held] = ~(self._table[held] // 2)

    def places(self, truth: Array, scores: Array) -> Array:
        if self._table is None:
            return self._places(truth, scores, self._cuts[:-1].searchsorted(scores))
        buckets = _ordered_bits(scores)
        buckets >>= self._shift
        buckets -= self._first
        places = self._table.take(buckets, mode="clip")
        near_a_cut = np.nonzero(places < 0)
        scores = scores[near_a_cut]
        places[near_a_cut] = self._places(
            truth[near_a_cut], scores, self._walked(scores, ~places[near_a_cut])
        )
        return places

    def _walked(self, scores: Array, below: Array) -> Array:
        """How many cuts lie below each score, starting from a count that is seldom more than a few short."""
        short = np.flatnonzero(self._cuts.take(below) < scores)
        for _ in range(_MOST_CUTS_WALKED):
            below[short] += 1
            short = short[self._cuts.take(below[short]) < scores[short]]
        below[short] = self._cuts[:-1].searchsorted(scores[short])
        return below

    def _places(self, truth: Array, scores: Array, below: Array) -> Array:
        return np.where(
            truth, 2 * len(self._cuts) - 1 + below, 2 * below + (self._cuts.take(below) == scores)
        )

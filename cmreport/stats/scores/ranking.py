"""One class's scores, sorted once for every curve, score metric and threshold."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import special

from cmreport.cores import MANY_ROWS, cached_in_parallel, map_on_cores, sort_on_cores
from cmreport.stats.base import Array, Memory, Value, ratio
from cmreport.stats.design import Design
from cmreport.stats.scores.steps import Locator, Steps

EPSILON = float(np.finfo(float).eps)
SCORES_PER_BLOCK = 2**16
"""Work on this many at a time stays in the processor's cache."""
_SORTED = ("_order", "ascending", "positive_scores", "_sorted_truth", "steps", "squared_steps")


def row_blocks(rows: int, width: int = 1) -> Iterator[slice]:
    """Runs of rows that each hold about `SCORES_PER_BLOCK` scores."""
    # A matrix stored by column is read a cache line at a time, so its blocks need some height.
    height = max(SCORES_PER_BLOCK // width, 256)
    return (slice(start, start + height) for start in range(0, rows, height))


def map_blocks(of_rows: Callable[[slice], Value], rows: int) -> list[Value]:
    if rows <= SCORES_PER_BLOCK:  # A thousand groups make many such calls.
        return [of_rows(slice(0, rows))]
    return map_on_cores(of_rows, row_blocks(rows), rows >= MANY_ROWS)


def sorting_order(scores: Array) -> Array:
    """A faster `argsort`: it sorts each score's leading bits, packed with its row's number."""
    row_bits = len(scores).bit_length()
    keys = np.ascontiguousarray(scores, float).view(np.int64)
    keys = keys ^ (keys >> 63 & np.iinfo(np.int64).max)  # Now in the order of the numbers, negative ones too.
    keys >>= row_bits
    keys <<= row_bits
    keys |= np.arange(len(scores))
    sort_on_cores(keys)
    keys &= (1 << row_bits) - 1
    nearly_sorted = scores[keys]
    is_sorted = (nearly_sorted[1:] >= nearly_sorted[:-1]).all()
    return keys if is_sorted else keys[np.argsort(nearly_sorted, kind="stable")]


def distinct(ascending: Array) -> Array:
    """Adding 0.0 makes −0.0 the 0.0 that it equals."""
    return ascending[_is_new(ascending)[:-1]] + 0.0


def _is_new(ascending: Array) -> Array:
    """Whether each differs from the one before, and then True for the place past the end."""
    flags = np.ones(len(ascending) + 1, bool)
    np.not_equal(ascending[1:], ascending[:-1], out=flags[1:-1])
    return flags


def increments(running: Array) -> Array:
    """The inverse of `cumsum` along the last axis. For a small group, `np.diff` takes five times as long."""
    steps = running.copy()
    steps[..., 1:] -= running[..., :-1]
    return steps


@dataclass(frozen=True, eq=False)
class Ranking:
    """Arrays with two rows hold the negatives, then the positives."""

    truth: Array
    scores: Array
    """Both are by row, or cases × classes to rank every pair of case and class together."""
    design: Design
    is_logit: bool = False
    unseen: tuple[float, float] = (0.0, 0.0)
    """The weight of a negative and of a positive that the sample may have missed: see `heavy_cells`."""
    _of_power: Memory = field(default_factory=Memory, init=False, repr=False)
    statistics: Memory = field(default_factory=Memory, init=False, repr=False)

    def shed(self) -> None:
        """Free the sorted scores. Influences need only the cuts, and all else is made again if asked for."""
        self._of_power.clear()
        for name in _SORTED:
            self.__dict__.pop(name, None)

    @cached_in_parallel
    def _is_plain(self) -> bool:
        """Then sorting the bare scores is enough, which is many times as fast as finding their order."""
        return self.design.count is None and self.design.weight is None

    @cached_in_parallel
    def _order(self) -> Array:
        return sorting_order(self.scores.ravel())

    @cached_in_parallel
    def ascending(self) -> Array:
        if not self._is_plain:
            return self.scores.ravel()[self._order]
        scores = self.scores.flatten("K")
        sort_on_cores(scores)
        return scores

    @cached_in_parallel
    def positive_scores(self) -> Array:
        """Ascending."""
        return np.sort(self.scores[self.truth]) if self._is_plain else self.ascending[self._sorted_truth]

    @cached_in_parallel
    def _sorted_truth(self) -> Array:
        return self.truth.ravel()[self._order]

    def sorted_weights(self, power: int = 1) -> Array | None:
        """In the order of `ascending`. None if all are 1."""
        power = power if self.design.weight is not None else 0
        weights, classes = self._of_power.get(("weights", power)), self.scores.size // len(self.scores)
        if weights is None and (column := self.design.powered(power)) is not None:
            weights = column[self._order if classes == 1 else self._order // classes]
            self._of_power["weights", power] = weights
        return weights

    def positive_weights(self, power: int = 1) -> Array | None:
        """In the order of `positive_scores`."""
        weights = self.sorted_weights(power)
        return None if weights is None else weights[self._sorted_truth]

    def _running(self, power: int) -> Array:
        power = power if self.design.weight is not None else 0
        if (sums := self._of_power.get(("running", power))) is None:
            weights, sums = self.sorted_weights(power), np.zeros((2, self.scores.size + 1))
            weights = np.ones(self.scores.size) if weights is None else weights
            np.cumsum(weights * ~self._sorted_truth, out=sums[0, 1:])
            np.cumsum(weights * self._sorted_truth, out=sums[1, 1:])
            self._of_power["running", power] = sums
        return sums

    def below(self, thresholds: Any, inclusive: bool = False, power: int = 1) -> Array:
        """The weight that scores less than each threshold."""
        side: Any = "right" if inclusive else "left"
        places = self.ascending.searchsorted(thresholds, side)
        if not self._is_plain:
            return self._running(power)[:, places]
        positives = self.positive_scores.searchsorted(thresholds, side)
        return np.array([places - positives, positives], float)

    def total(self, power: int = 1) -> Array:
        if not self._is_plain:
            return self._running(power)[:, -1]
        return np.array([self.scores.size - len(self.positive_scores), len(self.positive_scores)], float)

    @cached_in_parallel
    def totals(self) -> Array:
        return self.total()

    def at_or_above(self, thresholds: Array) -> Array:
        """False positives and true positives at each threshold."""
        return self.totals[:, None] - self.below(thresholds)

    def score_at(self, shares: Array) -> Array:
        """The lowest scores at or below which lies more than each share of all the weight."""
        if self._is_plain:
            places = (shares * self.scores.size).astype(np.intp)
        else:
            places = self._running(1).sum(axis=0)[1:].searchsorted(shares * self.totals.sum(), "right")
        return self.ascending.take(places, mode="clip")

    def first_score(self, is_enough: Callable[[Array], Array], searches: int) -> Array:
        """For several searches at once, the lowest score from which on `is_enough` holds, or the highest."""
        places, last = np.zeros(searches, np.intp), self.scores.size - 1
        for power in reversed(range(self.scores.size.bit_length())):
            tried = np.minimum(places + 2**power - 1, last)
            places = np.where(is_enough(self.ascending[tried]), places, tried + 1)
        return self.ascending[np.minimum(places, last)]

    @cached_in_parallel
    def sizes(self) -> Array:
        """Kish's effective number of negatives and of positives."""
        return ratio(self.totals**2, self.total(2))

    @property
    def cautious_sizes(self) -> Array:
        """The same, had the sample held one more case of each class at its `unseen` weight."""
        if not any(self.unseen):
            return self.sizes
        unseen = np.array(self.unseen)
        return np.minimum(self.sizes, ratio((self.totals + unseen) ** 2, self.total(2) + unseen**2))

    @property
    def unseen_shares(self) -> list[float]:
        """The share of its class that such a case would be."""
        return [
            each and each / (total + each)
            for each, total in zip(self.unseen, self.totals.tolist(), strict=True)
        ]

    @cached_in_parallel
    def absent_class(self) -> str | None:
        return "no_positives" if not self.totals[1] else "no_negatives" if not self.totals[0] else None

    def as_probabilities(self, scores: Array) -> Array:
        return special.expit(scores) if self.is_logit else scores

    @cached_in_parallel
    def cuts(self) -> Array:
        """The positives' distinct scores, ascending."""
        return distinct(self.positive_scores)

    def _level_ends(self, tied_positives: Array) -> Array:
        """Where in `ascending` the scores below the first cut end, then those at it, and so on."""
        ends = np.full(2 * len(self.cuts) + 1, self.scores.size)
        ends[:-1:2] = self.ascending.searchsorted(self.cuts)
        # Few negatives tie with a positive, unless scores are rounded, so most need no second search.
        past = np.add(ends[:-1:2], tied_positives, out=ends[1::2])
        has_more = self.ascending.take(past, mode="clip") == self.cuts
        past[has_more] = self.ascending.searchsorted(self.cuts[has_more], "right")
        return ends

    def _steps(self, power: int) -> Steps:
        starts = _is_new(self.positive_scores).nonzero()[0]
        tied_positives = starts[1:] - starts[:-1]
        ends = self._level_ends(tied_positives)
        if not self._is_plain:
            negative, positive = increments(self._running(power)[:, ends])
            return Steps(negative, positive[1::2].copy())
        negative = increments(ends).astype(float)
        negative[1::2] -= tied_positives
        return Steps(negative, tied_positives.astype(float))

    @cached_in_parallel
    def steps(self) -> Steps:
        return self._steps(1)

    @cached_in_parallel
    def squared_steps(self) -> Steps:
        return self.steps if self.design.weight is None else self._steps(2)

    def _placing(self) -> Callable[[slice], Array]:
        """Gives `places` for some rows. It holds a large table, and so is not kept."""
        locator = Locator(self.cuts, self.scores.size)
        return lambda rows: locator.places(self.truth[rows], self.scores[rows])

    def places(self) -> Array:
        """Each score's place in `steps`, with the positives' places following the negatives'."""
        return self._placing()(slice(None))

    @cached_in_parallel
    def _all_places(self) -> Array:
        return self.in_blocks(self._placing(), np.min_scalar_type(3 * len(self.cuts)))

    def in_blocks(self, of_rows: Callable[[slice], Array], kind: Any = float) -> Array:
        """A value for each row, made a block at a time, so that no step on the way is as long as all."""
        values = np.empty(len(self.scores), kind)
        map_blocks(lambda rows: np.copyto(values[rows], of_rows(rows), "unsafe"), len(values))
        return values

    def by_row(self, influence: Array) -> Array:
        """Of one class: values that are laid out like `places`, at each row's place."""
        places = self._all_places
        return self.in_blocks(lambda rows: influence.take(places[rows]))

    def summed_by_row(self, influences: Sequence[Array]) -> Array:
        """The same for several, of all classes together, summed over each row's scores."""
        sums, placing = np.empty((len(influences), len(self.scores))), self._placing()
        for rows in row_blocks(*self.scores.shape):
            places = placing(rows)
            sums[:, rows] = [each.take(places).sum(axis=1) for each in influences]
        return sums

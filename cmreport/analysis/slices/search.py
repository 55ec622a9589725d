"""Tries every slice, keeps the strongest that stands out from its parents, and searches again outside it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations, groupby, product
from math import comb, inf, log, prod
from typing import NamedTuple

import numpy as np
from scipy import special

from cmreport.analysis.slices.counting import SliceCounter
from cmreport.analysis.slices.evidence import Evidence
from cmreport.analysis.slices.features import Feature, Span, roundest
from cmreport.results.slice_rows import Condition
from cmreport.stats.base import Array

MOST_SLICES = 5
_LATER_SLICES_PENALTY = 5
"""Each search after the first is another chance to be wrong, so it gets a smaller share of the budget."""
_BEST_OF_A_TABLE, _MOST_TESTED = 3, 200
_AS_GOOD_A_FIT = 3.0
"""Cut points whose log likelihood is within this of the best cannot be told from it."""


class Term(NamedTuple):
    condition: Condition | Span
    flags: Array
    """Over all of the model's rows."""


class Slice(NamedTuple):
    conditions: list[Condition]
    flags: Array
    log_p_adjusted: float


@dataclass(frozen=True)
class SliceSpace:
    """Every slice of up to `depth` conditions, each on another column."""

    columns: Sequence[Sequence[Feature]]
    depth: int

    def _offered(self, column: Sequence[Feature], alone: bool) -> list[Feature]:
        return [each for each in column if (each.alone if alone else each.combined)]

    def _count(self, size_of: Callable[[Feature], int]) -> int:
        """The sum, over all sets of columns, of the product of their sizes alone or combined."""
        alone, sums = 0, [1] + [0] * self.depth
        for column in self.columns:
            alone += sum(map(size_of, self._offered(column, True)))
            combined = sum(map(size_of, self._offered(column, False)))
            sums = [1] + [sums[depth] + sums[depth - 1] * combined for depth in range(1, self.depth + 1)]
        return alone + sum(sums[2:])

    @property
    def size(self) -> int:
        return self._count(lambda feature: len(feature.conditions))

    @property
    def tables(self) -> int:
        """How many times the rows are counted."""
        return self._count(lambda feature: 1)

    def __iter__(self) -> Iterator[tuple[tuple[Feature, ...], int]]:
        """Each table's features, and Bonferroni's factor for its slices.

        Every set of columns has an equal share of the budget, so a column with many ranges or words costs
        the other columns nothing.
        """
        depths = range(1, self.depth + 1)
        sets = sum(comb(len(self.columns), depth) for depth in depths)
        for depth in depths:
            offered = [self._offered(column, depth == 1) for column in self.columns]
            sized = [(features, sum(len(each.conditions) for each in features)) for features in offered]
            for chosen in combinations(sized, depth):
                factor = sets * prod(size for _, size in chosen)
                yield from ((features, factor) for features in product(*(each for each, _ in chosen)))


@dataclass(frozen=True)
class Searcher:
    space: SliceSpace
    least: int
    """The fewest cases that a slice, and the rest, may have in the metric's denominator."""
    level: float
    searches: int
    """How many searches share the run's budget for chance."""

    def slices(self, evidence: Evidence) -> Iterator[Slice]:
        remaining, penalty = evidence, self.searches
        for _ in range(MOST_SLICES):
            if not (found := self._strongest(remaining, penalty)):
                return
            yield found
            remaining = remaining.take(~found.flags[remaining.rows])
            penalty = self.searches * _LATER_SLICES_PENALTY

    def _strongest(self, evidence: Evidence, penalty: int) -> Slice | None:
        log_alpha = log(1 - self.level)
        for terms, factor in self._candidates(evidence, penalty):
            log_p = evidence.log_p(_all(terms)[evidence.rows], self.level) + log(factor)
            if log_p < log_alpha and self._stands_out_from_parents(evidence, terms, factor):
                terms = self._with_fitted_cuts(evidence, terms)
                conditions = [each.condition() if isinstance(each, Span) else each for each, _ in terms]
                return Slice(conditions, _all(terms), log_p)
        return None

    def _candidates(self, evidence: Evidence, penalty: int) -> Iterator[tuple[list[Term], int]]:
        """The slices that could pass, the most promising first."""
        if not self.space.columns or evidence.totals[0] < 2 * self.least or not evidence.totals[1]:
            return
        counter, found = SliceCounter(evidence), []
        for features, factor in self.space:
            sums = counter.sums(features)
            is_sizeable = (sums[0] >= self.least) & (sums[0] <= evidence.totals[0] - self.least)
            # Nearly all slices are dropped here, before any logarithm is taken.
            least_z = -special.ndtri((1 - self.level) / factor) / 2
            if not len(places := np.flatnonzero(is_sizeable & evidence.is_above_chance(sums, least_z))):
                continue
            rough = special.log_ndtr(-evidence.rough_z(sums[:, places])) + log(factor * penalty)
            for best in np.argsort(rough, kind="stable")[:_BEST_OF_A_TABLE]:
                if rough[best] < log((1 - self.level) * evidence.roughness):
                    found.append((rough[best], features, places[best], factor * penalty))
        found.sort(key=lambda each: each[0])
        for _, equals in groupby(found[:_MOST_TESTED], lambda each: round(each[0], 6)):
            tied = [(_terms(features, place), factor) for _, features, place, factor in equals]
            if len(tied) > 1:
                tied.sort(key=lambda each: -evidence.priority(_all(each[0])[evidence.rows]))
            yield from tied

    def _stands_out_from_parents(self, evidence: Evidence, terms: list[Term], factor: int) -> bool:
        """Each condition must raise the error rate within the slice that the others make.

        If that parent passes by itself, the condition was the best of many, and its test is stricter.
        """
        log_alpha = log(1 - self.level)
        for place, term in enumerate(terms if len(terms) > 1 else []):
            parent = _all(terms[:place] + terms[place + 1 :])[evidence.rows]
            within = evidence.take(parent)
            passes_alone = evidence.log_p(parent, self.level) + log(factor) < log_alpha
            siblings = sum(
                len(each.conditions) for column in self.space.columns for each in column if each.combined
            )
            needed = log_alpha - (log(siblings * _LATER_SLICES_PENALTY) if passes_alone else 0)
            if within.log_p_stands_out(term.flags[within.rows]) >= needed:
                return False
        return True

    def _with_fitted_cuts(self, evidence: Evidence, terms: list[Term]) -> list[Term]:
        """The search tries a few cut points. With the cut misplaced, one weakness would be found twice."""
        terms = list(terms)
        for _, place, end in product(range(2), range(len(terms)), ("low", "high")):
            if isinstance(span := terms[place].condition, Span) and abs(getattr(span, end)) < inf:
                opened = replace(span, **{end: -inf if end == "low" else inf})  # type: ignore[arg-type]
                among = _all([Term(opened, opened.flags()), *terms[:place], *terms[place + 1 :]])
                span = self._fitted(evidence, span, opened, among[evidence.rows], end == "low")
                terms[place] = Term(span, span.flags())
        return terms

    def _fitted(self, evidence: Evidence, span: Span, opened: Span, among: Array, is_low: bool) -> Span:
        """`opened` is the span without the end that is being fitted, and `among` the slice without it."""
        assert span.column.numbers is not None
        values, places = np.unique(span.column.numbers[evidence.rows[among]], return_inverse=True)
        below = np.cumsum([np.bincount(places + 1, layer[among]) for layer in evidence.layers], axis=1)
        sums = below[:, -1:] - below if is_low else below
        allowed = (sums[0] >= self.least) & (sums[0] <= evidence.totals[0] - self.least)
        fit = np.where(allowed & (evidence.rough_z(sums) > 0), evidence.fit(sums), -inf)
        is_as_good = fit >= fit.max() - _AS_GOOD_A_FIT
        has_other_end = max(opened.low, -opened.high) > -inf
        if has_other_end and is_as_good[0 if is_low else -1]:
            return opened
        fit, is_as_good = fit[1:-1], is_as_good[1:-1]
        if not is_as_good.any() or fit.max() == -inf:
            return span
        first = last = int(fit.argmax())
        while first and is_as_good[first - 1]:
            first -= 1
        while last + 1 < len(fit) and is_as_good[last + 1]:
            last += 1
        cut = roundest(span.column, values[first], values[last + 1])
        return replace(span, low=cut) if is_low else replace(span, high=cut)


def _terms(features: Sequence[Feature], place: int) -> list[Term]:
    """The slice at this place in the features' table."""
    chosen = map(int, np.unravel_index(place, [len(each.conditions) for each in features]))
    return [Term(each.conditions[one], each.flags(one)) for each, one in zip(features, chosen, strict=True)]


def _all(terms: Sequence[Term]) -> Array:
    return reduce(np.logical_and, (term.flags for term in terms))

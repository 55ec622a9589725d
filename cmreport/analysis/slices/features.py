"""The conditions that a column offers: its values, its ranges and its words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import ceil, floor, inf, log10
from typing import Any

import numpy as np
import pyarrow.compute as pc

from cmreport.analysis.slices.columns import SECONDS_A_DAY, SearchColumn
from cmreport.results.slice_rows import Condition
from cmreport.stats.base import Array

_QUANTILES_ALONE = (0.01, 0.025, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.975, 0.99)
_QUANTILES_COMBINED = (0.1, 0.25, 0.5, 0.75, 0.9)
_MOST_VALUES_ALONE, _MOST_VALUES_COMBINED = 250, 50
_MOST_WORDS_ALONE, _MOST_WORDS_COMBINED = 200, 20
_MOST_WORD_FLAGS = 10**8
MOST_CODES = 100
"""A column with no more whole numbers than this may be codes, such as shops, so each is also tried alone."""
_FEWEST_TEXTS = 5
"""A word must be in this many different texts, since one text may stand in many rows."""
_TEXTS_AT_ONCE = 20_000
_BETWEEN_WORDS = r"[^\pL\pN\pM'’\x{200c}]+"


@dataclass(frozen=True)
class Span:
    """From `low` up to but not including `high`."""

    column: SearchColumn
    low: float
    high: float

    def flags(self) -> Array:
        assert self.column.numbers is not None
        return np.asarray((self.column.numbers >= self.low) & (self.column.numbers < self.high))

    def condition(self) -> Condition:
        ends = [None if abs(end) == inf else self._written(end) for end in (self.low, self.high)]
        condition: Condition = {"column": self.column.name, "low": ends[0], "high": ends[1]}
        return {**condition, "length": True} if self.column.use == "text" else condition

    def _written(self, end: float) -> int | float | str:
        if self.column.use == "date":
            return str(np.datetime64(int(end), "s")).removesuffix("T00:00:00")
        return int(end) if end.is_integer() and abs(end) < 1e15 else end


@dataclass(frozen=True, eq=False)
class Feature:
    """A column cut into bins. Each of its conditions is a run of bins."""

    column: SearchColumn
    bins: Array
    size: int
    conditions: Sequence[Condition | Span]
    starts: Array
    stops: Array
    alone: bool = True
    combined: bool = True
    """Whether it is tried by itself, and together with other columns."""

    def flags(self, condition: int) -> Array:
        return np.asarray((self.bins >= self.starts[condition]) & (self.bins < self.stops[condition]))


def features_of(column: SearchColumn, counts: Array | None, least: int) -> list[Feature]:
    """`counts` is the number of cases in each row, and `least` the fewest cases that make a slice."""
    if column.numbers is None:
        assert column.codes is not None
        found = list(_values(column, column.codes, column.labels, counts, least))
    else:
        found = list(_ranges(column, counts, least))
        found += _words(column, counts, least) if column.use == "text" else []
    return [each for each in found if each.conditions]


def _values(
    column: SearchColumn, codes: Array, labels: Sequence[str | None], counts: Array | None, least: int
) -> Iterator[Feature]:
    sizes = np.bincount(codes, counts, len(labels))
    common = [
        each
        for each in np.argsort(-sizes, kind="stable")[:_MOST_VALUES_ALONE]
        if least <= sizes[each] < sizes.sum()
    ]
    tiers = [(common, True, True)]
    if len(common) > _MOST_VALUES_COMBINED:
        tiers = [(common, True, False), (common[:_MOST_VALUES_COMBINED], False, True)]
    for chosen, alone, combined in tiers:
        places = np.arange(len(chosen))
        bin_of = np.full(len(labels), len(chosen), np.uint8)
        bin_of[chosen] = places
        conditions: list[Condition] = [{"column": column.name, "value": labels[each]} for each in chosen]
        yield Feature(column, bin_of[codes], len(chosen) + 1, conditions, places, places + 1, alone, combined)


def _ranges(column: SearchColumn, counts: Array | None, least: int) -> Iterator[Feature]:
    assert column.numbers is not None and column.codes is not None
    has_number = column.codes < 0
    values, places = np.unique(column.numbers[has_number], return_inverse=True)
    shares = np.cumsum(np.bincount(places, None if counts is None else counts[has_number]))
    shares = shares / shares.max(initial=1)
    is_plain = column.use == "number"
    for quantiles, alone in ((_QUANTILES_ALONE, True), (_QUANTILES_COMBINED, False)):
        cuts = _cuts(column, values, shares, quantiles)
        edges, bins = [-inf, *cuts, inf], column.codes + len(cuts) + 1
        bin_of_value = np.searchsorted(cuts, values, "right")
        bins[has_number] = bin_of_value[places]
        firsts = np.searchsorted(bin_of_value, np.arange(len(edges)))
        runs: dict[tuple[int, int], Condition | Span] = {}
        for start, stop in combinations(range(len(edges)), 2):
            if stop - start <= len(cuts) or (len(values) == 1 and is_plain and not has_number.all()):
                runs[start, stop] = Span(column, edges[start], edges[stop])
                if is_plain and firsts[stop] - firsts[start] == 1:
                    runs[start, stop] = {"column": column.name, "value": f"{values[firsts[start]]:.15g}"}
        sizes = np.bincount(bins, counts, len(cuts) + 1 + len(column.labels))
        for place, label in enumerate(column.labels, len(cuts) + 1):
            if least <= sizes[place] < sizes.sum():
                runs[place, place + 1] = {"column": column.name, "value": label}
        starts, stops = np.array(list(runs), int).reshape(-1, 2).T
        yield Feature(
            column, bins.astype(np.uint8), len(sizes), list(runs.values()), starts, stops, alone, not alone
        )
    if (
        is_plain
        and len(_QUANTILES_ALONE) + 1 < len(values) <= MOST_CODES
        and not (values % 1).any()
        and has_number.all()
    ):
        feature, *_ = _values(column, places, [f"{each:.15g}" for each in values], counts, least)
        yield replace(feature, combined=False)


def _cuts(column: SearchColumn, values: Array, shares: Array, quantiles: Sequence[float]) -> list[float]:
    """Round numbers near the quantiles or, if there are few values, between each two of them."""
    last = len(values) - 1
    if last <= len(quantiles) + 1:
        return [float(each) for each in values[1:]]
    cuts = {}
    for quantile in quantiles:
        slack = 0.1 * min(quantile, 1 - quantile, 0.2)
        first, final = np.searchsorted(shares, [quantile - slack, quantile + slack])
        cut = roundest(column, values[min(first, last - 1)], values[min(final + 1, last)])
        cuts[np.searchsorted(values, cut)] = cut
    return sorted(cuts.values())


def roundest(column: SearchColumn, above: float, up_to: float) -> float:
    """The number with the fewest digits in this interval. For dates, a midnight if there is one."""
    if column.use == "date":
        steps = [float(SECONDS_A_DAY), 3600.0, 60.0]
    else:
        largest = ceil(log10(max(abs(above), abs(up_to))))
        steps = [
            factor * 10.0**power
            for power in range(largest, max(largest - 15, -300), -1)
            for factor in (1, 0.5)
        ]
    for step in steps:
        middle = floor((above / 2 + up_to / 2) / step)
        for multiple in (middle + 1, middle):
            if above < (cut := float(f"{multiple * step:.15g}")) <= up_to:
                return cut
    return float(up_to)


def _words(column: SearchColumn, counts: Array | None, least: int) -> list[Feature]:
    def words_and_rows(text: Any) -> tuple[Any, Array]:
        split = pc.split_pattern_regex(pc.utf8_lower(text), _BETWEEN_WORDS)
        return pc.utf8_trim(split.flatten(), "'’"), pc.list_parent_indices(split).to_numpy()

    rows = len(column.text)
    words, _ = words_and_rows(column.text.take(np.arange(0, rows, -(-rows // _TEXTS_AT_ONCE))))
    tally = pc.value_counts(words.filter(pc.not_equal(words, "")))
    most = max(min(_MOST_WORDS_ALONE, _MOST_WORD_FLAGS // rows), _MOST_WORDS_COMBINED)
    common = tally.field("values").take(np.argsort(-tally.field("counts").to_numpy(), kind="stable")[:most])
    flags = np.zeros((len(common) + 1, rows), np.uint8)
    for start in range(0, rows, _TEXTS_AT_ONCE):
        words, places = words_and_rows(column.text[start : start + _TEXTS_AT_ONCE])
        flags[pc.index_in(words, common).fill_null(len(common)).to_numpy(), start + places] = 1
    total, one = rows if counts is None else counts.sum(), np.array([1])
    firsts = np.unique(column.text.fill_null("").dictionary_encode().indices.to_numpy(), return_index=True)[1]
    return [
        Feature(
            column,
            has,
            2,
            [{"column": column.name, "word": word}],
            one,
            one + 1,
            True,
            rank < _MOST_WORDS_COMBINED,
        )
        for rank, (word, has) in enumerate(zip(common.to_pylist(), flags[:-1], strict=True))
        if least <= (np.count_nonzero(has) if counts is None else counts @ has) < total
        and np.count_nonzero(has[firsts]) >= min(least, _FEWEST_TEXTS)
    ]

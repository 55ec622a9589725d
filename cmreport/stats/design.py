"""How rows stand for cases: counts, sampling weights, clusters and strata."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from cmreport.stats.base import Array, ratio

SMALLEST_FIXED_STRATUM = 20
"""A smaller stratum cannot show its own variance, so its cases count as weighted but not stratified."""
_MOST_FIXED_STRATA = 50


class FixedStrata(NamedTuple):
    """The strata whose fixed size narrows the intervals, numbered from 1. All others are number 0."""

    of_stratum: Array
    of_row: Array
    drawn: Array
    """The cases that were drawn in each."""
    outside: Array
    """How many of those lie outside the subgroup at hand."""


@dataclass(frozen=True)
class Design:
    rows: int
    count: Array | None = None
    """Identical cases per row."""
    weight: Array | None = None
    """The sampling weight of each of those cases."""
    cluster: Array | None = None
    known: bool = True
    """False for bare counts in a study with weights or clusters: no sound interval exists for them."""
    stratum: Array | None = None
    """The stratum that each row was drawn within."""
    whole_strata: Array | None = None
    """For a subgroup, the cases that each stratum has in the whole sample."""

    def take(self, rows: Array) -> "Design":
        """A subgroup. A stratum's size was fixed, but how much of it falls in the subgroup is chance."""
        subgroup = self._mapped(len(rows), lambda column: column[rows])
        return subgroup if self.stratum is None else replace(subgroup, whole_strata=self.drawn_by_stratum)

    def _mapped(self, rows: int, change: Callable[[Array], Array]) -> "Design":
        columns = {name: getattr(self, name) for name in ("count", "weight", "cluster", "stratum")}
        changed: dict[str, Any] = {name: change(each) for name, each in columns.items() if each is not None}
        return replace(self, rows=rows, **changed)

    def powered(self, power: int) -> Array | None:
        """Per row: cases (power 0), their weight (1) or their squared weights (2). None if all are 1."""
        if self.weight is None or power == 0:
            return self.count
        return self.weight**power if self.count is None else self.count * self.weight**power

    def total(self, power: int = 1) -> float:
        return self._totals[power]

    @cached_property
    def _totals(self) -> list[float]:
        if self.weight is None:
            return [float(self.rows if self.count is None else self.count.sum())] * 3
        return [float(self.weighted(np.ones(self.rows), power).sum()) for power in range(3)]

    def sum_by(self, index: Array, size: int, power: int = 1) -> Array:
        return np.bincount(index, self.powered(power), size).astype(float, copy=False)

    def sums_by(self, index: Array, size: int) -> tuple[Array, Array, Array]:
        """Cases, weight and squared weights for each value of `index`."""
        cases = self.sum_by(index, size, 0)
        if self.weight is None:
            return cases, cases, cases
        return cases, self.sum_by(index, size, 1), self.sum_by(index, size, 2)

    def weighted(self, values: Array, power: int = 1) -> Array:
        column = self.powered(power)
        return values if column is None else values * column

    def mean(self, values: Array) -> float:
        return float(self.weighted(values).sum() / self.total())

    @cached_property
    def kish(self) -> float:
        return self.total(1) ** 2 / self.total(2)

    @cached_property
    def cluster_codes(self) -> Array:
        assert self.cluster is not None
        return (np.cumsum(np.bincount(self.cluster) > 0) - 1)[self.cluster]

    @cached_property
    def clusters(self) -> int:
        return int(self.cluster_codes.max()) + 1

    @cached_property
    def _cluster_shares(self) -> Array:
        return self.sum_by(self.cluster_codes, self.clusters) / self.total()

    @cached_property
    def effective_clusters(self) -> float:
        """How many equal clusters would be worth as much as these: (Σn)² / Σn²."""
        return round(1 / float(self._cluster_shares @ self._cluster_shares), 9)

    @property
    def freedom(self) -> float:
        """Degrees of freedom for statistics that are otherwise normal."""
        return inf if self.cluster is None else cluster_freedom(self.effective_clusters, self.clusters)

    @cached_property
    def drawn_by_stratum(self) -> Array:
        assert self.stratum is not None
        return self.sum_by(self.stratum, 0, 0) if self.whole_strata is None else self.whole_strata

    @cached_property
    def fixed_strata(self) -> FixedStrata | None:
        """None without strata, and with clusters, which may span strata and so vary their sizes."""
        if self.stratum is None or self.cluster is not None:
            return None
        drawn = self.drawn_by_stratum
        _, weight, squares = self.sums_by(self.stratum, len(drawn))
        kept = np.argsort(-squares, kind="stable")
        kept = kept[(drawn[kept] >= SMALLEST_FIXED_STRATUM) & (weight[kept] > 0)][:_MOST_FIXED_STRATA]
        number = np.zeros(len(drawn), np.intp)
        number[kept] = np.arange(1, len(kept) + 1)
        of_row = number[self.stratum]
        inside = self.sum_by(of_row, len(kept) + 1, 0)
        whole = np.maximum(np.append(0, drawn[kept]), inside)
        return FixedStrata(number, of_row, whole, whole - inside)

    @property
    def is_independent(self) -> bool:
        """Whether each case was drawn by itself, so that a variance is a plain sum over the cases."""
        return self.cluster is None and self.stratum is None

    def correction(self, cases: float) -> float:
        """√(n / (n − 1)), which makes a variance of influences unbiased. `variance` does so for clusters."""
        if self.cluster is not None:
            return 1.0
        return (cases / (cases - 1)) ** 0.5 if cases > 1 else nan

    def independent_variance(self, influence: Array) -> float:
        return float(self.weighted(influence, 2) @ influence)

    def variance(self, influence: Array) -> float:
        """The variance of a statistic, from its derivative with respect to each case's weight."""
        if strata := self.fixed_strata:
            pull = influence if self.weight is None else influence * self.weight
            mean = np.bincount(strata.of_row, self.weighted(influence), len(strata.drawn))
            mean = np.append(0, mean[1:] / strata.drawn[1:])
            deviation = pull - mean[strata.of_row]
            return float(self.weighted(deviation, 0) @ deviation + strata.outside @ mean**2)
        independent = self.independent_variance(influence)
        if self.cluster is None:
            return independent
        if self.clusters < 2:
            return nan
        # Leaving a cluster out moves the statistic by its influence over the share of the cases that remain.
        moved = ratio(np.bincount(self.cluster_codes, self.weighted(influence)), 1 - self._cluster_shares)
        # As for proportions, clusters never add certainty.
        return max(float(moved @ moved) * (self.clusters - 1) / self.clusters, independent)


def cluster_freedom(effective: float, clusters: float) -> float:
    return max(effective - 1, 1.0) if clusters > 1 else 0.0


def is_same_partition(first: Array | None, second: Array | None) -> bool:
    """Whether two columns of codes put the same rows together, whatever the codes."""
    if first is None or second is None:
        return first is second
    pairs = first.astype(np.int64) << 32 | second
    return len(np.unique(pairs)) == len(np.unique(first)) == len(np.unique(second))

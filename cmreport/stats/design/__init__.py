"""How rows stand for cases: counts, sampling weights, clusters and strata. All that they do to a variance,
to a draw or to a resample is decided in this package.

With both clusters and strata the rules differ, and each errs towards the wider interval that it can justify:

- `variance`, and the tables of `clusters.py`, leave out one cluster at a time and ignore the strata.
- `covariance` centres the clusters within strata, which can give a quarter of that. It is used only for the
  share of one repeat's variance that the repeats have in common, where the scale cancels.
- `resampling.py` draws clusters within strata only if no cluster spans two.
- `sum_of_squares`, for slices, is the plain sandwich, and its caller takes the largest of three variances.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from cmreport.stats.base import Array, is_same, ratio

COLUMNS = ("count", "weight", "cluster", "stratum")
SMALLEST_FIXED_STRATUM = 20
"""A smaller stratum cannot show its own variance, so its cases count as weighted but not stratified."""
_MOST_FIXED_STRATA = 50
_ROWS_AT_ONCE = 1 << 16
_MOST_COUNTED_APART = 8
"""For bytes of so few values, a pass for each is faster than `bincount`, which first widens them all."""


class FixedStrata(NamedTuple):
    """The strata whose fixed size narrows the intervals, numbered from 1. All others are number 0."""

    of_stratum: Array
    of_row: Array
    drawn: Array
    """The cases that were drawn in each."""
    outside: Array
    """How many of those lie outside the subgroup at hand."""
    counted: Array
    """The size of each among all the cases, if that was counted and so varies too. Else infinite."""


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
    sizes_were_counted: bool = False
    """Whether the strata's sizes come from the cases at hand, and so are a sample themselves."""

    def take(self, rows: Array) -> "Design":
        """A subgroup. A stratum's size was fixed, but how much of it falls in the subgroup is chance."""
        columns = {name: getattr(self, name) for name in COLUMNS}
        taken: dict[str, Any] = {name: each[rows] for name, each in columns.items() if each is not None}
        whole_strata = None if self.stratum is None else self.drawn_by_stratum
        return replace(self, rows=len(rows), whole_strata=whole_strata, **taken)

    def clustered_by_case(self) -> "Design":
        """For taking each row several times, since a case's several answers are one cluster."""
        return replace(self, cluster=np.arange(self.rows)) if self.cluster is None else self

    def powered(self, power: int) -> Array | None:
        """Per row: cases (power 0), their weight (1) or their squared weights (2). None if all are 1."""
        if self.weight is None or power == 0:
            return self.count
        return self.weight**power if self.count is None else self.count * self.weight**power

    def per_row(self, power: int = 1) -> Array:
        """As `powered`, but never None."""
        return self.weighted(np.ones(self.rows), power)

    def total(self, power: int = 1) -> float:
        return self._totals[power]

    @cached_property
    def _totals(self) -> list[float]:
        if self.weight is None:
            return [float(self.rows if self.count is None else self.count.sum())] * 3
        return [float(self.per_row(power).sum()) for power in range(3)]

    def sum_by(self, index: Array, size: int, power: int = 1) -> Array:
        weights = self.powered(power)
        if (
            weights is None
            and 0 < size <= _MOST_COUNTED_APART
            and index.itemsize == 1
            and len(index) > _ROWS_AT_ONCE
        ):
            return np.array([np.count_nonzero(index == each) for each in range(size)], float)
        return np.bincount(index, weights, size).astype(float, copy=False)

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

    @property
    def mean_freedom(self) -> float:
        """Degrees of freedom for a mean over the cases."""
        return min(self.freedom, self.kish - 1)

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
        counted = np.full(len(whole), inf)
        if self.sizes_were_counted:
            counted[1:] = squares[kept] / weight[kept] * whole[1:]
        return FixedStrata(number, of_row, whole, whole - inside, counted)

    @property
    def is_independent(self) -> bool:
        """Whether each case was drawn by itself, so that a variance is a plain sum over the cases."""
        return self.cluster is None and self.stratum is None

    @property
    def is_plain(self) -> bool:
        """Whether the cases are known to be independent and of equal weight."""
        return self.known and self.is_independent and self.weight is None

    def correction(self, cases: float) -> float:
        """√(n / (n − 1)), which makes a variance of influences unbiased. `variance` does so for clusters."""
        if self.cluster is not None:
            return 1.0
        return (cases / (cases - 1)) ** 0.5 if cases > 1 else nan

    def influence_on_mean(self, values: Array, out: Array | None = None) -> Array:
        influence = np.subtract(values, self.mean(values), out=out)
        influence *= self.correction(self.kish) / self.total()
        return influence

    def independent_variance(self, influence: Array) -> float:
        return float(self.weighted(influence, 2) @ influence)

    def variance(self, influence: Array) -> float:
        """The variance of a statistic, from its derivative with respect to each case's weight."""
        if strata := self.fixed_strata:
            pull = influence if self.weight is None else influence * self.weight
            mean = np.bincount(strata.of_row, self.weighted(influence), len(strata.drawn))
            mean = np.append(0, mean[1:] / strata.drawn[1:])
            deviation = pull - mean[strata.of_row]
            of_sizes = ((mean * strata.drawn) ** 2 / strata.counted).sum()
            return float(self.weighted(deviation, 0) @ deviation + strata.outside @ mean**2 + of_sizes)
        independent = self.independent_variance(influence)
        if self.cluster is None:
            return independent
        if self.clusters < 2:
            return nan
        sums = np.bincount(self.cluster_codes, self.weighted(influence))
        # As for proportions, clusters never add certainty.
        return max(jackknife(sums, self._cluster_shares, np.ones(self.clusters)), independent)

    def variance_of_difference(self, before: Array, after: Array) -> float:
        """For plain cases a block at a time, since a third long array would be a large run's peak."""
        if not self.is_plain or self.count is not None:
            return self.variance(after - before)
        blocks = (slice(start, start + _ROWS_AT_ONCE) for start in range(0, self.rows, _ROWS_AT_ONCE))
        return float(sum(np.square(after[rows] - before[rows]).sum() for rows in blocks))

    def covariance(self, columns: Sequence[Array] | Array) -> Array:
        """Of the columns' weighted totals: over clusters if there are any, and within strata."""
        cases, stratum = self.per_row(0), self.stratum
        weight = np.ones(self.rows) if self.weight is None else self.weight
        if self.cluster is not None:
            columns = [np.bincount(self.cluster_codes, self.weighted(column)) for column in columns]
            cases = weight = np.ones(self.clusters)
            if stratum is not None:
                stratum = stratum[np.unique(self.cluster_codes, return_index=True)[1]]
        products = np.zeros((len(columns), len(columns)))
        scale = weight * np.sqrt(cases)
        is_plain = (scale == 1).all()
        for start in range(0, len(cases), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            block = (
                columns[:, rows]
                if isinstance(columns, np.ndarray)
                else np.array([each[rows] for each in columns])
            )
            if not is_plain:
                block = block * scale[rows]
            elif block.dtype == bool:  # Single precision counts exactly, in half the time.
                block = block.astype(np.float32)
            products += block @ block.T
        if stratum is not None:
            sums = np.array([np.bincount(stratum, column * weight * cases) for column in columns])
            products -= sums / np.maximum(np.bincount(stratum, cases), 1) @ sums.T
        return np.nan_to_num(products)

    def sum_of_squares(self, values: Array, by_cluster: bool = True) -> float:
        """Of the cases' values, or of each cluster's sum of them. Sampling weights play no part."""
        if self.cluster is None or not by_cluster:
            return float(self.weighted(values, 0) @ values)
        return float(np.square(np.bincount(self.cluster, self.weighted(values, 0))).sum())

    def third_moment(self, influence: Array) -> float:
        """Of a statistic with these influences, which shows how skewed it is. Strata are ignored."""
        if self.cluster is not None:
            return float((np.bincount(self.cluster_codes, self.weighted(influence)) ** 3).sum())
        return float(self.weighted(influence, 3) @ influence**2)

    def is_like(self, other: "Design") -> bool:
        return all(is_same(getattr(self, name), getattr(other, name)) for name in COLUMNS)


def drawn_size(rng: np.random.Generator, counted: float, draws: int) -> Array | float:
    """A stratum's size in each draw, as a multiple of its size. Together they are Dirichlet(size + ½)."""
    return 1.0 if counted == inf else rng.standard_gamma(round(counted) + 0.5, draws) / counted


def jackknife(influences: Array, shares: Array, repeats: Array) -> float:
    """The variance from leaving out one cluster at a time. Each entry stands for `repeats` equal clusters."""
    # Leaving a cluster out moves the statistic by its influence over the share of the cases that remain.
    moved, clusters = ratio(influences, 1 - shares), repeats.sum()
    return float(repeats @ moved**2 * (clusters - 1) / clusters)


def cluster_freedom(effective: float, clusters: float) -> float:
    return max(effective - 1, 1.0) if clusters > 1 else 0.0


def is_same_partition(first: Array | None, second: Array | None) -> bool:
    """Whether two columns of codes put the same rows together, whatever the codes."""
    if first is None or second is None:
        return first is second
    if np.array_equal(first, second):
        return True
    pairs = first.astype(np.int64) << 32 | second
    return len(np.unique(pairs)) == len(np.unique(first)) == len(np.unique(second))

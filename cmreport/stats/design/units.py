"""The units that a design lets vary independently, for intervals that come from gamma draws."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cmreport.stats.base import Array
from cmreport.stats.design import Design, FixedStrata, drawn_size
from cmreport.stats.draws import DRAWS, OF_POOLS, OF_SINGLES, OF_UNITS, gammas, generator

_MOST_POOLS = 2000
_FREQUENT = 32
_ROWS_PER_BATCH = 256


class Units(NamedTuple):
    """What is drawn independently: cells, clusters, or distinct rows of labels."""

    contents: Any
    """A sparse matrix of each unit's weight (rows) in each cell (columns)."""
    shapes: Array
    pools: int = 0
    """The first so many units are pools of `pool_size` rare ones."""
    pool_size: int = 0
    fixed_runs: tuple[tuple[slice, float], ...] = ()
    """The units of each stratum whose sample has a fixed size, and its `FixedStrata.counted`."""

    def weights(self, rng: np.random.Generator, draws: int) -> Array:
        drawn = gammas(rng, self.shapes, draws)
        if self.pools:
            drawn[: self.pools] *= self._pool_scale(rng, drawn[: self.pools].sum(axis=0))
        for run, counted in self.fixed_runs:
            drawn[run] *= self.shapes[run].sum() / drawn[run].sum(axis=0) * drawn_size(rng, counted, draws)
        return drawn

    def with_prior(self, cells: Array, shapes: Array, weight: Array | float) -> "Units":
        """Add a unit in each of these cells, of so many cases of such a weight."""
        from scipy import sparse

        places = np.arange(len(cells)), cells
        prior = sparse.csr_array((weight * np.ones(len(cells)), places), (len(cells), self.contents.shape[1]))
        contents = sparse.vstack([self.contents, prior], "csr")
        return self._replace(contents=contents, shapes=np.concatenate([self.shapes, shapes]))

    def cell_sums(self, stream: int) -> Array:
        """Cells × draws, for a small table. Every such table reuses the same draws for its single units."""
        contents, rng = self.contents.toarray().T, generator(stream, OF_UNITS)
        single = self.shapes == 1
        pooled, apart = contents[:, : self.pools], contents[:, single][:, self.pools :]
        sums = contents[:, ~single] @ gammas(rng, self.shapes[~single], DRAWS)
        sums += _times_exponentials(apart, stream, OF_SINGLES)
        if self.pools:
            shares = _times_exponentials(np.vstack([pooled, np.ones(self.pools)]), stream, OF_POOLS)
            sums += shares[:-1] * self._pool_scale(rng, shares[-1])
        return sums

    def _pool_scale(self, rng: np.random.Generator, drawn_sum: Array) -> Array:
        """Rescales the pools so that their total varies as that of their unpooled members would."""
        return rng.standard_gamma(self.pools * self.pool_size, len(drawn_sum)) / self.pool_size / drawn_sum


@lru_cache(maxsize=20)
def _exponentials(*stream: int) -> Array:
    return generator(*stream).standard_exponential((_ROWS_PER_BATCH, DRAWS))


def _times_exponentials(contents: Array, *stream: int) -> Array:
    sums = np.zeros((len(contents), DRAWS))
    for start in range(0, contents.shape[1], _ROWS_PER_BATCH):
        batch = contents[:, start : start + _ROWS_PER_BATCH]
        sums += batch @ _exponentials(*stream, start)[: batch.shape[1]]
    return sums


def cluster_contents(pattern: Array, patterns: int, design: Design) -> Any:
    """A sparse matrix of each cluster's weight (rows) in each pattern (columns)."""
    from scipy import sparse

    codes, shape = design.cluster_codes, (design.clusters, patterns)
    if (size := design.clusters * patterns) <= design.rows:  # Counting is faster than SciPy's sort.
        return sparse.csr_array(design.sum_by(codes * patterns + pattern, size).reshape(shape))
    return sparse.csr_array((design.per_row(), (codes, pattern)), shape)


def distinct_units(contents: Any) -> tuple[Any, Array]:
    """Distinct rows of `contents` and how often each occurs, in an order that the data's order cannot change.

    The sum of k Exp(1) weights is Gamma(k), so equal clusters need one draw between them.
    """
    rounded = contents.astype(np.float32).astype(float)
    signature = rounded @ generator(0).random(contents.shape[1])
    _, first, repeats = np.unique(signature, return_index=True, return_counts=True)
    return contents[first], repeats.astype(float)


def pattern_units(pattern: Array, patterns: int, design: Design) -> Units:
    """The units in which to draw the weight of each pattern, given each row's pattern."""
    from scipy import sparse

    if design.cluster is not None:
        return pool_rare_units(*distinct_units(cluster_contents(pattern, patterns, design)))
    if strata := design.fixed_strata:
        keys, unit = np.unique(strata.of_row * patterns + pattern, return_inverse=True)
        if len(keys) <= _MOST_POOLS:
            return _stratified_units(keys, *design.sums_by(unit, len(keys))[1:], patterns, strata)
    cases, weight, squares = design.sums_by(pattern, patterns)
    seen = np.flatnonzero(cases)
    repeats = np.maximum(np.round(weight[seen] ** 2 / squares[seen]), 1)
    contents = sparse.csr_array((weight[seen] / repeats, (np.arange(len(seen)), seen)), (len(seen), patterns))
    return pool_rare_units(contents, repeats)


def _stratified_units(
    keys: Array, weight: Array, squares: Array, patterns: int, strata: FixedStrata
) -> Units:
    """Each stratum's patterns, and after them an empty unit for its cases outside the subgroup."""
    from scipy import sparse

    (stratum, pattern), outside = np.divmod(keys, patterns), strata.outside
    places = np.arange(len(keys)) + stratum
    ends = stratum.searchsorted(np.arange(len(outside)), "right") + np.arange(1, len(outside) + 1)
    shapes = np.zeros(ends[-1])
    shapes[places], shapes[ends - 1] = np.round(weight**2 / squares, 9), outside
    contents = sparse.csr_array((squares / weight, (places, pattern)), (len(shapes), patterns))
    runs = map(slice, ends[:-1], ends[1:])
    return Units(contents, shapes, fixed_runs=tuple(zip(runs, strata.counted[1:], strict=True)))


def pool_rare_units(contents: Any, shapes: Array) -> Units:
    """Deal rare units at random into pools of equal size, so that cost stops growing with the cases.

    A unit whose shape is a whole number k is k members. Pools have, on average, their members' variance.
    """
    from scipy import sparse

    rare = (shapes <= _FREQUENT) & (shapes % 1 == 0)
    if rare.sum() <= _MOST_POOLS:
        return Units(contents, shapes)
    members = generator(1).permutation(np.repeat(np.flatnonzero(rare), shapes[rare].astype(int)))
    pool_size = -(-len(members) // _MOST_POOLS)
    pools = len(members) // pool_size
    members, left_over = np.split(members, [pools * pool_size])
    pool = np.arange(len(members)) // pool_size
    pooled = sparse.csr_array((np.ones(len(members)), (pool, members)), (pools, len(shapes))) @ contents
    contents = sparse.vstack([pooled, contents[left_over], contents[np.flatnonzero(~rare)]], "csr")
    shapes = np.concatenate([np.ones(pools + len(left_over)), shapes[~rare]])
    return Units(contents, shapes, pools, pool_size)

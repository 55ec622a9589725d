"""Seeded gamma draws, and the intervals and p-values read off them."""

from functools import lru_cache
from math import ceil
from typing import Any

import numpy as np

from cmreport.stats.base import Array, ratio
from cmreport.stats.design import Design
from cmreport.stats.intervals import critical

DRAWS = 4000
_SEED = 20_240_229
_MOST_UNITS = 1000
_FREQUENT = 32


def generator(*stream: int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64([_SEED, *stream]))


@lru_cache(maxsize=1024)
def cell_gammas(stream: int, cell: int, shape: float) -> Array:
    """Draws for one cell. They depend on its count alone, so equal tables get equal intervals."""
    return generator(stream, cell).standard_gamma(shape, DRAWS)


def gammas(rng: np.random.Generator, shapes: Array, draws: int) -> Array:
    """A row of draws for each shape. Most cells of a large matrix hold one case, and those are cheap."""
    drawn = rng.standard_exponential((len(shapes), draws))
    others = np.flatnonzero(shapes != 1)
    drawn[others] = rng.standard_gamma(shapes[others, None], (len(others), draws))
    return drawn


def cluster_contents(pattern: Array, patterns: int, design: Design) -> Any:
    """A sparse matrix of each cluster's weight (rows) in each pattern (columns)."""
    from scipy import sparse

    weight = design.weighted(np.ones(design.rows))
    return sparse.csr_array((weight, (design.cluster_codes, pattern)), (design.clusters, patterns))


def merge_units(contents: Any) -> tuple[Any, Array]:
    """Distinct rows of `contents` and how often each occurs, in an order that the data's order cannot change.

    The sum of k Exp(1) weights is Gamma(k), so equal clusters need one draw between them.
    """
    rounded = contents.astype(np.float32).astype(float)
    signature = rounded @ generator(0).random(contents.shape[1])
    _, first, repeats = np.unique(signature, return_index=True, return_counts=True)
    return pool_rare_units(contents[first], repeats.astype(float))


def pool_rare_units(units: Any, repeats: Array) -> tuple[Any, Array]:
    """Deal rare units at random into a fixed number of pools, so that cost stops growing with the cases.

    A pool drawn as one unit has, on average, the variance of its members drawn apart.
    """
    from scipy import sparse

    rare = repeats <= _FREQUENT
    if rare.sum() <= 2 * _MOST_UNITS:
        return units, repeats
    members = generator(1).permutation(np.repeat(np.flatnonzero(rare), repeats[rare].astype(int)))
    pool = np.arange(len(members)) % _MOST_UNITS
    pools = sparse.csr_array((np.ones(len(members)), (pool, members)), (_MOST_UNITS, len(repeats))) @ units
    kept = np.flatnonzero(~rare)
    return sparse.vstack([units[kept], pools], "csr"), np.concatenate([repeats[kept], np.ones(_MOST_UNITS)])


def widening(level: float, freedom: Any) -> Any:
    """Draws over few clusters are too narrow. This factor gives them the spread of Student's t."""
    return critical(level, freedom) / critical(level) * np.sqrt(1 + ratio(2, freedom))


def _ends(drawn: Array, level: float, freedom: Any) -> tuple[Array, Array, Array, Array]:
    """Sort each row of draws. Return them with the lower quantile, the median and the upper quantile."""
    drawn = np.sort(drawn, axis=-1)
    median = (drawn[:, DRAWS // 2 - 1] + drawn[:, DRAWS // 2]) / 2
    if not np.isinf(freedom).all():
        drawn = median[:, None] + (drawn - median[:, None]) * np.reshape(widening(level, freedom), (-1, 1))
    # Order statistics, not interpolation, so that tail shares and the interval never disagree.
    tail = max(ceil(round(DRAWS * (1 - level) / 2, 6)), 1)
    return drawn, drawn[:, tail - 1], median, drawn[:, -tail]


def shifted_interval(value: Array, drawn: Array, level: float, freedom: Any) -> tuple[Array, Array]:
    """Percentiles, stretched by as much as the prior pulled the draws away from the estimate."""
    _, low, median, high = _ends(drawn, level, freedom)
    shift = value - median
    return low + np.minimum(shift, 0), high + np.maximum(shift, 0)


def percentile_test(
    value: Array, drawn: Array, level: float, freedom: Any, null: float
) -> tuple[Array, Array, Array]:
    """Plain percentiles that hold the estimate, and twice the smaller tail's share beyond `null`."""
    drawn, low, _, high = _ends(drawn, level, freedom)
    tails = [min(row.searchsorted(null, "right"), DRAWS - row.searchsorted(null)) for row in drawn]
    p_value = np.minimum(2 * np.array(tails) / DRAWS, 1)
    low, high = np.minimum(low, value), np.maximum(high, value)
    p_value = np.where((low <= null) & (null <= high), np.maximum(p_value, round(1 - level, 12)), p_value)
    return low, high, np.where(np.isnan(low + high), np.nan, p_value)

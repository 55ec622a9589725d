"""Seeded gamma draws. Those of a table's cells, divided by their sum, are a Dirichlet draw."""

from collections import Counter
from functools import lru_cache

import numpy as np

from cmreport.stats.base import Array

DRAWS = 4000
MOST_KEPT_UNITS = 1000
_SEED = 20_240_229
_TINY_SHAPE = 0.03
_NEGLIGIBLE_CASES = 1e-9
# Streams 0 to 7 are those of a table's cells.
OF_UNITS, OF_SINGLES, OF_POOLS, OF_STRATA, OF_RESAMPLES = 8, 9, 10, 11, 12


def generator(*stream: int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64([_SEED, *stream]))


@lru_cache(maxsize=2048)
def cell_gammas(stream: int, cell: int, shape: float) -> Array:
    """Draws for one cell. They depend on its count alone, so equal tables get equal intervals."""
    return generator(stream, cell).standard_gamma(shape, DRAWS)


def kept_gammas(stream: int, shapes: Array) -> list[Array]:
    """All the draws for each shape. Groups and models have many counts in common, and so share the work."""
    seen: Counter[float] = Counter()
    rows = []
    for shape in shapes.tolist():
        # A stream for each shape keeps the cells independent.
        bits = int(np.float64(shape).view(np.uint64))
        rows.append(cell_gammas(stream, bits * MOST_KEPT_UNITS + seen[shape], shape))
        seen[shape] += 1
    return rows


def gammas(rng: np.random.Generator, shapes: Array, draws: int) -> Array:
    """A row of draws for each shape. Most cells of a large matrix hold one case, or only the prior."""
    drawn = np.empty((len(shapes), draws))
    single, tiny = shapes == 1, shapes < _TINY_SHAPE
    others = ~single & ~tiny
    drawn[single] = rng.standard_exponential((single.sum(), draws))
    drawn[others] = rng.standard_gamma(shapes[others, None], (others.sum(), draws))
    if tiny.any():
        drawn[tiny] = _tiny_gammas(rng, shapes[tiny], draws)
    return drawn


def _tiny_gammas(rng: np.random.Generator, shapes: Array, draws: int) -> Array:
    """Gamma(a) is Gamma(a + 1) × U^(1/a), and for a tiny a most of those powers are as good as 0."""
    uniform = rng.random((len(shapes), draws))
    places = np.flatnonzero(uniform > _NEGLIGIBLE_CASES ** shapes[:, None])
    shapes = shapes[places // draws]
    drawn = np.zeros_like(uniform)
    drawn.put(places, rng.standard_gamma(shapes + 1) * uniform.take(places) ** (1 / shapes))
    return drawn

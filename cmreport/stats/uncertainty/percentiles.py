"""The intervals and p-values that are read off draws."""

from math import ceil
from typing import Any

import numpy as np

from cmreport.stats.base import Array, ratio
from cmreport.stats.uncertainty.intervals import critical


def order_statistics(drawn: Array, ranks: list[int]) -> Array:
    """`np.sort(drawn)[:, ranks].T`, for ascending ranks. NumPy selects one rank fast, and several slowly."""
    work = drawn.copy()
    _select(work, ranks)
    return work[:, ranks].T


def _select(work: Array, ranks: list[int]) -> None:
    if ranks:
        middle = ranks[len(ranks) // 2]
        work.partition(middle)
        _select(work[:, :middle], [rank for rank in ranks if rank < middle])
        _select(work[:, middle + 1 :], [rank - middle - 1 for rank in ranks if rank > middle])


def _widening(level: float, freedom: Any) -> Any:
    """Draws over few clusters are too narrow. This factor gives them the spread of Student's t."""
    return critical(level, freedom) / critical(level) * np.sqrt(1 + ratio(2, freedom))


def _end_ranks(drawn: Array, level: float) -> list[int]:
    """Order statistics, not interpolation, so that tail shares and the interval never disagree."""
    tail = max(ceil(round(drawn.shape[1] * (1 - level) / 2, 6)), 1)
    return [tail - 1, drawn.shape[1] - tail]


def _ends(drawn: Array, level: float, freedom: Any, stretch: Any) -> tuple[Array, Array, Array, Array]:
    """The draws, widened for few clusters and by `stretch`, with their lower end, median and upper end."""
    (first, last), middle = _end_ranks(drawn, level), drawn.shape[1] // 2
    low, below, above, high = order_statistics(drawn, [first, middle - 1, middle, last])
    median = (below + above) / 2
    if np.isinf(freedom).all() and np.all(stretch == 1):
        return drawn, low, median, high
    factor = _widening(level, freedom) * stretch
    drawn = median[:, None] + (drawn - median[:, None]) * np.reshape(factor, (-1, 1))
    return drawn, median + (low - median) * factor, median, median + (high - median) * factor


def shifted_interval(
    value: Array, drawn: Array, level: float, freedom: Any, stretch: Any = 1
) -> tuple[Array, Array]:
    """Percentiles, stretched by as much as the prior pulled the draws away from the estimate."""
    _, low, median, high = _ends(drawn, level, freedom, stretch)
    shift = value - median
    return low + np.minimum(shift, 0), high + np.maximum(shift, 0)


def percentile_test(
    value: Array,
    drawn: Array,
    level: float,
    freedom: Any,
    null: float,
    stretch: Any = 1,
    is_shifted: Any = False,
) -> tuple[Array, Array, Array]:
    """Percentiles that hold the estimate, and twice the smaller tail's share beyond `null`.

    Where `is_shifted`, they are stretched like those of `shifted_interval`. It may reorder `drawn`.
    """
    if np.isinf(freedom).all() and np.all(stretch == 1) and not np.any(is_shifted):
        # The usual case needs no median, which takes as long to find as both ends.
        _select(drawn, ranks := _end_ranks(drawn, level))
        low, high = drawn[:, ranks].T
        shift = np.zeros_like(low)
    else:
        drawn, low, median, high = _ends(drawn, level, freedom, stretch)
        shift = np.where(is_shifted, value - median, 0)
    down, up = np.minimum(shift, 0), np.maximum(shift, 0)
    below, above = drawn <= (null - down)[:, None], drawn >= (null - up)[:, None]
    tails = np.minimum(_count_by_row(below), _count_by_row(above))
    p_value = np.minimum(2 * tails / drawn.shape[1], 1)
    low, high = low + down, high + up
    low, high = np.minimum(low, value), np.maximum(high, value)
    # An interval that holds the null is not significant, however the reader rounds 1 − level.
    least = max(1 - level, round(1 - level, 12))
    p_value = np.where((low <= null) & (null <= high), np.maximum(p_value, least), p_value)
    return low, high, np.where(np.isnan(low + high), np.nan, p_value)


def _count_by_row(flags: Array) -> Array:
    """NumPy counts along an axis several times as slowly."""
    return np.bitwise_count(np.packbits(flags, axis=1)).sum(axis=1, dtype=np.int64)

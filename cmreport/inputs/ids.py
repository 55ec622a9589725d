"""Numbers the distinct ids of several files. It is exact: a hash only proposes which ids to compare.

A hash table of ten million ids misses the processor's cache at every step. Sorting their hashes does not.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cmreport.cores import MANY_ROWS, map_on_cores, sort_on_cores
from cmreport.inputs.cells import bytes_of, common_width, from_numpy, offsets_of, to_numpy
from cmreport.stats.base import Array

_ROWS_PER_STEP = 2**16
_HASHED_BYTES = 64
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def number_ids(columns: Sequence[Any]) -> tuple[Any, list[Array]]:
    """The distinct ids in the order of their first appearance, and each column's places among them."""
    starts = np.cumsum([0, *map(len, columns)])
    steps = [
        (column, row) for column, ids in enumerate(columns) for row in range(0, len(ids), _ROWS_PER_STEP)
    ]
    is_large = starts[-1] >= MANY_ROWS
    first = _first_with_same_hash(columns, starts, steps)
    compared = _at_one_width(columns)
    strays = map_on_cores(lambda step: _unlike_their_first(compared, starts, first, *step), steps, is_large)
    if any(map(len, strays)):
        _regroup(columns, starts, first, np.concatenate(strays))
    is_first = np.split(first == np.arange(len(first), dtype=first.dtype), starts[1:-1])
    pieces = [
        ids if own.all() else _take(ids, np.flatnonzero(own))
        for ids, own in zip(columns, is_first, strict=True)
        if own.any()
    ]
    distinct = pieces[0] if len(pieces) == 1 else pa.concat_arrays(pieces or columns)
    # If the new ids all come first, as when one file has every id, their rows are their places.
    if first.max(initial=-1) >= len(distinct):
        first = (np.cumsum(np.concatenate(is_first), dtype=first.dtype) - 1)[first]
    return distinct, np.split(first, starts[1:-1])


def first_rows(ids: Any) -> Array:
    """For each row, the first that has its id. An empty id is no id, so its row stands alone."""
    if not len(ids):
        return np.zeros(0, np.intp)
    (places,) = number_ids([ids])[1]
    # Ids are numbered as they appear, so each first row raises the highest number so far.
    first = np.flatnonzero(np.diff(np.maximum.accumulate(places), prepend=-1))[places]
    return np.where(to_numpy(pc.binary_length(ids)) == 0, np.arange(len(ids)), first)


def hash_column(ids: Any) -> Array:
    hashes = np.empty(len(ids), np.uint64)
    for row in range(0, len(ids), _ROWS_PER_STEP):
        hashes[row : row + _ROWS_PER_STEP] = _hashes(ids.slice(row, _ROWS_PER_STEP))
    return hashes


def may_repeat(hashes: list[Array]) -> bool:
    """False proves that no id repeats. It empties the list, so that it needs 16 bytes a row at most."""
    ordered = np.concatenate(hashes)
    hashes.clear()
    sort_on_cores(ordered)
    return bool((ordered[1:] == ordered[:-1]).any())


def _take(ids: Any, rows: Array) -> Any:
    return ids.take(from_numpy(rows))


def _hashes(ids: Any) -> Array:
    """A hash of each id's length and last bytes, which are read eight at a time from its end."""
    content, width, offsets = bytes_of(ids), common_width(ids), offsets_of(ids)
    padded = np.concatenate([np.zeros(_HASHED_BYTES, np.uint8), content])
    words = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    # Ids of one width lie at equal steps, where a slice finds them with no look-up.
    lengths = np.array([width]) if width else np.diff(offsets)
    ends: Any = slice(width, len(content) + 1, width) if width else offsets[1:] - offsets[0]
    hashes = np.zeros(len(ids), np.uint64) + lengths.astype(np.uint64)
    for done in range(0, min(lengths.max(), _HASHED_BYTES), 8):
        # The shift drops the bytes of earlier ids. An id that has ended thus adds 0.
        foreign_bits = 8 * np.clip(done + 8 - lengths, 0, 8).astype(np.uint64)
        word = words[_HASHED_BYTES - 8 - done :][ends] >> foreign_bits
        word *= _MIXER
        word ^= word >> np.uint64(32)
        hashes += word * np.uint64(pow(int(_MIXER), done + 1, 2**64))
    return hashes * _MIXER


def _at_one_width(columns: Sequence[Any]) -> Sequence[Any]:
    """If all ids have one width, as UUIDs do: the same bytes without offsets, which halves a look-up."""
    width, *others = set(map(common_width, columns))
    if others or not width:
        return columns
    kind = pa.binary(width)
    return [pa.Array.from_buffers(kind, len(ids), [None, pa.py_buffer(bytes_of(ids))]) for ids in columns]


def _first_with_same_hash(columns: Sequence[Any], starts: Array, steps: Sequence[tuple[int, int]]) -> Array:
    """For each row of the columns laid end to end, the first row whose id has the same hash."""
    rows = int(starts[-1])
    row_bits, is_large = np.uint64(rows.bit_length()), rows >= MANY_ROWS
    keys, first = np.empty(rows, np.uint64), np.empty(rows, np.int32 if rows < 2**31 else np.int64)

    def fill(step: tuple[int, int]) -> None:
        column, row = step
        ids, start = columns[column].slice(row, _ROWS_PER_STEP), starts[column] + row
        numbers = np.arange(start, start + len(ids), dtype=np.uint64)
        keys[start : start + len(ids)] = _hashes(ids) >> row_bits << row_bits | numbers

    def point_to_first(runs: Array) -> None:
        hashes = runs >> row_bits
        order = (runs ^ hashes << row_bits).view(np.int64)
        opens_run = np.ones(len(runs), bool)
        np.not_equal(hashes[1:], hashes[:-1], out=opens_run[1:])
        first[order] = order[opens_run][np.cumsum(opens_run) - 1]

    map_on_cores(fill, steps, is_large)
    # With the row's number in the low bits, sorting the values also gives their order.
    sort_on_cores(keys)
    run_starts = keys.searchsorted(keys[::_ROWS_PER_STEP] >> row_bits << row_bits)
    map_on_cores(point_to_first, np.split(keys, run_starts), is_large)
    return first


def _unlike_their_first(columns: Sequence[Any], starts: Array, first: Array, column: int, row: int) -> Array:
    """In one step's rows of a column, those that share only a hash with their first row."""
    ids, start = columns[column].slice(row, _ROWS_PER_STEP), starts[column] + row
    firsts = first[start : start + len(ids)]
    is_later = firsts != np.arange(start, start + len(ids))
    strays = [np.zeros(0, np.intp)]
    for earlier in range(column + 1):
        rows = np.flatnonzero(is_later & (firsts >= starts[earlier]) & (firsts < starts[earlier + 1]))
        if len(rows):
            theirs = _take(columns[earlier], firsts[rows] - starts[earlier])
            own = ids if len(rows) == len(ids) else _take(ids, rows)
            strays.append(start + rows[to_numpy(pc.not_equal(own, theirs))])
    return np.sort(np.concatenate(strays))


def _regroup(columns: Sequence[Any], starts: Array, first: Array, strays: Array) -> None:
    """Give the rows whose hashes collided their true first rows, which can only be among themselves."""
    pieces = [
        _take(ids, strays[(strays >= start) & (strays < end)] - start)
        for ids, (start, end) in zip(columns, pairwise(starts), strict=True)
    ]
    codes = to_numpy(pa.concat_arrays(pieces).dictionary_encode().indices)
    first[strays] = strays[np.unique(codes, return_index=True)[1]][codes]

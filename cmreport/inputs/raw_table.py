"""Columns as they were read, before their spellings mean anything."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from cmreport.inputs.cells import CodedText, code_type, from_numpy
from cmreport.stats.base import Array
from cmreport.stats.scores.ranking import sorting_order

ColumnKey = tuple[int, str]
"""The number of the selection that was read, and the column's folded name."""

_FEW_PATTERNS, _SORTED_PATTERNS = 64, 4096
_PROBED_ROWS = _ROWS_PER_STEP = 2**16
_ROWS_PER_SORT = 2**22


@dataclass(frozen=True)
class RawTable:
    rows: int
    texts: dict[ColumnKey, CodedText] = field(default_factory=dict)
    numbers: dict[ColumnKey, Array] = field(default_factory=dict)
    others: dict[ColumnKey, Any] = field(default_factory=dict)
    """Arrow arrays that are passed on as they are. A table with any is never collapsed."""
    ids: Any = None
    count: Array | None = None
    """How many equal rows each stands for, once collapsed. The id is then that of one of them."""
    records: Array | None = None
    """Each row's number in its sources, from 0. None if that is simply its place, or no longer matters."""
    has_unique_ids: bool = False
    """True once a join has shown it."""
    clusters: Array | None = None
    """For a finished table whose rows were made in dependent sets: the number of each row's set."""

    def row_numbers(self) -> Array:
        """Each row's number in its sources, from 0."""
        return np.arange(self.rows) if self.records is None else self.records

    def take(self, rows: Array) -> "RawTable":
        return RawTable(
            len(rows),
            {key: text.take(rows) for key, text in self.texts.items()},
            {key: numbers[rows] for key, numbers in self.numbers.items()},
            {key: values.take(rows) for key, values in self.others.items()},
            None if self.ids is None else self.ids.take(from_numpy(rows)),
            None if self.count is None else self.count[rows],
            None if self.records is None else self.records[rows],
        )

    def spread(self, places: Array, size: int) -> "RawTable":
        """A longer table with these rows at `places`, and empty cells elsewhere."""
        if self.rows == size and (places[1:] > places[:-1]).all():
            return RawTable(size, dict(self.texts), dict(self.numbers), dict(self.others))
        has_gaps = not scattered(True, places, np.zeros(size, bool)).all()
        texts, numbers = {}, {}
        for key, (codes, spellings) in self.texts.items():
            placed = np.full(size, len(spellings) if has_gaps else 0, code_type(len(spellings) + 1))
            if has_gaps or len(spellings) > 1:
                scattered(codes, places, placed)
            # A spelling that no row has would make `seen` search every row for it.
            texts[key] = CodedText(placed, [*spellings, ""] if has_gaps else spellings)
        for key, values in self.numbers.items():
            numbers[key] = scattered(values, places, np.full(size, np.nan, values.dtype))
        if not self.others:
            return RawTable(size, texts, numbers)
        origins = scattered(np.arange(self.rows), places, np.full(size, -1))
        rows = pa.array(origins, mask=origins < 0)
        return RawTable(size, texts, numbers, {key: values.take(rows) for key, values in self.others.items()})

    def beside(self, other: "RawTable") -> "RawTable":
        ids = other.ids if self.ids is None else self.ids
        texts, numbers = self.texts | other.texts, self.numbers | other.numbers
        return replace(self, texts=texts, numbers=numbers, others=self.others | other.others, ids=ids)

    def collapsed(self) -> "RawTable":
        """Each distinct row once, with its count. Several numbers, or unrounded ones, prevent that."""
        if len(self.numbers) > 1 or not self.rows or any(map(_seldom_repeat, self.numbers.values())):
            return self
        pattern, size = self._text_patterns()
        counts = np.bincount(pattern, self.count, size).astype(np.int64)
        example = np.zeros(size, np.intp)
        example[pattern] = np.arange(self.rows)
        seen = np.flatnonzero(counts)
        if len(seen) <= _SORTED_PATTERNS:  # So that sums do not depend on which spelling a file has first.
            texts = [
                [spellings[code] for code in codes[example[seen]]] for codes, spellings in self.texts.values()
            ]
            seen = seen[sorted(range(len(seen)), key=lambda place: [each[place] for each in texts])]
        if not self.numbers:
            return replace(self.take(example[seen]), count=counts[seen], records=None)
        ((key, values),) = self.numbers.items()
        if self.count is not None or self.ids is not None or len(seen) > _FEW_PATTERNS:
            rank = np.zeros(size, code_type(size))
            rank[seen] = np.arange(len(seen))
            order = sorting_order(values)
            order = order[np.argsort(rank[pattern[order]], kind="stable")]
            starts = _run_starts(values[order], pattern[order])
            count = np.add.reduceat(
                np.ones(self.rows, np.int64) if self.count is None else self.count[order], starts
            )
            return replace(self.take(order[starts]), count=count, records=None)
        # Sorting values is several times faster than finding their order.
        runs = [np.unique(values[pattern == each], return_counts=True) for each in seen]
        examples = replace(self, numbers={}, records=None).take(
            np.repeat(example[seen], [len(run[0]) for run in runs])
        )
        distinct, count = map(np.concatenate, zip(*runs, strict=True))
        return replace(examples, numbers={key: distinct}, count=count)

    def _text_patterns(self) -> tuple[Array, int]:
        """A number for each row, equal where all its texts are, and a limit that the numbers stay below."""
        pattern, size = np.zeros(self.rows, np.int64), 1
        for codes, spellings in self.texts.values():
            if len(spellings) > 1:
                pattern *= len(spellings)
                pattern += codes
                size *= len(spellings)
            if size > 4 * self.rows:
                distinct, pattern = np.unique(pattern, return_inverse=True)
                size = len(distinct)
        return pattern, size


def scattered(values: Array | bool, places: Array, into: Array) -> Array:
    """`into[places] = values`. NumPy is quickest with 64-bit places, so a few at a time are widened."""
    every = np.broadcast_to(values, len(places))
    for start in range(0, len(places), _ROWS_PER_STEP):
        step = slice(start, start + _ROWS_PER_STEP)
        into[places[step].astype(np.intp)] = every[step]
    return into


def _seldom_repeat(values: Array) -> bool:
    """Whether nearly all values are distinct.

    It probes runs of rows, so that a sorted file shows its repeats too.
    """
    if len(values) <= _PROBED_ROWS:
        return False
    starts = np.linspace(0, len(values) - 256, _PROBED_ROWS // 256).astype(np.intp)
    counts = np.unique(values[starts[:, None] + np.arange(256)], return_counts=True)[1]
    # A few values, such as 0 and 1, may be common among otherwise distinct scores.
    return int(np.count_nonzero(counts > 1)) < _PROBED_ROWS / 1000 and len(counts) > 0.75 * _PROBED_ROWS


def _run_starts(values: Array, pattern: Array) -> Array:
    """Of sorted rows, those that differ from the row before. Bits are compared, so that NaN equals NaN."""
    bits = values.view(np.int64)
    return np.flatnonzero(np.append(True, (bits[1:] != bits[:-1]) | (pattern[1:] != pattern[:-1])))


def stack(tables: Sequence[RawTable]) -> RawTable:
    """The rows of all the tables, which have the same columns."""
    first = tables[0]
    if len(tables) == 1:
        return first
    count, records = None, [each.records for each in tables if each.records is not None]
    if any(table.count is not None for table in tables):
        count = np.concatenate(
            [np.ones(each.rows, np.int64) if each.count is None else each.count for each in tables]
        )
    return RawTable(
        sum(table.rows for table in tables),
        {key: _stack_texts([table.texts[key] for table in tables]) for key in first.texts},
        {key: np.concatenate([table.numbers[key] for table in tables]) for key in first.numbers},
        {key: _stack_others([table.others[key] for table in tables]) for key in first.others},
        None if first.ids is None else pa.concat_arrays([table.ids for table in tables]),
        count,
        np.concatenate(records) if records else None,
    )


def _stack_others(arrays: Sequence[Any]) -> Any:
    """Where files type a column differently, it becomes text."""
    kinds = {array.type for array in arrays if array.null_count < len(array)}
    kind = kinds.pop() if len(kinds) == 1 else pa.large_string()
    return pa.concat_arrays([array.cast(kind) for array in arrays])


def _stack_texts(texts: Sequence[CodedText]) -> CodedText:
    code_of: dict[str, int] = {}
    recodings = [
        [code_of.setdefault(spelling, len(code_of)) for spelling in text.spellings] for text in texts
    ]
    kind = code_type(len(code_of))
    recoded = [
        text.codes if recoding == list(range(len(recoding))) else text.by_row(recoding, kind)
        for recoding, text in zip(recodings, texts, strict=True)
    ]
    return CodedText(np.concatenate(recoded, dtype=kind), list(code_of))


class Accumulator:
    """Gathers batches into one table. If it may collapse them, it keeps only the distinct rows."""

    def __init__(self, collapse: bool) -> None:
        self._collapse = collapse
        self._fresh: list[RawTable] = []
        self._merged: list[RawTable] = []

    def add(self, batch: RawTable) -> None:
        self._fresh.append(batch)
        worth_sorting = sum(table.rows for table in self._fresh) >= _ROWS_PER_SORT
        if self._collapse and (not batch.numbers or (len(batch.numbers) == 1 and worth_sorting)):
            self._flush()
            if sum(table.rows for table in self._merged) > 4 * self._merged[0].rows:
                self._merged = [stack(self._merged).collapsed()]

    def _flush(self) -> None:
        if self._fresh:
            table, self._fresh = stack(self._fresh), []
            self._merged.append(table.collapsed() if self._collapse else table)

    def total(self) -> RawTable | None:
        """None if no batch came."""
        self._flush()
        if len(self._merged) > 1:
            self._merged = [stack(self._merged).collapsed()]
        return next(iter(self._merged), None)

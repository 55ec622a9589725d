"""What a Dask worker does: one process's reading, joining and merging, applied to a share of the rows."""

import pickle
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from cmreport.errors import RunError
from cmreport.inputs.cells import as_text
from cmreport.inputs.columns.selection import PRESENCE, ColumnRef, Selection
from cmreport.inputs.columns.source_set import NamedBatch
from cmreport.inputs.ids import first_rows, may_repeat
from cmreport.inputs.join import Joiner, join_by_id
from cmreport.inputs.join.side import JoinSide
from cmreport.inputs.plan.entries import Plan
from cmreport.inputs.raw_table import Accumulator, ColumnKey, RawTable, stack
from cmreport.inputs.scan import Receipt, SourceScan, by_source_set
from cmreport.spelling import folded
from cmreport.stats.base import Array
from cmreport.version import __version__

ID_COLUMN = "id"


Summary = tuple[Receipt, list[RawTable]]
"""What the client needs to know of a file: its receipt, and each selection's distinct `where` values."""


class FileRead(NamedTuple):
    summary: Summary
    tables: list[RawTable]
    """One for each selection of the file."""
    id_hashes: Array
    """If the tables were collapsed, and so have no ids."""


Counted = dict[tuple[int, ...], RawTable]
"""Each joined table, by the places of its entries in the plan."""


def load_plan(pickled: bytes, version: str) -> Plan:
    _check_version(version)
    return pickle.loads(pickled)


def _check_version(version: str) -> None:
    if version != __version__:
        raise RunError(f"a Dask worker has cmreport {__version__}, not {version}. Install the same on all.")


def read_file(plan: Plan, version: str, source_set: int, file: int) -> FileRead:
    _check_version(version)
    selections = by_source_set(plan.selections)[source_set]
    reader = selections[0].sources.readers[file]
    if not Path(str(reader.source.identity)).is_file():
        raise RunError(f"a Dask worker cannot see {reader.name}. All need the inputs at the same paths.")
    hashes = [np.zeros(0, np.uint64)]
    reading = SourceScan(reader, selections, hashes if plan.collapse else None)
    sums = [Accumulator(plan.collapse) for _ in selections]
    for batch in reading.batches():
        for accumulator, table in zip(sums, batch, strict=True):
            accumulator.add(table)
    tables = [
        _without_rows(each, plan.collapse) if total.is_empty else total.total()
        for each, total in zip(selections, sums, strict=True)
    ]
    values = list(map(_where_values, selections, tables))
    return FileRead((Receipt(reading.digest, reading.rows), values), tables, np.concatenate(hashes))


def _without_rows(selection: Selection, is_collapsed: bool) -> RawTable:
    table = selection.table(
        NamedBatch(dict.fromkeys(selection.wanted(), pa.array([], pa.string())), np.zeros(0)), 0
    )
    assert table is not None
    return replace(table, ids=None) if is_collapsed else table


def _where_values(selection: Selection, table: RawTable) -> RawTable:
    keys = [(selection.number, column) for column in (*selection.where, PRESENCE)]
    return RawTable(table.rows, {key: table.texts[key] for key in keys}).collapsed()


def summary(read: FileRead) -> Summary:
    return read.summary


def id_hashes(read: FileRead) -> Array:
    return np.sort(read.id_hashes)


def share_of_hashes(hashes: Array, share: int, shares: int) -> Array:
    """Of sorted hashes, those in one of `shares` equal ranges. Equal hashes fall in the same range."""
    starts = np.array([2**64 * each // shares for each in range(shares)], np.uint64)
    return np.split(hashes, hashes.searchsorted(starts[1:]))[share].copy()


def any_hash_repeats(hashes: Sequence[Array]) -> bool:
    return may_repeat(list(hashes))


def counted_alone(plan: Plan, read: FileRead) -> Counted:
    """For a plan of one selection, which needs no join."""
    return _counted(plan, {plan.selections[0].number: read.tables[0]})


def _column_keys(selection: Selection) -> tuple[list[ColumnKey], list[ColumnKey]]:
    """Of the selection's text columns, and of its numbers."""
    texts = [*dict.fromkeys([*selection.texts, *selection.where]), PRESENCE]
    days = [ColumnRef(selection, name).day_key for name in selection.dates]
    return [*((selection.number, name) for name in texts), *days], [
        (selection.number, name) for name in selection.numbers
    ]


def empty_dataframe(selection: Selection) -> Any:
    """A selection's columns during the shuffle. Codes differ from file to file, so text is spelled out."""
    texts, numbers = _column_keys(selection)
    kinds = {ID_COLUMN: "string[pyarrow]"}
    kinds |= {f"text {place}": "string[pyarrow]" for place in range(len(texts))}
    kinds |= {f"number {place}": "float64" for place in range(len(numbers))}
    return pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in kinds.items()})


def to_dataframe(plan: Plan, read: FileRead, source_set: int, place: int) -> Any:
    selection, table = by_source_set(plan.selections)[source_set][place], read.tables[place]
    texts, numbers = _column_keys(selection)
    strings = [table.ids]
    for key in texts:
        codes, spellings = table.texts[key]
        strings.append(pa.array(spellings, pa.large_string()).take(codes))
    columns = [*map(pd.arrays.ArrowStringArray, strings), *(table.numbers[key] for key in numbers)]
    return pd.DataFrame(dict(zip(empty_dataframe(selection).columns, columns, strict=True)))


def _from_dataframe(selection: Selection, frame: Any) -> RawTable:
    texts, numbers = _column_keys(selection)

    def strings(name: str) -> Any:
        return pa.table(frame[[name]])[name].cast(pa.large_string()).combine_chunks()

    return RawTable(
        len(frame),
        {key: as_text(strings(f"text {place}")) for place, key in enumerate(texts)},
        {key: frame[f"number {place}"].to_numpy() for place, key in enumerate(numbers)},
        ids=strings(ID_COLUMN),
        # Row numbers mean nothing after a shuffle. Each selection gets its own, so that none seem to overlap.
        records=np.arange(len(frame)) + (selection.number << 40),
    )


def joined(plan: Plan, *frames: Any) -> Counted:
    """Joins one share of the ids, given each selection's rows for them."""
    tables = {
        selection.number: _from_dataframe(selection, frame)
        for selection, frame in zip(plan.selections, frames, strict=True)
    }
    _refuse_repeated_ids(plan, tables)
    return _counted(plan, tables)


def repeated_ids(plan: Plan, frame: Any) -> tuple[int, bool]:
    """In one share of a lone selection: how many ids repeat, and whether any has two truths."""
    table = _from_dataframe(plan.selections[0], frame)
    first = first_rows(table.ids)
    truths = [table.texts[column.key].respelled(folded).codes for column in plan.entries[0].truth.each]
    return len(np.unique(first[first != np.arange(table.rows)])), any(
        (each != each[first]).any() for each in truths
    )


def _refuse_repeated_ids(plan: Plan, tables: dict[int, RawTable]) -> None:
    """A join lets ids repeat if the files list them in the same order.

    After a shuffle, that is mere chance.
    """
    selections = dict.fromkeys(entry.selection for entry in plan.entries if not entry.is_tuning)
    first, *others = sides = [JoinSide(selection, tables[selection.number]) for selection in selections]
    if others and all(table.ids.equals(first.table.ids) for _, table in others):
        join_by_id(sides, needs_unique_ids=True)


def _counted(plan: Plan, tables: dict[int, RawTable]) -> Counted:
    counted = {}
    for wide, entries in Joiner(plan, tables, {}).joined():
        table = replace(wide, records=None)
        counted[tuple(map(plan.entries.index, entries))] = table.collapsed() if table.count is None else table
    return counted


def merged(shares: Sequence[Counted]) -> Counted:
    return {entries: stack([share[entries] for share in shares]).collapsed() for entries in shares[0]}

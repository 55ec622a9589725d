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
from cmreport.inputs.columns.selection import PRESENCE, Selection
from cmreport.inputs.columns.source_set import NamedBatch
from cmreport.inputs.ids import first_rows
from cmreport.inputs.join import Joiner, join_by_id
from cmreport.inputs.join.side import JoinSide
from cmreport.inputs.plan.entries import Plan
from cmreport.inputs.raw_table import RawTable, stack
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
    scan = SourceScan(selections, plan.collapse)
    scan.read(reader)
    tables = [total.total() or _without_rows(each, plan.collapse) for each, total in scan.sums.items()]
    hashes = np.concatenate([np.zeros(0, np.uint64), *scan.id_hashes])
    return FileRead((scan.receipts[0], list(map(_where_values, selections, tables))), tables, hashes)


def _without_rows(selection: Selection, is_collapsed: bool = False) -> RawTable:
    arrays = dict.fromkeys(selection.wanted(), pa.array([], pa.string()))
    table = selection.table(NamedBatch(arrays, np.zeros(0)), 0)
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


def counted_alone(plan: Plan, read: FileRead) -> Counted:
    """For a plan of one selection, which needs no join."""
    return _counted(plan, {plan.selections[0]: read.tables[0]})


def empty_dataframe(selection: Selection) -> Any:
    return _as_dataframe(_without_rows(selection))


def to_dataframe(read: FileRead, place: int) -> Any:
    return _as_dataframe(read.tables[place])


def _as_dataframe(table: RawTable) -> Any:
    """A table during the shuffle. Codes differ from file to file, so text is spelled out."""
    columns = {ID_COLUMN: pd.arrays.ArrowStringArray(table.ids)}
    for place, (codes, spellings) in enumerate(table.texts.values()):
        columns[f"text {place}"] = pd.arrays.ArrowStringArray(
            pa.array(spellings, pa.large_string()).take(codes)
        )
    return pd.DataFrame(
        columns | {f"number {place}": each for place, each in enumerate(table.numbers.values())}
    )


def _from_dataframe(selection: Selection, frame: Any) -> RawTable:
    like = _without_rows(selection)

    def strings(name: str) -> Any:
        return pa.table(frame[[name]])[name].cast(pa.large_string()).combine_chunks()

    return RawTable(
        len(frame),
        {key: as_text(strings(f"text {place}")) for place, key in enumerate(like.texts)},
        {key: frame[f"number {place}"].to_numpy() for place, key in enumerate(like.numbers)},
        ids=strings(ID_COLUMN),
        # Row numbers mean nothing after a shuffle. Each selection gets its own, so that none seem to overlap.
        records=np.arange(len(frame)) + (selection.number << 40),
    )


def joined(plan: Plan, *frames: Any) -> Counted:
    """Joins one share of the ids, given each selection's rows for them."""
    tables = {each: _from_dataframe(each, frame) for each, frame in zip(plan.selections, frames, strict=True)}
    _refuse_repeated_ids(plan, tables)
    return _counted(plan, tables)


def repeated_ids(plan: Plan, frame: Any) -> tuple[int, bool]:
    """In one share of a lone selection: how many ids repeat, and whether any has two truths."""
    table = _from_dataframe(plan.selections[0], frame)
    first = first_rows(table.ids)
    truths = [table.texts[column.key].respelled(folded).codes for column in plan.entries[0].truth.each]
    has_two_truths = any((each != each[first]).any() for each in truths)
    return len(np.unique(first[first != np.arange(table.rows)])), has_two_truths


def _refuse_repeated_ids(plan: Plan, tables: dict[Selection, RawTable]) -> None:
    """A join lets ids repeat in files that list them in one order. After a shuffle, that is mere chance."""
    selections = dict.fromkeys(entry.selection for entry in plan.entries if not entry.is_tuning)
    first, *others = sides = [JoinSide(selection, tables[selection]) for selection in selections]
    if others and all(table.ids.equals(first.table.ids) for _, table in others):
        join_by_id(sides, needs_unique_ids=True)


def _counted(plan: Plan, tables: dict[Selection, RawTable]) -> Counted:
    counted = {}
    for wide, entries in Joiner(plan, tables, {}).joined():
        table = replace(wide, records=None)
        counted[tuple(map(plan.entries.index, entries))] = table.collapsed() if table.count is None else table
    return counted


def merged(shares: Sequence[Counted]) -> Counted:
    return {entries: stack([share[entries] for share in shares]).collapsed() for entries in shares[0]}

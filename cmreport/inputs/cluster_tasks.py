"""What a Dask worker does: one process's reading, joining and merging, applied to a share of the rows."""

import pickle
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from cmreport.errors import RunError
from cmreport.inputs.cells import as_text
from cmreport.inputs.join import Joiner, join_by_id
from cmreport.inputs.part import PRESENCE, Part
from cmreport.inputs.plan import Plan
from cmreport.inputs.reading import FileReading, by_file_set
from cmreport.inputs.table import Accumulator, ColumnKey, Table, stack
from cmreport.version import __version__

ID = "id"


class Receipt(NamedTuple):
    """The little that the client needs to know about one file."""

    digest: str
    rows: int
    selections: list[Table]
    """For each part of the file, the distinct values of its `where` columns."""


class FileRead(NamedTuple):
    receipt: Receipt
    tables: list[Table]
    """One for each part of the file."""


Counted = dict[tuple[int, ...], Table]
"""Each frame's table, by the places of its subjects in the plan."""


def load_plan(pickled: bytes, version: str) -> Plan:
    _check_version(version)
    return pickle.loads(pickled)


def _check_version(version: str) -> None:
    if version != __version__:
        raise RunError(f"a Dask worker has cmreport {__version__}, not {version}. Install the same on all.")


def read_file(plan: Plan, version: str, file_set: int, file: int) -> FileRead:
    _check_version(version)
    parts = by_file_set(plan.parts)[file_set]
    reader = parts[0].files.readers[file]
    if not reader.path.is_file():
        raise RunError(f"a Dask worker cannot see {reader.name}. All need the inputs at the same paths.")
    reading, sums = FileReading(reader, parts), [Accumulator(plan.collapse) for _ in parts]
    for batch in reading.batches():
        for accumulator, table in zip(sums, batch, strict=True):
            accumulator.add(table)
    tables = [accumulator.total() for accumulator in sums]
    selections = [_selection(part, table) for part, table in zip(parts, tables, strict=True)]
    return FileRead(Receipt(reading.digest, reading.rows, selections), tables)


def _selection(part: Part, table: Table) -> Table:
    keys = [(part.number, column) for column in (*part.where, PRESENCE)]
    return Table(table.rows, {key: table.texts[key] for key in keys}).collapsed()


def receipt(read: FileRead) -> Receipt:
    return read.receipt


def counted_alone(plan: Plan, read: FileRead) -> Counted:
    """For a plan of one part, which needs no join."""
    return _counted(plan, {plan.parts[0].number: read.tables[0]})


def _keys(part: Part) -> tuple[list[ColumnKey], list[ColumnKey]]:
    """Of the part's text columns, and of its numbers."""
    texts = [*sorted({*part.texts, *part.where}), PRESENCE]
    return [(part.number, name) for name in texts], [(part.number, name) for name in part.numbers]


def empty_dataframe(part: Part) -> Any:
    """A part's columns during the shuffle. Codes differ from file to file, so text is spelled out."""
    texts, numbers = _keys(part)
    kinds = {ID: "string[pyarrow]"}
    kinds |= {f"text {place}": "string[pyarrow]" for place in range(len(texts))}
    kinds |= {f"number {place}": "float64" for place in range(len(numbers))}
    return pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in kinds.items()})


def to_dataframe(plan: Plan, read: FileRead, file_set: int, place: int) -> Any:
    part, table = by_file_set(plan.parts)[file_set][place], read.tables[place]
    texts, numbers = _keys(part)
    strings = [table.ids]
    for key in texts:
        codes, spellings = table.texts[key]
        strings.append(pa.array(spellings, pa.large_string()).take(codes))
    columns = [*map(pd.arrays.ArrowStringArray, strings), *(table.numbers[key] for key in numbers)]
    return pd.DataFrame(dict(zip(empty_dataframe(part).columns, columns, strict=True)))


def _from_dataframe(part: Part, frame: Any) -> Table:
    texts, numbers = _keys(part)

    def strings(name: str) -> Any:
        return pa.table(frame[[name]])[name].cast(pa.large_string()).combine_chunks()

    return Table(
        len(frame),
        {key: as_text(strings(f"text {place}")) for place, key in enumerate(texts)},
        {key: frame[f"number {place}"].to_numpy() for place, key in enumerate(numbers)},
        strings(ID),
        # Row numbers mean nothing after a shuffle. With none in common, only ids show that parts overlap.
        records=np.arange(len(frame)) + (part.number << 40),
    )


def joined(plan: Plan, *frames: Any) -> Counted:
    """Joins one share of the ids, given each part's rows for them."""
    tables = {
        part.number: _from_dataframe(part, frame) for part, frame in zip(plan.parts, frames, strict=True)
    }
    _refuse_repeats_in_step(plan, tables)
    return _counted(plan, tables)


def _refuse_repeats_in_step(plan: Plan, tables: dict[int, Table]) -> None:
    """One process pairs repeated ids if the files have them in the same order. Here that order is chance."""
    parts = dict.fromkeys(subject.part for subject in plan.subjects if not subject.is_tuning)
    first, *others = keyed = [(part, tables[part.number]) for part in parts]
    if others and all(table.ids.equals(first[1].ids) for _, table in others):
        join_by_id(keyed, is_strict=True)


def _counted(plan: Plan, tables: dict[int, Table]) -> Counted:
    counted = {}
    for frame in Joiner(plan, tables).frames():
        table = replace(frame.table, records=None)
        counted[tuple(map(plan.subjects.index, frame.subjects))] = (
            table.collapsed() if table.count is None else table
        )
    return counted


def merged(shares: Sequence[Counted]) -> Counted:
    return {subjects: stack([share[subjects] for share in shares]).collapsed() for subjects in shares[0]}

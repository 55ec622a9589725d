"""Faults in the data. To find a wrong value's line, its source is read again, so no row carries a number."""

from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

import numpy as np
import pyarrow.compute as pc

from cmreport.cores import map_on_cores
from cmreport.errors import FaultCode, Faults, InputError, quoted
from cmreport.inputs.cells import LIST_SEPARATOR, UNREAD, as_ids, as_strings, as_text, to_numpy
from cmreport.inputs.columns.selection import ColumnRef, Selection
from cmreport.inputs.raw_table import RawTable
from cmreport.spelling import folded
from cmreport.stats.base import Array

NOT_A_NUMBER = (
    "is not a number. Write it plainly, with no thousands separator or unit, "
    "or list it under `missing_values`."
)
_SHOWN = 3
T = TypeVar("T")


def try_each(work: Callable[[T], object], items: Iterable[T], in_parallel: bool = False) -> None:
    """Do the work on every item, and then raise all their faults together, in order."""

    def fault_of(item: T) -> InputError | None:
        try:
            work(item)
        except InputError as error:
            return error
        return None

    Faults(filter(None, map_on_cores(fault_of, items, in_parallel))).raise_any()


def cell_fault(
    column: ColumnRef, test: Callable[[Any], Array], problem: str, count_all: bool = True
) -> InputError:
    """One message for all the cells of a column that fail a test, with their number and the first few.

    `problem` goes on from the cell, as in "is not a number."
    """
    selection, count, shown = column.selection, 0, []
    wanted = selection.conditions | {column.name: False}
    for reader in selection.sources.readers:
        records, values = [], []
        for rows in selection.sources.batches(reader, wanted, selection.empty_is_a_case):
            cells = rows.arrays[column.name]
            found = np.flatnonzero(test(cells) & selection.in_repeat(rows) & selection.selected(rows))
            first = found[: max(_SHOWN - count, 0)]
            records += rows.records[first].tolist()
            values += as_strings(cells.take(first)).to_pylist()
            count += len(found)
            if count and not count_all:
                break
        if records:
            names, origin = list(map(folded, reader.columns)), selection.sources.origin(column.name)
            places = reader.places(records, names.index(origin) if origin in names else 0)
            shown += [
                (reader.name, place, value.strip().removeprefix(UNREAD))
                for place, value in zip(places, values, strict=True)
            ]
    if not shown:
        return FaultCode.BAD_CELL.at(selection.name, problem, cell="a value", column=column.heading)
    (name, place, value), *others = shown
    cell = quoted(value.replace(LIST_SEPARATOR, ", ")) if value else "the empty cell"
    if others and count_all:
        more = (
            f"{'' if file == name else f'{file}, '}{where}" + (f" ({quoted(text)})" if text else "")
            for file, where, text in others
        )
        problem += f" {count:,} rows are like this; next: {', '.join(more)}."
    return FaultCode.BAD_CELL.at(f"{name}, {place}", problem, cell=cell, column=column.heading)


def text_fault(column: ColumnRef, spellings: Collection[str], problem: str) -> InputError:
    wanted = set(spellings)
    return cell_fault(column, lambda array: as_text(array).among(wanted), problem)


def refuse_numbers(
    table: RawTable, column: ColumnRef, rows: Array, is_wrong: Callable[[Array], Array], problem: str
) -> None:
    """Raises if a number in any of these rows is wrong."""
    if (is_wrong(table.numbers[column.key]) & rows).any():
        raise cell_fault(
            column, lambda array: is_wrong(column.selection.as_numbers(array, column.name)), problem
        )


def row_fault(column: ColumnRef, records: Array, problem: str) -> InputError:
    """For rows known by their number, counted from 0 through all the sources."""
    done = 0

    def is_named(array: Any) -> Array:
        nonlocal done
        done += len(array)
        return np.isin(np.arange(done - len(array), done), records)

    return cell_fault(column, is_named, problem)


def id_fault(selection: Selection, ids: Any, problem: str) -> InputError:
    if selection.id_column is None:
        return FaultCode.BAD_CELL.at(selection.name, f"the case {quoted(ids[0].as_py())} {problem}")
    column = ColumnRef(selection, selection.id_column)
    return cell_fault(
        column, lambda array: to_numpy(pc.is_in(as_ids(array), ids)), problem, selection.knows_all_ids
    )

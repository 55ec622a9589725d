"""Labels in cells or in columns' names: spellings before the classes are known, and codes afterwards."""

from functools import partial

import numpy as np

from cmreport.cases import Classes
from cmreport.errors import FaultCode, listed, quoted
from cmreport.inputs.cells import code_type
from cmreport.inputs.classes import FLAGS, Spellings
from cmreport.inputs.columns.naming import LabelColumns, PerClassColumns
from cmreport.inputs.columns.selection import ColumnRef
from cmreport.inputs.faults import text_fault
from cmreport.inputs.raw_table import RawTable
from cmreport.spelling import folded
from cmreport.stats.base import MISSING, Array


def any_missing(codes: Array) -> Array:
    """For each row: whether its class, or any of its labels, is missing."""
    return codes == MISSING if codes.ndim == 1 else (codes == MISSING).any(axis=1)


def cell_spellings(table: RawTable, labels: LabelColumns, column: ColumnRef, rows: Array) -> Spellings:
    text = table.texts[column.key]
    return Spellings(
        f"{column.selection.name}: the column {quoted(column.heading)}",
        text.seen(rows),
        labels.label_map,
        column.selection.missing_values,
        partial(text_fault, column),
        labels.is_list,
        labels.separator,
        lambda: dict(zip(text.spellings, np.bincount(text.codes, table.count), strict=False)),
    )


def heading_spellings(per_class: PerClassColumns, label_map: dict[str, str]) -> Spellings:
    """The classes that columns are named after."""
    name = per_class.selection.name
    return Spellings(
        f"{name}: the header",
        [] if per_class.is_in_order else list(per_class.columns),
        label_map,
        (),
        lambda labels, problem: FaultCode.BAD_CLASSES.at(name, f"the column for {listed(labels)} {problem}"),
    )


def label_spellings(table: RawTable, labels: LabelColumns, rows: Array) -> Spellings:
    if isinstance(labels.columns, PerClassColumns):
        return heading_spellings(labels.columns, labels.label_map)
    return cell_spellings(table, labels, labels.columns, rows)


def in_class_order(
    per_class: PerClassColumns, label_map: dict[str, str], classes: Classes
) -> list[list[ColumnRef]]:
    """Each class's columns: one, several that `label_map` merges, or none if only a stored run has it."""
    name, current = (
        per_class.selection.name,
        [each for each in classes.names if each not in classes.stored_only],
    )
    found: dict[str, list[ColumnRef]] = {each: [] for each in classes.names}
    if per_class.is_in_order:
        order = current if len(per_class.columns) == len(current) else classes.names
        if len(per_class.columns) != len(order):
            raise FaultCode.BAD_CLASSES.at(
                name,
                f"there are {len(per_class.columns):,} scores for the {len(order):,} classes "
                f"{listed(order)}. List `classes` in the order of the columns.",
            )
        found |= {label: [column] for label, column in zip(order, per_class.each, strict=True)}
    headings = heading_spellings(per_class, label_map)
    for spelling in headings.seen:
        if (label := classes.vocabulary.find(headings.label(spelling))) is not None:
            found[label].append(per_class.columns[spelling])
        elif per_class.spec is None:
            classes.named_in_config(spelling, f"{name}, `scores`")
    if absent := [each for each in current if not found[each]]:
        like = f" like {quoted(per_class.spec)}" if per_class.spec else ""
        raise FaultCode.MISSING_COLUMN.error(
            f"{name} has no column{like} for {listed(absent)}. Its columns are "
            f"{listed(per_class.selection.sources.columns.values(), 40)}. "
            "Add one, or correct the pattern or `classes`."
        )
    return list(found.values())


def label_codes(table: RawTable, labels: LabelColumns, rows: Array, classes: Classes) -> Array:
    """Class codes or, for a multilabel task, rows × labels of 0 and 1; MISSING where there is none."""
    if isinstance(labels.columns, PerClassColumns):
        found = in_class_order(labels.columns, labels.label_map, classes)
        merged = (np.array([_flags(table, labels, column, rows) for column in own]) for own in found)
        return np.column_stack([np.where((each == MISSING).any(0), MISSING, each.max(0)) for each in merged])
    text, meanings = table.texts[labels.columns.key], label_spellings(table, labels, rows).meanings
    cells = list(map(meanings.get, text.spellings))
    if not classes.task.has_labels:
        codes = [classes.code(cell[0]) if cell else MISSING for cell in cells]
        return text.by_row(codes, code_type(len(classes.names)))
    flags = np.zeros((len(cells), len(classes.names)), np.int8)
    for row, cell in zip(flags, cells, strict=True):
        if cell is None:
            row[:] = MISSING
        else:
            row[[code for code in map(classes.code, cell) if code is not None]] = 1
    return flags[text.codes]


def _flags(table: RawTable, labels: LabelColumns, column: ColumnRef, rows: Array) -> Array:
    """One label's column of a multilabel task, as 0, 1 and MISSING."""
    spellings, text = cell_spellings(table, labels, column, rows), table.texts[column.key]
    if strays := {label for label in spellings.labels if folded(label) not in FLAGS}:
        problem = "is not 0 or 1. If it is a score, use `scores`; if the column is no label, list `classes`."
        raise spellings.fault_for(strays, problem)
    cells = map(spellings.meanings.get, text.spellings)
    return text.by_row([FLAGS[folded(cell[0])] if cell else MISSING for cell in cells], np.int8)

"""Columns of labels, as spellings before the classes are known, and as class codes afterwards."""

from functools import partial

import numpy as np

from cmreport.cases import Classes
from cmreport.config import Config
from cmreport.errors import quoted
from cmreport.inputs.cells import code_type
from cmreport.inputs.classes import FLAGS, Spellings
from cmreport.inputs.columns.naming import LabelColumns, PerClassColumns
from cmreport.inputs.columns.selection import ColumnRef
from cmreport.inputs.encode.class_columns import heading_spellings, in_class_order, require_all
from cmreport.inputs.faults import text_fault
from cmreport.inputs.raw_table import RawTable
from cmreport.spelling import folded
from cmreport.stats.base import MISSING, Array


def any_missing(codes: Array) -> Array:
    """For each row: whether its class, or any of its labels, is missing."""
    return (codes == MISSING).reshape(len(codes), -1).any(axis=1)


def cell_spellings(
    config: Config, table: RawTable, labels: LabelColumns, column: ColumnRef, rows: Array, is_list: bool
) -> Spellings:
    source = f"{column.selection.name}: the column {quoted(column.heading)}"
    text, fault = table.texts[column.key], partial(text_fault, column)

    def tally() -> dict[str, float]:
        return dict(zip(text.spellings, np.bincount(text.codes, table.count), strict=False))

    seen = text.seen(rows)
    return Spellings(
        source, seen, labels.label_map, config.missing_values, fault, is_list, labels.separator, tally
    )


def label_spellings(config: Config, table: RawTable, labels: LabelColumns, rows: Array) -> Spellings:
    if isinstance(labels.columns, PerClassColumns):
        return heading_spellings(labels.columns, labels.label_map)
    return cell_spellings(config, table, labels, labels.columns, rows, config.task == "multilabel")


def label_codes(
    config: Config, table: RawTable, labels: LabelColumns, rows: Array, classes: Classes
) -> Array:
    """Class codes or, for a multilabel task, rows × labels of 0 and 1; MISSING where there is none."""
    if isinstance(labels.columns, PerClassColumns):
        found = in_class_order(labels.columns, labels.label_map, classes)
        require_all(labels.columns, found, classes)
        merged = [
            np.array([_flags(config, table, labels, column, rows) for column in columns]) for columns in found
        ]
        return np.column_stack(
            [np.where((each == MISSING).any(axis=0), MISSING, each.max(axis=0)) for each in merged]
        )
    text, meanings = table.texts[labels.columns.key], label_spellings(config, table, labels, rows).meanings
    if not classes.task.has_labels:
        codes = [classes.code(cell[0]) if cell else MISSING for cell in map(meanings.get, text.spellings)]
        return text.by_row(codes, code_type(len(classes.names)))
    flags = np.zeros((len(text.spellings), len(classes.names)), np.int8)
    for row, spelling in zip(flags, text.spellings, strict=True):
        if (listed_labels := meanings.get(spelling)) is None:
            row[:] = MISSING
        else:
            row[[code for code in map(classes.code, listed_labels) if code is not None]] = 1
    return flags[text.codes]


def _flags(config: Config, table: RawTable, labels: LabelColumns, column: ColumnRef, rows: Array) -> Array:
    """One label's column of a multilabel task, as 0, 1 and MISSING."""
    cells, text = cell_spellings(config, table, labels, column, rows, is_list=False), table.texts[column.key]
    if strays := {label for label in cells.labels if folded(label) not in FLAGS}:
        raise cells.fault_for(
            strays,
            "is not 0 or 1. If it is a score, use `scores`; if the column is no label, list `classes`.",
        )
    flags = [
        FLAGS[folded(found[0])] if (found := cells.meanings.get(spelling)) else MISSING
        for spelling in text.spellings
    ]
    return text.by_row(flags, np.int8)

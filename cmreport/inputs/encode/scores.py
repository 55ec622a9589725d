"""Scores: checked, gathered into a matrix of classes, and put in the form that the statistics take."""

import numpy as np

from cmreport.cases import Classes
from cmreport.config import Config
from cmreport.errors import FaultCode, listed
from cmreport.inputs.columns.naming import PerClassColumns
from cmreport.inputs.columns.selection import ColumnRef
from cmreport.inputs.encode.class_columns import heading_spellings, in_class_order, require_all
from cmreport.inputs.faults import number_fault
from cmreport.inputs.plan.entries import PlanEntry
from cmreport.inputs.raw_table import RawTable
from cmreport.spelling import Vocabulary, folded, natural_key
from cmreport.stats.base import MISSING, Array

PROBABILITY_SLACK = 1e-4
"""How far rounding may leave a probability outside 0 to 1."""


def classes_only_scored(table: RawTable, entry: PlanEntry, rows: Array, known: Vocabulary) -> set[str]:
    """Classes that have a score column but no case. Left out, they would hide the errors that name them.

    A pattern can also match columns that are no class. Probabilities tell them apart: only the classes' add
    up to 1.
    """
    per_class = entry.scores
    if per_class is None or per_class.is_in_order:
        return set()
    headings = heading_spellings(per_class, entry.model.label_map)
    if per_class.spec is None:
        return headings.labels
    first_rows = np.flatnonzero(rows)[:1000]
    columns = [
        (headings.label(spelling), table.numbers[column.key][first_rows])
        for spelling, column in per_class.columns.items()
    ]
    extra = [
        (label, values)
        for label, values in columns
        if known.find(label) is None and not np.isinf(values).any()
    ]
    if entry.model.score_type != "probability":
        return {label for label, _ in extra if per_class.spec != "{class}"}
    total = sum(
        (np.nan_to_num(values, posinf=0) for label, values in columns if known.find(label)), np.zeros(1)
    )
    candidates = [
        (label, np.nan_to_num(values))
        for label, values in extra
        if (np.nan_to_num(total + values) <= 1.02).all()
    ]
    with_extra = total + sum(values for _, values in candidates)
    return (
        {label for label, _ in candidates}
        if np.abs(with_extra - 1).mean() < np.abs(total - 1).mean()
        else set()
    )


def checked_numbers(table: RawTable, column: ColumnRef, rows: Array, is_probability: bool) -> Array:
    values = table.numbers[column.key]
    if np.isinf(values)[rows].any():
        raise number_fault(
            column,
            np.isinf,
            "is not a finite number. Write it plainly, with no thousands separator, "
            "or list it under `missing_values`.",
        )
    if not is_probability:
        return values

    def is_outside(numbers: Array) -> Array:
        return (numbers < -PROBABILITY_SLACK - 1e-12) | (numbers > 1 + PROBABILITY_SLACK + 1e-12)

    if is_outside(values)[rows].any():
        raise number_fault(
            column,
            is_outside,
            "is not a probability, from 0 to 1. For other scores, set `score_type` to logit or raw.",
        )
    return np.clip(values, 0, 1) if ((values < 0) | (values > 1)).any() else values


def _check_order(entry: PlanEntry, found: list[list[ColumnRef]], classes: Classes) -> None:
    """Without `classes`, `in_order` is safe only if every sign points to the natural order."""
    names = [name for name, columns in zip(classes.names, found, strict=True) if columns]
    truth = entry.truth.columns
    headings = list(map(folded, truth.columns)) if isinstance(truth, PerClassColumns) else None
    if names != sorted(names, key=natural_key) or headings not in (None, list(map(folded, names))):
        raise FaultCode.AMBIGUOUS_LAYOUT.at(
            entry.selection.name,
            f"it is not clear in what order its columns hold {listed(names)}. "
            "List `classes` in the order of the columns.",
        )


def class_scores(
    config: Config, table: RawTable, entry: PlanEntry, rows: Array, classes: Classes
) -> tuple[Array, list[ColumnRef]]:
    """Rows × classes, and the columns that they came from."""
    per_class, kind = entry.scores, entry.model.score_type
    assert per_class is not None
    found = in_class_order(per_class, entry.model.label_map, classes)
    require_all(per_class, found, classes)
    if per_class.is_in_order and not config.classes:
        _check_order(entry, found, classes)
    merge = {"probability": np.add, "logit": np.logaddexp}.get(kind, np.maximum)
    # A class without a column never wins.
    lowest = {"probability": 0, "logit": -np.inf}.get(kind, np.finfo(np.float32).min)
    used = [column for columns in found for column in columns]
    values = {column: checked_numbers(table, column, rows, kind == "probability") for column in used}
    if (
        len(used) == sum(map(bool, found)) == len(found)
        and (matrix := _as_read(list(values.values()))) is not None
    ):
        return matrix, used
    scores = np.empty(
        (table.rows, len(found)), np.result_type(*{each.dtype for each in values.values()}), "F"
    )
    with np.errstate(invalid="ignore"):
        for code, columns in enumerate(found):
            scores[:, code] = merge.reduce([values[column] for column in columns]) if columns else lowest
    if kind == "probability":
        np.minimum(scores, 1, out=scores)
    return scores, used


def add_up_to_one(probabilities: Array, rows: Array) -> bool:
    """Whether they do in each of these rows, allowing for values rounded to two decimals."""
    rounding = min(0.011 + 0.005 * probabilities.shape[1], 0.1)
    return not (np.abs(probabilities.sum(axis=1, dtype=float) - 1)[rows] > rounding).any()


def _as_read(columns: list[Array]) -> Array | None:
    """The matrix that the columns were cut from, if they are all of it, in order. This saves a copy."""
    whole, rows = columns[0].base, len(columns[0])
    if not isinstance(whole, np.ndarray) or whole.shape != (rows * len(columns),):
        return None
    matrix = whole.reshape(rows, -1, order="F")
    is_whole = all(each.ctypes.data == matrix[:, place].ctypes.data for place, each in enumerate(columns))
    return matrix if is_whole else None


def highest_class(scores: Array, entry: PlanEntry, classes: Classes) -> Array:
    """Each row's class with the highest score. In a tie the file's first column wins, as with argmax."""
    assert entry.scores is not None
    places = {
        name: place
        for place, name in enumerate([*entry.selection.sources.columns, *entry.selection.sources.derived])
    }
    found = in_class_order(entry.scores, entry.model.label_map, classes)
    order = np.argsort([places[columns[0].name] if columns else len(places) for columns in found])
    best, winners = scores[:, order[0]].copy(), np.full(len(scores), order[0])
    for code in order[1:]:  # One column at a time, since argmax would copy the matrix.
        winners[scores[:, code] > best] = code
        np.maximum(best, scores[:, code], out=best)
    return np.where(np.isnan(best), MISSING, winners)


def for_task(scores: Array, score_type: str, classes: Classes) -> tuple[Array, str]:
    """Class scores as the statistics take them, and their type.

    A binary task has one score: the positive class's probability, or its lead over the other class.
    Multiclass logits become probabilities.
    """
    with np.errstate(invalid="ignore"):
        if classes.positive is not None:
            positive = classes.names.index(classes.positive)
            rival = 0 if score_type == "probability" else scores[:, 1 - positive]
            return scores[:, positive] - rival, score_type
        if classes.task.shape == "multiclass" and score_type == "logit":
            odds = np.subtract(scores, scores.max(axis=1, keepdims=True), dtype=float)
            np.exp(odds, out=odds)
            odds /= odds.sum(axis=1, keepdims=True)
            return odds, "probability"
    return scores, score_type

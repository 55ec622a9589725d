"""Scores: checked, gathered into a matrix of classes, and put in the form that the statistics take."""

import numpy as np

from cmreport.cases import Classes
from cmreport.config.sources import CLASS_SLOT
from cmreport.errors import FaultCode, listed
from cmreport.inputs.columns.naming import PerClassColumns
from cmreport.inputs.columns.selection import ColumnRef
from cmreport.inputs.columns.source_set import SourceSet
from cmreport.inputs.encode.labels import heading_spellings
from cmreport.inputs.faults import refuse_numbers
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
    first_rows, total = np.flatnonzero(rows)[:1000], np.zeros(1)
    extra = []
    for spelling, column in per_class.columns.items():
        label, values = headings.label(spelling), table.numbers[column.key][first_rows]
        if known.find(label):
            total = total + np.nan_to_num(values, posinf=0)
        elif not np.isinf(values).any():
            extra.append((label, values))
    if entry.model.score_type != "probability":
        return {label for label, _ in extra if per_class.spec != CLASS_SLOT}
    extra = [(label, values) for label, values in extra if (np.nan_to_num(total + values) <= 1.02).all()]
    with_extra = total + sum(np.nan_to_num(values) for _, values in extra)
    is_closer = np.abs(with_extra - 1).mean() < np.abs(total - 1).mean()
    return {label for label, _ in extra if is_closer}


def checked_numbers(table: RawTable, column: ColumnRef, rows: Array, is_probability: bool) -> Array:
    values = table.numbers[column.key]
    if values.min(initial=0) >= 0 and values.max(initial=0) <= 1:
        return values
    fix = "Write it plainly, with no thousands separator, or list it under `missing_values`."
    refuse_numbers(table, column, rows, np.isinf, f"is not a finite number. {fix}")
    if not is_probability:
        return values
    problem = "is not a probability, from 0 to 1. For other scores, set `score_type` to logit or raw."
    refuse_numbers(table, column, rows, _is_no_probability, problem)
    return np.clip(values, 0, 1) if ((values < 0) | (values > 1)).any() else values


def _is_no_probability(numbers: Array) -> Array:
    return (numbers < -PROBABILITY_SLACK - 1e-12) | (numbers > 1 + PROBABILITY_SLACK + 1e-12)


def check_order(entry: PlanEntry, found: list[list[ColumnRef]], classes: Classes) -> None:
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


def class_scores(table: RawTable, found: list[list[ColumnRef]], rows: Array, kind: str) -> Array:
    """Rows × classes, from each class's columns. `kind` is the `score_type`."""
    merge = {"probability": np.add, "logit": np.logaddexp}.get(kind, np.maximum)
    # A class without a column never wins.
    lowest = {"probability": 0, "logit": -np.inf}.get(kind, np.finfo(np.float32).min)
    values = {
        each: checked_numbers(table, each, rows, kind == "probability") for own in found for each in own
    }
    if all(len(own) == 1 for own in found) and (matrix := _as_read(list(values.values()))) is not None:
        return matrix
    precision = np.result_type(*{each.dtype for each in values.values()})
    scores = np.empty((table.rows, len(found)), precision, "F")
    with np.errstate(invalid="ignore"):
        for code, columns in enumerate(found):
            scores[:, code] = merge.reduce([values[column] for column in columns]) if columns else lowest
    if kind == "probability":
        np.minimum(scores, 1, out=scores)
    return scores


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


def highest_class(scores: Array, found: list[list[ColumnRef]], sources: SourceSet) -> Array:
    """Each row's class with the highest score. In a tie the file's first column wins, as with argmax."""
    places = {name: place for place, name in enumerate([*sources.columns, *sources.derived])}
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

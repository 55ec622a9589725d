"""What a column may be, by its name and by how its values compare with another column's."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from cmreport.init.class_columns import adding_up_to_one
from cmreport.init.columns import ColumnHead
from cmreport.init.heads import TableHead
from cmreport.init.ids import id_columns
from cmreport.init.words import qualifier, says, words
from cmreport.inputs.classes import looks_continuous
from cmreport.stats.base import Array
from cmreport.tasks.graded import FAIL, PASS, SPELLINGS

OTHER_GRADES = {"right": PASS, "wrong": FAIL, "n": FAIL, "p": FAIL, "y": PASS}
"""Those that `correct` needs a `map` for. N is also Inspect's "no answer", and P its partial credit."""
_GRADES = SPELLINGS | OTHER_GRADES
_RUNNER_UP = re.compile(r"(top|rank)[\W_]*([2-9]|\d\d)|second|2nd|third|3rd", re.IGNORECASE)
# How strongly a column's name says that it is the truth. See `truth_claim`.
NAMED_LABEL = 2
PLAIN_LABEL = 3
NAMED_LIKE_A_PREDICTION = 4
NAMED_TRUTH = 5


@lru_cache
def label_columns(table: TableHead) -> list[ColumnHead]:
    """Those that could hold classes: no id, no score, no item of a plain list, and no whole record."""
    others = {*id_columns(table), *(each for run in adding_up_to_one(table.columns) for each in run)}
    by_name = {each.name: each for each in table.columns}
    for column in table.columns:
        outer, _, step = column.name.rpartition(".")
        # pandas names a second column `label` as `label.1`, but none as `label.0`.
        if outer in by_name and step.isdecimal() and f"{outer}.0" in by_name:
            others |= {column, by_name[outer]} if column.is_fractional else {column}
        elif (record := by_name.get(outer.removesuffix(".0"))) and outer and record.holds_records:
            others.add(record)
    found = [each for each in table.columns if each.labels and each not in others]
    is_tagging = all(each.tags for each in found if says(each.name, "prediction"))
    return [each for each in found if is_tagging and each.tags] or found


@lru_cache
def named_predictions(table: TableHead) -> list[ColumnHead]:
    """The columns whose names, or whose tool, say that they are predictions. A second choice is none."""
    if table.said.predictions:
        return list(table.said.predictions)
    if table.known.prediction or table.known.class_scores:
        return list(filter(None, [table.known.prediction]))
    labelled = set(label_columns(table))
    # The only column of answers in `predictions.csv` needs no name of its own.
    is_alone = len(labelled) == len(table.columns) - len(id_columns(table)[:1]) == 1
    if is_alone and says(table.file.stem, "prediction") and max(map(truth_claim, labelled)) < NAMED_TRUTH:
        return [each for each in labelled if each not in table.said.others]
    return [
        each
        for each in table.columns
        if says(each.name, "prediction")
        and (each in labelled or (each.is_prose and not each.labels))
        and not says(each.name, "score", "grade")
        and each not in table.said.others
        and not _RUNNER_UP.search(each.name)
    ]


@lru_cache
def named_scores(table: TableHead) -> list[ColumnHead]:
    """A predicted number is a score, unless the table also has the true number."""
    measured = {qualifier(each.name) for each in true_numbers(table)}
    return list(table.said.scores) or [
        each
        for each in table.columns
        if says(each.name, "score", "prediction")
        and each.is_numeric
        and (says(each.name, "score") or (each.is_fractional and qualifier(each.name) not in measured))
    ]


def true_numbers(table: TableHead) -> list[ColumnHead]:
    """The columns that are named like a truth but hold quantities, as a regression's does."""
    return [
        each
        for each in table.columns
        if truth_claim(each) >= PLAIN_LABEL
        and not says(each.name, "score")
        and each.is_numeric
        and (each.is_fractional or not each.labels or looks_continuous(each.labels))
    ]


def has_answers(table: TableHead) -> bool:
    return bool(named_predictions(table) or named_scores(table) or table.known.class_scores)


def truth_claim(column: ColumnHead, predictions: Sequence[ColumnHead] = ()) -> int:
    """How strongly the name says that the column is the truth.

    From 7 down to 1: `y_true`, `gold`, `gold_v2`, `churn` beside `predicted_churn`, `label`, `label_v2` and
    `answer`. A name that says nothing has 0, and one of a model's columns has -1.
    """
    name, is_plain = column.name, not qualifier(column.name)
    if says(name, "prediction") or (says(name, "score") and not says(name, "truth")):
        return -1
    if says(name, "truth"):
        return NAMED_TRUTH + (2 if name.casefold() == "y_true" else is_plain)
    if says(name, "output"):
        return -1 if says(name, "label", "answer") else 0
    if words(name) and any(words(name) == words(qualifier(each.name)) for each in predictions):
        return NAMED_LIKE_A_PREDICTION
    if says(name, "label"):
        return PLAIN_LABEL if is_plain else NAMED_LABEL
    return int(says(name, "answer"))


@lru_cache
def grade_columns(table: TableHead) -> list[ColumnHead]:
    """Those in which the log says whether it counted each answer as right."""
    predictions = named_predictions(table)
    return list(table.said.grades) or [
        each
        for each in ([table.known.grade] if table.known.maker else table.columns)
        if each
        and (table.known.maker or (says(each.name, "grade") and not says(each.name, "label", "answer")))
        and each.labels
        and each.folded_labels <= _GRADES.keys()
        and not _RUNNER_UP.search(each.name)
        and truth_claim(each, predictions) != NAMED_LIKE_A_PREDICTION
        and each not in table.said.others
    ]


def grade_column(table: TableHead) -> ColumnHead | None:
    return found[0] if len(found := grade_columns(table)) == 1 else None


def graded_right(grade: ColumnHead) -> Array:
    return np.isin(grade.cells, [spelling for spelling, meant in _GRADES.items() if meant == PASS])


def are_alike(first: ColumnHead, second: ColumnHead) -> bool:
    """Whether most of the second's labels, or of its rows, are labels of the first."""
    shared = first.folded_labels & second.folded_labels
    rows = sum(count for label, count in second.labels.items() if label.casefold() in shared)
    is_most = 2 * len(shared) >= max(len(second.folded_labels), 1) or 2 * rows > len(second.array)
    # A row number holds every small class, but few of its rows do.
    in_first = sum(count for label, count in first.labels.items() if label.casefold() in shared)
    return (
        first is not second
        and is_most
        and (len(first.labels) <= 4 * len(shared) or 3 * in_first > len(first.array))
    )

"""Which column is the truth, what its classes are, and which of its rows are no cases."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cmreport.errors import quoted
from cmreport.init import multilabel, roles
from cmreport.init.class_columns import (
    ColumnsByClass,
    adding_up_to_one,
    highest,
    in_some_order,
    named_by_class,
)
from cmreport.init.columns import NOT_AVAILABLE, ColumnHead
from cmreport.init.heads import TableHead
from cmreport.init.ids import id_columns
from cmreport.init.proposal import Proposal
from cmreport.init.readings import as_it_is, readings
from cmreport.init.words import says
from cmreport.inputs.cells import split_labels
from cmreport.spelling import Vocabulary, folded, natural_key
from cmreport.stats.base import Array

_PADDING = ("-100", "-1", "-999", "?", *NOT_AVAILABLE)
"""A truth that is no class, unless a model answers it too. PyTorch pads with -100."""
_MOST_COMPARED = 60


@dataclass(frozen=True)
class GuessedTruth:
    columns: ColumnHead | ColumnsByClass | None = None
    classes: list[str] = field(default_factory=list)
    cells: Array | None = None
    """Each row's folded class, if the rows are known and each has one."""
    is_multilabel: bool = False
    separator: str | None = None

    def for_rows(self, rows: Array | None) -> "GuessedTruth":
        """With `cells` in another table's order. `rows` gives the place here of each of its rows, or -1."""
        is_known = rows is not None and self.cells is not None
        return replace(self, cells=np.append(self.cells, "")[rows] if is_known else None)  # type: ignore[arg-type]


def candidates(table: TableHead) -> list[ColumnHead]:
    """The columns that could be the truth, the likeliest first.

    If there are several, the user must choose.
    """
    predictions, grade = roles.named_predictions(table), roles.grade_column(table)
    pool = table.known.truths
    if pool is None:
        pool = [each for each in roles.label_columns(table) if roles.truth_claim(each) >= 0]
        pool = [each for each in pool if each not in predictions]
        pool = [each for each in pool if each is not grade] or pool
        # Among many features, the truth usually stands beside the prediction.
        places = {each: place for place, each in enumerate(table.columns)}
        beside = places.get(predictions[0], 0) if predictions else 0
        pool.sort(key=lambda each: (-roles.truth_claim(each, predictions), abs(places[each] - beside)))
    pool = [each for each in pool if each.labels][:_MOST_COMPARED]
    answers = {each: _answers_in_terms_of(each, table, predictions) for each in pool}
    fitting = [each for each in pool if answers[each] is not None]
    if grade:
        is_right = roles.graded_right(grade)
        if proven := [
            each for each in fitting if ((answers[each] == as_it_is(each).cells) == is_right).all()
        ]:
            return proven[:1]
    # What equals the prediction everywhere is a copy of it, if any other column fits.
    fitting = [each for each in fitting if (answers[each] != each.cells).any()] or fitting
    claims = {each: roles.truth_claim(each, predictions) for each in pool}
    # A column with a strong name comes before one whose values merely fit the answers, such as a feature of
    # 0 and 1. But if that one is the same in other words, as `label_id` is, the answers can be read by it.
    named = [
        each
        for each in pool
        if claims[each] >= roles.PLAIN_LABEL
        and claims[each] > max(map(claims.__getitem__, fitting), default=0)
    ]
    if fitting and named and max(map(claims.__getitem__, fitting)) <= 0:
        recoded = [each for each in fitting if each.is_recoding_of(named[0])]
        return recoded[:1] or [*named[:1], *fitting]
    pool = fitting or pool
    best = [each for each in pool if claims[each] == max(map(claims.__getitem__, pool))]
    if fitting:
        best.sort(key=lambda each: -_beyond_chance(answers[each], each.cells))
    return [each for place, each in enumerate(best) if not any(map(each.is_recoding_of, best[:place]))]


def _beyond_chance(answers: Array, truth: Array) -> float:
    """Cohen's kappa. A feature that is nearly always 0 agrees with most models often, but only by chance."""
    said, actual = Counter(answers), Counter(truth)
    by_chance = sum(said[label] * rows for label, rows in actual.items()) / len(truth) ** 2
    return float(np.mean(answers == truth) - by_chance) / max(1 - by_chance, 1e-9)


def _answers_in_terms_of(truth: ColumnHead, table: TableHead, predictions: Sequence[ColumnHead]) -> Any:
    """Each row's answer as one of this column's classes, or None if the answers are not of its classes."""
    classes = list(truth.labels)
    if truth.is_prose and truth.is_unique:
        return None
    for prediction in predictions:
        for column in [*table.within(prediction), prediction][:_MOST_COMPARED]:
            if roles.are_alike(truth, column):
                return as_it_is(column).cells
            reading = readings(column, classes, None)[0]
            if (
                reading.why
                and reading.mark != "CHOOSE"
                and np.isin(reading.cells, list(truth.folded_labels)).mean() > 0.5
            ):
                return reading.cells
    if scores := table.known.class_scores:
        grade = roles.grade_column(table)
        ordered = in_some_order(
            scores, classes, np.where(roles.graded_right(grade), truth.cells, "") if grade else None
        )
        return ordered and ordered.cells
    for run in [] if predictions else adding_up_to_one(table.columns):
        if len(classes) > 1 and (group := next(iter(named_by_class(run, classes)), None)):
            return group.cells
        if set(classes) <= set(map(str, range(len(run)))) and len(classes) > 1:
            return highest(run).astype(str).astype(object)
    return None


def add_truth(keys: Proposal, top: Proposal, table: TableHead, is_test_set: bool) -> GuessedTruth:
    """Find the truth, and add its keys to the source's `keys` and to the top level."""
    if flags := None if table.known.maker else multilabel.flag_truth(table, is_test_set):
        top.add("task", "multilabel", "A case can have several labels.")
        if (np.sum([each.holds("1") for each in flags.columns.values()], axis=0) == 1).all():
            top.doubt(
                "But each case here has just one. For a multiclass task, save its class in one column.",
                "task",
            )
        top.add("classes", list(flags.columns))
        keys.add("truth", flags.spec, "A column of 0 and 1 for each label.")
        return GuessedTruth(flags, list(flags.columns), is_multilabel=True)
    predictions = roles.named_predictions(table)
    if not (found := candidates(table)):
        why = "No column seems to hold the actual classes. Name the file that does, or set `truth`."
        top.choose("test_set", [{"file": "truth.csv", "truth": "label"}], why)
        return GuessedTruth()
    truth, reading = found[0], as_it_is(found[0], table.known)
    is_alone = len(table.columns) - len(id_columns(table)) == 1
    if len(found) > 1:
        keys.choose(
            "truth", [as_it_is(each).spec for each in found], "Which column holds the actual classes?"
        )
    elif is_alone or table.known.truths or roles.truth_claim(truth, predictions) >= roles.NAMED_LABEL:
        keys.add("truth", reading.spec, reading.why)
    else:
        keys.check("truth", reading.spec, "Its name does not say so, but its values fit best.")

    cells = {*truth.labels, *(label for each in predictions if not each.is_prose for label in each.labels)}
    if isinstance(reading.spec, str) and (separator := multilabel.label_separator(cells, truth.labels)):
        lists = [split_labels(cell, separator) for cell in truth.labels]
        top.add("task", "multilabel", "A case can have several labels.")
        if any(len(set(labels)) < len(labels) for labels in lists):
            top.doubt(
                "A label repeats within a cell. If these are tags of tokens, give each token a row.", "task"
            )
        classes = sorted({label for labels in lists for label in labels}, key=natural_key)
        return GuessedTruth(truth, classes, is_multilabel=True, separator=separator)
    if not isinstance(reading.spec, str):
        if (reading.cells == "").any():
            _choose_missing_truth(top)
        return GuessedTruth(truth, sorted(set(reading.cells) - {""}, key=natural_key), reading.cells)
    return _without_padding(top, truth, predictions)


def _choose_missing_truth(top: Proposal) -> None:
    top.choose("missing_truth", ["drop"], "Some cases have no truth. Fill it in, or leave them out.")


def _without_padding(top: Proposal, truth: ColumnHead, predictions: Sequence[ColumnHead]) -> GuessedTruth:
    answered = {label for each in predictions for label in each.labels}
    padding = [
        label for label in _PADDING if label in truth.labels and (label not in answered or label == "-100")
    ]
    if "-1" in padding and not (predictions and {"0", "1"} <= truth.labels.keys() & answered):
        padding.remove("-1")
    if padding:
        top.check(
            "missing_values", padding, f"{quoted(padding[0])} is in the truth, but seems to be no class."
        )
        top.add("missing_truth", "drop", "Leaves those rows out.")
    elif truth.has_blanks:
        _choose_missing_truth(top)
    commonest = Vocabulary()
    for label, _ in truth.labels.most_common():
        commonest.add(commonest.find(label) or label)
    classes = sorted((label for label in commonest.labels if label not in padding), key=natural_key)
    if len(commonest.labels) < len(truth.labels):
        top.check("classes", classes, "Labels that differ only in letter case are taken as one class.")
    return GuessedTruth(
        truth, classes, np.where(np.isin(truth.cells, list(map(folded, padding))), "", truth.cells)
    )


def either_way(table: TableHead) -> list[ColumnHead]:
    """Two columns of the same labels, if nothing says which is the truth and which the prediction."""
    if table.known.maker or roles.named_predictions(table) or multilabel.flag_truth(table, is_test_set=False):
        return []
    found = candidates(table)
    alike = [each for each in found if any(roles.are_alike(each, other) for other in found)]
    is_open = len(alike) == 2 and not any(says(each.name, "truth", "output") for each in alike)
    return alike if is_open else []

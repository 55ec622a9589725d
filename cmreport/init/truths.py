"""Which column is the truth, what its classes are, and which of its rows are no cases."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from cmreport.errors import FaultCode, quoted
from cmreport.init import multilabel, roles
from cmreport.init.class_columns import (
    ColumnsByClass,
    adding_up_to_one,
    highest,
    in_some_order,
    named_by_class,
)
from cmreport.init.columns import NOT_AVAILABLE, ColumnHead, association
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
_MOST_COMPARED, _ENOUGH_TO_RULE_OUT, _RELATED = 60, 30, 0.2


@dataclass(frozen=True)
class GuessedTruth:
    columns: ColumnHead | ColumnsByClass | None = None
    classes: list[str] = field(default_factory=list)
    cells: Array | None = None
    """Each row's folded class, if the rows are known and each has one."""
    is_multilabel: bool = False
    separator: str | None = None
    is_tagged: bool = False

    def for_rows(self, rows: Array | None) -> "GuessedTruth":
        """With `cells` in another table's order. `rows` gives the place here of each of its rows, or -1."""
        is_known = rows is not None and self.cells is not None
        return replace(self, cells=np.append(self.cells, "")[rows] if is_known else None)  # type: ignore[arg-type]


@lru_cache
def candidates(table: TableHead) -> list[ColumnHead]:
    """The columns that could be the truth, the likeliest first.

    If there are several, the user must choose.
    """
    if table.said.is_truth_settled:
        return list(filter(None, [table.said.truth]))
    predictions, grade = roles.named_predictions(table), roles.grade_column(table)
    pool = table.known.truths
    if pool is None:
        pool = [each for each in roles.label_columns(table) if roles.truth_claim(each) >= 0]
        pool = [each for each in pool if each not in predictions and each not in table.said.others]
        pool = [each for each in pool if each is not grade] or pool
        # Among many features, the truth usually stands beside the prediction.
        places = {each: place for place, each in enumerate(table.columns)}
        beside = places.get(predictions[0], 0) if predictions else 0
        pool.sort(key=lambda each: (-roles.truth_claim(each, predictions), abs(places[each] - beside)))
        pool = [
            each
            for each in pool[: 4 * _MOST_COMPARED]
            if roles.truth_claim(each, predictions) > 0 or _bears_on_the_answers(each, table)
        ]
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


def _bears_on_the_answers(column: ColumnHead, table: TableHead) -> bool:
    """Whether a column whose name says nothing could be the truth, and is no mere attribute of the cases."""
    predictions, scores = roles.named_predictions(table), roles.named_scores(table)
    if table.rows < _ENOUGH_TO_RULE_OUT or not (predictions or len(scores) == 1) or column.tags:
        return True
    if not predictions:
        is_high = scores[0].numbers > np.nanmedian(scores[0].numbers)
        return len(column.labels) == 2 and association(column.codes, is_high) > _RELATED / 2
    return any(
        each.is_prose
        or (roles.are_alike(column, each) and not each.is_flag and not each.is_numeric)
        or (len(column.labels) <= 2 * len(each.labels) and association(column.codes, each.codes) > _RELATED)
        for each in predictions
    )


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
    if flags := multilabel.flag_truth(table, is_test_set):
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
        return _without_truth(keys, top, table)
    truth, reading = found[0], as_it_is(found[0], table.known)
    is_alone = len(table.columns) - len(id_columns(table)) == 1
    if len(found) > 1:
        options = [as_it_is(each).spec for each in found[:11]]
        may_lack = not is_test_set and roles.truth_claim(truth, predictions) <= 0
        keys.choose(
            "truth", options + ([False] if may_lack else []), "Which column holds the actual classes?"
        )
    elif (
        is_alone
        or table.said.truth
        or table.known.truths
        or roles.truth_claim(truth, predictions) >= roles.NAMED_LABEL
    ):
        keys.add("truth", reading.spec, reading.why)
    else:
        keys.check("truth", reading.spec, "Its name does not say so, but its values fit best.")

    if truth.tags and top.with_first_choices().get("task", "entities") == "entities":
        top.add("task", "entities", "These are tags. An entity is right if its type and both ends are.")
        sentences = [
            each for each in table.columns if says(each.name, "sentence") and each.distinct < table.rows
        ]
        if sentences and truth.tags >= set(truth.first_texts):
            keys.add("sentence", sentences[0].name)
        return GuessedTruth(truth, is_tagged=True)
    cells = {*truth.labels, *(label for each in predictions if not each.is_prose for label in each.labels)}
    if isinstance(reading.spec, str) and (separator := multilabel.label_separator(cells, truth.labels)):
        lists = [split_labels(cell, separator) for cell in truth.labels]
        top.add("task", "multilabel", "A case can have several labels.")
        if any(len(set(labels)) < len(labels) for labels in lists):
            top.doubt("A label repeats within a cell. If these are tags, write entities.", "task")
        classes = sorted({label for labels in lists for label in labels}, key=natural_key)
        return GuessedTruth(truth, classes, is_multilabel=True, separator=separator)
    if not isinstance(reading.spec, str):
        if (reading.cells == "").any():
            _choose_missing_truth(top)
        return GuessedTruth(truth, sorted(set(reading.cells) - {""}, key=natural_key), reading.cells)
    return _without_padding(top, truth, predictions)


def _without_truth(keys: Proposal, top: Proposal, table: TableHead) -> GuessedTruth:
    """The classes are then the answers. Free text has none, and so needs a truth."""
    predictions = roles.named_predictions(table)
    why = (
        "No column seems to hold the actual classes. If one does, give --truth, and its file if it is apart."
    )
    keys.check("truth", False, why)
    if not table.said.is_truth_settled and any(each.is_prose or each.tags for each in predictions):
        keys.replace("truth", None)
        top.choose("test_set", [{"file": "truth.csv", "truth": "label"}], why)
        return GuessedTruth()
    labels = {label for each in predictions for label in each.labels} - set(NOT_AVAILABLE)
    for run in [] if labels else adding_up_to_one(table.columns)[:1]:  # Probabilities, named by class.
        starts = {re.sub(r"(?<=[_.])[^_.]*$|^[^_.]*$", "", each.name) for each in run}
        start = starts.pop() if len(starts) == 1 else ""
        labels = {each.name.removeprefix(start) for each in run}
    return GuessedTruth(None, sorted(labels, key=natural_key))


def refuse_regression(table: TableHead) -> None:
    """Raises if the best that a table has for a truth is a quantity, or its only answer is one."""
    found, numbers = candidates(table), roles.true_numbers(table)
    answers = [each for each in table.columns if says(each.name, "prediction") and each.is_fractional]
    claim = max(map(roles.truth_claim, found), default=0)
    if found and found[0].is_numeric and len(found[0].labels) > 2 and len(answers) == 1:
        numbers = ([found[0]] if not answers[0].is_probability else []) or numbers
    is_told = table.said.is_truth_settled or table.said.answers
    if (
        numbers
        and answers
        and not (is_told or roles.named_predictions(table))
        and roles.truth_claim(numbers[0]) >= claim
    ):
        raise FaultCode.WRONG_TASK.at(
            table.reader.name,
            f"{quoted(numbers[0].name)} and {quoted(answers[0].name)} hold quantities, as a regression's do, "
            "and cmreport evaluates classes. If the file has those, name them with --truth and "
            "--prediction or --score.",
        )


def _choose_missing_truth(top: Proposal) -> None:
    why = (
        "Some cases have no truth. `drop` leaves them out, which misleads if the answers decided which were "
        "labelled. `estimate` weighs the labelled ones for that."
    )
    top.choose("missing_truth", ["drop", "estimate"], why)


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
    if (
        table.known.maker
        or table.said.others
        or roles.named_predictions(table)
        or multilabel.flag_truth(table, is_test_set=False)
    ):
        return []
    found = candidates(table)
    alike = [each for each in found if any(roles.are_alike(each, other) for other in found)]
    is_open = len(alike) == 2 and not any(says(each.name, "truth", "output") for each in alike)
    return alike if is_open else []

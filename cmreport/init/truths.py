"""Which column is the truth, what its classes are, and which of its rows are no cases."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cmreport.errors import FaultCode, quoted
from cmreport.init import multilabel
from cmreport.init.class_columns import ColumnsByClass, in_sorted_order, named_by_class
from cmreport.init.columns import NOT_AVAILABLE, ColumnHead, are_equal, association, without_recodings
from cmreport.init.proposal import Proposal
from cmreport.init.readings import LabelReading, as_it_is, readings
from cmreport.init.roles import Claim, ResultTable, claim
from cmreport.inputs.cells import split_labels
from cmreport.spelling import Vocabulary, folded, natural_key
from cmreport.stats.base import Array

_PADDING = ("-100", "-1", "-999", "?", *NOT_AVAILABLE)
"""A truth that is no class, unless a model answers it too. PyTorch pads with -100."""
_MOST_COMPARED, _ENOUGH_TO_RULE_OUT, _RELATED = 60, 30, 0.2
_MOST_SLIPS = 10
_MULTILABEL = "A case can have several labels."


class GuessedTruth(NamedTuple):
    columns: ColumnHead | ColumnsByClass | None = None
    classes: Sequence[str] = ()
    cells: Array | None = None
    """Each row's folded class, if the rows are known and each has one."""
    is_multilabel: bool = False
    separator: str | None = None
    is_tagged: bool = False


@lru_cache
def candidates(table: ResultTable) -> list[ColumnHead]:
    """The columns that could be the truth, the likeliest first. Of several, the user must choose."""
    if "truth" in table.told:
        return table.told["truth"]
    pool = _possible(table) if table.tool.truths is None else table.tool.truths
    pool = [each for each in pool if each.labels][:_MOST_COMPARED]
    answers = {each: found for each in pool if (found := _answers_in_terms_of(each, table)) is not None}
    for each, found in answers.items():
        if are_equal(found == as_it_is(each).cells, table.passes):  # The log's own grades prove it.
            return [each]
    # What equals the prediction everywhere is a copy of it, if any other column fits.
    fitting = [each for each, found in answers.items() if (found != each.cells).any()] or list(answers)
    named = [each for each in pool if table.claim(each) >= Claim.PLAIN_LABEL][:1]
    if named and fitting and max(map(table.claim, fitting)) <= Claim.NONE:
        # A feature of 0 and 1 fits by chance. But `label_id` is the named column in the answers' spelling.
        return list(filter(named[0].is_recoding_of, fitting))[:1] or named + fitting
    pool = sorted(fitting, key=lambda each: -association(answers[each], each.cells)) or pool
    strongest = max(map(table.claim, pool), default=None)
    return without_recodings([each for each in pool if table.claim(each) == strongest])


def _possible(table: ResultTable) -> list[ColumnHead]:
    free = set(table.untold) - set(table.predictions)
    pool = [each for each in table.labelled if each in free and table.claim(each) >= Claim.NONE]
    if table.passes is not None:
        pool = [each for each in pool if each not in table.grades] or pool
    # Among many features, the truth usually stands beside the prediction.
    places = {each: place for place, each in enumerate(table.columns)}
    beside = places.get(table.predictions[0], 0) if table.predictions else 0
    pool.sort(key=lambda each: (-table.claim(each), abs(places[each] - beside)))
    nearest = pool[: 4 * _MOST_COMPARED]
    return [each for each in nearest if table.claim(each) or _bears_on_the_answers(each, table)]


def _bears_on_the_answers(column: ColumnHead, table: ResultTable) -> bool:
    """Whether a column whose name says nothing could be the truth, and is no mere attribute of the cases."""
    if table.rows < _ENOUGH_TO_RULE_OUT or not (table.predictions or len(table.scores) == 1) or column.tags:
        return True
    if not table.predictions:
        is_high = table.scores[0].numbers > np.nanmedian(table.scores[0].numbers)
        return len(column.labels) == 2 and association(column.codes, is_high) > _RELATED / 2
    return any(
        each.is_prose
        or (each.has_labels_of(column) and not each.is_flag and not each.is_numeric)
        or (len(column.labels) <= 2 * len(each.labels) and association(column.codes, each.codes) > _RELATED)
        for each in table.predictions
    )


def _answers_in_terms_of(truth: ColumnHead, table: ResultTable) -> Array | None:
    """Each row's answer as one of this column's classes, or None if the answers are not of its classes."""
    classes = list(truth.labels)
    if truth.is_prose and truth.is_unique:
        return None
    for prediction in table.predictions:
        for column in [*table.within(prediction), prediction][:_MOST_COMPARED]:
            if column.has_labels_of(truth):
                return as_it_is(column).cells
            way = readings(column, classes)[0]
            if way.rule and way.mark != "CHOOSE" and np.isin(way.cells, [*truth.folded_labels]).mean() > 0.5:
                return way.cells
    groups = [in_sorted_order(table.tool.class_scores, classes)]
    for run in table.probabilities if len(classes) > 1 and not table.predictions else ():
        groups += [*named_by_class(run, classes), in_sorted_order(run, classes) if truth.is_numeric else None]
    return next((group.cells for group in groups if group), None)


def add_truth(keys: Proposal, top: Proposal, table: ResultTable, is_test_set: bool = False) -> GuessedTruth:
    """Find the truth, and add its keys to the source's `keys` and to the top level."""
    if flags := multilabel.flag_truth(table, is_test_set):
        top.add("task", "multilabel", _MULTILABEL)
        if (np.sum([each.cells == "1" for each in flags.columns.values()], axis=0) == 1).all():
            top.doubt("But each case here has just one. If so always, save its class in one column.", "task")
        top.add("classes", list(flags.columns))
        keys.add("truth", flags.spec, "A column of 0 and 1 for each label.")
        return GuessedTruth(flags, list(flags.columns), is_multilabel=True)
    if not (found := candidates(table)):
        return _without_truth(keys, top, table)
    truth = found[0]
    reading = LabelReading(truth, table.tool.rules[truth]) if truth in table.tool.rules else as_it_is(truth)
    is_alone = len(table.columns) - len(table.ids) == 1
    if len(found) > 1:
        options = [as_it_is(each).spec for each in found[:11]]
        none = [] if is_test_set or table.claim(truth) > Claim.NONE else [False]
        keys.choose("truth", options + none, "Which column holds the actual classes?")
    elif is_alone or "truth" in table.told or table.tool.truths or table.claim(truth) >= Claim.LABEL:
        keys.add("truth", reading.spec, reading.why)
    else:
        keys.check("truth", reading.spec, "Its name does not say so, but its values fit best.")
    several = _as_tags(keys, top, table, truth) or _as_lists(top, table, reading)
    return several or _as_classes(top, table, reading)


def _as_tags(keys: Proposal, top: Proposal, table: ResultTable, truth: ColumnHead) -> GuessedTruth | None:
    if not truth.tags or top.with_first_choices().get("task", "entities") != "entities":
        return None
    top.add("task", "entities", "These are tags. An entity is right if its type and both ends are.")
    for column in table.columns:
        if column.says("sentence") and column.distinct < table.rows and truth.tags >= set(truth.first_texts):
            keys.add("sentence", column.name)
    return GuessedTruth(truth, is_tagged=True)


def _as_lists(top: Proposal, table: ResultTable, reading: LabelReading) -> GuessedTruth | None:
    truth, answers = reading.column, (each.labels for each in table.predictions if not each.is_prose)
    separator = multilabel.label_separator(set(truth.labels).union(*answers), truth.labels)
    if reading.rule or not separator or top.with_first_choices().get("task", "multilabel") != "multilabel":
        return None
    lists = [split_labels(cell, separator) for cell in truth.labels]
    top.add("task", "multilabel", _MULTILABEL)
    if any(len(set(labels)) < len(labels) for labels in lists):
        top.doubt("A label repeats within a cell. If these are tags, write entities.", "task")
    if any(re.fullmatch(r"\d{1,3}(,\d{3})+", cell) for cell in truth.labels):
        top.doubt("If the commas only mark thousands, write multiclass.", "task")
    classes = sorted({label for labels in lists for label in labels}, key=natural_key)
    return GuessedTruth(truth, classes, is_multilabel=True, separator=separator)


def _as_classes(top: Proposal, table: ResultTable, reading: LabelReading) -> GuessedTruth:
    labels = Counter(filter(None, reading.cells)) if reading.rule else reading.column.labels
    answered = {label for each in table.predictions for label in each.labels} - {"-100"}
    padding = [label for label in _PADDING if label in labels and label not in answered]
    if (told := top.told_missing()) is not None:
        padding = [label for label in told if label in labels]
    elif "-1" in padding and not {"0", "1"} <= labels.keys() & answered:
        padding.remove("-1")
    if padding:
        top.check("missing_values", padding, f"The truth {quoted(padding[0])} seems to be no class.")
        top.add("missing_truth", "drop", "Leaves those rows out.")
    elif (reading.cells == "").any():
        why = (
            "Some cases have no truth. `drop` leaves them out, which misleads if the answers decided which "
            "were labelled. `estimate` weighs the labelled ones for that."
        )
        top.choose("missing_truth", ["drop", "estimate"], why)
    commonest = Vocabulary()
    for label, _ in labels.most_common():
        commonest.add(commonest.find(label) or label)
    # An alphabet has its letters in both cases. A few such pairs are slips.
    is_cased = len(labels) - len(commonest.labels) > _MOST_SLIPS
    classes = sorted(set(labels if is_cased else commonest.labels) - set(padding), key=natural_key)
    if len(commonest.labels) < len(labels):
        taken = "kept apart" if is_cased else "taken as one class"
        why = f"Labels that differ only in letter case are {taken}. If that is wrong, set `classes`."
        top.check("classes", classes, why)
    cells = np.where(np.isin(reading.cells, list(map(folded, padding))), "", reading.cells)
    return GuessedTruth(reading.column, classes, cells)


def _without_truth(keys: Proposal, top: Proposal, table: ResultTable) -> GuessedTruth:
    """The classes are then the answers. Free text has none, and so needs a truth."""
    why = "No column seems to hold the actual classes. If one does, give --truth, and any file it is in."
    if "truth" not in table.told and any(each.is_prose or each.tags for each in table.predictions):
        top.choose("test_set", [{"file": "truth.csv", "truth": "label"}], why)
        return GuessedTruth()
    keys.check("truth", False, why)
    labels = {label for each in table.predictions for label in each.labels} - set(NOT_AVAILABLE)
    if table.probabilities and not labels:  # They are named by class, perhaps after one prefix.
        names = [each.name for each in table.probabilities[0]]
        prefixes = {re.sub(r"[^_.]*$", "", name) for name in names}
        labels = {name.removeprefix(min(prefixes)) if len(prefixes) == 1 else name for name in names}
    return GuessedTruth(None, sorted(labels, key=natural_key))


def refuse_regression(table: ResultTable) -> None:
    """Raises if the best that a table has for a truth is a quantity, or its only answer is one."""
    answers = [each for each in table.columns if each.says("prediction") and each.is_fractional]
    if not answers or table.predictions or table.told_answers or "truth" in table.told:
        return
    found = candidates(table)[:1]
    numbers = [each for each in table.true_numbers if all(claim(each) >= claim(other) for other in found)]
    if len(answers) == 1 and not answers[0].is_probability:
        numbers += [each for each in found if each.is_numeric and len(each.labels) > 2]
    if numbers:
        raise FaultCode.WRONG_TASK.at(
            table.reader.name,
            f"{quoted(numbers[0].name)} and {quoted(answers[0].name)} hold quantities, as a regression's do, "
            "and cmreport evaluates classes. If the file has those, name them with --truth and "
            "--prediction or --score.",
        )


def either_way(table: ResultTable) -> list[ColumnHead]:
    """Two columns of the same labels, if nothing says which is the truth and which the prediction."""
    if table.tool.maker or table.told_answers or table.predictions or multilabel.flag_truth(table, False):
        return []
    found = candidates(table)
    alike = [each for each in found if any(other.has_labels_of(each) for other in found)]
    return alike if len(alike) == 2 and not any(each.says("truth", "output") for each in alike) else []

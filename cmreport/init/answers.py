"""Which columns of a table are each model's prediction and scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from cmreport.config.sources import IN_ORDER
from cmreport.init.class_columns import (
    ColumnsByClass,
    adding_up_to_one,
    columns_of,
    fitting,
    in_sorted_order,
    named_by_class,
)
from cmreport.init.columns import ColumnHead, are_equal, without_recodings
from cmreport.init.readings import readings
from cmreport.init.roles import Claim, ResultTable, claim
from cmreport.init.truths import GuessedTruth
from cmreport.init.words import DESIGN, qualifier, says
from cmreport.spelling import folded
from cmreport.stats.base import Array


@dataclass
class ModelColumns:
    prediction: ColumnHead | ColumnsByClass | None = None
    score: ColumnHead | ColumnsByClass | None = None
    doubt: str = ""
    """Why these may be no model, unless a flag names them."""
    grade: ColumnHead | None = None
    """In place of a prediction, if the results are graded already."""
    answers: Array | None = None
    """Each row's folded class, once the keys have been written."""

    @property
    def columns(self) -> list[ColumnHead]:
        return [*columns_of(self.prediction), *columns_of(self.score), *columns_of(self.grade)]

    @property
    def name(self) -> str:
        """What tells it from the table's other models: `forest`, of `y_pred_forest`."""
        role = self.prediction or self.score or self.grade
        name = (role and role.name) or "".join(each.name for each in self.columns[:1])
        return qualifier(name) or name

    def gives(self, other: "ModelColumns", positive: str | None) -> bool:
        """Whether it has only scores, and they lead to just the answers that the other has alone."""
        if self.prediction or other.score or other.answers is None:
            return False
        if isinstance(self.score, ColumnHead):
            return are_equal(self.score.numbers >= 0.5, other.answers == positive)
        return are_equal(self.answers, other.answers)


def find_models(table: ResultTable, truth: GuessedTruth) -> list[ModelColumns]:
    predictions = [each for each in table.named_by("prediction") if each is not truth.columns]
    scores = table.named_by("score")
    if predictions and scores and len(predictions) != len(scores):
        return [replace(each, doubt="") for each in _by_qualifier(predictions, scores)]
    told = [ModelColumns(prediction, score) for prediction, score in zip_longest(predictions, scores)]
    # What was not said of a model is guessed: the scores beside a prediction, or the reverse.
    guessed = [] if predictions and scores else _guessed_models(table, truth)
    whole = {column: replace(each, doubt="") for each in guessed for column in (each.prediction, each.score)}
    return [whole.get(model.columns[0], model) for model in told] if table.told_answers else guessed


def _guessed_models(table: ResultTable, truth: GuessedTruth) -> list[ModelColumns]:
    taken = {*table.ids, *columns_of(truth.columns), *table.named_by("models-by")}
    taken.update(table.grades if table.passes is not None else ())
    free = [each for each in table.columns if each not in taken]
    labelled = [each for each in table.labelled if each not in taken]
    if truth.is_tagged:
        tagged = table.predictions or [each for each in labelled if each.tags]
        tagged = [each for each in tagged if each in free]
        return list(map(ModelColumns, tagged if table.reader.has_header else tagged[-1:]))
    if truth.is_multilabel:
        return _multilabel_models(table, free, labelled, truth)
    similar = [each for each in labelled if _is_like_the_truth(each, truth)]
    predictions = _named_predictions(table, free, similar, truth)
    groups = _class_scores(table, [each for each in free if each not in predictions], truth.classes)
    if table.tool.prediction or table.tool.class_scores:
        return _paired(predictions, [] if table.tool.listed_scores else groups[:1])
    grouped = {column for group in groups for column in columns_of(group)}
    free = [each for each in free if each not in grouped and not each.says_only(*DESIGN, "count", "weight")]
    predictions = [each for each in predictions if each not in grouped]
    scores, doubt = [each for each in table.scores if each in free and each not in predictions], ""
    if not predictions and not groups and not any(each.is_fractional for each in scores):
        similar = [each for each in similar if each in free]
        predictions = [each for each in similar if each in scores] or similar
        scores = [each for each in scores if each not in predictions]
        doubt = "Its name does not say that it is a model's, but its values fit the truth."
    if not (scores or groups or predictions):
        scores = [each for each in free if each.is_fractional and each.is_probability]
    if len(truth.classes) > 2:  # A lone score can then only be the confidence in the predicted class.
        scores = [each for each in scores if predictions and each.is_probability and not each.says("truth")]
        scores = [each for each in scores if np.nanmin(each.numbers) >= 1 / len(truth.classes) - 0.01]
    return [replace(each, doubt=doubt or each.doubt) for each in _paired(predictions, groups or scores)]


def _is_like_the_truth(column: ColumnHead, truth: GuessedTruth) -> bool:
    """Whether it holds the truth's classes. One that equals the truth everywhere is a copy, and no model."""
    is_alike = isinstance(truth.columns, ColumnHead) and column.has_labels_of(truth.columns)
    return is_alike and not column.says("truth") and not are_equal(column.cells, truth.cells)


def _named_predictions(
    table: ResultTable, free: Sequence[ColumnHead], similar: Sequence[ColumnHead], truth: GuessedTruth
) -> list[ColumnHead]:
    found = [each for each in table.predictions if each in free or table.tool.maker]
    if table.named_by("prediction") or table.tool.class_scores or table.tool.listed_scores:
        return found
    classes, own = set(map(folded, truth.classes)), columns_of(truth.columns)
    # `fine_pred` answers `fine_true`, and is no model of `coarse_true`.
    other_truths = {qualifier(each.name) for each in free if claim(each) >= Claim.TRUTH}
    other_truths -= {"", *(qualifier(each.name) for each in own)}
    of_others = [
        each for each in found for other in other_truths if f"_{other}_" in f"_{qualifier(each.name)}_"
    ]
    found = [each for each in found if each not in of_others] or found
    replies = [each for each in free if each.says("output", "answer") and not each.says("truth", "score")]
    replies = [each for each in replies if not (each.is_fractional or each.says_only("model"))]
    found = found or [each for each in similar if each in replies]
    if not found:  # Free text, or JSON. A reply that is right as it stands is a copy of the truth.
        inner = [_label_within(table, each, truth) for each in replies if each.share_in(classes) < 1]
        found = [each for each in inner if _share_read(each, truth) > 0.5][:1]
    # Beside a score, `age_class` is a feature.
    found = found or [
        each for each in similar if each.says("label") and not (table.scores and qualifier(each.name))
    ]
    if not found and own and own[0] not in table.columns:  # A submission has the columns of the truth's file.
        namesakes = [each for each in free if each.name == own[0].name and not table.has_answers]
        found = [each for each in (free if len(free) == 1 else namesakes) if each.labels]
    found = list(dict.fromkeys(_label_within(table, each, truth) for each in found))
    # Of `pred_id` and `pred_name`, keep the one that is spelt like the truth.
    alike = [each for each in found if each.share_in(classes) > (0.5 if each.is_numeric else 0)]
    return alike or without_recodings(found)


def _share_read(column: ColumnHead, truth: GuessedTruth) -> float:
    """The share of its rows that can be read as a class."""
    return float(np.isin(readings(column, truth.classes)[0].cells, list(map(folded, truth.classes))).mean())


def _label_within(table: ResultTable, reply: ColumnHead, truth: GuessedTruth) -> ColumnHead:
    """The field of a reply in JSON that holds the class."""
    fields = [each for each in table.within(reply) if each.labels and not each.is_prose]
    best = max(fields, key=lambda each: _share_read(each, truth), default=None)
    return best if best and (not truth.classes or _share_read(best, truth) > 0.5) else reply


def _class_scores(
    table: ResultTable, free: Sequence[ColumnHead], classes: Sequence[str]
) -> list[ColumnsByClass]:
    """Each set of columns with a score for every class: by its names, or as its rows add up to 1."""
    if table.tool.class_scores or len(classes) < 2:
        return list(filter(None, [in_sorted_order(table.tool.class_scores, classes)] if classes else []))
    numeric = [each for each in free if each.is_numeric]
    if not table.reader.has_header and len(numeric) == len(free) == len(classes):
        return [ColumnsByClass(IN_ORDER, dict(zip(classes, numeric, strict=True)), is_assumed=True)]
    runs = adding_up_to_one(numeric)
    named = []
    for group in named_by_class(numeric, classes) if table.reader.has_header else ():
        if run := next((run for run in runs if set(columns_of(group)) <= set(run)), None):
            # A model can also predict classes that no case in the head has.
            named.append(ColumnsByClass(group.spec, fitting(group.name, run)))
        elif _is_named_as_scores(group):
            named.append(group)
    numbered = named_by_class(numeric, [str(place) for place in range(len(classes))])
    sets = runs or [columns_of(group) for group in numbered if _is_named_as_scores(group)]
    return named or list(filter(None, (in_sorted_order(columns, classes) for columns in sets)))


def _is_named_as_scores(group: ColumnsByClass) -> bool:
    is_fractional = any(each.is_fractional for each in columns_of(group)) and not says(group.name, "truth")
    is_a_models = says(group.name, "prediction", "output", "label") or not qualifier(group.name)
    return says(group.name, "score") or (is_fractional and is_a_models)


_Columns = Sequence[ColumnHead | ColumnsByClass]


def _paired(predictions: _Columns, scores: _Columns) -> list[ModelColumns]:
    """Beside a lone prediction, a score that is not plainly its own is left out."""
    if len(predictions) == len(scores) == 1:
        return [ModelColumns(predictions[0], scores[0])]
    return _by_qualifier(predictions, scores)[: 1 if len(predictions) == 1 else None]


def _by_qualifier(predictions: _Columns, scores: _Columns) -> list[ModelColumns]:
    """Predictions and scores whose names share a qualifier, as pred_a and score_a do, are one model."""
    by_name = {qualifier(score.name).casefold(): score for score in scores}
    models = [ModelColumns(each, by_name.pop(qualifier(each.name).casefold(), None)) for each in predictions]
    doubt = "No prediction is named like it, so it is taken for a model of its own." if models else ""
    used = [model.score for model in models]
    return models + [ModelColumns(None, score, doubt) for score in scores if score not in used]


def _multilabel_models(
    table: ResultTable, free: Sequence[ColumnHead], labelled: list[ColumnHead], truth: GuessedTruth
) -> list[ModelColumns]:
    numeric = [each for each in free if each.is_numeric or each.is_flag]
    groups = named_by_class(numeric, truth.classes) if truth.classes and table.reader.has_header else []
    if not table.reader.has_header and len(numeric) == len(truth.classes):
        groups = [ColumnsByClass(IN_ORDER, dict(zip(truth.classes, numeric, strict=True)), is_assumed=True)]
    predictions: _Columns = [group for group in groups if group.are_flags]
    if isinstance(truth.columns, ColumnHead) and not predictions:
        alike = [each for each in labelled if each.labels.keys() & truth.columns.labels.keys()]
        predictions = (
            [each for each in labelled if each.says("prediction")]
            or [each for each in alike if each.says("output", "answer", "label")]
            or (labelled if len(labelled) == 1 else [])
        )
    return _paired(predictions, [group for group in groups if not group.are_flags])

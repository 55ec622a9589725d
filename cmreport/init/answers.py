"""Which columns of a table are each model's prediction and scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np

from cmreport.config.sources import IN_ORDER
from cmreport.init import roles
from cmreport.init.class_columns import (
    ColumnsByClass,
    adding_up_to_one,
    columns_of,
    in_some_order,
    named_by_class,
    with_unseen_classes,
)
from cmreport.init.columns import ColumnHead
from cmreport.init.heads import TableHead
from cmreport.init.ids import id_columns
from cmreport.init.readings import default_positive, readings
from cmreport.init.truths import GuessedTruth
from cmreport.init.words import REPEAT_KINDS, qualifier, says, says_only
from cmreport.spelling import folded
from cmreport.stats.base import Array

_DESIGN = ("model", *REPEAT_KINDS, "fold", "count", "weight")


@dataclass
class ModelColumns:
    prediction: ColumnHead | ColumnsByClass | None = None
    score: ColumnHead | ColumnsByClass | None = None
    is_named: bool = True
    """False if their values, and not their names, gave them away."""
    rivals: list[ColumnHead] = field(default_factory=list)
    """Other columns that could be the score."""
    is_left_over: bool = False
    """Whether it is a score that belongs to none of the table's predictions."""
    grade: ColumnHead | None = None
    """In place of those, if the results are graded already."""
    answers: Array | None = None
    """Each row's folded class, once the keys have been written."""

    @property
    def columns(self) -> list[ColumnHead]:
        return [*columns_of(self.prediction), *columns_of(self.score), *columns_of(self.grade)]

    @property
    def name(self) -> str:
        """What tells it from the table's other models: `forest`, of `y_pred_forest`."""
        name = next((role.name for role in (self.prediction, self.score) if role and role.name), "")
        name = name or "".join(each.name for each in self.columns[:1])
        return qualifier(name) or name

    def gives(self, answers: Array | None, classes: Sequence[str]) -> bool:
        """Whether its scores lead to just these answers."""
        own = self.answers
        if (
            isinstance(self.score, ColumnHead)
            and (positive := default_positive(classes))
            and answers is not None
        ):
            return np.array_equal(self.score.numbers >= 0.5, answers == positive)
        return own is not None and answers is not None and np.array_equal(own, answers)


def find_models(table: TableHead, truth: GuessedTruth, truth_is_apart: bool) -> list[ModelColumns]:
    """Each model's columns in a table. `truth_is_apart` says that the truth is in another table."""
    if not table.said.answers:
        return _guessed_models(table, truth, truth_is_apart)
    predictions, scores = (
        [each for each in columns if each is not truth.columns]
        for columns in (table.said.predictions, table.said.scores)
    )
    if predictions and scores and len(predictions) != len(scores):
        return _paired(predictions, scores, keeps_all=True)
    models = [ModelColumns(prediction, score) for prediction, score in zip_longest(predictions, scores)]
    # What was not said of a model is guessed: the scores beside a prediction, or the reverse.
    guessed = [] if predictions and scores else _guessed_models(table, truth, truth_is_apart)
    return [
        next((each for each in guessed if model.columns[0] in (each.prediction, each.score)), model)
        for model in models
    ]


def _guessed_models(table: TableHead, truth: GuessedTruth, truth_is_apart: bool) -> list[ModelColumns]:
    taken = {*id_columns(table), *columns_of(truth.columns), roles.grade_column(table), table.said.models}
    free = [each for each in table.columns if each not in taken]
    if truth.is_tagged:
        tagged = roles.named_predictions(table) or [each for each in roles.label_columns(table) if each.tags]
        tagged = tagged if table.reader.has_header else tagged[-1:]
        return [ModelColumns(each) for each in tagged if each in free]
    if truth.is_multilabel:
        return _multilabel_models(table, free, truth)
    predictions = _named_predictions(table, free, truth, truth_is_apart)
    groups = _class_scores(table, free, truth, predictions)
    if table.known.prediction or table.known.class_scores:
        return _paired(predictions, [] if table.known.listed_scores else groups[:1])
    grouped = {column for group in groups for column in columns_of(group)}
    free = [each for each in free if each not in grouped and not says_only(each.name, *_DESIGN)]
    predictions = [each for each in predictions if each not in grouped]
    scores = [each for each in roles.named_scores(table) if each in free and each not in predictions]
    is_named = True
    if not predictions and not groups and not any(each.is_fractional for each in scores):
        similar = _of_the_truths_classes(table, free, truth)
        predictions, is_named = [each for each in scores if each in similar] or similar, False
        scores = [each for each in scores if each not in predictions]
    if not (scores or groups or predictions):
        fractions = [each for each in free if each.is_fractional]
        scores = [each for each in fractions if each.is_probability] or fractions * (len(fractions) <= 4)
    if len(truth.classes) > 2:
        # With more classes, a lone score can only be the confidence in the predicted one.
        least = 1 / len(truth.classes) - 0.01
        scores = [each for each in scores if each.is_probability and np.nanmin(each.numbers) >= least]
        scores = [each for each in scores if predictions and not says(each.name, "truth")]
    elif len(truth.classes) == 2:  # A lone column such as `malignant`.
        classes = list(map(folded, truth.classes))
        scores += [
            each
            for each in free
            if each.is_fractional and each not in scores and folded(each.name) in classes
        ]
    return _paired(predictions, groups or scores, is_named)


def _share_in_classes(column: ColumnHead, truth: GuessedTruth, respell: bool = False) -> float:
    cells = readings(column, truth.classes, None)[0].cells if respell else column.cells
    return float(np.isin(cells, list(map(folded, truth.classes))).mean())


def _of_the_truths_classes(
    table: TableHead, free: Sequence[ColumnHead], truth: GuessedTruth
) -> list[ColumnHead]:
    """Columns of the truth's classes. One that equals the truth everywhere is a copy of it, and no model."""
    if not isinstance(truth.columns, ColumnHead):
        return []
    return [
        each
        for each in roles.label_columns(table)
        if each in free
        and roles.are_alike(truth.columns, each)
        and not says(each.name, "truth")
        and (truth.cells is None or (each.cells != truth.cells).any())
    ]


def _named_predictions(
    table: TableHead, free: Sequence[ColumnHead], truth: GuessedTruth, truth_is_apart: bool
) -> list[ColumnHead]:
    found = [each for each in roles.named_predictions(table) if each in free or table.known.maker]
    if table.said.predictions or table.known.class_scores or table.known.listed_scores:
        return found
    # `fine_pred` answers `fine_true`, and is no model of `coarse_true`.
    other_truths = {qualifier(each.name) for each in free if roles.truth_claim(each) >= roles.NAMED_TRUTH}
    other_truths -= {"", *(qualifier(each.name) for each in columns_of(truth.columns))}
    found = [each for each in found if qualifier(each.name) not in other_truths] or found
    labelled = list(filter(set(free).__contains__, roles.label_columns(table)))
    replies = [
        each for each in free if says(each.name, "output", "answer") and not says_only(each.name, "model")
    ]
    replies = [each for each in replies if not (each.is_fractional or says(each.name, "truth", "score"))]
    similar = [] if found else _of_the_truths_classes(table, free, truth)
    found = found or [each for each in similar if each in replies]
    if not found:  # Free text, or JSON. A reply that is right as it stands is a copy of the truth.
        inner = [_label_within(table, each, truth) for each in replies if _share_in_classes(each, truth) < 1]
        found = [each for each in inner if _share_in_classes(each, truth, respell=True) > 0.5][:1]
    found = found or [each for each in similar if says(each.name, "label")]
    if truth_is_apart and not found:  # A submission often has the columns of the truth's file.
        namesakes = [
            each for each in labelled if each.name in (own.name for own in columns_of(truth.columns))
        ]
        found = labelled if len(labelled) == len(free) == 1 else namesakes * (not roles.has_answers(table))
    found = list(dict.fromkeys(_label_within(table, each, truth) for each in found))
    # Of `pred_id` and `pred_name`, keep the one that is spelt like the truth.
    found.sort(key=lambda each: _share_in_classes(each, truth) <= 0.5)
    fitting = [each for each in found if _share_in_classes(each, truth) > 0.5]
    return fitting or [
        each for place, each in enumerate(found) if not any(map(each.is_recoding_of, found[:place]))
    ]


def _label_within(table: TableHead, reply: ColumnHead, truth: GuessedTruth) -> ColumnHead:
    """The field of a reply in JSON that holds the class."""
    fields = [each for each in table.within(reply) if each.labels and not each.is_prose]
    best = max(fields, key=lambda each: _share_in_classes(each, truth, True), default=None)
    return best if best and (not truth.classes or _share_in_classes(best, truth, True) > 0.5) else reply


def _class_scores(
    table: TableHead,
    free: Sequence[ColumnHead],
    truth: GuessedTruth,
    predictions: Sequence[ColumnHead],
) -> list[ColumnsByClass]:
    """Each set of columns with a score for every class: by its names, or as its rows add up to 1."""
    classes, numeric = truth.classes, [each for each in free if each.is_numeric and each not in predictions]
    if len(classes) < 2 and not table.known.class_scores:
        return []
    winners, grade = None, roles.grade_column(table)
    if len(predictions) == 1:
        winners = readings(predictions[0], classes, truth.cells)[0].cells
    elif grade and truth.cells is not None:
        winners = np.where(roles.graded_right(grade), truth.cells, "")
    if table.known.class_scores:
        return list(filter(None, [in_some_order(table.known.class_scores, classes, winners)]))
    if not table.reader.has_header and len(numeric) == len(free) == len(classes):
        return [ColumnsByClass(IN_ORDER, dict(zip(classes, numeric, strict=True)), is_assumed=True)]
    runs = adding_up_to_one(numeric)

    def are_scores(group: ColumnsByClass) -> bool:
        is_run = any(set(columns_of(group)) <= set(run) for run in runs)
        is_scored = any(each.is_fractional for each in columns_of(group)) and not says(group.name, "truth")
        return (
            is_run
            or says(group.name, "score")
            or (
                is_scored and (says(group.name, "prediction", "output", "label") or not qualifier(group.name))
            )
        )

    if table.reader.has_header and (named := list(filter(are_scores, named_by_class(numeric, classes)))):
        return [with_unseen_classes(group, runs) for group in named]
    numbered = named_by_class(numeric, [str(place) for place in range(len(classes))])
    sets = runs or [columns_of(group) for group in numbered if are_scores(group)]
    return list(filter(None, (in_some_order(columns, classes, winners) for columns in sets)))


def _paired(
    predictions: Sequence[ColumnHead | ColumnsByClass],
    scores: Sequence[ColumnHead | ColumnsByClass],
    is_named: bool = True,
    keeps_all: bool = False,
) -> list[ModelColumns]:
    """Predictions and scores whose names share a qualifier, as pred_a and score_a do, are one model."""
    if len(predictions) <= 1 and len(scores) <= 1:
        only = ModelColumns(next(iter(predictions), None), next(iter(scores), None), is_named)
        return [only] if only.columns else []
    by_name = {qualifier(score.name).casefold(): score for score in scores}
    models = [
        ModelColumns(each, by_name.pop(qualifier(each.name).casefold(), None), is_named)
        for each in predictions
    ]
    if len(models) == 1 and not keeps_all:
        models[0].rivals = (
            [] if models[0].score else [each for each in scores if isinstance(each, ColumnHead)]
        )
        return models
    used = [model.score for model in models]
    rest = [score for score in scores if score not in used]
    return models + [ModelColumns(None, score, is_named, is_left_over=bool(models)) for score in rest]


def _multilabel_models(
    table: TableHead, free: Sequence[ColumnHead], truth: GuessedTruth
) -> list[ModelColumns]:
    numeric = [each for each in free if each.is_numeric or each.is_flag]
    if table.reader.has_header:
        groups = named_by_class(numeric, truth.classes) if truth.classes else []
    else:
        is_complete = len(numeric) == len(truth.classes)
        groups = (
            [ColumnsByClass(IN_ORDER, dict(zip(truth.classes, numeric, strict=False)), True)]
            if is_complete
            else []
        )
    predictions: list[ColumnHead | ColumnsByClass] = [group for group in groups if group.are_flags]
    if isinstance(truth.columns, ColumnHead) and not predictions:
        cells = [each for each in roles.label_columns(table) if each in free]
        named = [each for each in cells if says(each.name, "prediction")] or [
            each
            for each in cells
            if says(each.name, "output", "answer", "label")
            and each.labels.keys() & truth.columns.labels.keys()
        ]
        predictions += named or cells * (len(cells) == 1)
    return _paired(predictions, [group for group in groups if not group.are_flags])

"""Which columns are a model's truth, prediction, scores and covariates, by the config or by default."""

from collections.abc import Sequence

import numpy as np

from cmreport.config import Config
from cmreport.config.sources import ColumnRule, Model, column_of
from cmreport.config.values import as_list
from cmreport.errors import Faults
from cmreport.inputs.cells import MANY_CLASSES, NumberRole
from cmreport.inputs.columns.naming import (
    PREDICTION,
    SCORE,
    TRUTH,
    LabelColumns,
    PerClassColumns,
    absent_column,
    find_column,
    label_columns,
    lone_column,
    per_class_columns,
    shared_column,
)
from cmreport.inputs.columns.selection import PRESENCE, ColumnRef, Selection
from cmreport.inputs.columns.source_set import SourceSet
from cmreport.inputs.formats.json_records import JsonReader
from cmreport.inputs.plan.entries import Plan, PlanEntry, has_own_truth
from cmreport.spelling import folded
from cmreport.tasks.graded import SPELLINGS


def plan_entry(
    config: Config,
    plan: Plan,
    model: Model,
    selection: Selection,
    is_tuning: bool,
    test_truth: LabelColumns | None,
) -> PlanEntry:
    """Find the model's columns, and add each to the selection that will read it."""
    prediction_name, score_name = _answer_names(config, model, selection, is_tuning)
    names = [
        column_of(model.truth or TRUTH),
        column_of(model.prediction or PREDICTION),
        score_name,
        model.scores,
        model.folds,
        model.repeats and model.repeats.column,
    ]
    reserved = reserved_columns(config) + [name for name in names if isinstance(name, str)]

    def labels(written: str | ColumnRule, key: str) -> LabelColumns:
        return label_columns(
            config, selection, written, key, model.label_map, model.label_separator, reserved
        )

    faults = Faults()
    own_truth = prediction = folds = None
    with faults.collect():
        if has_own_truth(config, model, is_tuning):
            own_truth = labels(model.truth or TRUTH, "truth")
        elif test_truth is None:  # Every row is then a case, and all have the same blank truth.
            own_truth = LabelColumns(ColumnRef(selection, PRESENCE), {}, None)
    with faults.collect():
        if prediction_name:
            prediction = labels(prediction_name, "correct" if model.correct else "prediction")
        if prediction and model.correct:
            own = {
                spelling: SPELLINGS.get(folded(grade), grade)
                for spelling, grade in prediction.label_map.items()
            }
            built_in = {key: grade for key, grade in SPELLINGS.items() if key not in map(folded, own)}
            prediction = prediction._replace(label_map=built_in | own)
    with faults.collect():
        score, scores = _score_columns(config, model, selection, score_name, reserved)
    with faults.collect():
        covariates = _covariate_columns(config, plan, selection, is_tuning)
        if model.folds and not is_tuning:
            folds = shared_column(
                [selection, *as_list(plan.test_set), *as_list(plan.attributes)], model.folds
            )
            folds.selection.texts.append(folds.name)
    faults.raise_any()
    truth, own_truth = (own_truth, None) if is_tuning or test_truth is None else (test_truth, own_truth)
    assert truth is not None
    entry = PlanEntry(
        model, is_tuning, selection, truth, own_truth, prediction, score, scores, covariates, folds
    )
    if config.task == "entities":
        entry.sentence = _sentence_column(config, model, selection, truth.selection)
    for name in () if is_tuning else config.measures:
        if (column := selection.sources.find(name)) is not None:
            entry.measures[name] = ColumnRef(selection, column)
            selection.numbers.setdefault(column, "quantity")
    return entry


def _sentence_column(config: Config, model: Model, own: Selection, of_truth: Selection) -> ColumnRef | None:
    """Without one, the blank lines of the truth's source part the sentences."""
    of_test_set = config.test_set and config.test_set.sentence
    holder, name = (of_truth, of_test_set) if of_test_set else (own, model.sentence)
    if name is None:
        of_truth.wants_lines = True
        return None
    column = ColumnRef(holder, find_column(holder.sources, name, "sentence"))
    holder.texts.append(column.name)
    return column


def reserved_columns(config: Config) -> list[str]:
    """Those that the top level names. A pattern such as `{class}` must not take them for classes."""
    searched = config.slice_search.columns if config.slice_search else None
    return [
        *config.group_columns,
        *config.design_columns,
        *(searched or ()),
        *config.shown_columns,
        *config.measures,
    ]


def _answer_names(
    config: Config, model: Model, selection: Selection, is_tuning: bool
) -> tuple[str | ColumnRule | None, str | None]:
    """The model's `prediction` and `score`, with defaults: y_pred, y_score, or a file's only column."""
    columns, lone = selection.sources.columns, None if is_tuning else lone_column(selection)
    score = model.score
    if model.correct:
        return model.correct, None
    if not (score or model.scores or config.task in ("multilabel", "entities")):
        score = SCORE if SCORE in columns else lone if _needs_score(model) and not model.prediction else None
    is_confidence = model.score_type == "confidence"
    if model.has_threshold and not is_confidence:
        return None, score  # The threshold makes the predictions.
    if model.prediction:
        return model.prediction, score
    if PREDICTION in columns and not _y_pred_holds_scores(model, selection.sources):
        return PREDICTION, score
    scores_are_enough = (score or model.scores) and not is_confidence
    return None if scores_are_enough else lone or PREDICTION, score


def _needs_score(model: Model) -> bool:
    return model.has_threshold or model.given("score_type")


def _y_pred_holds_scores(model: Model, sources: SourceSet) -> bool:
    """Keras calls its probabilities y_pred. Named as scores, it is no default for the predicted classes."""
    named = list(model.scores.values()) if isinstance(model.scores, dict) else as_list(model.scores)
    named += as_list(model.score) if model.score_type == "probability" else []
    # R may write y_pred.cat and y_pred.dog beside the labels. In JSON, y_pred.0 is an item of the list.
    beside = [name for name in sources.columns if name.startswith(f"{PREDICTION}.")]
    is_apart = beside and not isinstance(sources.readers[0], JsonReader)
    return any(folded(name if is_apart else name.partition(".")[0]) == PREDICTION for name in named)


def _score_columns(
    config: Config, model: Model, selection: Selection, score_name: str | None, reserved: Sequence[str]
) -> tuple[ColumnRef | None, PerClassColumns | None]:
    if _needs_score(model) and not (score_name or model.scores):
        raise absent_column(selection.sources, SCORE, "scores" if config.task == "multilabel" else "score")
    role: NumberRole = "raw_score" if model.score_type == "raw" else "score"
    score = scores = None
    if score_name:
        score = ColumnRef(selection, find_column(selection.sources, score_name, "score"))
        selection.numbers[score.name] = role
    if model.scores:
        scores = per_class_columns(config, selection, model.scores, "scores", reserved)
        names = [column.name for column in scores.columns.values()]
        selection.numbers |= dict.fromkeys(names, role)
        if len(names) >= MANY_CLASSES and not _would_miss_a_threshold(model):
            selection.keeps_precision.update(names)
    return score, scores


def _would_miss_a_threshold(model: Model) -> bool:
    """In single precision, a score of 0.7 is just under a threshold of 0.7."""
    cuts = [each for each in (model.threshold, *model.class_thresholds.values()) if isinstance(each, float)]
    with np.errstate(over="ignore"):
        return any(float(np.float32(cut)) < cut for cut in cuts)


def _covariate_columns(
    config: Config, plan: Plan, selection: Selection, is_tuning: bool
) -> dict[str, ColumnRef]:
    """Tuning cases need no groups, and are not in the test set."""
    holders = [selection, *as_list(plan.attributes)] if is_tuning else plan.holders(selection)
    groups = [] if is_tuning else [each for grouping in config.groupings.values() for each in grouping]
    names = config.design_columns + [group.column for group in groups]
    found = {name: shared_column(holders, name) for name in names}
    for group in groups:
        holder, column = found[group.column]
        if group.every:
            holder.dates[column] = group.format
        elif group.is_binned:
            holder.numbers.setdefault(column, "quantity")
        else:
            holder.texts.append(column)
            holder.labels.add(column)
    if config.weight:
        holder, column = found[config.weight.column]
        holder.numbers.setdefault(column, "quantity")
    for name in [*as_list(config.cluster), *as_list(config.strata_column)]:
        holder, column = found[name]
        holder.texts.append(column)
    return found

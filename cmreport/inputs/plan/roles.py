"""Which columns are a model's truth, prediction, scores and covariates, by the config or by default."""

from collections.abc import Sequence

import numpy as np

from cmreport.config import Config
from cmreport.config.sources import ColumnRule, Model, TestSet, column_of
from cmreport.config.values import as_list
from cmreport.errors import Faults
from cmreport.inputs.cells import MANY_CLASSES, NumberRole
from cmreport.inputs.columns import naming
from cmreport.inputs.columns.naming import PREDICTION, SCORE, TRUTH, LabelColumns, find_column, shared_column
from cmreport.inputs.columns.selection import PRESENCE, ColumnRef, Selection
from cmreport.inputs.columns.source_set import SourceSet
from cmreport.inputs.formats.json_records import JsonReader
from cmreport.inputs.plan.entries import Plan, PlanEntry, has_own_truth
from cmreport.spelling import folded
from cmreport.tasks.graded import SPELLINGS


def truth_of_test_set(config: Config, keys: TestSet, selection: Selection) -> LabelColumns:
    of_models = (model.label_separator for model in config.models if model.label_separator)
    keys = keys.model_copy(update={"label_separator": keys.label_separator or next(of_models, None)})
    written = keys.truth or _lone_column(selection.sources) or TRUTH
    return naming.label_columns(config, selection, keys, written, "truth", _reserved_columns(config))


def plan_entry(config: Config, plan: Plan, model: Model, selection: Selection, is_tuning: bool) -> PlanEntry:
    """Find the model's columns, and add each to the selection that will read it."""
    # Without a column of truths, every row is a case, and all have the same blank truth.
    shared_truth, blank = (
        None if is_tuning else plan.test_truth,
        LabelColumns(ColumnRef(selection, PRESENCE), {}),
    )
    entry, faults = PlanEntry(model, is_tuning, selection, shared_truth or blank), Faults()
    prediction, score = _answer_names(config, entry)
    names = [column_of(model.truth or TRUTH), column_of(model.prediction or PREDICTION), score, model.scores]
    names += [model.folds, model.repeats.column if model.repeats else None]
    reserved = _reserved_columns(config) + [name for name in names if isinstance(name, str)]
    with faults.collect():
        if has_own_truth(config, model, is_tuning):
            own = naming.label_columns(config, selection, model, model.truth or TRUTH, "truth", reserved)
            entry.truth, entry.own_truth = (shared_truth, own) if shared_truth else (own, None)
    with faults.collect():
        if prediction:
            key = "correct" if model.correct else "prediction"
            answers = naming.label_columns(config, selection, model, prediction, key, reserved)
            entry.prediction = _as_grades(answers) if model.correct else answers
    with faults.collect():
        _add_scores(config, entry, score, reserved)
    with faults.collect():
        _add_covariates(config, plan, entry)
    faults.raise_any()
    if config.has_spans:
        _add_sentences(config, entry)
    for name in () if is_tuning else config.measures:
        if (column := selection.sources.find(name)) is not None:
            entry.measures[name] = ColumnRef(selection, column)
            selection.numbers.setdefault(column, "quantity")
    return entry


def _as_grades(answers: LabelColumns) -> LabelColumns:
    """With the usual spellings of pass and fail in its map, unless the config gives them another meaning."""
    own = {spelling: SPELLINGS.get(folded(grade), grade) for spelling, grade in answers.label_map.items()}
    built_in = {key: grade for key, grade in SPELLINGS.items() if key not in map(folded, own)}
    return answers._replace(label_map=built_in | own)


def _add_sentences(config: Config, entry: PlanEntry) -> None:
    """Without a column for them, the blank lines of the truth's source part the sentences."""
    of_test_set, of_truth = config.test_set and config.test_set.sentence, entry.truth.selection
    for reader in [*of_truth.sources.readers, *entry.selection.sources.readers]:
        reader.counts_empty_lines = True
    holder, name = (of_truth, of_test_set) if of_test_set else (entry.selection, entry.model.sentence)
    if name is None:
        of_truth.wants_lines = True
    else:
        entry.sentence = ColumnRef(holder, find_column(holder.sources, name, "sentence"))
        holder.texts.append(entry.sentence.name)


def _lone_column(sources: SourceSet) -> str | None:
    """The only column of a file without a header, which needs no naming."""
    return "1" if not sources.has_header and len(sources.columns) - len(sources.path_columns) == 1 else None


def _reserved_columns(config: Config) -> list[str]:
    """The columns that the top level names, which a pattern such as `{class}` must not take."""
    searched = as_list(config.slice_search and config.slice_search.columns)
    return [*config.group_columns, *config.design_columns, *searched, *config.shown_columns, *config.measures]


def _answer_names(config: Config, entry: PlanEntry) -> tuple[str | ColumnRule | None, str | None]:
    """The model's `prediction` and `score`, with defaults: y_pred, y_score, or a file's only column."""
    model, sources = entry.model, entry.selection.sources
    columns, lone = sources.columns, None if entry.is_tuning else _lone_column(sources)
    score = model.score
    if model.correct:
        return model.correct, None
    if not (score or model.scores or config.has_labels or config.has_spans):
        score = SCORE if SCORE in columns else lone if _needs_score(model) and not model.prediction else None
    is_confidence = model.score_type == "confidence"
    if model.has_threshold and not is_confidence:
        return None, score  # The threshold makes the predictions.
    if model.prediction:
        return model.prediction, score
    if PREDICTION in columns and not _y_pred_holds_scores(model, sources):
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


def _add_scores(config: Config, entry: PlanEntry, score: str | None, reserved: Sequence[str]) -> None:
    model, selection = entry.model, entry.selection
    if _needs_score(model) and not (score or model.scores):
        raise naming.absent_column(selection.sources, SCORE, "scores" if config.has_labels else "score")
    role: NumberRole = "raw_score" if model.score_type == "raw" else "score"
    if score:
        entry.score = ColumnRef(selection, find_column(selection.sources, score, "score"))
        selection.numbers[entry.score.name] = role
    if model.scores:
        entry.scores = naming.per_class_columns(config, selection, model.scores, "scores", reserved)
        names = [column.name for column in entry.scores.each]
        selection.numbers |= dict.fromkeys(names, role)
        if len(names) >= MANY_CLASSES and not _would_miss_a_threshold(model):
            selection.keeps_precision.update(names)


def _would_miss_a_threshold(model: Model) -> bool:
    """In single precision, a score of 0.7 is just under a threshold of 0.7."""
    cuts = [each for each in (model.threshold, *model.class_thresholds.values()) if isinstance(each, float)]
    with np.errstate(over="ignore"):
        return any(float(np.float32(cut)) < cut for cut in cuts)


def _add_covariates(config: Config, plan: Plan, entry: PlanEntry) -> None:
    """Tuning cases need no groups or folds, and are not in the test set."""
    selection, is_tuning = entry.selection, entry.is_tuning
    holders = [selection, *as_list(plan.attributes)] if is_tuning else plan.holders(selection)
    groups = [] if is_tuning else [each for grouping in config.groupings.values() for each in grouping]
    names = config.design_columns + [group.column for group in groups]
    entry.covariates = found = {name: shared_column(holders, name) for name in names}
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
    if entry.model.folds and not is_tuning:
        entry.folds = shared_column([selection, *holders[:-1]], entry.model.folds)
        entry.folds.selection.texts.append(entry.folds.name)

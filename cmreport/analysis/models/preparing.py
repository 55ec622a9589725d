"""Makes each of the config's models ready to be measured: thresholds applied, stored ones restated."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from cmreport.analysis.gates.nights import Night, Nights
from cmreport.analysis.models.estimating import with_estimates
from cmreport.analysis.models.measured import MeasuredModel
from cmreport.analysis.models.stored import (
    StoredModel,
    StoredRuns,
    lost_labels,
    on_todays_spans,
    restated,
    with_todays_truth,
)
from cmreport.analysis.models.thresholds import answered_at, apply_threshold
from cmreport.analysis.repeats import require_like_designs
from cmreport.cases import Classes, Dataset
from cmreport.config import Config
from cmreport.config.sources import Model
from cmreport.errors import Faults, InputError
from cmreport.results.notices import Notice, notice
from cmreport.results.rows import ModelRow
from cmreport.tasks.base import RunContext
from cmreport.tasks.entities import boundary_errors

MOST_CLASS_TABLES = 1000
"""Past this many classes × groups, a grouping has per-class values only if a gate asks for them."""


def prepare_models(
    config: Config, dataset: Dataset, past: StoredRuns, context: RunContext
) -> tuple[dict[str, MeasuredModel], list[Notice]]:
    faults, models, by_class = Faults(), {}, _groupings_by_class(config, dataset, context)
    for model in config.models:
        with faults.collect():
            if earlier := past.models.get(model.name):
                models[model.name] = _from_history(config, model, earlier, dataset.classes, context)
            elif not model.from_history:
                models[model.name] = _from_inputs(config, model, dataset, context)
    faults.raise_any()
    models = {name: replace(each, by_class_within=by_class) for name, each in models.items()}
    notices = [notice("first_run", models=list(past.absent))] if past.absent else []
    if config.missing_truth == "estimate":
        models, estimated = with_estimates(config, models)
        notices += estimated
    today = [each for each in models.values() if not each.is_stored]
    require_like_designs(config, today)
    for name in past.models if context.task.has_truth else ():
        if dataset.sentences:
            models[name] = on_todays_spans(models[name], today[0])
        models[name], changed = with_todays_truth(models[name], today)
        if changed:
            notices.append(notice("truth_changed", model=name, count=changed))
        if lost := lost_labels(past.models[name].stored, dataset.classes):
            notices.append(notice("labels_removed", baseline=name, classes=lost[:5], count=len(lost)))
    return models, notices


def prepare_nights(
    config: Config, dataset: Dataset, past: StoredRuns, context: RunContext
) -> dict[str, Nights]:
    """By model, the stored nights that `noise: nights` rests on."""
    if not any(gate.noise == "nights" for gate in config.gates):
        return {}
    found = {}
    for model in config.models:
        nights = []
        for night in past.nights.get(model.name, []):
            with suppress(InputError):  # A night of another task or other classes says nothing of this one.
                restored = _from_history(config, model, night.earlier, dataset.classes, context)
                nights.append(Night(restored, night))
        found[model.name] = Nights.of(nights, past.gates)
    return found


def _groupings_by_class(config: Config, dataset: Dataset, context: RunContext) -> frozenset[tuple[str, ...]]:
    gated = {config.grouping_named(gate.by) for gate in config.gates if gate.by and gate.class_}

    def groups(by: tuple[str, ...]) -> int:
        return max(len(cases.groups[by].labels) for cases in dataset.cases.values() if by in cases.groups)

    return frozenset(
        by for by in config.groupings if by in gated or groups(by) * context.tables <= MOST_CLASS_TABLES
    )


def _from_inputs(config: Config, model: Model, dataset: Dataset, context: RunContext) -> MeasuredModel:
    repeats = dataset.repeats.get(model.name, {})
    cuts = {name: apply_threshold(config, model, dataset, context, name) for name in repeats}
    first = next(iter(cuts.values()), None) or apply_threshold(config, model, dataset, context)
    cases, tuning = first.cases, dataset.tuning.get(model.name)
    is_tuned_apart = tuning is not None and model.name not in dataset.tuned_on_test_clusters
    record: ModelRow = {
        "name": model.name,
        "cases": cases.size,
        "threshold": first.threshold,
        "class_thresholds": first.class_thresholds,
        "tuned_on": None if not model.chooses_threshold else "other" if is_tuned_apart else "test",
        "tuning_cases": None if tuning is None else tuning.size,
        "score_type": None if cases.scores is None else cases.score_type,
        "version": model.version,
        "description": model.description,
        "source": "counts" if model.counts else "matrix" if model.matrix else "file",
        "run": None,
        "excluded": dict(dataset.excluded[model.name]),
    }
    if is_reversed := dataset.classes.is_other_than_positive(model.score_of, config.at_model(model.name)):
        record["score_of"] = next(name for name in dataset.classes.names if name != dataset.classes.positive)
    if model.name in dataset.sentences:
        record["sentences"] = dataset.sentences[model.name]
        each_repeat = [cut.cases for cut in cuts.values()] or [cases]
        record["boundary_errors"] = sum(boundary_errors(each.columns) for each in each_repeat)
    unlabelled = dataset.unlabelled.get(model.name)
    if unlabelled and unlabelled.prediction is None and first.threshold is not None and context.has_one_table:
        unlabelled = answered_at(unlabelled, np.array(first.threshold), context, is_reversed)
    if cuts and model.repeats:
        record["repeats"], record["repeat_kind"] = len(cuts), model.repeats.kind
    if cases.folds is not None:
        record["folds"] = len(cases.folds.labels)
    if any(cut[1:] != first[1:] for cut in cuts.values()):
        record["threshold"] = record["class_thresholds"] = None
        record["repeat_thresholds"] = {
            name: cut.class_thresholds or cut.threshold for name, cut in cuts.items()
        }
    return MeasuredModel(
        record,
        cases,
        context,
        is_whole=model.reads_cases,
        is_ready_made=not model.reads_cases,
        repeats={name: cut.cases for name, cut in cuts.items()},
        has_single_cases=dataset.has_single_cases,
        unlabelled=unlabelled,
    )


def _from_history(
    config: Config, model: Model, earlier: StoredModel, classes: Classes, context: RunContext
) -> MeasuredModel:
    restate = partial(restated, config, model.name, earlier, classes)
    repeats = {name: restate(each) for name, each in earlier.stored.repeats.items()}
    cases = next(iter(repeats.values()), None) or restate(earlier.stored.cases)
    return MeasuredModel(
        {
            **earlier.model,
            "name": model.name,
            "score_type": None if cases.scores is None else cases.score_type,
            "version": model.version or earlier.model["version"],
            "description": model.description or earlier.model["description"],
            "source": "history",
            "run": earlier.run,
        },
        cases,
        context,
        is_whole=earlier.stored.is_whole,
        stored_ids=earlier.stored.hashed_ids,
        is_ready_made=earlier.model["source"] != "file",
        repeats=repeats,
    )

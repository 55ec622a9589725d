"""Runs every analysis, and puts what they find into one Results."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple, cast

import numpy as np

from cmreport.analysis import audit, plots, rows
from cmreport.analysis.comparing.best import best_models
from cmreport.analysis.comparing.drift import attach_drift
from cmreport.analysis.comparing.pairing import Pairings
from cmreport.analysis.comparing.verdicts import comparison_rows
from cmreport.analysis.conclusion import with_conclusion
from cmreport.analysis.context import make_context
from cmreport.analysis.examples.choosing import example_rows
from cmreport.analysis.findings import with_findings
from cmreport.analysis.gaps import gaps_and_disparities, reference_groups
from cmreport.analysis.gates.applying import blocking_notices, gate_rows
from cmreport.analysis.metric_choice import choose_metrics
from cmreport.analysis.models.measured import MeasuredModel
from cmreport.analysis.models.preparing import prepare_models, prepare_nights
from cmreport.analysis.models.stored import StoredRuns
from cmreport.analysis.notices import model_notices
from cmreport.analysis.repeats import repeat_rows
from cmreport.analysis.slices import FoundSlices, search_slices
from cmreport.cases import Classes, Dataset
from cmreport.config import Config
from cmreport.cores import map_on_cores
from cmreport.results import DEFAULT_TITLE, SCHEMA_VERSION, ResultsRecord
from cmreport.results.index import shown_metrics
from cmreport.results.metric_info import MetricInfo, described
from cmreport.results.notices import Notice, each_once
from cmreport.results.revisions import revisions_of
from cmreport.results.rows import BLOCKING, Run, TrendRun, blocking_names, first_failure
from cmreport.stats.base import MetricContext
from cmreport.tasks import TaskName
from cmreport.tasks.base import Task


class Analysis(NamedTuple):
    results: ResultsRecord
    models: dict[str, MeasuredModel]
    slices: FoundSlices


def analyse(
    config: Config, dataset: Dataset, past: StoredRuns, run: Run, libraries: dict[str, str]
) -> Analysis:
    classes, least_size = dataset.classes, config.min_group_size
    context = replace(make_context(config, classes), is_first_run=config.baseline_name in past.absent)
    by_name, past_notices = prepare_models(config, dataset, past, context)
    models = list(by_name.values())
    baseline, pairings = by_name.get(config.baseline_name, models[0]), Pairings()
    task = baseline.context.task
    if not context.is_first_run:
        attach_drift(models, baseline, pairings)
    primary, headline = choose_metrics(config, models)
    references = reference_groups(config, models)
    sliced = search_slices(config, models, baseline, pairings)  # Early, since it may refuse its size.
    # Made first, the copy of all repeats leaves its memory to their measurements.
    pooled = _pooled_tables(models) if all(model.repeats for model in models) else None
    map_on_cores(_measure, models, len(models) > 1 and any(model.is_large for model in models))
    gates = gate_rows(
        config, by_name, classes, pairings, prepare_nights(config, dataset, past, baseline.context)
    )
    if config.compare == "all":
        compared = [pairings.of(earlier, later) for earlier, later in combinations(models, 2)]
    else:
        compared = [pairings.of(baseline, model) for model in models if model is not baseline]
    comparisons = comparison_rows(compared)
    gaps, disparities = gaps_and_disparities(models, references, least_size)
    first_today = next(model for model in models if not model.is_stored)
    results = ResultsRecord(
        schema_version=SCHEMA_VERSION,
        run=run,
        title=config.title or DEFAULT_TITLE,
        task=cast(TaskName, task.name),
        classes=classes.names,
        class_names=_display_names(config, classes),
        positive=classes.positive,
        baseline=baseline.name,
        primary_metric=primary,
        headline=headline,
        level=config.intervals.level,
        models=[model.record for model in models],
        metrics=[row for model in models for row in rows.metric_rows(model, least_size)],
        comparisons=comparisons,
        best=best_models(models, context.catalogue[primary], comparisons) if task.has_truth else [],
        pairs=[pairing.row() for pairing in compared],
        groups=[row for model in models for row in rows.group_sizes(model)],
        gaps=gaps,
        disparities=disparities,
        slices=sliced.rows,
        slice_searches=sliced.searches,
        slice_columns=sliced.columns,
        repeats=[row for model in models for row in repeat_rows(model)],
        gates=gates,
        notices=[],
        inputs=dataset.inputs,
        flow=dataset.flow,
        test_set=_fingerprint(first_today, with_ids=config.history is not None),
        config=config.resolved(),
        libraries=libraries,
        metric_info=_metric_info(task, models),
        revisions=revisions_of(),
        lacks=config.lacks or (None if task is context.task else "labels"),
        impact_ratios=[row for model in models for row in audit.impact_ratios(config, model)],
        calibration_by_group=[row for model in models for row in audit.calibration_by_group(model)],
        label_coverage=[row for model in models for row in audit.label_coverage(config, model)],
        costs=rows.cost_rows(baseline.context),
        positions=_by_class(baseline.context, baseline.context.positions),
        parents=_by_class(baseline.context, baseline.context.parents),
        **(pooled or _pooled_tables(models)),
    )
    if config.history is not None:
        results = replace(results, history=_trend(results, past.trend))
    notices = [
        *past_notices,
        # A gate and a comparison may match the same two models, each the other way round.
        *each_once(each for pairing in pairings.made.values() for each in pairing.notices(baseline)),
        *model_notices(models, headline, least_size),
        *dataset.notices,
    ]
    results = with_conclusion(with_findings(with_notices(config, results, notices)))
    options = config.example_options if task.knows_errors else None
    examples = example_rows(options, results, models, baseline, compared, sliced)
    return Analysis(replace(results, examples=examples), by_name, sliced)


def _pooled_tables(models: Sequence[MeasuredModel]) -> dict[str, Any]:
    """The tables that show a model's repeats together, for which a copy of all their cases is made."""
    tables: dict[str, Any] = {"cells": [], "curves": [], "sweeps": [], "operating_points": []}
    for model in models:
        tables["cells"] += rows.cell_rows(model.pooled) if model.context.task.knows_errors else []
        tables["curves"] += plots.curve_rows(model.pooled)
        tables["sweeps"] += plots.sweep_rows(model.pooled)
        tables["operating_points"] += plots.operating_points(model.pooled)
        del model.pooled  # So that only one model's copy is held at a time.
    return tables


def _metric_info(task: Task, models: Sequence[MeasuredModel]) -> list[MetricInfo]:
    worded = {metric.key: metric for metric in task.renamed}
    return [
        described(worded.get(each.key, each))
        for each in dict.fromkeys(each for model in models for each in model.metrics)
    ]


def _by_class(context: MetricContext, values: Sequence[Any] | None) -> dict[str, Any] | None:
    return None if values is None else dict(zip(context.classes, values, strict=True))


def _measure(model: MeasuredModel) -> None:
    for group in model.samples:
        model.estimates(group)


def with_notices(config: Config, results: ResultsRecord, notices: Sequence[Notice]) -> ResultsRecord:
    """Add notices, block on those that `fail_on` names, and settle whether the run passed."""
    gates = results.gates + blocking_notices(config, notices)
    passed = not any(gate["status"] in BLOCKING for gate in gates)
    outcome = {"passed": passed, "blocked_by": blocking_names(gates), "first_failure": first_failure(gates)}
    history = [run if run["number"] is not None else {**run, **outcome} for run in results.history]
    results = replace(
        results,
        run={**results.run, "passed": passed},
        gates=gates,
        notices=[*results.notices, *notices],
        history=history,  # type: ignore[arg-type]
    )
    return with_conclusion(results) if results.conclusion else results


def _display_names(config: Config, classes: Classes) -> dict[str, str]:
    if not isinstance(config.classes, dict):
        return {}
    return {
        classes.names[classes.named_in_config(label, config.at("classes"))]: name
        for label, name in config.classes.items()
    }


def _fingerprint(model: MeasuredModel, with_ids: bool) -> str:
    """Changes with any class's size and, given ids, with any case or its truth, but not with their order."""
    sample, context = model.sample, model.context
    labels = [context.classes[context.positive]] if context.has_one_table else context.classes
    ids = model.hashed_ids if with_ids else None
    sizes = sample.tally.positives
    parts = {
        label: [
            int(sizes[table]),
            0 if ids is None else int(ids[sample.is_class(table)].sum(dtype=np.uint64)),
        ]
        for table, label in enumerate(labels)
        if sizes[table]
    }
    whole = [model.size(None), 0 if ids is None else int(ids.sum(dtype=np.uint64))]
    return hashlib.sha256(json.dumps([whole, parts], sort_keys=True).encode()).hexdigest()[:16]


def _trend(results: ResultsRecord, earlier: Sequence[TrendRun]) -> list[TrendRun]:
    sizes = {model["name"]: model["cases"] for model in results.models if model["source"] != "history"}
    tonight: TrendRun = {
        "number": None,
        "time": results.run["time"],
        "label": results.run["label"],
        "passed": True,
        "cases": max(sizes.values()),
        "test_set": results.test_set,
        "points": [
            {
                "model": row["model"],
                "metric": row["metric"],
                "value": row["value"],
                "low": row["low"],
                "high": row["high"],
            }
            for row in results.metrics
            if row["class"] is None and row["group"] is None
        ],
    }
    shown = shown_metrics(results)
    return [
        {
            **run,
            "points": [each for each in run["points"] if each["metric"] in shown and each["model"] in sizes],
        }
        for run in [*earlier, tonight]
    ]

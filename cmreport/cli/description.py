"""What was understood of a config and its files, in the words of `cmreport check`."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, zip_longest

import numpy as np

from cmreport.config import Config
from cmreport.config.addresses import as_shown
from cmreport.config.sources import Model
from cmreport.config.values import as_list
from cmreport.errors import InputError, listed, printable, quoted
from cmreport.inputs.cells import UNREAD, as_strings
from cmreport.inputs.columns.naming import PerClassColumns
from cmreport.inputs.columns.selection import ColumnRef, Selection
from cmreport.inputs.load import PlannedDataset
from cmreport.inputs.plan.entries import PlanEntry
from cmreport.results import ResultsRecord
from cmreport.results.provenance import Flow
from cmreport.results.rows import ModelRow
from cmreport.tasks import task_of
from cmreport.tasks.base import Task

_REASONS = {
    "where": "left out by `where`",
    "not_in_test_set": "left out by the test set's `where`",
    "missing_truth": "without a truth",
    "missing_prediction": "without a prediction",
    "zero_weight": "with a weight of 0",
    "repeated_id": "with a repeated id",
    "spare": "spare",
}
_MOST_SHOWN = 20
_MOST_ANSWERS = 6

Facts = Iterator[tuple[str, str]]
"""Pairs of a label and a text, each of which is a line."""


def describe(config: Config, dataset: PlannedDataset, results: ResultsRecord) -> Iterator[str]:
    plan, flows = dataset.plan, {(flow["role"], flow["model"]): flow for flow in results.flow}
    task, written = task_of(results.task, results.lacks), {model.name: model for model in config.models}
    yield from _aligned("", _task(config, results, task), "")
    if plan.test_set:
        truth = next(entry.truth for entry in plan.entries if not entry.is_tuning)
        facts = [*_source(plan.test_set, flows.get(("test_set", None))), ("truth", _columns(truth.columns))]
        yield from _aligned("\nTest set", facts)
    if plan.attributes:
        yield from _aligned("\nAttributes", _source(plan.attributes, flows.get(("attributes", None))))
    for model in results.models:
        name, facts = model["name"], []
        entries = {entry.is_tuning: entry for entry in plan.entries if entry.model.name == name}
        if entries:
            facts += _source(entries[False].selection, flows.get(("model", name)))
            facts += _roles(entries[False], model, plan.test_set, plan.attributes)
            facts += _design(name, written[name], results)
        else:
            facts += _ready_made(written[name], model)
        yield from _aligned(f"\nModel {quoted(name)}", [*facts, *_outcome(model, results, task)])
        if tuning := entries.get(True):
            facts = list(_source(tuning.selection, flows.get(("tune_on", name))))
            yield from _aligned("  Tuned on", [*facts, ("truth", _columns(tuning.truth.columns))], "    ")
    yield ""


def _aligned(title: str, facts: Iterable[tuple[str, str]], indent: str = "  ") -> list[str]:
    lines = [f"{indent}{label:<11} {printable(text)}" for label, text in facts]
    return [title, *lines] if title else lines


def _task(config: Config, results: ResultsRecord, task: Task) -> Facts:
    yield (
        "Task",
        task.name + {"truth": ", without a truth", "answers": ", scores alone"}.get(results.lacks or "", ""),
    )
    if task.has_classes or task.has_positive:
        yield "Classes", f"{len(results.classes):,}: {listed(results.classes, _MOST_SHOWN)}"
    if task.has_positive:
        yield "Positive", quoted(results.positive) + ("" if config.positive else ", by default")
    if measures := [f"{quoted(name)} ({better} is better)" for name, better in config.measures.items()]:
        yield "Measures", ", ".join(measures)
    if len(results.models) > 1:
        yield "Baseline", quoted(results.baseline)
    for key in config.groupings:
        groups = {tuple(row["group"].items()) for row in results.groups if tuple(row["group"]) == key}
        yield "Groups", f"{len(groups):,} by {' and '.join(map(quoted, key))}"
    if config.gates:
        yield "Gates", f"{len(config.gates):,}, which `cmreport run` judges"


def _source(selection: Selection, flow: Flow | None) -> Facts:
    yield "file", f"{selection.sources.name}: {selection.sources.readers[0].layout}"
    for caveat in dict.fromkeys(reader.caveat for reader in selection.sources.readers if reader.caveat):
        yield "note", caveat
    if flow:
        excluded = [f"{rows:,} {_REASONS[reason]}" for reason, rows in flow["excluded"].items()]
        yield "rows", ", ".join([f"{flow['read']:,} read", *excluded, f"{flow['used']:,} used"])
        if unread := flow.get("unread"):
            commonest = ", ".join(
                f"{quoted(each['text'])} ({each['rows']:,})" for each in unread["commonest"]
            )
            yield "not read", f"{unread['rows']:,} of the answers, most often {commonest}"
    for column, values in selection.where.items():
        yield "where", f"{quoted(selection.sources.heading(column))} is {listed(values)}"
    if selection.id_column is not None:
        yield "id", _columns(ColumnRef(selection, selection.id_column))


def _columns(columns: ColumnRef | PerClassColumns) -> str:
    if isinstance(columns, ColumnRef):
        return f"column {quoted(columns.heading)}"
    return f"columns {listed((each.heading for each in columns.columns.values()), 6)}"


def _roles(
    entry: PlanEntry, model: ModelRow, test_set: Selection | None, attributes: Selection | None
) -> Facts:
    if test_set:
        yield "joined", f"to the test set {_join(entry.selection, test_set)}"
    if attributes and any(column.selection is attributes for column in entry.covariates.values()):
        has_ids = test_set if test_set and test_set.id_column is not None else entry.selection
        yield "joined", f"to the attributes {_join(has_ids, attributes)}"
    if entry.has_truth and (own := entry.own_truth or (None if test_set else entry.truth)):
        yield "truth", _columns(own.columns)
    if entry.prediction:
        yield "grades" if entry.model.correct else "prediction", _columns(entry.prediction.columns)
        if isinstance(entry.prediction.columns, ColumnRef):
            yield from _example_answers(entry.prediction.columns)
    elif entry.scores and model["threshold"] is None and not model["class_thresholds"]:
        yield "prediction", "the class with the highest score"
    if entry.sentence:
        yield "sentences", _columns(entry.sentence)
    if (scores := entry.scores or entry.score) and model["score_type"]:
        yield "scores", f"{_columns(scores)}, as {entry.model.score_type}"
    if label_map := entry.model.label_map:
        pairs = [f"{quoted(spelling)} as {quoted(label)}" for spelling, label in label_map.items()]
        yield "label_map", ", ".join(pairs[:_MOST_SHOWN]) + (", …" if len(pairs) > _MOST_SHOWN else "")
    for column in entry.covariates.values():
        yield "also", f"{_columns(column)} of {column.selection.name}"


def _example_answers(column: ColumnRef) -> Facts:
    """What a pattern, `find` or a dotted name takes from the first answers, with every class among them."""
    selection, sources = column.selection, column.selection.sources
    if column.name not in sources.derived:
        return
    whole = sources.origin(column.name)
    wanted = {column.name: False, whole: False, **selection.conditions}
    by_label: dict[str, dict[str, None]] = {}
    with suppress(InputError):  # A record of Parquet has no text to show.
        for batch in islice(sources.batches(sources.readers[0], wanted, False), 1):
            passes = selection.selected(batch)
            rows = np.arange(len(batch.records)) if passes is None else np.flatnonzero(passes)
            cells = (
                as_strings(batch.arrays[name].take(rows[:1000])).to_pylist() for name in (whole, column.name)
            )
            for text, label in zip(*cells, strict=True):
                if label and not label.startswith(UNREAD):
                    by_label.setdefault(label, {})[" ".join(text.split())] = None
    # The longest answers are the likeliest to be misread.
    turns = zip_longest(
        *([(text, label) for text in sorted(texts, key=len)[::-1]] for label, texts in by_label.items())
    )
    for place, (text, label) in enumerate(islice(filter(None, chain(*turns)), _MOST_ANSWERS)):
        shown = text if len(text) <= 90 else f"{text[:40]} … {text[-45:]}"
        yield "" if place else "read", f"{quoted(label)} from {quoted(shown, 100)}"


def _design(name: str, written: Model, results: ResultsRecord) -> Facts:
    rows = [row for row in results.repeats if row["model"] == name]
    if written.repeats:
        repeats = list(dict.fromkeys(row["repeat"] for row in rows))
        by = quoted(written.repeats.column)
        yield "repeats", f"{len(repeats):,} by {by}, {written.repeats.kind}: {listed(repeats, 6)}"
    if written.folds:
        yield "folds", f"{len({row['fold'] for row in rows}):,} by {quoted(written.folds)}"


def _join(first: Selection, second: Selection) -> str:
    return "by position" if None in (first.id_column, second.id_column) else "by id"


def _ready_made(written: Model, model: ModelRow) -> Facts:
    if written.counts:
        yield "counts", ", ".join(f"{cell} {count:,}" for cell, count in written.counts)
    elif written.matrix:
        keys = written.matrix
        source = ", ".join(
            str(as_shown(each)) for each in as_list(keys.database if keys.query else keys.file)
        )
        yield "matrix", f"{source}, with the {keys.rows} in its rows"
    elif model["run"]:
        yield "history", f"run {model['run']['number']} of {model['run']['time']}"


def _outcome(model: ModelRow, results: ResultsRecord, task: Task) -> Facts:
    if model["threshold"] is not None:
        chosen = {"test": ", chosen on the test cases", "other": ", chosen on the tuning cases", None: ""}
        yield "threshold", f"{model['threshold']:g}{chosen[model['tuned_on']]}"
    for label, threshold in list((model["class_thresholds"] or {}).items())[:_MOST_SHOWN]:
        yield "threshold", f"{threshold:g} for {quoted(label)}"
    excluded = [f"{rows:,} {_REASONS.get(reason, reason)}" for reason, rows in model["excluded"].items()]
    yield (
        task.unit,
        f"{model['cases']:,}" + (f", after leaving out {', '.join(excluded)}" if excluded else ""),
    )
    if results.cells:
        has_truth = task.has_truth and (task.has_classes or task.has_positive)
        yield "by truth" if has_truth else "by answer", _class_sizes(model["name"], results, has_truth)
    for pair in results.pairs:
        if pair["model"] == model["name"]:
            how = f"paired on {pair['shared']:,} cases" if pair["paired"] else "unpaired"
            yield "compared", f"with {quoted(pair['baseline'])}, {how}"


def _class_sizes(name: str, results: ResultsRecord, by_truth: bool) -> str:
    sizes = dict.fromkeys(results.classes, 0.0)
    for cell in results.cells:
        label = cell["class"] or (cell["truth"] if by_truth else cell["prediction"])
        is_counted = label in sizes and (cell["class"] is None or cell["truth"] == "1")
        if label and is_counted and cell["model"] == name and cell["group"] is None:
            sizes[label] += cell["count"]
    shown = [f"{quoted(label)} {size:,.0f}" for label, size in list(sizes.items())[:_MOST_SHOWN]]
    return ", ".join(shown) + (", …" if len(sizes) > _MOST_SHOWN else "")

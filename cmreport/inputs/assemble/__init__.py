"""From encoded rows to each model's Cases in the Dataset, without the rows that are left out."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cmreport.cases import Cases, Dataset
from cmreport.config import Config
from cmreport.config.sources import Model
from cmreport.errors import FaultCode, quoted
from cmreport.inputs import covariates
from cmreport.inputs.assemble import accounting, repeats
from cmreport.inputs.assemble.groups import GroupNames, groupings
from cmreport.inputs.cells import CodedText
from cmreport.inputs.classes import looks_continuous
from cmreport.inputs.columns.selection import ROW_NUMBER
from cmreport.inputs.encode import EncodedRows
from cmreport.inputs.matrices import as_cases
from cmreport.inputs.matrices.parsing import ParsedMatrix
from cmreport.results.notices import Notice, notice
from cmreport.stats.base import Array
from cmreport.stats.design import Design
from cmreport.stats.metrics.own import measure_column
from cmreport.tasks.entities import look_like_tags


def add_model(dataset: Dataset, dispositions: Mapping[EncodedRows, Array], group_names: GroupNames) -> None:
    """`dispositions` has one model's entries: one for each repeat, then those of its tuning cases."""
    first = next(iter(dispositions))
    config, model = first.config, first.entry.model
    tested: dict[Any, Cases] = {}
    tuning: dict[Any, Cases] = {}
    tested_clusters: set[str] = set()
    for encoded, disposition in dispositions.items():
        entry, used = encoded.entry, _used_rows(encoded, disposition)
        cluster = covariates.clusters(config, encoded.table, entry, used)
        cases = _cases(encoded, used, cluster)
        if entry.is_tuning:
            tuning[entry.repeat] = cases
            if cluster and not tested_clusters.isdisjoint(cluster.seen()):
                dataset.tuned_on_test_clusters.add(model.name)
        else:
            tested[entry.repeat] = _described(cases, encoded, used, group_names)
            dataset.notices += encoded.notices
            tested_clusters.update(cluster.seen() if cluster and model.tune_on else ())
    if model.repeats:
        tested = repeats.aligned(tested, first.entry.selection.sources.name)
    if not dataset.has_single_cases:
        tested = {repeat: replace(cases, ids=None) for repeat, cases in tested.items()}
    dataset.cases[model.name] = next(iter(tested.values()))
    if model.repeats:
        dataset.repeats[model.name] = tested
    if tuning:
        dataset.tuning[model.name] = next(iter(tuning.values()))
    if len(tuning) > 1:
        dataset.repeat_tuning[model.name] = tuning
    dataset.excluded[model.name] = accounting.tally(dispositions[first], first.table.count, first.is_case)
    del dataset.excluded[model.name]["used"]
    if (is_unlabelled := (dispositions[first] == accounting.NO_TRUTH) & first.has_row).any():
        dataset.unlabelled[model.name] = _unlabelled(first, is_unlabelled, group_names)


def _unlabelled(encoded: EncodedRows, rows: Array, group_names: GroupNames) -> Cases:
    """The answers to cases without a truth, with what they may have been sampled by."""
    config, entry, table = encoded.config, encoded.entry, encoded.table
    cases = Cases({}, Design(table.rows, table.count), encoded.score_type, frame=encoded.frame)
    cases = cases.with_columns(prediction=encoded.prediction, scores=encoded.scores)
    cases = cases.take(np.flatnonzero(rows))
    wanted = [
        key
        for key, specs in config.groupings.items()
        if (config.missing_truth == "estimate" or specs[0].every)
        and all(entry.covariates[name].selection.presence(table)[rows].any() for name in key)
    ]
    return replace(cases, groups=groupings(encoded, rows, group_names, cases.design.count, wanted))


def _used_rows(encoded: EncodedRows, dispositions: Array) -> Array:
    if (dispositions != accounting.USED).all():
        excluded = accounting.tally(dispositions, encoded.table.count)
        reasons = ", ".join(f"{rows:,} by {disposition}" for disposition, rows in excluded.items())
        entry = encoded.entry
        kind = "tuning cases" if entry.is_tuning else "cases"
        raise FaultCode.NO_ROWS.at(
            entry.selection.name,
            f"none of the {kind} of {quoted(entry.model.name)} is left; "
            f"they were excluded ({reasons}). Check the file.",
        )
    return dispositions == accounting.USED


def _cases(encoded: EncodedRows, used: Array, cluster: CodedText | None) -> Cases:
    config, entry, table = encoded.config, encoded.entry, encoded.table
    count, weight = table.count, encoded.weights
    if weight is not None and config.weight and config.weight.kind == "frequency":
        count, weight = np.where(used, weight, 0).astype(np.int64) * (1 if count is None else count), None
    design = Design(table.rows, count, weight, encoded.clusters)
    cases = Cases({}, design, encoded.score_type, frame=encoded.frame).with_columns(
        truth=None if config.lacks == "truth" else encoded.truth,
        prediction=encoded.prediction,
        scores=encoded.scores,
        **{measure_column(name): table.numbers[column.key] for name, column in entry.measures.items()},
    )
    cases = cases if entry.is_tuning else replace(cases, ids=table.ids)
    cases = cases if used.all() else cases.take(np.flatnonzero(used))
    design = replace(cases.design, cluster=cluster.codes.astype(np.int32)) if cluster else cases.design
    strata = covariates.strata(config, table, entry, used)
    return replace(cases, design=covariates.stratified(config, design, strata, entry.selection.name))


def _described(cases: Cases, encoded: EncodedRows, used: Array, group_names: GroupNames) -> Cases:
    """With what only tested cases need: their groups, their folds and their other columns."""
    config, entry, table, rows = encoded.config, encoded.entry, encoded.table, cases.places
    others = {name: table.others[column.key] for name, column in entry.others.items()}
    numbers = table.numbers.get((entry.truth.selection.number, ROW_NUMBER))
    return replace(
        cases,
        groups=groupings(encoded, used, group_names, cases.design.count, config.groupings),
        folds=covariates.folds(config, table, entry, used),
        others=others if rows is None else {name: values.take(rows) for name, values in others.items()},
        shown_only=tuple(name for name in others if name not in entry.searched),
        source_rows=None if numbers is None else numbers[used].astype(np.int64),
    )


def add_ready_made(config: Config, dataset: Dataset, model: Model, matrices: list[ParsedMatrix]) -> None:
    name = model.name
    dataset.cases[name], dataset.excluded[name] = as_cases(config, model, matrices, dataset.classes)
    for matrix in matrices:
        if all(matrix.name != each["path"] for each in dataset.inputs):
            dataset.inputs.append({"path": matrix.name, "sha256": matrix.digest, "rows": matrix.rows})


def notices_of_inputs(config: Config, dataset: Dataset) -> Iterator[Notice]:
    """Notices of empty files, and of classes that look like tags or like a regression's numbers."""
    if look_like_tags(dataset.classes.names):
        yield notice("looks_like_tags")
    if empty := [each["path"] for each in dataset.inputs if not each["rows"]]:
        yield notice("empty_files", files=empty[:20])
    if dataset.classes.task.has_confusions and not config.classes and looks_continuous(dataset.classes.names):
        # Codes such as 250.01 are numbers too, but a model gets many of those exactly right.
        hits = (
            np.average(each.truth == each.prediction, weights=each.design.count)
            for each in dataset.cases.values()
        )
        if max(hits) < 0.3:
            yield notice("looks_continuous", size=len(dataset.classes.names))

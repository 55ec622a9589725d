"""Models from the history, restated in today's classes and against today's truth."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from cmreport.analysis.models.measured import MeasuredModel
from cmreport.cases import Cases, Classes, StoredCases
from cmreport.config import Config
from cmreport.config.gate import Gate
from cmreport.errors import FaultCode, InputError, listed, quoted
from cmreport.results.rows import GateRow, ModelRow, RunReference, TrendRun
from cmreport.same_cases import shared_rows
from cmreport.stats.base import MISSING, Array, is_same
from cmreport.stats.design import Design

_START_AGAIN = (
    "If the change is meant, start a new history, or run once without this model and its gates, "
    "and compare with that run."
)


@dataclass(frozen=True)
class StoredModel:
    stored: StoredCases
    model: ModelRow
    run: RunReference


class StoredNight(NamedTuple):
    earlier: StoredModel
    test_set: str
    passed: bool
    values: dict[str, float | None]
    """The overall values that the run stored, which outlast its scores."""


@dataclass(frozen=True)
class StoredRuns:
    models: dict[str, StoredModel] = field(default_factory=dict)
    absent: list[str] = field(default_factory=list)
    """The `from_history` models that a first run leaves out."""
    trend: list[TrendRun] = field(default_factory=list)
    nights: dict[str, list[StoredNight]] = field(default_factory=dict)
    """For `noise: nights`: by the config's name for a model, its latest stored runs, oldest first."""
    gates: list[GateRow] = field(default_factory=list)
    """The gates of results that are being verified, whose `noise` is taken as recorded."""


def whose_nights(config: Config, gate: Gate, judged: str) -> str:
    """The model whose stored nights show the noise: the baseline if it is stored, else the judged one."""
    baseline = gate.baseline or config.baseline_name
    return baseline if any(each.name == baseline and each.from_history for each in config.models) else judged


def restated(config: Config, name: str, earlier: StoredModel, classes: Classes, cases: Cases) -> Cases:
    """The stored cases, or one repeat of them, with today's class codes and only today's groupings."""
    stored = earlier.stored
    where = f"{config.at_model(name, 'from_history')}: run {earlier.run['number']}"

    def differs(problem: str) -> InputError:
        return FaultCode.STORED_RUN_DIFFERS.error(f"{where} {problem} {_START_AGAIN}")

    positive = None if stored.positive is None else classes.code(stored.positive)
    if stored.task.name != classes.task.name:
        raise differs(f"was a {stored.task} task, and this one is {classes.task}. Set `task`.")
    if classes.positive is not None and positive != classes.code(classes.positive):
        before, after = quoted(stored.positive), quoted(classes.positive)
        raise differs(f"had the positive class {before}, and this one has {after}. Set `positive`.")
    cases = cases.with_columns(**dict.fromkeys(classes.task.without))
    for column, key in (("truth", "truth"), ("prediction", "threshold")):
        if column not in cases.columns and column not in classes.task.without:
            raise differs(f"had `{key}: false`, and this one has not.")
    codes = [classes.code(label) for label in stored.classes]
    groups = {by: grouping for by, grouping in cases.groups.items() if by in config.groupings}
    cases = replace(cases, groups=groups, design=_under_todays_design(config, cases.design))
    size = len(classes.names)
    scores = cases.scores
    if scores is not None and scores.ndim == 2:
        # A class that the stored model never knew had no probability. Other scores have no such zero.
        is_complete = cases.score_type == "probability" or len(set(codes) - {None}) == size
        scores = _moved_columns(scores, codes, size) if is_complete else None
    coded = {name: cases.columns[name] for name in ("truth", "prediction") if name in cases.columns}
    if classes.task.has_labels:
        moved = {name: _moved_columns(each, codes, size) for name, each in coded.items()}
        return cases.with_columns(**moved, scores=scores)
    used = {code for each in coded.values() for code in np.unique(each).tolist()}
    if lost := [label for old, label in enumerate(stored.classes) if codes[old] is None and old in used]:
        raise differs(f"has the classes {listed(lost)}, which this run lacks. Add them to `classes`.")
    recode = np.array([*(MISSING if code is None else code for code in codes), MISSING], np.int16)
    return cases.with_columns(**{name: recode[each] for name, each in coded.items()}, scores=scores)


def _under_todays_design(config: Config, design: Design) -> Design:
    """A run from before weights, clusters or strata were declared has no interval that allows for them."""
    lacks_clusters = config.cluster is not None and design.cluster is None
    lacks_weights = config.weight is not None and config.weight.kind == "sampling" and design.weight is None
    lacks_strata = config.strata is not None and design.stratum is None
    return replace(design, known=False) if lacks_clusters or lacks_weights or lacks_strata else design


def _moved_columns(columns: Array, codes: Sequence[int | None], size: int) -> Array:
    moved = np.zeros((len(columns), size), columns.dtype)
    for old, new in enumerate(codes):
        if new is not None:
            moved[:, new] = columns[:, old]
    return moved


def with_todays_truth(past: MeasuredModel, today: Sequence[MeasuredModel]) -> tuple[MeasuredModel, int]:
    """The stored model judged by today's truth, and the number of cases whose truth has changed."""
    truth = past.cases.truth.copy()
    for model in today:
        if rows := shared_rows(past, model):
            truth[rows.first] = model.cases.truth[rows.second]
    changed = (truth != past.cases.truth).reshape(len(truth), -1).any(axis=1)
    count = round(float(past.cases.design.weighted(changed, 0).sum()))
    return past.with_cases(lambda cases: cases.with_columns(truth=truth)) if count else past, count


def on_todays_spans(past: MeasuredModel, today: MeasuredModel) -> MeasuredModel:
    """Each run has rows for the spans that its own models mark, so stored entities are moved to today's rows.

    That needs the same true entities. Otherwise only the spans that both mark would be compared.
    """
    before, after = past.hashed_ids, today.hashed_ids
    if before is None or after is None:
        return past
    _, old, new = np.intersect1d(before, after, assume_unique=True, return_indices=True)
    true_before, true_after = (
        np.sort(ids[each.cases.truth != MISSING]) for ids, each in ((before, past), (after, today))
    )
    if not is_same(true_before, true_after):
        return replace(past, is_whole=False)

    def moved(cases: Cases) -> Cases:
        prediction = np.full(len(after), MISSING, today.cases.truth.dtype)
        prediction[new] = cases.columns["prediction"][old]
        return replace(today.cases.with_columns(prediction=prediction), ids=None, others={}, frame=None)

    return past.with_cases(moved, record={**past.record, "cases": today.cases.size}, stored_ids=after)


def lost_labels(stored: StoredCases, classes: Classes) -> list[str]:
    """The labels that stored multilabel cases had and today's lack, as when a column goes missing."""
    if not stored.task.has_labels:
        return []
    was_used = np.count_nonzero(stored.cases.truth, axis=0)
    return [
        label
        for label, used in zip(stored.classes, was_used, strict=True)
        if used and classes.code(label) is None
    ]

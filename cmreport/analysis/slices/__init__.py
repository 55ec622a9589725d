"""Searches the other columns for where each model is weak, and for where it got worse than the baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import exp
from typing import Any, NamedTuple

import numpy as np

from cmreport.analysis.comparing.pairing import Pairing, Pairings
from cmreport.analysis.models.measured import MeasuredModel
from cmreport.analysis.rows import amount
from cmreport.analysis.slices.columns import read_column
from cmreport.analysis.slices.evidence import Answers, Failures
from cmreport.analysis.slices.features import Feature, features_of
from cmreport.analysis.slices.restating import Restatements, is_wrong
from cmreport.analysis.slices.search import Searcher, Slice, SliceSpace
from cmreport.cases import Cases
from cmreport.config import Config
from cmreport.config.slice_search import SliceSearch
from cmreport.errors import FaultCode, listed
from cmreport.results.slice_rows import SliceColumn, SliceRow, SliceSearchRow
from cmreport.spelling import folded
from cmreport.stats.base import Array
from cmreport.tasks.base import Task

MOST_TRIED = 50_000_000
MOST_ROWS_COUNTED = 20_000_000_000
_ROWS_WORTH_A_TABLE = 20_000
"""The fixed cost of counting one table, as the number of rows that would take as long."""

_AGAINST_A_BASELINE = {"precision": "fpr", "npv": "fnr"}
"""Two models call different cases positive, so they are compared on the errors that lower these metrics."""


@dataclass
class FoundSlices:
    rows: list[SliceRow] = field(default_factory=list)
    members: list[Array] = field(default_factory=list)
    """For each row, its places in the model's cases."""
    searches: list[SliceSearchRow] = field(default_factory=list)
    columns: list[SliceColumn] = field(default_factory=list)


class _Question(NamedTuple):
    model: MeasuredModel
    metric: str
    pairing: Pairing | None = None

    @property
    def baseline(self) -> str | None:
        return None if self.pairing is None else self.pairing.baseline.name


def search_slices(
    config: Config, models: Sequence[MeasuredModel], baseline: MeasuredModel, pairings: Pairings
) -> FoundSlices:
    found, options = FoundSlices(), config.slice_search
    current = [model for model in models if model.has_cases_today]
    if options is None or not current:
        return found
    metrics = _checked_metrics(config, options, baseline.context.task)
    questions = [_Question(model, metric) for model in current for metric in metrics]
    questions += [
        _Question(model, metric, pairings.of(baseline, model))
        for model in current
        if model is not baseline
        for metric in dict.fromkeys(_AGAINST_A_BASELINE.get(each, each) for each in metrics)
    ]
    spaces, found.columns = _spaces(config, options, current)
    asked = [each for each in questions if each.pairing is None or each.pairing.paired]
    _refuse_if_too_large(config, [(spaces[each.model.name], each.model.cases.design.rows) for each in asked])

    ranked: list[tuple[float, SliceRow, Array]] = []
    for question in questions:
        space = spaces[question.model.name]
        searcher = Searcher(space, config.min_group_size, config.intervals.level, len(asked))
        failures = _failures(question) if question in asked else None
        found.searches.append(_search_row(question, searcher, failures))
        if failures is not None and not found.searches[-1]["skipped"]:
            for each in searcher.slices(failures):
                if row := _row(question, failures, each):
                    ranked.append((each.log_p_adjusted, row, np.flatnonzero(each.flags)))
    ranked.sort(key=lambda each: each[0])
    found.rows, found.members = [row for _, row, _ in ranked], [members for *_, members in ranked]
    return found


def _checked_metrics(config: Config, options: SliceSearch, task: Task) -> list[str]:
    metrics = list(dict.fromkeys(options.metrics or task.error_rates or task.slice_metrics[:1]))
    if others := [each for each in metrics if each not in task.slice_metrics]:
        raise FaultCode.NO_SUCH_METRIC.at(
            config.at("slices", "metrics"),
            f"slices are found by counting errors, which {listed(others)} "
            f"does not do in a {task} task. Choose from {listed(task.slice_metrics)}.",
        )
    return metrics


def _spaces(
    config: Config, options: SliceSearch, models: Sequence[MeasuredModel]
) -> tuple[dict[str, SliceSpace], list[SliceColumn]]:
    """Each model's slices, and what became of each column. Models with the same rows share the work."""
    named = None if options.columns is None else set(map(folded, options.columns))
    excluded = set(map(folded, options.exclude))
    spaces: dict[str, SliceSpace] = {}
    accounts: list[SliceColumn] = []
    for first in models:
        if first.name in spaces:
            continue
        alike = [model for model in models if _has_same_rows(model.cases, first.cases)]
        restatements = Restatements([model.cases for model in alike])
        seen: list[tuple[str, Any, list[Feature]]] = []
        for model in alike:
            offered = []
            for name, values in model.cases.others.items():
                if name in model.cases.shown_only:
                    continue
                if folded(name) in excluded or (named is not None and folded(name) not in named):
                    continue
                features = next(
                    (known for other, same, known in seen if other == name and same.equals(values)), None
                )
                if features is None:
                    features, account = _features(
                        config, name, values, model.cases, None if named else restatements
                    )
                    seen.append((name, values, features))
                    accounts += [account] * (account not in accounts)
                offered += [features] * bool(features)
            spaces[model.name] = SliceSpace(offered, options.depth)
    return spaces, accounts


def _has_same_rows(first: Cases, second: Cases) -> bool:
    return first is second or (
        (first.frame, first.design.rows) == (second.frame, second.design.rows)
        and np.array_equal(first.places, second.places)  # type: ignore[arg-type]
    )


def _features(
    config: Config, name: str, values: Any, cases: Cases, restatements: Restatements | None
) -> tuple[list[Feature], SliceColumn]:
    """A column that the user names is searched whatever it restates."""
    column = read_column(name, values, config.missing_values)
    left_out = column.left_out or (restatements.restated_by(column) if restatements else None)
    features = [] if left_out else features_of(column, cases.design.count, config.min_group_size)
    if not (left_out or features):
        left_out = "rare" if column.use == "category" and len(column.labels) > 2 else "constant"
    return features, {"column": name, "used_as": None if left_out else column.use, "left_out": left_out}


def _refuse_if_too_large(config: Config, searches: Sequence[tuple[SliceSpace, int]]) -> None:
    tried = sum(space.size for space, _ in searches)
    counted = sum(space.tables * max(rows, _ROWS_WORTH_A_TABLE) for space, rows in searches)
    if tried > MOST_TRIED or counted > MOST_ROWS_COUNTED:
        raise FaultCode.OVER_LIMIT.at(
            config.at("slices"),
            f"the search would try {tried:,} slices and count {counted:,} rows, "
            f"and the limits are {MOST_TRIED:,} and {MOST_ROWS_COUNTED:,}. "
            "Lower slices.depth, or narrow slices.columns, slices.exclude or slices.metrics.",
        )


def _answers(model: MeasuredModel, metric: str, truth: Array, rows: Array | slice) -> Iterator[Answers]:
    for cases in model.each_repeat:
        assert cases.prediction is not None
        judged = cases.with_columns(truth=truth, prediction=cases.prediction[rows])
        assert judged.prediction is not None
        positive = model.context.positive
        trials = np.ones(len(truth), bool)
        if metric in ("fnr", "sensitivity", "fpr", "specificity"):
            trials = truth == (positive if metric in ("fnr", "sensitivity") else 1 - positive)
        elif metric in ("precision", "npv"):
            trials = judged.prediction == (positive if metric == "precision" else 1 - positive)
        yield trials, trials & is_wrong(judged)


def _failures(question: _Question) -> Failures:
    model, metric, pairing = question
    before, rows = pairing.rows if pairing and pairing.rows else (None, np.arange(model.cases.design.rows))
    truth, design = model.cases.truth[rows], model.cases.design.take(rows)
    sides = [list(_answers(model, metric, truth, rows))]
    if pairing and before is not None:
        sides.append(list(_answers(pairing.baseline, metric, truth, before)))
    (trials, errors), *others = [side[0] if len(side) == 1 else np.mean(side, axis=0) for side in sides]
    failed, fixed = errors, None
    if others:
        change = errors.astype(float) - others[0][1]
        failed, fixed = np.maximum(change, 0), np.maximum(-change, 0)
    refits = sides if any(len(side) > 1 for side in sides) else []
    failures = Failures(rows, trials, errors, failed, replace(design, stratum=None), fixed, refits)
    mass = design.powered(1)
    return failures.take((trials > 0) & (True if mass is None else mass > 0))


def _as_metric(key: str, errors: float, trials: float) -> float:
    """The numerator of a metric that counts either the errors or the rest."""
    return errors if key in ("fnr", "fpr", "error_rate") else trials - errors


def _search_row(question: _Question, searcher: Searcher, failures: Failures | None) -> SliceSearchRow:
    row: SliceSearchRow = {
        "model": question.model.name,
        "baseline": question.baseline,
        "metric": question.metric,
        "tried": 0,
        "value": None,
        "detectable": None,
        "skipped": None,
    }
    if failures is None:
        return {**row, "skipped": "unpaired"}
    if not (tried := searcher.space.size):
        return {**row, "skipped": "no_columns"}
    if failures.totals[0] < 2 * searcher.least:
        return {**row, "skipped": "few_cases"}
    errors, trials = (
        failures.weighed(each, failures.trials > 0) for each in (failures.errors, failures.trials)
    )
    detectable = failures.detectable((1 - searcher.level) / (tried * searcher.searches))
    return {
        **row,
        "tried": tried,
        "value": _as_metric(question.metric, errors, trials) / trials,
        "detectable": detectable,
    }


def _row(question: _Question, failures: Failures, found: Slice) -> SliceRow | None:
    """None for a slice that stands out only once the stronger ones are set aside."""
    inside = found.flags[failures.rows]
    fixed = 0 * failures.failed if failures.fixed is None else failures.fixed
    trials, errors, failed, mended = (
        np.array([failures.weighed(each, part) for part in (inside, ~inside)])
        for each in (failures.trials, failures.errors, failures.failed, fixed)
    )
    net = (failed - mended) / trials
    if not net[0] > max(net[1], 0):
        return None
    numerator, rest = (_as_metric(question.metric, errors[side], trials[side]) for side in (0, 1))
    before = [
        None
        if question.pairing is None
        else float(_as_metric(question.metric, errors[side] / trials[side] - net[side], 1))
        for side in (0, 1)
    ]
    return {
        "model": question.model.name,
        "baseline": question.baseline,
        "metric": question.metric,
        "conditions": found.conditions,
        "cases": round(question.model.cases.design.weighted(found.flags, 0).sum()),
        "numerator": amount(numerator),
        "denominator": amount(trials[0]),
        "value": float(numerator / trials[0]),
        "rest": float(rest / trials[1]),
        "baseline_value": before[0],
        "baseline_rest": before[1],
        "share_of_errors": float(failed[0] / failed.sum()),
        "p_adjusted": exp(found.log_p_adjusted),
    }

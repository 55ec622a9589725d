"""Searches the other columns for where each model is blind or weak, or got worse than the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from cmreport.analysis.comparing.pairing import Pairings
from cmreport.analysis.models.measured import MeasuredModel
from cmreport.analysis.slices.blind_spots import surprises_of
from cmreport.analysis.slices.columns import read_column
from cmreport.analysis.slices.features import Feature, features_of
from cmreport.analysis.slices.identifiers import identifies
from cmreport.analysis.slices.questions import (
    Question,
    blind_search_row,
    blind_spot_row,
    failures_of,
    is_mostly_unscored,
    search_row,
    slice_row,
    stands_out,
)
from cmreport.analysis.slices.restating import Restatements
from cmreport.analysis.slices.search import Searcher, SliceSpace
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


class _BlindSpots(NamedTuple):
    search: SliceSearchRow
    tried: SliceSpace
    untried: SliceSpace
    """The columns that give away the truth. Only their error rates are searched, with half of the budget."""
    found: list[tuple[float, SliceRow, Array]]
    """Each with the logarithm of its p-value, and its members."""
    flags: Array
    """The model's rows that lie in any."""


def search_slices(
    config: Config, models: Sequence[MeasuredModel], baseline: MeasuredModel, pairings: Pairings
) -> FoundSlices:
    found, options = FoundSlices(), config.slice_search
    current = [model for model in models if model.has_cases_today]
    if options is None or not current:
        return found
    metrics = _checked_metrics(config, options, baseline.context.task)
    questions = [Question(model, metric) for model in current for metric in metrics]
    questions += [
        Question(model, metric, pairings.of(baseline, model))
        for model in current
        if model is not baseline
        for metric in dict.fromkeys(_AGAINST_A_BASELINE.get(each, each) for each in metrics)
    ]
    spaces, found.columns = _spaces(config, options, current)
    asked = [each for each in questions if each.pairing is None or each.pairing.paired]
    _refuse_if_too_large(config, [(spaces[each.model.name], each.model.cases.design.rows) for each in asked])

    least, level = config.min_group_size, config.intervals.level
    blind = {
        model.name: spots
        for model in current
        if (spots := _blind_spots(model, metrics, Searcher(spaces[model.name], least, level, len(current))))
    }
    ranked = [each for spots in blind.values() for each in spots.found]
    for question in questions:
        searcher = Searcher(spaces[question.model.name], least, level, len(asked))
        failures = failures_of(question) if question in asked else None
        found.searches.append(search_row(question, searcher, failures))
        if failures is None or found.searches[-1]["skipped"]:
            continue
        rounds = [(searcher, failures, False)]
        if not question.pairing and (spots := blind.get(question.model.name)):
            rounds = [
                (replace(searcher, space=spots.untried, searches=2 * len(asked)), failures, False),
                (replace(searcher, space=spots.tried), failures.take(~spots.flags[failures.rows]), True),
            ]
        for searcher, among, was_tried in rounds:
            for each in searcher.slices(among):
                if stands_out(failures, each) and (row := slice_row(question, failures, each)):
                    if was_tried and not is_mostly_unscored(question.model, failures, each):
                        row["expected"] = True
                    ranked.append((each.log_p_adjusted, row, np.flatnonzero(each.flags)))
    found.searches += [spots.search for spots in blind.values()]
    ranked.sort(key=lambda each: ((False, None, True).index(each[1]["expected"]), each[0]))
    found.rows, found.members = [row for _, row, _ in ranked], [members for *_, members in ranked]
    return found


def _blind_spots(model: MeasuredModel, metrics: Sequence[str], searcher: Searcher) -> _BlindSpots | None:
    """None if the model cannot be searched for them."""
    if not searcher.space.size or not (surprises := surprises_of(model)):
        return None
    telling = [each for each in searcher.space.columns if any(map(surprises.is_told_by, each))]
    untried = replace(searcher.space, columns=telling)
    if telling:
        tried = replace(untried, columns=[each for each in searcher.space.columns if each not in telling])
        searcher = replace(searcher, space=tried, searches=2 * searcher.searches)
    if not searcher.space.size or surprises.totals[0] < 2 * searcher.least:
        return None
    found, flags = [], np.zeros(model.cases.design.rows, bool)
    for each in searcher.slices(surprises):
        if row := blind_spot_row(model, metrics, surprises, each, searcher.level):
            found.append((each.log_p_adjusted, row, np.flatnonzero(each.flags)))
            flags |= each.flags
    return _BlindSpots(blind_search_row(model, searcher, surprises), searcher.space, untried, found, flags)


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
                    accounts += [account] if account not in accounts else []
                offered += [features] if features else []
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
    """A column that the user names is searched whatever it restates or identifies."""
    column = read_column(name, values, config.missing_values)
    left_out = column.left_out
    if restatements and not left_out:
        left_out = restatements.restated_by(column) or ("identifying" if identifies(column) else None)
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

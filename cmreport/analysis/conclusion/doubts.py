"""What argues against a verdict in a model's favour."""

from collections.abc import Collection

from cmreport.results.conclusion import Unsettled
from cmreport.results.findings import VOIDING
from cmreport.results.index import ResultsIndex
from cmreport.results.notices import MINOR_NOTICES
from cmreport.results.rows import Comparison

_WORTH_A_WARNING = 0.05
_NO_OBJECTION = (
    *MINOR_NOTICES,
    "cases_added",
    "first_run",
    "joined_by_position",
    "missing_glyphs",
    "pictures_missing",
    "repeated_ids",
    "unpaired",
)
"""Notices that cast no doubt on a verdict."""


def are_unopposed(index: ResultsIndex, models: Collection[str]) -> bool:
    results = index.results
    return not (
        any(each["code"] not in _NO_OBJECTION for each in results.notices)
        or any((gate["status"], gate["reason"]) == ("skipped", "small_group") for gate in results.gates)
        or any(each["values"]["model"] in models or each["code"] in VOIDING for each in index.findings)
        or any(row["verdict"] == "worse" for model in models for row in _headline_rows(index, model))
        or any(unsettled(index, model) for model in models)
    )


def _headline_rows(index: ResultsIndex, model: str) -> list[Comparison]:
    pair = index.against_baseline.get(model)
    return [row for metric in index.headline if pair and (row := index.comparison(pair, metric.key))]


def unsettled(index: ResultsIndex, model: str) -> Unsettled | None:
    drops = []
    for row in _headline_rows(index, model):
        metric = index.catalogue[row["metric"]]
        if metric != index.primary and metric.style == "percent" and row["verdict"] == "inconclusive":
            drops.append(
                (min((end or 0) * metric.direction for end in (row["low"], row["high"])), metric.key)
            )
    change, key = min(drops, default=(0.0, ""))
    return {"metric": key, "drop": -change} if change < -_WORTH_A_WARNING else None

"""What argues against a verdict in a model's favour."""

from collections.abc import Collection

from cmreport.results.conclusion import Answer, AnswerShare, OpenGap, TradeOff, Unsettled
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
        only_class(index)
        or any(each["code"] not in _NO_OBJECTION for each in results.notices)
        or any((gate["status"], gate["reason"]) == ("skipped", "small_group") for gate in results.gates)
        or any(each["values"]["model"] in models or each["code"] in VOIDING for each in index.findings)
        or any(row["verdict"] == "worse" for model in models for row in _headline_rows(index, model))
        or any(unsettled(index, model) for model in models)
    )


def _headline_rows(index: ResultsIndex, model: str) -> list[Comparison]:
    return [row for metric in index.headline if (row := index.versus_baseline(model, metric.key))]


def unsettled(index: ResultsIndex, model: str) -> Unsettled | None:
    drops = []
    for row in _headline_rows(index, model):
        metric = index.catalogue[row["metric"]]
        if metric != index.primary and metric.style == "percent" and row["verdict"] == "inconclusive":
            worst = min((end or 0) * metric.direction for end in (row["low"], row["high"]))
            drops.append((worst, metric.key))
    change, key = min(drops, default=(0.0, ""))
    return {"metric": key, "drop": -change} if change < -_WORTH_A_WARNING else None


def mostly_missed(index: ResultsIndex) -> str | None:
    if len(index.models) > 1 or not index.task.has_positive or index.primary.uses_scores:
        return None
    for label, (key, _) in index.recalls.items():
        row = index.metric(index.focus, key)
        if row and key != index.primary.key and row["high"] is not None and row["high"] < 0.5:
            return label
    return None


def only_class(index: ResultsIndex) -> str | None:
    present = [label for label, size in index.class_sizes(index.focus).items() if size]
    return present[0] if len(present) == 1 and not index.task.has_labels else None


def open_gaps(index: ResultsIndex) -> list[OpenGap]:
    found = {tuple(values["group"]) for values in index.findings_of("disparity", "adverse_impact")}
    open_ones: list[OpenGap] = []
    for by in (each for each in index.groupings if each not in found and each not in index.periods):
        keys = index.task.error_rates or (index.primary.key,)
        if index.task.has_matrix and index.task.error_rates and index.is_protected(by):
            keys = (*keys, "precision")
        gaps = [
            (gap["high"], gap["metric"])
            for gap in index.results.gaps
            if (gap["model"], gap["class"], tuple(gap["by"])) == (index.focus, None, by)
            and gap["metric"] in keys
            and gap["high"] is not None
        ]
        widest, metric = max(gaps) if gaps else (None, None)
        open_ones.append({"by": list(by), "metric": metric, "gap": widest})
    return open_ones


def guessing(index: ResultsIndex, answer: Answer) -> AnswerShare | None:
    baseline = index.results.baseline
    if index.task.has_labels or not answer["leader"] or index.verdict_of(answer["leader"]) != "better":
        return None
    for label in index.results.classes if index.task.has_classes else ():
        given, true = (index.value(baseline, key, label) or 0 for key in ("selection_rate", "prevalence"))
        if max(0.5, 2 * true) < given < 1:
            return {"answer": label, "share": given}
    return None


def trade_off(index: ResultsIndex, answer: Answer) -> TradeOff | None:
    """The measure that most speaks against the answer or, if that names no winner, could settle it."""
    leader = answer["leader"]
    rows = [index.versus_baseline(leader, each.key) for each in index.measures if each != index.primary]
    verdict = index.verdict_of(leader) if leader else None
    for wanted in {"better": ["worse"], "worse": ["better"]}.get(verdict or "", ["worse", "better"]):
        for row in rows:
            if row and row["verdict"] == wanted:
                return {"metric": row["metric"], "verdict": wanted}
    return None

"""Where a model is weak, whatever the baseline does."""

from collections.abc import Iterator
from typing import Any

from cmreport.analysis.findings.search import Candidate, Ranged, Search, implied_cases, p_between
from cmreport.analysis.findings.trivial import best_constant
from cmreport.results.findings import finding
from cmreport.results.index import ResultsIndex
from cmreport.results.rows import MetricRow
from cmreport.stats.base import TOLERANCE
from cmreport.stats.metrics.registry import metric_of
from cmreport.stats.uncertainty.intervals import critical, wilson

LEAST_MISSED_CASES = 10
_EXAMPLES, _WIDE_GAP = 5, 0.1
_ONLY_IF_PROTECTED = {"precision", "selection_rate"}
_AS_ERROR_RATE = {"specificity": "fpr", "sensitivity": "fnr"}


def _ranged(row: MetricRow | None) -> Ranged | None:
    if row is None or row["value"] is None or row["low"] is None or row["high"] is None:
        return None
    return Ranged(row["value"], row["low"], row["high"])


def _sensitivities(index: ResultsIndex, model: str) -> dict[str, MetricRow]:
    """Of each class that the truth holds."""
    return {label: row for label, row in index.recall_rows(model).items() if row["denominator"]}


def _is_missed(index: ResultsIndex, row: MetricRow) -> bool:
    cases, ranged = (row["denominator"] or 0) / index.repeats(row["model"]), _ranged(row)
    if index.is_weighted:  # The denominator is then a sum of weights.
        cases = round(implied_cases(ranged, float(critical(index.results.level)))) if ranged else 0
    return row["value"] == 0 and cases >= LEAST_MISSED_CASES


def class_missed(index: ResultsIndex) -> Search:
    """Classes that a model never finds. Those that the baseline's test set lacked come first."""
    found, tested_before = [], _sensitivities(index, index.results.baseline)
    for model in index.current:
        missed = {label: row for label, row in _sensitivities(index, model).items() if _is_missed(index, row)}
        largest_first = sorted(missed, key=lambda label: -(missed[label]["denominator"] or 0))
        for is_new in (True, False):
            if labels := [label for label in largest_first if (label not in tested_before) == is_new]:
                values = {"classes": labels[:_EXAMPLES], "count": len(labels), "is_new": is_new}
                found.append(Candidate(finding("class_missed", model=model, **values)))
    return Search(found)


def weak_class(index: ResultsIndex) -> Search:
    """The class that the focus finds least often, if its gap to the rest is large and more than chance."""
    rows = _sensitivities(index, index.focus)
    shares = {label: share for label, row in rows.items() if (share := _ranged(row))}
    if len(shares) < 2:
        return Search([])
    level, found = index.results.level, []
    z = float(critical(level))
    sizes = {label: implied_cases(share, z) for label, share in shares.items()}
    hits, cases = (sum(rows[label][key] or 0 for label in shares) for key in ("numerator", "denominator"))
    size = sum(sizes.values())
    for label in sorted(shares, key=lambda label: shares[label].high):
        row, share = rows[label], shares[label]
        rest = min(max((hits - (row["numerator"] or 0)) / (cases - (row["denominator"] or 0)), 0), 1)
        is_far_below = rest - share.value >= _WIDE_GAP or 1 - share.value >= 2 * (1 - rest)
        if share.high < rest and is_far_below and not _is_missed(index, row):
            others = Ranged(rest, *map(float, wilson(rest, size - sizes[label], z)))  # type: ignore[arg-type]
            values = {"model": index.focus, "class": label, "value": share.value, "rest": rest}
            values |= index.commonest_mistake(index.focus, label)
            p_value = p_between(share, others, level, are_shares=True) / 2
            found.append(Candidate(finding("weak_class", **values), p_value, "weakest"))
    return Search(found, len(shares))


def no_better_than_trivial(index: ResultsIndex) -> Search:
    """The interval of the primary metric does not clear what the best constant answer would score.

    A constant answer is perfect on some metrics, such as sensitivity. Balanced accuracy stands in for those.
    """
    found = []
    for model in index.current:
        metric = index.primary
        constant = best_constant(index, model, metric)
        if constant and abs(constant.value - metric.bounds[metric.direction > 0]) < TOLERANCE:
            metric = metric_of("balanced_accuracy")
            constant = best_constant(index, model, metric)
        own = _ranged(index.metric(model, metric.key))
        has_one_class = index.task.has_matrix and len(_sensitivities(index, model)) < 2
        if own is None or constant is None or has_one_class:
            continue
        if min(metric.direction * (end - constant.value) for end in (own.low, own.high)) <= 0:
            values = {
                "metric": metric.key,
                **own._asdict(),
                "trivial": constant.value,
                "answer": constant.answer,
            }
            found.append(Candidate(finding("no_better_than_trivial", model=model, **values)))
    return Search(found)


def disparity(index: ResultsIndex) -> Search:
    """In each grouping, the group that differs most clearly from its reference, for the focus.

    Where groups lie on both sides of the reference, one that fares worse wins unless it is far less clear.
    """
    tiers = _tiers(index)
    source = _stored_disparities if index.results.disparities else _against_largest
    rows: list[dict[str, Any]] = []
    only_if_protected = _ONLY_IF_PROTECTED - {index.primary.key}
    for row in source(index, list(tiers)):
        by = tuple(row["group"])
        is_protected = index.is_protected(by)
        if by not in index.periods and (is_protected or row["metric"] not in only_if_protected):
            rows.append(row | {"protected": is_protected})
    clearest: dict[Any, float] = {}
    for row in sorted(rows, key=lambda row: row["p_value"]):
        clearest.setdefault((row["metric"], *row["group"]), row["p_value"])

    def rank(row: dict[str, Any]) -> tuple[float, ...]:
        gain = (row["value"] - row["reference_value"]) * (index.catalogue[row["metric"]].direction or 1)
        clarity = clearest[row["metric"], *row["group"]], row["p_value"] ** (2 if gain < 0 else 1), -abs(gain)
        return not row["protected"], tiers[row["metric"]], len(row["group"]), *clarity

    found = [
        Candidate(finding("disparity", **row), row["p_value"], tuple(row["group"]))
        for row in sorted(rows, key=rank)
    ]
    return Search(found, len(rows))


def _tiers(index: ResultsIndex) -> dict[str, int]:
    """The metrics to compare, lowest tier first.

    A primary metric that needs no threshold leads. Next are the error rates, since the others move with
    prevalence, and of those first the one that the primary metric measures.
    """
    if not index.task.error_rates or index.primary.uses_scores:
        tiers = {index.primary.key: -1}
    else:
        tiers = {_AS_ERROR_RATE.get(index.primary.key, index.primary.key): 2}
    if index.task.error_rates:
        tiers |= {key: int(key not in tiers) for key in index.task.error_rates}
        tiers = {"precision": 3, "selection_rate": 4} | tiers
    return tiers


def _stored_disparities(index: ResultsIndex, keys: list[str]) -> Iterator[dict[str, Any]]:
    kept = "model", "metric", "group", "reference", "value", "reference_value", "low", "high", "p_value"
    for row in index.results.disparities:
        is_wanted = (row["model"], row["class"]) == (index.focus, None) and row["metric"] in keys
        if is_wanted and row["p_value"] is not None:
            yield {key: row[key] for key in kept}  # type: ignore[literal-required]


def _against_largest(index: ResultsIndex, keys: list[str]) -> Iterator[dict[str, Any]]:
    """The same rows for results stored without `disparities`, from each group's own interval."""
    for by, groups in index.groupings.items():
        reference = index.reference(index.focus, by)
        for key, group in ((key, group) for key in keys for group in groups if group != reference):
            rows = [index.metric(index.focus, key, None, each) for each in (group, reference)]
            own, other = map(_ranged, rows)
            if own and other and not any(row and row["small"] for row in rows):
                p_value = p_between(own, other, index.results.level, index.catalogue[key].style == "percent")
                place = {"model": index.focus, "metric": key, "group": group, "reference": reference}
                values = {"value": own.value, "reference_value": other.value, "low": None, "high": None}
                yield {**place, **values, "p_value": p_value}

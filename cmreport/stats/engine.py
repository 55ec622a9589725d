"""Runs any set of metrics over a sample or a pair. It knows no metric by name."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import isnan, nan
from typing import Any

import numpy as np

from cmreport.stats.base import Difference, Estimate
from cmreport.stats.metric import Metric
from cmreport.stats.overall_estimators import Pooled, compare_pooled, estimate_pooled
from cmreport.stats.registry import METRICS
from cmreport.stats.sample import Pair, Sample

Key = tuple[str, int | None]
"""A metric and a class code, which is None for an overall value and for a binary task's positive class."""


def applicable(*samples: Sample) -> list[Metric]:
    """The metrics that all of these samples have."""
    return [
        metric
        for metric in METRICS.values()
        if all(
            metric.applies(each.setting, None if each.scores is None else each.score_type) for each in samples
        )
    ]


def measure(sample: Sample, metrics: Sequence[Metric], by_class: bool = True) -> dict[Key, Estimate]:
    found = _run(sample, [sample], metrics, by_class, "estimate", estimate_pooled)
    return {
        (metric.key, code): _tidy_estimate(each, metric, sample.design.known) for metric, code, each in found
    }


def compare(
    pair: Pair, metrics: Sequence[Metric], by_class: bool = True, tie_break: bool = False
) -> dict[Key, Difference]:
    """Differences for the values that both models have.

    The two are always drawn in an order that follows from their counts, so that swapping them mirrors
    every result exactly. Where the counts are equal, `tie_break` must flip with the swap.
    """
    baseline_counts, model_counts = _signature(pair.baseline), _signature(pair.model)
    swap = tie_break if baseline_counts == model_counts else model_counts < baseline_counts
    if swap:
        pair = Pair(pair.model, pair.baseline, -pair.null, pair.paired)
    if not pair.paired:
        pair = replace(pair, model=replace(pair.model, stream=1))
    known = pair.baseline.design.known and pair.model.design.known
    found = _run(pair, [pair.baseline, pair.model], metrics, by_class, "compare", compare_pooled)
    return {
        (metric.key, code): _tidy_difference(each.mirrored() if swap else each, metric, known)
        for metric, code, each in found
        if not isnan(each.value)
    }


def _signature(sample: Sample) -> bytes:
    order = slice(None) if sample.setting.task == "binary" else sample.setting.by_name
    cases = sample.tally.cases[order]
    return cases[cases[:, 1:].any(axis=1)].astype(np.int64).tobytes() + str(sample.design.total(0)).encode()


def _run(
    subject: Sample | Pair,
    samples: list[Sample],
    metrics: Sequence[Metric],
    by_class: bool,
    step: str,
    pooled_step: Callable[[Sequence[Pooled], Any], Sequence[Any]],
) -> Iterator[tuple[Metric, int | None, Any]]:
    """Call the method named `step` on each metric's estimators: overall values first, then class by class."""
    setting = samples[0].setting
    overall: dict[str, Any] = {}
    pooled: dict[str, Pooled] = {}
    for metric in metrics:
        estimator = metric.overall(setting)
        if isinstance(estimator, Pooled):
            estimator = estimator.as_proportion(*samples) or estimator
        if isinstance(estimator, Pooled):
            pooled[metric.key] = estimator
        elif estimator is not None:
            overall[metric.key] = getattr(estimator, step)(subject)
    if pooled:
        overall.update(zip(pooled, pooled_step(list(pooled.values()), subject), strict=True))
    yield from ((metric, None, overall[metric.key]) for metric in metrics if metric.key in overall)

    is_binary = setting.task == "binary"
    per_class = [metric for metric in metrics if metric.by_class(setting) and (by_class or is_binary)]
    start = 0
    for block in subject.blocks() if per_class else ():
        columns = [getattr(metric.per_class, step)(block) for metric in per_class]
        for code, row in enumerate(zip(*columns, strict=True), start):
            yield from (
                (metric, None if is_binary else code, each)
                for metric, each in zip(per_class, row, strict=True)
            )
        start += len(columns[0])


def _tidy_estimate(estimate: Estimate, metric: Metric, design_is_known: bool) -> Estimate:
    """Keep an interval within the metric's range and around its value; give a reason for each gap."""
    value, low, high, method, undefined, no_interval, *counts = estimate
    if isnan(value):
        return Estimate(nan, nan, nan, None, undefined or "zero_denominator", None, *counts)
    floor, ceiling = metric.bounds
    value = min(max(value, floor), ceiling) if floor - 1e-9 < value < ceiling + 1e-9 else value
    low, high = min(max(low, floor), value), max(min(high, ceiling), value)
    if design_is_known and high > low:
        return Estimate(value, low, high, method, None, None, *counts)
    return Estimate(
        value, nan, nan, None, None, _why_no_interval(no_interval, low == high, design_is_known), *counts
    )


def _tidy_difference(difference: Difference, metric: Metric, design_is_known: bool) -> Difference:
    value, low, high, p_value, method, no_interval, *counts = difference
    widest = metric.bounds[1] - metric.bounds[0]
    if design_is_known and high > low and not isnan(p_value):
        return Difference(
            value,
            max(low, min(-widest, value)),
            min(high, max(widest, value)),
            p_value,
            method,
            None,
            *counts,
        )
    return Difference(
        value, nan, nan, nan, None, _why_no_interval(no_interval, low == high, design_is_known), *counts
    )


def _why_no_interval(reason: str | None, is_flat: bool, design_is_known: bool) -> str:
    if not design_is_known:
        return "design_unknown"
    return reason or ("zero_variance" if is_flat else "too_few_clusters")

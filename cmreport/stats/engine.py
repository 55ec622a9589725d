"""Runs any set of metrics over a sample or a pair. It knows no metric by name."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import isnan, nan
from typing import Any, Literal, NamedTuple

import numpy as np

from cmreport.stats.base import Difference, Estimate
from cmreport.stats.bootstrap import can_resample, resampled_differences, resampled_estimates
from cmreport.stats.estimators.protocol import Estimator, by_family
from cmreport.stats.estimators.score_averages import rank_once
from cmreport.stats.metrics.declaration import Key, Metric
from cmreport.stats.sample import Pair, Reading, Sample


class _Work(NamedTuple):
    """What differs between estimating one model's values, comparing two models', and the bare values."""

    method: Literal["estimate_all", "compare_all", "value_all"]
    resampled: Callable[[Any, Sequence[Metric], bool, dict[Key, Any]], dict[Key, Any]] | None = None


def values(sample: Sample, metrics: Sequence[Metric], by_class: bool) -> dict[Key, float]:
    """As `measure` gives them, but without the cost of their intervals."""
    return {key: value for key, _, value in _run(sample, metrics, by_class, _Work("value_all"))}


def measure(sample: Sample, metrics: Sequence[Metric], by_class: bool = True) -> dict[Key, Estimate]:
    found = _run(sample, metrics, by_class, _Work("estimate_all", resampled_estimates))
    return {key: tidy_estimate(each, metric, sample.design.known) for key, metric, each in found}


def compare(
    pair: Pair, metrics: Sequence[Metric], by_class: bool = True, tie_break: bool = False
) -> dict[Key, Difference]:
    """Differences for the values that both models have.

    The two are always drawn in an order that follows from their counts, so that swapping them mirrors
    every result exactly. Where the counts are equal, `tie_break` must flip with the swap.
    """
    swap = is_swapped(pair, tie_break)
    if swap:
        pair = Pair(pair.model, pair.baseline, -pair.null, pair.paired)
    if not pair.paired:
        pair = replace(pair, model=replace(pair.model, stream=1))
    known = pair.baseline.design.known and pair.model.design.known
    return {
        key: tidy_difference(each.mirrored() if swap else each, metric, known)
        for key, metric, each in _run(pair, metrics, by_class, _Work("compare_all", resampled_differences))
        if not isnan(each.value)
    }


def is_swapped(pair: Pair, tie_break: bool) -> bool:
    """Whether the model is drawn before the baseline: see `compare`."""
    baseline, model = (each.remember(_signature, partial(_signature, each)) for each in _samples(pair))
    return tie_break if baseline == model else model < baseline


def _signature(sample: Sample) -> bytes:
    order = slice(None) if sample.context.has_one_table else sample.context.by_name
    cases = sample.tally.cases[order]
    return cases[cases[:, 1:].any(axis=1)].astype(np.int64).tobytes() + str(sample.design.total(0)).encode()


def _samples(subject: Sample | Pair) -> list[Sample]:
    return [subject] if isinstance(subject, Sample) else [subject.baseline, subject.model]


def _run(
    subject: Sample | Pair, metrics: Sequence[Metric], by_class: bool, work: _Work
) -> Iterator[tuple[Key, Metric, Any]]:
    """Overall values first, then class by class, each in the order of `metrics`."""
    samples = _samples(subject)
    found: dict[Key, Any] = {}
    context = samples[0].context
    # One confidence for each case says nothing of a single class.
    has_class_scores = all(each.score_type != "confidence" for each in samples)
    by_reading: dict[tuple[Reading, bool], list[Metric]] = {}
    for metric in metrics:
        differs = any(each.changes_when_read(metric.reads) for each in samples)
        in_classes = by_class and (has_class_scores or not metric.uses_scores)
        by_reading.setdefault((metric.reads if differs else "as_given", in_classes), []).append(metric)
    for (reading, in_classes), alike in by_reading.items():
        read = subject.read(reading)
        usual = _results(read, alike, in_classes, work)
        is_resampled = context.resamples and all(can_resample(each.design) for each in samples)
        found |= work.resampled(read, alike, in_classes, usual) if work.resampled and is_resampled else usual
    for code in sorted({code for _, code in found}, key=lambda code: -1 if code is None else code):
        keyed = (((metric.key, code), metric) for metric in metrics)
        yield from ((key, metric, found[key]) for key, metric in keyed if key in found)


def _results(
    subject: Sample | Pair, metrics: Sequence[Metric], by_class: bool, work: _Work
) -> dict[Key, Any]:
    samples = _samples(subject)
    context = samples[0].context
    overall = {each.key: found.suited_to(samples) for each in metrics if (found := each.overall(context))}
    of_tables = metrics if by_class or context.has_one_table else []
    per_class = {each.key: found for each in of_tables if (found := each.by_class(context))}
    if not context.has_one_table:
        for sample in samples:
            rank_once(sample, [*overall.values(), *per_class.values()])

    def run(estimators: dict[str, Estimator], block: Any, codes: Sequence[int | None]) -> None:
        for family, named in by_family(estimators).items():
            columns = getattr(family, work.method)(list(named.values()), block)
            for key, column in zip(named, columns, strict=True):
                results.update(zip(((key, code) for code in codes), column, strict=True))

    results: dict[Key, Any] = {}
    run(overall, subject.whole, [None])
    for block in subject.blocks() if per_class else ():
        run(per_class, block, [None] if context.has_one_table else block.tables)
    return results


def tidy_estimate(estimate: Estimate, metric: Metric, design_is_known: bool) -> Estimate:
    """Keep an interval within the metric's range and around its value; give a reason for each gap."""
    value, low, high, method, undefined, no_interval, *counts = estimate
    if isnan(value):
        return Estimate(nan, nan, nan, None, undefined or "zero_denominator", None, *counts)
    floor, ceiling = metric.bounds
    if design_is_known and floor <= low < value < high <= ceiling and not (undefined or no_interval):
        return estimate
    value = min(max(value, floor), ceiling) if floor - 1e-9 < value < ceiling + 1e-9 else value
    low, high = min(max(low, floor), value), max(min(high, ceiling), value)
    if design_is_known and high > low:
        return Estimate(value, low, high, method, None, None, *counts)
    return Estimate(
        value, nan, nan, None, None, _why_no_interval(no_interval, low == high, design_is_known), *counts
    )


def tidy_difference(difference: Difference, metric: Metric, design_is_known: bool) -> Difference:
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

"""Runs any set of metrics over a sample or a pair. It knows no metric by name."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import isnan, nan
from typing import Any

from cmreport.stats.base import Array, Difference, Estimate
from cmreport.stats.batches import can_stack, stacked_results
from cmreport.stats.bootstrap import with_bootstrap
from cmreport.stats.estimators.of_all_classes import Hits
from cmreport.stats.estimators.protocol import Work, run_by_family
from cmreport.stats.estimators.score_averages import rank_once
from cmreport.stats.metrics.declaration import Estimators, Key, Metric
from cmreport.stats.pair import Pair
from cmreport.stats.sample import Sample


def values(sample: Sample, metrics: Sequence[Metric], by_class: bool) -> dict[Key, float]:
    """As `measure` gives them, but without the cost of their intervals."""
    return {key: value for key, _, value in next(_run_all([sample], metrics, by_class, "value_all"))}


def measure(sample: Sample, metrics: Sequence[Metric], by_class: bool = True) -> dict[Key, Estimate]:
    return measure_all([sample], metrics, by_class)[0]


def compare(pair: Pair, metrics: Sequence[Metric], by_class: bool = True) -> dict[Key, Difference]:
    """Differences for the values that both models have."""
    return compare_all([pair], metrics, by_class)[0]


def measure_share(flags: Array, sample: Sample, metric: Metric) -> Estimate:
    """For a metric that rests on more than one sample: the share of this one's rows that are flagged."""
    return tidy_estimate(Hits(lambda _: flags).estimate(sample), metric, sample.design.known)


def measure_all(
    samples: Sequence[Sample], metrics: Sequence[Metric], by_class: bool
) -> list[dict[Key, Estimate]]:
    """`measure` for each of these samples, which share a context. Many are faster together."""
    found = []
    for sample, own in zip(samples, _run_all(samples, metrics, by_class, "estimate_all"), strict=True):
        found.append({key: tidy_estimate(each, metric, sample.design.known) for key, metric, each in own})
        if len(samples) > 1:
            sample.shed_rankings()
    return found


def compare_all(
    pairs: Sequence[Pair], metrics: Sequence[Metric], by_class: bool
) -> list[dict[Key, Difference]]:
    """`compare` for each of these pairs, which share a context."""
    if len(pairs) > 1 and not all(map(can_stack, pairs)):  # One at a time, so that its copies are freed.
        return [compare(pair, metrics, by_class) for pair in pairs]
    ordered, found = [pair.in_drawing_order() for pair in pairs], []
    for pair, own in zip(pairs, _run_all(ordered, metrics, by_class, "compare_all"), strict=True):
        known = pair.baseline.design.known and pair.model.design.known
        found.append(
            {
                key: tidy_difference(each.mirrored() if pair.is_swapped else each, metric, known)
                for key, metric, each in own
                if not isnan(each.value)
            }
        )
    return found


def _run_all(
    subjects: Sequence[Sample | Pair], metrics: Sequence[Metric], by_class: bool, work: Work
) -> Iterator[list[tuple[Key, Metric, Any]]]:
    """For each subject: overall values first, then class by class, each in the order of `metrics`."""
    if not subjects:
        return
    context = subjects[0].context
    overall = {metric: each for metric in metrics if (each := metric.overall(context))}
    of_tables = metrics if by_class or context.has_one_table else []
    per_class = {metric: each for metric in of_tables if (each := metric.by_class(context))}
    found: list[dict[Key, Any]] = [{} for _ in subjects]
    if per_class and len(subjects) > 1 and all(map(can_stack, subjects)):
        of_counts = {metric: per_class.pop(metric) for metric in list(per_class) if metric.count_formula}
        for metric, column in stacked_results(subjects, of_counts, work):
            for (own, code), each in zip(product(found, context.key_codes), column, strict=True):
                own[metric.key, code] = each
    for subject, own in zip(subjects, found, strict=True):
        if overall or per_class:
            own |= _run(subject, overall, per_class, work)
        codes = sorted({code for _, code in own}, key=lambda code: -1 if code is None else code)
        yield [
            (key, metric, own[key])
            for code in codes
            for metric in metrics
            if (key := (metric.key, code)) in own
        ]


def _run(subject: Sample | Pair, overall: Estimators, per_class: Estimators, work: Work) -> dict[Key, Any]:
    """Metrics that read the answers alike are run together."""
    if any(each.score_type == "confidence" for each in subject.samples):
        # One confidence for each case says nothing of a single class.
        per_class = {metric: each for metric, each in per_class.items() if not metric.uses_scores}
    readings = {metric: metric.reading_of(subject.samples) for metric in (*overall, *per_class)}
    found: dict[Key, Any] = {}
    for reading in dict.fromkeys(readings.values()):
        read = subject if reading == "as_given" else subject.read(reading)
        of_whole, of_classes = (
            {metric: each for metric, each in estimators.items() if readings[metric] == reading}
            for estimators in (overall, per_class)
        )
        usual = _results(read, of_whole, of_classes, work)
        found |= usual if work == "value_all" else with_bootstrap(usual, read, of_whole, of_classes)
    return found


def _results(
    subject: Sample | Pair, overall: Estimators, per_class: Estimators, work: Work
) -> dict[Key, Any]:
    context, size = subject.context, subject.tables_per_block
    overall = {metric: each.suited_to(subject.samples) for metric, each in overall.items()}
    if not context.has_one_table:
        for sample in subject.samples:
            rank_once(sample, [*overall.values(), *per_class.values()])
    of_whole = run_by_family(overall, work, subject.block(range(1)))
    found: dict[Key, Any] = {(metric.key, None): each for metric, (each,) in of_whole.items()}
    for start in range(0, context.tables if per_class else 0, size):
        block = subject.block(range(context.tables)[start : start + size])
        for metric, column in run_by_family(per_class, work, block).items():
            keys = ((metric.key, context.key_codes[table]) for table in block.tables)
            found.update(zip(keys, column, strict=True))
    return found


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
    reason = _why_no_interval(no_interval, low == high, design_is_known)
    return Estimate(value, nan, nan, None, None, reason, *counts)


def tidy_difference(difference: Difference, metric: Metric, design_is_known: bool) -> Difference:
    value, low, high, p_value, method, no_interval, *counts = difference
    if design_is_known and high > low and not isnan(p_value):
        low, high = max(low, min(-metric.width, value)), min(high, max(metric.width, value))
        return Difference(value, low, high, p_value, method, None, *counts)
    reason = _why_no_interval(no_interval, low == high, design_is_known)
    return Difference(value, nan, nan, nan, None, reason, *counts)


def _why_no_interval(reason: str | None, is_flat: bool, design_is_known: bool) -> str:
    if not design_is_known:
        return "design_unknown"
    return reason or ("zero_variance" if is_flat else "too_few_clusters")

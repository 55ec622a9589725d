"""Measures and compares models by the method that their repeats or folds call for."""

from collections.abc import Sequence

from cmreport.stats.base import Difference, Estimate
from cmreport.stats.engine import compare_all, measure_share, tidy_difference
from cmreport.stats.estimators.of_all_classes import Hits
from cmreport.stats.metrics.declaration import Metric
from cmreport.stats.metrics.registry import CONSISTENCY
from cmreport.stats.pair import Pair
from cmreport.stats.repeats.few_errors import allowing_for_unseen_errors
from cmreport.stats.repeats.folds import compare_folds, measure_folds
from cmreport.stats.repeats.means import (
    Measurements,
    Series,
    SeriesPair,
    compare_repeats,
    measure_each,
    measure_repeats,
)


def measure_series(series: Series, metrics: Sequence[Metric], by_class: bool) -> Measurements[Estimate]:
    measured = _measure(series, metrics, by_class)
    found = allowing_for_unseen_errors(
        measured.found, series, metrics, lambda other, wanted: _measure(other, wanted, by_class).found
    )
    return measured._replace(found=found)


def _measure(series: Series, metrics: Sequence[Metric], by_class: bool) -> Measurements[Estimate]:
    usual = _usual(metrics)
    measured = (measure_folds if series.folds else measure_repeats)(series, usual, by_class)
    if series.consistent is not None and len(usual) < len(metrics):
        measured.found[CONSISTENCY.key, None] = measure_share(
            series.consistent, series.samples[0], CONSISTENCY
        )
    return measured


def compare_series(pair: SeriesPair, metrics: Sequence[Metric], by_class: bool) -> Measurements[Difference]:
    baseline, model = pair.baseline, pair.model
    usual = _usual(metrics)
    measured = (compare_folds if baseline.folds or model.folds else compare_repeats)(pair, usual, by_class)
    before, after = baseline.consistent, model.consistent
    if before is not None and after is not None and len(usual) < len(metrics):
        samples = Pair(baseline.samples[0], model.samples[0], pair.null, pair.paired)
        difference = Hits(lambda sample: after if sample is samples.model else before).compare(samples)
        is_known = baseline.design.known and model.design.known
        measured.found[CONSISTENCY.key, None] = tidy_difference(difference, CONSISTENCY, is_known)
    return measured


def measure_many(
    series: Sequence[Series], metrics: Sequence[Metric], by_class: bool
) -> list[Measurements[Estimate]]:
    """`measure_series` for each. Many small ones, such as a model's groups, are faster together."""
    measure_each([sample for each in series for sample in each.samples], _usual(metrics), by_class)
    return [measure_series(each, metrics, by_class) for each in series]


def compare_many(
    pairs: Sequence[SeriesPair], metrics: Sequence[Metric], by_class: bool
) -> list[Measurements[Difference]]:
    if not all(each.baseline.is_single and each.model.is_single for each in pairs):
        return [compare_series(each, metrics, by_class) for each in pairs]
    found = compare_all([each.pairs[0] for each in pairs], metrics, by_class)
    return [Measurements(each, {}) for each in found]


def _usual(metrics: Sequence[Metric]) -> list[Metric]:
    return [metric for metric in metrics if metric is not CONSISTENCY]

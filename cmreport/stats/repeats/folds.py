"""Cross-validation: Nadeau and Bengio's corrected t over the folds' values, or their paired differences."""

from collections.abc import Sequence
from dataclasses import replace
from math import isnan, nan

import numpy as np

from cmreport.stats import engine
from cmreport.stats.base import Array, Difference, Estimate
from cmreport.stats.design import is_same_partition
from cmreport.stats.metrics.declaration import Key, Metric
from cmreport.stats.repeats.means import (
    Found,
    Measurements,
    Series,
    SeriesPair,
    compare_repeats,
    measure_repeats,
    tested_difference,
    values_of,
    with_interval,
)
from cmreport.stats.repeats.variance_parts import VarianceSources
from cmreport.stats.sample import Sample
from cmreport.stats.uncertainty.differences import from_intervals
from cmreport.stats.uncertainty.intervals import NEGLIGIBLE_ERROR, critical, two_sided_p

CORRECTED, POOLED = "nadeau_bengio", "pooled_folds"
_LEAST_SHARE_OF_POOLED_WIDTH = 1 / 3


def fold_values(series: Series, metrics: Sequence[Metric], by_class: bool, keys: Sequence[Key]) -> Array:
    """Keys × repeats × folds, with NaN where a fold cannot give the value."""
    assert series.folds is not None
    found = [
        _by_fold(sample, codes, series.fold_count, metrics, by_class)
        for sample, codes in zip(series.samples, series.folds, strict=True)
    ]
    values = [[[fold.get(key, nan) for fold in repeat] for repeat in found] for key in keys]
    return np.array(values).reshape(len(keys), len(found), series.fold_count)


def _by_fold(
    sample: Sample, codes: Array, folds: int, metrics: Sequence[Metric], by_class: bool
) -> list[dict[Key, float]]:
    def values() -> list[dict[Key, float]]:
        # Clusters and strata change no value, and their intervals are slow.
        plain = replace(
            sample,
            design=replace(sample.design, cluster=None, stratum=None),
            context=replace(sample.context, resamples=None),
        )
        members = (np.flatnonzero(codes == fold) for fold in range(folds))
        return [engine.values(plain.take(rows), metrics, by_class) if len(rows) else {} for rows in members]

    asked = ("folds", by_class or sample.context.has_one_table, codes.tobytes(), *metrics)
    return sample.memory.recall(asked, values)


def _corrected(values: Array) -> tuple[list[float], list[float], int]:
    """Each key's mean and standard error, and their degrees of freedom."""
    _, repeats, folds = values.shape
    variance = values.var(axis=(1, 2), ddof=1) * (1 / (repeats * folds) + 1 / (folds - 1))
    return values.mean(axis=(1, 2)).tolist(), np.sqrt(variance).tolist(), repeats * folds - 1


def _agree_by_luck(half_width: float, pooled: Estimate | Difference) -> bool:
    """Whether the folds agree far better than their cases could promise. The pooled interval then serves.

    One error in each of five folds of 35 or 36 cases would give an accuracy of 97.1% to 97.3%.
    """
    return 2 * half_width < _LEAST_SHARE_OF_POOLED_WIDTH * (pooled.high - pooled.low)


def _as_pooled(found: Found) -> Found:
    return found._replace(method=POOLED) if found.method else found


def _cases_only(series: Series) -> Series:
    """Repeats of cross-validation share their training cases, so their spread says little."""
    return replace(series, kind="resampled")


def _is_clustered(series: Series) -> bool:
    """If so the pooled interval is a floor, since the folds' spread misses clusters that span folds."""
    return series.design.cluster is not None


def measure_folds(series: Series, metrics: Sequence[Metric], by_class: bool) -> Measurements[Estimate]:
    pooled, variances, *_ = measure_repeats(_cases_only(series), metrics, by_class)
    if series.leaves_one_out:
        return Measurements({key: _as_pooled(each) for key, each in pooled.items()}, variances)
    means, errors, freedom = _corrected(fold_values(series, metrics, by_class, list(pooled)))
    t = float(critical(series.level, freedom))
    by_key, found = {metric.key: metric for metric in metrics}, {}
    for (key, whole), value, error in zip(pooled.items(), means, errors, strict=True):
        if not error > NEGLIGIBLE_ERROR or isnan(whole.value):
            found[key] = _as_pooled(whole)
        elif whole.no_interval not in (None, "zero_variance"):
            found[key] = whole._replace(value=value)
        else:
            is_lucky = _agree_by_luck(t * error, whole)
            down, up = _arms(t * error, whole, is_lucky or _is_clustered(series))
            estimator = by_key[key[0]].per_class
            if estimator and estimator.is_flattered_by_few_cases and whole.method:
                # Small folds flatter a ratio or a curve's best point, so the pooled interval must lie within.
                down, up = max(down, value - whole.low), max(up, whole.high - value)
            floor, ceiling = by_key[key[0]].bounds
            ends = max(value - down, floor), min(value + up, ceiling)
            found[key] = with_interval(whole._replace(value=value), *ends, POOLED if is_lucky else CORRECTED)
            if not is_lucky:
                variances[key] = VarianceSources(error**2, freedom=freedom)
    return Measurements(found, variances)


def _arms(half_width: float, pooled: Estimate | Difference, at_least_pooled: bool) -> tuple[float, float]:
    """How far the interval reaches down and up."""
    if not at_least_pooled or pooled.no_interval:
        return half_width, half_width
    return max(half_width, pooled.value - pooled.low), max(half_width, pooled.high - pooled.value)


def compare_folds(pair: SeriesPair, metrics: Sequence[Metric], by_class: bool) -> Measurements[Difference]:
    if (aligned := _fold_by_fold(pair)) is None:
        return _compare_apart(pair, metrics, by_class)
    whole_pair = replace(pair, baseline=_cases_only(pair.baseline), model=_cases_only(pair.model))
    pooled, variances, *_ = compare_repeats(whole_pair, metrics, by_class)
    if pair.baseline.leaves_one_out or pair.model.leaves_one_out:
        return Measurements({key: _as_pooled(each) for key, each in pooled.items()}, variances)
    before, after = (fold_values(each, metrics, by_class, list(pooled)) for each in aligned)
    means, errors, freedom = _corrected(after - before)
    t, found = float(critical(pair.model.level, freedom)), {}
    is_clustered, widths = _is_clustered(pair.model), {metric.key: metric.width for metric in metrics}
    for (key, whole), value, error in zip(pooled.items(), means, errors, strict=True):
        if not error > NEGLIGIBLE_ERROR:
            found[key] = _as_pooled(whole)
        elif whole.no_interval not in (None, "zero_variance"):
            found[key] = whole._replace(value=value)
        else:
            p_value = float(two_sided_p((value - pair.null) / error, freedom))
            is_lucky = _agree_by_luck(t * error, whole)
            down, up = _arms(t * error, whole, is_lucky or is_clustered)
            if (widened := down if value > pair.null else up) > t * error:
                p_value = float(two_sided_p(t * (value - pair.null) / widened, freedom))
            p_value, method = (max(p_value, whole.p_value), POOLED) if is_lucky else (p_value, CORRECTED)
            found[key] = tested_difference(value, down, up, p_value, method, widths[key[0]])
            variances[key] = VarianceSources((max(down, up) / t) ** 2, freedom=freedom)
    of_all_cases = values_of(pair.model.samples, metrics, by_class, list(pooled)).mean(axis=1)
    own = np.where(np.array(errors) > NEGLIGIBLE_ERROR, after.mean(axis=(1, 2)), of_all_cases)
    return Measurements(found, variances, dict(zip(pooled, own.tolist(), strict=True)))


def _fold_by_fold(pair: SeriesPair) -> tuple[Series, Series] | None:
    """The two with their repeats and folds in step. A model without folds is judged on the other's."""
    sides = [pair.baseline, pair.model]
    folded = [each for each in sides if each.folds]
    if len(folded) == 1 and not (
        pair.paired and any(not each.folds and len(each.samples) == 1 for each in sides)
    ):
        return None
    if len({(len(each.samples), each.fold_count) for each in folded}) > 1:
        return None
    places = list(zip(*pair.couples, strict=True))
    first, second = (
        replace(
            each,
            samples=[each.samples[place] for place in order],
            folds=each.folds and [each.folds[place] for place in order],
            fold_count=folded[0].fold_count,
        )
        for each, order in zip(sides, places, strict=True)
    )
    if first.folds and second.folds:
        is_same = pair.paired and all(map(is_same_partition, first.folds, second.folds))
        return replace(first, folds=second.folds) if is_same else first, second
    folds = first.folds or second.folds
    return replace(first, folds=folds), replace(second, folds=folds)


def _compare_apart(pair: SeriesPair, metrics: Sequence[Metric], by_class: bool) -> Measurements[Difference]:
    """From the two models' own intervals, as if they were independent, when their folds cannot be paired."""
    sides = [
        (measure_folds if each.folds else measure_repeats)(each, metrics, by_class)
        for each in (pair.baseline, pair.model)
    ]
    by_key, level, found = {metric.key: metric for metric in metrics}, pair.model.level, {}
    for key, after in sides[1].found.items():
        before = sides[0].found[key]
        if not isnan(after.value - before.value):
            freedom = min(side.variances.get(key, VarianceSources(0)).freedom for side in sides)
            difference = from_intervals(before, after, level, pair.null, "separate_intervals", freedom)
            found[key] = engine.tidy_difference(difference, by_key[key[0]], True)
    return Measurements(found, {})

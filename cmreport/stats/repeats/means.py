"""Measures and compares models that answered the same cases several times."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import isnan, nan
from types import MappingProxyType
from typing import Generic, Literal, NamedTuple, TypeVar

import numpy as np

from cmreport.stats.base import Array, Difference, Estimate
from cmreport.stats.design import Design
from cmreport.stats.engine import compare_all, measure_all
from cmreport.stats.metrics.declaration import Key, Metric
from cmreport.stats.pair import Pair
from cmreport.stats.repeats.covariance import covariances
from cmreport.stats.repeats.variance_parts import MeanInterval, VarianceParts, VarianceSources
from cmreport.stats.sample import Sample
from cmreport.stats.uncertainty.intervals import NEGLIGIBLE_ERROR, critical

RepeatKind = Literal["retrained", "readers", "resampled"]
Found = TypeVar("Found", Estimate, Difference)
_NOTABLY_WIDER = 1.05
"""Less than this comes only from the skew of the single repeats' intervals."""


@dataclass(frozen=True)
class Series:
    """One model's samples, which hold the same rows: one for each repeat, or just one."""

    names: Sequence[str]
    samples: Sequence[Sample]
    kind: RepeatKind | None = None
    folds: Sequence[Array] | None = None
    """For each repeat, the code of each row's fold."""
    fold_count: int = 0
    consistent: Array | None = None
    """For a model that was asked again: whether each row got one answer every time."""
    leaves_one_out: bool = False
    """Whether each fold is one case, which has no spread to show, so that the folds are pooled."""

    def take(self, rows: Array) -> "Series":
        folds = self.folds and [codes[rows] for codes in self.folds]
        samples = [sample.take(rows) for sample in self.samples]
        consistent = None if self.consistent is None else self.consistent[rows]
        return replace(self, samples=samples, folds=folds, consistent=consistent)

    @property
    def design(self) -> Design:
        return self.samples[0].design

    @property
    def level(self) -> float:
        return self.samples[0].context.level

    @property
    def is_single(self) -> bool:
        return len(self.samples) == 1 and self.folds is None

    @property
    def stands_for_others(self) -> bool:
        """Whether conclusions are to hold for other seeds or readers, and not only for these."""
        return self.kind in ("retrained", "readers") and len(self.samples) > 1


class Measurements(NamedTuple, Generic[Found]):
    found: dict[Key, Found]
    variances: dict[Key, VarianceSources]
    model_values: Mapping[Key, float] = MappingProxyType({})
    """In a comparison of folds, the model's value as compared: the folds' mean, or that of pooled cases."""
    standard: Mapping[Key, Difference] = MappingProxyType({})
    """Obuchowski and Rockette's own result, where ours is wider."""


def measure_each(
    samples: Sequence[Sample], metrics: Sequence[Metric], by_class: bool
) -> list[dict[Key, Estimate]]:
    """Remembered, since a repeat's values serve its model and each of the model's comparisons."""
    asked = ("measured", by_class, *(metric.key for metric in metrics))
    new = [sample for sample in samples if asked not in sample.memory]
    for sample, found in zip(new, measure_all(new, metrics, by_class), strict=True):
        sample.memory[asked] = found
    return [sample.memory[asked] for sample in samples]


def values_of(samples: Sequence[Sample], metrics: Sequence[Metric], by_class: bool, keys: list[Key]) -> Array:
    """Keys × samples."""
    singles = measure_each(samples, metrics, by_class)
    return np.array([[each[key].value for each in singles] for key in keys]).reshape(-1, len(samples))


def measure_repeats(series: Series, metrics: Sequence[Metric], by_class: bool) -> Measurements[Estimate]:
    singles = measure_each(series.samples, metrics, by_class)
    if len(singles) == 1:
        return Measurements(dict(singles[0]), {})
    found = {key: _mean_estimate([each[key] for each in singles]) for key in singles[0]}
    keys = [key for key, each in found.items() if not (isnan(each.value) or each.no_interval)]
    values, covariance = (
        values_of(series.samples, metrics, by_class, keys),
        covariances(series.samples, metrics, keys),
    )
    parts, arms = VarianceParts.of(values, covariance, series.stands_for_others), _mean_arms(singles, keys)
    of_one = np.trace(covariance, axis1=1, axis2=2) / len(singles)
    interval = MeanInterval(parts, arms, of_one, len(singles), series.level, series.design.freedom)
    by_key, method = {metric.key: metric for metric in metrics}, _method(series)
    for key, (down, up) in zip(keys, interval.reach.T.tolist(), strict=True):
        metric, value = by_key[key[0]], found[key].value
        # The interval is stretched to hold for the pooled counts' value too.
        estimator, (floor, ceiling) = metric.per_class, metric.bounds
        bias = estimator.pooled_over_mean(series.samples, key[1] or 0, value) if estimator else 1
        low, high = (value - down) * min(bias, 1), (value + up) * max(bias, 1)
        found[key] = with_interval(found[key], max(low, floor), min(high, ceiling), method)
    return Measurements(found, dict(zip(keys, interval.variances(), strict=True)))


def with_interval(found: Found, low: float, high: float, method: str) -> Found:
    if high > low:
        return found._replace(low=low, high=high, method=method, no_interval=None)
    return found._replace(low=nan, high=nan, method=None, no_interval="zero_variance")


def _method(*series: Series) -> str:
    return "obuchowski_rockette" if any(each.stands_for_others for each in series) else "clustered_by_case"


def _no_interval(singles: Sequence[Estimate] | Sequence[Difference]) -> str | None:
    """A repeat without spread adds none to the mean. Any other reason holds for the mean too."""
    return next(
        (each.no_interval for each in singles if each.no_interval not in (None, "zero_variance")), None
    )


def _mean_estimate(singles: Sequence[Estimate]) -> Estimate:
    """A value that some repeat lacks is undefined: leaving that repeat out would flatter the model."""
    return Estimate(
        float(np.mean([each.value for each in singles])),
        undefined=next((each.undefined for each in singles if each.undefined), None),
        no_interval=None if any(each.undefined for each in singles) else _no_interval(singles),
        numerator=sum(each.numerator for each in singles),
        denominator=sum(each.denominator for each in singles),
        size=sum(each.size for each in singles) / len(singles),
    )


def _mean_arms(singles: Sequence[dict[Key, Found]], keys: Sequence[Key]) -> Array:
    """How far the repeats' own intervals reach down (row 0) and up (row 1), on average."""
    ends = np.array([[each[key][:3] for each in singles] for key in keys]).reshape(-1, len(singles), 3)
    value, low, high = np.moveaxis(ends, 2, 0)
    return np.asarray(np.nan_to_num([value - low, high - value]).mean(axis=2))


@dataclass(frozen=True)
class SeriesPair:
    baseline: Series
    model: Series
    paired: bool
    """Whether the two hold the same rows."""
    null: float
    tie_break: bool

    @property
    def shares_readers(self) -> bool:
        baseline, model = self.baseline, self.model
        return baseline.kind == model.kind == "readers" and sorted(baseline.names) == sorted(model.names)

    @property
    def couples(self) -> list[tuple[int, int]]:
        """Each repeat of either model with one of the other's: its namesake, if the names are the same."""
        first, second = (
            sorted(range(len(each.names)), key=each.names.__getitem__) for each in (self.baseline, self.model)
        )
        places = range(max(len(first), len(second)))
        return [(first[place % len(first)], second[place % len(second)]) for place in places]

    @property
    def pairs(self) -> list[Pair]:
        """The samples of those."""
        before, after = self.baseline.samples, self.model.samples
        return [Pair(before[i], after[j], self.null, self.paired, self.tie_break) for i, j in self.couples]


def compare_repeats(pair: SeriesPair, metrics: Sequence[Metric], by_class: bool) -> Measurements[Difference]:
    baseline, model = pair.baseline, pair.model
    singles = compare_all(pair.pairs, metrics, by_class)
    if len(singles) == 1:
        return Measurements(singles[0], {})
    defined = [key for key in singles[0] if all(key in each for each in singles)]
    before, after = (values_of(each.samples, metrics, by_class, defined) for each in (baseline, model))
    values = after.mean(axis=1) - before.mean(axis=1)
    found = {
        key: Difference(value, no_interval=_no_interval([each[key] for each in singles]))
        for key, value in zip(defined, values.tolist(), strict=True)
    }
    tested = np.array([not found[key].no_interval for key in defined], bool)
    keys = [key for key in defined if not found[key].no_interval]
    parts, of_one = _parts_of_difference(pair, before[tested], after[tested], metrics, keys)
    level, freedom = model.level, min(baseline.design.freedom, model.design.freedom)
    # A score interval is short on the side toward 0. Scaled to a small p-value, that would overstate it.
    arms = np.maximum(_mean_arms(singles, keys), critical(level) * np.sqrt(of_one.clip(0)))
    interval = MeanInterval(parts, arms, of_one, len(singles), level, freedom)
    p_values, method = interval.p_value(values[tested] - pair.null).tolist(), _method(baseline, model)
    widths, standard = {metric.key: metric.width for metric in metrics}, {}
    for key, (down, up), p_value in zip(keys, interval.reach.T.tolist(), p_values, strict=True):
        found[key] = tested_difference(found[key].value, down, up, p_value, method, widths[key[0]])
    if method == "obuchowski_rockette":
        halves, p_values = (each.tolist() for each in parts.standard_test(values[tested] - pair.null, level))
        for key, half, p_value in zip(keys, halves, p_values, strict=True):
            ours = found[key]
            if half > NEGLIGIBLE_ERROR and ours.high - ours.low > 2 * half * _NOTABLY_WIDER:
                standard[key] = tested_difference(ours.value, half, half, p_value, method, widths[key[0]])
    return Measurements(found, dict(zip(keys, interval.variances(), strict=True)), standard=standard)


def tested_difference(
    value: float, down: float, up: float, p_value: float, method: str, widest: float
) -> Difference:
    found = with_interval(Difference(value), max(value - down, -widest), min(value + up, widest), method)
    return found if found.no_interval else found._replace(p_value=p_value)


def _parts_of_difference(
    pair: SeriesPair, before: Array, after: Array, metrics: Sequence[Metric], keys: Sequence[Key]
) -> tuple[VarianceParts, Array]:
    """The parts of its variance, and the mean variance of the difference between one repeat of each."""
    baseline, model, split = pair.baseline, pair.model, len(pair.baseline.samples)
    if pair.paired:
        covariance = covariances([*baseline.samples, *model.samples], metrics, keys)
    else:
        covariance = np.zeros((len(keys), *[split + len(model.samples)] * 2))
        covariance[:, :split, :split] = covariances(baseline.samples, metrics, keys)
        covariance[:, split:, split:] = covariances(model.samples, metrics, keys)
    first, second = np.array(pair.couples).T
    identity = np.eye(covariance.shape[1])
    contrast = identity[split + second] - identity[first]
    of_couples = contrast @ covariance @ contrast.T
    if pair.shares_readers:
        parts = VarianceParts.of(after[:, second] - before[:, first], of_couples, is_sample=True)
    else:
        parts = VarianceParts.of(after, covariance[:, split:, split:], model.stands_for_others).minus(
            VarianceParts.of(before, covariance[:, :split, :split], baseline.stands_for_others),
            covariance[:, :split, split:].mean(axis=(1, 2)),
        )
    return parts, np.trace(of_couples, axis1=1, axis2=2) / len(first)

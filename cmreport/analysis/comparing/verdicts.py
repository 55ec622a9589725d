"""Differences between models, with Holm's adjustment and a verdict."""

from collections.abc import Iterator, Sequence
from math import ceil, floor, isnan, log10
from typing import Literal, NamedTuple

from cmreport.analysis.comparing.pairing import Pairing
from cmreport.analysis.models.measured import GroupKey, as_group, hidden_scores, unknowable
from cmreport.analysis.rows import class_name, finite
from cmreport.cores import MANY_ROWS, map_on_cores
from cmreport.results.rows import Comparison
from cmreport.stats.base import TOLERANCE, Difference
from cmreport.stats.metrics.declaration import Key, Metric
from cmreport.stats.repeats.means import Measurements
from cmreport.stats.repeats.series import compare_many, measure_series
from cmreport.stats.repeats.variance_parts import VarianceSources, growth_to_show
from cmreport.stats.uncertainty.differences import holm

_PAIRS_AT_ONCE = 500

_Place = tuple[Pairing, GroupKey | None]


class _Contrast(NamedTuple):
    pairing: Pairing
    difference: Difference
    variance: VarianceSources | None
    shared_values: list[float] | None
    standard: Difference | None


def comparison_rows(pairings: Sequence[Pairing]) -> list[Comparison]:
    in_parallel = len(pairings) > 1 and all(map(_suits_threads, pairings))
    places = [(pairing, group) for pairing in pairings for group in pairing.series]
    batches = list(_batches(places, 1 if in_parallel else _PAIRS_AT_ONCE))
    found: dict[_Place, dict[Key, _Contrast]] = {}
    for each in map_on_cores(_differences, batches, in_parallel):
        found |= each
    families: dict[tuple[GroupKey | None, Key], list[_Contrast]] = {}
    for pairing, group in places:
        for key, compared in found[pairing, group].items():
            families.setdefault((group, key), []).append(compared)
    rows = []
    for (group, key), family in families.items():
        adjusted = holm([each.difference.p_value for each in family])
        rows += [_row(each, p, group, key, len(family)) for each, p in zip(family, adjusted, strict=True)]
    return rows


def _suits_threads(pairing: Pairing) -> bool:
    model, context = pairing.model, pairing.model.context
    # Two threads would evict each other's class rankings from the baseline that they share.
    is_safe = context.has_one_table or pairing.baseline.sample.keeps_all_rankings
    # One comparison of many scores uses both cores itself, so a second would only double the memory.
    has_many_scores = model.cases.scores is not None and model.cases.design.rows >= MANY_ROWS
    return is_safe and model.is_large and not (has_many_scores and context.resamples is None)


def _batches(places: Sequence[_Place], most: int) -> Iterator[list[_Place]]:
    """Batches of the comparisons that ask for the same values, which are faster together."""
    alike: dict[object, list[_Place]] = {}
    for pairing, group in places:
        asked = pairing.metric_keys, pairing.paired, pairing.model.has_classes(group)
        alike.setdefault(asked, []).append((pairing, group))
    for same in alike.values():
        yield from (same[start : start + most] for start in range(0, len(same), most))


def _differences(batch: Sequence[_Place]) -> dict[_Place, dict[Key, _Contrast]]:
    first, first_group = batch[0]
    catalogue = first.model.context.catalogue
    metrics, by_class = [catalogue[key] for key in first.metric_keys], first.model.has_classes(first_group)
    pairs, found = [pairing.pair(group) for pairing, group in batch], {}
    for (pairing, group), measured in zip(batch, compare_many(pairs, metrics, by_class), strict=True):
        hidden = hidden_scores(measured.found, catalogue, *pairing.samples[group])
        hidden += unknowable(measured.found, catalogue, *pairing.samples[group])
        values = _model_values(pairing, group, measured, metrics)
        found[pairing, group] = {
            key: _Contrast(
                pairing,
                each,
                measured.variances.get(key),
                [values[key] - each.value, values[key]] if key in values else None,
                measured.standard.get(key),
            )
            for key, each in pairing.cut_to_range(group, measured.found).items()
            if key not in hidden
        }
    return found


def _model_values(
    pairing: Pairing, group: GroupKey | None, measured: Measurements[Difference], metrics: Sequence[Metric]
) -> dict[Key, float]:
    """The model's side of each difference that is not simply the gap between the two models' own values."""
    if pairing.is_restated:
        own = measure_series(pairing.series[group][1], metrics, pairing.model.has_classes(group)).found
        return {key: each.value for key, each in own.items()} | dict(measured.model_values)
    if not measured.model_values or group not in pairing.baseline.series:
        return dict(measured.model_values)
    before, after = pairing.baseline.estimates(group), pairing.model.estimates(group)
    return {
        key: value
        for key, value in measured.model_values.items()
        if not abs(after[key].value - before[key].value - measured.found[key].value) < TOLERANCE
    }


def _row(compared: _Contrast, adjusted: float, group: GroupKey | None, key: Key, family: int) -> Comparison:
    pairing, difference, variance, shared_values, standard = compared
    context = pairing.model.context
    direction = context.catalogue[key[0]].direction
    fixed = broken = None
    if direction and not isnan(difference.gained):
        gained, lost = round(difference.gained), round(difference.lost)
        fixed, broken = (gained, lost) if direction > 0 else (lost, gained)
    row: Comparison = {
        "model": pairing.model.name,
        "baseline": pairing.baseline.name,
        "metric": key[0],
        "class": class_name(context, key[1]),
        "group": as_group(group),
        "difference": float(difference.value),
        "low": finite(difference.low),
        "high": finite(difference.high),
        "p_value": finite(difference.p_value),
        "p_adjusted": finite(adjusted),
        "method": difference.method,
        "no_interval": difference.no_interval,
        "paired": pairing.paired,
        "verdict": _verdict(difference, adjusted, direction, context.level),
        "fixed": fixed,
        "broken": broken,
    }
    if shared_values:
        row["shared_values"] = shared_values
    if group is None and key[1] is None and difference.method:
        if variance and difference.method == "obuchowski_rockette":
            row["retraining_share"] = variance.retraining_share
        if standard:
            row["standard_low"], row["standard_high"] = float(standard.low), float(standard.high)
            row["standard_p_value"] = float(standard.p_value)
        if row["verdict"] == "inconclusive" and abs(difference.value) > TOLERANCE:
            row["cases_to_settle"] = _cases_to_settle(pairing, difference, variance, family)
    return row


def _cases_to_settle(
    pairing: Pairing, difference: Difference, variance: VarianceSources | None, family: int
) -> int | None:
    """Rounded up to two digits, since it rests on a difference that is itself uncertain."""
    growth = growth_to_show(difference, variance, pairing.model.context.level, family)
    if growth is None:
        return None
    cases = growth * (pairing.shared or max(pairing.model.size(None), pairing.baseline.size(None)))
    step = 10 ** max(floor(log10(cases)) - 1, 0)
    return int(ceil(cases / step) * step)


def _verdict(
    difference: Difference, adjusted: float, direction: int, level: float
) -> Literal["better", "worse", "inconclusive"] | None:
    if not direction or difference.no_interval in ("no_method", "design_unknown"):
        return None
    if not adjusted < round(1 - level, 12):
        return "inconclusive"
    return "better" if difference.value * direction > 0 else "worse"

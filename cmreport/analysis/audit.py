"""The tables of an audit: impact ratios, calibration by group, and which cases have a label."""

from collections import defaultdict
from collections.abc import Iterator
from math import nan
from typing import Literal

import numpy as np
from scipy import special

from cmreport.analysis.models.estimating import periods
from cmreport.analysis.models.measured import GroupKey, MeasuredModel, as_group
from cmreport.analysis.rows import amount, finite
from cmreport.config.schema import Config
from cmreport.results.audit_rows import GroupCalibration, ImpactRatio, LabelCoverage
from cmreport.stats.base import Estimate
from cmreport.stats.metrics.registry import metric_of
from cmreport.stats.uncertainty import gaps
from cmreport.stats.uncertainty.gaps import Spread


def impact_ratios(config: Config, model: MeasuredModel) -> Iterator[ImpactRatio]:
    if not (model.context.task.has_positive and metric_of("selection_rate") in model.metrics):
        return
    protected = {spec.column for specs in config.groupings.values() for spec in specs if spec.protected}
    for by in (each for each in model.cases.groups if not protected.isdisjoint(each)):
        rates = {group: model.estimates(group)["selection_rate", None] for group in model.groups_of(by)}
        left_out: dict[GroupKey, Literal["unknown", "small"]] = {
            group: "unknown" if model.is_unknown(group) else "small"
            for group, rate in rates.items()
            if model.is_unknown(group) or model.is_small(group, rate, config.min_group_size)
        }
        ratios = _ratios(
            {group: rate for group, rate in rates.items() if group not in left_out}, model.context.level
        )
        for group, rate in rates.items():
            value, low, high = map(finite, ratios.get(group, (nan, nan, nan)))
            yield {
                "model": model.name,
                "group": group.named,
                "selected": amount(rate.numerator),
                "cases": amount(rate.denominator),
                "rate": float(rate.value),
                "ratio": value,
                "low": low,
                "high": high,
                "left_out": left_out.get(group),
            }


def _ratios(rates: dict[GroupKey, Estimate], level: float) -> dict[GroupKey, tuple[float, float, float]]:
    """Each rate over the highest. Any group may truly be the highest, and the interval allows for that."""
    if not rates or not max(each.value for each in rates.values()):
        return {}
    spread = Spread.of(*np.array([each[:3] for each in rates.values()]).T)
    wide = spread.adjusted(max(len(rates) - 1, 1), level)
    found = {}
    for place, group in enumerate(rates):
        others = np.delete(np.arange(len(rates)), place)
        own = np.full_like(others, place)
        low = np.append(gaps.lowest_ratio(spread.at(own), spread.at(others)), 1).min()
        high = np.append(gaps.highest_ratio(wide.at(own), wide.at(others)), 1).min()
        found[group] = spread.value[place] / spread.value.max(), low, high
    return found


def calibration_by_group(model: MeasuredModel) -> Iterator[GroupCalibration]:
    """Jeffreys's test needs independent cases of equal weight."""
    is_plain = model.cases.design.is_plain and not model.repeats
    has_probabilities = {"truth", "probabilities"} <= model.sample.offers
    if not (is_plain and model.context.task.has_positive and has_probabilities):
        return
    for group in model.members:
        sample, cases = model.samples[group], model.size(group)
        if cases < 2 or sample.has_missing_scores:  # One case's mean would be its own score.
            continue
        scores = sample.columns["scores"]
        expected = sample.design.mean(special.expit(scores) if sample.score_type == "logit" else scores)
        positives = round(float(sample.design.weighted(sample.truth).sum()))
        yield {
            "model": model.name,
            "group": group.named,
            "cases": cases,
            "positives": positives,
            "expected": expected,
            "p_value": float(special.betainc(positives + 0.5, cases - positives + 0.5, expected)),
        }


def label_coverage(config: Config, model: MeasuredModel) -> Iterator[LabelCoverage]:
    """If some cases have no truth: how many have one, of each answer and of each period."""
    if (others := model.unlabelled) is None:
        return
    labelled = model.cases
    if "unknown" in labelled.columns:
        labelled = labelled.take(np.flatnonzero(~labelled.columns["unknown"]))
    counted: dict[tuple[GroupKey | None, str | None], list[int]] = defaultdict(lambda: [0, 0])
    for side, cases in enumerate((labelled, others)):
        if cases.prediction is not None and cases.prediction.ndim == 1:
            names: list[str | None] = [None, *model.context.classes]
            for code, size in enumerate(cases.design.sum_by(cases.prediction + 1, len(names), 0)):
                counted[None, names[code]][side] += round(size)
        for by in (each for each in cases.groups if each in periods(config)):
            labels, codes = cases.groups[by]
            for label, size in zip(labels, cases.design.sum_by(codes, len(labels), 0), strict=True):
                counted[GroupKey(by, label), None][side] += round(size)
    for (group, answer), (with_label, without) in counted.items():
        if with_label + without:
            yield {
                "model": model.name,
                "group": as_group(group),
                "answer": answer,
                "cases": with_label + without,
                "labelled": with_label,
            }

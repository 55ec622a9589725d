"""Phrases for values, differences and classes, and how many decimals they need."""

from functools import lru_cache
from typing import Any

import numpy as np

from cmreport.report import numbers
from cmreport.report.language import _, in_quotes
from cmreport.report.names import metric_name
from cmreport.report.view import SHORT_NAME, View
from cmreport.results.audit_rows import FOUR_FIFTHS
from cmreport.results.rows import Comparison, MetricRow
from cmreport.stats.base import Counts
from cmreport.stats.metrics.declaration import Metric
from cmreport.stats.metrics.registry import metric_of

_GENERIC_LABELS = {"0", "1", "-1", "true", "false", "yes", "no", "positive", "negative"}
FindingValues = dict[str, Any]


def bracketed(value: str, interval: str) -> str:
    return _("{value} ({interval})", value=value, interval=interval)


def interval_text(view: View, row: MetricRow, extra: int = 0) -> str:
    if row["low"] is None or row["high"] is None:
        return _("no interval")
    return numbers.interval(view.catalogue[row["metric"]], row["low"], row["high"], extra)


def value_text(view: View, row: MetricRow | None, extra: int = 0) -> str:
    """For a sentence: the value, and its interval in brackets."""
    if row is None or row["value"] is None:
        return _("undefined")
    value = numbers.value(view.catalogue[row["metric"]], row["value"], extra)
    return bracketed(value, interval_text(view, row, extra))


def counts_behind(view: View, row: MetricRow | None) -> tuple[float, float] | None:
    """The cases whose ratio a value is. Weights, repeats and a mean over folds have none."""
    if row is None or not (view.counts_cases(row["model"]) and row["denominator"]):
        return None
    part, whole = row["numerator"] or 0, row["denominator"]
    return (part, whole) if abs(part / whole - (row["value"] or 0)) < 1e-9 else None


def impact_ratio(ratio: float) -> str:
    """With enough decimals to show on which side of four fifths it lies."""
    style = metric_of("dor")
    return numbers.value(style, ratio, numbers.decimals_to_part(style, ratio, FOUR_FIFTHS))


def rate_name(view: View, key: str, label: str | None) -> str:
    name = metric_name(view.catalogue[key])
    return name if label is None else _("{metric} for “{label}”", metric=name, label=view.class_name(label))


def difference_range(view: View, row: Comparison) -> str:
    if row["low"] is None or row["high"] is None:
        return _("no interval")
    return numbers.difference_interval(
        view.catalogue[row["metric"]], row["low"], row["high"], decimals_for_difference(view, row)
    )


def decimals_for_difference(view: View, row: Comparison | None) -> int:
    """More decimals where a real difference, or an interval's distance from zero, would not show."""
    if row is None or row["verdict"] not in ("better", "worse"):
        return 0
    return numbers.decimals_to_show(
        view.catalogue[row["metric"]], [row["difference"], row["low"], row["high"]]
    )


@lru_cache(maxsize=8)  # Each cell of a column asks, and the pairs can be thousands.
def decimals_for_values(view: View, metric: Metric) -> int:
    """More decimals where models that really differ would seem to have one value."""
    extra = 0
    for pair in view.results.pairs:
        row = view.comparison(pair, metric.key)
        first, second = view.value(pair["model"], metric.key), view.value(pair["baseline"], metric.key)
        if row and row["verdict"] in ("better", "worse") and first is not None and second is not None:
            extra = max(extra, numbers.decimals_to_part(metric, first, second))
    return extra


def value_texts(metric: Metric, counts: Counts) -> list[str]:
    """A metric of the four counts, at one threshold or at each of many."""
    assert metric.count_formula is not None
    values = np.ravel(metric.count_formula(counts))
    return [_("undefined") if np.isnan(each) else numbers.value(metric, each) for each in values]


def quoted_class(view: View, label: str | None) -> str:
    return in_quotes(view.class_name(label, SHORT_NAME))


def cases_of(view: View, label: str | None) -> str:
    """Such as: “spam” cases. A class whose name says nothing, such as 1, gives: positive cases."""
    if view.results.class_names.get(label or "", label or "").casefold() not in _GENERIC_LABELS:
        return _("“{label}” cases", label=view.class_name(label, SHORT_NAME))
    return _("positive cases") if label == view.results.positive else _("negative cases")


def class_size(view: View, model: str, label: str) -> int:
    """How many cases a class has, or 0 if only their weight is known."""
    return 0 if view.is_weighted else round(view.cases_by_class(model)[label])


def two_values(view: View, key: str, first: float, second: float) -> tuple[str, str]:
    """Two values of a metric, with enough decimals to differ."""
    metric = view.catalogue[key]
    extra = numbers.decimals_to_part(metric, first, second)
    return numbers.value(metric, first, extra), numbers.value(metric, second, extra)


def before_and_after(view: View, values: FindingValues) -> dict[str, str]:
    before, after = two_values(view, values["metric"], values["before"], values["after"])
    return {"before": before, "after": after}


def part_of(part: float, whole: float) -> str:
    return _("{part} of {whole}", part=numbers.count(part), whole=numbers.count(whole))


def with_counts(view: View, value: str, row: MetricRow | None) -> str:
    """Such as: 33.3% (4 of 12)."""
    counts = counts_behind(view, row)
    return bracketed(value, part_of(*counts)) if counts else value


def change_with_interval(view: View, values: FindingValues) -> str:
    metric = view.catalogue[values["metric"]]
    difference, low, high = values["difference"], values["low"], values["high"]
    extra = numbers.decimals_to_show(metric, [difference, low, high])
    change = numbers.difference(metric, difference, extra)
    if low is None or high is None:
        return change
    return bracketed(change, numbers.difference_interval(metric, low, high, extra))

"""Values and differences with their intervals, and how many decimals they need."""

from cmreport.report import numbers
from cmreport.report.language import _
from cmreport.report.names import metric_name
from cmreport.report.view import View
from cmreport.results.audit_rows import FOUR_FIFTHS
from cmreport.results.rows import Comparison, MetricRow
from cmreport.stats.metrics.declaration import Metric
from cmreport.stats.metrics.registry import metric_of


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


def decimals_for_values(view: View, metric: Metric) -> int:
    """More decimals where models that really differ would seem to have one value."""
    extra = 0
    for pair in view.results.pairs:
        row = view.comparison(pair, metric.key)
        first, second = view.value(pair["model"], metric.key), view.value(pair["baseline"], metric.key)
        if row and row["verdict"] in ("better", "worse") and first is not None and second is not None:
            extra = max(extra, numbers.decimals_to_part(metric, first, second))
    return extra

"""The phrases that several kinds of finding use."""

from typing import Any

from cmreport.report import numbers
from cmreport.report.language import _, in_quotes
from cmreport.report.view import View
from cmreport.report.wording.values import bracketed, counts_behind
from cmreport.results.rows import MetricRow

LABEL_LENGTH = 45
_GENERIC_LABELS = {"0", "1", "-1", "true", "false", "yes", "no", "positive", "negative"}
FindingValues = dict[str, Any]


def quoted_class(view: View, label: str | None) -> str:
    return in_quotes(view.class_name(label, LABEL_LENGTH))


def cases_of(view: View, label: str | None) -> str:
    """Such as: “spam” cases. A class whose name says nothing, such as 1, gives: positive cases."""
    if view.results.class_names.get(label or "", label or "").casefold() not in _GENERIC_LABELS:
        return _("“{label}” cases", label=view.class_name(label, LABEL_LENGTH))
    return _("positive cases") if label == view.results.positive else _("negative cases")


def class_size(view: View, model: str, label: str) -> str | None:
    """How many cases a class has, unless only their weight is known."""
    return None if view.is_weighted else numbers.count(round(view.cases_by_class(model)[label]))


def two_values(view: View, key: str, first: float, second: float) -> tuple[str, str]:
    """Two values of a metric, with enough decimals to differ."""
    metric = view.catalogue[key]
    extra = numbers.decimals_to_part(metric, first, second)
    return numbers.value(metric, first, extra), numbers.value(metric, second, extra)


def with_counts(view: View, value: str, row: MetricRow | None) -> str:
    """Such as: 33.3% (4 of 12)."""
    counts = counts_behind(view, row)
    return (
        bracketed(
            value, _("{part} of {whole}", part=numbers.count(counts[0]), whole=numbers.count(counts[1]))
        )
        if counts
        else value
    )


def change_with_interval(view: View, values: FindingValues) -> str:
    metric = view.catalogue[values["metric"]]
    difference, low, high = values["difference"], values["low"], values["high"]
    extra = numbers.decimals_to_show(metric, [difference, low, high])
    change = numbers.difference(metric, difference, extra)
    if low is None or high is None:
        return change
    return bracketed(change, numbers.difference_interval(metric, low, high, extra))

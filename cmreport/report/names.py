"""The names of metrics and groups, in the report's language."""

from collections.abc import Iterable

from cmreport.report import numbers
from cmreport.report.language import _, as_typed, capitalised, joined
from cmreport.results.rows import Group
from cmreport.stats.metrics.declaration import Metric

LONGEST_NAME = 100


def metric_name(metric: Metric) -> str:
    """As it stands inside a sentence."""
    name = with_parameter(metric, metric.name)
    if metric.average == "macro":
        return _("macro {metric}", metric=name)
    if metric.average == "weighted":
        return _("weighted {metric}", metric=name)
    return _("micro {metric}", metric=name) if metric.average else name


def with_parameter(metric: Metric, message: str) -> str:
    """A metric's name or meaning, translated and filled in."""
    if metric.users_text:
        return _(message).replace("{text}", as_typed(metric.users_text, LONGEST_NAME))
    if metric.parameter is None:
        return _(message)
    return _(message, number=numbers.exact(metric.parameter), share=numbers.exact_percent(metric.parameter))


def metric_title(metric: Metric) -> str:
    return capitalised(metric_name(metric))


def group_name(group: Group, with_columns: bool = True, limit: int = LONGEST_NAME) -> str:
    def part(column: str, value: str | None) -> str:
        if not with_columns:
            return _("(missing)") if value is None else as_typed(value, limit)
        if value is None:
            return _("{column} (missing)", column=as_typed(column))
        return _("{column} “{value}”", column=as_typed(column), value=as_typed(value, limit))

    parts = [part(column, value) for column, value in group.items()]
    return " & ".join(parts) if with_columns else joined(parts)


def columns_name(columns: Iterable[str]) -> str:
    """The name of a grouping."""
    return joined(map(as_typed, columns))

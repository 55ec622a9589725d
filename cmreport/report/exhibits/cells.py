"""The cells that many tables have: a metric's value, a count, a class and a p-value."""

from collections.abc import Callable, Iterable, Sequence

from cmreport.report import numbers
from cmreport.report.exhibits.case_lists import lists_of
from cmreport.report.language import _
from cmreport.report.names import LONGEST_NAME, metric_title
from cmreport.report.parts import Cell, Table
from cmreport.report.view import View
from cmreport.report.wording import codes
from cmreport.report.wording.values import counts_behind, interval_text
from cmreport.results.rows import MetricRow
from cmreport.stats.metrics.declaration import Metric

SMALL_MARK = "‡"
NOTHING = "–"


def blank() -> Cell:
    return Cell(NOTHING, kind="faint")


def value_cell(
    view: View, row: MetricRow | None, extra: int = 0, fraction: bool = False, one_line: bool = False
) -> Cell:
    if row is None:
        return blank()
    if row["value"] is None:
        return Cell(_("undefined"), note=codes.reason(row["undefined"]), kind="faint")
    text = numbers.value(view.catalogue[row["metric"]], row["value"], extra) + SMALL_MARK * row["small"]
    cell = Cell(text, kind="faint" if row["small"] else "", order=row["value"])
    interval = interval_text(view, row, extra)
    if one_line:
        cell.aside, cell.kind = interval, f"{cell.kind} ranged".strip()
        return cell
    cell.note = interval
    if fraction and (counts := counts_behind(view, row)):
        cell.aside = numbers.fraction(*counts)
    return cell


def p_cell(p: float | None, level: float) -> Cell:
    return blank() if p is None else Cell(numbers.p_value(p, level), order=p)


def count_cell(count: float, kind: str = "") -> Cell:
    return Cell(numbers.count(count), kind=kind, order=count)


def number_cell(write: Callable[[float], str], number: float | None, note: str = "") -> Cell:
    """A dash stands for None."""
    return Cell(NOTHING if number is None else write(number), note=note, order=number)


def percent_cell(share: float | None) -> Cell:
    return number_cell(numbers.percent, share)


def part_cell(count: float, total: float, opens: str = "") -> Cell:
    """A count, with its share of the total beside it."""
    share = numbers.percent(count / total) if total else ""
    return Cell(numbers.count(count), share, kind="with-share", order=count, opens=opens)


def class_cell(view: View, model: str, label: str, limit: int = LONGEST_NAME) -> Cell:
    """It opens the cases of the class that the model missed."""
    return Cell(view.class_name(label, limit), kind="words", opens=lists_of(view).of_class(model, label))


def metrics_by_model(
    view: View, models: Sequence[str], metrics: Iterable[Metric], width: float, one_line: bool = False
) -> Table:
    """A row for each model, and a column of this width for each metric."""
    table = Table()
    table.add_words(_("Model"), 28, map(view.model_cell, models))
    for metric in metrics:
        values = (value_cell(view, view.metric(name, metric.key), one_line=one_line) for name in models)
        table.add(metric_title(metric), width, values)
    return table

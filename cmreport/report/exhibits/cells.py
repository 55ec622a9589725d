"""Table cells for a metric's value and for a p-value."""

from cmreport.report import numbers
from cmreport.report.language import _
from cmreport.report.parts import Cell
from cmreport.report.view import View
from cmreport.report.wording import codes
from cmreport.report.wording.values import counts_behind, interval_text
from cmreport.results.rows import MetricRow

SMALL_MARK = "‡"
NOTHING = "–"


def value_cell(
    view: View, row: MetricRow | None, extra: int = 0, fraction: bool = False, one_line: bool = False
) -> Cell:
    if row is None:
        return Cell(NOTHING, kind="faint")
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
    return Cell(NOTHING, kind="faint") if p is None else Cell(numbers.p_value(p, level), order=p)

"""Differences between models: their cells, and tables that draw each interval."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from cmreport.report import numbers
from cmreport.report.exhibits.cells import blank, p_cell
from cmreport.report.language import _
from cmreport.report.parts import Cell, Scale, Table, words
from cmreport.report.view import View
from cmreport.report.wording import codes
from cmreport.report.wording.values import decimals_for_difference, difference_range
from cmreport.results.rows import Comparison
from cmreport.results.tables import grouped

VERDICT_MARKS = {"better": "▲", "worse": "▼", "inconclusive": "○"}


def _interval(view: View, row: Comparison) -> str:
    return difference_range(view, row).replace(" ", "\u00a0")


def _difference(view: View, row: Comparison) -> Cell:
    metric, extra = view.catalogue[row["metric"]], decimals_for_difference(view, row)
    return Cell(numbers.difference(metric, row["difference"], extra, short=True), order=row["difference"])


def difference_cell(view: View, row: Comparison | None) -> Cell:
    """With its interval below it."""
    return blank() if row is None else replace(_difference(view, row), note=_interval(view, row))


def verdict_cell(row: Comparison | None) -> Cell:
    if row is None or row["verdict"] is None:
        return words(_("no verdict") if row else "", kind="faint")
    return words(f"{VERDICT_MARKS[row['verdict']]}\u00a0{codes.verdict(row['verdict'])}", kind=row["verdict"])


def _gains(view: View, row: Comparison) -> list[float | None]:
    """The difference and its ends, turned so that better is always to the right."""
    direction = view.catalogue[row["metric"]].direction or 1
    return [
        None if each is None else each * direction for each in (row["difference"], row["low"], row["high"])
    ]


def add_forest(table: Table, width: float, view: View, rows: Sequence[Comparison | None]) -> None:
    """Draws differences about one line of no difference. Metrics that lie between 0 and 1 share a scale."""

    def unit(row: Comparison) -> str:
        return "share" if view.catalogue[row["metric"]].bounds[1] == 1 else row["metric"]

    sizes = grouped((unit(row), abs(each or 0)) for row in rows if row for each in _gains(view, row))
    reaches = {key: max(each) for key, each in sizes.items()}

    def cell(row: Comparison | None) -> Cell:
        if row is None or not view.catalogue[row["metric"]].direction:
            return Cell()
        reach, (gain, low, high) = reaches[unit(row)], _gains(view, row)
        return Cell(kind=row["verdict"] or "", forest=Scale(-reach, reach, 0).forest(gain or 0, low, high))

    table.add(Cell(_("worse ◂ ▸ better"), kind="axis"), width, map(cell, rows))


def difference_table(
    view: View, heading: str, titles: Iterable[Cell | str], rows: Sequence[Comparison], metric: str = ""
) -> Table:
    """A forest plot with its numbers. `metric` names the one that all the rows are of, if there is one."""
    table, level = Table(), view.results.level
    table.add_words(heading, 33, titles)
    table.add(Cell(_("Difference"), note=metric), 11, (_difference(view, row) for row in rows))
    table.add(view.interval_title, 20, (_interval(view, row) for row in rows))
    add_forest(table, 15, view, rows)
    table.add(_("p-value"), 9, (p_cell(row["p_value"], level) for row in rows))
    if len(view.results.pairs) > 1:
        table.add(_("Adjusted"), 9, (p_cell(row["p_adjusted"], level) for row in rows))
    table.add_words(_("Verdict"), 17, map(verdict_cell, rows))
    return table

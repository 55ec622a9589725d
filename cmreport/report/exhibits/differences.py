"""Differences between models: their cells, and tables that draw each interval."""

from collections.abc import Iterable, Sequence

from cmreport.report import numbers
from cmreport.report.exhibits import cells
from cmreport.report.exhibits.cells import NOTHING
from cmreport.report.language import _
from cmreport.report.parts import Cell, Scale, Table, words
from cmreport.report.view import View
from cmreport.report.wording import codes
from cmreport.report.wording.values import decimals_for_difference, difference_range
from cmreport.results.rows import Comparison

VERDICT_MARKS = {"better": "▲", "worse": "▼", "inconclusive": "○"}


def _unbroken(text: str) -> str:
    return text.replace(" ", "\u00a0")


def difference_cell(view: View, row: Comparison | None, with_interval: bool = True) -> Cell:
    if row is None:
        return Cell(NOTHING, kind="faint")
    text = numbers.difference(
        view.catalogue[row["metric"]], row["difference"], decimals_for_difference(view, row), short=True
    )
    return Cell(
        text, note=_unbroken(difference_range(view, row)) if with_interval else "", order=row["difference"]
    )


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


class DifferenceForests:
    """Draws differences about one line of no difference. Metrics that lie between 0 and 1 share a scale."""

    def __init__(self, view: View, rows: Iterable[Comparison | None]) -> None:
        self._view = view
        self._reach: dict[str, float] = {}
        for row in filter(None, rows):
            reach = max(abs(each) for each in _gains(view, row) if each is not None)
            self._reach[self._unit(row)] = max(reach, self._reach.get(self._unit(row), 0))

    def _unit(self, row: Comparison) -> str:
        return "share" if self._view.catalogue[row["metric"]].bounds[1] == 1 else row["metric"]

    def cell(self, row: Comparison | None) -> Cell:
        if row is None or not self._view.catalogue[row["metric"]].direction:
            return Cell()
        reach, (gain, low, high) = self._reach[self._unit(row)], _gains(self._view, row)
        return Cell(kind=row["verdict"] or "", forest=Scale(-reach, reach, 0).forest(gain or 0, low, high))


def forest_heading() -> Cell:
    return Cell(_("worse ◂ ▸ better"), kind="axis")


def difference_table(view: View, heading: str, rows: Sequence[tuple[Cell, Comparison | None]]) -> Table:
    """A forest plot with its numbers. A row without a comparison is a subheading."""
    level, is_adjusted = view.results.level, len(view.results.pairs) > 1
    header = [
        words(heading),
        Cell(_("Difference")),
        Cell(view.interval_title),
        forest_heading(),
    ]
    header += [Cell(_("p-value")), *([Cell(_("Adjusted"))] if is_adjusted else []), words(_("Verdict"))]
    table = Table(header, [33, 11, 20, 15, 9, *([9] if is_adjusted else []), 17])
    forests = DifferenceForests(view, (row for _cell, row in rows))
    for cell, row in rows:
        if row is None:
            table.rows.append([cell])
            continue
        line = [
            cell,
            difference_cell(view, row, with_interval=False),
            Cell(_unbroken(difference_range(view, row))),
            forests.cell(row),
        ]
        line += [
            cells.p_cell(row["p_value"], level),
            *([cells.p_cell(row["p_adjusted"], level)] if is_adjusted else []),
            verdict_cell(row),
        ]
        table.rows.append(line)
    return table

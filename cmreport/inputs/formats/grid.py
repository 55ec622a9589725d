"""Cells in rows and columns, held in memory: a spreadsheet's sheet, or part of a text file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from operator import itemgetter
from typing import Any, NamedTuple

import pyarrow as pa

from cmreport.config.sources import SourceKeys
from cmreport.errors import FaultCode, listed, printable, quoted
from cmreport.inputs.cells import MAYBE_THOUSANDS_POINT, shows_decimal_comma
from cmreport.inputs.formats.base import Reader
from cmreport.inputs.formats.headers import (
    HEAD_ROWS,
    HeaderTest,
    count_filled,
    likely_header,
    named_header,
    numbered_columns,
)
from cmreport.inputs.formats.streams import open_text
from cmreport.inputs.formats.text_head import likely_separator, parse_records, read_head
from cmreport.inputs.formats.text_rows import refuse_two_readings
from cmreport.inputs.sources.base import Source


class MergedRows(NamedTuple):
    column: int
    first_line: int
    last_line: int


@dataclass(frozen=True)
class Grid:
    rows: list[list[Any]]
    lines: Sequence[int]
    """Each row's number, as its editor shows it."""
    sheet: str | None = None
    first_column: int = 0
    merged: Sequence[MergedRows] = ()
    uncalculated: Mapping[int, Sequence[int]] = field(default_factory=dict)
    """By the sheet's column: the lines of formulas that were never calculated, and so all hold 0."""
    note: str = ""
    """What to add when a column is not found."""

    def filled_down(self, start: int, only: int | None = None) -> "Grid":
        """With the value of each cell that is merged downwards copied into all of its rows.

        This applies from the row `start` on and, if `only` is given, to that column alone.
        """
        rows = [list(row) for row in self.rows] if self.merged else self.rows
        for column, first, last in self.merged:
            place, top = column - self.first_column, first - self.lines[0]
            if start <= top < len(rows) and 0 <= place < len(rows[top]) and only in (None, place):
                for row in rows[top + 1 : last - self.lines[0] + 1]:
                    row[place] = rows[top][place]
        return replace(self, rows=rows)

    def refuse_formulas(self, name: str, start: int, column: int) -> None:
        for line in self.uncalculated.get(column + self.first_column, ()):
            if start <= (row := line - self.lines[0]) < len(self.rows):
                raise FaultCode.BAD_CELL.error(
                    f"{name}, {self.place(row, column)}: this column's formulas were never calculated, "
                    "and all hold 0. In a spreadsheet program, turn on automatic calculation, recalculate "
                    "and save. Or write values."
                )

    def text(self, limit: int | None = None) -> list[list[str]]:
        return [[cell_text(cell) for cell in row] for row in self.rows[:limit]]

    def place(self, row: int, column: int) -> str:
        """Where a cell is, as a person would look for it."""
        if self.sheet is None:
            return f"line {self.lines[row]}"
        letters = column_letters(column + self.first_column)
        return f"sheet {quoted(self.sheet)}, cell {letters}{self.lines[row]}"

    def within(self, cells: str | None) -> "Grid":
        """The part in a range such as `A2:F7`."""
        if cells is None:
            return self
        left, right = map(column_number, re.findall("[A-Z]+", cells))
        top, bottom = map(int, re.findall(r"\d+", cells))
        kept = [place for place, line in enumerate(self.lines) if top <= line <= bottom]
        rows = [self.rows[place][left : right + 1] for place in kept]
        return replace(self, rows=rows, lines=[self.lines[place] for place in kept], first_column=left)


def cell_text(cell: Any) -> str:
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e17:
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, date) else str(cell)


def _as_array(cells: list[Any]) -> Any:
    kinds = set(map(type, cells))
    if kinds == {float}:
        return pa.array(cells, pa.float64())
    return pa.array(cells if kinds == {str} else list(map(cell_text, cells)), pa.string())


def column_letters(column: int) -> str:
    return (column_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def column_number(letters: str) -> int:
    return sum(26**power * (ord(letter) - ord("A") + 1) for power, letter in enumerate(reversed(letters))) - 1


def text_grid(source: Source, keys: SourceKeys) -> Grid:
    separator = keys.delimiter or likely_separator(read_head(source, keys.encoding), keys.quoting)
    with open_text(source, keys.encoding) as file:
        lines = list(file)
    records = list(parse_records(lines, separator, keys.quoting, skip_spaces=True))
    spanning = next((each for each in records if each.last_line > each.first_line), None)
    if spanning and keys.quoting is None and separator != ",":
        line, _, fields = spanning
        refuse_two_readings(printable(source.name), line, lines[line - 1 :], separator, len(fields))
    grid = Grid([record.fields for record in records], [record.first_line for record in records])
    return grid.within(keys.range)


def only_grid(grids: list[Grid], name: str) -> Grid:
    if len(grids) > 1:
        raise FaultCode.AMBIGUOUS_LAYOUT.at(
            name, f"the sheets {listed(grid.sheet for grid in grids)} could each be meant. Set `sheet`."
        )
    return grids[0]


class GridReader(Reader):
    def __init__(
        self, source: Source, grids: list[Grid], has_header: bool, is_header: HeaderTest | None
    ) -> None:
        super().__init__(source)
        name, self.has_header = self.name, has_header
        if has_header and is_header:
            named = [grid for grid in grids if named_header(grid.text(HEAD_ROWS), is_header) is not None]
            grids = named or grids[:1]
        self._grid = only_grid(grids, name)
        head = self._grid.text(HEAD_ROWS)
        if not any(map(any, head)):
            raise FaultCode.NO_ROWS.error(f"{name} is empty in that range. Check `range`.")
        if has_header:
            header = named_header(head, is_header)
            self._start = 1 + (likely_header(head) or 0 if header is None else header)
            self.columns = [cell.strip() for cell in head[self._start - 1]]
        else:
            self._start, self.columns = 0, numbered_columns(max(map(len, head)))
        self._grid, self.note = self._grid.filled_down(self._start), self._grid.note
        where = "text" if self._grid.sheet is None else f"the sheet {quoted(self._grid.sheet)}"
        header_row = f"header in row {self._grid.lines[self._start - 1]}" if has_header else "no header"
        self.layout = f"{where}, {header_row}"
        self._used_columns = {place for row in head[self._start :] for place, cell in enumerate(row) if cell}
        self.has_decimal_commas = any(shows_decimal_comma(cell) for row in head for cell in row)

    @property
    def blank_is_a_case(self) -> bool:
        """A lone column need not be the sheet's first."""
        return len(self._used_columns) == 1 and (not self.has_header or count_filled(self.columns) == 1)

    def check_column(self, column: int) -> None:
        self._grid.refuse_formulas(self.name, self._start, column)

    def check_quantities(self, column: int) -> None:
        cells = [row[column] for row in self._grid.rows[self._start :] if column < len(row)]
        if any(isinstance(cell, float) for cell in cells):
            for record, cell in enumerate(cells):
                if isinstance(cell, str) and re.match(MAYBE_THOUSANDS_POINT, cell.strip()):
                    raise FaultCode.BAD_CELL.error(
                        f"{self.name}, {self.places([record], column)[0]}: {quoted(cell)} is text among "
                        "numbers, and its point could separate thousands. Enter it as a number."
                    )

    def read(self, columns: Mapping[int, bool]) -> Iterator[dict[int, Any]]:
        rows, width = self._grid.rows[self._start :], len(self.columns)
        if min(map(len, rows), default=width) < width:  # Only in a range of a text file.
            rows = [row + [""] * (width - len(row)) for row in rows]
        self.share_read = 1.0
        yield {column: _as_array(list(map(itemgetter(column), rows))) for column in columns}

    def places(self, records: Sequence[int], column: int) -> list[str]:
        return [self._grid.place(self._start + record, column) for record in records]

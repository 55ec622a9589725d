"""Finds the counts and the class names in the cells of a ready-made confusion matrix."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from cmreport.config.sources import MatrixSource
from cmreport.config.values import as_list
from cmreport.errors import FaultCode, InputError, listed, printable, quoted
from cmreport.inputs.classes import Spellings
from cmreport.inputs.formats.grid import Grid
from cmreport.inputs.formats.headers import count_filled
from cmreport.spelling import canonical, folded
from cmreport.stats.base import Array

TOTALS = {"total", "totals", "sum", "all", "grand total"}
_COUNT = re.compile(r"\+?\d+([.,]\d*)?([eE][+-]?\d+)?", re.ASCII)
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")

_RowAndColumn = tuple[int, int]


@dataclass(frozen=True)
class ParsedMatrix:
    name: str
    counts: Array
    """Truth by prediction."""
    truth: Spellings | None
    """None for bare numbers, which are in class order."""
    prediction: Spellings | None
    rows: int
    """How many rows of counts the file has."""
    digest: str = ""


def parse_matrix(
    grid: Grid,
    name: str,
    keys: MatrixSource,
    classes: Collection[str] = (),
    missing_values: Collection[str] = (),
) -> ParsedMatrix:
    """`classes` are those that the config names. A row named `total` holds totals unless it is among them."""
    cells = _MatrixCells(grid, printable(name), keys)
    if keys.header:
        counts, places = cells.labelled(set(map(folded, [*classes, *keys.label_map])))
        down, across = (cells.axis(each, missing_values) for each in places)
    else:
        counts, down, across = cells.bare(), None, None
    if keys.rows == "truth":
        return ParsedMatrix(name, counts, down, across, len(cells.rows))
    return ParsedMatrix(name, counts.T, across, down, len(cells.rows))


class _MatrixCells:
    """A grid as text. `rows` and `columns` start as all that hold anything, and narrow to the counts."""

    def __init__(self, grid: Grid, name: str, keys: MatrixSource) -> None:
        in_where = set(map(folded, keys.where))
        head = grid.text(20)
        for column in {place for row in head for place, cell in enumerate(row) if folded(cell) in in_where}:
            grid = grid.filled_down(0, only=column)  # A model's name is often merged over its rows.
        self._grid, self._name, self._keys, self._text = grid, name, keys, grid.text()
        self.rows = [place for place, row in enumerate(self._text) if count_filled(row)]
        if not self.rows:
            raise FaultCode.BAD_MATRIX.error(f"{name} holds no matrix. Check the file and `range`.")
        if not keys.header:  # numpy.savetxt separates by spaces.
            self._text = [row[0].split() if len(row) == 1 else row for row in self._text]
        width = max(len(self._text[row]) for row in self.rows)
        self.columns = [each for each in range(width) if any(self._cell(row, each) for row in self.rows)]

    def _cell(self, row: int, column: int) -> str:
        return self._text[row][column] if column < len(self._text[row]) else ""

    def _fault(self, place: _RowAndColumn, problem: str) -> InputError:
        return FaultCode.BAD_MATRIX.error(f"{self._name}, {self._grid.place(*place)}: {problem}")

    def bare(self) -> Array:
        counts = self._counts()
        self._check_blanks()
        return counts

    def labelled(self, classes: set[str]) -> tuple[Array, list[list[_RowAndColumn]]]:
        """The counts without any totals, and where the names of their rows and of their columns are."""
        header = self._take_header()
        self._apply_where(header)
        self.columns = [
            each
            for each in self.columns
            if any(self._cell(row, each).strip() for row in (header, *self.rows))
        ]
        if not self.rows or len(self.columns) < 2:
            raise FaultCode.BAD_MATRIX.error(
                f"{self._name} holds no matrix: a row of class names, then a row of counts for each class. "
                "For bare numbers, set `header: false`."
            )
        left, *self.columns = self.columns
        if _COUNT.fullmatch(corner := self._cell(header, left).strip()):
            fix = "For bare numbers, set `header: false`."
            raise self._fault(
                (header, left), f"{quoted(corner)} stands in the corner, where no count can be. {fix}"
            )
        counts = self._counts()
        places = [[(row, left) for row in self.rows], [(header, column) for column in self.columns]]
        names = [[self._cell(*place) for place in axis] for axis in places]
        has_totals = _has_totals(counts, names, classes)
        body = counts[: len(self.rows) - has_totals[0], : len(self.columns) - has_totals[1]]
        for axis in np.flatnonzero(has_totals):
            totals = counts[-1, : body.shape[1]] if axis == 0 else counts[: body.shape[0], -1]
            if not np.array_equal(body.sum(axis), totals):
                raise self._fault(
                    places[axis][-1],
                    f"{quoted(names[axis][-1])} is not the sum of the cells before it. "
                    "Correct it, leave it out with `range` or, if it is a class, list it under `classes`.",
                )
            del places[axis][-1]
        if not any(has_totals):
            self._check_blanks()
        return body, places

    def _take_header(self) -> int:
        """Find the row of class names, and keep the rows below it."""
        text, width = self._text, self.columns[-1] + 1
        least = max(len(self.columns) - 1 - len(self._keys.where), 2)
        header = next((row for row in self.rows if count_filled(text[row]) >= least), self.rows[0])
        if len(text[header]) == width - 1 and text[header][0].strip():
            text[header].insert(0, "")  # R's write.table leaves out the corner.
        text[header] += [""] * (width - len(text[header]))
        self.rows = [row for row in self.rows if row > header]
        # pandas writes the name of the index on a row of its own, with no counts.
        first, left = text[self.rows[0]] if self.rows else [], self.columns[0]
        is_name_alone = count_filled(first) == count_filled(first[: left + 1]) == 1
        if is_name_alone and folded(first[left]) not in map(folded, text[header]):
            del self.rows[0]
        return header

    def _apply_where(self, header: int) -> None:
        names = self._text[header]
        for name, values in self._keys.where.items():
            column = next((each for each in self.columns if folded(names[each]) == folded(name)), None)
            if column is None:
                raise FaultCode.MISSING_COLUMN.error(
                    f"{self._name} has no column {quoted(name)}. It has {listed(names)}. Correct `where`."
                )
            wanted = set(map(folded, as_list(values)))
            self.rows = [row for row in self.rows if folded(self._cell(row, column)) in wanted]
            self.columns.remove(column)

    def _counts(self) -> Array:
        counts = np.zeros((len(self.rows), len(self.columns)), np.int64)
        to_last_row = replace(self._grid, rows=self._grid.rows[: self.rows[-1] + 1])
        for column in self.columns:
            to_last_row.refuse_formulas(self._name, self.rows[0], column)
        for down, row in enumerate(self.rows):
            if len(self._text[row]) <= self.columns[-1]:
                fix = "Fill it in, or set `range` to the matrix alone."
                raise self._fault((row, 0), f"the row is short of counts. {fix}")
            counts[down] = [self._count(row, column) for column in self.columns]
        if not counts.any():
            raise FaultCode.BAD_MATRIX.at(self._name, "every count is 0. Check the file.")
        return counts

    def _count(self, row: int, column: int) -> int:
        cell = self._text[row][column].strip() or "0"  # Pivot tables leave zeros empty.
        value = float(cell.replace(",", ".")) if _COUNT.fullmatch(cell) else np.nan
        is_ambiguous = _MAYBE_THOUSANDS.fullmatch(cell) and self._grid.sheet is None
        if is_ambiguous or not value.is_integer() or value > 2**50:
            raise self._fault(
                (row, column),
                f"{quoted(cell)} is not a count of cases. Give whole numbers, without thousands separators: "
                "rates do not say how many cases there were. Set `range` to leave out other cells.",
            )
        return int(value)

    def _check_blanks(self) -> None:
        """Pivot tables leave every zero empty. Beside written zeros, an empty cell is a lost count."""
        places = {
            self._text[row][column].strip(): (row, column) for row in self.rows for column in self.columns
        }
        if "" in places and "0" in map(canonical, places):
            raise self._fault(places[""], "a count is empty. Fill it in, with 0 if that is meant.")

    def axis(self, places: list[_RowAndColumn], missing_values: Collection[str]) -> Spellings:
        """The class names at these places, each of which must be filled and differ from the others."""
        labels = [self._cell(*place) for place in places]

        def fault(spellings: Collection[str], problem: str) -> InputError:
            first = next(number for number, label in enumerate(labels) if label in spellings)
            return self._fault(places[first], f"{quoted(labels[first])} {problem}")

        seen: set[str] = set()
        for label in labels:
            if not label.strip():
                fix = "Name it, or set `range` to the matrix alone."
                raise fault({label}, f"stands where a class's name should. {fix}")
            if canonical(label) in seen:
                raise fault({label}, "names two rows or two columns. For bare numbers, set `header: false`.")
            seen.add(canonical(label))
        return Spellings(self._name, labels, self._keys.label_map, missing_values, fault)


def _has_totals(counts: Array, names: list[list[str]], classes: set[str]) -> list[bool]:
    """Whether the last row, and the last column, hold totals."""
    down, across = ([folded(name) for name in axis] for axis in names)
    classes = classes | {*down[:-1], *across[:-1]}
    found = [len(axis) > 1 and axis[-1] in TOTALS - classes for axis in (down, across)]
    if all(found) and down[-1] == across[-1] == "all":
        # ALL is also a leukaemia. If these are totals, the last cell is the sum of those before it.
        is_total = counts[-1, -1] in (0, counts[-1, :-1].sum(), counts[:-1, -1].sum())
        return [is_total, is_total]
    return found

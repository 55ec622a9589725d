"""A selection: the columns to read from some sources, of the rows that pass one `where`."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cmreport.config.values import as_list
from cmreport.errors import FaultCode, listed, printable, quoted
from cmreport.inputs.cells import CodedText, NumberRole, as_ids, as_numbers, as_other_column, as_text
from cmreport.inputs.columns.source_set import NamedBatch, SourceSet
from cmreport.inputs.dates import as_days
from cmreport.inputs.raw_table import ColumnKey, RawTable
from cmreport.spelling import canonical, folded
from cmreport.stats.base import Array

PRESENCE = "\0presence"
"""The name of a column that every table has. It says of each row IN, OUT or ABSENT."""
IN, OUT, ABSENT = "in", "out", ""
"""The row passes `where`; it does not; or the selection has no such row, and it comes from a join."""
LINE, _DAY = "\0line", "\0day"
ROW_NUMBER = "\0row"
"""The name of a column with each row's number in its sources, from 1. No user's name has a NUL."""


class Repeat(NamedTuple):
    """The rows where `column` holds `name`, such as seed 3."""

    column: str
    name: str


@dataclass(eq=False)
class Selection:
    """Some columns of some rows. Planning adds the columns, and `table` then takes them from a batch."""

    number: int
    sources: SourceSet
    where: dict[str, list[str]]
    """By folded column name, as are all columns here."""
    id_column: str | None
    missing_values: Collection[str]
    repeat: Repeat | None = None
    """The rows of other repeats are passed over, as if they were in other files."""
    keeps_first_of_id: bool = False
    keeps_all_of_id: bool = False
    """Whether `repeated_ids: cluster` was written, which lets its ids repeat in a join."""
    texts: list[str] = field(default_factory=list)
    """The columns to read as spellings. They stand in the order of their roles, so that the order of
    collapsed rows does not depend on their names.
    """
    labels: set[str] = field(default_factory=set)
    """The texts that should have few distinct values."""
    lists: dict[str, str | None] = field(default_factory=dict)
    """The texts whose cells list several labels, and what splits them."""
    mapped_spellings: int = 0
    """How many spellings `label_map` names. They do not count towards the limit on classes."""
    numbers: dict[str, NumberRole] = field(default_factory=dict)
    keeps_precision: set[str] = field(default_factory=set)
    """The numbers that stay in single precision, if they come so."""
    dates: dict[str, str | None] = field(default_factory=dict)
    """The columns of dates, each with its `format`. They are read as days, under `ColumnRef.day_key`."""
    others: set[str] = field(default_factory=set)
    """The columns that are passed on as they are, for slices and examples."""
    wants_row_numbers: bool = False
    wants_lines: bool = False
    """Whether to keep each row's number in its file, under LINE. That counts the blank rows too."""
    knows_all_ids: bool = True
    """False on Dask, where a fault sees only some of the ids at fault, and so cannot count them."""
    keeps_left_out: bool = False
    """Whether rows that fail `where` stay in the table, so that a join can tell them from absent ones."""
    later_rows_of_ids: int = 0
    """How many rows `repeated_ids: first` left out."""

    @property
    def name(self) -> str:
        if self.repeat is None:
            return self.sources.name
        column = printable(self.sources.heading(self.repeat.column))
        return f"{self.sources.name}, {column} {quoted(self.repeat.name)}"

    @property
    def empty_is_a_case(self) -> bool:
        """True where a cell lists labels, since a blank row is then a case without any."""
        return bool(self.lists)

    @property
    def conditions(self) -> dict[str, bool]:
        """The columns that pick rows, in the form of `wanted`."""
        return dict.fromkeys([*self.where, *(self.repeat or ())[:1]], True)

    def wanted(self) -> dict[str, bool]:
        """The columns to read, and whether each has few distinct values."""
        plain = [*self.numbers, *self.dates, *self.others, *as_list(self.id_column)]
        return dict.fromkeys(self.texts, True) | self.conditions | dict.fromkeys(plain, False)

    def selected(self, rows: NamedBatch) -> Array:
        """Which rows pass `where`."""
        return _meet(rows, self.where, folded)

    def in_repeat(self, rows: NamedBatch) -> Array:
        return _meet(rows, {self.repeat.column: [self.repeat.name]} if self.repeat else {}, canonical)

    def table(self, rows: NamedBatch, first_row: int) -> RawTable | None:
        """The wanted columns of a batch that starts at `first_row`. None if it has no row of this repeat."""
        records = None
        if self.where or self.repeat or self.wants_row_numbers:
            records = np.arange(first_row, first_row + len(rows.records))
        if self.repeat and len(own := np.flatnonzero(self.in_repeat(rows))) < len(rows.records):
            if not len(own):
                return None
            records = first_row + own
            rows = NamedBatch(
                {name: rows.arrays[name].take(own) for name in self.wanted()}, rows.records[own]
            )
        passes, arrays = self.selected(rows), rows.arrays
        texts = {name: as_text(arrays[name]) for name in dict.fromkeys([*self.texts, *self.where])}
        texts |= {name + _DAY: as_days(arrays[name], layout) for name, layout in self.dates.items()}
        texts[PRESENCE] = CodedText((~passes).view(np.int8), [IN, OUT] if self.where else [IN])
        numbers = {name: self.as_numbers(arrays[name], name) for name in self.numbers}
        if self.wants_row_numbers and records is not None:
            numbers[ROW_NUMBER] = records + 1.0
        if self.wants_lines:
            numbers[LINE] = rows.records.astype(float)
        others = {name: as_other_column(arrays[name]) for name in self.others}
        ids = None if self.id_column is None else as_ids(arrays[self.id_column])
        table = RawTable(
            len(passes), self._keyed(texts), self._keyed(numbers), self._keyed(others), ids, records=records
        )
        return table.take(np.flatnonzero(passes)) if self.where and not self.keeps_left_out else table

    def _keyed(self, columns: dict[str, Any]) -> dict[ColumnKey, Any]:
        return {(self.number, name): column for name, column in columns.items()}

    def as_numbers(self, array: Any, column: str) -> Array:
        has_commas, keeps_precision = (
            self.sources.readers[0].has_decimal_commas,
            column in self.keeps_precision,
        )
        return as_numbers(array, self.missing_values, self.numbers[column], has_commas, keeps_precision)

    def presence(self, table: RawTable, state: str = IN) -> Array:
        """Which rows of a table, perhaps a joined one, are in this state for this selection."""
        return table.texts[self.number, PRESENCE].among({state})

    def check_where(self, table: RawTable) -> None:
        """Refuse a `where` that no row passes, or that would merge values such as `a` and `A` unasked."""
        if not self.where:
            return
        present = self.presence(table)
        for column, values in self.where.items():
            spellings: dict[str, set[str]] = {}
            for spelling in table.texts[self.number, column].seen(present):
                spellings.setdefault(folded(spelling), set()).add(canonical(spelling))
            for variants in spellings.values():
                if len(variants) > 1 and not variants <= set(map(canonical, values)):
                    raise FaultCode.AMBIGUOUS_LAYOUT.at(
                        self.name,
                        f"the column {quoted(self.sources.heading(column))} holds "
                        f"{listed(sorted(variants))}, which differ only in letter case. "
                        "If they mean the same, list them all under `where`.",
                    )
        if not present.any():
            column, values = next(iter(self.where.items()))
            held = table.texts[self.number, column].spellings
            raise FaultCode.NO_ROWS.at(
                self.name,
                f"no row passes `where`. It asks for {listed(values)} in the column "
                f"{quoted(self.sources.heading(column))}, which holds {listed(sorted(set(held)))}.",
            )


def _meet(rows: NamedBatch, conditions: dict[str, list[str]], form: Callable[[str], str]) -> Array:
    """Which rows hold, in each of these columns, one of its values. They are compared in this form."""
    meets = np.ones(len(rows.records), bool)
    for column, values in conditions.items():
        text, wanted = as_text(rows.arrays[column]), set(map(form, values))
        meets &= text.among({each for each in text.spellings if form(each) in wanted})
    return meets


class ColumnRef(NamedTuple):
    """A column of a selection, by its folded name. Its `heading` is the name that messages show."""

    selection: Selection
    name: str

    @property
    def key(self) -> ColumnKey:
        return self.selection.number, self.name

    @property
    def day_key(self) -> ColumnKey:
        return self.selection.number, self.name + _DAY

    @property
    def heading(self) -> str:
        return "" if self.name == PRESENCE else self.selection.sources.heading(self.name)

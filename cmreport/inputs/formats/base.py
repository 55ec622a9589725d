"""What every reader of a file format provides, and what they all do with blank rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from cmreport.errors import FaultCode, InputError, printable
from cmreport.inputs.cells import as_strings, blank_cells
from cmreport.inputs.formats.arrow_types import plain
from cmreport.inputs.sources.base import Source
from cmreport.stats.base import Array

BATCH_ROWS = 2**18


class Batch(NamedTuple):
    arrays: dict[int, Any]
    """Arrow arrays, by column number."""
    records: Array
    """Each row's number among the file's records, blank ones included."""

    def take(self, rows: Array) -> "Batch":
        return Batch({column: array.take(rows) for column, array in self.arrays.items()}, self.records[rows])


class MixedRows(NamedTuple):
    """Rows that are not simply one model's cases, and the column by which a config says what they are."""

    problem: str
    column: str
    row_ids: tuple[str | None, ...] = ()
    """If given, any `id` but these will do as well."""


class Reader(ABC):
    """Reads one source. It holds no open handle, so it can read twice, or be sent to another process."""

    columns: list[str]
    layout: str
    """How the file is read, for `cmreport check`."""
    note = ""
    """What to add when a column is not found."""
    caveat = ""
    """Why the tool that wrote it may give another result, for `cmreport check` and `init`."""
    mixed_rows: MixedRows | None = None
    failure_column: str | None = None
    """If some of a log's requests failed at the provider: the column that tells them apart."""
    has_header = True
    has_lists = False
    """Whether a cell can hold a real list, so that several labels need no `label_separator`."""
    has_decimal_commas = False
    is_typed = False
    """False for text and sheets, where the header is just a row, and blank rows at the end are padding."""
    counts_empty_lines = False
    """Once it is set, an empty line is a blank record, and so leaves a gap in the records' numbers."""
    share_read = 0.0
    """From 0 to 1, for the progress bar."""

    def __init__(self, source: Source) -> None:
        self.source, self.name = source, printable(source.name)

    @abstractmethod
    def read(self, columns: Mapping[int, bool]) -> Iterator[dict[int, Any]]:
        """Every record of these columns, in batches. True marks a column of few distinct values."""

    def places(self, records: Sequence[int], column: int) -> list[str]:
        """Where these records are, as a person would look for them."""
        return [f"row {record + 1}" for record in records]

    def check_column(self, column: int) -> None:  # noqa: B027
        """Raises if a column that is wanted cannot be trusted."""

    def check_quantities(self, column: int) -> None:  # noqa: B027
        """Raises if a column of numbers that can run into thousands is ambiguous."""

    def _read_plain(self, columns: Mapping[int, bool]) -> Iterator[dict[int, Any]]:
        for arrays in self.read(columns):
            yield {column: plain(array) for column, array in arrays.items()}

    def rows_of_text(self, with_header: bool = True) -> list[list[str]]:
        """All of a small table, with its header."""
        batches = self._read_plain(dict.fromkeys(range(len(self.columns)), False))
        cells = ([as_strings(each).to_pylist() for each in arrays.values()] for arrays in batches)
        rows = [row for batch in cells for row in zip(*batch, strict=True)]
        return ([self.columns] if self.has_header and with_header else []) + [list(row) for row in rows]

    @property
    def blank_is_a_case(self) -> bool:
        """Whether a blank row is a case with missing values, as in a lone column, and no mere spacing."""
        return len(self.columns) == 1

    def batches(self, columns: Mapping[int, bool], empty_is_a_case: bool = False) -> Iterator[Batch]:
        """Like `read`, but without blank rows.

        Where a blank row is a case, it is kept, unless it only pads the end of a text file or a sheet.
        """
        keeps_blanks = empty_is_a_case or self.blank_is_a_case
        trailing_blanks: list[Batch] = []
        for batch, blank in self._with_blanks(columns, keeps_all=keeps_blanks and self.is_typed):
            with_values = None if blank is None else np.flatnonzero(~blank)
            if with_values is None or len(with_values):
                yield from trailing_blanks
                trailing_blanks = []
            if with_values is None:
                yield batch
            elif keeps_blanks:
                before, after = np.split(np.arange(len(batch.records)), [with_values.max(initial=-1) + 1])
                yield batch.take(before)
                trailing_blanks.append(batch.take(after))
            else:
                yield batch.take(with_values)

    def _with_blanks(
        self, columns: Mapping[int, bool], keeps_all: bool
    ) -> Iterator[tuple[Batch, Array | None]]:
        """Each batch, and which of its rows are blank, or None if none is.

        A row is blank only if the columns that are not wanted are too. So at the first row that could be, the
        source is read again with all of its columns.
        """
        done = 0
        for arrays in self._read_plain(columns):
            blank = None if keeps_all else _blank_rows(arrays, columns)
            if blank is not None and len(columns) < len(self.columns):
                break
            rows = len(next(iter(arrays.values())))
            yield Batch(arrays, np.arange(done, done + rows)), blank
            done += rows
        else:
            return
        seen = 0
        for arrays in self._read_plain(dict.fromkeys(range(len(self.columns)), False) | dict(columns)):
            start, seen = seen, seen + len(next(iter(arrays.values())))
            if seen > done:
                arrays = {column: array[max(done - start, 0) :] for column, array in arrays.items()}
                wanted = {column: arrays[column] for column in columns}
                yield Batch(wanted, np.arange(max(done, start), seen)), _blank_rows(arrays, columns)


def empty_source(name: str) -> InputError:
    """For a source that holds nothing, not even a header."""
    return FaultCode.EMPTY_SOURCE.error(f"{name} is empty. Check the job that writes it.")


def no_rows(name: str) -> InputError:
    return FaultCode.NO_ROWS.error(f"{name} has a header but no rows. Check the job that writes it.")


def lines_of_records(first_lines: Iterable[int], records: Sequence[int]) -> list[str]:
    """The `places` of a format of lines, given the line on which each record starts."""
    numbered = enumerate(islice(first_lines, max(records) + 1))
    return [f"line {line}" for record, line in numbered if record in records]


class EmptyReader(Reader):
    """A part with nothing in it, as Spark writes for an empty partition."""

    layout = "empty"

    def __init__(self, source: Source, like: Reader) -> None:
        super().__init__(source)
        self.columns, self.has_header, self.has_lists = like.columns, like.has_header, like.has_lists

    def read(self, columns: Mapping[int, bool]) -> Iterator[dict[int, Any]]:
        return iter(())


def _blank_rows(arrays: dict[int, Any], is_coded: Mapping[int, bool]) -> Array | None:
    blank = None
    for column in sorted(arrays, key=lambda column: not is_coded.get(column)):
        cells = blank_cells(arrays[column])
        blank = cells if cells is None or blank is None else cells & blank
        if blank is None or not blank.any():
            return None
    return blank

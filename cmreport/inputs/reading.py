"""Reads file sets in batches, each once for all of its parts, while another thread hashes the files."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from cmreport.config.values import LONGEST_LABEL, MOST_CLASSES
from cmreport.errors import Faults, InputError, quoted
from cmreport.inputs.cells import folded
from cmreport.inputs.part import Part, Rows, scan
from cmreport.inputs.readers.base import Reader
from cmreport.inputs.table import Accumulator, Table

Progress = Callable[[float, float], None]
"""Told the bytes read and the bytes in all."""

_MOST_SPELLINGS = 4 * MOST_CLASSES


@dataclass
class Read:
    """What reading gave: a table for each part, and each file's hash and number of rows."""

    tables: dict[int, Table] = field(default_factory=dict)
    files: dict[str, tuple[str, int]] = field(default_factory=dict)
    rows: dict[int, int] = field(default_factory=dict)
    """By part: the rows of its files, before `where`."""


def by_file_set(parts: Sequence[Part]) -> list[list[Part]]:
    sets: dict[int, list[Part]] = {}
    for part in parts:
        sets.setdefault(id(part.files), []).append(part)
    return list(sets.values())


def read_parts(parts: Sequence[Part], collapse: bool, progress: Progress | None = None) -> Read:
    read, faults = Read(), Faults()
    total = sum(_size(reader) for sharing in by_file_set(parts) for reader in sharing[0].files.readers)
    done = 0
    for sharing in by_file_set(parts):
        with faults.collect():
            sums, rows = [Accumulator(collapse) for _ in sharing], 0
            for reader, path in zip(sharing[0].files.readers, sharing[0].files.paths, strict=True):
                reading = FileReading(reader, sharing, rows)
                for tables in reading.batches():
                    for accumulator, table in zip(sums, tables, strict=True):
                        accumulator.add(table)
                    if progress:
                        progress(done + reader.share_read * _size(reader), total)
                rows, done = rows + reading.rows, done + _size(reader)
                read.files[path] = reading.digest, reading.rows
            for part, accumulator in zip(sharing, sums, strict=True):
                read.tables[part.number], read.rows[part.number] = accumulator.total(), rows
                if part.where:
                    part.check_where(read.tables[part.number])
    faults.raise_any()
    return read


class FileReading:
    """One pass over one file. Once its batches are used up, it knows the file's hash and rows."""

    def __init__(self, reader: Reader, parts: Sequence[Part], first_row: int = 0) -> None:
        self._reader, self._parts, self._first_row = reader, parts, first_row
        self._spellings: dict[tuple[int, str], set[str]] = {}
        self.rows, self.digest = 0, ""

    def batches(self) -> Iterator[list[Table]]:
        reader, wanted = self._reader, {}
        for part in self._parts:
            wanted |= {
                column: is_coded and wanted.get(column, True) for column, is_coded in part.wanted().items()
            }
        before = _stamp(reader)
        pool = ThreadPoolExecutor(1)
        hashing = pool.submit(reader.digest)
        pool.shutdown(wait=False)
        for rows in scan(reader, wanted, any(part.empty_is_a_case for part in self._parts)):
            yield [self._checked(part, rows) for part in self._parts]
            self.rows += len(rows.records)
        self.digest = hashing.result()
        if _stamp(reader) != before:
            raise InputError(f"{reader.name} changed while it was being read. Run again once it is complete.")
        if not self.rows:
            raise InputError(f"{reader.name} has a header but no rows. Check the job that writes it.")

    def _checked(self, part: Part, rows: Rows) -> Table:
        """The part's table, refused at once if a column is plainly not one of labels."""
        table = part.table(rows, self._first_row + self.rows)
        for column in part.labels:
            text = table.texts[part.number, column]
            seen = self._spellings.setdefault((part.number, column), set())
            fresh = set(text.seen(part.presence(table)) if part.where else text.spellings) - seen
            seen |= fresh
            if len(seen) > _MOST_SPELLINGS:
                raise too_many_classes(part, column)
            if any(len(spelling.strip()) > LONGEST_LABEL for spelling in fresh):
                raise part.overlong_label(column)
            if repeats := {
                spelling for spelling in fresh if folded(spelling) == column and self._reader.has_header
            }:
                self._refuse_repeated_header(part, table, column, repeats)
        return table

    def _refuse_repeated_header(self, part: Part, table: Table, column: str, repeats: set[str]) -> None:
        is_header = part.presence(table)
        for (_, name), text in table.texts.items():
            if name in part.texts:
                is_header &= text.among({spelling for spelling in text.spellings if folded(spelling) == name})
        if is_header.any() and len(part.wanted()) > 1:
            raise part.text_fault(
                column, repeats, "repeats the header. Remove that row, or list the files that were joined."
            )


def too_many_classes(part: Part, column: str) -> InputError:
    return InputError(
        f"{part.name}: the column {quoted(part.files.columns[column])} has too many distinct values: the limits are "
        f"{MOST_CLASSES:,} classes and 1,000 groups. It is probably an id or a score. Name a column of labels."
    )


def _size(reader: Reader) -> int:
    return _stamp(reader)[0]


def _stamp(reader: Reader) -> tuple[int, int]:
    if not hasattr(reader, "path"):
        return 0, 0
    status = reader.path.stat()
    return status.st_size, status.st_mtime_ns

"""Delimited text. Arrow parses it; the slower `csv` module finds the header and the lines of faults.

`csv` also reads what Arrow could only with a Python callback: another encoding, or a line of mere spaces.
Arrow frees a callback on a thread of its own, which aborts the process if Python is already exiting.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import dropwhile, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.csv

from cmreport.config.sources import Source
from cmreport.errors import InputError, quoted
from cmreport.inputs.cells import shows_decimal_comma
from cmreport.inputs.readers.base import (
    HEAD_ROWS,
    Accepts,
    Reader,
    accepted_header,
    filled,
    likely_header,
    numbered,
)
from cmreport.inputs.readers.text import is_gzipped, open_text

BLOCK_BYTES = 2**22
SEPARATORS = "\t;,|"
_LONGEST_FIELD = 2**24
NO_SEPARATOR = "\x1e"
_SHOWN = 3
_CELLS_PER_BATCH = 2**17


class Record(NamedTuple):
    first_line: int
    last_line: int
    fields: list[str]


def parse_records(lines: Iterable[str], separator: str, skip_spaces: bool = False) -> Iterator[Record]:
    csv.field_size_limit(_LONGEST_FIELD)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=skip_spaces and separator != " ")
    last = 0
    for fields in reader:
        yield Record(last + 1, reader.line_num, fields)
        last = reader.line_num


def read_head(path: Path, name: str, encoding: str) -> list[str]:
    lines: list[str] = []
    with open_text(path, name, encoding) as file:
        while (
            len(lines) < HEAD_ROWS
            and sum(map(len, lines)) < BLOCK_BYTES
            and (line := file.readline(BLOCK_BYTES))
        ):
            lines.append(line)
    if any("\0" in line for line in lines):
        fix = "Give it the extension of its format or, if it is UTF-16 text, set `encoding`."
        raise InputError(f"{name} is not a text file. {fix}")
    if not any(line.strip() for line in lines):
        raise InputError(f"{name} is empty. Check the job that writes it.")
    return lines


def likely_separator(lines: list[str]) -> str:
    """Without known names: the separator that gives most rows one width."""

    def regularity(separator: str) -> int:
        widths = Counter(
            len(record.fields) for record in parse_records(lines, separator) if len(record.fields) > 1
        )
        return max(widths.values(), default=0)

    best = max(SEPARATORS, key=regularity)
    # Title rows can outnumber a small table's, but they do not end it.
    rows = [record.fields for record in parse_records(lines, best) if filled(record.fields)]
    table = list(dropwhile(lambda fields: len(fields) == 1, rows))
    is_regular = 2 * regularity(best) >= len(rows) or (len(table) > 2 and regularity(best) == len(table))
    return best if is_regular and table else NO_SEPARATOR


class DelimitedReader(Reader):
    block_bytes = BLOCK_BYTES

    def __init__(self, path: Path, name: str, source: Source, accepts: Accepts | None) -> None:
        self.path, self.name, self.has_header, self._encoding = path, name, source.header, source.encoding
        lines = read_head(path, name, source.encoding)
        if source.header:
            self.separator, header = self._find_header(lines, source.delimiter, accepts)
            self.columns, self._skipped = [field.strip() for field in header.fields], header.last_line
            if len(self.columns) == 1 and not source.delimiter:
                self.separator = NO_SEPARATOR
        else:
            first = next(line for line in lines if line.strip())
            is_csv = ".csv" in map(str.lower, path.suffixes)
            self.separator = source.delimiter or ("\t" if "\t" in first else "," if is_csv else NO_SEPARATOR)
            self.columns = numbered(
                len(next(parse_records(lines[lines.index(first) :], self.separator)).fields)
            )
            self._skipped = 0
        separated = "one column" if len(self.columns) == 1 else f"separated by {quoted(self.separator)}"
        header_line = f"header on line {self._skipped}" if source.header else "no header"
        self.layout = f"{source.encoding} text, {separated}, {header_line}"
        # Arrow would take a quote that follows a space for part of the value.
        padded_quote = re.compile(f'{re.escape(self.separator)} +"[^"]')
        self._pads_quotes = self.separator != " " and any(map(padded_quote.search, lines))
        self.has_decimal_commas = any(
            shows_decimal_comma(field)
            for record in parse_records(lines, self.separator)
            for field in record.fields
            if "," in field
        )

    def _find_header(
        self, lines: list[str], delimiter: str | None, accepts: Accepts | None
    ) -> tuple[str, Record]:
        found = []
        for separator in delimiter or SEPARATORS:
            records = list(parse_records(lines, separator, skip_spaces=True))
            if (place := accepted_header([record.fields for record in records], accepts)) is not None:
                found.append((separator, records[place]))
        if found:
            return min(found, key=lambda each: (each[1].first_line, -len(each[1].fields)))
        separator = delimiter or likely_separator(lines)
        records = list(parse_records(lines, separator, skip_spaces=True))
        return separator, records[likely_header([record.fields for record in records]) or 0]

    def read(self, columns: Mapping[int, bool]) -> Iterator[dict[int, Any]]:
        rows, is_read = 0, False
        if self._encoding in ("utf-8", "utf-8-sig") and not self._pads_quotes:
            # Whatever Arrow refuses, the slower reading either gets past or explains.
            with suppress(pa.ArrowInvalid, OSError):
                for batch in self._arrow_batches(columns):
                    rows += batch.num_rows
                    yield {column: batch[str(column)] for column in columns}
                is_read = True
        if not is_read:
            for records in self._plain_batches(start=rows):
                rows += len(records)
                yield {
                    column: pa.array(list(map(itemgetter(column), records)), pa.string())
                    for column in columns
                }
        if self._may_have_lost_lines(rows):
            self._check_quotes()

    def _arrow_batches(self, columns: Mapping[int, bool]) -> Iterator[Any]:
        coded = pa.dictionary(pa.int32(), pa.string())
        types = {str(column): coded if is_coded else pa.string() for column, is_coded in columns.items()}
        names = [str(column) for column in range(len(self.columns))]
        reading = pyarrow.csv.ReadOptions(
            use_threads=False, block_size=self.block_bytes, skip_rows=self._skipped, column_names=names
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.separator, newlines_in_values=True, ignore_empty_lines=len(names) > 1
        )
        converting = pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types))
        file, size = pa.OSFile(str(self.path)), self.path.stat().st_size
        for number, batch in enumerate(
            pyarrow.csv.open_csv(self._bytes(file), reading, parsing, converting), 1
        ):
            self.share_read = min(file.tell(), number * self.block_bytes) / size
            yield batch

    def _plain_batches(self, start: int) -> Iterator[list[list[str]]]:
        width, rows = len(self.columns), 0
        with open_text(self.path, self.name, self._encoding) as file:
            reader = self._csv_reader(file)
            while records := self._next_records(reader):
                self.share_read = min(file.buffer.tell() / self.path.stat().st_size, 1)  # type: ignore[attr-defined]
                if set(map(len, records)) != {width}:
                    records = [fields or [""] for fields in records if self._is_record(fields)]
                    if set(map(len, records)) - {width}:
                        raise self._ragged_rows()
                if fresh := records[max(start - rows, 0) :]:
                    yield fresh
                rows += len(records)

    def _next_records(self, reader: Any) -> list[list[str]]:
        try:
            return list(islice(reader, max(_CELLS_PER_BATCH // len(self.columns), 1)))
        except csv.Error:
            line = reader.line_num + self._skipped
        self._check_quotes()
        raise InputError(
            f"{self.name}, line {line}: a value is over 16 MB, and a label may have 1,000 characters. "
            "Check the file."
        )

    def _csv_reader(self, file: Iterable[str], strict: bool = False) -> Any:
        csv.field_size_limit(_LONGEST_FIELD)
        lines = islice(file, self._skipped, None)
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=self._pads_quotes, strict=strict)

    def _is_record(self, fields: list[str]) -> bool:
        """A blank line is none, unless it has the header's fields."""
        return len(self.columns) in (len(fields), 1) or bool(filled(fields))

    def _bytes(self, file: Any) -> Any:
        return pa.CompressedInputStream(file, "gzip") if is_gzipped(self.path) else file

    def _blocks(self) -> Iterator[bytes]:
        with self._bytes(pa.OSFile(str(self.path))) as stream:
            yield from iter(lambda: stream.read(BLOCK_BYTES), b"")

    def _records(self) -> Iterator[Record]:
        """The records after the header, with their lines."""
        skipped = self._skipped
        with open_text(self.path, self.name, self._encoding) as file:
            lines = islice(file, skipped, None)
            for first, last, fields in parse_records(lines, self.separator, self._pads_quotes):
                if self._is_record(fields):
                    yield Record(first + skipped, last + skipped, fields or [""])

    def places(self, records: Sequence[int], column: int) -> list[str]:
        wanted, scanned = set(records), islice(self._records(), max(records) + 1)
        return [f"line {record.first_line}" for number, record in enumerate(scanned) if number in wanted]

    def _may_have_lost_lines(self, rows: int) -> bool:
        """A stray quote swallows the lines after it, and Arrow does not object. Counting shows it quickly."""
        if not any(b'"' in block for block in self._blocks()):
            return False
        quotes = line_ends = returns = 0
        last = b""
        for last in self._blocks():
            quotes += last.count(b'"')
            line_ends += last.count(b"\n")
            returns += 0 if line_ends else last.count(b"\r")
        lines = max(line_ends, returns) - last[len(last.rstrip()) :].count(b"\n") + 1
        return bool(quotes % 2) or lines > rows + self._skipped

    def _check_quotes(self) -> None:
        with open_text(self.path, self.name, self._encoding) as file:
            reader = self._csv_reader(file, strict=True)
            while True:
                first = reader.line_num + 1
                try:
                    next(reader)
                except StopIteration:
                    return
                except csv.Error as error:
                    if reader.line_num > first or "end of data" in str(error):
                        raise InputError(
                            f"{self.name}, line {first + self._skipped}: a quote opens and is not closed, "
                            "so it would "
                            'swallow the rows after it. Close it, or write a quote inside a value as "".'
                        ) from error

    def _ragged_rows(self) -> InputError:
        width, ragged, count = len(self.columns), [], 0
        for record in self._records():
            if len(record.fields) != width:
                count += 1
                ragged += [record] * (count <= _SHOWN)
        if ragged[0].last_line > ragged[0].first_line:
            self._check_quotes()
        line, _, fields = ragged[0]
        others = ", ".join(f"line {record.first_line}" for record in ragged[1:])
        return InputError(
            f"{self.name}, line {line}: {quoted(self.separator.join(fields))} has {len(fields)} fields, "
            f"not {width}. "
            "Put quotes around a value that holds the separator, or export the file again if it is cut short."
            + (f" {count:,} rows are like this; the next are at {others}." if others else "")
        )

"""Delimited text. Arrow parses it; the slower `csv` module finds the header and the lines of faults."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cmreport.config.sources import Source
from cmreport.errors import InputError, quoted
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
_NO_SEPARATOR = "\x1e"
_SHOWN = 3


class Record(NamedTuple):
    first_line: int
    last_line: int
    fields: list[str]


def parse_records(lines: Iterable[str], separator: str, skip_spaces: bool = False) -> Iterator[Record]:
    csv.field_size_limit(2**30)
    reader, last = (
        csv.reader(lines, delimiter=separator, skipinitialspace=skip_spaces and separator != " "),
        0,
    )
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
    return best if 2 * regularity(best) >= sum(bool(line.strip()) for line in lines) else _NO_SEPARATOR


class DelimitedReader(Reader):
    def __init__(self, path: Path, name: str, source: Source, accepts: Accepts | None) -> None:
        self.path, self.name, self.has_header, self._encoding = path, name, source.header, source.encoding
        lines = read_head(path, name, source.encoding)
        if source.header:
            self.separator, header = self._find_header(lines, source.delimiter, accepts)
            self.columns, self._skipped = [field.strip() for field in header.fields], header.last_line
            if len(self.columns) == 1 and not source.delimiter:
                self.separator = _NO_SEPARATOR
        else:
            first = next(line for line in lines if line.strip())
            is_csv = ".csv" in path.name.lower()
            self.separator = source.delimiter or ("\t" if "\t" in first else "," if is_csv else _NO_SEPARATOR)
            self.columns, self._skipped = (
                numbered(len(next(parse_records([first], self.separator)).fields)),
                0,
            )
        self._pads_quotes = any(f'{self.separator} "' in line for line in lines)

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
        if not any(islice(self._records(), 1)):
            return
        coded = pa.dictionary(pa.int32(), pa.string())
        types = {str(column): coded if is_coded else pa.string() for column, is_coded in columns.items()}
        names = [str(column) for column in range(len(self.columns))]
        reading = pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=BLOCK_BYTES,
            skip_rows=self._skipped,
            column_names=names,
            encoding=self._encoding,
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.separator,
            newlines_in_values=True,
            ignore_empty_lines=len(names) > 1,
            invalid_row_handler=lambda row: (
                "error" if row.text.strip(f'{self.separator}" \t\xa0') else "skip"
            ),
        )
        converting = pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types))
        rows, size = 0, self.path.stat().st_size
        try:
            file = pa.OSFile(str(self.path))
            for number, batch in enumerate(
                pyarrow.csv.open_csv(self._bytes(file), reading, parsing, converting), 1
            ):
                rows += batch.num_rows
                self.share_read = min(file.tell(), number * BLOCK_BYTES) / size
                yield {column: self._unquoted(batch[str(column)]) for column in columns}
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise self._diagnose(error) from error
        if self._may_have_lost_lines(rows):
            self._check_quotes()

    def _bytes(self, file: Any) -> Any:
        return pa.CompressedInputStream(file, "gzip") if is_gzipped(self.path) else file

    def _unquoted(self, array: Any) -> Any:
        """Arrow takes a quote that follows a space for part of the value."""
        if not self._pads_quotes:
            return array
        return pc.replace_substring_regex(array.cast(pa.string()), r'^ +"(.*)" *$', r"\1")

    def _records(self) -> Iterator[Record]:
        """The records after the header, less the blank ones that Arrow skips."""
        width, skipped = len(self.columns), self._skipped
        with open_text(self.path, self.name, self._encoding) as file:
            for first, last, fields in parse_records(islice(file, skipped, None), self.separator):
                if len(fields) == width or width == 1 or filled(fields):
                    yield Record(first + skipped, last + skipped, fields or [""])

    def places(self, records: Sequence[int], column: int) -> list[str]:
        wanted, scanned = set(records), islice(self._records(), max(records) + 1)
        return [f"line {record.first_line}" for number, record in enumerate(scanned) if number in wanted]

    def _may_have_lost_lines(self, rows: int) -> bool:
        """A stray quote swallows the lines after it, and Arrow does not object. Counting is a quick first check."""
        stream = self._bytes(pa.OSFile(str(self.path)))
        if not any(b'"' in block for block in iter(lambda: stream.read(BLOCK_BYTES), b"")):
            return False
        stream, quotes, line_ends, returns, last = self._bytes(pa.OSFile(str(self.path))), 0, 0, 0, b""
        while block := stream.read(BLOCK_BYTES):
            quotes, line_ends, last = quotes + block.count(b'"'), line_ends + block.count(b"\n"), block
            returns += 0 if line_ends else block.count(b"\r")
        lines = max(line_ends, returns) - last[len(last.rstrip()) :].count(b"\n") + 1
        return bool(quotes % 2) or lines > rows + self._skipped

    def _check_quotes(self) -> None:
        with open_text(self.path, self.name, self._encoding) as file:
            reader = csv.reader(islice(file, self._skipped, None), delimiter=self.separator, strict=True)
            while True:
                first = reader.line_num + 1
                try:
                    next(reader)
                except StopIteration:
                    return
                except csv.Error as error:
                    if reader.line_num > first or "end of data" in str(error):
                        raise InputError(
                            f"{self.name}, line {first + self._skipped}: a quote opens and is not closed, so it would "
                            'swallow the rows after it. Close it, or write a quote inside a value as "".'
                        ) from error

    def _diagnose(self, error: Exception) -> InputError:
        width, ragged, count = len(self.columns), [], 0
        for record in self._records():
            if len(record.fields) != width:
                count += 1
                ragged += [record] * (count <= _SHOWN)
        if not ragged or ragged[0].last_line > ragged[0].first_line:
            self._check_quotes()
        if not ragged:
            reason = "a row is over 4 MB long" if "straddl" in str(error) else quoted(error, 200)
            return InputError(
                f"{self.name} cannot be read: {reason}. If it is damaged or cut short, export it again."
            )
        line, _, fields = ragged[0]
        others = ", ".join(f"line {record.first_line}" for record in ragged[1:])
        return InputError(
            f"{self.name}, line {line}: {quoted(self.separator.join(fields))} has {len(fields)} fields, not {width}. "
            "Put quotes around a value that holds the separator, or export the file again if it is cut short."
            + (f" {count:,} rows are like this; the next are at {others}." if others else "")
        )

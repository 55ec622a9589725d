"""The rows of delimited text as the `csv` module reads them: slowly, but with their lines.

It says where a fault is, tidies what Arrow cannot take, and finds the one fault that Arrow lets pass: a stray
quote, which swallows the lines after it.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from typing import IO

from cmreport.config.sources import SourceKeys
from cmreport.errors import FaultCode, InputError, quoted
from cmreport.inputs.cells import shows_decimal_comma
from cmreport.inputs.formats import text_head
from cmreport.inputs.formats.base import Reader, lines_of_records
from cmreport.inputs.formats.headers import HeaderTest, count_filled
from cmreport.inputs.formats.streams import has_extension, open_bytes, open_text, reading_as
from cmreport.inputs.formats.text_head import NO_SEPARATOR, TextRecord, parse_records, unpadded
from cmreport.inputs.sources.base import Source

_SHOWN = 3


def refuse_two_readings(name: str, line: int, rows: Iterable[str], separator: str, width: int) -> None:
    """Refuse a file whose quote at `line` spans lines that would each be a whole row without it."""
    if all(row.count(separator) + 1 == width or not row.strip() for row in rows):
        raise FaultCode.AMBIGUOUS_QUOTES.error(
            f'{name}, line {line}: a " opens here and closes on a later line, yet each line is also a '
            'whole row. Set `quoting: none` if " is an ordinary character, or `quoting: double` if it '
            "encloses a value."
        )


class TextRows(Reader):
    """The layout and the rows of delimited text. `DelimitedReader` adds Arrow's quick parser."""

    def __init__(self, source: Source, keys: SourceKeys, is_header: HeaderTest | None) -> None:
        super().__init__(source)
        self.encoding, self.quoting, self.has_header = keys.encoding, keys.quoting, keys.header
        lines = text_head.read_head(source, keys.encoding)
        self.is_padded = keys.delimiter == " " and text_head.is_lined_up(lines)
        lines = list(map(unpadded, lines)) if self.is_padded else lines
        head = (
            text_head.find_header(lines, keys, is_header)
            if keys.header
            else text_head.without_header(lines, keys, source)
        )
        self.separator, self.columns, self.lines_above = head
        separated = "one column" if len(self.columns) == 1 else f"separated by {quoted(self.separator)}"
        header_line = f"header on line {head.last_line}" if keys.header else "no header"
        self.layout = f"{keys.encoding} text, {separated}, {header_line}"
        self.pads_quotes = keys.quoting != "none" and _pads_quotes(lines, self.separator)
        self._has_sound_quotes = keys.quoting == "none"
        records = list(parse_records(lines, self.separator, keys.quoting))
        self.spans_lines_early = any(each.last_line > each.first_line > head.last_line for each in records)
        self.has_decimal_commas = any(
            shows_decimal_comma(field) for record in records for field in record.fields if "," in field
        )

    def places(self, records: Sequence[int], column: int) -> list[str]:
        return lines_of_records((record.first_line for record in self.records()), records)

    @contextmanager
    def lines(self) -> Iterator[Iterator[str]]:
        """The lines below the header."""
        with open_text(self.source, self.encoding) as file:
            lines: Iterator[str] = map(unpadded, file) if self.is_padded else file
            if self.counts_empty_lines:
                blank = self.separator * (len(self.columns) - 1) + "\n"
                lines = (line if line.strip() else blank for line in lines)
            yield islice(lines, self.lines_above, None)

    def records(self) -> Iterator[TextRecord]:
        """The same rows as Arrow gives: a blank line is one only if it has the header's width."""
        separator, columns, above = self.separator, self.columns, self.lines_above
        with self.lines() as lines:
            for first, last, fields in parse_records(lines, separator, self.quoting, self.pads_quotes):
                if len(columns) in (len(fields), 1) or count_filled(fields):
                    yield TextRecord(first + above, last + above, fields or [""])

    def write_tidy(self, copy: IO[str]) -> None:
        """The rows as Arrow can take them: no spaces before quotes, and no blank line of another width."""
        separator, width = self.separator, len(self.columns)
        if self.pads_quotes:
            with self.lines() as lines:
                rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
                kept_rows = (row or [""] for row in rows if width in (len(row), 1) or count_filled(row))
                csv.writer(copy, delimiter=separator).writerows(kept_rows)
            return
        blank = f" \t\r\n\xa0{separator}"
        with self.lines() as lines:
            kept = (
                line
                for number, line in enumerate(lines, self.lines_above + 1)
                if line.strip(blank)
                or width in (1, line.count(separator) + 1)
                or not line.strip("\r\n")  # Arrow passes over an empty line by itself.
                or number in self._lines_inside_quotes
            )
            while text := "".join(islice(kept, 2**14)):
                copy.write(text)

    @cached_property
    def _lines_inside_quotes(self) -> set[int]:
        with self.lines() as lines:  # Far quicker than parsing, and seldom true.
            may_span_lines = self.quoting != "none" and any(line.count('"') % 2 for line in lines)
        records = self.records() if may_span_lines else ()
        return {line for first, last, _ in records for line in range(first + 1, last)}

    def _blocks(self) -> Iterator[bytes]:
        with reading_as(self.source, "text"), open_bytes(self.source) as stream:
            yield from iter(lambda: stream.read(text_head.BLOCK_BYTES), b"")

    def check_none_swallowed(self, rows: int) -> None:
        """Check the quotes if a quick count shows an odd number of them, or more lines than rows."""
        if self._has_sound_quotes or not any(b'"' in each for each in self._blocks()):
            return
        quotes = line_ends = returns = 0
        last = b""
        for last in self._blocks():
            quotes += last.count(b'"')
            line_ends += last.count(b"\n")
            returns += 0 if line_ends else last.count(b"\r")
        lines = max(line_ends, returns) - last[len(last.rstrip()) :].count(b"\n") + 1
        if quotes % 2 or lines > rows + self.lines_above:
            self.check_quotes()

    def check_quotes(self) -> None:
        """Refuse a quote that is never closed, and a file that could also be meant without quoting."""
        if self._has_sound_quotes:
            return
        spanning, separator = self._first_spanning_line(), self.separator
        is_csv = separator == "," or (separator == NO_SEPARATOR and has_extension(self.source, ".csv"))
        if spanning and self.quoting is None and not is_csv:
            with self.lines() as lines:
                refuse_two_readings(self.name, spanning, lines, separator, len(self.columns))
        self._has_sound_quotes = True

    def _first_spanning_line(self) -> int | None:
        """Where the first record of several lines begins. Raises if a quote is not closed."""
        spanning, separator, above = None, self.separator, self.lines_above
        with self.lines() as lines:
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=self.pads_quotes, strict=True)
            while True:
                first = reader.line_num + 1
                try:
                    if next(reader, None) is None:
                        return spanning
                except csv.Error as error:
                    start = f"{self.name}, line {first + above}:"
                    if reader.line_num > first or "end of data" in str(error):
                        raise FaultCode.AMBIGUOUS_QUOTES.error(
                            f"{start} a quote opens and is not closed, so it would swallow the rows "
                            'after it. Close it, write a quote inside a value as "", or set `quoting: none`.'
                        ) from error
                    if "field limit" in str(error):
                        raise FaultCode.OVER_LIMIT.error(
                            f"{start} a value is over 16 MB. Remove it."
                        ) from error
                if reader.line_num > first and not spanning:
                    spanning = first + above

    def malformed(self, error: Exception) -> InputError:
        """Why Arrow refused the text: usually a row with too few or too many fields."""
        self.check_quotes()
        width = len(self.columns)
        ragged = (record for record in self.records() if len(record.fields) != width)
        if not (shown := list(islice(ragged, _SHOWN))):
            return FaultCode.UNREADABLE_FILE.error(
                f"{self.name} cannot be read: {quoted(error, 200)}. Export it again."
            )
        (line, _, fields), count = shown[0], len(shown) + sum(1 for _ in ragged)
        others = ", ".join(f"line {record.first_line}" for record in shown[1:])
        return FaultCode.UNREADABLE_FILE.error(
            f"{self.name}, line {line}: {quoted(self.separator.join(fields))} has {len(fields)} "
            f"fields, not {width}. Put quotes around a value that holds the separator, "
            "or export the file again if it is cut short."
            + (f" {count:,} rows are like this; the next are at {others}." if others else "")
        )


def _pads_quotes(lines: list[str], separator: str) -> bool:
    """Whether a quote opens after spaces, as in `a, "b"`. Arrow would take it for part of the value."""
    between = re.escape(separator)
    return separator != " " and any(map(re.compile(f'{between} +"(?!"[^\\s{between}])').search, lines))

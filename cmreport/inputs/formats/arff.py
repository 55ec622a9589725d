"""ARFF, as Weka and OpenML write it: declared columns, either kind of quote, and `?` for a missing value."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import pyarrow as pa

from cmreport.config.sources import SourceKeys
from cmreport.errors import FaultCode, quoted
from cmreport.inputs.formats.base import Reader, lines_of_records
from cmreport.inputs.formats.streams import open_text
from cmreport.inputs.sources.base import Source

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)", re.IGNORECASE)
_CELL = re.compile(rf""" *+({_QUOTED}|(?!['"{{])[^,\t%]*+) *+(,|\t|%.*|$)""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_LINES_PER_BATCH = 2**15


def _unquoted(cell: str) -> str:
    if cell[:1] in ("'", '"'):
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), cell[1:-1])
    return "" if cell.strip() == "?" else cell


def _cells(line: str) -> list[str]:
    """No cells at all if the line is not well formed."""
    cells, place = [], 0
    while match := _CELL.match(line, place):
        cells.append(_unquoted(match[1]))
        if match[2] not in (",", "\t"):
            return cells
        place = match.end() + (match[2] == "," and line[match.end() :][:1] == "\t")
    return []


class ArffReader(Reader):
    layout = "ARFF"
    is_typed = True
    blank_is_a_case = True

    def __init__(self, source: Source, keys: SourceKeys) -> None:
        super().__init__(source)
        self._encoding, self.columns = keys.encoding, []
        for number, line in self._lines(0):
            if match := _ATTRIBUTE.match(line):
                self.columns.append(_unquoted(match[1]).strip())
            elif line[:5].lower() == "@data" and self.columns:
                self._skipped = number
                return
        raise FaultCode.UNREADABLE_FILE.error(
            f"{self.name} lacks the @attribute lines or the @data line of ARFF. Export it again."
        )

    def _lines(self, skipped: int) -> Iterator[tuple[int, str]]:
        with open_text(self.source, self._encoding) as file:
            for number, line in islice(enumerate(map(str.strip, file), 1), skipped, None):
                if line and not line.startswith("%"):
                    yield number, line

    def read(self, columns: Mapping[int, bool]) -> Iterator[dict[int, Any]]:
        lines = self._lines(self._skipped)
        while rows := [self._row(*each) for each in islice(lines, _LINES_PER_BATCH)]:
            yield {column: pa.array([row[column] for row in rows], pa.string()) for column in columns}
        self.share_read = 1.0

    def _row(self, number: int, line: str) -> list[str]:
        if len(cells := _cells(line)) != len(self.columns):
            raise FaultCode.UNREADABLE_FILE.error(
                f"{self.name}, line {number}: {quoted(line)} is not a row of {len(self.columns)} values. "
                "Close its quotes, or export the file again with no sparse or weighted rows."
            )
        return cells

    def places(self, records: Sequence[int], column: int) -> list[str]:
        return lines_of_records((number for number, _ in self._lines(self._skipped)), records)

"""The first lines of delimited text, and the separator and the header that they show."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from typing import Any, NamedTuple

from cmreport.config.sources import SourceKeys
from cmreport.errors import FaultCode, printable
from cmreport.inputs.formats.base import empty_source
from cmreport.inputs.formats.headers import (
    HEAD_ROWS,
    HeaderTest,
    count_filled,
    likely_header,
    named_header,
    numbered_columns,
)
from cmreport.inputs.formats.streams import has_extension, open_text
from cmreport.inputs.sources.base import Source

BLOCK_BYTES = 2**22
SEPARATORS = "\t;,|"
NO_SEPARATOR = "\x1e"
"""For a file of one column, whose commas are part of its values. No text holds this character."""
LONGEST_FIELD = 2**24


class TextRecord(NamedTuple):
    """A row. It has several lines if a quoted value holds a line end."""

    first_line: int
    last_line: int
    fields: list[str]


class TextHead(NamedTuple):
    separator: str
    columns: list[str]
    last_line: int
    """Of the header; 0 if there is none."""


def parse_records(
    lines: Iterable[str], separator: str, quoting: str | None = None, skip_spaces: bool = False
) -> Iterator[TextRecord]:
    csv.field_size_limit(LONGEST_FIELD)
    style: Any = csv.QUOTE_NONE if quoting == "none" else csv.QUOTE_MINIMAL
    reader = csv.reader(
        lines, delimiter=separator, skipinitialspace=skip_spaces and separator != " ", quoting=style
    )
    last = 0
    for fields in reader:
        yield TextRecord(last + 1, reader.line_num, fields)
        last = reader.line_num


def read_head(source: Source, encoding: str) -> list[str]:
    lines: list[str] = []
    name, size = printable(source.name), 0
    with open_text(source, encoding) as file:
        while len(lines) < HEAD_ROWS and size < BLOCK_BYTES and (line := file.readline(BLOCK_BYTES)):
            lines.append(line)
            size += len(line)
    if any("\0" in line for line in lines):
        fix = "Give it the extension of its format or, if it is UTF-16 text, set `encoding`."
        raise FaultCode.UNSUPPORTED_FORMAT.error(f"{name} is not a text file. {fix}")
    if not any(line.strip() for line in lines):
        raise empty_source(name)
    return lines


def unpadded(line: str) -> str:
    """A line of a table that is lined up with spaces, with one between its cells. A ruled line is blank."""
    return "\n" if re.fullmatch(r"\s*[-=]{3}[-=\s]*", line) else " ".join(line.split()) + "\n"


def is_lined_up(lines: list[str]) -> bool:
    """Whether the rows have one width only when a run of spaces counts as one."""
    filled = [line for line in lines if line.strip()]
    widths = {line.count(" ") for line in map(unpadded, filled) if line.strip()}
    return len(widths) == 1 and widths != {0} and len({line.count(" ") for line in filled}) > 1


def likely_separator(lines: list[str], quoting: str | None = None) -> str:
    """Where no names are known: the separator that gives most rows one width."""
    split = {each: [row.fields for row in parse_records(lines, each, quoting)] for each in SEPARATORS}

    def regularity(separator: str) -> int:
        widths = Counter(len(fields) for fields in split[separator] if len(fields) > 1)
        return max(widths.values(), default=0)

    best = max(SEPARATORS, key=regularity)
    # Title rows can outnumber a small table's, but they do not end it.
    rows = list(filter(count_filled, split[best]))
    table = list(dropwhile(lambda fields: len(fields) == 1, rows))
    is_regular = 2 * regularity(best) >= len(rows) or (len(table) > 2 and regularity(best) == len(table))
    return best if is_regular and table else NO_SEPARATOR


def find_header(lines: list[str], keys: SourceKeys, is_header: HeaderTest | None) -> TextHead:
    """The first row that some separator splits into the wanted names or, failing that, the likeliest."""

    def records_by(separator: str) -> tuple[list[TextRecord], list[list[str]]]:
        records = list(parse_records(lines, separator, keys.quoting, skip_spaces=True))
        return records, [record.fields for record in records]

    found = []
    for separator in keys.delimiter or SEPARATORS:
        records, rows = records_by(separator)
        if (place := named_header(rows, is_header)) is not None:
            found.append((separator, records[place]))
    if found:
        separator, header = min(found, key=lambda each: (each[1].first_line, -len(each[1].fields)))
    else:
        separator = keys.delimiter or likely_separator(lines, keys.quoting)
        records, rows = records_by(separator)
        header = records[likely_header(rows) or 0]
    if len(header.fields) == 1 and not keys.delimiter:
        separator = NO_SEPARATOR
    return TextHead(separator, [field.strip() for field in header.fields], header.last_line)


def without_header(lines: list[str], keys: SourceKeys, source: Source) -> TextHead:
    """With no names to go by, only a tab separates or, in a file that is named as CSV, a comma."""
    first = next(line for line in lines if line.strip())
    separator = keys.delimiter or (
        "\t" if "\t" in first else "," if has_extension(source, ".csv") else NO_SEPARATOR
    )
    record = next(parse_records(lines[lines.index(first) :], separator, keys.quoting))
    return TextHead(separator, numbered_columns(len(record.fields)), 0)

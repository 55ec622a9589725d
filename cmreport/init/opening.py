"""The tables in a file, and the source keys that each needs, such as `sheet`, `header` or `delimiter`."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from cmreport.config.addresses import as_shown
from cmreport.config.sources import SourceKeys
from cmreport.init.files import GivenFile
from cmreport.init.proposal import Proposal
from cmreport.init.roles import ResultTable
from cmreport.init.words import ROLES, says, says_only, words
from cmreport.inputs.cells import as_numbers
from cmreport.inputs.formats import format_of, open_reader
from cmreport.inputs.formats.delimited import DelimitedReader
from cmreport.inputs.formats.grid import column_letters
from cmreport.inputs.formats.headers import HeaderTest
from cmreport.inputs.formats.streams import extension, open_text
from cmreport.inputs.formats.text_head import (
    NO_SEPARATOR,
    SEPARATORS,
    is_lined_up,
    likely_separator,
    parse_records,
    read_head,
    unpadded,
)
from cmreport.inputs.formats.workbooks import sheet_grids
from cmreport.inputs.sources.base import Source
from cmreport.spelling import folded
from cmreport.tasks.entities import look_like_tags

_TO_THE_END = "999999999"
"""The last line of a `range` that has no end."""
_KEYS_OF_FORMAT = {
    "text": ("header", "delimiter", "quoting", "encoding", "range"),
    "spreadsheet": ("header", "sheet", "range"),
    "JSON": ("encoding", "records"),
    "ARFF": ("encoding",),
}


def tables_in(source: Source, given: dict[str, Any]) -> list[dict[str, Any]]:
    """The source keys of each table in a file, with those of the `given` ones that its format has."""
    of_text = {key: given[key] for key in ("header", "delimiter") if key in given}
    kind = format_of(source, SourceKeys(**of_text))
    options = {key: value for key, value in given.items() if key in _KEYS_OF_FORMAT.get(kind, ())}
    if kind == "spreadsheet" and "sheet" not in given and len(grids := sheet_grids(source, SourceKeys())) > 1:
        return [options | {"sheet": grid.sheet} for grid in grids]
    if extension(source) == ".json" and "records" not in given:
        encoding = SourceKeys(**options).encoding
        with open_text(source, encoding) as file, suppress(json.JSONDecodeError, RecursionError):
            return [options | {"records": key} for key in _record_keys(json.load(file))] or [options]
    return [options]


def _record_keys(document: Any, depth: int = 3) -> Iterator[str]:
    """The dotted paths to arrays of records."""
    for key, value in document.items() if isinstance(document, dict) and depth else ():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            yield key
        yield from (f"{key}.{inner}" for inner in _record_keys(value, depth - 1))


def head_of(
    file: GivenFile, options: dict[str, Any], names: Collection[str] = (), labels: Collection[str] = ()
) -> ResultTable:
    """The table, with any more keys that reading it takes.

    A row that holds the `names` that the user gave is the header. `labels` are the folded labels of other
    tables, and a first row that holds one is data.
    """
    source, keys, wanted = file.source, SourceKeys(**options), {folded(n) for n in names if not n.isdecimal()}

    def is_named(row: Sequence[str]) -> bool:
        return bool(wanted) and len(wanted.intersection(map(folded, row))) >= min(len(wanted), 2)

    def is_header(row: Sequence[str]) -> bool:
        return is_named(row) or _is_plain_header(row)

    def opened(**more: Any) -> ResultTable:
        return ResultTable(file, more | options, open_reader(source, SourceKeys(**more | options), is_header))

    is_open = format_of(source, keys) == "text" and not (keys.delimiter or keys.range)
    more = _text_options(read_head(source, keys.encoding), is_header) if is_open else {}
    table = opened(**more)
    found = table.reader
    is_settled = found.is_typed or "header" in table.options or wanted & set(map(folded, found.columns))
    if is_settled or not found.has_header or not _starts_with_data(table, labels):
        return table
    bare = opened(header=False, **more)
    if isinstance(found, DelimitedReader) and len(bare.reader.columns) != len(found.columns):
        return opened(**more | {"header": False, "delimiter": found.separator.replace(NO_SEPARATOR, ";")})
    return bare


def with_headers_settled(tables: list[ResultTable]) -> list[ResultTable]:
    """Read a narrow file again without a header if its first line is a label in one of the files."""
    narrow = [table for table in tables if len(table.columns) <= 2 and not table.reader.is_typed]
    labels = {label for table in narrow for column in table.columns for label in column.folded_labels}
    plain = [each for each in narrow if each.options.keys() <= {"encoding"}]
    wrong = [each for each in plain if folded(each.columns[-1].name) in labels]
    return [head_of(each.file, each.options, labels=labels) if each in wrong else each for each in tables]


def source_keys(table: ResultTable) -> Proposal:
    """How a config names the table."""
    keys, file = table.file_keys + Proposal(), table.file.written
    keys.add("file", file, table.tool.maker and f"Read as {table.tool.maker} writes it.")
    if as_shown(file) != file:
        keys.doubt("The address is written without its login and query. Give those as ${NAME}.", "file")
    if table.options.get("header") is False:
        keys.add("header", False, "The first row is data, so the columns are 1, 2, …")
    if str(table.options.get("range")).endswith(_TO_THE_END):
        keys.check("range", table.options["range"], "The lines above the rows are left out.")
    return keys + Proposal.of(**table.options)


def _is_plain_header(row: Sequence[str]) -> bool:
    """Whether a row is plainly a header: it names a truth and, in another cell, an answer."""
    texts = (cell for cell in set(row) if len(cell) < 40 and not cell.replace(".", "").isdecimal())
    short = [cell for cell in texts if len(words(cell)) <= 3]
    if "false" in map(folded, short):  # Then `true` is a class.
        short = [cell for cell in short if folded(cell) != "true"]
    truths = {cell for cell in short if says(cell, "truth", "label")}
    answers = {cell for cell in short if says(cell, "prediction", "score")}
    return bool(truths and answers and len(truths | answers) > 1)


def _text_options(lines: list[str], is_header: HeaderTest) -> dict[str, Any]:
    """Keys for text that is split by spaces, has bare quotes, or has a log above its rows."""
    filled = [line.rstrip("\r\n") for line in lines if line.strip()]
    ends = [line.split()[-1] for line in filled]
    if look_like_tags(set(ends)) and all(len(line.split()) > 1 for line in filled):  # A token to a line.
        return {"delimiter": "tab" if "\t" in filled[0] else "space", "header": False, "quoting": "none"}
    separator = likely_separator(lines)
    has_header = any(is_header(line.split(each)) for line in filled for each in SEPARATORS)
    is_spaced = separator == NO_SEPARATOR and not has_header
    if is_spaced and is_lined_up(lines):
        filled = [line.strip() for line in map(unpadded, filled) if line.strip()]
    rows = [line.split(" " if is_spaced else "\t") for line in filled]
    is_regular = len(set(map(len, rows))) == 1 and len(rows[0]) > 1
    has_bare_quotes = any(cell.count('"') % 2 for row in rows for cell in row)
    quoting = {"quoting": "none"} if is_regular and has_bare_quotes else {}
    if is_spaced:
        # Numbers as numpy.savetxt writes them, a table from R, or words followed by two labels.
        is_labelled = len(rows[0]) > 2 and {row[-1] for row in rows} & {row[-2] for row in rows if is_regular}
        is_table = is_header(rows[0]) or all(map(_is_number, rows[0])) or is_labelled
        return {"delimiter": "space", **quoting} if is_regular and is_table else {}
    if quoting or has_header:
        return quoting
    records = [each for each in parse_records(lines, separator) if any(each.fields)]
    width = len(records[-1].fields) if records else 0
    others = [place for place, each in enumerate(records) if len(each.fields) != width]
    body = records[others[-1] + 1 :] if others else []
    if len(body) > 1 and all(_is_number(cell) for cell in body[0].fields if cell):
        return {"header": False, "range": f"A{body[0].first_line}:{column_letters(width - 1)}{_TO_THE_END}"}
    return {}


def _is_number(cell: str) -> bool:
    return bool(np.isfinite(as_numbers(pa.array([cell]))[0]))


def _starts_with_data(table: ResultTable, labels: Collection[str]) -> bool:
    """Whether what was taken for a header looks like the rows below it."""
    is_data, names = False, [name for name in table.reader.columns if name]
    if len(set(names)) < len(names) and not any(says(name, *ROLES, "id") for name in names):
        return True
    for column in table.columns:
        name = column.name if column.name in names else ""
        if folded(name) in column.folded_labels or (folded(name) in labels and not column.is_numeric):
            is_data = True
        elif _is_number(name):
            # pandas numbers unnamed columns, and a whole number is no likely first score.
            is_data |= not (column.is_fractional and name.isdecimal())
        elif column.is_numeric or (says(name, *ROLES) and len(words(name)) <= 3) or says_only(name, "id"):
            return False
    return is_data

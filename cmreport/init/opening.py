"""The tables in a file, and the source keys that each needs, such as `sheet`, `header` or `delimiter`."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cmreport.config.sources import SourceKeys
from cmreport.init.columns import ColumnHead
from cmreport.init.files import GivenFile
from cmreport.init.heads import TableHead
from cmreport.init.words import ROLES, says, words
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

TO_THE_END = "999999999"
"""The last line of a `range` that has no end."""
_KEYS_OF_FORMAT = {
    "text": ("header", "delimiter", "quoting", "encoding", "range"),
    "spreadsheet": ("header", "sheet", "range"),
    "JSON": ("encoding", "records"),
    "ARFF": ("encoding",),
}


def tables_in(source: Source, given: dict[str, Any]) -> list[dict[str, Any]]:
    """The source keys of each table in a file, with those of the `given` ones that its format has."""
    kind = format_of(
        source, SourceKeys(**{key: given[key] for key in ("header", "delimiter") if key in given})
    )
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
) -> TableHead:
    """The table, with any more keys that reading it takes.

    A row that holds the `names` that the user gave is the header. `labels` are the folded labels of other
    tables, and a first row that holds one is data.
    """
    source, keys, wanted = file.source, SourceKeys(**options), {folded(n) for n in names if not n.isdecimal()}

    def is_named(row: Sequence[str]) -> bool:
        return bool(wanted) and len(wanted.intersection(map(folded, row))) >= min(len(wanted), 2)

    def is_header(row: Sequence[str]) -> bool:
        return is_named(row) or _is_plain_header(row)

    def opened(**more: Any) -> TableHead:
        return TableHead(file, more | options, open_reader(source, SourceKeys(**more | options), is_header))

    is_open = format_of(source, keys) == "text" and not (keys.delimiter or keys.range)
    more = _text_options(read_head(source, keys.encoding), is_header) if is_open else {}
    table = opened(**more)
    is_settled = (
        table.reader.is_typed or "header" in table.options or wanted & set(map(folded, table.reader.columns))
    )
    if not is_settled and table.reader.has_header and _starts_with_data(table, labels):
        found, bare = table.reader, opened(header=False, **more)
        if isinstance(found, DelimitedReader) and len(bare.reader.columns) != len(found.columns):
            separator = ";" if found.separator == NO_SEPARATOR else found.separator
            return opened(**more | {"header": False, "delimiter": separator})
        return bare
    return table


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
        is_labelled = (
            is_regular and len(rows[0]) > 2 and {row[-1] for row in rows} & {row[-2] for row in rows}
        )
        is_table = is_regular and (is_header(rows[0]) or all(map(_is_number, rows[0])) or is_labelled)
        return {"delimiter": "space", **quoting} if is_table else {}
    if quoting or has_header:
        return quoting
    records = [each for each in parse_records(lines, separator) if any(each.fields)]
    width = len(records[-1].fields) if records else 0
    others = [place for place, each in enumerate(records) if len(each.fields) != width]
    body = records[others[-1] + 1 :] if others else []
    if len(body) > 1 and all(_is_number(cell) for cell in body[0].fields if cell):
        return {"header": False, "range": f"A{body[0].first_line}:{column_letters(width - 1)}{TO_THE_END}"}
    return {}


def _is_number(cell: str) -> bool:
    return bool(np.isfinite(as_numbers(pa.array([cell]))[0]))


def _starts_with_data(table: TableHead, labels: Collection[str]) -> bool:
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
        elif column.is_numeric or (
            says(name, *ROLES, "id") and len(words(name)) <= 3 and not _is_named_like_its_values(column)
        ):
            return False
    return is_data


def _is_named_like_its_values(column: ColumnHead) -> bool:
    """Whether the name has the extension that the values have, as `img_1.png` has."""
    suffix = Path(column.name).suffix
    return bool(suffix) and all(text.endswith(suffix) for text in column.first_texts)

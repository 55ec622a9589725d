"""A look at the start of each table in a file, and the keys that reading it takes."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cmreport.config.sources import SourceKeys
from cmreport.inputs.cells import as_numbers, as_strings
from cmreport.inputs.columns.nested import structure
from cmreport.inputs.formats import format_of, open_reader
from cmreport.inputs.formats.base import Reader, no_rows
from cmreport.inputs.formats.delimited import DelimitedReader
from cmreport.inputs.formats.grid import column_letters
from cmreport.inputs.formats.streams import extension, open_text
from cmreport.inputs.formats.text_head import (
    NO_SEPARATOR,
    SEPARATORS,
    likely_separator,
    parse_records,
    read_head,
)
from cmreport.inputs.formats.workbooks import sheet_grids
from cmreport.inputs.sources import LocalFile
from cmreport.scaffold.columns import SampledColumn
from cmreport.scaffold.words import ROLES, says, words
from cmreport.spelling import folded

_MOST_ROWS = 500_000
_MOST_CELLS = 5_000_000


@dataclass(frozen=True)
class KnownLayout:
    """What another tool's columns are. Whatever is left empty is guessed as in any file."""

    maker: str = ""
    truths: Sequence[SampledColumn] | None = None
    """The columns that may be the truth, the likeliest first."""
    prediction: SampledColumn | None = None
    class_scores: Sequence[SampledColumn] = ()
    """One for each class, in the tool's order."""
    listed_scores: str = ""
    """A column that lists `{label, score}` for every class."""
    id: SampledColumn | None = None
    grade: SampledColumn | None = None
    """Whether the tool counted the answer as right."""
    models: SampledColumn | None = None
    model_names: Sequence[SampledColumn] = ()
    resampled: SampledColumn | None = None
    label_pattern: str = ""
    """Picks the label out of a cell of the truth or the prediction."""
    keys: dict[str, Any] = field(default_factory=dict)
    """More keys for the model."""
    doubt: str = ""


@dataclass(eq=False)
class SampledTable:
    """A file, or one of its sheets or arrays of records."""

    path: Path
    options: dict[str, Any]
    """The source keys that reading it takes."""
    reader: Reader
    is_whole: bool = True
    known: KnownLayout = field(default_factory=KnownLayout)
    siblings: list[Path] = field(default_factory=list)
    """The other files of the same table."""
    sibling_kind: str = ""
    """What each of those files is: a `fold`, a `seed`, a `part`, or the other `outcome`."""

    @property
    def stem(self) -> str:
        return stem_of(self.path)

    @property
    def rows(self) -> int:
        return len(self.columns[0].array)

    @cached_property
    def columns(self) -> list[SampledColumn]:
        width = len(self.reader.columns)
        most, rows, batches = min(_MOST_ROWS, max(_MOST_CELLS // width, 1000)), 0, []
        for arrays, records in self.reader.batches(dict.fromkeys(range(width), False)):
            batches.append({place: array[: most - rows] for place, array in arrays.items()})
            if (rows := rows + len(records)) >= most:
                self.is_whole = False
                break
        if not rows:
            raise no_rows(self.reader.name)
        found: dict[str, SampledColumn] = {}
        for place, name in enumerate(self.reader.columns):
            for column in _with_inner_columns(name, [batch[place] for batch in batches]):
                found.setdefault(folded(column.name), column)
        return list(found.values())

    def column(self, *names: str) -> SampledColumn | None:
        """The first of these that there is."""
        return next(
            (each for name in names for each in self.columns if folded(each.name) == folded(name)), None
        )

    def matching(self, pattern: str) -> list[SampledColumn]:
        return [each for each in self.columns if re.fullmatch(pattern, each.name)]

    def within(self, column: SampledColumn) -> list[SampledColumn]:
        """The fields of a column whose cells are records."""
        return self.matching(rf"{re.escape(column.name)}\.(.+\.)?\D[^.]*") if column.name else []


def _with_inner_columns(name: str, arrays: Sequence[Any]) -> Iterator[SampledColumn]:
    """The column as text or numbers, if it can be, and those that a dot reaches inside its cells."""
    if len(arrays) == 1 and pa.types.is_floating(arrays[0].type):
        yield SampledColumn(name, arrays[0])
        return
    column = None
    with suppress(pa.ArrowException):  # Images, or lists of records.
        yield (column := SampledColumn(name, pa.concat_arrays([as_strings(array) for array in arrays])))
    if pa.types.is_nested(arrays[0].type):
        cells = [cell for array in arrays for cell in array.to_pylist()]
    elif column and 2 * sum(map(bool, map(_parsed, column.first_texts[:20]))) > len(column.first_texts[:20]):
        cells = list(map(_parsed, column.array.to_pylist()))
    else:
        return
    records = [dict(_leaves(cell, name)) if cell else {} for cell in cells]
    for path, rows in Counter(path for record in records[:200] for path in record).items():
        if 2 * rows >= min(len(records), 200):
            yield SampledColumn(path, pa.array([record.get(path, "") for record in records], pa.string()))


def _parsed(text: str) -> Any:
    """A record or a list of scores in a cell. A list of labels is left whole."""
    return (
        structure(text) if re.search(r"\{\s*['\"]|^\[[-+\s]*\d*\.\d*[1-9]|^\[[\d.,\s]*\.\d", text) else None
    )


def _leaves(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, f"{path}.{key}")
    elif value is not None:
        yield path, str(value).encode(errors="replace").decode()


def stem_of(path: Path) -> str:
    name = path.stem if path.suffix.lower() in (".gz", ".gzip", ".bz2", ".zst", ".zip") else path.name
    return Path(name).stem.strip() or "model"


def tables_in(path: Path, encoding: str | None) -> list[dict[str, Any]]:
    """The source keys of each table in a file."""
    source = LocalFile(path)
    kind = format_of(source)
    options = {"encoding": encoding} if encoding and kind in ("text", "JSON", "ARFF") else {}
    if kind == "spreadsheet" and len(grids := sheet_grids(source, SourceKeys())) > 1:
        return [{"sheet": grid.sheet} for grid in grids]
    if extension(source) == ".json":
        with open_text(source, encoding or "utf-8") as file, suppress(json.JSONDecodeError, RecursionError):
            return [options | {"records": key} for key in _record_keys(json.load(file))] or [options]
    return [options]


def _record_keys(document: Any, depth: int = 3) -> Iterator[str]:
    """The dotted paths to arrays of records."""
    for key, value in document.items() if isinstance(document, dict) and depth else ():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            yield key
        yield from (f"{key}.{inner}" for inner in _record_keys(value, depth - 1))


def sample_of(path: Path, options: dict[str, Any], labels: Collection[str] = ()) -> SampledTable:
    """`labels` are folded values from the other tables, which a header would not hold."""
    source = LocalFile(path)

    def opened(**more: Any) -> SampledTable:
        reader = open_reader(source, SourceKeys(**options | more), names_roles)
        return SampledTable(path, options | more, reader)

    is_text = format_of(source) == "text"
    more = _text_options(read_head(source, options.get("encoding", "utf-8"))) if is_text else {}
    table = opened(**more)
    if table.reader.has_header and not table.reader.is_typed and _starts_with_data(table, labels):
        found, bare = table.reader, opened(header=False, **more)
        if isinstance(found, DelimitedReader) and len(bare.reader.columns) != len(found.columns):
            separator = ";" if found.separator == NO_SEPARATOR else found.separator
            return opened(**more | {"header": False, "delimiter": separator})
        return bare
    return table


def names_roles(row: Sequence[str]) -> bool:
    """Whether a row is plainly a header: it names a truth and, in another cell, an answer."""
    short = [cell for cell in row if len(words(cell)) <= 3 and len(cell) < 40 and folded(cell) != "true"]
    truths = {cell for cell in short if says(cell, "truth", "label")}
    answers = {cell for cell in short if says(cell, "prediction", "score")}
    return bool(truths and answers and len(truths | answers) > 1)


def _text_options(lines: list[str]) -> dict[str, Any]:
    """For text that is split by spaces, has quotes that are only characters, or starts with other lines."""
    filled = [line.rstrip("\r\n") for line in lines if line.strip()]
    separator = likely_separator(lines)
    has_header = any(names_roles(line.split(each)) for line in filled for each in SEPARATORS)
    is_spaced = separator == NO_SEPARATOR and not has_header
    rows = [line.split(" " if is_spaced else "\t") for line in filled]
    is_regular = len(set(map(len, rows))) == 1 and len(rows[0]) > 1
    has_bare_quotes = any(cell.count('"') % 2 for row in rows for cell in row)
    quoting = {"quoting": "none"} if is_regular and has_bare_quotes else {}
    if is_spaced:
        # Numbers as numpy.savetxt writes them, a table from R, or tokens followed by their tags.
        is_tagged = is_regular and len(rows[0]) > 2 and {row[-1] for row in rows} & {row[-2] for row in rows}
        is_table = is_regular and (names_roles(rows[0]) or all(map(_is_number, rows[0])) or is_tagged)
        return {"delimiter": "space", **quoting} if is_table else {}
    if quoting or has_header:
        return quoting
    records = [each for each in parse_records(lines, separator) if any(each.fields)]
    width = len(records[-1].fields) if records else 0
    others = [place for place, each in enumerate(records) if len(each.fields) != width]
    body = records[others[-1] + 1 :] if others else []
    if len(body) > 1 and all(_is_number(cell) for cell in body[0].fields if cell):
        return {"header": False, "range": f"A{body[0].first_line}:{column_letters(width - 1)}999999999"}
    return {}


def _is_number(cell: str) -> bool:
    return bool(np.isfinite(as_numbers(pa.array([cell]))[0]))


def _starts_with_data(table: SampledTable, labels: Collection[str]) -> bool:
    """Whether what was taken for a header looks like the rows below it."""
    is_data, names = False, [name for name in table.reader.columns if name]
    if len(set(names)) < len(names) and not any(says(name, *ROLES, "id") for name in names):
        return True
    for column in table.columns:
        name = column.name
        if folded(name) in column.folded_labels or (folded(name) in labels and not column.is_numeric):
            is_data = True
        elif _is_number(name):
            # pandas numbers unnamed columns, and a whole number is no likely first score.
            is_data |= not (column.is_fractional and name.isdecimal())
        elif column.is_numeric or (
            says(name, *ROLES, "id") and len(words(name)) <= 3 and not _is_like(column)
        ):
            return False
    return is_data


def _is_like(column: SampledColumn) -> bool:
    """Whether the name has the extension that the values have, as `img_1.png` has."""
    suffix = Path(column.name).suffix
    return bool(suffix) and all(text.endswith(suffix) for text in column.first_texts)

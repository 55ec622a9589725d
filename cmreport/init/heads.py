"""The first rows of a table, which are all that `init` looks at."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from cmreport.init.columns import ColumnHead
from cmreport.init.files import GivenFile
from cmreport.inputs.cells import as_strings
from cmreport.inputs.columns.nested import as_cell, reach, structure
from cmreport.inputs.formats.base import Reader, no_rows
from cmreport.spelling import folded

_MOST_ROWS = 500_000
_MOST_CELLS = 5_000_000
_STRUCTURED = re.compile(r"\{\s*['\"]|^\[[-+\s]*\d*\.\d*[1-9]|^\[[\d.,\s]*\.\d")
"""A record or a list of scores in a cell. A list of labels is left whole."""


@dataclass(eq=False)
class TableHead:
    """A file, or one of its sheets or arrays of records."""

    file: GivenFile
    options: dict[str, Any]
    """The source keys that reading it takes."""
    reader: Reader
    is_whole: bool = True
    """False if it has more rows than were read. Known once `columns` has been read."""

    @property
    def rows(self) -> int:
        return len(self.columns[0].array)

    @cached_property
    def columns(self) -> list[ColumnHead]:
        width = len(self.reader.columns)
        most, rows, batches = min(_MOST_ROWS, max(_MOST_CELLS // width, 1000)), 0, []
        for arrays, records in self.reader.batches(dict.fromkeys(range(width), False)):
            batches.append({place: array[: most - rows] for place, array in arrays.items()})
            if (rows := rows + len(records)) >= most:
                self.is_whole = False
                break
        if not rows:
            raise no_rows(self.reader.name)
        found: dict[str, ColumnHead] = {}
        for place, name in enumerate(self.name_at.values()):
            for column in _with_inner_columns(name, [batch[place] for batch in batches]):
                found.setdefault(folded(column.name), column)
        return list(found.values())

    @cached_property
    def name_at(self) -> dict[str, str]:
        """By position from 1, which also stands for a blank name. A blank first name is an index's."""
        names = enumerate(self.reader.columns, 1)
        return {str(place): name or ("" if place == 1 else str(place)) for place, name in names}

    @cached_property
    def _by_name(self) -> dict[str, ColumnHead]:
        return {folded(each.name): each for each in self.columns}

    def column(self, *names: str) -> ColumnHead | None:
        """The column with the first of these names that the table has."""
        return next(filter(None, (self._by_name.get(folded(name)) for name in names)), None)

    def first_text(self, name: str) -> str:
        return "".join(column.first_texts[:1]) if (column := self.column(name)) else ""

    def matching(self, pattern: str) -> list[ColumnHead]:
        matches = re.compile(pattern).fullmatch
        return [each for each in self.columns if matches(each.name)]

    def within(self, column: ColumnHead) -> list[ColumnHead]:
        """The fields of a column whose cells are records."""
        if column.is_numeric or not column.name:
            return []
        return self.matching(rf"{re.escape(column.name)}\.(.+\.)?\D[^.]*")


def reached(column: ColumnHead, path: str) -> ColumnHead:
    """What a dotted name reaches inside a column's cells."""
    return ColumnHead(f"{column.name}.{path}", reach(column.array, path.split(".")).fill_null(""))


def _with_inner_columns(name: str, arrays: Sequence[Any]) -> Iterator[ColumnHead]:
    """The column as text or numbers, if it can be, and those that a dot reaches inside its cells."""
    if len(arrays) == 1 and pa.types.is_floating(arrays[0].type):
        yield ColumnHead(name, arrays[0])
        return
    texts = pa.array([], pa.string())
    with suppress(pa.ArrowException):  # Images, or lists of records.
        yield ColumnHead(name, texts := pa.concat_arrays([as_strings(array) for array in arrays]))
    first = list(filter(None, texts[:40].to_pylist()))
    if pa.types.is_nested(arrays[0].type):
        cells = [cell for array in arrays for cell in array.to_pylist()]
    elif re.search("[{[]", "".join(first)) and 2 * len(list(filter(_STRUCTURED.search, first))) > len(first):
        cells = list(map(structure, texts.to_pylist()))
    else:
        return
    records = [dict(_leaves(cell, name)) if cell else {} for cell in cells]
    for path, rows in Counter(path for record in records[:200] for path in record).items():
        if 2 * rows >= min(len(records), 200):
            yield ColumnHead(path, pa.array([record.get(path, "") for record in records], pa.string()))


def _leaves(value: Any, path: str) -> Iterator[tuple[str, str | None]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, f"{path}.{key}")
    elif value is not None:
        yield path, as_cell(str(value))

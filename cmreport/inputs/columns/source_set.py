"""Sources that are read as one table, and their columns by name."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cmreport.config.sources import ColumnRule
from cmreport.errors import FaultCode, InputError, listed, quoted
from cmreport.inputs.cells import as_strings, from_numpy, is_list_type
from cmreport.inputs.columns import nested
from cmreport.inputs.columns.derived import (
    BadCell,
    ClassScore,
    DerivedColumn,
    FoundClass,
    InnerValue,
    LabelledScores,
    MappedIds,
    PatternMatch,
)
from cmreport.inputs.formats.base import Batch, Reader
from cmreport.spelling import folded
from cmreport.stats.base import Array

_PROBED_ROWS = 200


class NamedBatch(NamedTuple):
    """One batch of one source, by folded column name."""

    arrays: dict[str, Any]
    records: Array


def prefixes(name: str) -> list[str]:
    """`a.b.c`, `a.b` and `a`."""
    steps = name.split(".")
    return [name, *filter(None, (".".join(steps[:end]) for end in range(len(steps) - 1, 0, -1)))]


class SourceSet:
    """Sources that are read as one table. Its columns are in the files, in their paths, or derived.

    A column is known by a key: its folded name or, if derived, one that `_add` makes from its definition.
    """

    def __init__(self, readers: Sequence[Reader]) -> None:
        self.readers, self.has_header = readers, readers[0].has_header
        self.names = [reader.source.name for reader in readers]
        self.name = readers[0].name + (f" (and {len(readers) - 1:,} more)" if readers[1:] else "")
        self.columns: dict[str, str] = {}
        """Each column's name by its folded name, in the sources' order. Those of the path come last."""
        for name in (name for reader in readers for name in reader.columns):
            self.columns.setdefault(folded(name), name)
        for reader in readers:
            if both := [name for name in reader.source.named_parts if folded(name) in self.columns]:
                raise FaultCode.AMBIGUOUS_LAYOUT.at(
                    reader.name,
                    f"{quoted(both[0])} is both a column and a named part of the path. "
                    "Rename the part, or write * in its place.",
                )
        parts = {folded(name): name for reader in readers for name in reader.source.parts}
        self.path_columns = parts.keys() - self.columns.keys()
        self.columns |= {key: name for key, name in parts.items() if key in self.path_columns}
        self.derived: dict[str, DerivedColumn] = {}
        """Equal definitions have equal keys, so each is computed once."""
        self.optional: set[str] = set()
        """Columns that `slices` takes by default. If one is absent, nested or unreadable, it is empty."""
        self._is_reachable: dict[str, bool] = {}

    def heading(self, column: str) -> str:
        return self.derived[column].heading if column in self.derived else self.columns.get(column, column)

    def origin(self, column: str) -> str:
        """The source's own column that this one is, or is derived from."""
        return self.origin(self.derived[column].parent) if column in self.derived else column

    def outer_column(self, name: str) -> str | None:
        """The column that a dotted name reaches into, as the name spells it."""
        return next((each for each in prefixes(name) if folded(each) in self.columns), None)

    def find(self, name: str, keeps_unread: bool = False) -> str | None:
        """The key of the column with this name, or None.

        A dotted name is found only if some cell has something there, so that a slip does not give a column of
        blanks. With `keeps_unread`, a cell with nothing there is marked as `unread`.
        """
        if (outer := self.outer_column(name)) is None:
            return name if name in _unnamed_columns(self.readers[0]) else None
        if outer == name:
            return folded(name)
        steps = name[len(outer) + 1 :].split(".")
        key = self._add(InnerValue(folded(outer), name, steps, False), steps, False)
        if key not in self._is_reachable:
            self._is_reachable[key] = any(each.null_count < len(each) for each in self._peek(key))
        if not self._is_reachable[key]:
            return None
        return self._add(InnerValue(folded(outer), name, steps, keeps_unread), steps, keeps_unread)

    def ids_by_rule(self, column: str, rule: ColumnRule) -> str:
        """The key of the column after the rule's `pattern` and `map`."""
        column = self._by_pattern(column, rule)
        return self._add(MappedIds(column, rule.column, rule.map), rule.map) if rule.map else column

    def labels_by_rule(self, column: str, rule: ColumnRule, label_map: Mapping[str, str]) -> str:
        """The key of the column after the rule's `pattern` and `find`."""
        column = self._by_pattern(column, rule)
        if rule.find is None:
            return column
        return self._add(FoundClass(column, rule.column, rule.find, label_map), rule.find, label_map)

    def _by_pattern(self, column: str, rule: ColumnRule) -> str:
        if rule.pattern is None:
            return column
        try:
            derived = PatternMatch(column, rule.column, rule.pattern, rule.match)
        except pa.ArrowInvalid as error:
            raise FaultCode.BAD_VALUE.at(
                self.name,
                f"the pattern {quoted(rule.pattern)} is wrong: {quoted(error, 200)}. "
                f"RE2 has no look-around or back-reference. {self.example_cells(column)}",
            ) from error
        return self._add(derived, rule.pattern, rule.match)

    def class_scores(self, column: str, steps: Sequence[str]) -> tuple[dict[str, str], bool]:
        """A derived column for each score in a cell, by its key or place, and whether the cells are lists."""
        if labels := self.ranked_labels(column):
            column = self._add(LabelledScores(column, self.heading(column), labels))
        cells = (nested.by_class(each) for each in self._values(column))
        first, heading = next(filter(None, cells), None), self.heading(column)
        if first is None:
            return {}, False
        members = list(first) if isinstance(first, dict) else len(first)
        names = members if isinstance(members, list) else list(map(str, range(members)))
        found = {}
        for place, name in enumerate(names):
            score = ClassScore(column, ".".join([heading, name, *steps]), members, place, steps)
            found[name] = self._add(score, place, steps)
        return found, isinstance(members, int)

    def ranked_labels(self, column: str) -> str | None:
        """For a column `scores` whose lists are in order of rank: the column `labels` that names them."""
        name = folded(self.heading(column))
        labels = self.find(name.removesuffix("scores") + "labels") if name.endswith("scores") else None
        if labels is None:
            return None
        rows = islice(zip(self._values(labels), self._values(column), strict=False), _PROBED_ROWS)
        return labels if {nested.is_ranking(*row) for row in rows if row[1]} == {True} else None

    def _origins(self, column: str) -> list[str]:
        """All the source's own columns that this one needs."""
        derived = self.derived.get(column)
        return [own for each in derived.needs for own in self._origins(each)] if derived else [column]

    def example_cells(self, column: str) -> str:
        """A sentence with the first few cells of a column."""
        found: dict[str, None] = {}
        for place, value in enumerate(self._values(column)):
            found |= {nested.shown(value): None} if value else {}
            if len(found) == 3 or place > 1000:
                break
        held = f"has cells such as {listed(found)}" if found else "is empty"
        return f"The column {quoted(self.heading(column))} {held}."

    def _add(self, derived: DerivedColumn, *definition: Any) -> str:
        key = f"{derived.parent}\0{type(derived).__name__}{definition}"
        self.derived.setdefault(key, derived)
        return key

    def _peek(self, column: str) -> Iterator[Any]:
        """The column's arrays, of any type, for as long as they are asked for."""
        return (batch[column] for reader in self.readers for batch in self._read(reader, {column: False}))

    def _values(self, column: str) -> Iterator[Any]:
        for array in self._peek(column):
            for start in range(0, len(array), 64):
                yield from nested.values_of(array.slice(start, 64))

    def batches(
        self, reader: Reader, wanted: Mapping[str, bool], empty_is_a_case: bool
    ) -> Iterator[NamedBatch]:
        """`wanted` says of each column whether it has few distinct values."""
        for batch in self._read(reader, wanted, empty_is_a_case):
            arrays = {name: batch.flat(name) for name in wanted}
            if len(batch.records):
                yield NamedBatch(arrays, batch.records)

    def _read(
        self, reader: Reader, wanted: Mapping[str, bool], empty_is_a_case: bool = False
    ) -> Iterator["_BatchColumns"]:
        """Reads those of the file's own columns that the wanted ones need."""
        origins = {name: is_coded for name, is_coded in wanted.items() if name not in self.derived}
        origins |= {own: False for name in wanted if name in self.derived for own in self._origins(name)}
        places = _column_places(reader)
        known = {*places, *map(folded, reader.source.parts), *self.optional}
        if absent := [name for name in origins if name not in known]:
            raise FaultCode.MISSING_COLUMN.error(
                f"{reader.name} has no column {listed(absent)}, as the other files do. "
                f"It has {listed(reader.columns, 40)}."
            )
        columns = {place: is_coded for name, is_coded in origins.items() for place in places.get(name, ())}
        # Columns of the path alone still need the file's rows.
        for batch in reader.batches(columns or {0: False}, empty_is_a_case):
            yield _BatchColumns(self, reader, places, batch)


class _BatchColumns(dict[Any, Any]):
    """One batch's columns by their keys. Each is made when it is first asked for."""

    def __init__(
        self, sources: SourceSet, reader: Reader, places: dict[str, list[int]], batch: Batch
    ) -> None:
        self._sources, self._reader, self._places = sources, reader, places
        self._arrays, self.records = batch

    def __missing__(self, name: str) -> Any:
        if derived := self._sources.derived.get(name):
            self[name] = self._derive(derived)
        else:
            self[name] = self._of_file(name) if name in self._places else self._of_path(name)
        return self[name]

    def flat(self, name: str) -> Any:
        """A column of values or of lists of values. An optional column that is anything else is empty."""
        is_optional = name in self._sources.optional
        with suppress(InputError, KeyError) if is_optional else nullcontext():
            if not (is_optional and pa.types.is_nested(self[name].type)):
                return _require_flat(self._reader, self[name], self._sources.heading(name))
        return pa.nulls(len(self.records), pa.string())

    def _derive(self, derived: DerivedColumn) -> Any:
        parent, heading = self[derived.parent], self._sources.heading(derived.parent)
        if not (derived.takes_nested and pa.types.is_nested(parent.type)):
            _require_flat(self._reader, parent, heading)
        try:
            return derived.made_from(parent, self)
        except BadCell as bad:
            (row, problem), origin = bad.args, self._sources.origin(derived.parent)
            (place,) = self._reader.places([self.records[row]], self._places.get(origin, [0])[0])
            raise FaultCode.BAD_CELL.error(
                f"{self._reader.name}, {place}: the cell in the column {quoted(heading)} {problem}"
            ) from None

    def _of_file(self, name: str) -> Any:
        """A name may stand twice in the header, if its columns are equal."""
        self._reader.check_column(self._places[name][0])
        array, *copies = (self._arrays[place] for place in self._places[name])
        for copy in copies:
            first, other = (as_strings(_require_flat(self._reader, each, name)) for each in (array, copy))
            if not other.cast(first.type).equals(first):
                raise FaultCode.AMBIGUOUS_LAYOUT.error(
                    f"{self._reader.name} has {len(copies) + 1} different columns named {quoted(name)}. "
                    "Rename all but one."
                )
        return array

    def _of_path(self, name: str) -> Any:
        value = {folded(key): value for key, value in self._reader.source.parts.items()}[name]
        codes = from_numpy(np.zeros(len(self.records), np.int8))
        return pa.DictionaryArray.from_arrays(codes, pa.array([value.encode(errors="replace").decode()]))


def _column_places(reader: Reader) -> dict[str, list[int]]:
    """Where each folded name stands in the header. A name may stand there twice."""
    places: dict[str, list[int]] = {}
    for place, name in enumerate(reader.columns):
        places.setdefault(folded(name), []).append(place)
    return {name: [place] for name, place in _unnamed_columns(reader).items()} | places


def _unnamed_columns(reader: Reader) -> dict[str, int]:
    """The places of the columns whose name is blank, by their positions from 1, which then name them."""
    return {str(place + 1): place for place, name in enumerate(reader.columns) if not name}


def _require_flat(reader: Reader, array: Any, heading: str) -> Any:
    """A cell must be a value that can be written as text, or a list of those."""
    kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
    if kind in (pa.string(), pa.large_string()) or pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return array
    start = f"{reader.name}: the column {quoted(heading)} holds"
    try:
        if pa.types.is_nested(kind.value_type if is_list_type(kind) else kind):
            raise pa.ArrowNotImplementedError
        as_strings(array)
    except pa.ArrowException as error:
        if "utf8" in str(error).lower() and isinstance(error, pa.ArrowInvalid):
            raise FaultCode.BAD_CELL.error(
                f"{start} bytes that are not UTF-8 text. Save it as text."
            ) from None
        raise FaultCode.BAD_CELL.error(
            f"{start} {quoted(kind)}, not labels or numbers. Name another, or a part of it such as "
            f"{quoted(heading + '.0')}."
        ) from None
    return array

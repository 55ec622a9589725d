"""The first rows of a table, which are all that `init` looks at."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from cmreport.init.columns import ColumnHead
from cmreport.init.files import GivenFile
from cmreport.inputs.cells import as_strings
from cmreport.inputs.columns.nested import reach, structure
from cmreport.inputs.formats.base import Reader, no_rows
from cmreport.spelling import folded
from cmreport.stats.base import Array

_MOST_ROWS = 500_000
_MOST_CELLS = 5_000_000


@dataclass(frozen=True)
class KnownLayout:
    """What another tool's columns are. Whatever is left empty is guessed as in any file."""

    maker: str = ""
    """The tool's name, for the comment in the config."""
    truths: Sequence[ColumnHead] | None = None
    """The columns that may be the truth, the likeliest first."""
    prediction: ColumnHead | None = None
    class_scores: Sequence[ColumnHead] = ()
    """One for each class, in the tool's order."""
    listed_scores: str = ""
    """A column that lists `{label, score}` for every class."""
    id: ColumnHead | None = None
    grade: ColumnHead | None = None
    """Whether the tool counted the answer as right."""
    models: ColumnHead | None = None
    """Tells the models apart, if one file holds several. `model_names` gives their names."""
    model_names: Sequence[ColumnHead] = ()
    resampled: ColumnHead | None = None
    """Numbers the times that a case was asked, as Inspect's `epoch` does."""
    label_patterns: dict[ColumnHead, str] = field(default_factory=dict)
    """Pick the label out of a cell of the truth or the prediction."""
    label_map: dict[str, str] = field(default_factory=dict)
    """Respells what those pick."""
    status: ColumnHead | None = None
    answered: Sequence[str] = ()
    """The values of `status` on the rows where the request reached the model."""
    keys: dict[str, Any] = field(default_factory=dict)
    """More keys for the model."""
    doubt: str = ""
    """Why the prediction should be checked."""
    name: str = ""
    """The model's, as the log gives it."""
    lacks_classes: bool = False
    """Whether only the log's own grades can give its score."""
    measures: Sequence[str] = ()
    own_fields: str = ".*"
    """A pattern for the columns that describe the cases, and are not the tool's bookkeeping."""


@dataclass(frozen=True)
class NamedColumns:
    """Those of a table that the user's flags name."""

    truth: ColumnHead | None = None
    is_truth_settled: bool = False
    """Whether the user has named the truth, perhaps in another table, or has said that there is none."""
    id: ColumnHead | None = None
    models: ColumnHead | None = None
    predictions: Sequence[ColumnHead] = ()
    scores: Sequence[ColumnHead] = ()
    grades: Sequence[ColumnHead] = ()

    @property
    def answers(self) -> list[ColumnHead]:
        return [*self.predictions, *self.scores, *self.grades]

    @property
    def others(self) -> list[ColumnHead]:
        """All but the id."""
        return list(filter(None, [self.truth, self.models, *self.answers]))


@dataclass(eq=False)
class TableHead:
    """A file, or one of its sheets or arrays of records."""

    file: GivenFile
    options: dict[str, Any]
    """The source keys that reading it takes."""
    reader: Reader
    is_whole: bool = True
    """False if it has more rows than were read. Known once `columns` has been read."""
    known: KnownLayout = field(default_factory=KnownLayout)
    said: NamedColumns = field(default_factory=NamedColumns)
    siblings: list[GivenFile] = field(default_factory=list)
    """The other files of the same table."""
    sibling_kind: str = ""
    """What each of those files is: a `fold`, a `seed`, a `part`, a `subject`, or the other `outcome`."""

    @property
    def rows(self) -> int:
        return len(self.columns[0].array)

    @property
    def is_unanswered(self) -> Array:
        """The rows whose request failed, which says nothing of the model."""
        status = self.known.status
        return ~np.isin(status.cells, self.known.answered) if status else np.zeros(self.rows, bool)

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
        for place, name in enumerate(self._names):
            for column in _with_inner_columns(name, [batch[place] for batch in batches]):
                found.setdefault(folded(column.name), column)
        return list(found.values())

    @cached_property
    def _names(self) -> list[str]:
        """A column without a name is known by its position, unless it is the first, which is an index."""
        return [name or str(place + 1) * bool(place) for place, name in enumerate(self.reader.columns)]

    @cached_property
    def _by_name(self) -> dict[str, ColumnHead]:
        return {folded(each.name): each for each in self.columns}

    def named(self, name: str) -> ColumnHead | None:
        """The column with this name or, failing that, at this position from 1."""
        at_position = {str(place): each for place, each in enumerate(self._names, 1)}.get(name, name)
        return self.column(name, at_position)

    def joined(self, others: Sequence["TableHead"], kind: str) -> "TableHead":
        """One table of this and the others' rows, with the columns that all have."""
        whole = replace(self, siblings=[each.file for each in others], sibling_kind=kind)
        whole.columns = [
            ColumnHead(own.name, pa.concat_arrays([each.ids for each in (own, *theirs) if each]))
            for own in self.columns
            if all(theirs := [table.column(own.name) for table in others])
        ]
        return whole

    def column(self, *names: str) -> ColumnHead | None:
        """The column with the first of these names that the table has."""
        return next(filter(None, (self._by_name.get(folded(name)) for name in names)), None)

    def first_text(self, name: str) -> str:
        return "".join(column.first_texts[:1]) if (column := self.column(name)) else ""

    @staticmethod
    def reached(column: ColumnHead, path: str) -> ColumnHead:
        """What a dotted name reaches inside a column's cells."""
        return ColumnHead(f"{column.name}.{path}", reach(column.array, path.split(".")).fill_null(""))

    def matching(self, pattern: str) -> list[ColumnHead]:
        matches = re.compile(pattern).fullmatch
        return [each for each in self.columns if matches(each.name)]

    def within(self, column: ColumnHead) -> list[ColumnHead]:
        """The fields of a column whose cells are records."""
        return (
            self.matching(rf"{re.escape(column.name)}\.(.+\.)?\D[^.]*")
            if column.name and not column.is_numeric
            else []
        )


def _with_inner_columns(name: str, arrays: Sequence[Any]) -> Iterator[ColumnHead]:
    """The column as text or numbers, if it can be, and those that a dot reaches inside its cells."""
    if len(arrays) == 1 and pa.types.is_floating(arrays[0].type):
        yield ColumnHead(name, arrays[0])
        return
    column = None
    with suppress(pa.ArrowException):  # Images, or lists of records.
        yield (column := ColumnHead(name, pa.concat_arrays([as_strings(array) for array in arrays])))
    first = list(filter(None, column.array[:40].to_pylist())) if column else []
    if pa.types.is_nested(arrays[0].type):
        cells = [cell for array in arrays for cell in array.to_pylist()]
    elif (
        column
        and re.search("[{[]", "".join(first))
        and 2 * sum(map(bool, map(_structure_in, first))) > len(first)
    ):
        cells = list(map(_structure_in, column.array.to_pylist()))
    else:
        return
    records = [dict(_leaves(cell, name)) if cell else {} for cell in cells]
    for path, rows in Counter(path for record in records[:200] for path in record).items():
        if 2 * rows >= min(len(records), 200):
            yield ColumnHead(path, pa.array([record.get(path, "") for record in records], pa.string()))


def _structure_in(text: str) -> Any:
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

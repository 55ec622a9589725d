"""Which column tells the cases apart, and which columns of two tables name the same cases."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any

import pyarrow.compute as pc

from cmreport.init.columns import ColumnHead
from cmreport.init.heads import TableHead
from cmreport.init.words import REPEAT_KINDS, says, says_only
from cmreport.inputs.columns.derived import PatternMatch
from cmreport.inputs.columns.naming import INDEX_NAMES
from cmreport.spelling import folded

_PARTS_OF_A_PATH = ("", r"([^/\\]+)$", r"([^/\\]+)\.\w+$")
"""The whole id, a file's name, and that name without its extension."""


@dataclass(frozen=True)
class IdReading:
    """A column of ids, and the pattern that takes each id from its cell, if one is needed."""

    column: ColumnHead
    pattern: str = ""

    @property
    def spec(self) -> Any:
        return {"column": self.column.name, "pattern": self.pattern} if self.pattern else self.column.name

    @property
    def values(self) -> Any:
        if not self.pattern:
            return self.column.ids
        return (
            PatternMatch("", "", self.pattern, "first")
            .made_from(self.column.ids, {})
            .cast(self.column.ids.type)
        )


def is_index(column: ColumnHead) -> bool:
    return folded(column.name) in INDEX_NAMES


@lru_cache
def id_columns(table: TableHead) -> list[ColumnHead]:
    """Columns that may tell cases apart, the likeliest first."""
    if given := table.said.id or table.known.id:
        return [given]
    if not table.reader.has_header:
        return [each for each in table.columns[:1] if len(table.columns) > 1 and each.is_unique]
    named = [
        each
        for each in table.columns
        if (says(each.name, "id") or is_index(each))
        and not says(each.name, "truth", "label", "prediction", "answer", "score")
        and not says_only(each.name, "model", *REPEAT_KINDS, "fold")
        and not each.is_fractional
        and each not in table.said.others
    ]
    return sorted(named, key=lambda each: (is_index(each), -each.distinct, folded(each.name) != "id"))


def shared_id(table: TableHead, other: TableHead) -> tuple[IdReading, IdReading] | None:
    """A column of each table that names the same cases. In one of them it may be a longer path."""
    theirs = [each for each in id_columns(other) if each.is_unique]
    if other.rows > 20 and not (table.said.id or other.said.id):
        theirs += [each for each in other.columns if each.is_unique and each not in theirs]
    pairs = [
        (own, their)
        for their in theirs
        for namesake in [table.column(their.name) if table.reader.has_header else None]
        for own in dict.fromkeys([*filter(None, [namesake]), *id_columns(table)])
        if own is namesake or not (is_index(own) or is_index(their))
    ]
    for (own_part, their_part), (own, their) in product(product(_PARTS_OF_A_PATH, repeat=2), pairs):
        first, second = IdReading(own, own_part), IdReading(their, their_part)
        values = pc.unique(second.values).drop_null()
        shared = pc.sum(pc.is_in(pc.unique(first.values), values)).as_py()
        if len(values) == their.distinct and 2 * shared >= min(own.distinct, their.distinct):
            return first, second
    if table.said.id and other.said.id:
        return IdReading(table.said.id), IdReading(other.said.id)
    # The first rows of two long files need not overlap.
    is_unseen = pairs and not (table.is_whole and other.is_whole)
    return (IdReading(pairs[0][0]), IdReading(pairs[0][1])) if is_unseen else None

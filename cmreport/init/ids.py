"""Which columns of two tables name the same cases."""

from itertools import product
from typing import Any, NamedTuple

import pyarrow.compute as pc

from cmreport.init.columns import ColumnHead
from cmreport.init.roles import ResultTable
from cmreport.inputs.cells import as_ids
from cmreport.inputs.columns.derived import PatternMatch

_PARTS_OF_A_PATH = ("", r"([^/\\]+)$", r"([^/\\]+)\.\w+$")
"""The whole id, a file's name, and that name without its extension."""


class IdReading(NamedTuple):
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
        return as_ids(PatternMatch("", "", self.pattern, "first").made_from(self.column.ids, {}))


def shared_id(table: ResultTable, other: ResultTable) -> tuple[IdReading, IdReading] | None:
    """A column of each table that names the same cases. In one of them it may be a longer path."""
    is_open = other.rows > 20 and "id" not in table.told
    theirs = [each for each in dict.fromkeys(other.ids + other.columns * is_open) if each.is_unique]
    pairs = []
    for their in theirs:
        namesake = table.column(their.name) if table.reader.has_header else None
        pairs += [(namesake, their)] if namesake else []
        pairs += [(own, their) for own in table.ids if not (own.is_index or their.is_index)]
    for (own_part, their_part), (own, their) in product(product(_PARTS_OF_A_PATH, repeat=2), pairs):
        first, second = IdReading(own, own_part), IdReading(their, their_part)
        values = pc.unique(second.values).drop_null()
        shared = pc.sum(pc.is_in(pc.unique(first.values), values)).as_py()
        if len(values) == their.distinct and 2 * shared >= min(own.distinct, their.distinct):
            return first, second
    if table.named_by("id") and other.named_by("id"):
        return IdReading(table.ids[0]), IdReading(other.ids[0])
    # The first rows of two long files need not overlap.
    is_unseen = pairs and not (table.is_whole and other.is_whole)
    return (IdReading(pairs[0][0]), IdReading(pairs[0][1])) if is_unseen else None

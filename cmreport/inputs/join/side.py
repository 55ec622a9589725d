"""One side of a join."""

from typing import NamedTuple

import numpy as np

from cmreport.inputs.columns.selection import Selection
from cmreport.inputs.raw_table import RawTable
from cmreport.stats.base import Array


class JoinSide(NamedTuple):
    """A selection, and the table that was read for it."""

    selection: Selection
    table: RawTable

    @property
    def passes(self) -> Array:
        """Which of the table's rows pass `where`."""
        return self.selection.presence(self.table)

    def passing(self) -> RawTable:
        return self.table.take(np.flatnonzero(self.passes)) if self.selection.where else self.table

    def count_shared_rows(self, other: "JoinSide") -> int:
        """For two selections of the same sources: how many rows both select."""
        own, theirs = (each.table.row_numbers()[each.passes] for each in (self, other))
        return len(np.intersect1d(own, theirs, assume_unique=True))

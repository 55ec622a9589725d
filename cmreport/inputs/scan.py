"""Batches to raw tables. A source is read once for all of its selections, while another thread hashes it."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from threading import Lock
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cmreport.config.values import LONGEST_LABEL, MOST_CLASSES
from cmreport.cores import in_background
from cmreport.errors import FaultCode, quoted
from cmreport.inputs.cells import UNREAD, as_text, split_labels
from cmreport.inputs.classes import hint_if_continuous
from cmreport.inputs.columns.selection import ColumnRef, Selection
from cmreport.inputs.columns.source_set import NamedBatch, SourceSet
from cmreport.inputs.faults import id_fault, text_fault, try_each
from cmreport.inputs.formats.base import Reader, no_rows
from cmreport.inputs.ids import hash_column, may_repeat
from cmreport.inputs.plan.entries import Plan
from cmreport.inputs.raw_table import Accumulator, RawTable
from cmreport.spelling import folded
from cmreport.stats.base import Array

_LARGE_FILE, _BATCHES_AHEAD = 2**24, 4

Progress = Callable[[float, float], None]
"""Told the bytes read and the bytes in all."""


class Receipt(NamedTuple):
    digest: str
    rows: int
    """Before `where`."""


Receipts = dict[SourceSet, list[Receipt]]
"""One for each source that was read."""


def rows_read(receipts: Receipts, selection: Selection) -> int:
    return sum(receipt.rows for receipt in receipts.get(selection.sources, ()))


def by_source_set(selections: Sequence[Selection]) -> list[list[Selection]]:
    """The selections in lists, each of which shares its sources."""
    sets: dict[SourceSet, list[Selection]] = {}
    for selection in selections:
        sets.setdefault(selection.sources, []).append(selection)
    return list(sets.values())


def scan(plan: Plan, progress: Progress | None) -> tuple[dict[Selection, RawTable], Receipts]:
    """Each selection's table, and a receipt for each source."""
    scans = [SourceScan(sharing, plan.collapse) for sharing in by_source_set(plan.selections)]
    sizes = {reader: reader.source.size for each in scans for reader in each.sources.readers}
    total, done, turn = sum(sizes.values()), dict.fromkeys(sizes, 0.0), Lock()
    tables: dict[Selection, RawTable] = {}

    def report(reader: Reader) -> None:
        with turn:
            done[reader] = reader.share_read * sizes[reader]
            if progress:
                progress(sum(done.values()), total)

    def read(scanning: SourceScan) -> None:
        for reader in scanning.sources.readers:
            scanning.read(reader, report)
        for selection, accumulator in scanning.sums.items():
            if (table := accumulator.total()) is None:
                raise no_rows(selection.name)
            selection.check_where(table)
            tables[selection] = table
        if total > _LARGE_FILE:  # Arrow would keep the batches' memory, where NumPy cannot use it.
            pa.default_memory_pool().release_unused()

    # pandas is not safe to use from two threads, and a DataFrame has no size.
    in_parallel = len(scans) > 1 and total > _LARGE_FILE and all(sizes.values())
    try_each(read, scans, in_parallel)
    if any(each.id_hashes and may_repeat(each.id_hashes) for each in scans):
        plan.collapse = False  # Collapsed rows have lost their ids, which are needed after all.
        return scan(plan, progress)
    return tables, {each.sources: each.receipts for each in scans}


def _read_ahead(batches: Iterator[NamedBatch]) -> Iterator[NamedBatch]:
    """The same batches, parsed on another core while earlier ones are converted and merged."""
    pool = ThreadPoolExecutor(1)
    try:
        coming = deque(pool.submit(next, batches, None) for _ in range(_BATCHES_AHEAD))
        while (batch := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, batches, None))
            yield batch
    finally:
        pool.shutdown(cancel_futures=True)


class SourceScan:
    """One pass over some sources, for all the selections that share them."""

    def __init__(self, selections: Sequence[Selection], collapse: bool) -> None:
        self.sources, self._collapse = selections[0].sources, collapse
        self.sums = {selection: Accumulator(collapse) for selection in selections}
        self.receipts: list[Receipt] = []
        self.id_hashes: list[Array] = []
        """If rows collapse, these are kept in place of their ids."""

    def read(self, reader: Reader, on_batch: Callable[[Reader], object] = lambda reader: None) -> None:
        """Add one source's rows to `sums`, and its receipt to `receipts`."""
        source, selections = reader.source, list(self.sums)
        wanted: dict[str, bool] = {}
        for column, is_coded in chain(*(each.wanted().items() for each in selections)):
            wanted[column] = is_coded and wanted.get(column, True)
        unbounded = {name for each in selections for name, role in each.numbers.items() if role != "score"}
        for place, name in enumerate(reader.columns if unbounded else ()):
            if folded(name) in unbounded:
                reader.check_quantities(place)
        digest = in_background(source.digest).result if source.size else source.digest
        batches = self.sources.batches(reader, wanted, any(each.empty_is_a_case for each in selections))
        earlier_rows, rows, check = sum(each.rows for each in self.receipts), 0, _EarlyCheck(reader)
        for batch in _read_ahead(batches) if source.size > _LARGE_FILE else batches:
            for selection, accumulator in self.sums.items():
                if table := selection.table(batch, earlier_rows + rows):
                    check.refuse_misread(selection, table, batch)
                    accumulator.add(self._without_ids(table) if self._collapse else table)
            rows += len(batch.records)
            on_batch(reader)
        self.receipts.append(Receipt(digest(), rows))
        source.check_unchanged()
        if not rows and not source.may_be_empty:
            raise no_rows(reader.name)

    def _without_ids(self, table: RawTable) -> RawTable:
        if table.ids is not None:
            self.id_hashes.append(hash_column(table.ids))
        return replace(table, ids=None)


class _EarlyCheck:
    """Refuses a column that plainly holds no labels or no ids, before it fills the memory."""

    def __init__(self, reader: Reader) -> None:
        self._has_header = reader.has_header
        self._spellings: dict[ColumnRef, set[str]] = defaultdict(set)
        self._labels: dict[ColumnRef, set[str]] = defaultdict(set)

    def refuse_misread(self, selection: Selection, table: RawTable, rows: NamedBatch) -> None:
        kept = selection.presence(table) if selection.where else None
        if selection.id_column in selection.sources.derived:
            ids = table.ids if kept is None else table.ids.filter(kept)
            if len(unread := ids.filter(pc.starts_with(ids, UNREAD))):
                raise id_fault(selection, unread, "gives no id. Correct the name or the pattern.")
        for column in (ColumnRef(selection, name) for name in [*selection.labels, *selection.lists]):
            text, known = table.texts[column.key], self._spellings[column]
            if known.issuperset(text.spellings):
                continue
            fresh = {each for each in text.seen(kept) if each not in known and not each.startswith(UNREAD)}
            known |= fresh
            self._check_limits(column, fresh)
            repeats = {spelling for spelling in fresh if folded(spelling) == column.name}
            if repeats and self._has_header and _repeats_header(selection.sources, rows):
                fix = "Remove that row, or list the files that were joined."
                raise text_fault(column, repeats, f"repeats the header. {fix}")

    def _check_limits(self, column: ColumnRef, spellings: set[str]) -> None:
        (selection, name), labels = column, self._labels[column]
        is_list = name in selection.lists
        if not is_list and (overlong := {each for each in spellings if len(each.strip()) > LONGEST_LABEL}):
            problem = f"is over {LONGEST_LABEL:,} characters, too long for a label. Is this the right column?"
            raise text_fault(column, overlong, problem)
        for spelling in spellings:
            labels.update(
                map(folded, split_labels(spelling, selection.lists[name]) if is_list else [spelling])
            )
            if len(labels) > MOST_CLASSES + selection.mapped_spellings + len(selection.missing_values) + 1:
                raise FaultCode.OVER_LIMIT.at(
                    selection.name,
                    f"the column {quoted(column.heading)} has too many "
                    f"distinct values: the limits are {MOST_CLASSES:,} classes and 1,000 groups. "
                    "It is probably an id or a score. Name a column of labels." + hint_if_continuous(labels),
                )


def _repeats_header(sources: SourceSet, rows: NamedBatch) -> bool:
    """Whether some row holds each column's own name, as when files were concatenated.

    A column `spam` may well hold the label spam, so a single column counts only if it is y_true or y_pred.
    """
    made = {*sources.derived, *sources.path_columns, *sources.optional}
    cells = [(name, as_text(array)) for name, array in rows.arrays.items() if name not in made]
    matches = [text.among({each for each in text.spellings if folded(each) == name}) for name, text in cells]
    return (len(cells) > 1 or cells[0][0] in ("y_true", "y_pred")) and np.logical_and.reduce(matches).any()

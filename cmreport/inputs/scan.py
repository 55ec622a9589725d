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
from cmreport.cores import in_background, map_on_cores
from cmreport.errors import FaultCode, Faults, InputError, quoted
from cmreport.inputs.cells import UNREAD, as_text, split_labels
from cmreport.inputs.classes import hint_if_continuous
from cmreport.inputs.columns.selection import ColumnRef, Selection
from cmreport.inputs.columns.source_set import NamedBatch, SourceSet
from cmreport.inputs.faults import id_fault, text_fault
from cmreport.inputs.formats.base import Reader, no_rows
from cmreport.inputs.ids import hash_column, may_repeat
from cmreport.inputs.plan.entries import Plan
from cmreport.inputs.raw_table import Accumulator, RawTable
from cmreport.inputs.sources.base import Source
from cmreport.spelling import folded
from cmreport.stats.base import Array

_LARGE_FILE, _BATCHES_AHEAD = 2**24, 24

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
    sets: dict[int, list[Selection]] = {}
    for selection in selections:
        sets.setdefault(id(selection.sources), []).append(selection)
    return list(sets.values())


def scan(plan: Plan, progress: Progress | None) -> tuple[dict[int, RawTable], Receipts]:
    """Each selection's table by its number, and a receipt for each source."""
    id_hashes: list[Array] = []
    scanned = _scan(plan, progress, id_hashes)
    if id_hashes and may_repeat(id_hashes):
        plan.collapse = False  # Collapsed rows have lost their ids, which are needed after all.
        return _scan(plan, progress, [])
    return scanned


def _scan(
    plan: Plan, progress: Progress | None, id_hashes: list[Array]
) -> tuple[dict[int, RawTable], Receipts]:
    source_sets = by_source_set(plan.selections)
    sizes = {reader: reader.source.size for sharing in source_sets for reader in sharing[0].sources.readers}
    total, done, turn = sum(sizes.values()), dict.fromkeys(sizes, 0.0), Lock()

    tables: dict[int, RawTable] = {}
    receipts: Receipts = {sharing[0].sources: [] for sharing in source_sets}

    def read(sharing: list[Selection]) -> None:
        sums = [Accumulator(plan.collapse) for _ in sharing]
        for reader in sharing[0].sources.readers:
            reading = SourceScan(
                reader, sharing, id_hashes if plan.collapse else None, rows_read(receipts, sharing[0])
            )
            is_large = plan.collapse and sizes[reader] > _LARGE_FILE
            for batch in _read_ahead(reading.batches()) if is_large else reading.batches():
                for accumulator, table in zip(sums, batch, strict=True):
                    accumulator.add(table)
                with turn:
                    done[reader] = reader.share_read * sizes[reader]
                    if progress:
                        progress(sum(done.values()), total)
            receipts[sharing[0].sources].append(Receipt(reading.digest, reading.rows))
        for selection, accumulator in zip(sharing, sums, strict=True):
            if accumulator.is_empty:
                raise no_rows(selection.name)
            tables[selection.number] = accumulator.total()
            selection.check_where(tables[selection.number])
        if total > _LARGE_FILE:  # Arrow would keep the batches' memory, where NumPy cannot use it.
            pa.default_memory_pool().release_unused()

    def read_or_fail(sharing: list[Selection]) -> InputError | None:
        try:
            read(sharing)
        except InputError as error:
            return error
        return None

    # pandas is not safe to use from two threads, and a DataFrame has no size.
    in_parallel = len(source_sets) > 1 and total > _LARGE_FILE and all(sizes.values())
    Faults(filter(None, map_on_cores(read_or_fail, source_sets, in_parallel))).raise_any()
    return tables, receipts


def _read_ahead(batches: Iterator[list[RawTable | None]]) -> Iterator[list[RawTable | None]]:
    """The same batches, parsed on another core while earlier ones are merged."""
    pool = ThreadPoolExecutor(1)
    try:
        coming = deque(pool.submit(next, batches, None) for _ in range(_BATCHES_AHEAD))
        while (batch := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, batches, None))
            yield batch
    finally:
        pool.shutdown(cancel_futures=True)


class SourceScan:
    """One pass over one source, for all of its selections.

    After `batches`, it has the `digest` and the `rows`.
    """

    def __init__(
        self,
        reader: Reader,
        selections: Sequence[Selection],
        id_hashes: list[Array] | None,
        first_row: int = 0,
    ) -> None:
        """If `id_hashes` is a list, the ids' hashes are appended to it, and the tables keep no ids."""
        self._id_hashes = id_hashes
        self._reader, self._selections, self._first_row = reader, selections, first_row
        self._spellings: dict[ColumnRef, set[str]] = defaultdict(set)
        self._labels: dict[ColumnRef, set[str]] = defaultdict(set)
        self.rows, self.digest = 0, ""

    def batches(self) -> Iterator[list[RawTable | None]]:
        reader, selections = self._reader, self._selections
        wanted: dict[str, bool] = {}
        for column, is_coded in chain(*(each.wanted().items() for each in selections)):
            wanted[column] = is_coded and wanted.get(column, True)
        unbounded = {name for each in selections for name, role in each.numbers.items() if role != "score"}
        for place, name in enumerate(reader.columns if unbounded else ()):
            if folded(name) in unbounded:
                reader.check_quantities(place)
        digest = _digest_meanwhile(reader.source)
        for rows in selections[0].sources.batches(
            reader, wanted, any(each.empty_is_a_case for each in selections)
        ):
            yield [self._checked(selection, rows) for selection in selections]
            self.rows += len(rows.records)
        self.digest = digest()
        reader.source.check_unchanged()
        if not self.rows and not reader.source.may_be_empty:
            raise no_rows(reader.name)

    def _checked(self, selection: Selection, rows: NamedBatch) -> RawTable | None:
        """The selection's table, refused at once if a column is plainly not one of labels."""
        table = selection.table(rows, self._first_row + self.rows)
        if table is None:
            return None
        kept = selection.presence(table) if selection.where else None
        if selection.id_column in selection.sources.derived:
            ids = table.ids if kept is None else table.ids.filter(kept)
            if len(unread := ids.filter(pc.starts_with(ids, UNREAD))):
                raise id_fault(selection, unread, "gives no id. Correct the name or the pattern.")
        for column in (ColumnRef(selection, name) for name in [*selection.labels, *selection.lists]):
            fresh = set(table.texts[column.key].seen(kept)) - self._spellings[column]
            fresh = {each for each in fresh if not each.startswith(UNREAD)}
            self._spellings[column] |= fresh
            self._check_limits(column, fresh)
            repeats = {spelling for spelling in fresh if folded(spelling) == column.name}
            if repeats and self._reader.has_header and _repeats_header(selection.sources, rows):
                fix = "Remove that row, or list the files that were joined."
                raise text_fault(column, repeats, f"repeats the header. {fix}")
        if self._id_hashes is not None and table.ids is not None:
            self._id_hashes.append(hash_column(table.ids))
            return replace(table, ids=None)
        return table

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


def _digest_meanwhile(source: Source) -> Callable[[], str]:
    """Start on the digest, and return a function that waits for it."""
    # pandas is not safe to use from two threads, and a DataFrame has no size.
    return in_background(source.digest).result if source.size else source.digest

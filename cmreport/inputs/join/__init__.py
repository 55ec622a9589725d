"""Puts the rows of one case side by side: by id where both sources have ids, and otherwise by position.

Each joined table is a frame, within which `same_cases` pairs the models. Models that have neither ids nor a
test set stay in tables of their own, until `agreement.py` finds that their truths match.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cmreport.config.values import as_list
from cmreport.cores import MANY_ROWS, map_on_cores
from cmreport.errors import FaultCode, Faults
from cmreport.inputs.cells import offsets_of
from cmreport.inputs.columns.selection import Selection
from cmreport.inputs.faults import id_fault, try_each
from cmreport.inputs.ids import number_ids
from cmreport.inputs.join.repeated_ids import first_of_each_id, places_of_copies, rows_for_each_id
from cmreport.inputs.join.side import JoinSide
from cmreport.inputs.join.tuning import check_tuning_is_apart
from cmreport.inputs.plan.entries import Plan, PlanEntry
from cmreport.inputs.raw_table import RawTable, scattered
from cmreport.inputs.scan import Receipts, rows_read
from cmreport.results.notices import Notice, notice
from cmreport.stats.base import Array


class JoinedTable(NamedTuple):
    """A wide table, with the entries whose cases are its rows."""

    table: RawTable
    entries: list[PlanEntry]


class Joiner:
    def __init__(self, plan: Plan, tables: dict[Selection, RawTable], receipts: Receipts) -> None:
        self._plan, self._tables, self._receipts = plan, tables, receipts
        self.notices: list[Notice] = []

    def joined(self) -> list[JoinedTable]:
        evaluated = [entry for entry in self._plan.entries if not entry.is_tuning]
        tuning = [entry for entry in self._plan.entries if entry.is_tuning]
        for selection in self._plan.selections:
            if selection.keeps_first_of_id:
                self._tables[selection], notices = first_of_each_id(*self._side(selection))
                self.notices += notices
        for tuned, tested in product(tuning, evaluated):
            if tested.model.name == tuned.model.name and tuned.repeat in (None, tested.repeat):
                check_tuning_is_apart(self._side(tuned.selection), self._side(tested.selection))
        faults, joined = Faults(), []
        for entries in [*self._joinable(evaluated), *([entry] for entry in tuning)]:
            with faults.collect():
                joined.append(JoinedTable(self._join(entries), entries))
        faults.raise_any()
        return joined

    def _side(self, selection: Selection) -> JoinSide:
        return JoinSide(selection, self._tables[selection])

    def _joinable(self, entries: list[PlanEntry]) -> list[list[PlanEntry]]:
        """The entries in sets, each of which will share one table."""
        if self._plan.test_set:
            return [entries]
        self._number_shared_rows(list(dict.fromkeys(entry.selection for entry in entries)))
        sets: dict[object, list[PlanEntry]] = {}
        for entry in entries:
            selection, table = self._side(entry.selection)
            if selection.id_column is not None:
                key: object = "ids"
            else:  # Row numbers match only within their own file.
                key = selection if table.ids is None else selection.sources
            sets.setdefault(key, []).append(entry)
        return list(sets.values())

    def _number_shared_rows(self, selections: list[Selection]) -> None:
        """Where selections without ids overlap in one file, its row numbers serve as ids."""
        without_ids = [each for each in selections if each.id_column is None]
        for selection in without_ids:
            side = self._side(selection)
            others = [each for each in without_ids if each is not selection and _may_overlap(each, selection)]
            if any(side.count_shared_rows(self._side(other)) for other in others):
                self._tables[selection] = _with_row_numbers_as_ids(side.table)

    def _join(self, entries: list[PlanEntry]) -> RawTable:
        """Everything is joined to the anchor, which is the test set or else the first model's selection."""
        test_set = None if entries[0].is_tuning else self._plan.test_set
        selections = list(dict.fromkeys([*as_list(test_set), *(entry.selection for entry in entries)]))
        anchor, *others = map(self._side, selections)
        has_ids, by_id = anchor.table.ids is not None, []
        for other in others:
            if has_ids and other.table.ids is not None:
                by_id.append(other)
            else:
                anchor = self._by_position(anchor, other)

        needs_unique_ids = test_set is not None
        if self._plan.attributes and any(entry.reads(self._plan.attributes) for entry in entries):
            attributes = self._side(self._plan.attributes)
            has_id_column = any(selection.id_column is not None for selection in selections)
            if attributes.table.ids is not None and has_id_column and anchor.table.ids is not None:
                by_id.append(attributes)
                needs_unique_ids = True
            elif test_set:
                anchor = self._by_position(anchor, attributes)
            elif by_id and anchor.selection.id_column is None:
                # The ids are one file's row numbers, so the attributes go beside the whole of that file.
                whole_file = JoinSide(anchor.selection, RawTable(rows_read(self._receipts, anchor.selection)))
                beside = self._by_position(whole_file, attributes).table
                by_id.append(JoinSide(attributes.selection, _with_row_numbers_as_ids(beside)))
            else:
                anchor = self._attributes_by_position(anchor, by_id, attributes)
        if not by_id:
            return anchor.table
        models = {entry.selection for entry in entries}
        return join_by_id([anchor, *by_id], needs_unique_ids, models)

    def _attributes_by_position(
        self, anchor: JoinSide, others: list[JoinSide], attributes: JoinSide
    ) -> JoinSide:
        """Without a test set to give the order of the cases, every model must list them in one order."""
        for selection, table in others:
            if not table.ids.equals(anchor.table.ids):
                raise FaultCode.MISMATCHED_CASES.error(
                    f"{attributes.selection.name} has no ids, and {anchor.selection.name} and "
                    f"{selection.name} do not list the same cases in the same order. Give it an `id` column."
                )
        selection, table = attributes
        has_every_row = not selection.where and table.rows == rows_read(self._receipts, anchor.selection)
        if has_every_row and anchor.table.records is not None:  # The model uses only some rows of its file.
            table = table.take(anchor.table.records)
        return self._by_position(anchor, JoinSide(selection, table))

    def _by_position(self, anchor: JoinSide, other: JoinSide) -> JoinSide:
        """The anchor, with the other's columns beside its own."""
        # `where` may pick one model's rows from a long file, or the same cases from two files.
        first = anchor.table
        second = other.table if other.table.rows == first.rows else other.passing()
        if first.rows != second.rows and first.texts:
            first = anchor.passing()
        if first.rows != second.rows:
            raise FaultCode.MISMATCHED_CASES.error(
                f"{other.selection.name} has {second.rows:,} rows and {anchor.selection.name} has "
                f"{first.rows:,}. Without ids they are matched by position, which needs equal lengths. "
                "Give both an `id` column, or check for a lost row or header."
            )
        if first.ids is not None and second.ids is not None and not first.ids.equals(second.ids):
            raise FaultCode.MISMATCHED_CASES.error(
                f"{other.selection.name} has its ids in another order than an earlier model's file, "
                f"and {anchor.selection.name} has no ids to match them by. Give it an `id` column."
            )
        file, anchor_file = (each.selection.sources.names[0] for each in (other, anchor))
        self.notices.append(notice("joined_by_position", files=[file], other=anchor_file))
        return JoinSide(anchor.selection, first.beside(second))


def _may_overlap(first: Selection, second: Selection) -> bool:
    are_repeats = first.repeat and second.repeat and first.repeat.column == second.repeat.column
    return first.sources is second.sources and not (are_repeats and first.repeat != second.repeat)


def _with_row_numbers_as_ids(table: RawTable) -> RawTable:
    return replace(table, ids=pa.array(table.row_numbers() + 1).cast(pa.large_string()))


def join_by_id(
    sides: Sequence[JoinSide], needs_unique_ids: bool, models: Collection[Selection] = ()
) -> RawTable:
    """The outer join of the sides, on their ids.

    Ids may repeat under `repeated_ids: cluster`, or if all sides list the same ids in the same order and
    `needs_unique_ids` is False.
    """
    tables = [table for _, table in sides]
    is_aligned = all(table.ids.equals(tables[0].ids) for table in tables[1:])
    if is_aligned and not needs_unique_ids:
        return reduce(RawTable.beside, tables)
    ids, places = number_ids([table.ids for table in (tables[:1] if is_aligned else tables)])
    if not len(ids):
        return reduce(RawTable.beside, tables)
    places = places * len(tables) if is_aligned else places
    placed, is_large = list(zip(sides, places, strict=True)), len(ids) >= MANY_ROWS
    empty = np.flatnonzero(np.diff(offsets_of(ids)) == 0)
    try_each(lambda each: _check_ids(*each, ids, empty), placed, is_large)
    copies = rows_for_each_id([each for each in placed if each[0].selection in models], ids)
    of_row = None if copies is None else np.repeat(np.arange(len(ids)), copies)

    def spread(own: tuple[JoinSide, Array]) -> RawTable:
        (selection, table), place = own
        if has_own_rows := copies is not None and selection.keeps_all_of_id:
            place = places_of_copies(*own, copies)
        if selection.where and selection.keeps_left_out:
            # In a long file, one id has rows that pass `where` and rows that do not. Those that pass are
            # written last, so that they overwrite the others.
            order = np.argsort(selection.presence(table), kind="stable")
            table, place = table.take(order), place[order]
        if of_row is not None and has_own_rows:
            return table.spread(place, len(of_row))
        table = table.spread(place, len(ids))
        return table if of_row is None else table.take(of_row)

    spread_out = map_on_cores(spread, placed, is_large)
    ids = ids if of_row is None else ids.take(of_row)
    return replace(reduce(RawTable.beside, spread_out), ids=ids, has_unique_ids=of_row is None)


def _check_ids(side: JoinSide, places: Array, ids: pa.Array, empty: Array) -> None:
    """Refuse an id that is empty or repeated. The side's rows, and the empty ids, are places in `ids`."""
    selection, places = side.selection, places[side.passes] if side.selection.where else places
    is_used = scattered(True, places, np.zeros(len(ids), bool))
    if is_used[empty].any():
        problem = "is a missing id. Give every case an id, or set `id: false` to match by position."
        raise id_fault(selection, ids.take(empty), problem)
    if np.count_nonzero(is_used) < len(places) and not selection.keeps_all_of_id:
        repeated = np.flatnonzero(np.bincount(places) > 1)
        fix = (
            "Remove the copies, pick one model's rows with `where`, or set `id` to a column that is unique. "
            "For seeds or readers, set `repeats`; for padding, `repeated_ids: first`; for a model's several "
            "answers to a case, `repeated_ids: cluster`."
        )
        raise id_fault(selection, ids.take(repeated), f"is a repeated id, so cases cannot be matched. {fix}")

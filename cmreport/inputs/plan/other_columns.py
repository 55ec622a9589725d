"""The columns that slices and examples ask for, which are passed on to Cases as they are."""

import json
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from cmreport.cases import FREE_ANSWER
from cmreport.config import Config
from cmreport.config.sources import column_of
from cmreport.inputs.columns.derived import DerivedColumn, InnerValue
from cmreport.inputs.columns.naming import DEFAULT_NAMES, INDEX_NAMES, shared_column
from cmreport.inputs.columns.selection import ColumnRef, Selection
from cmreport.inputs.columns.source_set import prefixes
from cmreport.inputs.plan.entries import Plan, PlanEntry
from cmreport.spelling import folded


def plan_other_columns(config: Config, plan: Plan) -> None:
    search, shown = config.slice_search, config.shown_columns
    unnamed: set[ColumnRef] = set()
    for entry in plan.entries:
        if entry.is_tuning:
            continue
        holders = plan.holders(entry.selection)
        if search:
            named = {name: shared_column(holders, name) for name in search.columns or ()}
            found = named or _without_a_role(config, plan, holders)
            excluded = {
                shared_column(holders, name).name
                for name in search.exclude
                if not _is_another_models(plan, name, holders)
            }
            entry.others = {name: column for name, column in found.items() if column.name not in excluded}
            entry.searched = list(entry.others)
            unnamed.update(() if named else entry.others.values())
        for name in shown:
            entry.others[name] = shared_column(holders, name)
        if (config.examples or "cases" in config.output.formats) and (written := _free_answer(entry)):
            entry.others[FREE_ANSWER] = written
        entry.truth.selection.wants_row_numbers = bool(config.examples)
    # A column that nobody named may be unreadable without harm, unless it has another use.
    used = [column for each in plan.entries for name, column in each.others.items() if name in shown]
    used += [ColumnRef(selection, name) for selection in plan.selections for name in selection.wanted()]
    required = {selection.sources.origin(name) for selection, name in used}
    for selection, name in {column for entry in plan.entries for column in entry.others.values()}:
        selection.others.add(name)
        if (selection, name) in unnamed and name not in required:
            selection.sources.optional.add(name)


def _free_answer(entry: PlanEntry) -> ColumnRef | None:
    """The text that `find`, a `pattern` or a dotted name takes the model's answer from."""
    if entry.prediction is None or (derived := entry.prediction.derived) is None:
        return None
    sources = entry.selection.sources
    name = derived.parent if isinstance(derived, InnerValue) else sources.find(derived.heading)
    if name is None:
        return None
    sources.derived.setdefault(name + FREE_ANSWER, _AsWritten(name, derived.heading))
    return ColumnRef(entry.selection, name + FREE_ANSWER)


class _AsWritten(DerivedColumn):
    """The cell itself or, if it holds a list or a record, its JSON."""

    def made_from(self, array: Any, shared: dict[Any, Any]) -> Any:
        if not pa.types.is_nested(array.type):
            return array
        cells = (each and json.dumps(each, ensure_ascii=False, default=str) for each in array.to_pylist())
        return pa.array([each or None for each in cells], pa.large_string())


def _is_another_models(plan: Plan, name: str, holders: Sequence[Selection]) -> bool:
    """Whether only other models' sources have the column. False if none has it, so that it is reported."""
    having = [each for each in plan.selections if each.sources.find(name) is not None]
    return bool(having) and not any(each in holders for each in having)


def _without_a_role(config: Config, plan: Plan, holders: Sequence[Selection]) -> dict[str, ColumnRef]:
    """What `slices` searches by default."""
    found: dict[str, ColumnRef] = {}
    for holder in holders:
        taken = _columns_with_a_role(config, plan, holder)
        # The fields of a JSON list, such as those of an embedding, are named `list.0`, `list.1` and so on.
        columns = holder.sources.columns
        lists = {name for name in columns if f"{name}.0" in columns}
        for name in columns:
            if name not in taken and lists.isdisjoint(prefixes(name)):
                found.setdefault(name, ColumnRef(holder, name))
    return {column.heading: column for column in found.values()}


def _columns_with_a_role(config: Config, plan: Plan, holder: Selection) -> set[str]:
    """A role in any model counts, since one model's answer would explain another's errors all too well."""
    named: list[str | None] = [config.cluster, config.weight.column if config.weight else None]
    used: list[ColumnRef] = []
    for entry in plan.entries:
        model = entry.model
        named += [model.folds, model.repeats.column if model.repeats else None]
        used += entry.role_columns
        named += [each.heading for each in entry.truth.each]  # A model's file may hold a copy.
        if entry.selection.sources is holder.sources:
            named += [column_of(each) for each in (model.truth, model.prediction)]
    used += [ColumnRef(each, each.id_column) for each in plan.selections if each.id_column is not None]
    roles = {*INDEX_NAMES, *DEFAULT_NAMES, *(folded(name) for name in named if name)}
    roles |= {holder.sources.origin(each.name) for each in used if each.selection.sources is holder.sources}
    return roles

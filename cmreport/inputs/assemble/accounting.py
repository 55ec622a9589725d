"""What became of each row: used, or left out and why."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from cmreport.config import Config
from cmreport.config.values import DATAFRAME
from cmreport.inputs.columns.selection import PRESENCE, Selection
from cmreport.inputs.encode import EncodedRows
from cmreport.inputs.encode.free_text import unread_answers
from cmreport.inputs.encode.labels import any_missing
from cmreport.inputs.ids import first_rows
from cmreport.inputs.join import JoinedTable
from cmreport.inputs.plan.entries import Plan
from cmreport.inputs.scan import Receipts, rows_read
from cmreport.results.provenance import Flow, Input
from cmreport.stats.base import Array

# A row's disposition is a place in this list. Of two reasons to leave it out, the later one is given.
_DISPOSITIONS = ("used", "zero_weight", "missing_prediction", "missing_truth", "not_in_test_set", "where")
USED, NO_TRUTH = map(_DISPOSITIONS.index, ("used", "missing_truth"))
_Uses = dict[Selection, list[EncodedRows]]
"""One selection, or one for each repeat, with the entries that use it."""


def dispositions(encoded: EncodedRows, encodings: Sequence[EncodedRows]) -> Array:
    """Each row's disposition. A case that one model lacks is dropped from all models of its frame."""
    found = np.full(encoded.table.rows, USED, np.int8)
    if encoded.weights is not None:
        found[encoded.weights == 0] = _DISPOSITIONS.index("zero_weight")
    # A case without a score says nothing about a threshold, so tuning always leaves it out.
    if encoded.config.missing_prediction == "drop" or encoded.entry.is_tuning:
        for other in encodings:
            if other.frame == encoded.frame:
                found[other.lacks_answer] = _DISPOSITIONS.index("missing_prediction")
    found[any_missing(encoded.truth)] = NO_TRUTH
    found[~encoded.is_case] = _DISPOSITIONS.index("where")
    found[~encoded.is_case & encoded.has_row] = _DISPOSITIONS.index("not_in_test_set")
    return found


def of_tokens(config: Config, joined: Sequence[JoinedTable]) -> dict[EncodedRows, Array]:
    """The rows of tags, as they were read: only `where` leaves any out."""
    entries = (EncodedRows(config, table, entry, 0) for table, own in joined for entry in own)
    return {each: np.where(each.is_case, USED, _DISPOSITIONS.index("where")) for each in entries}


def tally(dispositions: Array, count: Array | None, rows: Array | slice = slice(None)) -> dict[str, int]:
    """How many of these rows meet each disposition."""
    own, count = dispositions[rows], None if count is None else count[rows]
    sizes = {
        name: np.count_nonzero(own == code) if count is None else count[own == code].sum()
        for code, name in enumerate(_DISPOSITIONS)
    }
    return {name: int(size) for name, size in sizes.items() if size}


def inputs(receipts: Receipts) -> list[Input]:
    """Each source's name, digest and rows, for the provenance."""
    found: dict[str, Input] = {}
    for sources, each in receipts.items():
        for name, (digest, rows) in zip(sources.names, each, strict=True):
            if name == DATAFRAME and name in found:
                name = f"<DataFrame {sum(path.startswith('<DataFrame') for path in found) + 1}>"
            elif name in found and found[name]["sha256"] != digest:  # Addresses that differ after the ?.
                name = f"{name} ({len(found) + 1})"
            found[name] = {"path": name, "sha256": digest, "rows": rows}
    return list(found.values())


def flows(
    plan: Plan, receipts: Receipts, dispositions: Mapping[EncodedRows, Array], quotes_any: bool
) -> Iterator[Flow]:
    """How many rows were read, left out and used: of the shared sources, and then of each model's."""

    def flow(role: Any, model: str | None, uses: _Uses) -> Flow:
        counted: Counter[str] = Counter()
        for selection, users in uses.items():
            table = users[0].table
            # A row of a shared source is used if any model uses it.
            best = np.minimum.reduce([dispositions[each] for each in users if each.table is table])
            present = selection.presence(table)
            if model is None and any(each.entry.selection.keeps_all_of_id for each in users) and table.ids:
                # The join gave one row of a shared source to each of its id's answers.
                first_of_id = first_rows(table.ids)
                np.minimum.at(best, first_of_id, best.copy())
                present = present & (first_of_id == np.arange(table.rows))
            counted.update(tally(best, table.count, present))
            counted["repeated_id"] += selection.later_rows_of_ids
        first = next(iter(uses))  # Repeats share their sources.
        used, read = counted.pop("used", 0), rows_read(receipts, first)
        if role == "attributes":
            counted = Counter(spare=read - used)
        else:
            counted["where"] += read - used - counted.total()
        found = Flow(
            role=role, model=model, paths=first.sources.names, read=read, excluded=dict(+counted), used=used
        )
        entries = [users[0] for users in uses.values()]
        if role != "attributes" and (unread := unread_answers(entries, role == "test_set", quotes_any)):
            found["unread"] = unread
        return found

    for role, shared in (("test_set", plan.test_set), ("attributes", plan.attributes)):
        users = [each for each in dispositions if shared and (shared.number, PRESENCE) in each.table.texts]
        if shared and users:
            yield flow(role, None, {shared: users})
    by_model: dict[tuple[str, str], _Uses] = {}
    for each in dispositions:
        key = "tune_on" if each.entry.is_tuning else "model", each.entry.model.name
        by_model.setdefault(key, {})[each.entry.selection] = [each]
    for (role, name), uses in by_model.items():
        yield flow(role, name, uses)

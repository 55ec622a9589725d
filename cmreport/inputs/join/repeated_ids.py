"""Ids that come more than once in a source. Counted as new cases, they would make intervals too narrow."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cmreport.config import Config
from cmreport.inputs.columns.selection import Selection
from cmreport.inputs.encode import EncodedRows
from cmreport.inputs.encode.labels import any_missing
from cmreport.inputs.faults import id_fault
from cmreport.inputs.ids import first_rows, hash_column, may_repeat
from cmreport.inputs.join.side import JoinSide
from cmreport.inputs.raw_table import RawTable
from cmreport.results.notices import Notice, notice
from cmreport.stats.base import Array


def first_of_each_id(selection: Selection, table: RawTable) -> tuple[RawTable, list[Notice]]:
    """The table without the later rows of each id, for `repeated_ids: first`."""
    rows = np.flatnonzero(selection.presence(table))
    first = first_rows(table.ids.take(rows))
    is_later = first != np.arange(len(rows))
    if not is_later.any():
        return table, []
    selection.later_rows_of_ids = int(is_later.sum())
    kept = np.delete(np.arange(table.rows), rows[is_later])
    repeated = ids_notice(selection, "first", len(np.unique(first[is_later])))
    return replace(table, records=table.row_numbers()).take(kept), [repeated]


def rows_for_each_id(models: Sequence[tuple[JoinSide, Array]], ids: pa.Array) -> Array | None:
    """How many rows each id needs in a join, or None if one. Each side comes with its rows' places in `ids`.

    A case with more rows weighs more, so all the models that answer it must do so equally often.
    """
    if not any(side.selection.keeps_all_of_id for side, _ in models):
        return None
    counts = [np.bincount(places[side.passes], minlength=len(ids)) for side, places in models]
    copies = np.maximum(np.max(counts, axis=0), 1)
    for (side, _), count in zip(models, counts, strict=True):
        if len(fewer := np.flatnonzero((count > 0) & (count < copies))):
            fix = "Give every model the same rows, or set `repeated_ids: first`."
            raise id_fault(side.selection, ids.take(fewer), f"has more rows for another model. {fix}")
    return copies if copies.max() > 1 else None


def places_of_copies(side: JoinSide, places: Array, copies: Array) -> Array:
    """Each row's place in a join that has so many rows for each id. An id's rows keep their order."""
    rows = np.flatnonzero(side.passes)
    rows = rows[np.argsort(places[rows], kind="stable")]
    found = (np.cumsum(copies) - copies)[places]
    found[rows] += np.arange(len(rows)) - places[rows].searchsorted(places[rows])
    return found


def tie_repeated_ids(config: Config, encodings: Sequence[EncodedRows]) -> list[Notice]:
    """Make the rows of an id one cluster. If an id has two truths, the ids only number the rows."""
    tables: dict[int, list[EncodedRows]] = {}
    for each in encodings:
        has_own_ids = each.table.ids is not None and each.table.count is None
        if has_own_ids and not (each.table.has_unique_ids or each.entry.is_tuning):
            tables.setdefault(id(each.table), []).append(each)
    return [found for sharing in tables.values() for found in _tie(config, sharing)]


def _tie(config: Config, sharing: list[EncodedRows]) -> list[Notice]:
    """`sharing` holds the entries of one joined table."""
    encoded = sharing[0]
    holders = [each.entry.selection for each in sharing] + [encoded.entry.truth.selection]
    selection = next((each for each in holders if each.id_column is not None), None)
    models = [each.entry.model for each in sharing]
    has_repeats_or_folds = any(model.repeats or model.folds for model in models)
    is_allowed_for = config.cluster and not has_repeats_or_folds
    if selection is None or is_allowed_for or not may_repeat([hash_column(encoded.table.ids)]):
        return []
    rows = np.flatnonzero(encoded.is_case & ~any_missing(encoded.truth))
    first = rows[first_rows(encoded.table.ids.take(rows))]
    if not len(repeated := np.unique(first[first != rows])):
        return []
    has_two_truths = (encoded.truth[rows] != encoded.truth[first]).any()
    if any(model.repeats for model in models) or (has_repeats_or_folds and not has_two_truths):
        problem = (
            "is a case that is tested twice in one repeat, as in two folds. Remove the copy, or set "
            "`repeats`. If the ids only number the rows, set `id: false`."
        )
        raise id_fault(selection, encoded.table.ids.take(repeated), problem)
    if not has_two_truths:
        clusters = np.arange(encoded.table.rows, dtype=np.int32)
        clusters[rows] = first
        for each in sharing:
            each.clusters = clusters
    return [ids_notice(selection, "row_numbers" if has_two_truths else "cluster", len(repeated))]


def ids_notice(selection: Selection, treatment: str, count: int) -> Notice:
    return notice("repeated_ids", files=selection.sources.names[:1], treatment=treatment, count=count)

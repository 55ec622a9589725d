"""Which rows of two models are the same case. Everything that pairs two models asks here.

Rows with equal ids are one case. Without ids, rows are matched by position if `can_match_by_position` allows
it.

Today's files are put side by side as they are read, by `inputs/join`, which records the outcome in
`Cases.frame` and `Cases.places`. A stored run was never in that join, so it is matched here: by the hashes of
its ids, or by position.
"""

from hashlib import blake2b
from typing import Any, NamedTuple, Protocol

import numpy as np

from cmreport.cases import Cases
from cmreport.errors import FaultCode, quoted
from cmreport.stats.base import Array, is_same


class SharedRows(NamedTuple):
    """The rows of the shared cases in each model. Row `first[i]` is the same case as row `second[i]`."""

    first: Array
    second: Array


class CaseOrder(NamedTuple):
    """What can show, without ids, that two models list the same cases in the same order."""

    truth: Array
    places: Array | None = None
    weights: Array | None = None


class Identified(Protocol):
    """What matching needs to know of a model."""

    @property
    def name(self) -> str: ...
    @property
    def cases(self) -> Cases: ...
    @property
    def is_whole(self) -> bool: ...
    @property
    def is_stored(self) -> bool: ...
    @property
    def has_single_cases(self) -> bool: ...
    @property
    def hashed_ids(self) -> Array | None: ...


def hash_ids(ids: Any) -> Array:
    """The first eight bytes of each id's BLAKE2b hash. Stored histories depend on this never changing."""
    digests = (blake2b(text, digest_size=8).digest() for text in ids.cast("large_binary").to_pylist())
    return np.frombuffer(b"".join(digests), "<u8")


def shared_rows(first: Identified, second: Identified) -> SharedRows | None:
    """None if the two share no case, or have nothing to be matched on."""
    if not (first.is_whole and second.is_whole):
        return None
    before, after = first.cases, second.cases
    if not (first.is_stored or second.is_stored):
        rows = _by_place(before, after) if before.frame == after.frame else None
    elif not (first.has_single_cases and second.has_single_cases):
        rows = None
    elif first.hashed_ids is not None and second.hashed_ids is not None:
        rows = _by_id((first, first.hashed_ids), (second, second.hashed_ids))
    else:
        orders = (CaseOrder(each.truth, each.places) for each in (before, after))
        rows = _all_rows(after) if "truth" in after.columns and can_match_by_position(*orders) else None
    return rows if rows and len(rows.first) else None


def can_match_by_position(first: CaseOrder, second: CaseOrder) -> bool:
    """Whether the two agree row by row.

    Weights count where both have them: two tables of counts list the same truths, yet hold different cases.
    """
    lacks_weights = first.weights is None or second.weights is None
    return (
        is_same(first.places, second.places)
        and is_same(first.truth, second.truth)
        and (lacks_weights or is_same(first.weights, second.weights))
    )


def is_by_position(first: Identified, second: Identified) -> bool:
    """Whether one is a stored run, and there are no ids to match it on."""
    has_stored = first.is_stored or second.is_stored
    return has_stored and (first.hashed_ids is None or second.hashed_ids is None)


def _all_rows(cases: Cases) -> SharedRows:
    rows = np.arange(cases.design.rows, dtype=np.int32 if cases.design.rows < 2**31 else np.int64)
    return SharedRows(rows, rows)


def _in_both(first: Array, second: Array) -> SharedRows:
    return SharedRows(*np.intersect1d(first, second, assume_unique=True, return_indices=True)[1:])


def _by_place(first: Cases, second: Cases) -> SharedRows:
    if is_same(first.places, second.places):
        return _all_rows(second)
    return _in_both(
        *(np.arange(each.design.rows) if each.places is None else each.places for each in (first, second))
    )


def _by_id(*models: tuple[Identified, Array]) -> SharedRows:
    (model, first), (_, second) = models
    if np.array_equal(first, second):
        return _all_rows(model.cases)
    for model, ids in models:
        if not np.diff(np.sort(ids)).all():
            raise FaultCode.MISMATCHED_CASES.error(
                f"the ids of {quoted(model.name)} repeat, so its cases cannot be matched with those of "
                "another run. Set `id` to a column that is unique, or to `false`."
            )
    return _in_both(first, second)

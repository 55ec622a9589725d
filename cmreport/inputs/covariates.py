"""Weights, clusters, folds and strata, from their columns."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cmreport.cases import NEGLIGIBLE_STRATA, SAMPLED_BY, Grouping
from cmreport.config import Config
from cmreport.errors import FaultCode, listed
from cmreport.inputs.cells import CodedText, code_type, is_missing
from cmreport.inputs.columns.selection import ColumnRef
from cmreport.inputs.faults import NOT_A_NUMBER, refuse_numbers, text_fault
from cmreport.inputs.plan.entries import PlanEntry
from cmreport.inputs.raw_table import RawTable
from cmreport.inputs.sheet import sheet_strata
from cmreport.spelling import Vocabulary, canonical, natural_key
from cmreport.stats.base import Array
from cmreport.stats.design import Design


def _require_rows(table: RawTable, column: ColumnRef, rows: Array) -> None:
    """Refuse cases that have no row in the source of this column."""
    absent = np.flatnonzero(rows & ~column.selection.presence(table))
    if len(absent):
        ids = table.ids.take(absent[:5]).to_pylist()
        cases = len(absent) if table.count is None else table.count[absent].sum()
        raise FaultCode.MISMATCHED_CASES.error(
            f"{column.selection.name} has no row for {cases:,} cases, such as {listed(ids)}, "
            f"which need their {column.heading}. Add them."
        )


def weights(config: Config, table: RawTable, entry: PlanEntry, rows: Array) -> Array | None:
    if config.weight is None:
        return None
    column = entry.covariates[config.weight.column]
    _require_rows(table, column, rows)
    checks: list[tuple[Callable[[Array], Array], str]] = [
        (np.isinf, NOT_A_NUMBER),
        (np.isnan, "is a missing weight. Give every case one."),
        (lambda numbers: numbers < 0, "is a negative weight. Weights are 0 or more."),
        (lambda numbers: numbers > 1e15, "is too large for a weight. Scale the weights down."),
    ]
    if config.weight.kind == "frequency":
        problem = "is not a whole number of cases. For survey weights, set `kind: sampling`."
        checks.append((lambda numbers: numbers != np.round(numbers), problem))
    for is_wrong, problem in checks:
        refuse_numbers(table, column, rows, is_wrong, problem)
    return table.numbers[column.key]


def _required_text(table: RawTable, column: ColumnRef, rows: Array, role: str) -> CodedText:
    """The canonical spellings, in these rows, of the column of clusters, folds or strata."""
    _require_rows(table, column, rows)
    text = table.texts[column.key]
    if missing := {each for each in text.seen(rows) if is_missing(each, column.selection.missing_values)}:
        hint = "; a case alone is its own" if role == "cluster" else ""
        raise text_fault(column, missing, f"is a missing {role}. Give every case one{hint}.")
    return text.take(rows).respelled(canonical)


def clusters(config: Config, table: RawTable, entry: PlanEntry, rows: Array) -> CodedText | None:
    return (
        _required_text(table, entry.covariates[config.cluster], rows, "cluster") if config.cluster else None
    )


def folds(config: Config, table: RawTable, entry: PlanEntry, rows: Array) -> Grouping | None:
    if entry.folds is None:
        return None
    if not config.missing_values and (numbered := _numbered(table.texts[entry.folds.key], rows)):
        return numbered
    text = _required_text(table, entry.folds, rows, "fold")
    names = sorted(text.seen(), key=natural_key)
    return Grouping([(name,) for name in names], _places_in(names, text, code_type(len(names))))


def _numbered(text: CodedText, rows: Array) -> Grouping | None:
    """For plain whole numbers, of which leave-one-out has too many to tidy and sort one by one."""
    used, codes = np.unique(text.codes[rows], return_inverse=True)
    spellings = pa.array(text.spellings, pa.large_string()).take(used)
    if not pc.all(pc.match_substring_regex(spellings, r"^(0|[1-9]\d{0,14})$")).as_py():
        return None
    order = np.argsort(spellings.cast(pa.int64()).to_numpy())
    places = np.argsort(order).astype(code_type(len(used)))
    return Grouping(list(zip(spellings.take(order).to_pylist())), places[codes])


def _places_in(names: list[str], text: CodedText, kind: Any) -> Array:
    """Each row's place in `names`, which has every spelling that occurs."""
    place_of = {name: place for place, name in enumerate(names)}
    return text.by_row([place_of.get(each, 0) for each in text.spellings], kind)


def strata(config: Config, table: RawTable, entry: PlanEntry, rows: Array) -> CodedText | None:
    if config.strata and config.strata.file:
        return None if entry.is_tuning else sheet_strata(config, table.ids.filter(rows))
    if config.strata is None or config.missing_truth == "estimate":
        return None
    return _required_text(table, entry.covariates[config.strata.column], rows, "stratum")


def sampling_groups(
    config: Config, table: RawTable, entry: PlanEntry, rows: Array
) -> dict[tuple[str, ...], Grouping]:
    """To estimate from some labels: the column of strata, as a grouping that the estimate will use up."""
    if config.missing_truth != "estimate" or config.strata_column is None:
        return {}
    codes, spellings = _required_text(table, entry.covariates[config.strata_column], rows, "stratum")
    return {SAMPLED_BY: Grouping([(each,) for each in spellings], codes)}


def stratified(config: Config, design: Design, strata: CodedText | None, source: str) -> Design:
    """The design with each row's stratum and, from `sizes`, the weights that make the strata that large."""
    if config.strata is None or strata is None:
        return design
    sizes, where = config.strata.sizes, config.at("strata")
    if (sizes is None) == (design.weight is None):
        raise FaultCode.BAD_DESIGN.at(
            where,
            f"{source} has {'both `sizes` and' if sizes else 'neither `sizes` nor'} a sampling "
            "`weight`. Give one of them, to say how much of the population each stratum is.",
        )
    size_of = {canonical(name): size for name, size in (sizes or {}).items()}
    known = Vocabulary(size_of)
    strata = strata.respelled(lambda spelling: known.find(spelling) or spelling)
    names = sorted(strata.seen())
    codes = _places_in(names, strata, np.int32)
    if sizes is None:
        return replace(design, stratum=codes)
    sampled = set(names)
    if unsized := [name for name in names if name not in size_of]:
        raise FaultCode.BAD_DESIGN.at(
            where, f"`sizes` has no size for {listed(unsized)}, which {source} has. Add it."
        )
    if config.strata.file:
        size_of = _with_labels(size_of, sampled, where)
    if unsampled := [name for name in size_of if name not in sampled]:
        raise FaultCode.BAD_DESIGN.at(
            where,
            f"{source} has no case in {listed(unsampled)}, so nothing is known of that part of the "
            f"population. It has {listed(names)}. Correct the name, or remove it from `sizes`.",
        )
    per_case = np.array([size_of[name] for name in names]) / np.bincount(codes, design.count)
    return replace(design, stratum=codes, weight=per_case[codes])


def _with_labels(size_of: dict[str, float], labelled: set[str], where: str) -> dict[str, float]:
    """For a sheet that is partly filled in: small strata without a label join the largest that has one."""
    kept = {name: size for name, size in size_of.items() if name in labelled}
    left, whole = sum(size for name, size in size_of.items() if name not in kept), sum(size_of.values())
    if left >= NEGLIGIBLE_STRATA * whole:
        raise FaultCode.BAD_DESIGN.at(
            where,
            f"no label is filled in yet for a kind of case that makes up {left / whole:.0%} of all, "
            "so nothing can be estimated. The sheet's rows are in random order: fill in more, from the top.",
        )
    kept[max(kept, key=kept.__getitem__)] += left
    return kept

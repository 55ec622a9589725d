"""What the columns without a role allow: weights, clusters, groups, slices, examples and an order."""

import re
from collections.abc import Collection, Sequence
from itertools import islice
from typing import get_args

import numpy as np

from cmreport.config.groups import GroupColumn, Period
from cmreport.errors import FaultCode, InputError
from cmreport.init import roles
from cmreport.init.columns import ColumnHead, count_distinct
from cmreport.init.heads import TableHead
from cmreport.init.ids import is_index
from cmreport.init.proposal import Proposal
from cmreport.init.words import ROLES, says, says_only
from cmreport.inputs.dates import as_days, periods
from cmreport.spelling import folded

_FEW_VALUES = 20
_ENOUGH_FOR_SLICES = 100
_SCALES = [
    ("very low", "low", "medium", "moderate", "high", "very high"),
    ("none", "normal", "mild", "moderate", "severe"),
    ("very negative", "negative", "neutral", "positive", "very positive"),
    ("basso", "medio", "alto"),
    ("negativo", "neutro", "positivo"),
    ("کم", "متوسط", "زیاد"),
    ("منفی", "خنثی", "مثبت"),
]
_PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".bmp", ".tif", ".tiff")


def add_offers(
    top: Proposal, tables: Sequence[TableHead], used: Collection[ColumnHead], has_truth: bool
) -> None:
    groups, texts = [], []
    features: list[str] = []
    dates: list[dict[str, str]] = []
    measures: dict[str, str] = {}
    for table in tables:
        measures |= {each.name: "lower" for each in map(table.column, table.known.measures) if each}
        for column in table.matching(table.known.own_fields) if table.reader.has_header else ():
            if column in used or is_index(column) or _add_design(top, table, column):
                continue
            if says(column.name, "expense") and column.is_numeric:
                measures[column.name] = "lower"
            # A copy of the answer, or its grade, would "explain" every error.
            if says(column.name, *ROLES, "grade", "expense") or table.within(column):
                continue
            if by_period := _by_period(column):
                dates += [by_period] if by_period not in dates else []
            elif column.is_prose:
                texts.append(column.name)
            elif 1 < len(column.labels) <= min(_FEW_VALUES, table.rows / 2):
                groups.append(column.name)
            is_feature = (
                column.is_prose
                or column.name in groups[-1:]
                or (column.is_numeric and not says(column.name, "id"))
            )
            if is_feature and has_truth and table.rows >= _ENOUGH_FOR_SLICES and len(features) < _FEW_VALUES:
                features += [column.name] if column.distinct > 1 else []
    if groups or dates:
        top.offer("groups", [[*dates[:1], *dict.fromkeys(groups)][:8]], "Results for each group of cases.")
    if measures and top.with_first_choices().get("task") != "entities":
        top.offer(
            "measures", [dict(islice(measures.items(), 8))], "Weigh the results against what they took."
        )
    if features:
        slices = {"columns": list(dict.fromkeys(features))[:_FEW_VALUES]}
        top.offer("slices", [slices], "Search these columns for where a model is weak.")
    shown: dict[str, object] = {"show": texts[:1]} if texts else {}
    for column in (each for table in tables for each in table.columns if not each.is_numeric):
        if column.first_texts and all(text.lower().endswith(_PICTURES) for text in column.first_texts):
            shown.setdefault("image", {"column": column.name, "folder": "."})
    if shown:
        top.offer("examples", [shown], "Show single cases in the report. Whoever gets it can then read them.")


def _by_period(column: ColumnHead) -> dict[str, str] | None:
    """For a column of dates: the grouping by the shortest period that makes few groups."""
    if column.is_numeric or not all(
        re.match(r"\w+[-/. ]\w+,?[-/. ]\d+", text) for text in column.first_texts
    ):
        return None
    days = set(as_days(column.ids, None).spellings) - {""}
    for every in get_args(Period):
        try:
            count = len(set(periods(days, GroupColumn(column="date", every=every), "").values()))
        except InputError as error:  # Of two readings, a run asks for the `format`.
            return (
                {"column": column.name, "every": "month"} if error.has(FaultCode.AMBIGUOUS_LAYOUT) else None
            )
        if count <= _FEW_VALUES:
            return {"column": column.name, "every": every} if count > 1 else None
    return None


def _add_design(top: Proposal, table: TableHead, column: ColumnHead) -> bool:
    """Offer the column as `weight` or `cluster`, if its name says so. Returns whether it did."""
    if column.is_numeric and not column.is_fractional and says_only(column.name, "count"):
        weight = {"column": column.name, "kind": "frequency"}
        if _is_tally(table, column):
            top.check("weight", weight, "Each row seems to stand for that many cases.")
        else:
            top.offer("weight", [weight], "If each row stands for that many cases.")
    elif column.is_numeric and says(column.name, "weight"):
        top.offer("weight", [{"column": column.name, "kind": "sampling"}], "If these are survey weights.")
    elif says_only(column.name, "person") and not column.is_unique:
        why = "Rows of one person are not independent. Without this, intervals are too narrow."
        top.offer("cluster", [column.name], why)
    else:
        return False
    return True


def _is_tally(table: TableHead, count: ColumnHead) -> bool:
    """Whether the other columns are labels, with each combination once, as in a table of counts."""
    others = [each for each in table.columns if each is not count and not is_index(each)]
    return (
        bool(others)
        and set(others) <= set(roles.label_columns(table))
        and count_distinct(*others) == table.rows
    )


def offer_order(top: Proposal, classes: Sequence[str]) -> None:
    why = "If the classes are grades, so that a near miss is better than a far one."
    if len(classes) < 3:
        return
    if all(label.lstrip("-").isdecimal() for label in classes):
        if len(classes) <= 7 and (np.diff(sorted(map(int, classes))) == 1).all():
            top.offer("ordered", [True], why)
    elif scale := next((each for each in _SCALES if set(map(folded, classes)) <= set(each)), None):
        top.offer("classes", [sorted(classes, key=lambda label: scale.index(folded(label)))], "Their order.")
        top.offer("ordered", [True], why + " It needs `classes`.")

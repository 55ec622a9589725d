"""Optional keys for the columns without a role: weights, clusters, groups, measures, slices and examples."""

import re
from collections.abc import Sequence

import numpy as np

from cmreport.init.columns import ColumnHead, count_distinct
from cmreport.init.models import ModelFinder
from cmreport.init.proposal import Proposal
from cmreport.init.readings import default_positive
from cmreport.init.roles import ResultTable
from cmreport.init.truths import GuessedTruth
from cmreport.init.words import ROLES
from cmreport.inputs.dates import as_days

_LIKE_A_DATE = re.compile(r"(\d+[-/. ]\w+|[A-Z][a-z]{2,8} \d+),?[-/. ]\d{2}")
_DAYS_IN = {"day": 1, "week": 7, "month": 30, "quarter": 91, "year": 365}
_FEW_VALUES = 20
_ENOUGH_FOR_SLICES = 100


def add_offers(top: Proposal, tables: Sequence[ResultTable], finder: ModelFinder) -> None:
    if not finder.truth.is_multilabel:
        _offer_for_classes(top, finder.truth)
    free: dict[str, ColumnHead] = {}
    measures = [name for table in tables for name in table.tool.measures if table.column(name)]
    for table in (each for each in tables if each.reader.has_header):
        for column in table.matching(table.tool.own_fields):
            if column in finder.used or column.is_index or _add_design(top, table, column):
                continue
            if column.says("expense") and column.is_numeric:
                measures.append(column.name)
            # A copy of the answer, or its grade, would "explain" every error.
            if not (column.says(*ROLES, "grade", "expense") or table.within(column)):
                free.setdefault(column.name, column)
    dates = {name: every for name, each in free.items() if (every := _period(each))}
    texts = [name for name, each in free.items() if each.is_prose and name not in dates]
    most = min(_FEW_VALUES, tables[0].rows / 2) if tables else 0
    few = [name for name, each in free.items() if 1 < len(each.labels) <= most]
    few = [name for name in few if name not in dates and name not in texts]
    if groups := [*({"column": name, "every": dates[name]} for name in list(dates)[:1]), *few]:
        top.offer("groups", [groups[:8]], "Results for each group of cases.")
    if measures and top.with_first_choices().get("task") != "entities":
        top.offer("measures", [dict.fromkeys(measures[:8], "lower")], "Weigh results against their cost.")
    numbers = [name for name, each in free.items() if each.is_numeric and not each.says("id")]
    numbers = [name for name in numbers[: 2 * _FEW_VALUES] if free[name].distinct > 1]
    features = list(dict.fromkeys(texts + few + numbers))[:_FEW_VALUES]
    if features and (finder.is_graded or finder.truth.columns) and tables[0].rows >= _ENOUGH_FOR_SLICES:
        top.offer("slices", [{"columns": features}], "Search these columns for where a model is weak.")
    if texts:
        top.offer("examples", [{"show": texts[:1]}], "Show single cases to whoever gets the report.")


def _period(column: ColumnHead) -> str | None:
    """For a column of dates: the shortest period that is likely to make few groups."""
    if column.is_numeric or not all(map(_LIKE_A_DATE.match, column.first_texts)):
        return None
    days = len(set(as_days(column.ids, None).spellings) - {""})
    return next((every for every, length in _DAYS_IN.items() if 1 < days <= length * _FEW_VALUES), None)


def _add_design(top: Proposal, table: ResultTable, column: ColumnHead) -> bool:
    """Offer the column as `weight` or `cluster`, if its name says so. Returns whether it did."""
    if column.is_numeric and not column.is_fractional and column.says_only("count"):
        weight = {"column": column.name, "kind": "frequency"}
        others = [each for each in table.columns if each is not column and not each.is_index]
        # A table of counts has only labels beside them, and each combination once.
        if others and set(others) <= set(table.labelled) and count_distinct(*others) == table.rows:
            top.check("weight", weight, "Each row seems to stand for that many cases.")
        top.offer("weight", [weight], "If each row stands for that many cases.")
    elif column.is_numeric and column.says("weight"):
        top.offer("weight", [{"column": column.name, "kind": "sampling"}], "If these are survey weights.")
    elif column.says_only("person") and not column.is_unique:
        why = "Rows of one person are not independent. Without this, intervals are too narrow."
        top.offer("cluster", [column.name], why)
    else:
        return False
    return True


def _offer_for_classes(top: Proposal, truth: GuessedTruth) -> None:
    classes = truth.classes
    if len(classes) == 2 and not default_positive(classes):
        top.offer("positive", classes, "Name the class to detect, for sensitivity and specificity.")
    are_whole = 3 <= len(classes) <= 7 and all(re.fullmatch(r"-?\d+", label) for label in classes)
    if truth.columns and are_whole and (np.diff(sorted(map(int, classes))) == 1).all():
        top.offer("ordered", [True], "If the classes are grades, so that a near miss counts for less.")

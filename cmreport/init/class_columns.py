"""Sets of columns with one for each class: a model's scores, or the 0s and 1s of several labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cmreport.config.sources import CLASS_SLOT, IN_ORDER
from cmreport.init.columns import ColumnHead
from cmreport.inputs.columns.naming import class_matcher
from cmreport.spelling import folded
from cmreport.stats.base import Array


@dataclass(eq=False)
class ColumnsByClass:
    spec: str | dict[str, str]
    """How a config names them."""
    columns: dict[str, ColumnHead]
    is_assumed: bool = False
    """Whether only their order ties the columns to the classes."""

    @property
    def name(self) -> str:
        return self.spec if isinstance(self.spec, str) and self.spec != IN_ORDER else ""

    @property
    def are_flags(self) -> bool:
        return all(column.is_flag for column in self.columns.values())

    @property
    def cells(self) -> Array:
        """Each row's class with the highest score, folded."""
        return np.array(list(map(folded, self.columns)), object)[highest(list(self.columns.values()))]

    def ordered_by(self, answers: Array) -> "ColumnsByClass":
        """With each column as the class that is answered where it is highest, if that is always one."""
        pairs = set(zip(self.cells, answers, strict=True))
        spelled, meant = {folded(label): label for label in self.columns}, dict(pairs)
        order = [spelled.get(meant.get(label, label), "") for label in spelled]
        if len(pairs) != len(meant) or set(order) != set(self.columns):
            return self
        return _by_place(order, list(self.columns.values()), is_assumed=len(meant) < len(order) - 1)


def columns_of(role: ColumnHead | ColumnsByClass | None) -> list[ColumnHead]:
    return list(role.columns.values()) if isinstance(role, ColumnsByClass) else [role] if role else []


def highest(columns: Sequence[ColumnHead]) -> Array:
    """For each row, the place of the column with the highest number."""
    return np.nan_to_num([each.numbers for each in columns], nan=-np.inf).argmax(axis=0)


def adding_up_to_one(columns: Sequence[ColumnHead]) -> list[list[ColumnHead]]:
    """Runs of neighbouring columns whose rows add up to 1: one model's probabilities."""
    shares = [each for each in columns if each.is_probability and _may_be_a_share(each)]
    runs, start = [], 0
    while start < len(shares):
        total, end = np.zeros(1), start
        while end < len(shares) and not _is_one(total, end - start) and not (total > 1.1).any():
            total, end = total + shares[end].numbers[:1000], end + 1
        run = shares[start:end]
        # Features can be one-hot too.
        is_a_models = any(each.is_fractional or each.says("score", "prediction") for each in run)
        if len(run) > 1 and _is_one(total, len(run)) and is_a_models:
            runs.append(run)
        start = end if run in runs[-1:] else start + 1
    return runs


def _may_be_a_share(column: ColumnHead) -> bool:
    """Of columns of 0 and 1, `pred_2` may be one class's probability, and `y_pred` may not."""
    if re.search(r"\.\d+\.\D", column.name) and column.says("score"):  # Of a rank, and not of a class.
        return False
    is_scored = column.is_fractional or column.says("score") or re.search(r"\D\d+$", column.name)
    return bool(is_scored) or not column.says("truth", "label", "prediction", "grade")


def _is_one(total: Array, columns: int) -> bool:
    if abs(total[0] - 1) > 0.05:  # Most runs end here.
        return False
    known = total[~np.isnan(total)]
    return bool(len(known)) and bool((abs(known - 1) <= min(0.002 + 0.005 * columns, 0.05)).all())


def named_by_class(columns: Sequence[ColumnHead], classes: Sequence[str]) -> list[ColumnsByClass]:
    """Each set of columns whose names differ only by the class."""
    by_name = {column.name.casefold(): column for column in columns}
    longest = re.compile(re.escape(max(classes, key=len)), re.IGNORECASE)
    patterns = (
        each.name[: match.start()] + CLASS_SLOT + each.name[match.end() :]
        for each in columns
        for match in longest.finditer(each.name)
    )
    found = []
    for pattern in dict.fromkeys(patterns):
        names = {label: pattern.replace(CLASS_SLOT, label).casefold() for label in classes}
        if by_name.keys() >= set(names.values()):
            found.append(ColumnsByClass(pattern, {label: by_name[name] for label, name in names.items()}))
    return found


def fitting(pattern: str, columns: Sequence[ColumnHead]) -> dict[str, ColumnHead]:
    """The columns that a pattern such as `prob_{class}` names, by class."""
    matches = class_matcher(pattern)
    return {match[1]: each for each in columns if (match := matches(each.name))}


def in_sorted_order(columns: Sequence[ColumnHead], classes: Sequence[str]) -> ColumnsByClass | None:
    """Give classes to score columns as scikit-learn orders them. None if their numbers differ."""
    places = [str(place) for place in range(len(columns))]
    order = places if set(classes) <= set(places) else sorted_classes(classes)
    return _by_place(order, columns, is_assumed=True) if len(order) == len(columns) else None


def _by_place(classes: Sequence[str], columns: Sequence[ColumnHead], is_assumed: bool) -> ColumnsByClass:
    by_class = dict(zip(classes, columns, strict=True))
    return ColumnsByClass({label: each.name for label, each in by_class.items()}, by_class, is_assumed)


def sorted_classes(classes: Sequence[str]) -> list[str]:
    return sorted(classes, key=int if all(re.fullmatch(r"-?\d+", each) for each in classes) else str)

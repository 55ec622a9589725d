"""Sets of columns with one for each class: a model's scores, or the 0s and 1s of several labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cmreport.config.sources import CLASS_SLOT, IN_ORDER
from cmreport.init.columns import ColumnHead
from cmreport.init.words import says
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


def columns_of(role: ColumnHead | ColumnsByClass | None) -> list[ColumnHead]:
    return list(role.columns.values()) if isinstance(role, ColumnsByClass) else [role] if role else []


def highest(columns: Sequence[ColumnHead]) -> Array:
    """For each row, the place of the column with the highest number."""
    return np.nan_to_num([each.numbers for each in columns], nan=-np.inf).argmax(axis=0)


def adding_up_to_one(columns: Sequence[ColumnHead]) -> list[list[ColumnHead]]:
    """Runs of neighbouring columns whose rows add up to 1: one model's probabilities.

    Features can be one-hot too, so a run of only 0 and 1 counts only if its names say score or prediction.
    """
    shares = [each for each in columns if each.is_probability]
    shares = [each for each in shares if each.is_fractional or _may_be_certain(each) or not each.labels]
    runs, start = [], 0
    while start < len(shares):
        total, end = np.zeros(1), start
        while end < len(shares) and not _is_one(total, end - start) and not (total > 1.1).any():
            total, end = total + shares[end].numbers[:1000], end + 1
        run = shares[start:end]
        is_a_models = any(each.is_fractional or says(each.name, "score", "prediction") for each in run)
        if len(run) > 1 and _is_one(total, len(run)) and is_a_models:
            runs.append(run)
            start = end
        else:
            start += 1
    return runs


def _may_be_certain(column: ColumnHead) -> bool:
    """Whether a column of 0 and 1 may be one class's probability: `pred_2` may, and `y_pred` may not."""
    return (
        says(column.name, "score")
        or bool(re.search(r"\D\d+$", column.name))
        or not says(column.name, "truth", "label", "prediction", "grade")
    )


def _is_one(total: Array, columns: int) -> bool:
    if abs(total[0] - 1) > 0.05:  # Most runs end here.
        return False
    known = total[~np.isnan(total)]
    return bool(len(known)) and bool((abs(known - 1) <= min(0.002 + 0.005 * columns, 0.05)).all())


def named_by_class(columns: Sequence[ColumnHead], classes: Sequence[str]) -> list[ColumnsByClass]:
    """Each set of columns whose names differ only by the class."""
    by_name = {column.name.casefold(): column for column in columns}
    longest = re.compile(re.escape(max(classes, key=len)), re.IGNORECASE)
    found: dict[str, ColumnsByClass] = {}
    for column in columns:
        for match in longest.finditer(column.name):
            before, after = column.name[: match.start()], column.name[match.end() :]
            wanted = {label: f"{before}{label}{after}".casefold() for label in classes}
            if all(name in by_name for name in wanted.values()):
                pattern = f"{before}{CLASS_SLOT}{after}"
                found[pattern] = ColumnsByClass(
                    pattern, {label: by_name[name] for label, name in wanted.items()}
                )
    return list(found.values())


def with_unseen_classes(group: ColumnsByClass, runs: Sequence[Sequence[ColumnHead]]) -> ColumnsByClass:
    """With the columns of classes that no case in the head has, since a model can still predict those."""
    run = next((run for run in runs if set(columns_of(group)) < set(run)), [])
    matches = class_matcher(group.name)
    more = {match[1]: each for each in run if each not in columns_of(group) and (match := matches(each.name))}
    return ColumnsByClass(group.spec, group.columns | more)


def in_some_order(
    columns: Sequence[ColumnHead], classes: Sequence[str], winners: Array | None = None
) -> ColumnsByClass | None:
    """Give classes to score columns whose names do not say them. None if their numbers differ.

    `winners` are the rows' predicted classes, if known: the highest column of a row is then its class's.
    Otherwise the classes are taken to be in sorted order, as scikit-learn has them.
    """
    numbers = [str(place) for place in range(len(columns))]
    order = numbers if set(classes) <= set(numbers) else sorted(classes, key=_as_sorted)
    if len(order) != len(columns):
        return None
    is_shown = False
    if winners is not None:
        spelled = {folded(label): label for label in order if label}
        pairs = {
            (place, spelled[cell])
            for place, cell in zip(highest(columns), winners, strict=True)
            if cell in spelled
        }
        shown = dict(pairs)
        if len(pairs) == len(shown) == len(set(shown.values())):
            rest = iter([label for label in order if label not in shown.values()])
            order = [shown.get(place) or next(rest) for place in range(len(order))]
            is_shown = len(shown) >= len(order) - 1
    by_class = dict(zip(order, columns, strict=True))
    return ColumnsByClass({label: each.name for label, each in by_class.items()}, by_class, not is_shown)


def _as_sorted(label: str) -> tuple[float, str]:
    return float(label) if re.fullmatch(r"-?\d+", label) else np.inf, label

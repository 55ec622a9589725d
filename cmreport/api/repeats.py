"""Which of the stacked rows that `compare()` was given are the same case."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cmreport.api.arrays import Argument
from cmreport.errors import FaultCode
from cmreport.stats.base import Array

REPEAT = "repeat of the row"
"""Among a model's keys, and in its table: the array that `repeats.column` gave."""


class RepeatedCases(NamedTuple):
    ids: Array
    first: Array
    """For each row, the first of its case."""

    @classmethod
    def of(cls, ids: Any) -> "RepeatedCases":
        codes = pd.factorize(ids, use_na_sentinel=False)[0]
        return cls(np.asarray(ids), np.unique(codes, return_index=True)[1][codes])

    def agree_on(self, values: Any) -> bool:
        return bool(values.iloc[self.first].reset_index(drop=True).equals(values.reset_index(drop=True)))

    def have_one(self, truth: Argument | None) -> bool:
        return truth is None or self.agree_on(truth.values)

    def once(self, table: Any) -> Any:
        """A row for each case, without the columns that change between its repeats, such as the fold."""
        steady = [self.agree_on(column) for _, column in table.items()]
        return table.iloc[np.unique(self.first), steady]


def repeated_cases(
    truth: Argument | None, models: Sequence[Mapping[str, Any]], data: Argument | None, index: Any
) -> RepeatedCases | None:
    """None if no model has `repeats`. Raises if a case is in two folds, since it would count twice."""
    repeats = [model[REPEAT] for model in models if REPEAT in model]
    folds = [model["folds"] for model in models if model.get("folds") is not None]
    if not (repeats or folds):
        return None
    cases = _named_cases(truth, data, index)
    if not repeats:
        if cases and cases.have_one(truth) and (count := _repeated_ids(cases)):
            raise FaultCode.BAD_DESIGN.error(
                f"{folds[0].name}: {count:,} of the cases are tested more than once, as in repeated "
                'cross-validation. Give each model "repeats": {"column": repeat, "kind": "retrained"}, where '
                "`repeat` numbers each pass through the cases. If the ids or the index only number the rows, "
                "make them unique."
            )
        return None
    if len(repeats) < len(models):
        raise FaultCode.BAD_ARGUMENT.error(
            f"Only some models have `repeats`, but the rows of all are stacked like {repeats[0].name}. "
            "Give it to every model, or use cmreport.evaluate(config)."
        )
    if cases is None and not repeats[0].is_table:
        cases = RepeatedCases.of(
            repeats[0].values.groupby(repeats[0].values, dropna=False, observed=True).cumcount()
        )
    if cases is None or not cases.have_one(truth):
        raise FaultCode.MISMATCHED_CASES.error(
            "truth differs between the repeats of a case. Say which case each row is, in "
            'data={"id": ids}, or list the cases in one order in every repeat.'
        )
    return cases


def _named_cases(truth: Argument | None, data: Argument | None, index: Any) -> RepeatedCases | None:
    """By the column `id`, or else by an index whose labels repeat and each have one truth."""
    if data and "id" in data.values:
        return RepeatedCases.of(data.values["id"])
    if index is None or index.nlevels > 1 or index.is_unique or index.hasnans:
        return None
    cases = RepeatedCases.of(index)
    return cases if cases.have_one(truth) else None


def _repeated_ids(cases: RepeatedCases) -> int:
    is_later = (cases.first != np.arange(len(cases.first))) & pd.notna(cases.ids)
    return len(np.unique(cases.first[is_later]))

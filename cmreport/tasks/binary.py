"""Two classes, of which one is to be detected."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from cmreport.stats.base import MISSING, Array, MetricContext
from cmreport.tasks.base import Task


def as_flags(columns: Mapping[str, Array], positive: int) -> dict[str, Array]:
    """Class codes as booleans. In a 2×2 table, a missing answer counts as the wrong one."""
    flags = {name: columns[name] == positive for name in ("truth", "prediction") if name in columns}
    if "prediction" in columns and (unanswered := columns["prediction"] == MISSING).any():
        flags["unanswered"] = unanswered
        if "truth" in flags:
            flags["prediction"] |= unanswered & ~flags["truth"]
    return {**columns, **flags}


class Binary(Task):
    name = "binary"
    shape = "binary"
    headline: ClassVar[tuple[str, ...]] = (
        "accuracy",
        "sensitivity",
        "specificity",
        "precision",
        "f1",
        "auc",
        "expected_cost",
    )
    findings = frozenset({"constant_prediction", "class_worse", "class_missed", "no_better_than_trivial"})
    error_rates: ClassVar[tuple[str, ...]] = ("fnr", "fpr")
    slice_metrics: ClassVar[tuple[str, ...]] = (
        *error_rates,
        "error_rate",
        "sensitivity",
        "specificity",
        "accuracy",
        "precision",
        "npv",
    )
    has_positive = True

    def encode(self, columns: Mapping[str, Array], context: MetricContext) -> Mapping[str, Array]:
        return as_flags(columns, context.positive)

    def of_answer(self, scores: Array, against: Array, answers: Array, context: MetricContext) -> Array:
        return np.where(answers == context.positive, scores, against)

    def recalls(self, classes: Sequence[str], positive: str | None) -> dict[str, tuple[str, str | None]]:
        first, second = sorted(classes, key=lambda label: label != positive)
        return {first: ("sensitivity", None), second: ("specificity", None)}

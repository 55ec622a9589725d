"""Any number of classes, of which each case has one."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from cmreport.stats.base import Array, MetricContext
from cmreport.tasks.base import Task
from cmreport.tasks.binary import Binary

ORDERED_HEADLINE = (
    "kappa_quadratic",
    "accuracy",
    "within_one",
    "mae",
    "mean_error",
    "macro_f1",
    "expected_cost",
)


class Multiclass(Task):
    name = "multiclass"
    shape = "multiclass"
    headline: ClassVar[tuple[str, ...]] = (
        "accuracy",
        "balanced_accuracy",
        "macro_f1",
        "mcc",
        "top_5_accuracy",
        "macro_auc",
        "expected_cost",
    )
    findings = Binary.findings | {"answers_outside_classes", "parents_disagree", "weak_class"}
    has_classes = has_confusions = True

    def encode(self, columns: Mapping[str, Array], context: MetricContext) -> Mapping[str, Array]:
        return columns

    def of_answer(self, scores: Array, against: Array, answers: Array, context: MetricContext) -> Array:
        return scores if scores.ndim == 1 else scores[np.arange(len(answers)), answers]

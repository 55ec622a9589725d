"""Any number of labels for each case."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from cmreport.stats.base import Array, MetricContext
from cmreport.tasks.base import CodedMatrix, Task
from cmreport.tasks.binary import Binary, as_flags


class Multilabel(Task):
    name = "multilabel"
    shape = "multilabel"
    headline: ClassVar[tuple[str, ...]] = (
        "macro_f1",
        "micro_f1",
        "subset_accuracy",
        "hamming_loss",
        "macro_auc",
        "expected_cost",
    )
    findings = Binary.findings | {"weak_class"}
    slice_metrics: ClassVar[tuple[str, ...]] = ("error_rate", "subset_accuracy")
    has_classes = has_labels = True

    def encode(self, columns: Mapping[str, Array], context: MetricContext) -> Mapping[str, Array]:
        return as_flags(columns, 1)

    def of_answer(self, scores: Array, against: Array, answers: Array, context: MetricContext) -> Array:
        return np.where(answers == 1, scores, against)

    def matrices(self, truth: Array, prediction: Array, classes: Sequence[str]) -> list[CodedMatrix]:
        return [
            CodedMatrix(label, truth[:, code], prediction[:, code], ("0", "1"))
            for code, label in enumerate(classes)
        ]

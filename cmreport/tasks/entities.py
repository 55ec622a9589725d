"""Entities in text. A case is a span that the truth or some model marks, and MISSING is no entity there."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from cmreport.stats.base import MISSING, Array, MetricContext
from cmreport.stats.metrics.declaration import Metric
from cmreport.tasks.base import CodedMatrix, Task

OUTSIDE = "O"
_METRICS = {
    f"{average}{key}" for average in ("", "micro_", "macro_") for key in ("precision", "sensitivity", "f1")
}
TAG = re.compile(r"([BIESLU])(?:[-_](.+))?", re.DOTALL)
"""A tag of IOB1, IOB2 or BIOES, whose groups are its prefix and its type. BILOU's L and U are E and S."""


def look_like_tags(labels: Collection[str]) -> bool:
    tags = [TAG.fullmatch(label) for label in labels if label != OUTSIDE]
    prefixes = {tag[1] for tag in tags if tag and tag[2]}
    return all(tags) and bool(prefixes & {"B", "I"}) and (OUTSIDE in labels or len(prefixes) > 1)


class Entities(Task):
    name = "entities"
    shape = "multilabel"
    headline = ("micro_f1", "micro_precision", "micro_sensitivity", "macro_f1")
    findings = frozenset({"constant_prediction", "class_worse", "class_missed", "weak_class"})
    unit = "spans"
    no_class = OUTSIDE
    has_classes = has_confusions = has_spans = True
    has_negatives = False

    def has(self, metric: Metric) -> bool:
        return metric.key in _METRICS

    def encode(self, columns: Mapping[str, Array], context: MetricContext) -> Mapping[str, Array]:
        """A flag for each type, so that no entity is neither found nor missed."""
        return {name: columns[name][:, None] == np.arange(context.tables) for name in ("truth", "prediction")}

    def matrices(self, truth: Array, prediction: Array, classes: Sequence[str]) -> list[CodedMatrix]:
        coded = (np.where(each == MISSING, len(classes), each) for each in (truth, prediction))
        return [CodedMatrix(None, next(coded), next(coded), [*classes, OUTSIDE])]


def boundary_errors(columns: Mapping[str, Array]) -> int:
    """The missed entities that overlap a predicted one of their own type."""
    truth, answer = columns["truth"], columns["prediction"]
    invented: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for row in np.flatnonzero((answer != truth) & (answer != MISSING)).tolist():
        invented.setdefault((columns["sentence"][row], answer[row]), []).append(
            (columns["start"][row], columns["end"][row])
        )
    return sum(
        any(
            start <= columns["end"][row] and end >= columns["start"][row]
            for start, end in invented.get((columns["sentence"][row], truth[row]), ())
        )
        for row in np.flatnonzero((answer != truth) & (truth != MISSING)).tolist()
    )

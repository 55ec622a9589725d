"""Results that are graded already: each case passed or failed, and has no class."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from cmreport.stats.base import N_, Array, MetricContext
from cmreport.stats.metrics.declaration import Metric
from cmreport.stats.metrics.registry import METRICS
from cmreport.tasks.base import Task
from cmreport.tasks.binary import as_flags

FAIL, PASS = GRADES = ("fail", "pass")
SPELLINGS = {
    **dict.fromkeys(["true", "1", "yes", "pass", "correct", "c"], PASS),
    **dict.fromkeys(["false", "0", "no", "fail", "incorrect", "i"], FAIL),
}
_METRICS = ("accuracy", "error_rate", "coverage", "answered_accuracy", "consistency", "disagreement")


class Graded(Task):
    """Every case should pass, so it is a binary table whose truth is always `pass`."""

    name = "graded"
    shape = "binary"
    headline = ("accuracy",)
    renamed = (
        replace(
            METRICS["accuracy"],
            name=N_("pass rate"),
            hint=N_("cases that pass"),
            meaning=N_("The share of all cases that pass."),
            formula="",
        ),
        replace(
            METRICS["error_rate"],
            name=N_("failure rate"),
            hint=N_("cases that fail"),
            meaning=N_("The share of all cases that fail."),
            formula="",
            also_called="",
        ),
    )
    blank_truth = GRADES.index(PASS)
    has_matrix = False

    @property
    def knows_errors(self) -> bool:
        return True

    def has(self, metric: Metric) -> bool:
        return metric.key in _METRICS or metric.is_of_values

    def encode(self, columns: Mapping[str, Array], context: MetricContext) -> Mapping[str, Array]:
        return as_flags(columns, self.blank_truth)

    def recalls(self, classes: Sequence[str], positive: str | None) -> dict[str, tuple[str, str | None]]:
        return {}

    def rates_over_time(self, classes: Sequence[str]) -> list[tuple[str, str | None]]:
        return [("accuracy", None)]

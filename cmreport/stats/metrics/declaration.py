"""What a metric declares about itself, and the averages that follow from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import nan
from operator import attrgetter
from typing import Literal

import numpy as np

from cmreport.stats.base import N_, Array, MetricContext, ratio
from cmreport.stats.counts.totals import Totals
from cmreport.stats.estimators.of_all_classes import Hits, Pooled
from cmreport.stats.estimators.of_scores import Scored
from cmreport.stats.estimators.of_tables import Drawn
from cmreport.stats.estimators.protocol import Estimator, Formula
from cmreport.stats.estimators.score_averages import MicroScore, ScoreAverage
from cmreport.stats.sample import Reading, Sample

Key = tuple[str, int | None]
"""A metric and a class code, which is None for an overall value and for a binary task's positive class."""

ANSWERS, SCORES = frozenset({"truth", "prediction"}), frozenset({"truth", "scores"})
PROBABILITIES = SCORES | {"probabilities"}
"""The usual needs of a metric. A need is a column of the cases, or one of `MetricContext.offers`."""

HIGHER, LOWER, NEITHER = 1, -1, 0
CORRECT = Hits(lambda sample: sample.correct)
_SUPPORT = attrgetter("positives")

AVERAGES = {
    "macro": (
        N_("mean over the classes"),
        N_("The plain mean over the classes, so a rare class counts as much as a common one."),
    ),
    "weighted": (
        N_("mean by class size"),
        N_("The mean over the classes, each weighted by its number of cases."),
    ),
    "micro": (N_("all classes pooled"), N_("Worked out once, from all classes' cases pooled.")),
}
"""Each kind of average, with a short and a full explanation."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Metric:
    """There is one for each key, so they are compared by identity."""

    key: str
    name: str
    hint: str
    """A few words, for under the name."""
    meaning: str
    """A plain sentence, for the glossary."""
    formula: str = ""
    """In symbols. The glossary puts the reader's counts in place of TP, FN, FP, TN and N."""
    aliases: tuple[str, ...] = ()
    also_called: str = ""
    direction: int = HIGHER
    bounds: tuple[float, float] = (0, 1)
    style: Literal["percent", "decimal", "ratio", "count", "amount"] = "percent"
    needs: frozenset[str] = ANSWERS
    on_request: bool = False
    """It is computed only when the config names it."""
    parameter: float | None = None
    """It fills `{number}`, or `{share}` as a percentage, in the name and the meaning."""
    users_text: str = ""
    """The column, or the name, that a user gave it. It fills `{text}`."""
    reads: Reading = "as_given"
    least_classes: int = 0
    per_class: Estimator | None = None
    """For a binary task, and for each class or label against the rest."""
    binary: Estimator | None = None
    """For a binary task, if the metric is not one of its 2×2 table."""
    multiclass: Estimator | None = None
    multilabel: Estimator | None = None
    any_shape: Estimator | None = None
    """In place of those three, where one estimator serves them all."""
    averaged: bool = False
    zero_in_average: bool = False
    """An undefined value counts as 0 inside an average, so that abandoning a class gains nothing."""
    is_accuracy_when: tuple[str, ...] = ()
    """The averages that equal accuracy in a multiclass task."""
    fairness: str = ""
    """What equality of this metric across groups is called."""
    is_of_values: bool = False
    """It is a mean or a quantile of a number that each case has."""
    average: str = ""
    averages: "Metric | None" = None

    @property
    def uses_scores(self) -> bool:
        return "scores" in self.needs

    @property
    def width(self) -> float:
        """Of its range, which no difference can exceed."""
        return self.bounds[1] - self.bounds[0]

    @property
    def is_of_several_samples(self) -> bool:
        """Whether it sets one sample against others, so that no estimator of one gives it."""
        return not self.needs.isdisjoint({"repeats", "baseline"})

    @property
    def reveals_a_case(self) -> bool:
        """Whether its value for one case would give away that case's score or measure."""
        return "probabilities" in self.needs or self.is_of_values

    @property
    def count_formula(self) -> Formula | None:
        """Its value from the four counts of one table, if they are enough."""
        return self.per_class.count_formula if self.per_class else None

    def in_english(self, message: str) -> str:
        """Its name or its meaning, with any parameter filled in."""
        if self.parameter is None:
            return message.replace("{text}", self.users_text)
        return message.format(number=f"{self.parameter:g}", share=f"{100 * self.parameter:g}%")

    def reading_of(self, samples: Sequence[Sample]) -> Reading:
        """`reads`, if that changes any of these samples."""
        return self.reads if any(each.changes_when_read(self.reads) for each in samples) else "as_given"

    def overall(self, context: MetricContext) -> Estimator | None:
        return getattr(self, context.shape) or self.any_shape

    def by_class(self, context: MetricContext) -> Estimator | None:
        # A multiclass cost belongs to a pair of classes, not to one class against the rest.
        return None if "costs" in self.needs and context.shape == "multiclass" else self.per_class

    def has_overall_value(self, context: MetricContext) -> bool:
        is_of_the_table = context.has_one_table and self.per_class is not None
        return is_of_the_table or self.overall(context) is not None or self.is_of_several_samples

    def applies(self, sample: Sample) -> bool:
        context, overall = sample.context, self.overall(sample.context)
        if not self.needs <= sample.offers or len(context.classes) < self.least_classes:
            return False
        if sample.score_type == "confidence" and self.uses_scores:
            return overall is not None and overall.takes_confidence
        return overall is not None or self.by_class(context) is not None


Estimators = Mapping[Metric, Estimator]


@dataclass(frozen=True)
class Family:
    """Metrics that differ by a parameter, each with a key such as `f_beta(1.5)`."""

    name: str
    declare: Callable[[str, float], Metric]
    """Takes the key and the parameter."""
    accepts: Callable[[float], bool]
    takes: str
    """What it accepts, in words."""
    example: str
    aliases: tuple[str, ...] = ()

    def member(self, number: str) -> Metric:
        return replace(
            self.declare(f"{self.name}({number})", float(number)), parameter=float(number), on_request=True
        )


def averages_of(metric: Metric) -> list[Metric]:
    return [
        replace(
            metric,
            key=f"{kind}_{metric.key}",
            aliases=tuple(f"{kind}_{alias}" for alias in metric.aliases),
            hint=hint,
            meaning=meaning,
            per_class=None,
            multiclass=_average(metric, kind),
            multilabel=_average(metric, kind),
            averaged=False,
            fairness="",
            average=kind,
            averages=metric,
        )
        for kind, (hint, meaning) in AVERAGES.items()
        if metric.averaged
    ]


def _average(metric: Metric, kind: str) -> Estimator:
    inner = metric.per_class
    if isinstance(inner, Scored):
        return MicroScore(inner) if kind == "micro" else ScoreAverage(inner, weighted=kind == "weighted")
    assert isinstance(inner, Drawn)
    formula = inner.formula

    def average(totals: Totals) -> Array:
        if kind == "micro":
            return formula(totals.pooled)
        return class_mean(totals, totals.per_class(formula), kind == "weighted", metric.zero_in_average)

    undefined = inner.undefined_when[0] if kind == "micro" else "class_undefined"
    equals = CORRECT if kind in metric.is_accuracy_when else None
    return Pooled(average, undefined, equals, is_class_mean=kind == "macro")


def class_mean(totals: Totals, values: Array, weighted: bool = False, nan_is_zero: bool = False) -> Array:
    if not len(values):
        return np.full(len(totals.n), nan)
    support = totals.per_class(_SUPPORT)
    total = np.einsum("kd,kd->d", values, support) if weighted else values.sum(axis=0)
    if nan_is_zero and np.isnan(total).any():
        return class_mean(totals, np.where(np.isnan(values), 0, values), weighted)
    return ratio(total, support.sum(axis=0) if weighted else len(values))

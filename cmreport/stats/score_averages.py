"""Averages of a score metric over classes. A case's errors in its several classes go together."""

from dataclasses import dataclass
from math import isnan, nan, sqrt
from typing import NamedTuple

import numpy as np

from cmreport.stats.base import Array, Difference, Estimate
from cmreport.stats.intervals import NEGLIGIBLE_ERROR, critical
from cmreport.stats.sample import Pair, Sample
from cmreport.stats.score_estimators import Scored


class _Classes(NamedTuple):
    """What one pass over the classes finds. Arrays are by class, and 0 for one that the truth lacks."""

    undefined: str | None
    values: Array
    arms: Array
    """How far each interval reaches down (row 0) and up (row 1)."""
    variances: Array
    is_lone: Array
    """With one case on a side, a class has no variance to estimate."""
    plain: Array
    by_size: Array
    """Both are by row: its influence on the sum of the values, and on their sum weighted by class size."""


def _support(sample: Sample) -> Array:
    return sample.tally.weight[:, 2:].sum(axis=1)


def _over_classes(inner: Scored, sample: Sample) -> _Classes:
    support, design = _support(sample), sample.design
    values, variances, is_lone = np.zeros(len(support)), np.zeros(len(support)), np.zeros(len(support), bool)
    arms, (plain, by_size) = np.zeros((2, len(support))), np.zeros((2, design.rows))
    undefined = None if support.any() else "no_positives"
    for table in np.flatnonzero(support).tolist():
        estimate = inner.estimate_class(sample, table)
        if undefined := estimate.undefined:
            break
        values[table] = estimate.value
        arms[:, table] = estimate.value - estimate.low, estimate.high - estimate.value
        influence = inner.influence(sample, table)
        is_unknown = np.isnan(influence)
        influence[is_unknown], is_lone[table] = 0, is_unknown.any()
        variances[table] = design.variance(influence)
        plain += influence
        by_size += support[table] * influence
    return _Classes(undefined, values, np.nan_to_num(arms), variances, is_lone, plain, by_size)


@dataclass(frozen=True)
class ScoreAverage:
    """The macro or weighted average of a score metric, over the classes that the truth holds."""

    inner: Scored
    weighted: bool

    def _classes(self, sample: Sample) -> _Classes:
        return sample.remember(("classes", self.inner), lambda: _over_classes(self.inner, sample))

    def _shares(self, sample: Sample) -> Array:
        sizes = _support(sample) if self.weighted else _support(sample) > 0
        return sizes / sizes.sum()

    def _value(self, sample: Sample) -> float:
        classes = self._classes(sample)
        return nan if classes.undefined else float(self._shares(sample) @ classes.values)

    def _influence(self, sample: Sample) -> Array:
        classes, support = self._classes(sample), _support(sample)
        if not self.weighted:
            return classes.plain / np.count_nonzero(support)
        # A case also adds to the weight of its own classes.
        excess = classes.values - self._value(sample)
        own = sample.truth @ excess if sample.truth.ndim == 2 else excess[sample.truth]
        return (classes.by_size + own) / support.sum()

    def estimate(self, sample: Sample) -> Estimate:
        """The classes' own intervals combined, and widened by as much as their errors move together."""
        classes = self._classes(sample)
        if classes.undefined:
            return Estimate(undefined=classes.undefined)
        value, shares = self._value(sample), self._shares(sample)
        together = sample.design.variance(self._influence(sample))
        apart = shares**2 @ classes.variances
        widening = sqrt(max(together / apart, 1)) if apart > NEGLIGIBLE_ERROR**2 else 1.0
        down, up = widening * np.linalg.norm(classes.arms * shares, axis=1)
        if isnan(together) or not down + up:
            return Estimate(value, no_interval="too_few_cases" if isnan(together) else "zero_variance")
        # Near 1 each class's upper arm is short, but their sum is no longer so skewed.
        least = float(critical(sample.setting.level, sample.design.freedom)) * sqrt(together)
        return Estimate(value, value - max(down, least), value + max(up, least), "combined")

    def _freedom(self, sample: Sample) -> float:
        """Welch's degrees of freedom, taking each class's variance to fall with its size."""
        sizes = sample.tally.cases[:, 2:].sum(axis=1)
        parts = self._shares(sample) ** 2 / np.maximum(sizes, 1)
        return float(parts.sum() ** 2 / (parts**2 / np.maximum(sizes - 1, 1)).sum())

    def compare(self, pair: Pair) -> Difference:
        baseline, model = pair.baseline, pair.model
        value = self._value(model) - self._value(baseline)
        if isnan(value) or self.inner.test is None:
            return Difference(value, no_interval="no_method")
        before, after = self._classes(baseline), self._classes(model)
        # A class that shows no spread has its whole difference counted as error.
        shares = np.minimum(self._shares(baseline), self._shares(model))
        unexplained = (shares * (after.values - before.values))[before.is_lone | after.is_lone]
        influences = self._influence(baseline), self._influence(model)
        freedom = min(self._freedom(baseline), self._freedom(model))
        return self.inner.test.run(value, influences, pair, float(unexplained @ unexplained), freedom)


@dataclass(frozen=True)
class MicroScore:
    """A score metric over every pair of case and class."""

    inner: Scored

    def _pooled(self, sample: Sample) -> tuple[Estimate, Array]:
        """The estimate, and each row's influence on it."""
        return sample.remember(("pooled", self.inner), lambda: self._work_out(sample))

    def _work_out(self, sample: Sample) -> tuple[Estimate, Array]:
        rows = sample.design.rows
        if sample.has_missing_scores:
            return Estimate(undefined="missing_scores"), np.zeros(rows)
        ranking = sample.pooled_ranking
        linear = self.inner.statistic(ranking)
        if linear.influence is None:
            return Estimate(undefined=linear.undefined), np.zeros(rows)
        influence = ranking.by_row(linear.influence).reshape(rows, -1).sum(axis=1)
        assert self.inner.interval is not None
        variance = sample.design.variance(influence)
        return self.inner.interval(linear, ranking, variance, sample.setting), influence

    def estimate(self, sample: Sample) -> Estimate:
        return self._pooled(sample)[0]

    def compare(self, pair: Pair) -> Difference:
        (baseline, before), (model, after) = self._pooled(pair.baseline), self._pooled(pair.model)
        assert self.inner.test is not None
        return self.inner.test.run(model.value - baseline.value, (before, after), pair)

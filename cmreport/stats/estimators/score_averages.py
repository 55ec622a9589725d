"""Averages of a score metric over classes. A case's errors in its several classes go together."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import isnan, nan, sqrt
from typing import Literal

import numpy as np

from cmreport.cores import MANY_ROWS, map_on_cores
from cmreport.stats import curves
from cmreport.stats.base import Array, Difference, Estimate, ratio
from cmreport.stats.estimators.of_scores import Scored
from cmreport.stats.estimators.protocol import Estimator
from cmreport.stats.pair import Pair
from cmreport.stats.resampled import Resampled
from cmreport.stats.sample import Sample
from cmreport.stats.uncertainty.intervals import NEGLIGIBLE_ERROR, critical


class _Classes:
    """What one pass over the classes finds. Arrays are by class, and 0 for one that the truth lacks."""

    def __init__(self, sample: Sample) -> None:
        tables = sample.context.tables
        self.undefined = None if _support(sample).any() else "no_positives"
        self.values, self.variances = np.zeros(tables), np.zeros(tables)
        self.arms = np.zeros((2, tables))
        """How far each interval reaches down (row 0) and up (row 1)."""
        self.is_lone = np.zeros(tables, bool)
        """With one case on a side, a class has no variance to estimate."""
        self.plain, self.by_size = np.zeros((2, sample.design.rows))
        """Each row's influence on the sum of the values, and on their sum weighted by class size."""

    def add(self, inner: Scored, sample: Sample, table: int, support: float) -> None:
        if self.undefined or not support:
            return
        estimate = inner.estimate(sample, table)
        if estimate.undefined:
            self.undefined = estimate.undefined
            return
        self.values[table] = estimate.value
        if not isnan(estimate.low):
            self.arms[:, table] = estimate.value - estimate.low, estimate.high - estimate.value
        influence, variance = inner.influence(sample, table), inner.linear(sample, table).independent_variance
        if isnan(variance):
            influence, self.is_lone[table] = np.nan_to_num(influence), True
        is_known = sample.design.is_independent and not isnan(variance)
        self.variances[table] = variance if is_known else sample.design.variance(influence)
        self.plain += influence
        influence *= support
        self.by_size += influence


def _support(sample: Sample) -> Array:
    return sample.tally.weight[:, 2:].sum(axis=1)


def rank_once(sample: Sample, estimators: Iterable[Estimator]) -> None:
    """Sort each class once for all of these estimators. Only the last few rankings stay in memory."""
    asked: dict[str, list[Scored]] = {"each": [], "averaged": [], "pooled": []}
    for use, scored in filter(None, (each.ranks for each in estimators)):
        asked[use].append(scored)
    per_class, averaged, pooled = asked.values()
    gathered = {
        each: _Classes(sample) for each in dict.fromkeys(averaged) if ("classes", each) not in sample.memory
    }
    pooled = [each for each in pooled if ("pooled", each) not in sample.memory]

    def class_by_class() -> None:
        for table, support in enumerate(_support(sample).tolist() if gathered or per_class else []):
            for inner, classes in gathered.items():
                classes.add(inner, sample, table, support)
            for each in per_class:
                each.estimate(sample, table)
        sample.memory.update({("classes", inner): classes for inner, classes in gathered.items()})

    def all_together() -> None:
        for inner, found in zip(pooled, _over_pairs(sample, pooled), strict=True):
            sample.memory["pooled", inner] = found

    is_large = bool(pooled) and sample.scores is not None and sample.scores.size >= MANY_ROWS
    map_on_cores(lambda work: work(), [class_by_class, all_together], is_large)


def _over_pairs(sample: Sample, inners: list[Scored]) -> Iterator[tuple[Estimate, Array]]:
    """For every pair of case and class ranked together: each estimate, and each row's influence on it."""
    if not inners:
        return
    ranking = None if sample.has_missing_scores else sample.ranking(None)
    if ranking is None or ranking.absent_class:
        undefined = "missing_scores" if ranking is None else ranking.absent_class
        yield from [(Estimate(undefined=undefined), np.zeros(sample.design.rows))] * len(inners)
        return
    if ranking.scores.size >= MANY_ROWS:
        curves.of_all_classes(sample, ranking)  # Now, to spare a second sort.
    statistics = [each.statistic(ranking) for each in inners]
    influences = ranking.summed_by_row([each.by_place for each in statistics if each.by_place is not None])
    for inner, linear, influence in zip(inners, statistics, influences, strict=True):
        assert inner.interval is not None
        yield inner.interval(linear, ranking, sample.design.variance(influence), sample.context), influence


@dataclass(frozen=True)
class ScoreAverage(Estimator):
    """The macro or weighted average of a score metric, over the classes that the truth holds."""

    inner: Scored
    weighted: bool

    @property
    def ranks(self) -> tuple[Literal["averaged"], Scored]:
        return "averaged", self.inner

    def resampled(self, drawn: Resampled) -> Array | None:
        if (values := self.inner.resampled(drawn)) is None:
            return None
        present = np.flatnonzero(drawn.sample.tally.positives)
        sizes = np.array([drawn.curve(table).positives for table in present.tolist()])
        shares = sizes if self.weighted else np.ones_like(sizes)
        return ratio((values[present] * shares).sum(axis=0), shares.sum(axis=0))

    def _classes(self, sample: Sample) -> _Classes:
        rank_once(sample, [self])
        return sample.memory["classes", self.inner]

    def _shares(self, sample: Sample) -> Array:
        sizes = _support(sample) if self.weighted else _support(sample) > 0
        return sizes / sizes.sum()

    def value(self, sample: Sample, table: int = 0) -> float:
        classes = self._classes(sample)
        return nan if classes.undefined else float(self._shares(sample) @ classes.values)

    def influence(self, sample: Sample, table: int = 0) -> Array:
        classes, support = self._classes(sample), _support(sample)
        if not self.weighted:
            return classes.plain / np.count_nonzero(support)
        # A case also adds to the weight of its own classes.
        excess = classes.values - self.value(sample)
        own = sample.over_scores(lambda truth, *_: truth @ excess if truth.ndim == 2 else excess[truth])
        return (classes.by_size + own) / support.sum()

    def estimate(self, sample: Sample, table: int = 0) -> Estimate:
        """The classes' own intervals combined, and widened by as much as their errors move together."""
        classes = self._classes(sample)
        if classes.undefined:
            return Estimate(undefined=classes.undefined)
        value, shares = self.value(sample), self._shares(sample)
        together = sample.design.variance(self.influence(sample))
        apart = shares**2 @ classes.variances
        widening = sqrt(max(together / apart, 1)) if apart > NEGLIGIBLE_ERROR**2 else 1.0
        down, up = widening * np.linalg.norm(classes.arms * shares, axis=1)
        if isnan(together) or not down + up:
            return Estimate(value, no_interval="too_few_cases" if isnan(together) else "zero_variance")
        # Near 1 each class's upper arm is short, but their sum is no longer so skewed.
        least = float(critical(sample.context.level, sample.design.freedom)) * sqrt(together)
        return Estimate(value, value - max(down, least), value + max(up, least), "combined")

    def _freedom(self, sample: Sample) -> float:
        """Welch's degrees of freedom, taking each class's variance to fall with its size."""
        sizes = sample.tally.positives
        parts = self._shares(sample) ** 2 / np.maximum(sizes, 1)
        return float(parts.sum() ** 2 / (parts**2 / np.maximum(sizes - 1, 1)).sum())

    def compare(self, pair: Pair, table: int = 0) -> Difference:
        baseline, model = pair.baseline, pair.model
        value = self.value(model) - self.value(baseline)
        if isnan(value) or self.inner.test is None:
            return Difference(value, no_interval="no_method")
        before, after = self._classes(baseline), self._classes(model)
        # A class that shows no spread has its whole difference counted as error.
        shares = np.minimum(self._shares(baseline), self._shares(model))
        unexplained = (shares * (after.values - before.values))[before.is_lone | after.is_lone]
        influences = self.influence(baseline), self.influence(model)
        freedom = min(self._freedom(baseline), self._freedom(model))
        return self.inner.test.run(value, influences, pair, float(unexplained @ unexplained), freedom)


@dataclass(frozen=True)
class MicroScore(Estimator):
    """A score metric over every pair of case and class."""

    inner: Scored

    @property
    def ranks(self) -> tuple[Literal["pooled"], Scored]:
        return "pooled", self.inner

    def resampled(self, drawn: Resampled) -> Array | None:
        return self.inner.of_steps(drawn.curve(None)) if self.inner.of_steps else None

    def _pooled(self, sample: Sample) -> tuple[Estimate, Array]:
        return sample.memory.recall(("pooled", self.inner), lambda: next(_over_pairs(sample, [self.inner])))

    def influence(self, sample: Sample, table: int = 0) -> Array:
        return self._pooled(sample)[1]

    def estimate(self, sample: Sample, table: int = 0) -> Estimate:
        return self._pooled(sample)[0]

    def compare(self, pair: Pair, table: int = 0) -> Difference:
        (baseline, before), (model, after) = self._pooled(pair.baseline), self._pooled(pair.model)
        assert self.inner.test is not None
        return self.inner.test.run(model.value - baseline.value, (before, after), pair)

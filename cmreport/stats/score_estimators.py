"""How a metric of scores gets its interval, and how two models are compared on it."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, isnan, sqrt

import numpy as np

from cmreport.stats.base import Array, Difference, Estimate, Setting
from cmreport.stats.differences import wald
from cmreport.stats.intervals import NEGLIGIBLE_ERROR, auc_envelope, average_precision_interval, critical
from cmreport.stats.losses import Loss, mean_freedom
from cmreport.stats.ranking import Linear, Ranking
from cmreport.stats.sample import Block, BlockPair, Pair, Sample

Interval = Callable[[Linear, Ranking, float, Setting], Estimate]
"""Makes an estimate from a statistic, its ranking and its variance."""


def symmetric(value: float, variance: float, freedom: float, level: float, method: str) -> Estimate:
    difference = wald(value, variance, freedom, level, 0.0, method)
    return Estimate(value, difference.low, difference.high, method, no_interval=difference.no_interval)


def _design_effect(linear: Linear, ranking: Ranking, variance: float) -> float:
    """How much of the effective sample dependence takes away."""
    assert linear.influence is not None
    independent = ranking.independent_variance(linear.influence)
    if independent > NEGLIGIBLE_ERROR**2:
        return max(variance / independent, 1.0)
    design = ranking.design
    if design.cluster is None:
        return 1.0
    # Perfect results show nothing of the dependence, so each cluster counts as one case.
    return float((design.sum_by(design.cluster_codes, design.clusters) ** 2).sum() / design.total(2))


def auc_interval(linear: Linear, ranking: Ranking, variance: float, setting: Setting) -> Estimate:
    freedom = ranking.design.freedom
    if setting.auc_method == "delong" or not freedom:
        return symmetric(linear.value, variance, freedom, setting.level, "delong")
    negatives, positives = ranking.sizes / _design_effect(linear, ranking, variance)
    z = float(critical(setting.level, freedom))
    return Estimate(
        linear.value, *auc_envelope(linear.value, sqrt(variance), positives, negatives, z), "envelope"
    )


def logit_interval(linear: Linear, ranking: Ranking, variance: float, setting: Setting) -> Estimate:
    if not ranking.design.freedom:
        return Estimate(linear.value)
    positives = float(ranking.sizes[1]) / _design_effect(linear, ranking, variance)
    z = float(critical(setting.level, ranking.design.freedom))
    return Estimate(
        linear.value, *average_precision_interval(linear.value, positives, z, setting.level), "logit"
    )


def loss_interval(loss: Loss) -> Interval:
    def interval(linear: Linear, ranking: Ranking, variance: float, setting: Setting) -> Estimate:
        assert linear.losses is not None
        return loss.estimate(linear.losses, ranking.weight, variance, ranking.design, setting, whole=False)

    return interval


def wald_interval(linear: Linear, ranking: Ranking, variance: float, setting: Setting) -> Estimate:
    variance = max(variance, linear.least_variance)
    return symmetric(linear.value, variance, ranking.design.freedom, setting.level, "wald")


@dataclass(frozen=True)
class Test:
    """A test of the difference from each case's influence on the two values."""

    paired: str
    independent: str
    freedom: Callable[[Sample], float]

    def run(
        self,
        value: float,
        influences: tuple[Array, Array],
        pair: Pair,
        more_variance: float = 0.0,
        most_freedom: float = inf,
    ) -> Difference:
        """`influences` are by row: the baseline's, then the model's."""
        baseline, model = pair.baseline, pair.model
        if pair.paired:
            variance = model.design.variance(influences[1] - influences[0])
        else:
            variance = baseline.design.variance(influences[0]) + model.design.variance(influences[1])
        freedom = min(self.freedom(baseline), self.freedom(model), most_freedom)
        method = self.paired if pair.paired else self.independent
        return wald(value, variance + more_variance, freedom, model.setting.level, pair.null, method)


def _positives_freedom(sample: Sample) -> float:
    positives = sample.tally.cases[:, 2:].sum()
    return min(sample.design.freedom, positives - 1)


DELONG = Test("paired_delong", "independent_delong", lambda sample: sample.design.freedom)
T_TEST = Test("paired_t", "independent_t", lambda sample: mean_freedom(sample.design))
JACKKNIFE = Test("paired_jackknife", "independent_jackknife", _positives_freedom)


@dataclass(frozen=True)
class Scored:
    """A statistic of one class's scores against the rest."""

    statistic: Callable[[Ranking], Linear]
    interval: Interval | None = None
    test: Test | None = None

    def estimate(self, block: Block) -> list[Estimate]:
        return [self.estimate_class(block.sample, table) for table in block.tables]

    def estimate_class(self, sample: Sample, table: int) -> Estimate:
        linear = sample.linear(self.statistic, table)
        if linear.undefined:
            return Estimate(undefined=linear.undefined)
        if self.interval is None or linear.influence is None:
            return Estimate(linear.value, no_interval="no_method")
        ranking = sample.ranking(table)
        return self.interval(linear, ranking, ranking.variance(linear.influence), sample.setting)

    def influence(self, sample: Sample, table: int) -> Array:
        influence = sample.linear(self.statistic, table).influence
        assert influence is not None
        return sample.ranking(table).by_row(influence)

    def compare(self, pair: BlockPair) -> list[Difference]:
        samples = Pair(pair.baseline.sample, pair.model.sample, pair.null, pair.joint is not None)
        return [self._compare_class(samples, table) for table in pair.model.tables]

    def _compare_class(self, pair: Pair, table: int) -> Difference:
        value = (
            pair.model.linear(self.statistic, table).value - pair.baseline.linear(self.statistic, table).value
        )
        if isnan(value) or self.test is None:
            return Difference(value, no_interval="no_method")
        return self.test.run(
            value, (self.influence(pair.baseline, table), self.influence(pair.model, table)), pair
        )


@dataclass(frozen=True)
class CaseMean:
    """The mean of a loss that each case has, from all of its class scores."""

    losses: Callable[[Sample], Array]
    scale: Loss

    def _linear(self, sample: Sample, losses: Array) -> tuple[float, Array]:
        design = sample.design
        value = float(design.weighted(losses).sum() / design.total())
        return value, (losses - value) * (design.correction(design.kish) / design.total())

    def estimate(self, sample: Sample) -> Estimate:
        if sample.has_missing_scores:
            return Estimate(undefined="missing_scores")
        design, losses = sample.design, self.losses(sample)
        variance = design.variance(self._linear(sample, losses)[1])
        weight = design.weighted(np.ones(design.rows))
        return self.scale.estimate(losses, weight, variance, design, sample.setting, whole=True)

    def compare(self, pair: Pair) -> Difference:
        baseline, before = self._linear(pair.baseline, self.losses(pair.baseline))
        model, after = self._linear(pair.model, self.losses(pair.model))
        return T_TEST.run(model - baseline, (before, after), pair)


@dataclass(frozen=True)
class OfTopClass:
    """A statistic of the highest class probability, against whether that class is right."""

    statistic: Callable[[Ranking], Linear]

    def estimate(self, sample: Sample) -> Estimate:
        if sample.has_missing_scores:
            return Estimate(undefined="missing_scores")
        return Estimate(self.statistic(sample.top_class_ranking).value, no_interval="no_method")

    def compare(self, pair: Pair) -> Difference:
        value = self.estimate(pair.model).value - self.estimate(pair.baseline).value
        return Difference(value, no_interval="no_method")

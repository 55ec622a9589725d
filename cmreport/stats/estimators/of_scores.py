"""How a metric of scores gets its interval, and how two models are compared on it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import hypot, inf, isnan, sqrt
from typing import Literal

import numpy as np

from cmreport.stats.base import Array, Difference, Estimate, MetricContext, ratio
from cmreport.stats.counts.heavy_cells import HEAVY
from cmreport.stats.design import Design
from cmreport.stats.estimators.protocol import Estimator
from cmreport.stats.pair import Pair
from cmreport.stats.resampled import Resampled
from cmreport.stats.sample import Sample
from cmreport.stats.scores import influence
from cmreport.stats.scores.influence import Linearised, losses_by_row
from cmreport.stats.scores.losses import Loss, LossSummary, influence_on_mean, mean_freedom
from cmreport.stats.scores.ranking import Ranking
from cmreport.stats.scores.steps import Steps
from cmreport.stats.uncertainty.differences import wald, why_no_wald_interval
from cmreport.stats.uncertainty.intervals import (
    NEGLIGIBLE_ERROR,
    auc_envelope,
    average_precision_bounds,
    critical,
)

Interval = Callable[[Linearised, Ranking, float, MetricContext], Estimate]
"""Makes an estimate from a statistic, its ranking and its variance."""


def symmetric(value: float, variance: float, freedom: float, level: float, method: str) -> Estimate:
    if reason := why_no_wald_interval(variance, freedom):
        return Estimate(value, no_interval=reason)
    half = float(critical(level, freedom)) * sqrt(variance)
    return Estimate(value, value - half, value + half, method)


def _effective_sizes(linear: Linearised, ranking: Ranking, variance: float) -> Array:
    """The effective numbers of negatives and positives: their own, divided by the design effect."""
    design, effect = ranking.design, 1.0
    if linear.independent_variance > NEGLIGIBLE_ERROR**2:
        effect = max(variance / linear.independent_variance, 1.0)
    elif design.cluster is not None:
        # Perfect results show nothing of the dependence, so each cluster counts as one case.
        effect = design.kish * (ranking.scores.size / design.rows) / design.effective_clusters
    return ranking.cautious_sizes / effect


def auc_interval(linear: Linearised, ranking: Ranking, variance: float, context: MetricContext) -> Estimate:
    freedom = ranking.design.freedom
    if context.auc_method == "delong" and (HEAVY * ranking.cautious_sizes < ranking.sizes).any():
        # One unseen case would outweigh the standard error, which is all that this interval knows.
        return Estimate(linear.value, no_interval="no_method")
    if context.auc_method == "delong" or not freedom:
        return symmetric(linear.value, variance, freedom, context.level, "delong")
    negatives, positives = _effective_sizes(linear, ranking, variance).tolist()
    z = float(critical(context.level, freedom))
    low, high = auc_envelope(linear.value, sqrt(variance), positives, negatives, z)
    # An unseen heavy case is taken to rank no better than chance.
    fall = max(linear.value - 0.5, 0) * hypot(*ranking.unseen_shares)
    return Estimate(linear.value, _lowered(linear.value, low, z * fall), high, "envelope")


def _lowered(value: float, low: float, fall: float) -> float:
    return max(value - hypot(value - low, fall), 0.0) if fall else low


def gini_interval(linear: Linearised, ranking: Ranking, variance: float, context: MetricContext) -> Estimate:
    area = Linearised((linear.value + 1) / 2, None, linear.independent_variance / 4)
    found = auc_interval(area, ranking, variance / 4, context)
    return found._replace(value=linear.value, low=2 * found.low - 1, high=2 * found.high - 1)


def _weight_of_heavy_negatives(ranking: Ranking) -> float:
    """A negative's weight if it far exceeds a positive's, as in a case–control sample. Otherwise 0."""
    if ranking.design.weight is None:
        return 0.0
    negative, positive = ratio(ranking.total(2), ranking.totals)
    return float(negative) if negative > HEAVY * positive else 0.0


def average_precision_interval(
    linear: Linearised, ranking: Ranking, variance: float, context: MetricContext
) -> Estimate:
    if not ranking.design.freedom:
        return Estimate(linear.value)
    positives = float(_effective_sizes(linear, ranking, variance)[1])
    if negative := _weight_of_heavy_negatives(ranking):
        # Then precision hangs on the few negatives among the high scores, and on one that may be missing.
        found = ranking.totals[1] * linear.value
        unseen = (linear.value * negative / (found + negative)) ** 2
        positives = min(
            positives, max(linear.value * (1 - linear.value), 1 / positives) / (variance + unseen)
        )
    z = float(critical(context.level, ranking.design.freedom))
    low, high = average_precision_bounds(linear.value, positives, z, context.level)
    fall = linear.value * ranking.unseen_shares[1]
    return Estimate(linear.value, _lowered(linear.value, low, z * fall), high, "logit")


def wald_interval(linear: Linearised, ranking: Ranking, variance: float, context: MetricContext) -> Estimate:
    variance = max(variance, linear.least_variance)
    return symmetric(linear.value, variance, ranking.design.freedom, context.level, "wald")


@dataclass(frozen=True)
class InfluenceTest:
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
        table: int | None = None,
    ) -> Difference:
        """`influences` are by row: the baseline's, then the model's. `table` is None for all classes."""
        baseline, model = pair.baseline, pair.model
        if pair.paired:
            variance = model.design.variance(influences[1] - influences[0])
        else:
            variance = baseline.design.variance(influences[0]) + model.design.variance(influences[1])
        variance += _variance_of_unseen(pair, influences, table)
        freedom = min(self.freedom(baseline), self.freedom(model), most_freedom)
        method = self.paired if pair.paired else self.independent
        return wald(value, variance + more_variance, freedom, model.context.level, pair.null, method)


def _positives_freedom(sample: Sample) -> float:
    positives = sample.tally.cases[:, 2:].sum()
    return min(sample.design.freedom, positives - 1)


DELONG = InfluenceTest("paired_delong", "independent_delong", lambda sample: sample.design.freedom)
T_TEST = InfluenceTest("paired_t", "independent_t", lambda sample: mean_freedom(sample.design))
JACKKNIFE = InfluenceTest("paired_jackknife", "independent_jackknife", _positives_freedom)


@dataclass(frozen=True, eq=False)
class Scored(Estimator):
    """A statistic of one class's scores against the rest."""

    statistic: Callable[[Ranking], Linearised]
    interval: Interval | None = None
    test: InfluenceTest | None = None
    of_steps: Callable[[Steps], Array] | None = None
    loss: Loss | None = None
    """The bootstrap recomputes the statistic from `of_steps` or from `loss`."""

    def linear(self, sample: Sample, table: int) -> Linearised:
        if sample.has_missing_scores:
            return Linearised(undefined="missing_scores")
        ranking = sample.ranking(table)
        if self not in ranking.statistics:
            ranking.statistics[self] = self.statistic(ranking)
        return ranking.statistics[self]

    @property
    def ranks(self) -> tuple[Literal["each"], "Scored"]:
        return "each", self

    def resampled(self, drawn: Resampled) -> Array | None:
        if loss := self.loss:

            def losses(table: int, sample: Sample) -> Array:
                return losses_by_row(sample.ranking(table), loss)

            tables = range(drawn.sample.context.tables)
            return np.array([drawn.mean((loss, table), partial(losses, table)) for table in tables])
        return drawn.of_curves(self.of_steps) if self.of_steps else None

    def estimate(self, sample: Sample, table: int = 0) -> Estimate:
        return sample.memory.recall((self, table), lambda: self._estimate(sample, table))

    def _estimate(self, sample: Sample, table: int) -> Estimate:
        linear = self.linear(sample, table)
        if linear.undefined:
            return Estimate(undefined=linear.undefined)
        if self.interval is None:
            return Estimate(linear.value, no_interval="no_method")
        ranking = sample.ranking(table)
        return self.interval(linear, ranking, linear.variance(ranking), sample.context)

    def influence(self, sample: Sample, table: int = 0) -> Array:
        """By row; NaN for a value that is undefined or has no interval."""
        by_row = self.linear(sample, table).by_row
        return np.full(sample.design.rows, np.nan) if by_row is None else by_row(sample.ranking(table))

    def compare(self, pair: Pair, table: int = 0) -> Difference:
        value = self.estimate(pair.model, table).value - self.estimate(pair.baseline, table).value
        if isnan(value) or self.test is None:
            return Difference(value, no_interval="no_method")
        influences = self.influence(pair.baseline, table), self.influence(pair.model, table)
        freedom = inf
        if pair.paired and _weight_of_heavy_negatives(pair.model.ranking(table)):
            freedom = _freedom_of_variance(influences[1] - influences[0], pair.model.design)
        return self.test.run(value, influences, pair, most_freedom=freedom, table=table)


def _freedom_of_variance(influence: Array, design: Design) -> float:
    """Satterthwaite's, which is low where a few heavy cases make most of a variance."""
    parts = (influence if design.weight is None else influence * design.weight) ** 2
    return float(
        np.fmin(ratio(2 * design.weighted(parts, 0).sum() ** 2, design.weighted(parts, 0) @ parts), inf)
    )


def _variance_of_unseen(pair: Pair, influences: tuple[Array, Array], table: int | None) -> float:
    """The variance that one unseen heavy case would add, were it as influential as any of its class."""
    variance = 0.0
    for sample, own in zip((pair.baseline, pair.model), influences, strict=True):
        if sample.design.weight is None:
            continue
        pull = np.abs(influences[1] - influences[0] if pair.paired else own)
        negative, positive = sample.unseen.reshape(-1, 2, 2).max(axis=2).T
        if table is None:
            thin = np.flatnonzero(positive).tolist()
            moves = [max((positive[at] * pull[sample.is_class(at)].max(initial=0) for at in thin), default=0)]
        else:
            rows = sample.is_class(table)
            moves = [
                negative[table] * pull[~rows].max(initial=0),
                positive[table] * pull[rows].max(initial=0),
            ]
        # Paired models would miss the same case.
        variance += float(np.dot(moves, moves)) / (2 if pair.paired else 1)
    return variance


def scored_loss(loss: Loss) -> Scored:
    def interval(linear: Linearised, ranking: Ranking, variance: float, context: MetricContext) -> Estimate:
        assert linear.losses is not None
        return loss.estimate(linear.losses, variance, ranking.design, context.level)

    return Scored(lambda ranking: influence.mean_loss(ranking, loss), interval, T_TEST, loss=loss)


@dataclass(frozen=True)
class CaseMean(Estimator):
    """The mean of a loss that each case has, from all of its class scores."""

    of_cases: Callable[[Sample], Array]
    scale: Loss

    def losses(self, sample: Sample) -> Array:
        return sample.memory.recall(self, lambda: self.of_cases(sample))

    def influence(self, sample: Sample, table: int = 0) -> Array:
        return influence_on_mean(self.losses(sample), sample.design)

    def resampled(self, drawn: Resampled) -> Array:
        return drawn.mean(self, self.losses)

    def estimate(self, sample: Sample, table: int = 0) -> Estimate:
        if sample.has_missing_scores:
            return Estimate(undefined="missing_scores")
        design, scales = sample.design, self.scale.scales(sample.context)
        losses = LossSummary.of(
            [(slice(None), self.losses(sample))], design, self.scale.of_even_odds * scales[1]
        )
        variance = design.variance(self.influence(sample))
        return self.scale.estimate(losses, variance, design, sample.context.level, scales)

    def compare(self, pair: Pair, table: int = 0) -> Difference:
        before, after = (each.design.mean(self.losses(each)) for each in (pair.baseline, pair.model))
        return T_TEST.run(after - before, (self.influence(pair.baseline), self.influence(pair.model)), pair)


@dataclass(frozen=True)
class OfTopClass(Estimator):
    """A statistic of the highest class probability, against whether that class is right."""

    statistic: Callable[[Ranking], Linearised]
    takes_confidence = True

    def resampled(self, drawn: Resampled) -> None:
        """It has no interval, since its bins bias it upward in every resample."""

    def estimate(self, sample: Sample, table: int = 0) -> Estimate:
        return sample.memory.recall(self, lambda: self._estimate(sample))

    def _estimate(self, sample: Sample) -> Estimate:
        if sample.has_missing_scores:
            return Estimate(undefined="missing_scores")
        if sample.top_class_ranking.design.total(0) == 1:
            return Estimate(undefined="single_case")
        return Estimate(self.statistic(sample.top_class_ranking).value, no_interval="no_method")

    def compare(self, pair: Pair, table: int = 0) -> Difference:
        value = self.estimate(pair.model).value - self.estimate(pair.baseline).value
        return Difference(value, no_interval="no_method")

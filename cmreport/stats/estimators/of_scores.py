"""The estimators of metrics of scores, and the test by which two models are compared on them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import inf, isnan
from typing import Literal

import numpy as np

from cmreport.cores import MANY_ROWS
from cmreport.stats.base import Array, Difference, Estimate, MetricContext, ratio
from cmreport.stats.design import Design
from cmreport.stats.estimators.protocol import Estimator
from cmreport.stats.estimators.score_intervals import Interval, weight_of_heavy_negatives
from cmreport.stats.pair import Pair
from cmreport.stats.resampled import Resampled
from cmreport.stats.sample import Sample
from cmreport.stats.scores import influence
from cmreport.stats.scores.influence import Linearised, losses_by_row
from cmreport.stats.scores.losses import Loss, LossSummary
from cmreport.stats.scores.ranking import Ranking
from cmreport.stats.scores.steps import Steps
from cmreport.stats.uncertainty.differences import wald_test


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
            variance = model.design.variance_of_difference(*influences)
        else:
            variance = baseline.design.variance(influences[0]) + model.design.variance(influences[1])
        variance += _variance_of_unseen(pair, influences, table)
        freedom = min(self.freedom(baseline), self.freedom(model), most_freedom)
        method = self.paired if pair.paired else self.independent
        return wald_test(value, variance + more_variance, freedom, model.context.level, pair.null, method)


def _positives_freedom(sample: Sample) -> float:
    return min(sample.design.freedom, sample.tally.positives.sum() - 1)


DELONG = InfluenceTest("paired_delong", "independent_delong", lambda sample: sample.design.freedom)
T_TEST = InfluenceTest("paired_t", "independent_t", lambda sample: sample.design.mean_freedom)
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
        return ranking.statistics.recall(self, lambda: self.statistic(ranking))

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
        if pair.paired and weight_of_heavy_negatives(pair.model.ranking(table)):
            freedom = _freedom_of_variance(influences[1] - influences[0], pair.model.design)
        return self.test.run(value, influences, pair, most_freedom=freedom, table=table)


def _freedom_of_variance(influence: Array, design: Design) -> float:
    """Satterthwaite's, which is low where a few heavy cases make most of a variance."""
    parts = (influence if design.weight is None else influence * design.weight) ** 2
    of_rows = design.weighted(parts, 0)
    return float(np.fmin(ratio(2 * of_rows.sum() ** 2, of_rows @ parts), inf))


def _variance_of_unseen(pair: Pair, influences: tuple[Array, Array], table: int | None) -> float:
    """The variance that one unseen heavy case would add, were it as influential as any of its class."""
    variance = 0.0
    for sample, own in zip((pair.baseline, pair.model), influences, strict=True):
        if sample.design.weight is None:
            continue
        pull = np.abs(influences[1] - influences[0] if pair.paired else own)
        negative, positive = sample.unseen_by_truth.T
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
        """Few are quick to make again, and hundreds of repeats would hold them all."""
        if sample.columns["scores"].size < MANY_ROWS:
            return self.of_cases(sample)
        return sample.memory.recall(self, lambda: self.of_cases(sample))

    def influence(self, sample: Sample, table: int = 0) -> Array:
        return sample.design.influence_on_mean(self.losses(sample))

    def resampled(self, drawn: Resampled) -> Array:
        return drawn.mean(self, self.losses)

    def estimate(self, sample: Sample, table: int = 0) -> Estimate:
        if sample.has_missing_scores:
            return Estimate(undefined="missing_scores")
        design, scales = sample.design, self.scale.scales(sample.context)
        losses = LossSummary.of(self.losses(sample).__getitem__, design, self.scale.of_even_odds * scales[1])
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

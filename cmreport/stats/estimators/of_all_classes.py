"""How a metric of all classes' predictions gets its interval, and how two models are compared on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from cmreport.stats.base import Array, Difference, Estimate, ratio, records
from cmreport.stats.counts.tally import PRIOR_CASES, Tally
from cmreport.stats.counts.totals import Statistic
from cmreport.stats.design.units import pattern_units
from cmreport.stats.draws import DRAWS, generator
from cmreport.stats.estimators.of_tables import share
from cmreport.stats.estimators.protocol import Estimator
from cmreport.stats.pair import BlockPair, Pair
from cmreport.stats.resampled import Resampled
from cmreport.stats.sample import Block, Sample
from cmreport.stats.uncertainty.percentiles import percentile_test, shifted_interval

_HIT_RATE = share(lambda c: c.tp, lambda c: c.positives)
_MOST_STRETCH = 2


@dataclass(frozen=True)
class Hits(Estimator):
    """The share of cases that pass some check: a proportion, whatever the number of classes."""

    check: Callable[[Sample], Array]
    uses_scores: bool = False
    is_share_of_cases: ClassVar[bool] = True

    def _tally(self, *samples: Sample) -> Tally:
        return samples[-1].hit_tally(*map(self.check, samples))

    def influence(self, sample: Sample, table: int = 0) -> Array:
        return sample.design.influence_on_mean(self.check(sample))

    def resampled(self, drawn: Resampled) -> Array:
        return drawn.mean(self, self.check)

    def estimate(self, sample: Sample, table: int = 0) -> Estimate:
        if self.uses_scores and sample.has_missing_scores:
            return Estimate(undefined="missing_scores")
        return _HIT_RATE.estimate_tally(self._tally(sample), sample.context)[0]

    def compare(self, pair: Pair, table: int = 0) -> Difference:
        if self.uses_scores and any(each.has_missing_scores for each in pair.samples):
            return Difference()
        if pair.paired:
            return _HIT_RATE.compare_paired(self._tally(*pair.samples), pair)[0]
        return _HIT_RATE.compare_independent(self._tally(pair.baseline), self._tally(pair.model), pair)[0]


@dataclass(frozen=True, kw_only=True)
class HitsAmong(Hits):
    """The share that passes a check, among cases that each model picks for itself."""

    among: Callable[[Sample], Array]
    undefined: str
    is_share_of_cases = False

    def _tally(self, *samples: Sample) -> Tally:
        first = samples[0]
        return Tally.of_flags([[self.among(first), *map(self.check, samples)]], first.design, first.stream)

    def estimate(self, sample: Sample, table: int = 0) -> Estimate:
        return super().estimate(sample)._replace(undefined=self.undefined)

    def influence(self, sample: Sample, table: int = 0) -> Array:
        estimate = self.estimate(sample)
        return ratio(self.among(sample) * (self.check(sample) - estimate.value), estimate.denominator)

    def resampled(self, drawn: Resampled) -> Array:
        return drawn.mean(self, self.check, self.among)

    def compare(self, pair: Pair, table: int = 0) -> Difference:
        baseline, model = pair.samples
        if not pair.paired or np.array_equal(self.among(baseline), self.among(model)):
            return super().compare(pair)
        # For each model a case is left out (0), wrong (1) or right (2). The prior's are never left out.
        before, after = (self.among(each) * (1 + self.check(each).astype(np.intp)) for each in pair.samples)
        units = pattern_units(3 * before + after, 9, model.design).with_prior(
            np.array([4, 5, 7, 8]), PRIOR_CASES[8][:4], max(baseline.case_weight, model.case_weight)
        )
        cells = (units.contents.T @ units.weights(generator(0), DRAWS)).reshape(3, 3, 1, DRAWS)
        shares = [ratio(each[2], each[1] + each[2]) for each in (cells.sum(axis=1), cells.sum(axis=0))]
        value = np.array([self.estimate(model).value - self.estimate(baseline).value])
        test = percentile_test(value, shares[1] - shares[0], pair.context.level, pair.freedom, pair.null)
        return records(Difference, value, *test, "joint_draws")[0]


@dataclass(frozen=True)
class Pooled(Estimator):
    """A formula of all classes' totals, with an interval from draws of the whole table."""

    statistic: Statistic
    undefined: str = "one_class_only"
    equals: Hits | None = None
    """The proportion that this is when each case has one class and one answer. Its interval then serves."""

    is_class_mean: bool = False
    """Whether a small class counts as much as a large one."""

    def stretch(self, *samples: Sample) -> float:
        return max(map(_small_class_stretch, samples)) if self.is_class_mean else 1.0

    def suited_to(self, samples: Sequence[Sample]) -> Estimator:
        has_one_answer = all(
            each.context.shape == "multiclass" and not each.has_missing_predictions for each in samples
        )
        return self.equals if self.equals and has_one_answer else self

    def value(self, sample: Sample, table: int = 0) -> float:
        return float(self.statistic(sample.totals)[0])

    def resampled(self, drawn: Resampled) -> Array:
        return self.statistic(drawn.totals)

    @classmethod
    def estimate_all(cls, estimators: Sequence[Self], block: Block) -> list[list[Estimate]]:
        sample = block.sample
        statistics = [estimator.statistic for estimator in estimators]
        value = np.concatenate([statistic(sample.totals) for statistic in statistics])
        stretch = np.array([estimator.stretch(sample) for estimator in estimators])
        level, freedom = sample.context.level, sample.design.freedom
        low, high = shifted_interval(value, sample.draw(statistics), level, freedom, stretch)
        reasons = np.array([estimator.undefined for estimator in estimators], object)
        method = "stratified_draws" if sample.design.fixed_strata else "dirichlet"
        return [[each] for each in records(Estimate, value, low, high, method, reasons)]

    @classmethod
    def compare_all(cls, estimators: Sequence[Self], blocks: BlockPair) -> list[list[Difference]]:
        pair, statistics = blocks.pair, [estimator.statistic for estimator in estimators]
        value = np.concatenate([each(pair.model.totals) - each(pair.baseline.totals) for each in statistics])
        stretch = np.array([estimator.stretch(*pair.samples) for estimator in estimators])
        test = percentile_test(
            value, pair.draw(statistics), pair.context.level, pair.freedom, pair.null, stretch
        )
        method = "joint_draws" if pair.paired else "independent_draws"
        return [[each] for each in records(Difference, value, *test, method)]

    @classmethod
    def covariances(cls, estimators: Sequence[Self], samples: Sequence[Sample], table: int) -> list[Array]:
        statistics, tables = [each.statistic for each in estimators], [sample.table for sample in samples]
        slopes = np.hstack([each.slopes(statistics) for each in tables])
        starts = np.cumsum([0, *(each.patterns for each in tables[:-1])])
        places = np.array([each.pattern for each in tables]) + starts[:, None]
        return [samples[0].design.covariance(each.take(places)) for each in slopes]


def _small_class_stretch(sample: Sample) -> float:
    """Bessel's correction for a mean over classes: draws of m cases have (m − 1)/(m + 1) of their variance.

    A multilabel task needs no correction, since its prior is heavier.
    """
    if sample.context.shape != "multiclass":
        return 1.0
    sizes = sample.tally.kish(_HIT_RATE.cells[1])
    sizes = sizes[sizes > 0]
    variance, drawn = (1 / sizes).sum(), ((sizes - 1) / (sizes + 1) / sizes).sum()
    return float(np.sqrt(variance / max(drawn, variance / _MOST_STRETCH**2)))

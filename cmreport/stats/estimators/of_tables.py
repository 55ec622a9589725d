"""How a metric of a 2×2 table gets its interval, and how two models are compared on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from cmreport.stats.base import Array, Counts, Difference, Estimate, MetricContext, ratio, records
from cmreport.stats.counts.heavy_cells import BASELINE_CELL, MODEL_CELL
from cmreport.stats.counts.tally import Tally
from cmreport.stats.estimators.protocol import Estimator, Formula
from cmreport.stats.pair import BlockPair, Pair
from cmreport.stats.resampled import Resampled
from cmreport.stats.sample import Block, Sample
from cmreport.stats.uncertainty.differences import newcombe, tango
from cmreport.stats.uncertainty.intervals import critical, proportion_interval
from cmreport.stats.uncertainty.percentiles import percentile_test, shifted_interval

_STEP = 1e-6

EMPTY: dict[str, Formula] = {
    "no_positives": lambda c: c.positives,
    "no_negatives": lambda c: c.negatives,
    "no_predicted_positives": lambda c: c.predicted_positives,
    "no_predicted_negatives": lambda c: c.predicted_negatives,
    "no_positives_at_all": lambda c: c.positives + c.fp,
    "one_class_only": lambda c: (c.positives + c.fp) * (c.negatives + c.fn),
    "no_false_positives": lambda c: c.fp,
    "no_false_negatives": lambda c: c.fn,
    "no_true_negatives": lambda c: c.tn,
}
"""Why a value can be undefined, and the count that is then zero."""


def draws_method(tally: Tally) -> str:
    return "stratified_draws" if tally.is_stratified else "dirichlet"


@dataclass(frozen=True)
class Drawn(Estimator):
    """Any formula of the four counts, with an interval from Dirichlet draws."""

    formula: Formula
    undefined_when: tuple[str, ...] = ()
    is_smooth: ClassVar[bool] = True
    """Whether the delta method is sound for it."""

    @property
    def family(self) -> type[Estimator]:
        return Drawn

    @property
    def count_formula(self) -> Formula:
        return self.formula

    def resampled(self, drawn: Resampled) -> Array:
        return self.formula(drawn.counts)

    @classmethod
    def estimate_all(cls, estimators: Sequence[Self], block: Block) -> list[list[Estimate]]:
        return [each.estimate_tables(block) for each in estimators]

    @classmethod
    def compare_all(cls, estimators: Sequence[Self], blocks: BlockPair) -> list[list[Difference]]:
        return [each.compare_tables(blocks) for each in estimators]

    @classmethod
    def value_all(cls, estimators: Sequence[Self], block: Block) -> list[list[float]]:
        return [each.formula(block.counts).tolist() for each in estimators]

    @classmethod
    def covariances(
        cls, estimators: Sequence[Self], samples: Sequence[Sample], table: int
    ) -> list[Array | None]:
        """The delta method: the covariance of all the samples' cells, through each formula's slopes."""
        design, context, truth = samples[0].design, samples[0].context, samples[0].is_class(table)
        answers = np.array([each.flags(each.prediction, table) for each in samples])
        # A sample's right answers are the negatives and positives less its errors, so these span all cells.
        spanning = design.covariance([~truth, truth, *(answers & ~truth), *(~answers & truth)])
        cells = np.array([design.sum_by(each, 4) for each in 2 * truth.astype(np.int8) + answers]).T[
            :, :, None
        ]
        # Each cell in turn grows by a small share of itself, so an empty one stays empty and has no slope.
        seen, grown = Counts.of(cells, context), Counts.of(cells * (1 + _STEP * np.eye(4)[:, None]), context)

        def through(formula: Formula) -> Array:
            with np.errstate(invalid="ignore", divide="ignore"):
                change = (formula(grown) - formula(seen)).T
                tn, fp, fn, tp = np.nan_to_num(change / (_STEP * cells[:, :, 0]), posinf=0, neginf=0)
            slopes = np.column_stack([tn, tp, np.diag(fp - tn), np.diag(fn - tp)])
            return slopes @ spanning @ slopes.T

        return [through(each.formula) if each.is_smooth else None for each in estimators]

    def reasons(self, counts: Counts) -> Array:
        reasons = np.full(np.shape(counts.tp), None, object)
        for reason in reversed(self.undefined_when):
            reasons[EMPTY[reason](counts) == 0] = reason
        return reasons

    def estimate_tables(self, block: Block) -> list[Estimate]:
        value = self.formula(block.counts)
        return records(Estimate, value, *self.interval(block, value), self.reasons(block.counts))

    def interval(self, block: Block, value: Array) -> tuple[Array, Array, Any]:
        level, freedom = block.sample.context.level, block.tally.draw_freedom
        return *shifted_interval(value, self.formula(block.drawn), level, freedom), draws_method(block.tally)

    def compare_tables(self, blocks: BlockPair) -> list[Difference]:
        value = self.formula(blocks.model.counts) - self.formula(blocks.baseline.counts)
        pair, (baseline, model) = blocks.pair, blocks.drawn
        drawn = self.formula(model) - self.formula(baseline)
        test = percentile_test(
            value, drawn, pair.context.level, blocks.draw_freedom, pair.null, 1, blocks.has_unseen
        )
        return records(Difference, value, *test, "joint_draws" if pair.paired else "independent_draws")


@dataclass(frozen=True, kw_only=True)
class LogRatio(Drawn):
    """A likelihood or odds ratio: the log method, or draws with an empty cell, weights or clusters."""

    log_variance: Formula
    is_smooth = False  # Its divisor is often a few cases.
    is_flattered_by_few_cases = True

    def pooled_over_mean(self, samples: Sequence[Sample], table: int, mean: float) -> float:
        """A mean of such ratios is too high where errors are few, however many the repeats."""
        counts = np.sum([sample.tally.weight[table] for sample in samples], axis=0)
        return float(self.formula(Counts.of(counts, samples[0].context))) / mean if mean else 1.0

    def interval(self, block: Block, value: Array) -> tuple[Array, Array, Any]:
        is_full = block.tally.weight.all(axis=1) & block.tally.is_plain
        factor = np.exp(critical(block.sample.context.level) * np.sqrt(self.log_variance(block.counts)))
        if is_full.all():
            return value / factor, value * factor, "log"
        low, high, method = super().interval(block, value)
        low, high = np.where(is_full, value / factor, low), np.where(is_full, value * factor, high)
        return low, high, np.where(is_full, "log", method)


@dataclass(frozen=True, kw_only=True)
class Proportion(Drawn):
    """A proportion: some cells over others. Build it with `share`."""

    numerator: Formula
    denominator: Formula

    @cached_property
    def cells(self) -> tuple[Array, Array]:
        """Which cells are in the numerator, and which in the denominator."""
        one_case_each = Counts.of(np.eye(4), MetricContext())
        return self.numerator(one_case_each), self.denominator(one_case_each)

    def needs_draws(self, to_compare: bool) -> bool:
        # Two models share a denominator that holds whole classes of the truth.
        return to_compare and not np.array_equal(*self.cells[1].reshape(2, 2).T)

    def estimate_tables(self, block: Block) -> list[Estimate]:
        return self.estimate_tally(block.tally, block.sample.context)

    def with_interval(self, tally: Tally, context: MetricContext) -> tuple[Array, Array, Array, Array]:
        """The value, the low end, the high end and the method."""
        value, size = self._share_and_size(tally)
        low, high = proportion_interval(value, size, tally.freedom(self.cells[1]), context)
        is_drawn = tally.needs_draws(self.cells[1])
        if is_drawn.any():
            drawn = self.formula(Counts.of(tally.draws, context))
            low, high = np.where(
                is_drawn, shifted_interval(value, drawn, context.level, tally.draw_freedom), (low, high)
            )
        return value, low, high, np.where(is_drawn, draws_method(tally), context.proportion_method)

    def estimate_tally(self, tally: Tally, context: MetricContext) -> list[Estimate]:
        hits, within = self.cells
        return records(
            Estimate,
            *self.with_interval(tally, context),
            undefined=self.reasons(Counts.of(tally.weight.T, context)),
            numerator=tally.weight @ hits,
            denominator=tally.weight @ within,
            size=tally.cases @ within,
        )

    def _share_and_size(self, tally: Tally) -> tuple[Array, Array]:
        hits, within = self.cells
        value = np.minimum(ratio(tally.weight @ hits, tally.weight @ within), 1)
        return value, tally.proportion_size(hits, within)

    def compare_tables(self, blocks: BlockPair) -> list[Difference]:
        if not blocks.pair.paired:
            return self.compare_independent(blocks.baseline.tally, blocks.model.tally, blocks.pair)
        if self.needs_draws(to_compare=True):
            return super().compare_tables(blocks)
        return self.compare_paired(blocks.joint, blocks.pair)

    def compare_independent(self, baseline: Tally, model: Tally, pair: Pair) -> list[Difference]:
        level, null = pair.context.level, pair.null
        shares, sizes = np.stack([self._share_and_size(baseline), self._share_and_size(model)], axis=1)
        within, value = self.cells[1], shares[1] - shares[0]
        freedom = np.minimum(baseline.freedom(within), model.freedom(within))
        test = np.array(newcombe(shares, sizes, freedom, level, null))
        is_drawn = baseline.needs_draws(within) | model.needs_draws(within)
        if is_drawn.any():
            before, after = (self.formula(Counts.of(each.draws, pair.context)) for each in (baseline, model))
            has_unseen = (baseline.unseen + model.unseen).any(axis=1)
            of_draws = percentile_test(value, after - before, level, freedom, null, 1, has_unseen)
            test = np.where(is_drawn, of_draws, test)
        return records(Difference, value, *test, np.where(is_drawn, "independent_draws", "newcombe"))

    def compare_paired(self, joint: Tally, pair: Pair) -> list[Difference]:
        level, null = pair.context.level, pair.null
        hits, within = self.cells[0], self.cells[1][MODEL_CELL]
        change = hits[MODEL_CELL] - hits[BASELINE_CELL]
        total = joint.weight @ within
        gained, lost = (ratio(joint.weight @ (change == sign), total) for sign in (1, -1))
        value = ratio(joint.weight @ change, total)
        if not change.any():
            return records(Difference, value, no_interval="same_cases")
        size = total if joint.is_plain else joint.effective_size(change, within)
        freedom, is_drawn = joint.freedom(within), joint.needs_draws(within)
        test = np.array(tango(gained * size, lost * size, size, freedom, level, null))
        if is_drawn.any():
            drawn = ratio(np.tensordot(change, joint.draws, 1), np.tensordot(within, joint.draws, 1))
            of_draws = percentile_test(value, drawn, level, freedom, null, 1, joint.unseen.any(axis=1))
            test = np.where(is_drawn, of_draws, test)
        method = np.where(is_drawn, "joint_draws", "mcnemar_tango")
        cases_gained, cases_lost = (joint.cases @ (change == sign) for sign in (1, -1))
        return records(Difference, value, *test, method, gained=cases_gained, lost=cases_lost)


def share(numerator: Formula, denominator: Formula, *undefined_when: str) -> Proportion:
    def formula(counts: Counts) -> Array:
        return ratio(numerator(counts), denominator(counts))

    return Proportion(formula, undefined_when, numerator=numerator, denominator=denominator)


JACCARD = share(lambda c: c.tp, lambda c: c.positives + c.fp, "no_positives_at_all")


class F1(Drawn):
    """It is 2J / (1 + J) for the Jaccard index J, a proportion, whose interval's ends are mapped likewise."""

    def needs_draws(self, to_compare: bool) -> bool:
        return to_compare

    def interval(self, block: Block, value: Array) -> tuple[Array, Array, Any]:
        usual = block.sample.context.proportion_method
        _, low, high, method = JACCARD.with_interval(block.tally, block.sample.context)
        return (
            2 * low / (1 + low),
            2 * high / (1 + high),
            np.where(method == usual, f"{usual}_jaccard", method),
        )

"""Metrics of a point or a part of the ROC curve, whose intervals and tests come from draws of the curve."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import nan
from typing import Self

import numpy as np
from scipy import special

from cmreport.stats.base import Array, Difference, Estimate, records
from cmreport.stats.counts.heavy_cells import BASELINE_CELL, MODEL_CELL
from cmreport.stats.counts.tally import PRIOR_CASES
from cmreport.stats.design.units import pattern_units
from cmreport.stats.draws import DRAWS, generator
from cmreport.stats.estimators.protocol import Estimator
from cmreport.stats.pair import BlockPair
from cmreport.stats.resampled import Resampled
from cmreport.stats.sample import Block, Sample
from cmreport.stats.scores.ranking import Ranking
from cmreport.stats.scores.steps import Locator, Steps
from cmreport.stats.uncertainty.percentiles import percentile_test, shifted_interval

_MOST_CUTS = 300
_BIN_SHARES = special.expit(np.linspace(-12, 12, _MOST_CUTS // 2))
"""Bins narrow towards both ends, where a specificity of 99.9% or the top thousandth is decided."""
_DRAWS_PER_CHUNK = 100
_OPTIMISM_OF_THE_SAMPLE = 1 / (2 ** (2 / 3) - 1)
"""The sample's upward bias in a maximum, over the extra bias that a draw shows.

Such a bias grows as the variance to the power 2/3, and a draw has twice the variance of the sample.
"""


@dataclass(frozen=True)
class OfSteps(Estimator):
    """A metric that is a formula of the ROC curve's steps."""

    formula: Callable[[Steps], Array]
    optimism: Callable[[Steps], Array] | None = None
    """For the best of all thresholds: how much each draw gains by choosing its own."""
    is_flattered_by_few_cases = True

    def value(self, sample: Sample, table: int = 0) -> float:
        return nan if _undefined(sample, table) else float(self.formula(sample.ranking(table).steps))

    def resampled(self, drawn: Resampled) -> Array:
        return drawn.of_curves(self.formula)

    @classmethod
    def estimate_all(cls, estimators: Sequence[Self], block: Block) -> list[tuple[Estimate, ...]]:
        sample, found = block.sample, []
        for table, freedom in zip(block.tables, block.tally.draw_freedom, strict=True):
            if undefined := _undefined(sample, table):
                found.append([Estimate(undefined=undefined)] * len(estimators))
                continue
            value = np.array([each.value(sample, table) for each in estimators])
            hopeful = [place for place, each in enumerate(estimators) if each.optimism]
            gains = [OfSteps(each.optimism) for each in estimators if each.optimism]
            drawn, gained = np.split(_draw([*estimators, *gains], [sample], table)[0], [len(estimators)])
            low, high = shifted_interval(value, drawn, sample.context.level, freedom)
            low[hopeful] -= _OPTIMISM_OF_THE_SAMPLE * gained.mean(axis=1)
            found.append(records(Estimate, value, low, high, "curve_draws"))
        return list(zip(*found, strict=True))

    @classmethod
    def compare_all(cls, estimators: Sequence[Self], blocks: BlockPair) -> list[tuple[Difference, ...]]:
        pair, (baseline, model), found = blocks.pair, blocks.pair.samples, []
        for table, freedom in zip(blocks.tables, blocks.draw_freedom, strict=True):
            if _undefined(baseline, table) or _undefined(model, table):
                found.append([Difference()] * len(estimators))
                continue
            value = np.array([each.value(model, table) - each.value(baseline, table) for each in estimators])
            if pair.paired:
                before, after = _draw(estimators, pair.samples, table)
            else:
                before, after = (_draw(estimators, [each], table)[0] for each in pair.samples)
            test = percentile_test(value, after - before, pair.context.level, freedom, pair.null)
            method = "joint_curve_draws" if pair.paired else "independent_curve_draws"
            found.append(records(Difference, value, *test, method))
        return list(zip(*found, strict=True))


def _undefined(sample: Sample, table: int) -> str | None:
    return "missing_scores" if sample.has_missing_scores else sample.ranking(table).absent_class


def _places(ranking: Ranking) -> tuple[Array, int]:
    """Each row's place among cuts that include one below and one above every score, and how many cuts."""
    if len(ranking.cuts) <= _MOST_CUTS:
        scores = np.concatenate([[-np.inf], ranking.cuts, [np.inf]])
        return Locator(scores, 0).places(ranking.truth, ranking.scores), len(scores)
    of_positives = ranking.cuts[(_BIN_SHARES * len(ranking.cuts)).astype(np.intp)]
    edges = np.union1d(ranking.score_at(_BIN_SHARES), of_positives)
    cut, cuts = edges.searchsorted(ranking.scores, "right") + 1, len(edges) + 3
    return np.where(ranking.truth, 2 * cuts + 1 + cut, 2 * cut + 1), cuts


def _draw(estimators: Sequence[OfSteps], samples: Sequence[Sample], table: int) -> Array:
    """Samples × estimators × draws, for one sample or two of the same cases.

    The prior is that of a 2×2 or 2×2×2 table, with the lowest score for a no and the highest for a yes.
    """
    from scipy import sparse

    design, rankings = samples[-1].design, [each.ranking(table) for each in samples]
    truth, *answers = np.indices((2,) * (len(samples) + 1)).reshape(len(samples) + 1, -1)
    columns, sizes = [], []
    for ranking, answer in zip(rankings, answers, strict=True):
        places, cuts = _places(ranking)
        columns.append(
            np.append(places, np.where(truth, 2 * cuts + 1 + answer * (cuts - 1), answer * 2 * cuts))
        )
        sizes.append(3 * cuts + 1)
    keys, pattern = np.unique(np.ravel_multi_index(columns, sizes), return_inverse=True)

    cells = [slice(None)] if len(samples) == 1 else [BASELINE_CELL, MODEL_CELL]
    weight = np.max(
        [each.tally.case_weights[table][cell] for each, cell in zip(samples, cells, strict=True)], 0
    )
    units = pattern_units(pattern[: design.rows], len(keys), design)
    units = units.with_prior(pattern[design.rows :], PRIOR_CASES[len(truth)], weight)
    sums = [
        (units.contents @ sparse.eye_array(size, format="csr")[places]).T.tocsr()
        for places, size in zip(np.unravel_index(keys, sizes), sizes, strict=True)
    ]

    def values(weights: Sequence[Array]) -> Array:
        curves = [Steps.of_places(*each) for each in zip(weights, are_binned, strict=True)]
        return np.array([[each.formula(curve) for each in estimators] for curve in curves])

    are_binned = [len(each.cuts) > _MOST_CUTS for each in rankings]
    rng = generator(samples[-1].stream)
    chunks = (units.weights(rng, _DRAWS_PER_CHUNK) for _ in range(DRAWS // _DRAWS_PER_CHUNK))
    drawn = np.concatenate([values([matrix @ chunk for matrix in sums]) for chunk in chunks], axis=2)
    # Bins move a value a little, so the draws are moved back by as much.
    binned = values(
        [design.sum_by(each[: design.rows], size) for each, size in zip(columns, sizes, strict=True)]
    )
    exact = np.array([[each.value(sample, table) for each in estimators] for sample in samples])
    return drawn + (exact - binned)[:, :, None]

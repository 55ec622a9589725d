"""What the plots show, thinned so that its size does not depend on the number of cases."""

from math import floor, log10

import numpy as np

from cmreport.stats.base import Array, Estimate, Setting
from cmreport.stats.calibration import equal_mass_bins
from cmreport.stats.ranking import Ranking
from cmreport.stats.table_estimators import share
from cmreport.stats.tally import Tally

FEWEST_IN_A_BIN = 5
"""A smaller bin shows nothing about calibration, and its mean would give away single scores."""
_OBSERVED_RATE = share(lambda c: c.tp, lambda c: c.predicted_positives)


def _thinned(x: Array, y: Array, points: int) -> tuple[Array, Array]:
    """Points at even distances along the line, less those in the middle of a straight run."""
    if len(x) > points:
        travelled = np.cumsum(np.abs(np.diff(x, prepend=x[0])) + np.abs(np.diff(y, prepend=y[0])))
        kept = np.unique([0, *travelled.searchsorted(np.linspace(0, travelled[-1], points))[:-1], len(x) - 1])
        x, y = x[kept], y[kept]
    corner = np.ones(len(x), bool)
    corner[1:-1] = (x[:-2] != x[2:]) & (y[:-2] != y[2:])
    return x[corner], y[corner]


def roc(ranking: Ranking, points: int) -> tuple[Array, Array]:
    false, true = ranking.at_or_above[:, ::-1] / ranking.totals[:, None]
    return _thinned(np.append(0, false), np.append(0, true), points)


def precision_recall(ranking: Ranking, points: int) -> tuple[Array, Array]:
    """Sensitivity and precision at each score that finds another positive."""
    false, true = ranking.at_or_above[:, ranking.weight[1] > 0][:, ::-1]
    precision = true / (true + false)
    return _thinned(np.append(0, true / ranking.totals[1]), np.append(precision[0], precision), points)


def round_grid(ranking: Ranking, is_probability: bool) -> Array:
    """About a hundred round thresholds that span the scores. Being round, they show no single case."""
    if is_probability:
        return np.arange(101) / 100
    low, high = ranking.scores[0], ranking.scores[-1]
    rough = (high - low or abs(high) or 1.0) / 100
    digits = -floor(log10(rough))
    step = min(size for size in (1, 2, 5, 10) if size * 10.0**-digits >= rough) * 10.0**-digits
    return np.round(np.arange(floor(low / step), floor(high / step) + 2) * step, digits) + 0.0


def histogram(ranking: Ranking, edges: Array) -> Array:
    """Negatives (row 0) and positives (row 1) between each two edges."""
    bins = np.clip(edges.searchsorted(ranking.scores, "right") - 1, 0, len(edges) - 2)
    return np.array([np.bincount(bins, row, len(edges) - 1) for row in ranking.weight])


def _reliability_bins(ranking: Ranking) -> Array:
    """Each distinct score's bin: those of equal mass, with small ones joined to their neighbours."""
    bins = equal_mass_bins(ranking)
    cases = ranking.design.sum_by(ranking.place, ranking.weight.size, 0).reshape(2, -1).sum(axis=0)
    joined, closed, waiting = [], 0, 0.0
    for size in np.bincount(bins, cases):
        joined.append(closed)
        waiting += size
        if waiting >= FEWEST_IN_A_BIN:
            closed, waiting = closed + 1, 0.0
    return np.minimum(joined, max(closed - 1, 0))[bins]


def reliability(ranking: Ranking, setting: Setting) -> tuple[Array, list[Estimate]]:
    """For each bin of scores, the mean probability and the share that is positive."""
    bins = _reliability_bins(ranking)
    mass = ranking.weight.sum(axis=0)
    stated = np.bincount(bins, mass * ranking.probabilities) / np.bincount(bins, mass)
    truth = ranking.place >= len(bins)
    bin_of_row = np.tile(bins, 2)[ranking.place]
    if ranking.design.cluster is not None:
        tally = Tally.of_flags(([truth, bin_of_row == each] for each in range(len(stated))), ranking.design)
    else:
        cell = 4 * bin_of_row + 2 * truth + 1
        cases, weight, squares = (
            sums.reshape(-1, 4) for sums in ranking.design.sums_by(cell, 4 * len(stated))
        )
        tally = Tally(cases, weight, squares)
    return stated, _OBSERVED_RATE.estimate_tally(tally, setting)

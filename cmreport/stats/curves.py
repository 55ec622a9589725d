"""What the plots show, thinned so that its size does not depend on the number of cases."""

from math import floor, log10

import numpy as np

from cmreport.stats.base import Array, Estimate, Setting
from cmreport.stats.calibration import equal_mass_bins
from cmreport.stats.ranking import Ranking
from cmreport.stats.table_estimators import share
from cmreport.stats.tally import Tally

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


def reliability(ranking: Ranking, setting: Setting) -> tuple[Array, list[Estimate]]:
    """For each bin of scores, the mean probability and the share that is positive."""
    _, bins = np.unique(equal_mass_bins(ranking), return_inverse=True)
    mass = ranking.weight.sum(axis=0)
    stated = np.bincount(bins, mass * ranking.probabilities) / np.bincount(bins, mass)
    if ranking.design.cluster is not None:
        truth, rank = np.divmod(ranking.place, len(bins))
        tally = Tally.of_flags(
            ([truth > 0, bins[rank] == each] for each in range(len(stated))), ranking.design
        )
    else:
        weight, squares = np.zeros((2, len(stated), 4))
        for truth_row, cell in enumerate((1, 3)):
            weight[:, cell] = np.bincount(bins, ranking.weight[truth_row])
            squares[:, cell] = np.bincount(bins, ranking.squares[truth_row])
        tally = Tally(weight, weight, squares)
    return stated, _OBSERVED_RATE.estimate_tally(tally, setting)

"""What the plots show, thinned so that its size does not depend on the number of cases."""

from math import floor, log10

import numpy as np

from cmreport.stats.base import Array, Estimate, MetricContext
from cmreport.stats.counts.tally import Tally
from cmreport.stats.estimators.of_tables import share
from cmreport.stats.sample import Sample
from cmreport.stats.scores import steps
from cmreport.stats.scores.calibration import bin_sums, equal_mass_starts
from cmreport.stats.scores.ranking import Ranking, distinct

OVERALL_POINTS, CLASS_POINTS = 300, 60
FEWEST_IN_A_BIN = 5
"""A smaller bin shows nothing about calibration, and its mean would give away single scores."""
_OBSERVED_RATE = share(lambda c: c.tp, lambda c: c.predicted_positives)
_MOST_SCORES_WALKED = 100_000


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
    def rates(thresholds: Array) -> Array:
        return ranking.at_or_above(thresholds) / ranking.totals[:, None]

    scores = ranking.ascending
    if len(scores) > _MOST_SCORES_WALKED:
        # Search for the scores at even distances along the curve, which are all that thinning would keep.
        distances = np.linspace(2, 0, points)[1:-1]
        past = ranking.first_score(lambda tried: rates(tried).sum(axis=0) < distances, len(distances))
        is_reached = rates(past).sum(axis=0) >= distances
        scores = np.append(scores[0], np.where(is_reached, past, scores[scores.searchsorted(past) - 1]))
    false, true = rates(distinct(scores))[:, ::-1]
    return _thinned(np.append(0, false), np.append(0, true), points)


def precision_recall(ranking: Ranking, points: int) -> tuple[Array, Array]:
    """Sensitivity and precision at each score that finds another positive."""
    found, precision = ranking.steps.true[::-1], steps.precisions(ranking.steps)[::-1]
    return _thinned(np.append(0, found / ranking.totals[1]), np.append(precision[0], precision), points)


def both(ranking: Ranking, points: int) -> dict[str, tuple[Array, Array]]:
    """The ROC and precision–recall curves, by kind. There are none without both classes."""
    if ranking.absent_class:
        return {}
    return {"roc": roc(ranking, points), "precision_recall": precision_recall(ranking, points)}


def of_all_classes(sample: Sample, ranking: Ranking | None = None) -> dict[str, tuple[Array, Array]]:
    """Both curves of every pair of case and class, from that ranking if it is at hand."""
    return sample.memory.recall(of_all_classes, lambda: both(ranking or sample.ranking(None), OVERALL_POINTS))


def gains(ranking: Ranking, shares: Array) -> Array:
    """The share of the positives that is found in each share of the cases, from the highest score down."""
    scores = ranking.score_at(1 - shares)
    above = ranking.totals[:, None] - ranking.below(scores, inclusive=True)
    tied = ranking.at_or_above(scores) - above
    taken = (shares * ranking.totals.sum() - above.sum(axis=0)) / tied.sum(axis=0)
    return (above[1] + taken.clip(0, 1) * tied[1]) / ranking.totals[1]


def round_grid(ranking: Ranking, is_probability: bool) -> Array:
    """About a hundred round thresholds that span the scores. Being round, they show no single case."""
    if is_probability:
        return np.arange(101) / 100
    low, high = ranking.ascending[0], ranking.ascending[-1]
    rough = (high - low or abs(high) or 1.0) / 100
    digits = -floor(log10(rough))
    step = min(size for size in (1, 2, 5, 10) if size * 10.0**-digits >= rough) * 10.0**-digits
    return np.round(np.arange(floor(low / step), floor(high / step) + 2) * step, digits) + 0.0


def histogram(ranking: Ranking, edges: Array) -> Array:
    """Negatives (row 0) and positives (row 1) between each two edges."""
    return np.diff(np.column_stack([np.zeros(2), ranking.below(edges[1:-1]), ranking.totals]))


def _reliability_starts(ranking: Ranking) -> Array:
    """The lowest score of each bin of equal mass, with small bins joined to their neighbours."""
    starts = equal_mass_starts(ranking)
    below = np.append(ranking.below(starts, power=0).sum(axis=0), ranking.total(0).sum())
    kept = [0]
    for place in range(1, len(starts)):
        if min(below[place] - below[kept[-1]], below[-1] - below[place]) >= FEWEST_IN_A_BIN:
            kept.append(place)
    return starts[kept]


def _positive_shares(ranking: Ranking, lows: Array, highs: Array, context: MetricContext) -> list[Estimate]:
    """The share of positives among the cases that score from each low up to, but not at, each high."""
    if not ranking.design.is_independent:
        ranges = zip(lows, highs, strict=True)
        flags = ([ranking.truth, (ranking.scores >= low) & (ranking.scores < high)] for low, high in ranges)
        return _OBSERVED_RATE.estimate_tally(Tally.of_flags(flags, ranking.design), context)
    sums = np.zeros((3, len(lows), 4))
    for power in range(3):
        sums[power, :, 1::2] = (ranking.below(highs, power=power) - ranking.below(lows, power=power)).T
    return _OBSERVED_RATE.estimate_tally(Tally(sums[0], sums[1], sums[2]), context)


def reliability(ranking: Ranking, context: MetricContext) -> tuple[Array, list[Estimate]]:
    """For each bin of scores, the mean probability and the share that is positive."""
    starts = _reliability_starts(ranking)
    stated, weight = bin_sums(ranking, starts)
    return stated / weight.sum(axis=0), _positive_shares(
        ranking, starts, np.append(starts[1:], np.inf), context
    )


def most_confident(ranking: Ranking, context: MetricContext, points: int) -> tuple[Array, list[Estimate]]:
    """Cuts on a ranking of confidence against being right, highest first, and the accuracy above each."""
    cuts = distinct(ranking.score_at(np.arange(points) / points))[::-1]
    cuts = cuts[ranking.total(0).sum() - ranking.below(cuts, power=0).sum(axis=0) >= FEWEST_IN_A_BIN]
    return cuts, _positive_shares(ranking, cuts, np.full(len(cuts), np.inf), context) if len(cuts) else []

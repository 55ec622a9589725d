"""Choosing a threshold among the observed scores. Positive means score ≥ threshold."""

from typing import NamedTuple

import numpy as np

from cmreport.stats.base import TOLERANCE, Array, Counts, Setting, ratio
from cmreport.stats.intervals import proportion_interval
from cmreport.stats.ranking import Ranking
from cmreport.stats.registry import METRICS
from cmreport.stats.sample import as_counts
from cmreport.stats.table_estimators import Drawn, Share
from cmreport.stats.tally import Tally

TARGETS = {"sensitivity": "highest", "npv": "highest", "specificity": "lowest", "precision": "lowest"}
"""The metrics that can be a target, and which of the thresholds that meet it is taken."""

_MOST_CLUSTERED_TRIES = 200


class Choice(NamedTuple):
    threshold: float | None
    """None when the rule cannot be met."""
    best: float
    """The best value that any threshold gives; NaN if the metric is undefined at all of them."""


def counts_at(
    ranking: Ranking, setting: Setting, thresholds: Array | None = None, weight: Array | None = None
) -> Counts:
    """The 2×2 table at each threshold; by default, at each observed score."""
    weight = ranking.weight if weight is None else weight
    zero = np.zeros((2, 1))
    below = np.hstack([zero, np.cumsum(weight, axis=1)])
    above = np.hstack([np.cumsum(weight[:, ::-1], axis=1)[:, ::-1], zero])
    places = slice(-1) if thresholds is None else ranking.scores.searchsorted(thresholds)
    return as_counts([below[0, places], above[0, places], below[1, places], above[1, places]], setting)


def optimum(ranking: Ranking, setting: Setting, key: str) -> Choice:
    """The threshold with the best value of a metric, and the highest of equals."""
    metric = METRICS[key]
    assert isinstance(metric.per_class, Drawn)
    values = metric.per_class.formula(counts_at(ranking, setting)) * metric.direction
    if np.isnan(values).all():
        return Choice(None, np.nan)
    best = np.nanmax(values)
    return Choice(
        float(ranking.scores[values >= best - 1e-12 * abs(best) - 1e-15][-1]), float(best * metric.direction)
    )


def meet_target(
    ranking: Ranking, setting: Setting, key: str, target: float, on_bound: bool = False
) -> Choice:
    share = METRICS[key].per_class
    assert isinstance(share, Share)
    counts = counts_at(ranking, setting)
    values = share.formula(counts)
    if on_bound:
        squares = counts_at(ranking, setting, weight=ranking.squares)
        sizes = ratio(share.denominator(counts) ** 2, share.denominator(squares))
        values = proportion_interval(np.minimum(values, 1), sizes, np.inf, setting)[0]
    places = np.arange(len(values))[:: -1 if TARGETS[key] == "highest" else 1]
    if on_bound and ranking.design.cluster is not None and not np.isnan(values).all():
        # Clusters only widen an interval, so only thresholds that pass without them need the slow check.
        places = places[values[places] >= min(target, np.nanmax(values)) - TOLERANCE]
        places = places[
            np.unique(np.geomspace(1, len(places), _MOST_CLUSTERED_TRIES).round().astype(int)) - 1
        ]
        values[places] = [_clustered_bound(ranking, setting, share, place) for place in places]
    met = places[values[places] >= target - TOLERANCE]
    return Choice(float(ranking.scores[met[0]]) if len(met) else None, float(np.fmax.reduce(values[places])))


def _clustered_bound(ranking: Ranking, setting: Setting, share: Share, place: int) -> float:
    truth, rank = np.divmod(ranking.place, len(ranking.scores))
    return share.estimate_tally(Tally.of_flags([[truth > 0, rank >= place]], ranking.design), setting)[0].low

"""How far a model's answers or scores have moved from a baseline's, which needs no truth."""

from math import sqrt

import numpy as np
from scipy import special

from cmreport.stats.base import Estimate
from cmreport.stats.sample import Sample
from cmreport.stats.scores.ranking import Ranking
from cmreport.stats.uncertainty.intervals import critical

_DECILES = np.arange(1, 10) / 10


def psi(baseline: Sample, model: Sample, with_scores: bool) -> Estimate:
    """The population stability index: of scores in the baseline's deciles, or else of answers.

    PSI / (1/n + 1/m) is close to noncentral χ², which is inverted. Paired samples vary less than that.
    """
    if with_scores:
        assert baseline.scores is not None and model.scores is not None
        edges = np.unique(
            Ranking(np.zeros(baseline.design.rows, bool), baseline.scores, baseline.design).score_at(_DECILES)
        )
        bins, size = [edges.searchsorted(each) for each in (baseline.scores, model.scores)], len(edges) + 1
    else:
        size = len(model.context.classes) + 1
        bins = [np.where(each.answered, each.prediction, size - 1) for each in (baseline, model)]
    designs = baseline.design, model.design
    shares = np.array(
        [design.sum_by(each, size) / design.total() for each, design in zip(bins, designs, strict=True)]
    )
    shares = shares[:, shares.any(axis=0)]
    half_a_case = np.array([[0.5 / design.total(0)] for design in designs])
    before, after = np.where(shares > 0, shares, half_a_case)
    value = float((after - before) @ np.log(after / before))
    if len(before) < 2 or not all(design.known for design in designs):
        return Estimate(value, no_interval="zero_variance" if len(before) < 2 else "design_unknown")
    # A cluster's cases may all fall in one bin, so each cluster counts as one case.
    scale = sum(1 / (each.kish if each.cluster is None else each.effective_clusters) for each in designs)
    tail, freedom = (1 - model.context.level) / 2, len(before) - 1
    low, high = (scale * _noncentrality(value / scale, freedom, share) for share in (1 - tail, tail))
    least_high = scale * float(critical(model.context.level)) ** 2
    return Estimate(value, min(low, value), max(high, value, least_high), "noncentral_chi2")


def _noncentrality(statistic: float, freedom: int, share_below: float) -> float:
    if special.chdtr(freedom, statistic) <= share_below:
        return 0.0
    if statistic > 1e5:  # SciPy's search is slow there, and the normal curve is exact enough.
        return float((sqrt(statistic - freedom + 1) - special.ndtri(share_below)) ** 2)
    return float(special.chndtrinc(statistic, freedom, share_below))

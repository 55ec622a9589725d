"""Cuts a model's scores into strata, within which the search for blind spots compares cases."""

from math import sqrt

import numpy as np
from scipy import special

from cmreport.stats.base import Array
from cmreport.stats.design import Design

_OUT_OF_ORDER = 1e-4
"""The p-value below which higher scores are taken to hold fewer positives than lower ones."""


def score_strata(scores: Array, positives: Array, is_called_positive: Array, design: Design) -> Array:
    """About √n runs of the scores, narrower where the truth is in doubt, and cut at the model's threshold.

    With a fixed number, a large enough sample would show the model's own inputs within each run.
    """
    places = np.unique(scores, return_inverse=True)[1]
    cases, hits = design.sum_by(places, 0, 0), np.bincount(places, design.weighted(positives, 0))
    count = min(sqrt(cases.sum()), len(cases) ** 2)

    def runs(mass: Array) -> Array:
        return np.unique(
            ((np.cumsum(mass) - mass / 2) / mass.sum() * count).astype(int), return_inverse=True
        )[1]

    def counted(run: Array) -> tuple[Array, Array]:
        sizes = np.bincount(run, cases)
        return sizes, np.bincount(run, hits) / sizes

    run = runs(cases)
    rates = counted(run)[1]
    rates = np.repeat(*_rising_fit(rates, np.ones(len(rates))))
    doubt = np.sqrt(np.abs(rates * (1 - rates)))[run]
    run = runs(cases * (doubt + cases @ doubt / cases.sum() + 1e-12))

    # A fault may give a slice scores that no other case has, such as 0. Where the truth then plainly falls as
    # the score rises, the runs are pooled, so that the slice has cases to be compared with.
    sizes, rates = counted(run)
    levels, lengths = _rising_fit(rates, sizes)
    block = np.repeat(np.arange(len(lengths)), lengths)
    fitted, starts = levels[block], np.cumsum(lengths) - lengths
    deviances = (
        2 * sizes * (special.rel_entr(rates, fitted) + special.rel_entr(1 - rates, np.abs(1 - fitted)))
    )
    is_pooled = special.chdtrc(lengths, np.abs(np.bincount(block, deviances))) < _OUT_OF_ORDER / len(lengths)
    run = np.where(is_pooled[block], starts[block], np.arange(len(sizes)))[run]

    is_above = np.cumsum(cases) - cases / 2 > design.weighted(~is_called_positive, 0).sum()
    return np.unique(2 * run + is_above, return_inverse=True)[1][places]


def _rising_fit(rates: Array, weights: Array) -> tuple[Array, Array]:
    """Isotonic regression, as each block's level and length. SciPy's takes longer to import than a search."""
    blocks: list[tuple[float, float, int]] = []
    for level, weight in zip(rates.tolist(), weights.tolist(), strict=True):
        total, length = level * weight, 1
        while blocks and blocks[-1][0] >= total / weight:
            before, mass, count = blocks.pop()
            total, weight, length = total + before * mass, weight + mass, length + count
        blocks.append((total / weight, weight, length))
    levels, _, lengths = map(np.array, zip(*blocks, strict=True))
    return levels, lengths

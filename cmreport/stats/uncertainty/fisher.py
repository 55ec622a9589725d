"""Fisher's exact test, for many 2×2 tables at once. Each is two sets of cases, and the hits in each."""

import numpy as np
from scipy import special

from cmreport.stats.base import Array


def fisher_p(hits: Array, cases: Array, other_hits: Array, other_cases: Array) -> Array:
    """Twice the tail on the side that was seen."""
    is_below = hits * other_cases < other_hits * cases
    hits = np.where(is_below, cases - hits, hits)
    other_hits = np.where(is_below, other_cases - other_hits, other_hits)
    log_seen, tail = _upper_tail(hits, cases, other_hits, other_cases)
    return np.asarray(np.minimum(2 * np.exp(log_seen) * tail, 1))


def fisher_log_mid_p(hits: Array, cases: Array, other_hits: Array, other_cases: Array) -> Array:
    """The logarithm of Lancaster's one-sided mid-p, where the first set has the higher share of hits."""
    log_seen, tail = _upper_tail(hits, cases, other_hits, other_cases)
    return np.asarray(log_seen + np.log(tail - 0.5))


def _upper_tail(hits: Array, cases: Array, other_hits: Array, other_cases: Array) -> tuple[Array, Array]:
    """The log of the chance of exactly these hits, and how many times as likely as many or more are."""
    total, everyone = hits + other_hits, cases + other_cases
    log_seen = _log_choose(cases, hits) + _log_choose(other_cases, other_hits) - _log_choose(everyone, total)
    # The terms fall so fast that ten standard deviations of them are the whole tail.
    deviation = np.sqrt(np.minimum.reduce([cases, other_cases, total, everyone - total]).max())
    moved = np.arange(int(10 * deviation) + 2)[:, None]
    ways_in = np.maximum(cases - hits - moved, 0) * np.maximum(other_hits - moved, 0)
    ways_back = (hits + moved + 1) * (other_cases - other_hits + moved + 1)
    return log_seen, 1 + np.cumprod(ways_in / ways_back, axis=0).sum(axis=0)


def _log_choose(n: Array, k: Array) -> Array:
    return np.asarray(special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1))

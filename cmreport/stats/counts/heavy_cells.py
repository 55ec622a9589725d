"""Cells in which one case would weigh much, and in which the sample holds few cases or none.

Take 100 flagged cases of weight 20, and 100 unflagged ones of weight 980 with no positive among them. The
positives all weigh 20, so their effective number looks ample. Yet one more miss would take sensitivity from
100% to 59%. Intervals must allow for a case of the weight that the empty cell would have had.
"""

import numpy as np

from cmreport.stats.base import Array, ratio

HEAVY = 2.0
"""A cell is heavy when its cases outweigh those beside it by more than this."""
THIN = 15.0
"""A cell is thin when it holds less than the weight of this many such cases."""

BASELINE_CELL, MODEL_CELL = np.array([0, 0, 1, 1, 2, 2, 3, 3]), np.array([0, 1, 0, 1, 2, 3, 2, 3])
"""For each cell of a pair's 2×2×2 table, the cell of each model's own 2×2 table."""
_SAME_TRUTH, _SAME_ANSWER, _OPPOSITE = [1, 0, 3, 2], [2, 3, 0, 1], [3, 2, 1, 0]


def implied_by_neighbours(cases: Array, weight: Array) -> Array:
    """Without known strata, the weight of a case in each cell, as the other three cells imply it.

    If weights follow the answer, a miss weighs as a true negative does; if they follow the truth, as a true
    positive does. TP × TN / FP gives both.
    """
    if cases.shape[1] == 8:
        folds = [(np.eye(4)[cell], cell) for cell in (BASELINE_CELL, MODEL_CELL)]
        return np.fmax(*(implied_by_neighbours(cases @ fold, weight @ fold)[:, cell] for fold, cell in folds))
    mean = ratio(weight, cases)
    same_truth, same_answer = mean[:, _SAME_TRUTH], mean[:, _SAME_ANSWER]
    implied = same_truth * same_answer / mean[:, _OPPOSITE]
    heaviest = np.fmin(np.where(np.isnan(implied), mean, implied), np.fmax(same_truth, same_answer))
    return np.where(np.isnan(heaviest), np.fmax.reduce(mean, axis=1, keepdims=True), heaviest)


def unseen_weight(cases: Array, weight: Array, heaviest: Array) -> Array:
    """`heaviest` in the cells that are both heavy and thin, and 0 in the others."""
    cells = np.arange(cases.shape[1])
    mean = ratio(weight, cases)
    beside = np.fmin.reduce([mean[:, cells ^ (1 << bit)] for bit in range(len(cells).bit_length() - 1)])
    return np.where((heaviest > HEAVY * beside) & (weight < THIN * heaviest), heaviest, 0.0)

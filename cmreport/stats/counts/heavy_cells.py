"""Cells in which one case would weigh much, and in which the sample holds few cases or none.

Take 100 flagged cases of weight 20, and 100 unflagged ones of weight 980 with no positive among them. The
positives all weigh 20, so their effective number looks ample. Yet one more miss would take sensitivity from
100% to 59%. Intervals must allow for a case of the weight that the empty cell would have had.
"""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from cmreport.stats.base import Array, ratio
from cmreport.stats.design import Design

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


class StrataProfile(NamedTuple):
    """The strata that hold cases, heaviest cases first."""

    codes: Array
    case_weight: Array
    row: Array
    """Any one row of each."""
    fixed_bits: Array
    """For each, the columns that it was drawn by, such as the prediction, as bits of a cell's number."""

    @classmethod
    def of(
        cls, columns: Sequence[Array], design: Design, scores: Sequence[Array | None] = ()
    ) -> "StrataProfile":
        """`scores` are those behind each column, since strata that are bands of a score fix its answer."""
        stratum = design.stratum
        assert stratum is not None
        _, weight, squares = design.sums_by(stratum, 0)
        row, bits = np.zeros((2, len(weight)), np.intp)
        row[stratum] = np.arange(design.rows)
        for column, behind in zip_longest(columns, scores):
            is_mixed = np.bincount(stratum, column[row][stratum] != column) > 0
            is_defining = not is_mixed.any() or (behind is not None and _are_bands(behind, stratum))
            bits = 2 * bits + (~is_mixed & is_defining & (column != column[0]).any())
        codes = np.flatnonzero(weight)
        case_weight = squares[codes] / weight[codes]
        order = np.lexsort((-weight[codes].astype(np.float32), -case_weight.astype(np.float32)))
        return cls(codes[order], case_weight[order], row[codes[order]], bits[codes[order]])

    def heaviest_for(self, cell_of_stratum: Array, cells: int) -> Array:
        """For each cell, the place of the heaviest stratum that could hold it.

        A stratum of unflagged cases can hold a miss, but no false alarm.
        """
        conflicts = (cell_of_stratum[:, None] ^ np.arange(cells)) & self.fixed_bits[:, None]
        return np.bitwise_count(conflicts).argmin(axis=0)


def _are_bands(scores: Array, stratum: Array) -> bool:
    in_order = stratum[np.lexsort((stratum, scores))]
    return np.count_nonzero(np.diff(in_order)) == len(np.unique(stratum)) - 1

"""A table of counts under strata: which stratum could hold each cell, and the draws within strata."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from cmreport.stats.base import Array
from cmreport.stats.design import Design, FixedStrata, drawn_size
from cmreport.stats.draws import DRAWS, OF_STRATA, generator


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


class StrataCells(NamedTuple):
    """One table under strata."""

    heaviest: Array
    """For each cell, the weight of a case in the heaviest stratum that could hold one."""
    home: Array | None = None
    """For each cell, that stratum's number among the design's fixed strata. None with clusters."""
    weight: Array | None = None
    squares: Array | None = None
    """Both are fixed strata × cells."""
    fixed: FixedStrata | None = None

    @classmethod
    def of(cls, cell: Array, cells: int, profile: StrataProfile, design: Design) -> "StrataCells":
        place = profile.heaviest_for(cell[profile.row], cells)
        if not (fixed := design.fixed_strata):
            return cls(profile.case_weight[place])
        _, weight, squares = design.sums_by(fixed.of_row * cells + cell, len(fixed.drawn) * cells)
        home = fixed.of_stratum[profile.codes[place]]
        return cls(
            profile.case_weight[place],
            home,
            weight.reshape(-1, cells),
            squares.reshape(-1, cells),
            fixed,
        )

    def draw(self, prior: Array, stream: int) -> Array:
        """Cells × draws. Each fixed stratum is a Dirichlet draw of its own, at its own weight."""
        assert self.weight is not None and self.squares is not None and self.fixed is not None
        rng, drawn = generator(stream, OF_STRATA), np.zeros((len(prior), DRAWS))
        for number, (weight, squares) in enumerate(zip(self.weight, self.squares, strict=True)):
            own_prior = prior * (self.home == number)
            weight, squares = weight + own_prior * self.heaviest, squares + own_prior * self.heaviest**2
            filled = np.flatnonzero(weight)
            shapes = np.round(np.append(weight[filled] ** 2 / squares[filled], self.fixed.outside[number]), 9)
            gammas = rng.standard_gamma(shapes[:, None], (len(shapes), DRAWS))
            if number:
                gammas *= (
                    shapes.sum() / gammas.sum(axis=0) * drawn_size(rng, self.fixed.counted[number], DRAWS)
                )
            drawn[filled] += gammas[:-1] * (squares[filled] / weight[filled])[:, None]
        return drawn

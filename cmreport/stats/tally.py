"""Small tables of counts, one per class: 2×2 for a model, 2×2×2 for a pair of models.

A cell's number is its bits: the truth first, then each model's answer. For one model that is TN, FP, FN, TP.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import NamedTuple

import numpy as np

from cmreport.stats.base import MISSING, Array, ratio
from cmreport.stats.design import Design
from cmreport.stats.draws import DRAWS, Units, cell_gammas, cluster_contents, merge_units

_PRIOR_CASES = {4: np.full(4, 0.5), 8: np.array([0.25, 0.5, 0.5, 0.25] * 2)}
"""By the number of cells. Where two models disagree, less than half a case gives too many verdicts."""
_HEAVY_SIDE_INFLATION = 1.2
_FEWEST_TO_SHOW_A_HEAVY_SIDE = 5


class Clusters(NamedTuple):
    """What one table needs to know of its clusters."""

    products: Array
    """Cell by cell, the sum over clusters of the products of their weights."""
    occupancy: Array
    """How many clusters fill each set of cells, with the set written as bits."""
    units: Units

    def touching(self, cells: Array) -> int:
        bits = int((cells != 0) @ (1 << np.arange(len(cells))))
        return int(self.occupancy[np.arange(len(self.occupancy)) & bits > 0].sum())


@dataclass(frozen=True)
class Tally:
    cases: Array
    weight: Array
    squares: Array
    """All three are tables × cells."""
    clusters: Sequence[Clusters] | None = None
    stream: int = 0
    """Independent samples draw from different streams."""

    @classmethod
    def of_flags(cls, tables: Iterable[Sequence[Array]], design: Design, stream: int = 0) -> "Tally":
        """Count tables that are each given as boolean columns: the truth, then the answers."""
        sums, clusters = [], []
        for flags in tables:
            cell, size = _cell_numbers(flags), 2 ** len(flags)
            sums.append(design.sums_by(cell, size))
            if design.cluster is not None:
                contents = cluster_contents(cell, size, design)
                dense = contents.toarray()
                occupancy = np.bincount((dense > 0) @ (1 << np.arange(size)))
                clusters.append(Clusters(dense.T @ dense, occupancy, merge_units(contents)))
        cases, weight, squares = np.moveaxis(np.array(sums), 1, 0)
        return cls(cases, weight, squares, clusters or None, stream)

    @classmethod
    def of_classes(cls, columns: Sequence[Array], classes: int, design: Design, stream: int = 0) -> "Tally":
        """Count each class against the rest, from columns of class codes: the truth, then the answers."""
        if design.cluster is not None:
            return cls.of_flags(
                ([column == code for column in columns] for code in range(classes)), design, stream
            )
        size = 2 ** len(columns)
        sums = np.zeros((3, classes * size + 1))
        for place, column in enumerate(columns):
            # A case enters the table of each class that it names, through the first column that names it.
            flags = [other == column for other in columns]
            skipped = np.logical_or.reduce([column == MISSING, *flags[:place]])
            index = np.where(skipped, classes * size, column.astype(np.intp) * size + _cell_numbers(flags))
            sums += design.sums_by(index, classes * size + 1)
        tables = sums[:, :-1].reshape(3, classes, size)
        tables[:, :, 0] = np.array([[design.total(power)] for power in range(3)]) - tables.sum(axis=2)
        tables[:, tables[0] == 0] = 0
        return cls(tables[0], tables[1], tables[2], None, stream)

    def part(self, tables: slice) -> "Tally":
        clusters = None if self.clusters is None else self.clusters[tables]
        return Tally(self.cases[tables], self.weight[tables], self.squares[tables], clusters, self.stream)

    @cached_property
    def is_plain(self) -> bool:
        """Whether every case is independent and weighs 1."""
        is_unweighted = np.array_equal(self.cases, self.weight) and np.array_equal(self.cases, self.squares)
        return self.clusters is None and is_unweighted

    def kish(self, within: Array) -> Array:
        return ratio((self.weight @ within) ** 2, self.squares @ within)

    def freedom(self, within: Array) -> Array:
        if self.clusters is None:
            return np.full(len(self.weight), inf)
        return np.array([max(table.touching(within) - 1.0, 0) for table in self.clusters])

    def effective_size(self, values: Array, within: Array) -> Array:
        """How many independent cases would fix as well the mean of `values` over the cells `within`."""
        total = self.weight @ within
        deviation = np.nan_to_num(values - ratio(self.weight @ values, total)[:, None]) * within
        spread = ratio((self.weight * deviation**2).sum(axis=1), total)
        if self.clusters is None:
            squared_error, flat = (self.squares * deviation**2).sum(axis=1), self.kish(within)
        else:
            products = np.array([table.products for table in self.clusters])
            squared_error = np.einsum("ti,tij,tj->t", deviation, products, deviation)
            squared_error = squared_error * (1 + np.nan_to_num(ratio(1, self.freedom(within))))
            flat = ratio(total**2, products @ within @ within)
        variance = ratio(squared_error, total**2)
        is_flat = ~(variance > 1e-14 * spread) | (spread < 1e-20)
        return np.where(is_flat, flat, np.minimum(self.kish(within), ratio(spread, variance)))

    def proportion_size(self, hits: Array, within: Array) -> Array:
        """Kish's size, unless clusters, or weights that are heavier on the rarer outcome, leave less."""
        if self.is_plain:
            return self.cases @ within
        size = self.effective_size(hits, within)
        if self.clusters is not None:
            return size
        kish, rarer = self.kish(within), np.minimum(self.cases @ hits, self.cases @ (within - hits))
        is_lopsided = (kish > size * _HEAVY_SIDE_INFLATION) & (rarer >= _FEWEST_TO_SHOW_A_HEAVY_SIDE)
        return np.where(is_lopsided, size, kish)

    @cached_property
    def _truth_rows(self) -> Array:
        positive = np.arange(self.weight.shape[1]) >= self.weight.shape[1] // 2
        return np.array([~positive, positive], float)

    @cached_property
    def draw_freedom(self) -> Array:
        """The actual class that fewer clusters hold limits what draws can show."""
        by_row = [np.where(self.weight @ row > 0, self.freedom(row), inf) for row in self._truth_rows]
        return np.minimum(*by_row)

    @cached_property
    def _case_weight(self) -> Array:
        """For each cell, the weight of one effective case of its actual class."""
        all_right = np.zeros(self.weight.shape[1])
        all_right[[0, -1]] = 1
        by_row = np.array(
            [ratio(self.weight @ row, self.proportion_size(all_right * row, row)) for row in self._truth_rows]
        )
        return np.where(np.isnan(by_row), by_row[::-1], by_row).T @ self._truth_rows

    @cached_property
    def draws(self) -> Array:
        """Cells × tables × draws, with the prior."""
        tables, size = self.weight.shape
        unit = np.ones_like(self.weight) if self.is_plain else self._case_weight
        if self.clusters is not None:
            shapes = np.broadcast_to(_PRIOR_CASES[size], unit.shape)
        else:
            # A cell whose cases are heavier than the rest of their class varies more.
            unit = np.fmax(unit, ratio(self.squares, self.weight))
            shapes = np.round(_PRIOR_CASES[size] + self.weight / unit, 9)
        drawn = np.empty((size, tables, DRAWS))
        for table, cell in np.ndindex(tables, size):
            gammas = cell_gammas(self.stream, cell, float(shapes[table, cell]))
            np.multiply(gammas, unit[table, cell], out=drawn[cell, table])
        for table, clusters in enumerate(self.clusters or ()):
            drawn[:, table] += clusters.units.cell_sums(self.stream)
        return drawn


def _cell_numbers(flags: Sequence[Array]) -> Array:
    cell = flags[0].astype(np.int8)
    for flag in flags[1:]:
        cell = cell * 2 + flag
    return cell

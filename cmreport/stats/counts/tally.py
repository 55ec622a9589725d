"""Small tables of counts, one per class: 2×2 for a model, 2×2×2 for a pair of models.

A cell's number is its bits: the truth first, then each model's answer. For one model that is TN, FP, FN, TP.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from cmreport.cores import cached_in_parallel
from cmreport.stats.base import MISSING, Array, ratio
from cmreport.stats.counts.heavy_cells import HEAVY, implied_by_neighbours, unseen_weight
from cmreport.stats.design import Design
from cmreport.stats.design.clusters import Clusters
from cmreport.stats.design.strata import StrataCells, StrataProfile
from cmreport.stats.draws import DRAWS, cell_gammas

PRIOR_CASES = {4: np.full(4, 0.5), 8: np.array([0.25, 0.5, 0.5, 0.25] * 2)}
"""By the number of cells. Where two models disagree, less than half a case gives too many verdicts."""
_HEAVY_SIDE_INFLATION = 1.2
_FEWEST_TO_SHOW_A_HEAVY_SIDE = 5


@dataclass(frozen=True)
class Tally:
    """Any number of such tables. `within` and `hits` always choose cells, with a 1 or a 0 for each."""

    cases: Array
    weight: Array
    squares: Array
    """All three are tables × cells."""
    clusters: Sequence[Clusters] | None = None
    stream: int = 0
    """Independent samples draw from different streams."""
    strata: Sequence[StrataCells] | None = None

    @classmethod
    def of_flags(
        cls,
        tables: Iterable[Sequence[Array]],
        design: Design,
        stream: int = 0,
        profile: StrataProfile | None = None,
    ) -> "Tally":
        """Count tables that are each given as boolean columns: the truth, then the answers."""
        sums, clusters, strata = [], [], []
        for flags in tables:
            cell, size = _cell_numbers(flags), 2 ** len(flags)
            sums.append(design.sums_by(cell, size))
            if design.cluster is not None:
                clusters.append(Clusters.of(cell, size, design))
            if design.stratum is not None:
                strata.append(StrataCells.of(cell, size, profile or StrataProfile.of(flags, design), design))
        cases, weight, squares = np.moveaxis(np.array(sums), 1, 0)
        return cls(cases, weight, squares, clusters or None, stream, strata or None)

    @classmethod
    def of_classes(
        cls,
        columns: Sequence[Array],
        classes: int,
        design: Design,
        stream: int = 0,
        missing_is_positive: bool = False,
    ) -> "Tally":
        """Count each class against the rest, from columns of class codes: the truth, then the answers."""
        if not design.is_independent:
            always = [missing_is_positive & (column == MISSING) for column in columns]
            tables = (
                [(column == code) | flag for column, flag in zip(columns, always, strict=True)]
                for code in range(classes)
            )
            profile = None if design.stratum is None else StrataProfile.of(columns, design)
            return cls.of_flags(tables, design, stream, profile)
        if not missing_is_positive:
            cases, weight, squares = _class_sums(columns, classes, design)
            return cls(cases, weight, squares, None, stream)
        sums = np.zeros((3, classes, 2 ** len(columns)))
        missing_bits = _cell_numbers([column == MISSING for column in columns])
        for bits in np.unique(missing_bits):
            rows, cells = np.flatnonzero(missing_bits == bits), np.arange(sums.shape[2])
            part = _class_sums([column[rows] for column in columns], classes, design.take(rows))
            sums += part @ np.eye(len(cells))[cells | bits]
        return cls(sums[0], sums[1], sums[2], None, stream)

    def part(self, tables: range) -> "Tally":
        at = slice(tables.start, tables.stop)
        clusters, strata = self.clusters and self.clusters[at], self.strata and self.strata[at]
        return Tally(self.cases[at], self.weight[at], self.squares[at], clusters, self.stream, strata)

    @cached_in_parallel
    def is_plain(self) -> bool:
        """Whether every case is independent and weighs 1."""
        is_unweighted = np.array_equal(self.cases, self.weight) and np.array_equal(self.cases, self.squares)
        return self.clusters is None and self.strata is None and is_unweighted

    @property
    def is_stratified(self) -> bool:
        return self.strata is not None and self.clusters is None

    @property
    def positives(self) -> Array:
        """For each 2×2 table, the cases that truly are of its class."""
        return self.cases[:, 2:].sum(axis=1)

    @cached_in_parallel
    def _heaviest(self) -> Array:
        if self.strata is None:
            return implied_by_neighbours(self.cases, self.weight)
        return np.array([table.heaviest for table in self.strata])

    @cached_in_parallel
    def unseen(self) -> Array:
        """In each heavy, thin cell, the weight of a case that the sample may have missed. Elsewhere 0."""
        if self.is_plain:
            return np.zeros_like(self.weight)
        return unseen_weight(self.cases, self.weight, self._heaviest)

    def needs_draws(self, within: Array) -> Array:
        """For each table, whether a proportion of the cells `within` needs draws: no effective n would do."""
        if self.is_plain or self.is_stratified:
            return np.full(len(self.weight), self.is_stratified)
        others = within * (self.unseen == 0)
        usual = ratio((self.squares * others).sum(axis=1), (self.weight * others).sum(axis=1))
        return (self.unseen * within).max(axis=1) > HEAVY * usual

    def kish(self, within: Array) -> Array:
        return ratio((self.weight @ within) ** 2, self.squares @ within)

    def independent_units(self, within: Array) -> Array:
        """The effective number of cases or, if there are clusters, of those."""
        if self.clusters is None:
            return self.kish(within)
        return np.array([table.effective_number(within) for table in self.clusters])

    def freedom(self, within: Array) -> Array:
        if self.clusters is None:
            return np.full(len(self.weight), inf)
        return np.array([table.freedom(within) for table in self.clusters])

    def effective_size(self, values: Array, within: Array) -> Array:
        """The number of independent cases that would give as precise a mean of `values` over `within`."""
        total = self.weight @ within
        deviation = np.nan_to_num(values - ratio(self.weight @ values, total)[:, None]) * within
        spread = ratio((self.weight * deviation**2).sum(axis=1), total)
        if self.clusters is None:
            squared_error = (self.squares * deviation**2).sum(axis=1)
        else:
            tables = zip(self.clusters, deviation, strict=True)
            squared_error = np.array([table.squared_error(each, within) for table, each in tables])
        variance = ratio(squared_error, total**2)
        is_flat = ~(variance > 1e-14 * spread) | (spread < 1e-20)
        return np.where(
            is_flat, self.independent_units(within), np.minimum(self.kish(within), ratio(spread, variance))
        )

    def proportion_size(self, hits: Array, within: Array) -> Array:
        """Kish's effective size, or less if there are clusters or the rarer outcome has heavier weights."""
        if self.is_plain:
            return self.cases @ within
        size = self.effective_size(hits, within)
        if self.clusters is not None:
            return size
        kish, rarer = self.kish(within), np.minimum(self.cases @ hits, self.cases @ (within - hits))
        is_lopsided = (kish > size * _HEAVY_SIDE_INFLATION) & (rarer >= _FEWEST_TO_SHOW_A_HEAVY_SIDE)
        return np.where(is_lopsided, size, kish)

    @cached_in_parallel
    def truth_rows(self) -> Array:
        """Which cells hold the negatives, and which the positives."""
        positive = np.arange(self.weight.shape[1]) >= self.weight.shape[1] // 2
        return np.array([~positive, positive], float)

    @cached_in_parallel
    def draw_freedom(self) -> Array:
        """Degrees of freedom for draws: those of the positives' clusters or the negatives', if fewer."""
        by_row = [np.where(self.weight @ row > 0, self.freedom(row), inf) for row in self.truth_rows]
        return np.minimum(*by_row)

    @cached_in_parallel
    def _case_weight(self) -> Array:
        """For each cell, the weight of one effective case of its actual class."""
        all_right = np.zeros(self.weight.shape[1])
        all_right[[0, -1]] = 1
        by_row = np.array(
            [ratio(self.weight @ row, self.proportion_size(all_right * row, row)) for row in self.truth_rows]
        )
        return np.where(np.isnan(by_row), by_row[::-1], by_row).T @ self.truth_rows

    @cached_in_parallel
    def case_weights(self) -> Array:
        """For each cell, the weight of one case of its draws."""
        if self.is_plain:
            return np.ones_like(self.weight)
        if self.is_stratified:
            return self._heaviest
        if self.clusters is not None:
            return np.maximum(self._case_weight, self.unseen)
        # A cell whose cases are heavier than the rest of their class varies more.
        own = ratio(self.squares, self.weight)
        by_cell = np.maximum(np.where(np.isnan(own), self._heaviest, own), self.unseen)
        return np.where(self.unseen.any(axis=1, keepdims=True), by_cell, np.fmax(self._case_weight, own))

    @cached_in_parallel
    def draws(self) -> Array:
        """Cells × tables × draws, with the prior."""
        tables, size = self.weight.shape
        # A whole case gives a heavy, empty cell the exact binomial bound.
        prior = np.where(self.unseen > 0, 2, 1) * PRIOR_CASES[size]
        if self.strata is not None and self.clusters is None:
            return np.stack([each.draw(prior[at], self.stream) for at, each in enumerate(self.strata)], 1)
        unit = self.case_weights
        shapes = prior if self.clusters is not None else np.round(prior + self.weight / unit, 9)
        drawn = np.empty((size, tables, DRAWS))
        for table, cell in np.ndindex(tables, size):
            gammas = cell_gammas(self.stream, cell, float(shapes[table, cell]))
            np.multiply(gammas, unit[table, cell], out=drawn[cell, table])
        for table, clusters in enumerate(self.clusters or ()):
            drawn[:, table] += clusters.units.cell_sums(self.stream)
        return drawn


def _class_sums(columns: Sequence[Array], classes: int, design: Design) -> Array:
    """Cases, weight and squared weights, each as classes × cells, in a few passes however many classes."""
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
    return tables


def _cell_numbers(flags: Sequence[Array]) -> Array:
    cell = flags[0].astype(np.int8)
    for flag in flags[1:]:
        cell = cell * 2 + flag
    return cell

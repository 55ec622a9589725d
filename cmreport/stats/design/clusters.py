"""A table of counts under clusters, which sets how wide a clustered proportion's or F1's interval is."""

from typing import NamedTuple

from cmreport.stats.base import Array, ratio
from cmreport.stats.design import Design, cluster_freedom, jackknife
from cmreport.stats.design.units import Units, cluster_contents, distinct_units, pool_rare_units


class Clusters(NamedTuple):
    """One table's distinct clusters."""

    contents: Array
    """Each one's weight in each cell."""
    repeats: Array
    units: Units

    @classmethod
    def of(cls, cell: Array, cells: int, design: Design) -> "Clusters":
        contents, repeats = distinct_units(cluster_contents(cell, cells, design))
        return cls(contents.toarray(), repeats, pool_rare_units(contents, repeats))

    def effective_number(self, within: Array) -> float:
        sizes = self.contents @ within
        return round(float(ratio((self.repeats @ sizes) ** 2, self.repeats @ sizes**2)), 9)

    def freedom(self, within: Array) -> float:
        touching = float(self.repeats @ (self.contents @ within > 0))
        return cluster_freedom(self.effective_number(within), touching)

    def squared_error(self, deviation: Array, within: Array) -> float:
        """The variance of the sum of `deviation`, over the clusters that touch the cells `within`."""
        sizes = self.contents @ within
        repeats = self.repeats * (sizes > 0)
        if repeats.sum() < 2:
            return 0.0
        return jackknife(self.contents @ deviation, sizes / (repeats @ sizes), repeats)

"""One model in a chunk of the bootstrap's resamples: the sums that each estimator recomputes itself from."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from cmreport.stats.base import Array, Counts, Memory, ratio
from cmreport.stats.counts.totals import Totals
from cmreport.stats.design.resampling import Resample
from cmreport.stats.sample import Sample
from cmreport.stats.scores.steps import Steps

_OfCases = Callable[[Sample], Array]


class Resampled:
    def __init__(self, sample: Sample, resample: Resample) -> None:
        self.sample, self.resample = sample, resample
        self.memory = Memory()

    def mean(self, key: object, values: _OfCases, among: _OfCases | None = None) -> Array:
        def columns() -> list[Array]:
            within = np.ones(self.sample.design.rows) if among is None else among(self.sample)
            return [values(self.sample) * within, within]

        return ratio(*self.resample.sums((id(self.sample), key), columns))

    @cached_property
    def totals(self) -> Totals:
        table = self.sample.table
        return table.with_weights(self.resample.sums_by(table, lambda: (table.pattern, table.patterns)))

    @cached_property
    def counts(self) -> Counts:
        """Tables × resamples."""
        sample = self.sample
        if sample.context.has_one_table:
            cells = self.resample.sums_by(id(sample), lambda: (2 * sample.truth + sample.prediction, 4))
            return Counts.of(cells[:, None], sample.context)
        totals = self.totals
        cells = np.zeros((4, sample.context.tables, len(totals.n)))
        cells[0] = totals.n
        cells[:, totals.codes] = totals.each.tn, totals.each.fp, totals.each.fn, totals.each.tp
        return Counts.of(cells, sample.context)

    def curve(self, table: int | None) -> Steps:
        def places() -> tuple[Array, int]:
            ranking = self.sample.ranking(table)
            return ranking.places(), 3 * len(ranking.cuts) + 1

        key = id(self.sample), table
        return self.memory.recall(key, lambda: Steps.of_places(self.resample.sums_by(key, places)))

    def of_curves(self, formula: Callable[[Steps], Array]) -> Array:
        """Tables × resamples."""

        def values() -> Array:
            undefined = np.full(self.resample.size, np.nan)
            curves = map(self.curve, range(self.sample.context.tables))
            return np.array([formula(each) if len(each.positive) else undefined for each in curves])

        return self.memory.recall(formula, values)

"""Two models' samples, as the estimators compare them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cmreport.cores import cached_in_parallel
from cmreport.stats.base import Array, Counts, MetricContext
from cmreport.stats.counts.tally import Tally
from cmreport.stats.counts.totals import JointTable, Statistic
from cmreport.stats.sample import Block, Reading, Sample


@dataclass(frozen=True)
class Pair:
    baseline: Sample
    model: Sample
    null: float
    """The difference, model minus baseline, that p-values test."""
    paired: bool
    """Whether the two hold the same cases in the same order."""
    tie_break: bool = False
    """Whether the model is drawn first where the counts are equal. It must flip when the two are swapped."""

    @property
    def samples(self) -> list[Sample]:
        return [self.baseline, self.model]

    @property
    def context(self) -> MetricContext:
        return self.model.context

    @property
    def freedom(self) -> float:
        return min(self.baseline.design.freedom, self.model.design.freedom)

    @property
    def tables_per_block(self) -> int:
        return min(self.baseline.tables_per_block, self.model.tables_per_block)

    @cached_in_parallel
    def tally(self) -> Tally:
        """Of paired samples: the truth by the baseline's answer by the model's."""
        return self.model.joint_tally(self.baseline)

    @cached_in_parallel
    def is_swapped(self) -> bool:
        """The order of drawing follows from the counts, so that swapping the two mirrors every result."""
        baseline, model = self.baseline.signature, self.model.signature
        return self.tie_break if baseline == model else model < baseline

    def in_drawing_order(self) -> "Pair":
        first, second = reversed(self.samples) if self.is_swapped else self.samples
        null = -self.null if self.is_swapped else self.null
        return Pair(first, second if self.paired else replace(second, stream=1), null, self.paired)

    def read(self, reading: Reading) -> "Pair":
        return replace(self, baseline=self.baseline.read(reading), model=self.model.read(reading))

    def draw(self, statistics: Sequence[Statistic]) -> Array:
        """Differences, as statistics × draws."""
        if not self.paired:
            return self.model.draw(statistics) - self.baseline.draw(statistics)
        unseen = np.maximum(self.baseline.unseen, self.model.unseen)
        columns = [self.model.truth, self.baseline.prediction, self.model.prediction]
        table = JointTable(columns, self.model.design, self.context, unseen)
        chunks = table.drawn(0, max(self.baseline.case_weight, self.model.case_weight))
        return np.hstack(
            [[each(model) - each(baseline) for each in statistics] for baseline, model in chunks]
        )

    def block(self, tables: range) -> "BlockPair":
        return BlockPair(self, self.baseline.block(tables), self.model.block(tables))

    def stack(self, counts: Array) -> "BlockPair":
        """A block of other tables than its own: those of many pairs like it."""
        cubes = counts.reshape(-1, 2, 2, 2)
        baseline, model = (self.model.stack(cubes.sum(axis=axis).reshape(-1, 4)) for axis in (3, 2))
        return BlockPair(self, baseline, model, Tally(counts, counts, counts))


@dataclass(frozen=True)
class BlockPair:
    """The same few classes of both samples."""

    pair: Pair
    baseline: Block
    model: Block
    stacked: Tally | None = None

    @property
    def tables(self) -> range:
        return self.model.tables

    @cached_in_parallel
    def joint(self) -> Tally:
        return self.stacked or self.pair.tally.part(self.tables)

    @property
    def has_unseen(self) -> Array:
        """For each table, whether its draws allow for a heavy case that the sample may have missed."""
        tallies = [self.joint] if self.pair.paired else [self.baseline.tally, self.model.tally]
        return np.asarray(np.hstack([each.unseen for each in tallies]).any(axis=1))

    @cached_in_parallel
    def drawn(self) -> tuple[Counts, Counts]:
        if not self.pair.paired:
            return self.baseline.drawn, self.model.drawn
        cube, context = self.joint.draws.reshape(2, 2, 2, *self.joint.draws.shape[1:]), self.pair.context
        baseline, model = cube[:, :, 0] + cube[:, :, 1], cube[:, 0] + cube[:, 1]
        return Counts.of([*baseline[0], *baseline[1]], context), Counts.of([*model[0], *model[1]], context)

    @property
    def draw_freedom(self) -> Array:
        return np.minimum(self.baseline.tally.draw_freedom, self.model.tally.draw_freedom)

"""One model's cases, or two models', as the estimators see them. Each costly step is done once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Generic, Literal, Self, TypeVar

import numpy as np

from cmreport.cores import cached_in_parallel
from cmreport.stats.base import Array, Counts, MetricContext
from cmreport.stats.counts.tally import Tally
from cmreport.stats.counts.totals import JointTable, Statistic, Totals
from cmreport.stats.design import Design
from cmreport.stats.scores.ranking import Ranking, row_blocks

Value = TypeVar("Value")
Reading = Literal["as_given", "missing_as_negative", "missing_as_positive", "parents"]
"""How a metric reads the answers. As given, a missing answer in a 2×2 table is the wrong one."""

_TABLES_PER_BLOCK = 25
_MOST_SCORES_KEPT_RANKED = 1_000_000
_RIGHT, _ALL = np.array([0.0, 0, 0, 1]), np.array([0.0, 0, 1, 1])


@dataclass(frozen=True)
class Sample(ABC):
    """One model's cases as named columns. What depends on their shape is in `shapes.py`."""

    columns: Mapping[str, Array]
    score_type: str
    """With `confidence`, a multiclass model has one score for each case: that of its answer."""
    design: Design
    context: MetricContext
    stream: int = 0
    """Which seeded draws it uses. Two independent samples must not use the same."""
    code_type: ClassVar[type] = bool
    memory: dict[object, Any] = field(default_factory=dict, init=False, repr=False)
    _rankings: dict[int | None, Ranking] = field(default_factory=dict, init=False, repr=False)

    def remember(self, key: object, work_out: Callable[[], Value]) -> Value:
        if key not in self.memory:
            self.memory[key] = work_out()
        return self.memory[key]

    @cached_in_parallel
    def truth(self) -> Array:
        return self._or_blank("truth")

    @cached_in_parallel
    def prediction(self) -> Array:
        return self._or_blank("prediction")

    def _or_blank(self, name: str) -> Array:
        """Without a truth, or answers, all cases fall in one row or column of a table. No metric that
        needs the column is then applied."""
        return self.columns[name] if name in self.columns else np.zeros(self.design.rows, self.code_type)

    @property
    def scores(self) -> Array | None:
        return self.columns.get("scores")

    @cached_in_parallel
    def offers(self) -> frozenset[str]:
        """Which of the needs of a metric it meets."""
        has_probabilities = self.scores is not None and self.score_type != "raw"
        return self.context.offers.union(self.columns, ["probabilities"] if has_probabilities else [])

    def with_columns(self, **columns: Array) -> Self:
        return replace(self, columns={**self.columns, **columns})

    def take(self, rows: Array) -> Self:
        columns = {name: column[rows] for name, column in self.columns.items()}
        return replace(self, columns=columns, design=self.design.take(rows))

    @abstractmethod
    def changes_when_read(self, reading: Reading) -> bool: ...

    def read(self, reading: Reading) -> "Sample":
        return self if reading == "as_given" else self.remember(reading, lambda: self._read(reading))

    @abstractmethod
    def _read(self, reading: Reading) -> "Sample": ...

    @cached_property
    def has_missing_scores(self) -> bool:
        if self.scores is not None and self.score_type == "confidence":
            # A case that was not answered has no confidence to lack.
            return not self.answered.any() or bool(np.isnan(self.scores[self.answered]).any())
        return self.scores is not None and bool(np.isnan(self.scores.min(initial=0)))

    @property
    @abstractmethod
    def answered(self) -> Array:
        """By row. A multilabel case needs an answer for every label."""

    @cached_property
    def has_missing_predictions(self) -> bool:
        return not self.answered.all()

    @cached_property
    def correct(self) -> Array:
        agrees = self.truth == self.prediction
        return agrees.all(axis=1) if agrees.ndim == 2 else agrees

    @cached_property
    def tally(self) -> Tally:
        return self.joint_tally()

    @property
    def unseen(self) -> Array:
        """`Tally.unseen`, which is all 0 without weights, so that nothing need be counted then."""
        return np.zeros((self.context.tables, 4)) if self.design.weight is None else self.tally.unseen

    def hit_tally(self, *hits: Array) -> Tally:
        """A table in which every case is a positive, so that the share of hits is its sensitivity."""
        return Tally.of_flags([[np.ones(self.design.rows, bool), *hits]], self.design, self.stream)

    def is_class(self, table: int) -> Array:
        return self.flags(self.truth, table)

    @abstractmethod
    def flags(self, column: Array, table: int) -> Array:
        """Whether each row of the truth, or of the answers, names this table's class."""

    @abstractmethod
    def joint_tally(self, *others: "Sample") -> Tally:
        """The table of the truth, then each other sample's answers, then this one's."""

    def distinguishing(self, column: Array) -> Iterator[Array]:
        """The column as vectors of numbers that the display order of the classes cannot change."""
        if column.ndim == 2:
            yield from (column[:, code] for code in self.context.by_name)
        else:
            yield column

    def over_scores(self, of_rows: Callable[[Array, Array, slice], Array]) -> Array:
        """A value for each row. `of_rows` gets a block of rows at a time, with its scores as float64."""
        scores = self.scores
        assert scores is not None
        blocks = row_blocks(scores)
        return np.concatenate([of_rows(self.truth[at], np.asarray(scores[at], float), at) for at in blocks])

    @property
    def tables_per_block(self) -> int:
        room = (
            _TABLES_PER_BLOCK if self.scores is None else _MOST_SCORES_KEPT_RANKED // max(self.design.rows, 1)
        )
        return min(max(room, 1), _TABLES_PER_BLOCK)

    def ranking(self, table: int | None) -> Ranking:
        """One class against the rest or, for None, every pair of case and class as one binary task.

        A ranking takes several times the memory of its scores, so of many only the last few are kept.
        """
        assert self.scores is not None
        if ranking := self._rankings.get(table):
            return ranking
        is_logit, has_room = self.score_type == "logit", self.scores.size <= _MOST_SCORES_KEPT_RANKED
        if table is None:
            truth = self.truth
            if truth.ndim == 1:
                truth = np.zeros_like(self.scores, bool)
                truth[np.arange(len(truth)), self.truth] = True
            ranking = Ranking(truth, self.scores, self.design, is_logit)
        else:
            scores = np.ascontiguousarray(
                self.scores if self.scores.ndim == 1 else self.scores[:, table], float
            )
            unseen = (
                (0.0, 0.0) if self.design.weight is None else self.unseen[table].reshape(2, 2).max(axis=1)
            )
            truth = np.ascontiguousarray(self.is_class(table))
            ranking = Ranking(truth, scores, self.design, is_logit, (unseen[0], unseen[1]))
        if has_room or table is not None:
            self._rankings[table] = ranking
        for old in [] if has_room else list(self._rankings)[: -self.tables_per_block]:
            self._rankings.pop(old, None)
        return ranking

    def shed_rankings(self) -> None:
        """Keep only what comparisons need of them."""
        self._rankings.pop(None, None)
        self.__dict__.pop("top_class_ranking", None)
        for ranking in list(self._rankings.values()):
            ranking.shed()

    @cached_property
    def top_class_ranking(self) -> Ranking:
        """The highest score, against whether its class is right. Among equals, the first by name."""
        assert self.scores is not None
        if self.scores.ndim == 1:
            rows = np.flatnonzero(self.answered)
            return Ranking(self.correct[rows], self.scores[rows].astype(float), self.design.take(rows))
        by_name, scores = self.context.by_name, self.scores
        top = np.concatenate(
            [by_name[scores[rows][:, by_name].argmax(axis=1)] for rows in row_blocks(scores)]
        )
        return Ranking(top == self.truth, scores[np.arange(len(top)), top].astype(float), self.design)

    @cached_property
    def table(self) -> JointTable:
        return JointTable([self.truth, self.prediction], self.design, self.context, self.unseen)

    @cached_property
    def totals(self) -> Totals:
        return self.table.observed()

    @cached_property
    def case_weight(self) -> float:
        """The weight of one effective case."""
        if self.design.weight is None and self.design.cluster is None:
            return 1.0
        return self.design.total() / float(self.hit_tally(self.correct).proportion_size(_RIGHT, _ALL)[0])

    def draw(self, statistics: Sequence[Statistic]) -> Array:
        """Statistics × draws. All are asked for together because the draws are too many to keep."""
        chunks = self.table.drawn(self.stream, self.case_weight)
        return np.hstack([[statistic(totals) for statistic in statistics] for (totals,) in chunks])

    def blocks(self, size: int = 0) -> Iterator["Block"]:
        """The classes a few at a time, so that their draws stay in the processor's cache."""
        size = size or _TABLES_PER_BLOCK
        for start in range(0, self.context.tables, size):
            yield Block(self, range(start, min(start + size, self.context.tables)))

    @property
    def whole(self) -> "Block":
        """For the estimators of an overall value, which have one result and no use for a table."""
        return Block(self, range(1))


@dataclass(frozen=True)
class Block:
    """A few of a sample's classes, each as a 2×2 table against the rest."""

    sample: Sample
    tables: range
    stacked: Tally | None = None
    """In place of the sample's classes: the tables of many samples like it."""

    @cached_in_parallel
    def tally(self) -> Tally:
        return self.stacked or self.sample.tally.part(slice(self.tables.start, self.tables.stop))

    @cached_in_parallel
    def counts(self) -> Counts:
        return as_counts(self.tally.weight.T, self.sample.context)

    @cached_in_parallel
    def drawn(self) -> Counts:
        return as_counts(self.tally.draws, self.sample.context)


Side = TypeVar("Side", Sample, Block)


@dataclass(frozen=True)
class Compared(Generic[Side]):
    """What a pair of samples and a pair of blocks have in common."""

    baseline: Side
    model: Side
    null: float
    """The difference, model minus baseline, that p-values test."""
    paired: bool
    """Whether the two hold the same cases in the same order."""


@dataclass(frozen=True)
class BlockPair(Compared[Block]):
    joint: Tally | None = None
    """None for independent samples."""

    @property
    def samples(self) -> "Pair":
        return Pair(self.baseline.sample, self.model.sample, self.null, self.paired)

    @property
    def has_unseen(self) -> Array:
        """For each table, whether its draws allow for a heavy case that the sample may have missed."""
        tallies = [self.baseline.tally, self.model.tally] if self.joint is None else [self.joint]
        return np.asarray(np.hstack([each.unseen for each in tallies]).any(axis=1))

    @property
    def tables(self) -> range:
        return self.model.tables

    @cached_in_parallel
    def drawn(self) -> tuple[Counts, Counts]:
        if self.joint is None:
            return self.baseline.drawn, self.model.drawn
        cube = self.joint.draws.reshape(2, 2, 2, *self.joint.draws.shape[1:])
        baseline, model = cube[:, :, 0] + cube[:, :, 1], cube[:, 0] + cube[:, 1]
        context = self.model.sample.context
        return as_counts([*baseline[0], *baseline[1]], context), as_counts([*model[0], *model[1]], context)

    @property
    def draw_freedom(self) -> Array:
        return np.minimum(self.baseline.tally.draw_freedom, self.model.tally.draw_freedom)


@dataclass(frozen=True)
class Pair(Compared[Sample]):
    """Two models' samples."""

    @property
    def whole(self) -> BlockPair:
        return BlockPair(self.baseline.whole, self.model.whole, self.null, self.paired)

    def read(self, reading: Reading) -> "Pair":
        return replace(self, baseline=self.baseline.read(reading), model=self.model.read(reading))

    @property
    def freedom(self) -> float:
        return min(self.baseline.design.freedom, self.model.design.freedom)

    def draw(self, statistics: Sequence[Statistic]) -> Array:
        """Differences, as statistics × draws."""
        if not self.paired:
            return self.model.draw(statistics) - self.baseline.draw(statistics)
        unseen = np.maximum(self.baseline.unseen, self.model.unseen)
        columns = [self.model.truth, self.baseline.prediction, self.model.prediction]
        table = JointTable(columns, self.model.design, self.model.context, unseen)
        chunks = table.drawn(0, max(self.baseline.case_weight, self.model.case_weight))
        return np.hstack(
            [[each(model) - each(baseline) for each in statistics] for baseline, model in chunks]
        )

    def blocks(self) -> Iterator[BlockPair]:
        joint = self.model.joint_tally(self.baseline) if self.paired else None
        size = min(self.baseline.tables_per_block, self.model.tables_per_block)
        for baseline, model in zip(self.baseline.blocks(size), self.model.blocks(size), strict=True):
            tables = slice(model.tables.start, model.tables.stop)
            yield BlockPair(baseline, model, self.null, self.paired, joint and joint.part(tables))


def as_counts(cells: Sequence[Array] | Array, context: MetricContext) -> Counts:
    tn, fp, fn, tp = cells
    return Counts(tn, fp, fn, tp, context)

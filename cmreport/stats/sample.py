"""One model's cases, or two models', as the estimators see them. Each costly step is done once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from cmreport.stats.base import MISSING, Array, Counts, Setting
from cmreport.stats.design import Design
from cmreport.stats.ranking import Linear, Ranking, dense_ranks
from cmreport.stats.tally import Tally
from cmreport.stats.totals import JointTable, Totals

Statistic = Callable[[Totals], Array]
Value = TypeVar("Value")
_TABLES_PER_BLOCK = 25
_MOST_SCORES_KEPT_RANKED = 2_000_000
_RIGHT, _ALL = np.array([0.0, 0, 0, 1]), np.array([0.0, 0, 1, 1])


@dataclass(frozen=True)
class Sample:
    """Binary: boolean columns. Multiclass: class codes. Multilabel: boolean cases × labels."""

    truth: Array
    prediction: Array
    scores: Array | None
    score_type: str
    design: Design
    setting: Setting
    stream: int = 0
    _cache: dict[object, Any] = field(default_factory=dict, init=False, repr=False)
    _rankings: dict[int | None, Ranking] = field(default_factory=dict, init=False, repr=False)

    def remember(self, key: object, work_out: Callable[[], Value]) -> Value:
        if key not in self._cache:
            self._cache[key] = work_out()
        return self._cache[key]

    def take(self, rows: Array) -> "Sample":
        scores = None if self.scores is None else self.scores[rows]
        design = self.design.take(rows)
        return replace(
            self, truth=self.truth[rows], prediction=self.prediction[rows], scores=scores, design=design
        )

    @cached_property
    def has_missing_scores(self) -> bool:
        return self.scores is not None and bool(np.isnan(self.scores).any())

    @cached_property
    def has_missing_predictions(self) -> bool:
        return self.setting.task == "multiclass" and bool((self.prediction == MISSING).any())

    @cached_property
    def correct(self) -> Array:
        agrees = self.truth == self.prediction
        return agrees.all(axis=1) if agrees.ndim == 2 else agrees

    @cached_property
    def tally(self) -> Tally:
        return _count([self.truth, self.prediction], self)

    def hit_tally(self, *hits: Array) -> Tally:
        """A table in which every case is a positive, so that the share of hits is its sensitivity."""
        return Tally.of_flags([[np.ones(self.design.rows, bool), *hits]], self.design, self.stream)

    def is_class(self, table: int) -> Array:
        if self.setting.task == "multiclass":
            return self.truth == table
        return self.truth if self.setting.task == "binary" else self.truth[:, table]

    def ranking(self, table: int | None) -> Ranking:
        """One class against the rest or, for None, every pair of case and class as one binary task.

        A ranking takes many times the memory of its scores, so of many only the last few are kept.
        """
        assert self.scores is not None
        if table in self._rankings:
            return self._rankings[table]
        if table is None:
            classes = self.setting.tables
            truth = self.truth if self.truth.ndim == 2 else self.truth[:, None] == np.arange(classes)
            truth, scores, design = truth.ravel(), self.scores.ravel(), self.design.repeated(classes)
        else:
            truth, design = self.is_class(table), self.design
            scores = self.scores if self.scores.ndim == 1 else np.ascontiguousarray(self.scores[:, table])
        ranks = self.remember(("ranks", table), lambda: dense_ranks(scores))
        ranking = Ranking.of(truth, scores, design, self.score_type == "logit", ranks)
        has_room = self.scores.size <= _MOST_SCORES_KEPT_RANKED
        if has_room or table is not None:
            self._rankings[table] = ranking
        if not has_room and len(self._rankings) > _TABLES_PER_BLOCK:
            del self._rankings[next(iter(self._rankings))]
        return ranking

    @property
    def pooled_ranking(self) -> Ranking:
        return self.ranking(None)

    @cached_property
    def top_class_ranking(self) -> Ranking:
        """The highest score, against whether its class is right. Among equals, the first by name."""
        assert self.scores is not None
        by_name = self.setting.by_name
        return Ranking.of(
            by_name[self.scores[:, by_name].argmax(axis=1)] == self.truth,
            self.scores.max(axis=1),
            self.design,
        )

    def linear(self, statistic: Callable[[Ranking], Linear], table: int) -> Linear:
        if self.has_missing_scores:
            return Linear(undefined="missing_scores")
        return self.ranking(table).linear(statistic)

    @cached_property
    def table(self) -> JointTable:
        return JointTable([self.truth, self.prediction], self.design, self.setting)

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

    def blocks(self) -> Iterator["Block"]:
        """The classes a few at a time, so that their draws stay in the processor's cache."""
        for start in range(0, self.setting.tables, _TABLES_PER_BLOCK):
            stop = min(start + _TABLES_PER_BLOCK, self.setting.tables)
            yield Block(self, range(start, stop), self.tally.part(slice(start, stop)))


@dataclass(frozen=True)
class Block:
    sample: Sample
    tables: range
    tally: Tally

    @cached_property
    def counts(self) -> Counts:
        return as_counts(self.tally.weight.T, self.sample.setting)

    @cached_property
    def drawn(self) -> Counts:
        return as_counts(self.tally.draws, self.sample.setting)


Side = TypeVar("Side", Sample, Block)


@dataclass(frozen=True)
class Two(Generic[Side]):
    baseline: Side
    model: Side
    null: float
    """The difference, model minus baseline, that p-values test."""


@dataclass(frozen=True)
class BlockPair(Two[Block]):
    joint: Tally | None
    """None for independent samples."""

    @cached_property
    def drawn(self) -> tuple[Counts, Counts]:
        if self.joint is None:
            return self.baseline.drawn, self.model.drawn
        cube = self.joint.draws.reshape(2, 2, 2, *self.joint.draws.shape[1:])
        baseline, model = cube[:, :, 0] + cube[:, :, 1], cube[:, 0] + cube[:, 1]
        setting = self.model.sample.setting
        return as_counts([*baseline[0], *baseline[1]], setting), as_counts([*model[0], *model[1]], setting)

    @property
    def draw_freedom(self) -> Array:
        return np.minimum(self.baseline.tally.draw_freedom, self.model.tally.draw_freedom)


@dataclass(frozen=True)
class Pair(Two[Sample]):
    """Two models. Paired ones hold the same cases in the same order."""

    paired: bool

    @property
    def _columns(self) -> list[Array]:
        return [self.model.truth, self.baseline.prediction, self.model.prediction]

    @property
    def freedom(self) -> float:
        return min(self.baseline.design.freedom, self.model.design.freedom)

    def draw(self, statistics: Sequence[Statistic]) -> Array:
        """Differences, as statistics × draws."""
        if not self.paired:
            return self.model.draw(statistics) - self.baseline.draw(statistics)
        table = JointTable(self._columns, self.model.design, self.model.setting)
        chunks = table.drawn(0, max(self.baseline.case_weight, self.model.case_weight))
        return np.hstack(
            [[each(model) - each(baseline) for each in statistics] for baseline, model in chunks]
        )

    def blocks(self) -> Iterator[BlockPair]:
        joint = _count(self._columns, self.model) if self.paired else None
        for baseline, model in zip(self.baseline.blocks(), self.model.blocks(), strict=True):
            tables = slice(model.tables.start, model.tables.stop)
            yield BlockPair(baseline, model, self.null, joint and joint.part(tables))


def as_counts(cells: Sequence[Array] | Array, setting: Setting) -> Counts:
    tn, fp, fn, tp = cells
    return Counts(tn, fp, fn, tp, setting)


def _count(columns: Sequence[Array], sample: Sample) -> Tally:
    setting = sample.setting
    if setting.task == "multiclass":
        return Tally.of_classes(columns, setting.tables, sample.design, sample.stream)
    tables = [columns] if setting.task == "binary" else zip(*(column.T for column in columns), strict=True)
    return Tally.of_flags(tables, sample.design, sample.stream)

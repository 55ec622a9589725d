"""One model's cases, as the estimators see them. Each costly step is done once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal, Self

import numpy as np

from cmreport.cores import cached_in_parallel
from cmreport.stats.base import Array, Counts, Memory, MetricContext
from cmreport.stats.counts.tally import Tally
from cmreport.stats.counts.totals import JointTable, Statistic, Totals
from cmreport.stats.design import Design
from cmreport.stats.scores.ranking import Ranking, row_blocks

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
    memory: Memory = field(default_factory=Memory, init=False, repr=False)
    _rankings: dict[int | None, Ranking] = field(default_factory=dict, init=False, repr=False)

    @property
    def samples(self) -> list["Sample"]:
        """So that the engine can treat it as it does a Pair."""
        return [self]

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
        return self if reading == "as_given" else self.memory.recall(reading, lambda: self._read(reading))

    @abstractmethod
    def _read(self, reading: Reading) -> "Sample": ...

    @cached_in_parallel
    def has_missing_scores(self) -> bool:
        if self.scores is not None and self.score_type == "confidence":
            # A case that was not answered has no confidence to lack.
            return not self.answered.any() or bool(np.isnan(self.scores[self.answered]).any())
        return self.scores is not None and bool(np.isnan(self.scores.min(initial=0)))

    @property
    @abstractmethod
    def answered(self) -> Array:
        """By row. A multilabel case needs an answer for every label."""

    @cached_in_parallel
    def has_missing_predictions(self) -> bool:
        return not self.answered.all()

    @cached_in_parallel
    def correct(self) -> Array:
        agrees = self.truth == self.prediction
        return agrees.all(axis=1) if agrees.ndim == 2 else agrees

    @cached_in_parallel
    def tally(self) -> Tally:
        return self.joint_tally()

    @cached_in_parallel
    def signature(self) -> bytes:
        """Its counts, in a form that can be ordered and that the display order of classes cannot change."""
        cases = self.tally.cases[slice(None) if self.context.has_one_table else self.context.by_name]
        return cases[cases[:, 1:].any(axis=1)].astype(np.int64).tobytes() + str(self.design.total(0)).encode()

    @property
    def unseen(self) -> Array:
        """`Tally.unseen`, which is all 0 without weights, so that nothing need be counted then."""
        return np.zeros((self.context.tables, 4)) if self.design.weight is None else self.tally.unseen

    @cached_in_parallel
    def unseen_by_truth(self) -> Array:
        """For each table, the heaviest of those among the negatives, and among the positives."""
        return self.unseen.reshape(-1, 2, 2).max(axis=2)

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
        blocks = row_blocks(*scores.shape)
        return np.concatenate([of_rows(self.truth[at], np.asarray(scores[at], float), at) for at in blocks])

    @property
    def tables_per_block(self) -> int:
        """As many as can stay ranked, and whose draws stay in the processor's cache."""
        room = (
            _TABLES_PER_BLOCK if self.scores is None else _MOST_SCORES_KEPT_RANKED // max(self.design.rows, 1)
        )
        return min(max(room, 1), _TABLES_PER_BLOCK)

    @property
    def keeps_all_rankings(self) -> bool:
        return self.scores is None or self.scores.size <= _MOST_SCORES_KEPT_RANKED

    def ranking(self, table: int | None) -> Ranking:
        """One class against the rest or, for None, every pair of case and class as one binary task.

        A ranking takes several times the memory of its scores, so of many only the last few are kept.
        """
        assert self.scores is not None
        if ranking := self._rankings.get(table):
            return ranking
        if table is None:
            truth, scores, unseen = self.truth, self.scores, np.zeros(2)
            if truth.ndim == 1:
                truth = np.zeros_like(scores, bool)
                truth[np.arange(len(truth)), self.truth] = True
        else:
            truth, unseen = np.ascontiguousarray(self.is_class(table)), self.unseen_by_truth[table]
            scores = np.ascontiguousarray(
                self.scores if self.scores.ndim == 1 else self.scores[:, table], float
            )
        ranking = Ranking(truth, scores, self.design, self.score_type == "logit", (unseen[0], unseen[1]))
        if self.keeps_all_rankings or table is not None:
            self._rankings[table] = ranking
        for old in [] if self.keeps_all_rankings else list(self._rankings)[: -self.tables_per_block]:
            self._rankings.pop(old, None)
        return ranking

    def shed_rankings(self) -> None:
        """Keep only what comparisons need of them."""
        self._rankings.pop(None, None)
        self.__dict__.pop("top_class_ranking", None)
        for ranking in list(self._rankings.values()):
            ranking.shed()

    @cached_in_parallel
    def top_class_ranking(self) -> Ranking:
        """The highest score, against whether its class is right. Among equals, the first by name."""
        assert self.scores is not None
        if self.scores.ndim == 1:
            rows = np.flatnonzero(self.answered)
            return Ranking(self.correct[rows], self.scores[rows].astype(float), self.design.take(rows))
        by_name, scores = self.context.by_name, self.scores
        top = np.concatenate(
            [by_name[scores[rows][:, by_name].argmax(axis=1)] for rows in row_blocks(*scores.shape)]
        )
        return Ranking(top == self.truth, scores[np.arange(len(top)), top].astype(float), self.design)

    @cached_in_parallel
    def table(self) -> JointTable:
        return JointTable([self.truth, self.prediction], self.design, self.context, self.unseen)

    @cached_in_parallel
    def totals(self) -> Totals:
        return self.table.observed()

    @cached_in_parallel
    def case_weight(self) -> float:
        """The weight of one effective case."""
        if self.design.weight is None and self.design.cluster is None:
            return 1.0
        return self.design.total() / float(self.hit_tally(self.correct).proportion_size(_RIGHT, _ALL)[0])

    def draw(self, statistics: Sequence[Statistic]) -> Array:
        """Statistics × draws. All are asked for together because the draws are too many to keep."""
        chunks = self.table.drawn(self.stream, self.case_weight)
        return np.hstack([[statistic(totals) for statistic in statistics] for (totals,) in chunks])

    def block(self, tables: range) -> "Block":
        return Block(self, tables)

    def stack(self, counts: Array) -> "Block":
        """A block of other tables than its own: those of many samples like it."""
        return Block(self, range(len(counts)), Tally(counts, counts, counts))


@dataclass(frozen=True)
class Block:
    """A few of a sample's classes, each as a 2×2 table against the rest. Overall values get just one."""

    sample: Sample
    tables: range
    stacked: Tally | None = None

    @cached_in_parallel
    def tally(self) -> Tally:
        return self.stacked or self.sample.tally.part(self.tables)

    @cached_in_parallel
    def counts(self) -> Counts:
        return Counts.of(self.tally.weight.T, self.sample.context)

    @cached_in_parallel
    def drawn(self) -> Counts:
        return Counts.of(self.tally.draws, self.sample.context)

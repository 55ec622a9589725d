"""All classes at once, for metrics such as kappa or a macro average: observed, and drawn."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cmreport.cores import cached_in_parallel
from cmreport.stats.base import MISSING, Array, Counts, Memory, MetricContext, ratio
from cmreport.stats.counts.patterns import class_patterns, label_patterns
from cmreport.stats.design import Design
from cmreport.stats.design.units import Units, pattern_units, pool_rare_units
from cmreport.stats.draws import DRAWS, MOST_KEPT_UNITS, generator, kept_gammas

_NUMBERS_PER_CHUNK, _KEPT_NUMBERS_PER_CHUNK = 100_000, 20_000
_NUDGE = 1e-6

OfCell = Callable[[Array, Array, MetricContext], Array]
"""A number for each cell of a multiclass matrix, from the class codes of its truth and of its answer."""


@dataclass(frozen=True)
class Totals:
    each: Counts
    """Every class against the rest, as classes × draws."""
    n: Array
    codes: Array
    """The class code of each row of `each`."""
    present: Array
    """Which of those classes the truth holds."""
    sum_of: Callable[[OfCell], Array]
    """Sums over the cases a number that depends on which class was taken for which."""
    _values: dict[object, Array] = field(default_factory=dict)

    def per_class(self, formula: Callable[[Counts], Array]) -> Array:
        """A formula for the classes that the truth holds, worked out once for all of its averages."""
        if formula not in self._values:
            values = formula(self.each)
            self._values[formula] = values if self.present.all() else values[self.present]
        return self._values[formula]

    def mean_of(self, of_cell: OfCell) -> Array:
        return ratio(self.sum_of(of_cell), self.n)

    def mean_by_chance(self, of_cell: OfCell) -> Array:
        """What `mean_of` would be if the same answers were dealt to the cases at random."""
        answers = self.each.predicted_positives
        answers = np.vstack([answers, np.maximum(self.n - answers.sum(axis=0), 0)])
        cells = np.broadcast_arrays(self.codes[:, None], np.append(self.codes, MISSING))
        by_truth = of_cell(cells[0], cells[1], self.each.context) @ answers
        return ratio(np.einsum("kd,kd->d", self.each.positives, by_truth), self.n**2)

    @cached_in_parallel
    def pooled(self) -> Counts:
        each = self.each
        return Counts.of([cell.sum(axis=0) for cell in (each.tn, each.fp, each.fn, each.tp)], each.context)


Statistic = Callable[[Totals], Array]


class JointTable:
    """All classes' counts for one or two models, from columns of the truth and then each model's answers.

    `unseen` is that of a model's `Tally`, or the greater of two.
    """

    def __init__(
        self, columns: Sequence[Array], design: Design, context: MetricContext, unseen: Array
    ) -> None:
        self._design, self._context = design, context
        if context.shape == "multilabel":
            self._rows = label_patterns(columns, context, unseen)
        else:
            self._rows = class_patterns(columns, design, context, unseen)
        self.pattern, self.patterns = self._rows.of_row, len(self._rows.prior)
        self._sums = [self._summing_matrix(column) for column in range(1, len(columns))]
        self._cases, self._weight, self._squares = design.sums_by(self.pattern, self.patterns)
        self._present = self._rows.indicators[0].T @ self._cases > 0
        self._memory = Memory()

    def _summing_matrix(self, column: int) -> Any:
        """It sums patterns into TP, FN and FP by class, all cases, and those that name every class."""
        from scipy import sparse

        truth, answer = self._rows.indicators[0], self._rows.indicators[column]
        names_all = np.zeros(self.patterns)
        hit = truth.multiply(answer)
        if self._context.missing_is_positive:
            names_all = (self._rows.codes[column] == MISSING).astype(float)
            hit = hit + sparse.diags_array(names_all) @ truth
        overall = sparse.csr_array(np.column_stack([np.ones(self.patterns), names_all]))
        return sparse.hstack([hit, truth - hit, answer - hit, overall]).T.tocsr()

    def _of_cells(self, of_cell: OfCell, model: int) -> Array:
        truth, *answers = self._rows.codes
        return self._memory.recall(
            (of_cell, model), lambda: of_cell(truth, answers[model], self._context).astype(float)
        )

    def _totals(self, sums: Array, weighed: Callable[[Array], Array], model: int = -1) -> Totals:
        """`weighed` sums a number that each pattern has."""
        tp, fn, fp = np.split(sums[:-2], 3)
        n, named_by_all = sums[-2:]
        if self._context.missing_is_positive:
            fp = fp + named_by_all
        tn = np.maximum(n - tp - fn - fp, 0)
        each = Counts(tn, fp, fn, tp, self._context)
        return Totals(
            each, n, self._rows.classes, self._present, lambda of: weighed(self._of_cells(of, model))
        )

    def with_weights(self, weight: Array) -> Totals:
        """The last model's totals, for patterns × draws."""
        return self._totals(self._sums[-1] @ weight, lambda values: values @ weight)

    def observed(self) -> Totals:
        """The last model's totals. What no case fills is exactly 0, whatever the rounding of weights."""
        totals, cases = (self.with_weights(mass[:, None]) for mass in (self._weight, self._cases))
        for cell in ("tn", "fp", "fn"):
            getattr(totals.each, cell)[getattr(cases.each, cell) == 0] = 0
        return totals

    def slopes(self, statistics: Sequence[Statistic]) -> Array:
        """Statistics × patterns: the derivative of each with respect to the weight of each pattern."""
        matrix, seen = self._sums[-1].tocsc(), np.flatnonzero(self._cases)
        sums, nudge = matrix @ self._weight[:, None], _NUDGE * self._weight[seen].min()
        nudge = max(nudge, 1e-9 * self._weight.sum())
        totals = self.with_weights(self._weight[:, None])
        values = np.array([each(totals) for each in statistics])
        slopes = np.zeros((len(statistics), self.patterns))
        for chunk in np.array_split(seen, -(-len(seen) // self._chunk)):

            def weighed(of_pattern: Array, chunk: Array = chunk) -> Array:
                return of_pattern @ self._weight + nudge * of_pattern[chunk]

            nudged = self._totals(sums + nudge * matrix[:, chunk].toarray(), weighed)
            slopes[:, chunk] = (np.array([each(nudged) for each in statistics]) - values) / nudge
        return slopes

    @property
    def _chunk(self) -> int:
        return int(np.clip(_NUMBERS_PER_CHUNK // len(self._present), 16, 500))

    def drawn(self, stream: int, case_weight: float) -> Iterator[list[Totals]]:
        """Each model's totals for a chunk of draws at a time. The prior's cases weigh `case_weight`."""
        units = self._units(case_weight)
        if len(heavy := self._rows.heavy):
            units = units.with_prior(heavy[:, 0].astype(np.intp), heavy[:, 1], heavy[:, 2])
        sums = [(matrix @ units.contents.T).tocsr() for matrix in self._sums]
        rng = generator(stream)
        is_kept = self._is_plain_matrix and len(units.shapes) <= MOST_KEPT_UNITS and not units.pools
        kept = kept_gammas(stream, units.shapes) if is_kept else None
        # Kept draws are the same in chunks of any size, and longer ones need fewer calls.
        chunk = (
            self._chunk if kept is None else max(_KEPT_NUMBERS_PER_CHUNK // len(self._present), self._chunk)
        )
        for start in range(0, DRAWS, chunk):
            if kept is None:
                drawn = units.weights(rng, min(chunk, DRAWS - start))
            else:
                drawn = np.array([row[start : start + chunk] for row in kept])

            def weighed(of_pattern: Array, drawn: Array = drawn) -> Array:
                return (units.contents @ of_pattern) @ drawn

            yield [self._totals(matrix @ drawn, weighed, model) for model, matrix in enumerate(sums)]

    @property
    def _is_plain_matrix(self) -> bool:
        return self._context.shape == "multiclass" and self._design.is_independent

    def _units(self, case_weight: float) -> Units:
        from scipy import sparse

        prior = self._rows.prior
        if self._is_plain_matrix:
            # Without weights, a cell's shape is its count plus the prior. With them, its count is rescaled
            # to the effective size, or further if its own cases are heavier.
            used = np.flatnonzero(self._weight + prior)
            mean = (self._weight + prior * case_weight)[used]
            variance = np.maximum(self._squares, self._weight * case_weight) + prior * case_weight**2
            shapes = np.round(mean**2 / variance[used], 9)
            contents = sparse.csr_array(
                (mean / shapes, (np.arange(len(used)), used)), (len(used), len(prior))
            )
            return pool_rare_units(contents, shapes)
        in_prior, weight = np.flatnonzero(prior), np.full(self.patterns, case_weight)
        if self._design.stratum is not None and self._context.shape == "multiclass":
            # A class that was sampled more than its share has light cases, and so a light prior.
            for column in self._rows.indicators:
                of_class = ratio(column.T @ self._weight, column.T @ self._cases)
                weight = np.fmin(weight, column @ of_class + np.where(column.sum(axis=1), 0, np.inf))
        units = pattern_units(self.pattern, self.patterns, self._design)
        return units.with_prior(in_prior, prior[in_prior], weight[in_prior])

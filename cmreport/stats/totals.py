"""All classes at once, for metrics such as kappa or a macro average: observed, and drawn."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from cmreport.stats.base import MISSING, Array, Counts, Setting
from cmreport.stats.design import Design
from cmreport.stats.draws import (
    DRAWS,
    MOST_KEPT_UNITS,
    Units,
    cluster_contents,
    generator,
    kept_gammas,
    merge_units,
    pool_rare_units,
)

_NUMBERS_PER_CHUNK = 100_000


@dataclass(frozen=True)
class Totals:
    each: Counts
    """Every class against the rest, as classes × draws."""
    n: Array
    cost: Array
    present: Array
    """Which classes the truth holds."""
    _values: dict[object, Array] = field(default_factory=dict)

    def per_class(self, formula: Callable[[Counts], Array]) -> Array:
        """A formula for the classes that the truth holds, worked out once for all of its averages."""
        if formula not in self._values:
            values = formula(self.each)
            self._values[formula] = values if self.present.all() else values[self.present]
        return self._values[formula]

    @cached_property
    def pooled(self) -> Counts:
        each = self.each
        tn, fp, fn, tp = (cell.sum(axis=0) for cell in (each.tn, each.fp, each.fn, each.tp))
        return Counts(tn, fp, fn, tp, each.setting)


class JointTable:
    """The distinct rows of the truth and one or two models' answers, with the prior's rows among them."""

    def __init__(self, columns: Sequence[Array], design: Design, setting: Setting) -> None:
        self._design, self._setting = design, setting
        build = _label_rows if setting.task == "multilabel" else _class_rows
        self._pattern, self._prior, indicators, costs = build(columns, setting)
        truth, *answers = indicators
        self._sums = [_summing_matrix(truth, *answer) for answer in zip(answers, costs, strict=True)]
        self._cases, self._weight, self._squares = design.sums_by(self._pattern, len(self._prior))
        self._present = truth.T @ self._cases > 0

    def observed(self) -> Totals:
        """The last model's totals. What no case fills is exactly 0, whatever the rounding of weights."""
        totals, cases = (self._totals(self._sums[-1] @ mass[:, None]) for mass in (self._weight, self._cases))
        for cell in ("tn", "fp", "fn"):
            getattr(totals.each, cell)[getattr(cases.each, cell) == 0] = 0
        return totals

    def drawn(self, stream: int, case_weight: float) -> Iterator[list[Totals]]:
        """Each model's totals for a chunk of draws at a time. The prior's cases weigh `case_weight`."""
        units = self._units(case_weight)
        sums = [(matrix @ units.contents.T).tocsr() for matrix in self._sums]
        rng = generator(stream)
        is_matrix = self._setting.task == "multiclass" and self._design.cluster is None
        is_kept = is_matrix and len(units.shapes) <= MOST_KEPT_UNITS and not units.pools
        kept = kept_gammas(stream, units.shapes) if is_kept else None
        chunk = int(np.clip(_NUMBERS_PER_CHUNK // len(self._present), 16, 500))
        for start in range(0, DRAWS, chunk):
            if kept is None:
                drawn = units.weights(rng, min(chunk, DRAWS - start))
            else:
                drawn = np.ascontiguousarray(kept[:, start : start + chunk])
            yield [self._totals(matrix @ drawn) for matrix in sums]

    def _units(self, case_weight: float) -> Units:
        from scipy import sparse

        design, rows = self._design, len(self._prior)
        if design.cluster is None and self._setting.task == "multiclass":
            # Without weights, a cell's shape is its count plus the prior. With them, its count is rescaled
            # to the effective size, or further if its own cases are heavier.
            mean = self._weight + self._prior * case_weight
            variance = np.maximum(self._squares, self._weight * case_weight) + self._prior * case_weight**2
            shapes = np.round(mean**2 / variance, 9)
            return pool_rare_units(sparse.diags_array(mean / shapes, format="csr"), shapes)
        identity = sparse.eye_array(rows, format="csr")
        if design.cluster is not None:
            units = merge_units(cluster_contents(self._pattern, rows, design))
        else:
            seen = np.flatnonzero(self._cases)
            weight, squares = self._weight[seen], self._squares[seen]
            repeats = np.maximum(np.round(weight**2 / squares), 1)
            units = pool_rare_units(sparse.diags_array(weight / repeats) @ identity[seen], repeats)
        in_prior = np.flatnonzero(self._prior)
        return units._replace(
            contents=sparse.vstack([units.contents, identity[in_prior] * case_weight], "csr"),
            shapes=np.concatenate([units.shapes, self._prior[in_prior]]),
        )

    def _totals(self, sums: Array) -> Totals:
        tp, fn, fp = np.split(sums[:-2], 3)
        n, cost = sums[-2:]
        tn = np.maximum(n - tp - fn - fp, 0)
        return Totals(Counts(tn, fp, fn, tp, self._setting), n, cost, self._present)


def _summing_matrix(truth: Any, answer: Any, cost: Array) -> Any:
    """The matrix that turns rows' weights into TP, FN and FP by class, then all cases and their cost."""
    from scipy import sparse

    hit = truth.multiply(answer)
    overall = sparse.csr_array(np.column_stack([np.ones(len(cost)), cost]))
    return sparse.hstack([hit, truth - hit, answer - hit, overall]).T.tocsr()


def _class_rows(columns: Sequence[Array], setting: Setting) -> tuple[Array, Array, list[Any], list[Array]]:
    """Each case's row, each row's prior, and by column each row's classes and costs."""
    from scipy import sparse

    used = np.zeros(len(setting.classes) + 1, bool)
    for column in columns:
        used[column] = True
    if used[:-1].sum() < 2:
        used[setting.by_name[:2]] = True
    code_of = np.append(setting.by_name[used[setting.by_name]], MISSING)
    classes = len(code_of) - 1
    rank_of = np.zeros(len(used), np.int64)
    rank_of[code_of] = np.arange(classes + 1)

    # For each class, each way to be right or wrong, where wrong means the next class by name.
    truth, *wrong = np.indices((classes, *[2] * (len(columns) - 1))).reshape(len(columns), -1)
    prior_rows = [truth, *((truth + step) % classes for step in wrong)]
    shape = (classes + 1,) * len(columns)
    keys = [
        np.ravel_multi_index(rows, shape) for rows in ([rank_of[column] for column in columns], prior_rows)
    ]
    distinct = np.union1d(*keys)
    prior = np.bincount(distinct.searchsorted(keys[1]), minlength=len(distinct)) * 2 / len(truth)

    ranks = np.unravel_index(distinct, shape)
    one_hot = sparse.eye_array(classes + 1, classes, format="csr")
    costs = [np.zeros(len(distinct))] * (len(columns) - 1)
    if setting.costs is not None:
        costs = [np.vectorize(setting.cost)(code_of[ranks[0]], code_of[answer]) for answer in ranks[1:]]
    return distinct.searchsorted(keys[0]), prior, [one_hot[rank] for rank in ranks], costs


def _label_rows(columns: Sequence[Array], setting: Setting) -> tuple[Array, Array, list[Any], list[Array]]:
    """As `_class_rows`, for cases with any number of labels."""
    from scipy import sparse

    labels = len(setting.classes)
    packed = np.packbits(np.hstack([column[:, setting.by_name] for column in columns]), axis=1)
    keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
    _, first, pattern = np.unique(keys, return_index=True, return_inverse=True)

    # The prior's cases have one label each, in each cell of its table but the last; one more has none.
    cells = np.indices((2,) * len(columns)).reshape(len(columns), -1)[:, 1:]
    indicators = [
        sparse.vstack(
            [
                sparse.csr_array(column[first][:, setting.by_name]),
                sparse.kron(bits[:, None], sparse.eye_array(labels)),
                sparse.csr_array((1, labels)),
            ],
            "csr",
            float,
        )
        for column, bits in zip(columns, cells, strict=True)
    ]
    share = 2 / 2 ** len(columns)
    prior = np.concatenate(
        [np.zeros(len(first)), np.full(cells.shape[1] * labels, share / labels**0.5), [share]]
    )
    return pattern, prior, indicators, [np.zeros(len(prior))] * (len(columns) - 1)

"""A sample's patterns: its distinct rows of truth and answers, and those that hold the prior."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from cmreport.stats.base import MISSING, Array, MetricContext
from cmreport.stats.design import Design

_FALSE_ALARM, _MISS = 1, 2


class Patterns(NamedTuple):
    of_row: Array
    prior: Array
    """The prior's cases in each."""
    indicators: list[Any]
    """For each column, a sparse matrix of patterns × classes."""
    classes: Array
    """The class code of each column of those."""
    codes: list[Array]
    """Multiclass: for each column, each pattern's class code."""
    heavy: Array
    """Rows of a pattern, a shape and a weight, for the errors that heavy, thin cells may hide."""


def _unseen_errors(unseen: Array, models: int) -> Iterator[tuple[int, int, int, float, float]]:
    """Each heavy, thin error as its kind, its class, the model that makes it, a shape and a weight.

    The errors that several classes may hide will not all be at their worst, so they share the prior.
    """
    for kind in (_FALSE_ALARM, _MISS):
        classes = np.flatnonzero(unseen[:, kind])
        for code, model in product(classes.tolist(), range(models)):
            yield kind, code, model, 1 / models / len(classes) ** 0.5, unseen[code, kind]


def class_patterns(
    columns: Sequence[Array], design: Design, context: MetricContext, unseen: Array
) -> Patterns:
    from scipy import sparse

    used = np.zeros(len(context.classes) + 1, bool)
    for column in columns:
        used[column] = True
    if used[:-1].sum() < 2:
        used[context.by_name[:2]] = True
    code_of = np.append(context.by_name[used[context.by_name]], MISSING)
    classes, models = len(code_of) - 1, len(columns) - 1
    rank_of = np.zeros(len(used), np.int64)
    rank_of[code_of] = np.arange(classes + 1)
    rows = [rank_of[column] for column in columns]

    # For each class, each way to be right or wrong, where wrong means the next class by name.
    truth, *wrong = np.indices((classes, *[2] * models)).reshape(len(columns), -1)
    prior_rows = [truth, *((truth + step) % classes for step in wrong)]

    # An unseen error is one between its class and the largest other class.
    errors = list(_unseen_errors(unseen[code_of[:-1]], models)) if classes > 1 else []
    heavy_rows = np.zeros((len(columns), len(errors)), np.int64)
    largest = np.argsort(-design.sum_by(rows[0], classes), kind="stable")
    for place, (kind, rank, model, _, _) in enumerate(errors):
        other = largest[int(largest[0] == rank)]
        heavy_rows[:, place], heavy_rows[1 + model, place] = (rank, other) if kind == _MISS else (other, rank)

    shape = (classes + 1,) * len(columns)
    keys = [np.ravel_multi_index(tuple(each), shape) for each in (rows, prior_rows, heavy_rows)]
    distinct = np.unique(np.concatenate(keys))
    of_row, in_prior, in_heavy = map(distinct.searchsorted, keys)
    ranks = np.unravel_index(distinct, shape)
    one_hot = sparse.eye_array(classes + 1, classes, format="csr")
    return Patterns(
        of_row.astype(np.min_scalar_type(-len(distinct))),
        np.bincount(in_prior, minlength=len(distinct)) * 2 / len(truth),
        [one_hot[rank] for rank in ranks],
        code_of[:-1],
        [code_of[rank] for rank in ranks],
        np.array([(pattern, *error[3:]) for pattern, error in zip(in_heavy, errors, strict=True)]),
    )


def label_patterns(columns: Sequence[Array], context: MetricContext, unseen: Array) -> Patterns:
    from scipy import sparse

    labels = len(context.classes)
    packed = np.packbits(np.hstack([column[:, context.by_name] for column in columns]), axis=1)
    keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
    _, first, pattern = np.unique(keys, return_index=True, return_inverse=True)

    # The prior's cases have one label each, in each cell of its table but the last; one more has none.
    cells = np.indices((2,) * len(columns)).reshape(len(columns), -1)[:, 1:]
    indicators = [
        sparse.vstack(
            [
                sparse.csr_array(column[first][:, context.by_name]),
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
    heavy, models = [], len(columns) - 1
    for kind, label, model, shape, weight in _unseen_errors(unseen[context.by_name], models):
        cell = (2 ** len(columns) - 1 if kind == _MISS else 0) ^ (1 << (models - 1 - model))
        heavy.append((len(first) + (cell - 1) * labels + label, shape, weight))
    return Patterns(pattern, prior, indicators, context.by_name, [], np.array(heavy))

"""Chooses the cases that are most worth labelling: a random sample within each pattern of answers."""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

import numpy as np

from cmreport.analysis.models.estimating import answer_patterns
from cmreport.analysis.models.measured import MeasuredModel
from cmreport.cases import Cases
from cmreport.errors import FaultCode, quoted
from cmreport.stats.base import Array, is_same
from cmreport.stats.uncertainty.intervals import critical

FEWEST_PER_STRATUM = 2


class LabellingPlan(NamedTuple):
    cases: Cases
    """The chosen ones, in random order."""
    classes: Sequence[str]
    strata: Array
    """Of each of those."""
    sizes: Array
    """Of each stratum, among all cases."""
    accuracy_margin: float
    difference_margin: float | None
    """Both are the most that an interval is likely to reach on either side."""


def plan_labelling(models: Sequence[MeasuredModel], size: int, seed: int) -> LabellingPlan:
    first = models[0]
    for model in models[1:]:
        if model.cases.frame != first.cases.frame or not is_same(model.cases.places, first.cases.places):
            raise FaultCode.MISMATCHED_CASES.error(
                f"{quoted(model.name)} and {quoted(first.name)} do not answer the same cases, so one sample "
                "cannot serve both. Give them the same ids, or set `missing_prediction: wrong`."
            )
    if size > first.cases.design.rows:
        raise FaultCode.BAD_OPTION.error(f"--size: there are only {first.cases.design.rows:,} cases.")
    answers = np.array([model.cases.prediction for model in models])
    stratum = answer_patterns(answers, size)
    sizes = np.bincount(stratum)
    if size < (least := int(np.minimum(sizes, FEWEST_PER_STRATUM).sum())):
        raise FaultCode.BAD_OPTION.error(
            f"--size: the {len(sizes)} kinds of answer need at least {least} cases."
        )
    is_disputed = np.bincount(stratum, (answers != answers[0]).any(axis=0)) > 0
    shares, rng = _shares(sizes, is_disputed, size), np.random.default_rng(seed)
    chosen = [
        rng.choice(np.flatnonzero(stratum == each), count, replace=False) for each, count in enumerate(shares)
    ]
    rows = rng.permutation(np.concatenate(chosen))
    # A share of right answers has a variance of at most 1/4, and a difference of two at most 1.
    parts, z = (sizes / sizes.sum()) ** 2 / shares, float(critical(first.context.level))
    difference = z * sqrt(parts @ is_disputed) if len(models) > 1 else None
    accuracy = z * sqrt(parts.sum() / 4)
    return LabellingPlan(
        first.cases.take(rows), first.context.classes, stratum[rows], sizes, accuracy, difference
    )


def _shares(sizes: Array, is_disputed: Array, total: int) -> Array:
    """In proportion to the square root of each size, which favours rare patterns, such as disagreements.

    Agreement and disagreement get their shares first, so that neither gains by being split into more strata.
    """
    side, roots = is_disputed.astype(np.intp), np.sqrt(sizes)
    claims = np.sqrt(np.bincount(side, sizes))[side] * roots / np.bincount(side, roots)[side]
    shares = np.minimum(sizes, FEWEST_PER_STRATUM)
    for _ in range(total - shares.sum()):
        shares[np.where(shares < sizes, claims / (shares + 0.5), 0).argmax()] += 1
    return shares

"""Many binary samples, or pairs, at once. The results are the engine's, in a fraction of the time.

A table of four counts costs far less than the calls that handle it, so the tables of a thousand groups or
models are stacked, and go through the estimators together as the classes of one model do.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from math import isnan
from typing import Any, Literal

import numpy as np

from cmreport.cores import map_on_cores
from cmreport.stats.base import Array, Difference, Estimate
from cmreport.stats.counts.tally import Tally
from cmreport.stats.engine import compare, is_swapped, measure, tidy_difference, tidy_estimate
from cmreport.stats.estimators.of_tables import Drawn
from cmreport.stats.metrics.declaration import Key, Metric
from cmreport.stats.sample import Block, BlockPair, Pair, Sample

_TABLES_IN_CLOSED_FORM, _TABLES_DRAWN = 500, 24
"""The tables in one stack. The draws of more overflow the cache; with fewer, threads wait on each other."""


def _can_stack(sample: Sample) -> bool:
    design, context = sample.design, sample.context
    is_plain = design.known and design.weight is None and design.is_independent
    return is_plain and context.has_one_table and not (context.resamples or sample.has_missing_predictions)


def _not_of_counts(metrics: Sequence[Metric]) -> list[Metric]:
    return [metric for metric in metrics if not metric.count_formula]


def _tally(counts: Array) -> Tally:
    return Tally(counts, counts, counts)


def _block(sample: Sample, counts: Array) -> Block:
    return Block(sample, range(len(counts)), _tally(counts))


def _block_pair(sample: Sample, joint: Array) -> BlockPair:
    cubes = joint.reshape(-1, 2, 2, 2)
    before, after = (_block(sample, cubes.sum(axis=axis).reshape(-1, 4)) for axis in (3, 2))
    return BlockPair(before, after, 0.0, True, _tally(joint))


def _in_order(metrics: Sequence[Metric], found: list[dict[Key, Any]]) -> list[dict[Key, Any]]:
    keys = [(metric.key, None) for metric in metrics]
    return [{key: own[key] for key in keys if key in own} for own in found]


def _by_metric(
    metrics: Sequence[Metric],
    counts: Array,
    block_of: Callable[[Array], Any],
    work: Literal["estimate_all", "compare_all"],
) -> Iterator[tuple[Metric, list[Any]]]:
    """Each metric of counts, with its result for every table. Small groups often have equal tables."""
    distinct, places = np.unique(counts, axis=0, return_inverse=True)
    estimators = {metric: metric.per_class for metric in metrics if metric.per_class and metric.count_formula}
    drawn = [metric for metric, each in estimators.items() if each.needs_draws(work == "compare_all")]
    closed = [metric for metric in estimators if metric not in drawn]

    def run(alike: list[Metric], stack: Array) -> Sequence[Sequence[Any]]:
        return getattr(Drawn, work)([estimators[metric] for metric in alike], block_of(stack))

    for alike, size in ((closed, _TABLES_IN_CLOSED_FORM), (drawn, _TABLES_DRAWN)):
        stacks = np.split(distinct, range(size, len(distinct), size)) if alike else []
        found = map_on_cores(partial(run, alike), stacks, alike is drawn and len(stacks) > 1)
        for metric, parts in zip(alike, zip(*found, strict=True), strict=True):
            column = list(chain.from_iterable(parts))
            yield metric, [column[place] for place in places.ravel().tolist()]


def measure_all(
    samples: Sequence[Sample], metrics: Sequence[Metric], by_class: bool
) -> list[dict[Key, Estimate]]:
    """`measure` for each of these samples, which share a context."""
    if len(samples) < 2:
        return [measure(sample, metrics, by_class) for sample in samples]
    is_stacked = all(map(_can_stack, samples))
    others, found = _not_of_counts(metrics) if is_stacked else metrics, []
    for sample in samples:
        found.append(measure(sample, others, by_class) if others else {})
        sample.shed_rankings()
    if not is_stacked:
        return found
    counts = np.concatenate([sample.tally.cases for sample in samples])
    for metric, column in _by_metric(metrics, counts, partial(_block, samples[0]), "estimate_all"):
        for own, estimate in zip(found, column, strict=True):
            own[metric.key, None] = tidy_estimate(estimate, metric, True)
    return _in_order(metrics, found)


def compare_all(
    pairs: Sequence[Pair], metrics: Sequence[Metric], by_class: bool, tie_breaks: Sequence[bool]
) -> list[dict[Key, Difference]]:
    """`compare` for each of these pairs, which share a context."""
    is_stacked = len(pairs) > 1 and all(
        each.paired and not each.null and _can_stack(each.baseline) and _can_stack(each.model)
        for each in pairs
    )
    others = _not_of_counts(metrics) if is_stacked else metrics
    found = [
        compare(pair, others, by_class, tie) if others else {}
        for pair, tie in zip(pairs, tie_breaks, strict=True)
    ]
    if not is_stacked:
        return found
    swaps = list(map(is_swapped, pairs, tie_breaks))
    counts = np.array(list(map(_joint_counts, pairs, swaps)))
    for metric, column in _by_metric(metrics, counts, partial(_block_pair, pairs[0].model), "compare_all"):
        for own, each, swap in zip(found, column, swaps, strict=True):
            if not isnan(each.value):
                own[metric.key, None] = tidy_difference(each.mirrored() if swap else each, metric, True)
    return _in_order(metrics, found)


def _joint_counts(pair: Pair, swap: bool) -> Array:
    first, second = (pair.model, pair.baseline) if swap else (pair.baseline, pair.model)
    cell = (second.truth.astype(np.int8) * 2 + first.prediction) * 2 + second.prediction
    return second.design.sum_by(cell, 8)

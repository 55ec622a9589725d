"""Samples that are measured together get just what each would get alone."""

import numpy as np
import pytest

from cmreport.stats.base import MetricContext
from cmreport.stats.batches import can_stack
from cmreport.stats.design import Design
from cmreport.stats.engine import compare, compare_all, measure, measure_all
from cmreport.stats.pair import Pair
from tests.stats.samples import applicable, random_models, sample_of


def binary_pairs(counted):
    """From one case up, so that many values are undefined and many tables equal. They fill two stacks."""
    rng, context = np.random.default_rng(0), MetricContext(costs={(1, 0): 5}, target_prevalence=0.1)
    for place, size in enumerate([1, 2, 2, 3, 3, 5, 8, 20, *range(30, 52), 200, 200]):
        truth, design = rng.random(size) < 0.4, Design(size, rng.integers(1, 4, size) if counted else None)
        scores = (truth + rng.random((2, size)) * 2) / 3
        samples = (sample_of(truth, each > 0.5, each, "probability", design, context) for each in scores)
        yield Pair(*samples, 0, True, tie_break=place % 2 == 0)


def pairs_of_classes(task):
    baseline, model = random_models(task)[:2]
    for rows in map(np.arange, (2, 9, 60)):
        yield Pair(baseline.take(rows), model.take(rows), 0, True)


def assert_alike(together, alone):
    for first, second in zip(together, alone, strict=True):
        assert list(first) == list(second)
        for key, found in first.items():
            assert list(found) == pytest.approx(list(second[key]), nan_ok=True), key


@pytest.mark.parametrize(
    ("pairs", "kind"),
    [
        (binary_pairs, False),
        (binary_pairs, True),
        (pairs_of_classes, "multiclass"),
        (pairs_of_classes, "multilabel"),
    ],
)
def test_together_as_alone(pairs, kind):
    compared = list(pairs(kind))
    assert all(map(can_stack, compared))
    samples = [pair.model for pair in compared]
    # AUC stands for the metrics of scores, which are not stacked and must keep their place among the others.
    metrics = [each for each in applicable(samples[0]) if not each.uses_scores or each.key == "auc"]
    assert_alike(measure_all(samples, metrics, True), [measure(each, metrics) for each in samples])
    assert_alike(compare_all(compared, metrics, True), [compare(pair, metrics) for pair in compared])

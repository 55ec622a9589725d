"""Samples that are measured together get just what each would get alone."""

import numpy as np
import pytest

from cmreport.stats.base import MetricContext
from cmreport.stats.batches import compare_all, measure_all
from cmreport.stats.design import Design
from cmreport.stats.engine import compare, measure
from cmreport.stats.sample import Pair
from tests.stats.samples import applicable, sample_of


def pairs(counted):
    """From one case up, so that many values are undefined and many tables equal. They fill three stacks."""
    rng, context = np.random.default_rng(0), MetricContext(costs={(1, 0): 5}, target_prevalence=0.1)
    for size in [1, 2, 2, 3, 3, 5, 8, 20, *range(30, 80), 200, 200]:
        truth, design = rng.random(size) < 0.4, Design(size, rng.integers(1, 4, size) if counted else None)
        scores = (truth + rng.random((2, size)) * 2) / 3
        yield Pair(
            *(sample_of(truth, each > 0.5, each, "probability", design, context) for each in scores), 0, True
        )


def assert_alike(together, alone):
    for first, second in zip(together, alone, strict=True):
        assert list(first) == list(second)
        for key, found in first.items():
            assert list(found) == pytest.approx(list(second[key]), nan_ok=True), key


@pytest.mark.parametrize("counted", [False, True])
def test_together_as_alone(counted):
    compared = list(pairs(counted))
    samples, ties = [pair.model for pair in compared], [place % 2 == 0 for place in range(len(compared))]
    metrics = applicable(samples[0])
    assert_alike(measure_all(samples, metrics, True), [measure(each, metrics) for each in samples])
    alone = [compare(pair, metrics, True, tie) for pair, tie in zip(compared, ties, strict=True)]
    assert_alike(compare_all(compared, metrics, True, ties), alone)

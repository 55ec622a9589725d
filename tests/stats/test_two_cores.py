"""What saves time or memory on large inputs changes no result."""

from dataclasses import replace

import numpy as np
import pytest

from cmreport import cores
from cmreport.stats import engine
from cmreport.stats.design import Design
from cmreport.stats.pair import Pair
from cmreport.stats.scores import calibration, ranking
from tests.stats.samples import applicable, random_models

every_design = pytest.mark.parametrize("design", ["plain", "weights"])


@pytest.mark.parametrize("size", [0, 1, 2, 3, 1001])
def test_sorting_in_halves_sorts(size, monkeypatch):
    monkeypatch.setattr(cores, "MANY_ROWS", 1)
    values = np.random.default_rng(size).integers(50, size=size)
    expected = sorted(values.tolist())
    cores.sort_on_cores(values)
    assert values.tolist() == expected


def compared(baseline, model):
    metrics = [each for each in applicable(model) if each.uses_scores]
    return engine.measure(model, metrics), engine.compare(Pair(baseline, model, 0.0, True), metrics)


@every_design
@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_a_sample_that_shed_its_rankings_compares_as_a_fresh_one(task, design):
    models = random_models(task, design=design)[:2]
    expected = compared(*map(replace, models))
    for each in models:
        engine.measure(each, applicable(each))
        each.shed_rankings()
    np.testing.assert_equal(compared(*models), expected)


@every_design
def test_blocks_on_two_cores_give_what_one_core_does(design, monkeypatch):
    for module in (ranking, calibration):
        monkeypatch.setattr(module, "SCORES_PER_BLOCK", 256)
    models = random_models("binary", cases=3001, design=design)[:2]
    expected = compared(*map(replace, models))
    for module in (ranking, cores):
        monkeypatch.setattr(module, "MANY_ROWS", 1)
    np.testing.assert_equal(compared(*models), expected)


def test_a_difference_has_the_same_variance_in_blocks():
    before, after = np.random.default_rng(0).normal(size=(2, 150_000))
    found = Design(150_000).variance_of_difference(before, after)
    assert found == pytest.approx(((after - before) ** 2).sum(), rel=1e-12)

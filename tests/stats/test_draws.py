"""Draws against the distributions that they stand for."""

import numpy as np
import pytest
from scipy import sparse, stats

from cmreport.stats import draws
from cmreport.stats.design.units import pool_rare_units
from cmreport.stats.uncertainty.percentiles import order_statistics
from tests.stats import samples

RANKS = [0, 99, 1999, 2000, 3900, 3999]


@pytest.mark.parametrize("kind", ["normal", "heavy tails", "ties", "constant", "not finite"])
def test_order_statistics_are_those_of_a_full_sort(kind):
    drawn = np.random.default_rng(0).standard_normal((7, 4000))
    if kind == "heavy tails":
        drawn = np.exp(8 * drawn)
    elif kind == "ties":
        drawn = drawn.round()
    elif kind == "constant":
        drawn[2] = 1
    elif kind == "not finite":
        drawn[1, 500:700], drawn[3, 0], drawn[4, 3000:] = np.inf, np.nan, -np.inf
    np.testing.assert_array_equal(order_statistics(drawn, RANKS), np.sort(drawn)[:, RANKS].T)


@pytest.mark.parametrize("shape", [0.002, 0.02, 0.5, 1, 40])
def test_gammas_have_the_gamma_distribution(shape):
    drawn = draws.gammas(draws.generator(7), np.array([1, shape, 0.001]), 100_000)[1]
    points = shape * np.array([0.001, 0.1, 1, 1.3, 10, 100])
    assert (drawn[:, None] > points).mean(axis=0) == pytest.approx(stats.gamma.sf(points, shape), abs=0.004)


def test_pooled_units_keep_the_mean_and_variance_of_their_members():
    rng = np.random.default_rng(0)
    shapes = rng.integers(1, 4, 9001).astype(float)
    # One total to which all add alike, and one in which they cancel.
    contents = np.column_stack([np.ones(len(shapes)), rng.choice([-1.0, 1.0], len(shapes))])
    units = pool_rare_units(sparse.csr_array(contents), shapes)
    assert len(units.shapes) < 2100
    for totals in (units.contents.T @ units.weights(rng, 2000), units.cell_sums(0)):
        assert totals.mean(axis=1) == pytest.approx(shapes @ contents, abs=12)
        assert totals.std(axis=1) == pytest.approx(np.sqrt(shapes @ contents**2), rel=0.06)


def shifted(value, drawn):
    low, median, high = np.quantile(drawn, [0.025, 0.5, 0.975])
    return low + min(value - median, 0), high + max(value - median, 0)


def test_a_binary_interval_is_the_dirichlet_with_half_a_case_in_each_cell():
    tp, fn, fp, tn = np.random.default_rng(0).dirichlet(np.array([20, 2, 5, 30]) + 0.5, 200_000).T
    expected = shifted(20 / 22 + 30 / 35 - 1, tp / (tp + fn) + tn / (tn + fp) - 1)
    assert samples.measure(samples.from_counts(20, 2, 5, 30), "youden")[1:3] == pytest.approx(
        expected, abs=0.012
    )


def test_a_multiclass_interval_puts_its_prior_on_the_diagonal_and_the_next_class():
    matrix = np.array([[9, 0, 1], [2, 6, 0], [0, 0, 4]])
    prior = (np.eye(3) + np.roll(np.eye(3), 1, axis=1)) / 3
    drawn = np.random.default_rng(0).standard_gamma(matrix + prior, (200_000, 3, 3))
    recall = (drawn.diagonal(axis1=1, axis2=2) / drawn.sum(axis=2)).mean(axis=1)
    bessel = np.sqrt((1 / 10 + 1 / 8 + 1 / 4) / (9 / 110 + 7 / 72 + 3 / 20))
    recall = np.median(recall) + bessel * (recall - np.median(recall))
    truth, prediction = matrix.nonzero()
    model = samples.multiclass(truth, prediction, "abc", count=matrix[truth, prediction])
    found = samples.measure(model, "balanced_accuracy")
    assert found[1:3] == pytest.approx(np.minimum(shifted((0.9 + 0.75 + 1) / 3, recall), 1), abs=0.012)


def test_a_paired_difference_comes_from_the_joint_table():
    cube = np.array([[[30, 2], [8, 4]], [[3, 7], [1, 25]]])
    drawn = np.random.default_rng(0).standard_gamma(
        cube + np.array([[0.25, 0.5], [0.5, 0.25]]), (200_000, 2, 2, 2)
    )
    before, after = (
        2 * table[:, 1, 1] / (2 * table[:, 1, 1] + table[:, 0, 1] + table[:, 1, 0])
        for table in (drawn.sum(axis=3), drawn.sum(axis=2))
    )
    truth, *answers = cube.nonzero()
    found = samples.compare(*(samples.binary(truth, each, count=cube.ravel()) for each in answers), "f1")
    assert found[1:3] == pytest.approx(np.quantile(after - before, [0.025, 0.975]), abs=0.008)
    assert found.p_value == pytest.approx(2 * (after < before).mean(), abs=0.004)


def test_a_large_matrix_has_the_interval_of_its_cases():
    """With thousands of cells, which are pooled, kappa is accuracy to within 1 part in 300."""
    rng = np.random.default_rng(0)
    truth = np.arange(30_000) % 300
    answers = [np.where(rng.random(30_000) < 0.8, truth, rng.integers(300, size=30_000)) for _ in range(2)]
    baseline, model = (samples.multiclass(truth, each, map(str, range(300))) for each in answers)
    for step in (lambda key: samples.measure(model, key), lambda key: samples.compare(baseline, model, key)):
        kappa, accuracy = step("kappa"), step("accuracy")
        assert kappa.high - kappa.low == pytest.approx(accuracy.high - accuracy.low, rel=0.06)

"""Strata, heavy empty cells and unequal clusters, against hand arithmetic and direct simulation."""

from dataclasses import replace
from math import sqrt

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from cmreport.stats import thresholds
from cmreport.stats.base import MetricContext
from cmreport.stats.design import Design
from tests.stats import samples
from tests.stats.samples import changed, compare, measure, random_models, redesigned

approx = pytest.approx


def reviewed(misses=0, **design):
    """100 flagged cases of weight 20, 70 of them positive, and 100 unflagged ones of weight 980."""
    columns = {"count": [70.0, 30, misses, 100 - misses], "weight": [20.0, 20, 980, 980]}
    rows = np.flatnonzero(columns["count"])
    columns = {name: np.array(column)[rows] for name, column in (columns | design).items()}
    return samples.binary(np.array([1, 0, 1, 0])[rows], np.array([1, 1, 0, 0])[rows], **columns)


BY_ANSWER = {"stratum": [1, 1, 0, 0]}


@pytest.mark.parametrize("design", [{}, BY_ANSWER])
def test_an_empty_heavy_cell_gets_the_exact_binomial_bound(design):
    most_misses = 98_000 * proportion_confint(0, 100, method="beta")[1]
    found = measure(reviewed(**design), "sensitivity")
    assert found[:3] == approx((1, 1400 / (1400 + most_misses), 1), abs=0.025)
    assert measure(reviewed(**design), "f1").low < 0.45


@pytest.mark.parametrize("design", [{}, BY_ANSWER])
@pytest.mark.parametrize("misses", [0, 2])
def test_precision_rests_on_the_flagged_cases_alone(design, misses):
    expected = proportion_confint(70, 100, method="jeffreys")
    assert measure(reviewed(misses, **design), "precision")[1:3] == approx(expected, abs=0.012)


@pytest.mark.parametrize("design", [{}, {"stratum": [1, 0, 0]}])
def test_heavy_negatives_do_not_make_a_miss_heavy(design):
    sample = samples.binary([1, 0, 0], [1, 1, 0], count=[100.0, 30, 70], weight=[1.0, 50, 50], **design)
    assert measure(sample, "sensitivity").low == approx(0.97, abs=0.01)


def test_a_band_of_low_scores_can_hide_a_miss_but_no_false_alarm():
    design = {"count": [70.0, 30, 40, 60, 100], "weight": [20.0, 20, 20, 20, 980], "stratum": [2, 2, 1, 1, 0]}
    scores = [0.9, 0.8, 0.6, 0.4, 0.1]
    sample = samples.binary([1, 0, 1, 0, 0], scores=scores, **design)
    assert measure(sample, "precision").low > 0.65
    assert measure(sample, "sensitivity").low < 0.5
    assert (
        measure(
            replace(sample, columns={"truth": sample.truth, "prediction": sample.prediction}), "precision"
        ).low
        < 0.5
    )


def test_map_accuracy_agrees_with_the_published_example():
    """Olofsson et al. (2014). The intervals are those of R's survey package, as estimate ± z·SE."""
    matrix = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]], float)
    answer, truth = np.nonzero(matrix)
    weight = (np.array([2e5, 1.5e5, 3.2e6, 6.45e6]) / matrix.sum(axis=1))[answer]
    sample = samples.multiclass(
        truth, answer, "abcd", count=matrix[answer, truth], weight=weight, stratum=answer
    )
    assert measure(sample, "accuracy")[:3] == approx((0.946512, 0.9280, 0.9650), abs=0.005)
    assert measure(sample, "sensitivity", 0)[:3] == approx((0.748661, 0.535, 0.962), abs=0.05)
    assert measure(sample, "prevalence", 0)[:3] == approx((0.023509, 0.0167, 0.0304), abs=0.005)


def test_the_variance_of_a_stratified_mean_is_the_textbooks():
    rng = np.random.default_rng(0)
    stratum, sizes = np.repeat([0, 1, 2], 200), np.array([1000, 4000, 20_000])
    values = rng.standard_normal(600) + 3 * stratum
    design = Design(600, weight=(sizes / 200)[stratum], stratum=stratum)
    expected = (sizes / sizes.sum()) ** 2 @ values.reshape(3, -1).var(axis=1) / 200
    assert design.variance((values - design.mean(values)) / design.total()) == approx(expected)


def test_a_subgroups_share_of_a_stratum_is_not_fixed():
    # The strata are the truth, so prevalence is known, but not among a random half of the cases.
    whole = samples.binary(
        [1, 1, 0, 0], [1, 1, 0, 0], count=[500.0] * 4, weight=[1.0] * 4, stratum=[1, 1, 0, 0]
    )
    assert np.diff(measure(whole, "prevalence")[1:3]) < 0.005
    rng = np.random.default_rng(0)
    positives, negatives = rng.binomial(1000, 0.5, (2, 100_000))
    expected = np.quantile(positives / (positives + negatives), [0.025, 0.975])
    assert measure(whole.take(np.array([0, 2])), "prevalence")[1:3] == approx(expected, abs=0.002)


def test_losses_in_the_light_stratum_prove_nothing_against_gains_unseen_in_the_heavy_one():
    design = {"count": [55.0, 15, 30, 100], "weight": [20.0, 20, 20, 980], "stratum": [1, 1, 1, 0]}
    old, new = (samples.binary([1, 1, 0, 0], answers, **design) for answers in ([1, 1, 1, 0], [1, 0, 1, 0]))
    found = compare(old, new, "sensitivity")
    assert found.value == approx(-15 / 70) and found.high > 0 and found.p_value > 0.05


def test_an_unseen_heavy_miss_widens_a_mean_over_classes():
    truth, answer = [0, 1, 1, 2, 2, 1], [0, 0, 1, 1, 2, 2]
    design = {"count": [90.0, 10, 90, 10, 90, 10], "weight": [1.0, 1, 100, 100, 100, 100]}
    for more in ({}, {"stratum": answer}):
        found = measure(samples.multiclass(truth, answer, "abc", **design, **more), "balanced_accuracy")
        # One more miss of weight 100 would halve the first class's sensitivity.
        assert found.low < found.value - 0.5 / 3


def test_auc_allows_for_as_many_unseen_positives_as_sensitivity_does():
    sample = changed(reviewed(**BY_ANSWER), scores=np.array([0.9, 0.8, 0.1]))
    most_misses = 98_000 * proportion_confint(0, 100, method="beta")[1]
    tied_with_the_unflagged = (1400 + most_misses / 2) / (1400 + most_misses)
    assert measure(sample, "auc").low < tied_with_the_unflagged


def test_delongs_plain_interval_is_withheld_beside_a_heavy_empty_cell():
    sample = changed(reviewed(), scores=np.array([0.8, 0.9, 0.1]))
    assert measure(sample, "auc").low < 0.9
    found = measure(replace(sample, context=MetricContext(auc_method="delong")), "auc")
    assert np.isnan(found.low) and found.no_interval == "no_method"


def test_a_threshold_on_the_bound_allows_for_the_heavy_cell():
    sample = changed(reviewed(), scores=np.array([0.9, 0.8, 0.1]))
    assert (
        thresholds.meet_target(sample.ranking(0), MetricContext(), "sensitivity", 0.9, True).threshold == 0.1
    )


def test_unequal_clusters_get_the_jackknife_on_their_effective_number():
    model = random_models("binary", cases=600)[0]
    losses = (model.scores - model.truth) ** 2
    sizes = np.array([250, 150, *[10] * 20])
    cluster = np.repeat(np.arange(22), sizes)[np.argsort(np.argsort(losses + np.linspace(0, 1, 600)))]
    left_out = np.array([losses[cluster != each].mean() for each in range(22)])
    effective = 600**2 / (sizes**2).sum()
    half = stats.t.ppf(0.975, effective - 1) * sqrt(((left_out - losses.mean()) ** 2).sum() * 21 / 22)
    sample = redesigned(model, cluster=cluster)
    assert sample.design.effective_clusters == approx(effective)
    assert measure(sample, "brier").low == approx(max(losses.mean() - half, 0))

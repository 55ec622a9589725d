"""The bootstrap, against resampling rows in a plain loop."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk

from cmreport.stats import engine
from cmreport.stats.base import MetricContext
from cmreport.stats.metrics.registry import metric_of
from cmreport.stats.pair import Pair
from tests.stats import samples
from tests.stats.samples import compare, measure, random_models, redesigned

approx = pytest.approx


def resampled(sample, resamples=4000):
    return replace(sample, context=replace(sample.context, resamples=resamples))


def times_drawn(groups, units, resamples=4000):
    """How often each row is drawn, when each group's units are drawn with replacement."""
    rng, times = np.random.default_rng(0), np.zeros((resamples, units.max() + 1))
    for group in np.unique(groups):
        own = np.unique(units[groups == group])
        times[:, own] = rng.multinomial(len(own), np.ones(len(own)) / len(own), resamples)
    return times[:, units]


def by_hand(sample, key, weight):
    truth, scores = sample.truth, sample.scores
    if key == "auc":
        wins = (scores[truth, None] > scores[~truth]) + (scores[truth, None] == scores[~truth]) / 2
        positive, negative = weight[:, truth], weight[:, ~truth]
        return ((positive @ wins) * negative).sum(axis=1) / positive.sum(axis=1) / negative.sum(axis=1)
    values = {"accuracy": truth == sample.prediction, "brier": (scores - truth) ** 2, "prevalence": truth}[
        key
    ]
    return weight @ values / weight.sum(axis=1)


def assert_close(found, drawn):
    """Two sets of resamples differ by chance, and a share of 240 cases moves in whole steps."""
    expected, step = np.quantile(drawn, [0.025, 0.975]), np.diff(np.unique(drawn.round(9))).min()
    assert found[1:3] == approx(expected, abs=0.05 * np.diff(expected)[0] + step)


@pytest.mark.parametrize("design", ["plain", "weights", "clusters", "strata", "clusters in strata"])
def test_intervals_and_paired_differences(design):
    baseline, model = random_models("binary", cases=240)
    rows = np.arange(240)
    ordered = np.argsort(np.argsort(baseline.truth + baseline.scores))
    stratum = ordered // 120 if "strata" in design else np.zeros(240, int)
    units = ordered // 4 if "clusters" in design else rows
    weight = 1.0 + (rows % 3 if design == "weights" else stratum)
    columns = {
        "weight": None if design in ("plain", "clusters") else weight,
        "cluster": units if "clusters" in design else None,
        "stratum": stratum if "strata" in design else None,
    }
    baseline, model = (resampled(redesigned(each, **columns)) for each in (baseline, model))
    drawn = times_drawn(stratum, units) * weight
    keys = ("accuracy", "auc", "brier")
    metrics = list(map(metric_of, ("prevalence", *keys)))
    estimates = engine.measure(model, metrics)
    differences = engine.compare(Pair(baseline, model, 0.0, True), metrics)
    assert_close(estimates["prevalence", None], by_hand(model, "prevalence", drawn))
    for key in keys:
        found, difference, after = estimates[key, None], differences[key, None], by_hand(model, key, drawn)
        assert (found.method, difference.method) == ("bootstrap", "paired_bootstrap")
        assert_close(found, after)
        assert_close(difference, after - by_hand(baseline, key, drawn))


def test_counts_are_resampled_as_the_cases_that_they_stand_for():
    found = measure(resampled(samples.from_counts(400, 100, 150, 350)), "accuracy")
    assert found[1:3] == approx(stats.binom.ppf([0.025, 0.975], 1000, 0.75) / 1000, abs=0.002)


def test_independent_samples_are_resampled_apart():
    same = resampled(samples.from_counts(400, 100, 150, 350))
    found = compare(same, same, "accuracy", paired=False)
    assert found.method == "independent_bootstrap"
    assert found.high == approx(1.96 * (2 * 0.75 * 0.25 / 1000) ** 0.5, rel=0.07)


def test_averages_over_classes():
    model = resampled(random_models("multiclass", cases=300)[0])
    rows = np.random.default_rng(0).integers(300, size=(150, 300))
    indicators = np.eye(6)[model.truth]
    references = {
        "macro_f1": lambda at: sk.f1_score(model.truth[at], model.prediction[at], average="macro"),
        "micro_auc": lambda at: sk.roc_auc_score(indicators[at], model.scores[at], average="micro"),
    }
    for key, reference in references.items():
        found = measure(model, key)
        assert (found.high - found.low) / 3.92 == approx(np.std(list(map(reference, rows))), rel=0.15)


@pytest.mark.parametrize("task", samples.CONTEXTS)
def test_every_metric_is_resampled_and_row_order_changes_nothing(task):
    models = [resampled(each, 200) for each in random_models(task, cases=400, design="weights")]
    order = np.random.default_rng(1).permutation(400)
    shuffled = [each.take(order) for each in models]
    found, differences = samples.measure_all(models[0]), samples.compare_all(*models)
    usual = {key for (key, code), each in found.items() if code is None and each.method != "bootstrap"}
    assert usual <= {"ece", "calibration_slope", "calibration_intercept", "coverage"}
    for first, second in (
        (found, samples.measure_all(shuffled[0])),
        (differences, samples.compare_all(*shuffled)),
    ):
        for key, each in first.items():
            assert each[:3] == approx(second[key][:3], abs=1e-9, nan_ok=True), key
    for key, each in differences.items():
        assert np.isnan(each.p_value) or (each.p_value < 0.05) == (not each.low <= 0 <= each.high), key


def test_where_resampling_shows_nothing_the_usual_method_stands():
    perfect = samples.from_counts(20, 0, 5, 30)
    assert measure(resampled(perfect), "sensitivity") == measure(perfect, "sensitivity")
    few_clusters = redesigned(random_models("binary")[0], cluster=np.arange(120) % 10)
    assert measure(resampled(few_clusters), "accuracy") == measure(few_clusters, "accuracy")
    heavy = samples.binary([1, 0, 1, 0], [1, 1, 0, 0], count=[70.0, 30, 1, 99], weight=[20.0, 20, 980, 980])
    assert measure(resampled(heavy), "f1")[:4] == measure(heavy, "f1")[:4]


def test_swapping_the_models_mirrors_the_bootstrap():
    baseline, model = (
        replace(each, context=MetricContext(resamples=300)) for each in random_models("binary")
    )
    forward, backward = (
        engine.compare(Pair(*pair, 0.0, True), [metric_of("auc")])["auc", None]
        for pair in ((baseline, model), (model, baseline))
    )
    assert forward[:4] == backward.mirrored()[:4]

"""The fast paths for many scores give what the plain ones do."""

import numpy as np
import pytest

from cmreport.stats import curves, thresholds
from cmreport.stats.scores.steps import Locator
from tests.stats import samples
from tests.stats.samples import changed, random_models

approx = pytest.approx
every_design = pytest.mark.parametrize("design", ["plain", "weights"])


@pytest.mark.parametrize("dtype", [np.float32, float])
def test_the_table_of_places_agrees_with_a_plain_search(dtype):
    rng = np.random.default_rng(0)
    scores = rng.choice([-1e30, -3, -1e-40, 0, 1e-3, 0.5, 2], 9000) * rng.choice([1, 1 + 1e-12, 1.5], 9000)
    scores = np.where(rng.random(9000) < 0.5, scores, rng.standard_normal(9000) ** 9).astype(dtype)
    truth = rng.random(9000) < 0.01
    cuts = np.unique(scores[truth])
    below = (scores[:, None] > cuts).sum(axis=1)
    expected = np.where(truth, 2 * len(cuts) + 1 + below, 2 * below + np.isin(scores, cuts))
    np.testing.assert_array_equal(Locator(cuts, 9000).places(truth, scores), expected)


@pytest.mark.parametrize("task", ["multiclass", "multilabel"])
def test_single_precision_scores_give_what_the_same_numbers_do_in_double(task):
    model = random_models(task, cases=5000)[0]
    single = changed(model, scores=np.asfortranarray(model.scores, np.float32))
    metrics = [each for each in samples.applicable(model) if each.uses_scores]
    expected = samples.engine.measure(changed(model, scores=single.scores.astype(float)), metrics)
    for key, each in samples.engine.measure(single, metrics).items():
        assert each[:3] == approx(expected[key][:3], abs=1e-12, nan_ok=True), key


@every_design
def test_searching_a_long_curve_finds_the_points_that_walking_it_does(design, monkeypatch):
    model = random_models("binary", cases=3001, design=design)[0]
    ranking = changed(model, scores=model.scores + np.random.default_rng(0).random(3001) / 50).ranking(0)
    walked = curves.roc(ranking, 60)
    monkeypatch.setattr(curves, "_MOST_SCORES_WALKED", 0)
    np.testing.assert_allclose(curves.roc(ranking, 60), walked)


@every_design
@pytest.mark.parametrize("key", ["sensitivity", "specificity"])
def test_bisecting_for_a_target_finds_the_threshold_that_trying_all_does(key, design, monkeypatch):
    model = random_models("binary", design=design)[0]
    arguments = [(model.ranking(0), model.context, key, target) for target in (0.01, 0.5, 0.9, 1)]
    tried = [thresholds.meet_target(*each) for each in arguments]
    monkeypatch.setattr(thresholds, "_MOST_SCORES_TRIED", 0)
    assert [thresholds.meet_target(*each) for each in arguments] == tried


@pytest.mark.parametrize("digits", [3, 5, 17])
def test_places_among_crowded_cuts_agree_with_a_plain_search(digits):
    rng = np.random.default_rng(0)
    scores, truth = (1 - rng.random(9000) ** 6).round(digits), rng.random(9000) < 0.4
    cuts = np.unique(scores[truth])
    below = (scores[:, None] > cuts).sum(axis=1)
    expected = np.where(truth, 2 * len(cuts) + 1 + below, 2 * below + np.isin(scores, cuts))
    np.testing.assert_array_equal(Locator(cuts, 9000).places(truth, scores), expected)


def test_ranking_all_classes_on_a_second_core_changes_nothing(monkeypatch):
    def results():
        model = random_models("multiclass")[0]
        metrics = [each for each in samples.applicable(model) if each.uses_scores]
        return repr(samples.engine.measure(model, metrics)), repr(curves.of_all_classes(model))

    alone = results()
    monkeypatch.setattr("cmreport.stats.estimators.score_averages.MANY_ROWS", 0)
    assert results() == alone

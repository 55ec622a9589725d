"""Scores without a threshold, scores that point to the negative class, and calibration by grade."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.analysis.studies import evaluate
from tests.support import row


def test_scores_alone_give_no_matrix():
    results = evaluate(
        {"y_true": [0, 0, 1, 1], "y_score": [0.1, 0.6, 0.4, 0.9]}, {"name": "m", "threshold": False}
    )
    assert (results.primary_metric, results.cells) == ("auc", [])
    assert row(results.metrics, metric="auc")["value"] == 0.75
    assert not {"accuracy", "sensitivity"} & {each["metric"] for each in results.metrics}


def test_a_high_score_may_mean_the_negative_class():
    frame = {"y_true": ["bad", "bad", "good", "good", "good"], "y_score": [500, 620, 600, 620, 700]}
    model = {"name": "m", "score_of": "good", "score_type": "raw", "threshold": 620}
    results = evaluate(frame, model, positive="bad")
    expected = roc_auc_score([0, 0, 1, 1, 1], frame["y_score"])
    assert row(results.metrics, metric="auc")["value"] == pytest.approx(expected)
    # A score of 620 or more is called good.
    assert row(results.metrics, metric="sensitivity")["value"] == 1 / 2
    assert row(results.metrics, metric="specificity")["value"] == pytest.approx(2 / 3)


def grades(defaults, **config):
    frame = {
        "grade": ["A"] * 141 + ["B"] * 100,
        "y_score": [0.05] * 141 + [0.2] * 100,
        "y_true": np.concatenate([np.arange(141) < defaults, np.arange(100) < 20]) * 1,
        "w": 2.0,
    }
    return evaluate(frame, {"name": "m", "threshold": False}, groups=["grade"], **config)


def test_jeffreys_test_of_a_grade():
    results = grades(11)
    found = row(results.calibration_by_group, group={"grade": "A"})
    assert (found["cases"], found["positives"], found["expected"]) == (141, 11, pytest.approx(0.05))
    # The Beta(11.5, 130.5) distribution function at 0.05.
    assert found["p_value"] == pytest.approx(0.070852, abs=1e-6)
    assert not results.findings


def test_a_grade_that_defaults_far_more_takes_the_headline():
    results = grades(25)
    found = results.findings[results.conclusion["finding"]]
    assert (found["code"], found["values"]["group"]) == ("probability_too_low", {"grade": "A"})


def test_sampling_weights_leave_the_test_out():
    assert grades(11, weight={"column": "w", "kind": "sampling"}).calibration_by_group == []

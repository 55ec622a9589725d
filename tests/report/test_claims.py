"""Page 1 claims no more than the numbers support."""

import json

import numpy as np
import pandas as pd
import pytest

import cmreport
from cmreport import rendering
from cmreport.report import numbers
from cmreport.stats.metrics.registry import METRICS
from tests.report.reading import TEXTBOOK, counted, text_of, verdict_of


def cases(tp, fn, fp, tn, **columns):
    table = pd.DataFrame(
        [(1, 1)] * tp + [(1, 0)] * fn + [(0, 1)] * fp + [(0, 0)] * tn, columns=["y_true", "y_pred"]
    )
    return table.assign(id=range(len(table)), **columns)


def test_a_comparison_on_some_of_the_cases_says_so(tmp_path):
    models = [{"name": "old", "file": cases(100, 100, 0, 200)}, {"name": "new", "file": cases(85, 15, 0, 0)}]
    text = text_of({"models": models}, tmp_path)
    assert (
        "15.0 points lower" in text
        and "On the 100 cases that they share, old scores 100.0% and new 85.0%." in text
    )
    assert "on the 100 cases that both models have" in text and "minus old" not in text


def test_sampling_weights_are_never_shown_as_cases(tmp_path):
    config = {
        "models": [{"name": "m", "file": cases(40, 10, 10, 40, w=0.01)}],
        "weight": {"column": "w", "kind": "sampling"},
    }
    text = text_of(config, tmp_path)
    summary = text[: text.index("Contents")]
    assert (
        "counts by its sampling weight" in summary
        and "It finds" not in summary
        and "0/" not in summary
        and "1/1" not in summary
    )


def test_a_value_that_was_not_tested_is_not_said_to_be_like_the_baseline(tmp_path):
    files = [{"name": name, "file": cases(40, 10, 10, 40, patient=range(100))} for name in "ab"]
    text = text_of(
        {"models": [*files, *counted(c=(1, 99, 0, 100))["models"]], "cluster": "patient"}, tmp_path
    )
    assert "1.0%*" in text and "marked * could not be tested" in text
    assert "1 model could not be tested." in text


def test_noise_is_seldom_called_unfair():
    rng, claims = np.random.default_rng(0), 0
    for _ in range(20):
        table = cases(220, 80, 70, 230, **{name: rng.integers(2, size=600) for name in "abcd"})
        groups = [{"column": name, "protected": True} for name in "abcd"]
        claims += bool(
            cmreport.evaluate({"models": [{"name": "m", "file": table}], "groups": groups}).findings
        )
    assert claims <= 3


def test_a_plain_gap_is_called_unfair():
    table = cases(100, 100, 10, 190, site=["a"] * 90 + ["b"] * 100 + ["a"] * 10 + ["a", "b"] * 100)
    groups = [{"column": "site", "protected": True}]
    (found,) = cmreport.evaluate({"models": [{"name": "m", "file": table}], "groups": groups}).findings
    assert all(each in found["message"] for each in ("10.0%", "90.0%", "equal opportunity does not hold"))


def test_every_blocked_model_is_named_and_so_is_the_one_that_passes():
    config = counted(a=(5, 5, 5, 5), b=(6, 4, 5, 5), c=(9, 1, 5, 5), d=(7, 3, 0, 10))
    headline, details = verdict_of(
        config | {"baseline": "a", "gates": [{"metric": "sensitivity", "min": 0.9}]}
    )
    assert (
        headline.startswith("Blocked: for “b”, sensitivity")
        and "Also blocked: “d”. Not blocked: “c”." in details
    )


def test_a_gate_on_an_error_rate_speaks_of_a_rise(tmp_path):
    gates = [{"metric": "error_rate", "no_significant_drop": 0}, {"metric": "fpr", "non_inferior": 0.01}]
    text = text_of(
        counted(a=(40, 10, 10, 40), b=(39, 11, 10, 40)) | {"baseline": "a", "gates": gates}, tmp_path
    )
    summary = text[: text.index("Headline metrics")]
    assert (
        "Error rate must not be clearly worse" in summary
        and "False positive rate must be shown to be at most 1 point worse" in summary
    )
    assert "drop" not in summary


def test_a_gate_that_passes_only_among_many_says_so(tmp_path):
    # Ten cases broken and two fixed: one-sided p is 0.0105, which passes only once multiplied by four.
    table = cases(100, 0, 0, 100).assign(old=[0] * 2 + [1] * 98 + [0] * 100, new=[1] * 90 + [0] * 110)
    gates = [
        {"metric": key, "no_significant_drop": 0} for key in ("accuracy", "specificity", "fpr", "precision")
    ]
    models = [{"name": name, "file": table, "prediction": name} for name in ("old", "new")]
    text = text_of({"models": models, "baseline": "old", "gates": gates}, tmp_path)
    assert (
        "new is 4.0 points lower than that of old" in text
        and "−4.0 points. Alone that would count as worse, but among this many gates" in text
    )


def test_a_model_that_flags_everything_suits_nothing(tmp_path):
    text = text_of(
        counted(everything=(100, 0, 100, 0), nothing=(0, 100, 0, 100), good=(98, 2, 2, 98)), tmp_path
    )
    assert "To miss the fewest: good" in text and "To raise the fewest false alarms: good" in text


@pytest.mark.parametrize(
    ("config", "unfounded"),
    [
        (counted(a=(50, 50, 50, 50), b=(95, 5, 5, 95), c=(95, 5, 5, 95)), "is the best of"),
        (
            counted(a=(50, 50, 50, 50), b=(90, 10, 10, 90), c=(100, 0, 0, 100))
            | {"primary_metric": "lr_positive"},
            "is the best of",
        ),
        (counted(a=(80, 20, 1, 99), b=(0, 100, 0, 100)), "but worse on"),
        (
            {
                "models": [{"name": "m", "file": cases(20, 0, 0, 20, site=["a", "b"] * 20)}],
                "groups": ["site"],
            },
            "That gap of",
        ),
    ],
)
def test_no_claim_is_made_without_grounds(tmp_path, config, unfounded):
    assert unfounded not in text_of(config, tmp_path)


def test_reversed_probabilities_are_not_called_too_extreme(tmp_path):
    table = cases(60, 20, 20, 60).assign(y_score=lambda each: 0.8 - 0.6 * each["y_pred"])
    text = text_of({"models": [{"name": "m", "file": table}]}, tmp_path)
    assert "of m do not rise with the observed share" in text and "of m are too extreme" not in text


def test_an_unsettled_error_rate_gets_the_warning_that_a_sensitivity_would(tmp_path):
    text = text_of(counted(a=(8, 2, 100, 900), b=(5, 5, 100, 900)) | {"metrics": ["fnr"]}, tmp_path)
    assert "On false negative rate, b could be up to" in text


def test_exclusions_of_any_model_reach_page_one(tmp_path):
    partial = cases(5, 5, 5, 5).astype(str).assign(y_true=[""] * 3 + ["1"] * 7 + ["0"] * 10)
    models = [{"name": "a", "file": partial}, *counted(b=(5, 5, 5, 5))["models"]]
    assert "most excluded for a: 3 (missing truth)" in text_of(
        {"models": models, "missing_truth": "drop"}, tmp_path
    )


def test_a_narrow_interval_keeps_its_ends_apart():
    assert numbers.interval(METRICS["accuracy"], 0.999981, 0.999996) == "99.998–99.9996"
    assert numbers.difference_interval(METRICS["accuracy"], -0.00002, 0.00003) == "−0.002 to +0.003"


@pytest.mark.parametrize("table", ["metrics", "cells", "models"])
def test_results_with_a_table_emptied_are_refused_as_damaged(tmp_path, table):
    (tmp_path / "r.json").write_text(json.dumps(cmreport.evaluate(TEXTBOOK).to_dict() | {table: []}))
    with pytest.raises(cmreport.InputError, match="is damaged"):
        rendering.render(tmp_path / "r.json", None, ["html"], [])

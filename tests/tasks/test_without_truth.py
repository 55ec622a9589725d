"""Runs without a truth: selection rates, drift and audits."""

from math import log

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import proportion_confint

import cmreport
from cmreport.errors import InputError
from tests.analysis.studies import evaluate
from tests.support import row

NO_TRUTH = {"name": "m", "truth": False}


def finding_codes(results):
    return [each["code"] for each in results.findings]


def applicants(**selected_of):
    """Each keyword is a category, with how many were selected and how many applied."""
    rows = [
        (name, int(place < selected))
        for name, (selected, size) in selected_of.items()
        for place in range(size)
    ]
    return pd.DataFrame(rows, columns=["sex", "y_pred"])


def audit(frame, **config):
    return evaluate(
        frame, NO_TRUTH, groups=[{"column": "sex", "protected": True, "unknown": ["x"]}], **config
    )


def test_only_metrics_that_need_no_truth_appear():
    results = evaluate({"y_score": [0.1, 0.6, 0.7, 0.8]}, NO_TRUTH)
    assert {each["metric"]: each["value"] for each in results.metrics} == pytest.approx(
        {"selection_rate": 0.75, "mean_score": 0.55}
    )
    rate = row(results.metrics, metric="selection_rate")
    assert (rate["low"], rate["high"]) == pytest.approx(proportion_confint(3, 4, method="wilson"), abs=0.05)


def test_a_missing_truth_column_offers_the_key():
    with pytest.raises(InputError, match="truth: false"):
        evaluate({"y_pred": [0, 1]})


def test_a_gate_that_needs_the_truth_is_refused():
    with pytest.raises(InputError, match="accuracy"):
        evaluate({"y_pred": [0, 1]}, NO_TRUTH, gates=[{"metric": "accuracy", "min": 0.5}])


def test_disagreement_and_psi_of_answers():
    old, new = list("aaaaabbbcc"), list("aaabbbbbbc")
    results = cmreport.compare(None, {"old": old, "new": new})
    assert row(results.metrics, model="new", metric="disagreement")["value"] == pytest.approx(3 / 10)
    expected = sum((q - p) * log(q / p) for p, q in ((0.5, 0.3), (0.3, 0.6), (0.2, 0.1)))
    assert row(results.metrics, model="new", metric="psi")["value"] == pytest.approx(expected)
    assert results.primary_metric == "psi"


def test_psi_of_scores_uses_the_baselines_deciles():
    rng = np.random.default_rng(0)
    old, new = rng.beta(2, 5, 1000), rng.beta(2, 4, 1000)
    after = np.bincount(np.quantile(old, np.arange(1, 10) / 10).searchsorted(new)) / 1000
    found = row(cmreport.compare(None, {"old": old, "new": new}).metrics, model="new", metric="psi")
    assert found["value"] == pytest.approx((after - 0.1) @ np.log(after / 0.1), abs=0.003)
    assert 0 < found["low"] < found["value"] < found["high"]


def test_the_unknown_are_counted_and_compared_with_nobody():
    gate = {"metric": "selection_rate", "by": "sex", "min_ratio": 0.8}
    results = audit(applicants(f=(49, 100), m=(50, 100), x=(5, 20)), gates=[gate])
    ratios = {
        each["group"]["sex"]: (each["cases"], each["ratio"], each["left_out"])
        for each in results.impact_ratios
    }
    assert ratios == {"f": (100, pytest.approx(0.98), None), "m": (100, 1, None), None: (20, None, "unknown")}
    assert results.passed
    assert not results.findings


@pytest.mark.parametrize(("scale", "is_significant"), [(1, False), (20, True)])
def test_adverse_impact_says_whether_it_is_more_than_chance(scale, is_significant):
    (found,) = audit(applicants(f=(7 * scale, 20 * scale), m=(10 * scale, 20 * scale))).findings
    assert found["code"] == "adverse_impact"
    assert (found["values"]["ratio"], found["values"]["is_significant"]) == (
        pytest.approx(0.7),
        is_significant,
    )


def test_a_ratio_to_a_rare_group_gives_way_to_the_gap_between_large_ones():
    results = audit(applicants(a=(1200, 2000), b=(500, 1500), c=(14, 18)))
    assert finding_codes(results) == ["disparity", "adverse_impact"]
    assert "only 18 cases" in results.findings[1]["message"]


def test_a_ratio_of_exactly_four_fifths_is_no_finding():
    assert "adverse_impact" not in finding_codes(audit(applicants(f=(40, 100), m=(50, 100))))


def test_a_minor_group_sets_no_ratio_and_the_notice_gives_its_reason():
    results = audit(applicants(f=(450, 1000), m=(500, 1000), n=(30, 30)), min_group_share=0.02)
    assert [each["ratio"] for each in results.impact_ratios] == pytest.approx([0.9, 1, None])
    (notice,) = (each["message"] for each in results.notices if each["code"] == "small_group")
    assert "under 2%" in notice


def test_the_median_threshold_selects_strictly_above_it():
    model = NO_TRUTH | {"threshold": "median", "score_type": "raw"}
    results = evaluate({"y_score": [10, 20, 20, 20, 30]}, model)
    assert row(results.metrics, metric="selection_rate")["value"] == pytest.approx(1 / 5)
    assert "threshold_tuned_on_test" not in {each["code"] for each in results.notices}


def test_a_history_compares_nights_that_have_no_truth(tmp_path):
    def night(flagged, **options):
        frame = pd.DataFrame({"id": range(500), "y_pred": [1] * flagged + [0] * (500 - flagged)})
        frame.to_csv(tmp_path / "night.csv", index=False)
        config = {
            "models": [
                {"name": "m", "file": str(tmp_path / "night.csv"), "truth": False},
                {"name": "last", "from_history": {"model": "m", "run": "last_passed"}},
            ],
            "history": str(tmp_path / "history.sqlite"),
            "gates": [{"metric": "disagreement", "max": 0.1}],
        }
        return cmreport.run(config, out=tmp_path / "out", formats=["json"], **options)

    assert [gate["status"] for gate in night(100, first_run=True).gates] == ["skipped"]
    assert [gate["status"] for gate in night(110).gates] == ["passed"]
    blocked = night(200)
    assert [(gate["status"], gate["observed"]) for gate in blocked.gates] == [
        ("failed", pytest.approx(90 / 500))
    ]

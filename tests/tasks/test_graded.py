"""Results that are graded pass or fail, measures, and a user's formulas."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import f1_score

import cmreport
from cmreport.errors import InputError
from tests.analysis.studies import evaluate
from tests.support import command, row

GRADED = {"name": "m", "correct": "grade"}


def test_every_spelling_of_a_grade():
    grades = ["TRUE", "false", "1", "0", "Yes", "no", "pass", "FAIL", "correct", "Incorrect", "C", "i", "c"]
    results = evaluate({"grade": grades}, GRADED)
    assert results.task == "graded"
    assert row(results.metrics, metric="accuracy")["value"] == pytest.approx(7 / 13)
    assert row(results.metric_info, key="accuracy")["name"] == "pass rate"


def test_a_partial_grade_points_to_map_and_measures():
    with pytest.raises(InputError, match=r"(?s)0\.5.*map.*measures"):
        evaluate({"grade": ["1", "0", "0.5"]}, GRADED)


def test_paired_grades_are_compared_on_the_cases_that_changed():
    old, new = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [50, 5, 25, 20], axis=1)
    results = cmreport.compare(None, {"old": {"correct": old}, "new": {"correct": new}})
    assert (results.pairs[0]["fixed"], results.pairs[0]["broken"]) == (25, 5)
    found = row(results.comparisons, metric="accuracy")
    assert (found["difference"], found["verdict"]) == (pytest.approx(0.2), "better")


def with_latency(*latencies, **config):
    models = {str(at): {"correct": np.arange(len(each)) % 2, "ms": each} for at, each in enumerate(latencies)}
    return cmreport.compare(None, models, measures={"ms": "lower"}, **config)


@pytest.mark.parametrize("seed", range(3))
def test_a_measure_is_summarised_as_numpy_does(seed):
    rng = np.random.default_rng(seed)
    latency = rng.lognormal(size=rng.integers(80, 300))
    latency[::9] = np.nan
    results = with_latency(latency)
    expected = {
        "mean": np.nanmean(latency),
        "median": np.nanmedian(latency),
        "p95": np.nanquantile(latency, 0.95),
    }
    for name, value in expected.items():
        found = row(results.metrics, metric=f"{name}(ms)")
        assert found["value"] == pytest.approx(value)
        assert found["low"] <= value <= found["high"]
    assert row(results.metrics, metric="accuracy")["denominator"] == len(latency)


def test_a_symmetric_measure_gets_students_interval_and_a_skewed_one_more():
    even, skewed = np.linspace(0, 1, 40), np.exp(np.linspace(0, 6, 40))
    for values in (even, skewed):
        low, high = stats.ttest_1samp(values, 0).confidence_interval()
        found = row(with_latency(values).metrics, metric="mean(ms)")
        assert found["low"] == pytest.approx(low, rel=0.02)
        assert (
            found["high"] == pytest.approx(high, rel=0.01) if values is even else found["high"] > 1.03 * high
        )


def test_measures_are_compared_case_by_case():
    old = np.random.default_rng(0).lognormal(5, 1, 200)
    results = with_latency(
        old, old + np.linspace(1, 3, 200), baseline="0", gates=[{"metric": "mean(ms)", "max": 100}]
    )
    found = row(results.comparisons, metric="mean(ms)")
    assert (found["difference"], found["verdict"]) == (pytest.approx(2), "worse")
    assert not results.passed


def test_the_headline_weighs_equal_quality_against_its_price(tmp_path):
    old = np.linspace(1, 2, 100)
    summary = with_latency(old, 8 * old).save(tmp_path / "summary.md").read_text(encoding="utf-8")
    assert "is shown to be better on pass rate, but" in summary and "times the mean ms" in summary
    assert re.search(r"has 8(\.0)? times", summary)


@pytest.mark.parametrize("examples", [True, False])
def test_the_summary_lists_broken_cases_only_with_examples(tmp_path, examples):
    models = {"old": {"correct": [1, 1, 0, 1]}, "new": {"correct": [1, 0, 1, 1]}}
    results = cmreport.compare(None, models, data={"id": ["kept", "lost", "won", "same"]}, examples=examples)
    summary = results.save(tmp_path / "summary.md").read_text(encoding="utf-8")
    assert ("lost" in summary) == examples
    assert "won" not in summary


def test_a_measure_is_stored_and_compared_with_the_last_night(tmp_path):
    for night, (delay, options) in enumerate([(0, {"first_run": True}), (50, {})]):
        frame = pd.DataFrame(
            {"id": range(60), "grade": [1, 0] * 30, "ms": np.arange(60) * (1 + night / 10) + delay}
        )
        frame.to_csv(tmp_path / "night.csv", index=False)
        config = {
            "models": [
                GRADED | {"file": str(tmp_path / "night.csv")},
                {"name": "last", "from_history": {"model": "m", "run": "previous"}},
            ],
            "measures": {"ms": "lower"},
            "history": str(tmp_path / "history.sqlite"),
        }
        results = cmreport.run(config, out=tmp_path / "out", formats=["json"], **options)
    assert row(results.comparisons, metric="mean(ms)")["difference"] == pytest.approx(50 + 2.95)


def with_formula(text, name="own"):
    model = {"name": "m", "counts": {"tp": 40, "fn": 10, "fp": 30, "tn": 120}}
    return cmreport.evaluate({"models": [model], "formulas": {name: {"formula": text, "better": "higher"}}})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(120 * tp - 15 * fp) / n", 4350 / 200),
        ("sqrt(TP / 10) ** 3 + abs(fn - fp) - min(tp, fn, 99) + max(-1, 0)", 8 + 20 - 10),
        ("tp / (fp - 30)", None),
    ],
)
def test_a_formula(text, expected):
    assert row(with_formula(text).metrics, metric="own")["value"] == pytest.approx(expected)


def test_a_formula_gets_the_interval_of_the_metric_that_it_spells():
    results = with_formula("2 * tp / (2 * tp + fp + fn)")
    own, f1 = (row(results.metrics, metric=key) for key in ("own", "f1"))
    assert (own["low"], own["high"]) == pytest.approx((f1["low"], f1["high"]), abs=0.01)


@pytest.mark.parametrize(
    "text",
    [
        "open('x')",
        "tp.real",
        "[tp]",
        "tp if fp else fn",
        "9 ** 9 ** 9",
        "2 ** tp",
        "tp +",
        "tp + " * 80 + "1",
    ],
)
def test_anything_else_in_a_formula_is_refused(text):
    with pytest.raises(InputError, match="formula"):
        with_formula(text)


def test_a_formula_cannot_take_a_metrics_name():
    with pytest.raises(InputError, match="already named"):
        with_formula("tp", name="Recall")


def test_a_stored_formula_is_checked_again_before_it_is_used(tmp_path):
    document = json.loads(with_formula("tp - fp").to_json())
    document["config"]["formulas"]["own"]["formula"] = "open('made', 'w')"
    (tmp_path / "results.json").write_text(json.dumps(document))
    assert command("verify", "results.json", cwd=tmp_path).returncode in (1, 2)
    assert not (tmp_path / "made").exists()


def test_samples_f1():
    truth, answers = np.random.default_rng(0).random((2, 80, 3)) < 0.3
    results = cmreport.compare(truth * 1, answers * 1, task="multilabel", metrics=["samples_f1"])
    expected = f1_score(truth, answers, average="samples", zero_division=1)
    assert row(results.metrics, metric="samples_f1")["value"] == pytest.approx(expected)

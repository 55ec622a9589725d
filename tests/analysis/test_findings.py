"""Which findings the analysis makes, and in what order. Expected values are hand arithmetic."""

import json
from dataclasses import replace
from math import log
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import cmreport
from cmreport import rendering
from cmreport.analysis.findings import KINDS, with_findings
from cmreport.analysis.findings.cost import cost_of
from cmreport.analysis.findings.search import Candidate, Ranged, Search, implied_cases, p_between
from cmreport.analysis.findings.trivial import best_constant
from cmreport.results.findings import FindingCode, finding
from cmreport.results.index import ResultsIndex
from cmreport.stats.metrics.registry import metric_of
from tests.report.reading import TEXTBOOK, answers_of, by_site, counted, rows


def found(config):
    return cmreport.evaluate(config).findings


def codes(config):
    return [each["code"] for each in found(config)]


def test_each_code_has_one_function():
    assert sorted(kind.__name__ for kind in KINDS) == sorted(get_args(FindingCode))


def test_a_share_of_the_budget_is_divided_among_a_kinds_tests():
    candidates = [Candidate(finding("disparity", place=p), p, "topic") for p in (0.003, 0.002, 0.001)]
    assert [each["values"]["place"] for each in Search(candidates, tests=10).shown(0.025)] == [0.002]


def test_kinds_share_one_budget():
    # Seven cases broken and none fixed: McNemar's one-sided p is 0.0041, and there are two classes to test.
    table = rows("y_true,old,new", (7, 1, 1, 0), (193, 1, 1, 1), (200, 0, 0, 0))
    config = answers_of(table.assign(site=["a", "b"] * 200), "old", "new") | {"intervals": {"level": 0.99}}
    assert codes(config) == ["class_worse"]
    assert codes(config | {"groups": ["site"]}) == []


def test_equal_classes_and_groups_seldom_give_a_finding():
    rng, runs = np.random.default_rng(0), 0
    for _ in range(10):
        truth = rng.integers(3, size=1200)
        table = pd.DataFrame({"y_true": truth, "site": rng.integers(2, size=1200)})
        for name in ("old", "new"):
            table[name] = np.where(rng.random(1200) < 0.8, truth, rng.integers(3, size=1200))
        runs += bool(found(answers_of(table, "old", "new") | {"groups": ["site"]}))
    assert runs <= 2


@pytest.mark.parametrize(
    ("table", "task", "expected"),
    [
        (rows("y_true,m", (20, 1, 1), (20, 0, 1)), "binary", ["constant_prediction"]),
        (
            rows("y_true,m", (20, "a", "b"), (20, "b", "b"), (20, "c", "b")),
            "multiclass",
            ["constant_prediction"],
        ),
        (rows("y_true,m", (20, 1, 1)), "binary", []),
    ],
)
def test_one_answer_for_all_is_a_finding_unless_the_truth_is_constant_too(table, task, expected):
    assert codes(answers_of(table, "m") | {"task": task}) == expected


@pytest.mark.parametrize(
    ("strays", "keys", "expected"), [(5, {}, 0), (6, {}, 1), (6, {"classes": ["a", "b", "c"]}, 0)]
)
def test_over_five_percent_of_answers_must_be_no_known_class(strays, keys, expected):
    table = rows("y_true,m", (50, "a", "a"), (50 - strays, "b", "b"), (strays, "b", "c"))
    assert codes(answers_of(table, "m") | keys).count("answers_outside_classes") == expected


@pytest.mark.parametrize(("cases", "weight", "expected"), [(9, 1, 0), (10, 1, 1), (3, 100, 0), (30, 0.01, 1)])
def test_a_missed_class_has_ten_cases_whatever_they_weigh(cases, weight, expected):
    table = rows("y_true,m,w", (99, "a", "a", 1), (99, "b", "b", 1), (cases, "c", "a", weight))
    weighted = {"weight": {"column": "w", "kind": "sampling"}} if weight != 1 else {}
    assert codes(answers_of(table, "m") | weighted).count("class_missed") == expected


def test_a_weak_class_comes_with_the_rest_and_its_commonest_mistake():
    table = rows("y_true,m", (90, "a", "a"), (10, "a", "b"), (100, "b", "b"), (40, "c", "c"), (60, "c", "b"))
    (only,) = found(answers_of(table, "m"))
    assert only["values"] == pytest.approx(
        {"model": "m", "class": "c", "value": 0.4, "rest": 0.95, "mistaken_for": "b", "mistaken_share": 0.6}
    )


def test_what_got_worse_comes_before_where_a_model_is_weak_and_is_not_said_twice():
    table = rows(
        "y_true,old,new", (100, "a", "a", "a"), (50, "b", "b", "a"), (50, "b", "b", "b"), (12, "c", "a", "a")
    )
    assert [(each["code"], each["values"]["model"]) for each in found(answers_of(table, "old", "new"))] == [
        ("class_worse", "new"),
        ("class_missed", "new"),
        ("class_missed", "old"),
    ]


BINARY = counted(m=(15, 5, 20, 60))
GRADES = answers_of(rows("y_true,m", (50, 1, 1), (30, 2, 2), (20, 4, 2)), "m")
LABELS = {
    "task": "multilabel",
    "models": [
        {
            "name": "m",
            "file": rows("a,b", (6, 1, 0), (2, 1, 1), (2, 0, 0)),
            "truth": "{class}",
            "prediction": "{class}",
        }
    ],
    "classes": ["a", "b"],
}


@pytest.mark.parametrize(
    ("config", "key", "value", "answer"),
    [
        (BINARY, "accuracy", 0.8, "negative"),
        (BINARY, "f1", 40 / 120, "positive"),
        (BINARY, "balanced_accuracy", 0.5, None),
        (BINARY, "brier", 0.16, None),
        (BINARY, "log_loss", -0.2 * log(0.2) - 0.8 * log(0.8), None),
        (BINARY | {"costs": {"fn": 10, "fp": 1}}, "expected_cost", 0.8, "positive"),
        (
            BINARY | {"costs": {"fn": 10, "fp": 1}, "target_prevalence": 0.01},
            "expected_cost",
            0.1,
            "negative",
        ),
        (GRADES, "accuracy", 0.5, "1"),
        (GRADES, "macro_f1", 100 / 150 / 3, "1"),
        (GRADES, "weighted_f1", 100 / 150 / 2, "1"),
        (GRADES | {"costs": {4: {1: 10, 2: 10}}}, "expected_cost", 0.8, "4"),
        (GRADES, "top_k_accuracy(2)", 0.8, None),
        (GRADES, "weighted_average_precision", 0.5**2 + 0.3**2 + 0.2**2, None),
        (GRADES | {"ordered": True}, "within_one", 0.8, "1"),
        # Listed classes are one step apart, so 2 is next to 4.
        (GRADES | {"ordered": True, "classes": [1, 2, 4]}, "within_one", 1, "2"),
        (LABELS, "hamming_loss", 0.2, None),
        (LABELS, "macro_f1", (16 / 18 + 4 / 12) / 2, None),
        (LABELS, "micro_f1", 16 / 20, None),
    ],
)
def test_the_best_constant_answer(config, key, value, answer):
    index = ResultsIndex(cmreport.evaluate(config))
    assert best_constant(index, "m", metric_of(key)) == (pytest.approx(value), answer)


def test_the_metric_of_the_verdict_is_shown_even_if_metrics_leaves_it_out():
    results = cmreport.evaluate(BINARY | {"metrics": ["f1", "mcc"]})
    assert results.headline == ["f1", "mcc"]
    assert [metric.key for metric in ResultsIndex(results).headline] == ["accuracy", "f1", "mcc"]


def test_a_metric_that_a_constant_answer_is_perfect_on_does_not_condemn_a_good_model():
    assert codes(counted(m=(90, 10, 10, 90)) | {"primary_metric": "sensitivity"}) == []
    assert codes(counted(m=(90, 10, 90, 10)) | {"primary_metric": "sensitivity"}) == [
        "no_better_than_trivial"
    ]


def test_a_selection_rate_is_a_finding_only_where_protected_and_after_errors():
    alike = by_site(a=(720, 80, 20, 180), b=(180, 20, 80, 720))
    protected = {"groups": [{"column": "site", "protected": True}]}
    assert codes(alike) == []
    assert [each["values"]["metric"] for each in found(alike | protected)] == ["precision"]
    perfect = by_site(a=(800, 0, 0, 200), b=(200, 0, 0, 800)) | protected
    assert [each["values"]["metric"] for each in found(perfect)] == ["selection_rate"]
    unlike = by_site(a=(720, 80, 20, 180), b=(150, 50, 80, 720)) | protected
    assert [each["values"]["metric"] for each in found(unlike)] == ["fnr"]


def test_a_group_that_fares_worse_than_the_reference_goes_before_a_slightly_clearer_one_that_fares_better():
    (only,) = found(
        by_site(middle=(900, 100, 300, 710), old=(900, 100, 150, 850), young=(900, 100, 450, 550))
    )
    assert (only["values"]["metric"], only["values"]["group"]) == ("fpr", {"site": "young"})


def test_the_error_that_the_primary_metric_measures_goes_first():
    config = by_site(a=(900, 100, 100, 900), b=(800, 200, 400, 600))
    assert found(config)[0]["values"]["metric"] == "fpr"
    assert found(config | {"primary_metric": "sensitivity"})[0]["values"]["metric"] == "fnr"


def test_results_without_disparities_give_the_same_finding():
    results = cmreport.evaluate(by_site(a=(850, 150, 0, 1000), b=(700, 300, 0, 990), c=(6, 4, 0, 10)))
    (only,) = with_findings(replace(results, disparities=[])).findings
    values = only["values"]
    assert (values["group"], values["reference"], values["value"]) == ({"site": "b"}, {"site": "a"}, 0.3)


def test_results_stored_without_findings_get_them_when_rendered(tmp_path):
    stored = cmreport.evaluate(TEXTBOOK).to_dict()
    (tmp_path / "r.json").write_text(
        json.dumps({key: stored[key] for key in stored.keys() - {"findings", "best"}})
    )
    rendering.render(tmp_path / "r.json", None, ["markdown"], [])
    assert "is worse than a constant answer" in (tmp_path / "summary.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(("hits", "cases", "rest"), [(10, 10, 0.5), (1, 10, 0.001), (2, 12, 0.9)])
def test_a_small_group_is_never_judged_more_eagerly_than_by_the_binomial_test(hits, cases, rest):
    share = Ranged(hits / cases, *binomtest(hits, cases).proportion_ci(method="wilson"))
    exact = binomtest(hits, cases, rest, "greater" if share.value > rest else "less").pvalue
    assert implied_cases(share, 1.959964) == pytest.approx(cases)
    assert p_between(share, Ranged(rest, rest - 1e-5, rest + 1e-5), 0.95, True) >= 2 * exact * (1 - 1e-6)


@pytest.mark.parametrize(("metric", "cost"), [("precision", 0.4 * 100 * 3), ("npv", 0.4 * 50 * 7)])
def test_a_gap_in_a_predictive_value_costs_what_its_errors_do(metric, cost):
    # Site a, the smaller, flags 100 cases and clears 50.
    config = by_site(a=(50, 25, 50, 25), b=(180, 20, 20, 180)) | {"costs": {"fn": 7, "fp": 3}}
    sides = {"group": {"site": "a"}, "reference": {"site": "b"}, "value": 0.5, "reference_value": 0.9}
    gap = finding("disparity", model="m", metric=metric, **sides)
    assert cost_of(ResultsIndex(cmreport.evaluate(config)), gap) == pytest.approx(cost)

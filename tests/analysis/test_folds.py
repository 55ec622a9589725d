"""Cross-validation, against Nadeau and Bengio's corrected t worked out from scikit-learn's values."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sk
from statsmodels.stats.proportion import proportion_confint

from cmreport import InputError
from tests.analysis.studies import evaluate, random_cases, scored
from tests.support import ORACLE, row

SCORED = {"score_type": "raw", "threshold": 0}
REPEATS = {"repeats": {"column": "repeat", "kind": "retrained"}}


def cases(repeats=1):
    return pd.read_csv(ORACLE / "folds.csv").query(f"repeat <= {repeats}")


def folded(name, **keys):
    return {"name": name, "score": name, "folds": "fold", **SCORED, **keys}


def by_fold(frame, name):
    return np.array([sk.roc_auc_score(f.y_true, f[name]) for _, f in frame.groupby(["repeat", "fold"])])


def corrected_error(values):
    return (values.var(ddof=1) * (1 / len(values) + 1 / 9)) ** 0.5


def p_value(gains):
    return 2 * stats.t.sf(abs(gains.mean()) / corrected_error(gains), len(gains) - 1)


def test_repeated_cross_validation():
    frame = cases(3)
    results = evaluate(frame, folded("linear", **REPEATS), folded("rbf", **REPEATS))
    linear, rbf = by_fold(frame, "linear"), by_fold(frame, "rbf")
    own, compared = row(results.metrics, model="rbf", metric="auc"), row(results.comparisons, metric="auc")
    low = rbf.mean() - stats.t.ppf(0.975, 29) * corrected_error(rbf)
    assert (own["value"], own["low"]) == pytest.approx((rbf.mean(), low))
    assert (compared["p_value"], compared["method"]) == (
        pytest.approx(p_value(rbf - linear)),
        "nadeau_bengio",
    )
    listed = row(results.repeats, model="rbf", metric="auc", repeat="2", fold="3")
    assert listed["value"] == pytest.approx(rbf[12])
    assert [results.models[1][key] for key in ("cases", "repeats", "folds")] == [100, 3, 10]


def test_folds_are_paired_by_their_cases_whatever_their_names():
    frame = cases().assign(other=lambda each: 11 - each.fold)
    expected = p_value(by_fold(frame, "rbf") - by_fold(frame, "linear"))
    without_folds = {"name": "linear", "score": "linear", **SCORED}
    for baseline in (folded("linear", folds="other"), without_folds):
        results = evaluate(frame, baseline, folded("rbf"))
        assert row(results.comparisons, metric="auc")["p_value"] == pytest.approx(expected)


def test_a_value_that_a_fold_cannot_give_or_that_does_not_vary_is_pooled():
    frame = cases().assign(rbf=lambda each: np.where(each.fold == 1, -1, each.rbf))
    results = evaluate(frame, folded("rbf"))
    flagged = frame[frame.rbf >= 0]
    found = row(results.metrics, metric="precision")
    assert found["method"] == row(results.metrics, metric="prevalence")["method"] == "pooled_folds"
    assert (found["low"], found["high"]) == pytest.approx(
        proportion_confint(flagged.y_true.sum(), len(flagged), method="wilson")
    )


def test_folds_against_published_counts_are_compared_as_independent():
    paper = {"name": "paper", "counts": {"tp": 30, "fn": 20, "fp": 20, "tn": 30}}
    results = evaluate(cases(), paper, folded("rbf"))
    theirs, ours = (row(results.metrics, model=name, metric="accuracy") for name in ("paper", "rbf"))
    reach = np.hypot(ours["value"] - ours["low"], theirs["high"] - 0.6)
    assert row(results.comparisons, metric="accuracy")["low"] == pytest.approx(ours["value"] - 0.6 - reach)


def test_clusters_across_folds_widen_the_interval():
    frame = pd.DataFrame(
        {"id": range(200), "y_true": 1, "fold": np.arange(200) % 5, "patient": np.arange(200) // 10}
    )
    frame["y_pred"] = ((frame.patient >= 5) & (frame.id != 100)).astype(int)
    model = {"name": "m", "folds": "fold"}
    alone, clustered = (
        row(evaluate(frame, model, **keys).metrics, metric="accuracy")
        for keys in ({}, {"cluster": "patient"})
    )
    assert alone["low"] > 0.7 and clustered["low"] < 0.56


@pytest.mark.parametrize(
    ("other", "message"),
    [(lambda each: each.id % 10, "split the cases into different folds"), (1, "has a single fold")],
)
def test_unusable_folds_are_refused(other, message):
    with pytest.raises(InputError, match=message):
        evaluate(cases().assign(other=other), folded("linear"), folded("rbf", folds="other"))


@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel"])
def test_a_fold_has_the_values_of_a_group(task):
    frame = random_cases(task, cases=60)
    frame.loc[::9, ["a_x", "a_y", "a_z"]] = None
    keys = {"task": task, "missing_prediction": "wrong", "weight": {"column": "weight", "kind": "sampling"}}
    keys |= {} if task == "binary" else {"classes": list("xyz")}
    grouped = evaluate(frame, scored(task, "a"), groups=["site"], **keys)
    for each in evaluate(frame, scored(task, "a", folds="site"), **keys).repeats:
        expected = row(grouped.metrics, metric=each["metric"], group={"site": each["fold"]})["value"]
        assert each["value"] == pytest.approx(expected), each


def test_leaving_one_out_gives_away_no_score():
    frame = random_cases("binary", cases=20).assign(case=range(20))
    results = evaluate(frame, scored("binary", "a", folds="case"))
    assert results.repeats == []
    brier = sk.brier_score_loss(frame.y_true, frame.a_x)
    assert row(results.metrics, metric="brier")["value"] == pytest.approx(brier)


def test_a_fold_of_one_case_gives_away_no_score():
    frame = random_cases("binary", cases=20).assign(part=np.arange(20).clip(max=1))
    results = evaluate(frame, scored("binary", "a", folds="part"))
    assert [each["value"] is None for each in results.repeats if each["metric"] == "brier"] == [True, False]


def test_leaving_one_out_gives_the_results_of_the_pooled_cases():
    frame = random_cases("binary").assign(case=range(150))
    plain, folded = (
        evaluate(frame, *(scored("binary", name, **keys) for name in "ab"))
        for keys in ({}, {"folds": "case"})
    )
    hits = ((frame.a_x >= 0.5) == frame.y_true).sum()
    found = row(folded.metrics, model="a", metric="accuracy")
    assert (found["low"], found["high"]) == pytest.approx(proportion_confint(hits, 150, method="wilson"))
    assert found["method"] == "pooled_folds"
    assert [each["p_value"] for each in folded.comparisons] == [each["p_value"] for each in plain.comparisons]


def test_each_repeat_has_its_own_fold_names_and_all_as_many():
    frame = cases(2).assign(fold=lambda each: each.fold + 10 * each.repeat)
    results = evaluate(frame, folded("linear", **REPEATS))
    named = {(int(each["repeat"]), int(each["fold"])) for each in results.repeats}
    assert named == set(zip(frame.repeat, frame.fold, strict=True))
    with pytest.raises(InputError, match="2 folds in one repeat and"):
        evaluate(
            frame.assign(fold=frame.fold.where(frame.repeat == 2, frame.fold % 2)),
            folded("linear", **REPEATS),
        )


def test_a_pooled_difference_comes_with_both_pooled_values():
    frame = cases().assign(linear=lambda each: np.where(each.fold == 1, -1, each.linear))
    results = evaluate(frame, folded("linear"), folded("rbf"))
    pooled = [sk.precision_score(frame.y_true, frame[name] >= 0) for name in ("linear", "rbf")]
    assert row(results.comparisons, metric="precision")["shared_values"] == pytest.approx(pooled)
    assert "shared_values" not in row(results.comparisons, metric="accuracy")


def test_the_best_points_of_small_folds_do_not_lift_the_interval_off_the_truth():
    """Two unit normals one apart have a KS of 2Φ(½) − 1. The mean over folds of 30 is about 0.51."""
    random, truth, covered = np.random.default_rng(0), np.arange(300) % 2, 0
    for _ in range(8):
        frame = pd.DataFrame(
            {"y_true": truth, "m": truth + random.normal(size=300), "fold": np.arange(300) // 30}
        )
        found = row(evaluate(frame, folded("m"), metrics=["ks"]).metrics, metric="ks")
        covered += found["low"] <= 2 * stats.norm.cdf(0.5) - 1 <= found["high"]
    assert covered >= 7


def test_folds_that_agree_by_luck_get_the_interval_of_their_pooled_cases():
    # Five folds of 35 or 36 cases, with one error in each for `new` and two for `old`.
    place = np.arange(178)
    truth = place % 2
    frame = pd.DataFrame(
        {"y_true": truth, "fold": place % 5, "old": truth ^ (place < 10), "new": truth ^ (place < 5)}
    )
    results = evaluate(
        frame, *({"name": name, "prediction": name, "folds": "fold"} for name in ("old", "new"))
    )
    own, compared = (
        row(results.metrics, model="new", metric="accuracy"),
        row(results.comparisons, metric="accuracy"),
    )
    gain = (3 / 36 + 2 / 35) / 5
    assert (own["value"], compared["difference"]) == pytest.approx((1 - gain, gain))
    reach = np.array(proportion_confint(173, 178, method="wilson")) - 173 / 178
    assert [own["low"], own["high"]] == pytest.approx(own["value"] + reach)
    assert compared["p_value"] == pytest.approx(stats.chi2.sf(5, 1))  # McNemar's (5 − 0)² / (5 + 0).
    assert own["method"] == compared["method"] == "pooled_folds"
    assert "shared_values" not in compared  # Which would take the intervals off page 1.

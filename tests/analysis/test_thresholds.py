"""Thresholds, costs and the tables of operating points, against a search by brute force."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import proportion_confint

from cmreport import InputError
from tests.analysis.studies import evaluate, notice, oracle_cases, random_cases, scored
from tests.support import notice_codes, row


def tied_cases(seed):
    rng = np.random.default_rng(seed)
    truth = np.arange(80) % 3 == 0
    scores = np.round(np.clip(0.35 + 0.3 * truth + 0.2 * rng.standard_normal(80), 0, 0.95), 2)
    scores[0] = 0.99
    return pd.DataFrame({"y_true": truth.astype(int), "y_score": scores})


def cells_at(frame, threshold):
    flagged, truth = frame.y_score >= threshold, frame.y_true == 1
    cells = {"tp": flagged & truth, "fn": ~flagged & truth, "fp": flagged & ~truth, "tn": ~flagged & ~truth}
    return {name: int(cell.sum()) for name, cell in cells.items()}


def every_threshold(frame):
    table = pd.DataFrame({score: cells_at(frame, score) for score in sorted(set(frame.y_score))}).T
    return table.assign(
        sensitivity=table.tp / (table.tp + table.fn),
        specificity=table.tn / (table.tn + table.fp),
        precision=table.tp / (table.tp + table.fp),
        npv=table.tn / (table.tn + table.fn),
    )


def chosen(frame, rule, **config):
    return evaluate(frame, {"name": "m", "threshold": rule}, **config).models[0]["threshold"]


def highest_of_best(values):
    return values.index[values > values.max() - 1e-12].max()


@pytest.mark.parametrize("seed", range(3))
def test_each_rule_takes_the_threshold_that_a_full_search_does(seed):
    frame = tied_cases(seed)
    table = every_threshold(frame)
    for key, pick in {"sensitivity": max, "npv": max, "specificity": min, "precision": min}.items():
        assert chosen(frame, {key: 0.85}) == pick(table.index[table[key] >= 0.85]), key
    assert chosen(frame, "youden") == highest_of_best(table.sensitivity + table.specificity)
    costs = {"fn": 4, "fp": 1}
    assert chosen(frame, "min_cost", costs=costs) == highest_of_best(-4 * table.fn - table.fp)
    in_use = 0.05 * 4 * (1 - table.sensitivity) + 0.95 * (1 - table.specificity)
    assert chosen(frame, "min_cost", costs=costs, target_prevalence=0.05) == highest_of_best(-in_use)


def test_the_highest_of_equally_good_thresholds_is_taken():
    assert chosen({"y_true": [0, 1, 0, 1], "y_score": [0.1, 0.4, 0.6, 0.9]}, "youden") == 0.9


def test_a_target_is_inclusive():
    frame = {"y_true": [1] * 10 + [0], "y_score": [*np.arange(1, 11) / 10, 0]}
    assert chosen(frame, {"sensitivity": 0.7}) == 0.4


@pytest.mark.parametrize(("method", "name"), [("wilson", "wilson"), ("clopper_pearson", "beta")])
def test_a_bound_uses_the_configured_interval(method, name):
    frame = tied_cases(0)
    table = every_threshold(frame)
    low, _ = proportion_confint(table.tp, table.tp + table.fn, 0.1, name)
    intervals = {"proportion": method, "level": 0.9}
    assert (
        chosen(frame, {"sensitivity": 0.7, "use": "bound"}, intervals=intervals)
        == low.index[low >= 0.7].max()
    )


@pytest.mark.parametrize(
    "design", [{"cluster": "patient"}, {"weight": {"column": "weight", "kind": "sampling"}}]
)
def test_a_bound_is_that_of_the_reported_interval_in_any_design(design):
    frame = random_cases("binary", cases=1500)

    def run(threshold):
        results = evaluate(frame, scored("binary", "a", threshold=threshold), **design)
        return results.models[0]["threshold"], row(results.metrics, metric="sensitivity")["low"]

    threshold, low = run({"sensitivity": 0.8, "use": "bound"})
    assert low >= 0.8 > run(frame.a_x[frame.a_x > threshold].min())[1]


def test_missing_scores_that_count_as_wrong_count_against_the_target():
    frame = {"y_true": [1, 1, 1, 1, 1, 0], "y_score": [None, 0.2, 0.4, 0.6, 0.8, 0.1]}
    results = evaluate(frame, {"name": "m", "threshold": {"sensitivity": 0.75}}, missing_prediction="wrong")
    assert results.models[0]["threshold"] == 0.2
    assert row(results.metrics, metric="sensitivity")["value"] == 0.8
    with pytest.raises(InputError, match=r"best attainable is 0\.8\b"):
        chosen(frame, {"sensitivity": 0.9}, missing_prediction="wrong")


def test_a_positive_class_that_sorts_first():
    frame = {"y_true": ["ill", "ill", "well", "well"], "y_score": [0.9, 0.4, 0.3, 0.1]}
    results = evaluate(frame, {"name": "m", "threshold": "youden"}, positive="ill")
    assert results.models[0]["threshold"] == 0.4
    assert row(results.cells, truth="ill", prediction="ill")["count"] == 2


def test_a_threshold_replaces_the_prediction_column():
    frame = {"y_true": [1, 0], "y_pred": [0, 1], "y_score": [0.3, 0.2]}
    own, cut = evaluate(frame), evaluate(frame, {"name": "m", "threshold": 0.3})
    assert (own.models[0]["threshold"], row(own.metrics, metric="accuracy")["value"]) == (None, 0)
    assert (cut.models[0]["threshold"], row(cut.metrics, metric="accuracy")["value"]) == (0.3, 1)
    assert "threshold_tuned_on_test" not in notice_codes(cut)


def test_only_a_threshold_chosen_on_the_test_cases_is_flagged():
    test, validation = tied_cases(0), tied_cases(1)
    apart = {"name": "apart", "threshold": "youden", "tune_on": {"file": validation}}
    results = evaluate(test, apart, {"name": "flattered", "threshold": "youden"})
    assert notice(results, "threshold_tuned_on_test") == {"models": ["flattered"]}
    model = results.models[0]
    assert (model["threshold"], model["tuned_on"], model["tuning_cases"]) == (
        chosen(validation, "youden"),
        "other",
        80,
    )


def test_each_label_gets_its_own_threshold():
    frame = random_cases("multilabel")
    model = scored("multilabel", "a", threshold="youden", class_thresholds={"y": 0.25})
    found = evaluate(frame, model, task="multilabel", classes=list("xyz")).models[0]["class_thresholds"]
    alone = {
        label: chosen({"y_true": frame[label], "y_score": frame[f"a_{label}"]}, "youden") for label in "xz"
    }
    assert found == {**alone, "y": 0.25}


@pytest.mark.parametrize(
    ("truth", "rule", "message"),
    [
        (
            [1, 1, 0, 0],
            {"sensitivity": 0.95, "use": "bound"},
            r"lower bound of sensitivity.*attainable is 0\.3423",
        ),
        ([0, 1, 1, 0], {"precision": 0.9}, r"precision.*attainable is 0\.6666"),
        ([0, 1, 1, 0], {"specificity": 1}, r"specificity.*attainable is 0\.5\b"),
        ([0, 0, 0, 0], "youden", "no positives"),
        ([1, 1, 1, 1], {"sensitivity": 0.5}, "no negatives"),
        ([1, 1, 0, 0], "min_cost", "costs"),
    ],
)
def test_a_rule_that_cannot_be_followed_is_refused(truth, rule, message):
    with pytest.raises(InputError, match=message):
        chosen({"y_true": truth, "y_score": [0.9, 0.8, 0.3, 0.1]}, rule)


def test_tuning_cases_may_not_be_evaluated():
    model = {"name": "m", "truth": "truth", "score": "score_a", "threshold": "youden"}
    with pytest.raises(InputError, match="tune_on"):
        evaluate(oracle_cases(), {**model, "tune_on": {"where": {"site": "north"}}})


@pytest.mark.parametrize("score_type", ["probability", "logit", "raw"])
def test_threshold_tables_hold_the_true_counts(score_type):
    frame = random_cases("binary").rename(columns={"a_x": "y_score"})
    if score_type != "probability":
        frame["y_score"] = np.log(frame.y_score / (1 - frame.y_score)) * (1e5 if score_type == "raw" else 1)
    results = evaluate(frame, {"name": "m", "score_type": score_type, "threshold": "youden"}, costs={"fn": 3})
    (sweep,) = results.sweeps
    assert results.models[0]["threshold"] in sweep["thresholds"]
    for place, threshold in enumerate(sweep["thresholds"]):
        expected = cells_at(frame, threshold)
        assert {cell: sweep[cell][place] for cell in expected} == expected
    for point in results.operating_points:
        assert cells_at(frame, point["threshold"]).items() <= point.items()
    miss_nothing = row(results.operating_points, rule="sensitivity", target=1.0)
    assert miss_nothing["fp"] == cells_at(frame, frame.y_score[frame.y_true == 1].min())["fp"]
    assert row(results.operating_points, rule="youden")["threshold"] == results.models[0]["threshold"]


def test_net_benefit():
    frame = tied_cases(0)
    cells = cells_at(frame, 0.4)
    curve = row(evaluate(frame).curves, kind="net_benefit")
    assert curve["y"][curve["x"].index(0.4)] == pytest.approx(
        (cells["tp"] - cells["fp"] * 0.4 / 0.6) / 80, abs=1e-6
    )


def test_costs_by_class_and_by_kind_of_error_agree():
    frame = {"y_true": ["ill"] * 3 + ["well"] * 2, "y_pred": ["ill", "well", "well", "ill", "well"]}
    for costs in ({"fn": 10}, {"ill": {"well": 10}}, {"fn": 10, "fp": 1}):
        results = evaluate(frame, positive="ill", costs=costs)
        assert row(results.metrics, metric="expected_cost")["value"] == pytest.approx(21 / 5)
        assert row(results.costs, truth="ill", prediction="well")["cost"] == 10
    results = evaluate(frame, costs={"ill": {"well": 10, "ill": 2}})
    assert row(results.metrics, metric="expected_cost")["value"] == pytest.approx(23 / 5)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"costs": {"a": {"b": -1}}}, "-1"),
        ({"costs": {"fn": 5}}, "multiclass task has no fn"),
        ({"costs": {"a": {"zebra": 5}}}, "zebra"),
        ({"target_prevalence": 0.1}, "needs a binary task"),
        ({"primary_metric": "f1"}, "macro_f1"),
        ({"primary_metric": "macro_auc"}, "Give `score` or `scores`"),
        ({"metrics": ["expected_cost"]}, "Add `costs`"),
        ({"metrics": ["top_5_accuracy"]}, "6 classes"),
    ],
)
def test_choices_that_do_not_fit_the_task_are_refused(config, message):
    with pytest.raises(InputError, match=message):
        evaluate({"y_true": list("abc"), "y_pred": list("abb")}, **config)


@pytest.mark.parametrize(
    ("of_fox", "dearest"), [({"cat": 10, "dog": 4}, 10), ({"cat": 0.5, "dog": 0.2}, 0.5), ({"cat": 0.5}, 1)]
)
def test_a_missing_answer_costs_the_dearest_error_for_its_truth(of_fox, dearest):
    frame = {"y_true": ["fox", "cat", "dog", "fox"], "y_pred": [None, None, "dog", "fox"]}
    results = evaluate(frame, costs={"fox": of_fox}, missing_prediction="wrong")
    assert row(results.metrics, metric="expected_cost")["value"] == pytest.approx((dearest + 1) / 4)

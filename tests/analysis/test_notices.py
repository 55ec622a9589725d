"""Notices about a model's numbers, and the list of its mistakes."""

import pandas as pd
import pytest

from cmreport import InputError, pipeline
from cmreport.analysis.models.stored import StoredRuns
from cmreport.config import load_config
from tests.analysis.studies import evaluate, notice, oracle
from tests.support import notice_codes, row


def from_counts(tp, fn, fp, tn):
    return evaluate(None, {"name": "m", "counts": {"tp": tp, "fn": fn, "fp": fp, "tn": tn}})


def test_an_ordinary_study_has_no_notice():
    assert oracle(groups=["site"]).notices == []


def test_few_errors():
    assert notice(from_counts(100, 5, 4, 100), "few_errors") == {"models": ["m"]}
    assert notice_codes(from_counts(100, 5, 5, 100)) == set()


def test_small_classes_are_named():
    assert notice(from_counts(5, 5, 20, 200), "small_classes")["classes"] == ["positive"]
    frame = {"y_true": ["ill"] * 3 + ["well"] * 50, "y_pred": ["ill"] * 53}
    for positive in ("ill", "well"):
        assert notice(evaluate(frame, positive=positive), "small_classes")["classes"] == ["ill"]


def test_among_many_classes_larger_ones_are_small():
    def run(classes):
        labels = list(range(classes)) * 12
        return evaluate({"y_true": labels, "y_pred": labels})

    assert "small_classes" not in notice_codes(run(55))
    assert notice(run(60), "small_classes")["size"] == 12


def test_classes_that_are_never_or_only_predicted():
    results = evaluate({"y_true": list("aabc"), "y_pred": list("azbb")})
    assert notice(results, "never_predicted") == {"model": "m", "classes": ["c"], "count": 1}
    assert notice(results, "prediction_only_class") == {"classes": ["z"], "count": 1}


def test_a_backward_score():
    results = evaluate({"y_true": [1, 1, 0, 0], "y_score": [0.1, 0.5, 0.4, 0.8]})
    assert notice(results, "auc_below_chance") == {"model": "m", "auc": 0.25}


def test_only_a_certain_miss_is_clipped():
    assert "probabilities_clipped" not in notice_codes(evaluate({"y_true": [1, 0], "y_score": [1, 0]}))
    results = evaluate({"y_true": [1, 1, 0, 0], "y_score": [0, 0, 1, 0.2]})
    assert notice(results, "probabilities_clipped") == {"model": "m", "count": 3}


def test_a_missing_answer_is_wrong_in_either_class_and_is_no_call():
    frame = {"y_true": [1, 1, 0, 0], "y_score": [0.9, None, None, 0.1]}
    results = evaluate(frame, missing_prediction="wrong")
    assert notice(results, "missing_as_wrong") == {"model": "m", "count": 2}
    values = [
        row(results.metrics, metric=key)["value"] for key in ("sensitivity", "specificity", "precision")
    ]
    assert values == [0.5, 0.5, 1]  # The one positive answer that was given is right.
    assert row(results.metrics, metric="auc")["undefined"] == "missing_scores"
    assert row(results.cells, truth="0", prediction=None)["count"] == 1
    assert results.curves == results.sweeps == []


def test_a_dropped_case_leaves_every_model():
    frame = {"y_true": [1, 1, 0], "a": ["1", None, "0"], "b": [1, 1, 1]}
    results = evaluate(
        frame, *({"name": name, "prediction": name} for name in "ab"), missing_prediction="drop"
    )
    assert [model["cases"] for model in results.models] == [2, 2]
    assert notice(results, "cases_dropped") == {
        "models": ["a", "b"],
        "reason": "missing_prediction",
        "count": 1,
    }


def test_fail_on_makes_a_notice_block():
    results = evaluate({"y_true": [1, 0], "y_pred": [1, 0]}, fail_on=["few_errors"])
    assert [(gate["name"], gate["status"]) for gate in results.gates] == [("few_errors", "failed")]
    assert not results.passed


def mistakes(*models, **config):
    loaded = load_config({"models": list(models), **config}, [])
    analysis = pipeline.analyse(loaded, StoredRuns(), keep_rows=True)[1]
    return [list(each[:-4]) for each in pipeline.mistakes(loaded, analysis)]


def test_mistakes_list_every_models_answer_to_each_case_that_one_gets_wrong():
    first = pd.DataFrame({"id": list("pqrs"), "y_true": [1, 1, 0, 0], "y_score": [0.9, 0.2, 0.1, 0.3]})
    second = pd.DataFrame({"id": list("tsqp"), "y_true": [1, 0, 1, 1], "y_pred": [0, 1, 1, 1]})
    header, *rows = mistakes({"name": "a", "file": first}, {"name": "b", "file": second})
    assert header == ["id", "truth", "a", "a score", "b", "a confidence"]
    assert sorted(rows) == [
        ["q", "1", "0", 0.2, "1", 0.8],
        ["s", "0", "0", 0.3, "1", 0.7],
        ["t", "1", None, None, "0", None],
    ]


def test_mistakes_without_ids_are_numbered():
    frame = pd.DataFrame({"y_true": ["a|b", "b", "c"], "y_pred": ["a", "b", "a|c"]})
    found = mistakes({"name": "m", "file": frame, "label_separator": "|"}, task="multilabel")
    assert found == [["case", "truth", "m"], [1, "a;b", "a"], [3, "c", "a;c"]]


def test_a_missing_multilabel_answer_is_told_from_no_labels():
    frame = pd.DataFrame({"x": [1, 1], "y": [0, 0], "p_x": [None, 0.1], "p_y": [0.2, 0.1]})
    model = {"name": "m", "file": frame, "truth": "{class}", "scores": "p_{class}"}
    found = mistakes(model, task="multilabel", classes=["x", "y"], missing_prediction="wrong")
    assert found[1:] == [[1, "x", "(missing)"], [2, "x", ""]]


def test_a_perfect_model_has_only_a_header():
    frame = pd.DataFrame({"y_true": ["a|b", "b"], "y_pred": ["a|b", "b"]})
    assert mistakes({"name": "m", "file": frame, "label_separator": "|"}, task="multilabel") == [
        ["case", "truth", "m"]
    ]


def test_counts_have_no_cases_to_list():
    with pytest.raises(InputError, match="no model reads"):
        mistakes({"name": "m", "counts": {"tp": 1, "fn": 1, "fp": 1, "tn": 1}})


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_notices_count_every_repeat_whichever_is_first(order):
    truth = list("abc") * 10
    answers = [list("abb") * 10, [None] * 2 + ["x"] + truth[3:]]
    frame = pd.concat(
        pd.DataFrame({"id": range(30), "ask": ask, "y_true": truth, "y_pred": answers[place]})
        for ask, place in enumerate(order)
    )
    model = {"name": "m", "repeats": {"column": "ask", "kind": "resampled"}}
    results = evaluate(frame, model, missing_prediction="wrong")
    assert notice(results, "missing_as_wrong")["count"] == 2
    assert notice(results, "prediction_only_class")["classes"] == ["x"]
    # There are 13 errors in two repeats, and one of them does predict c.
    assert {"few_errors", "never_predicted"} & set(notice_codes(results)) == {"few_errors"}


def test_a_probability_is_noticed_as_clipped_in_a_later_repeat():
    frame = {"id": [1, 2] * 2, "seed": [0, 0, 1, 1], "y_true": [0, 1] * 2, "y_score": [0.2, 0.7, 0.3, 0.0]}
    results = evaluate(frame, {"name": "m", "repeats": {"column": "seed", "kind": "retrained"}})
    assert notice(results, "probabilities_clipped")["count"] == 1

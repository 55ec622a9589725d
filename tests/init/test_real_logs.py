"""Logs that the tools themselves wrote. An expected score is the tool's own, or counted from its rows."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cmreport
from cmreport import InputError
from cmreport.cli.start import check, init
from tests.init.support import accuracies, choose_first, guessed, write_records
from tests.inputs.helpers import cells, one_model, read, refusal, write
from tests.support import ROOT, notice_codes, row

INSPECT = {"truth": "target", "prediction": "scores.pattern.answer"}
PROMPTFOO = {"truth": "vars.expected", "prediction": "response.output"}


def log(name):
    return str(ROOT / "tests/data/tools" / name)


def counts(config):
    return list(accuracies(choose_first(config)).values())


def metric(config, key, **selector):
    write("chosen.yaml", choose_first(config).encode())
    return row(cmreport.evaluate("chosen.yaml").metrics, metric=key, **selector)


@pytest.mark.parametrize("suffix", ["json", "eval"])
class TestInspect:
    def test_a_run_that_died_is_refused(self, suffix):
        refusal(one_model(log(f"inspect_died.{suffix}"), **INSPECT), "the status 'error'")
        with pytest.raises(InputError, match="the status 'error'"):
            guessed(log(f"inspect_died.{suffix}"))

    def test_an_invalidated_sample_does_not_count(self, suffix):
        file = log(f"inspect_invalidated.{suffix}")
        refusal(one_model(file, **INSPECT), "1 of its 4 samples are invalidated")
        assert counts(guessed(file)) == [(3, 3)]

    def test_a_reducer_other_than_the_mean_is_remarked(self, suffix, capsys):
        config = guessed(log(f"inspect_max.{suffix}"))
        assert "CHECK: The log's own score combines epochs by 'max'" in config
        assert counts(config) == [(7, 8)]
        capsys.readouterr()
        check(Path("c.yaml"))
        assert "combines epochs by 'max'" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("inspect_errors.eval", [(1, 3)]),
        ("inspect_epoch_error.eval", [(5, 7)]),
        ("promptfoo_errors.json", [(3, 4), (1, 3)]),
    ],
)
def test_a_providers_error_is_left_out_and_a_refusal_is_wrong(name, expected):
    config = guessed(log(name))
    assert "CHECK: Leaves out failed or invalidated requests (1 in this file)" in config
    assert counts(config) == expected


@pytest.mark.parametrize(
    ("name", "keys"),
    [("promptfoo_repeat.json", {"records": "results.results"}), ("promptfoo_repeat.jsonl", {})],
)
def test_promptfoos_repeats_are_no_new_cases(name, keys):
    accuracy = metric(guessed(log(name)), "accuracy")
    # Wilson's lower bound is 0.30 for 3 of 4, and 0.47 for 9 of 12.
    assert accuracy["value"] == 0.75 and accuracy["low"] < 0.35
    for ids in ({}, {"id": "testIdx"}):
        refusal(one_model(log(name), **PROMPTFOO, **keys, **ids), "`id: test_case`")


def test_lm_evaluation_harness_with_another_acc_norm():
    config = guessed(log("lm_eval.jsonl"))
    assert "not its acc_norm of 75.0%" in config.replace("\n    # ", " ")
    assert counts(config) == [(4, 4)]


def test_wekas_quotes_escapes_and_unknown_truth():
    assert cells(read(choose_first(guessed(log("weka.csv")))), "weka") == dict.fromkeys(
        [("red oak", "elm"), *((each, each) for each in ("red oak", "elm", "dogs' tree", "50%"))], 1
    )


def test_a_weka_class_that_ends_in_an_apostrophe_and_a_missing_prediction():
    rows = r"1,1:'dogs\'',1:dogs',,1 / 2, 2:elm , 2:elm ,,1 / 3,2:elm,?,,?"
    config = choose_first(guessed(write("m.csv", f"inst#,actual,predicted,error,prediction / {rows}")))
    assert cells(read(config)) == {("dogs'", "dogs'"): 1, ("elm", "elm"): 1, ("elm", None): 1}


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_zero_shot_scores_go_by_their_labels(suffix):
    frame = pd.read_json(log("transformers_zero_shot.jsonl"), lines=True)
    frame["label"] = ["cat", "dog", "cat", "dog"]
    frame.to_json("m.jsonl", orient="records", lines=True)
    frame.to_csv("m.csv", index=False)
    frame.to_parquet("m.parquet")
    config = guessed(f"m.{suffix}")
    assert counts(config) == [(3, 4)]
    # Cats have 0.962 and 0.859 for cat, and dogs 0.083 and 0.956: three of the four pairs are in order.
    assert metric(config, "auc", **{"class": "cat"})["value"] == 0.75
    for by_place in ("scores.{class}", {"cat": "scores.0", "dog": "scores.1"}):
        refusal(one_model(f"m.{suffix}", truth="label", scores=by_place), "in order of rank")


def test_ranked_scores_are_those_of_a_column_for_each_class():
    scores, classes = np.random.default_rng(0).dirichlet([1] * 3, 300), np.array(["a", "b", "c"])
    records = [
        {"y_true": classes[case % 3], "labels": list(classes[order]), "scores": list(each[order])}
        for case, each in enumerate(scores)
        for order in [np.argsort(-each)]
    ]
    config = one_model("m.jsonl", {"classes": ["a", "b", "c"]}, scores="scores")
    write_records("m.jsonl", records)
    np.testing.assert_allclose(read(config, keep_rows=True).cases["m"].scores, scores)
    records[-1]["labels"].pop()
    write_records("m.jsonl", records)
    refusal(config, "line 300", "3 scores for 2 labels")


@pytest.mark.parametrize("as_lines", [False, True])
def test_a_pipelines_list_for_each_case(as_lines):
    file = log("transformers_top_k.json")
    if as_lines:
        file = write_records("m.jsonl", json.loads(Path(file).read_text()))
    config = guessed(write("gold.csv", "label / positive / negative / positive / negative"), file)
    assert "scores: output" in config and counts(config) == [(3, 4)]


def test_batches_of_best_labels_are_not_taken_for_cases():
    batch = [{"label": "cat", "score": 0.9}, {"label": "cat", "score": 0.8}]
    refusal(one_model(write("m.json", json.dumps([batch, batch]))), "not an array of records")


def test_a_responses_message_is_found_after_any_reasoning():
    gold = write("gold.csv", "custom_id,label / q0,cat / q1,dog / q2,dog / q3,cat / q4,cat")
    found = cells(read(guessed(gold, log("openai_responses.jsonl"))), "mock")
    assert found == {("cat", "cat"): 1, ("dog", "dog"): 2, ("cat", None): 1}


def test_a_dotted_name_picks_a_part_by_its_type():
    text, thought = {"type": "text", "text": "cat"}, {"type": "thinking", "thinking": "dog"}
    write_records("m.jsonl", [{"y_true": "cat", "content": each} for each in ([text], [thought, text])])
    assert cells(read(one_model("m.jsonl", prediction="content.text.text"))) == {("cat", "cat"): 2}


def test_two_mlflow_tables_under_one_name_are_two_models():
    file = log("eval_results_table.json")
    assert counts(guessed(file)) == [(3, 4), (1, 4)]
    refusal(one_model(file, truth="targets", prediction="outputs"), "2 times over", "logged_table")


@pytest.mark.parametrize(
    "columns",
    [
        {"y_true": [0, 1, 2] * 2, "y_pred": [0, 1, 2] * 2},
        {"y_true": [0, 1, 1] * 2, "y_pred": 1, "text": [f"case {each}" for each in range(6)]},
        {"y_true": [0, 1, 1] * 2, "y_pred": 1, "id": [1, 2, 3] * 2, "reader": [1, 1, 1, 2, 2, 2]},
    ],
)
def test_other_tables_of_columns_and_data_stay_whole(columns):
    pd.DataFrame(columns).to_json("m.json", orient="split", index=False)
    assert sum(cells(read(one_model("m.json"))).values()) == 6


def test_init_again_in_one_folder(monkeypatch):
    write("m.json", json.dumps([{"y_true": 1, "y_pred": 1}, {"y_true": 0, "y_pred": 1}]))
    init([Path("*.json")], Path("first.yaml"))
    # As if the other run had written the schema a moment after this one looked.
    exists = Path.exists
    monkeypatch.setattr(Path, "exists", lambda path: "schema" not in path.name and exists(path))
    assert counts(guessed("cmreport.schema.json", "m.json")) == [(1, 2)]


@pytest.mark.parametrize(
    ("name", "keys", "where"),
    [
        (
            "promptfoo_errors.json",
            {"records": "results.results", "correct": "success", "id": False},
            {"failureReason": [0, 1]},
        ),
        ("inspect_errors.eval", {"truth": "target", "prediction": "target"}, {"sample_status": "completed"}),
    ],
)
def test_failed_requests_that_are_kept_give_a_notice(name, keys, where):
    for more, is_said in (({}, True), ({"where": where}, False)):
        results = cmreport.evaluate({"models": [{"name": "m", "file": str(log(name)), **keys, **more}]})
        assert ("failed_requests" in notice_codes(results)) == is_said

"""Joins, pairing, groups and weights, and the account of every row."""

import numpy as np
import pandas as pd
import pytest

import cmreport
from tests.inputs.helpers import cells, notices, one_model, read, refusal, write

TRUTH = "id,y_true,site / 1,a,x / 2,b,x / 3,c,y"


def joined(text, top=None, **keys):
    return one_model(
        write("m.csv", text), {"test_set": {"file": write("t.csv", TRUTH)}, **(top or {})}, **keys
    )


def two_models(first, second, **top):
    return {
        "models": [
            {"name": "m", "file": write("m.csv", first)},
            {"name": "n", "file": write("n.csv", second)},
        ],
        **top,
    }


def groups_of(dataset, model="m"):
    (grouping,) = dataset.cases[model].groups.values()
    return [grouping.labels[code][0] for code in grouping.codes]


@pytest.mark.parametrize("seed", range(5))
def test_a_join_agrees_with_pandas(seed):
    random = np.random.default_rng(seed)
    truth = pd.DataFrame({"id": random.permutation(80), "y_true": random.choice(list("abc"), 80)})
    models = {
        name: truth[["id"]].sample(70, random_state=random).assign(y_pred=random.choice(list("abc"), 70))
        for name in "mn"
    }
    config = {
        "test_set": {"file": truth},
        "missing_prediction": "drop",
        "models": [{"name": name, "file": frame} for name, frame in models.items()],
    }
    merged = truth.merge(models["m"]).merge(models["n"][["id"]])
    assert cells(read(config)) == merged.value_counts(["y_true", "y_pred"]).to_dict()
    assert [each["rows"] for each in read(config).inputs] == [80, 70, 70]


def test_ids_match_as_floats_and_in_any_composition_but_not_without_their_zeros():
    write("t.csv", "id,y_true / 123456789012,a / 7,b")
    frame = pd.DataFrame({"id": [7.0, 123456789012.0], "y_pred": ["b", "a"]})
    right = {("a", "a"): 1, ("b", "b"): 1}
    assert cells(read(one_model(frame, {"test_set": {"file": "t.csv"}}))) == right
    write("t.csv", "id,y_true / é,a / 7,b")
    top = {"test_set": {"file": "t.csv"}}
    assert cells(read(one_model(write("m.csv", "id,y_pred / 7.0 ,b / e\u0301,a"), top))) == right
    refusal(one_model(write("m.csv", "id,y_pred / 07,b / é,a"), top), "line 2: '07'")


def test_an_unnamed_index_can_be_the_id():
    top = {"test_set": {"file": write("t.csv", ",y_true / 0,a / 1,b"), "id": ""}}
    dataset = read(one_model(write("m.csv", ",y_pred / 1,b / 0,a"), top, id=""))
    assert cells(dataset) == {("a", "a"): 1, ("b", "b"): 1}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,y_pred / 1,a / 2,b / 3,c / 4,c", ["m.csv, line 5: '4'", "t.csv does not have"]),
        ("id,y_pred / 1,a / 2,b / 3,c / 2,b", ["m.csv, line 3: '2'", "repeated", "line 5"]),
        ("id,y_pred / 1,a / 3,c", ["t.csv, line 3: '2'", "missing_prediction"]),
        ("id,y_pred / 1,a / ,b / 3,c", ["m.csv, line 3", "missing id"]),
        ("y_pred / a / b", ["m.csv has 2 rows and t.csv has 3"]),
    ],
)
def test_a_join_that_does_not_fit(text, expected):
    refusal(joined(text), *expected)


def test_where_on_a_model_takes_its_ids_out_of_the_test_set():
    dataset = read(joined("id,y_pred,split / 3,a,train / 1,a,test / 2,a,test", where={"split": "TEST"}))
    assert cells(dataset) == {("a", "a"): 1, ("b", "a"): 1}
    assert [(flow["read"], flow["excluded"], flow["used"]) for flow in dataset.flow] == [
        (3, {"where": 1}, 2)
    ] * 2


def test_where_says_what_the_column_holds():
    refusal(joined("id,y_pred,split / 1,a,val", where={"split": "test"}), "no row passes", "'val'")


def test_every_row_is_accounted_for():
    write("m.csv", "y_true,y_pred,run,n / a,a,x,2 / a,b,y,1 / ,a,x,1 / b,,x,1 / b,b,x,0 / b,a,x,1")
    top = {
        "missing_truth": "drop",
        "missing_prediction": "drop",
        "weight": {"column": "n", "kind": "frequency"},
    }
    dataset = read(one_model("m.csv", top, where={"run": "x"}))
    (flow,) = dataset.flow
    excluded = dict.fromkeys(["where", "missing_truth", "missing_prediction", "zero_weight"], 1)
    assert (flow["read"], flow["excluded"], flow["used"]) == (6, excluded, 2)
    assert cells(dataset) == {("a", "a"): 2, ("b", "a"): 1}


@pytest.mark.parametrize(
    ("first", "second", "is_paired"),
    [
        ("y_true,y_pred / a,a / b,a", "y_true,y_pred / a,b / b,b", True),
        ("y_true,y_pred / a,a / b,a", "y_true,y_pred / b,b / a,b", False),
        ("id,y_true,y_pred / 1,a,a / 2,b,a", "id,y_true,y_pred / 2,b,b / 1,a,b", True),
        ("id,y_true,y_pred / 1,a,a / 2,b,a", "id,y_true,y_pred / 3,a,b / 4,b,b", False),
    ],
)
def test_pairing(first, second, is_paired):
    assert cmreport.evaluate(two_models(first, second)).pairs[0]["paired"] is is_paired


def test_tables_of_counts_are_not_the_same_cases():
    first, second = (f"y_true,y_pred,n / 1,1,{hits} / 1,0,{10 - hits} / 0,0,5" for hits in (8, 3))
    results = cmreport.evaluate(two_models(first, second, weight={"column": "n", "kind": "frequency"}))
    assert results.pairs[0]["paired"] is False


def test_one_id_has_one_weight():
    files = (f"id,y_true,y_pred,w / 1,a,a,1 / 2,b,b,{weight}" for weight in (2, 3))
    refusal(two_models(*files, weight={"column": "w", "kind": "sampling"}), "line 3: '2'", "another weight")


def test_two_truths_without_ids_name_the_line():
    write("m.csv", "t1,t2,y_pred / b,b,a / b,b,a /  / a,b,a")
    models = [{"name": truth, "file": "m.csv", "truth": truth} for truth in ("t1", "t2")]
    refusal({"models": models}, "m.csv, line 5: 'b' in the column 't2'", "'t1'")


def test_dropping_keeps_the_same_cases_for_models_paired_by_position():
    dataset = read(
        two_models("y_true,y_pred / a,a / b,", "y_true,y_pred / a,b / b,b", missing_prediction="drop")
    )
    assert cells(dataset, "n") == {("a", "b"): 1}
    assert "joined_by_position" in notices(dataset)


def test_a_group_comes_from_the_test_set_before_the_model():
    top = {"groups": ["site"], "missing_prediction": "wrong"}
    assert groups_of(read(joined("id,y_pred,site / 1,a,x / 2,b,x", top))) == ["x", "x", "y"]


def test_attributes_may_have_spare_rows_and_lack_some():
    top = {"attributes": {"file": write("a.csv", "id,age / 9,1 / 2,65 / 1,40")}}
    top["groups"] = [{"column": "age", "bins": [40, 65]}]
    assert groups_of(read(joined("id,y_pred / 1,a / 2,b / 3,c", top))) == ["40-65", ">=65", None]
    write("a.csv", "id,age / p1,30 / p2,30")
    refusal(joined("id,y_pred / 1,a / 2,b / 3,c", top), "a.csv has a row for none of the cases")


@pytest.mark.parametrize("others", [[], [{"name": "n", "file": "m.csv"}]])
def test_attributes_by_position_follow_where(others):
    write("m.csv", "y_true,y_pred,split / a,a,train / a,a,test / b,b,test")
    top = {"attributes": {"file": write("a.csv", "site / x / y / z")}, "groups": ["site"]}
    config = one_model("m.csv", top, where={"split": "test"})
    config["models"] += others
    dataset = read(config)
    assert groups_of(dataset) == ["y", "z"]
    assert not others or sorted(groups_of(dataset, "n")) == ["x", "y", "z"]


def test_attributes_by_position_need_one_order():
    files = "id,y_true,y_pred / 1,a,a / 2,b,a", "id,y_true,y_pred / 2,b,b / 1,a,b"
    refusal(
        two_models(*files, attributes={"file": write("a.csv", "site / x / y")}, groups=["site"]), "same order"
    )


@pytest.mark.parametrize(
    ("cell", "top", "expected"),
    [
        ("-2", {"weight": {"column": "v", "kind": "sampling"}}, "negative weight"),
        ("heavy", {"weight": {"column": "v", "kind": "sampling"}}, "not a number"),
        ("", {"weight": {"column": "v", "kind": "sampling"}}, "missing weight"),
        ("1.5", {"weight": {"column": "v", "kind": "frequency"}}, "not a whole number"),
        ("old", {"groups": [{"column": "v", "bins": [40]}]}, "`bins` needs numbers"),
        ("", {"cluster": "v"}, "missing cluster"),
    ],
)
def test_bad_weights_bins_and_clusters(cell, top, expected):
    refusal(
        one_model(write("m.csv", f"y_true,y_pred,v / 1,1,1 / 0,0,{cell}"), top), "m.csv, line 3", expected
    )


def test_an_unknown_group_column_lists_the_real_ones():
    refusal(joined("id,y_pred / 1,a", {"groups": ["region"]}), "'region'", "'site'")


@pytest.mark.parametrize(
    ("own", "other", "expected"),
    [
        ("id,y_true,y_score / 1,1,0.9 / 2,0,0.1", "id,y_true,y_score / 3,1,0.9 / 2,0,0.2", "line 3: '2'"),
        ("y_true,y_score / 1,0.9 / 0,0.1", "y_true,y_score / 1,0.9 / 0,0.1", "the same rows"),
    ],
)
def test_tuning_cases_are_not_evaluated(own, other, expected):
    refusal(
        one_model(write("m.csv", own), threshold="youden", tune_on={"file": write("v.csv", other)}), expected
    )

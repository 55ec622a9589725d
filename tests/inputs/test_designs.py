"""Repeats, folds, strata, quantiles, repeated ids, parts of paths, and the columns passed on to Cases."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cmreport
from tests.inputs.helpers import cells, one_model, read, refusal, write

SEEDS = {"repeats": {"column": "seed", "kind": "retrained"}}


def answers(dataset, model="m"):
    return {name: cases.prediction.tolist() for name, cases in dataset.repeats[model].items()}


def test_repeats_in_any_order_hold_the_same_cases_in_one_order():
    write("m.csv", "id,seed,y_true,y_pred / a,10,1,1 / b,2,0,1 / b,10,0,0 / a,2.0,1,0")
    dataset = read(one_model("m.csv", **SEEDS), keep_rows=True)
    assert answers(dataset) == {"2": [1, 0], "10": [0, 1]}
    assert [each.ids.to_pylist() for each in dataset.repeats["m"].values()] == [["b", "a"]] * 2
    assert dataset.cases["m"] is dataset.repeats["m"]["2"]
    assert [(each["read"], each["used"]) for each in dataset.flow] == [(4, 4)]


def test_each_repeat_joins_the_test_set_and_attributes_and_is_paired_with_other_models():
    write("runs/s1.csv", "id,y_pred / b,0 / a,1 / c,")
    write("runs/s2.csv", "id,y_pred / c,1 / a,0 / b,1")
    config = one_model("runs/s{seed}.csv", **SEEDS) | {
        "test_set": {"file": write("t.csv", "id,y_true / a,1 / b,0 / c,1")},
        "attributes": {"file": write("a.csv", "id,site / b,y / c,y / a,x")},
        "groups": ["site"],
        "missing_prediction": "drop",
    }
    config["models"].append({"name": "once", "file": write("o.csv", "id,y_pred / c,1 / b,1 / a,1")})
    dataset = read(config)
    assert answers(dataset) == {"1": [1, 0], "2": [0, 1]}
    second, once = dataset.repeats["m"]["2"], dataset.cases["once"]
    assert second.groups["site",].codes.tolist() == [0, 1]
    assert (second.frame, second.places.tolist()) == (once.frame, once.places.tolist())
    assert dataset.excluded["m"] == {"missing_prediction": 1}


def test_repeats_without_ids_go_by_position():
    dataset = read(one_model(write("m.csv", "seed,y_true,y_pred / 1,1,1 / 2,1,0 / 1,0,0 / 2,0,0"), **SEEDS))
    assert answers(dataset) == {"1": [1, 0], "2": [0, 0]}
    assert dataset.notices[0]["values"] == {"files": ["m.csv, seed '2'"], "other": "m.csv, seed '1'"}


@pytest.mark.parametrize("seed", range(4))
def test_each_answer_reaches_its_own_repeat_and_case_however_rows_are_dealt_to_files(seed):
    random = np.random.default_rng(seed)
    truth, given = random.integers(3, size=30), random.integers(3, size=(4, 30))
    repeat, case = np.divmod(random.permutation(given.size), 30)
    frame = pd.DataFrame({"id": case, "seed": repeat, "y_true": truth[case], "y_pred": given[repeat, case]})
    frame[:50].to_csv("a.csv"), frame[50:].to_parquet("b.parquet")
    top = {"test_set": {"file": frame.drop_duplicates("id")}} if seed % 2 else {}
    for name, cases in read(one_model(["a.csv", "b.parquet"], top, **SEEDS), True).repeats["m"].items():
        ids = list(map(int, cases.ids.to_pylist()))
        assert sorted(ids) == list(range(30))
        assert (cases.truth == truth[ids]).all() and (cases.prediction == given[int(name), ids]).all()


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("id,seed,y_true,y_pred / a,1,1,1 / b,1,0,0 / a,2,1,1", "the second lacks 1, such as 'b'"),
        ("id,seed,y_true,y_pred / a,1,1,1 / b,1,0,0", "needs two"),
        ("id,seed,y_true,y_pred / a,1,1,1 / a,,1,0", "line 3"),
        ("id,seed,y_true,y_pred / a,1,1,1 / a,2,0,0", "has one truth"),
        ("id,seed,y_true,y_pred / a,1,1,1 / a,1,1,1 / a,2,1,0 / a,2,1,0", "tested twice"),
        ("seed,y_true,y_pred / 1,1,1 / 1,0,0 / 2,1,1", "2 and 1 rows"),
        ("seed,y_true,y_pred / 1,1,1 / 1,0,0 / 2,0,1 / 2,1,1", "`id` column"),
        ("id,seed,y_true,y_pred / a,1,1,1 / b,1,0,0 / a,2,1,1 / b,2,0,", "line 5"),
    ],
)
def test_repeats_that_do_not_fit_are_refused(rows, expected):
    refusal(one_model(write("m.csv", rows), **SEEDS), expected)


def test_a_case_has_one_group_in_all_repeats():
    write("m.csv", "id,seed,site,y_true,y_pred / a,1,x,1,1 / a,2,y,1,1")
    refusal(one_model("m.csv", {"groups": ["site"]}, **SEEDS), "different groups")


def test_each_repeat_has_its_own_folds_and_tuning_cases():
    rows = "a,1,1,t,1,.9 / b,1,2,t,0,.1 / a,2,2,t,1,.8 / b,2,1,t,0,.2 / c,1,,v,1,.7 / c,2,,v,1,.6"
    write("m.csv", f"id,seed,fold,split,y_true,y_score / {rows}")
    tuned = {"where": {"split": "t"}, "threshold": "youden", "tune_on": {"where": {"split": "v"}}}
    dataset = read(one_model("m.csv", folds="fold", **SEEDS, **tuned))
    assert [each.folds.codes.tolist() for each in dataset.repeats["m"].values()] == [[0, 1], [1, 0]]
    assert {name: each.scores.tolist() for name, each in dataset.repeat_tuning["m"].items()} == {
        "1": [0.7],
        "2": [0.6],
    }


def test_a_case_in_two_folds_is_refused():
    write("m.csv", "id,fold,y_true,y_pred / a,1,1,1 / b,1,0,0 / a,2,1,0")
    refusal(one_model("m.csv", folds="fold"), "line 2", "two folds")


def test_sizes_of_strata_set_the_weights():
    write("m.csv", "s,y_true,y_pred / b,1,1 / A,0,0 / b,1,1 / b,0,1 / b,,1")
    top = {"strata": {"column": "s", "sizes": {"a": 10, "b": 60}}, "missing_truth": "drop"}
    design = read(one_model("m.csv", top), keep_rows=True).cases["m"].design
    assert (design.stratum.tolist(), design.weight.tolist()) == ([1, 0, 1, 1], [20, 10, 20, 20])
    assert read(one_model("m.csv", top)).cases["m"].design.total() == 70
    for sizes, expected in [({"a": 1}, "no size for 'b'"), ({"a": 1, "b": 1, "c": 1}, "no case in 'c'")]:
        refusal(one_model("m.csv", top | {"strata": {"column": "s", "sizes": sizes}}), expected)
    refusal(one_model("m.csv", top | {"strata": {"column": "s"}}), "neither")


def test_counts_are_stratified_by_prediction_or_truth():
    def weights(column):
        strata = {"column": column, "sizes": {"positive": 100, "negative": 900}}
        models = [{"name": "m", "counts": {"tp": 8, "fn": 1, "fp": 2, "tn": 9}}]
        return read({"strata": strata, "models": models}).cases["m"].design.weight

    assert weights("prediction").tolist() == [10, 90, 10, 90]
    assert weights("truth") == pytest.approx([100 / 9, 100 / 9, 900 / 11, 900 / 11])


@pytest.mark.parametrize("keep_rows", [False, True])
def test_quantiles_make_groups_of_about_equal_size(keep_rows):
    frame = pd.DataFrame({"y_true": 1, "y_pred": 1, "x": np.random.default_rng(0).lognormal(3, 1, 4000)})
    cases = read(one_model(frame, {"groups": [{"column": "x", "quantiles": 4}]}), keep_rows).cases["m"]
    labels, codes = cases.groups["x",]
    assert np.bincount(codes, cases.design.count) == pytest.approx([1000] * 4, abs=20)
    assert float(labels[-1][0].removeprefix(">=")) == pytest.approx(frame.x.quantile(0.75), rel=0.02)


def test_tied_values_stay_in_one_quantile():
    frame = pd.DataFrame({"y_true": 1, "y_pred": 1, "x": [0] * 8 + [5, 5, None]})
    grouping = read(one_model(frame, {"groups": [{"column": "x", "quantiles": 4}]})).cases["m"].groups["x",]
    assert grouping.labels == [("<5",), (">=5",), (None,)]


@pytest.mark.parametrize(("patient", "expected"), [("p1", {"m"}), ("p3", set())])
def test_tuning_on_a_tested_cluster_is_seen(patient, expected):
    write("m.csv", "p,y_true,y_score / p1,1,.9 / p2,0,.1")
    tuning = {"file": write("v.csv", f"p,y_true,y_score / p4,1,.8 / {patient},0,.2")}
    dataset = read(one_model("m.csv", {"cluster": "p"}, threshold="youden", tune_on=tuning))
    assert dataset.tuned_on_test_clusters == expected


@pytest.mark.parametrize("keep_rows", [False, True])
def test_the_rows_of_an_id_are_one_cluster(keep_rows):
    write("m.csv", "id,y_true,y_pred / a,1,1 / ,0,0 / a,1,0 / ,0,1 / b,0,0")
    dataset = read(one_model("m.csv"), keep_rows)
    assert dataset.cases["m"].design.cluster.tolist() == [0, 1, 0, 3, 4]
    assert dataset.notices[0]["values"] == {"files": ["m.csv"], "treatment": "cluster", "count": 1}
    assert read(one_model("m.csv", id="false"), keep_rows).cases["m"].design.cluster is None


def test_ids_that_repeat_alike_in_two_models_are_clusters_in_both():
    files = [write(name, "id,y_true,y_pred / a,1,1 / a,1,0 / b,0,0") for name in ("a.csv", "b.csv")]
    dataset = read({"models": [{"name": file, "file": file} for file in files]})
    assert [each.design.clusters for each in dataset.cases.values()] == [2, 2]


def test_unique_ids_are_still_counted_as_they_are_read():
    dataset = read(one_model(write("m.csv", "id,y_true,y_pred / a,1,1 / b,1,1 / c,1,1")))
    assert (dataset.cases["m"].design.count.tolist(), dataset.notices) == ([3], [])


def test_padding_is_dropped_and_accounted_for_before_a_join():
    top = {"test_set": {"file": write("t.csv", "id,y_true / a,1 / b,0")}}
    dataset = read(one_model(write("m.csv", "id,y_pred / a,1 / b,0 / a,0"), top, repeated_ids="first"))
    assert cells(dataset) == {("1", "1"): 1, ("0", "0"): 1}
    assert dataset.flow[-1]["excluded"] == {"repeated_id": 1}


def test_parts_of_a_path_are_no_scores_and_no_lone_column():
    for seed in "12":
        Path(f"lr=0.1/{seed}").mkdir(parents=True)
        np.save(f"lr=0.1/{seed}/p.npy", np.array([[0.9, 0.1], [0.2, 0.8]]))
        write(f"lr=0.1/{seed}/p.txt", "0 / 0")
    top = {"test_set": {"file": write("t.txt", "0 / 1"), "header": False}, "groups": ["lr"]}
    assert answers(read(one_model("lr=*/{seed}/p.npy", top, scores="in_order", **SEEDS)))["2"] == [0, 1]
    dataset = read(one_model("lr=*/{seed}/p.txt", top, header=False, **SEEDS))
    assert (answers(dataset)["2"], dataset.cases["m"].groups["lr",].labels) == ([0, 0], [("0.1",)])


def test_a_path_that_exists_is_no_pattern_and_a_part_may_not_hide_a_column():
    write("{a}.csv", "y_true,y_pred / 1,1")
    write("b.csv", "y_true,y_pred / 0,1")
    assert cells(read(one_model("{a}.csv"))) == {("1", "1"): 1}
    refusal(one_model("{y_true}.csv"), "both a column and a named part")
    refusal(one_model("{x}/{y}.csv"), "no file matches '{x}/{y}.csv'")


def test_a_part_of_the_path_picks_a_matrix():
    write("a.csv", ",x,y / x,1,2 / y,3,4")
    write("b.csv", ",x,y / x,1,2 / y,3,5")
    matrix = {"file": "{model}.csv", "where": {"model": "b"}, "rows": "truth"}
    assert read({"models": [{"name": "m", "matrix": matrix}]}).cases["m"].size == 11


def test_empty_parts_of_a_glob_are_noted():
    write("p/1.csv", b"")
    write("p/2.csv", "y_true,y_pred")
    refusal(one_model("p/*.csv"), "no rows")
    write("p/3.csv", "y_true,y_pred / 1,1")
    pd.DataFrame().to_parquet("p/4.parquet")
    dataset = read(one_model("p/*"))
    assert dataset.notices[0]["values"] == {"files": ["p/1.csv", "p/2.csv", "p/4.parquet"]}
    refusal(one_model(["p/1.csv", "p/3.csv"]), "p/1.csv is empty")


def test_slices_get_every_column_without_a_role():
    write("t.csv", "id,gold,code / a,1,007 / b,0, / c,1,x")
    frame = pd.DataFrame({"id": list("cab"), "gold": [1, 1, 0], "one": 1, "two": 0, "p": 0.5, "n": [3, 1, 2]})
    frame.assign(picture=[b"\xff"] * 3).to_parquet("m.parquet")
    config = {
        "test_set": {"file": "t.csv", "truth": "gold"},
        "attributes": {"file": write("a.csv", "id,age,w / a,30,1 / b,40,1 / c,50,0")},
        "weight": {"column": "w", "kind": "frequency"},
        "defaults": {"file": "m.parquet"},
        "models": [{"name": "m", "prediction": "one"}, {"name": "n", "prediction": "two", "score": "p"}],
    }

    def columns(**keys):
        return {name: each.to_pylist() for name, each in read(config | keys).cases["m"].others.items()}

    assert columns() == {}
    assert columns(slices=True) == {
        "code": ["007", ""],
        "age": ["30", "40"],
        "n": [1, 2],
        "picture": [None] * 2,
    }
    assert list(columns(slices={"columns": ["N", "age"], "exclude": ["age"]})) == ["N"]
    refusal(config | {"slices": {"exclude": ["agee"]}}, "'agee' is not found")
    refusal(config | {"examples": {"show": ["picture"]}}, "not UTF-8")


def test_an_example_knows_its_id_its_text_and_its_row():
    write("m.csv", "id,split,text,y_true,y_pred / a,v,no,1,1 / b,t,007,1,0 / c,t,gone,,0 / d,t,yes,0,0")
    top = {"examples": {"show": ["Text"]}, "missing_truth": "drop"}
    cases = read(one_model("m.csv", top, where={"split": "t"})).cases["m"]
    assert (cases.ids.to_pylist(), cases.source_rows.tolist()) == (["b", "d"], [2, 4])
    assert (cases.others["Text"].to_pylist(), cases.shown_only) == (["007", "yes"], ("Text",))


def test_five_copies_of_the_cases_have_the_interval_of_one():
    frame = pd.DataFrame({"id": range(400), "y_true": [0, 1] * 200, "y_pred": [0, 1, 0, 0] * 100})

    def interval(table):
        (row,) = (
            each for each in cmreport.evaluate(one_model(table)).metrics if each["metric"] == "accuracy"
        )
        return row["low"], row["high"]

    assert interval(pd.concat([frame] * 5)) == pytest.approx(interval(frame), abs=0.001)

"""`cmreport init` on files as common tools and people write them."""

import json
import lzma
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest
import yaml

import cmreport
from cmreport.cli.start import init
from cmreport.errors import InputError
from tests.init.support import choose_first, guessed
from tests.inputs.helpers import cells, read, write
from tests.support import row

PETS = {("cat", "cat"): 1, ("dog", "cat"): 1, ("dog", "dog"): 1}
FLAGS = {("0", "0"): 1, ("1", "0"): 1, ("1", "1"): 1}
LISTS = {("ab", "a"): 1, ("b", "b"): 1, ("a", "ab"): 1}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("case,Actual,Predicted / 1,cat,cat / 2,dog,cat / 3,dog,dog", PETS),
        ("Vet, 2024 /  / Predicted class;Ground truth / cat;cat / cat;dog / dog;dog", PETS),
        ("trueLabel,predictedLabel / cat,cat / dog,cat / dog,dog", PETS),
        ("text,label,prediction / x,0,LABEL_0 / y,1,LABEL_0 / z,1,LABEL_1", FLAGS),
        ("label,pred / 0,False / 1,False / 1,True", FLAGS),
        ("row_ids,truth,response / 1,cat,cat / 2,dog,cat / 3,dog,dog", PETS),
        ("pred,obs,rowIndex,Resample / cat,cat,1,F1 / cat,dog,2,F1 / dog,dog,3,F2", PETS),
        (
            "id,.pred_cat,.pred_dog,.pred_class,pet / F1,.9,.1,cat,cat / F1,.6,.4,cat,dog / F2,.2,.8,dog,dog",
            PETS,
        ),
        ("truth,cat,dog / cat,0.9,0.1 / dog,0.6,0.4 / dog,0.2,0.8", PETS),
        ("target,prob_0,prob_1 / cat,0.9,0.1 / dog,0.6,0.4 / dog,0.2,0.8", PETS),
        ("label,logit_0,logit_1 / 0,2.5,-1 / 1,0.5,0.1 / 1,-3,3.5", FLAGS),
        ("label,score / 0,0.0 / 1,0.0 / 1,1.0", FLAGS),
        ("y_true y_pred / cat cat / dog cat / dog dog", PETS),
        ("gold,pred / cat,cat / Dog,cat / dog,dog / dog,dog", PETS | {("dog", "dog"): 2}),
        ("split,y,yhat / train,0,1 / test,0,0 / test,1,0 / test,1,1", FLAGS),
        ("actual,predicted,count / 0,0,1 / 1,0,1 / 1,1,5", FLAGS | {("1", "1"): 5}),
        ("labels,predicted / a|b,a / b,b / a,a|b", LISTS),
        ("labels;predicted / ['a', 'b'];['a'] / ['b'];['b'] / ['a'];['a', 'b']", LISTS),
        ("true_a,true_b,pred_a,pred_b / 1,1,1,0 / 0,1,0,1 / 1,0,1,1", LISTS),
        ("a,b,a_pred,b_pred / 1,1,1,0 / 0,1,0,1 / 1,0,1,1", LISTS),
        ("Actual,cat,dog / cat,1,0 / dog,1,1", PETS),
        ("Prediction,cat,dog,Total / cat,1,1,2 / dog,0,1,1 / Total,1,2,3", PETS),
        (",Predicted cat,Predicted dog / Actual cat,1,0 / Actual dog,1,1", PETS),
        ("Run 7 / ,,Reference, / ,,cat,dog,Share / ,cat,1,1,0.5 / ,dog,0,1,1 / ,Total reference,1,2,", PETS),
    ],
)
def test_one_file_runs_as_it_is(text, expected):
    config = guessed(write("m.csv", text))
    assert "CHOOSE" not in config
    assert cells(read(config)) == expected
    jsonschema.validate(yaml.safe_load(config), json.loads(Path("cmreport.schema.json").read_text()))


@pytest.mark.parametrize(
    ("truth", "model", "expected"),
    [
        ("id,label / 1,cat / 2,dog / 3,dog", "ID,label / 3,dog / 1,cat / 2,cat", PETS),
        ("key,species / k1,cat / k2,dog / k3,dog", "key,guess / k3,dog / k1,cat / k2,cat", PETS),
        (",y_true / 0,cat / 1,dog / 2,dog", ",y_pred / 2,dog / 0,cat / 1,cat", PETS),
        ("1\tcat / 2\tdog / 3\tdog", "3\tdog / 1\tcat / 2\tcat", PETS),
        ("cat / dog / dog", "cat / cat / dog", PETS),
        ("0 / 1 / 1", "0.9 0.1 / 0.6 0.4 / 0.2 0.8", FLAGS),
        ("a,b / 1,1 / 0,1 / 1,0", "b,a / 0,1 / 1,0 / 1,1", LISTS),
    ],
)
def test_a_separate_truth_is_recognised_wherever_it_is_listed(truth, model, expected):
    assert cells(read(guessed(write("m.txt", model), write("gold.txt", truth)))) == expected


@pytest.mark.parametrize(
    ("text", "positive", "auc"),
    [
        ("target,probability / 1,0.9 / 1,0.4 / 0,0.6 / 0,0.1", "1", 0.75),
        ("label,prediction / 1,0.9 / 1,0.4 / 0,0.6 / 0,0.1", "1", 0.75),
        ("class,p_fraud / fraud,0.1 / fraud,0.5 / ok,0.4 / ok,0.8", "fraud", 0.25),
        ("obs,pred,risk / bad,bad,0.9 / bad,ok,0.4 / ok,bad,0.6 / ok,ok,0.1", "bad", 0.75),
        ("gold,label,score / 1,1,0.9 / 1,0,0.6 / 0,1,0.6 / 0,0,0.9", "1", 0.75),
        ("y,logit / 1,3 / 1,-0.5 / 0,0.5 / 0,-4", "1", 0.75),
    ],
)
def test_a_score_and_its_class(text, positive, auc):
    guessed(write("m.csv", text))
    results = cmreport.evaluate("c.yaml")
    assert (results.positive, row(results.metrics, metric="auc")["value"]) == (positive, auc)


@pytest.mark.parametrize(
    ("text", "key", "expected"),
    [
        ("biopsy,scan / cat,cat / dog,cat / dog,dog", "defaults", PETS),
        (",cat,dog / cat,1,0 / dog,1,1", "rows", PETS),
        ("1,0 / 1,1", "rows", FLAGS),
        ("truth,pred / cat,0 / dog,0 / dog,1", "prediction", PETS),
        ("truth,pred / cat,cat / dog,NA", "missing_prediction", {("cat", "cat"): 1, ("dog", None): 1}),
        ("truth,pred / cat,cat / ,dog / dog,dog", "missing_truth", {("cat", "cat"): 1, ("dog", "dog"): 1}),
    ],
)
def test_what_a_file_does_not_say_is_left_as_one_choice(text, key, expected, capsys):
    config = guessed(write("m.csv", text))
    assert config.count("CHOOSE") == 1
    assert f"CHOOSE `{key}`" in capsys.readouterr().err
    with pytest.raises(InputError):
        read(config)
    assert cells(read(choose_first(config))) == expected


def test_wide_and_long_files_give_a_model_each():
    dataset = read(guessed(write("wide.csv", "truth,pred_svm,pred_tree / a,a,b / b,b,b")))
    assert cells(dataset, "tree") == {("a", "b"): 1, ("b", "b"): 1}
    Path("c.yaml").unlink()
    dataset = read(guessed(write("long.csv", "model,truth,pred / svm,a,a / svm,b,b / tree,a,b / tree,b,b")))
    assert cells(dataset, "tree") == {("a", "b"): 1, ("b", "b"): 1}


def test_columns_of_probabilities_are_a_model_each():
    dataset = read(guessed(write("m.csv", "label,svm,tree / 1,0.9,0.8 / 0,0.3,0.6")), keep_rows=True)
    assert dataset.cases["tree"].scores.tolist() == [0.8, 0.6]


def test_a_score_that_runs_backwards_is_marked():
    assert "CHECK: It is higher for '0'" in guessed(write("m.csv", "y_true,prob_0 / 1,0.1 / 0,0.9"))


def test_a_truth_with_features_is_no_model():
    truth = write("test.csv", "id,label,height / 1,cat,0.3 / 2,dog,0.6 / 3,dog,0.4")
    model = write("m.csv", "id,label,score / 1,cat,0.9 / 2,cat,0.6 / 3,dog,0.8")
    assert cells(read(choose_first(guessed(model, truth)))) == PETS


def test_files_with_their_own_truth_are_matched_by_id():
    first = write("a.csv", "case,truth,pred / 1,x,x / 2,y,x")
    guessed(first, write("b.csv", "case,truth,pred / 2,y,y / 1,x,x"))
    assert cmreport.evaluate("c.yaml").pairs[0]["fixed"] == 1


def test_a_count_beside_single_cases_is_no_weight():
    text = "case,truth,pred,count / 1,cat,cat,7 / 2,dog,cat,2 / 3,dog,dog,9"
    assert cells(read(guessed(write("m.csv", text)))) == PETS


def test_folds_are_one_model_and_runs_are_several():
    for name in ("0/p.csv", "1/p.csv", "10/p.csv", "old/p.csv", "new/p.csv"):
        write(name, "truth,pred / a,a / b,a")
    config = guessed("[0-9]*/p.csv")
    assert "CHECK" in config
    assert cells(read(config), "p") == {("a", "a"): 3, ("b", "a"): 3}
    Path("c.yaml").unlink()
    assert list(read(guessed("old/p.csv", "new/p.csv")).cases) == ["old", "new"]


@pytest.mark.parametrize("name", ["m.parquet", "m.xlsx", "m.jsonl", "m.json", "m.csv.gz"])
def test_other_formats(name):
    frame = pd.DataFrame({"label": ["cat", "dog", "dog"], "predicted": ["cat", "cat", "dog"]})
    frame.to_parquet("m.parquet")
    frame.to_csv("m.csv.gz")
    frame.to_json("m.jsonl", orient="records", lines=True)
    write("m.json", json.dumps({"accuracy": 0.67, "rows": frame.to_dict("records")}))
    with pd.ExcelWriter("m.xlsx") as book:
        pd.DataFrame({"About": ["a trial"]}).to_excel(book, sheet_name="Notes")
        frame.to_excel(book, sheet_name="Results", startrow=3)
    assert cells(read(guessed(name))) == PETS


def test_arrays():
    np.save("m.npy", [[0.9, 0.1], [0.6, 0.4], [0.2, 0.8]])
    np.save("y_test.npy", [0, 1, 1])
    assert cells(read(guessed("m.npy", "y_test.npy"))) == FLAGS


def test_lists_in_json_are_a_multilabel_task():
    records = [(["a", "b"], ["a"]), (["b"], ["b"]), (["a"], ["a", "b"])]
    write("m.jsonl", "\n".join(json.dumps({"labels": truth, "predicted": guess}) for truth, guess in records))
    assert cells(read(guessed("m.jsonl"))) == LISTS


@pytest.mark.parametrize("seed", range(40))
def test_any_mix_of_columns_gives_a_config_or_a_message(seed):
    random = np.random.default_rng(seed)
    names = ["id", "label", "truth", "pred", "score", "p_a", "p_b", "a", "b", "model", "n", "", "0", "true_a"]
    kinds = [list("ab"), list("abc"), ["0", "1"], ["0.2", "0.7", "NA"], ["a|b", "a", ""], [""], ["-3.5", "8"]]
    files = []
    for number in range(random.integers(1, 3)):
        header = random.choice(names, random.integers(1, 6), replace=False)
        columns = [random.choice(kinds[random.integers(len(kinds))], 6) for _ in header]
        files.append(write(f"f{number}.csv", "\n".join(map(",".join, [header, *zip(*columns, strict=True)]))))
    try:
        assert yaml.safe_load(guessed(*files))["models"]
    except InputError:
        assert not Path("c.yaml").exists()


def test_names_stay_text():
    name = write("#1: [a] & b.csv", '"true: #\n1",pred {x} / cat,cat / dog,cat / dog,dog')
    assert cells(read(guessed(name)), "#1: [a] & b") == PETS


def test_an_encoding_is_passed_on():
    write("m.csv", "truth,pred\ncafé,café\n".encode("cp1252"))
    with pytest.raises(InputError, match="encoding"):
        guessed("m.csv")
    assert cells(read(guessed("m.csv", encoding="cp1252"))) == {("café", "café"): 1}


def test_paths_are_relative_to_the_config_and_the_schema_lies_beside_it():
    init([Path(write("data/m.csv", "truth,pred / a,a"))], Path("configs/c.yaml"))
    text = Path("configs/c.yaml").read_text()
    assert "file: ../data/m.csv" in text
    assert text.startswith("# yaml-language-server: $schema=cmreport.schema.json\n")
    assert Path("configs/cmreport.schema.json").is_file()


def test_nothing_is_overwritten():
    write("cmreport.schema.json", "mine")
    before = guessed(write("m.csv", "truth,pred / a,a"))
    with pytest.raises(InputError, match="never overwrites"):
        guessed(write("n.csv", "truth,pred / a,a"))
    assert (Path("c.yaml").read_text("utf-8"), Path("cmreport.schema.json").read_text()) == (before, "mine\n")


@pytest.mark.parametrize("text", ["", "truth,pred", "truth,pred / a,a / a,a,a"])
def test_a_useless_file_writes_nothing(text):
    with pytest.raises(InputError, match=r"m\.csv"):
        guessed(write("m.csv", text))
    assert [path.name for path in Path().iterdir()] == ["m.csv"]


def test_a_missing_file_is_not_blamed_on_a_config():
    with pytest.raises(InputError, match=r"^m\.csv: no such file\. Check its name and folder\.$"):
        guessed("m.csv")


def test_a_model_is_named_without_any_extension():
    write("forest.csv.xz", lzma.compress(b"truth,pred\ncat,cat\ndog,cat\ndog,dog\n"))
    assert cells(read(guessed("forest.csv.xz")), "forest") == PETS


def test_the_preview_rounds_a_half_up_and_shows_all_ten_digits(capsys):
    rows = [f"{case % 10},{(case + (case >= 13)) % 10}" for case in range(16)]  # 13 of 16 is 81.25%.
    guessed(write("m.csv", " / ".join(["truth,pred", *rows])))
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "m: 16 cases, accuracy 81.3%" in lines
    assert "truth \\ predicted 0 1 2 3 4 5 6 7 8 9" in lines

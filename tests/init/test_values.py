"""`init` weighs values above names, marks what is suspect, and shows what its guess gives."""

import io
import sys

import numpy as np
import pandas as pd
import pytest
import yaml

from tests.init.support import accuracies, choose_first, guessed, write_records
from tests.inputs.helpers import write

ROWS = "a,a / b,b / b,a / a,a"


@pytest.mark.parametrize(
    "text",
    [
        f"Etichetta reale,Classe prevista / {ROWS}",
        f"برچسب واقعي,پیش بینی / {ROWS}",
        f"wahre_Klasse,Vorhersage / {ROWS}",
        f"vérité,prédiction / {ROWS}",
        f"Истинный класс,Прогноз / {ROWS}",
        f"正解ラベル,予測ラベル / {ROWS}",
        f"정답,예측값 / {ROWS}",
        f"truelabel,predlabel / {ROWS}",
        f"churn,predicted_churn / {ROWS}",
        f"answer,model_answer / {ROWS}",
        "true_label,mapped,pred / up,a,a / down,b,b / down,b,a / up,a,a",
        "label,label_id,pred_id,pred / a,0,0,a / b,1,1,b / b,1,0,a / a,0,0,a",
        "gold,copy,svm / a,a,a / b,b,b / b,b,a / a,a,a",
        "x,z,pred,correct / 0,1,1,True / 0,0,0,True / 1,0,1,False / 1,1,1,True",
        "size_category,left,pred / s,0,No / m,1,Yes / l,1,No / s,0,No",
        "target,pred_0,pred_1 / 0,1,0 / 1,0,1 / 1,1,0 / 0,1,0",
        "label,u,v,w / 0,.8,.1,.1 / 1,.1,.8,.1 / 2,.8,.1,.1 / 2,.1,.1,.8",
        'label,probs / a,"[0.8, 0.2]" / b,"[0.3, 0.7]" / b,"[0.6, 0.4]" / a,"[0.9, 0.1]"',
        "y_true,y_pred / [0 1],[0 1] / [1 0],[1 0] / [1 0],[0 1] / [0 1],[0 1]",
        "label,pred / 0,0 / 1,1 / 1,0 / 0,0 / -100,0",
        "id,label,pred / 1,a,a / 2,b,b / 3,b,a / 4,a,a / 1,a,a",
        "label,response / cat,A cat. / dog,It is a dog / dog,No idea / cat,**CAT**",
        "label,output / A,It is a tie: A / B,(B) / B,Answer: A / A,A.",
        "label,reply" + "".join(f' / {t},"{{""kind"": ""{p}""}}"' for t, p in ("aa", "bb", "ba", "aa")),
        "type,target,pred / train,0,0 / holdout,0,0 / holdout,1,1 / holdout,1,0 / holdout,0,0",
        "split,label,pred / val,0,1 / test,0,0 / test,1,1 / test,1,0 / test,0,0",
        "Metric,Count / True Negatives,2 / False Positives,0 / False Negatives,1 / True Positives,1",
        "model,TP,FP,FN,TN,F1 / m,1,0,1,2,0.67",
        "label,output / 1,Yes. / 0,No it is not / 1,no / 0,No",
        "y_true,y_pred / [0 1],[0.2 0.8] / [1 0],[0.4 0.6] / [1 0],[0.9 0.1] / [0 1],[0.3 0.7]",
        "y_true,y_pred / 1,0.9 / 0,0.6 / 0,0.1 / 1,0.7",
        ",label,pred / 0,1,1 / 1,0,1 / 2,0,0 / 3,1,1 / 0,1,1",
        "truth,top1_pred,top2_pred / a,a,b / b,b,a / b,a,b / a,a,b",
        "Run 3,x / 0.75 / 0,0,,.9,.1 / 1,1,,.2,.8 / 1,0,,.6,.4 / 0,0,,.7,.3",
    ],
)
def test_three_of_four_with_no_choice_left(text):
    config = guessed(write("m.csv", text))
    assert "CHOOSE" not in config
    assert accuracies(config) == {"m": (3, 4)}


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("truth,pred / a,a / b,b", "equals the truth on every row"),
        ("truth,pred / a,b / b,a", "wrong on every row"),
        ("truth,pred,acc / a,a,1 / b,a,1 / b,b,1", "1 of 3 rows disagree with the file's 'acc'"),
        ("truth,pred" + " / 0,1 / 1,0" * 10 + " / 0,0", "worse than chance"),
        ("truth,pred / a,a / b,b / b,x / a,y / a,z", "are no class of the truth"),
        ("true_a,true_b,p_a,p_b / 1,0,.8,.2 / 0,1,.6,.4", "each case here has just one"),
        ("id,truth,pred / 1,a,a / 2,b,b / 2,b,a / 3,a,a", "no column tells their rows apart"),
        ("labels,pred / O|O|B,O|B|B / O,O / B,B", "If these are tags, write entities"),
    ],
)
def test_what_is_suspect_is_marked(text, doubt, capsys):
    assert "CHECK" in guessed(write("m.csv", text))
    assert doubt in capsys.readouterr().err


@pytest.mark.parametrize(
    "rows",
    [
        "1,0 / 2,1 / 3,2 / 3,1",
        "0,-1 / 1,1 / 0,-1 / 0,1",
        "positive,POS / negative,NEG / negative,POS / positive,POS",
        "spam,spam / non-spam,nonspam / non-spam,spam / spam,spam",
    ],
)
def test_classes_that_are_spelt_otherwise_are_not_taken_as_they_stand(rows):
    config = guessed(write("m.csv", f"truth,pred / {rows}"))
    assert "CHOOSE" in config
    assert accuracies(choose_first(config)) == {"m": (3, 4)}


def test_the_predictions_show_the_order_of_numbered_scores():
    config = guessed(write("m.csv", "truth,pred,p0,p1 / a,a,.1,.9 / b,b,.8,.2 / b,a,.4,.6"))
    assert yaml.safe_load(config)["models"][0]["scores"] == {"b": "p0", "a": "p1"}


def test_scores_whose_order_nothing_shows_are_marked():
    assert "CHECK: Assumes that the columns' order is 'a', 'b'" in guessed(
        write("m.csv", "truth,p0,p1 / a,.9,.1 / b,.2,.8 / b,.6,.4")
    )


@pytest.mark.parametrize(
    ("files", "key"),
    [
        ({"m.csv": "label,svm,tree / 1,2.5,0.3 / 0,-1.5,-7.2"}, "score"),
        (
            {
                "gold.csv": "id,label / 1,a / 2,b",
                "m.csv": "id,pred / 1,a / 2,a",
                "x.csv": "id,u,v / 1,3,4 / 2,5,4",
            },
            "prediction",
        ),
    ],
)
def test_a_table_in_which_no_model_is_found_is_a_question(files, key, capsys):
    guessed(*(write(name, text) for name, text in files.items()))
    assert f"CHOOSE `{key}`: Which column of {list(files)[-1]} is a model's?" in capsys.readouterr().err


@pytest.mark.parametrize("seed", range(12))
def test_the_accuracy_is_right_or_marked_among_features_in_any_order(seed):
    random = np.random.default_rng(seed)
    truth = random.integers(0, 2 + seed % 3, 80)
    said = np.where(random.random(80) < 0.8, truth, random.permutation(truth))
    names = random.choice(["label", "y", "target", "Survived", "actual"]), random.choice(["pred", "yhat"])
    columns = dict(zip(names, (truth, said), strict=True))
    columns |= {name: random.integers(0, 2, 80) for name in ("sex", "class_of_ticket")} | {
        "age": truth * 1.5 + 30
    }
    pd.DataFrame(columns)[random.permutation(list(columns))].to_csv("m.csv")
    config = guessed("m.csv")
    assert accuracies(choose_first(config)) == {"m": ((truth == said).sum(), 80)} or "CHECK" in config


def long_file(**levels):
    """Six cases for each combination. Only the first value of the first column has an error."""
    frame = pd.MultiIndex.from_product([*levels.values(), range(6)], names=[*levels, "id"]).to_frame(
        index=False
    )
    frame["truth"] = frame["id"] % 2
    frame["pred"] = frame["truth"].where((frame.iloc[:, 0] != frame.iloc[0, 0]) | (frame["id"] > 0), 1)
    frame.assign(ms=np.arange(len(frame)) % 7).to_csv("m.csv", index=False)
    return "m.csv"


@pytest.mark.parametrize(
    ("levels", "expected", "kind"),
    [
        ({"model": ["x", "y"], "seed": [1, 2, 3]}, {"x": (15, 18), "y": (18, 18)}, "retrained"),
        ({"reader": ["r1", "r2"]}, {"m": (11, 12)}, "readers"),
        ({"depth": [2, 4], "rate": [0.5]}, {"depth 2": (5, 6), "depth 4": (6, 6)}, None),
        ({"fold": [1, 2]}, {"m": (11, 12)}, "retrained"),
    ],
)
def test_the_column_that_tells_repeated_ids_apart(levels, expected, kind):
    config = guessed(long_file(**levels))
    assert accuracies(config) == expected
    assert (f"kind: {kind}" in config) == bool(kind)


def test_a_column_of_folds():
    assert "folds: fold" in guessed(write("m.csv", "fold,truth,pred / 1,a,a / 1,b,a / 2,a,a / 2,b,b"))


@pytest.mark.parametrize(("word", "key"), [("fold", "folds: fold"), ("seed", "repeats: {column: seed")])
def test_folds_and_seeds_in_paths(word, key):
    config = guessed(*(write(f"{word}_{number}.csv", f"truth,pred / {ROWS}") for number in (1, 2)))
    assert key in config
    assert list(accuracies(config).values()) == [(6, 8)]


def test_ids_that_are_paths_in_one_file():
    truth = write("gold.csv", "file,label / x/b.jpg,1 / y/a.jpg,0 / x/c.jpg,1")
    assert accuracies(guessed(truth, write("m.csv", "id,label / a,0 / b,1 / c,0"))) == {"m": (2, 3)}


def test_one_hot_lists_in_json():
    pairs = [([0, 1], [0, 1]), ([1, 0], [0, 1]), ([1, 0], [1, 0])]
    name = write_records("m.jsonl", [{"y_true": truth, "y_pred": said} for truth, said in pairs])
    assert accuracies(guessed(name)) == {"m": (2, 3)}


def test_free_text_without_a_truth_still_gets_a_config():
    assert "# test_set: {file: truth.csv" in guessed(write("m.csv", "pred / it is a cat / I see a dog"))


def test_what_is_offered_runs():
    random = np.random.default_rng(0)
    columns = {name: random.choice([1, 2, 3], 120) for name in ("truth", "pred")}
    columns |= {
        "text": [f"a note on case {each}" for each in range(120)],
        "age": random.integers(20, 90, 120),
    }
    pd.DataFrame(columns).to_csv("m.csv", index=False)
    config = guessed("m.csv")
    for line in [
        "ordered: true",
        "slices: {columns: [text, age]}",
        "examples: {show: [text]}",
    ]:
        assert f"# {line}" in config
        config = config.replace(f"# {line}", line)
    assert accuracies(config) == {"m": ((columns["truth"] == columns["pred"]).sum(), 120)}


def test_it_ends_with_the_cases_the_accuracy_and_a_matrix(capsys):
    guessed(write("m.csv", f"truth,pred / {ROWS}"))
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines() if line]
    assert lines[-5:-1] == ["m: 4 cases, accuracy 75.0%", "truth \\ predicted a b", "a 2 0", "b 1 1"]


def test_the_matrix_stays_small_and_loses_no_case(capsys):
    guessed(write("m.csv", "truth,pred" + "".join(f" / c{each % 30},c{each % 20}" for each in range(90))))
    rows = capsys.readouterr().out.split("predicted")[-1].split("\n\n")[0].splitlines()[1:]
    assert (len(rows), sum(int(cell) for row in rows for cell in row.split()[1:])) == (7, 90)


@pytest.mark.parametrize(
    ("typed", "left"), [("y\n7\n2\n", set()), ("\n\n", {"CHECK", "CHOOSE"}), ("", {"CHECK", "CHOOSE"})]
)
def test_on_a_terminal_it_asks(typed, left, monkeypatch):
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})
    monkeypatch.setattr(sys, "stdin", terminal(typed))
    monkeypatch.setattr(sys, "stdout", terminal())
    config = guessed(write("m.csv", "9,1 / 2,7"))
    assert {mark for mark in ("CHECK", "CHOOSE") if mark in config} == left
    assert ("\n      rows: prediction" in config) == (not left)


def test_a_rare_feature_is_not_the_likeliest_truth():
    rows = " / 0,0,0" * 14 + " / 0,1,1" * 2 + " / 0,1,0" * 3 + " / 1,0,0"
    assert accuracies(choose_first(guessed(write("m.csv", "ward,exam,pred" + rows)))) == {"m": (17, 20)}


def test_a_description_of_the_model_is_no_list_of_labels():
    config = guessed(write("m.csv", "target,predictions,model_kind / a|b,a,svm / b,b,svm"))
    assert len(yaml.safe_load(config)["models"]) == 1


def test_models_beyond_the_rows_that_were_looked_at(monkeypatch):
    monkeypatch.setattr("cmreport.init.heads._MOST_ROWS", 6)
    assert "CHECK: Only the first 6 rows" in guessed(long_file(model=["x", "y"]))


def test_ids_that_do_not_match_are_not_passed_over_in_silence(capsys):
    guessed(write("gold.csv", "case_id,label / x1,a / x2,b"), write("m.csv", "uid,pred / 2,b / 1,b"))
    assert "ids do not match" in capsys.readouterr().err

"""`init` on grades, tags and answers without a truth, and on what it must not leave out in silence."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cmreport
from cmreport import InputError
from cmreport.cli.start import check
from tests.init.support import accuracies, choose_first, guessed, write_records
from tests.inputs.helpers import cells, read, write
from tests.support import row

TOKENS = 'Ann B-PER B-PER\n" O O\n, O O\nRome B-LOC B-ORG\n\nOslo I-LOC I-LOC\n \nLyon I-LOC O\n'


def f1():
    return row(cmreport.evaluate("c.yaml").metrics, metric="micro_f1")["value"]


@pytest.mark.parametrize(
    "shape",
    [
        str,
        lambda text: text.replace("\n", " \n"),
        lambda text: text.replace(" ", "\t"),
        lambda text: "word gold pred\n" + text,
    ],
)
def test_conll_sentences_end_at_blank_lines(shape, capsys):
    guessed(write("m.conll", shape(TOKENS).encode()))
    assert f1() == pytest.approx(2 * 2 / (4 + 3))  # Oslo and Lyon are two entities.
    check(Path("c.yaml"))
    assert "'LOC' 3, 'PER' 1, 'ORG' 0" in capsys.readouterr().out


def test_tags_in_a_file_each():
    lines = [line.split() for line in TOKENS.splitlines()]
    for name, place in (("gold.txt", 1), ("m.txt", 2)):
        write(name, "".join(f"{each[0]} {each[place]}\n" if each else "\n" for each in lines).encode())
    guessed("m.txt", "gold.txt")
    assert f1() == pytest.approx(4 / 7)


def test_tags_in_lists_and_by_sentence():
    pairs = [(["B-PER", "O"], ["B-PER", "O"]), (["B-LOC", "I-LOC"], ["B-LOC", "O"])]
    guessed(write_records("m.jsonl", [{"ner_tags": truth, "predictions": said} for truth, said in pairs]))
    assert f1() == 0.5
    Path("c.yaml").unlink()
    guessed(write("m.csv", "sentence_id,gold,pred / 1,O,O / 1,I-PER,I-PER / 2,I-PER,O / 2,O,B-LOC"))
    assert f1() == 0.5


def test_answers_without_a_truth_and_their_dates():
    random = np.random.default_rng(0)
    said = random.integers(0, 2, 200)
    days = pd.date_range("2026-01-05", periods=200, freq="12h")
    pd.DataFrame({"ts": days, "owner": random.integers(0, 2, 200), "pred": said}).to_csv("m.csv")
    config = guessed("m.csv")
    assert "truth: false" in config and "# groups: [{column: ts, every: week}, owner]" in config
    write("c.yaml", config.replace("# groups", "groups").encode())
    assert row(cmreport.evaluate("c.yaml").metrics, metric="selection_rate")["value"] == said.mean()


@pytest.mark.parametrize(
    "text", ["p_ash,p_elm,p_oak / .8,.1,.1 / .2,.7,.1", "id,tree / 1,ash / 2,elm / 3,oak"]
)
def test_the_classes_of_answers_alone(text):
    guessed(write("predictions.csv", text))
    assert cmreport.evaluate("c.yaml").classes == ["ash", "elm", "oak"]


def test_empty_truths_may_be_estimated():
    assert "# missing_truth: estimate" in guessed(write("m.csv", "truth,pred / a,a / ,b / b,b"))


def harness_log(model, task, sizes, wrong):
    """The first `wrong` questions are answered wrongly."""
    records = [
        {"doc_id": number, "target": "0", "doc_hash": f"{task}{number}", "acc": float(number >= wrong)}
        | {
            "filtered_resps": [
                [str(-1.5 if place == (number < wrong) else -4.5), "False"] for place in range(size)
            ]
        }
        for number, size in enumerate(sizes)
    ]
    return write_records(f"{model}/samples_{task}_2026-01-02T03-04-05.678.jsonl", records)


def test_subjects_with_unequal_choices_are_grades_of_two_models():
    files = [
        harness_log(model, task, sizes, wrong)
        for model, wrong in (("lab__small", 2), ("lab__large", 1))
        for task, sizes in (("birds", [2, 2, 2]), ("tall_trees", [2, 3, 4]))
    ]
    assert accuracies(guessed(*files)) == {"lab/small": (2, 6), "lab/large": (4, 6)}
    results = cmreport.evaluate("c.yaml")
    assert (results.task, results.pairs[0]["shared"]) == ("graded", 6)
    assert {each["group"]["subject"] for each in results.groups} == {"birds", "tall_trees"}


def test_subjects_with_equal_choices_keep_their_classes():
    config = guessed(*(harness_log("lab", task, [3] * size, 1) for task, size in (("ash", 3), ("elm", 4))))
    assert "scores:" in config and accuracies(config) == {"lab": (5, 7)}


def test_a_model_graders_verdicts_are_the_score():
    samples = [
        {"id": number, "epoch": 1, "target": target, "total_time": 0.5 + number}
        | {"scores": {"model_graded_qa": {"value": grade, "answer": answer}}}
        for number, (target, answer, grade) in enumerate(
            [("Paris", "The French capital", "C"), ("Rome", "Not Rome, surely", "I"), ("Oslo", "", "N")]
        )
    ]
    log = {"status": "success", "eval": {"task": "cities", "model": "lab/small"}, "samples": samples}
    config = guessed(write("2026-01-02T03-04-05_cities.json", json.dumps(log)))
    assert "# measures: {total_time: lower}" in config
    assert accuracies(config.replace("# measures", "measures")) == {"lab/small": (1, 3)}


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("human,LLM,ML Model / k,k,0 / d,d,0 / k,d,1 / d,d,1", "may matter: 'ML Model'"),
        ("true_pet,pred_pet,true_age,pred_age / a,a,x,x / b,a,y,y / b,b,z,x / a,a,x,y", "may matter: "),
        ("name,truth,pred / u,a,a / v,b,b / w,b,a / x,a,a / v,b,b", "1 rows repeat another in every column"),
        (
            "id,depth,truth,pred / 1,2,a,a / 2,2,b,b / 3,2,b,a / 1,4,a,a / 2,4,b,a / 3,4,b,a",
            "is taken for a model",
        ),
        ("y,a_pred,b_pred,risk / 1,1,0,.9 / 0,0,0,.2 / 1,0,1,.4", "a model of its own"),
    ],
)
def test_nothing_is_left_out_or_split_without_a_word(text, doubt, capsys):
    guessed(write("m.csv", text))
    assert any(line.startswith("CHECK") and doubt in line for line in capsys.readouterr().err.splitlines())


def test_prompts_that_were_asked_again_are_repeats():
    rows = [f"{p},{k},{i},{i % 2},{i % 2 if i > k else 1}" for p in "AB" for k in range(3) for i in range(6)]
    config = guessed(write("m.csv", " / ".join(["prompt,n_try,item_id,y_true,y_pred", *rows])))
    assert accuracies(config) == {"A": (14, 18), "B": (14, 18)}


@pytest.mark.parametrize("truths", [(0.31, 0.52, 0.9), (1, 3, 5)])
def test_a_regression_is_refused(truths):
    rows = [f"{truth},{0.9 * truth + 0.01:.3f},{place % 2}" for place, truth in enumerate(truths)]
    with pytest.raises(InputError, match="as a regression's do"):
        guessed(write("m.csv", " / ".join(["actual,predicted,urban", *rows])))


@pytest.mark.parametrize(
    ("text", "mark"),
    [
        (
            "[[2 1]\n [0 1]]\n\n 0 0.67 1.00 0.80 2\n 1 1.00 0.50 0.67 2\nmacro avg 0.83 0.75 0.73 4",
            None,
        ),
        ("Rows are the predicted classes\n[[2 1]\n [0 1]]", "caption"),
        ("[[2 1]\n [0 1]]", "balanced"),
    ],
)
def test_what_gives_a_matrix_its_rows(text, mark):
    config = guessed(write("m.txt", text.encode()))
    assert cells(read(config)) == {("0", "0"): 2, ("1", "0"): 1, ("1", "1"): 1}
    assert mark in config if mark else "supports" in config


def test_the_class_that_is_called_the_answer():
    text = (
        "label,response / cat,The answer is cat. Dog is a trap / dog,Not cat. The answer is dog / dog,A cat"
    )
    assert accuracies(choose_first(guessed(write("m.csv", text)))) == {"m": (2, 3)}


def test_a_lined_up_table_names_the_line_of_a_fault():
    text = b"item  truth  pred\n-----------------\nw0    oak    oak\nw10   elm    oak\n"
    config = guessed(write("m.txt", text))
    assert accuracies(config) == {"m": (1, 2)}
    write("m.txt", text + b"w2    elm    elm\n" * 300 + b"w3    red oak   elm\n")
    with pytest.raises(InputError, match="line 305"):
        read(config)

"""The sample configs run, and tell the story that their comments and README promise."""

import json
import os
import runpy
import shutil
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.metrics import accuracy_score, f1_score, recall_score, roc_auc_score

import cmreport
from tests.report.reading import pdf_pages

ROOT = Path(__file__).parent.parent
DATA = ROOT / "sample_data"


def evaluate(name):
    return cmreport.evaluate(ROOT / "configs" / f"{name}.yaml")


def read(name):
    return pd.read_csv(DATA / f"{name}.csv", index_col="id")


def value(results, model, metric, group=None):
    wanted = {"model": model, "metric": metric, "class": None, "group": group}
    (row,) = (row for row in results.metrics if wanted.items() <= row.items())
    return row["value"]


def test_the_truth_is_that_of_the_public_data():
    cancer, digits = load_breast_cancer(), load_digits()
    for name in ("breast_cancer/cases", "breast_cancer/screening"):
        cases = read(name)
        assert list(cases["diagnosis"]) == list(cancer.target_names[cancer.target[cases.index]])
    for name in ("digits/logistic", "nightly/night-11"):
        cases = read(name)
        assert list(cases["y_true"]) == list(digits.target[cases.index])


def test_make_demo_runs_every_config():
    (line,) = (line for line in (ROOT / "Makefile").read_text().splitlines() if line.startswith("SAMPLES"))
    assert {*line.split()[2:], "nightly"} == {path.stem for path in (ROOT / "configs").glob("*.yaml")}


def test_textbook():
    results = evaluate("textbook")
    assert value(results, "classifier", "accuracy") == pytest.approx(160 / 400)
    assert value(results, "classifier", "specificity") == pytest.approx(120 / 250)


def test_binary():
    results = evaluate("binary")
    is_malignant = read("breast_cancer/cases")["diagnosis"] == "malignant"
    for model in ("naive Bayes", "random forest", "logistic"):
        score = read(f"breast_cancer/{model.lower().replace(' ', '_')}")["p_malignant"]
        assert value(results, model, "auc") == pytest.approx(roc_auc_score(is_malignant, score))
        assert value(results, model, "accuracy") == pytest.approx(accuracy_score(is_malignant, score >= 0.5))


def test_multiclass():
    cases = read("digits/decision_tree")
    expected = f1_score(cases["y_true"], cases["y_pred"], average="macro")
    assert value(evaluate("multiclass"), "decision tree", "macro_f1") == pytest.approx(expected)


def test_multilabel():
    truth, scores = read("digit_properties/labels"), read("digit_properties/logistic")
    expected = f1_score(truth, scores >= 0.5, average="macro")
    assert value(evaluate("multilabel"), "logistic", "macro_f1") == pytest.approx(expected)


def test_screening_tunes_on_the_validation_split_and_passes():
    results = evaluate("screening")
    # 99% of 52 malignant cases is all of them.
    malignant = read("breast_cancer/screening").query("split == 'validation' and diagnosis == 'malignant'")
    assert len(malignant) == 52
    assert [(model["cases"], model["threshold"]) for model in results.models] == [
        (260, malignant["p_random_forest"].min()),
        (260, malignant["p_logistic"].min()),
    ]
    assert [gate["status"] for gate in results.gates] == ["passed"] * 3


def test_audit():
    cases = read("breast_cancer/cases").join(read("breast_cancer/random_forest"))
    cases = cases.query("13 <= nucleus_radius < 15 and nucleus_texture >= 20")
    expected = recall_score(cases["diagnosis"] == "malignant", cases["p_malignant"] >= 0.5)
    group = {"nucleus_radius": "13-15", "nucleus_texture": ">=20"}
    assert value(evaluate("audit"), "random forest", "sensitivity", group) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "planted"),
    [
        ("hiring", {"group": {"race": "Hispanic"}, "is_significant": True}),
        ("monitoring", {"period": "2026-W45", "metric": "fnr"}),
        ("scorecard", {"group": {"grade": "D"}}),
        ("graded", None),
        ("entities", None),
    ],
)
def test_a_made_up_sample_says_so_and_leads_with_what_was_planted(name, planted, made_up, tmp_path):
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    shutil.copytree(made_up, tmp_path / "build" / "made_up")
    results = cmreport.evaluate(tmp_path / "configs" / f"{name}.yaml")
    assert "made-up" in results.title
    if planted:
        assert planted.items() <= results.findings[results.conclusion["finding"]]["values"].items()
    else:
        assert results.conclusion["answer"]["code"] == {"graded": "inconclusive", "entities": "better"}[name]


def test_the_replay_blocks_only_the_injected_regression(tmp_path, monkeypatch, capsys):
    for folder in ("configs", "sample_data"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    runpy.run_path(str(tmp_path / "sample_data" / "replay_nights.py"), run_name="__main__")

    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 14
    assert [line for line in lines if "passed" not in line] == ["night-11 (injected regression): BLOCKED"]
    out = tmp_path / "reports" / "nightly"
    assert json.loads((out / "results.json").read_text(encoding="utf-8"))["run"]["time"].startswith(
        "2026-03-14"
    )
    assert "night-11 (injected regression)" in (out / "report.html").read_text(encoding="utf-8")
    assert "11 Mar 2026 ✕ Blocked Accuracy" in " ".join(pdf_pages(out / "report.pdf"))

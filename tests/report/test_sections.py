"""What the sections after page 1 say about their own tables and plots."""

import numpy as np
import pytest
from sklearn import metrics as sklearn

import cmreport
from cmreport.report.exhibits import trend
from cmreport.report.language import plain
from cmreport.report.sections import glossary
from cmreport.report.view import View
from tests.report import examples
from tests.report.reading import TEXTBOOK, answers_of, rows, text_of

OVER_CLASSES = {
    "Accuracy": sklearn.accuracy_score,
    "Error rate": sklearn.zero_one_loss,
    "Balanced accuracy": sklearn.balanced_accuracy_score,
    "Matthews correlation": sklearn.matthews_corrcoef,
    "Cohen’s kappa": sklearn.cohen_kappa_score,
}


def glossary_formulas(results):
    return {plain(row[0].text): row[2] for row in glossary.build(View(results))["table"].rows}


def test_the_multiclass_formulas_give_scikit_learns_values():
    table = rows("y_true,m", (30, 0, 0), (7, 0, 1), (12, 1, 1), (5, 1, 2), (3, 2, 0), (4, 2, 2))
    formulas = glossary_formulas(cmreport.evaluate(answers_of(table, "m")))
    tn, fp, fn, tp = sklearn.multilabel_confusion_matrix(table["y_true"], table["m"]).reshape(3, 4).T
    names = {"TP": tp, "FN": fn, "FP": fp, "TN": tn, "N": 61, "K": 3, "Σ": np.sum, "root": np.sqrt}
    as_python = str.maketrans({"×": "*", "−": "-", "√": "root"})
    for title, reference in OVER_CLASSES.items():
        formula = formulas[title].text.replace("ΣTP", "Σ(TP)").translate(as_python)
        assert eval(formula, names) == pytest.approx(reference(table["y_true"], table["m"])), title
    assert formulas["Accuracy"].note == "46/61 = 75.4%"
    assert [title for title, cell in formulas.items() if not cell.text] == []


def test_a_list_of_costs_that_is_cut_does_not_say_that_the_rest_cost_1(tmp_path):
    def text(classes):
        names = [f"c{each}" for each in range(classes)]
        costs = {truth: {answer: 5 for answer in names if answer != truth} for truth in names}
        return text_of(examples.multiclass(1, classes, 120, costs=costs), tmp_path)

    assert "Any other error costs 1" in text(5)  # 20 costs, all of them listed.
    assert "Any other error costs 1" not in (cut := text(6)) and "10 more rows are in results.json" in cut


@pytest.mark.parametrize(("score_type", "is_drawn"), [("probability", True), ("raw", False)])
def test_net_benefit_is_explained_only_where_it_is_drawn(score_type, is_drawn, tmp_path):
    config = examples.binary(1, costs={"fn": 5, "fp": 1})
    config["models"][0] |= {"score_type": score_type, "threshold": 0.5}
    text = text_of(config, tmp_path)
    assert ("Threshold probability" in text) == ("Net benefit weighs" in text) == is_drawn


@pytest.mark.parametrize(
    ("seconds_apart", "ticks", "title"),
    [
        (1, {"1", "2"}, "Run"),
        (60, {"00:00", "00:01", "00:02"}, ""),
        (86_400, {"1 Jan", "2 Jan", "3 Jan"}, ""),
    ],
)
def test_no_two_runs_of_a_trend_have_one_tick(seconds_apart, ticks, title, tmp_path, monkeypatch):
    config = TEXTBOOK | {"history": str(tmp_path / "h.sqlite")}
    for run in range(3):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(run * seconds_apart))
        results = cmreport.run(config, out=tmp_path, formats=["json"])
    figure = trend.overview(View(results))
    assert ({label for _place, label in figure.picture.x_ticks}, figure.x_title) == (ticks, title)


@pytest.mark.parametrize(("primary", "is_said"), [("accuracy", False), ("sensitivity", True)])
def test_cases_fixed_and_broken_are_said_to_be_of_all_cases(primary, is_said, tmp_path):
    config = examples.binary(3, primary_metric=primary)
    assert ("Fixed all cases" in text_of(config, tmp_path)) == is_said

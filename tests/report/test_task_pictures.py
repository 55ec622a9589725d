"""The pictures for ordered classes, parents, ranking and abstention."""

import numpy as np
import pandas as pd
import pytest

import cmreport
from cmreport.report.exhibits import abstention, class_structure, curve_plots, gains, matrix
from cmreport.report.language import plain
from cmreport.report.view import View
from tests.report import examples
from tests.report.reading import counted, text_of


def of_cells(cells, **keys):
    rows = [cell for cell, count in cells.items() for _ in range(count)]
    return {"models": [{"name": "m", "file": pd.DataFrame(rows, columns=["y_true", "y_pred"])}]} | keys


def texts(row):
    return [plain(f"{cell.text} {cell.aside or cell.note}").strip() for cell in row]


GRADES = of_cells({(1, 1): 10, (1, 2): 30, (1, 5): 1, (2, 2): 40, (5, 2): 9, (5, 5): 10}, ordered=True)
ANIMALS = of_cells(
    {
        ("cat", "cat"): 5,
        ("cat", "lynx"): 3,
        ("crow", "cat"): 1,
        ("lynx", "lynx"): 4,
        ("puma", "owl"): 2,
        ("owl", "crow"): 4,
    },
    parents={"feline": ["cat", "lynx", "puma"], "bird": ["crow", "owl"]},
)
RANKED = {
    "models": [
        {
            "name": "m",
            "file": pd.DataFrame(
                {"y_true": [1, 1, 1, 0, 1] + [0] * 14 + [1], "y_score": np.arange(20, 0, -1) / 25}
            ),
        }
    ],
    "metrics": ["ks", "lift(0.1)"],
}


def test_an_ordered_matrix_is_shaded_by_the_size_of_the_error_and_not_by_its_count():
    view = View(cmreport.evaluate(GRADES))
    shades = [[cell.shade for cell in row.cells] for row in matrix.confusion_matrix(view, "m").rows]
    assert shades[0][1:] == ["wrong-1", "wrong-4"] and shades[2][:2] == ["wrong-0", "wrong-3"]
    assert texts(class_structure.offsets(view)["table"].rows[0]) == ["m", "9.0%", "31.0%", "10.0%"]


def test_parents_have_their_matrix_their_blocks_and_their_share_of_the_errors():
    view = View(cmreport.evaluate(ANIMALS))
    found = class_structure.by_parent(view)
    by_name = {plain(row.label): [cell.text for cell in row.cells] for row in found["matrices"][0].rows}
    assert by_name == {"feline": ["12", "2"], "bird": ["1", "4"]}
    # Of 4 wrong classes, a feline has 2 in its parent and a bird 1. Each parent has 5 of the 10 errors.
    assert texts(found["table"].rows[0]) == ["m", "10", "7 70.0%", "3 30.0%", "37.5%"]
    rows = matrix.confusion_matrix(view, "m").rows
    assert [(plain(row.label), plain(row.block)) for row in rows] == [
        ("cat", "feline"),
        ("lynx", ""),
        ("puma", ""),
        ("crow", "bird"),
        ("owl", ""),
    ]
    assert [cell.shade == "in-block" for cell in rows[1].cells] == [True, False, True, False, False]


@pytest.mark.parametrize(
    ("counts", "widest"), [((97, 3, 1, 99), 5), ((97, 3, 15, 85), 20), ((60, 40, 1, 99), 100)]
)
def test_a_roc_plot_shows_the_smallest_corner_that_holds_the_model(counts, widest):
    figure = curve_plots.roc(View(cmreport.evaluate(counted(m=counts))), ["m"], None)
    assert ("enlarged" in figure.title.text) == (widest < 100)
    assert 0.8 * widest <= float(figure.picture.x_ticks[-1][1].strip("%")) <= widest


def test_gains_by_tenths_and_the_mark_of_ks(tmp_path):
    rows = gains.gains(View(cmreport.evaluate(RANKED)), ["m"])["table"].rows
    assert [texts(rows[tenth]) for tenth in (0, 1, 2, 3, 9)] == [
        ["10%", "40.0%", "4.00", "4.00"],
        ["20%", "60.0%", "3.00", "2.00"],
        ["30%", "80.0%", "2.67", "2.00"],
        ["40%", "80.0%", "2.00", "0.00"],
        ["100%", "100.0%", "1.00", "2.00"],
    ]
    assert "KS 0.733 at 0.64" in text_of(RANKED, tmp_path)  # 4/5 − 1/15, at the fifth score.


def test_how_much_can_be_answered_at_an_accuracy():
    """The surest 600 are all right, and the other 400 are all wrong."""
    truth = np.arange(1000) % 3
    answers = {"y_true": truth, "y_pred": (truth + (np.arange(1000) >= 600)) % 3}
    frame = pd.DataFrame(answers | {"sure": np.repeat([0.95, 0.85, 0.65, 0.45], [300, 300, 100, 300])})
    model = {"name": "m", "file": frame, "score": "sure", "score_type": "confidence"}
    table = abstention.answering(View(cmreport.evaluate({"models": [model]})), ["m"])["table"]
    assert texts(table.header)[1:] == ["70%", "80%", "90%"]
    assert [cell.text for cell in table.rows[0][1:]] == ["70.0%", "70.0%", "60.0%"]
    assert 0.65 < float(table.rows[0][3].note) <= 0.85


@pytest.mark.parametrize(
    "config", [examples.binary(1, 60), examples.multiclass(1, 4, 60)], ids=["binary", "classes"]
)
def test_a_report_that_asks_for_none_of_them_has_none(config, tmp_path):
    text = text_of(config, tmp_path)
    headings = [
        "How far off",
        "between parent classes",
        "Gains and lift",
        "How much can be left",
        "KS ",
        "individual cases",
    ]
    assert [each for each in headings if each in text] == []

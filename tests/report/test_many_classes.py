"""A matrix too large for a table."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import cmreport
from cmreport.report.exhibits import many_classes
from cmreport.report.language import plain
from cmreport.report.view import View
from tests.report import examples
from tests.report.chromium import serious_faults, unfold, written


def families(classes, **keys):
    """Classes are mistaken only for those with the same last digit, and c7 is by far the weakest."""
    rng = np.random.default_rng(0)
    truth = np.arange(30 * classes) % classes
    is_wrong = rng.random(len(truth)) < np.where(truth == 7, 0.9, 0.3)
    answer = (truth + 10 * is_wrong * rng.integers(1, classes // 10, len(truth))) % classes
    table = pd.DataFrame({"y_true": truth, "y_pred": answer}).map("c{}".format)
    return {"models": [{"name": "m", "file": table}]} | keys


def confusions(config, own, other, label):
    table = config["models"][0]["file"]
    return table[(table[own] == label) & (table[other] != label)][other].value_counts()


@pytest.mark.parametrize("classes", [30, 100, 400])
def test_confused_classes_sit_together_and_names_never_overlap(classes):
    view = View(cmreport.evaluate(families(classes)))
    order = many_classes.picture_order(view, ["m"])
    assert sorted(order) == sorted(view.results.classes)
    if classes <= 100:
        assert np.count_nonzero(np.diff([int(label[-1]) for label in order])) == 9
    names = many_classes.named_picture(view, "m", order).names
    assert "c7" in [plain(each.text) for each in names] and (len(names) == classes) == (classes <= 100)
    for name in names:
        assert order[int(name.place / 100 * classes)] == plain(name.text)
    for side in (False, True):
        assert np.diff(sorted(each.place for each in names if each.is_opposite == side)).min(initial=9) > 1.8


def test_each_weak_class_has_its_own_confusions_in_both_directions():
    config = families(100)
    row = many_classes.class_confusions(View(cmreport.evaluate(config)), "m", 10).rows[0]
    assert plain(row[0].text) == "c7"
    for cell, columns in zip(row[3:], [("y_true", "y_pred"), ("y_pred", "y_true")], strict=True):
        expected = confusions(config, *columns, "c7")
        shown = {plain(item.text): int(item.aside.strip("()")) for item in cell.items}
        assert list(shown.values()) == [*expected[:3], expected[3:].sum()]
        assert all(expected[label] == count for label, count in list(shown.items())[:3])


@pytest.mark.parametrize("rows", ["truth", "prediction"])
def test_any_classs_row_shows_on_hover_click_or_search_and_opens_its_cases(open_report, tmp_path, rows):
    config = families(40, examples=True, report={"matrix_rows": rows})
    page = unfold(open_report(written(config, tmp_path), viewport={"width": 1100, "height": 1400}))
    page.locator(".named-picture").scroll_into_view_if_needed()

    def shown():
        items = page.locator("#class-lookup td").nth(2).locator(".item").all_inner_texts()
        pairs = (item.split("\u00a0") for item in items)
        return page.inner_text("#class-lookup b"), {name: int(count.strip("()")) for name, count in pairs}

    def expected(label):
        return label, confusions(config, "y_true", "y_pred", label).to_dict()

    assert shown() == expected("c7")
    name = page.locator(".row-name" if rows == "truth" else ".column-name").get_by_text("c23").bounding_box()
    picture = page.locator(".named-picture img").bounding_box()
    x, y = name["x"] + name["width"] / 2, name["y"] + name["height"] / 2
    point = (picture["x"] + 50, y) if rows == "truth" else (x, picture["y"] + 50)
    page.mouse.move(*point)
    assert shown() == expected("c23")
    page.mouse.move(1, 1)
    assert shown() == expected("c7")
    page.mouse.click(*point)
    page.mouse.move(1, 1)
    assert shown() == expected("c23")

    page.fill("#class-lookup input", "nothing")
    assert page.inner_text("#class-lookup b") == "No class matches."
    page.fill("#class-lookup input", "C۳")
    assert shown() == expected("c3")
    assert serious_faults(page, "#class-lookup") == []
    item = page.locator("#class-lookup .item button").first
    table, answer = config["models"][0]["file"], item.inner_text()
    item.press("Enter")
    wanted = {f"row {each + 1:,}" for each in table.index[(table.y_true == "c3") & (table.y_pred == answer)]}
    assert set() < set(page.locator("#cases li b").all_inner_texts()) <= wanted


@pytest.fixture(scope="module")
def twelve(tmp_path_factory):
    config = examples.multiclass(12, 25, 750, examples=True)
    return config["defaults"]["file"], written(config, tmp_path_factory.mktemp("twelve"))


def test_a_model_that_is_not_among_the_first_four_has_a_way_to_its_cases(open_report, twelve):
    table, path = twelve
    page = unfold(open_report(path))

    def listed():
        return page.locator("#cases[open] li b").all_inner_texts()

    def rows(kept):
        return [f"row {each + 1}" for each in table.index[kept]]

    picture = page.get_attribute(".named-picture img", "src")
    page.select_option("#class-lookup select", index=2)
    assert "m2" in page.inner_text(".named-picture figcaption")
    own = page.locator(".other-pictures figure", has_text="m2").locator("img").get_attribute("src")
    assert page.get_attribute(".named-picture img", "src") == own != picture
    page.fill("#class-lookup input", "c21")
    link = page.locator("#class-lookup td").nth(2).locator("button").first
    answer, is_of_class = link.inner_text(), table.y_true == "c21"
    link.click()
    assert listed() == rows(is_of_class & (table.a2 == answer))[:5] != []

    page.keyboard.press("Escape")
    page.locator("#class-lookup td").nth(1).click()
    for model in (2, 5):
        page.select_option("#cases select", label=f"\u2068m{model}\u2069")
        missed = table[is_of_class & (table[f"a{model}"] != "c21")]
        assert listed() == rows(missed.groupby(f"a{model}").head(5).index)
        assert re.search(
            rf"of the {len(missed)}\.|all of them \({len(missed)}\)", page.inner_text("#cases .note")
        )


def test_the_search_offers_every_class_that_matches(open_report, twelve):
    page = unfold(open_report(twelve[1]))
    page.fill("#class-lookup input", "4")
    assert page.locator(".matches button").all_inner_texts() == ["c4", "c14", "c24"]
    page.locator(".matches button").last.click()
    assert page.inner_text("#class-lookup b") == "c24"


def test_where_the_look_up_cuts_a_class_short_its_counts_still_add_up(monkeypatch):
    monkeypatch.setattr(many_classes, "_CELLS_TO_LOOK_UP", 100)
    config = families(100)
    view, table = View(cmreport.evaluate(config)), config["models"][0]["file"]
    data = json.loads(many_classes.lookup_data(view, ["m"], view.results.classes))
    cells = pd.DataFrame(np.reshape(data["models"][0]["errors"], (-1, 3)), columns=["y_true", "y_pred", "n"])
    cells["n"] = [int(data["counts"][each]) for each in cells.n]
    for side in ("y_true", "y_pred"):
        sums = cells[cells[side] >= 0].groupby(side).n.sum().rename(data["names"].__getitem__)
        assert (cells[side] < 0).any()
        assert sums.to_dict() == table[table.y_true != table.y_pred][side].value_counts().to_dict()

"""A matrix too large for a table."""

import numpy as np
import pandas as pd
import pytest

import cmreport
from cmreport.report.exhibits import many_classes
from cmreport.report.language import plain
from cmreport.report.view import View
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
        items = page.locator("#class-lookup td").nth(1).locator(".item").all_inner_texts()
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

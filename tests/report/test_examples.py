"""Single cases in the documents."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pypdf import PdfReader

import cmreport
from cmreport import InputError, rendering
from tests.report import examples
from tests.report.chromium import serious_faults, unfold, written
from tests.report.reading import pdf_pages

HOSTILE = "</script><img src=x onerror=console.log(1)> quokka"


@pytest.fixture(scope="module")
def cases():
    rng = np.random.default_rng(6)
    truth, site = rng.integers(0, 3, 900), rng.choice(["north", "south", "east"], 900)
    table = pd.DataFrame({"id": [f"case-{each:03}" for each in range(900)], "site": site})
    table["y_true"], table["picture"] = np.array(["cat", "dog", "fox"])[truth], "dot.png"
    table["text"] = [f"{HOSTILE} {each} " + "WIDE WORDS " * 40 for each in range(900)]
    for model in ("old", "new"):
        answer = (truth + (rng.random(900) < np.where(site == "north", 0.4, 0.05))) % 3
        sure = rng.uniform(0.5, 1, 900)
        table[model], table[f"{model}_sure"] = np.array(["cat", "dog", "fox"])[answer], sure
        for code, label in enumerate(["cat", "dog", "fox"]):
            table[f"{model}_{label}"] = np.where(answer == code, sure, (1 - sure) / 2)
    return table


@pytest.fixture(scope="module")
def folder(cases, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    Image.new("RGB", (8, 8), "red").save(folder / "dot.png")
    config = {
        "defaults": {"file": cases},
        "models": [{"name": name, "scores": name + "_{class}"} for name in ("old", "new")],
        "slices": {"columns": ["site"]},
        "examples": {"show": ["text", "site"], "image": {"column": "picture", "folder": str(folder)}},
    }
    cmreport.run(config, out=folder, formats=["html", "pdf", "json"])
    return folder


@pytest.fixture
def page(open_report, folder):
    return unfold(open_report(folder / "report.html"))


def listed(page):
    return page.locator("#cases[open] li b").all_inner_texts()


def surest(cases, model, kept):
    return cases[kept].sort_values(f"{model}_sure", ascending=False).id.tolist()


def test_a_click_anywhere_in_a_cell_opens_its_cases_as_text_with_their_pictures(page, cases):
    cell = page.locator("#matrices .matrix").nth(1).locator("tbody tr").first.locator("td").nth(1)
    cell.click(position={"x": 3, "y": 3})
    expected = surest(cases, "new", (cases.y_true == "cat") & (cases.new == "dog"))
    assert listed(page) == expected[:5]
    said = page.inner_text("#cases").replace("\u2068", "").replace("\u2069", "")
    assert (
        "new: actual “cat”, predicted “dog”" in said and f"{len(expected) - 5} more are in cases.csv" in said
    )
    assert HOSTILE in said and "Text is cut at 300 characters." in said
    page.wait_for_function("() => document.querySelector('#cases li img').naturalWidth === 8")
    page.mouse.click(2, 300)
    assert page.is_hidden("#cases")


def test_the_keyboard_opens_a_cell_in_any_view_and_comes_back_to_it(page, cases):
    page.check("[value=predicted]")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert listed(page) == surest(cases, "old", (cases.y_true == "cat") & (cases.old == "cat"))[::-1][:5]
    assert "cases.csv" not in page.inner_text("#cases")
    page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    assert listed(page) == surest(cases, "old", (cases.y_true == "cat") & (cases.old == "dog"))[:5]


def test_a_row_of_confusions_and_a_slice_open_their_cases(page, cases):
    row = page.locator("#comparison tr:has(.with-share)").first
    truth, answer = row.locator(".words").all_inner_texts()
    row.locator("th").click()
    assert listed(page) == surest(cases, "new", (cases.y_true == truth) & (cases.new == answer))[:5]
    page.get_by_role("button", name="Close").click()
    page.locator("#slices tbody tr", has_text="of old").locator("button").press("Enter")
    assert listed(page) == surest(cases, "old", (cases.site == "north") & (cases.old != cases.y_true))[:5]


def test_a_labels_cell_opens_its_cases(open_report, tmp_path):
    config = examples.multilabel(2, 60, examples=True)
    table = config["defaults"]["file"]
    page = unfold(open_report(written(config, tmp_path)))
    page.locator("#matrices tbody tr", has_text="t1").locator("td").nth(1).click()
    missed = table[(table.is_t1 == 1) & (table.a_t1 < 0.5)].sort_values("a_t1").index[:5]
    assert listed(page) == [f"row {each + 1}" for each in missed] != []


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark")])
def test_axe_finds_no_serious_fault_with_the_cases_open_or_shut(open_report, folder, width, scheme):
    page = unfold(
        open_report(folder / "report.html", viewport={"width": width, "height": 800}, color_scheme=scheme)
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert serious_faults(page, "#matrices, #slices, #examples") == []
    page.locator("#matrices .opener").nth(1).click()
    assert serious_faults(page, "#cases") == []


def test_page_1_says_that_there_are_cases_and_they_take_a_page_at_most(folder):
    assert "shows individual cases" in pdf_pages(folder / "report.pdf")[0]
    stored = (folder / "results.json").read_text(encoding="utf-8")
    for name in ("old", "new", "cat", "dog", "fox"):
        stored = stored.replace(f'"{name}"', f'"{name.upper()} {"WITH A LONG NAME " * 4}"')
    (folder / "long.json").write_text(stored, encoding="utf-8")
    settings = ["report.sections=[examples]", "report.paper=Letter"]
    rendering.render(folder / "long.json", folder / "alone", ["pdf"], settings)
    (page,) = [each for each in pdf_pages(folder / "alone/report.pdf") if "quokka" in each]
    assert all(each in page for each in ("Broken", "Most confident", "where site", "Fixed", "worth checking"))


@pytest.mark.parametrize(("models", "is_mean"), [(["old"], False), (["old", "new"], True)])
def test_the_confidence_of_a_doubted_label_is_called_a_mean_where_it_is_one(cases, tmp_path, models, is_mean):
    config = {
        "defaults": {"file": cases},
        "models": [{"name": name, "scores": name + "_{class}"} for name in models],
        "examples": True,
    }
    cmreport.run(config, out=tmp_path, formats=["html"])
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "A label is worth checking" in page
    assert ("their mean confidence" in page) == is_mean


def test_render_can_leave_every_case_out_even_from_the_pdfs_attachment(folder):
    rendering.render(folder / "results.json", folder / "bare", ["html", "pdf", "json"], ["examples=false"])
    attached = PdfReader(folder / "bare/report.pdf").attachments["results.json"][0].decode()
    texts = [(folder / "bare" / name).read_text(encoding="utf-8") for name in ("report.html", "results.json")]
    for text in (attached, *texts, " ".join(pdf_pages(folder / "bare/report.pdf"))):
        assert not [
            each for each in ("quokka", "case-0", "image/png", "shows individual cases") if each in text
        ]


def test_render_makes_the_same_page_and_refuses_a_thumbnail_that_is_no_picture(folder):
    rendering.render(folder / "results.json", folder / "again", ["html"], [])
    assert (folder / "again/report.html").read_bytes() == (folder / "report.html").read_bytes()
    stored = json.loads((folder / "results.json").read_text(encoding="utf-8"))
    (folder / "changed.json").write_text(json.dumps(stored | {"thumbnails": {"dot.png": "dot.png"}}))
    with pytest.raises(InputError, match="not a picture"):
        rendering.render(folder / "changed.json", folder / "again", ["html"], [])


def test_the_html_stays_under_a_megabyte_with_many_long_texts(tmp_path):
    config = examples.multiclass(3, 100, 20_000, examples={"show": ["text"], "per_cell": 100})
    config["defaults"]["file"]["text"] = [f"{each}" + '<پ\u202e"' * 200 for each in range(20_000)]
    assert written(config, tmp_path).stat().st_size < 1_000_000

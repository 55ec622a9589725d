"""Single cases in the documents."""

import csv
import json
from io import StringIO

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
    assert "new: actual “cat”, predicted “dog”" in said and f"has 5 of the {len(expected)}." in said
    assert "cases.csv" not in page.content()
    assert HOSTILE in said and "Text is cut at 300 characters." in said
    page.wait_for_function("() => document.querySelector('#cases li img').naturalWidth === 8")
    page.mouse.click(2, 300)
    assert page.is_hidden("#cases")


def test_the_keyboard_opens_a_cell_in_any_view_and_comes_back_to_it(page, cases):
    page.check("[value=predicted]")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert listed(page) == surest(cases, "old", (cases.y_true == "cat") & (cases.old == "cat"))[::-1][:5]
    assert "cases.csv" not in page.inner_text("#cases")
    page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    assert listed(page) == surest(cases, "old", (cases.y_true == "cat") & (cases.old == "dog"))[:5]


def test_a_row_of_confusions_and_a_slice_open_their_cases(page, cases):
    row = page.locator("#comparison tr:has(.with-share)").first
    truth, answer = row.locator(".words").all_inner_texts()
    row.locator("td").last.click(position={"x": 3, "y": 3})
    assert listed(page) == surest(cases, "new", (cases.y_true == truth) & (cases.new == answer))[:5]
    page.get_by_role("button", name="Close").click()
    page.locator("#slices tbody tr", has_text="for old").locator("button").press("Enter")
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
    page.locator("#matrices .opener").nth(2).click()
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


def test_with_no_room_for_all_every_class_of_every_model_opens_and_no_link_is_dead(open_report, tmp_path):
    config = examples.multiclass(4, 30, 1500, examples={"show": ["text"], "per_cell": 100})
    table = config["defaults"]["file"]
    table["text"] = [f"{each}" + '<پ\u202e"' * 200 for each in range(1500)]
    table["a1"] = np.random.default_rng(0).permutation(table.a1)
    path = written(config, tmp_path)
    assert path.stat().st_size < 1_300_000
    page = unfold(open_report(path))
    emptiest, classes = page.evaluate("""() => {
      const [search, choice] = document.querySelectorAll("#class-lookup :is(select, input)");
      const keys = new Set();
      for (const option of choice.options) for (let code = 0; code < 30; code++) {
        [option.selected, search.value] = [true, `c${code}`];
        search.dispatchEvent(new Event("input"));
        keys.add(document.querySelector("#class-lookup td:nth-of-type(2) .opener")?.value);
      }
      const sizes = [...document.querySelectorAll("#matrices .opener")].slice(0, 40).map((link) => {
        link.click();
        return document.querySelectorAll("#cases li").length;
      });
      return [Math.min(...sizes), [...keys].filter(Boolean).length];
    }""")
    assert emptiest >= 1 and classes == 4 * 30
    assert page.locator("#matrices .with-share:not([data-order='0']):not(:has(.opener))").count() > 0


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    """The new model misses the positive cases of one site."""
    rng = np.random.default_rng(8)
    table = pd.DataFrame({"y_true": rng.integers(0, 2, 3000), "site": rng.choice(list("nsew"), 3000)})
    table["id"] = [f"k{each}" for each in range(3000)]
    table["text"] = np.resize(["=1+1", "+cmd", '@a, "b"', "-3", "گربه", "-x"], 3000)
    is_hard = (table.site == "n") & (table.y_true == 1)
    for model, rate in (("old", 0.15), ("new", np.where(is_hard, 0.5, 0.02))):
        table[model] = table.y_true ^ (rng.random(3000) < rate).astype(int)
    config = {
        "defaults": {"file": table},
        "models": [{"name": name, "prediction": name} for name in ("old", "new")],
        "groups": ["site"],
        "slices": {"columns": ["site"]},
        "examples": {"show": ["text"], "per_cell": 70},
    }
    return table, written(config, tmp_path_factory.mktemp("audit"), "cases")


def saved(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save as CSV").click()
    return list(csv.DictReader(StringIO(download.value.path().read_text(encoding="utf-8-sig"))))


def test_each_finding_opens_the_very_cases_that_its_list_names(open_report, audit):
    table, path = audit
    page = unfold(open_report(path))
    missed = table[(table.site == "n") & (table.y_true == 1) & (table.new == 0)]
    broken = missed[missed.old == 1]
    expected = {
        "Cases that new missed, where site is “n”": missed,
        "Cases that new missed, in the group site “n”": missed,
        "Cases that old found and new missed, where site is “n”": broken,
        "Cases that old found and new missed, in the group site “n”": broken,
    }
    assert page.locator("[data-finding]:not(:has(.opener))").count() == 0
    titles = set()
    for link in page.locator(".verdict .opener, [data-finding] .opener").all():
        link.click()
        titles.add(title := page.inner_text("#cases h3").replace("\u2068", "").replace("\u2069", ""))
        if title in expected:
            rows = saved(page)
            assert [row["Case"] for row in rows] == expected[title].id[:70].tolist()
            assert {row.get("site") for row in rows} == {"n" if "where" in title else None}
            said = page.inner_text("#cases .note")
            assert f"70 of the {len(expected[title])}." in said and "cases.csv" in said
        page.keyboard.press("Escape")
    assert titles >= expected.keys()


def test_a_list_opens_at_its_top_and_is_saved_or_copied_whole_with_no_formula(open_report, audit):
    table, path = audit
    page = unfold(open_report(path, permissions=["clipboard-read"]))
    link = page.locator("#matrices .matrix").first.locator("td .opener").first
    link.click()
    page.locator("#cases li").last.scroll_into_view_if_needed()
    page.wait_for_function("() => document.querySelectorAll('#cases li').length === 70")
    page.keyboard.press("Escape")
    link.click()
    assert page.eval_on_selector("#cases ol", "list => list.scrollTop") == 0
    kept = table[(table.y_true == 1) & (table.old == 1)][:70]
    expected = [
        {"Case": name, "Actual": "1", "Predicted": "1", "text": "'" * (text not in ("-3", "گربه")) + text}
        for name, text in zip(kept.id, kept.text, strict=True)
    ]
    assert saved(page) == expected
    page.get_by_role("button", name="Copy").click()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert list(csv.DictReader(StringIO(copied), delimiter="\t")) == expected


def test_a_finding_about_several_classes_or_stray_answers_lists_those_cases(open_report, tmp_path):
    table = pd.DataFrame({"y_true": list("abcd") * 12})
    table["blind"] = table.y_true.replace({"a": "c", "b": "d"})
    table["chatty"] = ["hmm", "well", "hmm", "a", *table.y_true[4:]]
    models = [{"name": name, "prediction": name} for name in ("blind", "chatty")]
    page = open_report(written({"defaults": {"file": table}, "models": models, "examples": True}, tmp_path))
    lists = {}
    for link in page.locator(".verdict .opener, [data-finding] .opener").all():
        link.click()
        lists[page.inner_text("#cases .note").partition(".")[0]] = listed(page)
        page.keyboard.press("Escape")
    assert lists["These are all of them (3)"] == ["row 1", "row 2", "row 3"]
    missed = table.index[table.y_true < "c"][:10]
    assert lists["This list has 10 of the 24"] == [f"row {each + 1}" for each in missed]

"""The HTML in Chromium."""

import re
import subprocess
from decimal import ROUND_HALF_UP, Decimal
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cmreport
from cmreport.report.formats import pdf
from tests.report import examples
from tests.report.chromium import overprinted, serious_faults, unfold, written
from tests.report.reading import pdf_pages
from tests.support import ROOT, row

PHONE = {"width": 390, "height": 800}
LONG_NAME = "gradient_boosted_trees_with_monotone_constraints_and_isotonic_calibration_2026_v17"


def config(**keys):
    return examples.binary(2, groups=8, costs={"fn": 5, "fp": 1}, gates=examples.MANY_GATES[:1], **keys)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return written(config(), tmp_path_factory.mktemp("html"))


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """Rare positives, bins, a name with no space in it, and a dark house style."""
    rng = np.random.default_rng(4)
    truth = np.arange(30_000) < 51
    table = pd.DataFrame({"y_true": truth.astype(int), "dose": rng.uniform(-15, 150, len(truth))})
    names = ["zeta", LONG_NAME, *"gbfcd"]
    for name in names:
        table[name] = 1 / (1 + np.exp(8 - 3.5 * truth - rng.normal(0, 1.2, len(truth))))
    keys = {
        "defaults": {"file": table, "threshold": "youden"},
        "models": [{"name": name, "score": name} for name in names],
        "groups": [{"column": "dose", "bins": [-10, -2.5, 0.25, 0.5, 9, 100]}],
        "report": {"accent": "#6b2d84", "templates": str(ROOT / "configs/house_style")},
    }
    return written(keys, tmp_path_factory.mktemp("awkward"))


@pytest.fixture
def visit(open_report, report):
    return lambda path=report, **options: unfold(open_report(path, **options))


def slider_texts(page):
    return {"threshold": page.input_value("#slider [type=text]")} | page.eval_on_selector_all(
        "[data-shows]", "all => Object.fromEntries(all.map(e => [e.dataset.shows, e.textContent]))"
    )


def matrix_values(page):
    return [float(text.strip(" %")) for text in page.locator("#matrices .value").all_inner_texts()[:4]]


def rounded(value, step):
    return str(Decimal(f"{value:.10f}").quantize(Decimal(step), ROUND_HALF_UP))


def test_the_slider_moves_by_keyboard_to_the_numbers_of_a_run_at_that_threshold(visit):
    page = visit()
    assert page.is_visible("#slider .at-reported") and page.is_hidden("#slider .elsewhere")
    start = page.locator(".moving-point").bounding_box()
    page.focus("#slider [type=range]")
    for _ in range(17):
        page.keyboard.press("ArrowLeft")
    shown = slider_texts(page)
    assert 0.3 < float(shown["threshold"]) < 0.5 and page.is_visible("#slider .elsewhere")

    metrics = cmreport.evaluate(config(), settings=[f"models.1.threshold={shown['threshold']}"]).metrics
    for cell, key in {"tp": "sensitivity", "fn": "fnr", "fp": "fpr", "tn": "specificity"}.items():
        assert shown[cell] == str(row(metrics, model="m1", metric=key)["numerator"])
    for key in ("accuracy", "sensitivity", "specificity", "precision", "npv"):
        assert shown[key] == rounded(100 * row(metrics, model="m1", metric=key)["value"], "0.1") + "%"
    for key in ("f1", "expected_cost"):
        assert shown[key] == rounded(row(metrics, model="m1", metric=key)["value"], "0.001")
    assert page.locator(".moving-point").bounding_box()["x"] > start["x"]

    page.click("#slider button")
    assert page.is_visible("#slider .at-reported")


def test_matrices_switch_between_counts_and_shares(visit):
    page = visit()
    tp, fn, fp, tn = matrix_values(page)
    page.check("[value=actual]")
    assert matrix_values(page) == pytest.approx(
        [100 * tp / (tp + fn), 100 * fn / (tp + fn), 100 * fp / (fp + tn), 100 * tn / (fp + tn)], abs=0.051
    )
    page.check("[value=predicted]")
    assert matrix_values(page)[:2] == pytest.approx([100 * tp / (tp + fp), 100 * fn / (fn + tn)], abs=0.051)
    page.check("[value=counts]")
    assert matrix_values(page) == [tp, fn, fp, tn]


def test_a_group_table_sorts_and_filters(visit):
    page = visit()
    table = page.locator("#groups table.sortable").first

    def accuracies():
        return [
            float(text.split("%")[0])
            for text in table.locator("tbody tr:visible > :nth-child(3)").all_inner_texts()
        ]

    unsorted = accuracies()
    table.get_by_role("button", name="Accuracy").press("Enter")
    assert accuracies() == sorted(unsorted) != unsorted
    table.get_by_role("button", name="Accuracy").press("Enter")
    assert accuracies() == sorted(unsorted, reverse=True)
    page.locator("#groups .filter").first.fill("SITE 3")
    assert len(accuracies()) == 2


def test_the_contents_bar_follows_the_reader(visit):
    page = visit()
    page.evaluate("document.getElementById('glossary').scrollIntoView()")
    page.wait_for_selector("nav a[aria-current][href='#glossary']")
    assert page.locator("nav").bounding_box()["y"] == 0


def test_without_javascript_it_is_complete_and_shows_no_dead_control(open_report, report):
    with_script, without = open_report(report), open_report(report, java_script_enabled=False)
    assert without.locator("td:visible").count() == with_script.locator("td:visible:not(#slider *)").count()
    assert without.locator("input:visible, button:visible").count() == 0


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (375, "dark")])
def test_axe_finds_no_serious_fault_and_the_page_fits_its_screen(visit, width, scheme):
    page = visit(viewport={"width": width, "height": 800}, color_scheme=scheme)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert serious_faults(page) == []


def test_controls_and_numbers_agree_after_going_back(visit):
    page = visit()
    page.select_option("#slider select", "m0")
    page.locator("#slider [type=range]").fill("20")
    page.check("[value=predicted]")
    page.goto("about:blank")
    page.go_back()
    unfold(page)
    shown, values = slider_texts(page), matrix_values(page)
    page.dispatch_event("#slider [type=range]", "input")
    page.dispatch_event("#matrix-view :checked", "change")
    assert (shown, values) == (slider_texts(page), matrix_values(page))


def test_printing_keeps_the_shades_the_headers_and_every_row(open_report, report, tmp_path):
    def printed(page):
        page.pdf(path=tmp_path / "printed.pdf")
        return pdf_pages(tmp_path / "printed.pdf")

    whole = printed(unfold(open_report(report)))
    page = unfold(open_report(report))
    page.locator("#groups .filter").first.fill("site 3")
    page.evaluate("document.querySelectorAll('details').forEach(fold => { fold.open = false; })")
    assert printed(page) == whole and "harmonic mean" in " ".join(whole)
    assert page.locator("details[open]").count() == 0

    subprocess.run(
        ["pdftoppm", "-r", "40", "-l", "3", "-png", "printed.pdf", "page"], cwd=tmp_path, check=True
    )
    pixels = np.vstack([np.asarray(Image.open(each)).reshape(-1, 3) for each in tmp_path.glob("page*.png")])
    assert (np.abs(pixels.astype(int) - [0x14, 0x59, 0x8F]).max(axis=1) < 3).sum() > 500
    page.emulate_media(media="print")
    looks = page.eval_on_selector_all(".sorter", "all => all.map(e => getComputedStyle(e).borderTopStyle)")
    assert set(looks) == {"none"}


def test_the_caption_and_the_shades_follow_the_shares_that_are_shown(visit):
    page = visit()
    page.check("[value=predicted]")
    caption = page.inner_text("#matrices .lead")
    assert "predicted class" in caption and "actual class" not in caption
    shade = page.locator("#matrices [data-actual]").first.get_attribute("class")
    assert shade == f"right-{int(np.ceil(matrix_values(page)[0] / 20))}"
    page.check("[value=actual]")
    assert "predicted class" not in page.inner_text("#matrices .lead")


BROKEN_WORDS = """() => {
  const broken = [], range = new Range(), words = /(?<!\\S)[A-Za-z]+(?!\\S)/g;
  for (const cell of document.querySelectorAll(".data th, .data td")) {
    const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(words)) {
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      if (range.getClientRects().length > 1) broken.push(word[0]);
    }
  }
  return broken;
}"""


@pytest.mark.parametrize("which", ["report", "awkward"])
def test_on_a_phone_nothing_scrolls_sideways_and_a_verdict_stands_beside_its_name(visit, request, which):
    page = visit(request.getfixturevalue(which), viewport=PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert (
        page.eval_on_selector_all(
            ".scroll", "all => all.filter(e => e.scrollWidth > e.clientWidth + 1).length"
        )
        == 0
    )
    assert page.evaluate(BROKEN_WORDS) == []
    verdict = page.locator("#comparison td.words:is(.better, .worse, .inconclusive)").last
    box, name = verdict.bounding_box(), verdict.locator("xpath=../th").bounding_box()
    assert box["x"] + box["width"] <= PHONE["width"] and box["y"] == pytest.approx(name["y"], abs=4)


def test_a_matrix_that_must_scroll_shows_it_and_takes_the_keyboard(visit, tmp_path):
    page = visit(written(examples.multiclass(1, 12, 240), tmp_path), viewport=PHONE)
    box = page.locator("#matrices .scroll:has(.matrix)").first
    assert box.get_attribute("tabindex") == "0"
    assert "gradient" in box.evaluate("e => getComputedStyle(e).backgroundImage")


def test_the_sliders_steps_follow_rare_cases_on_a_track_of_one_size(visit, awkward):
    page = visit(awkward)
    steps = page.evaluate("""() => {
      const range = document.querySelectorAll("#slider input")[0];
      const text = (key) => document.querySelector(`[data-shows=${key}]`).textContent;
      return Array.from({length: +range.max + 1}, (_, place) => {
        range.value = place;
        range.dispatchEvent(new Event("input"));
        return [text("tp"), text("fp"), range.offsetWidth, range.ariaValueText];
      });
    }""")
    found, alarms, widths, thresholds = zip(*steps, strict=True)
    assert (found[0], found[-1]) == ("51", "0") and -np.diff(np.array(found, int)).min() <= 3
    assert len(set(zip(found, alarms, strict=True))) == len(steps)
    assert len(set(widths)) == 1
    assert sum(len(text) > 12 for text in thresholds) == 1, "only the reported threshold has every digit"


def test_models_sort_by_name_and_bins_by_value(visit, awkward):
    page = visit(awkward)

    def sorted_labels(table):
        table.locator("thead button").first.click()
        labels = table.locator("tbody th").evaluate_all(
            "all => all.map(e => [...e.childNodes].filter(n => !n.matches?.('.swatch, small'))"
            ".map(n => n.textContent).join('').trim())"
        )
        return list(dict.fromkeys(labels))

    models = page.locator("table.sortable", has=page.locator("tbody th", has_text="zeta")).first
    assert [name[:2] for name in sorted_labels(models)] == ["b†", "c†", "d†", "f†", "g†", "gr", "ze"]
    bins = page.locator("#groups table.sortable", has_text="9-100").last
    assert sorted_labels(bins) == ["<-10", "-10--2.5", "-2.5-0.25", "0.25-0.5", "0.5-9", "9-100", ">=100"]


def test_the_filter_matches_each_word_in_any_digits_and_says_when_nothing_does(visit):
    page = visit()
    line = page.locator("#groups .filtering").first
    rows = line.locator("xpath=following-sibling::div[1]").locator("tbody tr:visible")
    for query, count in {"m1 3 SITE": 1, "site ۳": 2, "٣ site": 2, "site 9": 0, "": 16}.items():
        line.locator("input").fill(query)
        assert rows.count() == count
        assert line.inner_text().strip() == ("" if count else "No row matches.")


def test_a_long_tables_header_stays_under_the_contents_bar(visit):
    page = visit(viewport={"width": 1280, "height": 400})
    table = page.locator("#groups table.sortable").first
    table.locator("tbody tr").nth(8).evaluate("e => e.scrollIntoView()")
    bar = page.locator("nav").bounding_box()
    assert table.locator("thead").bounding_box()["y"] == pytest.approx(bar["height"], abs=1)


def test_a_label_that_is_cut_has_its_full_text_on_hover(visit, awkward):
    titles = visit(awkward).eval_on_selector_all(".cut", "all => all.map(e => e.title)")
    assert set(titles) == {LONG_NAME}


def type_threshold(page, text):
    page.fill("#slider [type=text]", text)
    page.press("#slider [type=text]", "Enter")
    return slider_texts(page)


def test_each_threshold_that_the_page_suggests_can_be_typed_and_gives_its_true_counts(visit):
    page, table = visit(), config()["defaults"]["file"]
    is_ill = table.y_true == "ill"
    suggested = page.locator("#decision table:has(caption)", has_text="Youden").nth(1)
    thresholds = suggested.locator("tbody td:first-of-type").all_inner_texts()
    assert len(set(thresholds)) > 5
    for threshold in thresholds:
        shown, is_flagged = type_threshold(page, threshold), table.p1 >= float(threshold)
        assert (int(shown["tp"]), int(shown["fp"])) == (
            (is_flagged & is_ill).sum(),
            (is_flagged & ~is_ill).sum(),
        )
        assert "nearest" not in page.inner_text("#slider")
    assert type_threshold(page, "۰٫۲۵") == type_threshold(page, "0,25") == type_threshold(page, "0.25")


def test_a_typed_threshold_without_counts_says_which_one_is_shown(visit):
    page = visit()
    shown = type_threshold(page, "-7")["threshold"]
    said = page.inner_text("#slider .typed").replace("\u2066", "").replace("\u2069", "")
    assert said == f"This report has no counts for -7. These are for {shown}, the nearest that it has."
    assert type_threshold(page, "high")["threshold"] == shown
    assert "is not a number" in page.inner_text("#slider .typed")


def test_crossed_groups_sort_by_each_column_in_turn(visit, tmp_path):
    keys = examples.binary(1, 600)
    rng = np.random.default_rng(5)
    keys["defaults"]["file"]["dose"] = rng.uniform(0, 150, 600)
    keys["defaults"]["file"]["ward"] = rng.choice(["9", "10", None], 600)
    keys["groups"] = [[{"column": "dose", "bins": [9, 100]}, "ward"]]
    table = visit(written(keys, tmp_path)).locator("#groups table.sortable", has_text=" and 10").last
    expected = [f"{dose} and {ward}" for dose in ("<9", "9-100", ">=100") for ward in (9, 10, "(missing)")]
    for order in (expected, expected[::-1]):
        table.locator("thead button").first.click()
        assert table.locator("tbody th").all_inner_texts() == order


@pytest.mark.parametrize(("cases", "width"), [(10_000, 390), (900, 1280), (900, 800)])
def test_no_number_of_a_ten_class_matrix_is_wider_than_its_cell(visit, tmp_path, cases, width):
    keys = examples.multiclass(2, 10, cases)
    table = keys["defaults"]["file"]
    table["a1"] = table.a1.where(table.y_true > "c3", table.y_true)  # Some classes at 100.0%.
    page = visit(written(keys, tmp_path), viewport={"width": width, "height": 800})
    for view in ("counts", "actual", "predicted"):
        page.check(f"[value={view}]")
        assert view != "actual" or "100.0%" in page.inner_text("#matrices")
        assert overprinted(page, ".matrix td, .matrix th, .data td") == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_printed_table_has_its_headings_on_every_page(visit, tmp_path):
    page = visit(written(examples.multiclass(1, 90, 900, report={"sections": ["metrics"]}), tmp_path))
    page.pdf(path=tmp_path / "printed.pdf")
    with_rows = [
        each for each in pdf_pages(tmp_path / "printed.pdf")[1:] if len(re.findall(r"\bc\d", each)) > 8
    ]
    assert len(with_rows) > 2
    assert all("Cases" in each and "Precision" in each for each in with_rows)


def test_every_line_of_a_legend_stands_out_in_dark_mode(visit):
    page = visit(color_scheme="dark")
    samples = page.locator("#decision .key-line").first.locator(".sample").all()
    assert len(samples) == 3
    for sample in samples:
        sample.scroll_into_view_if_needed()
        box = sample.bounding_box()
        around = page.screenshot(clip=box | {"y": box["y"] - 3, "height": 7})
        assert np.ptp(np.asarray(Image.open(BytesIO(around)).convert("L"))) > 60


def test_a_long_model_name_stays_inside_its_cell_in_the_pdf(tmp_path, monkeypatch):
    typesetter = pdf.Typesetter()
    monkeypatch.setattr(pdf, "Typesetter", lambda: typesetter)
    keys = examples.binary(3, 100, report={"length": "page", "sections": ["matrices"]})
    keys["models"][1]["name"], keys["models"][2]["name"] = LONG_NAME, "W" * 30 + "ResNet50Pretrained"
    cmreport.run(keys, out=tmp_path, formats=["pdf"])
    boxes = [box for page in typesetter._document.pages for box in page._page_box.descendants()]
    cells = [box for box in boxes if type(box).__name__ in ("TableCellBox", "TableCaptionBox")]
    names = [
        (text.position_x + text.width, cell.position_x + cell.margin_width())
        for cell in cells
        for text in cell.descendants()
        if getattr(text, "text", "").startswith(("WWW", "gradient"))
    ]
    assert len(names) >= 4 and all(end <= edge + 1 for end, edge in names)


def test_a_house_styles_accent_can_be_read_in_dark_mode(visit, awkward):
    page = visit(awkward, color_scheme="dark")
    assert serious_faults(page, "h1, h2") == []

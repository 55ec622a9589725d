"""The HTML in Chromium."""

import os
import shutil
from decimal import ROUND_HALF_UP, Decimal

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

import cmreport
from tests.report import examples
from tests.support import row

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]

pytestmark = pytest.mark.skipif(not CHROMIUM and "CI" not in os.environ, reason="Chromium is not installed")


def config(**keys):
    return examples.binary(2, groups=8, costs={"fn": 5, "fp": 1}, gates=examples.MANY_GATES[:1], **keys)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("html")
    cmreport.run(config(), out=folder, formats=["html"])
    return folder / "report.html"


@pytest.fixture
def visit(browser, report):
    """Opens the report. Any console message, script error or request fails the test."""
    faults, pages = [], []

    def open_page(**options):
        page = browser.new_page(**options)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url == report.as_uri() or faults.append(request.url))
        page.goto(report.as_uri())
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults


def rounded(value, step):
    return str(Decimal(f"{value:.10f}").quantize(Decimal(step), ROUND_HALF_UP))


def test_the_slider_moves_by_keyboard_to_the_numbers_of_a_run_at_that_threshold(visit):
    page = visit()
    assert page.is_visible("#slider .at-reported") and page.is_hidden("#slider .elsewhere")
    start = page.locator(".moving-point").bounding_box()
    page.focus("#slider input")
    for _ in range(17):
        page.keyboard.press("ArrowLeft")
    shown = page.eval_on_selector_all(
        "[data-shows]", "all => Object.fromEntries(all.map(e => [e.dataset.shows, e.textContent]))"
    )
    assert shown["threshold"] == "0.33" and page.is_visible("#slider .elsewhere")

    metrics = cmreport.evaluate(config(), settings=["models.1.threshold=0.33"]).metrics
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

    def cells():
        texts = page.eval_on_selector_all(
            "#matrices [data-actual]", "all => all.map(e => e.firstChild.textContent)"
        )
        return [float(text.strip(" %")) for text in texts[:4]]

    tp, fn, fp, tn = cells()
    page.check("[value=actual]")
    assert cells() == pytest.approx(
        [100 * tp / (tp + fn), 100 * fn / (tp + fn), 100 * fp / (fp + tn), 100 * tn / (fp + tn)], abs=0.051
    )
    page.check("[value=predicted]")
    assert cells()[:2] == pytest.approx([100 * tp / (tp + fp), 100 * fn / (fn + tn)], abs=0.051)
    page.check("[value=counts]")
    assert cells() == [tp, fn, fp, tn]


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


def test_without_javascript_it_is_complete_and_shows_no_dead_control(visit):
    with_script, without = visit(), visit(java_script_enabled=False)
    assert without.locator("td:visible").count() == with_script.locator("td:visible:not(#slider *)").count()
    assert without.locator("input:visible, button:visible").count() == 0


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (375, "dark")])
def test_axe_finds_no_serious_fault_and_the_page_fits_its_screen(visit, width, scheme):
    page = visit(viewport={"width": width, "height": 800}, color_scheme=scheme)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    found = Axe().run(page).response["violations"]
    assert [
        (each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")
    ] == []

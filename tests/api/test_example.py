"""The example notebook, in a real Jupyter kernel, and its report in a real browser."""

import shutil

import nbformat
import pytest
from nbclient import NotebookClient
from playwright.sync_api import sync_playwright

from tests.support import ROOT


@pytest.fixture(scope="module")
def executed(tmp_path_factory):
    """Its folder, and the HTML that its cells show."""
    folder = tmp_path_factory.mktemp("notebook")
    notebook = nbformat.read(ROOT / "examples/compare.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": folder}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert {output.output_type for output in outputs} == {"execute_result"}
    return folder, [output.data["text/html"] for output in outputs if "text/html" in output.data]


def test_it_shows_a_report_and_a_table_and_saves_a_pdf(executed):
    folder, (report, table) = executed
    assert "bayes" in report
    assert "mean radius=" in table
    assert (folder / "review.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium: apt-get install chromium")
def test_styles_and_links_stay_inside_the_cell(executed):
    folder, (report, _) = executed
    (folder / "page.html").write_text(f"<meta charset=utf-8><h1>Notes</h1>{report}", encoding="utf-8")
    style = "h1 => [getComputedStyle(h1).color, getComputedStyle(h1).fontSize]"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto((folder / "page.html").as_uri())
        assert page.locator("h1").evaluate(style) == ["rgb(0, 0, 0)", "32px"]
        frame = page.frames[1]
        frame.locator('nav a[href="#provenance"]').click()
        frame.wait_for_function("() => scrollY > 0")
        assert frame.url == "about:srcdoc#provenance"

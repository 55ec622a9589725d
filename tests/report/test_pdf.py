"""The PDF, read back with pypdf and Poppler."""

import json
import re
import shutil
import subprocess

import pytest
from pypdf import PdfReader
from pypdf.generic import IndirectObject

import cmreport
from tests.report import examples
from tests.report.reading import TEXTBOOK, by_site, counted, pdf_pages
from tests.support import command, notice_codes

MARGIN = 16 / 25.4 * 72


@pytest.fixture(scope="module")
def textbook(tmp_path_factory):
    folder = tmp_path_factory.mktemp("textbook")
    keys = {"title": "Worked example", "about": {"reviewers": ["Statistician"]}, "report": {"length": "full"}}
    cmreport.run(TEXTBOOK | keys, out=folder)
    return folder


def test_page_one_has_the_values_their_fractions_and_intervals(textbook):
    first = pdf_pages(textbook / "report.pdf")[0].replace(" ", "")
    for expected in ("26.7%40/15020.2–34.3", "40.0%160/40035.3–44.9", "23.5%40/170"):
        assert expected in first


def test_pages_have_numbers_and_running_heads_and_the_contents_point_to_them(textbook):
    pages, reader = pdf_pages(textbook / "report.pdf"), PdfReader(textbook / "report.pdf")
    for number, page in enumerate(pages, 1):
        assert f"Page {number}" in page and "Worked example" in page
    marks = {
        each.title: reader.get_destination_page_number(each) + 1
        for each in reader.outline
        if not isinstance(each, list)
    }
    listed = subprocess.run(
        ["pdftotext", "-layout", "-f", "2", "-l", "2", textbook / "report.pdf", "-"],
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    for title in ("Confusion matrices", "Metrics", "Glossary", "Provenance"):
        assert re.search(rf"{title} +{marks[title]}\b", listed)
    assert "Sign-off" in pages[-1] and "Statistician" in pages[-1]


def test_it_is_tagged_pdf_a_with_described_figures_and_carries_its_results(textbook):
    reader = PdfReader(textbook / "report.pdf")
    metadata = reader.root_object["/Metadata"].get_data()
    assert re.search(rb'part="3"|part>3<', metadata) and b"<pdfuaid:part>1<" in metadata
    assert reader.attachments["results.json"] == [(textbook / "results.json").read_bytes()]
    assert b"tp: 40" in reader.attachments["config.yaml"][0]

    def figures(node):
        node = node.get_object() if isinstance(node, IndirectObject) else node
        if isinstance(node, list):
            return [each for child in node for each in figures(child)]
        return (
            [node] * (node.get("/S") == "/Figure") + figures(node.get("/K", []))
            if isinstance(node, dict)
            else []
        )

    found = figures(reader.root_object["/StructTreeRoot"])
    assert found and all(len(each["/Alt"]) > 20 for each in found)


@pytest.mark.skipif(not shutil.which("verapdf"), reason="veraPDF is not installed")
@pytest.mark.parametrize("standard", ["3a", "ua1"])
def test_verapdf_passes_it(textbook, standard):
    arguments = ["verapdf", "--flavour", standard, "--format", "text", textbook / "report.pdf"]
    assert subprocess.run(arguments, capture_output=True, text=True, check=False).stdout.startswith("PASS")


def test_every_data_cell_has_a_heading(textbook):
    reader = PdfReader(textbook / "report.pdf")
    objects = (reader.get_object(number) for number in range(1, reader.trailer["/Size"]))
    cells = [each for each in objects if isinstance(each, dict) and each.get("/S") == "/TD"]
    assert cells and all(each["/A"]["/Headers"] for each in cells)


def words_of(path):
    """Each page's width and height, and each word's box."""
    listing = subprocess.run(
        ["pdftotext", "-bbox", path, "-"], capture_output=True, text=True, check=True
    ).stdout
    for width, height, body in re.findall(
        r'<page width="(.*?)" height="(.*?)">(.*?)</page>', listing, re.DOTALL
    ):
        boxes = re.findall(r'xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)<', body)
        yield float(width), float(height), [(*map(float, box), text) for *box, text in boxes]


LAYOUTS = examples.SIZES | {
    "billions": lambda: counted(
        a=(1_234_567_890, 23_456_789, 34_567_890, 9_876_543_210), b=(10**9, 258_024_679, 10**7, 9_901_111_100)
    ),
    "Persian": lambda: examples.binary(2, groups=3, report={"language": "fa"}, gates=examples.MANY_GATES),
    "Italian on letter paper": lambda: examples.binary(4, report={"language": "it", "paper": "Letter"}),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_at_any_size_the_summary_is_one_page_and_no_text_leaves_the_margins(name, tmp_path):
    cmreport.run(LAYOUTS[name](), out=tmp_path, formats=["pdf", "html"])
    reader = PdfReader(tmp_path / "report.pdf")
    places = {
        key.lstrip("/"): reader.get_destination_page_number(each)
        for key, each in reader.named_destinations.items()
    }
    assert (places["end-of-summary"], places["summary"]) == (0, 0)
    for width, height, words in words_of(tmp_path / "report.pdf"):
        strays = [
            text
            for left, top, right, bottom, text in words
            if left < MARGIN - 4 or right > width - MARGIN + 4 or top < 0 or bottom > height
        ]
        assert words and not strays
    assert (tmp_path / "report.html").stat().st_size < 1_000_000


def test_the_same_inputs_give_the_same_bytes(tmp_path):
    (tmp_path / "m.csv").write_text("y_true,y_score\n1,.9\n1,.4\n0,.5\n0,.1\n")
    (tmp_path / "c.yaml").write_text("models: [{name: m, file: m.csv}]\nreport: {sections: [curves]}")
    for seed in "12":
        environment = {"SOURCE_DATE_EPOCH": "1700000000", "PYTHONHASHSEED": seed}
        assert command("run", "c.yaml", "--out", seed, cwd=tmp_path, env=environment).returncode == 0
    for name in ("report.pdf", "report.html", "results.json"):
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes()
    assert json.loads((tmp_path / "1/results.json").read_text())["run"]["time"] == "2023-11-14T22:13:20Z"


def test_a_missing_glyph_gives_a_notice_that_can_block(tmp_path):
    # No font has a glyph for an unassigned code point.
    config = counted(**{"m\u0378": (4, 1, 1, 4)}) | {
        "fail_on": ["missing_glyphs"],
        "report": {"sections": []},
    }
    results = cmreport.run(config, out=tmp_path, formats=["pdf"])
    assert "missing_glyphs" in notice_codes(results) and not results.passed
    assert "U+0378" in results.notices[-1]["message"] and "fonts-noto" in results.notices[-1]["message"]
    first = pdf_pages(tmp_path / "report.pdf")[0]
    assert "missing_glyphs" in first and "m[U+0378]" in first


def test_without_pango_a_pdf_is_exit_3_with_the_command_and_html_still_works(tmp_path):
    (tmp_path / "weasyprint.py").write_text("print('banner')\nraise OSError('cannot load library libpango')")
    (tmp_path / "c.yaml").write_text(json.dumps(TEXTBOOK))
    environment = {"PYTHONPATH": str(tmp_path)}
    done = command("run", "c.yaml", "--out", "out", cwd=tmp_path, env=environment)
    assert (done.returncode, done.stdout) == (3, "")
    assert "pango" in done.stderr and "Traceback" not in done.stderr and not (tmp_path / "out").exists()
    assert command("run", "c.yaml", "--format", "html,json", cwd=tmp_path, env=environment).returncode == 0


def test_a_latin_name_at_the_end_of_a_persian_line_moves_to_the_next_one_whole(tmp_path):
    name = "x" * 37
    config = by_site(**{name: (50, 50, 0, 100), "b": (190, 10, 0, 200)}) | {
        "models": [{"name": name, "prediction": "m"}],
        "gates": [{"metric": "accuracy", "min": 0.5}],
        "report": {"length": "page", "language": "fa"},
    }
    cmreport.run(config, out=tmp_path, formats=["pdf"])
    above_the_gates = pdf_pages(tmp_path / "report.pdf")[0].partition("✓")[0]
    assert set(re.findall("x+", above_the_gates)) == {name}

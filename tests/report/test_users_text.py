"""Whatever users type stays text, in every format."""

import csv
import json
from xml.etree import ElementTree

import pandas as pd
import pytest
from markdown_it import MarkdownIt

import cmreport
from cmreport.report.view import View
from tests.report.reading import counted, parsed, pdf_pages
from tests.support import command

NAMES = [
    "<script>x</script>",
    "{{7*7}}",
    "$5-$10",
    "_other_",
    "=1+1",
    "<img src=file:///etc/passwd>",
    "a|b `c` [d](e)",
    "@team",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    table = pd.DataFrame(
        {
            "id": [f"-case{each}" for each in range(16)],
            "y_true": NAMES * 2,
            "y_pred": NAMES + NAMES[::-1],
            "site": NAMES[:2] * 8,
        }
    )
    config = {
        "title": '"}</style></title><b>{title}',
        "models": [{"name": name, "file": table} for name in NAMES[:2]],
        "baseline": NAMES[0],
        "groups": ["site"],
        "about": {"limitations": "line one\n</p><i>line two\x1b[31m\u202e"},
        "gates": [
            {"name": f"]]>{name}", "metric": "sensitivity", "class": name, "min": 0.9} for name in NAMES
        ],
    }
    cmreport.run(config, out=folder, formats=["html", "pdf", "json", "csv", "cases", "markdown", "junit"])
    return folder


def test_html_shows_names_as_typed_and_refers_to_nothing_outside(folder):
    page = parsed((folder / "report.html").read_text(encoding="utf-8"))
    text = "".join(page.pieces)
    assert all(
        name in text for name in [*NAMES, '"}</style></title><b>{title}', "</p><i>line two\\x1b[31m\\u202e"]
    )
    assert [tag for tag, _ in page.tags].count("script") == 1
    links = [
        value for _, attributes in page.tags for key, value in attributes.items() if key in ("src", "href")
    ]
    assert links and all(link.startswith(("data:", "#")) for link in links)


def test_the_pdf_shows_names_as_typed(folder):
    text = "".join(pdf_pages(folder / "report.pdf")).replace(" ", "")
    assert all(name.replace(" ", "") in text for name in NAMES)


def test_markdown_has_no_markup_from_users(folder):
    tokens = (
        MarkdownIt("commonmark").enable("table").parse((folder / "summary.md").read_text(encoding="utf-8"))
    )
    inline = [child for token in tokens for child in token.children or []]
    assert {child.type for child in inline} <= {"text", "code_inline", "strong_open", "strong_close"}
    assert set(NAMES) <= {child.content for child in inline if child.type == "code_inline"}


def test_junit_keeps_names(folder):
    cases = ElementTree.parse(folder / "junit.xml").findall(".//testcase")
    assert [case.get("name") for case in cases] == [f"]]>{name}" for name in NAMES]


@pytest.mark.parametrize("name", ["metrics.csv", "matrix.csv", "cases.csv"])
def test_no_cell_is_a_formula_and_negative_numbers_stay_numbers(folder, name):
    with (folder / name).open(encoding="utf-8-sig", newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {"'=1+1", "'@team"} <= cells
    for cell in cells:
        if cell.startswith(("=", "+", "-", "@")):
            assert float(cell) < 0


def test_no_id_reaches_the_report(folder):
    assert "case9" in (folder / "cases.csv").read_text(encoding="utf-8")
    for name in ("report.html", "results.json"):
        assert "case9" not in (folder / name).read_text(encoding="utf-8")


def test_the_terminal_gets_no_markup_or_control_characters(tmp_path):
    (tmp_path / "c.yaml").write_text(json.dumps(counted(**{"[bold]\x1b[2Jm": (4, 1, 1, 4)})))
    done = command("run", "c.yaml", "--format", "json", cwd=tmp_path)
    assert "[bold]\\x1b[2Jm" in done.stdout and "\x1b" not in done.stdout + done.stderr


def test_long_names_that_differ_only_in_the_middle_are_not_cut():
    names = [f"{'a' * 40}{middle}{'z' * 40}" for middle in "12"]
    view = View(cmreport.evaluate(counted(**dict.fromkeys(names, (4, 1, 1, 4)))))
    assert view.name(names[0], 30) != view.name(names[1], 30)

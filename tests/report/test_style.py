"""House styles, and `render`."""

import json
import tempfile

import pytest
from pypdf import PdfReader

import cmreport
from cmreport import InputError, rendering
from cmreport.report.formats import html as html_format
from tests.report import examples
from tests.report.reading import TEXTBOOK, html_of, parsed, pdf_pages, text_of
from tests.support import ROOT


def styled(**report):
    return TEXTBOOK | {
        "report": {key: value if isinstance(value, list) else str(value) for key, value in report.items()}
    }


def test_the_example_overrides_blocks_and_one_section_and_keeps_the_rest(tmp_path):
    cmreport.run(ROOT / "configs/house_style.yaml", out=tmp_path)
    pages = pdf_pages(tmp_path / "report.pdf")
    assert all("For internal review" in page for page in pages)
    assert "1 model evaluated" in pages[0] and "26.7%" in pages[0]
    assert "a miss counts for more" in " ".join(pages) and "harmonic mean" in " ".join(pages)
    assert PdfReader(tmp_path / "report.pdf").pages[0].mediabox.width == 612
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "#6b2d84" in html and 'class="logo" src="data:image/svg+xml' in html


def test_sections_are_chosen_and_ordered_but_the_summary_and_provenance_stay(tmp_path):
    page = parsed(html_of(styled(sections=["glossary", "matrices", "groups"]), tmp_path))
    assert [each["id"] for tag, each in page.tags if tag == "section"] == [
        "summary",
        "glossary",
        "matrices",
        "provenance",
    ]


@pytest.mark.parametrize(
    ("template", "said"),
    [
        ("fine\n{% if %}", "line 2"),
        ("fine\n\n{{ no_such_thing }}", "line 3: 'no_such_thing' is undefined"),
        ("{{ 1 / 0 }}", "line 1: division by zero"),
        ("{{ title.__class__.__mro__ }}", "unsafe"),
        ("{{ _.__globals__ }}", "unsafe"),
        ("{{ results.models.clear() }}", "unsafe"),
        ('{% include "../secret.txt" %}', "no template"),
    ],
)
def test_a_broken_or_prying_template_is_refused_with_its_file_and_line(tmp_path, template, said):
    (tmp_path / "secret.txt").write_text("secret")
    (tmp_path / "style/sections").mkdir(parents=True)
    (tmp_path / "style/sections/metrics.html").write_text(template)
    with pytest.raises(InputError, match=f"metrics.html.*{said}"):
        html_of(styled(templates=tmp_path / "style"), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_template_cannot_make_the_pdf_read_a_file(tmp_path):
    logo = ROOT / "configs/house_style/logo.svg"
    (tmp_path / "sections").mkdir()
    (tmp_path / "sections/provenance.html").write_text(f'<img alt="x" src="{logo.as_uri()}">')
    with pytest.raises(InputError, match="reads no file"):
        cmreport.run(styled(templates=tmp_path, sections=[]), out=tmp_path / "out", formats=["pdf"])


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("gone.png", None, "cannot be read"),
        ("cut.png", b"\x89PNG\r\n\x1a\n\x00\x00", "not a whole PNG"),
        ("big.png", b"x" * 300_001, "over 300 kB"),
        ("bad.svg", b"<svg", "not valid SVG"),
        (
            "link.svg",
            b'<svg xmlns="http://www.w3.org/2000/svg"><image href="other.png"/></svg>',
            "refers to other.png",
        ),
    ],
    ids=range(5),
)
def test_a_bad_logo_is_refused_with_the_configs_line(tmp_path, name, content, said):
    if content:
        (tmp_path / name).write_bytes(content)
    (tmp_path / "c.yaml").write_text(f"models: {json.dumps(TEXTBOOK['models'])}\nreport:\n  logo: {name}\n")
    with pytest.raises(InputError, match=f"line 3.*{name}.*{said}"):
        cmreport.run(tmp_path / "c.yaml", formats=["html"])


@pytest.mark.parametrize(
    "config",
    [examples.binary(3, groups=3, costs={"fn": 4, "fp": 1}), examples.multilabel(3)],
    ids=["binary", "multilabel"],
)
def test_render_makes_the_same_page_from_the_json_alone(tmp_path, config):
    config = config | {"report": {"logo": str(ROOT / "configs/house_style/logo.svg")}}
    cmreport.run(config, out=tmp_path, formats=["html", "json"])
    rendering.render(tmp_path / "results.json", tmp_path / "again", ["html"], [])
    assert (tmp_path / "again/report.html").read_bytes() == (tmp_path / "report.html").read_bytes()


def test_render_changes_the_style_but_not_the_results_and_loads_no_stored_templates(tmp_path):
    cmreport.run(styled(templates=ROOT / "configs/house_style"), out=tmp_path, formats=["json"])
    rendering.render(tmp_path / "results.json", None, ["html"], ["report.language=it"])
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "26,7%" in html and "DejaVu Serif" not in html
    with pytest.raises(InputError, match="cannot be changed"):
        rendering.render(tmp_path / "results.json", None, ["html"], ["positive=negative"])


def test_many_classes_get_a_raster_the_weakest_and_a_pointer_to_the_rest(tmp_path):
    text = text_of(examples.multiclass(1, 500, 5000), tmp_path)
    assert "Weakest classes" in text and "Commonest confusions" in text
    assert "The 450 weakest of 500, by F1. The rest are in results.json." in text


@pytest.mark.parametrize("is_usable", [True, False])
def test_compiled_templates_are_kept_if_they_can_be_and_change_no_page(is_usable, tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    expected, temporary = html_of(TEXTBOOK, tmp_path / "out"), tmp_path / "temporary"
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    if is_usable:
        temporary.mkdir()
    for _run in range(2):
        html_format._environment.cache_clear()
        assert html_of(TEXTBOOK, tmp_path / "out") == expected
    html_format._environment.cache_clear()
    assert bool(list(temporary.glob("*/cmreport-*"))) == is_usable

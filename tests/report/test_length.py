"""`report.length`: what a PDF of each length holds, and what the HTML folds away."""

import re

import numpy as np
import pytest

import cmreport
from cmreport.config.schema import Report
from cmreport.report.formats.html import HtmlReport
from cmreport.report.style import Style
from cmreport.report.view import View
from tests.report import examples
from tests.report.reading import TEXTBOOK, html_of, pdf_pages
from tests.support import ROOT


def pages_of(config, folder, *settings):
    cmreport.run(config, out=folder, formats=["pdf"], settings=settings)
    return pdf_pages(folder / "report.pdf")


def on_paper(config, templates=None, **options):
    """The PDF's source, which is much quicker to make than its pages."""
    style = Style(Report(**options), templates=templates)
    return HtmlReport(View(cmreport.evaluate(config)), style, on_screen=False).html()


def sections_of(html):
    return re.findall(r'<section id="(\w+)"', html)


def test_the_binary_sample_takes_at_most_five_pages(tmp_path):
    pages = pages_of(ROOT / "configs/binary.yaml", tmp_path)
    text = " ".join(pages)
    assert len(pages) <= 5 and "F0.5" not in text and "Wilson" in text


def test_eight_groupings_take_at_most_eight_pages_and_every_group_is_drawn(tmp_path):
    config, rng = examples.binary(2, 2000), np.random.default_rng(0)
    names = [
        [f"g{column}v{each}." for each in range(size)]
        for column, size in enumerate((2, 3, 3, 4, 5, 6, 8, 12))
    ]
    for column, values in enumerate(names):
        config["defaults"]["file"][f"c{column}"] = rng.choice(values, 2000)
    pages = pages_of(config | {"groups": [f"c{column}" for column in range(8)]}, tmp_path)
    assert len(pages) <= 8 and all(value in " ".join(pages) for values in names for value in values)


def test_one_page_has_a_line_of_provenance_and_points_to_no_section(tmp_path):
    config = examples.binary(2, groups=30, gates=examples.MANY_GATES)
    (page,) = pages_of(config, tmp_path, "report.length=page")
    assert "SHA-256" in page and "results.json" in page and " under " not in page


def test_only_the_full_report_has_every_section_and_row():
    config = examples.multiclass(2, 4, 400)
    assert "Micro F0.5" in on_paper(config, length="full") and "F0.5" not in on_paper(config)
    assert sections_of(on_paper(examples.binary(2))) == ["summary", "curves", "glossary", "provenance"]


@pytest.mark.parametrize("length", ["page", "standard"])
def test_a_section_that_is_listed_or_overridden_is_printed_whole(length, tmp_path):
    assert "Diagnostic odds ratio" in on_paper(TEXTBOOK, length=length, sections=["metrics"])
    (tmp_path / "sections").mkdir()
    (tmp_path / "sections/metrics.html").write_text('Ours. {% include "cmreport/sections/metrics.html" %}')
    assert "Diagnostic odds ratio" in on_paper(TEXTBOOK, tmp_path, length=length).partition("Ours.")[2]


@pytest.mark.parametrize("length", ["page", "standard", "full"])
def test_the_appendix_block_is_printed_at_every_length(length, tmp_path):
    (tmp_path / "report.html").write_text(
        '{% extends "cmreport/report.html" %}{% block appendix %}Ours.{% endblock %}'
    )
    assert "Ours." in on_paper(TEXTBOOK, tmp_path, length=length)


@pytest.mark.parametrize("length", ["page", "standard", "full"])
def test_the_html_has_everything_and_folds_the_rest_unless_full(length, tmp_path):
    html = html_of(TEXTBOOK | {"report": {"length": length}}, tmp_path)
    metrics = html.partition('<section id="metrics"')[2].partition("</section>")[0]
    assert "Diagnostic odds ratio" in metrics and ("<details" in metrics) == (length != "full")


def test_page_one_points_only_to_sections_that_the_report_has():
    config = examples.binary(2, groups=30)
    assert "are under Groups." in on_paper(config, sections=["groups"])
    without = on_paper(config, sections=["curves"])
    assert "under Groups" not in without and "more rows are in results.json." in without


def test_one_page_keeps_its_line_of_provenance_when_a_section_is_added():
    html = on_paper(examples.binary(1), length="page", sections=["curves"])
    assert sections_of(html) == ["summary", "curves"] and "SHA-256" in html

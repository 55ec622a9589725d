"""The caller's logging settings change no report, and a report changes none of them."""

import ctypes.util
import logging

import pytest

import cmreport
from cmreport.typesetting import loading
from tests.report.reading import TEXTBOOK, counted
from tests.support import notice_codes

ONE_PAGE = {"report": {"length": "page"}}


@pytest.fixture
def silenced(caplog):
    caplog.set_level(logging.CRITICAL)
    logging.disable(logging.CRITICAL)
    yield
    assert (
        logging.root.manager.disable == logging.CRITICAL
        and logging.getLogger("weasyprint").level == logging.NOTSET
    )
    logging.disable(logging.NOTSET)


def test_a_missing_glyph_is_noticed_though_logging_is_off(silenced, tmp_path):
    results = cmreport.run(counted(**{"m\u0378": (40, 1, 1, 40)}) | ONE_PAGE, out=tmp_path, formats=["pdf"])
    assert "missing_glyphs" in notice_codes(results)


def test_a_picture_that_cannot_be_drawn_is_an_error_though_logging_is_off(silenced, tmp_path):
    (tmp_path / "report.html").write_text(
        '{% extends "cmreport/report.html" %}'
        '{% block after_summary %}<img src="data:image/png,x">{% endblock %}'
    )
    with pytest.raises(cmreport.InputError, match="cannot be drawn"):
        cmreport.run(
            TEXTBOOK | {"report": {"length": "page", "templates": str(tmp_path)}},
            out=tmp_path / "out",
            formats=["pdf"],
        )


def test_loading_weasyprint_leaves_the_search_for_libraries_as_it_was():
    search = ctypes.util.find_library
    loading.load_weasyprint.cache_clear()
    loading.load_weasyprint()
    assert ctypes.util.find_library is search

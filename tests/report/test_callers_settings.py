"""The caller's plotting and logging settings change no report, and a report changes none of them."""

import ctypes.util
import logging
import os
import subprocess
import sys

import pytest

import cmreport
from cmreport.report import figures
from cmreport.typesetting import loading
from tests.report import examples
from tests.report.reading import TEXTBOOK, counted, html_of
from tests.support import ROOT, notice_codes

ONE_PAGE = {"report": {"length": "page"}}


@pytest.mark.parametrize(
    "config", [examples.binary(1), examples.multiclass(1, 200)], ids=["curves", "large matrix"]
)
def test_matplotlibs_settings_change_no_picture(config, tmp_path):
    import matplotlib

    usual = html_of(config, tmp_path).partition("</header>")[2].partition('id="provenance"')[0]
    figures.draw.cache_clear()
    odd = {
        "image.origin": "lower",
        "markers.fillstyle": "left",
        "path.simplify_threshold": 1,
        "path.sketch": (1, 100, 2),
        "lines.marker": "x",
    }
    with matplotlib.rc_context(odd):
        assert usual in html_of(config, tmp_path)
        assert matplotlib.rcParams["lines.marker"] == "x"


@pytest.mark.parametrize(("backend", "kept"), [("no such backend", ""), ("pdf", "pdf")])
def test_any_backend_may_be_set_and_a_real_one_stays_set(backend, kept):
    script = (
        "import os; from cmreport.report.figures import draw, share_axis;"
        "draw(share_axis(), share_axis(), (), 2);"
        "import matplotlib as m; print(os.environ['MPLBACKEND'], m.rcParams._get_backend_or_none() or '', "
        "sep=',')"
    )
    environment = os.environ | {"MPLBACKEND": backend}
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, cwd=ROOT, capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == f"{backend},{kept}"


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

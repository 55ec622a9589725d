"""The SVG of a plot, against places worked out by hand."""

import base64
import re
from math import nan
from xml.etree import ElementTree

import pytest

from cmreport.report.drawing import Axis, Line, Points, draw
from cmreport.report.parts import Look

LOOK = Look("#123456", glyph="■")


def corners(mark):
    """Of its path, in millimetres from the top left. Two across, the data spans 9.5 to 80.5 by 2 to 48.5."""
    uri = draw(Axis(0, 10, ()), Axis(-1, 1, ()), (mark,), 2).uri
    path = ElementTree.fromstring(base64.b64decode(uri.partition(",")[2]))[-1].get("d")
    found = re.findall(r"([ML]) (\S+) (\S+)", path)
    return [(command, *(round(float(each) * 25.4 / 72, 1) for each in place)) for command, *place in found]


@pytest.mark.parametrize(
    ("steps", "corner"), [(None, []), ("rise_first", [("L", 9.5, 2)]), ("run_first", [("L", 80.5, 48.5)])]
)
def test_a_line_runs_from_corner_to_corner(steps, corner):
    assert corners(Line((0, 10), (-1, 1), LOOK, steps, False)) == [("M", 9.5, 48.5), *corner, ("L", 80.5, 2)]


def test_an_unknown_value_breaks_a_line_and_gets_no_marker():
    assert corners(Line((0, 2, 5), (1, nan, -1), LOOK, None, False)) == [("M", 9.5, 2), ("M", 45, 48.5)]
    assert corners(Points((0, 2, 5), (1, nan, -1), LOOK, 6, ())) == [("M", 9.5, 2), ("M", 45, 48.5)]

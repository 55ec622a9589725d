"""The builders that every table, plot and sentence shares."""

import pytest

import cmreport
from cmreport.report.figures import Chart, share_axis
from cmreport.report.language import plain, speaking
from cmreport.report.parts import Look, Table
from cmreport.report.view import View
from tests.report.reading import counted


def test_a_table_is_filled_by_columns_and_divided_where_its_subheading_changes():
    table = Table()
    table.add_words("Name", 3, "abc")
    table.add("Count", 1, "123")
    table.divide("xxy")
    assert ["".join(cell.text for cell in row) for row in table.rows] == ["x", "a1", "b2", "y", "c3"]
    assert [cell.kind for cell in table.rows[1]] == ["words", ""]


def test_a_table_without_rows_is_false_and_a_column_of_another_length_is_refused():
    table = Table()
    table.add_words("Name", 3, [])
    assert not table
    with pytest.raises(ValueError, match="longer"):
        table.add("Count", 1, ["1"])


def test_a_series_keeps_points_that_share_an_x():
    chart = Chart("Reliability", share_axis(), share_axis())
    chart.series([0, 0, 1], [(0.1, 0, 0.2), (0.3, 0.2, 0.4), (0.9, 0.8, 1)], Look("#000", glyph="●"))
    assert [mark.y for mark in chart.marks] == [(0.1, 0.3, 0.9)] * 2


def test_a_slot_is_written_as_its_name_says_and_an_unknown_value_of_a_row_is_left_out():
    view = View(cmreport.evaluate(counted(a=(4, 1, 1, 4), b=(5, 0, 1, 4))))
    with speaking("it"):
        slots = view.slots({"metric": "sensitivity", "share": 0.125, "text": "<typed>"}, cases=12_000)
        written = [plain(slots[key]) for key in ("metric", "share", "cases")]
    assert written == ["sensibilità", "12,5%", "12.000"] and "text" not in slots
    assert "b" in slots["model"] and "a" in slots["baseline"]

"""The tables of an audit: impact ratios, the mix of answers, and each grade's expected and observed rate."""

from cmreport.report import numbers
from cmreport.report.exhibits.cells import blank, count_cell, p_cell, percent_cell, value_cell
from cmreport.report.exhibits.limits import more_rows_note
from cmreport.report.language import _
from cmreport.report.names import columns_name, group_name
from cmreport.report.parts import Cell, Table
from cmreport.report.view import View
from cmreport.report.wording.values import impact_ratio
from cmreport.results.audit_rows import FOUR_FIFTHS, ImpactRatio
from cmreport.results.tables import grouped
from cmreport.stats.base import TOLERANCE


def impact_table(view: View, most: int) -> tuple[Table, int]:
    """For the focus model, and how many groups it leaves out. Whole groupings are left out, never a part."""
    own = [row for row in view.results.impact_ratios if row["model"] == view.focus]
    rows: list[ImpactRatio] = []
    for grouping in grouped((tuple(row["group"]), row) for row in own).values():
        rows += grouping if len(rows) + len(grouping) <= most else []
    note = _(
        "An impact ratio is a group’s selection rate divided by the highest of those compared. Bold "
        "red is below 0.8, which harms a group if being selected is good for it. This is not a legal "
        "finding."
    )
    table = Table(notes=[note])
    table.add_words(_("Category"), 36, map(_category, rows))
    table.add(_("Applicants"), 12, (count_cell(row["cases"]) for row in rows))
    table.add(_("Selected"), 12, (count_cell(row["selected"]) for row in rows))
    table.add(_("Selection rate"), 14, (percent_cell(row["rate"]) for row in rows))
    table.add(_("Impact ratio"), 13, (_ratio_cell(row["ratio"]) for row in rows))
    table.add(view.interval_title, 15, (Cell(_ratio_interval(row), kind="faint") for row in rows))
    table.divide(columns_name(row["group"]) for row in rows)
    return table, len(own) - len(rows)


def _category(row: ImpactRatio) -> str:
    return _("Unknown") if row["left_out"] == "unknown" else group_name(row["group"], with_columns=False)


def _ratio_cell(ratio: float | None) -> Cell:
    if ratio is None:
        return blank()
    return Cell(impact_ratio(ratio), kind="strong worse" if ratio < FOUR_FIFTHS - TOLERANCE else "")


def _ratio_interval(row: ImpactRatio) -> str:
    if row["ratio"] is None:
        return {"unknown": _("not compared"), "small": _("too few cases")}.get(row["left_out"] or "", "")
    if row["low"] is None or row["high"] is None or row["low"] == 1:
        return ""
    return numbers.interval(numbers.RATIO, row["low"], row["high"])


def answer_mix(view: View, most: int) -> Table:
    """Without a truth: how often each of the commonest classes is answered."""
    classes = view.results.classes
    commonest = sorted(classes, key=lambda label: -(view.value(view.focus, "selection_rate", label) or 0))
    labels = sorted(commonest[:most], key=classes.index)
    table = Table(notes=more_rows_note(len(classes) - most))
    table.add_words(_("Answer"), 28, map(view.class_name, labels))
    for name in view.leading(4):
        rows = (view.metric(name, "selection_rate", label) for label in labels)
        table.add(view.model_heading(name), 24, (value_cell(view, row, one_line=True) for row in rows))
    return table


def calibration_table(view: View, most: int) -> Table:
    own = [row for row in view.results.calibration_by_group if row["model"] == view.focus]
    note = _(
        "The expected rate is the mean probability that {model} gives. The p-value tests only whether "
        "that is too low (Jeffreys’s test).",
        **view.slots(),
    )
    table, rows = Table(notes=[note, *more_rows_note(len(own) - most)], sortable=len(own) > 6), own[:most]
    table.add_words(_("Group"), 34, (group_name(row["group"]) for row in rows))
    table.add(_("Cases"), 12, (count_cell(row["cases"]) for row in rows))
    table.add(_("Positive"), 12, (count_cell(row["positives"]) for row in rows))
    table.add(_("Expected rate"), 15, (percent_cell(row["expected"]) for row in rows))
    table.add(_("Observed rate"), 15, (percent_cell(row["positives"] / row["cases"]) for row in rows))
    table.add(_("p-value"), 12, (p_cell(row["p_value"], view.results.level) for row in rows))
    return table

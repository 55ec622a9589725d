"""The tables of an audit: impact ratios, the mix of answers, and each grade's expected and observed rate."""

from cmreport.report import numbers
from cmreport.report.exhibits import cells
from cmreport.report.exhibits.limits import more_rows_note
from cmreport.report.language import _, as_typed, joined
from cmreport.report.names import group_name
from cmreport.report.parts import Cell, Table, words
from cmreport.report.view import View
from cmreport.report.wording.values import impact_ratio
from cmreport.results.audit_rows import FOUR_FIFTHS, ImpactRatio
from cmreport.stats.base import TOLERANCE
from cmreport.stats.metrics.registry import metric_of


def impact_table(view: View, most: int) -> tuple[Table, int] | None:
    """For the focus model, and how many groups it leaves out. Whole groupings are left out, never a part."""
    by_grouping: dict[tuple[str, ...], list[ImpactRatio]] = {}
    for row in view.results.impact_ratios:
        if row["model"] == view.focus:
            by_grouping.setdefault(tuple(row["group"]), []).append(row)
    if not by_grouping:
        return None
    titles = [_("Applicants"), _("Selected"), _("Selection rate"), _("Impact ratio"), view.interval_title]
    table, left_out = Table([words(_("Category")), *map(Cell, titles)], [36, 12, 12, 14, 13, 15]), 0
    for by, rows in by_grouping.items():
        if len(rows) > most:
            left_out += len(rows)
            continue
        most -= len(rows)
        table.rows += [[words(joined(map(as_typed, by)))], *map(_impact_row, rows)]
    table.notes = [
        _(
            "An impact ratio is a group’s selection rate divided by the highest one. Bold red is below "
            "0.8, which harms a group if being selected is good for it. This is not a legal finding."
        )
    ]
    return table, left_out


def _impact_row(row: ImpactRatio) -> list[Cell]:
    is_unknown = row["left_out"] == "unknown"
    name = _("Unknown") if is_unknown else group_name(row["group"], with_columns=False)
    counts = (Cell(numbers.count(each)) for each in (row["cases"], row["selected"]))
    line = [words(name), *counts, Cell(numbers.percent(row["rate"]))]
    if row["ratio"] is None:
        why = {"unknown": _("not compared"), "small": _("too few cases")}.get(row["left_out"] or "", "")
        return [*line, Cell(cells.NOTHING, kind="faint"), Cell(why, kind="faint")]
    is_low = row["ratio"] < FOUR_FIFTHS - TOLERANCE
    ends = (
        ""
        if row["low"] is None or row["high"] is None or row["low"] == 1
        else numbers.interval(metric_of("dor"), row["low"], row["high"])
    )
    return [
        *line,
        Cell(impact_ratio(row["ratio"]), kind="strong worse" if is_low else ""),
        Cell(ends, kind="faint"),
    ]


def answer_mix(view: View, most: int) -> Table:
    """Without a truth: how often each of the commonest classes is answered."""
    models = view.leading(4)
    header = [words(_("Answer")), *(view.model_cell(name, kind="", limit=45) for name in models)]
    labels = sorted(
        view.results.classes, key=lambda label: -(view.value(view.focus, "selection_rate", label) or 0)
    )
    table = Table(header, [28, *[24] * len(models)], notes=more_rows_note(len(labels) - most))
    shown = set(labels[:most])
    for label in (each for each in view.results.classes if each in shown):
        shares = (
            cells.value_cell(view, view.metric(name, "selection_rate", label), one_line=True)
            for name in models
        )
        table.rows.append([words(view.class_name(label)), *shares])
    return table


def calibration_table(view: View, most: int) -> Table | None:
    rows = [row for row in view.results.calibration_by_group if row["model"] == view.focus]
    titles = [_("Cases"), _("Positive"), _("Expected rate"), _("Observed rate"), _("p-value")]
    table = Table([words(_("Group")), *map(Cell, titles)], [34, 12, 12, 15, 15, 12], sortable=len(rows) > 6)
    for row in rows[:most]:
        counts = (Cell(numbers.count(each), order=each) for each in (row["cases"], row["positives"]))
        rates = (
            Cell(numbers.percent(each), order=each)
            for each in (row["expected"], row["positives"] / row["cases"])
        )
        table.rows.append(
            [
                words(group_name(row["group"])),
                *counts,
                *rates,
                cells.p_cell(row["p_value"], view.results.level),
            ]
        )
    table.notes = [
        _(
            "The expected rate is the mean probability that {model} gives. The p-value tests only whether "
            "that is too low (Jeffreys’s test).",
            model=view.called(view.focus),
        ),
        *more_rows_note(len(rows) - most),
    ]
    return table if rows else None

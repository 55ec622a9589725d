"""Where each model is weak or got worse, or else how hard the search looked."""

from collections.abc import Sequence
from typing import Any

from cmreport.report import numbers
from cmreport.report.exhibits import case_lists, cells
from cmreport.report.exhibits.limits import more_rows_note
from cmreport.report.language import _, ngettext
from cmreport.report.names import metric_title
from cmreport.report.parts import Cell, Scale, Table, words
from cmreport.report.view import View
from cmreport.report.wording import conditions as wording
from cmreport.results.slice_rows import SliceRow

_MOST_IN_BRIEF, _MOST_ON_PAPER = 5, 20


def build(view: View) -> dict[str, Any] | None:
    results = view.results
    if not results.slice_searches:
        return None
    most = _MOST_IN_BRIEF if view.is_brief else None if view.on_screen else _MOST_ON_PAPER
    worse, weak = (
        [(place, row) for place, row in enumerate(results.slices) if (row["baseline"] is None) == is_weak]
        for is_weak in (False, True)
    )
    fruitful = {(row["model"], row["baseline"], row["metric"]) for row in results.slices}
    empty = [
        each
        for each in results.slice_searches
        if (each["model"], each["baseline"], each["metric"]) not in fruitful
    ]
    nothing = list(dict.fromkeys(wording.nothing_found(view, each) for each in empty))
    shown = [row["conditions"] for _place, row in [*worse[:most], *weak[:most]]]
    columns = len({each["column"] for each in results.slice_columns if each["used_as"]})
    return {
        "searched": ngettext("{count} column was searched.", "{count} columns were searched.", columns),
        "worse": _table(view, worse, most) if worse else None,
        "weak": _table(view, weak, most) if weak else None,
        "nothing": [*nothing[:most], *more_rows_note(len(nothing) - len(nothing[:most]))],
        "left_out": list(wording.left_out(view)),
        "groupings": wording.groupings(shown),
        "needs_a_column": not all(map(wording.can_be_a_group, shown)),
    }


def _table(view: View, rows: Sequence[tuple[int, SliceRow]], most: int | None) -> Table:
    shown, is_weak = rows[:most], rows[0][1]["baseline"] is None
    dot, tick = (_("In the slice"), _("Elsewhere")) if is_weak else (_("Model"), _("Baseline"))
    header = [
        words(_("Slice")),
        Cell(_("In the slice")),
        Cell(_("Elsewhere")),
        Cell(f"● {dot}", note=f"│ {tick}", kind="axis"),
        Cell(_("Share of errors") if is_weak else _("Share of cases broken")),
        Cell(_("Adjusted p")),
    ]
    table = Table(header, [35, 14, 12, 20, 10, 9], notes=more_rows_note(len(rows) - len(shown)))
    marks = [row["rest"] if is_weak else row["baseline_value"] or 0 for _place, row in shown]
    top = max(*marks, *(row["value"] for _place, row in shown))
    for (place, row), mark in zip(shown, marks, strict=True):
        subject = metric_title(view.catalogue[row["metric"]])
        if len(view.models) > 1:
            subject = _("{metric} of {model}", metric=subject, model=view.called(row["model"]))
        inside = Cell(
            numbers.percent(row["value"]),
            kind="strong",
            note=numbers.fraction(row["numerator"], row["denominator"]),
        )
        outside = Cell(numbers.percent(row["rest"]))
        if not is_weak:
            inside.note = _("was {value}", value=numbers.percent(row["baseline_value"] or 0))
            outside.note = _("was {value}", value=numbers.percent(row["baseline_rest"] or 0))
        forest = Scale(0, top, mark).forest(row["value"], mark, row["value"], view.looks[row["model"]].colour)
        name = words(wording.conditions(row["conditions"]), subject)
        name.opens = case_lists.of_slice(view, place)
        table.rows.append(
            [
                name,
                inside,
                outside,
                Cell(kind="track", forest=forest),
                Cell(numbers.percent(row["share_of_errors"])),
                cells.p_cell(row["p_adjusted"], view.results.level),
            ]
        )
    return table

"""Where each model is blind, is weak or got worse, or else how hard the search looked."""

from collections.abc import Iterator, Sequence
from typing import Any

from cmreport.report import numbers
from cmreport.report.exhibits.case_lists import lists_of
from cmreport.report.exhibits.cells import count_cell, p_cell, percent_cell
from cmreport.report.exhibits.limits import cut_table, more_rows_note
from cmreport.report.language import _, ngettext
from cmreport.report.names import metric_title
from cmreport.report.parts import Cell, Scale, Table
from cmreport.report.view import View
from cmreport.report.wording import conditions as wording
from cmreport.report.wording.findings.slices import too_many
from cmreport.results.slice_rows import SliceRow, SliceSearchRow

_FEWEST_EXPECTED = 2
_KINDS = {False: "blind", None: "weak", True: "expected"}
_Numbered = tuple[int, SliceRow]


def build(view: View) -> dict[str, Any] | None:
    results = view.results
    if not results.slice_searches:
        return None
    most = view.room(brief=5, paper=20, screen=len(results.slices) + len(results.slice_searches))
    kinds: dict[str, list[_Numbered]] = {"blind": [], "worse": [], "weak": [], "expected": []}
    for place, row in enumerate(results.slices):
        kinds["worse" if row["baseline"] else _KINDS[row.get("expected")]].append((place, row))
    # Expected slices matter least, so they take only the room that the blind spots leave.
    room = dict.fromkeys(kinds, most) | {"expected": max(most - len(kinds["blind"]), _FEWEST_EXPECTED)}
    shown = [row["conditions"] for kind, rows in kinds.items() for _place, row in rows[: room[kind]]]
    nothing = list(dict.fromkeys(wording.nothing_found(view, each) for each in _fruitless(view)))
    columns = len({each["column"] for each in results.slice_columns if each["used_as"]})
    return {
        "searched": ngettext("{count} column was searched.", "{count} columns were searched.", columns),
        "has_slices": bool(results.slices),
        **{kind: _table(view, kind, rows, room[kind]) if rows else None for kind, rows in kinds.items()},
        "nothing": [*nothing[:most], *more_rows_note(len(nothing) - most)],
        "left_out": list(wording.left_out(view)),
        "groupings": wording.groupings(shown),
        "needs_a_column": not all(map(wording.can_be_a_group, shown)),
    }


def _fruitless(view: View) -> Iterator[SliceSearchRow]:
    """The searches that found nothing. Where a model was searched for blind spots, that one speaks for it."""
    slices, searches = view.results.slices, view.results.slice_searches
    fruitful = {(row["model"], row["baseline"], row["metric"]) for row in slices}
    scored = {each["model"] for each in searches if each.get("blind_spots")}
    blind = {row["model"] for row in slices if row.get("expected") is False}
    for each in sorted(searches, key=lambda each: not each.get("blind_spots")):
        if each.get("blind_spots"):
            yield from ([each] if each["model"] not in blind else [])
        elif each["baseline"] or each["model"] not in scored:
            yield from ([each] if (each["model"], each["baseline"], each["metric"]) not in fruitful else [])


def _table(view: View, kind: str, numbered: Sequence[_Numbered], most: int) -> Table:
    table, shown = cut_table(numbered, most)
    rows, here = [row for _place, row in shown], _("In the slice")
    table.add_words(_("Slice"), 33, (_title(view, kind, place, row) for place, row in shown))
    table.add(here, 14, (_inside(kind, row) for row in rows))
    elsewhere = _("Elsewhere, at similar scores") if kind == "blind" else _("Elsewhere")
    table.add(elsewhere, 13, (_outside(kind, row) for row in rows))
    dot, tick = (_("Model"), _("Baseline")) if kind == "worse" else (here, _("Elsewhere"))
    top = max(max(_compared(row)) for row in rows)
    table.add(Cell(f"● {dot}", note=f"│ {tick}", kind="axis"), 18, (_track(view, row, top) for row in rows))
    if kind == "blind":
        table.add(_("Cases"), 13, (count_cell(row["cases"]) for row in rows))
    else:
        title = _("Share of all new errors") if kind == "worse" else _("Share of all such errors")
        table.add(title, 13, (percent_cell(row["share_of_errors"]) for row in rows))
    table.add(_("Adjusted p"), 9, (p_cell(row["p_adjusted"], view.results.level) for row in rows))
    return table


def _title(view: View, kind: str, place: int, row: SliceRow) -> Cell:
    subject = metric_title(view.catalogue[row["metric"]])
    if kind == "blind":
        subject = _("Share of {cases}", cases=too_many(view, row["excess"]))
    if len(view.models) > 1:
        subject = _("{metric}, for {model}", metric=subject, model=view.called(row["model"]))
    name = _("{number}. {slice}", **view.slots(number=place + 1, slice=wording.conditions(row["conditions"])))
    opens = lists_of(view).of_reason(row["model"], "slice", place)
    return Cell(name, note=subject, kind="words", opens=opens)


def _inside(kind: str, row: SliceRow) -> Cell:
    value, other = map(numbers.percent, _compared(row))
    counts = "" if kind == "blind" else numbers.fraction(row["numerator"], row["denominator"])
    return Cell(value, note=_("baseline: {value}", value=other) if kind == "worse" else counts, kind="strong")


def _outside(kind: str, row: SliceRow) -> Cell:
    note = _("baseline: {value}", value=numbers.percent(row["baseline_rest"] or 0)) if kind == "worse" else ""
    return Cell(numbers.percent(row["share_elsewhere"] if kind == "blind" else row["rest"]), note=note)


def _track(view: View, row: SliceRow, top: float) -> Cell:
    value, other = _compared(row)
    return Scale(0, top, other).track(value, other, value, view.looks[row["model"]].colour)


def _compared(row: SliceRow) -> tuple[float, float]:
    """The slice's value, and the one that it stands out from."""
    if "excess" in row:
        return row["share"], row["share_elsewhere"]
    return row["value"], row["rest"] if row["baseline"] is None else row["baseline_value"] or 0

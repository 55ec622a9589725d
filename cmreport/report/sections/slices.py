"""Where each model is blind, is weak or got worse, or else how hard the search looked."""

from collections.abc import Iterator, Sequence
from typing import Any

from cmreport.report import numbers
from cmreport.report.exhibits import case_lists, cells
from cmreport.report.exhibits.limits import more_rows_note
from cmreport.report.language import _, ngettext
from cmreport.report.names import metric_title
from cmreport.report.parts import Cell, Scale, Table, words
from cmreport.report.view import View
from cmreport.report.wording import conditions as wording
from cmreport.report.wording.findings.slices import too_many
from cmreport.results.slice_rows import SliceRow, SliceSearchRow

_MOST_IN_BRIEF, _MOST_ON_PAPER, _FEWEST_EXPECTED = 5, 20, 2
_KINDS = {False: "blind", None: "weak", True: "expected"}
_Numbered = tuple[int, SliceRow]


def build(view: View) -> dict[str, Any] | None:
    results = view.results
    if not results.slice_searches:
        return None
    most = _MOST_IN_BRIEF if view.is_brief else None if view.on_screen else _MOST_ON_PAPER
    kinds: dict[str, list[_Numbered]] = {"blind": [], "worse": [], "weak": [], "expected": []}
    for place, row in enumerate(results.slices):
        kinds["worse" if row["baseline"] else _KINDS[row.get("expected")]].append((place, row))
    room = dict.fromkeys(kinds, most)
    if most:  # Expected slices matter least, so they take only the room that the blind spots leave.
        room["expected"] = max(most - len(kinds["blind"]), _FEWEST_EXPECTED)
    shown = [row["conditions"] for kind, rows in kinds.items() for _place, row in rows[: room[kind]]]
    nothing = list(dict.fromkeys(wording.nothing_found(view, each) for each in _fruitless(view)))
    columns = len({each["column"] for each in results.slice_columns if each["used_as"]})
    return {
        "searched": ngettext("{count} column was searched.", "{count} columns were searched.", columns),
        "has_slices": bool(results.slices),
        **{kind: _table(view, kind, rows, room[kind]) if rows else None for kind, rows in kinds.items()},
        "nothing": [*nothing[:most], *more_rows_note(len(nothing) - len(nothing[:most]))],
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


def _table(view: View, kind: str, rows: Sequence[_Numbered], most: int | None) -> Table:
    here, elsewhere = (
        _("In the slice"),
        _("Elsewhere, at similar scores") if kind == "blind" else _("Elsewhere"),
    )
    dot, tick = (_("Model"), _("Baseline")) if kind == "worse" else (here, _("Elsewhere"))
    header = [
        words(_("Slice")),
        Cell(here),
        Cell(elsewhere),
        Cell(f"● {dot}", note=f"│ {tick}", kind="axis"),
        Cell(_("Share of all new errors") if kind == "worse" else _("Share of all such errors")),
        Cell(_("Adjusted p")),
    ]
    shown = rows[:most]
    table = Table(header, [33, 14, 13, 18, 13, 9], notes=more_rows_note(len(rows) - len(shown)))
    top = max(each for _place, row in shown for each in _compared(row))
    for place, row in shown:
        value, mark = _compared(row)
        subject = metric_title(view.catalogue[row["metric"]])
        inside = Cell(
            numbers.percent(value), kind="strong", note=numbers.fraction(row["numerator"], row["denominator"])
        )
        outside, last = Cell(numbers.percent(row["rest"])), Cell(numbers.percent(row["share_of_errors"]))
        if kind == "worse":
            inside.note = _("baseline: {value}", value=numbers.percent(mark))
            outside.note = _("baseline: {value}", value=numbers.percent(row["baseline_rest"] or 0))
        if kind == "blind":
            subject = _("Share of {cases}", cases=too_many(view, row["excess"]))
            inside.note, outside.text, last.text = "", numbers.percent(mark), numbers.count(row["cases"])
            header[4] = Cell(_("Cases"))
        if len(view.models) > 1:
            subject = _("{metric}, for {model}", metric=subject, model=view.called(row["model"]))
        name = words(
            _(
                "{number}. {slice}",
                number=numbers.count(place + 1),
                slice=wording.conditions(row["conditions"]),
            ),
            subject,
        )
        name.opens = case_lists.of_slice(view, place)
        forest = Scale(0, top, mark).forest(value, mark, value, view.looks[row["model"]].colour)
        p_value = cells.p_cell(row["p_adjusted"], view.results.level)
        table.rows.append([name, inside, outside, Cell(kind="track", forest=forest), last, p_value])
    return table


def _compared(row: SliceRow) -> tuple[float, float]:
    """The slice's value, and the one that it stands out from."""
    if "excess" in row:
        return row["share"], row["share_elsewhere"]
    return row["value"], row["rest"] if row["baseline"] is None else row["baseline_value"] or 0

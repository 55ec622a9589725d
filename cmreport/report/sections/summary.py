"""Page 1."""

from typing import Any, NamedTuple

from cmreport.report import numbers
from cmreport.report.exhibits import cells, curve_plots, matrix, trend
from cmreport.report.exhibits.group_forest import group_forest
from cmreport.report.exhibits.headline import headline_tables, is_cut
from cmreport.report.exhibits.limits import more_rows_note, pointing
from cmreport.report.language import _, joined, ngettext
from cmreport.report.names import metric_title
from cmreport.report.parts import Cell, Table, words
from cmreport.report.view import View
from cmreport.report.wording import facts, gates, study
from cmreport.report.wording.caveats import caveats
from cmreport.report.wording.operating_point import in_short
from cmreport.report.wording.verdict import verdict
from cmreport.results.rows import BLOCKING, GateRow
from cmreport.stats.registry import metric_of


class Room(NamedTuple):
    """The most of each thing that page 1 shows. What is left out follows it, and is pointed to."""

    findings: int
    gates: int
    rows: int
    groups: int
    classes: int
    caveats: int
    size: str


ROOMS = [
    Room(findings=4, gates=6, rows=12, groups=14, classes=6, caveats=6, size=""),
    Room(findings=4, gates=6, rows=12, groups=14, classes=5, caveats=5, size="small"),
    Room(findings=4, gates=6, rows=12, groups=14, classes=0, caveats=5, size=""),
    Room(findings=4, gates=4, rows=12, groups=12, classes=0, caveats=4, size="small"),
    Room(findings=3, gates=4, rows=12, groups=6, classes=0, caveats=3, size="small"),
    Room(findings=3, gates=3, rows=8, groups=0, classes=0, caveats=3, size="small"),
    Room(findings=2, gates=2, rows=4, groups=0, classes=0, caveats=2, size="smallest"),
]
"""Tried in turn until the summary fits its page."""

_MOST_MATRIX_CLASSES, _FEW_THINGS = 10, 5
_MOST_GATES, _MOST_BLOCKING_GATES, _MOST_FURTHER_FINDINGS = 30, 200, 20


def build(view: View, room: Room) -> dict[str, Any]:
    """It also tells the view what page 1 holds, so that no section need repeat it."""
    found, warnings, all_gates = verdict(view), caveats(view), gates.failures_first(view)
    shown_gates = gates.table(view, all_gates[: room.gates]) if all_gates else None
    if shown_gates:
        shown_gates.notes += _overleaf(view, len(all_gates) - room.gates)
    further = found.findings[room.findings :]
    view.headline_is_cut = is_cut(view, room.rows)
    return {
        "size": room.size,
        "facts": facts.facts(view),
        "verdict": found,
        "findings": found.findings[: room.findings],
        "findings_notes": _overleaf(view, len(further)),
        "gates": shown_gates,
        "trend": trend.overview(view) if room.size != "smallest" else None,
        "headline": headline_tables(view, room.rows),
        "shading": " ".join([matrix.shading_note(view), *_pooling(view)]),
        "focus": view.name(view.focus, 45),
        "groups": _groups(view, room.groups),
        "groups_lead": len(view.models) == 1,
        "in_short": in_short(view) if room.size != "smallest" else [],
        "caveats": [*warnings[: room.caveats], *_overleaf(view, len(warnings) - room.caveats)],
        "provenance": facts.provenance_line(view) if view.is_one_page else "",
        "further_findings": further[:_MOST_FURTHER_FINDINGS],
        "further_findings_notes": more_rows_note(len(further) - _MOST_FURTHER_FINDINGS),
        "further_caveats": warnings[room.caveats :],
        "further_gates": _further_gates(view, all_gates[room.gates :]),
        **_errors(view, room.classes),
    }


def is_light(view: View) -> bool:
    results = view.results
    extras = (
        len(view.findings)
        + len(caveats(view))
        + len(results.gates)
        + len(results.groups)
        + len(results.history)
    )
    return view.is_binary and extras + len(view.models) <= _FEW_THINGS and len(view.headline) <= 7


def _overleaf(view: View, count: int) -> list[str]:
    pointer = ngettext(
        "{count} more is under “Summary, continued”.", "{count} more are under “Summary, continued”.", count
    )
    return pointing(view, pointer, count)


def _pooling(view: View) -> list[str]:
    repeats = dict.fromkeys(
        study.repeats(view.models[name]) for name in view.leading(2) if view.repeats(name) > 1
    )
    return [_("Counts are summed over {repeats}.", repeats=joined(repeats))] if repeats else []


def _groups(view: View, most: int) -> Table | None:
    forest = group_forest(view, most) if most else None
    view.groups_shown = forest.shown if forest else 0
    if forest is None:
        return None
    pointer = ngettext(
        "{count} more group is under Groups.", "{count} more groups are under Groups.", forest.left_out
    )
    forest.table.notes += pointing(view, pointer, forest.left_out)
    return forest.table


def _further_gates(view: View, rest: list[GateRow]) -> Table | None:
    """A gate by group can have a thousand rows. Those that block get more room than the others."""
    blocking = sum(gate["status"] in BLOCKING for gate in rest)
    most = max(min(blocking, _MOST_BLOCKING_GATES), _MOST_BLOCKING_GATES if view.on_screen else _MOST_GATES)
    table = gates.table(view, rest[:most])
    table.notes = more_rows_note(len(rest) - most)
    return table if rest else None


def _errors(view: View, most_classes: int) -> dict[str, Any]:
    """Where the cases went: matrices while they are small enough to read, and else the weakest classes."""
    nothing: dict[str, Any] = {"matrices": [], "roc": None, "weakest": None, "confusions": None}
    view.matrices_shown = []
    if not most_classes:
        return nothing
    if view.results.task != "multilabel" and len(view.results.classes) <= _MOST_MATRIX_CLASSES:
        models = view.leading(2)
        matrices = [matrix.confusion_matrix(view, name, is_brief=len(models) > 1) for name in models]
        across = min(each.across for each in matrices)
        if across >= len(models):
            has_curve = view.is_binary and any(view.curve(name, "roc") for name in models)
            roc = curve_plots.roc(view, models, None, across) if has_curve and across > len(models) else None
            view.matrices_shown = models
            return nothing | {"matrices": matrices, "roc": roc}
    if view.is_binary:
        return nothing
    has_room = (
        view.results.task == "multiclass" and len(view.models) <= 2 and most_classes == ROOMS[0].classes
    )
    confusions = matrix.commonest_confusions(view, view.leading(2), most_classes) if has_room else None
    return nothing | {"weakest": _weakest_classes(view, most_classes), "confusions": confusions}


def _weakest_classes(view: View, most: int) -> Table:
    models, sizes = view.leading(2), view.cases_by_class(view.focus)
    metrics = [metric_of("sensitivity"), metric_of("precision")]
    header = [words(view.class_title), Cell(view.size_title)]
    header += [
        Cell(metric_title(metric), note=view.name(name, 24), look=view.looks[name])
        for metric in metrics
        for name in models
    ]
    table = Table(header, [22, 8, *[22] * (2 * len(models))])
    for label in view.weakest_classes(*models)[:most]:
        values = [
            cells.value_cell(view.metric(name, metric.key, label), one_line=len(models) == 1)
            for metric in metrics
            for name in models
        ]
        table.rows.append([words(view.class_name(label, 44)), Cell(numbers.count(sizes[label])), *values])
    if not view.findings_of("weak_class", "class_missed", "class_worse"):
        table.notes.append(
            _("Some must come last by F1. None of these is shown to be missed much more often than the rest.")
        )
    return table

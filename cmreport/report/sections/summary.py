"""Page 1."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from cmreport.report.exhibits import curve_plots, matrix, trend
from cmreport.report.exhibits.cells import class_cell, count_cell, value_cell
from cmreport.report.exhibits.group_forest import group_forest
from cmreport.report.exhibits.headline import headline_tables, is_cut
from cmreport.report.exhibits.limits import left_to_section, more_rows_note
from cmreport.report.language import _, joined, ngettext
from cmreport.report.names import metric_title
from cmreport.report.parts import Table
from cmreport.report.sections import questions
from cmreport.report.view import PageOne, View
from cmreport.report.wording import facts, gates, study
from cmreport.report.wording.caveats import caveats
from cmreport.report.wording.operating_point import in_short
from cmreport.report.wording.verdict import verdict
from cmreport.results.rows import BLOCKING, GateRow
from cmreport.stats.metrics.registry import metric_of


class Layout(NamedTuple):
    """The most of each thing that page 1 shows. It says where the rest is."""

    findings: int
    gates: int
    rows: int
    """Of the headline's table."""
    groups: int
    classes: int
    """Rows of the weakest classes. At 0 there is no matrix either."""
    caveats: int
    size: str
    """The CSS class that sets the size of its type."""


LAYOUTS = [
    Layout(findings=4, gates=6, rows=12, groups=14, classes=6, caveats=6, size=""),
    Layout(findings=4, gates=6, rows=12, groups=14, classes=5, caveats=5, size="small"),
    Layout(findings=4, gates=6, rows=12, groups=14, classes=0, caveats=5, size=""),
    Layout(findings=4, gates=4, rows=12, groups=12, classes=0, caveats=4, size="small"),
    Layout(findings=3, gates=4, rows=12, groups=6, classes=0, caveats=3, size="small"),
    Layout(findings=3, gates=3, rows=8, groups=0, classes=0, caveats=3, size="small"),
    Layout(findings=2, gates=2, rows=4, groups=0, classes=0, caveats=2, size="smallest"),
]
"""Tried in turn until the summary fits its page."""

_MOST_MATRIX_CLASSES, _FEW_THINGS = 10, 14
_MOST_GATES, _MOST_BLOCKING_GATES, _MOST_FURTHER_FINDINGS = 30, 200, 20


def build(view: View, layout: Layout) -> dict[str, Any]:
    """Also sets `view.page_one`, so it is called before the sections are built."""
    found, warnings, all_gates = verdict(view), caveats(view), view.gates_failures_first
    shown_gates = gates.table(view, all_gates[: layout.gates])
    shown_gates.notes = _continued(view, len(all_gates) - layout.gates)
    further = found.findings[layout.findings :]
    panels = list(questions.panels(view, layout.groups))
    has_grades = view.results.lacks == "answers" and view.results.calibration_by_group  # In a panel.
    forest, left_out = group_forest(view, 0 if has_grades else layout.groups, view.groupings_in_panels)
    forest.notes += left_to_section(view, "groups", left_out)
    errors = _errors(view, layout.classes)
    matrices = view.leading(2) if errors["matrices"] else ()
    view.page_one = PageOne(not is_cut(view, layout.rows), sum(len(row) > 1 for row in forest.rows), matrices)
    return {
        "size": layout.size,
        "facts": facts.facts(view),
        "verdict": found,
        "findings": found.findings[: layout.findings],
        "findings_notes": _continued(view, len(further)),
        "gates": shown_gates,
        "panels": panels,
        "later_panels": list(questions.after_the_metrics(view, layout.groups > 0)),
        "trend": trend.overview(view) if layout.size != "smallest" else None,
        "headline": headline_tables(view, layout.rows),
        "shading": " ".join([matrix.shading_note(view), *_how_counted(view)]),
        "focus": view.name(view.focus, 45),
        "groups": forest,
        "groups_lead": len(view.models) == 1,
        "in_short": in_short(view) if layout.size != "smallest" else [],
        "caveats": [*warnings[: layout.caveats], *_continued(view, len(warnings) - layout.caveats)],
        "provenance": "" if "provenance" in view.sections else facts.provenance_line(view),
        "further_findings": further[:_MOST_FURTHER_FINDINGS],
        "further_findings_notes": more_rows_note(len(further) - _MOST_FURTHER_FINDINGS),
        "further_caveats": warnings[layout.caveats :],
        "further_gates": _further_gates(view, all_gates[layout.gates :]),
        **errors,
    }


def is_light(view: View) -> bool:
    results = view.results
    sentences = len(view.findings) + len(caveats(view))
    rows = len(view.models) + len(view.headline) + len(results.gates) + len(results.groups)
    return sentences + rows + len(results.history) <= _FEW_THINGS


def _continued(view: View, count: int) -> list[str]:
    pointer = ngettext(
        "{count} more is under “Summary, continued”.", "{count} more are under “Summary, continued”.", count
    )
    return ([pointer] if count > 0 else []) if view.sections else more_rows_note(count)


def _how_counted(view: View) -> Iterator[str]:
    repeated = (view.models[name] for name in view.leading(2) if view.repeats(name) > 1)
    if repeats := dict.fromkeys(map(study.repeats, repeated)):
        yield _("Counts are summed over {repeats}.", repeats=joined(repeats))
    if view.is_estimated:
        yield _("Counts are estimates, each rounded, so they may not add up.")


def _further_gates(view: View, rest: list[GateRow]) -> Table:
    """A gate by group can have a thousand rows. Those that block get more room than the others."""
    blocking = sum(gate["status"] in BLOCKING for gate in rest)
    most = max(min(blocking, _MOST_BLOCKING_GATES), _MOST_BLOCKING_GATES if view.on_screen else _MOST_GATES)
    table = gates.table(view, rest[:most])
    table.notes = more_rows_note(len(rest) - most)
    return table


def _errors(view: View, most_classes: int) -> dict[str, Any]:
    """Where the cases went: matrices while they are small enough to read, and else the weakest classes."""
    nothing: dict[str, Any] = {"matrices": [], "roc": None, "weakest": None, "confusions": None}
    if not (most_classes and view.task.has_matrix):
        return nothing
    if not view.task.has_labels and len(view.results.classes) <= _MOST_MATRIX_CLASSES:
        models = view.leading(2)
        matrices = [matrix.confusion_matrix(view, name, is_compact=len(models) > 1) for name in models]
        across = min(each.across for each in matrices)
        if across >= len(models):
            has_curve = view.task.has_positive and any(view.curve(name, "roc") for name in models)
            roc = curve_plots.roc(view, models, None, across) if has_curve and across > len(models) else None
            return nothing | {"matrices": matrices, "roc": roc}
    if view.task.has_positive:
        return nothing
    has_room = view.task.has_confusions and len(view.models) <= 2 and most_classes == LAYOUTS[0].classes
    confusions = has_room and matrix.commonest_confusions(
        view, view.leading(2), most_classes, only_recurring=True
    )
    return nothing | {"weakest": _weakest_classes(view, most_classes), "confusions": confusions}


def _weakest_classes(view: View, most: int) -> Table:
    models, sizes = view.leading(2), view.cases_by_class(view.focus)
    table, labels = Table(), view.weakest_classes(*models)[:most]
    table.add_words(view.class_title, 22, (class_cell(view, view.focus, label, 44) for label in labels))
    table.add(view.size_title, 8, (count_cell(sizes[label]) for label in labels))
    for key, name in product(("sensitivity", "precision"), models):
        values = (
            value_cell(view, view.metric(name, key, label), one_line=len(models) == 1) for label in labels
        )
        table.add(view.heading_for(name, metric_title(metric_of(key))), 22, values)
    if not view.findings_of("weak_class", "class_missed", "class_worse"):
        table.notes.append(_("Weakest first, by F1. They may be the weakest only by chance."))
    return table

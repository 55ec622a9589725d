"""The headline metrics over the stored runs."""

from typing import Any

from cmreport.report import numbers
from cmreport.report.exhibits import cells, trend
from cmreport.report.language import _, as_typed, capitalised, current, some_of
from cmreport.report.names import metric_title
from cmreport.report.parts import Cell, Table, words
from cmreport.report.view import View
from cmreport.report.wording import gates
from cmreport.report.wording.values import bracketed
from cmreport.results.rows import TrendRun

_RUNS_IN_BRIEF, _RUNS_ON_PAPER = 10, 16


def build(view: View) -> dict[str, Any] | None:
    runs = view.results.history
    if len(runs) < 2:
        return None
    metrics = view.headline[:3] if view.is_brief else view.headline
    across = 3 if len(metrics) in (3, 5, 6, 9) and len(runs) <= 20 else 2
    return {
        "legend": trend.legend(view, runs),
        "plots": [each for metric in metrics if (each := trend.plot(view, runs, metric, across))],
        "runs": _runs(view),
    }


def _blocked_by(view: View, run: TrendRun) -> str:
    """What the first gate found. The others, and one on a metric that is no longer known, go by name."""
    gate, names = run.get("first_failure"), run.get("blocked_by", [])
    if gate is None or not (gate["metric"] is None or gate["metric"] in view.catalogue):
        return some_of(as_typed(name, 60) for name in names)
    others = (as_typed(name, 60) for name in names if name != gate["name"])
    why = capitalised(gates.why_it_blocks(view, gate))
    if not gate["named"]:  # The others' names are then likely to be config keys too.
        return some_of([why], len(names))
    return some_of([bracketed(why, as_typed(gate["name"], 60)), *others])


def _runs(view: View) -> Table:
    changed, most = (
        trend.test_set_changes(view.results.history),
        _RUNS_IN_BRIEF if view.is_brief else _RUNS_ON_PAPER,
    )
    metrics, runs = view.headline[:3], list(enumerate(view.results.history))
    header = [
        words(_("Run")),
        words(_("Date")),
        words(_("Status")),
        Cell(_("Cases")),
        *(Cell(metric_title(each)) for each in metrics),
    ]
    table = Table(header, [24, 19, 40, 9, *[12] * len(metrics)], caption=view.model_cell(view.focus))
    for place, run in reversed(runs if view.on_screen else runs[-most:]):
        name = words(_("This run") if run["number"] is None else numbers.count(run["number"]))
        name.aside = as_typed(run["label"], 60) if run["label"] else ""
        status = (
            words("✓\u00a0" + _("Passed"), kind="passed")
            if run["passed"]
            else words("✕\u00a0" + _("Blocked"), _blocked_by(view, run), kind="strong failed")
        )
        name.note, size = (
            (_("the test set changed") if place in changed else ""),
            Cell(numbers.count(run["cases"])),
        )
        points = [trend.point_of(run, view.focus, metric) for metric in metrics]
        values = [
            Cell(numbers.value(metric, each["value"] or 0) if each else cells.NOTHING)
            for metric, each in zip(metrics, points, strict=True)
        ]
        table.rows.append([name, words(current().date(run["time"], "medium")), status, size, *values])
    return table

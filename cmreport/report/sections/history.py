"""The headline metrics over the stored runs."""

from functools import partial
from typing import Any

from cmreport.report import numbers
from cmreport.report.exhibits import trend
from cmreport.report.exhibits.cells import number_cell
from cmreport.report.language import _, as_typed, capitalised, current, some_of
from cmreport.report.names import metric_title
from cmreport.report.parts import Cell, Table, words
from cmreport.report.view import View
from cmreport.report.wording import gates
from cmreport.report.wording.values import bracketed
from cmreport.results.rows import TrendRun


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
    """The latest first."""
    history, changed = view.results.history, trend.test_set_changes(view.results.history)
    places = range(len(history))[::-1][: view.room(brief=10, paper=16, screen=len(history))]
    table, runs = Table(view.model_cell(view.focus)), [history[place] for place in places]
    table.add_words(_("Run"), 24, (_name(history[place], place in changed) for place in places))
    table.add_words(_("Date"), 19, (current().date(run["time"], "medium") for run in runs))
    table.add_words(_("Status"), 40, (_status(view, run) for run in runs))
    table.add(_("Cases"), 9, (numbers.count(run["cases"]) for run in runs))
    for metric in view.headline[:3]:
        points = (trend.point_of(run, view.focus, metric) for run in runs)
        values = (
            number_cell(partial(numbers.value, metric), each["value"] if each else None) for each in points
        )
        table.add(metric_title(metric), 12, values)
    return table


def _name(run: TrendRun, has_new_test_set: bool) -> Cell:
    number = _("This run") if run["number"] is None else numbers.count(run["number"])
    label = as_typed(run["label"], 60) if run["label"] else ""
    return Cell(number, label, _("the test set changed") if has_new_test_set else "", kind="words")


def _status(view: View, run: TrendRun) -> Cell:
    if run["passed"]:
        return words("✓\u00a0" + _("Passed"), kind="passed")
    return words("✕\u00a0" + _("Blocked"), _blocked_by(view, run), kind="strong failed")

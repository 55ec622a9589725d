"""Plots of a metric over the stored runs."""

from collections.abc import Sequence
from math import ceil

from cmreport.report import numbers
from cmreport.report.drawing import GUIDE, Axis
from cmreport.report.figures import Chart, estimates, metric_axis, row_axis
from cmreport.report.language import _, current
from cmreport.report.names import LONGEST_NAME, metric_title
from cmreport.report.parts import Figure, LegendEntry, Look, words
from cmreport.report.view import View
from cmreport.results.rows import TrendPoint, TrendRun
from cmreport.stats.metrics.declaration import Metric

_RUNS_ON_PAGE_ONE = 30
_BLOCKED, _NEW_TEST_SET = Look("#b3261e", "none", "✕"), GUIDE._replace(dash="dashed")
_LIMIT = Look("#667180", "dotted")


def overview(view: View) -> Figure | None:
    """For page 1: the primary metric over the latest runs."""
    runs = view.results.history[-_RUNS_ON_PAGE_ONE:]
    figure = plot(view, runs, view.primary, across=1) if len(runs) > 1 else None
    if figure:
        figure.title = words(_("{metric}, run by run", metric=metric_title(view.primary)))
        figure.legend = legend(view, runs)
        if _gate_limits(view, view.primary):
            figure.legend.append(LegendEntry(_("a gate’s limit"), _LIMIT))
    return figure


def plot(view: View, runs: Sequence[TrendRun], metric: Metric, across: int) -> Figure | None:
    series = {name: estimates(point_of(run, name, metric) for run in runs) for name in _models(view)}
    if not any(series.values()):
        return None
    limits = _gate_limits(view, metric) if across == 1 else []
    y = metric_axis(metric, [limits, *(each for own in series.values() for each in own.values())])
    chart = Chart(metric_title(metric), _time_axis(runs, 10 // across), y, across)
    for place in test_set_changes(runs):
        chart.upright(place - 0.5, _NEW_TEST_SET)
    for limit in limits:
        chart.level(limit, _LIMIT)
    for name, own in series.items():
        chart.series(own.keys(), own.values(), view.looks[name])
        blocked = {place: each[0] for place, each in own.items() if not runs[place]["passed"]}
        chart.points(blocked, blocked.values(), _BLOCKED, 8)
    return chart.figure(_("{metric} over the stored runs, with intervals.", metric=chart.title))


def legend(view: View, runs: Sequence[TrendRun]) -> list[LegendEntry]:
    entries = view.legend(_models(view), LONGEST_NAME)
    if not all(run["passed"] for run in runs):
        entries.append(LegendEntry(_("blocked by a gate"), _BLOCKED))
    if test_set_changes(runs):
        entries.append(LegendEntry(_("the test set changed"), _NEW_TEST_SET))
    return entries


def test_set_changes(runs: Sequence[TrendRun]) -> list[int]:
    """The places of the runs whose test set differs from the one before."""
    return [place for place in range(1, len(runs)) if runs[place]["test_set"] != runs[place - 1]["test_set"]]


def point_of(run: TrendRun, model: str, metric: Metric) -> TrendPoint | None:
    points = (each for each in run["points"] if (each["model"], each["metric"]) == (model, metric.key))
    return next(points, None)


def _models(view: View) -> list[str]:
    return view.leading(6, among=view.current)


def _gate_limits(view: View, metric: Metric) -> list[float]:
    """The limits that gates set on the metric's overall value."""
    overall = [gate for gate in view.results.gates if not (gate["class"] or gate["by"] or gate["group"])]
    limits = (
        gate["limit"] for gate in overall if gate["metric"] == metric.key and gate["rule"] in ("min", "max")
    )
    return [limit for limit in dict.fromkeys(limits) if limit is not None]


def _time_axis(runs: Sequence[TrendRun], most: int) -> Axis:
    """Runs are evenly spaced, and go by number if their times would look alike."""
    is_one_day = len({run["time"][:10] for run in runs}) == 1
    when, step = current().clock if is_one_day else current().day, ceil(len(runs) / most)
    ticks, title = {place: when(runs[place]["time"]) for place in range(len(runs) - 1, -1, -step)}, ""
    if len(set(ticks.values())) < len(ticks):
        stored = [(place, run["number"]) for place, run in enumerate(runs) if run["number"] is not None]
        ticks, title = {place: numbers.count(number) for place, number in stored[::-step]}, _("Run")
    return row_axis(len(runs), ticks, title)

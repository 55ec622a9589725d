"""Plots of a metric over the stored runs."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil

from cmreport.report import figures, numbers
from cmreport.report.figures import GUIDE, Axis, Line, Plot, Points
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
    marks, ends = list[Line | Points](), list[float]()
    for name in _models(view):
        points = {place: point for place, run in enumerate(runs) if (point := point_of(run, name, metric))}
        if not points:
            continue
        x = tuple(points)
        y, low, high = zip(*map(_ends, points.values()), strict=True)
        blocked = [place for place, run in enumerate(x) if not runs[run]["passed"]]
        marks += [Line(x, y, view.looks[name]), Points(x, y, view.looks[name], low, high, size=3.5)]
        marks.append(
            Points(tuple(x[each] for each in blocked), tuple(y[each] for each in blocked), _BLOCKED, size=8)
        )
        ends += [*low, *high]
    if not ends:
        return None
    limits = _gate_limits(view, metric) if across == 1 else []
    bottom, top = min(ends + limits), max(ends + limits)
    padding = 0.08 * (top - bottom)
    x_axis, x_title = _time_axis(runs, 10 // across)
    y_axis = figures.fitted_axis(bottom - padding, top + padding, metric.style == "percent")
    guides: list[Line | Points] = [
        Line((place - 0.5, place - 0.5), (y_axis.low, y_axis.high), _NEW_TEST_SET)
        for place in test_set_changes(runs)
    ]
    guides += [Line((x_axis.low, x_axis.high), (limit, limit), _LIMIT) for limit in limits]
    description = _("{metric} over the stored runs, with intervals.", metric=metric_title(metric))
    image = figures.draw(Plot(x_axis, y_axis, tuple(guides + marks), across))
    return Figure(words(metric_title(metric)), image, description, x_title, "", across)


def legend(view: View, runs: Sequence[TrendRun]) -> list[LegendEntry]:
    entries = view.legend(_models(view), LONGEST_NAME)
    entries += (
        [LegendEntry(_("blocked by a gate"), _BLOCKED)] if not all(run["passed"] for run in runs) else []
    )
    return entries + (
        [LegendEntry(_("the test set changed"), _NEW_TEST_SET)] if test_set_changes(runs) else []
    )


def test_set_changes(runs: Sequence[TrendRun]) -> list[int]:
    """The places of the runs whose test set differs from the one before."""
    return [
        place
        for place, (before, run) in enumerate(pairwise(runs), 1)
        if run["test_set"] != before["test_set"]
    ]


def point_of(run: TrendRun, model: str, metric: Metric) -> TrendPoint | None:
    return next(
        (
            each
            for each in run["points"]
            if (each["model"], each["metric"]) == (model, metric.key) and each["value"] is not None
        ),
        None,
    )


def _models(view: View) -> list[str]:
    return view.leading(6, among=view.current)


def _gate_limits(view: View, metric: Metric) -> list[float]:
    """The limits that gates set on the metric's overall value."""
    limits = (
        gate["limit"]
        for gate in view.results.gates
        if gate["metric"] == metric.key
        and gate["rule"] in ("min", "max")
        and not (gate["class"] or gate["by"] or gate["group"])
    )
    return [limit for limit in dict.fromkeys(limits) if limit is not None]


def _time_axis(runs: Sequence[TrendRun], most: int) -> tuple[Axis, str]:
    """Runs are evenly spaced. Returns their axis and its title, which only run numbers need."""
    is_one_day = len({run["time"][:10] for run in runs}) == 1
    when, step = current().clock if is_one_day else current().day, ceil(len(runs) / most)
    ticks, title = {place: when(runs[place]["time"]) for place in range(len(runs) - 1, -1, -step)}, ""
    if len(set(ticks.values())) < len(ticks):
        stored = [(place, run["number"]) for place, run in enumerate(runs) if run["number"] is not None]
        ticks, title = {place: numbers.count(number) for place, number in stored[::-step]}, _("Run")
    return Axis(-0.5, len(runs) - 0.5, tuple(ticks.items())), title


def _ends(point: TrendPoint) -> tuple[float, float, float]:
    value, low, high = point["value"] or 0.0, point["low"], point["high"]
    return (value, value, value) if low is None or high is None else (value, low, high)

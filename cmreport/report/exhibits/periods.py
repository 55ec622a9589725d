"""Plots of a metric over the periods of a grouping by time."""

from dataclasses import replace
from math import ceil
from typing import Any

from cmreport.report import figures
from cmreport.report.figures import Axis, Line, Plot, Points
from cmreport.report.language import _, as_typed, capitalised
from cmreport.report.parts import Figure, LegendEntry, Look, words
from cmreport.report.view import View
from cmreport.report.wording.values import rate_name

_MOST_PLOTS, _TICKS = 2, 8
_CHANGE = Look("#b3261e", "dashed")


def over_time(view: View) -> list[Figure]:
    """For the first grouping by time: the rates that matter most, and the share of cases with a label."""
    if not view.periods:
        return []
    by, periods = next(iter(view.periods.items()))
    changes = [values for values in view.findings_of("changed_over_time") if values["column"] == by[0]]
    places = [(values["metric"], values["of_class"]) for values in changes]
    rates = view.task.rates_over_time(view.results.classes)
    if rates and (view.task.error_rates or not view.results.primary_metric):
        places += rates
    else:
        places.append((view.primary.key, None))
    coverage = {
        (row["group"] or {}).get(by[0]): row
        for row in view.results.label_coverage
        if row["model"] == view.focus
    }
    names = sorted({*(str(each[by[0]]) for each in periods), *filter(None, coverage)})
    places = list(dict.fromkeys(places))[:_MOST_PLOTS]
    across = len(places) + bool(coverage)
    plots = [_rate_plot(view, by[0], names, place, changes, across) for place in places]
    if coverage:
        shares = tuple(
            coverage[name]["labelled"] / coverage[name]["cases"] for name in names if name in coverage
        )
        x = tuple(place for place, name in enumerate(names) if name in coverage)
        look = view.looks[view.focus]
        y_axis = figures.fitted_axis(0, 1.08 * max(shares, default=1), True)
        plots.append(
            _figure(
                _("Cases with a label"),
                names,
                y_axis,
                [Line(x, shares, look), Points(x, shares, look, size=3.5)],
                across,
            )
        )
    return [plot for plot in plots if plot]


def _rate_plot(
    view: View,
    column: str,
    names: list[str],
    place: tuple[str, str | None],
    changes: list[dict[str, Any]],
    across: int,
) -> Figure | None:
    marks, ends, models = list[Line | Points](), list[float](), view.leading(3, among=view.current)
    for model in models:
        rows = {x: view.metric(model, *place, {column: name}) for x, name in enumerate(names)}
        points = [
            (x, value, *(value if end is None else end for end in (row["low"], row["high"])))
            for x, row in rows.items()
            if row and (value := row["value"]) is not None
        ]
        if points:
            x, y, low, high = zip(*points, strict=True)
            marks += [Line(x, y, view.looks[model]), Points(x, y, view.looks[model], low, high, size=3.5)]
            ends += [*low, *high]
    if not ends:
        return None
    padding = 0.08 * (max(ends) - min(ends))
    y_axis = figures.fitted_axis(
        min(ends) - padding, max(ends) + padding, view.catalogue[place[0]].style == "percent"
    )
    legend = view.legend(models) if len(models) > 1 else []
    for change in (each for each in changes if (each["metric"], each["of_class"]) == place):
        cut = names.index(change["period"]) - 0.5
        marks.insert(0, Line((cut, cut), (y_axis.low, y_axis.high), _CHANGE))
        legend.append(LegendEntry(_("when it changed"), _CHANGE))
    return replace(_figure(capitalised(rate_name(view, *place)), names, y_axis, marks, across), legend=legend)


def _figure(title: str, names: list[str], y_axis: Axis, marks: list[Line | Points], across: int) -> Figure:
    step = ceil(len(names) / (_TICKS // across))
    ticks = tuple((place, as_typed(names[place])) for place in range(step // 2, len(names), step))
    picture = figures.draw(Plot(Axis(-0.5, len(names) - 0.5, ticks), y_axis, tuple(marks), across))
    return Figure(words(title), picture, _("{metric}, period by period.", metric=title), "", "", across)

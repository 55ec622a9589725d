"""Plots of a metric over the periods of a grouping by time."""

from dataclasses import replace
from math import ceil

from cmreport.report.drawing import Axis
from cmreport.report.figures import Chart, estimates, fitted_axis, metric_axis, row_axis
from cmreport.report.language import _, as_typed, capitalised
from cmreport.report.parts import Figure, Look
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
        (row["group"] or {}).get(by[0]): row["labelled"] / row["cases"]
        for row in view.results.label_coverage
        if row["model"] == view.focus
    }
    names = sorted({*(str(each[by[0]]) for each in periods), *filter(None, coverage)})
    places = list(dict.fromkeys(places))[:_MOST_PLOTS]
    across = len(places) + bool(coverage)
    step = ceil(len(names) / (_TICKS // across))
    x = row_axis(len(names), {place: as_typed(names[place]) for place in range(step // 2, len(names), step)})
    charts = [chart for place in places if (chart := _of_rate(view, by[0], names, place, x))]
    if coverage:
        shares = {place: coverage[name] for place, name in enumerate(names) if name in coverage}
        y = fitted_axis(0, 1.08 * max(shares.values(), default=1), as_percent=True)
        charts.append(Chart(_("Cases with a label"), x, y))
        charts[-1].line(shares, shares.values(), view.looks[view.focus])
        charts[-1].points(shares, shares.values(), view.looks[view.focus], 3.5)
    return [
        replace(each, across=across).figure(_("{metric}, period by period.", metric=each.title))
        for each in charts
    ]


def _of_rate(
    view: View, column: str, periods: list[str], place: tuple[str, str | None], x: Axis
) -> Chart | None:
    """`place` is a metric and its class."""
    models = view.leading(3, among=view.current)
    series = {
        model: estimates(view.metric(model, *place, {column: name}) for name in periods) for model in models
    }
    if not any(series.values()):
        return None
    y = metric_axis(view.catalogue[place[0]], (each for own in series.values() for each in own.values()))
    chart = Chart(capitalised(rate_name(view, *place)), x, y)
    chart.legend = view.legend(models) if len(models) > 1 else []
    for change in view.findings_of("changed_over_time"):
        if (change["column"], change["metric"], change["of_class"]) == (column, *place):
            chart.upright(periods.index(change["period"]) - 0.5, _CHANGE, _("when it changed"))
    for model, own in series.items():
        chart.series(own.keys(), own.values(), view.looks[model])
    return chart

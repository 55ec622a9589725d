"""Two pictures of a choice between models: their passes against each other, and the price of quality."""

from cmreport.report import numbers
from cmreport.report.exhibits.limits import MOST_MODELS
from cmreport.report.figures import Chart, estimates, fitted_axis, metric_axis
from cmreport.report.language import _
from cmreport.report.names import metric_name, metric_title
from cmreport.report.parts import Cell, Figure, Table
from cmreport.report.view import View
from cmreport.stats.metrics.declaration import Metric

_MOST_PLOTS = 2


def passes_and_failures(view: View) -> Table | None:
    """The baseline's passes and failures against those of the leading other model."""
    leader = view.conclusion["answer"]["leader"]
    pair = view.against_baseline.get(leader or "")
    if pair is None or pair["fixed"] is None:
        return None
    model, baseline = view.names(pair).values()

    def cell(count: int | None, role: str, shade: str = "") -> Cell:
        return Cell(numbers.count(count or 0), note=role, kind=f"strong {shade}" if count and shade else "")

    passed = cell(pair["both_right"], _("Both right")), cell(pair["fixed"], _("Fixed"), "right-1")
    failed = cell(pair["broken"], _("Broken"), "wrong-1"), cell(pair["both_wrong"], _("Both wrong"))
    table = Table()
    table.add_words("", 40, [_("{model} passes", model=baseline), _("{model} fails", model=baseline)])
    table.add(_("{model} passes", model=model), 30, passed)
    table.add(_("{model} fails", model=model), 30, failed)
    return table


def against_measures(view: View) -> list[Figure]:
    measures = [each for each in view.measures if each != view.primary][:_MOST_PLOTS]
    return [plot for measure in measures if len(view.models) > 1 and (plot := _plot(view, measure))]


def _plot(view: View, measure: Metric) -> Figure | None:
    models = view.leading(MOST_MODELS)
    xs, ys = (estimates(view.metric(name, each.key) for name in models) for each in (measure, view.primary))
    shown = {models[place]: (xs[place], ys[place]) for place in xs if place in ys}
    if len(shown) < 2:
        return None
    x = metric_axis(measure, (across for across, _up in shown.values()))
    x = fitted_axis(min(x.low, 0), x.high, metric_title(measure), measure.style == "percent")
    y = metric_axis(view.primary, (up for _across, up in shown.values()), title=metric_title(view.primary))
    title = _("{y} against {x}", y=y.title, x=metric_name(measure))
    chart = Chart(title, x, y, legend=view.legend(shown, dash="none"))
    for name, (across, up) in shown.items():
        chart.line(across[1:], (up[0], up[0]), view.looks[name]._replace(dash="solid"))
        chart.points(across[:1], up[:1], view.looks[name], 7, [up[1:]])
    return chart.figure(title)

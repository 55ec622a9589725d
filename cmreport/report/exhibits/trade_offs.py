"""Two pictures of a choice between models: their passes against each other, and the price of quality."""

from math import inf

from cmreport.report import figures, numbers
from cmreport.report.exhibits.limits import MOST_MODELS
from cmreport.report.figures import Line, Plot, Points
from cmreport.report.language import _
from cmreport.report.names import metric_name, metric_title
from cmreport.report.parts import Cell, Figure, LegendEntry, Table, words
from cmreport.report.view import View
from cmreport.results.rows import MetricRow
from cmreport.stats.metrics.declaration import Metric

_MOST_PLOTS = 2


def passes_and_failures(view: View) -> Table | None:
    """The baseline's passes and failures against those of the leading other model."""
    leader = view.conclusion["answer"]["leader"]
    pair = view.against_baseline.get(leader or "")
    if pair is None or pair["fixed"] is None:
        return None
    model, baseline = view.name(pair["model"], 45), view.name(pair["baseline"], 45)
    header = [words(""), Cell(_("{model} passes", model=model)), Cell(_("{model} fails", model=model))]

    def cell(count: int | None, role: str, shade: str) -> Cell:
        return Cell(numbers.count(count or 0), note=role, kind=f"strong {shade}" if count and shade else "")

    return Table(
        header,
        [40, 30, 30],
        [
            [
                words(_("{model} passes", model=baseline)),
                cell(pair["both_right"], _("Both right"), ""),
                cell(pair["broken"], _("Broken"), "wrong-1"),
            ],
            [
                words(_("{model} fails", model=baseline)),
                cell(pair["fixed"], _("Fixed"), "right-1"),
                cell(pair["both_wrong"], _("Both wrong"), ""),
            ],
        ],
    )


def against_measures(view: View) -> list[Figure]:
    measures = [each for each in view.measures if each != view.primary][:_MOST_PLOTS]
    return [plot for measure in measures if len(view.models) > 1 and (plot := _plot(view, measure))]


def _plot(view: View, measure: Metric) -> Figure | None:
    marks, xs, ys, shown = list[Line | Points](), list[float](), list[float](), list[str]()
    for name in view.leading(MOST_MODELS):
        across, up = (_ends(view.metric(name, each.key)) for each in (measure, view.primary))
        if across and up:
            look = view.looks[name]._replace(dash="solid")
            marks += [
                Line(across[1:], (up[0], up[0]), look),
                Points(across[:1], up[:1], look, up[1:2], up[2:], size=7),
            ]
            xs, ys, shown = [*xs, *across], [*ys, *up], [*shown, name]
    if len(shown) < 2:
        return None
    x, y = (
        figures.fitted_axis(
            min(least, min(ends) - 0.08 * (max(ends) - min(ends))),
            max(ends) + 0.08 * (max(ends) - min(ends)),
            metric.style == "percent",
        )
        for ends, metric, least in ((xs, measure, 0), (ys, view.primary, inf))
    )
    titles = {"y": metric_title(view.primary), "x": metric_title(measure)}
    legend = [LegendEntry(view.name(name, 45), view.looks[name]._replace(dash="none")) for name in shown]
    title = _("{y} against {x}", y=titles["y"], x=metric_name(measure))
    return Figure(
        words(title), figures.draw(Plot(x, y, tuple(marks), 2)), title, titles["x"], titles["y"], 2, legend
    )


def _ends(row: MetricRow | None) -> tuple[float, ...]:
    """The value, and its interval."""
    if row is None or (value := row["value"]) is None:
        return ()
    return value, *(value if end is None else end for end in (row["low"], row["high"]))

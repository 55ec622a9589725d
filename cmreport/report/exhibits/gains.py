"""Gains and lift: what taking the cases with the highest scores finds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cmreport.report import figures, numbers
from cmreport.report.figures import GUIDE, Axis, Line, Plot
from cmreport.report.language import _
from cmreport.report.parts import Cell, Figure, Table, words
from cmreport.report.view import View
from cmreport.stats.base import Array
from cmreport.stats.metrics.registry import metric_of

_MOST_IN_THE_TABLE = 3
_FIRST_LIFT = 0.02
"""The lift of fewer cases than this share is mostly chance."""


def gains(view: View, models: Sequence[str]) -> dict[str, Any] | None:
    curves = {
        name: np.array([found["x"], found["y"]]) for name in models if (found := view.curve(name, "gains"))
    }
    if not curves:
        return None
    lifts = {
        name: np.array([x[kept], y[kept] / x[kept]])
        for name, (x, y) in curves.items()
        for kept in [x >= _FIRST_LIFT]
    }
    top = figures.fitted_axis(0, 1.05 * max(y.max() for _x, y in lifts.values()))
    return {
        "plots": [
            _figure(
                view, curves, figures.share_axis(), (0, 1), _("Gains"), _("Share of positive cases found")
            ),
            _figure(view, lifts, top, (1, 1), _("Lift"), _("Times as many as by chance")),
        ],
        "table": _by_tenths(view, {name: curves[name] for name in view.leading(_MOST_IN_THE_TABLE, curves)}),
    }


def _figure(
    view: View, curves: dict[str, Array], y_axis: Axis, chance: tuple[float, float], title: str, y_title: str
) -> Figure:
    lines = [Line(tuple(x), tuple(y), view.looks[name]) for name, (x, y) in curves.items()]
    x_title = _("Share of cases taken, highest scores first")
    return Figure(
        words(title),
        figures.draw(Plot(figures.share_axis(), y_axis, (Line((0, 1), chance, GUIDE), *lines))),
        _("{plot}, for each model, against {x}.", plot=title, x=x_title),
        x_title,
        y_title,
        2,
        view.legend(curves),
    )


def _by_tenths(view: View, curves: dict[str, Array]) -> Table:
    titles = _("Found"), _("Lift"), _("Lift of this tenth")
    header = [
        Cell(title, note=view.name(name, 24), look=view.looks[name]) for name in curves for title in titles
    ]
    table = Table([words(_("Top")), *header], [8, *[12] * len(header)])
    for tenth in range(1, 11):
        row = [words(numbers.exact_percent(tenth / 10))]
        for x, y in curves.values():
            before, found = np.interp([(tenth - 1) / 10, tenth / 10], x, y)
            lifts = 10 * found / tenth, 10 * (found - before)
            row += [
                Cell(numbers.percent(found)),
                *(Cell(numbers.value(metric_of("lift(0.1)"), each)) for each in lifts),
            ]
        table.rows.append(row)
    return table

"""Gains and lift: what taking the cases with the highest scores finds."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from cmreport.report import numbers
from cmreport.report.drawing import GUIDE
from cmreport.report.figures import Chart, fitted_axis, share_axis
from cmreport.report.language import _
from cmreport.report.parts import Table
from cmreport.report.view import View
from cmreport.stats.base import Array
from cmreport.stats.metrics.registry import metric_of

_MOST_IN_THE_TABLE = 3
_FIRST_LIFT = 0.02
"""The lift of fewer cases than this share is mostly chance."""


def gains(view: View, models: Sequence[str]) -> dict[str, Any] | None:
    curves = {
        name: np.array([each["x"], each["y"]]) for name, each in view.curves_of(models, "gains").items()
    }
    if not curves:
        return None
    reliable = {name: curve[:, curve[0] >= _FIRST_LIFT] for name, curve in curves.items()}
    lifts = {name: (x, y / x) for name, (x, y) in reliable.items()}
    taken = share_axis(_("Share of cases taken, highest scores first"))
    times = fitted_axis(0, 1.05 * max(y.max() for _x, y in lifts.values()), _("Times as many as by chance"))
    found = Chart(_("Gains"), taken, share_axis(_("Share of positive cases found")))
    lift = Chart(_("Lift"), taken, times)
    found.legend = lift.legend = view.legend(curves)
    found.line((0, 1), (0, 1), GUIDE)
    lift.level(1, GUIDE)
    for name, (x, y) in curves.items():
        found.line(x, y, view.looks[name])
        lift.line(*lifts[name], view.looks[name])
    return {"plots": [found.figure(), lift.figure()], "table": _by_tenths(view, curves)}


def _by_tenths(view: View, curves: dict[str, Array]) -> Table:
    table, tenths = Table(), np.arange(1, 11)
    as_lift = partial(numbers.value, metric_of("lift(0.1)"))
    table.add_words(_("Top"), 8, map(numbers.exact_percent, tenths / 10))
    for name in view.leading(_MOST_IN_THE_TABLE, curves):
        x, y = curves[name]
        before, found = np.interp([(tenths - 1) / 10, tenths / 10], x, y)
        table.add(view.heading_for(name, _("Found")), 12, map(numbers.percent, found))
        table.add(view.heading_for(name, _("Lift")), 12, map(as_lift, 10 * found / tenths))
        table.add(view.heading_for(name, _("Lift of this tenth")), 12, map(as_lift, 10 * (found - before)))
    return table

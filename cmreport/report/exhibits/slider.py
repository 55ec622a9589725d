"""The threshold slider's data. Every number is worked out and worded here, so the script only picks one."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from cmreport.report import numbers
from cmreport.report.drawing import data_area
from cmreport.report.exhibits.curve_plots import roc
from cmreport.report.language import plain
from cmreport.report.names import metric_title
from cmreport.report.view import View
from cmreport.report.wording.values import value_texts
from cmreport.stats.base import Counts
from cmreport.stats.metrics.declaration import Metric

_ALWAYS = ("accuracy", "sensitivity", "specificity", "precision", "npv", "f1")
_CELLS = ("tp", "fn", "fp", "tn")


def slider(view: View, models: Sequence[str]) -> dict[str, Any] | None:
    chosen = dict.fromkeys([*map(view.catalogue.__getitem__, _ALWAYS), *view.headline, *view.metrics_in_use])
    metrics = [each for each in chosen if each.count_formula]
    positions = {name: _positions(view, name, metrics) for name in models if name in view.sweeps}
    if not positions:
        return None
    return {
        "metrics": {metric.key: metric_title(metric) for metric in metrics},
        "classes": [view.class_name(label, 40) for label in view.recalls],
        "widest": max(len(text) for each in positions.values() for text in each["texts"]["threshold"]),
        "truth_in_rows": view.matrix_rows == "truth",
        "roc": roc(view, list(positions), may_enlarge=False),
        "data": {
            "models": list(positions.values()),
            "first": list(positions).index(view.focus) if view.focus in positions else 0,
        },
    }


def _positions(view: View, model: str, metrics: Sequence[Metric]) -> dict[str, Any]:
    """One position for each run of thresholds that flag the same cases."""
    sweep = view.sweeps[model]
    columns = zip(sweep["tn"], sweep["fp"], sweep["fn"], sweep["tp"], strict=True)
    suggested = {
        point["threshold"]: (point["tn"], point["fp"], point["fn"], point["tp"])
        for point in view.operating_points(model)
    }
    known = suggested | dict(zip(sweep["thresholds"], columns, strict=True))
    runs = [list(run) for _counts, run in groupby(sorted(known), known.__getitem__)]
    reported = view.models[model]["threshold"]
    thresholds = [
        min(run, key=lambda each: (each != reported, each not in suggested, len(repr(each)))) for run in runs
    ]
    tn, fp, fn, tp = np.array([known[each] for each in thresholds], float).T
    counts = Counts(tn, fp, fn, tp, view.context)
    texts = {"threshold": list(map(numbers.threshold, thresholds))}
    texts |= {cell: [numbers.count(each) for each in getattr(counts, cell)] for cell in _CELLS}
    texts |= {metric.key: value_texts(metric, counts) for metric in metrics}
    left, bottom, width, height = data_area(2)
    return {
        "name": plain(view.name(model, 60)),
        "reported": None if reported is None else thresholds.index(reported),
        "ranges": [(run[0], run[-1]) for run in runs],
        "texts": {key: list(map(plain, column)) for key, column in texts.items()},
        "left": (100 * (left + width * (1 - counts.specificity))).round(2).tolist(),
        "bottom": (100 * (bottom + height * counts.sensitivity)).round(2).tolist(),
    }

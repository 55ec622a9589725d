"""The threshold slider's data. Every number is worked out and worded here, so the script only picks one."""

from collections.abc import Sequence
from itertools import groupby
from math import isnan
from typing import Any

from cmreport.report import figures, numbers
from cmreport.report.exhibits.curve_plots import roc
from cmreport.report.exhibits.decision_plots import sweep_of
from cmreport.report.language import _, plain
from cmreport.report.names import metric_title
from cmreport.report.view import View
from cmreport.results.plots import Sweep
from cmreport.stats.base import Counts
from cmreport.stats.metrics.declaration import Metric

_ALWAYS = ("accuracy", "sensitivity", "specificity", "precision", "npv", "f1")
_CELLS = ("tp", "fn", "fp", "tn")


def slider(view: View, models: Sequence[str]) -> dict[str, Any] | None:
    chosen = dict.fromkeys([*map(view.catalogue.__getitem__, _ALWAYS), *view.headline, *view.metrics_in_use])
    metrics = [each for each in chosen if each.count_formula]
    positions = {name: found for name in models if (found := _positions(view, name, metrics))}
    if not positions:
        return None
    return {
        "metrics": {metric.key: metric_title(metric) for metric in metrics},
        "classes": [view.class_name(label, 40) for label in list(view.recalls)],
        "widest": max(len(text) for each in positions.values() for text in each["texts"]["threshold"]),
        "truth_in_rows": view.matrix_rows == "truth",
        "roc": roc(view, list(positions), None, may_enlarge=False),
        "data": {
            "models": list(positions.values()),
            "first": list(positions).index(view.focus) if view.focus in positions else 0,
        },
    }


def _distinct_steps(sweep: Sweep, reported: float | None) -> list[int]:
    """One place for each run of thresholds that flag the same cases: the reported one, or the shortest."""
    thresholds = sweep["thresholds"]
    alike = groupby(range(len(thresholds)), lambda place: (sweep["tp"][place], sweep["fp"][place]))
    return [
        min(places, key=lambda place: (thresholds[place] != reported, len(repr(thresholds[place]))))
        for _counts, places in alike
    ]


def _positions(view: View, model: str, metrics: Sequence[Metric]) -> dict[str, Any] | None:
    if not (found := sweep_of(view, model)):
        return None
    (sweep, counts), reported = found, view.models[model]["threshold"]
    kept = _distinct_steps(sweep, reported)
    thresholds = [sweep["thresholds"][place] for place in kept]
    counts = Counts(counts.tn[kept], counts.fp[kept], counts.fn[kept], counts.tp[kept], view.context)
    texts = {"threshold": list(map(numbers.threshold, thresholds))}
    texts |= {cell: [numbers.count(each) for each in getattr(counts, cell)] for cell in _CELLS}
    for metric in metrics:
        assert metric.count_formula is not None
        texts[metric.key] = [
            _("undefined") if isnan(each) else numbers.value(metric, each)
            for each in metric.count_formula(counts)
        ]
    left, bottom, width, height = figures.data_area(2)
    return {
        "name": plain(view.name(model, 60)),
        "reported": None if reported is None else thresholds.index(reported),
        "texts": {key: list(map(plain, column)) for key, column in texts.items()},
        "left": (100 * (left + width * (1 - counts.specificity))).round(2).tolist(),
        "bottom": (100 * (bottom + height * counts.sensitivity)).round(2).tolist(),
    }

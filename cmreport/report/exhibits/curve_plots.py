"""ROC and precision–recall plots, and the histograms of scores."""

from collections.abc import Iterable, Sequence

import numpy as np

from cmreport.report import numbers
from cmreport.report.drawing import GUIDE, Stairs
from cmreport.report.exhibits.limits import MOST_MODELS
from cmreport.report.figures import OF_CLASSES, THRESHOLD, Chart, fitted_axis, share_axis
from cmreport.report.language import _
from cmreport.report.parts import Figure, LegendEntry, Look
from cmreport.report.view import SHORT_NAME, View
from cmreport.results.plots import Curve
from cmreport.stats.metrics.registry import metric_of

_Point = tuple[float, float]
_PointByModel = dict[str, _Point]
_KS = Look("#c4510f")
_CORNERS = (0.02, 0.05, 0.1, 0.2, 0.3)


def roc(
    view: View, models: Sequence[str], label: str | None = None, across: int = 2, may_enlarge: bool = True
) -> Figure | None:
    curves, points = view.curves_of(models, "roc", label), _points(view, models, label, "fpr", "sensitivity")
    x, y = share_axis(_("False positive rate"), across), share_axis(_("Sensitivity"), across)
    chart = Chart(_("ROC curve"), x, y, across)
    if may_enlarge and label is None and (side := _corner(curves.values(), points.values())):
        ticks = 4 if across == 2 else 2
        x, y = fitted_axis(0, side, x.title, True, ticks), fitted_axis(1 - side, 1, y.title, True, ticks)
        chart = Chart(_("ROC curve, corner enlarged"), x, y, across)
    chart.line((0, 1), (0, 1), GUIDE)
    return _figure(view, chart, curves, points, label, "auc")


def precision_recall(
    view: View, models: Sequence[str], label: str | None = None, across: int = 2
) -> Figure | None:
    labels: Sequence[str | None] = (
        view.results.classes if label is None and view.task.has_classes else [label]
    )
    x, y = share_axis(_("Sensitivity"), across), share_axis(_("Precision"), across)
    chart = Chart(_("Precision–recall curve"), x, y, across)
    chart.level(sum(view.value(view.focus, "prevalence", each) or 0 for each in labels) / len(labels), GUIDE)
    points = _points(view, models, label, "sensitivity", "precision")
    curves = view.curves_of(models, "precision_recall", label)
    return _figure(view, chart, curves, points, label, "average_precision")


def _value(view: View, model: str, key: str, label: str | None) -> float | None:
    """The curve of several classes together is of their pooled cases."""
    return view.value(model, key if view.task.has_positive or label is not None else f"micro_{key}", label)


def _points(view: View, models: Sequence[str], label: str | None, *keys: str) -> _PointByModel:
    """Each model's operating point, as its values of two metrics."""
    values = {name: [_value(view, name, key, label) for key in keys] for name in models}
    return {name: (x, y) for name, (x, y) in values.items() if x is not None and y is not None}


def _corner(curves: Iterable[Curve], points: Iterable[_Point]) -> float | None:
    """The side of the smallest corner of a ROC plot that holds every marker and each curve's bend, if any."""
    distances = [2 * np.maximum(curve["x"], 1 - np.array(curve["y"])).min() for curve in curves]
    distances += [1.1 * max(x, 1 - y) for x, y in points]
    return next((side for side in _CORNERS if distances and max(distances) <= side), None)


def _figure(
    view: View, chart: Chart, curves: dict[str, Curve], points: _PointByModel, label: str | None, area: str
) -> Figure | None:
    """Adds the models. `area` is the metric that the legend gives for each."""
    for name, curve in curves.items():
        steps: Stairs = None if curve["kind"] == "roc" else "rise_first"
        chart.line(curve["x"], curve["y"], view.looks[name], steps=steps)
    for name, (x, y) in points.items():
        chart.points([x], [y], view.looks[name])
    titles = {"plot": chart.title, "x": chart.x.title, "y": chart.y.title}
    description = _("{plot}: {y} against {x}, for each model. The values are in the tables.", **titles)
    if label is not None:
        chart.title = view.class_name(label, 40)
    elif chart.across == 2:
        shown = view.leading(MOST_MODELS, among=curves | points)
        chart.legend = [_legend_entry(view, name, area) for name in shown]
    return chart.figure(description) if curves or points else None


def _legend_entry(view: View, model: str, area: str) -> LegendEntry:
    text, look = view.name(model, SHORT_NAME), view.looks[model]
    if (value := _value(view, model, area, None)) is not None:
        text = _("{model} ({area})", model=text, area=numbers.decimal(value))
    return LegendEntry(text, look if view.curve(model, "roc") else look._replace(dash="none"))


def score_distribution(view: View, model: str, top: float, across: int) -> Figure:
    curves = view.curve(model, "positive_scores"), view.curve(model, "negative_scores")
    edges = next(filter(None, curves))["x"]
    y = fitted_axis(0, top, _("Share of the class"), as_percent=True)
    chart = Chart(view.model_cell(model, SHORT_NAME), fitted_axis(edges[0], edges[-1], _("Score")), y, across)
    for curve, look, label in zip(curves, OF_CLASSES, view.recalls, strict=True):
        if curve:
            heights = [*curve["y"], curve["y"][-1]]
            chart.line(curve["x"], heights, look, view.class_name(label, 30), "run_first", filled=True)
    threshold = view.models[model]["threshold"]
    if threshold is not None and edges[0] <= threshold <= edges[-1]:
        chart.upright(threshold, THRESHOLD, _("threshold"))
    ks = view.value(model, "ks")
    for point in view.operating_points(model):
        if point["rule"] == "youden" and ks is not None:  # KS is reached where Youden's J peaks.
            value, score = numbers.value(metric_of("ks"), ks), numbers.threshold(point["threshold"])
            chart.upright(point["threshold"], _KS, _("KS {value} at {score}", value=value, score=score))
    return chart.figure(
        _("Histograms of the scores of {model}, for positive and for negative cases.", model=view.name(model))
    )

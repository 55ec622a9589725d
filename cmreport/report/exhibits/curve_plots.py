"""ROC and precision–recall plots, and the histograms of scores."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from cmreport.report import figures, numbers
from cmreport.report.figures import GUIDE, THRESHOLD, Axis, Line, Plot, Points
from cmreport.report.language import _
from cmreport.report.parts import Figure, LegendEntry, Look, words
from cmreport.report.view import View
from cmreport.stats.metrics.registry import metric_of

_POSITIVE, _NEGATIVE = Look("#1c2530"), Look("#8a94a1", "dashed")
_KS = Look("#c4510f")
_CORNERS = (0.02, 0.05, 0.1, 0.2, 0.3)


def roc(
    view: View, models: Sequence[str], label: str | None, across: int = 2, may_enlarge: bool = True
) -> Figure | None:
    marks = _marks(view, models, label, "roc", ("fpr", "sensitivity"))
    title, axes = _("ROC curve"), None
    if may_enlarge and label is None and (side := _corner(chain(*marks.values()))):
        title, ticks = _("ROC curve, corner enlarged"), 4 if across == 2 else 2
        axes = figures.fitted_axis(0, side, True, ticks), figures.fitted_axis(1 - side, 1, True, ticks)
    titles = title, _("False positive rate"), _("Sensitivity")
    return _figure(view, marks, Line((0, 1), (0, 1), GUIDE), label, "auc", titles, across, axes)


def precision_recall(view: View, models: Sequence[str], label: str | None, across: int = 2) -> Figure | None:
    marks = _marks(view, models, label, "precision_recall", ("sensitivity", "precision"))
    labels: Sequence[str | None] = (
        view.results.classes if label is None and view.task.has_classes else [label]
    )
    chance = sum(view.value(view.focus, "prevalence", each) or 0 for each in labels) / len(labels)
    titles = _("Precision–recall curve"), _("Sensitivity"), _("Precision")
    return _figure(
        view, marks, Line((0, 1), (chance, chance), GUIDE), label, "average_precision", titles, across
    )


def _marks(
    view: View, models: Sequence[str], label: str | None, kind: str, axes: tuple[str, str]
) -> dict[str, list[Line | Points]]:
    """Each model's curve, and its operating point."""
    marks: dict[str, list[Line | Points]] = {}
    for name in models:
        look = view.looks[name]
        if curve := view.curve(name, kind, label):
            marks.setdefault(name, []).append(
                Line(tuple(curve["x"]), tuple(curve["y"]), look, "default" if kind == "roc" else "steps-pre")
            )
        prefix = "" if view.task.has_positive or label is not None else "micro_"
        x, y = (view.value(name, prefix + key, label) for key in axes)
        if x is not None and y is not None:
            marks.setdefault(name, []).append(Points((x,), (y,), look))
    return marks


def _corner(marks: Iterable[Line | Points]) -> float | None:
    """The side of the smallest corner of a ROC plot that holds every marker and each curve's bend, if any."""
    distances = [
        2 * np.maximum(mark.x, 1 - np.array(mark.y)).min()
        if isinstance(mark, Line)
        else 1.1 * max(mark.x[0], 1 - mark.y[0])
        for mark in marks
    ]
    return next((side for side in _CORNERS if distances and max(distances) <= side), None)


def _figure(
    view: View,
    marks: dict[str, list[Line | Points]],
    chance: Line,
    label: str | None,
    area: str,
    titles: tuple[str, str, str],
    across: int,
    axes: tuple[Axis, Axis] | None = None,
) -> Figure | None:
    if not marks:
        return None
    # Points go on top of every line.
    ordered = sorted(
        (mark for each in marks.values() for mark in each), key=lambda mark: isinstance(mark, Points)
    )
    x, y = axes or (figures.share_axis(across),) * 2
    plot = Plot(x, y, (chance, *ordered), across)
    title, x_title, y_title = titles
    description = _(
        "{plot}: {y} against {x}, for each model. The values are in the tables.",
        plot=title,
        x=x_title,
        y=y_title,
    )
    if label is not None:
        return Figure(
            words(view.class_name(label, 40)), figures.draw(plot), description, x_title, y_title, across
        )
    legend = []
    for name in marks:
        value = view.value(name, area if view.task.has_positive else f"micro_{area}")
        text = (
            view.name(name, 45)
            if value is None
            else _("{model} ({area})", model=view.name(name, 45), area=numbers.decimal(value))
        )
        legend.append(
            LegendEntry(
                text, view.looks[name] if view.curve(name, "roc") else view.looks[name]._replace(dash="none")
            )
        )
    return Figure(
        words(title), figures.draw(plot), description, x_title, y_title, across, legend if across == 2 else []
    )


def score_distribution(view: View, model: str, top: float, across: int) -> Figure:
    marks, legend = [], []
    for kind, look, label in zip(
        ("positive_scores", "negative_scores"), (_POSITIVE, _NEGATIVE), list(view.recalls), strict=True
    ):
        if curve := view.curve(model, kind):
            marks.append(
                Line(tuple(curve["x"]), (*curve["y"], curve["y"][-1]), look, "steps-post", filled=True)
            )
            legend.append(LegendEntry(view.class_name(label, 30), look))
    edges = marks[0].x
    threshold = view.models[model]["threshold"]
    if threshold is not None and edges[0] <= threshold <= edges[-1]:
        marks.append(Line((threshold, threshold), (0, top), THRESHOLD))
        legend.append(LegendEntry(_("threshold"), THRESHOLD))
    ks, place = view.value(model, "ks"), _widest_gap(view, model)
    if ks is not None and place is not None:
        marks.append(Line((place, place), (0, top), _KS))
        legend.append(
            LegendEntry(
                _(
                    "KS {value} at {score}",
                    value=numbers.value(metric_of("ks"), ks),
                    score=numbers.threshold(place),
                ),
                _KS,
            )
        )
    plot = Plot(
        figures.fitted_axis(edges[0], edges[-1]),
        figures.fitted_axis(0, top, as_percent=True),
        tuple(marks),
        across,
    )
    description = _(
        "Histograms of the scores of {model}, for positive and for negative cases.", model=view.name(model)
    )
    return Figure(
        view.model_cell(model, limit=45),
        figures.draw(plot),
        description,
        _("Score"),
        _("Share of the class"),
        across,
        legend,
    )


def _widest_gap(view: View, model: str) -> float | None:
    """The score at which KS is reached, which is where Youden's J peaks."""
    points = view.results.operating_points
    return next(
        (each["threshold"] for each in points if (each["model"], each["rule"]) == (model, "youden")), None
    )

"""Accuracy against the share of cases answered: how much can be left to a model."""

from collections.abc import Sequence
from typing import Any

from cmreport.report import figures, numbers
from cmreport.report.figures import Line, Plot, Points
from cmreport.report.language import _
from cmreport.report.parts import Cell, Figure, Table, words
from cmreport.report.view import View
from cmreport.results.plots import Curve

_TARGETS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999)
_MOST_TARGETS = 3


def answering(view: View, models: Sequence[str]) -> dict[str, Any] | None:
    curves = {name: found for name in models if (found := view.curve(name, "answered_accuracy"))}
    return {"figure": _figure(view, curves), "table": _table(view, curves)} if curves else None


def _figure(view: View, curves: dict[str, Curve]) -> Figure:
    lowest = min(min(curve["y"]) for curve in curves.values())
    y_axis = figures.fitted_axis(max(lowest - 0.1 * (1 - lowest) - 0.002, 0), 1, as_percent=True)
    marks: list[Line | Points] = []
    for name, curve in curves.items():
        x, y = tuple(curve["x"]), tuple(curve["y"])
        marks += [Line(x, y, view.looks[name]), Points(x[-1:], y[-1:], view.looks[name])]
    title, x_title = _("Accuracy of the answers given"), _("Share of cases answered, most confident first")
    return Figure(
        words(title),
        figures.draw(Plot(figures.share_axis(), y_axis, tuple(marks))),
        _("{plot}, for each model, against {x}.", plot=title, x=x_title),
        x_title,
        "",
        2,
        view.legend(curves),
    )


def _table(view: View, curves: dict[str, Curve]) -> Table:
    """A column for each of the lowest accuracies that some model reaches only by leaving cases unanswered."""
    weakest = min(curve["y"][-1] for curve in curves.values())
    targets = [each for each in _TARGETS if each > weakest][:_MOST_TARGETS] or _TARGETS[-1:]
    header = [words(_("Model")), *(Cell(numbers.exact_percent(each)) for each in targets)]
    table = Table(
        header, [30, *[24] * len(targets)], caption=words(_("Share answered, at an accuracy of at least"))
    )
    table.rows = [
        [view.model_cell(name, limit=30), *(_most_answered(curve, each) for each in targets)]
        for name, curve in curves.items()
    ]
    table.notes = [
        _(
            "Under each share is the least confidence that is answered. The lower end of the accuracy’s "
            "interval meets the target. These cuts are read off the test cases, so confirm one on others."
        )
    ]
    return table


def _most_answered(curve: Curve, target: float) -> Cell:
    met = [place for place, low in enumerate(curve["low"] or []) if low is not None and low >= target]
    if not met:
        return Cell(_("none"), kind="faint")
    return Cell(numbers.percent(curve["x"][met[-1]]), note=numbers.threshold(curve["thresholds"][met[-1]]))

"""Accuracy against the share of cases answered: how much can be left to a model."""

from collections.abc import Sequence
from typing import Any

from cmreport.report import numbers
from cmreport.report.figures import Chart, fitted_axis, share_axis
from cmreport.report.language import _
from cmreport.report.parts import Cell, Figure, Table, words
from cmreport.report.view import View
from cmreport.results.plots import Curve

_TARGETS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999)
_MOST_TARGETS = 3


def answering(view: View, models: Sequence[str]) -> dict[str, Any] | None:
    curves = view.curves_of(models, "answered_accuracy")
    return {"figure": _figure(view, curves), "table": _table(view, curves)} if curves else None


def _figure(view: View, curves: dict[str, Curve]) -> Figure:
    lowest = min(min(curve["y"]) for curve in curves.values())
    x = share_axis(_("Share of cases answered, most confident first"))
    y = fitted_axis(max(lowest - 0.1 * (1 - lowest) - 0.002, 0), 1, as_percent=True)
    chart = Chart(_("Accuracy of the answers given"), x, y, legend=view.legend(curves))
    for name, curve in curves.items():
        chart.line(curve["x"], curve["y"], view.looks[name])
        chart.points(curve["x"][-1:], curve["y"][-1:], view.looks[name])
    return chart.figure()


def _table(view: View, curves: dict[str, Curve]) -> Table:
    """A column for each of the lowest accuracies that some model reaches only by leaving cases unanswered."""
    weakest = min(curve["y"][-1] for curve in curves.values())
    note = _(
        "Under each share is the least confidence that is answered. The lower end of the accuracy’s "
        "interval meets the target. These cuts are read off the test cases, so confirm one on others."
    )
    table = Table(words(_("Share answered, at an accuracy of at least")), [note])
    table.add_words(_("Model"), 30, (view.model_cell(name, 30) for name in curves))
    for target in [each for each in _TARGETS if each > weakest][:_MOST_TARGETS] or _TARGETS[-1:]:
        shares = (_most_answered(curve, target) for curve in curves.values())
        table.add(numbers.exact_percent(target), 24, shares)
    return table


def _most_answered(curve: Curve, target: float) -> Cell:
    met = [place for place, low in enumerate(curve["low"] or []) if low is not None and low >= target]
    if not met:
        return Cell(_("none"), kind="faint")
    return Cell(numbers.percent(curve["x"][met[-1]]), note=numbers.threshold(curve["thresholds"][met[-1]]))

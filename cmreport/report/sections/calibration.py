"""Whether the probabilities mean what they say."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from cmreport.report.drawing import GUIDE
from cmreport.report.exhibits import audit
from cmreport.report.exhibits.cells import value_cell
from cmreport.report.exhibits.limits import MOST_MODELS
from cmreport.report.figures import Chart, estimate, share_axis, side_by_side
from cmreport.report.language import _, joined
from cmreport.report.names import LONGEST_NAME, metric_title
from cmreport.report.parts import Cell, Figure, Table, words
from cmreport.report.view import View
from cmreport.results.tables import grouped
from cmreport.stats.base import N_

_METRICS = ("brier", "ece", "calibration_slope", "calibration_intercept")
_MOST_PLOTS, _MOST_GROUPS = 6, 40
_FAULTS = {
    "not_rising": N_("The probabilities of {model} do not rise with the observed share."),
    "too_extreme": N_(
        "The probabilities of {model} are overconfident: the high ones are too high, and the low ones too "
        "low."
    ),
    "too_moderate": N_(
        "The probabilities of {model} are too cautious: the high ones should be higher, and the low ones "
        "lower."
    ),
    "too_high": N_("The probabilities of {model} are too high on the whole."),
    "too_low": N_("The probabilities of {model} are too low on the whole."),
}


def build(view: View) -> dict[str, Any] | None:
    is_multilabel = view.task.has_labels
    labels: Sequence[str | None] = (
        view.weakest_classes(*view.leading(2))[:_MOST_PLOTS] if is_multilabel else [None]
    )
    models = list(view.curves_of(view.leading(MOST_MODELS), "reliability", labels[0]))
    is_extra = not any("probabilities" in metric.needs for metric in view.headline)
    if not models or (view.is_brief and is_extra):
        return None
    plotted = [name for name in view.leading(2 if is_multilabel else _MOST_PLOTS) if name in models]
    plotted = plotted or models[:1]
    if is_multilabel:
        plots = [_reliability(view, plotted, label, words(view.class_name(label, 40)), 3) for label in labels]
    else:
        across = side_by_side(plotted)
        plots = [_reliability(view, [name], None, view.model_cell(name, 45), across) for name in plotted]
    return {
        "is_extra": is_extra,
        "is_top_class": view.task.has_confusions,
        "is_weakest": is_multilabel and len(labels) < len(view.results.classes),
        "legend": view.legend(plotted, LONGEST_NAME) if is_multilabel else [],
        "plots": plots,
        "table": _table(view, plotted if is_multilabel else models, labels),
        "findings": _findings(view, models),
        "by_group": None if view.is_brief else audit.calibration_table(view, _MOST_GROUPS),
    }


def _reliability(view: View, models: Sequence[str], label: str | None, title: Cell, across: int) -> Figure:
    x, y = share_axis(_("Stated probability"), across), share_axis(_("Observed share"), across)
    chart = Chart(title, x, y, across)
    chart.line((0, 1), (0, 1), GUIDE)
    for name, curve in view.curves_of(models, "reliability", label).items():
        bins = map(estimate, curve["y"], curve["low"] or curve["y"], curve["high"] or curve["y"])
        chart.series(curve["x"], list(bins), view.looks[name], 4.5)
    return chart.figure(
        _(
            "Reliability plot for {subject}: the observed share against the stated probability.",
            subject=title.text,
        )
    )


def _table(view: View, models: Sequence[str], labels: Sequence[str | None]) -> Table:
    table, lines = Table(), list(product(labels, models))
    table.add_words(_("Model"), 28, (view.model_cell(name) for _label, name in lines))
    for key in (key for key in _METRICS if view.metric(models[0], key, labels[0])):
        values = (value_cell(view, view.metric(name, key, label)) for label, name in lines)
        table.add(metric_title(view.catalogue[key]), 18, values)
    if view.task.has_labels:
        table.divide(view.class_name(label) for label, _name in lines)
    return table


def _findings(view: View, models: Sequence[str]) -> list[str]:
    faults = view.conclusion["calibration"]
    alike = grouped((fault, view.name(name, 45)) for name in models for fault in faults.get(name, ()))
    return [_(_FAULTS[fault], model=joined(names)) for fault, names in alike.items()]

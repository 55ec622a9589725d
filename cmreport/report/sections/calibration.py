"""Whether the probabilities mean what they say."""

from collections.abc import Sequence
from typing import Any

from cmreport.report import figures
from cmreport.report.exhibits import audit, cells
from cmreport.report.exhibits.limits import MOST_MODELS
from cmreport.report.figures import GUIDE, Line, Plot, Points
from cmreport.report.language import _, joined
from cmreport.report.names import LONGEST_NAME, metric_title
from cmreport.report.parts import Cell, Figure, Table, words
from cmreport.report.view import View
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
    models = [name for name in view.leading(MOST_MODELS) if view.curve(name, "reliability", labels[0])]
    is_extra = not any("probabilities" in metric.needs for metric in view.headline)
    if not models or (view.is_brief and is_extra):
        return None
    plotted = [
        name for name in view.leading(2 if is_multilabel else _MOST_PLOTS) if name in models
    ] or models[:1]
    if is_multilabel:
        plots = [_reliability(view, plotted, label, words(view.class_name(label, 40)), 3) for label in labels]
    else:
        plots = [
            _reliability(view, [name], None, view.model_cell(name, limit=45), 3 if len(plotted) > 2 else 2)
            for name in plotted
        ]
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
    marks: list[Line | Points] = [Line((0, 1), (0, 1), GUIDE)]
    for name in models:
        if curve := view.curve(name, "reliability", label):
            x, y = tuple(curve["x"]), tuple(curve["y"])
            low, high = (
                tuple(value if end is None else end for value, end in zip(y, ends or y, strict=True))
                for ends in (curve["low"], curve["high"])
            )
            marks += [Line(x, y, view.looks[name]), Points(x, y, view.looks[name], low, high, size=4.5)]
    plot = Plot(figures.share_axis(across), figures.share_axis(across), tuple(marks), across)
    description = _(
        "Reliability plot for {subject}: the observed share against the stated probability.",
        subject=title.text,
    )
    return Figure(
        title, figures.draw(plot), description, _("Stated probability"), _("Observed share"), across
    )


def _table(view: View, models: Sequence[str], labels: Sequence[str | None]) -> Table:
    metrics = [view.catalogue[key] for key in _METRICS if view.metric(models[0], key, labels[0])]
    table = Table(
        [words(_("Model")), *(Cell(metric_title(each)) for each in metrics)], [28, *[18] * len(metrics)]
    )
    for label in labels:
        table.rows += [] if label is None else [[words(view.class_name(label))]]
        table.rows += [
            [
                view.model_cell(name),
                *(cells.value_cell(view, view.metric(name, each.key, label)) for each in metrics),
            ]
            for name in models
        ]
    return table


def _findings(view: View, models: Sequence[str]) -> list[str]:
    alike: dict[str, list[str]] = {}
    for name in models:
        for fault in view.conclusion["calibration"].get(name, ()):
            alike.setdefault(fault, []).append(view.name(name, 45))
    return [_(_FAULTS[fault], model=joined(names)) for fault, names in alike.items()]

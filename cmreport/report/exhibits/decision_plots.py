"""The plots of the decision section."""

from collections.abc import Sequence

import numpy as np

from cmreport.report import figures
from cmreport.report.figures import GUIDE, THRESHOLD, Axis, Line, Plot, Points
from cmreport.report.language import _
from cmreport.report.names import metric_title
from cmreport.report.parts import Figure, LegendEntry, Look, words
from cmreport.report.view import View
from cmreport.results.plots import Sweep
from cmreport.stats.base import Counts, ratio
from cmreport.stats.metrics.formulas import at_prevalence, expected_cost
from cmreport.stats.metrics.registry import metric_of

_FINDS, _CLEARS, _EVERYONE = Look("#1c2530"), Look("#8a94a1", "dashed"), Look("#aab2bd", "dotted")


def sweep_of(view: View, model: str) -> tuple[Sweep, Counts] | None:
    sweep = next((each for each in view.results.sweeps if each["model"] == model), None)
    if sweep is None:
        return None
    tn, fp, fn, tp = np.array([sweep["tn"], sweep["fp"], sweep["fn"], sweep["tp"]], float)
    return sweep, Counts(tn, fp, fn, tp, view.context)


def against_threshold(view: View, model: str, across: int) -> Figure:
    found = sweep_of(view, model)
    assert found is not None
    x, counts, reported = tuple(found[0]["thresholds"]), found[1], view.models[model]["threshold"]
    marks = [Line(x, tuple(counts.sensitivity), _FINDS), Line(x, tuple(counts.specificity), _CLEARS)]
    legend = [LegendEntry(_("Sensitivity"), _FINDS), LegendEntry(_("Specificity"), _CLEARS)]
    if reported is not None:
        marks.append(Line((reported, reported), (0, 1), THRESHOLD))
        legend.append(LegendEntry(_("threshold"), THRESHOLD))
    plot = Plot(figures.fitted_axis(x[0], x[-1]), figures.share_axis(across), tuple(marks), across)
    description = _("Sensitivity and specificity of {model} against the threshold.", model=view.name(model))
    return Figure(
        view.model_cell(model, limit=45), figures.draw(plot), description, _("Threshold"), "", across, legend
    )


def in_other_settings(view: View, models: Sequence[str]) -> list[Figure]:
    """Predictive values against prevalence, net benefit and cost, as far as the models allow."""
    plots = [
        _predictive_value(view, models, "precision"),
        _predictive_value(view, models, "npv"),
        _net_benefit(view, models),
        _cost(view, models),
    ]
    found = [each for each in plots if each]
    across = 3 if len(found) == 3 else 2
    return [
        Figure(
            words(title),
            figures.draw(Plot(x, y, tuple(marks), across)),
            _("{plot}, for each model, against {x}.", plot=title, x=x_title),
            x_title,
            "",
            across,
            legend,
        )
        for title, x_title, x, y, marks, legend in found
    ]


_Spec = tuple[str, str, Axis, Axis, list[Line | Points], list[LegendEntry]]


def _predictive_value(view: View, models: Sequence[str], key: str) -> _Spec | None:
    """On a logarithmic scale of prevalence, since screening happens where it is low."""
    marks: list[Line | Points] = []
    own = view.context.target_prevalence or view.value(view.focus, "prevalence") or 0.5
    lowest = min(-3, int(np.floor(np.log10(own))))
    places = np.append(np.linspace(lowest, -0.3, 40), np.log10(np.linspace(0.55, 0.999, 16)))
    shown = []
    for name in models:
        in_use = at_prevalence(view.counts(name), np.append(10**places, own))
        values = (
            ratio(in_use.tp, in_use.predicted_positives)
            if key == "precision"
            else ratio(in_use.tn, in_use.predicted_negatives)
        )
        if not np.isnan(values).any():
            marks += [
                Line(tuple(places), tuple(values[:-1]), view.looks[name]),
                Points((float(np.log10(own)),), (values[-1],), view.looks[name]),
            ]
            shown.append(name)
    x = figures.axis(
        lowest, 0, range(0, lowest - 1, -1 if lowest > -5 else -2), lambda power: f"{100 * 10.0**power:g}%"
    )
    return (
        (
            metric_title(view.catalogue[key]),
            _("Prevalence"),
            x,
            figures.share_axis(3),
            marks,
            view.legend(shown),
        )
        if marks
        else None
    )


def _net_benefit(view: View, models: Sequence[str]) -> _Spec | None:
    curves = {name: curve for name in models if (curve := view.curve(name, "net_benefit"))}
    if not curves:
        return None
    prevalence = view.context.target_prevalence or view.value(view.focus, "prevalence") or 0.5
    chance = np.linspace(0, 0.99, 100)
    everyone = np.maximum(prevalence - (1 - prevalence) * chance / (1 - chance), -prevalence)
    marks: list[Line | Points] = [
        Line((0, 1), (0, 0), GUIDE),
        Line(tuple(chance), tuple(everyone), _EVERYONE),
    ]
    marks += [
        Line(tuple(curve["x"]), tuple(np.maximum(curve["y"], -prevalence)), view.looks[name])
        for name, curve in curves.items()
    ]
    legend = [*view.legend(curves), LegendEntry(_("flag every case"), _EVERYONE)]
    y = figures.fitted_axis(-0.15 * prevalence, 1.05 * prevalence)
    return _("Net benefit"), _("Threshold probability"), figures.share_axis(3), y, marks, legend


def _cost(view: View, models: Sequence[str]) -> _Spec | None:
    """Cost against the threshold, for the models whose scores are of the same kind as the focus's."""
    sweeps = {name: found for name in models if (found := sweep_of(view, name))}
    if view.context.costs is None or not sweeps:
        return None
    kind = view.models[view.focus if view.focus in sweeps else next(iter(sweeps))]["score_type"]
    lines = {
        name: Line(tuple(sweep["thresholds"]), tuple(expected_cost(counts)), view.looks[name])
        for name, (sweep, counts) in sweeps.items()
        if view.models[name]["score_type"] == kind
    }
    marks: list[Line | Points] = list(lines.values())
    for name in lines:
        threshold, cost = view.models[name]["threshold"], view.value(name, "expected_cost")
        marks += (
            [Points((threshold,), (cost,), view.looks[name])]
            if threshold is not None and cost is not None
            else []
        )
    x = figures.fitted_axis(
        min(line.x[0] for line in lines.values()), max(line.x[-1] for line in lines.values())
    )
    # The cost of flagging nothing can dwarf the rest, so the top is cut at a few times the reported costs.
    highest = max(max(line.y) for line in lines.values())
    reported = max(view.value(name, "expected_cost") or 0 for name in lines)
    y = figures.fitted_axis(0, min(highest, 4 * reported or highest) * 1.05)
    return metric_title(metric_of("expected_cost")), _("Threshold"), x, y, marks, view.legend(lines)

"""The plots of the decision section."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cmreport.report.drawing import GUIDE
from cmreport.report.figures import OF_CLASSES, THRESHOLD, Chart, axis, fitted_axis, share_axis
from cmreport.report.language import _
from cmreport.report.names import metric_title
from cmreport.report.parts import Figure, Look
from cmreport.report.view import SHORT_NAME, View
from cmreport.stats.base import ratio
from cmreport.stats.metrics.formulas import at_prevalence, expected_cost
from cmreport.stats.metrics.registry import metric_of

_EVERYONE = Look("#aab2bd", "dotted")


def against_threshold(view: View, model: str, across: int) -> Figure:
    thresholds, counts = view.sweeps[model]["thresholds"], view.counts_at(view.sweeps[model])
    x = fitted_axis(thresholds[0], thresholds[-1], _("Threshold"))
    chart = Chart(view.model_cell(model, SHORT_NAME), x, share_axis("", across), across)
    chart.line(thresholds, counts.sensitivity, OF_CLASSES[0], _("Sensitivity"))
    chart.line(thresholds, counts.specificity, OF_CLASSES[1], _("Specificity"))
    if (reported := view.models[model]["threshold"]) is not None:
        chart.upright(reported, THRESHOLD, _("threshold"))
    return chart.figure(
        _("Sensitivity and specificity of {model} against the threshold.", model=view.name(model))
    )


def in_other_settings(view: View, models: Sequence[str]) -> list[Figure]:
    """Predictive values against prevalence, net benefit and cost, as far as the models allow."""
    prevalence = view.context.target_prevalence or view.value(view.focus, "prevalence") or 0.5
    charts = [_predictive_value(view, models, prevalence, key) for key in ("precision", "npv")]
    found = list(filter(None, [*charts, _net_benefit(view, models, prevalence), _cost(view, models)]))
    return [replace(chart, across=3 if len(found) == 3 else 2).figure() for chart in found]


def _predictive_value(view: View, models: Sequence[str], prevalence: float, key: str) -> Chart | None:
    """On a logarithmic scale of prevalence, since screening happens where it is low."""
    lowest = min(-3, int(np.floor(np.log10(prevalence))))
    places = np.append(np.linspace(lowest, -0.3, 40), np.log10(np.linspace(0.55, 0.999, 16)))
    powers = range(0, lowest - 1, -1 if lowest > -5 else -2)
    x = axis(lowest, 0, powers, lambda power: f"{100 * 10.0**power:g}%", _("Prevalence"))
    chart = Chart(metric_title(view.catalogue[key]), x, share_axis("", 3))
    for name in models:
        in_use = at_prevalence(view.counts(name), np.append(10**places, prevalence))
        right, wrong = (in_use.tp, in_use.fp) if key == "precision" else (in_use.tn, in_use.fn)
        values = ratio(right, right + wrong)
        if not np.isnan(values).any():
            chart.line(places, values[:-1], view.looks[name], view.name(name, SHORT_NAME))
            chart.points([np.log10(prevalence)], values[-1:], view.looks[name])
    return chart if chart.marks else None


def _net_benefit(view: View, models: Sequence[str], prevalence: float) -> Chart | None:
    curves = view.curves_of(models, "net_benefit")
    x, y = share_axis(_("Threshold probability"), 3), fitted_axis(-0.15 * prevalence, 1.05 * prevalence)
    chart = Chart(_("Net benefit"), x, y, legend=view.legend(curves))
    chart.level(0, GUIDE)
    chance = np.linspace(0, 0.99, 100)
    everyone = prevalence - (1 - prevalence) * chance / (1 - chance)
    chart.line(chance, np.maximum(everyone, -prevalence), _EVERYONE, _("flag every case"))
    for name, curve in curves.items():
        chart.line(curve["x"], np.maximum(curve["y"], -prevalence), view.looks[name])
    return chart if curves else None


def _cost(view: View, models: Sequence[str]) -> Chart | None:
    """Cost against the threshold, for the models whose scores are of the same kind as the focus's."""
    scored = [name for name in models if name in view.sweeps]
    if view.context.costs is None or not scored:
        return None
    kind = view.models[view.focus if view.focus in scored else scored[0]]["score_type"]
    sweeps = {name: view.sweeps[name] for name in scored if view.models[name]["score_type"] == kind}
    costs = {name: expected_cost(view.counts_at(sweep)) for name, sweep in sweeps.items()}
    thresholds = [each for sweep in sweeps.values() for each in sweep["thresholds"]]
    # The cost of flagging nothing can dwarf the rest, so the top is cut at a few times the reported costs.
    highest = max(map(max, costs.values()))
    reported = max(view.value(name, "expected_cost") or 0 for name in sweeps)
    x = fitted_axis(min(thresholds), max(thresholds), _("Threshold"))
    y = fitted_axis(0, min(highest, 4 * reported or highest) * 1.05)
    chart = Chart(metric_title(metric_of("expected_cost")), x, y, legend=view.legend(sweeps))
    for name, sweep in sweeps.items():
        chart.line(sweep["thresholds"], costs[name], view.looks[name])
    for name in sweeps:
        threshold, cost = view.models[name]["threshold"], view.value(name, "expected_cost")
        if threshold is not None and cost is not None:
            chart.points([threshold], [cost], view.looks[name])
    return chart

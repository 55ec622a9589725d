"""The operating point: what it means in counts, and what other thresholds would do."""

from dataclasses import replace
from typing import Any

from cmreport.report import numbers
from cmreport.report.exhibits import decision_plots
from cmreport.report.exhibits.cells import metrics_by_model, number_cell
from cmreport.report.exhibits.limits import MOST_MODELS, cut_table, more_models_note
from cmreport.report.exhibits.slider import slider
from cmreport.report.figures import side_by_side
from cmreport.report.language import _
from cmreport.report.names import metric_title
from cmreport.report.parts import Table
from cmreport.report.view import View
from cmreport.report.wording.operating_point import best_for, has_both_classes, in_words
from cmreport.report.wording.values import value_texts
from cmreport.results.conclusion import STRICT_TARGET
from cmreport.results.plots import OperatingPoint

_MODELS_IN_WORDS, _MOST_COSTS = 6, 20


def build(view: View) -> dict[str, Any] | None:
    has_costs, prevalence = view.results.costs is not None, view.context.target_prevalence
    if view.task.has_classes:
        return (
            {"is_binary": False, "costs": _cost_table(view), "in_use": _in_use(view)} if has_costs else None
        )
    models = [name for name in view.leading(_MODELS_IN_WORDS) if has_both_classes(view, name)]
    is_stated = prevalence is not None or has_costs or any(view.models[name]["tuned_on"] for name in models)
    if not models or (view.is_brief and not is_stated):
        return None
    essentials = {
        "is_binary": True,
        "target_prevalence": None if prevalence is None else numbers.exact_percent(prevalence),
        "in_words": [in_words(view, name) for name in models],
        "notes": more_models_note(len(view.models) - len(view.leading(_MODELS_IN_WORDS))),
        "costs": _cost_table(view),
        "in_use": _in_use(view),
    }
    if view.is_brief:
        return essentials
    can_move = {point["model"] for point in view.results.operating_points}
    scored = view.leading(3, among=can_move)
    return essentials | {
        "suits": [best_for(view, each) for each in view.conclusion["suited"]],
        "thresholds": [_threshold_table(view, name, view.on_screen or len(scored) == 1) for name in scored],
        "threshold_notes": more_models_note(len(can_move) - len(scored)),
        "sweeps": [decision_plots.against_threshold(view, name, side_by_side(scored)) for name in scored],
        "has_net_benefit": any(view.curve(name, "net_benefit") for name in models),
        "plots": decision_plots.in_other_settings(view, models),
        "slider": slider(view, models) if view.on_screen else None,
    }


def _cost_table(view: View) -> Table:
    table, costs = cut_table(sorted(view.results.costs or [], key=lambda each: -each["cost"]), _MOST_COSTS)
    table.add_words(_("Actual"), 40, (view.class_name(each["truth"]) for each in costs))
    table.add_words(_("Predicted"), 40, (view.class_name(each["prediction"]) for each in costs))
    table.add(_("Cost"), 20, (numbers.exact(each["cost"]) for each in costs))
    if not (table.notes or view.task.has_positive):
        table.notes = [_("Any other error costs 1, and a right answer 0.")]
    return table


def _in_use(view: View) -> Table | None:
    table = metrics_by_model(view, view.leading(MOST_MODELS), view.metrics_in_use, 24, one_line=True)
    table.notes = more_models_note(len(view.models) - len(table.rows))
    return table if view.metrics_in_use else None


def _rule(view: View, point: OperatingPoint) -> str:
    if point["target"] is None:
        return _("Best Youden’s J") if point["rule"] == "youden" else _("Least cost")
    if point["target"] == 1:
        return _("No misses") if point["rule"] == "sensitivity" else _("No false alarms")
    metric, target = metric_title(view.catalogue[point["rule"]]), numbers.exact_percent(point["target"])
    return _("{metric} at least {target}", metric=metric, target=target)


def _threshold_table(view: View, model: str, has_all_rules: bool) -> Table:
    """The reported threshold in bold, then those that the usual rules would choose."""
    points = view.operating_points(model)
    points = [each for each in points if has_all_rules or each["target"] in (None, 0.95, STRICT_TARGET)]
    thresholds = [view.models[model]["threshold"], *(point["threshold"] for point in points)]
    counts = [view.counts(model), *map(view.counts_at, points)]
    table = Table(view.model_cell(model))
    table.add_words(_("Rule"), 28, [_("As reported"), *(_rule(view, point) for point in points)])
    table.add(_("Threshold"), 12, (number_cell(numbers.threshold, each) for each in thresholds))
    table.add(_("Missed"), 12, (numbers.count(float(each.fn)) for each in counts))
    table.add(_("False alarms"), 12, (numbers.count(float(each.fp)) for each in counts))
    precision = "precision_at_prevalence" if view.context.target_prevalence else "precision"
    cost = [] if view.context.costs is None else ["expected_cost"]
    for key in ("sensitivity", "specificity", precision, *cost):
        metric = view.catalogue[key]
        table.add(metric_title(metric), 12, (text for each in counts for text in value_texts(metric, each)))
    table.rows[0] = [replace(cell, kind=f"{cell.kind} strong".strip()) for cell in table.rows[0]]
    return table

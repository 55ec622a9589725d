"""The operating point: what it means in counts, and what other thresholds would do."""

from typing import Any

from cmreport.report import numbers
from cmreport.report.exhibits import cells, decision_plots
from cmreport.report.exhibits.limits import MOST_MODELS, more_models_note, more_rows_note
from cmreport.report.exhibits.slider import slider
from cmreport.report.language import _
from cmreport.report.names import metric_title
from cmreport.report.parts import Cell, Table, words
from cmreport.report.view import View
from cmreport.report.wording.operating_point import best_for, has_both_classes, in_words
from cmreport.results.conclusion import STRICT_TARGET
from cmreport.results.plots import OperatingPoint
from cmreport.stats.base import Counts
from cmreport.stats.metrics.formulas import at_prevalence, expected_cost
from cmreport.stats.metrics.registry import metric_of

_MODELS_IN_WORDS, _MOST_COSTS = 6, 20


def build(view: View) -> dict[str, Any] | None:
    models = view.leading(_MODELS_IN_WORDS)
    if view.task.has_classes:
        return (
            {"is_binary": False, "costs": _cost_table(view), "in_use": _in_use(view)}
            if view.results.costs is not None
            else None
        )
    models = [name for name in models if has_both_classes(view, name)]
    if not models:
        return None
    prevalence = view.context.target_prevalence
    is_stated = (
        prevalence is not None
        or view.results.costs is not None
        or any(view.models[name]["tuned_on"] for name in models)
    )
    if view.is_brief and not is_stated:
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
        "thresholds": [
            _threshold_table(view, name, has_all_rules=view.on_screen or len(scored) == 1) for name in scored
        ],
        "threshold_notes": more_models_note(len(can_move) - len(scored)),
        "sweeps": [
            decision_plots.against_threshold(view, name, 3 if len(scored) > 2 else 2) for name in scored
        ],
        "has_net_benefit": any(view.curve(name, "net_benefit") for name in models),
        "plots": decision_plots.in_other_settings(view, models),
        "slider": slider(view, models) if view.on_screen else None,
    }


def _cost_table(view: View) -> Table | None:
    costs = view.results.costs
    if not costs:
        return None
    table = Table(
        [words(_("Actual")), words(_("Predicted")), Cell(_("Cost"))],
        [40, 40, 20],
        notes=more_rows_note(len(costs) - _MOST_COSTS)
        or ([] if view.task.has_positive else [_("Any other error costs 1, and a right answer 0.")]),
    )
    for each in sorted(costs, key=lambda each: -each["cost"])[:_MOST_COSTS]:
        table.rows.append(
            [
                words(view.class_name(each["truth"])),
                words(view.class_name(each["prediction"])),
                Cell(numbers.exact(each["cost"])),
            ]
        )
    return table


def _in_use(view: View) -> Table | None:
    metrics = view.metrics_in_use
    table = Table(
        [words(_("Model")), *(Cell(metric_title(each)) for each in metrics)], [28, *[24] * len(metrics)]
    )
    for name in view.leading(MOST_MODELS):
        table.rows.append(
            [
                view.model_cell(name),
                *(cells.value_cell(view, view.metric(name, each.key), one_line=True) for each in metrics),
            ]
        )
    table.notes = more_models_note(len(view.models) - len(table.rows))
    return table if metrics else None


def _rule(view: View, point: OperatingPoint) -> str:
    if point["target"] is None:
        return _("Best Youden’s J") if point["rule"] == "youden" else _("Least cost")
    if point["target"] == 1:
        return _("No misses") if point["rule"] == "sensitivity" else _("No false alarms")
    return _(
        "{metric} at least {target}",
        metric=metric_title(view.catalogue[point["rule"]]),
        target=numbers.exact_percent(point["target"]),
    )


def _threshold_table(view: View, model: str, has_all_rules: bool) -> Table:
    has_costs, prevalence = view.context.costs is not None, view.context.target_prevalence
    titles = [_("Threshold"), _("Missed"), _("False alarms"), _("Sensitivity"), _("Specificity")]
    titles += [
        metric_title(view.catalogue["precision_at_prevalence" if prevalence else "precision"]),
        *([metric_title(metric_of("expected_cost"))] if has_costs else []),
    ]
    table = Table(
        [words(_("Rule")), *map(Cell, titles)], [28, *[12] * len(titles)], caption=view.model_cell(model)
    )

    def row(rule: Cell, threshold: float | None, counts: Counts) -> list[Cell]:
        in_use = counts if prevalence is None else at_prevalence(counts, prevalence)
        texts = [
            cells.NOTHING if threshold is None else numbers.threshold(threshold),
            numbers.count(float(counts.fn)),
            numbers.count(float(counts.fp)),
        ]
        texts += [numbers.percent(float(counts.sensitivity)), numbers.percent(float(counts.specificity))]
        texts += [
            numbers.percent(float(in_use.tp / in_use.predicted_positives))
            if in_use.predicted_positives
            else _("undefined")
        ]
        texts += (
            [numbers.value(metric_of("expected_cost"), float(expected_cost(counts)))] if has_costs else []
        )
        return [rule, *(Cell(text, kind=rule.kind.removeprefix("words").strip()) for text in texts)]

    reported = words(_("As reported"), kind="strong")
    table.rows.append(row(reported, view.models[model]["threshold"], view.counts(model)))
    for point in view.results.operating_points:
        if point["model"] == model and (has_all_rules or point["target"] in (None, 0.95, STRICT_TARGET)):
            table.rows.append(row(words(_rule(view, point)), point["threshold"], view.counts_at(point)))
    return table

"""Every metric by model, and the main ones by class."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from cmreport.report.exhibits.cells import class_cell, count_cell, metrics_by_model, value_cell
from cmreport.report.exhibits.limits import MOST_MODELS, classes_to_list, more_models_note
from cmreport.report.language import _
from cmreport.report.names import LONGEST_NAME, metric_title
from cmreport.report.parts import Table, chunks, words
from cmreport.report.view import View
from cmreport.report.wording.values import decimals_for_values
from cmreport.results.tables import grouped
from cmreport.stats.metrics.declaration import Metric

_CLASS_METRICS = ("sensitivity", "specificity", "precision", "f1", "auc")
_MODELS_PER_TABLE = 4


def build(view: View) -> dict[str, Any] | None:
    if view.is_brief:
        return _essentials(view)
    models = view.leading(MOST_MODELS)
    by_class = view.leading(6) if _has_classes(view) else []
    return {
        "is_extra": not _has_classes(view) and view.page_one.has_whole_headline,
        "everyone": _by_model(view) if len(models) < len(view.models) else None,
        "overall": [_overall(view, run) for run in chunks(models, _MODELS_PER_TABLE)],
        "by_class": [_by_class(view, name, len(by_class)) for name in by_class],
        "notes": more_models_note(len(view.models) - len(by_class or models)),
    }


def _essentials(view: View) -> dict[str, Any] | None:
    """The headline metrics that page 1 has no room for, and the leading model's classes."""
    is_many, is_cut = len(view.models) > _MODELS_PER_TABLE, not view.page_one.has_whole_headline
    parts = {
        "everyone": _by_model(view) if is_cut and is_many else None,
        "overall": [_overall(view, view.leading(_MODELS_PER_TABLE))] if is_cut and not is_many else [],
        "by_class": [_by_class(view, view.focus, 1)] if _has_classes(view) else [],
        "notes": [],
    }
    return parts if any(parts.values()) else None


def _has_classes(view: View) -> bool:
    return view.task.has_classes and view.task.has_matrix


def _heading(metric: Metric) -> str:
    if metric.average:
        return {
            "macro": _("Mean over the classes"),
            "weighted": _("Mean by class size"),
            "micro": _("All classes pooled"),
        }[metric.average]
    if metric.uses_scores:
        return _("From the scores")
    return _("From the answers") if "prediction" in metric.needs or not metric.is_of_values else _("Measures")


def _overall(view: View, models: Sequence[str]) -> Table:
    listed = view.headline if view.is_brief else view.overall_metrics
    listed = sorted(listed, key=lambda each: (bool(each.average), not each.average and each.uses_scores))
    kinds = grouped((_heading(metric), metric) for metric in listed)
    table, metrics = Table(), list(chain(*kinds.values()))
    table.add_words(_("Metric"), 28, map(metric_title, metrics))
    if len(models) <= 2:
        table.add(words(""), 30, (_((each.averages or each).hint) for each in metrics), "words faint minor")
    extras = {metric.key: decimals_for_values(view, metric) for metric in metrics}
    for name in models:
        values = (value_cell(view, view.metric(name, key), extras[key], one_line=True) for key in extras)
        table.add(view.model_heading(name, LONGEST_NAME), 23, values)
    if len(kinds) > 1:
        table.divide(map(_heading, metrics))
    return table


def _by_model(view: View) -> Table:
    return replace(metrics_by_model(view, view.ranked, view.headline[:6], 13), sortable=True)


def _by_class(view: View, model: str, tables: int) -> Table:
    labels, notes = classes_to_list(view, [model], tables)
    table, sizes = Table(view.model_cell(model), notes, sortable=True), view.cases_by_class(model)
    table.add_words(view.class_title, 24, (class_cell(view, model, label) for label in labels))
    if tables > 1 and not view.on_screen:  # A header is repeated on each page, and a caption is not.
        table.header[0].aside = view.name(model, 30)
    table.add(view.size_title, 8, (count_cell(sizes[label]) for label in labels))
    for key in (key for key in _CLASS_METRICS if view.metric(model, key, labels[0])):
        values = (value_cell(view, view.metric(model, key, label)) for label in labels)
        table.add(metric_title(view.catalogue[key]), 14, values)
    return table

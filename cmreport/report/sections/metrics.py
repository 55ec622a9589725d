"""Every metric by model, and the main ones by class."""

from collections.abc import Sequence
from typing import Any

from cmreport.report import numbers
from cmreport.report.exhibits import case_lists, cells
from cmreport.report.exhibits.limits import MOST_MODELS, classes_to_list, more_models_note
from cmreport.report.language import _
from cmreport.report.names import metric_title
from cmreport.report.parts import Cell, Table, chunks, words
from cmreport.report.view import View
from cmreport.report.wording.values import decimals_for_values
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
    is_wide = len(models) <= 2
    header = [
        words(_("Metric")),
        *([words("")] if is_wide else []),
        *(view.model_cell(name, kind="") for name in models),
    ]
    table = Table(header, [28, *([30] if is_wide else []), *[23] * len(models)])
    kinds: dict[str, list[Metric]] = {}
    for metric in sorted(
        view.headline if view.is_brief else view.overall_metrics,
        key=lambda each: (bool(each.average), not each.average and each.uses_scores),
    ):
        kinds.setdefault(_heading(metric), []).append(metric)
    for heading, metrics in kinds.items():
        table.rows += [[words(heading)]] if len(kinds) > 1 else []
        for metric in metrics:
            extra, hint = decimals_for_values(view, metric), _((metric.averages or metric).hint)
            values = [
                cells.value_cell(view, view.metric(name, metric.key), extra, one_line=True) for name in models
            ]
            table.rows.append(
                [
                    words(metric_title(metric)),
                    *([words(hint, kind="faint minor")] if is_wide else []),
                    *values,
                ]
            )
    return table


def _by_model(view: View) -> Table:
    metrics = view.headline[:6]
    table = Table(
        [words(_("Model")), *(Cell(metric_title(each)) for each in metrics)],
        [28, *[13] * len(metrics)],
        sortable=True,
    )
    for name in view.ranked:
        table.rows.append(
            [
                view.model_cell(name),
                *(cells.value_cell(view, view.metric(name, each.key)) for each in metrics),
            ]
        )
    return table


def _by_class(view: View, model: str, tables: int) -> Table:
    labels, notes = classes_to_list(view, [model], tables)
    metrics = [view.catalogue[key] for key in _CLASS_METRICS if view.metric(model, key, labels[0])]
    header = [words(view.class_title), Cell(view.size_title)]
    header += [Cell(metric_title(metric)) for metric in metrics]
    # A header is repeated on each page, and a caption is not.
    header[0].aside = view.name(model, 30) if tables > 1 and not view.on_screen else ""
    table = Table(
        header, [24, 8, *[14] * len(metrics)], caption=view.model_cell(model), notes=notes, sortable=True
    )
    sizes = view.cases_by_class(model)
    for label in labels:
        values = [cells.value_cell(view, view.metric(model, metric.key, label)) for metric in metrics]
        title = Cell(view.class_name(label), kind="words", opens=case_lists.of_class(view, model, label))
        table.rows.append([title, Cell(numbers.count(sizes[label]), order=sizes[label]), *values])
    return table

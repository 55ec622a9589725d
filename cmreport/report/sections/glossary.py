"""Each metric's meaning and formula, worked with this report's own counts."""

import re
from dataclasses import replace
from math import isfinite
from typing import Any

import numpy as np

from cmreport.report import numbers
from cmreport.report.language import _, current, plain
from cmreport.report.names import metric_title, with_parameter
from cmreport.report.parts import Cell, Table, words
from cmreport.report.view import View
from cmreport.report.wording import codes
from cmreport.stats.base import Counts
from cmreport.stats.metrics.declaration import AVERAGES, Metric

_SYMBOL = re.compile(r"(?<![\w])(TP|FN|FP|TN|N|π)(?!\w)")
_OVER_CLASSES = {
    "accuracy": "ΣTP / N",
    "error_rate": "1 − ΣTP / N",
    "balanced_accuracy": "Σ(TP / (TP + FN)) / K",
    "mcc": "Σ(TP × TN − FP × FN) / √(Σ((TP + FN) × (TN + FP)) × Σ((TP + FP) × (TN + FN)))",
    "kappa": "Σ(TP × TN − FP × FN) / Σ((TP + FN) × (TN + FN))",
}
"""The formulas of a multiclass task's overall values."""


def build(view: View) -> dict[str, Any]:
    has_counts = _has_counts(view)
    label = (
        view.class_sizes(view.focus).most_common(1)[0][0] if has_counts and view.task.has_classes else None
    )
    counts = view.counts(view.focus, label) if has_counts else None
    metrics = view.overall_metrics
    table, listed = Table(), list(dict.fromkeys(each.averages or each for each in metrics))
    table.add_words(_("Metric"), 22, (words(metric_title(each), _(each.also_called)) for each in listed))
    table.add(words(_("Meaning")), 38, (with_parameter(each, each.meaning) for each in listed), "words minor")
    formulas = (
        Cell(_formula(view, each), note=_worked(view, each, label), kind="formula") for each in listed
    )
    table.add(_("Formula"), 40, formulas, "formula")
    averages = {metric.average for metric in metrics}
    names = {"macro": _("Macro average"), "weighted": _("Weighted average"), "micro": _("Micro average")}
    model = view.models[view.focus]
    return {
        "model": view.name(view.focus),
        "label": view.class_name(label or view.results.positive),
        "is_binary": view.task.has_positive,
        "counts": counts
        and {name: numbers.count(float(getattr(counts, name))) for name in ("tp", "fn", "fp", "tn", "n")},
        "is_pooled": _is_pooled(view),
        "has_missing": not view.task.has_confusions and (view.value(view.focus, "coverage") or 1) < 1,
        "has_sums": any(_is_over_classes(view, metric) for metric in metrics),
        "is_missing_a_class": view.has_missing_answers(view.focus),
        "has_order": any("order" in metric.needs for metric in metrics),
        "table": table,
        "averages": [
            (names[kind], _(meaning)) for kind, (_hint, meaning) in AVERAGES.items() if kind in averages
        ],
        "covers_repeats": "folds" in model or model.get("repeat_kind") in ("retrained", "readers"),
        "has_comparisons": bool(view.results.pairs),
        "level": numbers.exact_percent(view.results.level),
    }


def _has_counts(view: View) -> bool:
    return view.task.has_matrix and view.task.has_negatives


def _is_over_classes(view: View, metric: Metric) -> bool:
    """Whether its value is of the whole matrix, so that the metric's 2×2 formula does not give it."""
    is_of_counts = metric.per_class is not None and bool(_SYMBOL.search(metric.formula))
    has_classes = view.task.has_classes and view.task.has_matrix
    return is_of_counts and has_classes and view.metric(view.focus, metric.key) is not None


def _formula(view: View, metric: Metric) -> str:
    if not _has_counts(view) and _SYMBOL.search(metric.formula):
        return metric.formula if view.task.has_matrix and "TN" not in metric.formula else ""
    return _OVER_CLASSES.get(metric.key, "") if _is_over_classes(view, metric) else metric.formula


def _is_pooled(view: View) -> bool:
    return "folds" in view.models[view.focus] or "repeat_kind" in view.models[view.focus]


def _counts_as_read(view: View, metric: Metric, label: str | None) -> Counts:
    """The four counts, with each missing answer in the cell where this metric counts it."""
    counts = view.counts(view.focus, label)
    key = {"missing_as_negative": "precision", "missing_as_positive": "npv"}.get(metric.reads)
    row = view.metric(view.focus, key, label) if key else None
    if row is None or row["numerator"] is None or row["denominator"] is None:
        return counts
    wrong = np.asarray(row["denominator"] - row["numerator"])
    if key == "precision":
        return replace(counts, fp=wrong, tn=counts.negatives - wrong)
    return replace(counts, fn=wrong, tp=counts.positives - wrong, tn=np.asarray(row["numerator"]))


def _worked(view: View, metric: Metric, label: str | None) -> str:
    """A formula of the four counts is worked for one class. Any other shows only its result."""
    is_of_one_class = (
        _has_counts(view) and _SYMBOL.search(metric.formula) and not _is_over_classes(view, metric)
    )
    estimator = metric.per_class if is_of_one_class else None
    overall = None if estimator else view.metric(view.focus, metric.key)
    row = overall or view.metric(view.focus, metric.key, label)
    if row is None:
        return ""
    if row["value"] is None:
        return _("undefined: {reason}", reason=codes.reason(row["undefined"]))
    if estimator and estimator.count_formula:
        counts = _counts_as_read(view, metric, label)
        value = float(estimator.count_formula(counts)) if _is_pooled(view) else row["value"]
        symbols = {
            name: f"{round(float(getattr(counts, name.lower())), 3):,.15g}"
            for name in ("TP", "FN", "FP", "TN", "N")
        }
        symbols["π"] = f"{view.context.target_prevalence or 0:g}"
        filled = current().local_number(_SYMBOL.sub(lambda symbol: symbols[symbol[0]], metric.formula))
        return f"{filled} = {plain(numbers.value(metric, value))}" if isfinite(value) else filled
    result = plain(numbers.value(metric, row["value"]))
    if row["numerator"] is not None and row["denominator"] is not None and not _is_pooled(view):
        return f"{plain(numbers.fraction(row['numerator'], row['denominator']))} = {result}"
    return f"= {result}" if _formula(view, metric) else result

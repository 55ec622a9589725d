"""Each metric's meaning and formula, worked with this report's own counts."""

import re
from typing import Any

from cmreport.report import numbers
from cmreport.report.language import _, current, plain
from cmreport.report.parts import Cell, Table, words
from cmreport.report.view import View, metric_title
from cmreport.report.wording import codes
from cmreport.stats.metric import AVERAGES, Metric

_SYMBOL = re.compile(r"(?<![\w])(TP|FN|FP|TN|N|π)(?!\w)")


def build(view: View) -> dict[str, Any]:
    label = None if view.is_binary else view.class_sizes(view.focus).most_common(1)[0][0]
    counts = view.counts(view.focus, label)
    symbols = {
        name: f"{float(getattr(counts, name.lower())):,.10g}" for name in ("TP", "FN", "FP", "TN", "N")
    }
    symbols["π"] = f"{view.setting.target_prevalence or 0:g}"
    table = Table([words(_("Metric")), words(_("Meaning")), Cell(_("Formula"), kind="formula")], [22, 38, 40])
    for metric in dict.fromkeys(each.averages or each for each in view.overall_metrics):
        formula = Cell(metric.formula, note=_worked(view, metric, label, symbols), kind="formula")
        table.rows.append(
            [
                words(metric_title(metric), _(metric.also_called)),
                words(_(metric.meaning), kind="minor"),
                formula,
            ]
        )
    has_averages = any(metric.average for metric in view.overall_metrics)
    names = {"macro": _("Macro average"), "weighted": _("Weighted average"), "micro": _("Micro average")}
    return {
        "model": view.name(view.focus),
        "label": view.class_name(label or view.results.positive),
        "is_binary": view.is_binary,
        "counts": {
            name: numbers.count(float(getattr(counts, name))) for name in ("tp", "fn", "fp", "tn", "n")
        },
        "table": table,
        "averages": [
            (names[kind], _(meaning)) for kind, (_hint, meaning) in AVERAGES.items() if has_averages
        ],
        "has_comparisons": bool(view.results.pairs),
        "level": numbers.exact_percent(view.results.level),
    }


def _worked(view: View, metric: Metric, label: str | None, symbols: dict[str, str]) -> str:
    """A formula of the four counts is worked for one class. Any other shows only its result."""
    is_of_counts = bool(_SYMBOL.search(metric.formula)) and metric.per_class is not None
    row = (None if is_of_counts else view.metric(view.focus, metric.key)) or view.metric(
        view.focus, metric.key, label
    )
    if row is None:
        return ""
    if row["value"] is None:
        return _("undefined: {reason}", reason=codes.reason(row["undefined"]))
    result = plain(numbers.value(metric, row["value"]))
    if is_of_counts:
        return (
            f"{current().figures(_SYMBOL.sub(lambda symbol: symbols[symbol[0]], metric.formula))} = {result}"
        )
    if row["numerator"] is not None and row["denominator"] is not None:
        return f"{plain(numbers.fraction(row['numerator'], row['denominator']))} = {result}"
    return f"= {result}"

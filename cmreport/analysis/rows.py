"""One model's cells and metrics as rows of Results."""

from collections.abc import Iterator
from math import isfinite
from typing import Any

import numpy as np

from cmreport.analysis.models.measured import MeasuredModel, as_group
from cmreport.results.rows import CellRow, Cost, GroupSize, MetricRow, Number
from cmreport.stats.base import MISSING, Array, MetricContext
from cmreport.stats.design import Design
from cmreport.tasks.base import RunContext


def finite(value: float) -> float | None:
    return float(value) if isfinite(value) else None


def finite_list(values: Array) -> list[Any]:
    return list(np.where(np.isfinite(values), values, None).tolist())  # type: ignore[call-overload]


def amount(value: float) -> Number:
    """A number of cases, which is whole unless they have sampling weights."""
    return int(value) if float(value).is_integer() else float(value)


def class_name(context: MetricContext, code: int | None) -> str | None:
    return None if code is None else context.classes[code]


def metric_rows(model: MeasuredModel, least_size: int) -> Iterator[MetricRow]:
    name, classes = model.name, model.context.classes
    for key in model.samples:
        group = as_group(key)
        for (metric, code), estimate in model.estimates(key).items():
            value, low, high, method, undefined, no_interval, numerator, denominator, _ = estimate
            is_share = isfinite(denominator)
            row: MetricRow = {
                "model": name,
                "metric": metric,
                "class": None if code is None else classes[code],
                "group": group,
                "value": finite(value),
                "low": finite(low),
                "high": finite(high),
                "numerator": amount(numerator) if is_share else None,
                "denominator": amount(denominator) if is_share else None,
                "method": method,
                "undefined": undefined,
                "no_interval": no_interval,
                "small": model.is_small(key, estimate, least_size),
            }
            if key is None and code is None and method == "obuchowski_rockette":
                row["retraining_share"] = model.measurements(key).variances[metric, code].retraining_share
            yield row


def cost_rows(context: RunContext) -> list[Cost] | None:
    """The costs that the config lists."""
    if context.costs is None:
        return None
    labels = ("0", "1") if context.task.has_labels else context.classes
    if context.task.has_positive and context.positive == 0:
        labels = labels[::-1]
    return [
        {"truth": labels[truth], "prediction": labels[answer], "cost": cost}
        for (truth, answer), cost in context.costs.items()
    ]


def group_sizes(model: MeasuredModel) -> Iterator[GroupSize]:
    for key in model.members:
        yield {"model": model.name, "group": key.named, "cases": model.size(key)}


def cell_rows(model: MeasuredModel) -> Iterator[CellRow]:
    cases, context = model.cases, model.context
    assert cases.prediction is not None
    for key, sample in model.samples.items():
        rows = slice(None) if key is None else model.members[key]
        truth, prediction, group = cases.truth[rows], cases.prediction[rows], as_group(key)
        for label, actual, answers, names in context.task.matrices(truth, prediction, context.classes):
            if label is not None and not model.has_classes(key):
                continue
            for row, column, count in _cells(actual, answers, sample.design, len(names)):
                if row == column and names[row] == context.task.no_class:
                    continue  # Only another model marks these spans.
                yield {
                    "model": model.name,
                    "class": label,
                    "group": group,
                    "truth": names[row],
                    "prediction": None if column == len(names) else names[column],
                    "count": amount(count),
                }


def _cells(truth: Array, prediction: Array, design: Design, classes: int) -> Iterator[tuple[int, int, float]]:
    """Row, column and count of the cells that are not zero. The last column holds missing predictions."""
    width = classes + 1
    column = np.where(prediction == MISSING, classes, prediction)
    cell = truth.astype(np.min_scalar_type(-width * width)) * width + column
    if classes * width > 4 * len(cell):
        numbers, cell = np.unique(cell, return_inverse=True)
    else:
        numbers = np.arange(classes * width)
    counts = design.sum_by(cell, len(numbers))
    rows, columns = np.divmod(numbers[counts > 0], width)
    return zip(rows.tolist(), columns.tolist(), counts[counts > 0].tolist(), strict=True)

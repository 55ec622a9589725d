"""What the best constant answer would score, given only how common each class is."""

from typing import NamedTuple

import numpy as np
from scipy import special

from cmreport.results.index import ResultsIndex
from cmreport.stats.base import TOLERANCE, Array, Counts
from cmreport.stats.metrics.declaration import Metric

_AT_CHANCE = {
    **dict.fromkeys(["auc", "macro_auc", "weighted_auc"], 0.5),
    **dict.fromkeys(["mcc", "kappa", "kappa_linear", "kappa_quadratic", "gini", "ks"], 0.0),
}


class ConstantAnswer(NamedTuple):
    value: float
    answer: str | None = None
    """None where no one class is the answer: every class scores alike, or it is a probability or a set."""


def best_constant(index: ResultsIndex, model: str, metric: Metric) -> ConstantAnswer | None:
    """None for a metric whose value for a constant answer the tables do not give."""
    if metric.key in _AT_CHANCE:
        return ConstantAnswer(_AT_CHANCE[metric.key])
    sizes = {label: size for label, size in index.class_sizes(model).items() if size}
    if len(sizes) < 2:
        return None
    labels, counts = list(sizes), np.array(list(sizes.values()), float)
    if index.task.has_labels:
        return _of_labels(index, counts / float(index.counts(model, labels[0]).n), metric)
    shares = counts / counts.sum()
    if metric.uses_scores:
        return _of_probabilities(shares, metric, index.task.has_positive)
    if index.task.has_positive:
        values = _of_each_answer(index, shares[:1], metric)
    else:
        values = _of_classes(index, labels, shares, metric)
    if values is None or np.isnan(values).all():
        return None
    values = values.ravel()
    best = int(np.nanargmax(values * metric.direction))
    return ConstantAnswer(float(values[best]), None if np.ptp(values) < 1e-12 else labels[best])


def _of_each_answer(index: ResultsIndex, shares: Array, metric: Metric) -> Array | None:
    """For classes with these shares, each against the rest: row 0 always answers yes, and row 1 no."""
    formula = (metric.averages or metric).count_formula
    if formula is None:
        return None
    yes = np.array([[1.0], [0.0]])
    cells = (1 - yes) * (1 - shares), yes * (1 - shares), (1 - yes) * shares, yes * shares
    return np.asarray(formula(Counts(*cells, index.context)), float)


def _of_probabilities(shares: Array, metric: Metric, is_binary: bool) -> ConstantAnswer | None:
    if metric.key.startswith("top_"):  # Naming the k commonest classes. It needs k + 1 classes.
        return ConstantAnswer(float(np.sort(shares)[1 - metric.least_classes :].sum()))
    values = {
        "brier": (1 - shares @ shares) / (2 if is_binary else 1),
        "log_loss": special.entr(shares).sum(),
        "average_precision": shares[0],
        "macro_average_precision": shares.mean(),
        "weighted_average_precision": shares @ shares,
    }
    return ConstantAnswer(float(values[metric.key])) if metric.key in values else None


def _of_classes(index: ResultsIndex, labels: list[str], shares: Array, metric: Metric) -> Array | None:
    """The value of always answering each class."""
    if metric.key == "accuracy" or metric.average in metric.is_accuracy_when:
        return shares
    if metric.key == "error_rate":
        return 1 - shares
    if metric.key == "balanced_accuracy":
        return np.full(len(shares), 1 / len(shares))
    if metric.key == "expected_cost":
        costs, codes = 1 - shares, {label: code for code, label in enumerate(labels)}
        for each in index.results.costs or []:
            truth, answer = codes.get(each["truth"]), codes.get(each["prediction"])
            if truth is not None and answer is not None:
                costs[answer] += shares[truth] * (each["cost"] - (truth != answer))
        return costs
    if metric.key in ("mae", "within_one"):
        places = np.array([(index.results.positions or {})[label] for label in labels])
        steps = np.abs(places[:, None] - places)
        return (steps if metric.key == "mae" else steps <= 1 + TOLERANCE) @ shares
    values = _of_each_answer(index, shares, metric)
    if values is None or metric.average not in ("macro", "weighted"):
        return None
    always, never = np.nan_to_num(values) * (shares if metric.average == "weighted" else 1 / len(shares))
    return np.asarray(never.sum() - never + always)


def _of_labels(index: ResultsIndex, shares: Array, metric: Metric) -> ConstantAnswer | None:
    """Each label may be given always or never."""
    if metric.key == "hamming_loss":
        return ConstantAnswer(float(np.minimum(shares, 1 - shares).sum() / len(index.results.classes)))
    if metric.key == "micro_f1":
        given = np.sort(shares)[::-1].cumsum()
        return ConstantAnswer(float((2 * given / (np.arange(1, len(given) + 1) + given[-1])).max()))
    values = _of_each_answer(index, shares, metric)
    if values is None or metric.average not in ("macro", "weighted"):
        return None
    best = metric.direction * (metric.direction * np.nan_to_num(values)).max(axis=0)
    return ConstantAnswer(float(np.average(best, weights=shares if metric.average == "weighted" else None)))

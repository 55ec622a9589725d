"""The curves and threshold tables that the documents draw. Their size does not depend on the cases."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cmreport.analysis.models.confidence import confidences
from cmreport.analysis.models.measured import MeasuredModel
from cmreport.analysis.rows import amount, finite
from cmreport.results.plots import Curve, OperatingPoint, Sweep
from cmreport.stats import curves
from cmreport.stats.base import Array, Counts, Estimate, MetricContext
from cmreport.stats.metrics.formulas import at_prevalence
from cmreport.stats.scores.ranking import Ranking
from cmreport.stats.thresholds import counts_at, meet_target, optimum, rounded_down, spread_over_cases

_MOST_CURVES = 200
_TARGETS = (0.9, 0.95, 0.99, 1.0)
_HISTOGRAM_STEP = 5
_CONFIDENCE_POINTS = 50
_SHOWN_WITH_GAINS = ("gini", "ks", "gain", "lift", "precision_at_top")


def _has_scores(model: MeasuredModel) -> bool:
    has_truth = model.context.task.has_truth and "unknown" not in model.cases.columns
    return has_truth and model.cases.scores is not None and not model.sample.has_missing_scores


def _can_move_threshold(model: MeasuredModel) -> bool:
    """Other thresholds are shown only on a scale where higher means positive."""
    task = model.context.task
    return task.has_positive and task.has_matrix and _has_scores(model) and "score_of" not in model.record


def _curve(model: MeasuredModel, label: str | None, kind: Any, x: Array, y: Array) -> Curve:
    x, y = np.round(x, 6), np.round(y, 6)
    return {
        "model": model.name,
        "class": label,
        "kind": kind,
        "x": x.tolist(),
        "y": y.tolist(),
        "low": None,
        "high": None,
    }


def curve_rows(model: MeasuredModel) -> Iterator[Curve]:
    sample, context = model.sample, model.context
    if context.shows_confidence and context.task.has_matrix:
        yield from _answered_accuracy(model)
    if not _has_scores(model):
        return
    has_bins = sample.score_type != "raw" and model.size(None) >= curves.FEWEST_IN_A_BIN
    if context.task.has_positive:
        yield from _binary_curves(model, sample.ranking(0), has_bins)
        return
    if sample.score_type != "confidence":
        yield from _curves(model, None, curves.of_all_classes(sample))
        for table, label in enumerate(context.classes if context.tables <= _MOST_CURVES else ()):
            yield from _curves(model, label, curves.both(sample.ranking(table), curves.CLASS_POINTS))
            if has_bins and context.task.has_labels:
                yield _reliability(model, label, sample.ranking(table))
    has_top_class = has_bins and context.task.has_confusions
    if has_top_class and sample.top_class_ranking.design.total(0) >= curves.FEWEST_IN_A_BIN:
        yield _reliability(model, None, sample.top_class_ranking)
    sample.shed_rankings()


def _curves(
    model: MeasuredModel, label: str | None, by_kind: dict[str, tuple[Array, Array]]
) -> Iterator[Curve]:
    return (_curve(model, label, kind, *points) for kind, points in by_kind.items())


def _binary_curves(model: MeasuredModel, ranking: Ranking, has_bins: bool) -> Iterator[Curve]:
    yield from _curves(model, None, curves.both(ranking, curves.OVERALL_POINTS))
    if has_bins:
        yield _reliability(model, None, ranking)
    if "score_of" not in model.record:
        yield from _distributions(model, ranking)
    if ranking.absent_class:
        return
    if model.sample.score_type != "raw":
        yield _net_benefit(model, ranking)
    if any(key.partition("(")[0] in _SHOWN_WITH_GAINS for key in model.context.catalogue.named):
        shares = np.arange(101) / 100
        yield _curve(model, None, "gains", shares, curves.gains(ranking, shares))


def _with_intervals(model: MeasuredModel, label: str | None, kind: str, x: Array, y: list[Estimate]) -> Curve:
    curve = _curve(model, label, kind, x, np.array([each.value for each in y]))
    curve["low"] = [finite(round(each.low, 6)) for each in y]
    curve["high"] = [finite(round(each.high, 6)) for each in y]
    return curve


def _reliability(model: MeasuredModel, label: str | None, ranking: Ranking) -> Curve:
    return _with_intervals(model, label, "reliability", *curves.reliability(ranking, model.context))


def _answered_accuracy(model: MeasuredModel) -> Iterator[Curve]:
    """Accuracy if only the most confident answers were used. A case without one never is."""
    sample, of_answers = model.sample, confidences(model)
    if of_answers is None:
        return
    # A case is as sure as its least sure label. Rounding makes 1 − 0.3 the 0.7 of a positive answer.
    confidence = of_answers.reshape(len(of_answers), -1).min(axis=1).astype(float).round(15)
    if not len(rows := np.flatnonzero(~np.isnan(confidence))):
        return
    ranking = Ranking(sample.correct[rows], confidence[rows], sample.design.take(rows))
    cuts, accuracy = curves.most_confident(ranking, model.context, _CONFIDENCE_POINTS)
    if accuracy:
        answered = np.array([each.denominator for each in accuracy]) / sample.design.total()
        curve = _with_intervals(model, None, "answered_accuracy", answered, accuracy)
        yield {**curve, "thresholds": [rounded_down(ranking, cut) for cut in cuts.tolist()]}


def _grid(model: MeasuredModel) -> Array:
    return curves.round_grid(model.sample.ranking(0), model.sample.score_type == "probability")


def _distributions(model: MeasuredModel, ranking: Ranking) -> Iterator[Curve]:
    """Histograms: `x` holds the edges, and `y` each bin's share of the class."""
    grid = _grid(model)
    edges = np.unique([*grid[::_HISTOGRAM_STEP], grid[-1]])
    kinds = ("negative_scores", "positive_scores")
    for kind, counts, total in zip(kinds, curves.histogram(ranking, edges), ranking.totals, strict=True):
        if total:
            yield {**_curve(model, None, kind, edges, counts / total), "x": edges.tolist()}


def _net_benefit(model: MeasuredModel, ranking: Ranking) -> Curve:
    chance, context = np.arange(1, 100) / 100, model.context
    counts = counts_at(ranking, context, np.log(chance / (1 - chance)) if ranking.is_logit else chance)
    if context.target_prevalence is not None:
        counts = at_prevalence(counts, context.target_prevalence)
    return _curve(
        model, None, "net_benefit", chance, (counts.tp - counts.fp * chance / (1 - chance)) / counts.n
    )


def _columns(counts: Counts) -> dict[str, Any]:
    return {cell: list(map(amount, getattr(counts, cell))) for cell in ("tp", "fn", "fp", "tn")}


def sweep_rows(model: MeasuredModel) -> Iterator[Sweep]:
    if _can_move_threshold(model):
        reported = model.record["threshold"]
        ranking = model.sample.ranking(0)
        steps = [*_grid(model), *spread_over_cases(ranking)]
        thresholds = np.unique([*steps, *([] if reported is None else [reported])])
        counts = counts_at(ranking, model.context, thresholds)
        yield {"model": model.name, "thresholds": thresholds.tolist(), **_columns(counts)}  # type: ignore[typeddict-item]


def operating_points(model: MeasuredModel) -> Iterator[OperatingPoint]:
    """Where the usual rules would put the threshold, if it were chosen on the test cases."""
    if not _can_move_threshold(model) or model.sample.ranking(0).absent_class:
        return
    ranking = model.sample.ranking(0)
    chosen = [(*rule, cut) for *rule, cut in _choices(ranking, model.context) if cut is not None]
    columns = _columns(counts_at(ranking, model.context, np.array([cut for *_, cut in chosen])))
    for place, (rule, target, score) in enumerate(chosen):
        threshold = score if score == model.record["threshold"] else rounded_down(ranking, score)
        cells = {cell: column[place] for cell, column in columns.items()}
        yield {"model": model.name, "rule": rule, "target": target, "threshold": threshold, **cells}  # type: ignore[typeddict-item]


def _choices(ranking: Ranking, context: MetricContext) -> Iterator[tuple[Any, Any, float | None]]:
    for target in reversed(_TARGETS):
        yield "sensitivity", target, meet_target(ranking, context, "sensitivity", target).threshold
    yield "youden", None, optimum(ranking, context, "youden").threshold
    if context.costs is not None:
        yield "min_cost", None, optimum(ranking, context, "expected_cost").threshold
    for target in _TARGETS:
        yield "specificity", target, meet_target(ranking, context, "specificity", target).threshold

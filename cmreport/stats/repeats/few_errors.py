"""Keeps errors from earning a model a better bound than it would have without them.

With no error in 30 patients, each counts as one case, since the next may be missed in every image. One
missed image would make their 300 images look independent, although such a patient is no less likely.
Repeats, folds and the bootstrap go wrong in the same way. So where errors are few, the same cases are also
measured with those errors corrected, and the interval must reach at least as far.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from cmreport.stats.base import Array, Estimate, ratio
from cmreport.stats.design.strata import StrataProfile
from cmreport.stats.metrics.declaration import Key, Metric
from cmreport.stats.repeats.means import Series
from cmreport.stats.sample import Sample
from cmreport.stats.uncertainty.intervals import critical

Measure = Callable[[Series, Sequence[Metric]], dict[Key, Estimate]]

_SHARE_OF_THE_LOSS, _MOST_ADDED = 0.5, 0.02
"""The unseen errors would come on top of the seen ones, so the bound also gives way to half of those."""


def allowing_for_unseen_errors(
    found: dict[Key, Estimate], series: Series, metrics: Sequence[Metric], measure: Measure
) -> dict[Key, Estimate]:
    """`found` is what `measure` gave for the series."""
    sample = series.samples[0]
    if series.is_single and sample.design.cluster is None and not sample.context.resamples:
        return found  # These intervals never rest on the spread of the errors alone.
    bounded = {name for (name, _), each in found.items() if each.method}
    judged = {metric.key: metric for metric in metrics if metric.direction and metric.key in bounded}
    found = dict(found)
    for corrected, wanted in _with_fewer_errors(series, found, judged):
        for key, better in measure(corrected, wanted).items() if wanted else ():
            if key in found and found[key].method and better.method:
                found[key] = _reaching_past(found[key], better, judged[key[0]])
    return found


def _reaching_past(own: Estimate, better: Estimate, metric: Metric) -> Estimate:
    loss = (better.value - own.value) * metric.direction
    if not loss > 0:
        return own
    added, (floor, ceiling) = min(_SHARE_OF_THE_LOSS * loss, _MOST_ADDED), metric.bounds
    if metric.direction > 0:
        return own._replace(low=min(own.low, max(better.low - added, floor)))
    return own._replace(high=max(own.high, min(better.high + added, ceiling)))


def _with_fewer_errors(
    series: Series, found: dict[Key, Estimate], metrics: dict[str, Metric]
) -> Iterator[tuple[Series, list[Metric]]]:
    """Each corrected series whose bounds could matter, with the metrics for which they could."""
    first = series.samples[0]
    # Without errors, an interval reaches about z² / n. Twice that is out of its reach in any metric.
    units = np.array(list(map(first.tally.independent_units, first.tally.truth_rows)))
    few = ratio(2 * critical(series.level) ** 2, units)
    largest = np.fmax.reduce(few, axis=None)
    near = {
        name
        for (name, _), each in found.items()
        if name in metrics and _distance_from_best(each.value, metrics[name]) < largest
    }
    consistent = None if series.consistent is None else np.ones_like(series.consistent)
    perfect = Series([""], [_perfect(first)], consistent=consistent)
    yield perfect, [metric for name, metric in metrics.items() if name in near]
    if first.context.has_one_table:
        # A metric of both classes must not gain from a first miss, however many the false alarms.
        tn, fp, fn, tp = np.sum([each.tally.weight[0] for each in series.samples], axis=0)
        of_answers = [metric for metric in metrics.values() if metric.count_formula]
        for truth, share in enumerate([ratio(fp, fp + tn), ratio(fn, fn + tp)] if fp and fn else []):
            if share < few[truth, 0]:
                samples = [_corrected(each, each.truth == truth) for each in series.samples]
                yield replace(series, samples=samples), of_answers


def _distance_from_best(value: float, metric: Metric) -> float:
    """As a share of the metric's range, and so 0 for a loss without a limit, whose scale is unknown."""
    floor, ceiling = metric.bounds
    best = ceiling if metric.direction > 0 else floor
    return abs(best - value) / (ceiling - floor) if np.isfinite(best) else np.inf


def _corrected(sample: Sample, where: Array | bool) -> Sample:
    truth, answers = sample.truth, sample.prediction
    columns = {"truth": truth, "prediction": np.where(where, truth, answers)}
    if _is_drawn_by_answers(sample):  # Other answers would have given another sample, so the truth gives way.
        columns = {"truth": np.where(where, answers, truth), "prediction": answers}
    if "unanswered" in sample.columns:
        columns["unanswered"] = sample.columns["unanswered"] & np.logical_not(where)
    return sample.with_columns(**columns)


def _is_drawn_by_answers(sample: Sample) -> bool:
    if sample.design.stratum is None or sample.prediction.ndim > 1 or sample.has_missing_predictions:
        return False
    scores = sample.scores if sample.context.has_one_table else None
    return bool(StrataProfile.of([sample.prediction], sample.design, [scores]).fixed_bits.any())


def _perfect(sample: Sample) -> Sample:
    """Its resamples would all be equal, so none is drawn."""
    perfect = replace(_corrected(sample, True), context=replace(sample.context, resamples=None))
    if sample.scores is None or sample.score_type == "confidence":
        return perfect
    truth = perfect.truth
    flags = (
        truth if truth.shape == sample.scores.shape else truth[:, None] == np.arange(sample.context.tables)
    )
    return replace(perfect.with_columns(scores=flags.astype(np.float32)), score_type="probability")

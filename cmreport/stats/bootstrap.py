"""The percentile bootstrap, for any metric that is a function of weighted sums over the cases."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from math import inf

import numpy as np

from cmreport.stats.base import Array, Counts, Difference, Estimate, ratio
from cmreport.stats.counts.totals import Totals
from cmreport.stats.design import Design
from cmreport.stats.estimators.of_all_classes import Hits, HitsAmong, Pooled
from cmreport.stats.estimators.of_scores import CaseMean, Scored
from cmreport.stats.estimators.of_steps import OfSteps
from cmreport.stats.estimators.of_tables import Drawn
from cmreport.stats.estimators.score_averages import MicroScore, ScoreAverage
from cmreport.stats.metrics.declaration import Key, Metric
from cmreport.stats.metrics.registry import metric_of
from cmreport.stats.sample import Pair, Sample, as_counts
from cmreport.stats.scores.influence import losses_by_row
from cmreport.stats.scores.losses import Loss
from cmreport.stats.scores.steps import Steps
from cmreport.stats.uncertainty.intervals import NEGLIGIBLE_ERROR
from cmreport.stats.uncertainty.percentiles import percentile_test
from cmreport.stats.uncertainty.resampling import Resample, Resampler

_FEWEST_CLUSTERS = 20
_MOST_UNDEFINED = 0.01
"""The share of resamples in which a metric may be undefined. With more, the rest would mislead."""

_Column = Callable[[Sample], Array]


class _Resampled:
    """One model in a chunk of resamples."""

    def __init__(self, sample: Sample, resample: Resample) -> None:
        self._sample, self._resample = sample, resample
        self._steps: dict[int | None, Steps] = {}
        self._by_class: dict[object, Array] = {}

    def _mean(self, key: object, values: _Column, among: _Column | None = None) -> Array:
        def columns() -> list[Array]:
            within = np.ones(self._sample.design.rows) if among is None else among(self._sample)
            return [values(self._sample) * within, within]

        return ratio(*self._resample.sums((id(self._sample), key), columns))

    @cached_property
    def _totals(self) -> Totals:
        table = self._sample.table
        return table.with_weights(self._resample.sums_by(table, lambda: (table.pattern, table.patterns)))

    @cached_property
    def _counts(self) -> Counts:
        """Tables × resamples."""
        sample = self._sample
        if sample.context.task == "binary":
            cells = self._resample.sums_by(id(sample), lambda: (2 * sample.truth + sample.prediction, 4))
            return as_counts(cells[:, None], sample.context)
        totals = self._totals
        cells = np.zeros((4, sample.context.tables, len(totals.n)))
        cells[0] = totals.n
        cells[:, totals.codes] = totals.each.tn, totals.each.fp, totals.each.fn, totals.each.tp
        return as_counts(cells, sample.context)

    def _curve(self, table: int | None) -> Steps:
        def places() -> tuple[Array, int]:
            ranking = self._sample.ranking(table)
            return ranking.places(), 3 * len(ranking.cuts) + 1

        if table not in self._steps:
            self._steps[table] = Steps.of_places(self._resample.sums_by((id(self._sample), table), places))
        return self._steps[table]

    def by_class(self, estimator: object) -> Array | None:
        """Tables × resamples, or None for an estimator that cannot be resampled."""
        if isinstance(estimator, Drawn):
            return estimator.formula(self._counts)
        tables = range(self._sample.context.tables)
        if isinstance(estimator, Scored) and (loss := estimator.loss):
            return np.array([self._mean((loss, at), _losses(loss, at)) for at in tables])
        formula = (
            estimator.formula if isinstance(estimator, OfSteps) else getattr(estimator, "of_steps", None)
        )
        if formula is not None and estimator not in self._by_class:
            undefined = np.full(self._resample.size, np.nan)
            curves = map(self._curve, tables)
            self._by_class[estimator] = np.array(
                [formula(each) if len(each.positive) else undefined for each in curves]
            )
        return self._by_class.get(estimator)

    def overall(self, estimator: object) -> Array | None:
        match estimator:
            case Hits(check):
                return self._mean(estimator, check)
            case HitsAmong(check, among):
                return self._mean(estimator, check, among)
            case CaseMean():
                return self._mean(estimator, estimator.losses)
            case Pooled(statistic):
                return statistic(self._totals)
            case MicroScore(inner) if inner.of_steps:
                return inner.of_steps(self._curve(None))
            case ScoreAverage(inner, weighted) if (values := self.by_class(inner)) is not None:
                present = np.flatnonzero(self._sample.tally.cases[:, 2:].sum(axis=1))
                sizes = np.array([self._curve(table).positives for table in present.tolist()])
                shares = sizes if weighted else np.ones_like(sizes)
                return ratio((values[present] * shares).sum(axis=0), shares.sum(axis=0))
        return None


def _losses(loss: Loss, table: int) -> _Column:
    return lambda sample: losses_by_row(sample.ranking(table), loss)


def _columns(samples: Sequence[Sample], with_scores: bool) -> Iterator[Array]:
    """All that tells two cases apart, in an order that the display order of classes cannot change."""
    for sample in samples:
        context = sample.context
        for column in (
            sample.truth,
            sample.prediction,
            sample.answered,
            sample.scores if with_scores else None,
        ):
            if column is not None and column.ndim == 2:
                yield from (column[:, code] for code in context.by_name)
            elif column is not None:
                is_codes = context.task == "multiclass" and column.dtype.kind in "iu"
                yield np.append(np.argsort(context.by_name), -1)[column] if is_codes else column


def _replicates(samples: Sequence[Sample], metrics: Sequence[Metric], by_class: bool) -> dict[Key, Array]:
    """Each value in every resample: of one sample, or the second's minus the first's on the same cases."""
    context, design = samples[-1].context, samples[-1].design
    found: dict[Key, Array] = {}
    is_binary = context.task == "binary"
    for with_scores in (False, True):
        chosen = [each for each in metrics if each.uses_scores == with_scores]
        if not chosen or (with_scores and any(each.has_missing_scores for each in samples)):
            continue
        resampler = Resampler(_columns(samples, with_scores), design)
        widest = samples[-1].scores.size if with_scores and samples[-1].scores is not None else context.tables
        chunks: dict[tuple[str, bool], list[Array]] = {}
        for resample in resampler.resamples(context.resamples or 0, samples[-1].stream, widest):
            models = [_Resampled(each, resample) for each in samples]
            for metric in chosen:
                per_class = metric.by_class(context) if by_class or is_binary else None
                for of_class, values in (
                    (False, [each.overall(metric.overall(context)) for each in models]),
                    (True, [each.by_class(per_class) for each in models]),
                ):
                    if values[0] is not None and values[-1] is not None:
                        change = values[-1] - values[0] if len(values) == 2 else values[0]
                        chunks.setdefault((metric.key, of_class), []).append(np.atleast_2d(change))
        for (key, of_class), parts in chunks.items():
            rows = enumerate(np.hstack(parts))
            found |= {(key, code if of_class and not is_binary else None): row for code, row in rows}
    return found


def _is_sound(key: Key, drawn: Array, samples: Sequence[Sample]) -> bool:
    """False where resamples hardly vary or are often undefined, or one unseen heavy case would matter."""
    if np.isnan(drawn).mean() > _MOST_UNDEFINED or np.nanmax(drawn) - np.nanmin(drawn) < NEGLIGIBLE_ERROR:
        return False
    context, weighted = samples[0].context, [each for each in samples if each.design.weight is not None]
    if context.task == "binary" or key[1] is not None:
        return not any(each.unseen[key[1] or 0].any() for each in weighted)
    # A heavy miss matters to its own class, and so to averages, but little to a share of all cases.
    is_share = isinstance(metric_of(key[0]).overall(context), Hits)
    return is_share or not any(each.unseen[:, 2].any() for each in weighted)


def can_resample(design: Design) -> bool:
    return design.known and (design.cluster is None or design.effective_clusters >= _FEWEST_CLUSTERS)


def _test(value: float, drawn: Array, level: float, null: float = 0.0) -> list[float]:
    drawn = drawn[~np.isnan(drawn)]
    return [float(each[0]) for each in percentile_test(np.array([value]), drawn[None], level, inf, null)]


def resampled_estimates(
    sample: Sample, metrics: Sequence[Metric], by_class: bool, usual: dict[Key, Estimate]
) -> dict[Key, Estimate]:
    """The usual estimates, with the bootstrap's interval wherever it gives one."""
    found = dict(usual)
    for key, drawn in _replicates([sample], metrics, by_class).items():
        if key in usual and _is_sound(key, drawn, [sample]):
            low, high, _ = _test(usual[key].value, drawn, sample.context.level)
            if high - low > NEGLIGIBLE_ERROR:
                found[key] = usual[key]._replace(low=low, high=high, method="bootstrap", no_interval=None)
    return found


def resampled_differences(
    pair: Pair, metrics: Sequence[Metric], by_class: bool, usual: dict[Key, Difference]
) -> dict[Key, Difference]:
    samples, found = [pair.baseline, pair.model], dict(usual)
    if pair.paired:
        changes = _replicates(samples, metrics, by_class)
    else:
        before, after = (_replicates([each], metrics, by_class) for each in samples)
        changes = {key: after[key] - before[key] for key in after if key in before}
    method = "paired_bootstrap" if pair.paired else "independent_bootstrap"
    for key, drawn in changes.items():
        if key in usual and _is_sound(key, drawn, samples):
            low, high, p_value = _test(usual[key].value, drawn, pair.model.context.level, pair.null)
            if high - low > NEGLIGIBLE_ERROR:
                found[key] = usual[key]._replace(
                    low=low, high=high, p_value=p_value, method=method, no_interval=None
                )
    return found

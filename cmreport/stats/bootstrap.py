"""The percentile bootstrap, for any metric that is a function of weighted sums over the cases."""

from collections.abc import Iterator, Sequence
from math import inf

import numpy as np

from cmreport.stats.base import Array, Difference, Estimate
from cmreport.stats.design import Design
from cmreport.stats.design.resampling import Resampler
from cmreport.stats.metrics.declaration import Key, Metric
from cmreport.stats.resampled import Resampled
from cmreport.stats.sample import Pair, Sample
from cmreport.stats.uncertainty.intervals import NEGLIGIBLE_ERROR
from cmreport.stats.uncertainty.percentiles import percentile_test

_FEWEST_CLUSTERS = 20
_MOST_UNDEFINED = 0.01
"""The share of resamples in which a metric may be undefined. With more, the rest would mislead."""


def _columns(samples: Sequence[Sample], with_scores: bool) -> Iterator[Array]:
    """All that tells two cases apart."""
    for sample in samples:
        unused = ("truth", "prediction", "unanswered", *(() if with_scores else ["scores"]))
        others = (column for name, column in sample.columns.items() if name not in unused)
        for column in (sample.truth, sample.prediction, sample.answered, *others):
            yield from sample.distinguishing(column)


def _replicates(samples: Sequence[Sample], metrics: Sequence[Metric], by_class: bool) -> dict[Key, Array]:
    """Each value in every resample: of one sample, or the second's minus the first's on the same cases."""
    context, design = samples[-1].context, samples[-1].design
    found: dict[Key, Array] = {}
    is_binary = context.has_one_table
    for with_scores in (False, True):
        chosen = [each for each in metrics if each.uses_scores == with_scores]
        if not chosen or (with_scores and any(each.has_missing_scores for each in samples)):
            continue
        resampler = Resampler(_columns(samples, with_scores), design)
        widest = samples[-1].scores.size if with_scores and samples[-1].scores is not None else context.tables
        chunks: dict[tuple[str, bool], list[Array]] = {}
        for resample in resampler.resamples(context.resamples or 0, samples[-1].stream, widest):
            models = [Resampled(each, resample) for each in samples]
            for metric in chosen:
                per_class = metric.by_class(context) if by_class or is_binary else None
                for of_class, estimator in ((False, metric.overall(context)), (True, per_class)):
                    values = [estimator.resampled(each) if estimator else None for each in models]
                    if values[0] is not None and values[-1] is not None:
                        change = values[-1] - values[0] if len(values) == 2 else values[0]
                        chunks.setdefault((metric.key, of_class), []).append(np.atleast_2d(change))
        for (key, of_class), parts in chunks.items():
            rows = enumerate(np.hstack(parts))
            found |= {(key, code if of_class and not is_binary else None): row for code, row in rows}
    return found


def _is_sound(key: Key, drawn: Array, samples: Sequence[Sample], metrics: Sequence[Metric]) -> bool:
    """False where resamples hardly vary or are often undefined, or one unseen heavy case would matter."""
    if np.isnan(drawn).mean() > _MOST_UNDEFINED or np.nanmax(drawn) - np.nanmin(drawn) < NEGLIGIBLE_ERROR:
        return False
    context, weighted = samples[0].context, [each for each in samples if each.design.weight is not None]
    if context.has_one_table or key[1] is not None:
        return not any(each.unseen[key[1] or 0].any() for each in weighted)
    # A heavy miss matters to its own class, and so to averages, but little to a share of all cases.
    estimator = next(each for each in metrics if each.key == key[0]).overall(context)
    is_share = estimator is not None and estimator.is_share_of_cases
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
        if key in usual and _is_sound(key, drawn, [sample], metrics):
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
        if key in usual and _is_sound(key, drawn, samples, metrics):
            low, high, p_value = _test(usual[key].value, drawn, pair.model.context.level, pair.null)
            if high - low > NEGLIGIBLE_ERROR:
                found[key] = usual[key]._replace(
                    low=low, high=high, p_value=p_value, method=method, no_interval=None
                )
    return found

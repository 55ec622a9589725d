"""The percentile bootstrap, for any metric that is a function of weighted sums over the cases."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import Any

import numpy as np

from cmreport.stats.base import Array
from cmreport.stats.design import Design
from cmreport.stats.design.resampling import Resampler
from cmreport.stats.estimators.protocol import Estimator
from cmreport.stats.metrics.declaration import Estimators, Key, Metric
from cmreport.stats.pair import Pair
from cmreport.stats.resampled import Resampled
from cmreport.stats.sample import Sample
from cmreport.stats.uncertainty.intervals import NEGLIGIBLE_ERROR
from cmreport.stats.uncertainty.percentiles import percentile_test

_Codes = Sequence[int | None]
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


def _replicates(samples: Sequence[Sample], overall: Estimators, per_class: Estimators) -> dict[Key, Array]:
    """Each value in every resample: of one sample, or the second's minus the first's on the same cases."""
    last = samples[-1]
    asked: list[tuple[Metric, Estimator, _Codes]] = [(*each, (None,)) for each in overall.items()]
    asked += [(*each, last.context.key_codes) for each in per_class.items()]
    chunks: dict[tuple[str, _Codes], list[Array]] = {}
    for with_scores in (False, True):
        chosen = [each for each in asked if each[0].uses_scores == with_scores]
        if not chosen or (with_scores and any(each.has_missing_scores for each in samples)):
            continue
        resampler = Resampler(_columns(samples, with_scores), last.design)
        widest = last.scores.size if with_scores and last.scores is not None else last.context.tables
        for resample in resampler.resamples(last.context.resamples or 0, last.stream, widest):
            models = [Resampled(each, resample) for each in samples]
            for metric, estimator, codes in chosen:
                values = [estimator.resampled(each) for each in models]
                if values[0] is not None and values[-1] is not None:
                    change = values[-1] - values[0] if len(values) == 2 else values[0]
                    chunks.setdefault((metric.key, codes), []).append(np.atleast_2d(change))
    return {
        (key, code): row
        for (key, codes), parts in chunks.items()
        for code, row in zip(codes, np.hstack(parts), strict=True)
    }


def _is_sound(key: Key, drawn: Array, samples: Sequence[Sample], overall: Estimators) -> bool:
    """False where resamples hardly vary or are often undefined, or one unseen heavy case would matter."""
    if np.isnan(drawn).mean() > _MOST_UNDEFINED or np.nanmax(drawn) - np.nanmin(drawn) < NEGLIGIBLE_ERROR:
        return False
    context, weighted = samples[0].context, [each for each in samples if each.design.weight is not None]
    if context.has_one_table or key[1] is not None:
        return not any(each.unseen[key[1] or 0].any() for each in weighted)
    # A heavy miss matters to its own class, and so to averages, but little to a share of all cases.
    is_share = any(each.is_share_of_cases for metric, each in overall.items() if metric.key == key[0])
    return is_share or not any(each.unseen[:, 2].any() for each in weighted)


def _can_resample(design: Design) -> bool:
    return design.known and (design.cluster is None or design.effective_clusters >= _FEWEST_CLUSTERS)


def with_bootstrap(
    usual: dict[Key, Any], subject: Sample | Pair, overall: Estimators, per_class: Estimators
) -> dict[Key, Any]:
    """The usual Estimates or Differences, with the bootstrap's intervals if it is asked for and gives any."""
    samples, context, found = subject.samples, subject.context, dict(usual)
    if not (context.resamples and all(_can_resample(each.design) for each in samples)):
        return usual
    pair = subject if isinstance(subject, Pair) else None
    if pair is None or pair.paired:
        method = "paired_bootstrap" if pair else "bootstrap"
        replicates = _replicates(samples, overall, per_class)
    else:
        method = "independent_bootstrap"
        before, after = (_replicates([each], overall, per_class) for each in samples)
        replicates = {key: after[key] - before[key] for key in after if key in before}
    for key, drawn in replicates.items():
        if key in usual and _is_sound(key, drawn, samples, overall):
            value, null = np.array([usual[key].value]), pair.null if pair else 0.0
            test = percentile_test(value, drawn[None, ~np.isnan(drawn)], context.level, inf, null)
            low, high, p_value = np.ravel(test).tolist()
            if high - low > NEGLIGIBLE_ERROR:
                ours = usual[key]._replace(low=low, high=high, method=method, no_interval=None)
                found[key] = ours._replace(p_value=p_value) if pair else ours
    return found

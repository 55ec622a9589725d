"""How the values of several models, or repeats of one, would move together if the cases were drawn again."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from cmreport.stats.base import Array
from cmreport.stats.design import Design
from cmreport.stats.estimators.of_all_classes import Hits, Pooled
from cmreport.stats.estimators.of_scores import Scored
from cmreport.stats.estimators.of_tables import Drawn, LogRatio
from cmreport.stats.metrics.declaration import Key, Metric
from cmreport.stats.sample import Reading, Sample, as_counts
from cmreport.stats.scores.losses import influence_on_mean

_ROWS_AT_ONCE = 1 << 16
_MOST_INFLUENCES = 20_000_000
_STEP = 1e-6


def covariances(samples: Sequence[Sample], metrics: Sequence[Metric], keys: Sequence[Key]) -> Array:
    """Keys × samples × samples, for samples of the same rows. All 0 for a metric without influences."""
    by_key = {metric.key: metric for metric in metrics}
    alike: dict[tuple[Reading, int | None], list[Metric]] = {}
    for name, code in keys:
        reading = by_key[name].reads
        differs = any(sample.changes_when_read(reading) for sample in samples)
        alike.setdefault((reading if differs else "as_given", code), []).append(by_key[name])
    found = {
        (name, code): matrix
        for (reading, code), wanted in alike.items()
        for name, matrix in _of_class([sample.read(reading) for sample in samples], wanted, code)
    }
    unknown = np.zeros((len(samples), len(samples)))
    return np.array([found.get(key, unknown) for key in keys]).reshape(len(keys), *unknown.shape)


def _of_class(
    samples: Sequence[Sample], metrics: Sequence[Metric], code: int | None
) -> Iterator[tuple[str, Array]]:
    context, design = samples[0].context, samples[0].design
    is_overall = code is None and context.task != "binary"
    estimators = {each.key: each.overall(context) if is_overall else each.per_class for each in metrics}
    # The delta method is too rough for an odds or likelihood ratio, whose divisor is often a few cases.
    smooth = {
        name: each
        for name, each in estimators.items()
        if isinstance(each, Drawn) and not isinstance(each, LogRatio)
    }
    yield from _of_counts(samples, code or 0, smooth)
    pooled = {name: each.statistic for name, each in estimators.items() if isinstance(each, Pooled)}
    names, most = list(pooled), max(_MOST_INFLUENCES // (design.rows * len(samples)), 1)
    for some in (names[start : start + most] for start in range(0, len(names), most)):
        influences = [sample.table.influences([pooled[name] for name in some]) for sample in samples]
        for name, *columns in zip(some, *influences, strict=True):
            yield name, _products(design, columns)
    for name, estimator in estimators.items():
        if influence := _influence(estimator, code or 0):
            yield name, _products(design, [influence(sample) for sample in samples])


def _influence(estimator: object, table: int) -> Callable[[Sample], Array] | None:
    """What gives the derivative of a value with respect to the weight of each row's cases."""
    if isinstance(estimator, Scored):
        return lambda sample: estimator.influence(sample, table)
    if isinstance(estimator, Hits):
        return lambda sample: influence_on_mean(estimator.check(sample), sample.design)
    return getattr(estimator, "influence", None)


def _of_counts(
    samples: Sequence[Sample], table: int, formulas: dict[str, Drawn]
) -> Iterator[tuple[str, Array]]:
    """The delta method: the covariance of all the samples' cells, through each formula's slopes."""
    if not formulas:
        return
    design, context, truth = samples[0].design, samples[0].context, samples[0].is_class(table)
    cell_of = [2 * truth.astype(np.int8) + _calls(sample, table) for sample in samples]
    cells = _products(design, [each == cell for each in cell_of for cell in range(4)])
    cells = cells.reshape(len(samples), 4, len(samples), 4)
    counts = np.array([design.sum_by(each, 4) for each in cell_of]).T[:, :, None]
    # Each cell in turn grows by a small share of itself, so an empty one stays empty and has no slope.
    grown = as_counts(counts * (1 + _STEP * np.eye(4)[:, None]), context)
    for name, estimator in formulas.items():
        with np.errstate(invalid="ignore", divide="ignore"):
            change = estimator.formula(grown) - estimator.formula(as_counts(counts, context))
            slopes = np.nan_to_num(change / (_STEP * counts[:, :, 0].T), posinf=0, neginf=0)
        yield name, np.einsum("ja,jakb,kb->jk", slopes, cells, slopes)


def _calls(sample: Sample, table: int) -> Array:
    if sample.context.task == "multiclass":
        return np.asarray(sample.prediction == table)
    return sample.prediction if sample.context.task == "binary" else sample.prediction[:, table]


def _products(design: Design, columns: Sequence[Array]) -> Array:
    """The covariance of the columns' weighted totals: over clusters if there are any, and within strata."""
    cases = design.weighted(np.ones(design.rows), 0)
    weight = np.ones(design.rows) if design.weight is None else design.weight
    stratum = design.stratum
    if design.cluster is not None:
        codes = design.cluster_codes
        columns = [np.bincount(codes, design.weighted(column)) for column in columns]
        cases = weight = np.ones(design.clusters)
        if stratum is not None:
            stratum = stratum[np.unique(codes, return_index=True)[1]]
    products = np.zeros((len(columns), len(columns)))
    for start in range(0, len(cases), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        block = np.array([column[rows] for column in columns]) * (weight[rows] * np.sqrt(cases[rows]))
        products += block @ block.T
    if stratum is not None:
        sums = np.array([np.bincount(stratum, column * weight * cases) for column in columns])
        products -= sums / np.maximum(np.bincount(stratum, cases), 1) @ sums.T
    return np.nan_to_num(products)

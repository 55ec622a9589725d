"""What a reader should know before trusting a model's numbers."""

from collections.abc import Callable, Iterator, Sequence
from math import floor

import numpy as np

from cmreport.analysis.models.measured import MeasuredModel, as_group
from cmreport.results.notices import Notice, NoticeCode, notice
from cmreport.results.tables import grouped
from cmreport.stats.base import Array
from cmreport.stats.estimators.of_values import is_too_skewed
from cmreport.stats.metrics.formulas import score_of_truth
from cmreport.stats.metrics.own import measure_column
from cmreport.stats.metrics.registry import metric_of
from cmreport.stats.sample import Sample
from cmreport.stats.scores.ranking import EPSILON

SMALL_CLASS = 10
CLASSES_PER_CASE = 5
"""Macro F1 is biased low, by a share of its standard error that grows with classes over cases a class."""
FEW_CLUSTERS = 20
FEW_ERRORS = 10
_EXAMPLES = 5


def model_notices(
    models: Sequence[MeasuredModel], headline: Sequence[str], least_size: int
) -> Iterator[Notice]:
    current = [model for model in models if not model.is_stored]
    yield from _dropped(current)
    for model in current:
        yield from _of_one_model(model)
    flagged: dict[NoticeCode, list[str]] = {
        "threshold_tuned_on_test": [model.name for model in models if model.record["tuned_on"] == "test"],
        "no_intervals": [model.name for model in models if not model.cases.design.known],
        "few_errors": [model.name for model in models if _has_few_errors(model)],
    }
    yield from (notice(code, models=names) for code, names in flagged.items() if names)
    task = current[0].context.task
    if task.has_truth and (task.has_classes or task.has_positive):
        yield from _of_classes(current)
    yield from _skewed_measures(current, headline)
    yield from _small_groups(current, headline, least_size)
    designs = [model.cases.design for model in current if model.cases.design.cluster is not None]
    fewest = min(designs, key=lambda design: design.effective_clusters, default=None)
    if fewest and fewest.effective_clusters < FEW_CLUSTERS:
        is_unequal = fewest.clusters >= FEW_CLUSTERS or fewest.effective_clusters < fewest.clusters / 2
        unequal = {"effective": floor(fewest.effective_clusters)} if is_unequal else {}
        yield notice("few_clusters", count=fewest.clusters, **unequal)


def _dropped(models: Sequence[MeasuredModel]) -> Iterator[Notice]:
    alike = grouped((each, model.name) for model in models for each in model.record["excluded"].items())
    for (reason, count), names in alike.items():
        if reason in ("missing_prediction", "missing_truth"):
            yield notice("cases_dropped", models=names, reason=reason, count=count)


def _answers_where(model: MeasuredModel, flags_of: Callable[[Sample], Array]) -> int:
    """Over all repeats, so a case counts once for each in which it is flagged."""
    design = model.cases.design
    by_case = (flags_of(each).reshape(design.rows, -1).any(axis=1) for each in model.series[None].samples)
    return round(sum(float(design.weighted(np.asarray(each), 0).sum()) for each in by_case))


def _counts(model: MeasuredModel) -> Array:
    """Each table's cases, as the mean over the repeats."""
    return np.asarray(np.mean([each.tally.cases for each in model.series[None].samples], axis=0))


def _some_classes(
    code: NoticeCode, model: MeasuredModel, flags: Array, /, **values: object
) -> Iterator[Notice]:
    if labels := [model.context.classes[place] for place in np.flatnonzero(flags)]:
        yield notice(code, classes=labels[:_EXAMPLES], count=len(labels), **values)


def _of_one_model(model: MeasuredModel) -> Iterator[Notice]:
    samples, task = model.series[None].samples, model.context.task
    if count := _answers_where(model, lambda sample: ~sample.answered):
        yield notice("missing_as_wrong", model=model.name, count=count)
    constant = [name for name, cases in model.repeats.items() if _is_constant(cases.prediction)]
    if 0 < len(constant) < len(model.repeats):
        yield notice("constant_repeat", model=model.name, repeats=constant[:_EXAMPLES], count=len(constant))
    auc = model.estimates(None).get(("auc" if task.has_positive else "macro_auc", None))
    if auc is not None and auc.value < 0.5:
        yield notice("auc_below_chance", model=model.name, auc=float(auc.value))
    if task.has_classes and task.has_matrix:
        _, false_positives, false_negatives, hits = _counts(model).T
        abandoned = (hits + false_positives == 0) & (false_negatives > 0)
        yield from _some_classes("never_predicted", model, abandoned, model=model.name)
    has_log_loss = metric_of("log_loss") in model.metrics and not any(
        each.has_missing_scores for each in samples
    )
    if has_log_loss and (count := _answers_where(model, _is_clipped)):
        yield notice("probabilities_clipped", model=model.name, count=count)


def _skewed_measures(models: Sequence[MeasuredModel], headline: Sequence[str]) -> Iterator[Notice]:
    for key in (each for each in headline if each.startswith("mean(")):
        column = measure_column(models[0].context.catalogue[key].users_text)
        having = [model for model in models if column in model.sample.columns]
        if names := [model.name for model in having if is_too_skewed(model.sample, column)]:
            yield notice("skewed_measure", models=names, metric=key)


def _is_constant(answers: Array | None) -> bool:
    return answers is not None and bool((answers == answers[0]).all())


def _is_clipped(sample: Sample) -> Array:
    """Where the truth was given no chance at all, so that its log loss is set by the clipping."""
    assert sample.scores is not None
    if sample.context.shape == "multiclass":
        return score_of_truth(sample) < EPSILON
    low, high = (
        (np.log(EPSILON), -np.log(EPSILON)) if sample.score_type == "logit" else (EPSILON, 1 - EPSILON)
    )
    return np.where(sample.truth, sample.scores < low, sample.scores > high)


def _has_few_errors(model: MeasuredModel) -> bool:
    """Until some errors have been seen, intervals near 100% and of ratios hold less often than stated."""
    if not model.context.task.knows_errors:
        return False
    return _answers_where(model, lambda sample: ~sample.correct) < FEW_ERRORS * len(model.each_repeat)


def _of_classes(models: Sequence[MeasuredModel]) -> Iterator[Notice]:
    first = models[0]
    if first.context.has_one_table:
        sizes = np.max([model.sample.tally.cases[0].reshape(2, 2).sum(axis=1) for model in models], axis=0)
        sizes = sizes if first.context.positive else sizes[::-1]
    else:
        sizes = np.max([model.sample.tally.cases[:, 2:].sum(axis=1) for model in models], axis=0)
        answers = np.max([_counts(model)[:, 1] for model in models], axis=0)
        yield from _some_classes("prediction_only_class", first, (sizes == 0) & (answers > 0))
    small = SMALL_CLASS
    if first.context.task.has_confusions:
        small = max(small, int(np.count_nonzero(sizes)) // CLASSES_PER_CASE)
    yield from _some_classes("small_classes", first, (sizes > 0) & (sizes <= small), size=small)


def _small_groups(
    models: Sequence[MeasuredModel], headline: Sequence[str], least_size: int
) -> Iterator[Notice]:
    small = {
        group: None
        for model in models
        for group in model.members
        if not model.is_unknown(group)
        for key in headline
        if (estimate := model.estimates(group).get((key, None)))
        and model.is_small(group, estimate, least_size)
    }
    minor = [
        group for group in small if any(group in each.members and each.is_minor(group) for each in models)
    ]
    share = models[0].context.least_share
    for groups, more in ((minor, {"share": share}), ([each for each in small if each not in minor], {})):
        if groups:
            examples = [as_group(group) for group in groups[:_EXAMPLES]]
            yield notice("small_group", groups=examples, count=len(groups), size=least_size, **more)

"""Turns scores into predictions, at a threshold that is given or chosen."""

from math import isnan
from typing import NamedTuple

import numpy as np

from cmreport.cases import Cases, Dataset, reversed_scores
from cmreport.config import Config
from cmreport.config.sources import Model, Target
from cmreport.errors import FaultCode, quoted
from cmreport.stats.base import MISSING, Array
from cmreport.stats.metrics.registry import metric_of
from cmreport.stats.scores.ranking import Ranking
from cmreport.stats.thresholds import just_above, meet_target, optimum, rounded_down
from cmreport.tasks.base import RunContext


class Cut(NamedTuple):
    cases: Cases
    threshold: float | None = None
    class_thresholds: dict[str, float] | None = None


def apply_threshold(
    config: Config, model: Model, dataset: Dataset, context: RunContext, repeat: str = ""
) -> Cut:
    """Each repeat chooses a threshold of its own, as it would in use."""
    cases = dataset.repeats.get(model.name, {}).get(repeat) or dataset.cases[model.name]
    if cases.prediction is not None or model.threshold == "false":
        return Cut(cases)
    assert cases.scores is not None
    where = config.at_model(model.name, "class_thresholds")
    given = {
        dataset.classes.named_in_config(label, where): cut for label, cut in model.class_thresholds.items()
    }
    tuning = dataset.repeat_tuning.get(model.name, {}).get(repeat) or dataset.tuning.get(model.name, cases)
    cuts = [
        given[table] if table in given else _threshold(config, model, tuning, context, table)
        for table in range(context.tables)
    ]
    is_reversed = dataset.classes.is_other_than_positive(model.score_of, where)
    if is_reversed and model.chooses_threshold:
        cuts = [_on_own_scale(tuning, cuts[0])]
    cases = answered_at(cases, np.array(cuts), context, is_reversed)
    if context.task.has_positive or not (given or model.chooses_threshold):
        return Cut(cases, cuts[0])
    return Cut(cases, None, dict(zip(context.classes, cuts, strict=True)))


def answered_at(cases: Cases, cuts: Array, context: RunContext, is_reversed: bool) -> Cases:
    """`cuts` are on the scale of the model's file. With `is_reversed`, its scores were of the other class."""
    assert cases.scores is not None
    is_positive = (
        cases.scores > reversed_scores(cuts, cases.score_type) if is_reversed else cases.scores >= cuts
    )
    if context.task.has_positive and context.positive == 0:
        is_positive = ~is_positive
    prediction = is_positive.astype(np.int8)
    prediction[np.isnan(cases.scores)] = MISSING
    return cases.with_columns(prediction=prediction)


def _on_own_scale(tuning: Cases, cut: float) -> float:
    """For scores of the other class: the lowest of the file's own scores that this cut does not flag."""
    assert tuning.scores is not None
    cleared = reversed_scores(tuning.scores[tuning.scores < cut], tuning.score_type)
    return (
        float(cleared.min()) if len(cleared) else just_above(float(reversed_scores(cut, tuning.score_type)))
    )


def _above_the_median(cases: Cases) -> float:
    """A threshold that exactly the scores above the median reach."""
    assert cases.scores is not None
    known = cases.take(np.flatnonzero(~np.isnan(cases.scores)))
    ranking = Ranking(np.zeros(known.design.rows, bool), known.columns["scores"], known.design)
    median = ranking.score_at(np.array([0.5 - 1e-12, 0.5])).mean()
    above = ranking.ascending[ranking.ascending > median]
    return rounded_down(ranking, float(above[0])) if len(above) else just_above(float(median))


def _threshold(config: Config, model: Model, tuning: Cases, context: RunContext, table: int) -> float:
    rule = model.threshold
    if rule is None:
        return 0.0 if tuning.score_type == "logit" else 0.5
    if isinstance(rule, float):
        return rule
    if rule == "median":
        return _above_the_median(tuning)
    ranking = _ranking(tuning, context, table, rule.goal[0] if isinstance(rule, Target) else "youden")
    label = f" for {quoted(context.classes[table])}" if context.task.has_labels else ""
    subject, where = quoted(model.name) + label, config.at_model(model.name, "threshold")
    negatives, positives = ranking.below(np.inf) - ranking.below(-np.inf, inclusive=True)
    if not (negatives and positives):
        raise FaultCode.NO_THRESHOLD.at(
            where,
            f"no threshold can be chosen for {subject}, because its tuning cases have no "
            f"{'negatives' if positives else 'positives'} with a score. "
            f"Tune on other cases, or give a number{' and remove `tune_on`' if model.tune_on else ''}.",
        )
    if not isinstance(rule, Target):
        choice = optimum(ranking, context, "youden" if rule == "youden" else "expected_cost")
        assert choice.threshold is not None
        return choice.threshold
    key, target = rule.goal
    choice = meet_target(ranking, context, key, target, rule.use == "bound")
    if choice.threshold is None:
        what = f"the lower bound of {key}" if rule.use == "bound" else key
        best = "undefined" if isnan(choice.best) else f"{np.floor(choice.best * 1e4) / 1e4:g}"
        more = ", tune on more cases, or remove `use: bound`" if rule.use == "bound" else ""
        raise FaultCode.NO_THRESHOLD.at(
            where,
            f"no threshold brings {what} of {subject} to {target:g}. The best attainable is {best}. "
            f"Lower the target{more}.",
        )
    return choice.threshold


def _ranking(cases: Cases, context: RunContext, table: int, key: str) -> Ranking:
    assert cases.scores is not None
    if context.task.has_positive:
        truth, scores = cases.truth == context.positive, cases.scores
    else:
        truth, scores = cases.truth[:, table] == 1, cases.scores[:, table]
    # No threshold changes how a case without a score counts, so it is put beyond them all.
    is_flagged = {"missing_as_negative": False, "missing_as_positive": True}.get(metric_of(key).reads, ~truth)
    scores = np.where(np.isnan(scores), np.where(is_flagged, np.inf, -np.inf), scores)
    return Ranking(truth, scores, cases.design)

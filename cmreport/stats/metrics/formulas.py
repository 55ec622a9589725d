"""The formulas that are too long to stand in a metric's declaration."""

from collections.abc import Callable

import numpy as np
from scipy import special

from cmreport.stats.base import MISSING, TOLERANCE, Array, Counts, MetricContext, ratio
from cmreport.stats.counts.totals import OfCell, Statistic, Totals
from cmreport.stats.metrics.declaration import class_mean
from cmreport.stats.sample import Sample
from cmreport.stats.scores.losses import Loss, surprise


def f_beta(beta: float) -> Callable[[Counts], Array]:
    return lambda c: ratio((1 + beta**2) * c.tp, beta**2 * c.positives + c.predicted_positives)


def mcc(c: Counts) -> Array:
    margins = c.positives * c.negatives * c.predicted_positives * c.predicted_negatives
    return ratio(c.tp * c.tn - c.fp * c.fn, np.sqrt(margins))


def kappa(c: Counts) -> Array:
    by_chance = c.predicted_positives * c.negatives + c.positives * c.predicted_negatives
    return ratio(2 * (c.tp * c.tn - c.fp * c.fn), by_chance)


def _dot(first: Array, second: Array) -> Array:
    return np.einsum("kd,kd->d", first, second)


def _excess_agreement(totals: Totals) -> Array:
    return _dot(totals.each.tp, totals.each.tn) - _dot(totals.each.fp, totals.each.fn)


def multiclass_mcc(totals: Totals) -> Array:
    each = totals.each
    # Missing predictions are a column of their own.
    answered = each.predicted_positives.sum(axis=0)
    missing = np.where(totals.n - answered > 1e-12 * totals.n, totals.n - answered, 0)
    predicted_spread = _dot(each.predicted_positives, each.predicted_negatives) + missing * answered
    return ratio(_excess_agreement(totals), np.sqrt(_dot(each.positives, each.negatives) * predicted_spread))


def multiclass_kappa(totals: Totals) -> Array:
    return ratio(_excess_agreement(totals), _dot(totals.each.positives, totals.each.predicted_negatives))


def multiclass_balanced_accuracy(totals: Totals) -> Array:
    return class_mean(totals, totals.per_class(lambda c: c.sensitivity))


def macro_f1(totals: Totals) -> Array:
    return class_mean(totals, totals.per_class(f_beta(1)))


def expected_cost(c: Counts) -> Array:
    cost, prevalence = c.context.cost, c.context.target_prevalence
    of_positives, of_negatives = c.tp * cost(1, 1) + c.fn * cost(1, 0), c.fp * cost(0, 1) + c.tn * cost(0, 0)
    if prevalence is None:
        return ratio(of_positives + of_negatives, c.n)
    return prevalence * ratio(of_positives, c.positives) + (1 - prevalence) * ratio(of_negatives, c.negatives)


def at_prevalence(c: Counts, prevalence: Array | float | None) -> Counts:
    """The shares that the four cells would have where positives are this common."""
    assert prevalence is not None
    negatives, positives = ratio(1 - prevalence, c.negatives), ratio(prevalence, c.positives)
    return Counts(c.tn * negatives, c.fp * negatives, c.fn * positives, c.tp * positives, c.context)


def precision_at_prevalence(c: Counts) -> Array:
    in_use = at_prevalence(c, c.context.target_prevalence)
    return ratio(in_use.tp, in_use.predicted_positives)


def npv_at_prevalence(c: Counts) -> Array:
    in_use = at_prevalence(c, c.context.target_prevalence)
    return ratio(in_use.tn, in_use.predicted_negatives)


def cost(truth: Array, answer: Array, context: MetricContext) -> Array:
    return np.vectorize(context.cost, otypes=[float])(truth, answer)


def signed_steps(truth: Array, answer: Array, context: MetricContext) -> Array:
    """Answer minus truth, among ordered classes. A missing answer has no direction, and is 0."""
    positions = np.array(context.positions)
    return np.where(answer == MISSING, 0, positions[answer] - positions[truth])


def steps_off(truth: Array, answer: Array, context: MetricContext) -> Array:
    """A missing answer is as far off as any could be, so that a model gains nothing by giving none."""
    positions = np.array(context.positions)
    farthest = np.maximum(positions.max() - positions, positions - positions.min())
    return np.where(answer == MISSING, farthest[truth], np.abs(signed_steps(truth, answer, context)))


def squared_steps_off(truth: Array, answer: Array, context: MetricContext) -> Array:
    return steps_off(truth, answer, context) ** 2


def _is_answered(_truth: Array, answer: Array, _context: MetricContext) -> Array:
    return answer != MISSING


def mean_error(totals: Totals) -> Array:
    return ratio(totals.sum_of(signed_steps), totals.sum_of(_is_answered))


def weighted_kappa(penalty: OfCell) -> Statistic:
    return lambda totals: 1 - ratio(totals.mean_of(penalty), totals.mean_by_chance(penalty))


def is_within_one(sample: Sample) -> Array:
    return sample.answered & (steps_off(sample.truth, sample.prediction, sample.context) <= 1 + TOLERANCE)


def f1_of_each_case(sample: Sample) -> Array:
    """A case with no label on either side has 1."""
    both = (sample.truth & sample.prediction).sum(axis=1)
    either = sample.truth.sum(axis=1) + sample.prediction.sum(axis=1)
    return np.where(either, ratio(2 * both, either), 1.0)


def score_of_truth(sample: Sample) -> Array:
    assert sample.scores is not None
    return sample.scores[np.arange(sample.design.rows), sample.truth].astype(float)


def multiclass_brier(sample: Sample) -> Array:
    squares = sample.over_scores(lambda _, scores, _rows: np.einsum("ck,ck->c", scores, scores))
    return squares - 2 * score_of_truth(sample) + 1


def multiclass_log_loss(sample: Sample) -> Array:
    return surprise(score_of_truth(sample))


def mean_over_labels(loss: Loss) -> Callable[[Sample], Array]:
    def losses(sample: Sample) -> Array:
        def of_rows(truth: Array, scores: Array, _: slice) -> Array:
            probabilities = special.expit(scores) if sample.score_type == "logit" else scores
            return loss.of_answers(truth, probabilities).mean(axis=1)

        return sample.over_scores(of_rows)

    return losses


def is_in_top(places: float) -> Callable[[Sample], Array]:
    """Among equal scores the model's own answer comes first. Any other tie for the last place is a miss, so
    that scores rounded to 0 earn nothing."""

    def check(sample: Sample) -> Array:
        own, is_answer = score_of_truth(sample)[:, None], sample.correct

        def of_rows(_: Array, scores: Array, rows: slice) -> Array:
            above, level = (scores > own[rows]).sum(axis=1), (scores == own[rows]).sum(axis=1)
            return above + np.where(is_answer[rows], 1, level) <= places

        return sample.over_scores(of_rows)

    return check

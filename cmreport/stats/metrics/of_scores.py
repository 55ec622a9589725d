"""The metrics that need scores or probabilities, each declared once, in the order of the tables."""

from dataclasses import replace
from functools import partial
from math import inf

from cmreport.stats.base import N_
from cmreport.stats.estimators.of_scores import DELONG, JACKKNIFE, CaseMean, OfTopClass, Scored, scored_loss
from cmreport.stats.estimators.of_steps import OfSteps
from cmreport.stats.estimators.of_values import Mean
from cmreport.stats.estimators.score_intervals import (
    auc_interval,
    average_precision_interval,
    calibration_interval,
    gini_interval,
)
from cmreport.stats.metrics import formulas
from cmreport.stats.metrics.declaration import LOWER, NEITHER, PROBABILITIES, SCORES, Metric
from cmreport.stats.metrics.with_parameter import top_k_accuracy
from cmreport.stats.scores import calibration, influence, steps
from cmreport.stats.scores.losses import LOGARITHMIC, SQUARED

_of_ranking = partial(Metric, style="decimal", needs=SCORES)
_loss = partial(Metric, direction=LOWER, style="decimal", needs=PROBABILITIES)
_coefficient = partial(Metric, direction=NEITHER, bounds=(-inf, inf), style="ratio", needs=PROBABILITIES)

OF_SCORES = [
    _of_ranking(
        key="auc",
        name=N_("ROC AUC"),
        hint=N_("ranking, at any threshold"),
        meaning=N_("The chance that a positive case scores higher than a negative one: one half is chance."),
        formula="P(s₊ > s₋) + P(s₊ = s₋) / 2",
        aliases=("roc_auc",),
        also_called=N_("area under the ROC curve, c-statistic"),
        per_class=Scored(influence.auc, auc_interval, DELONG, steps.auc),
        averaged=True,
    ),
    _of_ranking(
        key="average_precision",
        name=N_("average precision"),
        hint=N_("precision, at any threshold"),
        meaning=N_("The mean precision at the score of each positive case. Chance is the prevalence."),
        formula="Σ (Rₖ − Rₖ₋₁) × Pₖ",
        also_called=N_("area under the precision–recall curve"),
        per_class=Scored(
            influence.average_precision, average_precision_interval, JACKKNIFE, steps.average_precision
        ),
        averaged=True,
    ),
    _of_ranking(
        key="gini",
        name=N_("Gini coefficient"),
        hint=N_("0 is chance, 1 is perfect"),
        meaning=N_("The ROC AUC, rescaled so that chance is 0."),
        formula="2 × AUC − 1",
        aliases=("somers_d",),
        also_called=N_("accuracy ratio, Somers’ D"),
        bounds=(-1, 1),
        on_request=True,
        per_class=Scored(influence.gini, gini_interval, DELONG, lambda curve: 2 * steps.auc(curve) - 1),
    ),
    _of_ranking(
        key="ks",
        name=N_("KS statistic"),
        hint=N_("widest gap between the classes"),
        meaning=N_("The most by which sensitivity exceeds the false positive rate, at any threshold."),
        formula="max (TPR − FPR)",
        aliases=("kolmogorov_smirnov",),
        also_called=N_("Kolmogorov–Smirnov statistic"),
        on_request=True,
        per_class=OfSteps(steps.ks, steps.ks_optimism),
    ),
    replace(
        top_k_accuracy("top_5_accuracy", 5),
        name=N_("top-5 accuracy"),
        hint=N_("truth among the five best"),
        meaning=N_("The share of cases whose actual class is among the five with the highest scores."),
    ),
    Metric(
        key="mean_score",
        name=N_("mean score"),
        hint=N_("of all cases"),
        meaning=N_("The mean of the model’s scores."),
        direction=NEITHER,
        bounds=(-inf, inf),
        style="decimal",
        needs=frozenset({"scores"}),
        on_request=True,
        is_of_values=True,
        binary=Mean(lambda sample: sample.columns["scores"]),
    ),
    _loss(
        key="brier",
        name=N_("Brier score"),
        hint=N_("squared error of probabilities"),
        meaning=N_("The mean squared distance between the probabilities and what happened: 0 is perfect."),
        formula="Σ (p − y)² / n",
        bounds=(0, 2),
        per_class=scored_loss(SQUARED),
        multiclass=CaseMean(formulas.multiclass_brier, SQUARED),
        multilabel=CaseMean(formulas.mean_over_labels(SQUARED), SQUARED),
    ),
    _loss(
        key="log_loss",
        name=N_("log loss"),
        hint=N_("penalty for confident errors"),
        meaning=N_("The mean surprise at the actual class. One confident error costs a great deal."),
        formula="−Σ ln p(y) / n",
        also_called=N_("cross-entropy"),
        bounds=(0, inf),
        per_class=scored_loss(LOGARITHMIC),
        multiclass=CaseMean(formulas.multiclass_log_loss, LOGARITHMIC),
        multilabel=CaseMean(formulas.mean_over_labels(LOGARITHMIC), LOGARITHMIC),
    ),
    _loss(
        key="ece",
        name=N_("calibration error"),
        hint=N_("stated against observed rates"),
        meaning=N_(
            "The mean gap between stated probability and observed rate, in ten bins of equally many cases."
        ),
        formula="Σ nₖ × |p̄ₖ − ȳₖ| / n",
        also_called=N_("expected calibration error, ECE"),
        per_class=Scored(calibration.expected_calibration_error),
        multiclass=OfTopClass(calibration.expected_calibration_error),
    ),
    _coefficient(
        key="calibration_slope",
        name=N_("calibration slope"),
        hint=N_("1 is ideal"),
        meaning=N_("Below 1 the probabilities are overconfident; above 1 they are too cautious."),
        formula="b: logit P(y) = a + b × logit p",
        per_class=Scored(calibration.slope, calibration_interval),
    ),
    _coefficient(
        key="calibration_intercept",
        name=N_("calibration intercept"),
        hint=N_("0 is ideal"),
        meaning=N_("Below 0 the probabilities are too high on the whole; above 0 they are too low."),
        formula="a: logit P(y) = a + logit p",
        also_called=N_("calibration in the large"),
        per_class=Scored(calibration.intercept, calibration_interval),
    ),
]

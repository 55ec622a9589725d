"""The metrics that need only the answers, each declared once, in the order of the tables."""

from dataclasses import replace
from functools import partial
from math import inf

from cmreport.stats.base import N_, ratio
from cmreport.stats.estimators.of_all_classes import Hits, HitsAmong, Pooled
from cmreport.stats.estimators.of_tables import F1, JACCARD, Drawn, LogRatio, share
from cmreport.stats.estimators.of_values import Mean
from cmreport.stats.metrics import formulas
from cmreport.stats.metrics.declaration import ANSWERS, CORRECT, LOWER, NEITHER, Metric
from cmreport.stats.metrics.with_parameter import f_beta

_BOTH_CLASSES = ("no_positives", "no_negatives")
_ANSWERED = Hits(lambda sample: sample.answered)
_RIGHT_WHEN_ANSWERED = HitsAmong(CORRECT.check, among=_ANSWERED.check, undefined="no_answers")

_agreement = partial(Metric, bounds=(-1, 1), style="decimal")
_ratio = partial(Metric, bounds=(0, inf), style="ratio")
_loss = partial(Metric, direction=LOWER, bounds=(0, inf), style="decimal")

OF_LABELS = [
    Metric(
        key="accuracy",
        name=N_("accuracy"),
        hint=N_("cases classified correctly"),
        meaning=N_(
            "The share of all cases that the model gets right. It flatters a model when one class dominates."
        ),
        formula="(TP + TN) / N",
        per_class=share(lambda c: c.tp + c.tn, lambda c: c.n),
        multiclass=CORRECT,
    ),
    Metric(
        key="error_rate",
        name=N_("error rate"),
        hint=N_("cases classified wrongly"),
        meaning=N_("The share of all cases that the model gets wrong."),
        formula="(FP + FN) / N",
        also_called=N_("misclassification rate"),
        direction=LOWER,
        per_class=share(lambda c: c.fp + c.fn, lambda c: c.n),
        multiclass=Hits(lambda sample: ~sample.correct),
    ),
    Metric(
        key="sensitivity",
        name=N_("sensitivity"),
        hint=N_("positive cases found"),
        meaning=N_("Of the cases that really are positive, the share that the model finds."),
        formula="TP / (TP + FN)",
        aliases=("recall", "tpr"),
        also_called=N_("recall, true positive rate"),
        per_class=share(lambda c: c.tp, lambda c: c.positives, "no_positives"),
        averaged=True,
        is_accuracy_when=("micro", "weighted"),
        fairness=N_("equal opportunity"),
    ),
    Metric(
        key="specificity",
        name=N_("specificity"),
        hint=N_("negative cases cleared"),
        meaning=N_("Of the cases that really are negative, the share that the model clears."),
        formula="TN / (TN + FP)",
        aliases=("tnr",),
        also_called=N_("true negative rate"),
        per_class=share(lambda c: c.tn, lambda c: c.negatives, "no_negatives"),
        averaged=True,
        fairness=N_("predictive equality"),
    ),
    Metric(
        key="precision",
        name=N_("precision"),
        hint=N_("positive answers that are right"),
        meaning=N_(
            "Of the cases that the model calls positive, the share that really are. It depends on prevalence."
        ),
        formula="TP / (TP + FP)",
        aliases=("ppv",),
        also_called=N_("positive predictive value, PPV"),
        reads="missing_as_negative",
        per_class=share(lambda c: c.tp, lambda c: c.predicted_positives, "no_predicted_positives"),
        averaged=True,
        zero_in_average=True,
        is_accuracy_when=("micro",),
        fairness=N_("predictive parity"),
    ),
    Metric(
        key="npv",
        name=N_("negative predictive value"),
        hint=N_("negative answers that are right"),
        meaning=N_(
            "Of the cases that the model calls negative, the share that really are. It depends on prevalence."
        ),
        formula="TN / (TN + FN)",
        also_called=N_("NPV"),
        reads="missing_as_positive",
        per_class=share(lambda c: c.tn, lambda c: c.predicted_negatives, "no_predicted_negatives"),
        averaged=True,
        zero_in_average=True,
    ),
    Metric(
        key="fpr",
        name=N_("false positive rate"),
        hint=N_("negative cases flagged"),
        meaning=N_("Of the cases that really are negative, the share that raise a false alarm."),
        formula="FP / (TN + FP)",
        also_called=N_("FPR, type I error rate, fall-out"),
        direction=LOWER,
        per_class=share(lambda c: c.fp, lambda c: c.negatives, "no_negatives"),
        averaged=True,
        fairness=N_("predictive equality"),
    ),
    Metric(
        key="fnr",
        name=N_("false negative rate"),
        hint=N_("positive cases missed"),
        meaning=N_("Of the cases that really are positive, the share that the model misses."),
        formula="FN / (TP + FN)",
        also_called=N_("FNR, type II error rate, miss rate"),
        direction=LOWER,
        per_class=share(lambda c: c.fn, lambda c: c.positives, "no_positives"),
        averaged=True,
        fairness=N_("equal opportunity"),
    ),
    Metric(
        key="f1",
        name=N_("F1"),
        hint=N_("precision and sensitivity together"),
        meaning=N_("The harmonic mean of precision and sensitivity: high only when both are."),
        formula="2 × TP / (2 × TP + FP + FN)",
        aliases=("f_measure",),
        also_called=N_("F-measure, Dice coefficient"),
        style="decimal",
        reads="missing_as_negative",
        per_class=F1(formulas.f_beta(1), JACCARD.undefined_when),
        averaged=True,
        is_accuracy_when=("micro",),
    ),
    replace(
        f_beta("f2", 2),
        name=N_("F2"),
        meaning=N_("Like F1, but a miss weighs four times as much as a false alarm."),
    ),
    replace(
        f_beta("f0_5", 0.5),
        name=N_("F0.5"),
        meaning=N_("Like F1, but a false alarm weighs four times as much as a miss."),
        formula="5 × TP / (5 × TP + FN + 4 × FP)",
    ),
    Metric(
        key="jaccard",
        name=N_("Jaccard index"),
        hint=N_("overlap of actual and predicted"),
        meaning=N_("Of the cases that are positive or are called positive, the share that are both."),
        formula="TP / (TP + FP + FN)",
        also_called=N_("intersection over union, threat score"),
        reads="missing_as_negative",
        per_class=JACCARD,
        averaged=True,
    ),
    Metric(
        key="balanced_accuracy",
        name=N_("balanced accuracy"),
        hint=N_("every class counted equally"),
        meaning=N_("The share of each actual class that the model gets right, averaged over the classes."),
        formula="(TP / (TP + FN) + TN / (TN + FP)) / 2",
        per_class=Drawn(lambda c: (c.sensitivity + c.specificity) / 2, _BOTH_CLASSES),
        multiclass=Pooled(formulas.multiclass_balanced_accuracy, is_class_mean=True),
    ),
    _agreement(
        key="mcc",
        name=N_("Matthews correlation"),
        hint=N_("0 is chance, 1 is perfect"),
        meaning=N_(
            "The correlation between answers and truth. It is high only when every class is handled well."
        ),
        formula="(TP × TN − FP × FN) / √((TP + FP) × (TP + FN) × (TN + FP) × (TN + FN))",
        also_called=N_("MCC, phi coefficient"),
        per_class=Drawn(formulas.mcc, (*_BOTH_CLASSES, "no_predicted_positives", "no_predicted_negatives")),
        multiclass=Pooled(formulas.multiclass_mcc),
    ),
    _agreement(
        key="kappa",
        name=N_("Cohen’s kappa"),
        hint=N_("agreement beyond chance"),
        meaning=N_(
            "How far accuracy exceeds what guessing at the same rates would reach: 0 is chance, 1 is perfect."
        ),
        formula="2 × (TP × TN − FP × FN) / ((TP + FP) × (FP + TN) + (TP + FN) × (FN + TN))",
        per_class=Drawn(formulas.kappa, ("one_class_only",)),
        multiclass=Pooled(formulas.multiclass_kappa),
    ),
    _agreement(
        key="kappa_linear",
        name=N_("linear weighted kappa"),
        hint=N_("agreement, by size of error"),
        meaning=N_(
            "Agreement beyond chance, where an error of two steps counts double: 0 is chance, 1 is perfect."
        ),
        formula="1 − Σ O × |ŷ − y| / Σ E × |ŷ − y|",
        aliases=("linear_weighted_kappa",),
        needs=ANSWERS | {"order"},
        multiclass=Pooled(formulas.weighted_kappa(formulas.steps_off)),
    ),
    _agreement(
        key="kappa_quadratic",
        name=N_("quadratic weighted kappa"),
        hint=N_("agreement, far errors counting most"),
        meaning=N_(
            "Agreement beyond chance, where an error of two steps counts as four of one: "
            "0 is chance, 1 is perfect."
        ),
        formula="1 − Σ O × (ŷ − y)² / Σ E × (ŷ − y)²",
        aliases=("qwk", "quadratic_weighted_kappa"),
        also_called=N_("QWK"),
        needs=ANSWERS | {"order"},
        multiclass=Pooled(formulas.weighted_kappa(formulas.squared_steps_off)),
    ),
    _loss(
        key="mae",
        name=N_("mean absolute error"),
        hint=N_("steps off, on average"),
        meaning=N_("How many steps the answer is from the actual class, on average."),
        formula="Σ |ŷ − y| / n",
        aliases=("mean_absolute_error",),
        also_called=N_("MAE"),
        needs=ANSWERS | {"order"},
        multiclass=Pooled(lambda totals: totals.mean_of(formulas.steps_off)),
    ),
    Metric(
        key="mean_error",
        name=N_("mean error"),
        hint=N_("negative if it answers too low"),
        meaning=N_(
            "The answer minus the actual class, in steps, on average. Below 0 the model grades too low."
        ),
        formula="Σ (ŷ − y) / n",
        also_called=N_("bias"),
        direction=NEITHER,
        bounds=(-inf, inf),
        style="decimal",
        needs=ANSWERS | {"order"},
        multiclass=Pooled(formulas.mean_error, "no_answers"),
    ),
    Metric(
        key="within_one",
        name=N_("accuracy within one step"),
        hint=N_("right, or one step off"),
        meaning=N_("The share of cases whose answer is the actual class or one step from it."),
        aliases=("adjacent_accuracy",),
        also_called=N_("adjacent accuracy"),
        needs=ANSWERS | {"order"},
        multiclass=Hits(formulas.is_within_one),
    ),
    Metric(
        key="parent_accuracy",
        name=N_("parent accuracy"),
        hint=N_("cases put under the right parent"),
        meaning=N_("The share of cases whose answer has the same parent as the actual class."),
        needs=ANSWERS | {"parents"},
        reads="parents",
        multiclass=CORRECT,
    ),
    Metric(
        key="parent_macro_f1",
        name=N_("parent macro F1"),
        hint=N_("mean over the parents"),
        meaning=N_("The plain mean of F1 over the parents, once each class is replaced by its parent."),
        style="decimal",
        needs=ANSWERS | {"parents"},
        reads="parents",
        multiclass=Pooled(formulas.macro_f1, "class_undefined", is_class_mean=True),
    ),
    Metric(
        key="coverage",
        name=N_("coverage"),
        hint=N_("cases that get an answer"),
        meaning=N_("The share of cases that the model answers, rightly or not."),
        aliases=("answer_rate",),
        also_called=N_("answer rate"),
        needs=frozenset({"prediction", "abstention"}),
        any_shape=_ANSWERED,
    ),
    Metric(
        key="answered_accuracy",
        name=N_("accuracy when answering"),
        hint=N_("answers that are right"),
        meaning=N_(
            "Of the cases that the model answers, the share that it gets right. Read it with coverage."
        ),
        aliases=("selective_accuracy",),
        also_called=N_("selective accuracy"),
        needs=ANSWERS | {"abstention"},
        any_shape=_RIGHT_WHEN_ANSWERED,
    ),
    Metric(
        key="consistency",
        name=N_("consistency"),
        hint=N_("one answer every time"),
        meaning=N_("The share of cases that get the same answer each time that the model is asked."),
        needs=frozenset({"prediction", "repeats"}),
    ),
    _agreement(
        key="youden",
        name=N_("Youden’s J"),
        hint=N_("sensitivity plus specificity, less 1"),
        meaning=N_("How much more often a positive case is flagged than a negative one."),
        formula="TP / (TP + FN) + TN / (TN + FP) − 1",
        also_called=N_("informedness"),
        per_class=Drawn(lambda c: c.sensitivity + c.specificity - 1, _BOTH_CLASSES),
    ),
    _ratio(
        key="lr_positive",
        name=N_("positive likelihood ratio"),
        hint=N_("weight of a positive answer"),
        meaning=N_("A positive answer multiplies the odds that the case is positive by this."),
        formula="(TP / (TP + FN)) / (FP / (TN + FP))",
        also_called=N_("LR+"),
        per_class=LogRatio(
            lambda c: ratio(c.tp * c.negatives, c.fp * c.positives),
            (*_BOTH_CLASSES, "no_false_positives"),
            log_variance=lambda c: ratio(c.fn, c.tp * c.positives) + ratio(c.tn, c.fp * c.negatives),
        ),
    ),
    _ratio(
        key="lr_negative",
        name=N_("negative likelihood ratio"),
        hint=N_("weight of a negative answer"),
        meaning=N_("A negative answer multiplies the odds that the case is positive by this."),
        formula="(FN / (TP + FN)) / (TN / (TN + FP))",
        also_called=N_("LR−"),
        direction=LOWER,
        per_class=LogRatio(
            lambda c: ratio(c.fn * c.negatives, c.tn * c.positives),
            (*_BOTH_CLASSES, "no_true_negatives"),
            log_variance=lambda c: ratio(c.tp, c.fn * c.positives) + ratio(c.fp, c.tn * c.negatives),
        ),
    ),
    _ratio(
        key="dor",
        name=N_("diagnostic odds ratio"),
        hint=N_("1 is chance"),
        meaning=N_(
            "The odds of a positive answer for a positive case, over the same odds for a negative case."
        ),
        formula="(TP × TN) / (FP × FN)",
        per_class=LogRatio(
            lambda c: ratio(c.tp * c.tn, c.fp * c.fn),
            (*_BOTH_CLASSES, "no_false_positives", "no_false_negatives"),
            log_variance=lambda c: ratio(1, c.tp) + ratio(1, c.fn) + ratio(1, c.fp) + ratio(1, c.tn),
        ),
    ),
    Metric(
        key="prevalence",
        name=N_("prevalence"),
        hint=N_("cases that are positive"),
        meaning=N_("The share of cases that really are positive. It describes the data, not the model."),
        formula="(TP + FN) / N",
        also_called=N_("base rate"),
        needs=frozenset({"truth"}),
        direction=NEITHER,
        per_class=share(lambda c: c.positives, lambda c: c.n),
    ),
    Metric(
        key="selection_rate",
        name=N_("selection rate"),
        hint=N_("cases called positive"),
        meaning=N_("The share of cases that the model calls positive, rightly or not."),
        formula="(TP + FP) / N",
        needs=frozenset({"prediction"}),
        direction=NEITHER,
        reads="missing_as_negative",
        per_class=share(lambda c: c.predicted_positives, lambda c: c.n),
        fairness=N_("demographic parity"),
    ),
    Metric(
        key="disagreement",
        name=N_("disagreement"),
        hint=N_("cases answered differently"),
        meaning=N_("The share of shared cases that the model answers differently from the baseline."),
        direction=LOWER,
        needs=frozenset({"prediction", "baseline"}),
        on_request=True,
    ),
    _loss(
        key="psi",
        name=N_("population stability index"),
        hint=N_("0 is no shift"),
        meaning=N_(
            "How far the mix of scores, or of answers, has shifted from the baseline’s. Chance alone keeps "
            "it above 0."
        ),
        formula="Σ (q − p) × ln(q / p)",
        also_called=N_("PSI"),
        needs=frozenset({"baseline"}),
        on_request=True,
    ),
    Metric(
        key="subset_accuracy",
        name=N_("subset accuracy"),
        hint=N_("cases with every label right"),
        meaning=N_("The share of cases for which the model gets every label right."),
        also_called=N_("exact match ratio"),
        multilabel=CORRECT,
    ),
    Metric(
        key="samples_f1",
        name=N_("F1 per case"),
        hint=N_("mean over the cases"),
        meaning=N_("The mean of each case’s own F1. A case with no label on either side has 1."),
        style="decimal",
        on_request=True,
        multilabel=Mean(formulas.f1_of_each_case),
    ),
    Metric(
        key="hamming_loss",
        name=N_("Hamming loss"),
        hint=N_("label decisions that are wrong"),
        meaning=N_("The share of all decisions, one for each case and label, that are wrong."),
        formula="(ΣFP + ΣFN) / ΣN",
        direction=LOWER,
        multilabel=Pooled(lambda totals: ratio(totals.pooled.fp + totals.pooled.fn, totals.pooled.n)),
    ),
    _loss(
        key="expected_cost",
        name=N_("expected cost"),
        hint=N_("mean cost per case"),
        meaning=N_(
            "The mean cost of a case, with the configured costs, at the target prevalence if one is set."
        ),
        formula="Σ P(y, ŷ) × cost(y, ŷ)",
        needs=ANSWERS | {"costs"},
        per_class=Drawn(formulas.expected_cost, _BOTH_CLASSES),
        multiclass=Pooled(lambda totals: totals.mean_of(formulas.cost)),
        multilabel=Pooled(lambda totals: formulas.expected_cost(totals.each).sum(axis=0)),
    ),
    Metric(
        key="precision_at_prevalence",
        name=N_("precision in use"),
        hint=N_("at the target prevalence"),
        meaning=N_("The precision to expect where the share of positive cases is the target prevalence, π."),
        formula="π × TP / (TP + FN) / (π × TP / (TP + FN) + (1 − π) × FP / (TN + FP))",
        needs=ANSWERS | {"target_prevalence"},
        reads="missing_as_negative",
        per_class=Drawn(formulas.precision_at_prevalence, (*_BOTH_CLASSES, "no_predicted_positives")),
    ),
    Metric(
        key="npv_at_prevalence",
        name=N_("NPV in use"),
        hint=N_("at the target prevalence"),
        meaning=N_("The NPV to expect where the share of positive cases is the target prevalence, π."),
        formula="(1 − π) × TN / (TN + FP) / ((1 − π) × TN / (TN + FP) + π × FN / (TP + FN))",
        needs=ANSWERS | {"target_prevalence"},
        reads="missing_as_positive",
        per_class=Drawn(formulas.npv_at_prevalence, (*_BOTH_CLASSES, "no_predicted_negatives")),
    ),
]

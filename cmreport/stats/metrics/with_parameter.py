"""The families of metrics that take a parameter, such as `lift(0.1)`."""

from collections.abc import Callable
from functools import partial

from cmreport.stats.base import N_
from cmreport.stats.estimators.of_all_classes import Hits
from cmreport.stats.estimators.of_steps import OfSteps
from cmreport.stats.estimators.of_tables import Drawn
from cmreport.stats.metrics import formulas
from cmreport.stats.metrics.declaration import SCORES, Family, Metric
from cmreport.stats.scores import steps

FAMILIES: list[Family] = []
_Declare = Callable[[str, float], Metric]

_BETA = (lambda beta: 0.001 <= beta <= 1000, "a number from 0.001 to 1000")
_WHOLE = (lambda k: k >= 1 and k % 1 == 0, "a whole number from 1")
_FRACTION = (lambda share: 0 < share < 1, "a share above 0 and below 1")
_UP_TO_ALL = (lambda share: 0 < share <= 1, "a share above 0 and at most 1")


def _family(
    accepted: tuple[Callable[[float], bool], str], example: str, *aliases: str
) -> Callable[[_Declare], _Declare]:
    """Lists a declaration in FAMILIES, under the name of its function."""

    def listed(declare: _Declare) -> _Declare:
        FAMILIES.append(Family(declare.__name__, declare, *accepted, example, aliases))
        return declare

    return listed


@_family(_BETA, "1.5", "fbeta")
def f_beta(key: str, beta: float) -> Metric:
    both, miss = f"{1 + beta**2:.10g}", f"{beta**2:.10g}"
    hint = N_("F score that favours sensitivity") if beta > 1 else N_("F score that favours precision")
    return Metric(
        key=key,
        name=N_("F{number}"),
        hint=hint if beta != 1 else N_("precision and sensitivity together"),
        meaning=N_("Like F1, but sensitivity matters {number} times as much as precision."),
        formula=f"{both} × TP / ({both} × TP + {miss} × FN + FP)",
        style="decimal",
        reads="missing_as_negative",
        per_class=Drawn(formulas.f_beta(beta), ("no_positives_at_all",)),
        averaged=True,
        is_accuracy_when=("micro",),
    )


@_family(_WHOLE, "3", "top_k")
def top_k_accuracy(key: str, places: float) -> Metric:
    return Metric(
        key=key,
        name=N_("top-{number} accuracy"),
        hint=N_("truth among the best few"),
        meaning=N_("The share of cases whose actual class is among the {number} with the highest scores."),
        needs=SCORES,
        least_classes=int(places) + 1,
        multiclass=Hits(formulas.is_in_top(places), uses_scores=True),
    )


@_family(_UP_TO_ALL, "0.9", "recall_at_specificity")
def sensitivity_at_specificity(key: str, least: float) -> Metric:
    return Metric(
        key=key,
        name=N_("sensitivity at {share} specificity"),
        hint=N_("found, with false alarms limited"),
        meaning=N_("The highest sensitivity of any threshold whose specificity is at least {share}."),
        formula=f"max TPR: FPR ≤ {1 - least:.10g}",
        needs=SCORES,
        per_class=OfSteps(partial(steps.sensitivity_at_specificity, specificity=least)),
    )


@_family(_UP_TO_ALL, "0.9", "specificity_at_recall")
def specificity_at_sensitivity(key: str, least: float) -> Metric:
    return Metric(
        key=key,
        name=N_("specificity at {share} sensitivity"),
        hint=N_("cleared, with misses limited"),
        meaning=N_("The highest specificity of any threshold whose sensitivity is at least {share}."),
        formula=f"max (1 − FPR): TPR ≥ {least:.10g}",
        needs=SCORES,
        per_class=OfSteps(partial(steps.specificity_at_sensitivity, sensitivity=least)),
    )


@_family(_FRACTION, "0.75", "pauc")
def partial_auc(key: str, least: float) -> Metric:
    return Metric(
        key=key,
        name=N_("partial AUC from {share} specificity"),
        hint=N_("ranking, with false alarms limited"),
        meaning=N_(
            "The area under the ROC curve where specificity is at least {share}. It is not rescaled, "
            "so a perfect model gets the width of that range."
        ),
        formula=f"∫ TPR dFPR: FPR ≤ {1 - least:.10g}",
        bounds=(0, round(1 - least, 15)),
        style="decimal",
        needs=SCORES,
        per_class=OfSteps(partial(steps.partial_auc, specificity=least)),
    )


@_family(_FRACTION, "0.1")
def precision_at_top(key: str, top: float) -> Metric:
    return Metric(
        key=key,
        name=N_("precision in the top {share}"),
        hint=N_("highest scores that are positive"),
        meaning=N_("Of the {share} of cases with the highest scores, the share that are positive."),
        needs=SCORES,
        per_class=OfSteps(partial(steps.precision_at_top, share=top)),
    )


@_family(_FRACTION, "0.1", "recall_at_top")
def gain(key: str, top: float) -> Metric:
    return Metric(
        key=key,
        name=N_("gain in the top {share}"),
        hint=N_("positives among the highest scores"),
        meaning=N_("The share of all positive cases that are among the {share} with the highest scores."),
        also_called=N_("capture rate, cumulative gain"),
        needs=SCORES,
        per_class=OfSteps(partial(steps.gain, share=top)),
    )


@_family(_FRACTION, "0.1")
def lift(key: str, top: float) -> Metric:
    return Metric(
        key=key,
        name=N_("lift in the top {share}"),
        hint=N_("1 is chance"),
        meaning=N_("How many times as common positives are among the {share} with the highest scores."),
        bounds=(0, 1 / top),
        style="ratio",
        needs=SCORES,
        per_class=OfSteps(lambda curve: steps.gain(curve, top) / top),
    )

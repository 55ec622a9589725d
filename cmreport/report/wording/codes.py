"""The words for each reason, exclusion, verdict and status."""

from cmreport.report.language import _
from cmreport.stats.base import N_

REASONS = {
    "no_positives": N_("no positive cases"),
    "no_negatives": N_("no negative cases"),
    "no_predicted_positives": N_("nothing called positive"),
    "no_predicted_negatives": N_("nothing called negative"),
    "no_positives_at_all": N_("no positive case or answer"),
    "one_class_only": N_("one class only"),
    "no_false_positives": N_("no false positives"),
    "no_false_negatives": N_("no false negatives"),
    "no_true_negatives": N_("no true negatives"),
    "no_answers": N_("no case was answered"),
    "class_undefined": N_("undefined for a class"),
    "missing_scores": N_("scores are missing"),
    "constant_score": N_("all scores are equal"),
    "separation": N_("scores separate the classes"),
    "not_converged": N_("the fit did not converge"),
    "single_case": N_("it would show a single case’s score"),
    "no_ratio": N_("these values have no ratio"),
    "zero_denominator": N_("division by zero"),
    "no_method": N_("no sound method is known"),
    "zero_variance": N_("the standard error is zero"),
    "too_few_cases": N_("too few cases"),
    "too_few_clusters": N_("too few clusters"),
    "design_unknown": N_("bare counts lack weights and clusters"),
    "same_cases": N_("the cases are the same"),
    "no_values": N_("no case has this value"),
    "unpaired": N_("the cases cannot be matched"),
    "unlabelled_stratum": N_("some kinds of case have no label"),
    "first_run": N_("there is no earlier run"),
    "small_group": N_("too few cases in this group"),
    "no_groups": N_("too few groups are large enough"),
    "no_common_classes": N_("the groups have no class in common"),
    "no_baseline_value": N_("the baseline has no such value"),
    "threshold_tuned_on_test": N_("the threshold was chosen on these cases"),
    "identical": N_("the answers are the baseline’s"),
}

EXCLUSIONS = {
    "zero_weight": N_("zero weight"),
    "missing_prediction": N_("missing prediction"),
    "missing_truth": N_("missing truth"),
    "not_in_test_set": N_("not in the test set"),
    "where": N_("not selected by “where”"),
    "repeated_id": N_("repeated id"),
    "spare": N_("no matching case"),
}

_VERDICTS = {"better": N_("better"), "worse": N_("worse"), "inconclusive": N_("inconclusive")}
_STATUSES = {
    "passed": N_("Passed"),
    "failed": N_("Failed"),
    "inconclusive": N_("Inconclusive"),
    "not_evaluable": N_("Not evaluable"),
    "skipped": N_("Skipped"),
}


def reason(code: str | None) -> str:
    return _(REASONS.get(code or "", code or ""))


def exclusion(code: str) -> str:
    return _(EXCLUSIONS.get(code, code))


def verdict(code: str) -> str:
    return _(_VERDICTS[code])


def status(code: str) -> str:
    return _(_STATUSES[code])

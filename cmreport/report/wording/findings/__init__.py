"""The sentences for each kind of finding. Each function here yields the claim, and then the details."""

from collections.abc import Callable, Iterator

from cmreport.report.view import View
from cmreport.report.wording.findings import answers, classes, conflicts, groups, in_use, slices
from cmreport.report.wording.statement import Statement
from cmreport.report.wording.values import FindingValues
from cmreport.results.findings import Finding, FindingCode


def statement(view: View, finding: Finding) -> Statement:
    claim, *details = _WORDINGS[finding["code"]](view, finding["values"])
    return Statement(claim, details)


_WORDINGS: dict[FindingCode, Callable[[View, FindingValues], Iterator[str]]] = {
    "adverse_impact": in_use.adverse_impact,
    "changed_over_time": in_use.changed_over_time,
    "labels_not_representative": in_use.labels_not_representative,
    "probability_too_low": in_use.probability_too_low,
    "answers_outside_classes": answers.answers_outside_classes,
    "class_missed": classes.class_missed,
    "class_worse": classes.class_worse,
    "constant_prediction": answers.constant_prediction,
    "disparity": groups.disparity,
    "group_worse": groups.group_worse,
    "no_better_than_trivial": answers.no_better_than_trivial,
    "parents_disagree": conflicts.parents_disagree,
    "slice_worse": slices.slice_worse,
    "verdicts_conflict": conflicts.verdicts_conflict,
    "weak_class": classes.weak_class,
    "weak_slice": slices.weak_slice,
}

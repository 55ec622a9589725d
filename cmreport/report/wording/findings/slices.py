"""Findings about a slice of the cases."""

from cmreport.report import numbers
from cmreport.report.language import _
from cmreport.report.names import metric_name
from cmreport.report.view import View
from cmreport.report.wording.conditions import conditions
from cmreport.report.wording.findings.phrases import FindingValues, two_values
from cmreport.report.wording.statement import Statement
from cmreport.report.wording.values import bracketed


def weak_slice(view: View, values: FindingValues) -> Statement:
    value, rest = two_values(view, values["metric"], values["value"], values["rest"])
    if view.counts_cases(values["model"]):
        value = bracketed(
            value,
            numbers.fraction(values["numerator"], values["denominator"]),
        )
    detail = _(
        "There its {metric} is {value}, against {rest} elsewhere. These cases hold {share} of those errors.",
        metric=metric_name(view.catalogue[values["metric"]]),
        value=value,
        rest=rest,
        share=numbers.percent(values["share_of_errors"]),
    )
    slots = view.slots(values) | {"slice": conditions(values["conditions"])}
    if values["metric"] in ("fpr", "specificity"):
        claim = _("{model} raises more false alarms where {slice}", **slots)
    elif values["metric"] in ("fnr", "sensitivity"):
        claim = _("{model} misses more positive cases where {slice}", **slots)
    else:
        claim = _("{model} is weak where {slice}", **slots)
    return Statement(claim, [detail])


def slice_worse(view: View, values: FindingValues) -> Statement:
    slots = view.slots(values) | {"metric": metric_name(view.catalogue[values["metric"]])}
    slots["after"], slots["before"] = two_values(
        view, values["metric"], values["value"], values["baseline_value"]
    )
    slots["rest"], slots["rest_before"] = two_values(
        view, values["metric"], values["rest"], values["baseline_rest"]
    )
    return Statement(
        _("{model} is worse than {baseline} where {slice}", slice=conditions(values["conditions"]), **slots),
        [
            _(
                "There its {metric} is {after}, against {before} for {baseline}. Elsewhere the two have "
                "{rest} and {rest_before}.",
                **slots,
            )
        ],
    )

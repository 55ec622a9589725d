"""Findings about a slice of the cases."""

from cmreport.report import numbers
from cmreport.report.language import _, ngettext
from cmreport.report.names import metric_name
from cmreport.report.view import View
from cmreport.report.wording.conditions import conditions
from cmreport.report.wording.findings.phrases import FindingValues, cases_of, two_values
from cmreport.report.wording.statement import Statement
from cmreport.report.wording.values import bracketed


def weak_slice(view: View, values: FindingValues) -> Statement:
    slots = view.slots(values) | {"slice": conditions(values["conditions"])}
    if "excess" in values:
        details = [_cost(values) if view.counts_cases(values["model"]) else _beyond_scores(view, values)]
        return Statement(_("{model} has a blind spot where {slice}", **slots), details)
    value, rest = two_values(view, values["metric"], values["value"], values["rest"])
    if view.counts_cases(values["model"]):
        value = bracketed(value, numbers.fraction(values["numerator"], values["denominator"]))
    metric = metric_name(view.catalogue[values["metric"]])
    if values["metric"] in ("fpr", "specificity"):
        claim = _("{model} raises more false alarms where {slice}", **slots)
    elif values["metric"] in ("fnr", "sensitivity"):
        claim = _("{model} misses more positive cases where {slice}", **slots)
    else:
        claim = _("{model} is weak where {slice}", **slots)
    return Statement(
        claim,
        [
            _(
                "There its {metric} is {value}, against {rest} elsewhere.",
                metric=metric,
                value=value,
                rest=rest,
            ),
            _(
                "Those cases account for {share} of all such errors.",
                share=numbers.percent(values["share_of_errors"]),
            ),
            _("This may only mirror the model’s inputs."),
        ],
    )


def _beyond_scores(view: View, values: FindingValues) -> str:
    slots = {"share": numbers.percent(values["share"]), "other": numbers.percent(values["share_elsewhere"])}
    if values["excess"] == "errors":
        return _(
            "It gets {share} of the cases there wrong, but only {other} of other cases that it gives similar "
            "scores.",
            **slots,
        )
    return _(
        "There, {share} are {cases}. Of other cases that it gives similar scores, only {other} are.",
        cases=too_many(view, values["excess"]),
        **slots,
    )


def _cost(values: FindingValues) -> str:
    count, expected = round(values["errors"]), numbers.count(round(values["errors_by_scores"]))
    if values["excess"] == "positives":
        return ngettext(
            "It misses {count} positive case there. Its own scores would lead one to expect about "
            "{expected}.",
            "It misses {count} positive cases there. Its own scores would lead one to expect about "
            "{expected}.",
            count,
            expected=expected,
        )
    if values["excess"] == "negatives":
        return ngettext(
            "It raises {count} false alarm there. Its own scores would lead one to expect about {expected}.",
            "It raises {count} false alarms there. Its own scores would lead one to expect about {expected}.",
            count,
            expected=expected,
        )
    return ngettext(
        "It makes {count} error there. Its own scores would lead one to expect about {expected}.",
        "It makes {count} errors there. Its own scores would lead one to expect about {expected}.",
        count,
        expected=expected,
    )


def too_many(view: View, excess: str) -> str:
    """What a blind spot has too many of, such as: “spam” cases."""
    return _("errors") if excess == "errors" else cases_of(view, list(view.recalls)[excess == "negatives"])


def slice_worse(view: View, values: FindingValues) -> Statement:
    slots = view.slots(values) | {"metric": metric_name(view.catalogue[values["metric"]])}
    slots["after"], slots["before"] = two_values(
        view, values["metric"], values["value"], values["baseline_value"]
    )
    slots["rest"], slots["rest_before"] = two_values(
        view, values["metric"], values["rest"], values["baseline_rest"]
    )
    if view.counts_cases(values["model"]):
        slots["after"] = bracketed(
            slots["after"], numbers.fraction(values["numerator"], values["denominator"])
        )
    return Statement(
        _("{model} is worse than {baseline} where {slice}", slice=conditions(values["conditions"]), **slots),
        [
            _("There its {metric} is {after}, against {before} for {baseline}.", **slots),
            _("On the other cases it is {rest}, against {rest_before}.", **slots),
        ],
    )

"""Findings about a slice of the cases."""

from collections.abc import Iterator

from cmreport.report import numbers
from cmreport.report.language import _, ngettext
from cmreport.report.view import View
from cmreport.report.wording.conditions import conditions
from cmreport.report.wording.values import FindingValues, bracketed, cases_of, two_values


def weak_slice(view: View, values: FindingValues) -> Iterator[str]:
    slots = view.slots(values, slice=conditions(values["conditions"]), share=values["share_of_errors"])
    if "excess" in values:
        yield _("{model} has a blind spot where {slice}", **slots)
        yield from _cost(values) if view.counts_cases(values["model"]) else [_beyond_scores(view, values)]
        return
    if values["metric"] in ("fpr", "specificity"):
        yield _("{model} raises more false alarms where {slice}", **slots)
    elif values["metric"] in ("fnr", "sensitivity"):
        yield _("{model} misses more positive cases where {slice}", **slots)
    else:
        yield _("{model} is weak where {slice}", **slots)
    slots["value"], slots["rest"] = _against(view, values, values["rest"])
    yield _("There its {metric} is {value}, against {rest} elsewhere.", **slots)
    yield _("Those cases account for {share} of all such errors.", **slots)
    yield _("This may only mirror the model’s inputs.")


def _against(view: View, values: FindingValues, other: float) -> tuple[str, str]:
    """The slice's value, with its counts if it has any, and the one that it is set against."""
    own, theirs = two_values(view, values["metric"], values["value"], other)
    counts = numbers.fraction(values["numerator"], values["denominator"])
    return bracketed(own, counts) if view.counts_cases(values["model"]) else own, theirs


def _beyond_scores(view: View, values: FindingValues) -> str:
    other, cases = numbers.percent(values["share_elsewhere"]), too_many(view, values["excess"])
    slots = view.slots(values, other=other, cases=cases)
    if values["excess"] == "errors":
        return _(
            "It gets {share} of the cases there wrong, but only {other} of other cases that it gives similar "
            "scores.",
            **slots,
        )
    return _(
        "There, {share} are {cases}. Of other cases that it gives similar scores, only {other} are.", **slots
    )


def _cost(values: FindingValues) -> Iterator[str]:
    count, expected = round(values["errors"]), numbers.count(round(values["errors_by_scores"]))
    if values["excess"] == "positives":
        yield ngettext(
            "It misses {count} positive case there.", "It misses {count} positive cases there.", count
        )
    elif values["excess"] == "negatives":
        yield ngettext("It raises {count} false alarm there.", "It raises {count} false alarms there.", count)
    else:
        yield ngettext("It makes {count} error there.", "It makes {count} errors there.", count)
    yield _("Its own scores would lead one to expect about {expected}.", expected=expected)


def too_many(view: View, excess: str) -> str:
    """What a blind spot has too many of, such as: “spam” cases."""
    return _("errors") if excess == "errors" else cases_of(view, list(view.recalls)[excess == "negatives"])


def slice_worse(view: View, values: FindingValues) -> Iterator[str]:
    slots = view.slots(values, slice=conditions(values["conditions"]))
    slots["after"], slots["before"] = _against(view, values, values["baseline_value"])
    rest, before = two_values(view, values["metric"], values["rest"], values["baseline_rest"])
    yield _("{model} is worse than {baseline} where {slice}", **slots)
    yield _("There its {metric} is {after}, against {before} for {baseline}.", **slots)
    yield _("On the other cases it is {rest}, against {rest_before}.", rest=rest, rest_before=before)

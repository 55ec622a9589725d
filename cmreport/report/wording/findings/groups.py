"""Findings about a group of the cases."""

import re
from math import copysign

from cmreport.report import numbers
from cmreport.report.language import _, as_typed, joined
from cmreport.report.names import metric_name
from cmreport.report.view import View
from cmreport.report.wording.conditions import condition
from cmreport.report.wording.findings.phrases import (
    LABEL_LENGTH,
    FindingValues,
    cases_of,
    change_with_interval,
    two_values,
)
from cmreport.report.wording.statement import Statement
from cmreport.report.wording.values import bracketed, counts_behind
from cmreport.results.rows import Group
from cmreport.results.slice_rows import Condition

_NUMBER = r"-?[\d.]+(?:e[+-]\d+)?"
_BIN = re.compile(f"<(?P<below>{_NUMBER})|>=(?P<least>{_NUMBER})|(?P<low>{_NUMBER})-(?P<high>{_NUMBER})")


def group_worse(view: View, values: FindingValues) -> Statement:
    slots = view.slots(values) | {"metric": metric_name(view.catalogue[values["metric"]])}
    slots["change"] = change_with_interval(view, values)
    if values["before"] is None:
        detail = _("There its {metric} changes by {change}.", **slots)
    else:
        before, after = two_values(view, values["metric"], values["before"], values["after"])
        detail = _(
            "There its {metric} is {after}, against {before} for {baseline}: {change}.",
            before=before,
            after=after,
            **slots,
        )
    return Statement(
        _("{model} is worse than {baseline} {where}", where=where(view, values["group"]), **slots),
        [detail, _("The overall result does not show this.")],
    )


def disparity(view: View, values: FindingValues) -> Statement:
    key, metric = values["metric"], view.catalogue[values["metric"]]
    (first, group), (second, other_group) = worse_first(view, values)
    slots = view.slots(values) | {
        "where": where(view, group),
        "elsewhere": where(view, other_group, is_second=True),
    }
    slots["value"], slots["other"] = two_values(view, key, first, second)
    counts = [
        counts_behind(view, view.metric(values["model"], key, None, each)) for each in (group, other_group)
    ]
    if key == "fpr":
        cases = cases_of(view, list(view.recalls)[1])
        claim = _(
            "{model} wrongly flags {value} of the {cases} {where}, and {other} {elsewhere}",
            cases=cases,
            **slots,
        )
    elif key == "fnr":
        cases = cases_of(view, view.results.positive)
        claim = _(
            "{model} misses {value} of the {cases} {where}, and {other} {elsewhere}", cases=cases, **slots
        )
    elif key == "selection_rate":
        claim = _("{model} flags {value} of all cases {where}, and {other} {elsewhere}", **slots)
    elif key == "precision":
        claim = _(
            "of the cases that {model} flags, {value} are rightly flagged {where}, and {other} {elsewhere}",
            **slots,
        )
    else:
        claim = _(
            "the {metric} of {model} is {value} {where}, and {other} {elsewhere}",
            metric=metric_name(metric),
            **slots,
        )
    gap = numbers.size(metric, first - second)
    if values["low"] is not None and values["high"] is not None:
        ends = sorted(
            values[end] * copysign(1, values["value"] - values["reference_value"]) for end in ("low", "high")
        )
        gap = bracketed(gap, numbers.interval(metric, ends[0], ends[1]))
    if values["protected"] and metric.fairness:
        detail = _(
            "The gap, {gap}, is too large to be chance. In the words of fairness, {measure} does not hold.",
            gap=gap,
            measure=_(metric.fairness),
        )
    else:
        detail = _("The gap, {gap}, is too large to be chance.", gap=gap)
    if not (counts[0] and counts[1]):
        return Statement(claim, [detail])
    first_counts, second_counts = (
        _("{part} of {whole}", part=numbers.count(part), whole=numbers.count(whole))
        for part, whole in filter(None, counts)
    )
    return Statement(
        claim, [_("That is {first}, against {second}.", first=first_counts, second=second_counts), detail]
    )


def worse_first(view: View, values: FindingValues) -> list[tuple[float, Group]]:
    """A disparity's two values and groups. Of two selection rates, the higher is first."""
    sides = [(values["value"], values["group"]), (values["reference_value"], values["reference"])]
    return sorted(sides, key=lambda side: side[0] * (view.catalogue[values["metric"]].direction or -1))


def _as_condition(view: View, column: str, value: str | None) -> Condition:
    """A bin becomes a range, so that it reads “13 ≤ age < 15”, and not: age is “13-15”."""
    ends = _BIN.fullmatch(value or "") if column in view.binned_columns else None
    if ends is None:
        return {"column": column, "value": value}
    low, high = ends["low"] or ends["least"], ends["high"] or ends["below"]
    return {"column": column, "low": float(low) if low else None, "high": float(high) if high else None}


def where(view: View, group: Group, is_second: bool = False) -> str:
    """A group as a clause. The second of two groups of one column does not name that column again."""
    terms = [_as_condition(view, column, value) for column, value in group.items()]
    if is_second and len(terms) == 1 and (value := terms[0].get("value")) is not None:
        return _("where it is “{value}”", value=as_typed(value, LABEL_LENGTH))
    return _("where {conditions}", conditions=joined(condition(term, LABEL_LENGTH) for term in terms))

"""Findings about a group of the cases."""

import re
from collections.abc import Iterator
from math import copysign

from cmreport.report import numbers
from cmreport.report.language import _, as_typed, joined
from cmreport.report.view import SHORT_NAME, View
from cmreport.report.wording.conditions import condition
from cmreport.report.wording.values import (
    FindingValues,
    before_and_after,
    bracketed,
    cases_of,
    change_with_interval,
    counts_behind,
    part_of,
    two_values,
)
from cmreport.results.rows import Group
from cmreport.results.slice_rows import Condition
from cmreport.stats.base import N_

_NUMBER = r"-?[\d.]+(?:e[+-]\d+)?"
_BIN = re.compile(f"<(?P<below>{_NUMBER})|>=(?P<least>{_NUMBER})|(?P<low>{_NUMBER})-(?P<high>{_NUMBER})")
_DISPARITIES = {
    "fpr": N_("{model} wrongly flags {value} of the {cases} {where}, and {other} {elsewhere}"),
    "fnr": N_("{model} misses {value} of the {cases} {where}, and {other} {elsewhere}"),
    "selection_rate": N_("{model} flags {value} of all cases {where}, and {other} {elsewhere}"),
    "precision": N_(
        "of the cases that {model} flags, {value} are rightly flagged {where}, and {other} {elsewhere}"
    ),
}
_ANY_DISPARITY = N_("the {metric} of {model} is {value} {where}, and {other} {elsewhere}")


def group_worse(view: View, values: FindingValues) -> Iterator[str]:
    slots = view.slots(values, where=where(view, values["group"]), change=change_with_interval(view, values))
    yield _("{model} is worse than {baseline} {where}", **slots)
    if values["before"] is None:
        yield _("There its {metric} changes by {change}.", **slots)
    else:
        slots |= before_and_after(view, values)
        yield _("There its {metric} is {after}, against {before} for {baseline}: {change}.", **slots)
    yield _("The overall result does not show this.")


def disparity(view: View, values: FindingValues) -> Iterator[str]:
    model, key, metric = values["model"], values["metric"], view.catalogue[values["metric"]]
    (first, group), (second, other) = worse_first(view, values)
    slots = view.slots(values, where=where(view, group), elsewhere=where(view, other, is_second=True))
    slots["value"], slots["other"] = two_values(view, key, first, second)
    slots["cases"] = cases_of(view, list(view.recalls)[1] if key == "fpr" else view.results.positive)
    yield _(_DISPARITIES.get(key, _ANY_DISPARITY), **slots)
    here, there = (counts_behind(view, view.metric(model, key, None, each)) for each in (group, other))
    if here and there:
        yield _("That is {first}, against {second}.", first=part_of(*here), second=part_of(*there))
    gap = numbers.size(metric, first - second)
    if values["low"] is not None and values["high"] is not None:
        sign = copysign(1, values["value"] - values["reference_value"])
        low, high = sorted([sign * values["low"], sign * values["high"]])
        gap = bracketed(gap, numbers.interval(metric, low, high))
    if values["protected"] and metric.fairness:
        yield _(
            "The gap, {gap}, is too large to be chance. In the words of fairness, {measure} does not hold.",
            gap=gap,
            measure=_(metric.fairness),
        )
    else:
        yield _("The gap, {gap}, is too large to be chance.", gap=gap)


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
        return _("where it is “{value}”", value=as_typed(value, SHORT_NAME))
    return _("where {conditions}", conditions=joined(condition(term, SHORT_NAME) for term in terms))

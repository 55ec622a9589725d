"""Findings about a model in use: whom it selects, which cases got a label, and when it changed."""

from collections.abc import Iterator
from datetime import date

from cmreport.report.language import _, as_setting, as_typed, current, some_of
from cmreport.report.names import group_name
from cmreport.report.view import View
from cmreport.report.wording.findings.groups import where
from cmreport.report.wording.values import (
    FindingValues,
    before_and_after,
    impact_ratio,
    part_of,
    quoted_class,
    rate_name,
    two_values,
)
from cmreport.results.audit_rows import FOUR_FIFTHS


def adverse_impact(view: View, values: FindingValues) -> Iterator[str]:
    slots = view.slots(values, where=where(view, values["group"]), ratio=impact_ratio(values["ratio"]))
    slots["elsewhere"] = where(view, values["reference"], is_second=True)
    rates = values["rate"], values["reference_rate"]
    slots["value"], slots["other"] = two_values(view, "selection_rate", *rates)
    yield _("{model} selects {value} of the cases {where}, and {other} {elsewhere}", **slots)
    if values is view.findings_of("adverse_impact")[0]:
        yield _(
            "If it is good to be selected, that is an impact ratio of {ratio}, below the usual benchmark "
            "of 0.8.",
            **slots,
        )
    else:
        yield _("The impact ratio is {ratio}.", **slots)
    if values["is_reference_rare"]:
        slots = view.slots(count=values["reference_cases"], key=as_setting("min_group_share: 0.02"))
        yield _(
            "The highest rate rests on only {count} cases. To compare larger groups alone, set {key}.",
            **slots,
        )
    if not values["is_significant"]:
        yield _("With this few cases, the gap may be chance.")
    elif values["high"] < FOUR_FIFTHS:
        yield _("The gap is too large to be chance.")
    else:
        yield _("The gap is too large to be chance, though the true ratio could be above 0.8.")
    if others := [group_name(each, with_columns=False) for each in values["others"]]:
        yield _("Also below 0.8: {groups}.", groups=some_of(others))


def labels_not_representative(view: View, values: FindingValues) -> Iterator[str]:
    slots = view.slots(values, answer=quoted_class(view, values["answer"]))
    slots["share"], slots["rest"] = two_values(view, "selection_rate", values["share"], values["rest"])
    yield _("the labelled cases are not typical, so these results do not hold for all cases")
    yield _(
        "Of the cases that {model} answers {answer}, {share} have a label, against {rest} of the others.",
        **slots,
    )
    yield _("To correct for that, set {key}.", key=as_setting("missing_truth: estimate"))


def probability_too_low(view: View, values: FindingValues) -> Iterator[str]:
    part, whole = values["positives"], values["cases"]
    slots = view.slots(values, where=where(view, values["group"]), part=part, whole=whole)
    slots["observed"], slots["expected"] = two_values(view, "prevalence", part / whole, values["expected"])
    yield _("the probabilities of {model} are too low {where}", **slots)
    yield _(
        "It expects {expected} of those cases to be positive, and {observed} are ({part} of {whole}).",
        **slots,
    )
    yield _("The gap is too large to be chance.")


def changed_over_time(view: View, values: FindingValues) -> Iterator[str]:
    slots = view.slots(values, period=_period_name(values["period"])) | before_and_after(view, values)
    slots["metric"] = rate_name(view, values["metric"], values["of_class"])
    if values["after"] <= values["before"]:
        yield _("from {period} on, the {metric} of {model} fell from {before} to {after}", **slots)
    elif values["metric"] == "fnr":
        yield _("from {period} on, {model} misses {after} of the positive cases, up from {before}", **slots)
    elif values["metric"] == "fpr":
        yield _(
            "from {period} on, {model} wrongly flags {after} of the negative cases, up from {before}", **slots
        )
    else:
        yield _("from {period} on, the {metric} of {model} rose from {before} to {after}", **slots)
    if view.counts_cases(values["model"]):
        before, after = (part_of(*each) for each in values["counts"])
        yield _("That is {before} until then, and {after} since.", before=before, after=after)
    yield _("The change is too large to be chance, though it may have begun a little earlier or later.")


def _period_name(period: str) -> str:
    """Few readers know a week by its number."""
    year, is_week, week = period.partition("-W")
    if not is_week:
        return as_typed(period)
    monday = date.fromisocalendar(int(year), int(week), 1).isoformat()
    return _("the week of {date} ({week})", date=current().date(monday), week=as_typed(period))

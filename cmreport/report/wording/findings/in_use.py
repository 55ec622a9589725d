"""Findings about a model in use: whom it selects, which cases got a label, and when it changed."""

from datetime import date

from cmreport.report import numbers
from cmreport.report.language import _, as_typed, current, in_quotes, some_of
from cmreport.report.names import group_name
from cmreport.report.view import View
from cmreport.report.wording.findings.groups import where
from cmreport.report.wording.findings.phrases import FindingValues, quoted_class, two_values
from cmreport.report.wording.statement import Statement
from cmreport.report.wording.values import impact_ratio, rate_name
from cmreport.results.audit_rows import FOUR_FIFTHS


def adverse_impact(view: View, values: FindingValues) -> Statement:
    rate, highest = two_values(view, "selection_rate", values["rate"], values["reference_rate"])
    claim = _(
        "{model} selects {value} of the cases {where}, and {other} {elsewhere}",
        value=rate,
        other=highest,
        where=where(view, values["group"]),
        elsewhere=where(view, values["reference"], is_second=True),
        **view.slots(values),
    )
    ratio = impact_ratio(values["ratio"])
    if values is view.findings_of("adverse_impact")[0]:
        details = [
            _(
                "If it is good to be selected, that is an impact ratio of {ratio}, below the usual benchmark "
                "of 0.8.",
                ratio=ratio,
            )
        ]
    else:
        details = [_("The impact ratio is {ratio}.", ratio=ratio)]
    if values["is_reference_rare"]:
        details.append(
            _(
                "The highest rate rests on only {count} cases. To compare larger groups alone, set {key}.",
                count=numbers.count(values["reference_cases"]),
                key=in_quotes(as_typed("min_group_share: 0.02")),
            )
        )
    if not values["is_significant"]:
        details.append(_("With this few cases, the gap may be chance."))
    elif values["high"] < FOUR_FIFTHS:
        details.append(_("The gap is too large to be chance."))
    else:
        details.append(_("The gap is too large to be chance, though the true ratio could be above 0.8."))
    if values["others"]:
        others = (group_name(each, with_columns=False) for each in values["others"])
        details.append(_("Also below 0.8: {groups}.", groups=some_of(others)))
    return Statement(claim, details)


def labels_not_representative(view: View, values: FindingValues) -> Statement:
    share, rest = two_values(view, "selection_rate", values["share"], values["rest"])
    return Statement(
        _("the labelled cases are not typical, so these results do not hold for all cases"),
        [
            _(
                "Of the cases that {model} answers {answer}, {share} have a label, against {rest} of the "
                "others.",
                answer=quoted_class(view, values["answer"]),
                share=share,
                rest=rest,
                **view.slots(values),
            ),
            _("To correct for that, set {key}.", key=in_quotes(as_typed("missing_truth: estimate"))),
        ],
    )


def probability_too_low(view: View, values: FindingValues) -> Statement:
    observed, expected = two_values(
        view, "prevalence", values["positives"] / values["cases"], values["expected"]
    )
    claim = _(
        "the probabilities of {model} are too low {where}",
        where=where(view, values["group"]),
        **view.slots(values),
    )
    evidence = _(
        "It expects {expected} of those cases to be positive, and {observed} are ({part} of {whole}).",
        expected=expected,
        observed=observed,
        part=numbers.count(values["positives"]),
        whole=numbers.count(values["cases"]),
    )
    return Statement(claim, [evidence, _("The gap is too large to be chance.")])


def changed_over_time(view: View, values: FindingValues) -> Statement:
    before, after = two_values(view, values["metric"], values["before"], values["after"])
    metric = rate_name(view, values["metric"], values["of_class"])
    slots = view.slots(values) | {
        "metric": metric,
        "before": before,
        "after": after,
        "period": _period_name(values["period"]),
    }
    has_risen = values["after"] > values["before"]
    if has_risen and values["metric"] == "fnr":
        claim = _("from {period} on, {model} misses {after} of the positive cases, up from {before}", **slots)
    elif has_risen and values["metric"] == "fpr":
        claim = _(
            "from {period} on, {model} wrongly flags {after} of the negative cases, up from {before}", **slots
        )
    elif has_risen:
        claim = _("from {period} on, the {metric} of {model} rose from {before} to {after}", **slots)
    else:
        claim = _("from {period} on, the {metric} of {model} fell from {before} to {after}", **slots)
    details = [_("The change is too large to be chance, though it may have begun a little earlier or later.")]
    if view.counts_cases(values["model"]):
        earlier, later = (
            _("{part} of {whole}", part=numbers.count(part), whole=numbers.count(whole))
            for part, whole in values["counts"]
        )
        details.insert(0, _("That is {before} until then, and {after} since.", before=earlier, after=later))
    return Statement(claim, details)


def _period_name(period: str) -> str:
    """Few readers know a week by its number."""
    year, is_week, week = period.partition("-W")
    if not is_week:
        return as_typed(period)
    monday = date.fromisocalendar(int(year), int(week), 1).isoformat()
    return _("the week of {date} ({week})", date=current().date(monday), week=as_typed(period))

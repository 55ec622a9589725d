"""Findings about one class: it fell, is never found, or is weak."""

from cmreport.report import numbers
from cmreport.report.language import _, ngettext, some_of
from cmreport.report.view import View
from cmreport.report.wording.findings.phrases import (
    LABEL_LENGTH,
    FindingValues,
    cases_of,
    change_with_interval,
    class_size,
    quoted_class,
    two_values,
    with_counts,
)
from cmreport.report.wording.statement import Statement


def class_worse(view: View, values: FindingValues) -> Statement:
    slots = view.slots(values) | {"label": view.class_name(values["class"], LABEL_LENGTH)}
    if values["before"] is None:
        claim = _("{model} finds less of class “{label}” than {baseline} does", **slots)
    else:
        before, after = two_values(view, values["metric"], values["before"], values["after"])
        slots["cases"] = cases_of(view, values["class"])
        slots["after"] = after
        if not view.is_partly_shared(view.against_baseline[values["model"]]):
            slots["after"] = with_counts(
                view, after, view.metric(values["model"], *view.recalls[values["class"]])
            )
        if view.task.has_classes:
            found = _("{model} finds {after} of class “{label}”", **slots)
        elif values["metric"] == "sensitivity":
            found = _("{model} finds {after} of the {cases}", **slots)
        else:
            found = _("{model} clears {after} of the {cases}", **slots)
        if view.is_earlier_run(values["baseline"]):
            claim = _("{finding}, down from {before}", finding=found, before=before)
        else:
            claim = _("{finding}, against {before} for {baseline}", finding=found, before=before, **slots)
    change = change_with_interval(view, values)
    return Statement(claim, [_mistaken(view, values), _("The difference is {change}.", change=change)])


def class_missed(view: View, values: FindingValues) -> Statement:
    model, first, count = values["model"], values["classes"][0], values["count"]
    slots = view.slots(values) | {
        "classes": some_of((quoted_class(view, each) for each in values["classes"]), count)
    }
    if values["is_new"]:
        claim = ngettext(
            "{model} never finds the new class {classes}",
            "{model} never finds the new classes {classes}",
            count,
            **slots,
        )
    else:
        claim = ngettext(
            "{model} never finds class {classes}", "{model} never finds classes {classes}", count, **slots
        )
    details = []
    if size := class_size(view, model, first):
        details.append(
            _("It misses all {count} cases of {label}.", count=size, label=quoted_class(view, first))
        )
    if view.task.has_confusions:
        answer, share = max(view.answer_shares(model, first).items(), key=lambda each: each[1])
        details.append(_mistaken(view, {"mistaken_for": answer, "mistaken_share": share}))
    advice = ngettext(
        "Check that it was trained on that class, and spells it as the truth does.",
        "Check that it was trained on those classes, and spells them as the truth does.",
        count,
    )
    return Statement(claim, [*details, advice])


def weak_class(view: View, values: FindingValues) -> Statement:
    value, rest = two_values(view, "sensitivity", values["value"], values["rest"])
    claim = _(
        "{model} finds {value} of class “{label}”, against {rest} of the other classes",
        value=with_counts(view, value, view.metric(values["model"], "sensitivity", values["class"])),
        rest=rest,
        label=view.class_name(values["class"], LABEL_LENGTH),
        **view.slots(values),
    )
    return Statement(claim, [_mistaken(view, values)])


def _mistaken(view: View, values: FindingValues) -> str:
    if "mistaken_for" not in values:
        return ""
    share = numbers.percent(values["mistaken_share"])
    if values["mistaken_for"] is None:
        return _("It leaves {share} of that class unanswered.", share=share)
    return _(
        "It mistakes {share} of that class for {other}.",
        share=share,
        other=quoted_class(view, values["mistaken_for"]),
    )

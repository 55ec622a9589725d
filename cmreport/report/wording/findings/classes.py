"""Findings about one class: it fell, is never found, or is weak."""

from collections.abc import Iterator

from cmreport.report import numbers
from cmreport.report.language import _, ngettext, some_of
from cmreport.report.view import View
from cmreport.report.wording.values import (
    FindingValues,
    before_and_after,
    cases_of,
    change_with_interval,
    class_size,
    quoted_class,
    two_values,
    with_counts,
)


def class_worse(view: View, values: FindingValues) -> Iterator[str]:
    slots = view.slots(values, label=values["class"], cases=cases_of(view, values["class"]))
    if values["before"] is None:
        yield _("{model} finds less of class “{label}” than {baseline} does", **slots)
    else:
        slots |= before_and_after(view, values)
        if not view.is_partly_shared(view.against_baseline[values["model"]]):
            row = view.metric(values["model"], *view.recalls[values["class"]])
            slots["after"] = with_counts(view, slots["after"], row)
        if view.task.has_classes:
            found = _("{model} finds {after} of class “{label}”", **slots)
        elif values["metric"] == "sensitivity":
            found = _("{model} finds {after} of the {cases}", **slots)
        else:
            found = _("{model} clears {after} of the {cases}", **slots)
        if view.is_earlier_run(values["baseline"]):
            yield _("{finding}, down from {before}", finding=found, **slots)
        else:
            yield _("{finding}, against {before} for {baseline}", finding=found, **slots)
    yield from _mistaken(view, values)
    yield _("The difference is {change}.", change=change_with_interval(view, values))


def class_missed(view: View, values: FindingValues) -> Iterator[str]:
    model, first, count = values["model"], values["classes"][0], values["count"]
    slots = view.slots(
        values, classes=some_of((quoted_class(view, each) for each in values["classes"]), count)
    )
    if values["is_new"]:
        yield ngettext(
            "{model} never finds the new class {classes}",
            "{model} never finds the new classes {classes}",
            count,
            **slots,
        )
    else:
        yield ngettext(
            "{model} never finds class {classes}", "{model} never finds classes {classes}", count, **slots
        )
    if size := class_size(view, model, first):
        yield _(
            "It misses all {count} cases of {label}.",
            count=numbers.count(size),
            label=quoted_class(view, first),
        )
    yield from _mistaken(view, view.commonest_mistake(model, first))
    yield ngettext(
        "Check that it was trained on that class, and spells it as the truth does.",
        "Check that it was trained on those classes, and spells them as the truth does.",
        count,
    )


def weak_class(view: View, values: FindingValues) -> Iterator[str]:
    slots = view.slots(values, label=values["class"])
    value, slots["rest"] = two_values(view, "sensitivity", values["value"], values["rest"])
    slots["value"] = with_counts(view, value, view.metric(values["model"], "sensitivity", values["class"]))
    yield _("{model} finds {value} of class “{label}”, against {rest} of the other classes", **slots)
    yield from _mistaken(view, values)


def _mistaken(view: View, values: FindingValues) -> Iterator[str]:
    if "mistaken_for" not in values:
        return
    slots = view.slots(share=values["mistaken_share"], other=quoted_class(view, values["mistaken_for"]))
    if values["mistaken_for"] is None:
        yield _("It leaves {share} of that class unanswered.", **slots)
    else:
        yield _("It mistakes {share} of that class for {other}.", **slots)

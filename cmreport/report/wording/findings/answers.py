"""Findings about a model's answers as a whole: constant, unreadable, or no better than a constant."""

from collections.abc import Iterator

from cmreport.report import numbers
from cmreport.report.language import _, joined, ngettext
from cmreport.report.view import View
from cmreport.report.wording.values import (
    FindingValues,
    bracketed,
    cases_of,
    class_size,
    quoted_class,
    two_values,
)

_HIGH_KAPPA = 0.8


def constant_prediction(view: View, values: FindingValues) -> Iterator[str]:
    model, positive = values["model"], view.results.positive
    slots = view.slots(
        values, answer=quoted_class(view, values.get("answer")), cases=cases_of(view, positive)
    )
    if "answer" not in values:
        yield _("{model} gives every case the same labels", **slots)
    elif values["answer"] is None:
        yield _("{model} answers no case at all", **slots)
    elif view.task.has_classes or positive is None or values["answer"] == positive:
        yield _("{model} answers {answer} for every case", **slots)
    else:
        yield _("{model} finds none of the {cases}", **slots)
        yield _("It answers {answer} every time.", **slots)
        if size := class_size(view, model, positive):
            yield ngettext("So it misses the only one.", "So it misses all {count}.", size)
    if (threshold := view.models[model]["threshold"]) is None:
        yield _("Check its file, and the column that its answers are read from.")
    else:
        yield _(
            "All of its scores are on one side of its threshold, {threshold}: choose another with "
            "“threshold”.",
            threshold=numbers.threshold(threshold),
        )


def answers_outside_classes(view: View, values: FindingValues) -> Iterator[str]:
    slots = view.slots(values, examples=joined(quoted_class(view, each) for each in values["commonest"]))
    yield _("many answers of {model} are not one of the classes", **slots)
    yield _("They are {share} of its answers, and count as errors. The commonest: {examples}.", **slots)
    yield _("To read them, set “find” under “prediction”, or list them in “label_map”.")


def no_better_than_trivial(view: View, values: FindingValues) -> Iterator[str]:
    metric = view.catalogue[values["metric"]]
    slots = view.slots(values, answer=quoted_class(view, values["answer"]))
    if max(metric.direction * (values[end] - values["trivial"]) for end in ("low", "high")) < 0:
        yield _("{model} is worse than a constant answer on {metric}", **slots)
    else:
        yield _("{model} is not shown to beat a constant answer on {metric}", **slots)
    value, slots["trivial"] = two_values(view, metric.key, values["value"], values["trivial"])
    slots["value"] = bracketed(value, numbers.interval(metric, values["low"], values["high"]))
    if values["answer"] is None:
        yield _("It scores {value}, and one answer for all cases would score {trivial}.", **slots)
    else:
        yield _("It scores {value}, and always answering {answer} would score {trivial}.", **slots)
    kappa = view.metric(values["model"], "kappa")
    # With a kappa near 1 it is the cases that are too few, and not the metric that is ill chosen.
    has_some_skill = kappa and (kappa["low"] or 0) > 0 and (kappa["value"] or 0) < _HIGH_KAPPA
    if metric.key in ("accuracy", "error_rate") and has_some_skill:
        yield _(
            "It does tell the classes apart, but accuracy rewards the common answer: judge it by another "
            "“primary_metric”, or set “costs”."
        )

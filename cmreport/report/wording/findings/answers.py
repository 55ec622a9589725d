"""Findings about a model's answers as a whole: constant, unreadable, or no better than a constant."""

from cmreport.report import numbers
from cmreport.report.language import _, joined, ngettext
from cmreport.report.names import metric_name
from cmreport.report.view import View
from cmreport.report.wording.findings.phrases import (
    FindingValues,
    cases_of,
    quoted_class,
    two_values,
)
from cmreport.report.wording.statement import Statement
from cmreport.report.wording.values import bracketed


def constant_prediction(view: View, values: FindingValues) -> Statement:
    model, names = values["model"], view.slots(values)
    advice = _("Check its file, and the column that its answers are read from.")
    if (threshold := view.models[model]["threshold"]) is not None:
        advice = _(
            "All of its scores are on one side of its threshold, {threshold}: choose another with "
            "“threshold”.",
            threshold=numbers.threshold(threshold),
        )
    if "answer" not in values:
        return Statement(_("{model} gives every case the same labels", **names), [advice])
    if values["answer"] is None:
        return Statement(_("{model} answers no case at all", **names), [advice])
    answer, positive = quoted_class(view, values["answer"]), view.results.positive
    if view.task.has_classes or positive is None or values["answer"] == positive:
        return Statement(_("{model} answers {answer} for every case", answer=answer, **names), [advice])
    size = 0 if view.is_weighted else round(view.cases_by_class(model)[positive])
    missed = [ngettext("So it misses the only one.", "So it misses all {count}.", size)] if size else []
    claim = _("{model} finds none of the {cases}", cases=cases_of(view, positive), **names)
    return Statement(claim, [_("It answers {answer} every time.", answer=answer), *missed, advice])


def answers_outside_classes(view: View, values: FindingValues) -> Statement:
    examples = joined(quoted_class(view, answer) for answer in values["commonest"])
    return Statement(
        _("many answers of {model} are not one of the classes", **view.slots(values)),
        [
            _(
                "They are {share} of its answers, and count as errors. The commonest: {examples}.",
                share=numbers.percent(values["share"]),
                examples=examples,
            ),
            _("To read them, set “find” under “prediction”, or list them in “label_map”."),
        ],
    )


def no_better_than_trivial(view: View, values: FindingValues) -> Statement:
    metric = view.catalogue[values["metric"]]
    slots = view.slots(values) | {"metric": metric_name(metric)}
    if max(metric.direction * (values[end] - values["trivial"]) for end in ("low", "high")) < 0:
        claim = _("{model} is worse than a constant answer on {metric}", **slots)
    else:
        claim = _("{model} is not shown to beat a constant answer on {metric}", **slots)
    value, trivial = two_values(view, metric.key, values["value"], values["trivial"])
    interval = numbers.interval(metric, values["low"], values["high"])
    slots = {"value": bracketed(value, interval), "trivial": trivial}
    if values["answer"] is None:
        detail = _("It scores {value}, and one answer for all cases would score {trivial}.", **slots)
    else:
        answer = quoted_class(view, values["answer"])
        detail = _(
            "It scores {value}, and always answering {answer} would score {trivial}.", answer=answer, **slots
        )
    kappa = view.metric(values["model"], "kappa")
    is_metric_at_fault = (
        metric.key in ("accuracy", "error_rate") and kappa is not None and (kappa["low"] or 0) > 0
    )
    advice = _(
        "It does tell the classes apart, but accuracy rewards the common answer: judge it by another "
        "“primary_metric”, or set “costs”."
    )
    return Statement(claim, [detail, advice if is_metric_at_fault else ""])

"""The plain answer about a single model: its score, and where most of its errors lie."""

from collections.abc import Iterator

from cmreport.report import numbers
from cmreport.report.language import _
from cmreport.report.view import SHORT_NAME, View
from cmreport.report.wording import codes
from cmreport.report.wording.statement import Statement
from cmreport.report.wording.values import cases_of, value_text


def answer(view: View) -> Statement:
    row, slots = view.metric(view.focus, view.primary.key), view.slots()
    details = [*only_class(view), *_where_it_errs(view, view.focus), *_main_errors(view)]
    if row is None or row["value"] is None:
        reason = codes.reason(row and row["undefined"])
        return Statement(_("{metric} is undefined for {model}: {reason}", reason=reason, **slots), details)
    claim = _("{model} scores {value} on {metric}", value=value_text(view, row), **slots)
    if (label := view.conclusion["mostly_missed"]) is not None:
        share = numbers.percent(1 - (view.value(view.focus, *view.recalls[label]) or 0))
        missed = _("it gets {share} of the {cases} wrong", share=share, cases=cases_of(view, label))
        claim = _("{claim}, but {finding}", claim=claim, finding=missed)
    return Statement(claim, details)


def _main_errors(view: View) -> Iterator[str]:
    for found in view.conclusion["main_errors"]:
        slots = view.slots(count=found["count"], errors=found["errors"])
        if found["classes"]:
            slots["first"], slots["second"] = (
                view.class_name(label, SHORT_NAME) for label in found["classes"]
            )
            yield _("Mixing up “{first}” and “{second}” makes up {count} of its {errors} errors.", **slots)
        else:
            yield _("Missing answers make up {count} of its {errors} errors.", **slots)


def only_class(view: View) -> Iterator[str]:
    if (label := view.conclusion["only_class"]) is not None:
        yield _(
            "Every test case is “{label}”, so this shows only how often that class is found, and nothing "
            "about false alarms.",
            label=view.class_name(label, 45),
        )


def _where_it_errs(view: View, model: str) -> Iterator[str]:
    is_counted = view.task.has_positive and view.task.has_matrix and view.counts_cases(model)
    # A missing answer is not a flag.
    if is_counted and not (view.has_missing_answers(model) or view.conclusion["only_class"]):
        counts = view.counts(model)
        yield _(
            "It finds {tp} of the {positives} positive cases, and wrongly flags {fp} of the {negatives} "
            "negative ones.",
            **{name: numbers.count(getattr(counts, name)) for name in ("tp", "positives", "fp", "negatives")},
        )

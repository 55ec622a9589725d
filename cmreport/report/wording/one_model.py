"""The plain answer about a single model: its score, and where most of its errors lie."""

from collections import Counter
from collections.abc import Iterator

from cmreport.report import numbers
from cmreport.report.language import _
from cmreport.report.view import View
from cmreport.report.wording import codes
from cmreport.report.wording.statement import Statement
from cmreport.report.wording.values import cases_of, value_text

_MAIN_SHARE_OF_ERRORS = 0.2


def answer(view: View) -> Statement:
    row, slots = view.metric(view.focus, view.primary.key), view.slots()
    details = [*only_class(view), *_where_it_errs(view, view.focus), *_main_errors(view, view.focus)]
    if row is None or row["value"] is None:
        reason = codes.reason(row and row["undefined"])
        return Statement(_("{metric} is undefined for {model}: {reason}", reason=reason, **slots), details)
    claim = _("{model} scores {value} on {metric}", value=value_text(view, row), **slots)
    if (label := view.conclusion["mostly_missed"]) is not None:
        share = numbers.percent(1 - (view.value(view.focus, *view.recalls[label]) or 0))
        missed = _("it gets {share} of the {cases} wrong", share=share, cases=cases_of(view, label))
        claim = _("{claim}, but {finding}", claim=claim, finding=missed)
    return Statement(claim, details)


def _main_errors(view: View, model: str) -> Iterator[str]:
    """Missing answers and the commonest confusion, if they make up a good part of the errors."""
    if not (view.task.has_matrix and view.counts_cases(model)) or view.task.has_labels or view.task.no_class:
        return
    errors = Counter[frozenset[str | None]]()
    for (truth, answer), count in view.cells(model).items():
        if truth != answer:
            errors[frozenset([None] if answer is None else [truth, answer])] += round(count)
    for kind, count in errors.most_common(2):
        if count < max(_MAIN_SHARE_OF_ERRORS * errors.total(), 4):
            continue
        slots = {"count": numbers.count(count), "errors": numbers.count(errors.total())}
        if None in kind:
            yield _("Missing answers make up {count} of its {errors} errors.", **slots)
        elif view.task.has_confusions and kind == errors.most_common(1)[0][0]:
            first, second = (view.class_name(label, 45) for label in view.results.classes if label in kind)
            yield _(
                "Mixing up “{first}” and “{second}” makes up {count} of its {errors} errors.",
                first=first,
                second=second,
                **slots,
            )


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

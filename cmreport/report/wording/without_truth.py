"""The plain answer when there is no truth: what a model answers, and how that has moved."""

from collections.abc import Iterator

from cmreport.report import numbers
from cmreport.report.language import _
from cmreport.report.view import View
from cmreport.report.wording.statement import Statement
from cmreport.report.wording.values import two_values, value_text, with_counts
from cmreport.results.rows import PairRow


def answer(view: View) -> Statement:
    pair = view.against_baseline.get(view.focus)
    no_truth = _("There are no labels, so nothing here says how often an answer is right.")
    if pair is None:
        return Statement(_answers_of(view), [no_truth])
    slots, apart = view.slots(pair), view.metric(view.focus, "disagreement")
    if apart is None or apart["value"] is None:
        claim, details = _shift(view, pair)
        return Statement(claim, [*details, *_selection_change(view, pair), no_truth])
    metric = view.catalogue["disagreement"]
    share = with_counts(view, numbers.value(metric, apart["value"]), apart)
    bound = _(
        "Without labels, it is not known which is right. Their accuracies can differ by at most {size}.",
        size=numbers.size(metric, apart["value"]),
    )
    advice = _("To find out, label a sample. The command “cmreport sample” picks the cases.")
    claim = _("{model} and {baseline} disagree on {share} of the cases", share=share, **slots)
    return Statement(claim, [*_selection_change(view, pair), bound, advice])


def _answers_of(view: View) -> str:
    label, row = view.results.positive, view.metric(view.focus, "selection_rate")
    if view.results.impact_ratios:
        return _("{model} selects {share} of all cases", share=value_text(view, row), **view.slots())
    if label is None:
        label = max(
            view.results.classes, key=lambda each: view.value(view.focus, "selection_rate", each) or 0
        )
        row = view.metric(view.focus, "selection_rate", label)
    share = value_text(view, row)
    return _("{model} answers “{label}” for {share} of the cases", share=share, **view.slots(label=label))


def _shift(view: View, pair: PairRow) -> Statement:
    slots = view.slots(pair, value=value_text(view, view.metric(view.focus, "psi")))
    claim = _("no shift from {baseline} to {model} is shown", **slots)
    if view.conclusion["answer"]["code"] == "shifted":
        claim = _("the answers of {model} have shifted from those of {baseline} by more than chance", **slots)
    return Statement(
        claim, [_("The population stability index, which is 0 for no shift, is {value}.", **slots)]
    )


def _selection_change(view: View, pair: PairRow) -> Iterator[str]:
    if (label := view.conclusion["moved_class"]) is None:
        yield _("No class is answered clearly more or less often than before.")
        return
    row = view.comparison(pair, "selection_rate", None if view.task.has_positive else label)
    if row and (values := view.compared_values(row)):
        slots = view.slots(pair, label=label)
        slots["before"], slots["after"] = two_values(view, "selection_rate", *values)
        yield _("{model} answers “{label}” for {after} of the cases, and {baseline} for {before}.", **slots)

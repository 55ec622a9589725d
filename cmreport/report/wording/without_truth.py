"""The plain answer when there is no truth: what a model answers, and how that has moved."""

from collections.abc import Iterator, Sequence

from cmreport.report import numbers
from cmreport.report.language import _
from cmreport.report.view import View
from cmreport.report.wording.findings.phrases import two_values, with_counts
from cmreport.report.wording.statement import Statement
from cmreport.report.wording.values import value_text
from cmreport.results.rows import PairRow


def answer(view: View) -> Statement:
    pair = view.against_baseline.get(view.focus)
    no_truth = _("There are no labels, so nothing here says how often an answer is right.")
    if pair is None:
        return Statement(_answers_of(view, view.focus), [no_truth])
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


def _answers_of(view: View, model: str) -> str:
    label, row = view.results.positive, view.metric(model, "selection_rate")
    if view.results.impact_ratios:
        return _(
            "{model} selects {share} of all cases", model=view.called(model), share=value_text(view, row)
        )
    if label is None:
        label = max(view.results.classes, key=lambda each: view.value(model, "selection_rate", each) or 0)
        row = view.metric(model, "selection_rate", label)
    return _(
        "{model} answers “{label}” for {share} of the cases",
        model=view.called(model),
        label=view.class_name(label, 45),
        share=value_text(view, row),
    )


def _shift(view: View, pair: PairRow) -> Statement:
    row, slots = view.metric(view.focus, "psi"), view.slots(pair)
    details = [
        _("The population stability index, which is 0 for no shift, is {value}.", value=value_text(view, row))
    ]
    if view.conclusion["answer"]["code"] == "shifted":
        return Statement(
            _("the answers of {model} have shifted from those of {baseline} by more than chance", **slots),
            details,
        )
    return Statement(_("no shift from {baseline} to {model} is shown", **slots), details)


def _selection_change(view: View, pair: PairRow) -> Iterator[str]:
    """Of the positive class, or else of the class whose share moved most."""
    labels: Sequence[str | None] = [None] if view.task.has_positive else view.results.classes
    rows = [row for label in labels if (row := view.comparison(pair, "selection_rate", label))]
    row = max(rows, key=lambda each: abs(each["difference"]), default=None)
    if row and view.task.has_classes and (row["p_adjusted"] or 0) * len(rows) >= 1 - view.results.level:
        yield _("No class is answered clearly more or less often than before.")
    elif row and (values := view.compared_values(row)):
        before, after = two_values(view, "selection_rate", *values)
        yield _(
            "{model} answers “{label}” for {after} of the cases, and {baseline} for {before}.",
            label=view.class_name(row["class"] or view.results.positive, 45),
            before=before,
            after=after,
            **view.slots(pair),
        )

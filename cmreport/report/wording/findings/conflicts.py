"""Findings that metrics disagree about which model is better."""

from collections.abc import Iterable

from cmreport.report import numbers
from cmreport.report.language import _, joined, some_of
from cmreport.report.names import metric_name
from cmreport.report.view import View
from cmreport.report.wording.findings.phrases import FindingValues
from cmreport.report.wording.statement import Statement


def verdicts_conflict(view: View, values: FindingValues) -> Statement:
    if ranker := values.get("better_ranker"):
        other = values["baseline"] if ranker == values["model"] else values["model"]
        names = {"ranker": view.called(ranker), "other": view.called(other)}
        claim = (
            _("{ranker} is better at every threshold; {other} only has a stricter one", **names)
            if values["other_threshold"] == "stricter"
            else _("{ranker} is better at every threshold; {other} only has a looser one", **names)
        )
        advice = _(
            "The ROC curve of {other} lies below the other, so use {ranker} and choose its threshold.",
            **names,
        )
        return Statement(claim, [_changes(view, values), advice])
    sides = {side: _metric_names(view, values[side]) for side in ("better", "worse")}
    advice = _("Say which matters more with “primary_metric” or “costs”.")
    return Statement(
        _(
            "{model} is better than {baseline} on {better}, but worse on {worse}",
            **sides,
            **view.slots(values),
        ),
        [_changes(view, values), "" if "primary_metric" in view.results.config else advice],
    )


def parents_disagree(view: View, values: FindingValues) -> Statement:
    names = view.slots(values)
    if values["worse"][0].startswith("parent_"):
        claim = _("{model} is better than {baseline} by class, but worse by parent", **names)
        meaning = _("It makes fewer errors, but more of them cross from one parent to another.")
    else:
        claim = _("{model} is worse than {baseline} by class, but better by parent", **names)
        meaning = _("It makes more errors, but fewer of them cross from one parent to another.")
    return Statement(
        claim, [_changes(view, values), meaning if any("accuracy" in key for key in values["worse"]) else ""]
    )


def _metric_names(view: View, keys: Iterable[str]) -> str:
    return some_of(metric_name(view.catalogue[key]) for key in keys)


def _changes(view: View, values: FindingValues) -> str:
    """The size of each difference that a conflict is made of."""
    pair = view.against_baseline[values["model"]]
    rows = filter(None, (view.comparison(pair, key) for key in [*values["better"][:3], *values["worse"][:3]]))
    changes = (
        _(
            "{change} in {metric}",
            metric=metric_name(metric := view.catalogue[row["metric"]]),
            change=numbers.difference(
                metric, row["difference"], numbers.decimals_to_show(metric, [row["difference"]])
            ),
        )
        for row in rows
    )
    return _("{model} differs by {changes}.", changes=joined(changes), **view.slots(values))

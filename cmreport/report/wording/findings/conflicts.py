"""Findings that metrics disagree about which model is better."""

from collections.abc import Iterator

from cmreport.report.language import _, joined
from cmreport.report.view import View
from cmreport.report.wording.values import FindingValues, change_with_interval


def verdicts_conflict(view: View, values: FindingValues) -> Iterator[str]:
    if ranker := values.get("better_ranker"):
        other = values["baseline"] if ranker == values["model"] else values["model"]
        slots = {"ranker": view.called(ranker), "other": view.called(other)}
        if values["other_threshold"] == "stricter":
            yield _("{ranker} is better at every threshold; {other} only has a stricter one", **slots)
        else:
            yield _("{ranker} is better at every threshold; {other} only has a looser one", **slots)
        yield _changes(view, values)
        yield _(
            "The ROC curve of {other} lies below that of {ranker}, so of these two, use {ranker} and "
            "choose its threshold.",
            **slots,
        )
        return
    slots = view.slots(values) | {side: view.metric_names(values[side]) for side in ("better", "worse")}
    yield _("{model} is better than {baseline} on {better}, but worse on {worse}", **slots)
    yield _changes(view, values)
    if "primary_metric" not in view.results.config:
        yield _("Say which matters more with “primary_metric” or “costs”.")


def parents_disagree(view: View, values: FindingValues) -> Iterator[str]:
    if values["worse"][0].startswith("parent_"):
        yield _("{model} is better than {baseline} by class, but worse by parent", **view.slots(values))
        meaning = _("It makes fewer errors, but more of them cross from one parent to another.")
    else:
        yield _("{model} is worse than {baseline} by class, but better by parent", **view.slots(values))
        meaning = _("It makes more errors, but fewer of them cross from one parent to another.")
    yield _changes(view, values)
    if any("accuracy" in key for key in values["worse"]):
        yield meaning


def _changes(view: View, values: FindingValues) -> str:
    """The size of each difference that a conflict is made of."""
    changes = []
    for key in [*values["better"][:3], *values["worse"][:3]]:
        if row := view.comparison(values, key):
            change = change_with_interval(view, {**row, "low": None, "high": None})
            changes.append(_("{change} in {metric}", change=change, **view.slots(row)))
    return _(
        "Against {baseline}, {model} differs by {changes}.", changes=joined(changes), **view.slots(values)
    )

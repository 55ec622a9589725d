"""What to say of groups that have no finding: how wide a gap is still possible."""

from collections.abc import Iterator

from cmreport.report import numbers
from cmreport.report.language import _, as_typed, joined
from cmreport.report.names import metric_name
from cmreport.report.view import View
from cmreport.report.wording.statement import Statement
from cmreport.report.wording.values import (
    impact_ratio,
)


def of_groups(view: View) -> Statement:
    """Says that no group stands out, and how wide a gap is still possible."""
    gaps = [(each["gap"], each["metric"]) for each in view.conclusion["open_gaps"] if each["gap"] is not None]
    if view.periods and not view.conclusion["open_gaps"]:
        return Statement(_("no change over time is shown for {model}", model=view.called(view.focus)), [])
    if not gaps:
        return Statement(_("the groups cannot be compared on these cases"), [])
    widest, key = max(gaps)
    doubt = _(
        "That does not show them to be alike: they could differ by up to {gap} in {metric}.",
        gap=numbers.size(view.catalogue[key], widest),
        metric=metric_name(view.catalogue[key]),
    )
    ratios = [row["ratio"] for row in view.results.impact_ratios if row["ratio"] is not None]
    lowest = (
        [_("The lowest impact ratio is {ratio}.", ratio=impact_ratio(min(ratios)))]
        if ratios and not view.task.has_truth
        else []
    )
    claim = _("for {model}, no group is shown to differ from the others", model=view.called(view.focus))
    return Statement(claim, [*lowest, doubt])


def without_a_finding(view: View) -> Iterator[Statement]:
    """A sentence for each protected grouping that has no finding, unless the headline has said it."""
    open_gaps = view.conclusion["open_gaps"]
    if view.conclusion["lead"] == "no_group_differs" and len(open_gaps) == 1:
        return
    for each in (each for each in open_gaps if view.is_protected(tuple(each["by"]))):
        columns = joined(map(as_typed, each["by"]))
        if each["gap"] is None:
            yield Statement(_("the groups by {columns} are too small to compare", columns=columns), [])
            continue
        metric = view.catalogue[each["metric"]]
        slots = {"gap": numbers.size(metric, each["gap"]), "metric": metric_name(metric)}
        yield Statement(
            _("there is no clear difference by {columns}", columns=columns),
            [_("The groups could still differ by up to {gap} in {metric}.", **slots)],
        )

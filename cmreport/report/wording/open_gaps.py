"""What to say of groups that have no finding: how wide a gap is still possible."""

from collections.abc import Iterator
from operator import itemgetter

from cmreport.report import numbers
from cmreport.report.language import _
from cmreport.report.names import columns_name
from cmreport.report.view import View
from cmreport.report.wording.statement import Statement
from cmreport.report.wording.values import impact_ratio
from cmreport.results.conclusion import OpenGap


def _slots(view: View, gap: OpenGap) -> dict[str, str]:
    return view.slots(gap, gap=numbers.size(view.catalogue[gap["metric"]], gap["gap"] or 0))


def of_groups(view: View) -> Statement:
    """Says that no group stands out, and how wide a gap is still possible."""
    gaps = [each for each in view.conclusion["open_gaps"] if each["gap"] is not None]
    if view.periods and not view.conclusion["open_gaps"]:
        return Statement(_("no change over time is shown for {model}", **view.slots()), [])
    if not gaps:
        return Statement(_("the groups cannot be compared on these cases"), [])
    slots = _slots(view, max(gaps, key=itemgetter("gap", "metric")))
    details = [
        _("That does not show them to be alike: they could differ by up to {gap} in {metric}.", **slots)
    ]
    ratios = [row["ratio"] for row in view.results.impact_ratios if row["ratio"] is not None]
    if ratios and not view.task.has_truth:
        details.insert(0, _("The lowest impact ratio is {ratio}.", ratio=impact_ratio(min(ratios))))
    return Statement(_("for {model}, no group is shown to differ from the others", **slots), details)


def without_a_finding(view: View) -> Iterator[Statement]:
    """A sentence for each protected grouping that has no finding, unless the headline has said it."""
    open_gaps = view.conclusion["open_gaps"]
    if view.conclusion["lead"] == "no_group_differs" and len(open_gaps) == 1:
        return
    for each in (each for each in open_gaps if view.is_protected(tuple(each["by"]))):
        columns = columns_name(each["by"])
        if each["gap"] is None:
            yield Statement(_("the groups by {columns} are too small to compare", columns=columns), [])
        else:
            doubt = _("The groups could still differ by up to {gap} in {metric}.", **_slots(view, each))
            yield Statement(_("there is no clear difference by {columns}", columns=columns), [doubt])

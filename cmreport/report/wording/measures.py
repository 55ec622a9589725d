"""The primary metric weighed against a measure, such as the cost."""

from collections.abc import Iterator

from cmreport.report import numbers
from cmreport.report.language import _
from cmreport.report.view import View
from cmreport.report.wording.values import two_values
from cmreport.results.rows import PairRow

_MOST_MEASURES, _LEAST_MULTIPLE = 2, 1.5


def weighed(view: View, claim: str) -> str:
    """The answer between two models, with the measure that qualifies it."""
    found, leader = view.conclusion["trade_off"], view.conclusion["answer"]["leader"]
    if found is None or leader is None or len(view.models) > 2:
        return claim
    before, after = _values(view, leader, found["metric"])
    slots = view.slots(found, model=leader)
    if min(before, after) > 0 and (times := max(after / before, before / after)) >= _LEAST_MULTIPLE:
        slots["model"] = slots["model" if after > before else "baseline"]
        clause = _("{model} has {times} times the {metric}", times=numbers.exact(round(times, 1)), **slots)
    elif found["verdict"] == "worse":
        clause = _("{model} is worse on {metric}", **slots)
    else:
        clause = _("{model} is better on {metric}", **slots)
    return _("{claim}, but {finding}", claim=claim, finding=clause)


def _values(view: View, model: str, key: str) -> tuple[float, float]:
    """The baseline's own and the model's, as the table shows them."""
    return view.value(view.results.baseline, key) or 0, view.value(model, key) or 0


def sentences(view: View, pair: PairRow) -> Iterator[str]:
    for metric in [each for each in view.measures if each != view.primary][:_MOST_MEASURES]:
        if row := view.comparison(pair, metric.key):
            before, after = two_values(view, metric.key, *_values(view, pair["model"], metric.key))
            slots = view.slots(row, before=before, after=after)
            said = _("The {metric} of {model} is {after}, against {before} for {baseline}.", **slots)
            yield said + " " + _("That may be chance.") if row["verdict"] == "inconclusive" else said

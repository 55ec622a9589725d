"""The primary metric weighed against a measure, such as the cost."""

from collections.abc import Iterator

from cmreport.report import numbers
from cmreport.report.language import _
from cmreport.report.names import metric_name
from cmreport.report.view import View
from cmreport.report.wording.findings.phrases import two_values
from cmreport.results.rows import Comparison, PairRow

_MOST_MEASURES, _LEAST_MULTIPLE = 2, 1.5


def weighed(view: View, claim: str) -> str:
    """The answer between two models, with the measure that qualifies it."""
    found, leader = view.conclusion["trade_off"], view.conclusion["answer"]["leader"]
    if found is None or leader is None or len(view.models) > 2:
        return claim
    pair = view.against_baseline[leader]
    row = view.comparison(pair, found["metric"])
    assert row is not None
    before, after = _values(view, row)
    slots = view.slots(pair) | {"metric": metric_name(view.catalogue[found["metric"]])}
    if min(before, after) > 0 and max(after / before, before / after) >= _LEAST_MULTIPLE:
        times = numbers.exact(round(max(after / before, before / after), 1))
        slots["model"] = view.called(pair["model" if after > before else "baseline"])
        clause = _("{model} has {times} times the {metric}", times=times, **slots)
    elif found["verdict"] == "worse":
        clause = _("{model} is worse on {metric}", **slots)
    else:
        clause = _("{model} is better on {metric}", **slots)
    return _("{claim}, but {finding}", claim=claim, finding=clause)


def _values(view: View, row: Comparison) -> tuple[float, float]:
    """Each model's own, as the table shows them."""
    before, after = (view.value(row[side], row["metric"]) or 0 for side in ("baseline", "model"))
    return before, after


def sentences(view: View, pair: PairRow) -> Iterator[str]:
    for metric in [each for each in view.measures if each != view.primary][:_MOST_MEASURES]:
        if (row := view.comparison(pair, metric.key)) is None:
            continue
        before, after = two_values(view, metric.key, *_values(view, row))
        said = _(
            "The {metric} of {model} is {after}, against {before} for {baseline}.",
            metric=metric_name(metric),
            before=before,
            after=after,
            **view.slots(pair),
        )
        yield said + " " + _("That may be chance.") if row["verdict"] == "inconclusive" else said

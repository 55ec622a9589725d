"""What each gate asks, and what was found."""

from cmreport.report import numbers
from cmreport.report.language import _, as_typed, capitalised, ngettext, separated
from cmreport.report.names import columns_name, group_name
from cmreport.report.parts import Cell, Table, words
from cmreport.report.view import View
from cmreport.report.wording import codes
from cmreport.report.wording.values import bracketed, rate_name
from cmreport.results.rows import GateRow
from cmreport.stats.base import N_
from cmreport.stats.repeats.nights import FEWEST_NIGHTS

_MARKS = {"failed": "✕", "inconclusive": "?", "not_evaluable": "!", "skipped": "–", "passed": "✓"}
_RULES = {
    "min": N_("{metric} must be at least {limit}"),
    "max": N_("{metric} must be at most {limit}"),
    "max_drop": N_("{metric} must not be more than {margin} worse than for {baseline}"),
    "no_significant_drop": N_("{metric} must not be clearly worse than for {baseline}"),
    "non_inferior": N_("{metric} must be shown to be at most {margin} worse than for {baseline}"),
    "max_gap": N_("{metric} must not differ by more than {margin} across {columns}"),
    "min_ratio": N_("across {columns}, the lowest {metric} must be at least {ratio} times the highest"),
}


def _status(gate: GateRow) -> Cell:
    code = gate["status"]
    return words(f"{_MARKS[code]}\u00a0{codes.status(code)}", kind=f"strong {code}")


def _subject(view: View, gate: GateRow) -> str:
    subject = rate_name(view, gate["metric"] or "", gate["class"])
    if gate["rule"] in ("max_gap", "min_ratio"):
        return subject
    if gate["group"] is not None:
        return _("{metric} in {group}", metric=subject, group=group_name(gate["group"]))
    if gate["by"]:
        return _("{metric} by {columns}", metric=subject, columns=columns_name(gate["by"]))
    return subject


def _slots(view: View, gate: GateRow, limit: float) -> dict[str, str]:
    metric = view.catalogue[gate["metric"]]
    return view.slots(gate) | {
        "metric": _subject(view, gate),
        "limit": numbers.limit(metric, limit),
        "margin": numbers.margin(metric, limit),
        "ratio": numbers.exact(limit),
        "columns": columns_name(gate["by"] or []),
    }


def rule(view: View, gate: GateRow) -> str:
    if gate["limit"] is None:
        return _("There must be no notice {code}", code=as_typed(gate["name"]))
    slots = _slots(view, gate, gate["limit"]) | {"baseline": view.name(gate["baseline"] or "")}
    text = _(_RULES[gate["rule"]], **slots)
    if gate["rule"] == "max_drop" and view.catalogue[gate["metric"]].style == "count":
        text = _("{metric} must not fall by more than {margin} against {baseline}", **slots)
    elif gate["rule"] == "no_significant_drop" and gate["limit"]:
        text = _("{metric} must not be clearly more than {margin} worse than for {baseline}", **slots)
    if gate["on_bound"]:
        text = _("{rule}, over its whole interval", rule=text)
    elif gate.get("use") == "significant":
        text = _("{rule}, allowing for chance", rule=text)
    elif "noise" in gate and gate["noise"]["deviation"] is not None:
        text = _("{rule}, allowing for retraining", rule=text)
    return capitalised(text)


def observed(view: View, gate: GateRow) -> str:
    """What was found, in a few words that stand beside the rule."""
    if gate["limit"] is None:
        return _("To allow it, leave it out of “fail_on”, as in {example}", example=as_typed("fail_on: []"))
    if gate["observed"] is None or gate["status"] in ("skipped", "not_evaluable"):
        reason = codes.reason(gate["reason"])
        if gate["group"] and gate["rule"] in ("max_gap", "min_ratio"):
            return _("{group}: {reason}", group=group_name(gate["group"]), reason=reason)
        return capitalised(reason)
    if gate["baseline"] is not None:
        return _observed_change(view, gate, gate["observed"], gate["limit"])
    value, low, high = gate["observed"], gate["low"], gate["high"]
    # A ratio is written as F1 is.
    metric = view.catalogue["f1" if gate["rule"] == "min_ratio" else gate["metric"]]
    by_interval = gate["on_bound"] or gate.get("use") == "significant" or gate["reason"] == "small_group"
    judged = [low, high] if by_interval else [value]
    extra = max(numbers.decimals_to_part(metric, each, gate["limit"]) for each in judged if each is not None)
    text = (numbers.size if gate["rule"] == "max_gap" else numbers.value)(metric, value, extra)
    shortfall = gate["shortfall"]
    if (by_interval or (_may_be_chance(gate) and not shortfall)) and low is not None and high is not None:
        return bracketed(text, numbers.interval(metric, low, high, extra))
    if metric.style == "count" or not shortfall:
        return text
    slots = {"value": text, "limit": numbers.limit(metric, gate["limit"])}
    if gate["rule"] == "min":
        return ngettext(
            "{value}, {count} case short of {limit}",
            "{value}, {count} cases short of {limit}",
            shortfall,
            **slots,
        )
    return ngettext(
        "{value}, {count} case over {limit}", "{value}, {count} cases over {limit}", shortfall, **slots
    )


def _may_be_chance(gate: GateRow) -> bool:
    """Whether a rule across groups failed on a value whose interval still allows the limit."""
    limit, low, high = gate["limit"], gate["low"], gate["high"]
    is_on_value = gate.get("use") == "value" and gate["baseline"] is None
    if not (gate["status"] == "failed" and gate["by"] and is_on_value):
        return False
    return limit is not None and low is not None and high is not None and low <= limit <= high


def remark(view: View, gate: GateRow) -> str:
    """What else a reader of this row should know, as a sentence."""
    if _may_be_chance(gate):
        return _(
            "This may be chance: its interval, for whichever groups differ most, includes the limit. With "
            "“{key}” it would not fail.",
            key=as_typed("use: significant"),
        )
    if gate["status"] == "failed" and gate["reason"] == "small_group":
        return _("The group is small, but it misses the limit by more than chance.")
    if gate["rule"] == "max_gap" and gate.get("use") != "value" and view.findings_of("disparity"):
        return _("This interval is wider than a finding’s, since it covers whichever two groups differ most.")
    if "noise" not in gate:
        return ""
    slots = view.slots(count=gate["noise"]["nights"], needed=FEWEST_NIGHTS)
    if (deviation := gate["noise"]["deviation"]) is None:
        return _(
            "The noise from retraining is not measured yet: that takes {needed} stored nights, and there "
            "are {count}.",
            **slots,
        )
    slots["size"] = numbers.size(view.catalogue[gate["metric"]], deviation)
    return _(
        "From night to night it usually moves by about {size} (standard deviation of {count} nights).",
        **slots,
    )


def _observed_change(view: View, gate: GateRow, change: float, limit: float) -> str:
    metric, low, high = view.catalogue[gate["metric"]], gate["low"], gate["high"]
    extra = numbers.decimals_to_part(metric, change, -metric.direction * limit)
    text = numbers.difference(metric, change, extra)
    if gate["rule"] == "max_drop" or low is None or high is None:
        return text
    worst = min(low * metric.direction, high * metric.direction)
    drop = numbers.size(metric, worst, numbers.decimals_to_part(metric, worst, -limit))
    if gate["status"] == "failed":
        return bracketed(text, numbers.difference_interval(metric, low, high, extra))
    if worst >= 0:
        return _("{change}. It is not worse.", change=text)
    if gate["rule"] == "non_inferior":
        return _("{change}. It could be up to {drop} worse.", change=text, drop=drop)
    if max(low * metric.direction, high * metric.direction) < -limit:
        return _(
            "{change}. Alone that would count as worse, but among this many gates it may be chance.",
            change=text,
        )
    return _("{change}. It is not shown to be worse, but could be by up to {drop}.", change=text, drop=drop)


def why_it_blocks(view: View, gate: GateRow) -> str:
    """A clause that can stand without the rule."""
    if gate["limit"] is None:
        return _("the notice {code} blocks this run", code=as_typed(gate["name"]))
    metric = view.catalogue[gate["metric"]]
    slots = _slots(view, gate, gate["limit"]) | {"observed": observed(view, gate)}
    if gate["status"] == "not_evaluable":
        return _("{metric} cannot be judged ({reason})", reason=codes.reason(gate["reason"]), **slots)
    if gate["baseline"] is not None and gate["status"] == "inconclusive":
        return _("{metric} may be over {margin} worse than for {baseline}", **slots)
    if gate["baseline"] is not None:
        change = gate["observed"] or 0.0
        size = numbers.size(metric, change, numbers.decimals_to_part(metric, abs(change), gate["limit"]))
        if not view.is_earlier_run(gate["baseline"]):
            return _("{metric} is {size} worse than for {baseline}", size=size, **slots)
        if change < 0:
            return _("{metric} fell by {size} since {baseline}", size=size, **slots)
        return _("{metric} rose by {size} since {baseline}", size=size, **slots)
    if gate["rule"] == "max_gap":
        return _("the gap in {metric} across {columns} is {observed}, against a limit of {margin}", **slots)
    if gate["rule"] == "min_ratio":
        return _("across {columns}, the lowest {metric} is only {observed} times the highest", **slots)
    if gate["shortfall"] and metric.style != "count":
        return _("{metric} is {observed}", **slots)
    return _("{metric} is {observed}, against a limit of {limit}", **slots)


def non_inferiority(view: View, passed: list[GateRow]) -> str:
    """What a study has shown when all of its `non_inferior` gates hold."""
    gate = passed[0]
    slots = _slots(view, gate, gate["limit"] or 0)
    if len(passed) == 1:
        return _("{model} is at most {margin} worse than {baseline} on {metric}", **slots)
    return _("any loss of {model} against {baseline} is within the allowed margins", **slots)


def table(view: View, gates: list[GateRow]) -> Table:
    judged = list(dict.fromkeys(gate["model"] for gate in view.results.gates if gate["model"]))
    heading = _("Observed for {model}", model=view.name(judged[0], 40)) if len(judged) == 1 else _("Observed")

    def asked(gate: GateRow) -> Cell:
        labels = [as_typed(gate["name"], 60)] if gate["named"] else []
        labels += [view.name(gate["model"], 60)] if gate["model"] and len(judged) > 1 else []
        return Cell(rule(view, gate), separated(labels), kind="words")

    made = Table()
    made.add_words(_("Status"), 16, map(_status, gates))
    made.add_words(_("Rule"), 47, map(asked, gates))
    made.add_words(heading, 37, (words(observed(view, gate), remark(view, gate)) for gate in gates))
    return made

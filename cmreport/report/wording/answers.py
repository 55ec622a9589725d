"""The plain answer, before gates and findings: how the models compare."""

from collections.abc import Iterator

from cmreport.report import numbers
from cmreport.report.language import _, ngettext
from cmreport.report.view import View
from cmreport.report.wording import codes, measures, one_model, study, without_truth
from cmreport.report.wording.statement import Statement
from cmreport.report.wording.values import decimals_for_difference, decimals_for_values, difference_range
from cmreport.results.conclusion import Answer
from cmreport.results.rows import Comparison, PairRow
from cmreport.stats.base import N_

_OF_A_PAIR = {
    "better": N_("{model} is better than {baseline} on {metric}"),
    "worse": N_("{model} is worse than {baseline} on {metric}"),
    "inconclusive": N_("neither {model} nor {baseline} is shown to be better on {metric}"),
    "no_verdict": N_("there is no verdict between {model} and {baseline} on {metric}"),
}
_OF_MANY = {
    "best": N_("{model} is the best of the {count} models on {metric}"),
    "all_alike": N_("none of the {count} models is shown to beat the others on {metric}"),
    "leaders": N_("{models} lead on {metric}"),
    "none_better": N_("no model is shown to be better than {baseline} on {metric}"),
}
_HINTS = {
    "better": N_(
        "{model} looks better on {metrics}. That was not the main question, so take it as a hint, not a "
        "result."
    ),
    "worse": N_(
        "{model} looks worse on {metrics}. That was not the main question, so take it as a hint, not a "
        "result."
    ),
}
_HIGHER = N_(
    "The {metric} of {model} is {size} higher than that of {baseline} ({level} interval {interval}; "
    "p-value {p})."
)
_LOWER = N_(
    "The {metric} of {model} is {size} lower than that of {baseline} ({level} interval {interval}; p-value "
    "{p})."
)


def answer(view: View) -> Statement:
    found = view.conclusion["answer"]
    if not view.task.has_truth:
        return without_truth.answer(view)
    if found["leader"] is None:
        return one_model.answer(view)
    pair = view.against_baseline[found["leader"]]
    details = list(one_model.only_class(view))
    if len(view.models) > 2:
        details += [*_tally(view, found), *evidence(view, pair), *_guessing(view)]
        details += [*measures.sentences(view, pair), *_winners_curse(view)]
        return Statement(_claim_of_many(view, found), details)
    details += evidence(view, pair)
    if not view.conclusion["trade_off"]:  # Otherwise the price decides, and these would bury it.
        details += [*_cases_changed(view, pair), *_guessing(view), *_hint(view, pair)]
        row = view.comparison(pair, view.primary.key)
        if row and found["code"] == "inconclusive" and (advice := study.to_settle(view, row)):
            details.append(advice)
    details += measures.sentences(view, pair)
    return Statement(measures.weighed(view, _(_OF_A_PAIR[found["code"]], **view.slots(pair))), details)


def _guessing(view: View) -> Iterator[str]:
    if found := view.conclusion["guessing"]:
        yield _(
            "{baseline} answers “{label}” for {share} of all cases, so it finds that class largely by "
            "guessing.",
            **view.slots(found, label=found["answer"]),
        )


def _claim_of_many(view: View, found: Answer) -> str:
    slots, named = view.slots(found), found["models"]
    if found["code"] == "beat_baseline":
        return ngettext(
            "{models} is better than {baseline} on {metric}",
            "{models} are better than {baseline} on {metric}",
            len(named),
            **slots,
        )
    slots |= {"model": slots["models"], "count": numbers.count(len(view.models))}
    return _(_OF_MANY[found["code"]], **slots)


def _tally(view: View, found: Answer) -> Iterator[str]:
    best, slots = found["models"], view.slots(found)
    verdicts = {name: view.verdict_of(name) for name in view.ranked if name in view.against_baseline}
    outcomes = list(verdicts.values())
    have_won = found["code"] in ("beat_baseline", "leaders")
    # A difference from the baseline can count, and yet be too slight to rule out either as the best.
    slight = [
        name for name in best if view.results.baseline in best and verdicts.get(name) in ("better", "worse")
    ]
    if slight:
        ahead, behind = sorted([slight[0], view.results.baseline], key=view.ranked.index)
        yield _(
            "{ahead} is ahead of {behind}, but too narrowly to rule {behind} out as the best.",
            ahead=view.called(ahead),
            behind=view.called(behind),
            **slots,
        )
    elif have_won and len(best) == 2:
        yield _("Neither is shown to beat the other.")
    elif have_won and len(best) > 2:
        yield _("None of them is shown to beat the others.")
    elif 1 < len(best) < len(view.models):
        yield _("Any of {models} may be the best.", **slots)
    if (better := outcomes.count("better")) > max(len(best), 1):
        yield _("In all, {count} models are better than {baseline}.", **view.slots(count=better))
    if worse := [name for name, verdict in verdicts.items() if verdict == "worse"]:
        slots = view.slots(models=worse)
        yield ngettext(
            "{models} is worse than {baseline}.", "{models} are worse than {baseline}.", len(worse), **slots
        )
    if untested := outcomes.count(None):
        yield ngettext("{count} model could not be tested.", "{count} models could not be tested.", untested)


def _winners_curse(view: View) -> Iterator[str]:
    value = view.value(view.ranked[0], view.primary.key)
    if value is not None:
        yield _(
            "The best of {count} results, here {value}, is usually a little lucky, so expect it to do "
            "somewhat worse in use.",
            value=numbers.value(view.primary, value, decimals_for_values(view, view.primary)),
            count=numbers.count(len(view.models)),
        )


def evidence(view: View, pair: PairRow) -> Iterator[str]:
    """How large the difference in the primary metric is, how sure, and on which cases."""
    metric, level, slots = view.primary, view.results.level, view.slots(pair)
    row = view.comparison(pair, metric.key)
    if row is None:
        yield _("{model} or {baseline} has no value for {metric}.", **slots)
        return
    if view.is_partly_shared(pair):
        yield _shared_cases(view, pair, row)
    if row["low"] is None or row["high"] is None or row["p_adjusted"] is None:
        slots["change"] = numbers.difference(metric, row["difference"])
        slots["reason"] = codes.reason(row["no_interval"])
        yield _("{model} differs by {change}, with no interval: {reason}.", **slots)
        return
    p = numbers.p_value(row["p_adjusted"], level)
    slots["p"] = p if len(view.results.pairs) == 1 else _("{p}, allowing for the number of models", p=p)
    slots["size"] = numbers.size(metric, row["difference"], decimals_for_difference(view, row))
    slots["interval"] = difference_range(view, row)
    if abs(row["difference"]) < 1e-12:
        yield _("On these cases the difference in {metric} is zero ({level} interval {interval}).", **slots)
    else:
        yield _(_HIGHER if row["difference"] > 0 else _LOWER, **slots)
    if row["verdict"] == "inconclusive":
        yield _not_ruled_out(view, row["low"], row["high"])
    if "standard_p_value" in row:
        yield _(
            "That interval is widened to be cautious. The standard test (Obuchowski–Rockette) gives "
            "{interval}, with a p-value of {p}.",
            interval=difference_range(view, row | {"low": row["standard_low"], "high": row["standard_high"]}),
            p=numbers.p_value(row["standard_p_value"], level),
        )


def _shared_cases(view: View, pair: PairRow, row: Comparison) -> str:
    slots, values = view.slots(pair, count=pair["shared"]), view.compared_values(row)
    if values is None:
        return _("They are compared on the {count} cases that they share.", **slots)
    extra = decimals_for_difference(view, row)
    slots["before"], slots["after"] = (numbers.value(view.primary, each, extra) for each in values)
    return _("On the {count} cases that they share, {baseline} scores {before} and {model} {after}.", **slots)


def _not_ruled_out(view: View, low: float, high: float) -> str:
    worst, best = sorted([low * view.primary.direction, high * view.primary.direction])
    if worst > 0 or best < 0:
        return _("Alone that would count, but among this many comparisons it may be chance.")
    loss, gain = numbers.size(view.primary, worst), numbers.size(view.primary, best)
    return _(
        "That may be chance: it could be up to {loss} worse or up to {gain} better.", loss=loss, gain=gain
    )


def _cases_changed(view: View, pair: PairRow) -> Iterator[str]:
    if (pair["fixed"] or pair["broken"]) and view.task.has_negatives and not view.is_estimated:
        slots = view.slots(pair, fixed=pair["fixed"], broken=pair["broken"])
        changed = _(
            "{model} fixes {fixed} of the cases that {baseline} gets wrong, and breaks {broken}.", **slots
        )
        is_of_all = view.primary.key in ("accuracy", "error_rate")
        yield changed if is_of_all else _("Over all cases: {sentence}", sentence=changed)


def _hint(view: View, pair: PairRow) -> Iterator[str]:
    if found := view.conclusion["hint"]:
        yield _(_HINTS[found["verdict"]], **view.slots(found, model=pair["model"]))


def commonest_answer(view: View) -> Iterator[str]:
    """Sets the result beside plain accuracy: the only model's own, or that of a constant answer."""
    if found := view.conclusion["near_constant"]:
        slots = view.slots(found, label=found["answer"])
        yield _("Always answering “{label}” would be right in {share} of cases.", **slots)
    if view.findings_of("no_better_than_trivial", "constant_prediction") or view.conclusion["only_class"]:
        return
    accuracy, is_primary = view.value(view.focus, "accuracy"), view.primary.key in ("accuracy", "error_rate")
    if len(view.models) == 1 and view.task.has_confusions and accuracy is not None and not is_primary:
        yield _("Overall, it is right in {share} of the cases.", share=numbers.percent(accuracy))

"""The plain answer, before gates and findings: how the models compare."""

from collections.abc import Iterator

from cmreport.report import numbers
from cmreport.report.language import _, ngettext, some_of
from cmreport.report.names import metric_name
from cmreport.report.view import View
from cmreport.report.wording import codes, measures, one_model, study, without_truth
from cmreport.report.wording.statement import Statement
from cmreport.report.wording.values import (
    decimals_for_difference,
    decimals_for_values,
    difference_range,
)
from cmreport.results.conclusion import Answer
from cmreport.results.rows import Comparison, PairRow
from cmreport.stats.base import N_

_CLOSE_TO_TRIVIAL = 1 / 2
"""A model that removes less than this share of the commonest answer's errors is close to it."""
_OF_A_PAIR = {
    "better": N_("{model} is better than {baseline} on {metric}"),
    "worse": N_("{model} is worse than {baseline} on {metric}"),
    "inconclusive": N_("neither {model} nor {baseline} is shown to be better on {metric}"),
    "no_verdict": N_("there is no verdict between {model} and {baseline} on {metric}"),
}


def answer(view: View) -> Statement:
    found = view.conclusion["answer"]
    if not view.task.has_truth:
        return without_truth.answer(view)
    if found["leader"] is None:
        return one_model.answer(view)
    pair = view.against_baseline[found["leader"]]
    slots = view.slots(pair) | {"metric": metric_name(view.primary)}
    if len(view.models) > 2:
        details = [
            *one_model.only_class(view),
            *_tally(view, found),
            *evidence(view, pair),
            *_guessing(view),
            *measures.sentences(view, pair),
            *_winners_curse(view),
        ]
        return Statement(_claim_of_many(view, found), details)
    details = [*one_model.only_class(view), *evidence(view, pair)]
    if not view.conclusion["trade_off"]:  # Otherwise the price decides, and these would bury it.
        details += [*_cases_changed(view, pair), *_guessing(view), *_other_verdicts(view, pair)]
        row = view.comparison(pair, view.primary.key)
        if row and found["code"] == "inconclusive" and (advice := study.to_settle(view, row)):
            details.append(advice)
    details += measures.sentences(view, pair)
    return Statement(measures.weighed(view, _(_OF_A_PAIR[found["code"]], **slots)), details)


def _guessing(view: View) -> Iterator[str]:
    if found := view.conclusion["guessing"]:
        yield _(
            "{baseline} answers “{label}” for {share} of all cases, so it finds that class largely by "
            "guessing.",
            baseline=view.called(view.results.baseline),
            label=view.class_name(found["answer"], 45),
            share=numbers.percent(found["share"]),
        )


def _claim_of_many(view: View, found: Answer) -> str:
    named, count = some_of(map(view.called, found["models"])), numbers.count(len(view.models))
    slots = {"baseline": view.called(view.results.baseline), "metric": metric_name(view.primary)}
    match found["code"]:
        case "best":
            return _(
                "{model} is the best of the {count} models on {metric}", model=named, count=count, **slots
            )
        case "beat_baseline":
            return ngettext(
                "{models} is better than {baseline} on {metric}",
                "{models} are better than {baseline} on {metric}",
                len(found["models"]),
                models=named,
                **slots,
            )
        case "all_alike":
            return _(
                "none of the {count} models is shown to beat the others on {metric}", count=count, **slots
            )
        case "leaders":
            return _("{models} lead on {metric}", models=named, **slots)
    return _("no model is shown to be better than {baseline} on {metric}", **slots)


def _tally(view: View, found: Answer) -> Iterator[str]:
    best, baseline = found["models"], view.called(view.results.baseline)
    verdicts = {name: view.verdict_of(name) for name in view.ranked if name in view.against_baseline}
    outcomes = list(verdicts.values())
    if len(best) > 1 and found["code"] in ("beat_baseline", "leaders"):
        yield (
            _("Neither is shown to beat the other.")
            if len(best) == 2
            else _("None of them is shown to beat the others.")
        )
    elif 1 < len(best) < len(view.models):
        yield _("Any of {models} may be the best.", models=some_of(map(view.called, best)))
    if view.results.baseline in best and any(verdicts.get(name) in ("better", "worse") for name in best):
        yield _(
            "A difference from {baseline} counts in the table, but is too slight to single out the best of "
            "{count} models.",
            baseline=baseline,
            count=numbers.count(len(view.models)),
        )
    if outcomes.count("better") > max(len(best), 1):
        count = numbers.count(outcomes.count("better"))
        yield _("In all, {count} models are better than {baseline}.", count=count, baseline=baseline)
    if worse := [view.called(name) for name, verdict in verdicts.items() if verdict == "worse"]:
        yield ngettext(
            "{models} is worse than {baseline}.",
            "{models} are worse than {baseline}.",
            len(worse),
            models=some_of(worse),
            baseline=baseline,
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
    metric, level, names = view.primary, view.results.level, view.slots(pair)
    row = view.comparison(pair, metric.key)
    if row is None:
        yield _("{model} or {baseline} has no value for {metric}.", metric=metric_name(metric), **names)
        return
    if view.is_partly_shared(pair):
        yield _shared_cases(view, pair, row)
    if row["low"] is None or row["high"] is None or row["p_adjusted"] is None:
        change, reason = numbers.difference(metric, row["difference"]), codes.reason(row["no_interval"])
        yield _(
            "{model} differs by {change}, with no interval: {reason}.", change=change, reason=reason, **names
        )
        return
    p = numbers.p_value(row["p_adjusted"], level)
    slots = {
        "metric": metric_name(metric),
        "size": numbers.size(metric, row["difference"], decimals_for_difference(view, row)),
        "level": numbers.exact_percent(level),
        "interval": difference_range(view, row),
        "p": p if len(view.results.pairs) == 1 else _("{p}, allowing for the number of models", p=p),
        **names,
    }
    if abs(row["difference"]) < 1e-12:
        yield _("On these cases the difference in {metric} is zero ({level} interval {interval}).", **slots)
    elif row["difference"] > 0:
        yield _(
            "The {metric} of {model} is {size} higher than that of {baseline} ({level} interval {interval}; "
            "p-value {p}).",
            **slots,
        )
    else:
        yield _(
            "The {metric} of {model} is {size} lower than that of {baseline} ({level} interval {interval}; "
            "p-value {p}).",
            **slots,
        )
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
    count, values = numbers.count(pair["shared"]), view.compared_values(row)
    if values is None:
        return _("They are compared on the {count} cases that they share.", count=count)
    before, after = (numbers.value(view.primary, each, decimals_for_difference(view, row)) for each in values)
    return _(
        "On the {count} cases that they share, {baseline} scores {before} and {model} {after}.",
        count=count,
        before=before,
        after=after,
        **view.slots(pair),
    )


def _not_ruled_out(view: View, low: float, high: float) -> str:
    metric = view.primary
    worst, best = sorted([low * metric.direction, high * metric.direction])
    if worst > 0 or best < 0:
        return _("Alone that would count, but among this many comparisons it may be chance.")
    return _(
        "That may be chance: it could be up to {loss} worse or up to {gain} better.",
        loss=numbers.size(metric, worst),
        gain=numbers.size(metric, best),
    )


def _cases_changed(view: View, pair: PairRow) -> Iterator[str]:
    if (pair["fixed"] or pair["broken"]) and view.task.has_negatives and not view.is_estimated:
        yield _(
            "{model} fixes {fixed} of the cases that {baseline} gets wrong, and breaks {broken}.",
            fixed=numbers.count(pair["fixed"] or 0),
            broken=numbers.count(pair["broken"] or 0),
            **view.slots(pair),
        )


def _other_verdicts(view: View, pair: PairRow) -> Iterator[str]:
    """What the other headline metrics settle, when the primary one does not and they do not conflict."""
    rows = [
        row
        for metric in view.headline
        if metric not in view.measures and (row := view.comparison(pair, metric.key))
    ]
    settled = [row for row in rows if row["verdict"] in ("better", "worse")]
    if len({row["verdict"] for row in settled}) != 1 or view.primary.key in {
        row["metric"] for row in settled
    }:
        return
    slots = view.slots(pair) | {
        "metrics": some_of(metric_name(view.catalogue[row["metric"]]) for row in settled)
    }
    if settled[0]["verdict"] == "better":
        yield _(
            "{model} looks better on {metrics}. That was not the main question, so take it as a hint, not "
            "a result.",
            **slots,
        )
    else:
        yield _(
            "{model} looks worse on {metrics}. That was not the main question, so take it as a hint, not a "
            "result.",
            **slots,
        )


def commonest_answer(view: View) -> Iterator[str]:
    """Says what the commonest answer alone would score, if that comes close and no finding says so."""
    if not view.task.has_matrix:
        return
    sizes, accuracy = view.class_sizes(view.focus), view.value(view.focus, "accuracy")
    is_said = bool(view.findings_of("no_better_than_trivial", "constant_prediction"))
    if view.task.has_labels or is_said or view.conclusion["only_class"]:
        return
    if view.primary.key not in ("accuracy", "error_rate"):
        if len(view.models) == 1 and view.task.has_confusions and accuracy is not None:
            yield _("Overall, it is right in {share} of the cases.", share=numbers.percent(accuracy))
        return
    ((label, size),) = sizes.most_common(1)
    share = size / sizes.total()
    if accuracy is not None and accuracy - share < _CLOSE_TO_TRIVIAL * (1 - share):
        yield _(
            "Always answering “{label}” would be right in {share} of cases.",
            label=view.class_name(label, 45),
            share=numbers.percent(share),
        )

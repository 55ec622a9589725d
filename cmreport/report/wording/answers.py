"""The plain answer, before gates and findings: how the models compare, or how the one model does."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cmreport.report import numbers
from cmreport.report.language import _, ngettext, some_of
from cmreport.report.names import metric_name
from cmreport.report.view import View
from cmreport.report.wording import codes, study
from cmreport.report.wording.statement import Statement
from cmreport.report.wording.values import (
    decimals_for_difference,
    decimals_for_values,
    difference_range,
    value_text,
)
from cmreport.results.rows import Comparison, PairRow
from cmreport.stats.metrics.registry import metric_of

_CLOSE_TO_TRIVIAL = 1 / 3
"""A model that removes less than this share of the commonest answer's errors is close to it."""


class Answer(NamedTuple):
    statement: Statement
    winners: tuple[str, ...] = ()
    """The models that it favours over the baseline."""
    is_bad: bool = False


def answer(view: View) -> Answer:
    if len(view.models) == 1:
        return Answer(_of_one_model(view))
    if len(view.models) == 2:
        return _of_pair(view, next(iter(view.against_baseline.values())))
    return _of_many(view)


def _of_one_model(view: View) -> Statement:
    model, row = view.focus, view.metric(view.focus, view.primary.key)
    slots = {"model": view.called(model), "metric": metric_name(view.primary)}
    details = list(_where_it_errs(view, model))
    if row is None or row["value"] is None:
        reason = codes.reason(row and row["undefined"])
        return Statement(_("{metric} is undefined for {model}: {reason}", reason=reason, **slots), details)
    return Statement(_("{model} scores {value} on {metric}", value=value_text(row), **slots), details)


def _where_it_errs(view: View, model: str) -> Iterator[str]:
    # A missing answer is not a flag.
    if view.is_binary and view.counts_cases(model) and not view.has_missing_answers(model):
        counts = view.counts(model)
        yield _(
            "It finds {tp} of the {positives} positive cases, and flags {fp} of the {negatives} negative "
            "ones.",
            **{name: numbers.count(getattr(counts, name)) for name in ("tp", "positives", "fp", "negatives")},
        )


def of_groups(view: View) -> Statement:
    """Says that no group stands out, and how wide a gap is still possible."""
    keys = ("fnr", "fpr") if view.is_binary else (view.primary.key,)
    gaps = [
        (gap["high"], gap["metric"])
        for gap in view.results.gaps
        if (gap["model"], gap["class"]) == (view.focus, None)
        and gap["metric"] in keys
        and gap["high"] is not None
    ]
    if not gaps:
        return Statement(_("the groups cannot be compared on these cases"), [])
    widest, metric = max(gaps)[0], metric_of(max(gaps)[1])
    doubt = _(
        "That does not show them to be alike: a gap of up to {gap} in {metric} is not ruled out.",
        gap=numbers.size(metric, widest),
        metric=metric_name(metric),
    )
    return Statement(
        _("no group is shown to differ from its reference for {model}", model=view.called(view.focus)),
        [doubt],
    )


def _of_pair(view: View, pair: PairRow) -> Answer:
    row = view.comparison(pair, view.primary.key)
    slots = view.slots(pair) | {"metric": metric_name(view.primary)}
    outcome = row and row["verdict"]
    if outcome == "better":
        claim = _("{model} is better than {baseline} on {metric}", **slots)
    elif outcome == "worse":
        claim = _("{model} is worse than {baseline} on {metric}", **slots)
    elif outcome == "inconclusive":
        claim = _("these cases cannot tell {model} from {baseline} on {metric}", **slots)
    else:
        claim = _("there is no verdict between {model} and {baseline} on {metric}", **slots)
    details = [*evidence(view, pair), *_cases_changed(view, pair), *_other_verdicts(view, pair)]
    if row and outcome == "inconclusive" and (advice := study.to_settle(view, row)):
        details.append(advice)
    return Answer(Statement(claim, details), (pair["model"],) * (outcome == "better"), outcome == "worse")


def _of_many(view: View) -> Answer:
    rows = {name: view.comparison(pair, view.primary.key) for name, pair in view.against_baseline.items()}
    verdicts = {
        name: row["verdict"] if row and row["p_value"] is not None else None for name, row in rows.items()
    }
    better = [name for name in view.ranked if verdicts.get(name) == "better"]
    best = _contenders(view, verdicts)
    leader = next(name for name in [*better, *view.ranked] if name in rows)
    winners = [name for name in best if name in better] if best else better
    details = [
        *evidence(view, view.against_baseline[leader]),
        *_tally(view, best, verdicts),
        *_winners_curse(view),
    ]
    return Answer(Statement(_claim_of_many(view, best, better, verdicts), details), tuple(winners))


def _contenders(view: View, verdicts: Mapping[str, str | None]) -> list[str]:
    """The models that may be the best, as the page's own verdicts against the leader have it.

    `best` allows for other comparisons than a verdict does, so at the margin the two can differ. A model that
    could not be tested is not ruled out, but neither is it shown to be among the best.
    """
    if not view.results.best:
        return []
    leader, kept = view.results.best[0], []
    for name in view.ranked:
        row = view.comparison({"model": name, "baseline": leader}, view.primary.key)
        is_kept = row["verdict"] == "inconclusive" if row else name in view.results.best
        kept += [name] * (is_kept and bool(verdicts.get(name, True)))
    return kept


def _claim_of_many(view: View, best: list[str], better: list[str], verdicts: Mapping[str, str | None]) -> str:
    baseline, count = view.results.baseline, numbers.count(len(view.models))
    slots = {"baseline": view.called(baseline), "metric": metric_name(view.primary)}
    if len(best) == len(view.results.best) == 1 and all(verdicts.values()):
        return _(
            "{model} is the best of the {count} models on {metric}",
            model=view.called(best[0]),
            count=count,
            **slots,
        )
    if len(best) > 1 and set(best) <= set(better):
        return _(
            "{models} beat {baseline} on {metric}, and cannot be told apart",
            models=some_of(map(view.called, best)),
            **slots,
        )
    if better:
        return ngettext(
            "{models} is better than {baseline} on {metric}",
            "{models} are better than {baseline} on {metric}",
            len(better),
            models=some_of(map(view.called, better)),
            **slots,
        )
    if set(verdicts.values()) == {"worse"}:
        return _("{baseline} is better than every other model on {metric}", **slots)
    if len(best) == len(view.models):
        return _("these cases cannot tell the {count} models apart on {metric}", count=count, **slots)
    if len(best) > 1 and "baseline" not in view.results.config:
        return _(
            "{models} lead on {metric}, and cannot be told apart",
            models=some_of(map(view.called, best)),
            **slots,
        )
    return _("no model is shown to be better than {baseline} on {metric}", **slots)


def _tally(view: View, best: list[str], verdicts: Mapping[str, str | None]) -> Iterator[str]:
    outcomes = list(verdicts.values())
    if best and outcomes.count("better") > len(best):
        yield _(
            "In all, {count} models are better than {baseline}.",
            count=numbers.count(outcomes.count("better")),
            baseline=view.called(view.results.baseline),
        )
    if worse := [view.called(name) for name in view.ranked if verdicts.get(name) == "worse"]:
        yield ngettext(
            "{models} is worse than {baseline}.",
            "{models} are worse than {baseline}.",
            len(worse),
            models=some_of(worse),
            baseline=view.called(view.results.baseline),
        )
    is_in_claim = {verdicts.get(name) for name in best} == {"better"} or not (
        "better" in outcomes or "baseline" in view.results.config
    )
    if 1 < len(best) < len(view.models) and not is_in_claim:
        yield _("Any of {models} may be the best.", models=some_of(map(view.called, best)))
    if untested := outcomes.count(None):
        yield ngettext("{count} model could not be tested.", "{count} models could not be tested.", untested)


def _winners_curse(view: View) -> Iterator[str]:
    value = view.value(view.ranked[0], view.primary.key)
    if value is not None:
        yield _(
            "The leader’s {value} was picked as the best of {count}, which tends to flatter it.",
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
        "size": numbers.size(metric, row["difference"], decimals_for_difference(row)),
        "level": numbers.exact_percent(level),
        "interval": difference_range(row),
        "p": p if len(view.results.pairs) == 1 else _("{p}, adjusted", p=p),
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


def _shared_cases(view: View, pair: PairRow, row: Comparison) -> str:
    count, values = numbers.count(pair["shared"]), view.compared_values(row)
    if values is None:
        return _("They are compared on the {count} cases that they share.", count=count)
    before, after = (numbers.value(view.primary, each, decimals_for_difference(row)) for each in values)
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
        return _("That would count if it stood alone, but not among this many comparisons.")
    return _(
        "That may be chance: it could be up to {loss} worse or up to {gain} better.",
        loss=numbers.size(metric, worst),
        gain=numbers.size(metric, best),
    )


def _cases_changed(view: View, pair: PairRow) -> Iterator[str]:
    if pair["fixed"] or pair["broken"]:
        yield _(
            "{model} fixes {fixed} of the cases that {baseline} gets wrong, and breaks {broken}.",
            fixed=numbers.count(pair["fixed"] or 0),
            broken=numbers.count(pair["broken"] or 0),
            **view.slots(pair),
        )


def _other_verdicts(view: View, pair: PairRow) -> Iterator[str]:
    """What the other headline metrics settle, when the primary one does not and they do not conflict."""
    rows = [row for metric in view.headline if (row := view.comparison(pair, metric.key))]
    settled = [row for row in rows if row["verdict"] in ("better", "worse")]
    if len({row["verdict"] for row in settled}) != 1 or view.primary.key in {
        row["metric"] for row in settled
    }:
        return
    slots = view.slots(pair) | {"metrics": some_of(metric_name(metric_of(row["metric"])) for row in settled)}
    if settled[0]["verdict"] == "better":
        yield _("{model} is better than {baseline} on {metrics}.", **slots)
    else:
        yield _("{model} is worse than {baseline} on {metrics}.", **slots)


def commonest_answer(view: View) -> Iterator[str]:
    """Says what the commonest answer alone would score, if that comes close and no finding says so."""
    sizes, accuracy = view.class_sizes(view.focus), view.value(view.focus, "accuracy")
    is_said = bool(view.findings_of("no_better_than_trivial", "constant_prediction"))
    if view.results.task == "multilabel" or view.primary.key not in ("accuracy", "error_rate") or is_said:
        return
    ((label, size),) = sizes.most_common(1)
    share = size / sizes.total()
    if accuracy is not None and accuracy - share < _CLOSE_TO_TRIVIAL * (1 - share):
        yield _(
            "Always answering “{label}” would be right in {share} of cases.",
            label=view.class_name(label, 45),
            share=numbers.percent(share),
        )

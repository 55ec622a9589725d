"""A binary model's threshold in words: what it finds and flags, and which model suits which use."""

from collections.abc import Iterator
from math import ceil, log10
from typing import Any

from cmreport.report import numbers
from cmreport.report.language import _, some_of
from cmreport.report.view import View
from cmreport.results.conclusion import STRICT_TARGET, Suited
from cmreport.results.tables import summed
from cmreport.stats.base import N_

_SUITED = {
    ("sensitivity", True): N_(
        "To miss next to nothing: {model}, which can find at least {target} of the positive cases while "
        "flagging {flags} of the negative ones."
    ),
    ("sensitivity", False): N_("To miss the fewest: {model}, which finds {finds} of the positive cases."),
    ("specificity", True): N_(
        "To raise next to no false alarms: {model}, which can clear at least {target} of the negative "
        "cases while finding {finds} of the positive ones."
    ),
    ("specificity", False): N_(
        "To raise the fewest false alarms: {model}, which flags {flags} of the negative cases."
    ),
}
"""By the goal, and whether the model reaches the strict target."""


def has_both_classes(view: View, model: str) -> bool:
    return bool(view.counts(model).positives and view.counts(model).negatives)


def in_words(view: View, model: str) -> str:
    sentences = [_in_counts(view, model), threshold_origin(view, model)]
    if view.has_missing_answers(model):
        sentences.insert(1, _("A missing answer counts as a miss or a false alarm."))
    return " ".join(filter(None, sentences))


def in_short(view: View) -> list[str]:
    """For page 1: the focus model's operating point, with any target prevalence and costs."""
    if not view.task.has_matrix:
        return list(_what_is_selected(view))
    if "boundary_errors" in view.models[view.focus]:
        return list(_kinds_of_error(view))
    if view.results.positions:
        return list(_direction_of_errors(view))
    if not (view.task.has_positive and has_both_classes(view, view.focus)):
        return []
    context, sentences = view.context, [in_words(view, view.focus)]
    if view.models[view.focus]["threshold"] is None and context.target_prevalence is None:
        sentences.clear()  # The matrix beside it says the same.
    if context.target_prevalence is not None:
        share = numbers.exact_percent(context.target_prevalence)
        sentences.insert(0, _("In use, {prevalence} of cases are taken to be positive.", prevalence=share))
    if context.costs is not None:
        miss, alarm = numbers.exact(context.cost(1, 0)), numbers.exact(context.cost(0, 1))
        sentences.append(_("A miss costs {miss}, and a false alarm {alarm}.", miss=miss, alarm=alarm))
    return sentences


def _kinds_of_error(view: View) -> Iterator[str]:
    none = view.task.no_class
    wrong = summed(
        ("missed" if answer == none else "invented" if truth == none else "mistyped", count)
        for (truth, answer), count in view.errors(view.focus).items()
    )
    yield _(
        "An entity is right only if its type and its exact words match. {model} misses {missed}, invents "
        "{invented} and gives {mistyped} the wrong type.",
        **view.slots(missed=wrong["missed"], invented=wrong["invented"], mistyped=wrong["mistyped"]),
    )
    if boundaries := view.models[view.focus]["boundary_errors"]:
        yield _(
            "Of those missed, it finds {count} with a wrong boundary, which also counts as inventing one.",
            count=numbers.count(boundaries),
        )


def _what_is_selected(view: View) -> Iterator[str]:
    configs = (each for each in view.results.config.get("models", []) if each.get("name") == view.focus)
    if any(each.get("threshold") == "median" for each in configs):
        yield _("A case counts as selected if its score is above the median of all cases.")
    elif origin := threshold_origin(view, view.focus):
        yield origin


def _direction_of_errors(view: View) -> Iterator[str]:
    offsets = view.errors_by_offset(view.focus)
    low = sum(count for offset, count in offsets.items() if offset < 0)
    high = sum(count for offset, count in offsets.items() if offset > 0)
    if total := low + high:
        slots = view.slots(low=numbers.percent(low / total), high=numbers.percent(high / total))
        yield _("Of the errors of {model}, {low} are too low and {high} too high.", **slots)


def _in_counts(view: View, model: str) -> str:
    counts = view.counts(model)
    prevalence = view.context.target_prevalence or float(counts.positives / counts.n)
    # Enough people for the rarer class to have ten.
    people = 10 ** max(3, ceil(1 - log10(min(prevalence, 1 - prevalence)) - 1e-9))
    positives = round(people * prevalence)
    negatives = people - positives
    return _(
        "For every {people} cases, {model} finds {found} of the {positives} that are “{positive}”, and flags "
        "{alarms} of the {negatives} that are not.",
        found=_whole(positives * counts.sensitivity, positives),
        alarms=_whole(negatives * (1 - counts.specificity), negatives),
        positive=view.class_name(view.results.positive, 40),
        **view.slots(model=model, people=people, positives=positives, negatives=negatives),
    )


def _whole(expected: Any, total: int) -> str:
    """Rounded to whole cases, but never to a false “none” or “all”."""
    rounded = int(expected + 0.5)
    is_false = rounded in (0, total) and abs(expected - rounded) > 1e-9
    return numbers.count(rounded) if not is_false else _("fewer than one") if not rounded else _("nearly all")


def threshold_origin(view: View, name: str) -> str:
    model = view.models[name]
    if model["threshold"] is None:
        return ""
    threshold = numbers.threshold(model["threshold"])
    if "score_of" in model:
        label = view.class_name(model["score_of"], 40)
        threshold = _("{threshold} or more for “{label}”", threshold=threshold, label=label)
    if model["tuned_on"] == "other":
        slots = view.slots(threshold=threshold, cases=model["tuning_cases"] or 0)
        return _("Its threshold, {threshold}, was chosen on {cases} other cases.", **slots)
    if model["tuned_on"] == "test":
        return _("Its threshold, {threshold}, was chosen on the test cases.", threshold=threshold)
    return _("Its threshold is {threshold}.", threshold=threshold)


def best_for(view: View, suited: Suited) -> str:
    slots = {
        "model": some_of(view.name(name) for name in suited["models"]),
        "finds": numbers.percent(suited["sensitivity"]),
        "flags": numbers.percent(1 - suited["specificity"]),
        "target": numbers.exact_percent(STRICT_TARGET),
    }
    return _(_SUITED[suited["goal"], suited["reaches_target"]], **slots)

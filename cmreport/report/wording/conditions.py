"""A slice in words, what the search could have missed, and the config lines that would watch a slice."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import Any

from cmreport.errors import printable
from cmreport.report import numbers
from cmreport.report.language import _, as_typed, current, joined, ngettext
from cmreport.report.names import LONGEST_NAME, metric_name
from cmreport.report.view import View
from cmreport.results.slice_rows import Condition, SliceSearchRow
from cmreport.stats.base import N_

_MOST_NAMED = 12
_PLAIN_NAME = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z_][\w.-]*")
_LEFT_OUT = {
    "identifier": N_("Left out, because nearly every value is different: {columns}."),
    "constant": N_("Left out, because no value sets enough cases apart: {columns}."),
    "rare": N_("Left out, because no value sets enough cases apart: {columns}."),
    "nested": N_("Left out, because they hold lists, records or bytes: {columns}."),
    "truth": N_("Left out, because they restate the truth: {columns}."),
    "answer": N_("Left out, because they restate a model’s answer: {columns}."),
    "score": N_("Left out, because they restate a model’s score: {columns}."),
    "error": N_("Left out, because they restate a model’s errors: {columns}."),
}


def conditions(terms: Sequence[Condition]) -> str:
    """Such as: age ≥ 70 and site is “north”."""
    return reduce(
        lambda first, second: _("{first} and {second}", first=first, second=second), map(condition, terms)
    )


def condition(term: Condition, limit: int = LONGEST_NAME) -> str:
    column = as_typed(term["column"], limit)
    if "word" in term:
        return _("{column} has the word “{word}”", column=column, word=as_typed(term["word"], limit))
    if "value" in term:
        if term["value"] is None:
            return _("{column} is missing", column=column)
        return _("{column} is “{value}”", column=column, value=as_typed(term["value"], limit))
    low, high = (None if end is None else _end(end) for end in (term.get("low"), term.get("high")))
    if term.get("length"):
        column = _("the length of {column}", column=column)
    if isinstance(term.get("low") or term.get("high"), str):
        if low and high:
            return _("{column} is from {low} to before {high}", column=column, low=low, high=high)
        if low:
            return _("{column} is {date} or later", column=column, date=low)
        return _("{column} is before {date}", column=column, date=high)
    if low and high:
        return _("{low} ≤ {column} < {high}", column=column, low=low, high=high)
    if low:
        return _("{column} ≥ {low}", column=column, low=low)
    return _("{column} < {high}", column=column, high=high)


def _end(end: float | str) -> str:
    if not isinstance(end, str):
        # A year reads badly with a separator of thousands, and a cut point must keep every digit.
        return (
            numbers.threshold(end) if abs(end) < 10_000 or float(f"{end:.10g}") != end else numbers.exact(end)
        )
    date = current().date(end, "medium")
    return f"{date} {current().clock(end)}" if "T" in end else date


def nothing_found(view: View, search: SliceSearchRow) -> str:
    """For a search that gave no slice: how hard it looked, and what could have escaped it."""
    metric = view.catalogue[search["metric"]]
    names = view.slots(search) | {"metric": metric_name(metric)}
    if search["skipped"] == "unpaired":
        return _(
            "{model} cannot be paired with {baseline} case by case, so where it got worse was not searched.",
            **names,
        )
    if search["skipped"] == "few_cases":
        return _("{model} has too few cases to search its {metric}.", **names)
    if search["skipped"]:
        return _(
            "{model} has no other column to search. Add some to its file, or under “attributes”.", **names
        )
    if search["baseline"] is None:
        found = ngettext(
            "Of {count} slice tried, none has a worse {metric} for {model} than chance explains.",
            "Of {count} slices tried, none has a worse {metric} for {model} than chance explains.",
            search["tried"],
            **names,
        )
    else:
        found = ngettext(
            "In {count} slice tried, the {metric} of {model} has not clearly worsened against {baseline} "
            "more than elsewhere.",
            "In none of {count} slices tried has the {metric} of {model} clearly worsened against {baseline} "
            "more than elsewhere.",
            search["tried"],
            **names,
        )
    if search["detectable"] is None:
        return found + " " + _("With so few cases, even a very large difference could have hidden.")
    size = numbers.size(metric, search["detectable"])
    return (
        found
        + " "
        + _(
            "In a slice with a tenth of the cases, a difference of up to about {size} could have hidden.",
            size=size,
        )
    )


def left_out(view: View) -> Iterator[str]:
    unused = [
        (each["column"], _LEFT_OUT[each["left_out"]])
        for each in view.results.slice_columns
        if each["left_out"]
    ]
    for message in dict.fromkeys(_LEFT_OUT.values()):
        if names := [name for name, reason in unused if reason == message]:
            shown = [
                as_typed(name, LONGEST_NAME) for name in (names if view.on_screen else names[:_MOST_NAMED])
            ]
            more = [_("{count} more", count=numbers.count(len(names) - len(shown)))] * (
                len(names) > len(shown)
            )
            yield _(message, columns=joined([*shown, *more]))


def can_be_a_group(terms: Sequence[Condition]) -> bool:
    """The config's `groups` cannot group by a word, a length or a date."""
    return not any(
        "word" in term or term.get("length") or isinstance(term.get("low") or term.get("high"), str)
        for term in terms
    )


def groupings(slices: Iterable[Sequence[Condition]]) -> list[str]:
    """The entries of `groups` that would watch these slices, which come strongest first.

    A set of columns may be listed only once, so it gets the cut points of its first slice.
    """
    entries: dict[frozenset[str], list[str]] = {}
    for terms in filter(can_be_a_group, slices):
        cuts: dict[str, set[Any]] = {}
        for term in terms:
            cuts.setdefault(term["column"], set()).update({term.get("low"), term.get("high")} - {None})
        entries.setdefault(frozenset(cuts), [_grouped(name, sorted(bins)) for name, bins in cuts.items()])
    return [each[0] if len(each) == 1 else f"[{', '.join(each)}]" for each in entries.values()]


def _grouped(column: str, bins: list[float]) -> str:
    name = column if _PLAIN_NAME.fullmatch(column) else printable(json.dumps(column, ensure_ascii=False))
    return f"{{column: {name}, bins: {bins}}}" if bins else name

"""A slice in words, what the search could have missed, and the config lines that would watch a slice."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import Any

from cmreport.errors import printable
from cmreport.report import numbers
from cmreport.report.language import _, as_typed, current, joined
from cmreport.report.names import LONGEST_NAME
from cmreport.report.view import View
from cmreport.results.slice_rows import Condition, SliceSearchRow
from cmreport.results.tables import grouped
from cmreport.stats.base import N_

_MOST_NAMED = 12
_PLAIN_NAME = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z_][\w.-]*")
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?", re.ASCII)
_SKIPPED = {
    "unpaired": N_(
        "The cases of {model} cannot be matched with those of {baseline}, so the two were not compared "
        "slice by slice."
    ),
    "few_cases": N_("{model} has too few cases to search its {metric}."),
    "no_columns": N_("{model} has no other column to search. Add some to its file, or under “attributes”."),
}
_LEFT_OUT = {
    "identifying": N_(
        "Not searched, because they seem to name people or documents: {columns}. To search one, list it "
        "under “slices.columns”."
    ),
    "identifier": N_("Not searched, because nearly every value is different: {columns}."),
    "constant": N_("Not searched, because their values are all the same or too rare: {columns}."),
    "rare": N_("Not searched, because their values are all the same or too rare: {columns}."),
    "nested": N_("Not searched, because they hold lists, records or bytes: {columns}."),
    "truth": N_("Not searched, because they repeat the truth: {columns}."),
    "answer": N_("Not searched, because they repeat a model’s answer: {columns}."),
    "score": N_("Not searched, because they repeat a model’s score: {columns}."),
    "error": N_("Not searched, because they only say where a model is wrong: {columns}."),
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
        is_bare = abs(end) < 10_000 or float(f"{end:.10g}") != end
        return numbers.threshold(end) if is_bare else numbers.exact(end)
    date = current().date(end, "medium")
    return f"{date} {current().clock(end)}" if "T" in end else date


def nothing_found(view: View, search: SliceSearchRow) -> str:
    """For a search that gave no slice: that, and what could have escaped it."""
    slots = view.slots(search)
    if search["skipped"]:
        return _(_SKIPPED[search["skipped"]], **slots)
    if search.get("blind_spots"):
        found = _("No blind spot of {model} was found.", **slots)
    elif search["baseline"] is None:
        found = _("No slice was found where the {metric} of {model} is worse than elsewhere.", **slots)
    else:
        found = _(
            "No slice was found where {model} falls especially far behind {baseline} on {metric}.", **slots
        )
    if search["detectable"] is None:
        return found + " " + _("With so few cases, even a very large difference could have been missed.")
    size = numbers.size(view.catalogue[search["metric"]], search["detectable"])
    missed = _("A difference of about {size} in a tenth of the cases could have been missed.", size=size)
    return f"{found} {missed}"


def left_out(view: View) -> Iterator[str]:
    columns = view.results.slice_columns
    unused = grouped((_LEFT_OUT[each["left_out"]], each["column"]) for each in columns if each["left_out"])
    for message in filter(unused.get, dict.fromkeys(_LEFT_OUT.values())):
        most = None if view.on_screen else _MOST_NAMED
        shown = [as_typed(name, LONGEST_NAME) for name in unused[message][:most]]
        if more := len(unused[message]) - len(shown):
            shown.append(_("{count} more", count=numbers.count(more)))
        yield _(message, columns=joined(shown))
    if _LEFT_OUT["identifying"] in unused and not view.results.config.get("cluster"):
        yield _(
            "If several cases come from one person or document, set “cluster” to that column. Otherwise the "
            "intervals may be too narrow."
        )


def can_be_a_group(terms: Sequence[Condition]) -> bool:
    """The config's `groups` cannot group by a word, a length or a date."""
    return not any(
        "word" in term or term.get("length") or isinstance(term.get("low") or term.get("high"), str)
        for term in terms
    )


def groupings(slices: Iterable[Sequence[Condition]]) -> list[str]:
    """The entries of `groups` that would watch these slices.

    A set of columns may be listed only once, so it gets the cut points of all its slices.
    """
    entries = grouped(
        (frozenset(each["column"] for each in terms), term)
        for terms in filter(can_be_a_group, slices)
        for term in terms
    )
    by_column = (grouped((term["column"], term) for term in terms) for terms in entries.values())
    lines = [[_entry(name, _cuts(terms)) for name, terms in entry.items()] for entry in by_column]
    return [each[0] if len(each) == 1 else f"[{', '.join(each)}]" for each in lines]


def _cuts(terms: Sequence[Condition]) -> list[float]:
    cuts: set[Any] = {term.get(end) for term in terms for end in ("low", "high")} - {None}
    texts = (term.get("value") or "" for term in terms if cuts)
    # Among ranges, a single number needs a bin of its own.
    for value in map(json.loads, filter(_NUMBER.fullmatch, texts)):
        above = value + 1 if isinstance(value, int) else float(f"{value + abs(value) * 1e-6:.10g}")
        cuts |= {value, above}
    return sorted(cuts)


def _entry(column: str, bins: list[float]) -> str:
    name = column if _PLAIN_NAME.fullmatch(column) else printable(json.dumps(column, ensure_ascii=False))
    return f"{{column: {name}, bins: {bins}}}" if bins else name

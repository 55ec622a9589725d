"""Tells numbers, dates, categories and free text apart. A CSV file gives them all as text."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute as pc

from cmreport.results.slice_rows import ColumnUse, LeftOut
from cmreport.spelling import canonical, folded, natural_key
from cmreport.stats.base import Array

SECONDS_A_DAY = 86_400

_NUMBER = r"^[+-]?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?$"
"""Not 007 or a string of twenty digits, which are codes."""
_DECIMAL_COMMA = r"^[+-]?\d+,(\d{1,2}|\d{4,})$"
_DATE = r"^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([T ]\d\d:\d\d.*)?$"
_LOCAL_DATE = r"^(\d\d?/\d\d?/\d{4}|\d{4}/\d\d?/\d\d?)$"
_MOST_STRAY_SPELLINGS = 3
_MOST_PHRASES = 50


@dataclass(frozen=True)
class SearchColumn:
    name: str
    use: ColumnUse | None
    left_out: LeftOut | None = None
    numbers: Array | None = None
    """NaN where there is none. A date is seconds since 1970, and a text is its length."""
    codes: Array | None = None
    """Places in `labels`, or -1 for a row that has a number."""
    labels: list[str | None] = field(default_factory=list)
    """The categories or, among numbers, the spellings such as NA. None stands for a missing value."""
    text: Any = None


def read_column(name: str, values: Any, missing: Collection[str]) -> SearchColumn:
    kinds = pyarrow.types
    if isinstance(values, pyarrow.ChunkedArray):
        values = values.combine_chunks()
    if kinds.is_dictionary(values.type):
        values = values.dictionary_decode()
    if (kinds.is_integer(values.type) or kinds.is_floating(values.type)) and not missing:
        # By way of its shortest spelling, a single-precision 0.7 stays 0.7.
        numbers = _floats(values.cast("string") if values.type == pyarrow.float32() else values)
        codes = (np.isposinf(numbers) + 2 * np.isneginf(numbers)).astype(np.int32)
        return _of_numbers(name, "number", numbers, codes, [None, "inf", "-inf"])
    try:
        return _of_text(name, values.cast("large_string"), missing)
    except (pyarrow.ArrowInvalid, pyarrow.ArrowNotImplementedError):
        return SearchColumn(name, None, "nested")


def _floats(values: Any) -> Array:
    return values.cast("float64", safe=False).to_numpy(zero_copy_only=False)


def _of_numbers(
    name: str, use: ColumnUse, numbers: Array, codes: Array, labels: list[str | None]
) -> SearchColumn:
    is_number = np.isfinite(numbers)
    return SearchColumn(
        name, use, None, np.where(is_number, numbers, np.nan), np.where(is_number, -1, codes), labels
    )


def _of_text(name: str, text: Any, missing: Collection[str]) -> SearchColumn:
    encoded = (text.fill_null("") if text.null_count else text).dictionary_encode()
    places, spellings = encoded.indices.to_numpy(), pc.utf8_trim_whitespace(encoded.dictionary)
    is_blank = _flags(pc.is_in(spellings, pyarrow.array(["", *missing], spellings.type)))
    given, rows = np.count_nonzero(~is_blank), np.bincount(places, minlength=len(spellings))

    # Words need not be parsed at length to show that they are no numbers.
    are_words = pc.match_substring_regex(spellings[:100].filter(~is_blank[:100]), r"^\pL").true_count
    for use, parse in _PARSERS if are_words <= _MOST_STRAY_SPELLINGS else ():
        numbers = np.where(is_blank, np.nan, parse(spellings))
        stray = np.flatnonzero(np.isnan(numbers) & ~is_blank)
        if len(stray) <= _MOST_STRAY_SPELLINGS and given > 2 * len(stray):
            codes = np.zeros(len(spellings), np.int32)
            codes[stray] = np.arange(1, len(stray) + 1)
            labels = [None, *spellings.take(stray).to_pylist()]
            return _of_numbers(name, use, numbers[places], codes[places], labels)

    is_all_different = given > 0.9 * rows[~is_blank].sum()
    if (given > _MOST_PHRASES or is_all_different) and _is_prose(spellings):
        lengths = np.where(is_blank, np.nan, _floats(pc.utf8_length(spellings)))[places]
        return SearchColumn(name, "text", None, lengths, np.where(np.isnan(lengths), 0, -1), [None], text)
    if is_all_different:
        return SearchColumn(name, None, "identifier")
    return _of_categories(name, spellings.to_pylist(), is_blank, rows, places)


def _flags(values: Any) -> Array:
    return values.to_numpy(zero_copy_only=False)


def _matching(spellings: Any, pattern: str) -> Any:
    return pc.if_else(pc.match_substring_regex(spellings, pattern), spellings, None)


def _numbers(spellings: Any) -> Array:
    if _flags(pc.match_substring_regex(spellings[:1000], _DECIMAL_COMMA)).any():
        spellings = pc.replace_substring(spellings, ",", ".")
    return _floats(_matching(spellings, _NUMBER))


def _dates(spellings: Any) -> Array:
    """To the minute, and by the clock as written, whatever its time zone."""
    written = pc.replace_substring(pc.utf8_slice_codeunits(_matching(spellings, _DATE), 0, 16), "T", " ")
    by_minute, by_day = (
        pc.strptime(written, layout, "s", error_is_null=True) for layout in ("%Y-%m-%d %H:%M", "%Y-%m-%d")
    )
    return _floats(pc.coalesce(by_minute, by_day).cast("int64"))


def _local_dates(spellings: Any) -> Array:
    """Such as 21.04.2024 or 4/21/2024, if only one order of day and month fits them all."""
    written = _matching(pc.replace_substring(spellings, ".", "/"), _LOCAL_DATE)
    layouts = ("%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d")
    readings = [pc.strptime(written, layout, "s", error_is_null=True) for layout in layouts]
    whole = [each for each in readings if each.null_count == written.null_count]
    return _floats(whole[0].cast("int64")) if len(whole) == 1 else np.full(len(spellings), np.nan)


_PARSERS: list[tuple[ColumnUse, Any]] = [("number", _numbers), ("date", _dates), ("date", _local_dates)]


def _is_prose(spellings: Any) -> bool:
    """Three words or more, or a run of a script that is written without spaces."""
    pattern = r"\S\s+\S+\s+\S|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{6}"
    return bool(_flags(pc.match_substring_regex(spellings[:5000], pattern)).mean() > 0.5)


def _of_categories(
    name: str, spellings: list[str], is_blank: Array, rows: Array, places: Array
) -> SearchColumn:
    """As in groups, spellings that differ only in letter case are one, under the commonest."""
    chosen: dict[str, str] = {}
    for place in np.argsort(-rows, kind="stable"):
        if not is_blank[place]:
            chosen.setdefault(folded(spellings[place]), canonical(spellings[place]))
    labels = sorted(chosen.values(), key=natural_key)
    code_of = {folded(label): code for code, label in enumerate(labels)}
    codes = [
        len(labels) if blank else code_of[folded(each)]
        for each, blank in zip(spellings, is_blank, strict=True)
    ]
    return SearchColumn(name, "category", codes=np.array(codes, np.int32)[places], labels=[*labels, None])

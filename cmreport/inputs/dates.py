"""Dates, for grouping by period. A batch is cut down to days as it is read, so that its rows can collapse.

Whether `03/01/2026` is in January or in March is settled later, over the whole column.
"""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cmreport.config.groups import GroupColumn, Period
from cmreport.errors import FaultCode, listed, quoted
from cmreport.inputs.cells import UNREAD, CodedText, as_strings, as_text, to_numpy

_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_LOCAL_TIME = r"[\sT,]+\d{1,2}[:.]\d\d(:\d\d([.,]\d+)?)?\s*([AaPp]\.?[Mm]\.?)?$"
_ZONED_TIME = re.compile(r"(.*?)[\sT,]+(\d{1,2}:\d\d.*(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))", re.IGNORECASE)
_READINGS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d", "%Y%m%d", "%Y %m"),
    *("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%b %Y", "%B %Y"),
)


def as_days(array: Any, layout: str | None) -> CodedText:
    """Each cell as an ISO day in UTC or, if that is not yet clear, as spelt without its time of day."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_temporal(array.type) and not pa.types.is_duration(array.type):
        return _of_moments(array)
    text = as_strings(array)
    if layout is not None:
        return _by_layout(as_text(pc.utf8_trim_whitespace(text)), layout)
    is_empty = to_numpy(pc.binary_length(text)) == 0
    given = pc.if_else(pa.array(is_empty), None, text) if is_empty.any() else text
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            given[:100].cast(kind)  # A cast that fails is slow, so a few cells are tried first.
            return _of_moments(given.cast(kind))
    return as_text(pc.replace_substring_regex(pc.utf8_trim_whitespace(text), _LOCAL_TIME, ""))


def _of_moments(moments: Any) -> CodedText:
    if pa.types.is_timestamp(moments.type):
        moments = moments.view(pa.timestamp(moments.type.unit))  # Arrow stores a zoned time in UTC.
    return as_text(moments.cast(pa.date32(), safe=False).dictionary_encode())


def _parsed(spellings: Sequence[str], layout: str) -> Any:
    import pandas as pd

    try:
        return pd.to_datetime(pd.Series(spellings, dtype=object), format=layout, utc=True, errors="coerce")
    except (ValueError, re.error) as error:
        raise FaultCode.BAD_VALUE.error(
            f"`format` is not a pattern of dates: {quoted(error, 200)}."
        ) from None


def _by_layout(text: CodedText, layout: str) -> CodedText:
    days = _parsed(text.spellings, layout).dt.strftime("%Y-%m-%d").fillna("")
    read = dict(zip(text.spellings, days, strict=True))
    return text.respelled(lambda spelling: read[spelling] or (spelling and UNREAD + spelling))


def periods(spellings: Collection[str], spec: GroupColumn, source: str) -> dict[str, str]:
    """The period of each of a column's spellings, from `as_days`. None of them may be a missing value."""
    if spec.format and (
        unread := [each.removeprefix(UNREAD) for each in spellings if each.startswith(UNREAD)]
    ):
        raise FaultCode.BAD_CELL.at(
            source, f"{listed(sorted(unread)[:3])} do not fit `format`, {quoted(spec.format)}."
        )
    days = {each: day for each in spellings if (day := _iso_day(each))}
    if others := sorted(set(spellings) - days.keys()):
        days |= _only_reading(others, source)
    assert spec.every is not None
    return {spelling: _period(day, spec.every) for spelling, day in days.items()}


def _iso_day(spelling: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(spelling) if _ISO_DAY.fullmatch(spelling) else None
    return None


def _only_reading(spellings: list[str], source: str) -> dict[str, date]:
    import pandas as pd

    parts = [
        found.groups() if (found := _ZONED_TIME.fullmatch(each)) else (each, "0:00") for each in spellings
    ]
    words = [" ".join(re.split(r"[\s/.,-]+", day.strip(" .,"))) for day, _ in parts]
    # Only a time with an offset is left here, and it can move the day.
    start = pd.Timestamp("2000-01-02", tz="UTC")
    times = pd.to_datetime(
        [f"2000-01-02 {time}" for _, time in parts], format="mixed", utc=True, errors="coerce"
    )
    readings = [_parsed(words, layout) + (times - start) for layout in _READINGS]
    whole = {tuple(each.dt.date) for each in readings if not each.isna().any()}
    fix = 'Say how they are written with `format`, such as "%d/%m/%Y".'
    if len(whole) > 1:
        first, second, *_ = sorted(whole)
        place = next(place for place, day in enumerate(first) if day != second[place])
        raise FaultCode.AMBIGUOUS_LAYOUT.at(
            source,
            f"the dates have two readings: {quoted(spellings[place])} is {first[place]} or {second[place]}. "
            f"{fix}",
        )
    if not whole:
        unread = min(readings, key=lambda each: each.isna().sum()).isna()
        examples = listed([each for each, is_unread in zip(spellings, unread, strict=True) if is_unread][:3])
        raise FaultCode.BAD_CELL.at(
            source, f"{examples} cannot be read as the other dates are. Correct them. {fix}"
        )
    return dict(zip(spellings, whole.pop(), strict=True))


def _period(day: date, every: Period) -> str:
    year, week, _ = day.isocalendar()
    return {
        "day": day.isoformat(),
        "week": f"{year:04}-W{week:02}",
        "month": f"{day.year:04}-{day.month:02}",
        "quarter": f"{day.year:04}-Q{(day.month + 2) // 3}",
        "year": f"{day.year:04}",
    }[every]

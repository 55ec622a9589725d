"""Which row of a text file or a sheet is the header. Titles and notes may stand above it."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

HeaderTest = Callable[[Sequence[str]], bool]
"""Whether a row names the wanted columns, and so is the header."""
HEAD_ROWS = 200
"""How many rows are searched for the header."""


def numbered_columns(width: int) -> list[str]:
    """The names of columns that have no header."""
    return [str(column) for column in range(1, width + 1)]


def count_filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def likely_header(rows: Sequence[Sequence[str]]) -> int | None:
    """Where no names are known: the first row that is about as full as most are, which a title is not."""
    counts = [count_filled(row) for row in rows]
    if not any(counts):
        return None
    usual = max(Counter(filter(None, counts)).items(), key=lambda item: item[::-1])[0]
    # An index column, or a matrix's corner, has no name.
    corners = [bool(count) and not row[0].strip() for count, row in zip(counts, rows, strict=True)]
    first = next(place for place, count in enumerate(counts) if count + corners[place] >= usual)
    # R leaves more names blank. Those that it gives then stand right above a row of numbers.
    is_below_names = (
        first > 0
        and corners[first - 1]
        and not corners[first]
        and len(rows[first - 1]) == len(rows[first])
        and not _count_numbers(rows[first - 1])
        and 2 * _count_numbers(rows[first]) > usual
    )
    return first - is_below_names


def _count_numbers(row: Sequence[str]) -> int:
    return sum(bool(re.fullmatch(r"\s*-?\d[\d.,e-]*\s*", cell)) for cell in row)


def named_header(rows: Sequence[Sequence[str]], is_header: HeaderTest | None) -> int | None:
    """The first row that names the wanted columns."""
    return next((place for place, row in enumerate(rows) if is_header and is_header(row)), None)

"""Which row of a text file or a sheet is the header. Titles and notes may stand above it."""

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
    return next(place for place, count in enumerate(counts) if count + corners[place] >= usual)


def named_header(rows: Sequence[Sequence[str]], is_header: HeaderTest | None) -> int | None:
    """The first row that names the wanted columns."""
    return next((place for place, row in enumerate(rows) if is_header and is_header(row)), None)

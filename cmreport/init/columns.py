"""A column of a file's first rows, and what kind of values it holds."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.compute as pc

from cmreport.inputs.cells import as_ids, as_numbers, as_text
from cmreport.inputs.classes import FLAGS
from cmreport.inputs.encode.scores import PROBABILITY_SLACK
from cmreport.spelling import canonical, folded
from cmreport.stats.base import Array

NOT_AVAILABLE = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None")
_MOST_LABELS = 5000


@dataclass(frozen=True, eq=False)
class ColumnHead:
    name: str
    array: Any

    @cached_property
    def numbers(self) -> Array:
        return as_numbers(self.array, NOT_AVAILABLE)

    @cached_property
    def is_numeric(self) -> bool:
        return not np.isinf(self.numbers).any() and not np.isnan(self.numbers).all()

    @cached_property
    def is_fractional(self) -> bool:
        return self.is_numeric and bool((np.nan_to_num(self.numbers) % 1 != 0).any())

    @cached_property
    def is_probability(self) -> bool:
        slack, numbers = PROBABILITY_SLACK, self.numbers
        return self.is_numeric and np.nanmin(numbers) >= -slack and np.nanmax(numbers) <= 1 + slack

    @cached_property
    def ids(self) -> Any:
        """The cells as trimmed text."""
        return as_ids(self.array)

    @cached_property
    def distinct(self) -> int:
        return len(pc.unique(self.ids))

    @property
    def is_unique(self) -> bool:
        return not self.is_fractional and self.distinct == len(self.array) and not self.has_blanks

    @cached_property
    def has_blanks(self) -> bool:
        if self.is_fractional:
            return bool(np.isnan(self.numbers).any())
        return not pc.min(pc.binary_length(self.ids)).as_py()

    @cached_property
    def codes(self) -> Array:
        """A number for each row, equal where the values are."""
        return as_text(self.ids).codes.astype(np.int64)

    @cached_property
    def cells(self) -> Array:
        """Each row's value, folded so that it can be compared with another column's."""
        codes, spellings = as_text(self.array)
        return np.array([folded(spelling) for spelling in spellings], object)[codes]

    @cached_property
    def first_texts(self) -> list[str]:
        """The first cells as they are written, without the empty ones."""
        return [text for text in self.ids[:1000].to_pylist() if text]

    @cached_property
    def labels(self) -> Counter[str]:
        """How often each value occurs. Empty if they are too many, or too fine, to be labels."""
        found: Counter[str] = Counter()
        if not self.is_fractional and self.distinct <= _MOST_LABELS:
            codes, spellings = as_text(self.array)
            for spelling, rows in zip(spellings, np.bincount(codes, minlength=len(spellings)), strict=True):
                found[canonical(spelling)] += int(rows)
            del found[""]
        return +found

    @cached_property
    def folded_labels(self) -> set[str]:
        return set(map(folded, self.labels))

    @property
    def is_flag(self) -> bool:
        return bool(self.labels) and self.folded_labels <= FLAGS.keys()

    @cached_property
    def is_prose(self) -> bool:
        """Whether it mostly holds sentences."""
        return 2 * sum(text.count(" ") >= 3 for text in self.first_texts) > len(self.first_texts)

    @property
    def holds_records(self) -> bool:
        return any(text.startswith(("{", "[", "`")) for text in self.first_texts[:1])

    def has_gap_spelt(self, text: str) -> bool:
        """Whether this column of numbers has the text, such as NA, in place of a number."""
        return bool(np.isnan(self.numbers).any()) and pc.any(pc.equal(self.ids, text)).as_py()

    def holds(self, label: str) -> Array:
        return self.cells == folded(label)

    def is_recoding_of(self, other: "ColumnHead") -> bool:
        """Whether the two say the same in other words, as `label` and `label_id` do."""
        return self.distinct == other.distinct == count_distinct(self, other)


def combined(*columns: ColumnHead) -> Array:
    """A number for each row, from 0, equal where all these columns are."""
    codes = np.zeros(len(columns[0].array), np.int64)
    for column in columns:
        codes = np.unique(codes * column.distinct + column.codes, return_inverse=True)[1]
    return codes


def count_distinct(*columns: ColumnHead) -> int:
    """How many combinations of values the rows have."""
    return int(combined(*columns).max()) + 1


def translated(cells: Array, meant: dict[str, str]) -> Array:
    """Folded cells with some spellings replaced."""
    by_folded = {folded(spelling): folded(label) for spelling, label in meant.items()}
    return np.array([by_folded.get(cell, cell) for cell in cells], object)

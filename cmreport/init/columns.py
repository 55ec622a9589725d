"""A column of a file's first rows, and what kind of values it holds."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.compute as pc

from cmreport.config.values import MOST_MODELS
from cmreport.init.words import says, says_only
from cmreport.inputs.cells import as_ids, as_numbers, as_text, split_labels
from cmreport.inputs.classes import FLAGS
from cmreport.inputs.columns.naming import INDEX_NAMES
from cmreport.inputs.encode.scores import PROBABILITY_SLACK
from cmreport.spelling import canonical, folded
from cmreport.stats.base import Array
from cmreport.tasks.entities import look_like_tags

NOT_AVAILABLE = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None")
_MOST_LABELS = 5000


@dataclass(frozen=True, eq=False)
class ColumnHead:
    name: str
    array: Any

    def says(self, *wanted: str) -> bool:
        """Whether its name has a word with one of these meanings."""
        return says(self.name, *wanted)

    def says_only(self, *wanted: str) -> bool:
        return says_only(self.name, *wanted)

    @cached_property
    def numbers(self) -> Array:
        """Among scores, a few cells such as `#DIV/0!` are gaps, and do not make the column text."""
        numbers = as_numbers(self.array, NOT_AVAILABLE)
        is_bad = np.isinf(numbers)
        is_spoilt = 0 < is_bad.mean() <= 0.25 and (numbers > np.floor(numbers)).mean() > 0.4
        return np.where(is_bad, np.nan, numbers) if is_spoilt else numbers

    @cached_property
    def is_numeric(self) -> bool:
        return not np.isinf(self.numbers).any() and not np.isnan(self.numbers).all()

    @cached_property
    def is_fractional(self) -> bool:
        return self.is_numeric and bool((self.numbers > np.floor(self.numbers)).any())

    @cached_property
    def is_probability(self) -> bool:
        slack, numbers = PROBABILITY_SLACK, self.numbers
        return self.is_numeric and bool(np.nanmin(numbers) >= -slack and np.nanmax(numbers) <= 1 + slack)

    @cached_property
    def ids(self) -> Any:
        """The cells as trimmed text."""
        spellings = self.array.dictionary_encode("encode")  # Most columns have few.
        return as_ids(spellings.dictionary).take(spellings.indices)

    @cached_property
    def distinct(self) -> int:
        return len(pc.unique(self.ids))

    @property
    def has_few_values(self) -> bool:
        """Whether each of its values could name a model."""
        is_varied = len(pc.unique(self.array[:1000])) > 2 * MOST_MODELS  # Quicker than `distinct`.
        return not is_varied and 1 < self.distinct <= MOST_MODELS and not self.has_blanks

    @property
    def is_unique(self) -> bool:
        return not self.is_fractional and self.distinct == len(self.array) and not self.has_blanks

    @property
    def is_index(self) -> bool:
        return folded(self.name) in INDEX_NAMES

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
        if not self.is_fractional and (self.distinct <= _MOST_LABELS or self.tags):
            for each in self.ids.value_counts().to_pylist():
                found[canonical(each["values"])] += each["counts"]
            del found[""]
        return found

    @cached_property
    def folded_labels(self) -> set[str]:
        return set(map(folded, self.labels))

    @property
    def is_flag(self) -> bool:
        return bool(self.labels) and self.folded_labels <= FLAGS.keys()

    @cached_property
    def is_prose(self) -> bool:
        """Whether it mostly holds sentences."""
        texts = [] if self.is_numeric else self.first_texts
        return 2 * sum(text.count(" ") >= 3 for text in texts) > len(texts)

    @property
    def holds_records(self) -> bool:
        return any(text.startswith(("{", "[", "`")) for text in self.first_texts[:1])

    @cached_property
    def tags(self) -> set[str]:
        """Its tags, such as O and B-PER, if it holds those, one to a cell or in lists."""
        if self.is_numeric or not all(re.match(r"\W*[OBIESLU]", text) for text in self.first_texts):
            return set()
        found = {tag for text in set(self.first_texts) for tag in split_labels(text, " ")}
        return found if look_like_tags(found) else set()

    @property
    def gaps(self) -> set[str]:
        """What this column of numbers has in place of a number, such as NA."""
        return set(pc.unique(self.ids.filter(np.isnan(self.numbers))).to_pylist()) - {""}

    def is_recoding_of(self, other: "ColumnHead") -> bool:
        """Whether the two say the same in other words, as `label` and `label_id` do."""
        return self.distinct == other.distinct == count_distinct(self, other)

    def has_labels_of(self, other: "ColumnHead") -> bool:
        """Whether most of its labels, or of its rows, are labels of the other."""
        shared = self.folded_labels & other.folded_labels
        if self is other or not shared:
            return False
        is_most = 2 * len(shared) >= len(self.folded_labels) or self.share_in(shared) > 1 / 2
        # A row number holds every small class, but few of its rows do.
        return is_most and (len(other.labels) <= 4 * len(shared) or other.share_in(shared) > 1 / 3)

    def share_in(self, labels: Collection[str]) -> float:
        """The share of its rows that hold one of these folded labels."""
        return sum(rows for label, rows in self.labels.items() if folded(label) in labels) / len(self.array)


def combined(*columns: ColumnHead) -> Array:
    """A number for each row, from 0, equal where all these columns are."""
    codes = np.zeros(len(columns[0].array), np.int64)
    for column in columns:
        codes = np.unique(codes * column.distinct + column.codes, return_inverse=True)[1]
    return codes


def count_distinct(*columns: ColumnHead) -> int:
    """How many combinations of values the rows have."""
    return int(combined(*columns).max()) + 1


def association(first: Array, second: Array) -> float:
    """Cramér's V of two columns of labels, however they are spelt: 0 if unrelated, 1 if the same."""
    down, across = (np.unique(each, return_inverse=True)[1] for each in (first, second))
    counts = np.zeros((down.max() + 1, across.max() + 1))
    np.add.at(counts, (down, across), 1)
    excess = (counts**2 / np.outer(counts.sum(1), counts.sum(0))).sum() - 1
    return float(np.sqrt(max(excess, 0) / max(min(counts.shape) - 1, 1)))


def without_recodings(columns: Sequence[ColumnHead]) -> list[ColumnHead]:
    return [each for place, each in enumerate(columns) if not any(map(each.is_recoding_of, columns[:place]))]


def are_equal(first: Array | None, second: Array | None) -> bool:
    """False if either is not known."""
    return first is not None and second is not None and np.array_equal(first, second)

"""The rows that say where a model is weak or got worse, and what was searched to find out."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from cmreport.results.rows import Number

ColumnUse = Literal["category", "number", "date", "text"]
LeftOut = Literal[
    "identifier", "identifying", "constant", "rare", "nested", "truth", "answer", "score", "error"
]
"""An `identifier` differs in nearly every row. An `identifying` column names people or documents."""


class Condition(TypedDict):
    """A value (null if it is missing), a range from `low` up to but not including `high`, or a word."""

    column: str
    value: NotRequired[str | None]
    low: NotRequired[Number | str | None]
    high: NotRequired[Number | str | None]
    length: NotRequired[bool]
    """Whether the range is of the text's length in characters."""
    word: NotRequired[str]


class SliceRow(TypedDict):
    model: str
    baseline: str | None
    """Null unless the slice is where the model got worse."""
    metric: str
    conditions: list[Condition]
    cases: int
    numerator: Number
    denominator: Number
    value: float
    rest: float
    baseline_value: float | None
    baseline_rest: float | None
    share_of_errors: float
    """Of the errors that the metric counts or, with a baseline, of the cases that the model broke."""
    p_adjusted: float
    expected: NotRequired[bool | None]
    """True if the model's own scores account for its errors, false for a blind spot, null if not tested."""
    excess: NotRequired[Literal["positives", "negatives", "errors"]]
    """What a blind spot has too many of."""
    share: NotRequired[float]
    """Their share of its cases."""
    share_elsewhere: NotRequired[float]
    """Their share of the other cases, weighted to have the same scores."""
    errors: NotRequired[Number]
    """Its misses, its false alarms or all its errors, as `excess` implies."""
    errors_by_scores: NotRequired[float]
    """How many of those as many other cases with the same scores would give."""


class SliceSearchRow(TypedDict):
    model: str
    baseline: str | None
    metric: str
    tried: int
    value: float | None
    """The metric over all the cases that were searched."""
    detectable: float | None
    """About the least difference that would be found four times in five, in a tenth of the cases."""
    skipped: Literal["unpaired", "few_cases", "no_columns"] | None
    blind_spots: NotRequired[bool]
    """True in the search for those, where `detectable` is about the share of positives."""


class SliceColumn(TypedDict):
    column: str
    used_as: ColumnUse | None
    left_out: LeftOut | None

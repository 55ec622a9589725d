"""Single cases, which Results holds only under the key `examples`."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, NotRequired

from typing_extensions import TypedDict

from cmreport.results.findings import Finding
from cmreport.results.rows import Group
from cmreport.results.slice_rows import SliceRow

Reason = Literal["error", "broken", "fixed", "suspect_label", "slice", "group", "correct"]

OF_MISSES, OF_FALSE_ALARMS = ("fnr", "sensitivity", "npv"), ("fpr", "specificity", "precision")
"""The metrics of a binary task that count only one kind of error."""
LONGEST_TEXT = 300
"""A longer text is cut to this many characters, and ends in an ellipsis."""

_OfLabel = TypedDict("_OfLabel", {"class": str | None})


class Example(_OfLabel):
    """In a multilabel task it is about the label `class`, and its truth and answers are "1" or "0"."""

    model: str | None
    """None for a label that several models doubt together."""
    reason: Reason
    id: str | None
    row: int
    """From 1, in the file that has the truth."""
    truth: str
    prediction: str | None
    confidence: float | None
    """The probability that the model gives its own answer."""
    columns: dict[str, str | None]
    """Those of `examples.show` and, in a slice, those that define it."""
    image: str | None
    """The path as the file has it, and the key of its picture in `thumbnails`."""
    baseline: str | None
    """For a case that was fixed or broken, in a slice or group too."""
    baseline_prediction: str | None
    slice: int | None
    """The place in `slices` of the slice that it is shown for."""
    among: int
    """The size of the list that it was chosen from, such as its cell of the matrix."""
    finding: NotRequired[int]
    """With the reason `group`: the place in `findings` of the finding about that group."""


class Subject(NamedTuple):
    """The cases that a finding is about: a model's errors, narrowed by the first other field that is set."""

    model: str
    slice: int | None = None
    group: Group | None = None
    truths: Sequence[str] = ()
    answers: Sequence[str | None] = ()
    baseline: str | None = None


def subject_of(found: Finding, slices: Sequence[SliceRow]) -> Subject | None:
    """None for a finding that no single cases show."""
    values = found["values"]
    if "model" not in values:
        return None
    keys = "model", "baseline", "metric", "conditions"
    same = (
        place for place, row in enumerate(slices) if all(dict(row)[key] == values.get(key) for key in keys)
    )
    subject = Subject(
        values["model"],
        next(same, None),
        values.get("group"),
        [values["class"]] if values.get("class") is not None else values.get("classes", ()),
        values.get("commonest", ()),
        values.get("baseline"),
    )
    is_of_all_errors = found["code"] in ("constant_prediction", "no_better_than_trivial")
    return subject if is_of_all_errors or subject != Subject(subject.model) else None

"""Findings: what the results show, beyond their tables. The analysis decides and ranks them."""

from typing import Any, Literal

from typing_extensions import TypedDict

FindingCode = Literal[
    "adverse_impact",
    "answers_outside_classes",
    "changed_over_time",
    "class_missed",
    "class_worse",
    "constant_prediction",
    "disparity",
    "group_worse",
    "labels_not_representative",
    "no_better_than_trivial",
    "parents_disagree",
    "probability_too_low",
    "slice_worse",
    "verdicts_conflict",
    "weak_class",
    "weak_slice",
]

UNUSABLE_ANSWERS = ("constant_prediction", "answers_outside_classes")
VOIDING = ("labels_not_representative", *UNUSABLE_ANSWERS)
"""These make a comparison meaningless."""


class Finding(TypedDict):
    code: FindingCode
    values: dict[str, Any]
    message: str


def finding(code: FindingCode, **values: Any) -> Finding:
    """A finding whose message is still to be worded."""
    return {"code": code, "values": values, "message": ""}


def is_main_loss(found: Finding) -> bool:
    """Whether this is a slice that holds most of the cases that a model broke."""
    return found["code"] == "slice_worse" and found["values"]["share_of_errors"] > 0.5

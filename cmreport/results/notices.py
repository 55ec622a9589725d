"""Notices: what a reader should know before trusting the numbers."""

from collections.abc import Iterable
from typing import Any, Literal

from typing_extensions import TypedDict

NoticeCode = Literal[
    "auc_below_chance",
    "cases_added",
    "cases_dropped",
    "cases_removed",
    "counted_on_dask",
    "empty_files",
    "estimated_from_labels",
    "constant_repeat",
    "failed_requests",
    "few_clusters",
    "few_errors",
    "first_run",
    "identical_predictions",
    "joined_by_position",
    "labels_merged",
    "labels_removed",
    "looks_continuous",
    "looks_like_tags",
    "missing_as_wrong",
    "missing_glyphs",
    "never_predicted",
    "no_intervals",
    "pictures_missing",
    "prediction_only_class",
    "probabilities_clipped",
    "repeated_ids",
    "scores_not_normalised",
    "skewed_measure",
    "small_classes",
    "small_group",
    "threshold_tuned_on_test",
    "truth_changed",
    "unlabelled_stratum",
    "unpaired",
    "weights_changed",
]
MINOR_NOTICES = ("small_group", "few_errors", "probabilities_clipped", "labels_merged")


class Notice(TypedDict):
    code: NoticeCode
    values: dict[str, Any]
    message: str


def notice(code: NoticeCode, **values: Any) -> Notice:
    """A notice whose message is still to be worded."""
    return {"code": code, "values": values, "message": ""}


def each_once(notices: Iterable[Notice]) -> list[Notice]:
    return list({repr(each): each for each in notices}.values())

"""The config as Results stores it: a plain dict, of which these are the keys that the documents read."""

from typing import Any

from typing_extensions import TypedDict


class StoredAbout(TypedDict, total=False):
    author: str
    purpose: str
    dataset: str
    limitations: str
    reviewers: list[str]
    guessed: list[str]
    unused_columns: list[str]


class StoredConfig(TypedDict, total=False):
    """A key that the user did not set is absent."""

    title: str
    models: list[dict[str, Any]]
    classes: list[Any] | dict[Any, str]
    ordered: bool
    parents: dict[str, Any]
    missing_prediction: str
    baseline: str
    compare: str
    primary_metric: str
    metrics: list[str]
    target_prevalence: float
    intervals: dict[str, Any]
    groups: list[Any]
    min_group_size: int
    min_group_share: float
    missing_truth: str
    weight: dict[str, str]
    cluster: str
    strata: dict[str, Any]
    slices: bool | dict[str, Any]
    examples: bool | dict[str, Any]
    gates: list[dict[str, Any]]
    history: str
    about: StoredAbout
    report: dict[str, Any]

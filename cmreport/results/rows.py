"""The rows of the tables of runs, models, metrics, comparisons, groups and gates."""

from collections.abc import Iterable
from typing import Literal, NotRequired

from typing_extensions import TypedDict

Group = dict[str, str | None]
Number = int | float
GateStatus = Literal["passed", "failed", "inconclusive", "not_evaluable", "skipped"]
BLOCKING = ("failed", "inconclusive", "not_evaluable")


OfClass = TypedDict("OfClass", {"model": str, "class": str | None})


class Placed(OfClass):
    group: Group | None


class Bounded(TypedDict):
    low: float | None
    high: float | None


class Run(TypedDict):
    time: str
    label: str | None
    version: str
    passed: bool


class RunReference(TypedDict):
    number: int
    time: str
    label: str | None


class ModelRow(TypedDict):
    name: str
    cases: int
    threshold: float | None
    class_thresholds: dict[str, float] | None
    tuned_on: Literal["test", "other"] | None
    tuning_cases: int | None
    score_type: str | None
    version: str | None
    description: str | None
    source: Literal["file", "counts", "matrix", "history"]
    run: RunReference | None
    excluded: dict[str, int]
    score_of: NotRequired[str]
    """The negative class, if high scores point to it. `threshold` is then on that scale."""
    sentences: NotRequired[int]
    boundary_errors: NotRequired[int]
    """Entities: the missed ones that overlap a predicted one of their own type."""
    repeats: NotRequired[int]
    repeat_kind: NotRequired[Literal["retrained", "readers", "resampled"]]
    folds: NotRequired[int]
    repeat_thresholds: NotRequired[dict[str, float | dict[str, float] | None]]
    """By repeat, when each chose its own. `threshold` is then None."""


class RepeatRow(TypedDict):
    """A model's overall value in one repeat, or in one fold of it."""

    model: str
    repeat: str | None
    fold: str | None
    metric: str
    value: float | None


class CellRow(Placed):
    truth: str
    prediction: str | None
    count: Number


class MetricRow(Placed, Bounded):
    metric: str
    value: float | None
    numerator: Number | None
    denominator: Number | None
    method: str | None
    undefined: str | None
    no_interval: str | None
    small: bool
    retraining_share: NotRequired[float]
    """As in a comparison."""


class Comparison(Placed, Bounded):
    baseline: str
    metric: str
    difference: float
    p_value: float | None
    p_adjusted: float | None
    method: str | None
    no_interval: str | None
    paired: bool
    verdict: Literal["better", "worse", "inconclusive"] | None
    fixed: int | None
    broken: int | None
    shared_values: NotRequired[list[float]]
    """The baseline's value and the model's as compared, when those are not their own: on the shared
    cases, by today's weights, or with their folds pooled."""
    cases_to_settle: NotRequired[int | None]
    """For an inconclusive overall verdict: about how many cases in all would show a
    difference of this size. None if no number would, as when retraining alone can explain it."""
    retraining_share: NotRequired[float]
    """With seeds or readers: the share of the variance that no number of cases would remove."""
    standard_low: NotRequired[float]
    standard_high: NotRequired[float]
    standard_p_value: NotRequired[float]
    """With seeds or readers: Obuchowski and Rockette's own result, unadjusted, where ours is wider."""


class PairRow(TypedDict):
    model: str
    baseline: str
    paired: bool
    shared: int
    identical: bool
    both_right: int | None
    fixed: int | None
    broken: int | None
    both_wrong: int | None


class GroupSize(TypedDict):
    model: str
    group: Group
    cases: int


class Gap(OfClass, Bounded):
    metric: str
    by: list[str]
    difference: float | None
    ratio: float | None
    ratio_low: NotRequired[float | None]
    ratio_high: NotRequired[float | None]
    lowest: Group | None
    highest: Group | None
    common_classes: NotRequired[int | None]
    """Set when a macro average was narrowed to the classes that all of the groups have."""


class Disparity(OfClass, Bounded):
    """A group against its grouping's reference: minus it in `difference`, and over it in `ratio`."""

    metric: str
    group: Group
    reference: Group
    value: float
    reference_value: float
    difference: float
    ratio: float | None
    ratio_low: float | None
    ratio_high: float | None
    p_value: float | None
    p_adjusted: float | None
    """By Holm's method over the grouping's groups, for this model, metric and class."""
    small: bool
    """One of the two has too few cases, and so there is no test."""
    common_classes: int | None


_GateSubject = TypedDict("_GateSubject", {"model": str | None, "class": str | None})


class NightlyNoise(TypedDict):
    """How much a gated value differs from one stored night to the next."""

    nights: int
    deviation: float | None
    """The standard deviation of one night's value. None if the nights are too few to tell."""
    freedom: float | None


class GateRow(_GateSubject, Bounded):
    name: str
    named: bool
    metric: str | None
    group: Group | None
    by: list[str] | None
    baseline: str | None
    rule: str
    limit: float | None
    on_bound: bool
    use: NotRequired[Literal["value", "bound", "significant"]]
    status: GateStatus
    observed: float | None
    p_adjusted: float | None
    shortfall: int | None
    reason: str | None
    noise: NotRequired[NightlyNoise]


def group_as_text(group: Group) -> str:
    """A group in one cell of a table, as in `site=north & sex=`, where the sex is missing."""
    return " & ".join(f"{column}={label or ''}" for column, label in group.items())


def blocking_names(gates: Iterable[GateRow]) -> list[str]:
    return list(dict.fromkeys(gate["name"] for gate in gates if gate["status"] in BLOCKING))


def first_failure(gates: Iterable[GateRow]) -> GateRow | None:
    blocking = (gate for gate in gates if gate["status"] in BLOCKING)
    return min(blocking, key=lambda gate: BLOCKING.index(gate["status"]), default=None)


class Cost(TypedDict):
    """A cost that the config sets. In a multilabel task the classes are "1" and "0"."""

    truth: str
    prediction: str
    cost: float


class TrendPoint(Bounded):
    model: str
    metric: str
    value: float | None


class TrendRun(TypedDict):
    number: int | None
    """None for the run that is being reported."""
    time: str
    label: str | None
    passed: bool
    cases: int
    test_set: str
    blocked_by: NotRequired[list[str]]
    """The names of the gates that blocked the run."""
    first_failure: NotRequired[GateRow | None]
    points: list[TrendPoint]

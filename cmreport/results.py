"""The Results record, which is the documents' only source, and its JSON.

Verdicts, notices and reasons are codes with values. The report makes sentences of them.
"""

import json
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, Literal

from typing_extensions import TypedDict

from cmreport.errors import InputError, printable
from cmreport.stats.base import N_

SCHEMA_VERSION = 1
DEFAULT_TITLE = N_("Model evaluation")

Group = dict[str, str | None]
Number = int | float
NoticeCode = Literal[
    "auc_below_chance",
    "cases_added",
    "cases_dropped",
    "cases_removed",
    "few_clusters",
    "few_errors",
    "first_run",
    "identical_predictions",
    "joined_by_position",
    "labels_merged",
    "labels_removed",
    "missing_as_wrong",
    "missing_glyphs",
    "never_predicted",
    "no_intervals",
    "prediction_only_class",
    "probabilities_clipped",
    "scores_not_normalised",
    "small_classes",
    "small_group",
    "threshold_tuned_on_test",
    "truth_changed",
    "unpaired",
]
GateStatus = Literal["passed", "failed", "inconclusive", "not_evaluable", "skipped"]
BLOCKING = ("failed", "inconclusive", "not_evaluable")

_OfClass = TypedDict("_OfClass", {"model": str, "class": str | None})


class _Placed(_OfClass):
    group: Group | None


class _Bounded(TypedDict):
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


class Model(TypedDict):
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


class Cell(_Placed):
    truth: str
    prediction: str | None
    count: Number


class MetricRow(_Placed, _Bounded):
    metric: str
    value: float | None
    numerator: Number | None
    denominator: Number | None
    method: str | None
    undefined: str | None
    no_interval: str | None
    small: bool


class Comparison(_Placed, _Bounded):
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


class Gap(_OfClass, _Bounded):
    metric: str
    by: list[str]
    difference: float | None
    ratio: float | None
    lowest: Group | None
    highest: Group | None


_GateSubject = TypedDict("_GateSubject", {"model": str | None, "class": str | None})


class GateRow(_GateSubject, _Bounded):
    name: str
    named: bool
    metric: str | None
    group: Group | None
    by: list[str] | None
    baseline: str | None
    rule: str
    limit: float | None
    on_bound: bool
    status: GateStatus
    observed: float | None
    p_adjusted: float | None
    shortfall: int | None
    reason: str | None


class Notice(TypedDict):
    code: NoticeCode
    values: dict[str, Any]
    message: str


class Input(TypedDict):
    path: str
    sha256: str
    rows: int


class Flow(TypedDict):
    """What became of the rows that one reader of a source was given."""

    role: Literal["model", "test_set", "attributes", "tune_on"]
    model: str | None
    paths: list[str]
    read: int
    excluded: dict[str, int]
    used: int


class Curve(_OfClass):
    kind: Literal[
        "roc", "precision_recall", "reliability", "net_benefit", "negative_scores", "positive_scores"
    ]
    x: list[float]
    y: list[float]
    low: list[float | None] | None
    high: list[float | None] | None


class Sweep(TypedDict):
    """Exact counts at round thresholds, and at the reported one."""

    model: str
    thresholds: list[float]
    tp: list[Number]
    fn: list[Number]
    fp: list[Number]
    tn: list[Number]


class OperatingPoint(TypedDict):
    model: str
    rule: str
    target: float | None
    threshold: float
    tp: Number
    fn: Number
    fp: Number
    tn: Number


class Cost(TypedDict):
    """A cost that the config sets. In a multilabel task the classes are "1" and "0"."""

    truth: str
    prediction: str
    cost: float


class TrendPoint(_Bounded):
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
    points: list[TrendPoint]


@dataclass(frozen=True, repr=False)
class Results:
    """All that a run found. Each field is the key of `results.json` with that name.

    The tables are lists of flat dictionaries, so `pandas.DataFrame(results.metrics)` works.
    """

    schema_version: int
    run: Run
    title: str
    task: Literal["binary", "multiclass", "multilabel"]
    classes: list[str]
    class_names: dict[str, str]
    positive: str | None
    baseline: str
    primary_metric: str
    headline: list[str]
    level: float
    models: list[Model]
    cells: list[Cell]
    metrics: list[MetricRow]
    comparisons: list[Comparison]
    pairs: list[PairRow]
    groups: list[GroupSize]
    gaps: list[Gap]
    gates: list[GateRow]
    notices: list[Notice]
    inputs: list[Input]
    flow: list[Flow]
    curves: list[Curve]
    sweeps: list[Sweep]
    operating_points: list[OperatingPoint]
    test_set: str
    """A fingerprint of the test set, which changes when its size or its truth does."""
    config: dict[str, Any]
    libraries: dict[str, str]
    history: list[TrendRun] = field(default_factory=list)
    costs: list[Cost] | None = None
    logo: str | None = None

    @property
    def passed(self) -> bool:
        """Whether no gate blocks."""
        return self.run["passed"]

    def __getitem__(self, key: str) -> Any:
        return self.to_dict()[key]

    def __repr__(self) -> str:
        return f"<Results {self.title!r}: {self.task}, models {[model['name'] for model in self.models]}>"

    def to_dict(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def to_json(self) -> str:
        """Strict JSON, with each table row on a line of its own so that two files can be compared."""
        from pydantic_core import to_json

        def encoded(value: Any) -> bytes:
            if isinstance(value, list) and value and isinstance(value[0], dict):
                return b"[\n" + b",\n".join(to_json(row, inf_nan_mode="null") for row in value) + b"\n]"
            return to_json(value, inf_nan_mode="null")

        members = (b'"%s": %s' % (key.encode(), encoded(value)) for key, value in self.to_dict().items())
        return (b"{\n" + b",\n".join(members) + b"\n}\n").decode()

    @classmethod
    def from_json(cls, text: str | bytes, source: str = "results.json") -> "Results":
        """Read what `to_json` wrote, in this or any earlier release."""
        from pydantic import ValidationError

        fix = "Give a results.json that `cmreport run` wrote."
        try:
            stored = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{source} is not valid JSON: {error}. {fix}") from error
        version = stored.get("schema_version") if isinstance(stored, dict) else None
        if not isinstance(version, int):
            raise InputError(f"{source} has no schema_version. {fix}")
        if version > SCHEMA_VERSION:
            raise InputError(
                f"{source} has schema_version {version}, from a later cmreport. Upgrade cmreport."
            )
        try:
            return _validator().validate_python(stored)
        except ValidationError as error:
            first = error.errors()[0]
            where = printable(".".join(map(str, first["loc"])))
            raise InputError(f"{source} is damaged at {where}: {first['msg']}. {fix}") from error


@cache
def _validator() -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(Results)


def notice(code: NoticeCode, **values: Any) -> Notice:
    """A notice whose message is still to be worded."""
    return {"code": code, "values": values, "message": ""}

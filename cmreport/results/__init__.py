"""The Results record, which is the documents' only source, and its JSON.

Verdicts, notices and reasons are codes with values. The report makes sentences of them.
"""

import json
from dataclasses import dataclass, field, fields
from functools import cache
from io import BytesIO
from typing import Any, Self

from cmreport.errors import FaultCode, printable
from cmreport.results.audit_rows import GroupCalibration, ImpactRatio, LabelCoverage
from cmreport.results.conclusion import Conclusion
from cmreport.results.config import StoredConfig
from cmreport.results.examples import Example
from cmreport.results.findings import Finding
from cmreport.results.metric_info import MetricInfo
from cmreport.results.notices import Notice
from cmreport.results.plots import Curve, OperatingPoint, Sweep
from cmreport.results.provenance import Flow, Input
from cmreport.results.rows import (
    CellRow,
    Comparison,
    Cost,
    Disparity,
    Gap,
    GateRow,
    GroupSize,
    MetricRow,
    ModelRow,
    PairRow,
    RepeatRow,
    Run,
    TrendRun,
)
from cmreport.results.slice_rows import SliceColumn, SliceRow, SliceSearchRow
from cmreport.stats.base import N_
from cmreport.tasks import TaskName
from cmreport.tasks.base import Lack

SCHEMA_VERSION = 1
DEFAULT_TITLE = N_("Model evaluation")


@dataclass(frozen=True, repr=False)
class ResultsRecord:
    """All that a run found, as plain data. Each field is the key of `results.json` with that name."""

    schema_version: int
    run: Run
    title: str
    task: TaskName
    classes: list[str]
    class_names: dict[str, str]
    positive: str | None
    baseline: str
    primary_metric: str | None
    headline: list[str]
    level: float
    models: list[ModelRow]
    cells: list[CellRow]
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
    config: StoredConfig
    libraries: dict[str, str]
    history: list[TrendRun] = field(default_factory=list)
    costs: list[Cost] | None = None
    logo: str | None = None
    positions: dict[str, float] | None = None
    """Each class's place on the scale, if the classes are ordered."""
    parents: dict[str, str] | None = None
    """Each class's parent."""
    examples: list[Example] = field(default_factory=list)
    thumbnails: dict[str, str] = field(default_factory=dict)
    """Each example's `image`, as a data URI."""
    disparities: list[Disparity] = field(default_factory=list)
    repeats: list[RepeatRow] = field(default_factory=list)
    best: list[str] = field(default_factory=list)
    """The models that are not ruled out as the best on the primary metric, highest first."""
    slices: list[SliceRow] = field(default_factory=list)
    slice_searches: list[SliceSearchRow] = field(default_factory=list)
    slice_columns: list[SliceColumn] = field(default_factory=list)
    findings: list[Finding] | None = None
    """None in results that were stored before there were findings."""
    metric_info: list[MetricInfo] = field(default_factory=list)
    revisions: dict[str, int] = field(default_factory=dict)
    """Of each method. Without them, they follow from the version."""
    lacks: Lack | None = None
    impact_ratios: list[ImpactRatio] = field(default_factory=list)
    calibration_by_group: list[GroupCalibration] = field(default_factory=list)
    label_coverage: list[LabelCoverage] = field(default_factory=list)
    conclusion: Conclusion | None = None
    """None in results that were stored before it was."""

    @property
    def passed(self) -> bool:
        """Whether no gate blocks."""
        return self.run["passed"]

    def __getitem__(self, key: str) -> Any:
        return self.to_dict()[key]

    def __repr__(self) -> str:
        return f"<Results {self.title!r}: {self.task}, models {[model['name'] for model in self.models]}>"

    def to_dict(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(ResultsRecord)}

    def to_json(self) -> str:
        """Strict JSON, with each table row on a line of its own so that two files can be compared."""
        return json_bytes(self).decode()

    @classmethod
    def from_json(cls, text: str | bytes, source: str = "results.json") -> Self:
        """Read what `to_json` wrote, in this or any earlier release."""
        from pydantic import ValidationError

        fix = "Give a results.json that `cmreport run` wrote."
        try:
            stored = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise FaultCode.BAD_RESULTS.error(f"{source} is not valid JSON: {error}. {fix}") from error
        version = stored.get("schema_version") if isinstance(stored, dict) else None
        if not isinstance(version, int):
            raise FaultCode.BAD_RESULTS.error(f"{source} has no schema_version. {fix}")
        if version > SCHEMA_VERSION:
            raise FaultCode.BAD_RESULTS.error(
                f"{source} has schema_version {version}, from a later cmreport. Upgrade cmreport."
            )
        try:
            # Validation would drop the config's other keys, and reorder these.
            return cls(**{**_validator().validate_python(stored).to_dict(), "config": stored["config"]})
        except ValidationError as error:
            first = error.errors()[0]
            where = printable(".".join(map(str, first["loc"])))
            raise FaultCode.BAD_RESULTS.error(
                f"{source} is damaged at {where}: {first['msg']}. {fix}"
            ) from error


def json_bytes(results: ResultsRecord) -> bytes:
    """`results.json`. It is never copied on the way, since the tables of a thousand groups take 50 MB."""
    from pydantic_core import to_json

    text = BytesIO()
    for place, (key, value) in enumerate(results.to_dict().items()):
        text.write(b'%s\n"%s": ' % (b"," if place else b"{", key.encode()))
        if isinstance(value, list) and value and isinstance(value[0], dict):
            for number, row in enumerate(value):
                text.write(b",\n" if number else b"[\n")
                text.write(to_json(row, inf_nan_mode="null"))
            text.write(b"\n]")
        else:
            text.write(to_json(value, inf_nan_mode="null"))
    text.write(b"\n}\n")
    return text.getvalue()


@cache
def _validator() -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(ResultsRecord)

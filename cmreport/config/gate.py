"""A gate as the config states it."""

from typing import Annotated, Literal, Self

from pydantic import Field, PrivateAttr, ValidationInfo, model_validator

from cmreport.config.values import (
    Amount,
    ByShape,
    GatedKey,
    Label,
    Listed,
    Real,
    Scalar,
    Section,
    Share,
    own_metrics,
)
from cmreport.stats.metrics.declaration import Metric
from cmreport.stats.metrics.registry import CASES, metric_of

LEVEL_RULES = ("min", "max")
TESTED_RULES = ("no_significant_drop", "non_inferior")
RELATIVE_RULES = ("max_drop", *TESTED_RULES)
GAP_RULES = ("max_gap", "min_ratio")
RULES = (*LEVEL_RULES, *RELATIVE_RULES, *GAP_RULES)
EVERY_CLASS = "*"

_Names = Annotated[Scalar[Label] | Listed[Label], ByShape]


class Gate(Section):
    """A metric and one rule that it must meet."""

    metric: GatedKey
    """Any metric, or `cases`."""
    name: Label | None = None
    """Shown in the report and in `junit.xml`."""
    class_: Label | None = Field(None, alias="class")
    """Judge this class against the rest, or with `"*"` each class."""
    by: _Names | None = None
    """A grouping from `groups`. The rule then holds for each group."""
    models: _Names | None = None
    """The models to judge. Default: all but the baseline and those from history, or the only model."""
    baseline: Label | None = None
    """Another baseline than the config's."""
    min: Real | None = None
    """The value is at least this."""
    max: Real | None = None
    """The value is at most this."""
    use: Literal["value", "bound", "significant"] = "value"
    """For `min`, `max`, `max_gap` and `min_ratio`. With `bound`, the whole interval must meet the limit.
    With `significant`, the gate fails only if the whole interval misses it."""
    max_drop: Amount | None = None
    """The value is worse than the baseline's by no more than this, noise or not."""
    no_significant_drop: Amount | None = None
    """Fails only if a test shows a drop larger than this. For nightly runs."""
    noise: Literal["cases", "nights"] = "cases"
    """With `nights`, `no_significant_drop` also allows for retraining, measured on the stored runs."""
    non_inferior: Amount | None = None
    """The interval rules out being worse by this much. For releases."""
    max_gap: Amount | None = None
    """Across the groups of `by`, highest minus lowest is at most this."""
    min_ratio: Share | None = None
    """Across the groups of `by`, lowest over highest is at least this."""

    _own: Metric | None = PrivateAttr(None)

    @property
    def rule(self) -> str:
        return next(filter(self.given, RULES))

    @property
    def limit(self) -> float:
        return float(getattr(self, self.rule))

    @property
    def subject(self) -> Metric:
        return self._own or metric_of(self.metric)

    @model_validator(mode="after")
    def _makes_sense(self, info: ValidationInfo) -> Self:
        self._own = own_metrics(info).get(self.metric)
        if sum(map(self.given, RULES)) != 1:
            raise ValueError(
                f"a gate has exactly one rule: {', '.join(RULES)}. For two rules, write two gates."
            )
        rule, metric = self.rule, self.subject
        floor, ceiling = metric.bounds if rule in LEVEL_RULES else (0, metric.bounds[1] - metric.bounds[0])
        if rule != "min_ratio" and not floor <= self.limit <= ceiling:
            is_percent = floor <= self.limit / 100 <= ceiling
            fix = (
                f"For {self.limit:g}%, write {self.limit / 100:g}."
                if is_percent
                else "Give a limit in that range."
            )
            raise ValueError(
                f"{rule}: {self.limit:g} is outside the range of {metric.key}, {floor:g} to {ceiling:g}. "
                f"{fix}"
            )
        if rule in GAP_RULES and self.by is None:
            raise ValueError(f"{rule} compares groups. Add `by`, with a grouping from `groups`.")
        if rule in RELATIVE_RULES and not metric.direction:
            raise ValueError(
                f"{metric.key} is neither better high nor low, so it cannot drop. Use min or max."
            )
        if self.use != "value" and rule in RELATIVE_RULES:
            raise ValueError(
                f"`use: {self.use}` goes with min, max, max_gap or min_ratio, not with {rule}. Remove it."
            )
        if self.noise == "nights" and rule != "no_significant_drop":
            raise ValueError(f"`noise: nights` goes with no_significant_drop, not with {rule}. Remove it.")
        if self.baseline is not None and rule not in RELATIVE_RULES:
            raise ValueError(f"{rule} does not compare with a baseline. Remove `baseline`.")
        if metric is CASES and (rule in (*TESTED_RULES, *GAP_RULES) or self.use != "value"):
            raise ValueError(
                "the number of cases has no interval, test or gap. Use plain min, max or max_drop."
            )
        return self

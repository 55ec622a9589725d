"""The small records that every statistic takes and gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import nan
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from cmreport.cores import cached_in_parallel

Array = NDArray[Any]
Value = TypeVar("Value")
Shape = Literal["binary", "multiclass", "multilabel"]
"""How answers are laid out: one flag for each case, one class code, or a flag for each label."""

MISSING = -1
"""The class code of a missing prediction."""

TOLERANCE = 1e-9
"""Limits and targets are inclusive within this."""


def N_(message: str) -> str:
    """Mark a message for the catalogues. The report translates it."""
    return message


def ratio(numerator: Any, denominator: Any) -> Array:
    """Divide, giving NaN where the denominator is zero."""
    try:
        # Most calls divide nothing by zero, and so need no second pass.
        with np.errstate(divide="raise", invalid="ignore", over="ignore"):
            return np.asarray(np.divide(numerator, denominator))
    except FloatingPointError:
        with np.errstate(all="ignore"):
            return np.where(denominator == 0, nan, np.divide(numerator, denominator))


def is_same(first: Array | None, second: Array | None) -> bool:
    """Whether two arrays are equal, or both None. NaN equals NaN."""
    if first is None or second is None or first is second:
        return first is second
    return np.array_equal(first, second, equal_nan=first.dtype.kind == "f")


class Memory(dict[object, Any]):
    """Keeps what is costly to work out."""

    def recall(self, key: object, work_out: Callable[[], Value]) -> Value:
        if key not in self:
            self[key] = work_out()
        return self[key]


@dataclass(frozen=True)
class MetricContext:
    """All that a metric needs besides the cases."""

    shape: Shape = "binary"
    classes: tuple[str, ...] = ("0", "1")
    positive: int = 1
    level: float = 0.95
    proportion_method: str = "wilson"
    auc_method: str = "envelope"
    costs: dict[tuple[int, int], float] | None = field(default=None, hash=False)
    """By (truth, prediction): class codes in a multiclass task, else 1 for positive and 0 for negative."""
    target_prevalence: float | None = None
    resamples: int | None = None
    """How many times to resample, if intervals are to come from the bootstrap."""
    positions: tuple[float, ...] | None = None
    """Where each class stands, if the classes have an order."""
    parents: tuple[str, ...] | None = None
    """Each class's parent."""
    may_abstain: bool = False
    """Whether a case may go unanswered."""
    missing_is_positive: bool = False
    """Multiclass: count a missing answer as naming every class, so that it is never a negative answer."""

    @cached_property
    def by_name(self) -> Array:
        """Class codes sorted by name. Draws follow this order, so that display order changes nothing."""
        return np.array(sorted(range(len(self.classes)), key=self.classes.__getitem__))

    @property
    def has_one_table(self) -> bool:
        """Whether one 2×2 table holds all the answers, so that its values are the overall ones."""
        return self.shape == "binary"

    @property
    def tables(self) -> int:
        """How many 2×2 tables a model has."""
        return 1 if self.has_one_table else len(self.classes)

    @property
    def key_codes(self) -> Sequence[int | None]:
        """For each table, the class code in the keys of its values."""
        return (None,) if self.has_one_table else range(self.tables)

    @cached_property
    def offers(self) -> frozenset[str]:
        """Which of the needs of a metric it meets."""
        is_met = {
            "costs": self.costs is not None,
            "target_prevalence": self.target_prevalence is not None,
            "order": self.positions is not None,
            "parents": self.parents is not None,
            "abstention": self.may_abstain,
        }
        return frozenset(need for need in is_met if is_met[need])

    @cached_property
    def of_parents(self) -> tuple["MetricContext", Array]:
        """The context of the parents as classes, and each class's code there. MISSING maps to itself."""
        assert self.parents is not None
        codes = {name: code for code, name in enumerate(dict.fromkeys(self.parents))}
        context = replace(self, classes=tuple(codes), costs=None, positions=None, parents=None)
        return context, np.array([*map(codes.__getitem__, self.parents), MISSING], np.int32)

    def cost(self, truth: int, prediction: int) -> float:
        if prediction == MISSING:
            return self._dearest_errors.get(truth, 1.0)
        return (self.costs or {}).get((truth, prediction), float(truth != prediction))

    @cached_property
    def _dearest_errors(self) -> dict[int, float]:
        """What a missing answer costs, so that a model gains nothing by giving none."""
        answers = range(len(self.classes))
        return {
            truth: max((self.cost(truth, answer) for answer in answers if answer != truth), default=1.0)
            for truth in {truth for truth, _ in self.costs or {}}
        }


@dataclass(frozen=True)
class Counts:
    """The cells of any number of 2×2 tables: one matrix, a table per class, or thousands of draws."""

    tn: Array
    fp: Array
    fn: Array
    tp: Array
    context: MetricContext = field(default_factory=MetricContext)

    @classmethod
    def of(cls, cells: Sequence[Array] | Array, context: MetricContext) -> "Counts":
        tn, fp, fn, tp = cells
        return cls(tn, fp, fn, tp, context)

    @cached_in_parallel
    def positives(self) -> Array:
        return self.tp + self.fn

    @cached_in_parallel
    def negatives(self) -> Array:
        return self.tn + self.fp

    @cached_in_parallel
    def predicted_positives(self) -> Array:
        return self.tp + self.fp

    @cached_in_parallel
    def predicted_negatives(self) -> Array:
        return self.tn + self.fn

    @cached_in_parallel
    def n(self) -> Array:
        return self.positives + self.negatives

    @cached_in_parallel
    def sensitivity(self) -> Array:
        return ratio(self.tp, self.positives)

    @cached_in_parallel
    def specificity(self) -> Array:
        return ratio(self.tn, self.negatives)


class Estimate(NamedTuple):
    """A metric's value and interval. NaN stands for what does not exist, and a code says why."""

    value: float = nan
    low: float = nan
    high: float = nan
    method: str | None = None
    undefined: str | None = None
    no_interval: str | None = None
    numerator: float = nan
    denominator: float = nan
    size: float = nan
    """Cases in a proportion's denominator, before sampling weights."""


class Difference(NamedTuple):
    """Model minus baseline, with the two-sided p-value against the difference that was tested."""

    value: float = nan
    low: float = nan
    high: float = nan
    p_value: float = nan
    method: str | None = None
    no_interval: str | None = None
    gained: float = nan
    """Cases in a shared denominator that only the model counts in its numerator."""
    lost: float = nan

    def mirrored(self) -> "Difference":
        return self._replace(
            value=0.0 - self.value,
            low=0.0 - self.high,
            high=0.0 - self.low,
            gained=self.lost,
            lost=self.gained,
        )


def records(kind: Any, *leading: Any, **named: Any) -> list[Any]:
    """A list of Estimates or Differences. Each field is a column, or a value that all of them share."""
    fields, rows = kind(*leading, **named), len(leading[0])
    columns = [field.tolist() if isinstance(field, np.ndarray) else [field] * rows for field in fields]
    return list(map(kind._make, zip(*columns, strict=True)))

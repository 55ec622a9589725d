"""What a task decides, and the context of a run, which names its task."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

from cmreport.stats.base import Array, MetricContext, Shape
from cmreport.stats.metrics.declaration import Metric
from cmreport.stats.metrics.registry import Catalogue

Lack = Literal["truth", "answers", "labels"]
"""What a run may be without: any truth, any threshold, or labels for some kinds of case."""


class CodedMatrix(NamedTuple):
    """The columns that one confusion matrix counts."""

    label: str | None
    """The label that it is about, if a model has a matrix for each."""
    truth: Array
    prediction: Array
    names: Sequence[str]
    """What the codes in those stand for."""


class Task(ABC):
    """Other code asks what a task has, and never which one it is."""

    name: ClassVar[str]
    shape: ClassVar[Shape]
    headline: ClassVar[tuple[str, ...]]
    """The usual rows of page 1. The first is the primary metric."""
    findings: ClassVar[frozenset[str]] = frozenset()
    """The codes of the findings to look for, beyond those that suit every task."""
    error_rates: ClassVar[tuple[str, ...]] = ()
    """The metrics that groups are compared on, since they do not move with prevalence."""
    slice_metrics: ClassVar[tuple[str, ...]] = ("error_rate", "accuracy")
    """Those that count errors, and so can be searched. By default `error_rates` are, or else the first."""

    asks_for: ClassVar[tuple[str, ...]] = ()
    """The metrics that it has although other tasks compute them only on request."""
    without: ClassVar[tuple[str, ...]] = ()
    """The columns that its cases do not have."""
    renamed: ClassVar[tuple[Metric, ...]] = ()
    """The metrics that it words in its own way."""
    blank_truth: ClassVar[int] = 0
    """The truth of every case, where no column holds one."""
    unit: ClassVar[str] = "cases"
    """What its cases are, on the terminal."""
    no_class: ClassVar[str | None] = None
    """What MISSING is called, if it is an answer like any other and can be the truth too."""

    has_truth: ClassVar[bool] = True
    has_matrix: ClassVar[bool] = True
    """Whether each model has a confusion matrix."""
    has_negatives: ClassVar[bool] = True
    """Whether true negatives can be counted."""
    has_positive: ClassVar[bool] = False
    """One class is to be detected, and the overall values are about it."""
    has_classes: ClassVar[bool] = False
    """Each class has values of its own, against the rest."""
    has_confusions: ClassVar[bool] = False
    """A case has one of many classes, so it matters which was mistaken for which."""
    has_labels: ClassVar[bool] = False
    """A case may have several classes, each with a matrix of its own."""
    has_spans: ClassVar[bool] = False
    """Its files hold a tag for each token, and a case is a span that some tags mark."""

    def __str__(self) -> str:
        return self.name

    @property
    def knows_errors(self) -> bool:
        """Whether every case is known to be answered rightly or wrongly."""
        return self.has_matrix

    def has(self, metric: Metric) -> bool:
        """Whether the metric means anything here, given that the cases have what it needs."""
        return True

    @abstractmethod
    def encode(self, columns: Mapping[str, Array], context: MetricContext) -> Mapping[str, Array]:
        """From the columns of Cases to those of a sample of this shape."""

    def of_answer(self, scores: Array, against: Array, answers: Array, context: MetricContext) -> Array:
        """The score of each answer that was given. `against` is the score of the other side of each."""
        return scores

    def rates_over_time(self, classes: Sequence[str]) -> list[tuple[str, str | None]]:
        """The metrics, and their classes, that are tested for a change. None moves with prevalence."""
        return [(key, None) for key in self.error_rates] or [("sensitivity", label) for label in classes]

    def matrices(self, truth: Array, prediction: Array, classes: Sequence[str]) -> list[CodedMatrix]:
        return [CodedMatrix(None, truth, prediction, classes)]

    def recalls(self, classes: Sequence[str], positive: str | None) -> dict[str, tuple[str, str | None]]:
        """For each class, the metric and class of the row that says how often it is found."""
        return {label: ("sensitivity", label) for label in classes}


@dataclass(frozen=True, kw_only=True)
class RunContext(MetricContext):
    """What the statistics need, with the task and the metrics of the run."""

    task: Task
    catalogue: Catalogue = field(default_factory=Catalogue)
    shows_confidence: bool = False
    """Whether to draw the curve of accuracy against the share of cases that are answered."""
    is_first_run: bool = False
    """Whether the baseline is to come from a history that is still empty."""
    least_share: float = 0
    """Of all cases, for a group to be judged."""
    sets_unknown_apart: frozenset[tuple[str, ...]] = frozenset()
    """The groupings whose group of missing values is compared with no other."""

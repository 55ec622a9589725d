"""What every estimator answers, so that the engine, the bootstrap, repeats and folds treat all alike."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Literal, Self, TypeVar

from cmreport.stats.base import Array, Counts, Difference, Estimate
from cmreport.stats.pair import BlockPair, Pair
from cmreport.stats.resampled import Resampled
from cmreport.stats.sample import Block, Sample

Name = TypeVar("Name")
Formula = Callable[[Counts], Array]
Work = Literal["estimate_all", "compare_all", "value_all", "covariances"]
"""The class methods of an estimator, each of which serves several of its family at once."""


class Estimator(ABC):
    """How a metric gets its value, its interval and its test.

    `table` is the class, and an estimator of an overall value ignores it. A subclass writes `estimate` and
    `compare` or, if several of its family can share their draws, `estimate_all` and `compare_all`.
    """

    takes_confidence: ClassVar[bool] = False
    """Whether one confidence for each case is score enough."""
    is_share_of_cases: ClassVar[bool] = False
    is_flattered_by_few_cases: ClassVar[bool] = False
    """Whether a mean over small folds overstates it."""

    @property
    def family(self) -> type["Estimator"]:
        """Estimators of one family are run together."""
        return type(self)

    @property
    def count_formula(self) -> Formula | None:
        """Its formula, if the four counts of a table are all that it needs."""
        return None

    @property
    def ranks(self) -> tuple[Literal["each", "averaged", "pooled"], Any] | None:
        """What it asks of the sorted scores, so that one sort can serve all estimators."""
        return None

    def needs_draws(self, to_compare: bool) -> bool:
        """For independent cases of equal weight."""
        return True

    def suited_to(self, samples: Sequence[Sample]) -> "Estimator":
        """A better estimator of the same value, if these samples allow one."""
        return self

    def estimate(self, sample: Sample, table: int = 0) -> Estimate:
        raise NotImplementedError

    def compare(self, pair: Pair, table: int = 0) -> Difference:
        """The difference alone, where no test is known."""
        value = self.value(pair.model, table) - self.value(pair.baseline, table)
        return Difference(value, no_interval="no_method")

    def value(self, sample: Sample, table: int = 0) -> float:
        """Without the interval, for folds."""
        return self.estimate(sample, table).value

    def influence(self, sample: Sample, table: int = 0) -> Array | None:
        """The value's derivative with respect to the weight of each row's cases, for repeats."""
        return None

    @abstractmethod
    def resampled(self, drawn: Resampled) -> Array | None:
        """The value in each resample, with a row for each table. None keeps the usual interval."""

    def pooled_over_mean(self, samples: Sequence[Sample], table: int, mean: float) -> float:
        """By what factor the mean over these repeats is biased, where that matters."""
        return 1.0

    @classmethod
    def estimate_all(cls, estimators: Sequence[Self], block: Block) -> Sequence[Sequence[Estimate]]:
        """For each estimator, its result for each of the block's tables. So do the other `…_all`."""
        return [[each.estimate(block.sample, table) for table in block.tables] for each in estimators]

    @classmethod
    def compare_all(cls, estimators: Sequence[Self], blocks: BlockPair) -> Sequence[Sequence[Difference]]:
        return [[each.compare(blocks.pair, table) for table in blocks.tables] for each in estimators]

    @classmethod
    def value_all(cls, estimators: Sequence[Self], block: Block) -> Sequence[Sequence[float]]:
        return [[each.value(block.sample, table) for table in block.tables] for each in estimators]

    @classmethod
    def covariances(
        cls, estimators: Sequence[Self], samples: Sequence[Sample], table: int
    ) -> Sequence[Array | None]:
        """For each estimator, samples × samples: how their values would move together on other cases."""
        found: list[Array | None] = []
        for estimator in estimators:
            known = [each for sample in samples if (each := estimator.influence(sample, table)) is not None]
            found.append(samples[0].design.covariance(known) if known else None)
        return found


def run_by_family(estimators: Mapping[Name, Estimator], work: Work, *arguments: Any) -> dict[Name, Any]:
    """Each estimator's result, from one call for each family. One that serves several names is run once."""
    families: dict[type[Estimator], list[Estimator]] = {}
    for estimator in dict.fromkeys(estimators.values()):
        families.setdefault(estimator.family, []).append(estimator)
    found: dict[Estimator, Any] = {}
    for family, members in families.items():
        found.update(zip(members, getattr(family, work)(members, *arguments), strict=True))
    return {name: found[estimator] for name, estimator in estimators.items()}

"""A model with its cases, measured overall and in each group."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isnan
from typing import Any, NamedTuple

import numpy as np

from cmreport.cases import Cases, GroupLabel
from cmreport.cores import MANY_ROWS
from cmreport.results.rows import Group, ModelRow
from cmreport.same_cases import hash_ids
from cmreport.stats.base import MISSING, TOLERANCE, Array, Estimate
from cmreport.stats.metrics.declaration import Key, Metric
from cmreport.stats.metrics.registry import CONSISTENCY, Catalogue
from cmreport.stats.repeats.means import Measurements, Series
from cmreport.stats.repeats.series import measure_many, measure_series
from cmreport.stats.sample import Reading, Sample
from cmreport.tasks.base import RunContext

_MANY_CLASSES, _MANY_RESAMPLED_ROWS = 100, 10_000


class _GroupFields(NamedTuple):
    by: tuple[str, ...]
    label: GroupLabel


class GroupKey(_GroupFields):
    """One group: the columns of its grouping, and its value in each."""

    @cached_property
    def named(self) -> Group:
        """As the tables of Results name it. All of a group's rows share this one dict."""
        return dict(zip(self.by, self.label, strict=True))


def as_group(key: GroupKey | None) -> Group | None:
    return None if key is None else key.named


def members(cases: Cases) -> dict[GroupKey, Array]:
    return {
        GroupKey(by, label): rows
        for by, grouping in cases.groups.items()
        for label, rows in grouping.members().items()
    }


def hidden_scores(keys: Iterable[Key], catalogue: Catalogue, *samples: Sample) -> list[Key]:
    """The values that would give away one case's score, as the Brier score of a group of one does."""
    if all(sample.design.total(0) != 1 for sample in samples):
        return []
    return [key for key in keys if catalogue[key[0]].reveals_a_case]


def unknowable(keys: Iterable[Key], catalogue: Catalogue, *samples: Sample) -> list[Key]:
    """The values that depend on the truth of a kind of case that was never labelled."""
    lacking = [each for each in samples if "unknown" in each.columns and each.columns["unknown"].any()]

    def depends(key: Key, sample: Sample) -> bool:
        if key[0] not in ("precision", "npv"):
            return "truth" in catalogue[key[0]].needs
        is_called = sample.flags(sample.prediction, key[1] or 0)[sample.columns["unknown"]]
        return bool((is_called == (key[0] == "precision")).any())

    return [key for key in keys if any(depends(key, each) for each in lacking)] if lacking else []


@dataclass(eq=False)
class MeasuredModel:
    """Each value is worked out when it is first asked for, and then kept."""

    record: ModelRow
    cases: Cases
    """With repeats, the first one's."""
    context: RunContext
    by_class_within: frozenset[tuple[str, ...]] = frozenset()
    """The groupings whose groups also get a value for each class."""
    is_whole: bool = True
    """False where there are only counts, and so nothing to pair on."""
    stored_ids: Array | None = None
    is_ready_made: bool = False
    """Given as `counts` or a `matrix`, today or in a stored run."""
    repeats: dict[str, Cases] = field(default_factory=dict)
    """Each repeat's answers to the same cases, by its name. Empty for a model without repeats."""
    has_single_cases: bool = True
    """False where equal rows were counted as they were read, so that no other run can be paired with it."""
    unlabelled: Cases | None = None
    """Its answers to the cases without a truth."""
    against_baseline: Callable[[GroupKey | None], dict[Key, Estimate]] | None = None
    """Gives the values that set it against the baseline, if it is not that itself."""
    _measured: dict[GroupKey | None, Measurements[Estimate]] = field(default_factory=dict, init=False)

    @property
    def name(self) -> str:
        return self.record["name"]

    @property
    def is_stored(self) -> bool:
        return self.record["source"] == "history"

    @property
    def has_cases_today(self) -> bool:
        """Whether this run read its single cases, and not counts or a stored run."""
        return self.is_whole and not self.is_stored

    @property
    def places(self) -> Array:
        """Where its cases stand among those that were read side by side."""
        return np.arange(self.cases.design.rows) if self.cases.places is None else self.cases.places

    @property
    def is_large(self) -> bool:
        """Whether its time goes to long arrays, so that a second core can measure another model meanwhile."""
        rows = self.cases.design.rows
        is_resampled = self.context.resamples is not None and rows >= _MANY_RESAMPLED_ROWS
        return rows >= MANY_ROWS or self.context.tables >= _MANY_CLASSES or is_resampled

    @property
    def is_repeated(self) -> bool:
        """Whether its values are means over repeats or folds."""
        return bool(self.repeats) or self.cases.folds is not None

    @property
    def each_repeat(self) -> list[Cases]:
        return list(self.repeats.values()) or [self.cases]

    def with_cases(self, change: Callable[[Cases], Cases], **changes: Any) -> "MeasuredModel":
        """With the same change made to each repeat."""
        repeats = {name: change(cases) for name, cases in self.repeats.items()}
        return replace(self, cases=change(self.cases), repeats=repeats, **changes)

    @cached_property
    def hashed_ids(self) -> Array | None:
        return self.stored_ids if self.cases.ids is None else hash_ids(self.cases.ids)

    def series_of(self, repeats: Sequence[Cases]) -> Series:
        """Its repeats, or the same subset of each, in the form that the statistics take."""
        kind, consistent = self.record.get("repeat_kind"), None
        if kind == "resampled":
            answers = np.array([cases.prediction for cases in repeats])
            agrees = (answers == answers[0]).all(axis=0) & (answers[0] != MISSING)
            consistent = agrees.reshape(len(agrees), -1).all(axis=1)
        return Series(
            list(self.repeats) or [""],
            [cases.sample(self.context) for cases in repeats],
            kind,
            [cases.folds.codes for cases in repeats if cases.folds is not None] or None,
            self.record.get("folds", 0),
            consistent,
            leaves_one_out=self.record.get("folds") == self.record["cases"],
        )

    @cached_property
    def _whole(self) -> Series:
        return self.series_of(self.each_repeat)

    @cached_property
    def series(self) -> dict[GroupKey | None, Series]:
        """All of the cases under None, then each group's."""
        return {None: self._whole} | {key: self._whole.take(rows) for key, rows in self.members.items()}

    @property
    def sample(self) -> Sample:
        return self._whole.samples[0]

    @cached_property
    def pooled(self) -> "MeasuredModel":
        """All of its repeats as one sample, for matrices and curves."""
        if not self.repeats:
            return self
        cases, design = self.cases, self.cases.design.clustered_by_case()
        bare = replace(cases, columns={}, design=design, ids=None, folds=None, others={})
        columns = {
            name: np.concatenate([each.columns[name] for each in self.each_repeat]) for name in cases.columns
        }
        stacked = bare.take(np.tile(np.arange(design.rows), len(self.repeats))).with_columns(**columns)
        record = self.record.copy()
        del record["repeat_kind"]
        return replace(self, record=record, cases=stacked, repeats={}, against_baseline=None)

    @cached_property
    def metrics_of_one_repeat(self) -> list[Metric]:
        known = self.context.catalogue.computed
        return [metric for metric in known if self.context.task.has(metric) and metric.applies(self.sample)]

    @cached_property
    def metrics(self) -> list[Metric]:
        own = [] if self._whole.consistent is None else [CONSISTENCY]
        if self.against_baseline is not None:
            offers, known = self.sample.offers | {"baseline"}, self.context.catalogue.computed
            own += [each for each in known if "baseline" in each.needs and each.needs <= offers]
        return self.metrics_of_one_repeat + own

    @cached_property
    def members(self) -> dict[GroupKey, Array]:
        return members(self.cases)

    @cached_property
    def samples(self) -> dict[GroupKey | None, Sample]:
        """Like `series`, for the first repeat or the only one."""
        return {key: series.samples[0] for key, series in self.series.items()}

    @cached_property
    def _groupings(self) -> dict[tuple[str, ...], list[GroupKey]]:
        return {by: [key for key in self.members if key.by == by] for by in self.cases.groups}

    def groups_of(self, by: tuple[str, ...]) -> list[GroupKey]:
        return self._groupings.get(by, [])

    def classes_present(self, group: GroupKey | None, reading: Reading = "as_given") -> Array:
        return self.samples[group].read(reading).tally.positives > 0

    def by_class(self, group: GroupKey, metric: Metric, reading: Reading) -> list[Estimate]:
        """A metric for each class or parent, even in a grouping too large to be given such values."""
        series = self.series[group]
        series = replace(series, samples=[sample.read(reading) for sample in series.samples])
        is_known = reading == "as_given" and self.has_classes(group)
        found = self.estimates(group) if is_known else measure_series(series, [metric], True).found
        return [found[metric.key, code] for code in range(series.samples[0].context.tables)]

    def has_classes(self, group: GroupKey | None) -> bool:
        return group is None or group.by in self.by_class_within

    @cached_property
    def _sizes(self) -> dict[GroupKey | None, int]:
        return {group: round(sample.design.total(0)) for group, sample in self.samples.items()}

    def size(self, group: GroupKey | None) -> int:
        return self._sizes.get(group, 0)

    def estimates(self, group: GroupKey | None) -> dict[Key, Estimate]:
        return self.measurements(group).found

    def measurements(self, group: GroupKey | None) -> Measurements[Estimate]:
        """All groups of a grouping are measured when the first is asked for, which is faster."""
        if group not in self._measured:
            together: Sequence[GroupKey | None] = [None] if group is None else self.groups_of(group.by)
            found = measure_many(
                [self.series[each] for each in together], self.metrics, self.has_classes(group)
            )
            for each, measured in zip(together, found, strict=True):
                values, catalogue, sample = measured.found, self.context.catalogue, self.samples[each]
                values |= dict.fromkeys(
                    hidden_scores(values, catalogue, sample), Estimate(undefined="single_case")
                )
                values |= self.against_baseline(each) if self.against_baseline else {}
                unknown = unknowable(values, catalogue, sample)
                values |= dict.fromkeys(unknown, Estimate(undefined="unlabelled_stratum"))
                self._measured[each] = measured
        return self._measured[group]

    def is_small(self, group: GroupKey | None, estimate: Estimate, least: int) -> bool:
        """Whether a group's value rests on too few cases: those of its denominator, if it has one."""
        if group is None:
            return False
        return self.is_minor(group) or (self.size(group) if isnan(estimate.size) else estimate.size) < least

    def is_minor(self, group: GroupKey) -> bool:
        """Whether it holds less than `min_group_share`."""
        least = self.context.least_share - TOLERANCE
        return least > 0 and self.samples[group].design.total() < least * self.sample.design.total()

    def is_unknown(self, group: GroupKey) -> bool:
        return group.by in self.context.sets_unknown_apart and None in group.label

    def known_groups(self, by: tuple[str, ...]) -> list[GroupKey]:
        """Those that are compared with one another."""
        return [group for group in self.groups_of(by) if not self.is_unknown(group)]

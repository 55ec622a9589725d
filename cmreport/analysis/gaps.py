"""How a model's groups differ, on any metric: the widest gap, and each group against a reference."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import nan

import numpy as np

from cmreport.analysis.models.measured import GroupKey, MeasuredModel
from cmreport.analysis.rows import class_name, finite, finite_list
from cmreport.config import Config
from cmreport.errors import FaultCode, Faults, quoted, suggestion
from cmreport.results.rows import Disparity, Gap
from cmreport.spelling import Vocabulary, canonical
from cmreport.stats.base import Array, ratio
from cmreport.stats.metrics.declaration import Key, Metric
from cmreport.stats.metrics.registry import metric_of
from cmreport.stats.sample import Reading
from cmreport.stats.uncertainty import gaps
from cmreport.stats.uncertainty.differences import holm
from cmreport.stats.uncertainty.fisher import fisher_p
from cmreport.stats.uncertainty.gaps import Spread

References = Mapping[tuple[str, ...], GroupKey]


def reference_groups(config: Config, models: Sequence[MeasuredModel]) -> References:
    """For each grouping, the largest group of those that fit its `reference`. All models share it."""
    faults, found = Faults(), {}
    for place, (by, columns) in enumerate(config.groupings.items()):
        sizes = {
            group: model.size(group)
            for model in reversed(models)
            if not model.is_stored
            for group in model.known_groups(by)
        }
        with faults.collect():
            fitting = list(sizes)
            for position, column in enumerate(columns):
                if column.reference is not None:
                    fitting = _having(fitting, position, column.reference, config.at("groups", place))
            if fitting:
                found[by] = max(fitting, key=lambda group: (None not in group.label, sizes[group]))
    faults.raise_any()
    return found


def _having(groups: list[GroupKey], position: int, wanted: str, where: str) -> list[GroupKey]:
    known = Vocabulary(label for group in groups if (label := group.label[position]) is not None)
    if (label := known.find(canonical(wanted))) is None:
        fix = suggestion(wanted, known.labels) if known.labels else "Remove `reference`."
        raise FaultCode.UNKNOWN_NAME.at(
            where, f"the reference {quoted(wanted)} is not one of the groups. {fix}"
        )
    return [group for group in groups if group.label[position] == label]


def gaps_and_disparities(
    models: Sequence[MeasuredModel], references: References, least_size: int
) -> tuple[list[Gap], list[Disparity]]:
    gap_rows: list[Gap] = []
    disparities: list[Disparity] = []
    for model in models:
        for by in model.cases.groups:
            groups = model.known_groups(by)
            reference = groups.index(references[by]) if references.get(by) in groups else None
            for key in model.estimates(groups[0]) if groups else ():
                values = AcrossGroups(model, by, key, least_size)
                gap_rows.append(values.gap())
                if reference is not None:
                    disparities += values.disparities(reference)
    return gap_rows, disparities


@dataclass(frozen=True)
class AcrossGroups:
    """One metric of one model, in each group of one grouping."""

    model: MeasuredModel
    by: tuple[str, ...]
    key: Key
    least_size: int

    @property
    def _metric(self) -> Metric:
        return self.model.context.catalogue[self.key[0]]

    @cached_property
    def _groups(self) -> list[GroupKey]:
        return self.model.known_groups(self.by)

    @cached_property
    def _columns(self) -> Array:
        """Rows of the value, its low and high ends, the numerator, the denominator and the size."""
        estimates = [self.model.estimates(group)[self.key] for group in self._groups]
        fields = list(zip(*estimates, strict=True))
        return np.array([*fields[:3], *fields[-3:]], float).reshape(6, -1)

    @cached_property
    def _spread(self) -> Spread:
        return Spread.of(*self._columns[:3])

    @cached_property
    def _is_small(self) -> Array:
        sizes = self._columns[5]
        if np.isnan(sizes).any():
            sizes = np.where(np.isnan(sizes), list(map(self.model.size, self._groups)), sizes)
        if self.model.context.least_share:
            sizes = np.where(list(map(self.model.is_minor, self._groups)), 0, sizes)
        return np.asarray(sizes < self.least_size)

    @cached_property
    def _averaged(self) -> Metric | None:
        """If the metric is a plain mean over the classes that a group has, what it is the mean of."""
        metric = self._metric
        if metric.key == "balanced_accuracy" and self.model.context.task.has_confusions:
            return metric_of("sensitivity") if self.key[1] is None else None
        if metric.key == "parent_macro_f1":
            return metric_of("f1")
        return metric.averages if metric.average == "macro" else None

    @property
    def _reading(self) -> Reading:
        return "parents" if self._metric.reads == "parents" else "as_given"

    @cached_property
    def _classes(self) -> Array:
        """Groups × classes: whether the group has a case of the class."""
        return np.array([self.model.classes_present(group, self._reading) for group in self._groups])

    @cached_property
    def _by_class(self) -> Spread:
        metric = self._averaged
        assert metric is not None
        estimates = [
            [each[:3] for each in self.model.by_class(group, metric, self._reading)] for group in self._groups
        ]
        value, down, up = Spread.of(*np.moveaxis(np.array(estimates), 2, 0))
        return Spread(np.nan_to_num(value) if metric.zero_in_average else value, *np.nan_to_num([down, up]))

    def _mean_over(self, classes: Array, places: Array) -> Spread:
        """The macro average over just these classes, for the groups at these places.

        The classes' intervals are combined as if independent, then widened by as much as that falls short
        of the interval of the group's whole average.
        """
        own, parts, has = self._spread.at(places), self._by_class.at(places), self._classes[places]

        def combined(kept: Array) -> Array:
            value, down, up = (np.where(kept, each, 0) for each in parts)
            sums = [value.sum(axis=1), np.linalg.norm(down, axis=1), np.linalg.norm(up, axis=1)]
            return ratio(np.array(sums), np.broadcast_to(kept, has.shape).sum(axis=1))

        found = combined(classes)
        found[1:] *= np.fmax(ratio(np.array(own[1:]), combined(has)[1:]), 1)
        found[1:, np.isnan(own.down) | ~found[1:].any(axis=0)] = nan
        return Spread(*np.where((has == classes).all(axis=1), own, found))

    def gap(self) -> Gap:
        places = np.flatnonzero(~np.isnan(self._spread.value) & ~self._is_small)
        row: Gap = {
            "model": self.model.name,
            "metric": self.key[0],
            "class": class_name(self.model.context, self.key[1]),
            "by": list(self.by),
            "difference": None,
            "low": None,
            "high": None,
            "ratio": None,
            "ratio_low": None,
            "ratio_high": None,
            "lowest": None,
            "highest": None,
            "common_classes": None,
        }
        if len(places) < 2:
            return row
        groups = self._spread.at(places)
        if self._averaged and (self._classes[places] != self._classes[places[0]]).any():
            common = np.asarray(self._classes[places].all(axis=0))
            row["common_classes"], groups = int(common.sum()), self._mean_over(common, places)
            if np.isnan(groups.value).any():
                return row
        ends = np.argsort(groups.value, kind="stable")[[0, -1]]
        (lowest, highest), bounds = (
            groups.value[ends].tolist(),
            gaps.gap_bounds(groups, self.model.context.level),
        )
        row["difference"] = highest - lowest
        row["low"], row["high"] = finite(bounds.low), finite(min(bounds.high, self._metric.width))
        if lowest >= 0 and highest > 0:
            row["ratio"] = lowest / highest
            row["ratio_low"], row["ratio_high"] = finite(bounds.ratio_low), finite(bounds.ratio_high)
        row["lowest"], row["highest"] = (self._groups[place].named for place in places[ends])
        return row

    def _beside(self, reference: int) -> tuple[Spread, Spread, Array]:
        """Each group, its reference, and the number of classes that both were narrowed to, or 0."""
        places = np.arange(len(self._groups))
        references = np.full_like(places, reference)
        if not self._averaged or (self._classes == self._classes[reference]).all():
            return self._spread, self._spread.at(references), np.zeros_like(places)
        common = self._classes & self._classes[reference]
        is_narrowed = (self._classes != self._classes[reference]).any(axis=1)
        narrowed = (self._mean_over(common, each) for each in (places, references))
        return next(narrowed), next(narrowed), common.sum(axis=1) * is_narrowed

    def _freedom(self) -> Array:
        if not self.model.is_repeated and self.model.cases.design.freedom == np.inf:
            return np.full(len(self._groups), np.inf)
        sources = (self.model.measurements(group).variances.get(self.key) for group in self._groups)
        of_designs = (self.model.samples[group].design.freedom for group in self._groups)
        return np.array(
            [own.freedom if own else usual for own, usual in zip(sources, of_designs, strict=True)]
        )

    def _p_values(self, own: Spread, other: Spread, reference: int) -> Array:
        freedom = self._freedom()
        p_values = gaps.difference_p(
            own, other, self.model.context.level, np.minimum(freedom, freedom[reference])
        )
        hits, total, cases = self._columns[3:]
        if np.array_equal(total, cases) and not (hits % 1).any():
            # Far out in the tail, where a test among many groups is decided, only an exact one is safe.
            others = (np.full_like(each, each[reference]) for each in (hits, cases))
            p_values = np.maximum(p_values, fisher_p(hits, cases, *others))
        return p_values

    def disparities(self, reference: int) -> Iterator[Disparity]:
        own, other, common = self._beside(reference)
        difference, is_small = own.value - other.value, self._is_small | self._is_small[reference]
        shown = np.flatnonzero(~np.isnan(difference) & (np.arange(len(difference)) != reference))
        if not len(shown):
            return
        p_values = np.where(is_small, nan, self._p_values(own, other, reference))[shown]
        own, other = own.at(shown), other.at(shown)
        has_ratio = (own.value >= 0) & (other.value > 0)
        ratios = [
            ratio(own.value, other.value),
            gaps.lowest_ratio(own, other),
            gaps.highest_ratio(own, other),
        ]
        columns = [
            own.value,
            other.value,
            difference[shown],
            gaps.lowest_difference(own, other),
            -gaps.lowest_difference(other, own),
            *np.where(has_ratio, ratios, nan),
            p_values,
            np.array(holm(p_values.tolist())),
        ]
        name, metric, label = self.model.name, self.key[0], class_name(self.model.context, self.key[1])
        groups = [group.named for group in self._groups]
        listed = shown.tolist(), is_small[shown].tolist(), common[shown].tolist(), *map(finite_list, columns)
        for place, small, classes, *numbers in zip(*listed, strict=True):
            yield {
                "model": name,
                "metric": metric,
                "class": label,
                "group": groups[place],
                "reference": groups[reference],
                "value": numbers[0],
                "reference_value": numbers[1],
                "difference": numbers[2],
                "low": numbers[3],
                "high": numbers[4],
                "ratio": numbers[5],
                "ratio_low": numbers[6],
                "ratio_high": numbers[7],
                "p_value": numbers[8],
                "p_adjusted": numbers[9],
                "small": small,
                "common_classes": classes or None,
            }

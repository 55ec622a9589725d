"""Two models side by side on the cases that they share, or as independent samples if they share none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cmreport.analysis.models.measured import GroupKey, MeasuredModel, members, unknowable
from cmreport.cases import Cases
from cmreport.errors import FaultCode, quoted
from cmreport.results.notices import Notice, notice
from cmreport.results.rows import PairRow
from cmreport.same_cases import SharedRows, is_by_position, shared_rows
from cmreport.stats.base import Array, Difference, is_same
from cmreport.stats.metrics.declaration import Key, Metric
from cmreport.stats.repeats.means import Series, SeriesPair
from cmreport.stats.repeats.series import compare_series
from cmreport.stats.sample import Sample


@dataclass(eq=False)
class Pairing:
    baseline: MeasuredModel
    model: MeasuredModel
    _compared: dict[object, dict[Key, Difference]] = field(default_factory=dict, init=False)

    @property
    def models(self) -> tuple[MeasuredModel, MeasuredModel]:
        return self.baseline, self.model

    @cached_property
    def rows(self) -> SharedRows | None:
        return shared_rows(self.baseline, self.model)

    @property
    def paired(self) -> bool:
        return self.rows is not None

    @cached_property
    def series(self) -> dict[GroupKey | None, tuple[Series, Series]]:
        """What is compared: all shared cases under None, then those of each group."""
        baseline, model = self.baseline, self.model
        if self.rows is None or self._is_side_by_side:
            shared = (key for key in model.series if key in baseline.series)
            return {key: (baseline.series[key], model.series[key]) for key in shared}
        before = [cases.take(self.rows.first) for cases in baseline.each_repeat]
        after = [cases.take(self.rows.second) for cases in model.each_repeat]
        if not (baseline.is_stored or model.is_stored):
            self._require_equal_weights()
        # Both models must be judged by the same truth, weights and groups. Today's replace a stored run's.
        today = before[0] if model.is_stored and not baseline.is_stored else after[0]
        of_today = {name: today.columns.get(name) for name in ("truth", "unknown")}
        before, after = (
            [replace(cases.with_columns(**of_today), design=today.design) for cases in repeats]
            for repeats in (before, after)
        )
        first, second = baseline.series_of(before), model.series_of(after)
        groups = members(today).items()
        return {None: (first, second)} | {key: (first.take(rows), second.take(rows)) for key, rows in groups}

    @cached_property
    def samples(self) -> dict[GroupKey | None, tuple[Sample, Sample]]:
        """Like `series`, for each model's first repeat or its only one."""
        return {key: (before.samples[0], after.samples[0]) for key, (before, after) in self.series.items()}

    @cached_property
    def metric_keys(self) -> tuple[str, ...]:
        """Of the metrics that both models have."""
        theirs = {metric.key for metric in self.baseline.metrics}
        return tuple(metric.key for metric in self.model.metrics if metric.key in theirs)

    @property
    def _is_side_by_side(self) -> bool:
        """Whether the models' own samples, with all that has been worked out for them, can be used."""
        assert self.rows is not None
        before, after = self.baseline.cases, self.model.cases
        return (
            before.design.rows == after.design.rows == len(self.rows[0])
            and np.array_equal(*self.rows)
            and is_same(before.truth, after.truth)
            and before.design.is_like(after.design)
            and before.groups.keys() == after.groups.keys()
            and all(
                each.labels == after.groups[by].labels and is_same(each.codes, after.groups[by].codes)
                for by, each in before.groups.items()
            )
        )

    @cached_property
    def weights_differ(self) -> bool:
        """Whether the shared cases weigh differently in the two."""
        before, after = (each.cases.design for each in self.models)
        if self.rows is None or (before.powered(1) is None and after.powered(1) is None):
            return False
        return not np.array_equal(before.per_row()[self.rows.first], after.per_row()[self.rows.second])

    def _require_equal_weights(self) -> None:
        if not self.weights_differ:
            return
        both = f"{quoted(self.baseline.name)} and {quoted(self.model.name)}"
        if self.model.cases.design.stratum is not None:
            raise FaultCode.BAD_DESIGN.error(
                f"{both} give the same cases different strata or weights, but the sample was drawn once. "
                "Have `strata` name the one column that it was drawn by, in `test_set` or `attributes`."
            )
        raise FaultCode.BAD_DESIGN.error(
            f"{both} give the same cases different weights. Correct one file, or keep the weights in "
            "`attributes` alone."
        )

    def differences(
        self, group: GroupKey | None, metrics: Sequence[Metric], by_class: bool, null: float = 0.0
    ) -> dict[Key, Difference]:
        """Model minus baseline, with p-values against `null`."""
        asked = group, by_class, null, *(metric.key for metric in metrics)
        if asked not in self._compared:
            found = compare_series(self.pair(group, null), metrics, by_class).found
            for key in unknowable(found, self.model.context.catalogue, *self.samples[group]):
                del found[key]
            self._compared[asked] = self.cut_to_range(group, found)
        return self._compared[asked]

    @cached_property
    def is_restated(self) -> bool:
        """Whether the models are compared on other cases, or weights, than their own values rest on."""
        is_partly_shared = self.paired and any(self.shared < each.size(None) for each in self.models)
        return is_partly_shared or self.weights_differ

    def cut_to_range(self, group: GroupKey | None, found: dict[Key, Difference]) -> dict[Key, Difference]:
        """Cut intervals to what the metric's range allows: from 90%, no model can gain "up to 50 points"."""
        if self.is_restated or not any(each.is_repeated and group in each.series for each in self.models):
            return found
        before, after = (each.estimates(group) if group in each.series else {} for each in self.models)
        for key in found.keys() & before.keys() & after.keys():
            (floor, ceiling), each = self.model.context.catalogue[key[0]].bounds, found[key]
            if each.method and before[key].method and after[key].method:
                low = max(each.low, floor - before[key].high, after[key].low - ceiling)
                high = min(each.high, ceiling - before[key].low, after[key].high - floor)
                found[key] = each._replace(low=min(low, each.value), high=max(high, each.value))
        return found

    def pair(self, group: GroupKey | None, null: float = 0.0) -> SeriesPair:
        return SeriesPair(*self.series[group], self.paired, null, self.model.name < self.baseline.name)

    @cached_property
    def shared(self) -> int:
        return round(self.samples[None][1].design.total(0)) if self.paired else 0

    def is_identical(self, group: GroupKey | None = None, in_scores: bool = False) -> bool:
        in_scores = in_scores or self.model.cases.prediction is None
        before, after = (
            [sample.scores if in_scores else sample.prediction for sample in each.samples]
            for each in self.series[group]
        )
        return self.paired and len(before) == len(after) and all(map(is_same, before, after))

    def row(self) -> PairRow:
        cells: list[int | None] = [None] * 4
        # A case that some repeats get right and others wrong is neither fixed nor broken.
        has_repeats = any(each.repeats for each in self.models)
        if self.paired and self.model.context.task.knows_errors and not has_repeats:
            before, after = self.samples[None]
            cells = [
                round(each) for each in after.design.sum_by(np.int8(2) * before.correct + after.correct, 4, 0)
            ]
        both_wrong, fixed, broken, both_right = cells
        return {
            "model": self.model.name,
            "baseline": self.baseline.name,
            "paired": self.paired,
            "shared": self.shared,
            "identical": self.is_identical(),
            "both_right": both_right,
            "fixed": fixed,
            "broken": broken,
            "both_wrong": both_wrong,
        }

    def notices(self, reference: MeasuredModel) -> list[Notice]:
        """`reference` is the config's baseline, which need not be this pairing's."""
        baseline, model = self.baseline, self.model
        names = {"model": model.name, "baseline": baseline.name}
        found = [] if self.paired else [notice("unpaired", **names)]
        has_one_stored = baseline.is_stored != model.is_stored
        if has_one_stored and not (baseline.has_single_cases and model.has_single_cases):
            found = [notice("counted_on_dask", **names)]
        if self.paired and is_by_position(baseline, model):
            found.append(notice("joined_by_position", files=[model.name], other=baseline.name))
        if self.weights_differ and has_one_stored:
            stored = baseline if baseline.is_stored else model
            found.append(notice("weights_changed", baseline=stored.name))
        found += self._changed_cases(reference)
        # `last_passed` and a pinned name may well be one stored run.
        is_one_run = baseline.is_stored and baseline.record["run"] == model.record["run"]
        if self.is_identical() and not is_one_run:
            found.append(notice("identical_predictions", **names))
        return found

    def _changed_cases(self, reference: MeasuredModel) -> Iterator[Notice]:
        """Notices of cases added or removed since the earlier model: the stored one, or else the baseline."""
        both = [self.baseline, self.model]
        # Cases in use come and go. Only a test set is meant to stay the same.
        if all(each.is_stored for each in both) or not self.model.context.task.has_truth:
            return
        if self.rows is not None:
            unshared = [_left_over(each.cases, rows) for each, rows in zip(both, self.rows, strict=True)]
        elif any(each.is_ready_made for each in both):
            return
        elif all("sentences" in each.record for each in both):
            unshared = [each.record["sentences"] for each in both]
        else:
            unshared = [each.size(None) for each in both]
        if self.model.is_stored or (self.model is reference and not self.baseline.is_stored):
            both.reverse()
            unshared.reverse()
        (earlier, later), (removed, added) = both, unshared
        if not self.paired:
            removed, added = removed - added, 0
        if added:
            yield notice("cases_added", model=later.name, baseline=earlier.name, count=added)
        if removed > 0:
            yield notice("cases_removed", model=later.name, baseline=earlier.name, count=removed)


def _left_over(cases: Cases, shared: Array) -> int:
    count = cases.design.count
    return cases.size - (len(shared) if count is None else int(count[shared].sum()))


class Pairings:
    """Each pair of models, matched once for its comparisons and its gates."""

    def __init__(self) -> None:
        self.made: dict[tuple[str, str], Pairing] = {}

    def of(self, baseline: MeasuredModel, model: MeasuredModel) -> Pairing:
        return self.made.setdefault((baseline.name, model.name), Pairing(baseline, model))

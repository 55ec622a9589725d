"""Judges one gate for one model and class, overall or in each group."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, floor, isnan, nan
from typing import Any

import numpy as np

from cmreport.analysis.comparing.pairing import Pairing
from cmreport.analysis.gaps import AcrossGroups
from cmreport.analysis.gates.nights import Nights
from cmreport.analysis.models.measured import GroupKey, MeasuredModel, as_group
from cmreport.analysis.rows import finite
from cmreport.config.gate import GAP_RULES, LEVEL_RULES, Gate
from cmreport.results.rows import GateRow, GateStatus
from cmreport.stats.base import TOLERANCE, Difference, Estimate
from cmreport.stats.engine import measure
from cmreport.stats.metrics.declaration import Key
from cmreport.stats.metrics.registry import CASES
from cmreport.stats.sample import Sample
from cmreport.stats.uncertainty.intervals import clopper_pearson


def _at_least(least: float, *ends: float) -> GateStatus:
    """Whether a value, or a whole interval, is at or above `least`."""
    met = [end >= least - TOLERANCE for end in ends]
    return "passed" if all(met) else "inconclusive" if any(met) else "failed"


def _shown(found: Estimate | Difference) -> dict[str, float | None]:
    return {"observed": float(found.value), "low": finite(found.low), "high": finite(found.high)}


@dataclass(frozen=True)
class Judge:
    gate: Gate
    blank: GateRow
    model: MeasuredModel
    pairing: Pairing | None
    """The model and its baseline, for a rule that compares them."""
    key: Key
    least_size: int
    nights: Nights | None

    def row(self, group: GroupKey | None) -> GateRow:
        return self._level_row(group) if self.pairing is None else self._relative_row(group, self.pairing)

    def rows_by(self, by: tuple[str, ...]) -> Iterator[GateRow]:
        groups = self.model.known_groups(by)
        if self.gate.subject is CASES and self.pairing is not None:  # A group that has vanished has dropped.
            known = self.model.members
            groups += [group for group in self.pairing.baseline.known_groups(by) if group not in known]
        skipped = {group: reason for group in groups if (reason := self._why_skipped(group))}
        judged = [group for group in groups if group not in skipped]
        failed = {group: row for group in skipped if (row := self._plain_failure(group))}
        if self.gate.rule in GAP_RULES:
            yield self._gap_row(by)
            # The gap leaves out a group with no value, which may be the one that the model fails.
            yield from (self._level_row(group) for group in judged if isnan(self._estimate(group).value))
        elif judged or failed:
            yield from map(self.row, judged)
        else:
            is_new = set(skipped.values()) == {"no_baseline_value"}
            yield self._made(None, "not_evaluable", reason="no_baseline_value" if is_new else "no_groups")
        for group, reason in skipped.items():
            observed = None if self.pairing else finite(self._estimate(group).value)
            yield failed.get(group) or self._made(group, "skipped", reason=reason, observed=observed)

    def _plain_failure(self, group: GroupKey) -> GateRow | None:
        """A group too small to judge still fails a limit that its whole exact interval misses."""
        if self.gate.rule not in LEVEL_RULES or not (estimate := self._estimate(group)).denominator > 0:
            return None
        exact = clopper_pearson(np.array(estimate.value), np.array(estimate.size), self.model.context.level)
        # Weights, clusters and repeats can leave more doubt than the count of cases does.
        low, high = float(np.minimum(exact[0], estimate.low)), float(np.maximum(exact[1], estimate.high))
        if isnan(low) or self._status(low, high) != "failed":
            return None
        return self._made(
            group, "failed", reason="small_group", **_shown(Estimate(estimate.value, low, high))
        )

    def _why_skipped(self, group: GroupKey) -> str | None:
        if self.gate.subject is CASES:
            return None
        if self.model.is_small(group, self._estimate(group), self.least_size):
            return "small_group"
        if self.pairing is None:
            return None
        # A group that the test set has just gained must not block every later run against the last passed.
        if group not in self.pairing.samples:
            return "no_baseline_value"
        if min(map(self._cases_behind, self.pairing.samples[group])) < self.least_size:
            return "small_group"
        return None

    def _cases_behind(self, sample: Sample) -> float:
        """The cases in the metric's denominator if it has one, or else all of them."""
        if not self.gate.subject.uses_scores:
            metric, by_class = self.gate.subject, self.key[1] is not None
            found = sample.memory.recall((metric.key, by_class), lambda: measure(sample, [metric], by_class))
            if not isnan(size := found.get(self.key, Estimate()).size):
                return size
        return sample.design.total(0)

    def _made(self, group: GroupKey | None, status: GateStatus, **values: Any) -> GateRow:
        row: GateRow = {**self.blank, "group": as_group(group), "status": status}
        row.update(values)  # type: ignore[typeddict-item]
        if status != "skipped" and self._is_tuned_on_test:
            row.update({"status": "not_evaluable", "reason": "threshold_tuned_on_test", "p_adjusted": None})
        return row

    @property
    def _is_tuned_on_test(self) -> bool:
        needs_threshold = "prediction" in self.gate.subject.needs
        models = [self.model] if self.pairing is None else [self.model, self.pairing.baseline]
        return needs_threshold and any(each.record["tuned_on"] == "test" for each in models)

    def _estimate(self, group: GroupKey | None) -> Estimate:
        if self.gate.subject is CASES:
            return Estimate(self._count(self.model, group))
        return self.model.estimates(group)[self.key]

    def _count(self, model: MeasuredModel, group: GroupKey | None) -> float:
        """The number of cases, or of those that truly are of the gate's class."""
        code = self.key[1]
        if code is None or group not in model.samples:
            return model.size(group)
        sample = model.samples[group]
        is_class = sample.is_class(code)
        if model.context.task.has_positive and code != sample.context.positive:
            is_class = ~is_class
        return float(sample.design.weighted(is_class, 0).sum())

    def _level_row(self, group: GroupKey | None) -> GateRow:
        estimate = self._estimate(group)
        if isnan(estimate.value):
            return self._made(group, "not_evaluable", reason=estimate.undefined)
        row = self._against_limit(group, estimate)
        if row["status"] == "failed":
            row["shortfall"] = self._shortfall(estimate)
        return row

    def _status(self, *ends: float) -> GateStatus:
        sign = 1 if self.gate.rule in ("min", "min_ratio") else -1
        return _at_least(sign * self.gate.limit, *(sign * end for end in ends))

    def _against_limit(self, group: GroupKey | None, estimate: Estimate) -> GateRow:
        ends = [estimate.value] if self.gate.use == "value" else [estimate.low, estimate.high]
        if isnan(ends[0]):
            reason = estimate.no_interval or "no_method"
            return self._made(group, "not_evaluable", reason=reason, **_shown(estimate))
        status = self._status(*ends)
        if self.gate.use == "significant" and status == "inconclusive":
            status = "passed"
        return self._made(group, status, **_shown(estimate))

    def _shortfall(self, estimate: Estimate) -> int | None:
        """How many cases would have had to go the other way."""
        if self.gate.subject is CASES:
            hits, total = estimate.value, 1.0
        elif (
            isnan(estimate.numerator) or self.model.cases.design.weight is not None or self.model.is_repeated
        ):
            return None
        else:
            hits, total = estimate.numerator, estimate.denominator
        if self.gate.rule == "min":
            return ceil((self.gate.limit - TOLERANCE) * total) - round(hits)
        return round(hits) - floor((self.gate.limit + TOLERANCE) * total)

    def _gap_row(self, by: tuple[str, ...]) -> GateRow:
        found = AcrossGroups(self.model, by, self.key, self.least_size).gap()
        if found["difference"] is None:
            reason = "no_groups" if found["common_classes"] is None else "no_common_classes"
            return self._made(None, "not_evaluable", reason=reason)
        if self.gate.rule == "max_gap":
            numbers = found["difference"], found["low"], found["high"]
        elif found["ratio"] is None:
            return self._made(None, "not_evaluable", reason="no_ratio")
        else:
            numbers = found["ratio"], found["ratio_low"], found["ratio_high"]
        value, low, high = (nan if each is None else each for each in numbers)
        return self._against_limit(None, Estimate(value, low, high))

    def _difference(self, group: GroupKey | None, pairing: Pairing) -> Difference:
        """Model minus baseline, with the p-value against the gate's margin."""
        metric = self.gate.subject
        if metric is CASES:
            return Difference(self._count(self.model, group) - self._count(pairing.baseline, group))
        if metric not in pairing.baseline.metrics:
            return Difference()
        found = pairing.differences(
            group, [metric], self.key[1] is not None, -metric.direction * self.gate.limit
        )
        return found.get(self.key, Difference())

    def _relative_row(self, group: GroupKey | None, pairing: Pairing) -> GateRow:
        metric, least_gain = self.gate.subject, -self.gate.limit
        difference = self._difference(group, pairing)
        if isnan(difference.value):
            reason = self._estimate(group).undefined or "no_baseline_value"
            return self._made(group, "not_evaluable", reason=reason)
        shown: dict[str, Any] = {}
        if self.nights is not None:
            null = metric.direction * least_gain
            difference, noise = self.nights.allow_for(difference, pairing, group, self.key, null)
            shown = {"noise": noise} if noise else {}
        shown, gain = shown | _shown(difference), difference.value * metric.direction
        if self.gate.rule == "max_drop":
            return self._made(group, _at_least(least_gain, gain), **shown)
        if isnan(difference.p_value):
            if pairing.is_identical(group, in_scores=metric.uses_scores):
                return self._made(group, "passed", reason="identical", **shown)
            return self._made(group, "not_evaluable", reason=difference.no_interval, **shown)
        gains = [difference.low * metric.direction, difference.high * metric.direction]
        if self.gate.rule == "non_inferior":
            return self._made(group, _at_least(least_gain, *gains), **shown)
        # Draws need not centre on the value, so an interval that is clear of the margin decides the side.
        is_worse = min(max(gain, min(gains)), max(gains)) < least_gain
        one_sided = difference.p_value / 2 if is_worse else 1 - difference.p_value / 2
        return self._made(group, "passed", p_adjusted=float(one_sided), **shown)

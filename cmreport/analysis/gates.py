"""Judges each gate for each model, class and group that it covers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, floor, isnan
from typing import Any

from cmreport.analysis.evaluated import Evaluated, GroupKey, as_group
from cmreport.analysis.gaps import gap
from cmreport.analysis.pairing import Matches
from cmreport.analysis.rows import finite
from cmreport.analysis.setting import require_metric
from cmreport.config import Config
from cmreport.config.gate import GAP_RULES, RELATIVE_RULES, Gate
from cmreport.errors import Faults, InputError, quoted
from cmreport.inputs.labels import Classes
from cmreport.results import GateRow, GateStatus, Notice
from cmreport.stats.base import TOLERANCE, Difference, Estimate
from cmreport.stats.differences import holm
from cmreport.stats.engine import Key, compare
from cmreport.stats.registry import CASES

_BLANK: GateRow = {
    "name": "",
    "named": False,
    "model": None,
    "metric": None,
    "class": None,
    "group": None,
    "by": None,
    "baseline": None,
    "rule": "fail_on",
    "limit": None,
    "on_bound": False,
    "status": "failed",
    "observed": None,
    "low": None,
    "high": None,
    "p_adjusted": None,
    "shortfall": None,
    "reason": None,
}


def gate_rows(
    config: Config, models: Mapping[str, Evaluated], classes: Classes, matches: Matches
) -> list[GateRow]:
    faults, rows = Faults(), []
    for place, gate in enumerate(config.gates):
        for name in config.judged_by(gate):
            with faults.collect():
                rows += _judge(config, place, name, models, classes, matches)
    faults.raise_any()
    # Until here, p_adjusted holds each no_significant_drop test's own one-sided p-value.
    tests = {place: p for place, row in enumerate(rows) if (p := row["p_adjusted"]) is not None}
    for place, adjusted in zip(tests, holm(list(tests.values())), strict=True):
        rows[place]["p_adjusted"] = adjusted
        rows[place]["status"] = _status(adjusted >= round((1 - config.intervals.level) / 2, 12))
    return rows


def blocking_notices(config: Config, notices: Sequence[Notice]) -> list[GateRow]:
    present = {notice["code"] for notice in notices}
    codes = [code for code in dict.fromkeys(config.blocking_notices) if code in present]
    return [{**_BLANK, "name": code} for code in codes]


def _judge(
    config: Config, place: int, name: str, models: Mapping[str, Evaluated], classes: Classes, matches: Matches
) -> list[GateRow]:
    gate, where = config.gates[place], config.at("gates", place)
    by = None if gate.by is None else config.grouping_named(gate.by)
    code = _class_code(gate, classes, where)
    baseline = gate.baseline or config.baseline_name if gate.rule in RELATIVE_RULES else None
    label = None if code is None else classes.names[code]
    words = [
        gate.metric,
        label and f"of {label}",
        by and f"by {', '.join(by)}",
        f"{gate.rule} {gate.limit:g}",
    ]
    blank: GateRow = {
        **_BLANK,
        "name": gate.name or " ".join(filter(None, words)),
        "named": gate.name is not None,
        "model": name,
        "metric": gate.metric,
        "class": label,
        "by": None if by is None else list(by),
        "baseline": baseline,
        "rule": gate.rule,
        "limit": gate.limit,
        "on_bound": gate.use == "bound",
    }
    if name in models and gate.subject is not CASES:
        require_metric(gate.subject, [models[name]], where, code is not None, ", or add `class`")
    if name not in models or (baseline is not None and baseline not in models):
        return [{**blank, "status": "skipped", "reason": "first_run"}]
    if baseline is not None and gate.subject is not CASES and not models[baseline].is_recalled:
        require_metric(gate.subject, [models[baseline]], where, code is not None)
    before = None if baseline is None else models[baseline]
    judge = _Judge(gate, blank, models[name], before, (gate.metric, code), config.min_group_size, matches)
    return list(judge.rows(by))


def _class_code(gate: Gate, classes: Classes, where: str) -> int | None:
    if gate.class_ is None:
        return None
    code = classes.named_in_config(gate.class_, where)
    if classes.task != "binary":
        return code
    if classes.names[code] != classes.positive:
        raise InputError(
            f"{where}: a binary task's metrics are about the positive class, {quoted(classes.positive)}. Remove "
            f"`class`; for {quoted(gate.class_)}, gate specificity or npv."
        )
    return None


def _status(passes: bool) -> GateStatus:
    return "passed" if passes else "failed"


def _within(low: float, high: float, floor: float) -> GateStatus:
    """Whether a whole interval is at or above `floor`."""
    return "passed" if low >= floor - TOLERANCE else "failed" if high < floor - TOLERANCE else "inconclusive"


@dataclass
class _Judge:
    gate: Gate
    blank: GateRow
    model: Evaluated
    baseline: Evaluated | None
    key: Key
    least_size: int
    matches: Matches

    def rows(self, by: tuple[str, ...] | None) -> Iterator[GateRow]:
        if by is None:
            yield self._row(None)
            return
        groups = [group for group in self.model.members if group.by == by]
        if self.gate.subject is CASES and self.baseline is not None:
            groups += [group for group in self.baseline.members if group.by == by and group not in groups]
        small = [group for group in groups if self._is_small(group)]
        if self.gate.rule in GAP_RULES:
            yield self._gap_row(by)
        else:
            yield from (self._row(group) for group in groups if group not in small)
            if len(small) == len(groups):
                yield self._made(None, "not_evaluable", reason="no_groups")
        for group in small:
            observed = None if self.baseline else finite(self._estimate(self.model, group).value)
            yield self._made(group, "skipped", reason="small_group", observed=observed)

    def _made(self, group: GroupKey | None, status: GateStatus, **values: Any) -> GateRow:
        row: GateRow = {**self.blank, "group": as_group(group), "status": status}
        row.update(values)  # type: ignore[typeddict-item]
        if status != "skipped" and self._is_tuned_on_test:
            row.update({"status": "not_evaluable", "reason": "threshold_tuned_on_test", "p_adjusted": None})
        return row

    @property
    def _is_tuned_on_test(self) -> bool:
        metric = self.gate.subject
        needs_threshold = not (metric.uses_scores or metric.key in ("cases", "prevalence"))
        models = filter(None, [self.model, self.baseline])
        return needs_threshold and any(each.record["tuned_on"] == "test" for each in models)

    def _estimate(self, model: Evaluated, group: GroupKey | None) -> Estimate:
        if self.gate.subject is not CASES:
            return model.estimates(group)[self.key]
        code = self.key[1]
        if code is None or group not in model.samples:
            return Estimate(model.size(group))
        return Estimate(float(model.samples[group].tally.cases[code, 2:].sum()))

    def _is_small(self, group: GroupKey) -> bool:
        if self.gate.subject is CASES:
            return False
        return self.model.is_small(group, self._estimate(self.model, group), self.least_size)

    def _row(self, group: GroupKey | None) -> GateRow:
        return self._level_row(group) if self.baseline is None else self._relative_row(group, self.baseline)

    def _level_row(self, group: GroupKey | None) -> GateRow:
        estimate = self._estimate(self.model, group)
        if isnan(estimate.value):
            return self._made(group, "not_evaluable", reason=estimate.undefined)
        row = self._against_limit(group, estimate, 1 if self.gate.rule == "min" else -1)
        if row["status"] == "failed":
            row["shortfall"] = self._shortfall(estimate)
        return row

    def _against_limit(self, group: GroupKey | None, estimate: Estimate, sign: int) -> GateRow:
        value, low, high = estimate[:3]
        found = {"observed": float(value), "low": finite(low), "high": finite(high)}
        if self.gate.use != "bound":
            low = high = value
        elif isnan(low):
            return self._made(group, "not_evaluable", reason=estimate.no_interval or "no_method", **found)
        return self._made(group, _within(*sorted([sign * low, sign * high]), sign * self.gate.limit), **found)

    def _shortfall(self, estimate: Estimate) -> int | None:
        """How many cases would have had to go the other way."""
        hits, within = (
            (estimate.value, 1.0)
            if self.gate.subject is CASES
            else (estimate.numerator, estimate.denominator)
        )
        if isnan(hits) or (self.gate.subject is not CASES and self.model.cases.design.weight is not None):
            return None
        if self.gate.rule == "min":
            return ceil((self.gate.limit - TOLERANCE) * within) - round(hits)
        return round(hits) - floor((self.gate.limit + TOLERANCE) * within)

    def _gap_row(self, by: tuple[str, ...]) -> GateRow:
        found = gap(self.model, by, self.key, self.least_size)
        if found["difference"] is None:
            return self._made(None, "not_evaluable", reason="no_groups")
        if self.gate.rule == "max_gap":
            ends = (float("nan") if end is None else end for end in (found["low"], found["high"]))
            return self._against_limit(None, Estimate(found["difference"], *ends), -1)  # type: ignore[arg-type]
        if found["ratio"] is None:
            return self._made(None, "not_evaluable", reason="zero_denominator")
        return self._against_limit(None, Estimate(found["ratio"]), 1)

    def _relative_row(self, group: GroupKey | None, baseline: Evaluated) -> GateRow:
        metric, limit = self.gate.subject, self.gate.limit
        match = self.matches.of(baseline, self.model)
        if metric is CASES:
            difference = Difference(
                self._estimate(self.model, group).value - self._estimate(baseline, group).value
            )
        elif group not in match.samples or metric not in baseline.metrics:
            return self._made(group, "not_evaluable", reason="no_baseline_value")
        else:
            pair = match.pair(group, -metric.direction * limit)
            difference = compare(pair, [metric], self.key[1] is not None, match.tie_break).get(
                self.key, Difference()
            )
        if isnan(difference.value):
            reason = self._estimate(self.model, group).undefined or "no_baseline_value"
            return self._made(group, "not_evaluable", reason=reason)
        found = {
            "observed": float(difference.value),
            "low": finite(difference.low),
            "high": finite(difference.high),
        }
        gain = difference.value * metric.direction
        if self.gate.rule == "max_drop":
            return self._made(group, _status(gain >= -limit - TOLERANCE), **found)
        if isnan(difference.p_value):
            if match.is_identical(group, in_scores=metric.uses_scores):
                return self._made(group, "passed", reason="identical", **found)
            return self._made(group, "not_evaluable", reason=difference.no_interval, **found)
        if self.gate.rule == "non_inferior":
            low, high = sorted([difference.low * metric.direction, difference.high * metric.direction])
            return self._made(group, _within(low, high, -limit), **found)
        one_sided = difference.p_value / 2 if gain < -limit else 1 - difference.p_value / 2
        return self._made(group, "passed", p_adjusted=float(one_sided), **found)

"""Applies each gate to the models and classes that it covers, and settles a run's tests together."""

from collections.abc import Mapping, Sequence

import numpy as np

from cmreport.analysis.comparing.pairing import Pairings
from cmreport.analysis.gates.judging import Judge
from cmreport.analysis.gates.nights import Nights
from cmreport.analysis.metric_choice import require_metric
from cmreport.analysis.models.measured import MeasuredModel
from cmreport.analysis.models.stored import whose_nights
from cmreport.cases import Classes
from cmreport.config import Config
from cmreport.config.gate import EVERY_CLASS, RELATIVE_RULES, Gate
from cmreport.errors import FaultCode, Faults, quoted
from cmreport.results.notices import Notice
from cmreport.results.rows import GateRow
from cmreport.stats.metrics.registry import CASES
from cmreport.stats.uncertainty.differences import holm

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
    "use": "value",
    "status": "failed",
    "observed": None,
    "low": None,
    "high": None,
    "p_adjusted": None,
    "shortfall": None,
    "reason": None,
}


def gate_rows(
    config: Config,
    models: Mapping[str, MeasuredModel],
    classes: Classes,
    pairings: Pairings,
    nights: Mapping[str, Nights],
) -> list[GateRow]:
    """`nights` has an entry for each model whose stored nights a gate asks for."""
    faults, rows = Faults(), []
    for place, gate in enumerate(config.gates):
        for name in dict.fromkeys(config.judged_by(gate)):
            with faults.collect():
                rows += _rows_of_gate(config, place, name, models, classes, pairings, nights)
    faults.raise_any()
    _settle_tests(rows, config.intervals.level)
    return rows


def blocking_notices(config: Config, notices: Sequence[Notice]) -> list[GateRow]:
    present = {notice["code"] for notice in notices}
    codes = [code for code in dict.fromkeys(config.blocking_notices) if code in present]
    return [{**_BLANK, "name": code} for code in codes]


def _settle_tests(rows: Sequence[GateRow], level: float) -> None:
    """Judge a run's `no_significant_drop` tests as one family. Each row comes with its own p-value."""
    tests = [(row, p_value) for row in rows if (p_value := row["p_adjusted"]) is not None]
    alpha = round((1 - level) / 2, 12)
    for (row, _), adjusted in zip(tests, holm([p_value for _, p_value in tests]), strict=True):
        row["p_adjusted"] = adjusted
        row["status"] = "failed" if adjusted < alpha else "passed"


def _rows_of_gate(
    config: Config,
    place: int,
    name: str,
    models: Mapping[str, MeasuredModel],
    classes: Classes,
    pairings: Pairings,
    nights: Mapping[str, Nights],
) -> list[GateRow]:
    gate, where = config.gates[place], config.at("gates", place)
    by = None if gate.by is None else config.grouping_named(gate.by)
    baseline = (gate.baseline or config.baseline_name) if gate.rule in RELATIVE_RULES else None
    compared = [models[each] for each in (name, baseline) if each and each in models]
    is_for_all = gate.class_ == EVERY_CLASS and classes.code(EVERY_CLASS) is None
    codes = _all_classes(gate, classes, compared, where) if is_for_all else [_one_class(gate, classes, where)]
    if gate.subject is not CASES:
        has_class = codes != [None]
        if name in models:
            require_metric(gate.subject, [models[name]], where, has_class, ", or add `class`")
        # What an earlier run did not store is no fault of this config.
        if baseline is not None and baseline in models and not models[baseline].is_stored:
            require_metric(gate.subject, [models[baseline]], where, has_class)
    blanks = {
        code: _blank_row(gate, name, baseline, None if code is None else classes.names[code], by)
        for code in codes
    }
    against = baseline or (config.baseline_name if "baseline" in gate.subject.needs else name)
    if name not in models or against not in models:
        return [{**blank, "status": "skipped", "reason": "first_run"} for blank in blanks.values()]
    pairing = None if baseline is None else pairings.of(models[baseline], models[name])
    stored = nights.get(whose_nights(config, gate, name)) if gate.noise == "nights" else None
    rows: list[GateRow] = []
    for code, blank in blanks.items():
        judge = Judge(gate, blank, models[name], pairing, (gate.metric, code), config.min_group_size, stored)
        rows += [judge.row(None)] if by is None else judge.rows_by(by)
    return _without_needless_blocks(rows) if is_for_all else rows


def _without_needless_blocks(rows: list[GateRow]) -> list[GateRow]:
    """Under `class: "*"`, skip a class that is new tonight or too rare in every group, unless all are."""
    unjudged = ("no_baseline_value", "no_groups", "no_positives")
    kept = [
        {**row, "status": "skipped"}
        if row["status"] == "not_evaluable" and row["reason"] in unjudged
        else row
        for row in rows
    ]
    return rows if all(row["status"] == "skipped" for row in kept) else kept  # type: ignore[return-value]


def _blank_row(
    gate: Gate, model: str, baseline: str | None, label: str | None, by: tuple[str, ...] | None
) -> GateRow:
    words = [
        gate.metric,
        label and f"of {label}",
        f"by {', '.join(by)}" if by else None,
        f"{gate.rule} {gate.limit:.15g}",
    ]
    return {
        **_BLANK,
        "name": gate.name or " ".join(filter(None, words)),
        "named": gate.name is not None,
        "model": model,
        "metric": gate.metric,
        "class": label,
        "by": None if by is None else list(by),
        "baseline": baseline,
        "rule": gate.rule,
        "limit": gate.limit,
        "on_bound": gate.use == "bound",
        "use": gate.use,
    }


def _all_classes(
    gate: Gate, classes: Classes, models: Sequence[MeasuredModel], where: str
) -> list[int | None]:
    """The classes of the truth. A stray answer is no class to hold a model to."""
    if classes.task.has_positive and gate.subject is not CASES:
        raise FaultCode.WRONG_TASK.at(
            where,
            f"a binary task's metrics are about the positive class, {quoted(classes.positive)}. "
            "Remove `class`; for the other class, add a gate on specificity or npv.",
        )
    if classes.task.has_positive or not models:
        return list(range(len(classes.names)))
    present = np.flatnonzero(np.any([model.classes_present(None) for model in models], axis=0))
    return list(present.tolist() or range(len(classes.names)))


def _one_class(gate: Gate, classes: Classes, where: str) -> int | None:
    if gate.class_ is None:
        return None
    code = classes.named_in_config(gate.class_, where)
    if not classes.task.has_positive or gate.subject is CASES:
        return code
    if classes.names[code] != classes.positive:
        raise FaultCode.WRONG_TASK.at(
            where,
            f"a binary task's metrics are about the positive class, {quoted(classes.positive)}. "
            f"Remove `class`; for {quoted(gate.class_)}, gate specificity or npv.",
        )
    return None

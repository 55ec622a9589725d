"""Sorts the discrepancies in another release's report: new, corrected, not comparable, or unexplained."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cmreport.analysis.assembly import Analysis
from cmreport.errors import listed, printable
from cmreport.results.revisions import VersionedMethod, is_before
from cmreport.results.rows import BLOCKING
from cmreport.stats.thresholds import counts_at
from cmreport.verification.comparison import ABSENT, Discrepancy, Record, is_close
from cmreport.verification.corrections import CORRECTIONS, Correction, Recomputed
from cmreport.verification.outcome import Outcome
from cmreport.verification.revised import Scope, revised_methods
from cmreport.version import __version__

_KIND_OF_ROW = {
    **dict.fromkeys(("metrics", "comparisons", "gaps", "disparities"), "metric"),
    "curves": "kind",
    "operating_points": "rule",
}
_ADDED_IN = {
    "0.2.0": (
        *("positions", "parents", "examples", "thumbnails", "disparities", "repeats", "best"),
        *("slices", "slice_searches", "slice_columns", "findings"),
    ),
    "0.3.0": (
        *("metric_info", "revisions", "conclusion", "lacks"),
        *("impact_ratios", "calibration_by_group", "label_coverage"),
    ),
}
_MOST_SHOWN = 5


@dataclass
class SinceRelease:
    """The discrepancies of another release's report, sorted by their cause."""

    version: str
    new: dict[str, None] = field(default_factory=dict)
    corrected: dict[Correction, list[Discrepancy]] = field(default_factory=dict)
    revised: dict[VersionedMethod, list[Discrepancy]] = field(default_factory=dict)
    unknown: dict[str, None] = field(default_factory=dict)
    """The tables and columns of a later release."""
    unexplained: list[Discrepancy] = field(default_factory=list)
    verdict: Discrepancy | None = None
    """Whether the run passed, if a correction has changed that."""

    def remarks(self) -> Iterator[str]:
        since = f"between cmreport {printable(self.version)} and {__version__}"
        if self.new:
            yield f"New {since}, and so not in this report: {', '.join(self.new)}."
        for correction, found in self.corrected.items():
            yield f"Corrected {since}: {correction.what}. These recorded values are not confirmed:"
            yield from _some(found)
        for method, found in self.revised.items():
            yield (
                f"Not comparable: {method.what} changed {since}. "
                f"Use cmreport {printable(self.version)} to check these recorded values:"
            )
            yield from _some(found)
        if self.verdict:
            then, now = ("passed", "is blocked") if self.verdict.recorded else ("was blocked", "passes")
            yield f"The run {then} under cmreport {printable(self.version)}, and {now} under {__version__}."


def _some(found: list[Discrepancy]) -> Iterator[str]:
    # A gate's status is what a reader acts on.
    yield from (f"  {each}" for each in sorted(found, key=lambda each: each.column != "status")[:_MOST_SHOWN])
    if len(found) > _MOST_SHOWN:
        yield f"  ... and {len(found) - _MOST_SHOWN:,} more."


def explain(found: Iterable[Discrepancy], stored: Record, now: Recomputed) -> SinceRelease:
    since = SinceRelease(stored["run"]["version"])
    if since.version == __version__:
        since.unexplained += found
        return since
    scopes = [Scope(method, now.results) for method in revised_methods(stored)]
    is_later = is_before(__version__, since.version)
    corrections = CORRECTIONS if is_before(since.version, "0.2.0") else ()
    kinds = {table: {row.get(key) for row in stored.get(table) or []} for table, key in _KIND_OF_ROW.items()}
    novelties: dict[str, dict[str, None]] = {}
    for each in found:
        if is_later and each.recomputed is ABSENT and (each.column or not each.row):
            since.unknown[".".join(filter(None, [each.table, each.column]))] = None
        elif not is_later and (novelty := _novelty(each, stored, kinds)):
            novelties.setdefault(novelty[0], {})[novelty[1]] = None
        elif _adds_up(each.row) and (cause := next((c for c in corrections if c.explains(now, each)), None)):
            since.corrected.setdefault(cause, []).append(each)
        elif each.table == "passed":
            since.verdict = each
        elif each.table == "revisions":
            continue
        elif _adds_up(each.row) and (scope := next((one for one in scopes if one.holds(each)), None)):
            since.revised.setdefault(scope.method, []).append(each)
        else:
            since.unexplained.append(each)
    if "findings" in novelties.get("tables", {}):
        novelties["findings"] = dict.fromkeys(each["code"] for each in now.results["findings"])
    since.new = {f"{what} {listed(names, 8)}": None for what, names in novelties.items() if what}
    # Every gate's row has been accounted for, so the verdict need only follow from the recorded ones.
    if since.verdict and since.verdict.recorded == any(
        gate["status"] in BLOCKING for gate in stored["gates"]
    ):
        since.unexplained.insert(0, since.verdict)
        since.verdict = None
    return since


def _novelty(found: Discrepancy, stored: Record, kinds: dict[str, set[Any]]) -> tuple[str, str] | None:
    """What sort of thing is new, and its name; both are empty for a table with nothing in it.

    A row that is missing among others of its kind is not new.
    """
    if found.row.get("rule") == "min_ratio" and found.column in ("low", "high") and found.recorded is None:
        return "intervals of", "min_ratio"
    if found.recorded is not ABSENT or found.table == "config":
        return None
    if len(found.path) == 1:
        return ("tables", found.table) if found.recomputed else ("", "")
    if found.table in ("notices", "findings"):
        return (
            (found.table, found.row["code"]) if found.column is None else ("columns", f"{found.table}.values")
        )
    if found.column:
        is_new = len(found.path) == 3 and not any(found.column in row for row in stored[found.table])
        return ("columns", f"{found.table}.{found.column}") if is_new else None
    if found.table in kinds and (kind := found.row[_KIND_OF_ROW[found.table]]) not in kinds[found.table]:
        return "rows of", kind
    return None


def _adds_up(row: Record) -> bool:
    """Whether a value is its numerator over its denominator. If not, it was edited: no release wrote that."""
    if row.get("value") is None or row.get("numerator") is None or not row.get("denominator"):
        return True
    return is_close(row["value"], row["numerator"] / row["denominator"])


def as_first_written(recorded: Record) -> Record:
    """Without what a later release adds when it renders them: empty tables, findings and the conclusion."""
    version = recorded["run"]["version"]
    added = {key for release, keys in _ADDED_IN.items() if is_before(version, release) for key in keys}
    return {
        key: value
        for key, value in recorded.items()
        if key not in added or (value and key not in ("findings", "conclusion"))
    }


def sweeps_at_recorded_thresholds(stored: Record, analysis: Analysis, outcome: Outcome) -> list[Record]:
    """Each release chooses the slider's thresholds its own way, so this counts again at the recorded ones."""
    recorded = {sweep["model"]: sweep["thresholds"] for sweep in stored["sweeps"]}
    sweeps: list[Record] = []
    for sweep in analysis.results.sweeps:
        model, thresholds = analysis.models[sweep["model"]], recorded.get(sweep["model"], sweep["thresholds"])
        counts = counts_at(model.pooled.sample.ranking(0), model.context, np.array(thresholds, float))
        cells = {cell: getattr(counts, cell).tolist() for cell in ("tp", "fn", "fp", "tn")}
        sweeps.append({**sweep, "thresholds": thresholds, **cells})
    if any(recorded.get(each["model"]) != each["thresholds"] for each in analysis.results.sweeps):
        outcome.remarks.append(
            f"The slider's thresholds changed between cmreport {printable(stored['run']['version'])} and "
            f"{__version__}. Its counts were checked at the recorded ones."
        )
    return sweeps

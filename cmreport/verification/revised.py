"""Which discrepancies come from a method that has been revised since, or before, the results were made."""

from collections.abc import Iterator

from cmreport.results.revisions import VERSIONED_METHODS, VersionedMethod, is_before, revisions_of
from cmreport.verification.comparison import Discrepancy, Record
from cmreport.version import __version__

_OF_METRICS = ("metrics", "comparisons", "gaps", "disparities", "gates")
_UNCERTAINTY = (
    *("low", "high", "ratio_low", "ratio_high", "method", "no_interval", "p_value", "p_adjusted"),
    *("verdict", "cases_to_settle", "retraining_share", "standard_low", "standard_high", "standard_p_value"),
)
_FOLLOWING = ("findings", "best", "conclusion", "passed")
"""What is decided from the other tables."""


def revised_methods(stored: Record) -> Iterator[VersionedMethod]:
    """Those whose revision in the results is not this release's. This release's own results have none."""
    version = stored["run"]["version"]
    if version != __version__:
        recorded = revisions_of(version) | ({} if is_before(version) else stored.get("revisions", {}))
        yield from (
            VERSIONED_METHODS[name] for name, revision in revisions_of().items() if recorded[name] != revision
        )


class Scope:
    """What one method can have changed. It is read off the recomputed results, since others may be forged."""

    def __init__(self, method: VersionedMethod, fresh: Record) -> None:
        self.method = method
        design = {*fresh["config"], *(each["code"] for each in fresh["notices"])}
        self._has_design = not design.isdisjoint(method.designs)
        rows = [*fresh["metrics"], *fresh["comparisons"]]
        self._intervals = {row["metric"] for row in rows if self._has_design or row["method"] in method.rows}
        self._values = {row["metric"] for row in rows if row["metric"].startswith(method.metrics)}
        if key := method.of_models_with:
            self._tables = list(method.tables) if any(key in model for model in fresh["models"]) else []
        else:
            self._tables = [table for table in method.tables if _is_used(fresh, *table.split("."))]

    def holds(self, found: Discrepancy) -> bool:
        if not (self._intervals or self._values or self._tables):
            return False
        if found.table in _FOLLOWING or found.table in self._tables:
            return True
        if any(f"{found.table}.{part}" in self._tables for part in (found.row.get("code"), *found.row)):
            return True
        if found.table == "curves":
            return bool(self._intervals) and found.column in ("low", "high")
        metric = found.row.get("metric")
        if found.table == "gates" and found.column in ("status", "reason", "p_adjusted", "shortfall"):
            # A run's tests are adjusted together, so each follows all the others.
            if found.row["rule"] == "no_significant_drop":
                return True
            uses_interval = found.row["rule"] == "non_inferior" or found.row.get("use") != "value"
            if (uses_interval or found.row["reason"] == "small_group") and metric in self._intervals:
                return True
        if metric in self._values:
            return True
        return found.table in _OF_METRICS and metric in self._intervals and found.column in _UNCERTAINTY


def _is_used(fresh: Record, table: str, part: str | None = None) -> bool:
    if part is None:
        return table == "findings" or bool(fresh[table]) or table in fresh["config"]
    return any(part in row or row.get("code") == part for row in fresh[table])

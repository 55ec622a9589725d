"""The wrong results of 0.1.0, which stored no revisions: when each applies, and what it can have changed.

Add none: a later correction is a revision, in `results/revisions.py`.

Recorded results may be forged, so each condition also tests the inputs or the recomputed results.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cmreport.verification.comparison import Discrepancy, Record
from cmreport.verification.misread import misreadings

_ENDS = ("low", "high", "method", "no_interval")
_TESTS = ("p_value", "p_adjusted", "verdict")
_CALLS = ("precision", "npv", "selection_rate", "f1", "f2", "f0_5", "jaccard")
_TESTED_RULES = ("no_significant_drop", "non_inferior")


@dataclass
class Recomputed:
    results: Record
    files: Collection[Path]
    counts_differ: bool
    """Whether the recorded cases fall into other cells or groups."""

    @property
    def config(self) -> Record:
        return self.results["config"]

    def has_notice(self, code: str) -> bool:
        return any(each["code"] == code for each in self.results["notices"])

    @cached_property
    def unanswering(self) -> set[str]:
        """The models that left some case unanswered."""
        models = self.results["models"]
        if self.config.get("missing_prediction") != "wrong":
            return set()
        noticed = {
            each["values"]["model"] for each in self.results["notices"] if each["code"] == "missing_as_wrong"
        }
        return noticed | {model["name"] for model in models if model["run"]}

    @cached_property
    def flagging_nobody(self) -> set[str]:
        """The models for which the cheapest threshold flags no case, of some class if there are several."""
        cheapest = {model["name"] for model in self.config["models"] if model.get("threshold") == "min_cost"}
        return cheapest & {
            row["model"]
            for row in self.results["metrics"]
            if row["metric"] == "selection_rate" and row["group"] is None and row["value"] == 0
        }

    def with_target(self, *keys: str) -> set[str]:
        """The models whose threshold is chosen to meet a target with one of these keys."""
        rules = {model["name"]: model.get("threshold") for model in self.config["models"]}
        return {name for name, rule in rules.items() if isinstance(rule, dict) and rule.keys() & keys}

    @cached_property
    def tuned_on_shared_clusters(self) -> set[str]:
        elsewhere = {model["name"] for model in self.config["models"] if "tune_on" in model}
        on_test = {model["name"] for model in self.results["models"] if model["tuned_on"] == "test"}
        return elsewhere & on_test if "cluster" in self.config else set()

    @cached_property
    def narrowed_gaps(self) -> set[tuple[str, str, str]]:
        """The model, metric and grouping of each gap whose groups do not all have the same classes."""
        narrowed = (row for row in self.results["gaps"] if row.get("common_classes") is not None)
        return {(row["model"], row["metric"], str(row["by"])) for row in narrowed}

    @cached_property
    def has_misread_file(self) -> bool:
        kinds = {kind for path in self.files for kind in misreadings(path)}
        return "scores" in kinds or ("cells" in kinds and self.counts_differ)


def _is_about(found: Discrepancy, models: Collection[str]) -> bool:
    row = found.row.get("values", found.row)
    names = [row.get("model"), row.get("baseline"), *row.get("models", [])]
    return any(name in models for name in ([row.get("name")] if found.table == "models" else names))


def _is_adjusted_with_others(found: Discrepancy) -> bool:
    """Holm's adjustment carries a change in one test to the others of its family."""
    if found.table == "gates":
        return found.row["rule"] == "no_significant_drop" and found.column in ("p_adjusted", "status")
    return found.table == "comparisons" and found.column in ("p_adjusted", "verdict")


def _follows_the_intervals(now: Recomputed, found: Discrepancy) -> bool:
    if _follows_a_threshold(found, now.with_target("use")):
        return True
    if found.table == "gates" and found.column in ("status", "reason"):
        return bool(found.row["on_bound"] or found.row["rule"] in _TESTED_RULES)
    return found.column in (*_ENDS, *_TESTS) or found.row.get("code") == "few_clusters"


def _follows_a_threshold(found: Discrepancy, models: Collection[str]) -> bool:
    """Whether another threshold for these models can have changed this."""
    if not models or found.table in ("curves", "sweeps", "flow", "groups"):
        return False
    is_notice = found.row.get("code") in ("few_errors", "small_group")
    return is_notice or _is_adjusted_with_others(found) or _is_about(found, models)


def _missing_answers(now: Recomputed, found: Discrepancy) -> bool:
    if _follows_a_threshold(found, now.unanswering & now.with_target("precision", "ppv", "npv")):
        return True
    metric = found.row.get("metric") or ""
    is_of_calls = metric.removesuffix("_at_prevalence").endswith(_CALLS)
    if found.row.get("code") == "small_group":  # Precision's denominator shrank.
        return bool(now.unanswering)
    if _is_adjusted_with_others(found) and (is_of_calls or found.table == "gates"):
        return bool(now.unanswering)
    return is_of_calls and _is_about(found, now.unanswering)


def _cheapest_threshold(now: Recomputed, found: Discrepancy) -> bool:
    if found.table == "operating_points":
        return found.row["rule"] == "min_cost" and any(
            (row["model"], row["rule"], row["tp"], row["fp"]) == (found.row["model"], "min_cost", 0, 0)
            for row in now.results["operating_points"]
        )
    return _follows_a_threshold(found, now.flagging_nobody)


def _shared_clusters(now: Recomputed, found: Discrepancy) -> bool:
    if not now.tuned_on_shared_clusters:
        return False
    is_judgement = found.table == "gates" and found.column in ("status", "reason", "p_adjusted", "shortfall")
    is_label = (
        found.column in ("tuned_on", "tuning_cases") or found.row.get("code") == "threshold_tuned_on_test"
    )
    is_gate_family = found.table == "gates" and _is_adjusted_with_others(found)
    return is_gate_family or ((is_judgement or is_label) and _is_about(found, now.tuned_on_shared_clusters))


def _macro_gaps(now: Recomputed, found: Discrepancy) -> bool:
    is_gap = found.table == "gaps" or found.row.get("rule") in ("max_gap", "min_ratio")
    return is_gap and (found.row["model"], found.row["metric"], str(found.row["by"])) in now.narrowed_gaps


def _weights_and_clusters(now: Recomputed, found: Discrepancy) -> bool:
    is_weighted = now.config.get("weight", {}).get("kind") == "sampling"
    return (is_weighted or "cluster" in now.config) and _follows_the_intervals(now, found)


def _repeated_ids(now: Recomputed, found: Discrepancy) -> bool:
    return now.has_notice("repeated_ids") and _follows_the_intervals(now, found)


def _small_groups(now: Recomputed, found: Discrepancy) -> bool:
    return (
        found.table == "gates"
        and found.row["rule"] in ("min", "max")
        and (found.row["status"], found.row["reason"]) == ("skipped", "small_group")
        and found.column in ("status", "reason", "low", "high", "shortfall")
    )


def _misread_files(now: Recomputed, found: Discrepancy) -> bool:
    return found.table not in ("config", "title", "level") and now.has_misread_file


@dataclass(frozen=True)
class Correction:
    what: str
    explains: Callable[[Recomputed, Discrepancy], bool]


CORRECTIONS = (
    Correction("a missing answer is no call", _missing_answers),
    Correction("the cheapest threshold may flag nobody", _cheapest_threshold),
    Correction("tuning on the test cases' clusters is tuning on the test set", _shared_clusters),
    Correction("a gap in a macro average uses the classes that the groups share", _macro_gaps),
    Correction("intervals allow for heavy weights and unequal clusters", _weights_and_clusters),
    Correction("rows that repeat an id are not new cases", _repeated_ids),
    Correction("a small group fails a limit that its whole interval misses", _small_groups),
    Correction("an input has columns or cells of a kind that was misread", _misread_files),
)

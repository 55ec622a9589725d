"""What follows from the tables of Results: the task, the leading model, and the design of the study."""

from collections import Counter
from functools import cached_property
from math import inf
from typing import Any

import numpy as np

from cmreport.results import ResultsRecord
from cmreport.results.metric_info import catalogue_of
from cmreport.results.plots import OperatingPoint, Sweep
from cmreport.results.rows import BLOCKING, GateRow, Group, MetricRow, PairRow
from cmreport.results.tables import ResultsTables, summed
from cmreport.stats.base import Counts, MetricContext
from cmreport.stats.metrics.declaration import Metric
from cmreport.tasks import task_of


def shown_metrics(results: ResultsRecord) -> list[str]:
    """The headline metrics. The verdict rests on the primary one, so it is added if `metrics` omits it."""
    primary = results.primary_metric
    return (
        results.headline if primary is None or primary in results.headline else [primary, *results.headline]
    )


class ResultsIndex(ResultsTables):
    def __init__(self, results: ResultsRecord) -> None:
        super().__init__(results)
        self.task = task_of(results.task, results.lacks)
        self.catalogue = catalogue_of(results.metric_info, self.task.renamed)
        self.primary = self.catalogue[results.primary_metric or "selection_rate"]
        self.headline = [self.catalogue[key] for key in shown_metrics(results)]
        self.recalls = self.task.recalls(results.classes, results.positive)
        has_sampling_weights = results.config.get("weight", {}).get("kind") == "sampling"
        self.is_estimated = bool(self.notices_of("estimated_from_labels"))
        self.is_weighted = (
            has_sampling_weights or self.is_estimated or "sizes" in results.config.get("strata", {})
        )

    def repeats(self, model: str) -> int:
        """How many times each case is counted in the model's pooled counts."""
        return self.models[model].get("repeats", 1)

    def counts_cases(self, model: str) -> bool:
        """Whether the model's counts are of single cases, and not sums of weights or pooled repeats."""
        return not self.is_weighted and self.repeats(model) == 1

    @cached_property
    def measures(self) -> list[Metric]:
        """Of each measure on page 1, its first statistic there."""
        first = {
            each.users_text: each for each in reversed(self.headline) if each.is_of_values and each.users_text
        }
        return list(reversed(first.values()))

    def has_independent_cases(self, model: str) -> bool:
        is_clustered = "cluster" in self.results.config or self.notices_of("repeated_ids")
        return self.counts_cases(model) and not (is_clustered or "sentences" in self.models[model])

    def recall_rows(self, model: str) -> dict[str, MetricRow]:
        """For each class, the row that says how often it is found."""
        return {label: row for label, place in self.recalls.items() if (row := self.metric(model, *place))}

    def class_sizes(self, model: str) -> Counter[str]:
        sizes = ((label, row["denominator"]) for label, row in self.recall_rows(model).items())
        return summed((label, size) for label, size in sizes if size is not None)

    def cases_by_class(self, model: str) -> dict[str, float]:
        """As `class_sizes`, but a case that was answered several times counts once."""
        return {label: size / self.repeats(model) for label, size in self.class_sizes(model).items()}

    def commonest_mistake(self, model: str, truth: str, since: str | None = None) -> dict[str, Any]:
        """A finding's values for the wrong answer that takes most of a class, or grew most since a model."""
        if not self.task.has_confusions:
            return {}
        shares, before = self.answer_shares(model, truth), self.answer_shares(since or "", truth)
        wrong = [answer for answer in shares if answer != truth]
        answer = max(wrong, key=lambda each: shares[each] - before.get(each, 0), default=None)
        return {"mistaken_for": answer, "mistaken_share": shares[answer]} if wrong else {}

    def counts(self, model: str, label: str | None = None) -> Counts:
        """The 2×2 table of a binary task, or of one class against the rest."""
        rows = (self.metric(model, key, label) for key in ("specificity", "fpr", "fnr", "sensitivity"))
        tn, fp, fn, tp = (np.asarray(row["numerator"], float)[()] for row in rows if row)
        return Counts(tn, fp, fn, tp, self.context)

    def counts_at(self, point: OperatingPoint | Sweep) -> Counts:
        """The 2×2 table at one threshold, or those of a sweep as arrays."""
        tn, fp, fn, tp = np.array([point["tn"], point["fp"], point["fn"], point["tp"]], float)
        return Counts(tn, fp, fn, tp, self.context)

    @cached_property
    def context(self) -> MetricContext:
        """The costs and target prevalence of a 2×2 table."""
        results = self.results
        costs = {(each["truth"], each["prediction"]): each["cost"] for each in results.costs or []}
        positive = "1" if self.task.has_labels else results.positive
        coded = {
            (int(truth == positive), int(answer == positive)): cost for (truth, answer), cost in costs.items()
        }
        has_costs = results.costs is not None and not self.task.has_confusions
        return MetricContext(
            costs=coded if has_costs else None, target_prevalence=results.config.get("target_prevalence")
        )

    def has_missing_answers(self, model: str) -> bool:
        return any(values["model"] == model for values in self.notices_of("missing_as_wrong"))

    def is_partly_shared(self, pair: PairRow) -> bool:
        sizes = self.models[pair["model"]]["cases"], self.models[pair["baseline"]]["cases"]
        return pair["paired"] and pair["shared"] < max(sizes)

    @cached_property
    def blocked(self) -> set[str | None]:
        return {gate["model"] for gate in self.results.gates if gate["status"] in BLOCKING}

    @cached_property
    def gates_failures_first(self) -> list[GateRow]:
        order = (*BLOCKING, "skipped", "passed")
        return sorted(self.results.gates, key=lambda gate: order.index(gate["status"]))

    @property
    def judged_gates(self) -> list[GateRow]:
        return [gate for gate in self.gates_failures_first if gate["status"] != "skipped"]

    @property
    def gates_of_first_blocked(self) -> list[GateRow]:
        """The judged gates of the model that fails first, with those that concern the whole run."""
        model = self.judged_gates[0]["model"]
        return [gate for gate in self.judged_gates if model is None or gate["model"] in (model, None)]

    def verdict_of(self, model: str) -> str | None:
        """On the primary metric against the baseline. None if there was no test."""
        row = self.versus_baseline(model, self.primary.key)
        return row["verdict"] if row and row["p_value"] is not None else None

    @cached_property
    def ranked(self) -> list[str]:
        """Best first by the primary metric. Models without a value come last."""

        def badness(name: str) -> float:
            value = self.value(name, self.primary.key) if self.task.has_truth else 0
            return inf if value is None else -self.primary.direction * value

        return sorted(self.models, key=badness)

    @cached_property
    def focus(self) -> str:
        """The model that the report is chiefly about: the best of the new ones, if possible unblocked.

        The baseline counts as old, unless it is one of three or more and is the baseline only by being first.
        """
        config = self.results.config
        is_old = (
            len(self.models) == 2 or "baseline" in config or self.results.gates or not self.task.has_truth
        )
        return min(
            self.ranked,
            key=lambda name: (
                self.models[name]["source"] == "history",
                bool(is_old) and name == self.results.baseline,
                name in self.blocked,
            ),
        )

    @cached_property
    def current(self) -> list[str]:
        """The models that this run read, and not those from the history. The focus is first."""
        names = dict.fromkeys([self.focus, *self.ranked])
        return [name for name in names if self.models[name]["source"] != "history"]

    def _group_columns(self, key: str) -> set[str]:
        """The columns for which some entry of the config's `groups` sets this key."""
        entries = self.results.config.get("groups", [])
        columns = [each for entry in entries for each in (entry if isinstance(entry, list) else [entry])]
        return {each["column"] for each in columns if isinstance(each, dict) and each.get(key)}

    def is_protected(self, by: tuple[str, ...]) -> bool:
        return not self._group_columns("protected").isdisjoint(by)

    @cached_property
    def binned_columns(self) -> set[str]:
        """The columns of numbers that `groups` cuts into ranges."""
        return self._group_columns("bins") | self._group_columns("quantiles")

    @cached_property
    def periods(self) -> dict[tuple[str, ...], list[Group]]:
        """The groupings by time alone, each with its periods in order."""
        dated = self._group_columns("every")
        return {
            by: sorted((each for each in groups if each[by[0]]), key=lambda each: each[by[0]] or "")
            for by, groups in self.groupings.items()
            if len(by) == 1 and by[0] in dated
        }

    def reference(self, model: str, by: tuple[str, ...]) -> Group:
        """The group that a grouping's others are compared with."""
        stored = self._references.get((model, by))
        return stored or max(self.groupings[by], key=lambda group: self.group_size(model, group))

    @cached_property
    def _references(self) -> dict[Any, Group]:
        return {(row["model"], tuple(row["group"])): row["reference"] for row in self.results.disparities}

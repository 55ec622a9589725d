"""Results, indexed for the questions that the findings and the documents ask."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from math import inf
from operator import itemgetter
from typing import Any, Generic, TypeVar

import numpy as np

from cmreport.results import ResultsRecord
from cmreport.results.metric_info import catalogue_of
from cmreport.results.plots import Curve, OperatingPoint
from cmreport.results.rows import BLOCKING, Comparison, GateRow, Group, MetricRow, PairRow
from cmreport.stats.base import Counts, MetricContext
from cmreport.stats.metrics.declaration import Metric
from cmreport.tasks import task_of

CellCounts = Mapping[tuple[str, str | None], float]


Row = TypeVar("Row", MetricRow, Comparison)


def shown_metrics(results: ResultsRecord) -> list[str]:
    """The headline metrics. The verdict rests on the primary one, so it is added if `metrics` omits it."""
    primary = results.primary_metric
    return (
        results.headline if primary is None or primary in results.headline else [primary, *results.headline]
    )


def _hashable(group: Group | None) -> Any:
    return group and tuple(group.items())


class _Lookup(Generic[Row]):
    """Finds a row by some fields, its class and its group. It indexes only what it is asked for."""

    def __init__(self, rows: Iterable[Row], *fields: str) -> None:
        self._rows: dict[Any, list[Row]] = defaultdict(list)
        self._placed: dict[Any, dict[Any, Row]] = {}
        subject_of = itemgetter(*fields)
        for row in rows:
            self._rows[subject_of(row)].append(row)

    def get(self, subject: tuple[str, ...], label: str | None, group: Group | None) -> Row | None:
        if subject not in self._placed:
            self._placed[subject] = {
                (row["class"], _hashable(row["group"])): row for row in self._rows[subject]
            }
        return self._placed[subject].get((label, _hashable(group)))


class ResultsIndex:
    def __init__(self, results: ResultsRecord) -> None:
        self.results = results
        self.models = {model["name"]: model for model in results.models}
        self.task = task_of(results.task, results.lacks)
        self.catalogue = catalogue_of(results.metric_info, self.task.renamed)
        self.primary = self.catalogue[results.primary_metric or "selection_rate"]
        self.headline = [self.catalogue[key] for key in shown_metrics(results)]
        self.recalls = self.task.recalls(results.classes, results.positive)
        self.findings = results.findings or []
        has_sampling_weights = results.config.get("weight", {}).get("kind") == "sampling"
        self.is_estimated = any(each["code"] == "estimated_from_labels" for each in results.notices)
        self.is_weighted = (
            has_sampling_weights or self.is_estimated or "sizes" in results.config.get("strata", {})
        )

    @cached_property
    def _metrics(self) -> _Lookup[MetricRow]:
        return _Lookup(self.results.metrics, "model", "metric")

    def metric(
        self, model: str, key: str, label: str | None = None, group: Group | None = None
    ) -> MetricRow | None:
        return self._metrics.get((model, key), label, group)

    def value(
        self, model: str, key: str, label: str | None = None, group: Group | None = None
    ) -> float | None:
        row = self.metric(model, key, label, group)
        return None if row is None else row["value"]

    @cached_property
    def _comparisons(self) -> _Lookup[Comparison]:
        return _Lookup(self.results.comparisons, "baseline", "model", "metric")

    def comparison(
        self, pair: Mapping[str, Any], key: str, label: str | None = None, group: Group | None = None
    ) -> Comparison | None:
        """The pair's row, mirrored if it was stored the other way round."""
        if row := self._comparisons.get((pair["baseline"], pair["model"], key), label, group):
            return row
        row = self._comparisons.get((pair["model"], pair["baseline"], key), label, group)
        return row and _mirrored(row)

    @cached_property
    def against_baseline(self) -> dict[str, PairRow]:
        """Each other model's pair with the baseline, whichever of the two the config lists first."""
        baseline, pairs = self.results.baseline, {}
        for pair in self.results.pairs:
            if pair["baseline"] == baseline:
                pairs[pair["model"]] = pair
            elif pair["model"] == baseline:
                swapped = {
                    "model": pair["baseline"],
                    "baseline": baseline,
                    "fixed": pair["broken"],
                    "broken": pair["fixed"],
                }
                pairs[pair["baseline"]] = {**pair, **swapped}  # type: ignore[typeddict-item]
        return pairs

    @cached_property
    def _cells(self) -> dict[tuple[str, str | None], dict[tuple[str, str | None], float]]:
        cells: dict[Any, Any] = {}
        for row in self.results.cells:
            if row["group"] is None:
                table = cells.setdefault((row["model"], row["class"]), {})
                table[row["truth"], row["prediction"]] = row["count"]
        return cells

    def cells(self, model: str, label: str | None = None) -> CellCounts:
        return self._cells[model, label]

    @cached_property
    def _answers(self) -> dict[tuple[str, str], dict[str | None, float]]:
        answers: dict[Any, Any] = {}
        for model in self.models:
            for (truth, answer), count in self.cells(model).items():
                answers.setdefault((model, truth), {})[answer] = count
        return answers

    def answer_shares(self, model: str, truth: str) -> dict[str | None, float]:
        """One row of a multiclass matrix, as shares."""
        counts = self._answers.get((model, truth), {})
        total = sum(counts.values())
        return {answer: count / total for answer, count in counts.items()}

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
        is_clustered = "cluster" in self.results.config or any(
            each["code"] == "repeated_ids" for each in self.results.notices
        )
        return self.counts_cases(model) and not (is_clustered or "sentences" in self.models[model])

    def class_sizes(self, model: str) -> Counter[str]:
        rows = {label: self.metric(model, *place) for label, place in self.recalls.items()}
        return Counter(
            {
                label: row["denominator"]
                for label, row in rows.items()
                if row and row["denominator"] is not None
            }
        )

    def cases_by_class(self, model: str) -> dict[str, float]:
        """As `class_sizes`, but a case that was answered several times counts once."""
        return {label: size / self.repeats(model) for label, size in self.class_sizes(model).items()}

    def counts(self, model: str, label: str | None = None) -> Counts:
        """The 2×2 table of a binary task, or of one class against the rest."""
        rows = (self.metric(model, key, label) for key in ("specificity", "fpr", "fnr", "sensitivity"))
        tn, fp, fn, tp = (np.asarray(row["numerator"], float)[()] for row in rows if row)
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

    @cached_property
    def groupings(self) -> dict[tuple[str, ...], list[Group]]:
        found: dict[tuple[str, ...], dict[Any, Group]] = {}
        for size in self.results.groups:
            found.setdefault(tuple(size["group"]), {})[_hashable(size["group"])] = size["group"]
        return {by: list(groups.values()) for by, groups in found.items()}

    def has_missing_answers(self, model: str) -> bool:
        return any(
            each["code"] == "missing_as_wrong" and each["values"]["model"] == model
            for each in self.results.notices
        )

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
    def gates_of_first_blocked(self) -> list[GateRow]:
        """The judged gates of the model that fails first, with those that concern the whole run."""
        judged = [gate for gate in self.gates_failures_first if gate["status"] != "skipped"]
        model = judged[0]["model"]
        return [gate for gate in judged if model is None or gate["model"] in (model, None)]

    def verdict_of(self, model: str) -> str | None:
        """On the primary metric against the baseline. None if there was no test."""
        row = self.comparison(self.against_baseline[model], self.primary.key)
        return row["verdict"] if row and row["p_value"] is not None else None

    def counts_at(self, point: OperatingPoint) -> Counts:
        tn, fp, fn, tp = np.array([point["tn"], point["fp"], point["fn"], point["tp"]], float)
        return Counts(tn, fp, fn, tp, self.context)

    @cached_property
    def _curves(self) -> dict[Any, Curve]:
        return {(curve["model"], curve["kind"], curve["class"]): curve for curve in self.results.curves}

    def curve(self, model: str, kind: str, label: str | None = None) -> Curve | None:
        return self._curves.get((model, kind, label))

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

    def compared_values(self, row: Comparison) -> tuple[float, float] | None:
        """The baseline's value and the model's, on the very cases that the difference is about."""
        if "shared_values" in row:
            return row["shared_values"][0], row["shared_values"][1]
        place = row["metric"], row["class"], row["group"]
        before, after = self.value(row["baseline"], *place), self.value(row["model"], *place)
        if before is not None and after is not None and abs(after - before - row["difference"]) < 1e-9:
            return before, after
        # Older results lack the values on shared cases. They follow if one model has no other cases.
        names = {row["model"], row["baseline"]}
        shared = next(
            pair["shared"] for pair in self.results.pairs if {pair["model"], pair["baseline"]} == names
        )
        if before is not None and self.models[row["baseline"]]["cases"] == shared:
            return before, before + row["difference"]
        if after is not None and self.models[row["model"]]["cases"] == shared:
            return after - row["difference"], after
        return None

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

    @cached_property
    def group_sizes(self) -> dict[Any, int]:
        """By the model's name followed by the group's items."""
        return {(size["model"], *size["group"].items()): size["cases"] for size in self.results.groups}

    def reference(self, model: str, by: tuple[str, ...]) -> Group:
        """The group that a grouping's others are compared with."""
        return self._references.get((model, by)) or max(
            self.groupings[by], key=lambda group: self.group_sizes.get((model, *group.items()), 0)
        )

    @cached_property
    def _references(self) -> dict[Any, Group]:
        return {(row["model"], tuple(row["group"])): row["reference"] for row in self.results.disparities}


def _mirrored(row: Comparison) -> Comparison:
    opposite: dict[Any, Any] = {"better": "worse", "worse": "better"}
    mirrored: Comparison = {
        **row,
        "model": row["baseline"],
        "baseline": row["model"],
        "difference": 0.0 - row["difference"],
        "low": None if row["high"] is None else 0.0 - row["high"],
        "high": None if row["low"] is None else 0.0 - row["low"],
        "verdict": opposite.get(row["verdict"], row["verdict"]),
        "fixed": row["broken"],
        "broken": row["fixed"],
    }
    if "shared_values" in row:
        mirrored["shared_values"] = row["shared_values"][::-1]
    return mirrored

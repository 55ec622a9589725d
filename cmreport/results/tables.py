"""Finds the rows of Results' tables. Each table is indexed when it is first asked for."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from operator import itemgetter
from typing import Any, Generic, TypeVar

from cmreport.results import ResultsRecord
from cmreport.results.plots import Curve, OperatingPoint, Sweep
from cmreport.results.rows import Comparison, Group, MetricRow, PairRow

CellCounts = Mapping[tuple[str, str | None], float]
"""A confusion matrix, by truth and answer."""
Row = TypeVar("Row", MetricRow, Comparison)
Heading = TypeVar("Heading")
Item = TypeVar("Item")


def grouped(pairs: Iterable[tuple[Heading, Item]]) -> dict[Heading, list[Item]]:
    """The items of each key, in their order."""
    groups: dict[Heading, list[Item]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups


def summed(pairs: Iterable[tuple[Heading, float]]) -> Counter[Heading]:
    """The total of each key. Weights make fractions, which a Counter holds although its type says int."""
    totals: Any = Counter()
    for key, amount in pairs:
        totals[key] += amount
    return totals


def _hashable(group: Group | None) -> Any:
    return group and tuple(group.items())


class _Lookup(Generic[Row]):
    """Finds a row by some fields, its class and its group. It indexes only what it is asked for."""

    def __init__(self, rows: list[Row], *fields: str) -> None:
        self._rows: dict[Any, list[Row]] = grouped(zip(map(itemgetter(*fields), rows), rows, strict=True))
        self._placed: dict[Any, dict[Any, Row]] = {}

    def get(self, subject: tuple[str, ...], label: str | None, group: Group | None) -> Row | None:
        if subject not in self._placed:
            rows = self._rows.get(subject, [])
            self._placed[subject] = {(row["class"], _hashable(row["group"])): row for row in rows}
        return self._placed[subject].get((label, _hashable(group)))


class ResultsTables:
    def __init__(self, results: ResultsRecord) -> None:
        self.results = results
        self.models = {model["name"]: model for model in results.models}
        self.findings = results.findings or []

    def findings_of(self, *codes: str) -> list[dict[str, Any]]:
        """The values of each finding that has one of these codes."""
        return [each["values"] for each in self.findings if each["code"] in codes]

    def notices_of(self, code: str) -> list[dict[str, Any]]:
        return [each["values"] for each in self.results.notices if each["code"] == code]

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

    @cached_property
    def against_baseline(self) -> dict[str, PairRow]:
        """Each other model's pair with the baseline, whichever of the two the config lists first."""
        baseline = self.results.baseline
        pairs = (_swapped(pair) if pair["model"] == baseline else pair for pair in self.results.pairs)
        return {pair["model"]: pair for pair in pairs if pair["baseline"] == baseline}

    def versus_baseline(
        self, model: str | None, key: str, label: str | None = None, group: Group | None = None
    ) -> Comparison | None:
        """The model's comparison with the report's baseline. None for the baseline itself."""
        pair = self.against_baseline.get(model or "")
        return self.comparison(pair, key, label, group) if pair else None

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

    def errors(self, model: str, label: str | None = None) -> CellCounts:
        """The cells off the diagonal."""
        return {cell: count for cell, count in self.cells(model, label).items() if cell[0] != cell[1]}

    def errors_by_offset(self, model: str) -> Counter[float]:
        """Among ordered classes: the errors at each distance of the answer above the truth."""
        places = self.results.positions or {}
        return summed(
            (round(places[answer] - places[truth], 9), count)
            for (truth, answer), count in self.errors(model).items()
            if answer is not None
        )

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

    @cached_property
    def _curves(self) -> dict[Any, Curve]:
        return {(curve["model"], curve["kind"], curve["class"]): curve for curve in self.results.curves}

    def curve(self, model: str, kind: str, label: str | None = None) -> Curve | None:
        return self._curves.get((model, kind, label))

    def curves_of(self, models: Iterable[str], kind: str, label: str | None = None) -> dict[str, Curve]:
        """By model, for those that have one."""
        return {name: curve for name in models if (curve := self.curve(name, kind, label))}

    @cached_property
    def sweeps(self) -> dict[str, Sweep]:
        return {sweep["model"]: sweep for sweep in self.results.sweeps}

    def operating_points(self, model: str) -> list[OperatingPoint]:
        return [point for point in self.results.operating_points if point["model"] == model]

    @cached_property
    def groupings(self) -> dict[tuple[str, ...], list[Group]]:
        """The groups of each set of columns."""
        distinct = {_hashable(size["group"]): size["group"] for size in self.results.groups}
        return grouped((tuple(group), group) for group in distinct.values())

    @cached_property
    def _group_sizes(self) -> dict[Any, int]:
        return {(size["model"], _hashable(size["group"])): size["cases"] for size in self.results.groups}

    def group_size(self, model: str, group: Group) -> int:
        return self._group_sizes.get((model, _hashable(group)), 0)


def _swapped(row: Any) -> Any:
    """A pair or a comparison with its two models exchanged."""
    exchanged = {"model": "baseline", "baseline": "model", "fixed": "broken", "broken": "fixed"}
    return {key: row[exchanged.get(key, key)] for key in row}


def _mirrored(row: Comparison) -> Comparison:
    opposite: dict[Any, Any] = {"better": "worse", "worse": "better"}
    mirrored: Comparison = _swapped(row)
    mirrored["difference"] = 0.0 - row["difference"]
    mirrored["low"] = None if row["high"] is None else 0.0 - row["high"]
    mirrored["high"] = None if row["low"] is None else 0.0 - row["low"]
    mirrored["verdict"] = opposite.get(row["verdict"], row["verdict"])
    if "shared_values" in row:
        mirrored["shared_values"] = row["shared_values"][::-1]
    return mirrored

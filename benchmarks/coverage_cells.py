"""The cells of the simulation, and how one is run."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from math import isnan
from typing import Any

import coverage_populations as populations
import numpy as np
from coverage_populations import MIDDLING, NEAR_PERFECT, Population

from cmreport.stats import engine
from cmreport.stats.base import Estimate
from cmreport.stats.metrics.registry import metric_of
from cmreport.stats.pair import Pair
from cmreport.stats.repeats.means import Series
from cmreport.stats.repeats.series import measure_series
from cmreport.stats.sample import Sample
from cmreport.stats.uncertainty.gaps import Spread, gap_bounds

LEVEL = 0.95
SIZES = (30, 100, 1000)
QUALITIES = (MIDDLING, NEAR_PERFECT)

Outcomes = Iterator[tuple[str, str, bool]]
"""For each interval or test that was given: the kind of result, the metric, and whether it held or fired."""


@dataclass(frozen=True)
class Cell:
    table: str
    row: str
    cases: int

    @property
    def name(self) -> str:
        return f"{self.table}, {self.row}, {self.cases}"

    def outcomes(self, rng: np.random.Generator, samples: int) -> Outcomes:
        raise NotImplementedError

    def run(self, samples: int) -> dict[str, dict[str, list[int]]]:
        """By kind and metric, how many held or fired, and how many were given."""
        counts: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(lambda: [0, 0]))
        rng = np.random.default_rng(zlib.crc32(self.name.encode()))
        for kind, key, happened in self.outcomes(rng, samples):
            counts[kind][key][0] += bool(happened)
            counts[kind][key][1] += 1
        return counts


class Statistics:
    """The product's engine. Results that depend on a small table of counts alone are worked out once."""

    def __init__(self, keys: str) -> None:
        metrics = [metric_of(key) for key in keys.split()]
        self._of_counts = [metric for metric in metrics if not metric.uses_scores]
        self._of_scores = [metric for metric in metrics if metric.uses_scores]
        self._known: dict[bytes, dict[Any, Any]] = {}

    def measure(self, sample: Sample) -> dict[str, Estimate]:
        def step(metrics: Any, by_class: bool = True) -> Any:
            return measure_series(Series([""], [sample]), metrics, by_class).found

        return self._run(step, [sample], paired=True)

    def compare(self, pair: Pair) -> dict[str, Any]:
        return self._run(partial(engine.compare, pair), [pair.baseline, pair.model], pair.paired)

    def _run(self, step: Callable[..., Any], samples: list[Sample], paired: bool) -> dict[str, Any]:
        design, context = samples[0].design, samples[0].context
        if paired and context.shape == "binary" and design.weight is None and design.cluster is None:
            columns = [samples[0].truth, *(sample.prediction for sample in samples)]
            table = np.bincount(np.ravel_multi_index(columns, [2] * len(columns))).tobytes()
            table += bytes(len(columns))
            if table not in self._known:
                self._known[table] = step(self._of_counts)
            found = self._known[table] | step(self._of_scores)
        else:
            found = step(self._of_counts + self._of_scores, by_class=False)
        return {key: result for (key, _), result in found.items()}


@dataclass(frozen=True)
class ModelCell(Cell):
    """Coverage of one model's intervals, and verdicts between two equally good models."""

    population: Callable[[], Population]
    measured: str
    compared: str
    paired: bool = True

    def outcomes(self, rng: np.random.Generator, samples: int) -> Outcomes:
        population = self.population()
        measured, compared = Statistics(self.measured), Statistics(self.compared)
        true = measured.measure(population.whole())
        for _ in range(samples):
            baseline, model = population.draw(rng, self.cases)
            for key, estimate in measured.measure(baseline).items():
                if not isnan(estimate.low):
                    yield "coverage", key, estimate.low <= true[key].value <= estimate.high
            if not self.paired:
                model = population.draw(rng, self.cases)[1]
            for key, difference in compared.compare(Pair(baseline, model, 0.0, self.paired)).items():
                if not isnan(difference.p_value):
                    yield "verdicts", key, difference.p_value < 1 - LEVEL


@dataclass(frozen=True)
class GapCell(Cell):
    """Coverage of the widest gap. `cases` is each group's size."""

    qualities: tuple[str, ...]
    measured: str

    def outcomes(self, rng: np.random.Generator, samples: int) -> Outcomes:
        of_quality = {quality: populations.binary(0.5, quality) for quality in set(self.qualities)}
        statistics = Statistics(self.measured)
        true = [statistics.measure(population.whole()) for population in of_quality.values()]
        true_gap = {key: np.ptp([each[key].value for each in true]) for key in true[0]}
        for _ in range(samples):
            groups = [
                statistics.measure(of_quality[quality].draw(rng, self.cases)[0]) for quality in self.qualities
            ]
            for key, gap in true_gap.items():
                spread = Spread.of(*np.array([group[key][:3] for group in groups]).T)
                low, high, *_ = gap_bounds(spread, LEVEL)
                if not isnan(low):
                    yield "coverage", key, low <= gap <= high


def _binary_cells() -> Iterator[Cell]:
    measured = (
        "accuracy sensitivity specificity precision f1 mcc kappa balanced_accuracy lr_positive dor "
        "auc average_precision brier log_loss calibration_slope calibration_intercept"
    )
    compared = "accuracy sensitivity precision f1 mcc auc average_precision brier log_loss"
    for quality, prevalence, cases in product(QUALITIES, (0.5, 0.05), SIZES):
        population = partial(populations.binary, prevalence, quality)
        cell = ModelCell(
            "binary", f"{quality}, prevalence {prevalence}", cases, population, measured, compared
        )
        yield cell
        if cases == 100:
            yield replace(cell, table="unpaired", measured="", paired=False)


def _multiclass_cells() -> Iterator[Cell]:
    for quality, classes, cases in product(QUALITIES, (3, 10, 100), SIZES):
        measured = "accuracy macro_f1 weighted_f1 balanced_accuracy mcc brier log_loss"
        compared = "accuracy macro_f1 mcc log_loss"
        if classes < 100:
            measured += " macro_auc macro_average_precision micro_auc"
            compared += " macro_auc macro_average_precision"
        elif cases < 1000:
            compared = ""
        population = partial(populations.multiclass, classes, quality)
        yield ModelCell("multiclass", f"{quality}, {classes} classes", cases, population, measured, compared)


def _multilabel_cells() -> Iterator[Cell]:
    measured = "subset_accuracy hamming_loss micro_f1 macro_f1 weighted_f1 macro_auc brier"
    compared = "subset_accuracy micro_f1 macro_f1 macro_auc"
    for quality, (labels, cases) in product(QUALITIES, [(6, 30), (6, 100), (6, 1000), (30, 100)]):
        population = partial(populations.multilabel, labels, quality)
        tested = compared if labels == 6 and cases < 1000 else ""
        yield ModelCell("multilabel", f"{quality}, {labels} labels", cases, population, measured, tested)


def _design_cells() -> Iterator[Cell]:
    measured = "accuracy sensitivity f1 mcc auc average_precision brier"
    compared = "accuracy mcc auc brier"

    def weighted(quality: str, follow_errors: bool) -> Population:
        return populations.with_weights(populations.binary(0.5, quality), follow_errors)

    for quality, cases in product(QUALITIES, SIZES):
        designs = {
            "weights": partial(weighted, quality, False),
            "clusters": partial(populations.binary, 0.5, quality, clustered=True),
        }
        if cases == 1000:
            designs["weights that follow errors"] = partial(weighted, quality, True)
        for design, population in designs.items():
            yield ModelCell("design", f"{design}, {quality}", cases, population, measured, compared)
    three_classes = {
        "weights": lambda: populations.with_weights(populations.multiclass(3, MIDDLING)),
        "clusters": lambda: populations.multiclass(3, MIDDLING, clustered=True),
    }
    for design, population in three_classes.items():
        yield ModelCell("design", f"{design}, 3 classes", 100, population, "accuracy mcc", "accuracy mcc")


def _gap_cells() -> Iterator[Cell]:
    for groups, cases in product((2, 5, 20), (30, 100)):
        measured = "accuracy sensitivity" if groups == 20 else "accuracy sensitivity mcc auc"
        yield GapCell("gaps", f"{groups} equal groups", cases, (MIDDLING,) * groups, measured)
        half_better = (MIDDLING, NEAR_PERFECT) * groups
        yield GapCell("gaps", f"{groups} groups of two qualities", cases, half_better[:groups], measured)


def _strata_cells() -> Iterator[Cell]:
    measured = "accuracy sensitivity specificity precision npv prevalence f1 mcc auc average_precision brier"
    compared = "accuracy sensitivity f1 auc average_precision brier"

    def stratified(base: Callable[[], Population], by: str, declared: bool) -> Population:
        return populations.with_strata(base(), by, declared)

    screening, common = partial(populations.screening, 0.02, 0.7), partial(populations.binary, 0.05, MIDDLING)
    designs = [("prediction", screening), ("score", screening), ("truth", common), ("site", common)]
    for (by, base), declared, cases in product(designs, (True, False), (200, 1000, 4000)):
        table = "strata" if declared else "strata as plain weights"
        yield ModelCell(table, f"by {by}", cases, partial(stratified, base, by, declared), measured, compared)

    def rare_classes() -> Population:
        return populations.multiclass(4, NEAR_PERFECT, shares=np.array([0.02, 0.03, 0.3, 0.65]))

    measured = "accuracy macro_f1 balanced_accuracy macro_precision kappa"
    for declared, cases in product((True, False), (200, 1000)):
        table = "strata" if declared else "strata as plain weights"
        population = partial(stratified, rare_classes, "prediction", declared)
        yield ModelCell(table, "4 classes, by prediction", cases, population, measured, "accuracy macro_f1")


def _unequal_cluster_cells() -> Iterator[Cell]:
    """`cases` is the number of clusters."""
    measured, compared = "accuracy sensitivity f1 mcc auc average_precision brier", "accuracy mcc auc brier"
    for shared, clusters in product((0.1, 0.3), (30, 100)):
        population = partial(populations.unequal_clusters, 1.5, shared)
        row = f"log-normal sizes, {shared:.0%} of noise shared"
        yield ModelCell("unequal clusters", row, clusters, population, measured, compared)


def _bootstrap_cells() -> Iterator[Cell]:
    def resampled(base: Callable[[], Population]) -> Population:
        return populations.with_bootstrap(base())

    keys = "accuracy sensitivity mcc auc brier"
    for quality, cases in product(QUALITIES, (100, 1000)):
        population = partial(resampled, partial(populations.binary, 0.5, quality))
        yield ModelCell("bootstrap", quality, cases, population, keys, keys)


def _ranking_cells() -> Iterator[Cell]:
    keys = (
        "gini ks f_beta(1.5) sensitivity_at_specificity(0.9) specificity_at_sensitivity(0.9) "
        "partial_auc(0.75) precision_at_top(0.1) gain(0.1) lift(0.1)"
    )
    for quality, prevalence, cases in product(QUALITIES, (0.5, 0.05), (100, 1000)):
        population = partial(populations.binary, prevalence, quality)
        yield ModelCell("ranking", f"{quality}, prevalence {prevalence}", cases, population, keys, keys)


def _class_relation_cells() -> Iterator[Cell]:
    compared = "kappa_linear kappa_quadratic mae within_one parent_accuracy parent_macro_f1"
    for quality, cases in product(QUALITIES, SIZES):
        population = partial(populations.graded, 5, quality)
        keys = f"{compared} mean_error"
        yield ModelCell("order and parents", f"{quality}, 5 grades", cases, population, keys, keys)
        keys = "coverage answered_accuracy top_k_accuracy(2)"
        yield ModelCell("abstention", quality, cases, partial(populations.abstaining, quality), keys, keys)


CELLS = [
    *_binary_cells(),
    *_design_cells(),
    *_strata_cells(),
    *_unequal_cluster_cells(),
    *_bootstrap_cells(),
    *_gap_cells(),
    *_multilabel_cells(),
    *_multiclass_cells(),
    *_ranking_cells(),
    *_class_relation_cells(),
]

"""Large seeded populations with two equally good models, from which the simulation draws its samples.

A population is finite and sampled with replacement, so its own metrics are the exact true values. Each
case occurs twice, with the two models' answers exchanged, so every true difference is exactly 0.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from cmreport.stats.base import MISSING, Array, MetricContext
from cmreport.stats.design import Design
from cmreport.stats.sample import Sample
from cmreport.stats.shapes import make_sample

MIDDLING, NEAR_PERFECT = "middling", "near-perfect"
SENSITIVITY_AND_SPECIFICITY = {MIDDLING: (0.8, 0.85), NEAR_PERFECT: (0.98, 0.995)}
MULTICLASS_ACCURACY = {MIDDLING: 0.75, NEAR_PERFECT: 0.98}
ROWS_PER_CLUSTER = 5


@dataclass(frozen=True)
class Population:
    context: MetricContext
    truth: Array
    predictions: tuple[Array, Array]
    scores: tuple[Array, Array]
    cluster_size: int = 1
    """This many neighbouring rows are sampled together."""
    weight: Array | None = None
    """A case is sampled with a chance inversely proportional to this."""
    chances: Array | None = None
    """Those chances, accumulated."""
    strata: tuple[Array, ...] = ()
    """The rows of each stratum. A sample takes equally many from each."""
    strata_are_declared: bool = True
    """Otherwise only their weights are."""
    size_spread: float = 0.0
    """If not 0, a cluster's size is log-normal with this σ, and its rows are drawn from such neighbours."""

    def whole(self) -> Sample:
        return self._sample(np.arange(len(self.truth)), 0, Design(len(self.truth)))

    def draw(self, rng: np.random.Generator, cases: int) -> tuple[Sample, Sample]:
        """Both models on the same random cases."""
        draw_rows = self._by_strata if self.strata else self._unequal if self.size_spread else self._by_chance
        rows, design = draw_rows(rng, cases)
        return self._sample(rows, 0, design), self._sample(rows, 1, design)

    def _by_strata(self, rng: np.random.Generator, cases: int) -> tuple[Array, Design]:
        each = cases // len(self.strata)
        rows = np.concatenate([rng.choice(members, each) for members in self.strata])
        weight = np.repeat([len(members) / each for members in self.strata], each)
        stratum = np.arange(len(rows)) // each if self.strata_are_declared else None
        return rows, Design(len(rows), weight=weight, stratum=stratum)

    def _unequal(self, rng: np.random.Generator, clusters: int) -> tuple[Array, Design]:
        sizes = np.ceil(rng.lognormal(1.5, self.size_spread, clusters)).astype(int)
        first = rng.integers(len(self.truth) // self.cluster_size, size=clusters) * self.cluster_size
        rows = first.repeat(sizes) + rng.integers(self.cluster_size, size=sizes.sum())
        return rows, Design(len(rows), cluster=np.arange(clusters).repeat(sizes))

    def _by_chance(self, rng: np.random.Generator, cases: int) -> tuple[Array, Design]:
        size = self.cluster_size
        if self.chances is None:
            units = rng.integers(len(self.truth) // size, size=cases // size)
        else:
            units = self.chances.searchsorted(rng.random(cases) * self.chances[-1])
        rows = (units[:, None] * size + np.arange(size)).ravel()
        design = Design(
            len(rows),
            weight=None if self.weight is None else self.weight[rows],
            cluster=None if size == 1 else np.arange(len(rows)) // size,
        )
        return rows, design

    def _sample(self, rows: Array, model: int, design: Design) -> Sample:
        scores = self.scores[model][rows].astype(float)
        truth, prediction = self.truth[rows], self.predictions[model][rows]
        columns = {"truth": truth, "prediction": prediction} | ({} if scores is None else {"scores": scores})
        return make_sample(columns, "probability", design, self.context)


def _noise(rng: np.random.Generator, shape: tuple[int, ...], cluster_size: int = 1) -> Array:
    """Standard normal noise for two models. They share half of it, and so do a cluster's rows."""

    def for_both(rows: int) -> Array:
        own, shared = rng.standard_normal((2, rows, *shape[1:])), rng.standard_normal((rows, *shape[1:]))
        return (own + shared) / np.sqrt(2)

    noise = for_both(shape[0])
    if cluster_size == 1:
        return noise
    return (noise + for_both(shape[0] // cluster_size).repeat(cluster_size, axis=1)) / np.sqrt(2)


def _mirrored(context: MetricContext, truth: Array, predictions: Array, scores: Array) -> Population:
    def both_ways(columns: Array) -> tuple[Array, Array]:
        return np.concatenate(columns), np.concatenate(columns[::-1])

    return Population(
        context, np.concatenate([truth, truth]), both_ways(predictions), both_ways(scores.astype(np.float32))
    )


def _detect(truth: Array, noise: Array, prevalence: Array | float, quality: str) -> tuple[Array, Array]:
    """Answers at the quality's sensitivity and specificity, and calibrated probabilities."""
    sensitivity, specificity = SENSITIVITY_AND_SPECIFICITY[quality]
    cut = special.ndtri(specificity)
    distance = cut + special.ndtri(sensitivity)
    evidence = distance * truth + noise
    return evidence >= cut, special.expit(distance * (evidence - distance / 2) + special.logit(prevalence))


def binary(prevalence: float, quality: str, clustered: bool = False) -> Population:
    """A cluster's rows have one truth, as one patient's images do."""
    rng, cases, size = np.random.default_rng(1), 200_000, ROWS_PER_CLUSTER if clustered else 1
    truth = np.arange(cases) < prevalence * cases
    answers = _detect(truth, _noise(rng, (cases,), size), prevalence, quality)
    return replace(_mirrored(MetricContext(), truth, *answers), cluster_size=size)


def multiclass(
    classes: int, quality: str, clustered: bool = False, shares: Array | None = None
) -> Population:
    """Without `shares`, the commonest class is three times the size of the rarest."""
    rng, cases, size = np.random.default_rng(2), 50_000, ROWS_PER_CLUSTER if clustered else 1
    shares = np.linspace(1, 3, classes) / (2 * classes) if shares is None else shares
    truth = rng.choice(classes, cases // size, p=shares).repeat(size)
    is_class = truth[:, None] == np.arange(classes)
    noise = _noise(rng, (cases, classes), size)
    lead_needed = np.where(is_class, -np.inf, noise[0]).max(axis=1) - noise[0][is_class]
    distance = np.quantile(lead_needed, MULTICLASS_ACCURACY[quality])
    scores = special.softmax(distance * (distance * is_class + noise) + np.log(shares), axis=2)
    context = MetricContext("multiclass", tuple(f"{code:03}" for code in range(classes)))
    return replace(_mirrored(context, truth, scores.argmax(axis=2), scores), cluster_size=size)


def multilabel(labels: int, quality: str) -> Population:
    """Prevalence falls from 0.4 to 0.05. A case's labels go together, and so do its errors."""
    rng, cases = np.random.default_rng(3), 50_000
    prevalence = np.geomspace(0.4, 0.05, labels)
    tendency = (rng.standard_normal((cases, labels)) + rng.standard_normal((cases, 1))) / np.sqrt(2)
    truth = tendency < special.ndtri(prevalence)
    noise = np.sqrt(0.7) * _noise(rng, (cases, labels)) + np.sqrt(0.3) * _noise(rng, (cases, 1))
    context = MetricContext("multilabel", tuple(f"{code:03}" for code in range(labels)))
    return _mirrored(context, truth, *_detect(truth, noise, prevalence, quality))


def with_weights(population: Population, follow_errors: bool = False) -> Population:
    """Log-normal sampling weights. If they follow errors, a case that a model misses weighs twice as much."""
    weight = np.random.default_rng(4).lognormal(0, 0.6, len(population.truth))
    if follow_errors:
        first, second = population.predictions
        weight *= 1 + ((first != population.truth) | (second != population.truth))
    return replace(population, weight=weight, chances=np.cumsum(1 / weight))


def with_strata(population: Population, by: str, declared: bool = True) -> Population:
    """Strata by the first model's `prediction` or `score` (four bands), the `truth` or a random `site`."""
    scores = population.scores[0]
    stratum = {
        "prediction": lambda: population.predictions[0],
        "truth": lambda: population.truth,
        "score": lambda: np.quantile(scores, [0.7, 0.9, 0.97]).searchsorted(scores),
        "site": lambda: np.random.default_rng(5).choice(4, len(scores), p=[0.7, 0.2, 0.07, 0.03]),
    }[by]()
    strata = tuple(np.flatnonzero(stratum == each) for each in np.unique(stratum))
    return replace(population, strata=strata, strata_are_declared=declared)


def screening(prevalence: float, sensitivity: float) -> Population:
    """A model that flags few negatives, as in fraud review: the unflagged are many, and hold the misses."""
    rng, cases = np.random.default_rng(6), 200_000
    truth, cut = np.arange(cases) < prevalence * cases, special.ndtri(0.994)
    distance = cut + special.ndtri(sensitivity)
    evidence = distance * truth + _noise(rng, (cases,))
    scores = special.expit(distance * (evidence - distance / 2) + special.logit(prevalence))
    return _mirrored(MetricContext(), truth, evidence >= cut, scores)


def unequal_clusters(spread: float, shared: float) -> Population:
    """Sites with both classes. A `shared` part of the noise is how well a model suits each site."""
    rng, sites, size = np.random.default_rng(7), 2000, 100
    truth = rng.random(sites * size) < 0.5
    of_site = _noise(rng, (sites,)).repeat(size, axis=1) * np.where(truth, 1, -1)
    noise = np.sqrt(shared) * of_site + np.sqrt(1 - shared) * _noise(rng, (sites * size,))
    population = _mirrored(MetricContext(), truth, *_detect(truth, noise, 0.5, MIDDLING))
    return replace(population, cluster_size=size, size_spread=spread)


def graded(grades: int, quality: str) -> Population:
    """Ordered classes under two parents. Most errors are of one grade, and a few are far."""
    rng, cases = np.random.default_rng(8), 100_000
    truth = rng.binomial(grades - 1, 0.4, cases)
    spread = {MIDDLING: 0.6, NEAR_PERFECT: 0.2}[quality] * np.where(rng.random(cases) < 0.05, 3, 1)
    answers = np.clip(np.round(truth + spread * _noise(rng, (cases,))), 0, grades - 1).astype(int)
    codes = range(grades)
    parents = tuple("low" if code < grades / 2 else "high" for code in codes)
    context = MetricContext("multiclass", tuple(map(str, codes)), positions=tuple(codes), parents=parents)
    return _mirrored(context, truth, answers, np.eye(grades)[answers])


def abstaining(quality: str) -> Population:
    """Three classes, and no answer for the fifth of the cases that a model is least sure of."""
    population = multiclass(3, quality)
    confidence = [each.max(axis=1) for each in population.scores]
    first, second = (
        np.where(sure < np.quantile(confidence[0], 0.2), MISSING, answers)
        for sure, answers in zip(confidence, population.predictions, strict=True)
    )
    return replace(population, predictions=(first, second))


def with_bootstrap(population: Population) -> Population:
    return replace(population, context=replace(population.context, resamples=500))

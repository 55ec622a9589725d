"""Large seeded populations with two equally good models, from which the simulation draws its samples.

A population is finite and sampled with replacement, so its own metrics are the exact true values. Each
case occurs twice, with the two models' answers exchanged, so every true difference is exactly 0.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from cmreport.stats.base import Array, Setting
from cmreport.stats.design import Design
from cmreport.stats.sample import Sample

MIDDLING, NEAR_PERFECT = "middling", "near-perfect"
SENSITIVITY_AND_SPECIFICITY = {MIDDLING: (0.8, 0.85), NEAR_PERFECT: (0.98, 0.995)}
MULTICLASS_ACCURACY = {MIDDLING: 0.75, NEAR_PERFECT: 0.98}
ROWS_PER_CLUSTER = 5


@dataclass(frozen=True)
class Population:
    setting: Setting
    truth: Array
    predictions: tuple[Array, Array]
    scores: tuple[Array, Array]
    cluster_size: int = 1
    """This many neighbouring rows are sampled together."""
    weight: Array | None = None
    """A case is sampled with a chance inversely proportional to this."""
    chances: Array | None = None
    """Those chances, accumulated."""

    def whole(self) -> Sample:
        return self._sample(np.arange(len(self.truth)), 0, Design(len(self.truth)))

    def draw(self, rng: np.random.Generator, cases: int) -> tuple[Sample, Sample]:
        """Both models on the same random cases."""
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
        return self._sample(rows, 0, design), self._sample(rows, 1, design)

    def _sample(self, rows: Array, model: int, design: Design) -> Sample:
        scores = self.scores[model][rows].astype(float)
        return Sample(
            self.truth[rows], self.predictions[model][rows], scores, "probability", design, self.setting
        )


def _noise(rng: np.random.Generator, shape: tuple[int, ...], cluster_size: int = 1) -> Array:
    """Standard normal noise for two models. They share half of it, and so do a cluster's rows."""

    def for_both(rows: int) -> Array:
        own, shared = rng.standard_normal((2, rows, *shape[1:])), rng.standard_normal((rows, *shape[1:]))
        return (own + shared) / np.sqrt(2)

    noise = for_both(shape[0])
    if cluster_size == 1:
        return noise
    return (noise + for_both(shape[0] // cluster_size).repeat(cluster_size, axis=1)) / np.sqrt(2)


def _mirrored(setting: Setting, truth: Array, predictions: Array, scores: Array) -> Population:
    def both_ways(columns: Array) -> tuple[Array, Array]:
        return np.concatenate(columns), np.concatenate(columns[::-1])

    return Population(
        setting, np.concatenate([truth, truth]), both_ways(predictions), both_ways(scores.astype(np.float32))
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
    return replace(_mirrored(Setting(), truth, *answers), cluster_size=size)


def multiclass(classes: int, quality: str, clustered: bool = False) -> Population:
    """The commonest class is three times the size of the rarest."""
    rng, cases, size = np.random.default_rng(2), 50_000, ROWS_PER_CLUSTER if clustered else 1
    shares = np.linspace(1, 3, classes) / (2 * classes)
    truth = rng.choice(classes, cases // size, p=shares).repeat(size)
    is_class = truth[:, None] == np.arange(classes)
    noise = _noise(rng, (cases, classes), size)
    lead_needed = np.where(is_class, -np.inf, noise[0]).max(axis=1) - noise[0][is_class]
    distance = np.quantile(lead_needed, MULTICLASS_ACCURACY[quality])
    scores = special.softmax(distance * (distance * is_class + noise) + np.log(shares), axis=2)
    setting = Setting("multiclass", tuple(f"{code:03}" for code in range(classes)))
    return replace(_mirrored(setting, truth, scores.argmax(axis=2), scores), cluster_size=size)


def multilabel(labels: int, quality: str) -> Population:
    """Prevalence falls from 0.4 to 0.05. A case's labels go together, and so do its errors."""
    rng, cases = np.random.default_rng(3), 50_000
    prevalence = np.geomspace(0.4, 0.05, labels)
    tendency = (rng.standard_normal((cases, labels)) + rng.standard_normal((cases, 1))) / np.sqrt(2)
    truth = tendency < special.ndtri(prevalence)
    noise = np.sqrt(0.7) * _noise(rng, (cases, labels)) + np.sqrt(0.3) * _noise(rng, (cases, 1))
    setting = Setting("multilabel", tuple(f"{code:03}" for code in range(labels)))
    return _mirrored(setting, truth, *_detect(truth, noise, prevalence, quality))


def with_weights(population: Population, follow_errors: bool = False) -> Population:
    """Log-normal sampling weights. If they follow errors, a case that a model misses weighs twice as much."""
    weight = np.random.default_rng(4).lognormal(0, 0.6, len(population.truth))
    if follow_errors:
        first, second = population.predictions
        weight *= 1 + ((first != population.truth) | (second != population.truth))
    return replace(population, weight=weight, chances=np.cumsum(1 / weight))

"""How far the cases of a slice differ from other cases with similar scores.

Errors gather wherever a model's inputs are near its boundary, and its scores already say so. A blind spot is
where the scores do not. Every p-value here is one-sided, and a logarithm.
"""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import log, sqrt
from typing import ClassVar, Literal, NamedTuple, Self, get_args

import numpy as np
from scipy import special

from cmreport.analysis.models.confidence import probabilities
from cmreport.analysis.models.measured import MeasuredModel
from cmreport.analysis.slices.evidence import POWER, TENTH, log_p_of_sum, refits_agree
from cmreport.analysis.slices.features import Feature
from cmreport.analysis.slices.score_strata import score_strata
from cmreport.cases import Cases
from cmreport.stats.base import Array, ratio
from cmreport.stats.design import Design

Excess = Literal["positives", "negatives", "errors"]
"""What a slice has too many of. Where the scores are mere noise, only the errors are too many."""
_EXCESSES: tuple[Excess, ...] = get_args(Excess)
_TILT_STEP = 1e-12


class _Centred(NamedTuple):
    """A value of each row, as its stratum's mean and its distance from that."""

    means: Array
    residuals: Array


@dataclass(frozen=True)
class Surprises:
    """The rows that have a score, in strata of similar scores. With repeats, each amount is their mean."""

    roughness: ClassVar[float] = 500
    """`rough_z` ignores the strata, and so is too low for a slice that goes with the score."""

    rows: Array
    """Places in the model's cases."""
    strata: Array
    positives: Array
    errors: Array
    stated: Array
    """The probability of a positive, by the model or, for raw scores, by the stratum."""
    design: Design
    refits: Sequence["Surprises"] = ()
    """Each repeat by itself, in strata of its own scores."""

    def take(self, flags: Array) -> Self:
        taken = {
            name: getattr(self, name)[flags] for name in ("rows", "strata", "positives", "errors", "stated")
        }
        refits = [each.take(flags) for each in self.refits]
        return replace(self, design=self.design.take(np.flatnonzero(flags)), refits=refits, **taken)

    def outcome(self, excess: Excess) -> Array:
        if excess == "negatives":
            return 1 - self.positives
        return self.errors if excess == "errors" else self.positives

    def _sums(self, values: Array, power: int) -> Array:
        return np.bincount(self.strata, self.design.weighted(values, power))

    @cached_property
    def _sizes(self) -> list[Array]:
        """Each stratum's cases, and its weight."""
        return [self._sums(np.ones(len(self.rows)), power) for power in (0, 1)]

    def _means(self, values: Array, power: int) -> Array:
        return np.nan_to_num(ratio(self._sums(values, power), self._sizes[power]))

    def _centred(self, values: Array, power: int) -> _Centred:
        means = self._means(values, power)[self.strata]
        return _Centred(means, values - means)

    @cached_property
    def _rates(self) -> dict[Excess, Array]:
        """In each stratum, without sampling weights."""
        return {excess: self._means(self.outcome(excess), 0) for excess in _EXCESSES}

    @cached_property
    def layers(self) -> list[Array]:
        """What the search adds up: cases, their variance, and the surplus of positives and of errors."""
        positives, errors = (self._centred(each, 0) for each in (self.positives, self.errors))
        variance = np.maximum(*(each.means * (1 - each.means) for each in (positives, errors)))
        layers = np.ones(len(self.rows)), variance, positives.residuals, errors.residuals
        return [self.design.weighted(each, 0) for each in layers]

    @cached_property
    def totals(self) -> Array:
        return np.array([layer.sum() for layer in self.layers], float)

    def is_told_by(self, feature: Feature) -> bool:
        """Whether the feature all but gives away the truth, as a subtype or a later diagnosis does.

        Each of its slices would be a blind spot, since no model could have had it as an input.
        """
        bins, cases = feature.bins[self.rows], self.design.weighted(np.ones(len(self.rows)), 0)

        def doubt(parts: Array) -> float:
            sizes, hits = np.bincount(parts, cases), np.bincount(parts, cases * self.positives)
            return float((hits * (sizes - hits) / np.maximum(sizes, 1)).sum())

        return doubt(bins) < min(doubt(0 * bins) / 4, doubt(self.strata) / 2)

    def rough_z(self, sums: Array) -> Array:
        variance = sums[1] * (1 - sums[1] / self.totals[1])
        return np.maximum(np.abs(sums[2]), sums[3]) / np.sqrt(np.where(variance > 1e-9, variance, np.inf))

    def is_above_chance(self, sums: Array, deviations: float) -> Array:
        return self.rough_z(sums) > deviations

    def fit(self, sums: Array) -> Array:
        return self.rough_z(sums) ** 2 / 2

    def priority(self, inside: Array) -> float:
        """Too many positives in one half are too few in the other. Name the half that is misjudged."""
        mass = self.design.weighted(inside.astype(float))
        return abs(float(mass @ (self.positives - self.stated) / mass.sum()))

    def log_p_stands_out(self, inside: Array) -> float:
        return min(self._log_p(inside, excess) for excess in _EXCESSES) + log(len(_EXCESSES))

    def log_p(self, inside: Array, level: float) -> float:
        return self.strongest(inside, level)[0]

    def strongest(self, inside: Array, level: float) -> tuple[float, Excess | None]:
        """What the slice has most clearly too many of, among what costs the model errors in every repeat."""
        for log_p, excess in sorted((self._log_p(inside, excess), excess) for excess in _EXCESSES):
            if log_p > log(1 - level):
                break
            contrasts = np.array([each._contrast(inside, excess) for each in self.refits])
            if self._costs_errors(inside, excess, level) and refits_agree([contrasts], level):
                return _over_repeats(log_p, contrasts) + log(len(_EXCESSES)), excess
        return 0.0, None

    def _costs_errors(self, inside: Array, excess: Excess, level: float) -> bool:
        """More positives among cases that are all called positive only make the model more right."""
        if excess == "errors":
            return True
        is_called_positive = np.abs(self.positives - self.errors) > 0.5
        exposed = is_called_positive == (excess == "negatives")
        side = replace(self, refits=()).take(exposed)
        return bool(exposed.any()) and side._log_p_of_counts(inside[exposed], excess) < log(1 - level)

    def _log_p(self, inside: Array, excess: Excess) -> float:
        """By the weakest test that the design calls for."""
        log_p = self._log_p_of_counts(inside, excess)
        if not log_p or (self.design.weight is None and self.design.cluster is None):
            return log_p
        means, residuals = self._centred(self.outcome(excess), 1)
        spread = np.sqrt(np.abs(means * (1 - means)))
        factors = self._centred(inside.astype(float), 1).residuals * spread
        factors *= 1 if self.design.weight is None else self.design.weight
        return max(log_p, log_p_of_sum(self.design, factors, residuals / np.maximum(spread, 1e-12)))

    def _log_p_of_counts(self, inside: Array, excess: Excess) -> float:
        """The Cochran–Mantel–Haenszel test. Its normal tail is far too eager where the outcome is rare."""
        sizes, rates, within = self._sizes[0], self._rates[excess], self._sums(inside.astype(float), 0)
        shares = within / np.maximum(sizes, 1)
        variances = within * (1 - shares) * rates * (1 - rates)
        surplus = self.design.weighted(inside * self.outcome(excess), 0).sum() - within @ rates
        if surplus < 1e-9 or not (used := variances > 1e-12).any():
            return 0.0
        # Each stratum's rate is estimated, which hides one case's worth of its variance.
        surplus *= sqrt(variances[used].sum() / (variances[used] @ (sizes[used] / (sizes[used] - 1))))
        counts = np.append(within[used], (sizes - within)[used])
        factors = np.append(1 - shares[used], -shares[used])
        return _saddlepoint_tail(surplus, counts, factors, np.tile(rates[used], 2))

    def _contrast(self, inside: Array, excess: Excess) -> float:
        observed, elsewhere = self.shares(inside, self.outcome(excess))
        return observed - elsewhere

    def shares(self, inside: Array, outcome: Array) -> tuple[float, float]:
        """The outcome's share in the slice, and among other cases, weighted to have the slice's scores."""
        within, without = (self._sums(part.astype(float), 1) for part in (inside, ~inside))
        here, there = (self._sums(part * outcome, 1) for part in (inside, ~inside))
        expected = np.where(without > 0, within * ratio(there, without), here)
        return float(here.sum() / within.sum()), float(expected.sum() / within.sum())

    def detectable(self, alpha: float) -> float | None:
        """About the least change in the share of positives, in a tenth of the cases, that would be found."""
        residuals = self._centred(self.positives, 1).residuals
        pulls = residuals * (1 if self.design.weight is None else self.design.weight)
        variance = max(self.design.sum_of_squares(pulls, by_cluster) for by_cluster in (True, False))
        z = float(special.ndtri(POWER) - special.ndtri(alpha / len(_EXCESSES)))
        change = z * sqrt(variance / (TENTH * (1 - TENTH))) / self.design.total()
        return change if 0 < change < 0.5 else None


def surprises_of(model: MeasuredModel) -> Surprises | None:
    """None unless the task has a positive class, and the model gives scores for it."""
    repeats = model.each_repeat
    if not model.context.task.has_positive or any(each.scores is None for each in repeats):
        return None
    mass = model.cases.design.powered(1)
    is_used = np.all([~np.isnan(np.asarray(each.scores)) for each in repeats], axis=0)
    if not len(rows := np.flatnonzero(is_used if mass is None else is_used & (mass > 0))):
        return None
    design = replace(model.cases.design.take(rows), stratum=None)
    positives = (model.cases.truth[rows] == model.context.positive).astype(float)

    def mean_of(some: Sequence[Cases]) -> Surprises:
        errors = np.mean([(each.truth != each.prediction)[rows] for each in some], axis=0)
        given = [probabilities(each) for each in some]
        scores = np.mean(
            [
                np.asarray(each.scores if p is None else p, float)[rows]
                for each, p in zip(some, given, strict=True)
            ],
            axis=0,
        )
        strata = score_strata(scores, positives, np.abs(positives - errors) > 0.5, design)
        found = Surprises(rows, strata, positives, errors, scores, design)
        return replace(found, stated=found._centred(positives, 1).means) if given[0] is None else found

    return replace(mean_of(repeats), refits=[mean_of([each]) for each in repeats if len(repeats) > 1])


def _over_repeats(log_p: float, contrasts: Array) -> float:
    """Adds the variance between repeats to that of the cases, with Satterthwaite's degrees of freedom."""
    if len(contrasts) < 2 or contrasts.var() < 1e-24:
        return log_p
    z = -float(special.ndtri_exp(log_p))
    of_cases, of_repeats = (contrasts.mean() / z) ** 2, contrasts.var(ddof=1) / len(contrasts)
    freedom = (len(contrasts) - 1) * (1 + of_cases / of_repeats) ** 2
    tail = special.stdtr(freedom, -contrasts.mean() / sqrt(of_cases + of_repeats))
    return max(log(tail), log_p) if tail else log_p


def _saddlepoint_tail(total: float, counts: Array, factors: Array, rates: Array) -> float:
    """The log chance that Σ factor × (outcome − rate) reaches `total`, by Barndorff-Nielsen's formula.

    Each entry stands for `counts` independent outcomes of 0 or 1.
    """
    z = total / sqrt(counts @ (factors**2 * rates * (1 - rates)))
    if z < 1:  # The formula is unstable near the mean, where it is not needed.
        return float(special.log_ndtr(-z))
    logits, steepest = special.logit(rates), 100.0

    def is_beyond(step: int) -> bool:
        return bool(
            counts @ (factors * (special.expit(logits + step * _TILT_STEP * factors) - rates)) > total
        )

    tilt = _TILT_STEP * bisect(range(round(steepest / _TILT_STEP)), False, key=is_beyond)
    tilted = special.expit(logits + tilt * factors)
    cumulant = counts @ (np.logaddexp(0, logits + tilt * factors) + np.log1p(-rates) - tilt * factors * rates)
    root = sqrt(2 * (tilt * total - cumulant))
    slope = tilt * sqrt(counts @ (factors**2 * tilted * (1 - tilted)))
    # Chernoff's bound takes over at the very end of the range, where the slope vanishes.
    return min(float(special.log_ndtr(-root - log(max(slope, 1e-300) / root) / root)), -(root**2) / 2)

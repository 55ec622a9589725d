"""How strongly a model's errors gather in a set of rows. Every p-value here is one-sided, and a logarithm."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import asin, ceil, floor, log, pi, sin, sqrt
from typing import ClassVar, Protocol, Self

import numpy as np
from scipy import special

from cmreport.stats.base import Array
from cmreport.stats.design import Design
from cmreport.stats.uncertainty.fisher import fisher_log_mid_p

_TINY = 1e-300
POWER = 0.8
TENTH = 0.1

Answers = tuple[Array, Array]
"""For each row: whether it is in the metric's denominator, and whether it is an error there."""


class Evidence(Protocol):
    """What the search asks of some rows. `sums` are layers × slices, and `inside` flags one slice's rows."""

    roughness: ClassVar[float]
    """A slice is tested exactly if its rough p-value is within this factor of passing."""

    @property
    def rows(self) -> Array: ...
    @property
    def layers(self) -> list[Array]:
        """The first counts cases. Where the second is all zeros, there is nothing to find."""

    @property
    def totals(self) -> Array: ...
    def take(self, flags: Array) -> Self: ...
    def is_above_chance(self, sums: Array, deviations: float) -> Array: ...
    def rough_z(self, sums: Array) -> Array: ...
    def fit(self, sums: Array) -> Array: ...
    def priority(self, inside: Array) -> float:
        """Of slices with equal evidence, the one with the highest is tested first."""

    def log_p_stands_out(self, inside: Array) -> float: ...
    def log_p(self, inside: Array, level: float) -> float: ...


@dataclass(frozen=True)
class Failures:
    """The rows that a metric is about. With repeats, each amount is the mean over them."""

    roughness: ClassVar[float] = 20

    rows: Array
    """Places in the model's cases."""
    trials: Array
    errors: Array
    failed: Array
    """The errors or, against a baseline, the cases that the model broke."""
    design: Design
    fixed: Array | None = None
    """Only against a baseline."""
    refits: Sequence[Sequence[Answers]] = ()
    """The model's seeds or readers and then any baseline's, if either has several."""

    def take(self, flags: Array) -> "Failures":
        names = ("rows", "trials", "errors", "failed", "fixed")
        taken = {name: column[flags] for name in names if (column := getattr(self, name)) is not None}
        refits = [[(trials[flags], failed[flags]) for trials, failed in side] for side in self.refits]
        return replace(self, design=self.design.take(np.flatnonzero(flags)), refits=refits, **taken)

    @cached_property
    def layers(self) -> list[Array]:
        """What the search adds up, in cases: trials, failures and, against a baseline, fixes."""
        layers = [self.trials, self.failed] + ([] if self.fixed is None else [self.fixed])
        return list(map(self._cases, layers))

    @cached_property
    def totals(self) -> Array:
        return np.array([layer.sum() for layer in self.layers], float)

    def sums(self, flags: Array) -> Array:
        return np.array([layer[flags].sum() for layer in self.layers], float)

    def weighed(self, amounts: Array, flags: Array) -> float:
        """A sum as the report states it, with any sampling weights."""
        return float(self._cases(amounts * self._weight)[flags].sum())

    def is_above_chance(self, sums: Array, deviations: float) -> Array:
        """Whether each slice's failures exceed what is expected by this many standard deviations."""
        if self.fixed is not None:
            return sums[1] - sums[2] > deviations * np.sqrt(np.abs(sums[1]))
        rate = self.totals[1] / self.totals[0]
        variance = rate * (1 - rate) * sums[0] * (1 - sums[0] / self.totals[0])
        return sums[1] - rate * sums[0] > deviations * np.sqrt(np.abs(variance))

    def rough_z(self, sums: Array) -> Array:
        """For many slices at once, as if all cases were independent. It only decides what to test first."""
        rest = self.totals[:, None] - sums
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.fixed is None:
                excess = sums[1] - sums[0] * self.totals[1] / self.totals[0]
                gain = _log_likelihood(sums) + _log_likelihood(rest) - _log_likelihood(self.totals)
                return np.sign(excess) * np.sqrt(2 * np.abs(gain))
            net = sums[1] - sums[2]
            return np.nan_to_num(np.minimum(net / np.sqrt(sums[1] + sums[2]), _net_contrast(sums, rest)))

    def fit(self, sums: Array) -> Array:
        """The log likelihood, up to a constant, that a slice has one rate and the rest another."""
        return _log_likelihood(sums) + _log_likelihood(self.totals[:, None] - sums)

    def priority(self, inside: Array) -> float:
        return 0

    def log_p_stands_out(self, inside: Array) -> float:
        """That the model fails more inside than outside, by the weakest test that the design calls for."""
        sums = self.sums(inside)
        if not 0 < sums[0] < self.totals[0]:
            return 0.0
        tests = [_fisher(*sums, *self.totals)] if self.fixed is None else []
        if self.fixed is not None or self.design.weight is not None or self.design.cluster is not None:
            weight = self._weight
            share = np.average(inside, weights=weight * self.layers[0])
            mean = self._cases(weight) @ self._net / (weight @ self.layers[0])
            tests.append(log_p_of_sum(self.design, weight * (inside - share), self._net - mean * self.trials))
        return max(tests)

    def log_p(self, inside: Array, level: float) -> float:
        """Against a baseline, the model must also be worse inside, and not merely have gained less."""
        tests = [self.log_p_stands_out(inside)]
        if self.fixed is not None:
            _, broken, fixed = self.sums(inside)
            tests.append(log(max(special.betainc(broken, fixed + 1, 0.5), _TINY)) if broken else 0.0)
            if self.design.weight is not None or self.design.cluster is not None:
                tests.append(log_p_of_sum(self.design, inside * self._weight, self._net))
        return max(tests) if self._refits_agree(inside, level) else 0.0

    @cached_property
    def _weight(self) -> Array:
        return np.ones(len(self.rows)) if self.design.weight is None else self.design.weight

    @cached_property
    def _net(self) -> Array:
        return self.failed.astype(float) - (0 if self.fixed is None else self.fixed)

    def _cases(self, values: Array) -> Array:
        return self.design.weighted(values, 0)

    def _refits_agree(self, inside: Array, level: float) -> bool:
        if not self.refits:
            return True
        weight = self._cases(self._weight)

        def contrast(trials: Array, failed: Array) -> float:
            within, without = (
                (weight * part) @ failed / max((weight * part) @ trials, _TINY) for part in (inside, ~inside)
            )
            return float(within - without)

        return refits_agree([np.array([contrast(*each) for each in side]) for side in self.refits], level)

    def detectable(self, alpha: float) -> float | None:
        """About the least rise in the error rate, in a tenth of the cases, that would usually be found."""
        weight = self._weight
        total = weight @ self.layers[0]
        rate = self._cases(weight) @ self._net / total
        residuals = self._net - rate * self.trials
        plain = self.design.sum_of_squares(residuals, False) / self.totals[0] ** 2
        design_effect = (
            max(self.design.sum_of_squares(weight * residuals) / total**2 / plain, 1) if plain else 1
        )
        cases = self.totals[0] / design_effect * TENTH * (1 - TENTH)
        z = float(special.ndtri(POWER) - special.ndtri(alpha))
        if self.fixed is None and self.design.weight is None and self.design.cluster is None:
            angle = asin(sqrt(min(rate, 1))) + z / (2 * sqrt(cases))
            return sin(angle) ** 2 - rate if angle < pi / 2 else None
        # The score test takes its variance from the slice, where a rise adds to it.
        spread = self.design.sum_of_squares(residuals, False) / self.totals[0]
        half = z**2 / (2 * cases)
        rise = half + sqrt(half**2 + 2 * half * spread) + (0 if self.fixed is None else max(-rate, 0))
        return float(rise) if rise + max(rate, 0) < 1 else None


def log_p_of_sum(design: Design, factors: Array, residuals: Array) -> float:
    """A score test of the sum of products, with the largest of three variances.

    The two sandwich variances are safe where errors are rare, and the pooled one where they are common.
    """

    def alone(values: Array) -> float:
        return design.sum_of_squares(values, by_cluster=False)

    def in_pairs(values: Array) -> float:
        """The sum of the products of every two cases that share a cluster."""
        return design.sum_of_squares(values) - alone(values)

    products, ones = factors * residuals, np.ones(len(factors))
    pooled = alone(factors) * alone(residuals) / alone(ones)
    if pairs := in_pairs(ones):
        pooled += max(in_pairs(factors) * in_pairs(residuals) / pairs, 0)
    variance = max(design.sum_of_squares(products), alone(products), pooled)
    return float(special.log_ndtr(-design.weighted(products, 0).sum() / sqrt(variance))) if variance else 0.0


def refits_agree(sides: Sequence[Array], level: float) -> bool:
    """One unlucky seed must not make a slice, so its contrast must also pass a t test over the seeds.

    `sides` has the contrast in each of the model's repeats, and then in any baseline's.
    """
    variances = {place: side.var(ddof=1) / len(side) for place, side in enumerate(sides) if len(side) > 1}
    if not (variance := sum(variances.values())):
        return True
    freedom = variance**2 / sum(each**2 / (len(sides[place]) - 1) for place, each in variances.items())
    mean = sides[0].mean() - sum(side.mean() for side in sides[1:])
    return bool(special.stdtr(freedom, -mean / sqrt(variance)) < (1 - level) / 2)


def _log_likelihood(sums: Array) -> Array:
    kinds = [*sums[1:], np.maximum(sums[0] - sums[1:].sum(axis=0), 0)]
    cases = np.maximum(sums[0], 0)
    return sum(special.xlogy(each, each) for each in np.maximum(kinds, 0)) - special.xlogy(cases, cases)


def _net_contrast(sums: Array, rest: Array) -> Array:
    means = [(each[1] - each[2]) / each[0] for each in (sums, rest)]
    variance = sum((each[1] + each[2]) / each[0] ** 2 for each in (sums, rest))
    return (means[0] - means[1]) / np.sqrt(variance)


def _fisher(cases: float, errors: float, all_cases: float, all_errors: float) -> float:
    """Fisher's test with Lancaster's mid-p. Means over repeats are rounded against the slice."""
    inside, outside = round(cases), round(all_cases - cases)
    seen = min(floor(errors + 1e-6), inside)
    elsewhere = min(ceil(all_errors - errors - 1e-6), outside)
    if seen * outside <= inside * elsewhere:
        return 0.0
    return float(fisher_log_mid_p(*np.array([[seen], [inside], [elsewhere], [outside]], float))[0])

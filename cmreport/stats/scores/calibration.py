"""Whether probabilities mean what they say."""

from dataclasses import dataclass
from functools import partial
from math import isfinite
from typing import NamedTuple

import numpy as np
from scipy import special

from cmreport.cores import cached_in_parallel
from cmreport.stats.base import Array
from cmreport.stats.design import Design
from cmreport.stats.scores.influence import Linearised
from cmreport.stats.scores.ranking import EPSILON, SCORES_PER_BLOCK, Ranking, increments, map_blocks

BINS = 10
_BIN_ENDS = (np.arange(1, BINS) - 1e-9) / BINS
_MOST_STEPS = 100
_LONGEST_STEP = 4.0
_ROUGH_BINS = 400


def equal_mass_starts(ranking: Ranking) -> Array:
    """The lowest score of each bin. Tied scores stay together, in the bin that holds their middle."""
    scores = ranking.score_at(_BIN_ENDS)
    middles = (ranking.below(scores) + ranking.below(scores, inclusive=True)).sum(axis=0) / 2
    first, past = ranking.ascending.searchsorted(scores), ranking.ascending.searchsorted(scores, "right")
    places = np.where(middles < _BIN_ENDS * ranking.totals.sum(), past, first)
    return ranking.ascending[sorted({0, *places.tolist()} - {len(ranking.ascending)})]


def bin_sums(ranking: Ranking, starts: Array) -> tuple[Array, Array]:
    """For each bin, the weighted sum of its probabilities, and the weight of its negatives and positives."""
    probabilities, weights = ranking.as_probabilities(ranking.ascending), ranking.sorted_weights()
    stated = probabilities if weights is None else probabilities * weights
    weight = increments(np.concatenate([ranking.below(starts[1:]), ranking.totals[:, None]], axis=1))
    return np.add.reduceat(stated, ranking.ascending.searchsorted(starts)), weight


def expected_calibration_error(ranking: Ranking) -> Linearised:
    stated, weight = bin_sums(ranking, equal_mass_starts(ranking))
    return Linearised(float(np.abs(weight[1] - stated).sum() / ranking.totals.sum()))


def _powers(logits: Array) -> Array:
    """Rows of 1, x and x²."""
    powers = np.empty((3, len(logits)))
    powers[0], powers[1] = 1, logits
    np.square(logits, out=powers[2])
    return powers


@dataclass(frozen=True)
class _Points:
    """Cases on the logit scale, ascending. None stands for weights of 1."""

    logits: Array
    weight: Array | None = None
    squares: Array | None = None

    @cached_in_parallel
    def _all_powers(self) -> Array:
        return _powers(self.logits)

    def sums(self, intercept: float, slope: float) -> list[list[float]]:
        """Rows of Σw·p, Σw·p(1 − p), Σw²·p² and Σw²·p, each times 1, x and x², for fitted p."""
        if len(self.logits) <= SCORES_PER_BLOCK:
            return self._block_sums(slice(None), self._all_powers, intercept, slope).tolist()

        def of_rows(rows: slice) -> Array:
            with np.errstate(over="ignore"):  # Each thread has a state of its own.
                return self._block_sums(rows, _powers(self.logits[rows]), intercept, slope)

        return np.sum(map_blocks(of_rows, len(self.logits)), axis=0).tolist()

    def _block_sums(self, rows: slice, powers: Array, intercept: float, slope: float) -> Array:
        terms = np.empty((4, powers.shape[1]))
        fitted = np.dot((-intercept, -slope), powers[:2], out=terms[0])
        np.exp(fitted, out=fitted)
        fitted += 1
        terms[3] = np.reciprocal(fitted, out=fitted)
        np.subtract(fitted, np.square(fitted, out=terms[2]), out=terms[1])
        if self.weight is not None:
            terms[:2] *= self.weight[rows]
        if self.squares is not None:
            terms[2:] *= self.squares[rows]
        return terms @ powers.T

    @cached_in_parallel
    def moments(self) -> tuple[list[float], list[float]]:
        """Σw, Σw·x and Σw·x²; and the same with the squared weights."""

        def under(weight: Array | None) -> list[float]:
            weighted = self.logits if weight is None else self.logits * weight
            total = len(self.logits) if weight is None else weight.sum()
            return [float(total), float(weighted.sum()), float(weighted @ self.logits)]

        plain = under(self.weight)
        return plain, plain if self.squares is self.weight else under(self.squares)

    @cached_in_parallel
    def rough(self) -> "_Points | None":
        """A few points that fit almost as all do: two for each narrow bin, with its mean and variance."""
        logits, weight = self.logits, self.weight
        if len(logits) <= 20 * _ROUGH_BINS or logits[0] == logits[-1]:
            return None
        starts = np.unique(logits.searchsorted(np.linspace(logits[0], logits[-1], _ROUGH_BINS)[:-1]))
        total = np.diff(starts, append=len(logits)) if weight is None else np.add.reduceat(weight, starts)
        weighted = logits if weight is None else logits * weight
        mean = np.add.reduceat(weighted, starts) / total
        spread = np.sqrt(np.maximum(np.add.reduceat(weighted * logits, starts) / total - mean**2, 0))
        return _Points(np.concatenate([mean - spread, mean + spread]), np.tile(total / 2, 2))


def _logits(ranking: Ranking, scores: Array) -> Array:
    if ranking.is_logit:
        return scores
    logits = scores.clip(EPSILON, 1 - EPSILON)
    map_blocks(lambda rows: np.log(logits[rows] / (1 - logits[rows]), out=logits[rows]), len(logits))
    return logits


def intercept(ranking: Ranking) -> Linearised:
    return ranking.statistics.recall(_intercept_and_slope, lambda: _intercept_and_slope(ranking))[0]


def slope(ranking: Ranking) -> Linearised:
    return ranking.statistics.recall(_intercept_and_slope, lambda: _intercept_and_slope(ranking))[1]


def _intercept_and_slope(ranking: Ranking) -> tuple[Linearised, Linearised]:
    """Both at once, so that their logits need not be kept."""
    if ranking.absent_class:
        return (Linearised(undefined=ranking.absent_class),) * 2
    everyone = _Points(_logits(ranking, ranking.ascending), *map(ranking.sorted_weights, (1, 2)))
    positives = _Points(_logits(ranking, ranking.positive_scores), *map(ranking.positive_weights, (1, 2)))
    fitted = partial(_last_coefficient, ranking.design, everyone, positives)
    reason = _why_no_slope(everyone.logits, positives.logits)
    return fitted(1), Linearised(undefined=reason) if reason else fitted(2)


def _why_no_slope(everyone: Array, positives: Array) -> str | None:
    if everyone[0] == everyone[-1]:
        return "constant_score"
    lowest, highest = positives[0], positives[-1]
    all_above, positives_above = (
        len(each) - each.searchsorted(lowest, "right") for each in (everyone, positives)
    )
    all_below, positives_below = everyone.searchsorted(highest), positives.searchsorted(highest)
    return None if all_above > positives_above and all_below > positives_below else "separation"


class _Fit(NamedTuple):
    """In plain floats, since arrays of two numbers would take most of the time of a small group's fit."""

    line: tuple[float, float]
    """The intercept and the slope."""
    last_row: tuple[float, float]
    """The last free coefficient's row of the covariance matrix."""
    sums: list[list[float]]
    summed_at: tuple[float, float]
    """The line before the last step, which is too short to change `sums` by anything that matters."""


def _last_coefficient(design: Design, everyone: _Points, positives: _Points, free: int) -> Linearised:
    """Of a logistic fit, with its sandwich variance and the variance that the model itself implies.

    With two `free` coefficients that is the slope. With one it is the intercept, at a slope of 1.
    """
    observed = positives.moments[0][:free]
    with np.errstate(over="ignore"):
        start = everyone.rough and _fit(everyone.rough, observed, (0.0, 1.0))
        fit = (start and _fit(everyone, observed, start.line)) or _fit(everyone, observed, (0.0, 2.0 - free))
        if fit is None:
            return Linearised(undefined="not_converged")
        of_positives = positives.sums(*fit.summed_at)[3]
    # A negative's squared residual is p², and a positive's is greater by 1 − 2p.
    terms = zip(fit.sums[2], positives.moments[1], of_positives, strict=True)
    plain, linear, squared = (squares + ones - 2 * fitted for squares, ones, fitted in terms)
    (at_zero, rise), (first, second) = fit.summed_at, fit.last_row

    def by_row(ranking: Ranking) -> Array:
        def of_rows(rows: slice) -> Array:
            logits = _logits(ranking, ranking.scores[rows])
            return (ranking.truth[rows] - special.expit(at_zero + rise * logits)) * (first + second * logits)

        return ranking.in_blocks(of_rows)

    sandwich = max(first * first * plain + 2 * first * second * linear + second * second * squared, 0.0)
    model_variance = fit.last_row[free - 1] * design.total() / design.kish
    return Linearised(fit.line[free - 1], None, sandwich, by_row, model_variance)


def _fit(points: _Points, observed: list[float], line: tuple[float, float]) -> _Fit | None:
    """Newton's method, with steps kept short of overshooting. With one `observed` sum, the slope stays."""
    last_step, longest = (0.0, 0.0), _LONGEST_STEP
    for _ in range(_MOST_STEPS):
        sums = points.sums(*line)
        (first, cross, last), excess = sums[1], observed[0] - sums[0][0]
        determinant = first if len(observed) == 1 else first * last - cross * cross
        if not determinant:
            return None
        if len(observed) == 1:
            step, last_row = (excess / first, 0.0), (1 / first, 0.0)
        else:
            tilt, last_row = observed[1] - sums[0][1], (-cross / determinant, first / determinant)
            step = (last * excess - cross * tilt) / determinant, last_row[0] * excess + last_row[1] * tilt
        if not isfinite(step[0] + step[1]):
            return None
        length = max(abs(step[0]), abs(step[1]))
        if length < 1e-6:
            return _Fit((line[0] + step[0], line[1] + step[1]), last_row, sums, line)
        if step[0] * last_step[0] + step[1] * last_step[1] < 0 and length >= longest:
            longest /= 2
        taken = min(1, longest / length)
        last_step = step[0] * taken, step[1] * taken
        line = line[0] + last_step[0], line[1] + last_step[1]
    return None

"""What one kind of finding looked at, and which of its candidates are more than chance."""

from collections.abc import Hashable, Iterator, Sequence
from math import hypot
from typing import NamedTuple

from scipy import special

from cmreport.results.findings import Finding
from cmreport.stats.uncertainty.intervals import critical


class Candidate(NamedTuple):
    finding: Finding
    p_value: float = 0
    """Of its one test. A plain fact about the cases needs none."""
    topic: Hashable = None
    """Of the candidates that share a topic, only the first to pass is shown."""


class Search(NamedTuple):
    candidates: Sequence[Candidate]
    """Most important first."""
    tests: int = 0
    """How many tests were made, whatever came of them."""

    def shown(self, share: float) -> Iterator[Finding]:
        """The findings that pass, given this share of the budget for chance."""
        covered = set()
        for each in self.candidates:
            if each.p_value * self.tests < share and (each.topic is None or each.topic not in covered):
                covered.add(each.topic)
                yield each.finding


class Ranged(NamedTuple):
    value: float
    low: float
    high: float


def p_between(first: Ranged, second: Ranged, level: float, are_shares: bool) -> float:
    """A two-sided test of two independent values, from their intervals, which allow for the design.

    The intervals are combined as in Newcombe's method. That is too eager far out in the tail of a small
    sample, so shares must also pass a binomial test, at the number of cases that their intervals imply.
    """
    lower, higher = sorted([first, second])
    reach, z = hypot(lower.high - lower.value, higher.value - higher.low), float(critical(level))
    if not reach:
        return 1.0
    tail = special.ndtr(-z * (higher.value - lower.value) / reach)
    if are_shares and lower.value < higher.value:
        few, many = implied_cases(lower, z), implied_cases(higher, z)
        at_most = special.betainc(few * (1 - lower.value), few * lower.value + 1, 1 - higher.value)
        at_least = special.betainc(many * higher.value, many * (1 - higher.value) + 1, lower.value)
        tail = max(tail, at_most, at_least)
    return min(2 * float(tail), 1.0)


def implied_cases(share: Ranged, z: float) -> float:
    """The number of independent cases for which Wilson's interval would reach as far towards one half."""
    end = share.low if share.value > 0.5 else share.high
    return max(z * z * end * (1 - end) / max((share.value - end) ** 2, 1e-300), 1.0)

"""The rows of an audit: selection rates, calibration by group, and which cases have a label."""

from typing import Literal

from typing_extensions import TypedDict

from cmreport.results.rows import Bounded, Group, Number

FOUR_FIFTHS = 0.8
"""An impact ratio below this is the usual sign of adverse impact."""


class ImpactRatio(Bounded):
    model: str
    group: Group
    selected: Number
    cases: Number
    rate: float
    ratio: float | None
    """The rate over the highest rate of a group that is not left out."""
    left_out: Literal["unknown", "small"] | None


class GroupCalibration(TypedDict):
    model: str
    group: Group
    cases: int
    positives: int
    expected: float
    """The mean probability."""
    p_value: float
    """Of Jeffreys's one-sided test that the probability is too low."""


class LabelCoverage(TypedDict):
    """Of one period or, without a group, of one answer."""

    model: str
    group: Group | None
    answer: str | None
    cases: int
    labelled: int

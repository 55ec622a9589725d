"""The conclusion: what the analysis has decided that the report should say. The report only words it."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

Tone = Literal["blocked", "worse", "caution", "neutral", "better"]
"""`better` is green, and only when nothing on the page argues against the headline."""
AnswerCode = Literal[
    "unlabelled",
    "shifted",
    "one_model",
    "better",
    "worse",
    "inconclusive",
    "no_verdict",
    "best",
    "beat_baseline",
    "leaders",
    "all_alike",
    "none_better",
]
Lead = Literal[
    "answer",
    "finding",
    "answer_but_finding",
    "no_group_differs",
    "blocked",
    "passed",
    "non_inferior",
    "passed_but_finding",
    "passed_but_worse",
    "unjudged",
]
CalibrationFault = Literal["not_rising", "too_extreme", "too_moderate", "too_high", "too_low"]
STRICT_TARGET = 0.99
"""The target that stands for “miss nothing” and for “no false alarms”: 100% would rest on a single case."""


class Answer(TypedDict):
    """How the models compare on the primary metric, before gates and findings."""

    code: AnswerCode
    models: list[str]
    """Those that it names."""
    leader: str | None
    """The model whose comparison with the baseline is the evidence."""


class Unsettled(TypedDict):
    """The other headline metric on which a model may be furthest below the baseline, and by how much."""

    metric: str
    drop: float


class OpenGap(TypedDict):
    """In a grouping without a finding, the widest gap that the cases do not rule out."""

    by: list[str]
    metric: str | None
    """None if the groups cannot be compared."""
    gap: float | None


class AnswerShare(TypedDict):
    """One answer, and a share of all cases."""

    answer: str
    share: float


class MainError(TypedDict):
    """A kind of error that makes up a good part of the only model's errors."""

    classes: list[str]
    """The two that are mixed up. Empty for missing answers."""
    count: int
    errors: int


class Hint(TypedDict):
    """The verdict that other headline metrics share, when the primary one gives none."""

    verdict: str
    metrics: list[str]


class TradeOff(TypedDict):
    """A measure on which the leader differs from the baseline, for the headline to weigh."""

    metric: str
    verdict: str


class Suited(TypedDict):
    """The models that best serve a strict sensitivity or specificity."""

    goal: str
    models: list[str]
    reaches_target: bool
    sensitivity: float
    specificity: float


class Conclusion(TypedDict):
    lead: Lead
    """What the headline says."""
    tone: Tone
    finding: int | None
    """The place in `findings` of the one that the headline states."""
    answer: Answer
    answer_stands: bool
    """False when a model's unusable answers make the comparison meaningless."""
    unsettled: Unsettled | None
    open_gaps: list[OpenGap]
    guessing: AnswerShare | None
    """What a beaten baseline answered far more often than it was true."""
    near_constant: NotRequired[AnswerShare | None]
    """The commonest class, if always answering it would be nearly as accurate as the focus."""
    hint: NotRequired[Hint | None]
    main_errors: NotRequired[list[MainError]]
    moved_class: NotRequired[str | None]
    """Without a truth: the positive class, or the one whose share of the answers clearly moved most."""
    trade_off: TradeOff | None
    mostly_missed: str | None
    """The class, of two, that the only model clearly gets wrong more often than right."""
    only_class: str | None
    """The class of every case, if the test set has no other."""
    calibration: dict[str, list[CalibrationFault]]
    suited: list[Suited]

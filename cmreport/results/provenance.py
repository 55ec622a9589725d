"""What was read, and what became of each row."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict


class Input(TypedDict):
    path: str
    sha256: str
    rows: int


class UnreadAnswer(TypedDict):
    text: str
    rows: int


class Unread(TypedDict):
    """The answers from which a `pattern`, `find` or a dotted name could take nothing."""

    rows: int
    commonest: list[UnreadAnswer]
    """Without `examples`, only those that many cases share."""


class Flow(TypedDict):
    """What became of the rows that one reader of a source was given."""

    role: Literal["model", "test_set", "attributes", "tune_on"]
    model: str | None
    paths: list[str]
    read: int
    excluded: dict[str, int]
    used: int
    unread: NotRequired[Unread]


def without_quotes(flows: list[Flow]) -> list[Flow]:
    """The unread answers are still counted, and none is quoted."""
    return [
        {**each, "unread": {**each["unread"], "commonest": []}} if "unread" in each else each
        for each in flows
    ]

"""A claim that can head the report, with the sentences that support it."""

from typing import NamedTuple

from cmreport.report.language import as_sentence


class Statement(NamedTuple):
    claim: str
    """A clause that can head the report: in lower case, and without a full stop."""
    details: list[str]
    """Whole sentences: the numbers, then what to do."""

    @property
    def opening(self) -> str:
        return as_sentence(self.claim)

    @property
    def text(self) -> str:
        return " ".join([self.opening, *self.details])

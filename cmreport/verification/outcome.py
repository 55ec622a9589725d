"""What `verify` found."""

from dataclasses import dataclass, field


@dataclass
class Outcome:
    differences: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """What bears on the outcome, but is no difference."""
    unchecked: list[str] = field(default_factory=list)
    """What the report says that nothing here confirms."""
    changed_inputs: list[str] = field(default_factory=list)
    """The files that no longer have their recorded hash."""
    has_checked_pages: bool = False
    corrected: int = 0
    """How many recorded values differ where a later release has corrected a fault."""

"""What `verify` found."""

from dataclasses import dataclass, field


@dataclass
class Outcome:
    differences: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """What bears on the outcome, but is no difference."""
    unchecked: list[str] = field(default_factory=list)
    """What could have been confirmed, by another release or with other files, and was not."""
    uncheckable: list[str] = field(default_factory=list)
    """What the report says that no input can confirm."""
    changed_inputs: list[str] = field(default_factory=list)
    """The files that no longer have their recorded hash."""
    has_checked_pages: bool = False

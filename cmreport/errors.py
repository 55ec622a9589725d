"""The errors that users see, and helpers for wording them."""

import difflib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

LONGEST_PATH = 4096
"""A path is never cut short in a message, since its end is what tells it from others."""

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


class CmreportError(Exception):
    """A failure with a message that says what to do about it."""

    exit_code = 3


class InputError(CmreportError):
    """The command line, the config or an input is wrong. Each argument is one fault."""

    exit_code = 2

    def __str__(self) -> str:
        return "\n".join(self.args)


class RunError(CmreportError):
    """The run could not finish for a reason outside its inputs, such as a full disk."""


class Faults:
    """Gathers faults, so that one pass reports all that it can find."""

    def __init__(self) -> None:
        self._messages: dict[str, None] = {}

    def add(self, *messages: str) -> None:
        self._messages.update(dict.fromkeys(messages))

    @contextmanager
    def collect(self) -> Iterator[None]:
        """Note the faults of an `InputError` in the block, and go on after the block."""
        try:
            yield
        except InputError as error:
            self.add(*error.args)

    def raise_any(self) -> None:
        if self._messages:
            raise InputError(*self._messages)


def printable(text: str) -> str:
    """Spell out control characters, which would act on a terminal or make XML invalid."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def quoted(value: object, limit: int = 80) -> str:
    text = printable(str(value))
    return f"'{text}'" if len(text) <= limit else f"'{text[:limit]}…'"


def listed(values: Iterable[object], limit: int = 12, longest: int = 80) -> str:
    items = list(values)
    shown = ", ".join(quoted(item, longest) for item in items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def suggestion(word: str, options: Iterable[str]) -> str:
    """Point to the nearest valid word or, when none is near, to all of them."""
    choices = list(options)
    folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.casefold(), folded, n=1)
    return f"Did you mean {quoted(folded[nearest[0]])}?" if nearest else f"Choose from {listed(choices, 40)}."

"""The errors that users see, and helpers for wording them."""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum, auto
from typing import NamedTuple

LONGEST_PATH = 4096
"""A path is never cut short in a message, since its end is what tells it from others."""
MOST_LISTED = 40

_CONFIG_KEY = re.compile(r"`(\w+)(?:: (\w+))?`")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


class CmreportError(Exception):
    """A failure with a message that says what to do about it."""

    exit_code = 3


class FaultCode(StrEnum):
    """The kinds of wrong input. `raise FaultCode.NO_ROWS.at(place, problem)` reports one."""

    AMBIGUOUS_LAYOUT = auto()
    AMBIGUOUS_QUOTES = auto()
    BAD_ARGUMENT = auto()
    BAD_CELL = auto()
    BAD_CLASSES = auto()
    BAD_CONFIG = auto()
    BAD_DESIGN = auto()
    BAD_HISTORY = auto()
    BAD_MATRIX = auto()
    BAD_OPTION = auto()
    BAD_RESULTS = auto()
    BAD_STYLE = auto()
    BAD_VALUE = auto()
    CONFLICTING_KEYS = auto()
    EMPTY_SOURCE = auto()
    MISMATCHED_CASES = auto()
    MISSING_ATTRIBUTE = auto()
    MISSING_COLUMN = auto()
    NO_ROWS = auto()
    NO_SUCH_FILE = auto()
    NO_SUCH_METRIC = auto()
    NO_SUCH_RUN = auto()
    NO_THRESHOLD = auto()
    NOT_ON_DASK = auto()
    OPEN_CHOICE = auto()
    OTHER = auto()
    OVER_LIMIT = auto()
    REFUSED_SOURCE = auto()
    STORED_RUN_DIFFERS = auto()
    UNKNOWN_KEY = auto()
    UNKNOWN_NAME = auto()
    UNREADABLE_FILE = auto()
    UNSUPPORTED_FORMAT = auto()
    WOULD_OVERWRITE = auto()
    WRONG_TASK = auto()

    def at(self, place: str, problem: str, **values: str) -> "InputError":
        return InputError(Fault(self, place, problem, **values))

    def error(self, problem: str, **values: str) -> "InputError":
        """For a problem whose own words say where it is."""
        return self.at("", problem, **values)


class ConfigPlace(str):
    """A config's file, line and key, as a message opens with them."""

    path: tuple[str | int, ...] = ()


class Fault(NamedTuple):
    """One thing that is wrong. Code asks for its parts, and only whoever speaks to the user joins them."""

    code: FaultCode
    place: str
    problem: str
    """Config keys in it stand in backticks, as `key` or `key: value`."""
    cell: str = ""
    column: str = ""
    """With `cell`, the subject of the problem."""
    fix: str = ""
    """Advice that depends on how cmreport was called."""

    def __str__(self) -> str:
        column = self.column and f"in the column {quoted(self.column)}"
        sentence = " ".join(filter(None, [self.cell, column, self.problem, self.fix]))
        return f"{self.place}: {sentence}" if self.place else sentence

    @property
    def keys(self) -> set[str]:
        """The config keys that it mentions."""
        return {key for key, _value in _CONFIG_KEY.findall(self.problem)}

    def with_keys_as(self, spell: Callable[[str, str], str]) -> "Fault":
        """With each `key: value` written in another syntax."""

        def respelled(found: re.Match[str]) -> str:
            return f"`{spell(found[1], found[2])}`" if found[2] else found[0]

        return self._replace(problem=_CONFIG_KEY.sub(respelled, self.problem))


class InputError(CmreportError):
    """The command line, the config or an input is wrong. Each of `args` is the sentence of one fault."""

    exit_code = 2

    def __init__(self, *faults: Fault | str) -> None:
        coded = (each if isinstance(each, Fault) else Fault(FaultCode.OTHER, "", each) for each in faults)
        self.faults = list(dict.fromkeys(coded))
        super().__init__(*map(str, self.faults))

    def __str__(self) -> str:
        return "\n".join(self.args)

    def has(self, code: FaultCode) -> bool:
        return any(fault.code == code for fault in self.faults)


class RunError(CmreportError):
    """The run could not finish for a reason outside its inputs, such as a full disk."""


class Faults:
    """Gathers faults, so that one pass reports all that it can find."""

    def __init__(self, errors: Iterable[InputError] = ()) -> None:
        self._faults = [fault for error in errors for fault in error.faults]

    def add(self, error: InputError) -> None:
        self._faults += error.faults

    @contextmanager
    def collect(self) -> Iterator[None]:
        """Note the faults of an `InputError` in the block, and go on after the block."""
        try:
            yield
        except InputError as error:
            self.add(error)

    def raise_any(self) -> None:
        if self._faults:
            raise InputError(*self._faults)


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


def nearest(word: str, options: Iterable[str], count: int = 5, cutoff: float = 0) -> list[str]:
    folded = {option.casefold(): option for option in options}
    return [folded[each] for each in difflib.get_close_matches(word.casefold(), folded, count, cutoff)]


def suggestion(word: str, options: Iterable[str]) -> str:
    """Point to the nearest valid word or, when none is near, to all of them, or to a few of very many."""
    choices = list(options)
    if near := nearest(word, choices, 1, 0.6):
        return f"Did you mean {quoted(near[0])}?"
    if len(choices) > MOST_LISTED:
        return f"The nearest of {len(choices):,} names are {listed(nearest(word, choices))}."
    return f"Choose from {listed(choices, MOST_LISTED)}."

"""When two spellings are one label, and in what order labels stand."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

_WHOLE = re.compile(r"(-?(?:0|[1-9]\d*))(?:\.0+|,00?)", re.ASCII)
_DECIMAL_ZERO = re.compile(r"-?0E-\d+", re.ASCII)
"""As Python and Java print a decimal zero that has over six places."""
_EXPONENT = re.compile(r"-?\d\.\d+e\+\d\d", re.ASCII)


def tidy(spelling: str) -> str:
    """Without surrounding space, and with each accent in one Unicode form."""
    return unicodedata.normalize("NFC", spelling.strip())


def canonical(spelling: str) -> str:
    """A label as it is stored and shown: tidy, and with `1.0`, `1,00` and `1.0e+00` all written `1`."""
    label = tidy(spelling)
    if whole := _WHOLE.fullmatch(label):
        return "0" if whole[1] == "-0" else whole[1]
    if _DECIMAL_ZERO.fullmatch(label):
        return "0"
    if _EXPONENT.fullmatch(label) and float(label).is_integer() and abs(float(label)) < 1e15:
        return str(int(float(label)))
    return label


def folded(name: str) -> str:
    """What two names are compared by: the canonical form in lower case, with `+1` as `1`."""
    label = canonical(name).casefold()
    return "1" if label == "+1" else label


def natural_key(text: str) -> tuple[Any, ...]:
    """Sorts 2 before 10, numbers by value, and letters without regard to case."""
    if re.fullmatch(r"[+-]?\d{1,300}(\.\d+)?", text, re.ASCII):
        return 0, float(text), text
    pieces = re.split(r"([0-9]{1,300})", text.casefold())
    return 1, [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], text


class Vocabulary:
    """Labels, numbered in the order in which they are added."""

    def __init__(self, labels: Iterable[str] = ()) -> None:
        self.labels: dict[str, int] = {}
        self._by_case: dict[str, list[str]] = {}
        for label in labels:
            self.add(label)

    def add(self, label: str) -> None:
        if label not in self.labels:
            self.labels[label] = len(self.labels)
            self._by_case.setdefault(folded(label), []).append(label)

    def find(self, label: str) -> str | None:
        """The label as spelt or, if only one label matches in another letter case, that one."""
        variants = self._by_case.get(folded(label), [])
        return label if label in self.labels else variants[0] if len(variants) == 1 else None

    def include(self, labels: Iterable[str]) -> None:
        """Add, in natural order, the labels that `find` does not find."""
        for label in sorted(labels, key=natural_key):
            self.add(self.find(label) or label)

    def clash(self) -> list[str] | None:
        """Some labels that differ only in letter case, if there are any."""
        return next((variants for variants in self._by_case.values() if len(variants) > 1), None)

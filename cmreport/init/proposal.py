"""A guessed config, with the reason for each guess, and its YAML."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Any, Literal

import yaml

from cmreport.config.addresses import as_shown
from cmreport.config.values import as_list
from cmreport.errors import printable

Mark = Literal["", "CHECK", "CHOOSE", "Optional"]
"""Starts a key's comment: a guess in force, lines of which to uncomment one, or one that may be left."""
UNUSED = "unused"
"""No key of a config, but a comment in it. Its value has a line for each column, by name."""


@dataclass
class ProposedKey:
    """Under CHOOSE and Optional, `value` lists alternatives, which are all commented out."""

    key: str
    value: Any
    why: str = ""
    mark: Mark = ""

    def settle(self, choice: int = 0) -> None:
        """Take one of the alternatives under CHOOSE, or confirm a CHECK."""
        self.value, self.why, self.mark = self.value[choice] if self.mark == "CHOOSE" else self.value, "", ""

    def as_yaml(self) -> list[str]:
        key, value, mark = self.key, self.value, self.mark
        why = printable(f"{mark}: {self.why}" if mark else self.why)
        comment = [f"# {line}" for line in textwrap.wrap(why, 100, break_on_hyphens=False)]
        if key == UNUSED:
            return comment + [f"#   {printable(line)}" for line in value.values()]
        if mark in ("CHOOSE", "Optional"):
            return comment + [f"# {key}: {inline(option)}" for option in value]
        if isinstance(value, Proposal):
            return [*comment, f"{key}:", *(f"  {line}" for line in value.as_yaml())]
        if items := _within(self):
            listed = (textwrap.indent("\n".join(item.as_yaml()), "    ") for item in items)
            return [*comment, f"{key}:", *(line for item in listed for line in f"  - {item[4:]}".split("\n"))]
        return [*comment, f"{key}: {inline(value)}"]


@dataclass
class Proposal:
    """The keys of one mapping. The first guess for a key stands."""

    keys: list[ProposedKey] = field(default_factory=list)

    def __add__(self, other: "Proposal") -> "Proposal":
        return Proposal(self.keys + [each for each in other.keys if not self.get(each.key)])

    @classmethod
    def of(cls, **values: Any) -> "Proposal":
        return cls([ProposedKey(key, value) for key, value in values.items()])

    def get(self, key: str) -> ProposedKey | None:
        return next((each for each in self.keys if each.key == key), None)

    def told_missing(self) -> list[str] | None:
        """The `missing_values`, if the user gave them. A guess of them is always marked."""
        listing = self.get("missing_values")
        return as_list(listing.value) if listing and not listing.mark else None

    def add(self, key: str, value: Any, why: str = "", mark: Mark = "") -> None:
        if not self.get(key):
            self.keys.append(ProposedKey(key, value, why, mark))

    def replace(self, key: str, value: Any) -> None:
        """With a value that the user gave. None removes the key."""
        self.add(key, value)
        given = [] if value is None else [ProposedKey(key, value)]
        self.keys = [new for each in self.keys for new in (given if each.key == key else [each])]

    def check(self, key: str, value: Any, why: str) -> None:
        """A guess that the files support, but do not settle."""
        self.add(key, value, why, "CHECK")

    def choose(self, key: str, options: Sequence[Any], why: str) -> None:
        """What the files do not say, and the config cannot run without. The likeliest comes first."""
        self.add(key, list(options[:12]), why, "CHOOSE")

    def offer(self, key: str, options: Sequence[Any], why: str) -> None:
        """What the config can do without."""
        self.add(key, list(options), why, "Optional")

    def doubt(self, why: str, *keys: str) -> None:
        """Mark as CHECK the first of these keys that has been proposed. An empty `why` is no doubt."""
        if why and (found := next(filter(None, map(self.get, keys)), None)):
            found.why, found.mark = f"{found.why} {why}".strip(), found.mark or "CHECK"

    def walk(self) -> Iterator[ProposedKey]:
        for each in self.keys:
            yield each
            for inner in _within(each):
                yield from inner.walk()

    def marked(self, mark: Mark) -> list[ProposedKey]:
        """The keys with this mark, once each, however many models have them."""
        found = (each for each in self.walk() if each.mark == mark)
        return list({(each.key, each.why, repr(each.value)): each for each in found}.values())

    def as_yaml(self) -> list[str]:
        return [line for each in self.keys for line in each.as_yaml()]

    def with_first_choices(self) -> dict[str, Any]:
        """The config that results from taking the first line under each CHOOSE."""
        chosen = {}
        for each in self.keys:
            if inner := [proposal.with_first_choices() for proposal in _within(each)]:
                chosen[each.key] = inner if isinstance(each.value, list) else inner[0]
            elif each.mark != "Optional" and each.key != UNUSED:
                chosen[each.key] = each.value[0] if each.mark == "CHOOSE" else each.value
        return chosen


def _within(proposed: ProposedKey) -> list[Proposal]:
    values = proposed.value if isinstance(proposed.value, list) else [proposed.value]
    return [value for value in values if isinstance(value, Proposal)]


def inline(value: Any) -> str:
    """A value as YAML on one line, with quotes only where they are needed."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline(key)}: {inline(item)}" for key, item in value.items()) + "}"
    text = str(as_shown(value))
    if re.fullmatch(r"-?[\w./][\w./\u200c-]*( [\w./\u200c-]+)*", text) and text.casefold() != "null":
        return text
    style = "'" if "\\" in text and text.isprintable() else '"'  # A pattern reads better without escapes.
    return yaml.safe_dump(text, default_style=style, allow_unicode=True, width=inf).strip()

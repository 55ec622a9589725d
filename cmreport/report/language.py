"""The report's language: its catalogue, digits and dates, and the direction of text.

Sentences are plain strings. Users' text and numbers inside them are set off by Unicode's isolate marks,
which each format then turns into what it needs.
"""

import gettext
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from functools import cache
from importlib.resources import files
from io import BytesIO

from babel import Locale, numbers

from cmreport.errors import printable

USER, NAME, LEFT_TO_RIGHT, END = "\u2068", "\u2067", "\u2066", "\u2069"
"""The marks that open users' text, a model's name in a sentence, and a number; and the one that ends each."""
ISOLATED = re.compile(f"([{USER}{NAME}{LEFT_TO_RIGHT}])([^{END}]*){END}")
_MOST_NAMES = 3
_SLOT = re.compile(r"\{(\w+)\}")
_ZEROS = {"arab": "٠", "arabext": "۰", "beng": "০", "deva": "०", "mymr": "၀"}


class Language:
    def __init__(self, code: str) -> None:
        self.code = code
        self.locale = Locale.parse("en_GB" if code == "en" else code)
        self.direction = self.locale.text_direction
        self.catalogue = gettext.NullTranslations() if code == "en" else _read_catalogue(code)
        system = self.locale.default_numbering_system
        zero = ord(_ZEROS.get(system, "0"))
        self._digits = {ord("0") + digit: chr(zero + digit) for digit in range(10)}
        self._symbols = self._digits | {
            ord("."): numbers.get_decimal_symbol(self.locale, numbering_system=system),
            ord(","): numbers.get_group_symbol(self.locale, numbering_system=system),
            ord("%"): self.locale.number_symbols[system].get("percentSign", "%")[0],
            ord("-"): "−",
        }

    def local_number(self, english: str) -> str:
        """Changes a number that is written the English way to local digits and separators."""
        return english.translate(self._symbols)

    def clock(self, time: str) -> str:
        return datetime.fromisoformat(time).strftime("%H:%M").translate(self._digits)

    def day(self, time: str) -> str:
        """Day and month, for an axis. Axes run left to right, so a right-to-left date gets a mark."""
        from babel.dates import format_skeleton

        day = format_skeleton("MMMd", datetime.fromisoformat(time), locale=self.locale)
        return ("\u200f" if self.direction == "rtl" else "") + day.translate(self._digits)

    def date(self, time: str, style: str = "long") -> str:
        from babel.dates import format_date

        return format_date(datetime.fromisoformat(time), style, self.locale).translate(self._digits)


def _read_catalogue(code: str) -> gettext.NullTranslations:
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    compiled = BytesIO()
    with (files("cmreport") / "templates" / "locale" / f"{code}.po").open("rb") as source:
        write_mo(compiled, read_po(source))
    compiled.seek(0)
    return gettext.GNUTranslations(compiled)


_language = cache(Language)
_current = ContextVar("language", default="en")


def current() -> Language:
    return _language(_current.get())


@contextmanager
def speaking(code: str) -> Iterator[None]:
    token = _current.set(code)
    try:
        yield
    finally:
        _current.reset(token)


def _filled(message: str, values: dict[str, object]) -> str:
    return _SLOT.sub(lambda slot: str(values[slot[1]]), message) if values else message


def _(message: str, /, **values: object) -> str:
    return _filled(current().catalogue.gettext(message), values) if message else ""


def ngettext(singular: str, plural: str, count: int, /, **values: object) -> str:
    """`{count}` in the message is the number, in local digits."""
    language = current()
    return _filled(
        language.catalogue.ngettext(singular, plural, count),
        {"count": language.local_number(f"{count:,}"), **values},
    )


def joined(items: Iterable[str]) -> str:
    from babel.lists import format_list

    return format_list(list(items), locale=current().locale)


def some_of(names: Iterable[str], count: int | None = None) -> str:
    """The first few names, and how many more there are."""
    items = list(names)
    more = (count or len(items)) - len(items[:_MOST_NAMES])
    return joined(
        [*items[:_MOST_NAMES], *([ngettext("{count} other", "{count} others", more)] if more else [])]
    )


def separated(items: Iterable[str]) -> str:
    # A middle dot is too like the Persian zero.
    return (" | " if current().direction == "rtl" else " · ").join(items)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def in_quotes(text: str) -> str:
    return _("“{label}”", label=text)


def as_setting(line: str) -> str:
    """A line of the config, as a sentence quotes it."""
    return in_quotes(as_typed(line))


def as_sentence(clause: str) -> str:
    return _("{sentence}.", sentence=capitalised(clause))


def shortened(text: str, limit: int) -> str:
    """Cut in the middle, since long names tend to differ at their end."""
    return text if len(text) <= limit else f"{text[: limit * 3 // 5]}…{text[-(limit * 2 // 5) :]}"


def as_typed(text: object, limit: int | None = None) -> str:
    """Users' text. Control characters, isolate marks among them, are spelled out."""
    return f"{USER}{printable(str(text) if limit is None else shortened(str(text), limit))}{END}"


def set_apart(typed: str) -> str:
    """A name from `as_typed` that must not be read as a word, as in “students is worse than residents”."""
    return typed.replace(USER, NAME, 1)


def prose(text: str, limit: int | None = None) -> str:
    """Users' running text, on one line, and cut at its end."""
    flowing = " ".join(text.split())
    return as_typed(flowing if limit is None or len(flowing) <= limit else f"{flowing[:limit]}…")


def left_to_right(text: str) -> str:
    return f"{LEFT_TO_RIGHT}{text}{END}" if current().direction == "rtl" else text


def direction_of(text: str) -> str:
    strong = (kind for kind in map(unicodedata.bidirectional, text) if kind in ("L", "R", "AL"))
    return "ltr" if next(strong, "L") == "L" else "rtl"


def plain(text: str) -> str:
    """Without the marks. A name that is set apart gets quotation marks."""
    return ISOLATED.sub(lambda found: in_quotes(found[2]) if found[1] == NAME else found[2], text)

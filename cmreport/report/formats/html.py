"""Fills the Jinja templates. The HTML report and the PDF's source are both made here."""

import re
import traceback
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup, escape

from cmreport.errors import FaultCode, printable
from cmreport.report.exhibits.case_data import dialog_data
from cmreport.report.formats.cut_labels import with_full_labels
from cmreport.report.language import (
    END,
    ISOLATED,
    LEFT_TO_RIGHT,
    NAME,
    _,
    current,
    direction_of,
    ngettext,
    plain,
)
from cmreport.report.sections import SECTIONS, summary
from cmreport.report.style import Style
from cmreport.report.view import View
from cmreport.report.wording.notices import tuned_note
from cmreport.version import __version__

_ACCENT = "#0b5fa5"
_LONGEST_BIN = 16
_LONG_WORD = re.compile(r"\S{46}")


def _with_spans(value: Any) -> Any:
    """Turns isolate marks, which WeasyPrint ignores, into the spans that the text between them needs.

    A span marks a model's name in a sentence, a label that was cut, or text that runs against the page.
    """
    if not isinstance(value, str) or isinstance(value, Markup) or END not in value:
        return value
    page = current().direction

    def span(match: Any) -> str:
        mark, text = match.groups()
        is_latin = mark == LEFT_TO_RIGHT or text.isascii()
        direction = "ltr" if is_latin else direction_of(plain(Markup(text).unescape()))
        needs_span = mark == NAME or direction != page
        if mark != LEFT_TO_RIGHT and "…" in text:
            text = f'<span class="cut">{text}</span>'
        elif text.startswith(("&lt;", "&gt;")) and len(text) < _LONGEST_BIN:
            text = f'<span class="unbroken">{text}</span>'  # A bin such as >=15.
        if needs_span and _LONG_WORD.search(match[2]):
            text = f'<span class="breakable">{text}</span>'
        if mark == NAME:
            return f'<span dir="{direction}" class="name">{text}</span>'
        return f'<span dir="{direction}">{text}</span>' if needs_span else str(text)

    return Markup(ISOLATED.sub(span, str(escape(value))))


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """Keeps our templates between runs, in Jinja's private folder of the temporary directory."""

    def dump_bytecode(self, bucket: Any) -> None:
        with suppress(OSError):  # A full disk only makes the next run compile them again.
            super().dump_bytecode(bucket)


@cache
def _environment(templates: Path | None) -> jinja2.Environment:
    """A user's templates come first. Ours stay within their reach as `cmreport/NAME`."""
    ours = jinja2.PackageLoader("cmreport", "templates")
    loaders = [
        *([jinja2.FileSystemLoader(templates)] if templates else []),
        ours,
        jinja2.PrefixLoader({"cmreport": ours}),
    ]
    # The sandbox doubles the time that a long table takes, and only a user's templates need it.
    kind = ImmutableSandboxedEnvironment if templates else jinja2.Environment
    made = kind(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_with_spans,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # Each template runs once or twice, so compiling is most of its cost.
    )
    if not templates:  # What is compiled for the sandbox differs.
        with suppress(OSError, RuntimeError):  # There is no temporary directory, or none that is safe.
            made.bytecode_cache = _CompiledTemplates(
                pattern=f"cmreport-{__version__}-{jinja2.__version__}-%s"
            )
    made.globals.update(_=_, ngettext=ngettext)
    made.filters["plain"] = plain
    return made


class HtmlReport:
    """The report, for a screen or for paper. On paper, `report.length` decides how much follows page 1."""

    def __init__(self, view: View, style: Style, on_screen: bool) -> None:
        self._view, self._style, self._on_screen = view, style, on_screen
        options = style.options
        names = dict.fromkeys(
            [*(name for name in options.sections or SECTIONS if name != "summary"), "provenance"]
        )
        self._is_whole = {name: options.length == "full" or self._is_asked_for(name) for name in names}
        if options.length == "page" and not on_screen:
            self._is_whole = {name: True for name, is_whole in self._is_whole.items() if is_whole}

    def _sections(self) -> Iterator[dict[str, Any]]:
        for name, is_whole in self._is_whole.items():
            self._view.is_brief = is_brief = not (is_whole or self._on_screen)
            data = SECTIONS[name].build(self._view)
            self._view.is_brief = False
            if data:
                title, folds = _(SECTIONS[name].title), self._on_screen and not is_whole
                yield {"name": name, "title": title, "data": data, "is_brief": is_brief, "folds": folds}

    @property
    def is_light(self) -> bool:
        """Whether page 1 has so little to show that it is likely to fit."""
        return summary.is_light(self._view)

    def _is_asked_for(self, section: str) -> bool:
        """Whether the user listed this section, or wrote a template for it."""
        templates = self._style.templates
        is_overridden = templates is not None and (templates / "sections" / f"{section}.html").is_file()
        return is_overridden or section in (self._style.options.sections or ())

    def html(self, layout: summary.Layout = summary.LAYOUTS[0], only_summary: bool = False) -> str:
        view, options, language = self._view, self._style.options, current()
        view.on_screen, view.sections = self._on_screen, self._is_whole.keys()
        variables = {
            "results": view.results.to_dict(),
            "title": view.title,
            "language": language.code,
            "direction": language.direction,
            "accent": options.accent or _ACCENT,
            "paper": options.paper,
            "logo": self._style.logo,
            "on_screen": self._on_screen,
            "summary": summary.build(view, layout),
            "sections": [] if only_summary else list(self._sections()),
            "only_summary": only_summary,
            "length": "full" if self._on_screen else options.length,
            "case_lists": dialog_data(view),
            "tuned_note": tuned_note() if view.has_tuned_on_test else "",
        }
        templates = self._style.templates
        try:
            html = _environment(templates).get_template("report.html").render(variables)
            return with_full_labels(html, view.results) if self._on_screen else html
        except Exception as error:
            if templates is None or (place := _users_place(error, templates)) is None:
                raise
            problem = (
                f"there is no template {error.name!r}"
                if isinstance(error, jinja2.TemplateNotFound)
                else str(error)
            )
            raise FaultCode.BAD_STYLE.at(
                printable(place), f"{printable(problem.splitlines()[0])}. Correct the template."
            ) from error


def _users_place(error: Exception, templates: Path) -> str | None:
    """The file and line of the user's template that failed. Jinja writes them into the traceback."""
    frames = [
        each
        for each in traceback.extract_tb(error.__traceback__)
        if Path(each.filename).is_relative_to(templates)
    ]
    if frames:
        return f"{frames[-1].filename}, line {frames[-1].lineno}"
    return str(templates) if isinstance(error, UnicodeDecodeError | jinja2.TemplateError) else None

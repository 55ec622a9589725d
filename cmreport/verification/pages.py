"""Checks the text on a PDF's pages, by setting them again from the results that it carries."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from importlib import metadata
from itertools import zip_longest
from typing import Any, NamedTuple

from cmreport import report
from cmreport.config import Config, load_report_options
from cmreport.errors import RunError, printable, quoted
from cmreport.report.style import Style
from cmreport.results import ResultsRecord
from cmreport.verification.outcome import Outcome
from cmreport.version import __version__

_DECIMAL = re.compile(r"\d+[.,٫٬]\d+")
_WORDS_AROUND = 3


class PageText(NamedTuple):
    pages: list[list[str]]
    """Each page's words."""
    fonts: set[str]
    annotations: int
    """Comments and stamps, which can lie over the text. Links are not counted."""


def text_of(reader: Any) -> PageText:
    fonts: set[str] = set()

    def note_font(text: str, matrix: Any, text_matrix: Any, font: Any, size: float) -> None:
        fonts.add(str((font or {}).get("/BaseFont", "")).rpartition("+")[2])

    pages = [page.extract_text(visitor_text=note_font).split() for page in reader.pages]
    kinds = [each.get_object().get("/Subtype") for page in reader.pages for each in page.get("/Annots", [])]
    return PageText(pages, fonts, sum(kind != "/Link" for kind in kinds))


def check_pages(shown: PageText, results: ResultsRecord, config: Config | None, outcome: Outcome) -> None:
    """`config` is the user's own, if they gave one. Only templates that it names are run."""
    from pypdf import PdfReader

    stored = results.config.get("report", {})
    if shown.annotations:
        outcome.unchecked.append("the comments and stamps that were added to the pages")
    if results.run["version"] != __version__:
        outcome.unchecked.append(f"the pages, which cmreport {printable(results.run['version'])} laid out")
        return
    templates = None
    if "templates" in stored:
        if config is None:
            outcome.unchecked.append("the pages, which need their templates (give --config)")
            return
        templates = report.load_style(config.report, config.path, config.at).templates
    try:
        report.prepare(["pdf"])
    except RunError:
        outcome.unchecked.append("the pages, which need Pango and a font to be set again")
        return
    style = Style(load_report_options(stored, []), report.stored_logo(results.logo), templates)
    files, missing_glyphs = report.make_documents(results, style, ["pdf"])
    due = text_of(PdfReader(io.BytesIO(files["report.pdf"])))

    differences = list(_changed_words(shown, due))
    # Other fonts, or another WeasyPrint, break lines and pages elsewhere.
    has_other_fonts = bool(missing_glyphs) or not due.fonts <= shown.fonts
    if differences and (
        has_other_fonts or results.libraries.get("weasyprint") != metadata.version("weasyprint")
    ):
        outcome.differences += _changed_numbers(shown, due)
        outcome.unchecked.append(
            "the pages' words, set with other fonts or another WeasyPrint (only decimals were compared)"
        )
    else:
        outcome.differences += differences
        outcome.has_checked_pages = True
    outcome.uncheckable.append("the drawing of the plots")


def _changed_words(shown: PageText, due: PageText) -> Iterator[str]:
    pages = zip_longest(shown.pages, due.pages, fillvalue=list[str]())
    for number, (seen, wanted) in enumerate(pages, 1):
        if "".join(seen) == "".join(wanted):
            continue
        for kind, start, stop, first, last in SequenceMatcher(
            None, seen, wanted, autojunk=False
        ).get_opcodes():
            if kind != "equal":
                before = " ".join(seen[max(start - _WORDS_AROUND, 0) : start])
                said, meant = (
                    quoted(" ".join(words)) if words else "nothing"
                    for words in (seen[start:stop], wanted[first:last])
                )
                yield f"page {number}, after {quoted(before)}: shows {said}, and the results give {meant}"


def _changed_numbers(shown: PageText, due: PageText) -> Iterator[str]:
    """The decimals that the results nowhere give, or that stand in the place of others."""
    seen, wanted = (
        _DECIMAL.findall(" ".join(word for page in each.pages for word in page)) for each in (shown, due)
    )
    for number in sorted(set(seen) - set(wanted)):
        yield f"the pages show {number}, which the results do not give"
    if len(seen) == len(wanted) and set(seen) <= set(wanted):
        for number in Counter(seen) - Counter(wanted):
            yield f"the pages show {number} in the place of another number"

"""Sets the pages with WeasyPrint, as PDF/A-3a and PDF/UA-1, with the results attached."""

import contextlib
import io
import logging
import platform
import unicodedata
import warnings
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import Any

from cmreport.errors import InputError, RunError, printable
from cmreport.report.formats.html import HtmlReport
from cmreport.report.sections.summary import LAYOUTS, Layout
from cmreport.report.wording.notices import code_point
from cmreport.results import Results
from cmreport.results.notices import Notice, notice

_VARIANT = "pdf/a-3a"
_INSTALL = {
    "debian": "sudo apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 fonts-dejavu-core",
    "fedora": "sudo dnf install pango dejavu-sans-fonts",
    "alpine": "sudo apk add pango font-dejavu",
    "arch": "sudo pacman -S pango ttf-dejavu",
    "suse": "sudo zypper install libpango-1_0-0 dejavu-fonts",
    "Windows": "pacman -S mingw-w64-ucrt-x86_64-pango  (in the UCRT64 shell of MSYS2)",
    "Darwin": "brew install pango && brew install --cask font-dejavu",
}
_EAST_ASIAN = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH", "BOPOMOFO")


def _install_command() -> str:
    names = [platform.system()]
    with contextlib.suppress(OSError):
        release = platform.freedesktop_os_release()
        names += [release["ID"], *release.get("ID_LIKE", "").split()]
    return _INSTALL[next((name for name in names if name in _INSTALL), "debian")]


@cache
def load_weasyprint() -> Any:
    """Without Pango the import prints a banner and fails, and without a font it would later crash."""
    try:
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
            warnings.filterwarnings("error", ".*No fonts configured")
            import weasyprint
    except (OSError, UserWarning) as error:
        raise RunError(
            "a PDF needs Pango and a font, and one of them is missing. Install them with:\n"
            f"  {_install_command()}\nUntil then, --format html,json works."
        ) from error
    return weasyprint


class _Errors(logging.Handler):
    """WeasyPrint only logs what it cannot draw."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@contextlib.contextmanager
def _raising_logged_errors(is_customised: bool) -> Iterator[None]:
    """Raises what WeasyPrint logs as an error, at whatever level the caller has set its own logging."""
    logger, log = logging.getLogger("weasyprint"), _Errors()
    level, was_disabled, muted = logger.level, logger.disabled, logger.manager.disable
    logger.addHandler(log)
    logger.setLevel(min(logger.getEffectiveLevel(), logging.ERROR))
    logger.disabled = False
    logging.disable(min(muted, logging.WARNING))
    try:
        yield
    except load_weasyprint().urls.FatalURLFetchingError as error:
        log.messages.append(f"{error}. A report reads no file or address: embed it as a data: URI")
    finally:
        logger.removeHandler(log)
        logger.setLevel(level)
        logger.disabled = was_disabled
        logging.disable(muted)
    if log.messages:
        message = f"the PDF cannot be drawn: {printable(log.messages[0][:300])}."
        raise (
            InputError(f"{message} Check report.logo and report.templates.")
            if is_customised
            else RunError(message)
        )


def _summary_fits(document: Any) -> bool:
    return not any("end-of-summary" in page.anchors for page in document.pages[1:])


def make_pdf(
    page: HtmlReport, results: Results, attachments: Mapping[str, bytes], is_customised: bool
) -> tuple[bytes, list[Notice]]:
    """The PDF, and a notice if no font has some character. The caller then asks again with that notice.

    Characters that the notice names are printed as their codes: as empty boxes, labels would look alike.
    """
    weasyprint, moment = load_weasyprint(), datetime.fromisoformat(results.run["time"])
    missing = "".join(
        each["values"]["characters"] for each in results.notices if each["code"] == "missing_glyphs"
    )
    spelled = {ord(each): f"[{code_point(each)}]" for each in missing}
    fonts = weasyprint.text.fonts.FontConfiguration()

    def set_pages(layout: Layout, only_summary: bool) -> Any:
        html = page.html(layout, only_summary)
        fetcher = weasyprint.urls.URLFetcher(allowed_protocols={"data"}, fail_on_errors=True)
        source = weasyprint.HTML(string=html.translate(spelled) if spelled else html, url_fetcher=fetcher)
        return source.render(fonts, pdf_variant=_VARIANT)

    def fitted() -> Any:
        # A trial of page 1 alone is quick, but wasted where it all but surely fits.
        if page.is_light and _summary_fits(document := set_pages(LAYOUTS[0], False)):
            return document
        return set_pages(
            next((each for each in page.layouts() if _summary_fits(set_pages(each, True))), LAYOUTS[-1]),
            False,
        )

    with _raising_logged_errors(is_customised):
        attached = [
            weasyprint.Attachment(
                file_obj=io.BytesIO(content), name=name, created=moment, modified=moment, relationship="Data"
            )
            for name, content in attachments.items()
        ]
        document = fitted()
        content = document.write_pdf(pdf_variant=_VARIANT, attachments=attached, finisher=_declare_accessible)
    undrawn = "".join(dict.fromkeys(chr(each) for font in document.fonts.values() for each in font.missing))
    if not undrawn:
        return content, []
    needed = ", ".join(dict.fromkeys(map(_font_for, undrawn)))
    return content, [notice("missing_glyphs", characters=undrawn, font=needed)]


def _declare_accessible(_document: Any, pdf: Any) -> None:
    """WeasyPrint declares one standard at a time. PDF/A wants PDF/UA's identification described as well."""
    metadata = pdf.objects[int(pdf.catalog["Metadata"].split()[0])]
    declaration = (files("cmreport") / "templates" / "pdf_ua.xml").read_bytes()
    metadata.stream = [each.replace(b"</rdf:RDF>", declaration + b"</rdf:RDF>") for each in metadata.stream]
    # An empty cell in a table's head has no heading of its own, which PDF/UA allows only of a heading.
    for each in pdf.objects:
        if isinstance(each, dict) and each.get("S") == "/TD" and not each["A"].get("Headers"):
            each["S"], each["A"]["Scope"] = "/TH", "/Column"


def _font_for(character: str) -> str:
    if unicodedata.name(character, "").startswith(_EAST_ASIAN):
        return "Noto Sans CJK (fonts-noto-cjk)"
    is_emoji = unicodedata.category(character) == "So" and character > "\u2600"
    return "Noto Color Emoji (fonts-noto-color-emoji)" if is_emoji else "Noto Sans (fonts-noto-core)"

"""Sets the pages with WeasyPrint, as PDF/A-3a and PDF/UA-1, with the results attached."""

import contextlib
import ctypes.util
import io
import logging
import platform
import unicodedata
import warnings
import zlib
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import Any

from cmreport.errors import FaultCode, RunError, printable
from cmreport.report.formats.html import HtmlReport
from cmreport.report.sections.summary import LAYOUTS
from cmreport.report.wording.notices import code_point
from cmreport.results import ResultsRecord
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


@contextlib.contextmanager
def _without_library_search() -> Iterator[None]:
    """WeasyPrint tries several names for each C library, and for each wrong one Python runs ldconfig and gcc.

    That is two fifths of the import's time, and is not needed if the libraries load by their Linux names.
    """
    search = ctypes.util.find_library
    with contextlib.suppress(OSError):
        for name in ("libpangoft2-1.0.so.0", "libharfbuzz-subset.so.0"):
            ctypes.CDLL(name)
        ctypes.util.find_library = lambda name: None
    try:
        yield
    finally:
        ctypes.util.find_library = search


@cache
def load_weasyprint() -> Any:
    """Without Pango the import prints a banner and fails, and without a font it would later crash."""
    try:
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(), _without_library_search():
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
            FaultCode.BAD_STYLE.error(f"{message} Check report.logo and report.templates.")
            if is_customised
            else RunError(message)
        )


def _summary_fits(document: Any) -> bool:
    return not any("end-of-summary" in page.anchors for page in document.pages[1:])


def _fitted(report: HtmlReport, set_pages: Callable[[str], Any]) -> Any:
    """The pages, with the fullest layout in which the summary fits page 1."""
    too_long = set()
    if report.is_light:  # A trial of page 1 alone is quicker than all the pages, but wasted if it fits.
        if _summary_fits(document := set_pages(report.html())):
            return document
        too_long.add(report.html(only_summary=True))
    for layout in LAYOUTS[:-1]:
        trial = report.html(layout, only_summary=True)
        if trial not in too_long and _summary_fits(set_pages(trial)):
            return set_pages(report.html(layout))
        too_long.add(trial)
    return set_pages(report.html(LAYOUTS[-1]))


def make_pdf(
    report: HtmlReport, results: ResultsRecord, attachments: Mapping[str, bytes], is_customised: bool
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

    images: dict[str, Any] = {}

    def set_pages(html: str) -> Any:
        fetcher = weasyprint.urls.URLFetcher(allowed_protocols={"data"}, fail_on_errors=True)
        source = weasyprint.HTML(string=html.translate(spelled) if spelled else html, url_fetcher=fetcher)
        return source.render(fonts, pdf_variant=_VARIANT, cache=images)

    with _raising_logged_errors(is_customised):
        attached = [
            weasyprint.Attachment(
                file_obj=io.BytesIO(content), name=name, created=moment, modified=moment, relationship="Data"
            )
            for name, content in attachments.items()
        ]
        document = _fitted(report, set_pages)
        content = document.write_pdf(pdf_variant=_VARIANT, attachments=attached, finisher=_finish)
    undrawn = "".join(dict.fromkeys(chr(each) for font in document.fonts.values() for each in font.missing))
    if not undrawn:
        return content, []
    needed = ", ".join(dict.fromkeys(map(_font_for, undrawn)))
    return content, [notice("missing_glyphs", characters=undrawn, font=needed)]


def _finish(_document: Any, pdf: Any) -> None:
    _declare_accessible(pdf)
    _compress_attachments(pdf)


def _compress_attachments(pdf: Any) -> None:
    """WeasyPrint would do it twice, at zlib's slowest level: eight times as long, for an eighth less size."""
    for each in pdf.objects:
        if getattr(each, "extra", {}).get("Type") == "/EmbeddedFile" and each.compress:
            each.stream, each.compress = [zlib.compress(b"".join(each.stream), level=4)], False
            each.extra["Filter"] = "/FlateDecode"


def _declare_accessible(pdf: Any) -> None:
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

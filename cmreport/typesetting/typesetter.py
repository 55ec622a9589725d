"""Sets the pages with WeasyPrint, as PDF/A-3a and PDF/UA-1, with attachments."""

import contextlib
import io
import logging
import zlib
from collections.abc import Iterator, Mapping
from datetime import datetime
from importlib.resources import files
from typing import Any

from cmreport.errors import FaultCode, RunError, printable
from cmreport.typesetting.loading import load_weasyprint

_VARIANT = "pdf/a-3a"


class Typesetter:
    """Keeps its fonts and pictures from one trial of a layout to the next."""

    def __init__(self) -> None:
        self._weasyprint = load_weasyprint()
        self._fonts = self._weasyprint.text.fonts.FontConfiguration()
        self._images: dict[str, Any] = {}

    def lay_out(self, html: str, is_customised: bool) -> bool:
        """Returns whether the summary fits page 1. `is_customised` blames any fault on the user's style."""
        fetcher = self._weasyprint.urls.URLFetcher(allowed_protocols={"data"}, fail_on_errors=True)
        with _raising_logged_errors(is_customised):
            source = self._weasyprint.HTML(string=html, url_fetcher=fetcher)
            self._document = source.render(self._fonts, pdf_variant=_VARIANT, cache=self._images)
        return not any("end-of-summary" in page.anchors for page in self._document.pages[1:])

    def write(self, attachments: Mapping[str, bytes], time: str, is_customised: bool) -> tuple[bytes, str]:
        """The pages that were laid out last, and the characters that no font has."""
        dates = dict.fromkeys(["created", "modified"], datetime.fromisoformat(time))
        attached = [
            self._weasyprint.Attachment(file_obj=io.BytesIO(content), name=name, relationship="Data", **dates)
            for name, content in attachments.items()
        ]
        with _raising_logged_errors(is_customised):
            content = self._document.write_pdf(pdf_variant=_VARIANT, attachments=attached, finisher=_finish)
        missing = (chr(each) for font in self._document.fonts.values() for each in font.missing)
        return content, "".join(dict.fromkeys(missing))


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

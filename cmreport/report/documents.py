"""Makes the files of each format, from Results alone."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from cmreport.report.formats import spreadsheet
from cmreport.report.language import plain, speaking
from cmreport.report.style import Style
from cmreport.report.view import View
from cmreport.report.wording.findings import statement
from cmreport.report.wording.notices import sentence
from cmreport.results import ResultsRecord, json_bytes
from cmreport.results.notices import Notice
from cmreport.typesetting.loading import load_weasyprint
from cmreport.typesetting.second_process import SecondProcess


def worded(results: ResultsRecord, language: str) -> ResultsRecord:
    """The results, with the `message` of each notice and finding written in this language."""
    with speaking(language):
        view = View(results)
        return replace(
            results,
            notices=[{**each, "message": plain(sentence(view, each))} for each in results.notices],
            findings=[{**each, "message": plain(statement(view, each).text)} for each in view.findings]
            if results.findings is not None
            else None,
        )


def prepare(formats: Sequence[str]) -> None:
    """Fail before any work is done if a format cannot be made here."""
    if "pdf" not in formats:
        SecondProcess.stop()
    elif SecondProcess.running:
        SecondProcess.running.lay_out("", False)
    else:
        load_weasyprint()


def make_documents(
    results: ResultsRecord, style: Style, formats: Sequence[str]
) -> tuple[dict[str, bytes], list[Notice]]:
    """Each file's name and content, and a notice if the PDF's fonts lack some characters."""
    files: dict[str, bytes] = {}
    notices: list[Notice] = []
    view = View(results, style.options.matrix_rows)
    view.has_cases_file = "cases" in formats
    stored = json_bytes(results) if {"json", "pdf"} & set(formats) else b""
    with speaking(style.options.language):
        if "html" in formats:
            from cmreport.report.formats.html import HtmlReport

            files["report.html"] = HtmlReport(view, style, on_screen=True).html().encode()
        if "pdf" in formats:
            from cmreport.report.formats.html import HtmlReport
            from cmreport.report.formats.pdf import make_pdf
            from cmreport.report.stored_config import config_yaml

            attachments = {"results.json": stored, "config.yaml": config_yaml(results.config).encode()}
            page = HtmlReport(view, style, on_screen=False)
            files["report.pdf"], notices = make_pdf(
                page, results, attachments, bool(style.logo or style.templates)
            )
        if "json" in formats:
            files["results.json"] = stored
        if "csv" in formats:
            files |= spreadsheet.tables(results)
        if "markdown" in formats:
            from cmreport.report.formats.markdown import summary_markdown

            files["summary.md"] = summary_markdown(view).encode()
        if "junit" in formats:
            from cmreport.report.formats.junit import junit_xml

            files["junit.xml"] = junit_xml(view)
    return files, notices


def mistakes_file(rows: Iterable[Sequence[Any]]) -> dict[str, bytes]:
    return {"cases.csv": spreadsheet.as_csv(rows)}

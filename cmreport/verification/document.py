"""Takes the results out of a document that may be a stranger's."""

import io
import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from cmreport.errors import FaultCode, printable, quoted
from cmreport.results import ResultsRecord
from cmreport.verification.pages import PageText, text_of

MOST_ATTACHED_BYTES = 2_000_000_000
"""A few bytes of a PDF can expand to fill the memory."""


class StoredReport(NamedTuple):
    results: ResultsRecord
    recorded: dict[str, Any]
    """The results as they were written, without the defaults of keys that came later."""
    contradictions: list[str]
    """The ways in which the document disagrees with itself."""
    pages: PageText | None = None


def read_document(document: Path) -> StoredReport:
    name = printable(str(document))
    try:
        content = document.read_bytes()
    except OSError as error:
        raise FaultCode.NO_SUCH_FILE.error(
            f"cannot read {name}: {error.strerror}. Give a report.pdf or a results.json."
        ) from error
    if not content.startswith(b"%PDF-"):
        return StoredReport(ResultsRecord.from_json(content, name), json.loads(content), [])
    attachments, pages = _read_pdf(content, name)
    if len(attachments["results.json"]) != 1:
        found = "several results.json" if attachments["results.json"] else "no results.json"
        raise FaultCode.BAD_RESULTS.error(
            f"{name} has {found} attached. Give the PDF as cmreport wrote it (printing or merging one drops "
            "its attachments), or give the run's results.json."
        )
    (attached,) = attachments["results.json"]
    report = StoredReport(
        ResultsRecord.from_json(attached, f"results.json in {name}"), json.loads(attached), [], pages
    )
    if not all(_is_yaml_of(report.results.config, each) for each in attachments["config.yaml"]):
        report.contradictions.append("config.yaml: the attachment is not the config that the results record")
    return report


def _read_pdf(content: bytes, name: str) -> tuple[dict[str, list[bytes]], PageText]:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # Its complaints quote the file's raw text.
    limits = dict.fromkeys(
        ["zlib_maximum_output_length", "maximum_declared_stream_length"], MOST_ATTACHED_BYTES
    )
    try:
        reader = pypdf.PdfReader(io.BytesIO(content))
        with pypdf.apply_configuration(**limits):  # type: ignore[arg-type]
            attached = reader.attachments
            found = {each: list(attached.get(each, [])) for each in ("results.json", "config.yaml")}
        return found, text_of(reader)
    except pypdf.errors.LimitReachedError as error:
        raise FaultCode.OVER_LIMIT.error(
            f"{name} holds more than can safely be unpacked ({quoted(error)}). Give the run's results.json."
        ) from error
    except Exception as error:  # A malformed PDF can make the parser raise anything.
        raise FaultCode.BAD_RESULTS.error(
            f"{name} cannot be read as a PDF ({quoted(error)}). Give an undamaged, unencrypted copy, "
            "or the run's results.json."
        ) from error


def _is_yaml_of(config: Mapping[str, Any], content: bytes) -> bool:
    try:
        # The report writes no alias, and a few can expand to fill the memory.
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(content)):
            return False
        return bool(config == yaml.safe_load(content))
    except (yaml.YAMLError, ValueError, RecursionError):
        return False

"""Makes the documents again from stored results, without the inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cmreport import outputs, report
from cmreport.analysis.conclusion import with_conclusion
from cmreport.analysis.findings import with_findings
from cmreport.analysis.slices.identifiers import is_identifying_condition
from cmreport.config import load_report_options
from cmreport.config.schema import DEFAULT_FORMATS, FORMATS
from cmreport.errors import FaultCode, printable, quoted, suggestion
from cmreport.results import ResultsRecord
from cmreport.results.conclusion import Conclusion
from cmreport.results.notices import Notice
from cmreport.results.provenance import without_quotes

_WITHOUT_EXAMPLES = ("examples=false", "examples=")
_ERRORS_FROM_DAMAGE = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    StopIteration,
    TypeError,
    ValueError,
)
"""What the documents raise for results that are valid row by row, and do not fit together."""


def render(
    source: Path, out: Path | None, formats: Sequence[str] | None, settings: Sequence[str]
) -> tuple[list[Notice], list[Path]]:
    """Make the documents again, by default beside the results. Return any new notices, and the files."""
    formats = checked_formats(formats or [each for each in DEFAULT_FORMATS if each != "json"])
    if "cases" in formats:
        raise FaultCode.BAD_OPTION.error(
            "--format cases: stored results do not hold every case. Use `cmreport run` for that format."
        )
    try:
        results = ResultsRecord.from_json(source.read_bytes(), printable(str(source)))
    except OSError as error:
        raise FaultCode.NO_SUCH_FILE.error(
            f"cannot read {printable(str(source))}: {error.strerror}. Give a results.json."
        ) from error
    files, notices = documents_again(results, formats, settings, printable(str(source)))
    templates = load_report_options({}, _style_settings(settings)).templates
    folder = source.parent if out is None else out
    return notices, outputs.write(folder, files, templates=Path(templates) if templates else None)


def documents_again(
    results: ResultsRecord,
    formats: Sequence[str],
    settings: Sequence[str],
    name: str = "results.json",
    templates: Path | None = None,
) -> tuple[dict[str, bytes], list[Notice]]:
    """Each file's name and content, and any new notices. `templates` serve unless a setting names others."""
    options = load_report_options(results.config.get("report", {}), _style_settings(settings))
    style = report.load_style(options, Path, lambda *key: f"--set {'.'.join(key)}")
    if style.logo is None and "report.logo=" not in settings:
        style = replace(style, logo=report.stored_logo(results.logo))
    style = replace(style, templates=style.templates or templates)
    if "pdf" in formats:  # `verify` sets the pages again, in the style that their attachment records.
        used = options.model_dump(exclude_unset=True, exclude_none=True)
        used |= {"templates": style.templates.name} if style.templates else {}
        results = replace(results, logo=style.logo, config={**results.config, "report": used})
    if any(each in _WITHOUT_EXAMPLES for each in settings):
        results = _without_examples(results)
    # Which glyphs are missing depends on this machine's fonts, and not on those of the run's.
    kept = [each for each in results.notices if each["code"] != "missing_glyphs"]
    try:
        results = completed(results, options.language)
        files, notices = report.make_documents(replace(results, notices=kept), style, formats)
    except _ERRORS_FROM_DAMAGE as error:
        raise FaultCode.BAD_RESULTS.error(
            f"{name} is damaged: its tables do not fit together ({error!r}). "
            "Give a results.json that `cmreport run` wrote."
        ) from error
    if notices:
        notices = report.worded(replace(results, notices=notices), options.language).notices
        files, _ = report.make_documents(replace(results, notices=kept + notices), style, formats)
    return files, notices


def completed(results: ResultsRecord, language: str) -> ResultsRecord:
    """With the findings and the whole conclusion, which earlier versions did not store."""
    if results.findings is None:
        results = report.worded(with_findings(results), language)
    is_whole = (results.conclusion or {}).keys() >= Conclusion.__annotations__.keys()
    return results if is_whole else with_conclusion(results)


def _style_settings(settings: Sequence[str]) -> list[str]:
    return [each for each in settings if each not in _WITHOUT_EXAMPLES]


def _without_examples(results: ResultsRecord) -> ResultsRecord:
    """Takes the cases out of the results themselves, since the PDF carries those as an attachment."""
    config = results.config.copy()
    config.pop("examples", None)
    notices = [each for each in results.notices if each["code"] != "pictures_missing"]
    results = replace(results, examples=[], thumbnails={}, config=config, notices=notices)
    return _without_named_slices(replace(results, flow=without_quotes(results.flow)))


def _without_named_slices(results: ResultsRecord) -> ResultsRecord:
    """0.2.0, whose slices have no `expected`, also searched the columns that name people or documents."""
    options = results.config.get("slices")
    if isinstance(options, dict) and options.get("columns"):
        return results

    def is_named(row: Mapping[str, Any]) -> bool:
        return "expected" not in row and any(map(is_identifying_condition, row.get("conditions", ())))

    return replace(
        results,
        slices=[row for row in results.slices if not is_named(row)],
        slice_searches=[
            search
            for search in results.slice_searches  # A search that is left without slices did find something.
            if not any(is_named(row) and row["model"] == search["model"] for row in results.slices)
        ],
        findings=results.findings and [each for each in results.findings if not is_named(each["values"])],
    )


def checked_formats(formats: Sequence[str]) -> list[str]:
    names = formats.split(",") if isinstance(formats, str) else formats
    wanted = list(dict.fromkeys(name.strip().casefold() for name in names))
    for name in wanted:
        if name not in FORMATS:
            raise FaultCode.BAD_OPTION.error(
                f"--format: {quoted(name)} is not a format. {suggestion(name, FORMATS)}"
            )
    return wanted

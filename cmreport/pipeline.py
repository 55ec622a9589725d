"""Read, analyse, write and record: one run from start to end."""

import os
import platform
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import pyarrow

from cmreport import history, outputs, report
from cmreport.analysis import assembly
from cmreport.analysis.assembly import Analysis
from cmreport.analysis.examples.mistakes import list_mistakes
from cmreport.analysis.models.stored import StoredRuns
from cmreport.cases import StoredCases
from cmreport.config import Config, ConfigSource, load_config
from cmreport.errors import FaultCode, printable, quoted
from cmreport.inputs.load import Gather, PlannedDataset, gather_locally, load_dataset
from cmreport.inputs.thumbnails import read_thumbnails
from cmreport.rendering import checked_formats
from cmreport.results import ResultsRecord
from cmreport.results.rows import Run
from cmreport.version import __version__

_LIBRARIES = ("numpy", "scipy", "pyarrow", "weasyprint")

StageProgress = Callable[[str, float, float], None]
"""Told the stage (`reading`, `analysing` or `writing`), how much of it is done, and of how much."""


@dataclass(frozen=True)
class Request:
    """What a caller asks for beside the config."""

    out: str | os.PathLike[str] | None = None
    formats: Sequence[str] | None = None
    label: str | None = None
    first_run: bool = False
    record: bool = True
    dask: str | None = None
    progress: StageProgress = lambda stage, done, total: None
    storing: Callable[[], object] = lambda: None
    """Called when the outputs and the history are about to change."""
    take_cases: Callable[[Iterator[Sequence[Any]]], object] | None = None
    """With `examples`, it is given the header and the rows of cases.csv."""


def evaluate(config: Config, request: Request) -> ResultsRecord:
    """The results alone. Nothing is written."""
    return analyse(config, _stored_runs(config, request), request)[1].results


def check(source: ConfigSource, settings: Sequence[str] = ()) -> tuple[Config, PlannedDataset, ResultsRecord]:
    """Find whatever `run` would refuse, and write nothing. An empty history is no fault."""
    config = load_config(source, settings)
    style, request = report.load_style(config.report, config.path, config.at), Request(first_run=True)
    dataset, analysis = analyse(config, _stored_runs(config, request), request, quotes_any=True)
    if style.templates:
        report.make_documents(analysis.results, style, ["html"])
    return config, dataset, analysis.results


def execute(config: Config, request: Request) -> tuple[ResultsRecord, list[Path]]:
    """The results, and the files that were written."""
    formats = checked_formats(request.formats or config.output.formats)
    style = report.load_style(config.report, config.path, config.at)
    report.prepare(formats)
    _, analysis = analyse(config, _stored_runs(config, request), request, "cases" in formats)
    results = analysis.results

    request.progress("writing", 0, 0)
    results = replace(results, logo=style.logo)
    files, notices = report.make_documents(results, style, formats)
    if notices:  # Missing glyphs come to light only when the pages are set.
        results = report.worded(assembly.with_notices(config, results, notices), config.report.language)
        files, _ = report.make_documents(results, style, formats)
    if "cases" in formats:
        files |= report.mistakes_file(mistakes(config, analysis))

    folder = config.output_folder if request.out is None else Path(request.out)
    sources = [
        config.path(each) for each in [*(row["path"] for row in results.inputs), config.history] if each
    ]

    def record() -> None:
        if config.history is not None and request.record:
            history.record(config, results, _to_store(analysis))

    return results, outputs.write(folder, files, sources, style.templates, record, request.storing)


def analyse(
    config: Config,
    past: StoredRuns,
    request: Request | None = None,
    keep_rows: bool = False,
    quotes_any: bool = False,
) -> tuple[PlannedDataset, Analysis]:
    """`keep_rows` is for cases.csv, and `quotes_any` for `check`, which may show any unread answer."""
    output = config.output.model_copy(update={"formats": ["cases"] * keep_rows})  # Flags overrule the config.
    request = request or Request()
    stored = {name: earlier.stored for name, earlier in past.models.items()}
    this_run: Run = {"time": _now(), "label": _label(request), "version": __version__, "passed": True}
    with _gathering(request.dask) as gather:
        dataset = load_dataset(
            config.model_copy(update={"output": output}),
            stored,
            keep_rows or (config.history is not None and request.dask is None),
            lambda done, total: request.progress("reading", done, total),
            gather,
            quotes_any,
        )
    pyarrow.default_memory_pool().release_unused()  # Else the analysis cannot reuse what the ids took.
    request.progress("analysing", 0, 0)
    libraries = {"python": platform.python_version()} | {name: metadata.version(name) for name in _LIBRARIES}
    analysis = assembly.analyse(config, dataset, past, this_run, libraries)
    results = analysis.results
    if request.take_cases and config.examples:
        request.take_cases(mistakes(config, analysis))
    thumbnails, notices = read_thumbnails(config, dataset.cases.values(), results.examples)
    if thumbnails or notices:
        results = assembly.with_notices(config, replace(results, thumbnails=thumbnails), notices)
    return dataset, analysis._replace(results=report.worded(results, config.report.language))


def mistakes(config: Config, analysis: Analysis) -> Iterator[Sequence[Any]]:
    """The header and the rows of cases.csv."""
    models, show = analysis.models, config.example_options.show if config.example_options else []
    return list_mistakes(list(models.values()), models[analysis.results.baseline], analysis.slices, show)


def _stored_runs(config: Config, request: Request) -> StoredRuns:
    return history.load_stored_runs(config, _label(request), request.first_run)


def _label(request: Request) -> str | None:
    return printable((request.label or "").strip()) or None


def _now() -> str:
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        moment = datetime.fromtimestamp(int(epoch), UTC) if epoch else datetime.now(UTC)
    except (ValueError, OverflowError, OSError):
        raise FaultCode.BAD_OPTION.error(
            f"SOURCE_DATE_EPOCH is {quoted(epoch)}. Give whole seconds since 1970, or unset it."
        ) from None
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def _gathering(dask: str | None) -> AbstractContextManager[Gather]:
    if dask is None:
        return nullcontext(gather_locally)
    from cmreport.inputs.dask import dask_gather

    return dask_gather(dask)


def _to_store(analysis: Analysis) -> dict[str, StoredCases]:
    results = analysis.results
    return {
        name: StoredCases(
            model.cases,
            model.context.task,
            results.classes,
            results.positive,
            model.is_whole and model.has_single_cases,
            model.hashed_ids,
            model.repeats,
        )
        for name, model in analysis.models.items()
        if not model.is_stored
    }

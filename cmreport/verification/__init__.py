"""Checks that stored results follow from their input files. The results may be a stranger's."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from cmreport import history, pipeline
from cmreport.analysis.assembly import Analysis, with_notices
from cmreport.analysis.models.stored import StoredRuns
from cmreport.config import Config, load_config
from cmreport.errors import FaultCode, InputError, listed, printable
from cmreport.results import ResultsRecord
from cmreport.results.provenance import without_quotes
from cmreport.results.revisions import is_before
from cmreport.verification import files, releases
from cmreport.verification.comparison import NOISE, NOISE_BETWEEN_RELEASES, discrepancies
from cmreport.verification.corrections import Recomputed
from cmreport.verification.document import StoredReport, read_document
from cmreport.verification.outcome import Outcome
from cmreport.verification.pages import check_pages
from cmreport.version import __version__


def verify(
    path: Path, config_path: Path | None, settings: Sequence[str], announce: Callable[[str], None]
) -> Outcome:
    """`announce` is told of every file before it is opened. Nothing is written."""
    document = read_document(path)
    stored, outcome = document.results, Outcome(document.contradictions)
    config = _config_for(stored, path, config_path, settings)
    sources, history_file = files.input_sources(config), files.history_file(config, stored)
    paths = files.local_paths(sources)
    for name in sources:
        announce(f"Will read {printable(str(paths.get(name, name)))}")
    for each in history_file.values():
        announce(f"Will read the history {printable(str(each))}")
    for each in [*paths.values(), *history_file.values()]:
        files.require_plain_file(each)

    runs = {model["name"]: model["run"]["number"] for model in stored.models if model["run"]}
    past = history.load_stored_runs(config, stored.run["label"], first_run=False, runs=runs)
    past = replace(past, gates=stored.gates)
    try:
        analysis = _recomputed(config, past, stored.run["version"], outcome)
    except InputError as error:
        if paths.keys() == sources.keys():
            files.compare_hashes(stored, {name: each.digest() for name, each in sources.items()}, outcome)
        if not outcome.differences:
            raise
        outcome.remarks.append(f"The results cannot be recomputed from these files: {error}")
        return outcome
    outcome.remarks += _remarks(stored, analysis.results, past)
    _compare(document, config, analysis, paths.values(), outcome)
    outcome.unchecked += _unchecked(stored, analysis.results, config)
    outcome.uncheckable.append("the run's date and label")
    if document.pages and outcome.differences:
        outcome.unchecked.append("the pages")
    elif document.pages:
        check_pages(document.pages, stored, config if config_path else None, outcome)
    return outcome


def _config_for(
    stored: ResultsRecord, path: Path, config_path: Path | None, settings: Sequence[str]
) -> Config:
    if config_path is None:
        return files.embedded_config(stored, path, settings)
    config = load_config(config_path, settings)
    if config.examples and "examples" not in stored.config:  # `render` can leave them out.
        config = config.model_copy(update={"examples": False})
        config.model_fields_set.discard("examples")
    return config


def _compare(
    document: StoredReport, config: Config, analysis: Analysis, paths: Collection[Path], outcome: Outcome
) -> None:
    stored, recorded = document.results, releases.as_first_written(document.recorded)
    digests = {each["path"]: each["sha256"] for each in analysis.results.inputs}
    renamed = files.compare_hashes(stored, digests, outcome)
    # Missing glyphs come to light only when pages are set, which needs the author's fonts and templates.
    glyphs = [each for each in stored.notices if each["code"] == "missing_glyphs"]
    results = with_notices(config, analysis.results, glyphs)
    if stored.flow == without_quotes(stored.flow):  # `render` can leave them out.
        results = replace(results, flow=without_quotes(results.flow))
    fresh = json.loads(results.to_json())
    if is_other := stored.run["version"] != __version__:
        fresh["sweeps"] = releases.sweeps_at_recorded_thresholds(recorded, analysis, outcome)
    found = list(discrepancies(recorded, fresh, renamed, NOISE_BETWEEN_RELEASES if is_other else NOISE))
    counts_differ = any(each.table in ("cells", "groups") for each in found)
    since = releases.explain(found, recorded, Recomputed(fresh, paths, counts_differ))
    outcome.remarks += since.remarks()
    outcome.differences += map(str, since.unexplained)
    if since.corrected or since.revised:
        outcome.unchecked.append("the values that are listed above")
    if since.unknown:
        outcome.unchecked.append(f"{listed(since.unknown)}, which this release does not know")


def _recomputed(config: Config, past: StoredRuns, version: str, outcome: Outcome) -> Analysis:
    try:
        return pipeline.analyse(config, past)[1]
    except InputError as error:
        if not is_before(version):
            raise
        refusal = f"cmreport {__version__} refuses what {printable(version)} read: {error}"
        if not error.has(FaultCode.AMBIGUOUS_QUOTES):
            raise FaultCode.BAD_RESULTS.error(refusal) from error
    # The earlier reading can still be asked for, so its numbers can be checked one by one.
    analysis = pipeline.analyse(files.with_double_quotes(config), past)[1]
    outcome.remarks.append(f"{refusal} It was read as it was then, which may have swallowed rows.")
    outcome.unchecked.append("whether its quotes were read rightly")
    return analysis._replace(results=replace(analysis.results, config=config.resolved()))


def _remarks(stored: ResultsRecord, fresh: ResultsRecord, past: StoredRuns) -> Iterator[str]:
    then = {"cmreport": stored.run["version"], **stored.libraries}
    now = {"cmreport": __version__, **fresh.libraries}
    changes = [
        f"{name} {printable(then[name])} then, {now[name]} now"
        for name in now
        if then.get(name, now[name]) != now[name]
    ]
    if changes:
        yield f"The versions differ ({'; '.join(changes)}), which can change intervals from random draws."
    for earlier in past.models.values():
        if not earlier.stored.is_whole and earlier.model["source"] == "file":
            yield (
                f"Run {earlier.run['number']} keeps counts only. If it kept its cases when these "
                "results were made, the comparisons with it cannot be repeated."
            )


def _unchecked(stored: ResultsRecord, fresh: ResultsRecord, config: Config) -> Iterator[str]:
    if stored.run["version"] != __version__:
        yield f"that cmreport {printable(stored.run['version'])} made it, and gives exactly these results"
    if not history.has_trend(config, stored.history[:-1]):
        yield "the trend of earlier runs"
    if stored.thumbnails and stored.thumbnails != fresh.thumbnails:
        yield "the examples' pictures"
    if any(gate.get("noise") for gate in stored.gates):
        yield "how much earlier nights varied, which was taken as recorded"

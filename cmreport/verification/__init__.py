"""Checks that stored results follow from their input files. The results may be a stranger's."""

import hashlib
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cmreport import history, pipeline
from cmreport.analysis.assembly import with_notices
from cmreport.analysis.recalled import Past
from cmreport.config import Config, load_config
from cmreport.config.sources import Source
from cmreport.config.values import DATAFRAME, as_list
from cmreport.errors import LONGEST_PATH, InputError, listed, printable, quoted
from cmreport.inputs.files import expand
from cmreport.results import Results
from cmreport.verification.comparison import differences
from cmreport.verification.document import read_results
from cmreport.version import __version__


@dataclass
class Outcome:
    differences: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """What bears on the outcome, but is no difference."""


def verify(
    document: Path, config_path: Path | None, settings: Sequence[str], announce: Callable[[str], None]
) -> Outcome:
    """`announce` is told of every file before it is opened. Nothing is written."""
    stored, contradictions = read_results(document)
    outcome = Outcome(contradictions)
    config = (
        load_config(config_path, settings) if config_path else _embedded_config(stored, document, settings)
    )
    files = _input_files(config)
    runs = {model["name"]: model["run"]["number"] for model in stored.models if model["run"]}
    for path in files.values():
        announce(f"Will read {printable(str(path))}")
    history_file = _history_file(config, stored)
    for path in history_file.values():
        announce(f"Will read the history {printable(str(path))}")
    for path in [*files.values(), *history_file.values()]:
        _require_plain_file(path)

    renamed = _compare_hashes(stored, {name: _sha256(path) for name, path in files.items()}, outcome)
    inputs_differ = bool(outcome.differences)
    past = history.recall(config, stored.run["label"], first_run=False, runs=runs)
    try:
        _, (fresh, _) = pipeline.analyse(config, past)
    except InputError as error:
        if not inputs_differ:
            raise
        outcome.remarks.append(f"The results cannot be recomputed from these files: {error}")
        return outcome
    # Missing glyphs come to light only when pages are set, which needs the author's fonts and templates.
    fresh = with_notices(config, fresh, [each for each in stored.notices if each["code"] == "missing_glyphs"])
    outcome.remarks += _remarks(stored, fresh, past)
    outcome.differences += differences(stored, Results.from_json(fresh.to_json()), renamed)
    return outcome


def _embedded_config(stored: Results, document: Path, settings: Sequence[str]) -> Config:
    """Results do not record where their config was. Its default place is two folders above them."""
    # The style decides no result, and it names templates and a logo, which must not be opened.
    written = {key: value for key, value in stored.config.items() if key != "report"}
    above = document.resolve().parents
    folders = list(dict.fromkeys([*above[:3], Path.cwd()]))
    faults = []
    for folder in folders:
        config = load_config(written, settings, stored=True, folder=folder)
        if DATAFRAME in _file_keys(config):
            raise InputError(
                "these results were made from a DataFrame, so there is no file to check them against."
            )
        try:
            needed = _input_files(config) | _history_file(config, stored)
            missing = [name for name, path in needed.items() if not path.exists()]
        except (InputError, OSError):  # A glob matches nothing, or a folder is closed to this user.
            missing = _file_keys(config)
        if not missing:
            return config
        faults.append(missing)
    fewest = min(faults, key=len)
    raise InputError(
        f"cannot find {listed(fewest, longest=LONGEST_PATH)}. "
        f"Looked in {', '.join(printable(str(each)) for each in folders)}. "
        "Run this in the folder of the original config, or give --config CONFIG."
    )


def _file_keys(config: Config) -> list[str]:
    sources: list[Source | None] = [config.test_set, config.attributes]
    sources += [source for model in config.models for source in (model, model.matrix, model.tune_on)]
    return [written for source in sources if source is not None for written in as_list(source.file)]


def _input_files(config: Config) -> dict[str, Path]:
    return {name: path for written in _file_keys(config) for name, path in expand(config, written)}


def _history_file(config: Config, stored: Results) -> dict[str, Path]:
    """The history, if the results were compared with a run in it."""
    if config.history is None or not any(model["run"] for model in stored.models):
        return {}
    return {config.history: config.path(config.history)}


def _require_plain_file(path: Path) -> None:
    """Reading a device or a pipe may never end."""
    try:
        problem = None if stat.S_ISREG(path.stat().st_mode) else "not a regular file"
    except OSError as error:
        problem = error.strerror
    if problem:
        raise InputError(
            f"cannot read {printable(str(path))}: {problem}. Say where it is with --config or --set."
        )


def _sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot read {printable(str(path))}: {error.strerror}. Check the file.") from error


def _compare_hashes(stored: Results, found: Mapping[str, str], outcome: Outcome) -> dict[str, str]:
    """Returns the recorded name of each file that has only moved."""
    recorded = {each["path"]: each["sha256"] for each in stored.inputs}
    unrecorded = [name for name in found if name not in recorded]
    renamed = {}
    for name, digest in recorded.items():
        if name in found:
            if found[name] != digest:
                outcome.differences.append(
                    f"input {quoted(name, LONGEST_PATH)}: "
                    f"SHA-256 recorded as {printable(digest)}, is {found[name]}"
                )
        elif copy := next((each for each in [*unrecorded, *found] if found[each] == digest), None):
            if copy in unrecorded:
                unrecorded.remove(copy)
                renamed[copy] = name
            outcome.remarks.append(
                f"{quoted(copy, LONGEST_PATH)} has the hash recorded for {quoted(name, LONGEST_PATH)}."
            )
        else:
            outcome.differences.append(
                f"input {quoted(name, LONGEST_PATH)}: no file that was read has its SHA-256"
            )
    outcome.differences += [
        f"input {quoted(name, LONGEST_PATH)}: read now, but not recorded"
        for name in unrecorded
        if found[name] not in recorded.values()
    ]
    return renamed


def _remarks(stored: Results, fresh: Results, past: Past) -> Iterator[str]:
    then = {"cmreport": stored.run["version"], **stored.libraries}
    now = {"cmreport": __version__, **fresh.libraries}
    changes = [
        f"{name} {printable(then[name])} then, {now[name]} now"
        for name in now
        if then.get(name, now[name]) != now[name]
    ]
    if changes:
        yield f"The versions differ ({'; '.join(changes)}), which can change intervals from random draws."
    for recalled in past.models.values():
        if not recalled.stored.is_whole and recalled.model["source"] == "file":
            yield (
                f"Run {recalled.run['number']} keeps counts only. If it kept its cases when these "
                "results were made, the comparisons with it cannot be repeated."
            )
    if len(stored.history) > 1:
        yield "The trend of earlier runs is not checked."

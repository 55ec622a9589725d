"""Finds the files that stored results were made from, and compares their hashes with the recorded ones."""

import re
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path

from cmreport.config import Config, load_config
from cmreport.config.addresses import as_shown, is_address, without_secrets
from cmreport.config.sources import SourceKeys
from cmreport.config.values import DATAFRAME, as_list
from cmreport.errors import LONGEST_PATH, FaultCode, InputError, listed, printable, quoted
from cmreport.inputs.sources import LocalFile, Source, locate
from cmreport.results import ResultsRecord
from cmreport.verification.outcome import Outcome

_SHARE = re.compile(r"[/\\]{2}")
"""On Windows, such a path names another machine."""


def embedded_config(stored: ResultsRecord, document: Path, settings: Sequence[str]) -> Config:
    """Results do not record where their config was. Its default place is two folders above them."""
    # The style decides no result, and it names templates and a logo, which must not be opened.
    written = {key: value for key, value in stored.config.items() if key != "report"}
    above = document.resolve().parents
    folders = list(dict.fromkeys([*above[:3], Path.cwd()]))
    faults = []
    for folder in folders:
        config = load_config(written, settings, stored=True, folder=folder)
        _refuse_addresses(config)
        if DATAFRAME in _file_keys(config):
            raise FaultCode.NO_SUCH_FILE.error(
                "these results were made from a DataFrame, so there is no file to check them against."
            )
        try:
            needed = local_paths(input_sources(config)) | history_file(config, stored)
            missing = [name for name, path in needed.items() if not path.exists()]
        except (InputError, OSError):  # A glob matches nothing, or a folder is closed to this user.
            missing = _file_keys(config)
        if not missing:
            return config
        faults.append(missing)
    fewest = min(faults, key=len)
    raise FaultCode.NO_SUCH_FILE.error(
        f"cannot find {listed(fewest, longest=LONGEST_PATH)}. "
        f"Looked in {', '.join(printable(str(each)) for each in folders)}. "
        "Run this in the folder of the original config, or give --config CONFIG."
    )


def _refuse_addresses(config: Config) -> None:
    """A report may be a stranger's, so its word alone never makes this machine contact another."""
    image = config.example_options and config.example_options.image
    places = [*_file_keys(config), config.history or "", image.folder if image else ""]
    remote = [each for each in places if each and (each == "-" or is_address(each) or _SHARE.match(each))]
    remote += [each for source in _sources(config) if (each := getattr(source, "database", None))]
    if remote:
        shown = listed((without_secrets(as_shown(each)) for each in remote), longest=LONGEST_PATH)
        raise FaultCode.REFUSED_SOURCE.error(
            f"these results were read from {shown}. An address, a database or the standard input is read "
            "only when your own config names it: give --config CONFIG."
        )


def _sources(config: Config) -> list[SourceKeys]:
    sources: list[SourceKeys | None] = [config.test_set, config.attributes]
    sources += [source for model in config.models for source in (model, model.matrix, model.tune_on)]
    if config.strata and config.strata.file:
        sources.append(SourceKeys.model_construct(file=config.strata.file))
    return [source for source in sources if source is not None]


def with_double_quotes(config: Config) -> Config:
    copy = config.model_copy(deep=True)
    for keys in _sources(copy):
        vars(keys)["quoting"] = "double"  # The copy is frozen too.
    return copy


def _file_keys(config: Config) -> list[str]:
    return [written for source in _sources(config) for written in as_list(source.file)]


def input_sources(config: Config) -> dict[str, Source]:
    return {each.name: each for keys in _sources(config) for each in locate(config, keys)}


def local_paths(sources: Mapping[str, Source]) -> dict[str, Path]:
    return {name: each.path for name, each in sources.items() if isinstance(each, LocalFile)}


def history_file(config: Config, stored: ResultsRecord) -> dict[str, Path]:
    """The history, if the results were compared with a run in it, or it is there to confirm their trend."""
    if config.history is None:
        return {}
    path = config.path(config.history)
    is_read = any(model["run"] for model in stored.models) or (len(stored.history) > 1 and path.is_file())
    return {config.history: path} if is_read else {}


def require_plain_file(path: Path) -> None:
    """Reading a device or a pipe may never end."""
    try:
        problem = None if stat.S_ISREG(path.stat().st_mode) else "not a regular file"
    except OSError as error:
        problem = error.strerror
    if problem:
        raise FaultCode.NO_SUCH_FILE.error(
            f"cannot read {printable(str(path))}: {problem}. Say where it is with --config or --set."
        )


def compare_hashes(stored: ResultsRecord, found: Mapping[str, str], outcome: Outcome) -> dict[str, str]:
    """Returns the recorded name of each file that has only moved."""
    recorded = {each["path"]: each["sha256"] for each in stored.inputs}
    unrecorded = [name for name in found if name not in recorded]
    renamed = {}
    for name, digest in recorded.items():
        if name in found:
            if found[name] != digest:
                outcome.changed_inputs.append(name)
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

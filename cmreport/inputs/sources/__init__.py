"""Where rows come from: from a config's `file` or `query` to a list of sources."""

import glob
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cmreport.config import Config
from cmreport.config.addresses import Address, as_shown
from cmreport.config.document import is_dataframe
from cmreport.config.sources import SourceKeys
from cmreport.config.values import as_list
from cmreport.errors import LONGEST_PATH, FaultCode, printable, quoted
from cmreport.inputs.sources.base import PARQUET_EXTENSIONS, LocalFile, Source
from cmreport.inputs.sources.paths import PathPattern, folder_parts
from cmreport.spelling import folded, natural_key

__all__ = ["LocalFile", "Source", "locate", "matching_paths"]


def locate(config: Config, keys: SourceKeys) -> list[Source]:
    """The sources that are read as one table."""
    if is_dataframe(keys.file):
        from cmreport.inputs.formats.frames import GivenFrame

        return [GivenFrame(keys.file)]
    if keys.query is not None:
        from cmreport.inputs.sources.remote.queries import Query

        assert isinstance(keys.database, Address)
        return [Query(keys.database, keys.query, keys.timeout, config.path)]
    found = [source for written in as_list(keys.file) for source in _sources_at(config, written, keys)]
    times = Counter(source.identity for source in found)
    if twice := [source.name for source in found if times[source.identity] > 1]:
        raise FaultCode.MISMATCHED_CASES.error(
            f"{quoted(twice[0], LONGEST_PATH)} is listed twice, so its cases would count twice. List it once."
        )
    return found


def _sources_at(config: Config, written: str, keys: SourceKeys) -> list[Source]:
    """What one path or address means, each source with the columns that its path gives."""
    pattern = PathPattern(as_shown(written))
    if isinstance(written, Address) or written == "-":
        from cmreport.inputs.sources.remote import remote_sources

        found, is_folder = remote_sources(written, keys.timeout), written.endswith("/")
    else:
        is_folder = os.path.isdir(config.path(written))  # noqa: PTH112
        found = [LocalFile(config.path(name), name) for name in _local_names(config, pattern, is_folder)]
    sources = []
    for source in found:
        is_literal = is_folder or source.name == pattern.written
        if (named := {} if is_literal else pattern.parts(source.name)) is not None:
            source.parts, source.named_parts = folder_parts(source.name) | named, list(named)
            source.may_be_empty = len(found) > 1
            sources.append(source)
    if not sources:
        raise FaultCode.NO_SUCH_FILE.error(
            f"no file matches {quoted(pattern.written, LONGEST_PATH)}. Paths are relative to the config."
        )
    # Files that `where` rules out by their path are not opened, since they may have other columns.
    return [each for each in sources if _may_pass(each, keys.where, is_folder)] or sources


def _local_names(config: Config, pattern: PathPattern, is_folder: bool) -> list[str]:
    written = pattern.written
    if is_folder:
        return [f"{written.rstrip('/')}/{each}" for each in _parquet_parts(config.path(written))] or [written]
    if pattern.is_glob and not os.path.lexists(config.path(written)):
        home = "~/" if written.startswith("~/") else ""
        return [home + each for each in _glob(pattern.glob.removeprefix(home), config.path(home or "."))]
    return [written]


def _may_pass(source: Source, where: Mapping[str, Any], is_partition: bool) -> bool:
    """Whether the path agrees with `where`. A `key=value` folder counts only in a partitioned table."""
    parts = {
        folded(name): source.parts[name] for name in (source.parts if is_partition else source.named_parts)
    }
    return all(
        folded(parts[folded(column)]) in map(folded, as_list(values))
        for column, values in where.items()
        if folded(column) in parts
    )


def _parquet_parts(folder: Path) -> list[str]:
    """As Spark and Arrow do, this passes over names that start with `_` or `.`, such as `_SUCCESS`."""
    found = [each.relative_to(folder) for each in folder.rglob("*") if not each.is_dir()]
    found = [each for each in found if not any(name.startswith(("_", ".")) for name in each.parts)]
    names = [each.as_posix() for each in found if each.suffix.lower() in PARQUET_EXTENSIONS]
    if names and (
        others := [each.as_posix() for each in found if each.suffix.lower() not in PARQUET_EXTENSIONS]
    ):
        raise FaultCode.AMBIGUOUS_LAYOUT.error(
            f"{printable(str(folder))} holds {quoted(others[0])} beside its Parquet files. "
            'To read those alone, add "/**/*.parquet" to the path.'
        )
    return sorted(names, key=natural_key)


def _glob(pattern: str, folder: Path) -> list[str]:
    found = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    # While a workbook is open, Excel keeps a lock file beside it.
    files = [each for each in found if not (Path(each).name.startswith("~$") or (folder / each).is_dir())]
    return sorted(files, key=natural_key)


def matching_paths(path: Path) -> list[Path]:
    """The files that a command-line argument means, if the shell left its glob alone."""
    if not glob.has_magic(str(path)) or os.path.lexists(path):
        return [path]
    if not (found := _glob(str(path), Path())):
        raise FaultCode.NO_SUCH_FILE.error(
            f"no file matches {quoted(path, LONGEST_PATH)}. Check the pattern and the working folder."
        )
    return list(map(Path, found))

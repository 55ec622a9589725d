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
from cmreport.errors import LONGEST_PATH, FaultCode, quoted
from cmreport.inputs.sources.base import LocalFile, Source
from cmreport.inputs.sources.listing import LocalTree, files_at
from cmreport.inputs.sources.paths import folder_parts
from cmreport.spelling import folded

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
    if isinstance(written, Address) or written == "-":
        from cmreport.inputs.sources.remote import remote_sources

        sources, listing = remote_sources(written, keys.timeout)
    else:
        listing = files_at(LocalTree(config.path), written)
        sources = [LocalFile(config.path(name), name) for name in listing.files]
    if not sources:
        raise FaultCode.NO_SUCH_FILE.error(
            f"no file matches {quoted(as_shown(written), LONGEST_PATH)}. "
            + ("Check the pattern." if isinstance(written, Address) else "Paths are relative to the config.")
        )
    for source, named in zip(sources, listing.files.values(), strict=True):
        source.parts, source.named_parts = {**folder_parts(source.name), **named}, list(named)
        source.may_be_empty = len(sources) > 1
    # Files that `where` rules out by their path are not opened, since they may have other columns.
    return [each for each in sources if _may_pass(each, keys.where, listing.is_folder)] or sources


def _may_pass(source: Source, where: Mapping[str, Any], is_partition: bool) -> bool:
    """Whether the path agrees with `where`. A `key=value` folder counts only in a partitioned table."""
    names = source.parts if is_partition else source.named_parts
    parts = {folded(name): source.parts[name] for name in names}
    return all(
        folded(parts[folded(column)]) in map(folded, as_list(values))
        for column, values in where.items()
        if folded(column) in parts
    )


def matching_paths(path: Path) -> list[Path]:
    """The files that a command-line argument means, if the shell left its glob alone."""
    if not glob.has_magic(str(path)) or os.path.lexists(path):
        return [path]
    if not (found := files_at(LocalTree(), str(path)).files):
        raise FaultCode.NO_SUCH_FILE.error(
            f"no file matches {quoted(path, LONGEST_PATH)}. Check the pattern and the working folder."
        )
    return list(map(Path, found))

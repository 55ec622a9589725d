"""Which files a folder or a glob means. The rule is the same on this machine and on a store."""

import glob
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from posixpath import dirname, join
from typing import NamedTuple

from cmreport.errors import FaultCode, InputError, printable, quoted
from cmreport.inputs.sources.base import PARQUET_EXTENSIONS
from cmreport.inputs.sources.paths import PathPattern, with_slashes
from cmreport.spelling import natural_key

_NEVER_DATA = re.compile(
    r"\..*|~\$.*|lost\+found"  # Excel keeps a lock file `~$…` beside an open workbook.
    r"|_temporary|__magic.*|_SUCCESS|_(started|committed)_\d+|_(common_|spark_)?metadata|.*_\$folder\$"
)
"""What only a pattern that starts likewise matches: hidden names, and what Spark keeps beside its output."""
_NO_PART = re.compile(r"_[^=]*")
"""What Spark also passes over in a folder of parts."""
_LOG_FOLDERS = {"_delta_log": "a Delta Lake table", ".hoodie": "a Hudi table"}
_ICEBERG_VERSION = re.compile(r"(v\d+|\d+-[\da-f-]{36})(\.gz)?\.metadata\.json(\.gz)?")


class FileTree(ABC):
    """A file system, whose paths are joined by `/`."""

    @abstractmethod
    def entries(self, folder: str) -> Mapping[str, bool]:
        """For each name in the folder, whether it is a folder too."""

    @abstractmethod
    def is_folder(self, path: str) -> bool | None:
        """None if there is nothing at the path."""

    def shown(self, path: str) -> str:
        """The path as results and messages give it."""
        return path

    def absolute(self, folder: str) -> str:
        return folder

    def will_search(self, folder: str) -> None:  # noqa: B027
        """Says that all below the folder will be listed, which a store can do in few requests."""


class LocalTree(FileTree):
    def __init__(self, locate: Callable[[str], Path] = Path) -> None:
        self._locate = locate

    def entries(self, folder: str) -> Mapping[str, bool]:
        try:
            with os.scandir(self._locate(folder)) as found:
                return {each.name: _leads_to_folder(each) for each in found}
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except OSError as error:
            raise FaultCode.UNREADABLE_FILE.error(
                f"{printable(folder or '.')} cannot be listed: {error.strerror}. Check its rights."
            ) from None

    def is_folder(self, path: str) -> bool | None:
        located = self._locate(path)
        return os.path.isdir(located) if os.path.lexists(located) else None  # noqa: PTH112

    def absolute(self, folder: str) -> str:
        return with_slashes(os.path.realpath(self._locate(folder)))


def _leads_to_folder(entry: os.DirEntry[str]) -> bool:
    """`is_dir` is quick, but raises on a link that leads to itself."""
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112


class Listing(NamedTuple):
    files: Mapping[str, Mapping[str, str]]
    """Each path, with the values of the pattern's named parts."""
    is_folder: bool = False


def files_at(tree: FileTree, written: str) -> Listing:
    """A path that is neither a glob nor a folder of Parquet parts means itself, even if nothing is there."""
    pattern, is_folder = PathPattern(with_slashes(written)), tree.is_folder(written)
    if is_folder:
        parts = _parquet_parts(tree, written.rstrip("/") or "/")
        return Listing({path: {} for path in parts or [written]}, is_folder=True)
    if is_folder is not None or not pattern.is_glob:
        return Listing({written: {}})
    steps = pattern.glob.split("/")
    fixed = next(place for place, step in enumerate(steps) if glob.has_magic(step))
    root, means_folders = "/".join(steps[:fixed]) or ("/" if fixed > 0 else ""), not steps[-1]
    files = {
        path: named
        for match in sorted(_matches(tree, root, steps[fixed:]), key=natural_key)
        if (named := pattern.parts(match)) is not None
        for path in (_parquet_parts(tree, match.rstrip("/")) if means_folders else [match])
    }
    _refuse_logged_tables(tree, map(dirname, filter(_is_parquet, files)))
    return Listing(files, means_folders)


def _matches(tree: FileTree, folder: str, steps: list[str], in_parts: bool = False) -> Iterator[str]:
    """What matches the rest of a glob, split at each `/`: files or, if it ends in `/`, folders."""
    step, *rest = steps
    if not step:
        yield from _matches(tree, folder, rest) if rest else [join(folder, "")]
        return
    if step == "**":
        tree.will_search(folder)
        yield from _matches(tree, folder, rest or ["*"], in_parts)
        rest = steps
    if glob.has_magic(step):
        found = {
            name: is_folder
            for name, is_folder in tree.entries(folder).items()
            if fnmatch(name, step)
            and (name[0] == step[0] or not _NEVER_DATA.fullmatch(name))
            and not (in_parts and _NO_PART.fullmatch(name))
        }
    else:
        is_folder = tree.is_folder(join(folder, step))
        found = {} if is_folder is None else {step: is_folder}
    for name, is_folder in found.items():
        if is_folder and rest:
            yield from _matches(tree, join(folder, name), rest, in_parts)
        elif not (is_folder or rest):
            yield join(folder, name)


def _is_parquet(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in PARQUET_EXTENSIONS


def _parquet_parts(tree: FileTree, folder: str) -> list[str]:
    found = sorted(_matches(tree, folder, ["**"], in_parts=True), key=natural_key)
    parts = list(filter(_is_parquet, found))
    _refuse_logged_tables(tree, [folder, *map(dirname, parts)])
    if parts and (others := [path for path in found if not _is_parquet(path)]):
        other = tree.shown(others[0]).removeprefix(tree.shown(folder)).lstrip("/")
        raise FaultCode.AMBIGUOUS_LAYOUT.error(
            f"{printable(tree.shown(folder))} holds {quoted(other)} beside its Parquet files. "
            f'To read those alone, add "/**/*{PurePosixPath(parts[0]).suffix}" to the path.'
        )
    return parts


def _refuse_logged_tables(tree: FileTree, folders: Iterable[str]) -> None:
    """Such a table keeps replaced and deleted rows in its folder, and only its log says which still count."""
    inner = [PurePosixPath(tree.absolute(each)) for each in set(folders)]
    for folder in sorted({str(each) for path in inner for each in (path, *path.parents)} - {"."}):
        if kind := _logged_table(tree, folder):
            raise FaultCode.UNSUPPORTED_FORMAT.error(
                f"{printable(tree.shown(folder))} is {kind}, whose files keep replaced and deleted rows. "
                "Export its current rows to Parquet or CSV, or read them with `query`."
            )


def _logged_table(tree: FileTree, folder: str) -> str | None:
    for name, kind in _LOG_FOLDERS.items():
        if tree.is_folder(join(folder, name)):
            return f"{kind} (it holds {name}/)"
    metadata = join(folder, "metadata")
    with suppress(InputError):  # A folder far above the files may be closed to this user.
        if tree.is_folder(metadata) and any(map(_ICEBERG_VERSION.fullmatch, tree.entries(metadata))):
            return "an Iceberg table (it holds metadata/*.metadata.json)"
    return None

"""A source owns its name, size, digest and bytes, so that no other module assumes a local path."""

import os
import stat
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from hashlib import file_digest
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from cmreport.errors import FaultCode, printable

if TYPE_CHECKING:
    from cmreport.inputs.formats.base import Reader

PARQUET_EXTENSIONS = (".parquet", ".pq", ".parq")


class Source(ABC):
    """A file, address, query or DataFrame. It fetches nothing until it is asked for its content."""

    name: str
    """As results and messages show it, so it holds no secret. Its extension gives the format."""
    identity: Hashable
    """Equal for sources that are the same."""
    size = 0
    """In bytes; 0 if that is unknown. Only a source with a size is safe to use from two threads."""
    parts: Mapping[str, str] = MappingProxyType({})
    """The columns that its path gives: named parts, and `key=value` folders."""
    named_parts: Sequence[str] = ()
    """The names in `parts` that come from the pattern, as `seed` does from `{seed}`."""
    may_be_empty = False
    """True for one of several matches of a pattern, such as a partition."""

    @abstractmethod
    def digest(self) -> str:
        """The SHA-256 of what is read."""

    def open(self) -> Any:
        """The bytes as a seekable Arrow file, such as `OSFile` or `BufferReader`. Called more than once."""
        raise NotImplementedError

    def own_reader(self) -> "Reader | None":
        """For a source that is a table, and not bytes in some format."""
        return None

    def check_unchanged(self) -> None:  # noqa: B027
        """Raises if the source is no longer what was first opened."""


class LocalFile(Source):
    def __init__(self, path: Path, name: str | None = None) -> None:
        self.path, self.name, self.identity = path, name or str(path), os.path.realpath(path)
        self._first_seen: tuple[int, int, int] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickled with its full path and no time stamp, since a Dask worker has its own folder and copy."""
        kept = {"parts": dict(self.parts), "named_parts": self.named_parts, "may_be_empty": self.may_be_empty}
        return LocalFile, (Path(str(self.identity)), self.name), kept

    @property
    def size(self) -> int:  # type: ignore[override]
        return (self._first_seen or self._stamp())[0]

    def digest(self) -> str:
        with self.open() as file:
            return file_digest(file, "sha256").hexdigest()

    def open(self) -> Any:
        self.check_unchanged()
        try:
            return pa.OSFile(os.fsencode(self.path))
        finally:  # It may have been replaced or removed in this very moment.
            self.check_unchanged()

    def check_unchanged(self) -> None:
        stamp = self._stamp()
        self._first_seen = self._first_seen or stamp
        if stamp != self._first_seen:
            raise FaultCode.UNREADABLE_FILE.error(
                f"{printable(self.name)} changed while it was being read. Run again once it is complete."
            )

    def _stamp(self) -> tuple[int, int, int]:
        name = printable(self.name)
        try:
            status = self.path.stat()
            if stat.S_ISREG(status.st_mode):
                self.path.open("rb").close()
                return status.st_size, status.st_mtime_ns, status.st_ino
        except FileNotFoundError:
            if self._first_seen:
                raise FaultCode.NO_SUCH_FILE.error(
                    f"{name} was removed while it was being read. Run again."
                ) from None
            folder = printable(str(self.path.parent))
            raise FaultCode.NO_SUCH_FILE.at(
                name, f"no such file in {folder}/. Paths are relative to the config."
            ) from None
        except OSError as error:
            raise FaultCode.UNREADABLE_FILE.error(
                f"{name} cannot be read: {error.strerror}. Check the path and its rights."
            ) from None
        if stat.S_ISDIR(status.st_mode):
            raise FaultCode.UNREADABLE_FILE.error(
                f'{name} is a folder. Name a file, or use a glob such as "{Path(name)}/*.csv".'
            )
        raise FaultCode.UNREADABLE_FILE.error(f"{name} is not a regular file. Save its content to one first.")

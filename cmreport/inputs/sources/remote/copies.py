"""What all remote sources share: the temporary copy, the wait for a server, and the optional libraries."""

import shutil
import tempfile
import time
import weakref
from abc import abstractmethod
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from cmreport.cores import in_background
from cmreport.errors import RunError, printable
from cmreport.inputs.sources.base import LocalFile, Source

T = TypeVar("T")


class CopiedSource(Source):
    @abstractmethod
    def fetch(self, folder: Path) -> Path:
        """Copy it all into an empty folder, or raise."""

    @cached_property
    def copy(self) -> LocalFile:
        folder = Path(tempfile.mkdtemp(prefix="cmreport-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return LocalFile(self.fetch(folder), self.name)

    @property
    def size(self) -> int:  # type: ignore[override]
        return self.copy.size

    def digest(self) -> str:
        return self.copy.digest()

    def open(self) -> Any:
        return self.copy.open()


def while_answering(work: Callable[[], T], name: str, seconds: float, folder: Path | None = None) -> T:
    """Do the work, but give up once nothing has arrived in the folder for so long.

    Libraries differ in their timeouts and retries, and some have none, so the wait is kept here.
    """
    outcome = in_background(work)
    arrived, since = set[tuple[int, int]](), time.monotonic()
    while not wait([outcome], min(seconds / 10, 1)).done:
        with suppress(FileNotFoundError):  # A library has just renamed its own temporary file.
            # The time of the last write counts too, since a library may give a file its full size first.
            files = [each.stat() for each in folder.rglob("*")] if folder else []
            if (state := {(each.st_size, each.st_mtime_ns) for each in files}) != arrived:
                arrived, since = state, time.monotonic()
        if time.monotonic() - since > seconds:
            raise RunError(
                f"{printable(name)}: nothing arrived for {seconds:g} seconds, so none of it is used. "
                "Check the server or, if it is only slow, raise `timeout`."
            )
    return outcome.result()


def import_optional(module: str, extra: str, name: str) -> Any:
    """Import a module of the extra `cmreport[extra]`, which the source `name` needs."""
    try:
        return import_module(module)
    except ImportError:
        raise RunError(
            f"{printable(name)} needs {module}, which is not installed. "
            f'In a clone of cmreport, run: pip install ".[{extra}]", which is cmreport[{extra}].'
        ) from None


def unfinished(name: str, reason: str) -> RunError:
    return RunError(
        f"{printable(name)} could not be read in full, so none of it is used: {printable(reason[:300])}. "
        "Check the server and the login, then run again."
    )

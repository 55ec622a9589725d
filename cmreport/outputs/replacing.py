"""Replaces a folder's files so that a failure, a kill or a second run never leaves a broken one."""

import errno
import os
import shutil
import signal
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from cmreport.errors import RunError, printable

LOCK = ".cmreport-lock"
_PENDING, _EARLIER = ".cmreport-pending-", ".cmreport-earlier-"
_FIXES = {
    errno.ENOSPC: "Free some space",
    errno.EDQUOT: "Free some space",
    errno.EISDIR: "Move that folder away",
}


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns a failure to write into an error that says what to do."""
    try:
        yield
    except OSError as error:
        fix = _FIXES.get(error.errno or 0, "Check the path and its permissions")
        raise RunError(
            f"Cannot write {printable(str(path))}: {error.strerror}. "
            f"{fix}, or choose another folder with --out."
        ) from error


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, and wait for any other run that is writing to it.

    Runs take turns, so the outputs are those of the run that was recorded last, and any temporary file
    that a run finds belongs to one that is dead.
    """
    with warnings.catch_warnings(action="ignore"):  # It warns where it has to do without the system's locks.
        import filelock

    with ExitStack() as cleanup:
        with explained(folder):
            cleanup.callback(
                _remove_if_empty, [each for each in (folder, *folder.parents) if not each.exists()]
            )
            lock = filelock.FileLock(folder / LOCK)
            while not lock.is_locked:
                try:
                    folder.mkdir(parents=True, exist_ok=True)
                except FileExistsError:
                    raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR)) from None
                with suppress(FileNotFoundError):  # A run that made the folder and failed has removed it.
                    lock.acquire()
            cleanup.callback(lock.release)
        # The other kinds remove their file themselves, and so did this one before filelock 3.29.5.
        # A second removal would take the next run's lock away.
        if isinstance(lock, filelock.UnixFileLock):
            cleanup.callback(_remove, folder / LOCK)
        cleanup.callback(_remove_temporary, folder)
        _remove_temporary(folder)
        yield


@contextmanager
def replaced(folder: Path, files: Mapping[str, bytes]) -> Iterator[None]:
    """Put the files in place, and the earlier ones back if that or the body fails.

    A stored run cannot be taken back and a file can, which is why the files go first.
    """
    for name, content in files.items():
        with explained(folder / name):
            _back_up(folder / name, folder / f"{_EARLIER}{name}")
            with (folder / f"{_PENDING}{name}").open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
    with _uninterrupted(), ExitStack() as undo:
        for name in files:
            undo.callback(_put_back, folder, name)
            with explained(folder / name):
                (folder / f"{_PENDING}{name}").replace(folder / name)
        _sync(folder)
        yield
        undo.pop_all()


def _back_up(path: Path, copy: Path) -> None:
    if os.path.lexists(path):
        try:
            os.link(path, copy, follow_symlinks=False)
        except (OSError, NotImplementedError):  # Not every file system has links.
            shutil.copy2(path, copy, follow_symlinks=False)


def _put_back(folder: Path, name: str) -> None:
    target, earlier = folder / name, folder / f"{_EARLIER}{name}"
    if (folder / f"{_PENDING}{name}").exists():
        return
    try:
        earlier.replace(target) if os.path.lexists(earlier) else target.unlink()
    except OSError as error:
        _remove(target)  # No file is better than one from a run that was not stored.
        raise RunError(
            f"The run could not finish, and the earlier {printable(str(target))} could not be put back: "
            f"{error.strerror}. Check the disk, and run again."
        ) from error


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C and a scheduler's request to stop take effect after the body."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []
    stops = [each for each in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(each) is not None]
    handlers = {each: signal.signal(each, lambda number, frame: received.append(number)) for each in stops}
    try:
        yield
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)
        for number in received[:1]:
            signal.raise_signal(number)


def _sync(folder: Path) -> None:
    with suppress(OSError):  # Not every system can sync a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _remove_temporary(folder: Path) -> None:
    for path in [*folder.glob(f"{_PENDING}*"), *folder.glob(f"{_EARLIER}*")]:
        _remove(path)


def _remove_if_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()

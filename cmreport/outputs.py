"""Replaces a folder's outputs so that a failure, a kill or a second run never leaves a broken file."""

import errno
import fcntl
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from cmreport.errors import RunError, printable

_PENDING = ".cmreport-pending-"
_FIXES = {
    errno.ENOSPC: "Free some space",
    errno.EDQUOT: "Free some space",
    errno.EISDIR: "Move that folder away",
}


@contextmanager
def staged(folder: Path, files: Mapping[str, bytes]) -> Iterator[None]:
    """Write `files` under temporary names, and move them into place if the body ends without an error.

    The folder is locked throughout. Runs therefore take turns, the outputs are those of the run that was
    recorded last, and any temporary file that a run finds on entry belongs to one that is dead.
    """
    with ExitStack() as cleanup:
        with _explained(folder):
            descriptor = _lock(folder, cleanup)
            cleanup.callback(_remove_pending, folder)
            _remove_pending(folder)
        for name, content in files.items():
            with _explained(folder / name):
                _check_replaceable(folder / name)
                _write(folder / f"{_PENDING}{name}", content)
        yield
        for name in files:
            with _explained(folder / name):
                (folder / f"{_PENDING}{name}").replace(folder / name)
        with suppress(OSError):  # The outputs are in place, and not every file system can sync a folder.
            os.fsync(descriptor)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = _FIXES.get(error.errno or 0, "Check the path and its permissions")
        raise RunError(
            f"Cannot write {printable(str(path))}: {error.strerror}. "
            f"{fix}, or choose another folder with --out."
        ) from error


def _lock(folder: Path, cleanup: ExitStack) -> int:
    """Make the folder and wait for it. The kernel frees the lock however the process ends."""
    while True:
        created = [each for each in (folder, *folder.parents) if not each.exists()]
        with ExitStack() as attempt:
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except FileExistsError:
                raise _failure(errno.ENOTDIR) from None
            with suppress(FileNotFoundError):
                descriptor = os.open(folder, os.O_RDONLY)
                attempt.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                # A run that made the folder and then failed has removed it while this one waited.
                if os.path.samestat(os.fstat(descriptor), folder.stat()):
                    attempt.callback(_remove_if_empty, created)
                    cleanup.push(attempt.pop_all())
                    return descriptor


def _remove_if_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()


def _remove_pending(folder: Path) -> None:
    for path in folder.glob(f"{_PENDING}*"):
        with suppress(OSError):
            path.unlink()


def _check_replaceable(path: Path) -> None:
    """Fail now for what would stop the rename, which comes after the run has been recorded."""
    try:
        found = path.lstat()
    except FileNotFoundError:
        return
    folder = path.parent.stat()
    if stat.S_ISDIR(found.st_mode):
        raise _failure(errno.EISDIR)
    if folder.st_mode & stat.S_ISVTX and os.geteuid() not in (0, found.st_uid, folder.st_uid):
        raise _failure(errno.EPERM)
    # A file mounted into a container cannot be replaced. What gives it away is that it cannot be linked.
    probe = path.with_name(f"{_PENDING}link")
    try:
        os.link(path, probe, follow_symlinks=False)
    except OSError as error:
        if error.errno == errno.EXDEV:
            raise _failure(errno.EBUSY) from error
    else:
        probe.unlink()


def _write(path: Path, content: bytes) -> None:
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _failure(code: int) -> OSError:
    return OSError(code, os.strerror(code))

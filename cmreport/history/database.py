"""The history file: its schema, and transactions that never harm a file that is not ours."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from cmreport.config import Config
from cmreport.errors import CmreportError, FaultCode, RunError, printable

APPLICATION_ID = int.from_bytes(b"CMRP")
FORMAT_VERSION = 3
"""All versions have the same tables. Version 2 may hold repeats, folds and strata, and version 3 other tasks
and cases without a truth or answers. A file is marked so only once it does, since an earlier release would
misread them, and until then can still share it."""

Access = Literal["inspect", "read", "write"]
"""`read` may roll back what a killed run left half written. `inspect` does not even do that."""

_BUSY_SECONDS = 120
# Checking a whole file costs its size, so a larger one is checked only where it is read.
_CHECKED_WHOLE_BYTES = 1_000_000
# Threads take turns: `_check_header` opens the file, and closing it would drop another thread's locks.
_ONE_THREAD = threading.Lock()

_SCHEMA = """
CREATE TABLE runs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    time TEXT NOT NULL,
    label TEXT,
    passed INTEGER NOT NULL,
    version TEXT NOT NULL,
    title TEXT NOT NULL,
    cases INTEGER NOT NULL,
    test_set TEXT NOT NULL,
    level REAL NOT NULL,
    headline TEXT NOT NULL,
    inputs TEXT NOT NULL,
    gates TEXT NOT NULL,
    checksum INTEGER
);
CREATE INDEX runs_by_label ON runs (label);
CREATE TABLE pins (
    name TEXT PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs
);
CREATE TABLE models (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    name TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (run, name)
);
CREATE TABLE metrics (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    model TEXT NOT NULL,
    metric TEXT NOT NULL,
    value REAL,
    low REAL,
    high REAL,
    PRIMARY KEY (run, model, metric)
) WITHOUT ROWID;
CREATE TABLE columns (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    model TEXT NOT NULL,
    detail TEXT NOT NULL CHECK (detail IN ('cases', 'counts')),
    name TEXT NOT NULL,
    part INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (run, model, detail, name, part)
);
CREATE INDEX runs_with_cases ON columns (run) WHERE detail = 'cases'
"""


class Damaged(Exception):
    """What was read back is not what a run could have stored."""


def location(config: Config) -> Path:
    if config.history is None:
        raise FaultCode.BAD_HISTORY.error(f"{config.at()} keeps no history. Add `history: runs.sqlite`.")
    return config.path(config.history)


@contextmanager
def transaction(path: Path, access: Access, check_whole: bool = False) -> Iterator[sqlite3.Connection]:
    """One consistent view of the history, committed on a clean exit. A missing file reads as empty."""
    try:
        with _ONE_THREAD, closing(_connect(path, access)) as database:
            database.row_factory = sqlite3.Row
            database.execute("BEGIN IMMEDIATE" if access == "write" else "BEGIN")
            _check_version(path, _pragma(database, "user_version"))
            size = _pragma(database, "page_count") * _pragma(database, "page_size")
            if check_whole or size <= _CHECKED_WHOLE_BYTES:
                _check_integrity(database)
            yield database
            database.execute("COMMIT")
    # SQLite quotes a damaged schema in its message, which sqlite3 then fails to decode.
    except (sqlite3.Error, UnicodeDecodeError, OSError, Damaged) as error:
        raise _explained(path, error) from error


def _connect(path: Path, access: Access) -> sqlite3.Connection:
    has_content = _check_header(path)
    if access == "write":
        path.parent.mkdir(parents=True, exist_ok=True)
    if has_content or access == "write":
        mode = {"inspect": "ro", "read": "rw", "write": "rwc"}[access]
        database = sqlite3.connect(
            f"{_uri(path)}?mode={mode}", timeout=_BUSY_SECONDS, isolation_level=None, uri=True
        )
        try:
            database.execute("PRAGMA trusted_schema = OFF")
            database.execute("PRAGMA foreign_keys = ON")
            database.execute("PRAGMA secure_delete = ON")
            if access == "write":
                _create_schema(database)
            # Rolling back a killed first run leaves a file with nothing in it.
            if _pragma(database, "page_count"):
                return database
        except BaseException:
            database.close()
            raise
        database.close()
    empty = sqlite3.connect(":memory:", isolation_level=None)
    _create_schema(empty)
    return empty


def _uri(path: Path) -> str:
    """SQLite refuses a host in a URI, so a Windows share keeps its server in the path."""
    uri = path.absolute().as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def _check_header(path: Path) -> bool:
    """Whether the file has content. SQLite must not open a foreign one: it would replay its journal."""
    try:
        with path.open("rb") as file:
            header = file.read(100)
    except FileNotFoundError:
        return False
    name = printable(str(path))
    if header and not header.startswith(b"SQLite format 3\0"):
        raise FaultCode.BAD_HISTORY.error(
            f"{name} is not a cmreport history: it is damaged, or not an SQLite database. "
            "It was left as it is. Restore it from a backup, or set `history` to another path."
        )
    if header and len(header) < 100:
        raise Damaged("the file is cut short")
    if header and int.from_bytes(header[68:72]) != APPLICATION_ID:
        raise FaultCode.BAD_HISTORY.error(
            f"{name} is another program's database, not a cmreport history. It was left as it is. "
            "Set `history` to another path."
        )
    _check_version(path, int.from_bytes(header[60:64]))
    return bool(header)


def _check_version(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise FaultCode.BAD_HISTORY.error(
            f"{printable(str(path))} is a history of version {version}, from a later cmreport; "
            f"this one reads up to version {FORMAT_VERSION}. It was left as it is. Upgrade cmreport."
        )


def _check_integrity(database: sqlite3.Connection) -> None:
    (verdict,) = database.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok":
        raise Damaged(verdict.splitlines()[-1])


def _create_schema(database: sqlite3.Connection) -> None:
    """In a small transaction of its own, so that the header is the first thing to reach the disk."""
    database.execute("BEGIN IMMEDIATE")
    if _pragma(database, "application_id") != APPLICATION_ID:
        for statement in _SCHEMA.split(";"):
            database.execute(statement)
        database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        database.execute("PRAGMA user_version = 1")
    database.execute("COMMIT")


def _pragma(database: sqlite3.Connection, name: str) -> int:
    return int(database.execute(f"PRAGMA {name}").fetchone()[0])


def _explained(path: Path, error: Exception) -> CmreportError:
    name = printable(str(path))
    if isinstance(error, IsADirectoryError | NotADirectoryError):
        return FaultCode.BAD_HISTORY.at(name, f"{error.strerror}. Set `history` to the path of a file.")
    if isinstance(error, OSError):
        return RunError(
            f"Cannot use the history {name}: {error.strerror}. Check the disk and the permissions."
        )
    code = getattr(error, "sqlite_errorcode", 0)
    if code == sqlite3.SQLITE_READONLY_ROLLBACK:
        return RunError(
            f"A run was stopped while it wrote to the history {name}. "
            "`cmreport history CONFIG list`, run by someone who may write to it, undoes the unfinished part."
        )
    fix = {
        sqlite3.SQLITE_BUSY: f"Close the program that has held it for {_BUSY_SECONDS} seconds.",
        sqlite3.SQLITE_FULL: "Free some space.",
        sqlite3.SQLITE_IOERR: "Check the disk and its free space.",
        sqlite3.SQLITE_NOMEM: "Free some memory.",
        sqlite3.SQLITE_READONLY: "The file and its folder must both be writable.",
        sqlite3.SQLITE_CANTOPEN: "The file and its folder must both be writable.",
        sqlite3.SQLITE_PERM: "The file and its folder must both be writable.",
    }.get(code & 0xFF)
    if fix:
        return RunError(f"Cannot use the history {name}: {error}. The stored runs are intact. {fix}")
    return FaultCode.BAD_HISTORY.error(
        f"The history {name} is damaged: {printable(str(error))[:200]}. It was left as it is. "
        "Restore it from a backup, or move it away and start again with --first-run."
    )

"""SQLite checks its own structure, but not the values in it, so each run carries a checksum of its rows."""

import json
import sqlite3
import zlib

from cmreport.history.database import Damaged

# The table `columns` is not covered, since it is pruned later. Its rows have checksums of their own.
_COVERED = (
    """SELECT number, time, label, passed, version, title, cases, test_set, level, headline, inputs, gates
    FROM runs WHERE number = ?""",
    "SELECT name, record FROM models WHERE run = ? ORDER BY name",
    "SELECT model, metric, value, low, high FROM metrics WHERE run = ? ORDER BY model, metric",
)


def seal(database: sqlite3.Connection, number: int) -> None:
    database.execute("UPDATE runs SET checksum = ? WHERE number = ?", [_checksum(database, number), number])


def check(database: sqlite3.Connection, number: int) -> None:
    query = "SELECT 1 FROM runs WHERE number = ? AND checksum = ?"
    if database.execute(query, [number, _checksum(database, number)]).fetchone() is None:
        raise Damaged(f"run {number} is not as it was stored")


def _checksum(database: sqlite3.Connection, number: int) -> int:
    rows = [tuple(row) for query in _COVERED for row in database.execute(query, [number])]
    # Damage can turn any value into bytes.
    return zlib.crc32(json.dumps(rows, default=repr).encode())

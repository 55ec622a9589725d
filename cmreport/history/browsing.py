"""Looking into the history, and pinning a run."""

import sqlite3
from dataclasses import dataclass
from pathlib import Path

from cmreport.errors import FaultCode, printable, quoted
from cmreport.history.checksums import check
from cmreport.history.database import transaction
from cmreport.history.runs import MOVING_NAMES, blocked_by, find, has_cases, not_found, parsed, tidy_run_name
from cmreport.results.provenance import Input
from cmreport.results.rows import GateRow, ModelRow, TrendPoint


@dataclass(frozen=True)
class Entry:
    number: int
    time: str
    label: str | None
    passed: bool
    cases: int
    pins: list[str]
    has_cases: bool
    """False when only counts are kept."""
    blocked_by: list[str]


@dataclass(frozen=True)
class Details:
    entry: Entry
    title: str
    version: str
    level: float
    models: list[ModelRow]
    headline: list[TrendPoint]
    gates: list[GateRow]
    inputs: list[Input]


def entries(path: Path) -> list[Entry]:
    """Every stored run, oldest first."""
    with transaction(path, "read", check_whole=True) as database:
        runs = database.execute("SELECT number, time, label, passed, cases, gates FROM runs ORDER BY number")
        return [_entry(database, run) for run in runs]


def details(path: Path, name: str) -> Details:
    with transaction(path, "read") as database:
        run = _existing(database, path, name)
        records = database.execute("SELECT record FROM models WHERE run = ? ORDER BY rowid", [run["number"]])
        query = "SELECT model, value, low, high FROM metrics WHERE run = ? AND metric = ?"
        headline: list[TrendPoint] = [
            {"model": model, "metric": metric, "value": value, "low": low, "high": high}
            for metric in parsed(run["headline"], list[str])
            for model, value, low, high in database.execute(query, [run["number"], metric])
        ]
        return Details(
            _entry(database, run),
            run["title"],
            run["version"],
            run["level"],
            [parsed(record, ModelRow) for (record,) in records],
            headline,
            parsed(run["gates"], list[GateRow]),
            parsed(run["inputs"], list[Input]),
        )


def pin(path: Path, run_name: str, name: str) -> tuple[Entry, int | None]:
    """Give a run a name. Returns the run, and the number of the one that had the name until now."""
    name = tidy_run_name(name)
    if not name or name in MOVING_NAMES or name.isdecimal():
        raise FaultCode.BAD_OPTION.error(
            f"{quoted(name)} cannot name a run: numbers, previous and last_passed already mean one. "
            "Choose a name such as v1 or release."
        )
    with transaction(path, "read") as database:  # So that a mistake creates no file.
        _existing(database, path, run_name)
    with transaction(path, "write") as database:
        run, earlier = _existing(database, path, run_name), find(database, name)
        database.execute("INSERT OR REPLACE INTO pins VALUES (?, ?)", [name, run["number"]])
        return _entry(database, run), None if earlier is None else earlier["number"]


def _existing(database: sqlite3.Connection, path: Path, name: str) -> sqlite3.Row:
    if (run := find(database, name)) is not None:
        return run
    if find(database, "previous") is None:
        raise FaultCode.NO_SUCH_RUN.error(
            f"The history {printable(str(path))} has no runs yet. `cmreport run` stores one."
        )
    raise FaultCode.NO_SUCH_RUN.error(f"In the history {printable(str(path))}, {not_found(database, name)}")


def _entry(database: sqlite3.Connection, run: sqlite3.Row) -> Entry:
    number = run["number"]
    check(database, number)
    pins = [
        name for (name,) in database.execute("SELECT name FROM pins WHERE run = ? ORDER BY name", [number])
    ]
    return Entry(
        number,
        run["time"],
        run["label"],
        bool(run["passed"]),
        run["cases"],
        pins,
        has_cases(database, number),
        blocked_by(run),
    )

"""Which stored run a number or a name means."""

import sqlite3
import unicodedata
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from cmreport.errors import printable, quoted, suggestion
from cmreport.history.checksums import check
from cmreport.history.database import Damaged
from cmreport.results.rows import GateRow, blocking_names

T = TypeVar("T")

MOVING_NAMES = ("previous", "last_passed")
"""The names whose run changes as new ones are stored. A pinned name keeps its run."""
IS_REPLACED = "(label = :label AND number NOT IN (SELECT run FROM pins))"
"""In SQL: a run that gives its place to a new one with the label `:label`."""


def tidy_run_name(name: str) -> str:
    return printable(unicodedata.normalize("NFC", name.strip()))


def is_number(name: str) -> bool:
    return name.isascii() and name.isdecimal() and len(name) <= 18


def find(database: sqlite3.Connection, name: str, except_label: str | None = None) -> sqlite3.Row | None:
    """The run that `name` means. `previous` and `last_passed` pass over runs with `except_label`."""
    name = tidy_run_name(name)
    if name in MOVING_NAMES:
        condition = "(:label IS NULL OR label IS NOT :label)"
        if name == "last_passed":
            condition += " AND passed = 1"
    elif is_number(name):
        condition = "number = CAST(:name AS INTEGER)"
    else:
        condition = "number = (SELECT run FROM pins WHERE name = :name)"
    query = f"SELECT * FROM runs WHERE {condition} ORDER BY number DESC LIMIT 1"
    run = database.execute(query, {"name": name, "label": except_label}).fetchone()
    if run is not None:
        check(database, run["number"])
    return run


def not_found(database: sqlite3.Connection, name: str) -> str:
    """Why `find` found nothing in a history that has runs, and what to do."""
    if tidy_run_name(name) in MOVING_NAMES:
        return "no stored run has passed."
    if is_number(tidy_run_name(name)):
        return f"there is no run {tidy_run_name(name)}. `cmreport history CONFIG list` shows the stored runs."
    pins = [row["name"] for row in database.execute("SELECT name FROM pins ORDER BY name")]
    return (
        f"no run is pinned as {quoted(name)}. {suggestion(name, [*MOVING_NAMES, *pins])} "
        "To pin one: cmreport history CONFIG pin RUN NAME"
    )


def has_cases(database: sqlite3.Connection, number: int) -> bool:
    query = "SELECT 1 FROM columns WHERE run = ? AND detail = 'cases'"
    return database.execute(query, [number]).fetchone() is not None


def blocked_by(run: sqlite3.Row) -> list[str]:
    return [] if run["passed"] else blocking_names(parsed(run["gates"], list[GateRow]))


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def parsed(text: str, kind: type[T]) -> T:
    try:
        return cast(T, _adapter(cast(Any, kind)).validate_json(text))
    except ValidationError as error:
        raise Damaged("a run's record cannot be read") from error

"""Adding a run to the history, and pruning the older ones to counts."""

import sqlite3
from collections.abc import Mapping
from typing import Any

from pydantic_core import to_json

from cmreport.cases import StoredCases
from cmreport.config import Config
from cmreport.history.checksums import seal
from cmreport.history.columns import as_counts, encode, least_version, without_unused_classes
from cmreport.history.database import location, transaction
from cmreport.history.runs import IS_REPLACED, find
from cmreport.results import ResultsRecord
from cmreport.results.index import shown_metrics

WHOLE_RUNS = 7


def record(config: Config, results: ResultsRecord, cases: Mapping[str, StoredCases]) -> int:
    """Store the run, wholly or not at all, and give its number."""
    models = {model["name"]: model for model in results.models if model["source"] != "history"}
    cases = {name: without_unused_classes(cases[name]) for name in models}
    # Compressed before the lock is taken, so that other runs wait only for the writing.
    columns = [(name, "counts", *part) for name in models for part in encode(as_counts(cases[name]))]
    columns += [
        (name, "cases", *part) for name in models if cases[name].is_whole for part in encode(cases[name])
    ]
    metrics = [
        (row["model"], row["metric"], row["value"], row["low"], row["high"])
        for row in results.metrics
        if row["class"] is None and row["group"] is None and row["model"] in models
    ]
    run = {
        "time": results.run["time"],
        "passed": results.passed,
        "version": results.run["version"],
        "label": results.run["label"] or None,
        "title": results.title,
        "cases": max(model["cases"] for model in models.values()),
        "test_set": results.test_set,
        "level": results.level,
        "headline": _json(shown_metrics(results)),
        "inputs": _json(results.inputs),
        "gates": _json(results.gates),
    }
    with transaction(location(config), "write") as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if (needed := max(map(least_version, cases.values()))) > version:
            database.execute(f"PRAGMA user_version = {needed}")
        database.execute(f"DELETE FROM runs WHERE {IS_REPLACED}", run)
        number = database.execute(
            f"INSERT INTO runs ({', '.join(run)}) VALUES ({', '.join(f':{column}' for column in run)})", run
        ).lastrowid
        assert number is not None
        database.executemany(
            "INSERT INTO models VALUES (?, ?, ?)",
            [(number, name, _json(model)) for name, model in models.items()],
        )
        database.executemany(
            "INSERT INTO metrics VALUES (?, ?, ?, ?, ?, ?)", [(number, *row) for row in metrics]
        )
        seal(database, number)
        _prune(database)
        database.executemany(
            "INSERT INTO columns VALUES (?, ?, ?, ?, ?, ?)", [(number, *row) for row in columns]
        )
    return number


def _prune(database: sqlite3.Connection) -> None:
    newest = database.execute(f"SELECT number FROM runs ORDER BY number DESC LIMIT {WHOLE_RUNS}").fetchall()
    kept = [*newest, *database.execute("SELECT run FROM pins")]
    if last_passed := find(database, "last_passed"):
        # A rerun under its label is compared with the run that passed before it.
        kept += [last_passed, find(database, "last_passed", except_label=last_passed["label"])]
    whole = database.execute(
        "SELECT DISTINCT run FROM columns INDEXED BY runs_with_cases WHERE detail = 'cases'"
    )
    pruned = {row[0] for row in whole} - {row[0] for row in kept if row is not None}
    database.executemany(
        "DELETE FROM columns WHERE run = ? AND detail = 'cases'", [(each,) for each in pruned]
    )


def _json(value: Any) -> str:
    return to_json(value, inf_nan_mode="null").decode()

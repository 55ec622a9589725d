"""What a run takes from the history: its `from_history` models and the trend."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from cmreport.analysis.models.stored import StoredModel, StoredNight, StoredRuns, whose_nights
from cmreport.config import Config
from cmreport.config.sources import FromHistory, Model
from cmreport.config.values import as_list
from cmreport.errors import CmreportError, FaultCode, Faults, InputError, printable, quoted, suggestion
from cmreport.history.checksums import check
from cmreport.history.columns import decode
from cmreport.history.database import location, transaction
from cmreport.history.runs import (
    IS_REPLACED,
    MOVING_NAMES,
    blocked_by,
    find,
    not_found,
    parsed,
    tidy_run_name,
)
from cmreport.results.rows import GateRow, ModelRow, TrendPoint, TrendRun, first_failure

TREND_RUNS = 60
NOISE_NIGHTS = 30


def load_stored_runs(
    config: Config, label: str | None, first_run: bool, runs: Mapping[str, int | None] | None = None
) -> StoredRuns:
    """Reads the `from_history` models and the trend.

    `verify` gives `runs`: the run that each model came from, or None if it had none. No trend is read then.
    """
    past = StoredRuns({}, [], [])
    wanted = {model.name: model.from_history for model in config.models if model.from_history}
    if runs is not None:
        past.absent.extend(name for name in wanted if runs.get(name) is None)
        wanted = {name: source for name, source in wanted.items() if name not in past.absent}
    if config.history is None or (runs is not None and not wanted):
        return past
    faults, label = Faults(), label or None
    names = {model.name: _stored_names(config, model) for model in config.models}
    with transaction(location(config), "read" if runs is None else "inspect") as database:
        if runs is None:  # First, so that a damaged run is not taken for a missing one.
            past.trend.extend(_trend(database, label, config))
            for name in _with_nights(config):
                past.nights[name] = _nights(database, past.trend, names[name])
        for name, source in wanted.items():
            try:
                if runs is None:
                    run = _chosen_run(database, source, names[name], label, first_run)
                else:
                    run = _fixed_run(database, runs[name])
                if run is None:
                    past.absent.append(name)
                else:
                    past.models[name] = _stored_model(database, run, names[name])
            except InputError as error:
                where = config.at_model(name, "from_history")
                faults.add(
                    FaultCode.NO_SUCH_RUN.at(
                        where, f"in the history {printable(str(location(config)))}, {error}"
                    )
                )
        faults.raise_any()
    return past


def has_trend(config: Config, trend: Sequence[TrendRun]) -> bool:
    """Whether the history still holds these earlier runs, with the values that are recorded for them."""
    if not trend or config.history is None or not location(config).is_file():
        return not trend
    try:
        with transaction(location(config), "inspect") as database:
            for run in trend:
                stored = find(database, str(run["number"]))
                if stored is None or (stored["time"], bool(stored["passed"])) != (run["time"], run["passed"]):
                    return False
                points = list(_points(database, stored["number"], config))
                if any(point not in points for point in run["points"]):
                    return False
    except CmreportError:
        return False
    return True


def _stored_names(config: Config, model: Model) -> list[str]:
    """The names that a stored run may have for this model, likeliest first, with those under `formerly`."""
    if model.from_history is None:
        return [model.name, *as_list(model.formerly)]
    names = [model.from_history.model, *as_list(model.formerly)]
    for other in config.models:
        if other.from_history is None and names[0] in (others := _stored_names(config, other)):
            names += others
    return names


def _with_nights(config: Config) -> set[str]:
    """The models whose stored nights a gate with `noise: nights` needs."""
    nightly = [gate for gate in config.gates if gate.noise == "nights"]
    return {whose_nights(config, gate, name) for gate in nightly for name in config.judged_by(gate)}


def _nights(
    database: sqlite3.Connection, trend: Sequence[TrendRun], names: Sequence[str]
) -> list[StoredNight]:
    """The model's latest runs, but for those that average several fits.

    Blocked runs count too: without them, the variation between nights would seem smaller than it is.
    """
    nights = []
    for run in trend[-NOISE_NIGHTS:]:
        if _records(database, run["number"]).keys() & set(names):
            earlier = _stored_model(database, run, names)
            query = "SELECT metric, value FROM metrics WHERE run = ? AND model = ?"
            values = dict(database.execute(query, [run["number"], earlier.model["name"]]).fetchall())
            if earlier.model.get("repeat_kind") not in ("retrained", "readers"):
                nights.append(StoredNight(earlier, run["test_set"], run["passed"], values))
    return nights


def _chosen_run(
    database: sqlite3.Connection,
    source: FromHistory,
    names: Sequence[str],
    label: str | None,
    first_run: bool,
) -> sqlite3.Row | None:
    run = find(database, source.run, except_label=label)
    if run is not None and (label is None or run["label"] != label):
        return run
    query = f"SELECT 1 FROM runs WHERE {IS_REPLACED} IS NOT TRUE LIMIT 1"
    is_empty = database.execute(query, {"label": label}).fetchone() is None
    if run is None and not is_empty and tidy_run_name(source.run) not in MOVING_NAMES:
        raise FaultCode.NO_SUCH_RUN.error(not_found(database, source.run))
    if first_run:
        if not is_empty:
            _check_model_is_known(database, names)
        return None
    if find(database, source.run) is not None:
        raise FaultCode.NO_SUCH_RUN.error(
            f"{quoted(source.run)} has this run's label, {quoted(label)}, and a run is never compared with "
            "one of its own label. Give another --label, or --first-run to go without the comparison."
        )
    if is_empty:
        raise FaultCode.NO_SUCH_RUN.error(
            "there is no run to compare with. If this is the first, add --first-run. "
            "If it is not, the history has been lost: restore it."
        )
    raise FaultCode.NO_SUCH_RUN.error(f"{not_found(database, source.run)} Add --first-run until one has.")


def _fixed_run(database: sqlite3.Connection, number: int | None) -> sqlite3.Row:
    run = find(database, str(number))
    if run is None:
        raise FaultCode.NO_SUCH_RUN.error(
            f"there is no run {number}, which these results were compared with. If it has not been replaced "
            "by a run with the same label, point to the history that holds it: --set history=PATH"
        )
    return run


def _check_model_is_known(database: sqlite3.Connection, names: Sequence[str]) -> None:
    known = [row["name"] for row in database.execute("SELECT DISTINCT name FROM models")]
    if not set(names) & set(known):
        raise FaultCode.NO_SUCH_RUN.error(
            f"no run has a model named {quoted(names[0])}. {_if_renamed(names[0], known)}"
        )


def _if_renamed(name: str, known: Iterable[str]) -> str:
    return f"{suggestion(name, known)} If it was renamed, give tonight's model its old name in `formerly`."


def _records(database: sqlite3.Connection, number: int | None) -> dict[str, str]:
    return dict(database.execute("SELECT name, record FROM models WHERE run = ?", [number]).fetchall())


def _stored_model(database: sqlite3.Connection, run: Any, names: Sequence[str]) -> StoredModel:
    """`run` is a row of `runs`, or of the trend."""
    number = run["number"]
    records = _records(database, number)
    if (name := next((each for each in names if each in records), None)) is None:
        raise FaultCode.NO_SUCH_RUN.error(
            f"run {number} has no model named {quoted(names[0])}. {_if_renamed(names[0], records)}"
        )
    query = (
        "SELECT name, part, data FROM columns WHERE run = ? AND model = ? AND detail = ? ORDER BY name, part"
    )
    whole = database.execute(query, [number, name, "cases"]).fetchall()
    parts = whole or database.execute(query, [number, name, "counts"]).fetchall()
    return StoredModel(
        decode(parts, is_whole=bool(whole)),
        parsed(records[name], ModelRow),
        {"number": number, "time": run["time"], "label": run["label"]},
    )


def _trend(database: sqlite3.Connection, label: str | None, config: Config) -> list[TrendRun]:
    newest = database.execute(
        f"""SELECT number, time, label, passed, cases, test_set, gates FROM runs
        WHERE {IS_REPLACED} IS NOT TRUE ORDER BY number DESC LIMIT {TREND_RUNS}""",
        {"label": label},
    ).fetchall()
    for run in newest:
        check(database, run["number"])
    return [
        {
            "number": run["number"],
            "time": run["time"],
            "label": run["label"],
            "passed": bool(run["passed"]),
            "cases": run["cases"],
            "test_set": run["test_set"],
            "blocked_by": blocked_by(run),
            "first_failure": None if run["passed"] else first_failure(parsed(run["gates"], list[GateRow])),
            "points": list(_points(database, run["number"], config)),
        }
        for run in reversed(newest)
    ]


def _points(database: sqlite3.Connection, number: int, config: Config) -> Iterator[TrendPoint]:
    """A run's overall values, with each model under its name of today."""
    query = "SELECT model, metric, value, low, high FROM metrics WHERE run = ?"
    rows = database.execute(query, [number]).fetchall()
    stored, today = {row["model"] for row in rows}, {}
    for model in config.models:
        if model.formerly and not model.from_history:
            today[next((each for each in _stored_names(config, model) if each in stored), None)] = model.name
    for name, metric, value, low, high in rows:
        yield {"model": today.get(name, name), "metric": metric, "value": value, "low": low, "high": high}

"""`cmreport history`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cmreport.cli.options import Settings
from cmreport.cli.terminal import say, table, warn
from cmreport.errors import FaultCode, quoted

if TYPE_CHECKING:
    from cmreport.history.browsing import Entry
    from cmreport.results.rows import GateRow


class Action(StrEnum):
    LIST = "list"
    SHOW = "show"
    PIN = "pin"


_ARGUMENTS = {Action.LIST: [], Action.SHOW: ["RUN"], Action.PIN: ["RUN", "NAME"]}


def history(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="A config with a `history` key.")],
    action: Annotated[Action, typer.Argument(metavar="ACTION", help="list, show RUN, or pin RUN NAME.")],
    run: Annotated[
        str | None,
        typer.Argument(metavar="[RUN]", help="A run's number, previous, last_passed or a pinned name."),
    ] = None,
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="The name to pin the run under.")
    ] = None,
    settings: Settings = None,
) -> None:
    """List the stored runs, show one, or pin one under a name."""
    given = [each for each in (run, name) if each is not None]
    if len(given) != len(_ARGUMENTS[action]):
        usage = " ".join(["cmreport history CONFIG", action, *_ARGUMENTS[action]])
        raise FaultCode.BAD_OPTION.error(f"Wrong number of arguments after `{action}`. Write: {usage}")
    path = _history_path(config, settings or [])
    if action is Action.LIST:
        _list(path)
    elif action is Action.SHOW:
        _show(path, *given)
    else:
        _pin(path, *given)


def _history_path(source: Path, settings: list[str]) -> Path:
    """Only this key's variables are expanded: looking at the past needs none of tonight's."""
    from pydantic import TypeAdapter, ValidationError

    from cmreport.config import load_config
    from cmreport.config.values import FilePath
    from cmreport.history.database import location

    config = load_config(source, settings, stored=True)
    try:
        expanded = config.history and TypeAdapter(FilePath).validate_python(config.history)
    except ValidationError as error:
        raise FaultCode.BAD_VALUE.at(config.at("history"), f"{error.errors()[0]['ctx']['error']}") from None
    return location(config.model_copy(update={"history": expanded}))


def _list(path: Path) -> None:
    from cmreport.history.browsing import entries

    rows = [
        [
            str(entry.number),
            entry.time,
            entry.label or "",
            _outcome(entry),
            f"{entry.cases:,}",
            "cases" if entry.has_cases else "counts",
            ", ".join(entry.pins),
            ", ".join(entry.blocked_by),
        ]
        for entry in entries(path)
    ]
    if rows:
        table(["Run", "Time", "Label", "Outcome", "Cases", "Keeps", "Pinned as", "Blocked by"], rows)
    else:
        say(f"The history {path} has no runs yet.")


def _show(path: Path, name: str) -> None:
    from cmreport.history.browsing import details

    run = details(path, name)
    entry = run.entry
    label = f", labelled {quoted(entry.label)}" if entry.label else ""
    say(f"Run {entry.number}{label}: {_outcome(entry)}")
    say(f"{run.title}, {entry.time}, cmreport {run.version}")
    if entry.pins:
        say(f"Pinned as {', '.join(entry.pins)}")
    say("Keeps its cases." if entry.has_cases else "Keeps counts only, so comparisons with it are unpaired.")
    table(
        ["Model", "Version", "Cases", "Threshold"],
        [
            [model["name"], model["version"] or "", f"{model['cases']:,}", _number(model["threshold"])]
            for model in run.models
        ],
    )
    table(
        ["Metric", "Model", "Value", f"{run.level * 100:g}% interval"],
        [
            [
                point["metric"],
                point["model"],
                _number(point["value"]) or "undefined",
                "" if point["low"] is None else f"{_number(point['low'])} to {_number(point['high'])}",
            ]
            for point in run.headline
        ],
    )
    if run.gates:
        table(
            ["Gate", "Model", "Of", "Rule", "Observed", "Status"], [_gate_cells(gate) for gate in run.gates]
        )
    if run.inputs:
        table(
            ["Input", "Rows", "SHA-256 starts"],
            [[each["path"], f"{each['rows']:,}", each["sha256"][:16]] for each in run.inputs],
        )


def _pin(path: Path, run: str, name: str) -> None:
    from cmreport.history.browsing import pin

    entry, earlier = pin(path, run, name)
    moved = "" if earlier in (None, entry.number) else f", which was run {earlier}"
    say(f"Pinned run {entry.number} as {quoted(name)}{moved}.")
    if not entry.has_cases:
        warn(f"Run {entry.number} keeps counts only, so comparisons with it are unpaired and use no scores.")
    if not entry.passed:
        warn(f"Run {entry.number} did not pass its gates.")


def _outcome(entry: "Entry") -> str:
    return "passed" if entry.passed else "blocked"


def _gate_cells(gate: "GateRow") -> list[str]:
    group = [f"{column}={value or '(missing)'}" for column, value in (gate["group"] or {}).items()]
    subject = ", ".join(filter(None, [gate["metric"], gate["class"], *group]))
    rule = f"{gate['rule']} {_number(gate['limit'])}".strip()
    return [gate["name"], gate["model"] or "", subject, rule, _number(gate["observed"]), gate["status"]]


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if float(value).is_integer() else f"{value:.6g}"

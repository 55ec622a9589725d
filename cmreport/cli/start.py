"""`cmreport init`, `check` and `schema`: the commands for getting a config right."""

import shlex
import sys
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cmreport.cli.options import Settings
from cmreport.cli.terminal import say, table, warn
from cmreport.errors import FaultCode, InputError, RunError

if TYPE_CHECKING:
    from cmreport.init.proposal import Proposal

_OPENING = """\
# yaml-language-server: $schema={schema}
# Written by `cmreport init`. Paths are relative to this file; `cmreport check` says how it is read.
"""


def init(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Result files, and the truth if it is apart.")
    ],
    out: Annotated[Path, typer.Option("--out", metavar="CONFIG", help="The config to write.")] = Path(
        "cmreport.yaml"
    ),
    encoding: Annotated[
        str | None, typer.Option("--encoding", metavar="NAME", help="Of text files that are not UTF-8.")
    ] = None,
) -> None:
    """Write a commented config for these files, guessing their columns. On a terminal, ask if in doubt."""
    from cmreport.config.reference import SCHEMA_FILE, json_schema
    from cmreport.config.values import encoding_name
    from cmreport.init.guess import guess_config
    from cmreport.inputs.sources import matching_paths

    if out.exists() or out.is_symlink():
        raise FaultCode.WOULD_OVERWRITE.error(
            f"{out} exists, and `init` never overwrites. Name another config with --out."
        )
    try:
        encoding = encoding and encoding_name(encoding)
    except ValueError as error:
        raise FaultCode.BAD_OPTION.error(f"--encoding: {error}") from None
    paths = [path for file in files for path in matching_paths(file)]
    # `*.json` also matches the schema that an earlier `init` left.
    config = guess_config([path for path in paths if path.name != SCHEMA_FILE] or paths, out.parent, encoding)
    if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
        _ask(config)
    text = _OPENING.format(schema=SCHEMA_FILE) + "\n".join(config.as_yaml()) + "\n"
    _create(out, text)
    _create(out.parent / SCHEMA_FILE, json_schema(), may_exist=True)
    for line in text.splitlines()[2:]:
        say(f"  {line}")
    say(f"Wrote {out}. {SCHEMA_FILE}, beside it, gives editors completion.")
    _say_what_is_left(config, out)


def _create(path: Path, text: str, may_exist: bool = False) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("x", encoding="utf-8")
    except OSError as error:
        if may_exist and isinstance(error, FileExistsError):
            return
        raise FaultCode.BAD_OPTION.error(
            f"{path} cannot be written: {error.strerror}. Name another with --out."
        ) from None
    try:
        with file:
            file.write(text)
    except OSError as error:
        path.unlink()  # Half a config would block the next try.
        raise RunError(f"{path} could not be written: {error.strerror}.") from None


def _ask(config: "Proposal") -> None:
    """Asks about each CHOOSE and CHECK. One that the user skips keeps its mark."""
    from cmreport.init.proposal import inline

    for each in config.walk():
        if each.mark == "CHOOSE":
            say(f"\n{each.why}")
            for number, option in enumerate(each.value, 1):
                say(f"  {number}  {each.key}: {inline(option)}")
            numbers = [str(number) for number in range(1, len(each.value) + 1)]
            while (answer := _answer("Its number, or Enter to choose later: ")) not in (*numbers, ""):
                say(f"Give a number from 1 to {len(numbers)}.")
            if answer:
                each.settle(int(answer) - 1)
        elif each.mark == "CHECK":
            say(f"\n{each.why}")
            for line in replace(each, why="", mark="").as_yaml():
                say(f"  {line}")
            if _answer("Is that right? y, or Enter to keep it marked: ") in ("y", "yes"):
                each.settle()


def _answer(prompt: str) -> str:
    try:
        return input(prompt).strip().casefold()
    except EOFError:
        return ""


def _say_what_is_left(config: "Proposal", path: Path) -> None:
    from cmreport import pipeline
    from cmreport.config import load_config
    from cmreport.init.preview import outcomes, small_matrix

    marked = {
        (each.mark, each.key, each.why): None for each in config.walk() if each.mark in ("CHECK", "CHOOSE")
    }
    for mark, key, why in marked:
        warn(f"{mark} `{key}`: {why}")
    is_open = any(mark == "CHOOSE" for mark, _, _ in marked)
    todo = "Under each CHOOSE, remove the # from one line. Then" if is_open else "Next"
    try:
        with chdir(path.parent):
            loaded = load_config(config.with_first_choices() if is_open else path.name)
            results = pipeline.evaluate(loaded, pipeline.Request())
    except InputError as error:
        for fault in [
            "The config does not run yet" + ", with the first of each choice" * is_open + ":",
            *error.args,
        ]:
            warn(fault)
        todo = todo if is_open else "Correct that. Then"
    else:
        say("\nWith the first of each choice, it gives:" if is_open else "\nIt gives:")
        for line in outcomes(results):
            say(line)
        if matrix := small_matrix(results):
            say(f"\n{results.models[0]['name']}:" if len(results.models) > 1 else "")
            table(matrix[0], matrix[1:])
    say(f"\n{todo}: cmreport run {shlex.quote(str(path))}")


def check(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="The YAML config.")],
    settings: Settings = None,
) -> None:
    """Read and validate a config and its inputs, and say what was understood. Writes nothing."""
    from cmreport import pipeline
    from cmreport.config import load_config
    from cmreport.init.description import describe
    from cmreport.inputs.load import faults_of_each_model

    try:
        loaded, dataset, results = pipeline.check(config, settings or [])
    except InputError as error:
        others = faults_of_each_model(load_config(config, settings or []))
        raise InputError(*error.faults, *others) from None
    for line in describe(loaded, dataset, results):
        say(line)
    for notice in results.notices:
        warn(notice["message"])
    say("No faults found. Nothing was written.")


def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    from cmreport.config.reference import json_schema

    sys.stdout.write(json_schema())

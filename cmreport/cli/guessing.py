"""What `init` and `compare` share: their flags, their questions, and writing the config."""

import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import update_wrapper
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cmreport.cli.terminal import say, warn
from cmreport.errors import FaultCode, RunError, quoted

if TYPE_CHECKING:
    from cmreport.init.guess import Guessed
    from cmreport.init.proposal import Proposal, ProposedKey
    from cmreport.init.told import Told

_FLAGS = ("truth", "prediction", "score", "correct", "id", "positive", "models-by", "rows")


def _option(flag: str, meaning: str, metavar: str = "COLUMN") -> object:
    return typer.Option(flag, metavar=metavar, help=meaning)


def _told(
    truth: Annotated[
        str | None, _option("--truth", "The actual classes, by name or position; or false.")
    ] = None,
    prediction: Annotated[list[str] | None, _option("--prediction", "A model's answers. Repeatable.")] = None,
    score: Annotated[list[str] | None, _option("--score", "A model's score. Repeatable.")] = None,
    correct: Annotated[list[str] | None, _option("--correct", "A model's grades. Repeatable.")] = None,
    ids: Annotated[str | None, _option("--id", "The ids of the cases; or false.")] = None,
    positive: Annotated[str | None, _option("--positive", "The class to detect.", "CLASS")] = None,
    models_by: Annotated[str | None, _option("--models-by", "One model for each value.")] = None,
    rows: Annotated[
        Literal["truth", "prediction"] | None, typer.Option(help="What a matrix's rows are.")
    ] = None,
    settings: Annotated[
        list[str] | None, _option("--set", "Any config key, for every file.", "KEY=VALUE")
    ] = None,
    encoding: Annotated[
        str | None, _option("--encoding", "Of text files that are not UTF-8.", "NAME")
    ] = None,
) -> "Told":
    from cmreport.config.values import as_list, encoding_name
    from cmreport.init.told import Told

    values = (truth, prediction, score, correct, ids, positive, models_by, rows)
    flags = {flag: as_list(value) for flag, value in zip(_FLAGS, values, strict=True) if value is not None}
    if "correct" in flags and (others := [each for each in _FLAGS[:3] if each in flags]):
        raise FaultCode.BAD_OPTION.error(f"--correct takes the place of --{others[0]}. Give one of them.")
    try:
        encodings = [f"encoding={encoding_name(encoding)}"] if encoding else []
    except ValueError as error:
        raise FaultCode.BAD_OPTION.error(f"--encoding: {error}") from None
    return Told(flags, [*encodings, *(settings or ())])


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options of `_told` in place of its last parameter, which then gets their sum."""
    own, shared = (list(signature(each).parameters.values()) for each in (command, _told))

    def with_told(*arguments: Any, **options: Any) -> None:
        told = _told(**{each.name: options.pop(each.name, None) for each in shared})
        command(*arguments, **options, told=told)

    with_told.__dict__["__signature__"] = Signature(own[:-1] + shared)
    return update_wrapper(with_told, command, ("__name__", "__doc__"))


def guessed(files: Sequence[str], folder: Path, given: "Told", marks: Sequence[str]) -> "Guessed":
    """On a terminal, it asks about the keys with these marks."""
    from cmreport.init.guess import guess_config

    found = guess_config(list(map(str, files)), folder, given)
    if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
        _ask(found.config, marks)
    return found


def warn_of_checks(config: "Proposal") -> None:
    lines = []
    for each in config.marked("CHECK"):
        named = f" is {quoted(each.value)}" if each.key in _FLAGS and isinstance(each.value, str) else ""
        lines.append(f"CHECK `{each.key}`{named}: {each.why}")
    for line in dict.fromkeys(lines):
        warn(line)


def question(choice: "ProposedKey") -> str:
    """A CHOOSE, with the flags that would settle it."""
    from cmreport.init.proposal import inline

    if choice.key == "test_set":  # Its only option is an example.
        return choice.why
    flags = []
    for option in choice.value:
        key, value = ("truth", option["truth"]) if choice.key == "defaults" else (choice.key, option)
        if key in _FLAGS and not isinstance(value, dict):
            flags.append(f"--{key} {shlex.quote(value if isinstance(value, str) else inline(value))}")
        else:
            flags.append(f"--set {shlex.quote(f'{key}={inline(value)}')}")
    return f"{choice.why} Give {' or '.join(flags)}"


def create(path: Path, text: str, may_exist: bool = False) -> None:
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


def _ask(config: "Proposal", marks: Sequence[str]) -> None:
    """Asks about the keys with these marks. One that the user skips keeps its mark."""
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
        elif each.mark in marks:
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

"""`cmreport init`, `check` and `schema`: the commands for getting a config right."""

import shlex
import sys
from contextlib import chdir
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cmreport.cli import guessing, options
from cmreport.cli.options import Settings
from cmreport.cli.terminal import say, warn
from cmreport.errors import FaultCode, InputError

if TYPE_CHECKING:
    from cmreport.init.proposal import Proposal
    from cmreport.init.told import Told

_USUAL_CONFIG = Path("cmreport.yaml")
_OPENING = """\
# yaml-language-server: $schema={schema}
# Written by `cmreport init`. Paths are relative to this file; `cmreport check` says how it is read.
"""


@guessing.with_flags
def init(
    files: options.ResultFiles,
    out: Annotated[
        Path, typer.Option("--out", metavar="CONFIG", help="The config to write.")
    ] = _USUAL_CONFIG,
    *,
    told: "Told",
) -> None:
    """Write a commented config for these files, guessing what no flag says."""
    from cmreport.config.reference import SCHEMA_FILE, json_schema

    if out.exists() or out.is_symlink():
        raise FaultCode.WOULD_OVERWRITE.error(
            f"{out} exists, and `init` never overwrites. Name another config with --out."
        )
    config = guessing.guessed(files, out.parent, told, ("CHOOSE", "CHECK")).config
    text = _OPENING.format(schema=SCHEMA_FILE) + "\n".join(config.as_yaml()) + "\n"
    guessing.create(out, text)
    guessing.create(out.parent / SCHEMA_FILE, json_schema(), may_exist=True)
    for line in text.splitlines()[2:]:
        say(f"  {line}")
    say(f"Wrote {out}. {SCHEMA_FILE}, beside it, gives editors completion.")
    _say_what_is_left(config, out)


def _say_what_is_left(config: "Proposal", path: Path) -> None:
    from cmreport import pipeline
    from cmreport.cli.preview import print_preview
    from cmreport.config import load_config

    guessing.warn_of_checks(config)
    for each in config.marked("CHOOSE"):
        warn(f"CHOOSE `{each.key}`: {guessing.question(each)}")
    is_open = bool(config.marked("CHOOSE"))
    todo = "Under each CHOOSE, remove the # from one line. Then" if is_open else "Next"
    try:
        with chdir(path.parent):
            loaded = load_config(config.with_first_choices())
            results = pipeline.evaluate(loaded, pipeline.Request())
    except InputError as error:
        warn(f"The config does not run yet{', with the first of each choice' if is_open else ''}:\n{error}")
        todo = todo if is_open else "Correct that. Then"
    else:
        say("\nWith the first of each choice, it gives:" if is_open else "\nIt gives:")
        print_preview(results)
    say(f"\n{todo}: cmreport run {shlex.quote(str(path))}")


def check(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="The YAML config.")],
    settings: Settings = None,
) -> None:
    """Read and validate a config and its inputs, and say what was understood. Writes nothing."""
    from cmreport import pipeline
    from cmreport.cli.description import describe
    from cmreport.config import load_config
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

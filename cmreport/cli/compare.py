"""`cmreport compare`: `init` and `run` in one step."""

import hashlib
import os.path
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cmreport.cli import guessing, options, run, terminal
from cmreport.cli.terminal import say, warn
from cmreport.errors import CmreportError, FaultCode, Faults, printable

if TYPE_CHECKING:
    from cmreport.init.guess import Guessed

_OPENING = "# Written by `cmreport compare`, which replaces it until you edit it. Checksum: {digest}\n"


def compare(
    files: options.ResultFiles,
    truth: options.Truth = None,
    prediction: options.Predictions = None,
    score: options.Scores = None,
    correct: options.Grades = None,
    ids: options.Id = None,
    positive: options.Positive = None,
    models_by: options.ModelsBy = None,
    rows: options.Rows = None,
    settings: options.AnyKeys = None,
    encoding: options.TextEncoding = None,
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The output folder.")] = Path(
        "reports/compare"
    ),
    formats: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="LIST",
            help="Any of html, pdf, json, csv, cases, markdown and junit, with commas.",
        ),
    ] = None,
) -> None:
    """Write a report on these files at once, guessing what no flag says, and leave its config beside it."""
    from cmreport import pipeline
    from cmreport.config import load_config

    path = out / "config.yaml"
    _refuse_anothers_config(path)
    told = guessing.told(
        [truth, prediction, score, correct, ids, positive, models_by, rows], settings, encoding
    )
    found = guessing.guessed(files, out, told, ("CHOOSE",))
    guessing.warn_of_checks(found.config)
    Faults(
        FaultCode.OPEN_CHOICE.error(guessing.question(each)) for each in found.config.marked("CHOOSE")
    ).raise_any()
    _list_the_guesses(found)
    new_folders = [each for each in (out, *out.parents) if not os.path.lexists(each)]
    try:
        _make_folder(out)  # The config's paths lead out of it.
        with terminal.progress(quiet=False) as progress:
            request = pipeline.Request(
                out, None if formats is None else formats.split(","), progress=progress
            )
            results, written = pipeline.execute(
                load_config(found.config.with_first_choices(), folder=out), request
            )
    except CmreportError:
        with suppress(OSError):
            for folder in new_folders:
                folder.rmdir()
        warn("Give a key with --set KEY=VALUE, or let `cmreport init` write a config to edit.")
        raise
    _refuse_anothers_config(path)
    path.unlink(missing_ok=True)
    guessing.create(path, _signed("\n".join(found.config.as_yaml()) + "\n"))
    run.print_run(results, written)
    say(f"Wrote {os.path.normpath(path)}, for `cmreport run`")
    if not results.passed:
        raise typer.Exit(1)


def _make_folder(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FaultCode.BAD_OPTION.error(
            f"{printable(str(out))} cannot be written: {error.strerror}. Name another with --out."
        ) from None


def _signed(body: str) -> str:
    return _OPENING.format(digest=hashlib.sha256(body.encode()).hexdigest()[:16]) + body


def _refuse_anothers_config(path: Path) -> None:
    with suppress(OSError, UnicodeError):
        text = path.read_text("utf-8")
        if text == _signed(text.partition("\n")[2]) and not path.is_symlink():
            return
    if os.path.lexists(path):
        raise FaultCode.WOULD_OVERWRITE.error(
            f"{printable(str(path))} was edited, or not written by `compare`, so it is not replaced. "
            "Use it with `cmreport run`, or give another --out."
        )


def _list_the_guesses(found: "Guessed") -> None:
    """Put them in `about`, which the results keep and page 1 shows."""
    from cmreport.init.proposal import UNUSED, Proposal, inline

    config, about = found.config, Proposal()
    checks = [each for each in config.marked("CHECK") if each.key != UNUSED]
    values = (each.value.get("file").value if each.key == "test_set" else each.value for each in checks)
    guesses = dict.fromkeys(
        f"{each.key}: {inline(value)}" for each, value in zip(checks, values, strict=True)
    )
    for key, value in config.with_first_choices().get("about", {}).items():
        about.add(key, value)
    for key, items in (("guessed", list(guesses)), ("unused_columns", found.unused)):
        if items:
            about.add(key, items, "Page 1 lists these. Delete them once you have checked.")
    if about.keys:
        config.replace("about", about)

"""`cmreport compare`: `init` and `run` in one step."""

import hashlib
import os.path
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from cmreport.cli import guessing, options, run, terminal
from cmreport.cli.terminal import say, warn
from cmreport.errors import CmreportError, FaultCode, Faults, printable

if TYPE_CHECKING:
    from cmreport.init.guess import Guessed
    from cmreport.init.told import Told

_OPENING = "# Written by `cmreport compare`, which replaces it until you edit it. Checksum: {digest}\n"


@guessing.with_flags
def compare(
    files: options.ResultFiles, out: options.Out = None, formats: options.Formats = None, *, told: "Told"
) -> None:
    """Write a report on these files, and its config, to reports/compare. What no flag says is guessed."""
    from cmreport import pipeline
    from cmreport.config import load_config

    out = out or Path("reports/compare")
    path = out / "config.yaml"
    _refuse_anothers_config(path)
    found = guessing.guessed(files, out, told, ("CHOOSE",))
    choices = found.config.marked("CHOOSE")
    # While the truth is open, so is every other guess.
    if not (of_truth := [each for each in choices if each.key in ("truth", "defaults")]):
        guessing.warn_of_checks(found.config)
    Faults(FaultCode.OPEN_CHOICE.error(guessing.question(each)) for each in of_truth or choices).raise_any()
    _list_the_guesses(found)
    new_folders = [each for each in (out, *out.parents) if not os.path.lexists(each)]
    try:
        _make_folder(out)  # The config's paths lead out of it.
        with terminal.progress(quiet=False) as progress:
            config = load_config(found.config.with_first_choices(), folder=out)
            results, written = pipeline.execute(
                config, pipeline.Request(out, run.split(formats), progress=progress)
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

"""The program: its commands, and what becomes of their failures."""

import re
import signal
import sys
from typing import Annotated

import typer

from cmreport.cli import compare, history, run, sample, start, verify
from cmreport.cli.terminal import Outlet, say, warn
from cmreport.cli.tuning import tune_process
from cmreport.errors import CmreportError
from cmreport.version import __version__

_ONLY_PRINTING = {"schema", "history"}
"""Commands whose only result is what they print, and which therefore fail if that is lost."""

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in (
    compare.compare,
    start.init,
    start.check,
    run.run,
    run.render,
    sample.sample,
    verify.verify,
    history.history,
    start.schema,
):
    app.command()(command)


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        say(f"cmreport {__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Turn classifiers' result files into HTML and PDF comparison reports.

    Exit codes: 0 done, 1 a gate blocks, 2 wrong input, 3 could not finish.
    """


def _ignore_stops() -> None:
    """Ignores Ctrl-C and SIGTERM while a run is stored, so that its exit code says what was stored."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)


def _may_make_a_pdf(words: list[str]) -> bool:
    """Judged before the arguments are parsed, so that WeasyPrint loads beside the other libraries."""
    formats = re.findall(r"--format[= ](\S+)", " ".join(words).lower())
    is_writing = words[:1] in (["run"], ["compare"], ["render"]) and "--help" not in words
    return is_writing and all("pdf" in each for each in formats)


def main() -> None:
    tune_process()
    if _may_make_a_pdf(sys.argv[1:]):
        from cmreport.typesetting.second_process import SecondProcess

        SecondProcess.start()
    stdout, _ = Outlet.replacing("stdout"), Outlet.replacing("stderr")
    try:
        app(prog_name="cmreport", obj=_ignore_stops)
    except SystemExit as stop:
        sys.stdout.flush()
        if stdout.failure and not isinstance(stdout.failure, BrokenPipeError):
            warn(f"warning: the standard output was lost: {stdout.failure.strerror}.")
            if not stop.code and _ONLY_PRINTING.intersection(sys.argv[1:2]):
                sys.exit(CmreportError.exit_code)
        raise
    except CmreportError as error:
        for message in error.args:
            warn(f"error: {message}")
        sys.exit(error.exit_code)
    except MemoryError:
        warn("error: out of memory. Free some, or leave out scores, ids or groups that are not needed.")
        sys.exit(CmreportError.exit_code)
    except Exception:
        # Python's own exit code for this is 1, which would read as a failed gate.
        import traceback

        traceback.print_exc()
        warn("error: this is a bug in cmreport.")
        sys.exit(CmreportError.exit_code)

"""`cmreport run` and `cmreport render`."""

import os.path
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cmreport.cli import options, terminal
from cmreport.cli.options import Settings
from cmreport.cli.terminal import say, table, warn

if TYPE_CHECKING:
    from cmreport.results import ResultsRecord
    from cmreport.results.notices import Notice

_Quiet = Annotated[bool, typer.Option("--quiet", help="Print only errors.")]


def run(
    context: typer.Context,
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="A YAML config.")],
    out: options.Out = None,
    formats: options.Formats = None,
    settings: Settings = None,
    quiet: _Quiet = False,
    label: Annotated[str | None, typer.Option("--label", metavar="TEXT", help="Name this run.")] = None,
    first_run: Annotated[
        bool, typer.Option("--first-run", help="Allow a history with no run to compare with.")
    ] = False,
    no_record: Annotated[
        bool, typer.Option("--no-record", help="Do not store this run in the history.")
    ] = False,
    dask: Annotated[
        str | None,
        typer.Option("--dask", metavar="ADDRESS", help="Count on a Dask cluster: local, or a scheduler."),
    ] = None,
) -> None:
    """Evaluate the models and write the report."""
    with terminal.progress(quiet) as progress:
        from cmreport import pipeline
        from cmreport.config import load_config

        request = pipeline.Request(out, split(formats), label, first_run, not no_record, dask, progress)
        if context.obj:  # Only a process of our own may stop listening to Ctrl-C.
            request = replace(request, storing=context.obj)
        results, written = pipeline.execute(load_config(config, settings or []), request)
    if not quiet:
        print_run(results, written)
    if not results.passed:
        raise typer.Exit(1)


def render(
    results_json: Annotated[Path, typer.Argument(metavar="RESULTS_JSON", help="A results.json.")],
    out: options.Out = None,
    formats: Annotated[
        str | None, typer.Option("--format", metavar="LIST", help="As for run, but not cases.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="report.KEY=VALUE", help="Change the style, as in report.language=it."),
    ] = None,
    quiet: _Quiet = False,
) -> None:
    """Make the documents again from stored results, without the inputs."""
    from cmreport import rendering

    notices, written = rendering.render(results_json, out, split(formats), settings or [])
    if not quiet:
        _print_outcome(notices, written)


def split(formats: str | None) -> list[str] | None:
    return None if formats is None else formats.split(",")


def print_run(results: "ResultsRecord", written: Sequence[Path]) -> None:
    from cmreport import outputs

    _print_summary(results)
    _print_outcome(results.notices, written)
    for path in outputs.left_over(written):
        warn(f"warning: {os.path.normpath(path)} is from an earlier run. Delete it, or ask for its format.")


def _print_summary(results: "ResultsRecord") -> None:
    from cmreport.report.formats.text import text_summary

    summary = text_summary(results)
    for sentence in summary.verdict:
        say(sentence)
    for header, *rows in summary.tables:
        say()
        table(header, rows)
    say()


def _print_outcome(notices: Sequence["Notice"], written: Sequence[Path]) -> None:
    for notice in notices:
        warn(f"notice: {notice['message']}")
    for path in written:
        say(f"Wrote {os.path.normpath(path)}")

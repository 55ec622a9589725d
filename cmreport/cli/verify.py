"""`cmreport verify`."""

from pathlib import Path
from typing import Annotated

import typer

from cmreport.cli.options import Settings
from cmreport.cli.terminal import say, warn
from cmreport.errors import LONGEST_PATH, listed

_MOST_SHOWN = 40


def verify(
    document: Annotated[Path, typer.Argument(metavar="PDF_OR_JSON", help="A report.pdf or a results.json.")],
    config: Annotated[
        Path | None,
        typer.Option("--config", metavar="CONFIG", help="Recompute with this config, not the embedded one."),
    ] = None,
    settings: Settings = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 unless everything was checked.")] = False,
) -> None:
    """Check that a report's results follow from its input files. Writes nothing.

    Without --config, the embedded config's paths are taken from the first of these folders that has all
    the inputs: the document's, the two above it, and the working folder.
    """
    from cmreport import verification

    outcome = verification.verify(document, config, settings or [], announce=warn)
    for line in [*outcome.remarks, *outcome.differences[:_MOST_SHOWN]]:
        say(line)
    count = len(outcome.differences)
    if count > _MOST_SHOWN:
        say(f"... and {count - _MOST_SHOWN:,} more.")
    if unchecked := outcome.unchecked + outcome.uncheckable:
        say(f"Not checked: {'; '.join(unchecked)}.")
    if count:
        changed = listed(outcome.changed_inputs, longest=LONGEST_PATH)
        cause = f" The input is not what the report recorded: {changed}." if outcome.changed_inputs else ""
        say(f"Not verified: {count:,} {'difference' if count == 1 else 'differences'}.{cause}")
        raise typer.Exit(1)
    if outcome.has_checked_pages:
        say("The text of the pages agrees with the embedded results.")
    else:
        say("This checks the embedded results, not the visible pages.")
    if not outcome.unchecked:
        say("Verified: the input files have the recorded hashes, and recomputing gives the same results.")
        return
    say("Partly verified: the input files have the recorded hashes, and all that was checked agrees.")
    if strict:
        raise typer.Exit(1)

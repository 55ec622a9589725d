"""`cmreport sample`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from cmreport.cli.options import Settings
from cmreport.cli.terminal import say


def sample(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="A config with ids and `truth: false`.")],
    size: Annotated[int, typer.Option("--size", metavar="N", min=2, max=100_000, help="How many cases.")],
    out: Annotated[Path, typer.Option("--out", metavar="NAME.csv", help="The sheet to write.")],
    seed: Annotated[int, typer.Option("--seed", metavar="S", min=0, help="Of the random choice.")] = 0,
    settings: Settings = None,
) -> None:
    """Choose the cases that are most worth labelling, and write them as a sheet."""
    from cmreport.labelling import write_sheet

    plan, (sheet, evaluation, strata) = write_sheet(config, settings or [], size, out, seed)
    say(f"Wrote {sheet}: {size:,} of {plan.sizes.sum():,} cases, with an empty column y_true to fill in.")
    say(f"Wrote {evaluation} and {strata}, which record how they were drawn.")
    say(
        f"With all of them labelled, expect accuracy to within about {100 * plan.accuracy_margin:.1f} points."
    )
    if plan.difference_margin:
        say(
            f"Expect the difference between two models to within about {100 * plan.difference_margin:.1f} "
            "points."
        )
    say(f"\nOnce it is filled in, wholly or from the top: cmreport run {shlex.quote(str(evaluation))}")

"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a config key, as in models.0.file=new.csv."),
]


Out = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="The output folder.")]
Formats = Annotated[
    str | None,
    typer.Option(
        "--format",
        metavar="LIST",
        help="Any of html, pdf, json, csv, cases, markdown and junit, with commas.",
    ),
]
ResultFiles = Annotated[
    list[str],
    typer.Argument(metavar="FILE...", help="Result files or addresses, and the truth if it is apart."),
]

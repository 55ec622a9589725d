"""The options that several commands share."""

from typing import Annotated, Literal

import typer

Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a config key, as in models.0.file=new.csv."),
]

ResultFiles = Annotated[
    list[str],
    typer.Argument(metavar="FILE...", help="Result files or addresses, and the truth if it is apart."),
]


def _column(flag: str, meaning: str) -> object:
    return typer.Option(flag, metavar="COLUMN", help=meaning)


Truth = Annotated[str | None, _column("--truth", "The actual classes, by name or position from 1; or false.")]
Predictions = Annotated[list[str] | None, _column("--prediction", "A model's answers. Repeat it for more.")]
Scores = Annotated[list[str] | None, _column("--score", "A model's score. Repeat it for more.")]
Grades = Annotated[list[str] | None, _column("--correct", "A model's passes and fails. Repeat it for more.")]
Id = Annotated[str | None, _column("--id", "The ids of the cases; or false.")]
ModelsBy = Annotated[str | None, _column("--models-by", "One model for each value.")]
Positive = Annotated[str | None, typer.Option("--positive", metavar="CLASS", help="The class to detect.")]
Rows = Annotated[
    Literal["truth", "prediction"] | None, typer.Option("--rows", help="What a ready-made matrix's rows are.")
]
TextEncoding = Annotated[
    str | None, typer.Option("--encoding", metavar="NAME", help="Of text files that are not UTF-8.")
]
AnyKeys = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Any config key. One such as quoting=none applies to every file."
    ),
]

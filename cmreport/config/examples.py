"""The single cases that a report shows."""

from typing import Annotated

from pydantic import Field

from cmreport.config.values import FilePath, Label, Section


class ExampleImages(Section):
    """A picture for each case."""

    column: Label
    """The column that holds each picture's path."""
    folder: FilePath
    """The folder that those paths start from, and may not leave."""


class ExampleOptions(Section):
    """What to show of single cases."""

    show: list[Label] = Field(default_factory=list)
    """Columns to print, such as the text."""
    image: ExampleImages | None = None
    """Embeds a thumbnail of each case."""
    per_cell: Annotated[int, Field(ge=1, le=100)] = 5
    """The most cases shown for each cell of a matrix."""

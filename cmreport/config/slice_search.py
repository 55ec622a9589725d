"""The search for where a model is weak."""

from typing import Annotated

from pydantic import Field

from cmreport.config.values import Label, MetricKey, Section


class SliceSearch(Section):
    """Where to look for slices."""

    columns: Annotated[list[Label], Field(min_length=1)] | None = None
    """Default: every other column of the inputs, unless it names people or documents."""
    exclude: list[Label] = Field(default_factory=list)
    """Columns to leave out."""
    metrics: Annotated[list[MetricKey], Field(min_length=1)] | None = None
    """Default: `fnr` and `fpr` in a binary task, else `error_rate`."""
    depth: Annotated[int, Field(ge=1, le=4)] = 2
    """The most conditions in a slice."""

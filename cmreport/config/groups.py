"""A column to group by."""

from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field, model_validator

from cmreport.config.values import Label, Real, Section


class GroupColumn(Section):
    """A column to group by."""

    column: Label
    """Its name."""
    bins: Annotated[list[Real], Field(min_length=1)] | None = None
    """Cut points for a column of numbers: `[40, 65]` makes `<40`, `40-65` (40 included) and `>=65`."""
    quantiles: Annotated[int, Field(ge=2, le=100)] | None = None
    """In place of `bins`: this many groups of about equal size."""
    reference: Label | None = None
    """The group that the others are compared with. Default: the largest."""
    protected: bool = False
    """Whether to describe this grouping in the words of fairness."""

    @property
    def is_binned(self) -> bool:
        return bool(self.bins or self.quantiles)

    @model_validator(mode="after")
    def _bins_rise(self) -> Self:
        if any(low >= high for low, high in pairwise(self.bins or [])):
            raise ValueError(f"the bins {self.bins} do not rise. List each cut point once, lowest first.")
        if self.bins and self.quantiles:
            raise ValueError("both `bins` and `quantiles` are set. Keep one.")
        return self

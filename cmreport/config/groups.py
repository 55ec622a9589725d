"""A column to group by."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cmreport.config.values import Label, Real, Section, Spelling

Period = Literal["day", "week", "month", "quarter", "year"]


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
    unknown: list[Spelling] | None = None
    """Spellings that mean "not known"; `[]` for the empty cell alone. Such cases are counted and shown,
    and are left out of gaps, ratios and gates."""
    every: Period | None = None
    """For a column of dates: `day`, `week`, `month`, `quarter` or `year`."""
    format: Annotated[str, Field(min_length=2, max_length=100)] | None = None
    """With `every`: how the dates are written, such as `"%d/%m/%Y"`. Default: their only reading."""

    @property
    def is_binned(self) -> bool:
        return bool(self.bins or self.quantiles)

    @model_validator(mode="after")
    def _bins_rise(self) -> Self:
        if any(low >= high for low, high in pairwise(self.bins or [])):
            raise ValueError(f"the bins {self.bins} do not rise. List each cut point once, lowest first.")
        if len(ways := [key for key in ("bins", "quantiles", "every") if getattr(self, key)]) > 1:
            raise ValueError(f"both `{ways[0]}` and `{ways[1]}` are set. Keep one.")
        if self.format and not self.every:
            raise ValueError("`format` says how dates are written. Add `every`, or remove it.")
        return self

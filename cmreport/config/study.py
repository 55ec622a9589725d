"""The keys that say how the study was done, and how its uncertainty is shown."""

from typing import Annotated, Literal

from pydantic import Field

from cmreport.config.values import FilePath, Label, Real, Section


class Intervals(Section):
    """How uncertainty is shown."""

    level: Annotated[Real, Field(ge=0.5, le=0.999)] = 0.95
    """The confidence level of every interval and test."""
    proportion: Literal["wilson", "clopper_pearson"] = "wilson"
    """The interval for proportions: `wilson` or `clopper_pearson`."""
    auc: Literal["envelope", "delong"] = "envelope"
    """The interval for AUC: `envelope` or `delong`."""
    method: Literal["default", "bootstrap"] = "default"
    """`bootstrap` gives seeded percentile intervals that respect pairs, strata and clusters."""
    resamples: Annotated[int, Field(ge=200, le=100_000)] = 2000
    """How many times the bootstrap resamples."""


class Weight(Section):
    """A weight for each row."""

    column: Label
    """The column of weights."""
    kind: Literal["frequency", "sampling"]
    """`frequency`: the row is that many equal cases. `sampling`: one case, drawn with unequal chance."""


class Repeats(Section):
    """The model answered the same cases several times."""

    column: Label
    """The column, or named part of the path, that tells the repeats apart."""
    kind: Literal["retrained", "readers", "resampled"]
    """`retrained` (seeds), `readers` (people or sites, paired by name) or `resampled` (asked again)."""


class Strata(Section):
    """The sample was drawn within strata."""

    column: Label
    """The column of strata. For a `matrix` or `counts`: `prediction` or `truth`."""
    sizes: dict[Label, Annotated[Real, Field(gt=0)]] | None = None
    """Stratum → its size in the population, which sets the weights. Default: from `weight`."""
    file: FilePath | None = None
    """The sampled ids and their strata, as `cmreport sample` writes them. `column` is then in this file."""

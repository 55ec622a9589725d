"""The metrics that a config defines. They are read first, since its other keys may name them."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, field_validator

from cmreport.config.values import AnyCase, Label, Section
from cmreport.errors import quoted
from cmreport.stats.metrics.declaration import HIGHER, LOWER, Metric
from cmreport.stats.metrics.own import of_formula, of_measure
from cmreport.stats.metrics.registry import is_taken

Preference = Annotated[Literal["higher", "lower"], AnyCase]
_DIRECTIONS = {"higher": HIGHER, "lower": LOWER}


class OwnFormula(Section):
    """A metric of one's own."""

    formula: Annotated[str, Field(min_length=1)]
    """Of `tp`, `fn`, `fp`, `tn`, `n`, numbers, `+ - * / **`, `sqrt`, `abs`, `min` and `max`."""
    better: Preference
    """`higher` or `lower`."""

    @field_validator("formula")
    @classmethod
    def _is_a_formula(cls, text: str) -> str:
        of_formula("", text, HIGHER)
        return text


def _unused_name(name: str) -> str:
    if not re.fullmatch(r"[^\W\d][\w ]{0,59}", name):
        raise ValueError(f"{quoted(name)} cannot name a formula. Use up to 60 letters, digits, spaces and _.")
    if is_taken(name):
        raise ValueError(f"a metric is already named {quoted(name)}. Choose another name.")
    return name


FormulaName = Annotated[Label, AfterValidator(_unused_name)]


class OwnMetrics(Section):
    """The config's `measures` and `formulas`, apart from its other keys."""

    measures: Annotated[dict[Label, Preference], Field(max_length=20)] = Field(default_factory=dict)
    formulas: Annotated[dict[FormulaName, OwnFormula], Field(max_length=20)] = Field(default_factory=dict)

    def declared(self) -> dict[str, Metric]:
        metrics = [
            each for name, better in self.measures.items() for each in of_measure(name, _DIRECTIONS[better])
        ]
        metrics += [
            of_formula(name, each.formula, _DIRECTIONS[each.better]) for name, each in self.formulas.items()
        ]
        return {metric.key: metric for metric in metrics}

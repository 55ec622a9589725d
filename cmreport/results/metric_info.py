"""Each metric's definition as Results holds it, so that the documents need nothing else to show it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from math import inf, isfinite
from typing import Literal

from typing_extensions import TypedDict

from cmreport.stats.metrics.declaration import HIGHER, LOWER, NEITHER, Metric
from cmreport.stats.metrics.own import OF_A_MEASURE, of_formula, of_measure
from cmreport.stats.metrics.registry import Catalogue, is_built_in

Better = Literal["higher", "lower"]
DIRECTIONS: dict[Better | None, int] = {"higher": HIGHER, "lower": LOWER, None: NEITHER}


class MetricInfo(TypedDict):
    key: str
    name: str
    """In English, as `hint` and `meaning` are."""
    better: Better | None
    style: Literal["percent", "decimal", "ratio", "count", "amount"]
    minimum: float | None
    maximum: float | None
    hint: str
    meaning: str
    formula: str
    needs: list[str]


def described(metric: Metric) -> MetricInfo:
    minimum, maximum = (float(end) if isfinite(end) else None for end in metric.bounds)
    return {
        "key": metric.key,
        "name": f"{metric.average} {metric.in_english(metric.name)}".lstrip(),
        "better": next(word for word, direction in DIRECTIONS.items() if direction == metric.direction),
        "style": metric.style,
        "minimum": minimum,
        "maximum": maximum,
        "hint": metric.hint,
        "meaning": metric.in_english(metric.meaning),
        "formula": metric.formula,
        "needs": sorted(metric.needs),
    }


def catalogue_of(rows: Iterable[MetricInfo], renamed: Iterable[Metric]) -> Catalogue:
    """A built-in metric keeps its declaration, which can be translated. Earlier results have no rows."""
    return Catalogue(own=[*renamed, *(_declared(row) for row in rows if not is_built_in(row["key"]))])


def _declared(row: MetricInfo) -> Metric:
    key, direction = row["key"], DIRECTIONS[row["better"]]
    if measure := re.fullmatch(OF_A_MEASURE, key):
        return next(each for each in of_measure(measure[2], direction) if each.key == key)
    with suppress(ValueError):
        if row["style"] == "amount":
            return of_formula(key, row["formula"], direction)
    minimum, maximum = row["minimum"], row["maximum"]
    return Metric(
        key=row["key"],
        name="{text}",
        users_text=row["name"],
        hint="",
        meaning=row["meaning"],
        formula=row["formula"],
        direction=DIRECTIONS[row["better"]],
        bounds=(-inf if minimum is None else minimum, inf if maximum is None else maximum),
        style=row["style"],
        needs=frozenset(row["needs"]),
    )

"""The CSV outputs. No cell of them can become a spreadsheet's formula."""

import csv
import re
from collections.abc import Iterable, Sequence
from io import StringIO
from typing import Any

from cmreport.results import ResultsRecord
from cmreport.results.rows import group_as_text

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_METRIC_COLUMNS = (
    "model",
    "metric",
    "class",
    "group",
    "value",
    "low",
    "high",
    "numerator",
    "denominator",
    "method",
    "undefined",
    "small",
)
_CELL_COLUMNS = ("model", "class", "group", "truth", "prediction", "count")


def _inert(value: Any) -> Any:
    if isinstance(value, dict):
        value = group_as_text(value)
    is_formula = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value


def as_csv(rows: Iterable[Sequence[Any]]) -> bytes:
    """With a byte-order mark, without which Excel does not read UTF-8."""
    text = StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")


def tables(results: ResultsRecord) -> dict[str, bytes]:
    def table(columns: Sequence[str], rows: Iterable[Any]) -> bytes:
        return as_csv([columns, *([row[column] for column in columns] for row in rows)])

    return {
        "metrics.csv": table(_METRIC_COLUMNS, results.metrics),
        "matrix.csv": table(_CELL_COLUMNS, results.cells),
    }

"""Weka's predictions as CSV. A label follows its number, as in `2:versicolor`."""

import re

from cmreport.init.heads import TableHead
from cmreport.init.roles import ToolLayout

_PLAIN, _QUOTED = r"^\s*\d+:(.+)", r"^\s*\d+:'?((?:[^?]|\?\S).*?)'?\s*$"
"""The truth is quoted and escaped, as in `1:'red oak'`. An unknown one is `1:?`, and does not match."""


def recognise(table: TableHead) -> ToolLayout | None:
    actual, predicted = table.column("actual"), table.column("predicted")
    if not (table.column("inst#") and actual and predicted):
        return None
    # `prediction` is the probability of the predicted class, and `inst#` starts again in each fold.
    if not all(":" in label for label in actual.labels):
        return ToolLayout("Weka", [actual], predicted)
    has_quotes = any(re.fullmatch(r"\d+:'.*'", label) for label in predicted.labels)
    escaped = [found[1] for label in actual.labels if (found := re.fullmatch(r"\d+:'(.*\\.*)'", label))]
    meant = {"map": {each: re.sub(r"\\(.)", r"\1", each) for each in escaped}} if escaped else {}
    patterns = {actual: _QUOTED, predicted: _QUOTED if has_quotes else _PLAIN}
    rules = {column: {"pattern": pattern, **meant} for column, pattern in patterns.items()}
    return ToolLayout("Weka", [actual], predicted, rules=rules)

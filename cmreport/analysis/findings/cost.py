"""What a finding costs its model: about how many cases it loses by it, at the config's costs if any."""

from collections.abc import Mapping
from math import inf
from typing import Any

from cmreport.results.examples import OF_FALSE_ALARMS, OF_MISSES
from cmreport.results.findings import Finding
from cmreport.results.index import ResultsIndex
from cmreport.results.rows import Group


def cost_of(index: ResultsIndex, found: Finding) -> float:
    values = found["values"]
    model, key = values["model"], values.get("metric")
    match found["code"]:
        case "class_worse":
            lost = -values["difference"] * index.cases_by_class(model)[values["class"]]
        case "weak_class":
            lost = (values["rest"] - values["value"]) * index.cases_by_class(model)[values["class"]]
        case "class_missed":
            sizes = index.cases_by_class(model)
            lost = values["count"] * sum(sizes[label] for label in values["classes"]) / len(values["classes"])
        case "group_worse":
            lost = abs(values["difference"]) * _cases_behind(index, values, values["group"])
        case "disparity":
            sizes_of_both = (_cases_behind(index, values, values[side]) for side in ("group", "reference"))
            lost = abs(values["value"] - values["reference_value"]) * min(sizes_of_both)
        case "changed_over_time":
            lost = abs(values["after"] - values["before"]) * values["counts"][1][1]
        case "adverse_impact" if values["is_reference_rare"]:
            lost = 0  # The gaps between large groups say more.
        case "probability_too_low":
            lost = values["positives"] - values["expected"] * values["cases"]
        case "weak_slice" | "slice_worse":
            usual = values["rest"] if values["baseline"] is None else values["baseline_value"]
            lost = abs(values["value"] - usual) * values["denominator"]
        case _:
            return inf  # It is about all of the model's answers.
    if key in (*OF_MISSES, *OF_FALSE_ALARMS) and index.task.has_positive:
        return lost * (index.context.cost(1, 0) if key in OF_MISSES else index.context.cost(0, 1))
    return lost


def _cases_behind(index: ResultsIndex, values: Mapping[str, Any], group: Group) -> float:
    row = index.metric(values["model"], values["metric"], None, group)
    if row and row["denominator"]:
        return row["denominator"] / index.repeats(values["model"])
    return index.group_size(values["model"], group)

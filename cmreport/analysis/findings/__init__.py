"""Decides what the results show, and ranks it. It reads only their tables, so stored results serve too."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import replace
from math import inf

from cmreport.analysis.findings import answers, changes, from_slices, in_use, weaknesses
from cmreport.analysis.findings.cost import cost_of
from cmreport.analysis.findings.search import Search
from cmreport.results import ResultsRecord
from cmreport.results.findings import UNUSABLE_ANSWERS, VOIDING, Finding, is_main_loss
from cmreport.results.index import ResultsIndex

KINDS: tuple[Callable[[ResultsIndex], Search], ...] = (
    in_use.labels_not_representative,
    answers.constant_prediction,
    answers.answers_outside_classes,
    in_use.adverse_impact,
    in_use.changed_over_time,
    in_use.probability_too_low,
    changes.class_worse,
    changes.parents_disagree,
    changes.verdicts_conflict,
    changes.group_worse,
    from_slices.slice_worse,
    weaknesses.class_missed,
    weaknesses.no_better_than_trivial,
    weaknesses.disparity,
    from_slices.weak_slice,
    weaknesses.weak_class,
)
"""Each is named for the code of its findings. Of two with one subject, the earlier is kept."""
_IN_ANY_TASK = {
    "labels_not_representative",
    "changed_over_time",
    "verdicts_conflict",
    "group_worse",
    "slice_worse",
    "disparity",
    "weak_slice",
}


def with_findings(results: ResultsRecord) -> ResultsRecord:
    """The run's budget for chance, 1 − level, is shared equally among the kinds that made tests.

    A kind's share is divided among its tests in turn, so that Bonferroni's inequality holds over all.
    """
    index = ResultsIndex(results)
    searches = [kind(index) for kind in KINDS if kind.__name__ in _IN_ANY_TASK | index.task.findings]
    share = (1 - results.level) / max(sum(search.tests > 0 for search in searches), 1)
    found = _without_echoes([each for search in searches for each in search.shown(share)])
    return replace(results, findings=_ranked(index, found))


def _ranked(index: ResultsIndex, findings: list[Finding]) -> list[Finding]:
    """What voids the results, then by model: those blocked, the leading one, the rest. Then by cost."""
    fallen = Counter(each["values"]["model"] for each in findings if each["code"] == "class_worse")
    costs = [cost_of(index, each) for each in findings]
    ceiling = inf
    for place, each in enumerate(findings):
        if each["code"] == "disparity":  # These come ranked, with the protected groupings first.
            costs[place] = ceiling = min(costs[place], ceiling)
        elif is_main_loss(each) and fallen[each["values"]["model"]] > 1:
            costs[place] = inf  # It explains why those classes fell.

    def rank(place: int) -> tuple[bool, bool, bool, float]:
        code, model = findings[place]["code"], findings[place]["values"]["model"]
        return code not in VOIDING, model not in index.blocked, model != index.focus, -costs[place]

    return [findings[place] for place in sorted(range(len(findings)), key=rank)]


def _without_echoes(findings: list[Finding]) -> list[Finding]:
    """Leave out what only repeats an earlier finding, or follows from a model's unusable answers."""
    void = {each["values"]["model"] for each in findings if each["code"] in UNUSABLE_ANSWERS}
    distinct: dict[Hashable, Finding] = {}
    for each in findings:
        values = each["values"]
        if each["code"] in VOIDING or not void & {values["model"], values.get("baseline")}:
            distinct.setdefault(_subject(each), each)
    return list(distinct.values())


def _subject(found: Finding) -> Hashable:
    """What a finding is about. "Class 8 fell" and "class 8 is weak" have one subject, as do two groups
    that hold the same cases.
    """
    code, values = found["code"], found["values"]
    if code == "adverse_impact" or (code == "disparity" and values["metric"] == "selection_rate"):
        # A rare group's ratio says little, so the gap between the large ones is then worth its own finding.
        return values["model"], "selection", tuple(values["group"]), values.get("is_reference_rare", False)
    if "class" in values:
        return values["model"], values["class"]
    if code == "disparity":
        first_column = next(iter(values["group"].items()))
        return values["metric"], values["value"], values["reference_value"], first_column
    return id(found)

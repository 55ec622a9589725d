"""Decides what the results show, and ranks it. It reads only their tables, so stored results serve too."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import replace

from cmreport.analysis.findings import answers, changes, weaknesses
from cmreport.analysis.findings.search import Search
from cmreport.results import ResultsRecord
from cmreport.results.findings import VOIDING, Finding, is_main_loss
from cmreport.results.index import ResultsIndex

KINDS: tuple[Callable[[ResultsIndex], Search], ...] = (
    answers.constant_prediction,
    answers.answers_outside_classes,
    changes.class_worse,
    changes.parents_disagree,
    changes.verdicts_conflict,
    changes.group_worse,
    changes.slice_worse,
    weaknesses.class_missed,
    weaknesses.no_better_than_trivial,
    weaknesses.disparity,
    weaknesses.weak_slice,
    weaknesses.weak_class,
)
"""Most important first: what voids a comparison, then what got worse, then where a model is weak.
Each is named for the code of its findings.
"""
_IN_ANY_TASK = {"verdicts_conflict", "group_worse", "slice_worse", "disparity", "weak_slice"}


def with_findings(results: ResultsRecord) -> ResultsRecord:
    """The run's budget for chance, 1 − level, is shared equally among the kinds that made tests.

    A kind's share is divided among its tests in turn, so that Bonferroni's inequality holds over all.
    """
    index = ResultsIndex(results)
    searches = [kind(index) for kind in KINDS if kind.__name__ in _IN_ANY_TASK | index.task.findings]
    share = (1 - results.level) / max(sum(search.tests > 0 for search in searches), 1)
    found = _without_echoes([each for search in searches for each in search.shown(share)])
    fallen = Counter(each["values"]["model"] for each in found if each["code"] == "class_worse")

    def explains_the_rest(each: Finding) -> bool:
        return each["code"] in VOIDING or (is_main_loss(each) and fallen[each["values"]["model"]] > 1)

    return replace(results, findings=sorted(found, key=explains_the_rest, reverse=True))


def _without_echoes(findings: list[Finding]) -> list[Finding]:
    """Leave out what only repeats an earlier finding, or follows from a model's unusable answers."""
    void = {each["values"]["model"] for each in findings if each["code"] in VOIDING}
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
    values = found["values"]
    if "class" in values:
        return values["model"], values["class"]
    if found["code"] == "disparity":
        return (
            values["metric"],
            values["value"],
            values["reference_value"],
            next(iter(values["group"].items())),
        )
    return id(found)

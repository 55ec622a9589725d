"""Decides what page 1 leads with. It reads only the tables of Results, so stored results serve too.

It answers the question that the config asks: gates, else a comparison, else groups, else one model. A finding
takes its place, or qualifies it, when the plain answer would mislead. `winner.py` has the plain answer.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple, get_args

from cmreport.analysis.conclusion import advice, doubts, remarks
from cmreport.analysis.conclusion.winner import plain_answer, winners_of
from cmreport.results import ResultsRecord
from cmreport.results.conclusion import Answer, Conclusion, Lead, Tone
from cmreport.results.findings import UNUSABLE_ANSWERS, VOIDING, Finding, FindingCode, is_main_loss
from cmreport.results.index import ResultsIndex
from cmreport.results.rows import BLOCKING, GateRow
from cmreport.stats.metrics.registry import CASES

_CONFLICTS = ("verdicts_conflict", "parents_disagree")
_LOSSES = ("class_worse", "group_worse", "slice_worse")
_OF_GROUPS = ("adverse_impact", "changed_over_time", "probability_too_low", "disparity")
_FAILURES = ("class_missed", "no_better_than_trivial")


class _Headline(NamedTuple):
    lead: Lead
    tone: Tone
    finding: Finding | None = None


def with_conclusion(results: ResultsRecord) -> ResultsRecord:
    index = ResultsIndex(results)
    answer = plain_answer(index)
    lead, tone, stated = (_of_gates if results.gates else _without_gates)(index, answer)
    conclusion: Conclusion = {
        "lead": lead,
        "tone": tone,
        "finding": None if stated is None else index.findings.index(stated),
        "answer": answer,
        "answer_stands": _answer_stands(index),
        "unsettled": doubts.unsettled(index, index.focus),
        "open_gaps": doubts.open_gaps(index),
        "guessing": doubts.guessing(index, answer),
        "near_constant": remarks.near_constant(index),
        "hint": remarks.hint(index, answer),
        "main_errors": remarks.main_errors(index),
        "moved_class": remarks.moved_class(index),
        "trade_off": doubts.trade_off(index, answer),
        "mostly_missed": doubts.mostly_missed(index),
        "only_class": doubts.only_class(index),
        "calibration": advice.calibration_faults(index),
        "suited": advice.suited_models(index),
    }
    return replace(results, conclusion=conclusion)


def _first(
    index: ResultsIndex, codes: Collection[str], models: Collection[str | None] | None = None
) -> Finding | None:
    found = (each for each in index.findings if each["code"] in codes)
    return next((each for each in found if models is None or each["values"]["model"] in models), None)


def _new_class_missed(index: ResultsIndex, models: Collection[str | None]) -> Finding | None:
    found = _first(index, ["class_missed"], models)
    return found if found and found["values"]["is_new"] else None


def _answer_stands(index: ResultsIndex) -> bool:
    found = _first(index, VOIDING)
    if found is None or (index.primary.uses_scores and found["code"] == "constant_prediction"):
        return True
    matter = (index.results.baseline, index.focus, *index.results.best)
    is_of_one_model = found["code"] in UNUSABLE_ANSWERS
    return is_of_one_model and len(index.models) > 2 and found["values"]["model"] not in matter


def _without_gates(index: ResultsIndex, answer: Answer) -> _Headline:
    if found := _first(index, VOIDING):
        return _Headline("finding", "worse", found)
    if len(index.models) == 1 or not index.task.has_truth:
        if found := _first(index, _OF_GROUPS) or _first(index, _FAILURES):
            return _Headline("finding", "caution", found)
        if len(index.models) == 1 and index.groupings and index.results.lacks in (None, "truth"):
            return _Headline("no_group_differs", "neutral")
        if (found := _first(index, ["weak_class"])) and found["values"]["value"] < 0.5:
            return _Headline("answer_but_finding", "caution", found)
        return _Headline("answer", "caution" if doubts.mostly_missed(index) else "neutral")
    winners, is_worse = winners_of(index, answer), answer["code"] == "worse"
    subjects = winners or [index.focus]
    if found := _new_class_missed(index, subjects):
        return _Headline("finding", "caution", found)
    trivial = _first(index, ["no_better_than_trivial"], winners[:1])
    # A conflict concerns two models. Among more, it matters most that even the winner is no use.
    conflict = None if trivial and len(index.models) > 2 else _first(index, _CONFLICTS, subjects[:1])
    if conflict and "primary_metric" not in index.results.config:
        return _Headline("finding", "caution", conflict)
    loss = None if is_worse or conflict or len(index.models) > 2 else _first(index, _LOSSES, subjects)
    loss = loss or trivial or _great_weakness(index, answer)
    if loss:
        return _Headline("answer_but_finding", "caution", loss)
    if winners:
        return _Headline("answer", "better" if doubts.are_unopposed(index, winners) else "caution")
    return _Headline("answer", "worse" if is_worse else "neutral")


def _great_weakness(index: ResultsIndex, answer: Answer) -> Finding | None:
    """The winner misses most of a class, and nothing else costs it more."""
    found = _first(index, get_args(FindingCode), answer["models"][:1])
    if found is None or answer["code"] not in ("better", "best"):
        return None
    is_great = found["code"] == "class_missed" or (
        found["code"] == "weak_class" and found["values"]["value"] < 0.5
    )
    return found if is_great else None


def _of_gates(index: ResultsIndex, answer: Answer) -> _Headline:
    judged = index.judged_gates
    if not judged:
        return _Headline("unjudged", "caution")
    if judged[0]["status"] in BLOCKING:
        return _Headline("blocked", "blocked", _cause(index, index.gates_of_first_blocked))
    models = [gate["model"] for gate in index.results.gates if gate["model"]]
    found = _first(index, VOIDING) or _new_class_missed(index, models)
    if found := found or _first(index, (*_LOSSES, "adverse_impact"), models):
        return _Headline("passed_but_finding", "caution", found)
    if answer["code"] == "worse":
        return _Headline("passed_but_worse", "caution")
    is_clear = len(judged) == len(index.results.gates) and doubts.are_unopposed(index, set(models))
    is_one_study = len(set(models)) == 1 and {gate["rule"] for gate in judged} == {"non_inferior"}
    return _Headline("non_inferior" if is_one_study else "passed", "better" if is_clear else "neutral")


def _cause(index: ResultsIndex, own: list[GateRow]) -> Finding | None:
    """The finding behind a block, if one is: unusable answers, or a class, group or slice that fell."""
    model = own[0]["model"]
    of_quality = [
        gate
        for gate in own
        if gate["status"] in BLOCKING
        and gate["metric"] not in (None, CASES.key)
        and index.catalogue[gate["metric"]].direction
    ]
    if of_quality and (found := _first(index, VOIDING, [model])):
        return found
    failed = [gate for gate in of_quality if gate["status"] == "failed" and not (gate["by"] or gate["group"])]
    gated, found = {gate["class"] for gate in failed}, _first(index, _LOSSES, [model])
    if found is None:
        # A comparison leaves out the new cases, so only a floor can have failed for a new class.
        has_floor = any(gate["baseline"] is None and gate["class"] is None for gate in failed)
        return _new_class_missed(index, [model]) if has_floor else None
    if is_main_loss(found):
        return found if None in gated else None
    fallen = [
        each for each in index.findings if (each["code"], each["values"]["model"]) == ("class_worse", model)
    ]
    if index.task.has_positive or not fallen:
        return None
    if None in gated and _stands_alone(index, fallen):
        return fallen[0]
    return next((each for each in fallen if each["values"]["class"] in gated), None)


def _stands_alone(index: ResultsIndex, fallen: list[Finding]) -> bool:
    """Whether the first class fell twice as far as any other, and makes up a good part of the whole loss."""
    values, falls = fallen[0]["values"], [-each["values"]["difference"] for each in fallen]
    overall = index.comparison(values, "macro_sensitivity")
    whole_loss = -overall["difference"] * len(index.results.classes) if overall else 0
    return falls[0] >= 2 * max(falls[1:], default=0) and falls[0] >= whole_loss / 3

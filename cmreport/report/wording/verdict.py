"""The verdict that opens page 1, the terminal's summary and the Markdown, and the findings that follow it.

It answers the question that the config asks: gates, else a comparison, else groups, else one model. A finding
takes its place, or qualifies it, when the plain answer would mislead.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

from cmreport.report import numbers
from cmreport.report.language import _, as_sentence, capitalised, ngettext, some_of
from cmreport.report.view import View
from cmreport.report.wording import answers, caveats, gates, notices
from cmreport.report.wording.findings import statement
from cmreport.report.wording.statement import Statement
from cmreport.results.findings import VOIDING, Finding, is_main_loss
from cmreport.results.rows import BLOCKING, GateRow
from cmreport.stats.metrics.registry import CASES, metric_of

Tone = Literal["blocked", "worse", "caution", "neutral", "better"]

_CONFLICTS = ("verdicts_conflict", "parents_disagree")
_LOSSES = ("class_worse", "group_worse", "slice_worse")
_FAILURES = ("class_missed", "no_better_than_trivial")


class Verdict(NamedTuple):
    headline: str
    details: list[str]
    tone: Tone
    """`better` is green, and only when nothing on the page argues against the headline."""
    findings: list[Statement]
    """Those that the headline does not state, most important first."""


class _Opening(NamedTuple):
    claim: str
    details: list[str]
    tone: Tone
    stated: Finding | None = None
    """The finding that the claim states, which is then not listed again."""


def verdict(view: View) -> Verdict:
    claim, details, tone, stated = _of_gates(view) if view.results.gates else _without_gates(view)
    rest = [statement(view, each) for each in view.findings if each is not stated]
    return Verdict(capitalised(claim), details, tone, rest)


def _first(
    view: View, codes: Collection[str], models: Collection[str | None] | None = None
) -> Finding | None:
    found = (each for each in view.findings if each["code"] in codes)
    return next((each for each in found if models is None or each["values"]["model"] in models), None)


def _new_class_missed(view: View, models: Collection[str | None]) -> Finding | None:
    found = _first(view, ["class_missed"], models)
    return found if found and found["values"]["is_new"] else None


def _led_by(view: View, found: Finding, tone: Tone, after: Sequence[str]) -> _Opening:
    claim, details = statement(view, found)
    return _Opening(claim, [*details, *after], tone, found)


def _is_unopposed(view: View, model: str) -> bool:
    pair = view.against_baseline.get(model)
    rows = [view.comparison(pair, metric.key) for metric in view.headline] if pair else []
    return not (
        any(row and row["verdict"] == "worse" for row in rows)
        or any(each["values"]["model"] == model or each["code"] in VOIDING for each in view.findings)
        or caveats.casts_doubt(view, model)
    )


def _without_gates(view: View) -> _Opening:
    plain, winners, is_bad = answers.answer(view)
    trivial = list(answers.commonest_answer(view))
    whole = [plain.opening, *plain.details, *trivial]
    if found := _first(view, VOIDING):
        return _led_by(view, found, "worse", _despite(view, found, whole))
    if len(view.models) == 1:
        return _of_one_model(view, plain, trivial)
    subjects = winners or (view.focus,)
    if found := _new_class_missed(view, subjects):
        return _led_by(view, found, "caution", plain.details)
    conflict = _first(view, _CONFLICTS, subjects[:1])
    if conflict and "primary_metric" not in view.results.config:
        return _led_by(view, conflict, "caution", whole[:1] * (len(view.models) > 2))
    loss = None if is_bad or conflict or len(view.models) > 2 else _first(view, _LOSSES, subjects)
    if loss := loss or (_first(view, ["no_better_than_trivial"], winners[:1])):
        said = statement(view, loss)
        claim = _("{claim}, but {finding}", claim=plain.claim, finding=said.claim)
        return _Opening(claim, [*said.details, *plain.details, *trivial], "caution", loss)
    tone: Tone = "worse" if is_bad else "neutral"
    if winners:
        tone = "better" if all(_is_unopposed(view, name) for name in winners) else "caution"
    return _Opening(plain.claim, [*plain.details, *trivial], tone)


def _despite(view: View, found: Finding, plain: list[str]) -> list[str]:
    """What can still be said of the comparison, given a finding that one model's answers are unusable."""
    is_ranked_by_scores = view.primary.uses_scores and found["code"] == "constant_prediction"
    if is_ranked_by_scores:
        return plain
    if len(view.models) == 1:
        return []
    if len(view.models) == 2 or found["values"]["model"] in (
        view.results.baseline,
        view.focus,
        *view.results.best,
    ):
        return [
            _(
                "Until that is mended, comparisons with {model} mean nothing.",
                model=view.called(found["values"]["model"]),
            )
        ]
    return plain[:1]


def _of_one_model(view: View, plain: Statement, trivial: list[str]) -> _Opening:
    whole = [plain.opening, *plain.details, *trivial]
    if found := _first(view, ["disparity"]) or _first(view, _FAILURES):
        return _led_by(
            view, found, "caution", plain.details if found["code"] == "no_better_than_trivial" else whole
        )
    if view.groupings:
        claim, details = answers.of_groups(view)
        return _Opening(claim, [*details, *whole], "neutral")
    return _Opening(plain.claim, whole[1:], "neutral")


def _of_gates(view: View) -> _Opening:
    rows = gates.failures_first(view)
    judged = [gate for gate in rows if gate["status"] != "skipped"]
    if judged and judged[0]["status"] in BLOCKING:
        return _blocked(view, judged)
    models = list(dict.fromkeys(gate["model"] for gate in rows if gate["model"]))
    skipped = len(rows) - len(judged)
    details = [ngettext("{count} gate was skipped.", "{count} gates were skipped.", skipped)] * bool(skipped)
    holds = (
        _("both gates hold")
        if len(judged) == 2
        else ngettext("the gate holds", "all {count} gates hold", len(judged))
    )
    if skipped:
        holds = ngettext("{count} gate holds", "{count} gates hold", len(judged))
    if not judged:
        return _Opening(_("Passed, but no gate could be judged"), [*details, *_context(view)], "caution")
    found = _first(view, VOIDING) or _new_class_missed(view, models) or _first(view, _LOSSES, models)
    if found:
        said = statement(view, found)
        details = [*said.details, as_sentence(holds), *details, *_context(view)]
        return _Opening(_("Passed, but {finding}", finding=said.claim), details, "caution", found)
    if (plain := answers.answer(view)).is_bad:
        details = [as_sentence(holds), *details, *_context(view)]
        return _Opening(_("Passed, but {finding}", finding=plain.statement.claim), details, "caution")
    is_clear = not skipped and all(_is_unopposed(view, name) for name in models)
    return _Opening(
        _("Passed: {gates}", gates=holds), [*details, *_context(view)], "better" if is_clear else "neutral"
    )


def _context(view: View) -> list[str]:
    """The answer that the report would have led with, had there been no gates."""
    if _first(view, VOIDING):
        return []
    plain = answers.answer(view).statement
    if len(view.models) != 2:
        return [plain.opening]
    return list(answers.evidence(view, next(iter(view.against_baseline.values()))))


def _blocked(view: View, judged: list[GateRow]) -> _Opening:
    first = judged[0]
    own = [gate for gate in judged if first["model"] is None or gate["model"] in (first["model"], None)]
    model, reason = view.called(first["model"] or view.focus), gates.why_it_blocks(view, first)
    blocking = numbers.count(sum(gate["status"] in BLOCKING for gate in own))
    others = [*_other_models(view, judged), *_context(view)]
    slots = {"model": model, "blocking": blocking, "finding": reason}
    if found := _cause(view, own):
        said = statement(view, found)
        count = ngettext(
            "{model} is blocked by its gate: {finding}.",
            "{model} is blocked by {blocking} of {count} gates: {finding}.",
            len(own),
            **slots,
        )
        details = [*said.details, count, *_other_models(view, judged)]
        return _Opening(_("Blocked: {finding}", finding=said.claim), details, "blocked", found)
    # A gate without a limit stands for a notice that `fail_on` names.
    named = [
        each for each in view.results.notices if first["limit"] is None and each["code"] == first["name"]
    ]
    causes = [notices.sentence(view, each) for each in named[:1]]
    if named and first["name"] == "cases_removed":
        slots["finding"], causes = notices.cases_removed(view, named[0])
    count = ngettext(
        "{model} is blocked by its gate.",
        "{model} is blocked by {blocking} of {count} gates.",
        len(own),
        **slots,
    )
    is_one_of_many = len({gate["model"] for gate in judged} - {None}) > 1 and first["model"] is not None
    claim = (
        _("Blocked: for {model}, {finding}", **slots) if is_one_of_many else _("Blocked: {finding}", **slots)
    )
    return _Opening(claim, [*causes, count, *others], "blocked")


def _cause(view: View, own: list[GateRow]) -> Finding | None:
    """The finding behind a block, if one is: unusable answers, or a class, group or slice that fell."""
    model = own[0]["model"]
    of_quality = [
        gate
        for gate in own
        if gate["status"] in BLOCKING
        and gate["metric"] not in (None, CASES.key)
        and metric_of(gate["metric"]).direction
    ]
    if of_quality and (found := _first(view, VOIDING, [model])):
        return found
    failed = [gate for gate in of_quality if gate["status"] == "failed" and not (gate["by"] or gate["group"])]
    gated, found = {gate["class"] for gate in failed}, _first(view, _LOSSES, [model])
    if found is None:
        # A comparison leaves out the new cases, so only a floor can have failed for a new class.
        has_floor = any(gate["baseline"] is None and gate["class"] is None for gate in failed)
        return _new_class_missed(view, [model]) if has_floor else None
    if is_main_loss(found):
        return found if None in gated else None
    fallen = [
        each for each in view.findings if (each["code"], each["values"]["model"]) == ("class_worse", model)
    ]
    if view.is_binary or not fallen:
        return None
    if None in gated and _stands_alone(view, fallen):
        return fallen[0]
    return next((each for each in fallen if each["values"]["class"] in gated), None)


def _stands_alone(view: View, fallen: list[Finding]) -> bool:
    """Whether the first class fell twice as far as any other, and makes up a good part of the whole loss."""
    values, falls = fallen[0]["values"], [-each["values"]["difference"] for each in fallen]
    overall = view.comparison(view.against_baseline[values["model"]], "macro_sensitivity")
    whole_loss = -overall["difference"] * len(view.results.classes) if overall else 0
    return falls[0] >= 2 * max(falls[1:], default=0) and falls[0] >= whole_loss / 3


def _other_models(view: View, judged: list[GateRow]) -> Iterator[str]:
    first, *others = dict.fromkeys(gate["model"] for gate in judged)
    if blocked := [view.called(name) for name in others if name and name in view.blocked]:
        yield _("Also blocked: {models}.", models=some_of(blocked))
    if first and (cleared := [view.called(name) for name in others if name and name not in view.blocked]):
        yield _("Not blocked: {models}.", models=some_of(cleared))

"""The words of the verdict that opens page 1, the terminal's summary and the Markdown.

What it says is decided in `analysis/conclusion/`.
"""

from collections.abc import Iterator
from typing import NamedTuple

from cmreport.report.language import _, as_sentence, capitalised, ngettext
from cmreport.report.view import View
from cmreport.report.wording import answers, caveats, gates, notices, open_gaps
from cmreport.report.wording.findings import statement
from cmreport.report.wording.statement import Statement
from cmreport.results.conclusion import Tone
from cmreport.results.findings import VOIDING, Finding
from cmreport.results.rows import BLOCKING


class Verdict(NamedTuple):
    headline: str
    details: list[str]
    tone: Tone
    findings: list[Statement]
    """Those that the headline does not state, most important first."""


def verdict(view: View) -> Verdict:
    place = view.conclusion["finding"]
    stated = None if place is None else view.findings[place]
    claim, details = (_of_gates if view.results.gates else _without_gates)(view, stated)
    rest = [statement(view, each) for each in view.findings if each is not stated]
    rest += open_gaps.without_a_finding(view)
    return Verdict(capitalised(claim), details, view.conclusion["tone"], rest)


def _without_gates(view: View, found: Finding | None) -> Statement:
    plain = answers.answer(view)
    support = [*plain.details, *answers.commonest_answer(view)]
    if view.conclusion["lead"] == "no_group_differs":
        claim, details = open_gaps.of_groups(view)
        return Statement(claim, [*details, plain.opening, *support])
    if found is None:
        if view.conclusion["tone"] == "caution" and view.findings and len(view.models) > 1:
            support.append(_("Read the findings below before you choose."))
        return Statement(plain.claim, support)
    claim, details = statement(view, found)
    if view.conclusion["lead"] == "answer_but_finding":
        return Statement(_("{claim}, but {finding}", claim=plain.claim, finding=claim), [*details, *support])
    return Statement(claim, [*details, *_after(view, found, plain, support)])


def _after(view: View, found: Finding, plain: Statement, support: list[str]) -> list[str]:
    """What is left to say of the plain answer, once a finding has taken the headline."""
    models = len(view.models)
    if found["code"] == "labels_not_representative":
        return []
    if not view.conclusion["answer_stands"]:
        slots = view.slots(found["values"])
        warning = _("Until that is mended, comparisons with {model} mean nothing.", **slots)
        return [warning] if models > 1 else []
    if found["code"] == "no_better_than_trivial" or (found["code"] == "class_missed" and models > 1):
        return plain.details
    if found["code"] == "changed_over_time":
        return [_("Over the whole time, before and after together, {claim}.", claim=plain.claim)]
    if models == 1 or (found["code"] in VOIDING and view.primary.uses_scores):
        return [plain.opening, *support]
    return [plain.opening] if models > 2 or not view.task.has_truth else []


def _of_gates(view: View, found: Finding | None) -> Statement:
    lead, judged = view.conclusion["lead"], view.judged_gates
    if lead == "blocked":
        return _blocked(view, found)
    details = _context(view)
    holds = ngettext("the gate holds", "all {count} gates hold", len(judged))
    if len(judged) == 2:
        holds = _("both gates hold")
    if skipped := len(view.results.gates) - len(judged):
        holds = ngettext("{count} gate holds", "{count} gates hold", len(judged))
        details.insert(0, ngettext("{count} gate was skipped.", "{count} gates were skipped.", skipped))
    if lead == "unjudged":
        return Statement(_("Passed, but no gate could be judged"), details)
    if lead == "non_inferior":
        holds, details = gates.non_inferiority(view, judged), [*details, *caveats.unsettled(view)]
    gated = {gate["model"] for gate in judged}
    if lead == "passed" and len(view.models) > 1 and len(gated) == 1 and None not in gated:
        return Statement(_("Passed: {gates} for {model}", gates=holds, **view.slots(judged[0])), details)
    if lead in ("passed", "non_inferior"):
        return Statement(_("Passed: {gates}", gates=holds), details)
    claim, evidence = statement(view, found) if found else (answers.answer(view).claim, [])
    return Statement(_("Passed, but {finding}", finding=claim), [*evidence, as_sentence(holds), *details])


def _context(view: View) -> list[str]:
    """The answer that the report would have led with, had there been no gates."""
    if view.findings_of(*VOIDING):
        return []
    if len(view.models) != 2 or not view.task.has_truth:
        return [answers.answer(view).opening]
    return list(answers.evidence(view, next(iter(view.against_baseline.values()))))


def _blocked(view: View, found: Finding | None) -> Statement:
    own = view.gates_of_first_blocked
    first, blocking = own[0], sum(gate["status"] in BLOCKING for gate in own)
    slots = view.slots(first, blocking=blocking, finding=gates.why_it_blocks(view, first))
    if found:
        said = statement(view, found)
        count = ngettext(
            "{model} is blocked by its gate: {finding}.",
            "{model} is blocked by {blocking} of {count} gates: {finding}.",
            len(own),
            **slots,
        )
        details = [*said.details, count, *_other_models(view)]
        return Statement(_("Blocked: {finding}", finding=said.claim), details)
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
    counted = [count] if len(view.results.gates) > 1 else []
    details = [*causes, *counted, *_other_models(view), *_context(view)]
    if first["model"] is not None and len({gate["model"] for gate in view.judged_gates} - {None}) > 1:
        return Statement(_("Blocked: for {model}, {finding}", **slots), details)
    return Statement(_("Blocked: {finding}", **slots), details)


def _other_models(view: View) -> Iterator[str]:
    first, *others = dict.fromkeys(gate["model"] for gate in view.judged_gates)
    if blocked := [name for name in others if name and name in view.blocked]:
        yield _("Also blocked: {models}.", **view.slots(models=blocked))
    if first and (cleared := [name for name in others if name and name not in view.blocked]):
        yield _("Not blocked: {models}.", **view.slots(models=cleared))

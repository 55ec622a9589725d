"""summary.md, sized for a pull request's comment or a job's summary."""

import re
from collections.abc import Iterator

from cmreport.report.exhibits.case_lists import case_name
from cmreport.report.exhibits.limits import more_rows_note
from cmreport.report.formats.text import MOST_GATES, as_text, first_findings, headline_without_hints
from cmreport.report.language import ISOLATED, LEFT_TO_RIGHT, NAME, _, in_quotes, prose, separated
from cmreport.report.parts import Table
from cmreport.report.view import View
from cmreport.report.wording import facts, gates
from cmreport.report.wording.caveats import caveats
from cmreport.report.wording.verdict import verdict

_HARMLESS = re.compile(
    r"(?!.*www\.)(?!\d+[.)]( |$))[^\W_]([^\W_]|[ ,.%'’();/+=\u200c-]|(?<=[^\W_])_(?=[^\W_]))*(?<! )",
    re.IGNORECASE,
)
_MOST_CAVEATS, _MOST_BROKEN = 12, 5


def _literal(text: str) -> str:
    """Anything but plain words goes in a code span, where no host reads markup, links or mentions."""
    if _HARMLESS.fullmatch(text) or not text:
        return text
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}"


def _inline(text: str) -> str:
    pieces = ISOLATED.split(text)
    written = [re.sub(r"([<>*_\[\]\\`&])", r"\\\1", each) for each in pieces[::3]]
    for place, (mark, content) in enumerate(zip(pieces[1::3], pieces[2::3], strict=True)):
        shown = _inline(content) if mark == LEFT_TO_RIGHT else _literal(content)
        written[place] += in_quotes(shown) if mark == NAME and shown == content else shown
    return "".join(written)


def _table(table: Table) -> Iterator[str]:
    header, *rows = as_text(table, with_notes=True)
    lines = [[_inline(cell).replace("|", "\\|") for cell in row] for row in [header, *rows]]
    yield "\n".join(f"| {' | '.join(line)} |" for line in [lines[0], ["---"] * len(header), *lines[1:]])
    yield from map(_inline, table.notes)


def _list(points: list[str]) -> str:
    return "\n".join(f"- {_inline(each)}" for each in points)


def _broken_cases(view: View) -> list[str]:
    """Only with `examples`."""
    lines = []
    for each in [each for each in view.results.examples if each["reason"] == "broken"][:_MOST_BROKEN]:
        parts = [case_name(each, None), *(prose(text, 120) for text in each["columns"].values() if text)]
        if view.task.has_matrix:
            answer, truth = view.class_name(each["prediction"], 40), view.class_name(each["truth"], 40)
            parts.append(_("answered “{answer}”, but is “{truth}”", answer=answer, truth=truth))
        lines.append(
            separated([view.name(each["model"] or "", 45), *parts] if len(view.models) > 2 else parts)
        )
    return lines


def summary_markdown(view: View) -> str:
    view.sections = ()
    found, judged, warnings = verdict(view), view.gates_failures_first, caveats(view)
    blocks = [
        f"## {_inline(view.title)}",
        f"**{_inline(found.headline)}**",
        _inline(" ".join(found.details)),
    ]
    if found.findings:
        blocks += ["### " + _("Findings"), _list(first_findings(found))]
    if judged:
        table = gates.table(view, judged[:MOST_GATES])
        table.notes = more_rows_note(len(judged) - MOST_GATES)
        blocks += ["### " + _("Gates"), *_table(table)]
    blocks += ["### " + _("Headline metrics")]
    blocks += [block for each in headline_without_hints(view) for block in _table(each)]
    if broken := _broken_cases(view):
        blocks += ["### " + _("The first cases that broke"), _list(broken)]
    if warnings:
        points = [*warnings[:_MOST_CAVEATS], *more_rows_note(len(warnings) - _MOST_CAVEATS)]
        blocks += ["### " + _("Read before deciding"), _list(points)]
    return "\n\n".join(filter(None, [*blocks, _inline(separated(facts.facts(view)))])) + "\n"

"""The verdict, findings, gates and headline metrics as plain text, for the terminal and summary.md."""

from typing import NamedTuple

from cmreport.report.exhibits.headline import headline_tables
from cmreport.report.language import ngettext, plain, speaking
from cmreport.report.parts import Cell, Table
from cmreport.report.view import View
from cmreport.report.wording import gates
from cmreport.report.wording.verdict import Verdict, verdict
from cmreport.results import ResultsRecord

MOST_GATES, _MOST_ROWS, MOST_FINDINGS = 30, 12, 5


class TextSummary(NamedTuple):
    verdict: list[str]
    tables: list[list[list[str]]]
    """Each is a header and its rows."""


def as_text(table: Table, with_notes: bool) -> list[list[str]]:
    """The header and the rows as strings. Columns that hold plots are left out."""

    def text(cell: Cell) -> str:
        details = filter(None, [cell.aside if cell.order is None else "", cell.note if with_notes else ""])
        return " ".join([cell.text, *(f"({each})" for each in details)]).replace("\u00a0", " ")

    kept = [place for place, cell in enumerate(table.header) if cell.kind != "axis"]
    return [[text(row[place]) for place in kept] for row in [table.header, *table.rows]]


def headline_without_hints(view: View) -> list[Table]:
    tables = [table for table in headline_tables(view, _MOST_ROWS) if table.rows]
    for row in (row for table in tables for row in table.rows):
        row[0].note = ""
    return tables


def first_findings(found: Verdict) -> list[str]:
    more = len(found.findings) - MOST_FINDINGS
    pointer = ngettext(
        "{count} more finding is in results.json.", "{count} more findings are in results.json.", more
    )
    return [*(each.text for each in found.findings[:MOST_FINDINGS]), *([pointer] if more > 0 else [])]


def text_summary(results: ResultsRecord) -> TextSummary:
    with speaking(results.config.get("report", {}).get("language", "en")):
        view = View(results)
        found, judged = verdict(view), view.gates_failures_first[:MOST_GATES]
        tables = [as_text(gates.table(view, judged), True)] if judged else []
        tables += [as_text(each, len(each.header) <= 6) for each in headline_without_hints(view)]
        lines = [found.headline, *(f"  {each}" for each in found.details)]
        lines += [f"- {each}" for each in first_findings(found)]
        return TextSummary(
            list(map(plain, lines)), [[list(map(plain, row)) for row in table] for table in tables]
        )

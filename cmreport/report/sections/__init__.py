"""Each module makes the data for the template of the same name, or None when there is nothing to show."""

from collections.abc import Callable
from typing import Any, NamedTuple

from cmreport.report.sections import (
    calibration,
    comparison,
    curves,
    decision,
    examples,
    glossary,
    groups,
    history,
    matrices,
    metrics,
    provenance,
    slices,
    study,
)
from cmreport.report.view import View
from cmreport.stats.base import N_


class ReportSection(NamedTuple):
    title: str
    make: Callable[[View], dict[str, Any] | None]
    needs_matrix: bool = False

    def build(self, view: View) -> dict[str, Any] | None:
        return None if self.needs_matrix and not view.task.has_matrix else self.make(view)


SECTIONS = {
    "matrices": ReportSection(N_("Confusion matrices"), matrices.build, needs_matrix=True),
    "groups": ReportSection(N_("Groups"), groups.build),
    "slices": ReportSection(N_("Slices"), slices.build),
    "examples": ReportSection(N_("Examples"), examples.build),
    "history": ReportSection(N_("History"), history.build),
    "comparison": ReportSection(N_("Comparison"), comparison.build),
    "study": ReportSection(N_("Study design"), study.build),
    "decision": ReportSection(N_("Operating point"), decision.build, needs_matrix=True),
    "curves": ReportSection(N_("Curves"), curves.build),
    "calibration": ReportSection(N_("Calibration"), calibration.build),
    "metrics": ReportSection(N_("Metrics"), metrics.build),
    "glossary": ReportSection(N_("Glossary"), glossary.build),
    "provenance": ReportSection(N_("Provenance"), provenance.build),
}
"""All that follow the summary, in their usual order: findings first, and the long tables behind them."""

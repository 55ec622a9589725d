"""Each module makes the data for the template of the same name, or None when there is nothing to show."""

from collections.abc import Callable
from typing import Any, NamedTuple

from cmreport.report.sections import (
    calibration,
    comparison,
    curves,
    decision,
    glossary,
    groups,
    history,
    matrices,
    metrics,
    provenance,
)
from cmreport.report.view import View
from cmreport.stats.base import N_


class Section(NamedTuple):
    title: str
    build: Callable[[View], dict[str, Any] | None]


SECTIONS = {
    "matrices": Section(N_("Confusion matrices"), matrices.build),
    "groups": Section(N_("Groups"), groups.build),
    "history": Section(N_("History"), history.build),
    "comparison": Section(N_("Comparison"), comparison.build),
    "decision": Section(N_("Operating point"), decision.build),
    "curves": Section(N_("Curves"), curves.build),
    "calibration": Section(N_("Calibration"), calibration.build),
    "metrics": Section(N_("Metrics"), metrics.build),
    "glossary": Section(N_("Glossary"), glossary.build),
    "provenance": Section(N_("Provenance"), provenance.build),
}
"""All that follow the summary, in their usual order: findings first, and the long tables behind them."""

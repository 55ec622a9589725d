"""Slices as findings."""

from typing import Literal

from cmreport.analysis.findings.search import Candidate, Search
from cmreport.results.findings import finding
from cmreport.results.index import ResultsIndex


def weak_slice(index: ResultsIndex) -> Search:
    """A slice in which a model errs more often than elsewhere."""
    return _strongest(index, "weak_slice")


def slice_worse(index: ResultsIndex) -> Search:
    """A slice in which a model got worse."""
    return _strongest(index, "slice_worse") if index.results.pairs else Search([])


def _strongest(index: ResultsIndex, code: Literal["weak_slice", "slice_worse"]) -> Search:
    """Each model's strongest slice for each metric, unless its own scores expect the errors there.

    The p-value already allows for every slice tried.
    """
    if not index.results.config.get("slices"):
        return Search([])
    rows = [row for row in index.results.slices if (row["baseline"] is not None) == (code == "slice_worse")]
    rows = [row for row in rows if not row.get("expected")]
    rows.sort(key=lambda row: row["model"] != index.focus)
    return Search(
        [Candidate(finding(code, **row), row["p_adjusted"], (row["model"], row["metric"])) for row in rows],
        tests=1,
    )

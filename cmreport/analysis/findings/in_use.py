"""Findings about a model in use: whom it selects, which cases got a label, and when it changed."""

from itertools import product

import numpy as np

from cmreport.analysis.findings.search import Candidate, Ranged, Search, implied_cases
from cmreport.results.audit_rows import FOUR_FIFTHS
from cmreport.results.findings import finding
from cmreport.results.index import ResultsIndex
from cmreport.results.rows import MetricRow
from cmreport.stats.base import TOLERANCE
from cmreport.stats.uncertainty.fisher import fisher_p
from cmreport.stats.uncertainty.intervals import critical

_RARE = 0.02
"""Audits may leave out a category with a smaller share of the cases."""
_LEAST_SKEW_OF_LABELS = 1.05
"""Among millions of cases a trifling difference is more than chance, and biases nothing."""


def adverse_impact(index: ResultsIndex) -> Search:
    """In each protected grouping, the lowest impact ratio if it is under four fifths. It is no test."""
    found = []
    for model, by in product(index.current, index.groupings):
        rows = [
            row for row in index.results.impact_ratios if row["model"] == model and tuple(row["group"]) == by
        ]
        ranked = sorted((row for row in rows if row["ratio"] is not None), key=lambda row: row["rate"])
        if below := [row for row in ranked if (row["ratio"] or 0) < FOUR_FIFTHS - TOLERANCE]:
            lowest, highest = below[0], ranked[-1]
            values = {
                "reference": highest["group"],
                "reference_rate": highest["rate"],
                "reference_cases": highest["cases"],
                "is_reference_rare": highest["cases"] < _RARE * sum(row["cases"] for row in rows),
                "others": [row["group"] for row in below[1:]],
            }
            is_significant = lowest["high"] is not None and lowest["high"] < 1
            found.append(finding("adverse_impact", **lowest, **values, is_significant=is_significant))
    found.sort(key=lambda each: (len(each["values"]["group"]), each["values"]["ratio"]))
    return Search(list(map(Candidate, found)))


def labels_not_representative(index: ResultsIndex) -> Search:
    """Cases without a truth were dropped, and whether a case has one depends on the model's answer."""
    config, found, tests = index.results.config, [], 0
    if config.get("missing_truth") != "drop" or index.is_weighted or "strata" in config:
        return Search([])
    for model in index.current:
        rows = [row for row in index.results.label_coverage if row["model"] == model and row["group"] is None]
        if len(rows) < 2:
            continue
        labelled, cases = (np.array([row[key] for row in rows], float) for key in ("labelled", "cases"))
        rest = (labelled.sum() - labelled) / (cases.sum() - cases)
        p_values = fisher_p(labelled, cases, labelled.sum() - labelled, cases.sum() - cases)
        tests += len(rows)
        shares = labelled / cases
        is_skewed = np.maximum(shares, rest) > _LEAST_SKEW_OF_LABELS * np.minimum(shares, rest)
        skewed = np.flatnonzero(is_skewed)
        for place in sorted(skewed, key=lambda place: (p_values[place] > 1e-6, -shares[place])):
            values = {"share": float(shares[place]), "rest": float(rest[place])}
            made = finding("labels_not_representative", model=model, answer=rows[place]["answer"], **values)
            found.append(Candidate(made, float(p_values[place]), "labels"))
    return Search(found, tests)


def probability_too_low(index: ResultsIndex) -> Search:
    """In each grouping, the group whose positives most clearly exceed what its probabilities expect."""
    rows = [row for row in index.results.calibration_by_group if row["model"] == index.focus]
    found = [
        Candidate(finding("probability_too_low", **row), row["p_value"], tuple(row["group"]))
        for row in sorted(rows, key=lambda row: row["p_value"])
    ]
    return Search(found, len(rows))


def changed_over_time(index: ResultsIndex) -> Search:
    """For each rate, the cut between periods at which before and after differ most. Every cut is a test."""
    found, tests, rates = [], 0, index.task.rates_over_time(index.results.classes)
    for (by, periods), (key, label) in product(index.periods.items(), rates):
        stored = (index.metric(index.focus, key, label, each) for each in periods)
        rows = [row for row in stored if row and row["denominator"]]
        if len(rows) < 2:
            continue
        tests += len(rows) - 1
        cut, p_value = _clearest_cut(index, rows)
        counts = [
            [sum(row[part] or 0 for row in side) for part in ("numerator", "denominator")]
            for side in (rows[:cut], rows[cut:])
        ]
        before, after = (hits / cases for hits, cases in counts)
        rate = {"model": index.focus, "metric": key, "of_class": label, "column": by[0]}
        change = {"before": before, "after": after, "period": (rows[cut]["group"] or {})[by[0]]}
        found.append(Candidate(finding("changed_over_time", **rate, **change, counts=counts), p_value, by))
    return Search(sorted(found, key=lambda each: each.p_value), tests)


def _clearest_cut(index: ResultsIndex, rows: list[MetricRow]) -> tuple[int, float]:
    """The number of periods before it, and its two-sided p-value."""
    shares = np.array([(row["numerator"] or 0) / (row["denominator"] or 1) for row in rows])
    sizes = np.array([row["denominator"] for row in rows], float)
    if not index.has_independent_cases(index.focus):  # Each period then counts as its interval says.
        z = float(critical(index.results.level))
        ranges = [
            Ranged(row["value"] or 0, row["low"] or 0, 1 if row["high"] is None else row["high"])
            for row in rows
        ]
        sizes = np.minimum(sizes, [implied_cases(each, z) for each in ranges])
    cases, hits = np.cumsum(sizes)[:-1], np.cumsum(shares * sizes)[:-1]
    later_cases, later_hits = sizes.sum() - cases, shares @ sizes - hits
    clarity = np.abs(hits / cases - later_hits / later_cases) / np.sqrt(1 / cases + 1 / later_cases)
    best = int(clarity.argmax())
    counts = (np.round(each[[best]]) for each in (hits, cases, later_hits, later_cases))
    return best + 1, float(fisher_p(*counts)[0])

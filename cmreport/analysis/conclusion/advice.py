"""What the later sections conclude: faults of calibration, and which model suits which use."""

from collections.abc import Iterator

from cmreport.results.conclusion import STRICT_TARGET, CalibrationFault, Suited
from cmreport.results.index import ResultsIndex
from cmreport.stats.base import Counts

_LEAST_SKILL = 1.05
"""Sensitivity plus specificity. Flagging everything misses nothing, and is no use."""


def calibration_faults(index: ResultsIndex) -> dict[str, list[CalibrationFault]]:
    return {model: faults for model in index.models if (faults := list(_faults(index, model)))}


def _faults(index: ResultsIndex, model: str) -> Iterator[CalibrationFault]:
    slope, intercept = (index.metric(model, key) for key in ("calibration_slope", "calibration_intercept"))
    if slope and slope["value"] is not None and slope["value"] <= 0:
        yield "not_rising"
    elif slope and slope["high"] is not None and slope["high"] < 1:
        yield "too_extreme"
    elif slope and slope["low"] is not None and slope["low"] > 1:
        yield "too_moderate"
    if intercept and intercept["high"] is not None and intercept["high"] < 0:
        yield "too_high"
    elif intercept and intercept["low"] is not None and intercept["low"] > 0:
        yield "too_low"


def suited_models(index: ResultsIndex) -> list[Suited]:
    goals = (
        [("sensitivity", "specificity"), ("specificity", "sensitivity")] if index.task.has_positive else []
    )
    return [found for goal, other in goals if (found := _best_for(index, goal, other))]


def _best_for(index: ResultsIndex, goal: str, other: str) -> Suited | None:
    """The model that reaches the strict target and loses least of the other metric, or else the nearest.

    A model without scores is judged where it stands.
    """
    points = {
        each["model"]: index.counts_at(each)
        for each in index.results.operating_points
        if (each["rule"], each["target"]) == (goal, STRICT_TARGET)
    }
    fixed = {
        name: index.counts(name) for name in index.models if name not in points and index.metric(name, goal)
    }
    points, fixed = _skilful(points), _skilful(fixed)
    able = points | {name: counts for name, counts in fixed.items() if getattr(counts, goal) >= STRICT_TARGET}
    candidates, judged = (able, other) if able else (fixed, goal)
    values = {name: float(getattr(counts, judged)) for name, counts in candidates.items()}
    if not values or (not able and len(index.models) < 2):
        return None
    best = [name for name, value in values.items() if value == max(values.values())]
    return {
        "goal": goal,
        "models": best,
        "reaches_target": bool(able),
        "sensitivity": float(candidates[best[0]].sensitivity),
        "specificity": float(candidates[best[0]].specificity),
    }


def _skilful(models: dict[str, Counts]) -> dict[str, Counts]:
    return {name: each for name, each in models.items() if each.sensitivity + each.specificity > _LEAST_SKILL}

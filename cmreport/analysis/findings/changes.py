"""What got worse against the baseline, and verdicts that disagree."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from cmreport.analysis.findings.search import Candidate, Search
from cmreport.results.findings import finding
from cmreport.results.index import ResultsIndex
from cmreport.results.rows import Comparison, PairRow

_PARENT_METRICS = {"accuracy": "parent_accuracy", "macro_f1": "parent_macro_f1"}
_CURVE_SLACK = 0.02
"""ROC curves meet at both ends, where noise alone lets the lower one cross by about this much."""


def _pairs(index: ResultsIndex) -> list[PairRow]:
    return [index.against_baseline[name] for name in index.current if name in index.against_baseline]


def _tested(rows: Iterable[Comparison | None]) -> list[Comparison]:
    return [row for row in rows if row and row["p_value"] is not None]


def _loss(index: ResultsIndex, row: Comparison) -> float:
    return -row["difference"] * index.catalogue[row["metric"]].direction


def _losses(index: ResultsIndex, rows: list[Comparison]) -> Iterator[tuple[Comparison, float]]:
    """Rows that are called worse, each with its one-sided p-value: the focus's first, then by size."""
    worse = [row for row in rows if row["verdict"] == "worse"]
    for row in sorted(worse, key=lambda row: (row["model"] != index.focus, -_loss(index, row))):
        yield row, (row["p_value"] or 0) / 2


def _change(index: ResultsIndex, row: Comparison) -> dict[str, Any]:
    before, after = index.compared_values(row) or (None, None)
    keys = "model", "baseline", "metric", "difference", "low", "high"
    return {key: row[key] for key in keys} | {"before": before, "after": after}  # type: ignore[literal-required]


def class_worse(index: ResultsIndex) -> Search:
    """A class is found less often than by the baseline."""
    places = {place: label for label, place in index.recalls.items()}
    rows = _tested(index.comparison(pair, *place) for pair in _pairs(index) for place in places)
    found = []
    for row, p_value in _losses(index, rows):
        label = places[row["metric"], row["class"]]
        if not _f1_fell(index, row, label):
            continue
        mistake = index.commonest_mistake(row["model"], label, since=row["baseline"])
        values = {**_change(index, row), "class": label, **mistake}
        topic = row["model"] if _is_minor(index, row["model"]) else None
        found.append(Candidate(finding("class_worse", **values), p_value, topic))
    return Search(found, len(rows))


def _f1_fell(index: ResultsIndex, row: Comparison, label: str) -> bool:
    """If not, the baseline found more of the class only by giving that answer to other cases too."""
    if label == index.results.positive or index.task.has_classes:
        change = index.comparison(row, "f1", row["class"])
        return change is None or change["difference"] < 0
    before, after = (index.counts(row[side]) for side in ("baseline", "model"))
    return bool(
        after.tn / (after.negatives + after.predicted_negatives)
        < before.tn / (before.negatives + before.predicted_negatives)
    )


def _is_minor(index: ResultsIndex, model: str) -> bool:
    """A model that is neither the focus nor blocked gets only one finding of a fallen class."""
    return model != index.focus and model not in index.blocked


def group_worse(index: ResultsIndex) -> Search:
    """A loss in one group that the overall result hides."""
    keys = dict.fromkeys(
        [index.primary.key, *(key for key, label in index.recalls.values() if label is None)]
    )
    groups = [group for each in index.groupings.values() for group in each]
    rows = _tested(
        index.comparison(pair, key, None, group) for pair in _pairs(index) for key in keys for group in groups
    )
    found = []
    for row, p_value in _losses(index, rows):
        overall = index.comparison(row, row["metric"])
        if overall and overall["verdict"] != "worse":
            values = _change(index, row) | {"group": row["group"]}
            topic = row["model"], tuple(row["group"] or ())
            found.append(Candidate(finding("group_worse", **values), p_value, topic))
    return Search(found, len(rows))


def _verdicts(index: ResultsIndex, pair: PairRow, keys: Iterable[str]) -> dict[str, list[str]]:
    rows = _tested(index.comparison(pair, key) for key in keys)
    return {side: [row["metric"] for row in rows if row["verdict"] == side] for side in ("better", "worse")}


def parents_disagree(index: ResultsIndex) -> Search:
    """The verdict reverses when each class is replaced by its parent."""
    found = []
    for pair in _pairs(index):
        for keys in _PARENT_METRICS.items():
            if all((sides := _verdicts(index, pair, keys)).values()):
                values = finding("parents_disagree", model=pair["model"], baseline=pair["baseline"], **sides)
                found.append(Candidate(values, topic=pair["model"]))
    return Search(found)


def verdicts_conflict(index: ResultsIndex) -> Search:
    """The headline metrics call a model both better and worse than the baseline."""
    keys = [each.key for each in index.headline if not each.is_of_values]
    keys, found = [key for key in keys if key not in _PARENT_METRICS.values()], []
    for pair in _pairs(index):
        if all((sides := _verdicts(index, pair, keys)).values()):
            values = {"model": pair["model"], "baseline": pair["baseline"], **sides}
            found.append(Candidate(finding("verdicts_conflict", **values, **_better_ranker(index, pair))))
    return Search(found)


def _better_ranker(index: ResultsIndex, pair: PairRow) -> dict[str, Any]:
    """The model whose ROC curve lies above the other's throughout: the conflict is then of thresholds."""
    row = index.comparison(pair, "auc")
    if not (index.task.has_positive and row) or row["verdict"] not in ("better", "worse"):
        return {}
    names = [pair["model"], pair["baseline"]]
    if row["verdict"] == "worse":
        names.reverse()
    upper, lower = (index.curve(name, "roc") for name in names)
    if not (upper and lower) or index.is_partly_shared(pair):
        return {}
    reached = np.interp(np.add(lower["x"], _CURVE_SLACK), upper["x"], upper["y"])
    if (reached + _CURVE_SLACK < lower["y"]).any():
        return {}
    flagged = [index.value(name, "selection_rate") or 0 for name in names]
    return {"better_ranker": names[0], "other_threshold": "stricter" if flagged[1] < flagged[0] else "looser"}

"""What a Hugging Face pipeline returns: `{label, score}`, a list of those, or `labels` and `scores`."""

import re

import numpy as np
import pyarrow as pa

from cmreport.init.class_columns import highest
from cmreport.init.columns import ColumnHead
from cmreport.init.heads import KnownLayout, TableHead

_MAKER = "a Hugging Face pipeline"


def recognise(table: TableHead) -> KnownLayout | None:
    names = {each.name for each in table.columns}
    if {"sequence", "labels.0", "scores.0"} <= names:  # Zero-shot, with the best label first.
        others = [
            each for each in table.columns if not each.name.startswith(("sequence", "labels", "scores"))
        ]
        return KnownLayout(_MAKER, truths=others, prediction=table.column("labels.0"))
    for first in table.matching(r".+\.0\.label"):
        if f"{(parent := first.name.removesuffix('.0.label'))}.0.score" in names:
            return _listed(table, parent)
    label, score = table.column("label"), table.column("score")
    # `label` is the prediction, and not a truth beside a score, if the score is always the best class's.
    is_bare = label and score and len(names) == 2 and table.reader.has_lists and not label.is_numeric
    if (
        label
        and score
        and is_bare
        and score.is_probability
        and np.nanmin(score.numbers) >= 1 / max(label.distinct, 2)
    ):
        return KnownLayout(_MAKER, truths=[], prediction=label)
    return None


def _listed(table: TableHead, parent: str) -> KnownLayout:
    labels, scores = (table.matching(rf"{re.escape(parent)}\.\d+\.{key}") for key in ("label", "score"))
    others = [each for each in table.columns if not f"{each.name}.".startswith(f"{parent}.")]
    best = highest(scores)
    if not best.any():
        return KnownLayout(_MAKER, truths=others, prediction=labels[0])
    # Every class is listed in one order, and not the best first.
    winners = ColumnHead(parent, pa.array([labels[place].ids[row].as_py() for row, place in enumerate(best)]))
    return KnownLayout(_MAKER, truths=others, prediction=winners, listed_scores=parent)

"""What a Hugging Face pipeline returns: `{label, score}`, a list of those, or `labels` and `scores`."""

import re

import numpy as np
import pyarrow as pa

from cmreport.init.class_columns import highest
from cmreport.init.columns import ColumnHead
from cmreport.init.heads import TableHead, reached
from cmreport.init.roles import ToolLayout
from cmreport.inputs.columns.nested import is_ranking

_MAKER = "a Hugging Face pipeline, or a like service,"


def recognise(table: TableHead) -> ToolLayout | None:
    for ranked in table.matching(r"(.+\.)?labels"):  # Zero-shot, with the best label first.
        own = [ranked.name.removesuffix("labels") + key for key in ("labels", "scores", "sequence")]
        if (scores := table.column(own[1])) and all(map(is_ranking, ranked.first_texts, scores.first_texts)):
            others = [each for each in table.columns if not each.name.startswith(tuple(own))]
            return ToolLayout(_MAKER, others, reached(ranked, "0"), listed_scores=scores.name)
    for first in table.matching(r"(?i).+\.0\.(label|class|name)"):  # Other services list theirs likewise.
        parent, _, key = first.name.rpartition(".0.")
        if table.column(f"{parent}.0.score"):
            return _listed(table, parent, key)
    label, score = table.column("label"), table.column("score")
    # `label` is the prediction, and not a truth beside a score, if the score is always the best class's.
    is_bare = len(table.columns) == 2 and table.reader.has_lists and label and not label.is_numeric
    if is_bare and label and score and (score.numbers >= 1 / max(label.distinct, 2)).all():
        return ToolLayout(_MAKER, truths=[], prediction=label)
    return None


def _listed(table: TableHead, parent: str, label_key: str) -> ToolLayout:
    labels, scores = (table.matching(rf"(?i){re.escape(parent)}\.\d+\.{key}") for key in (label_key, "score"))
    others = [each for each in table.columns if not f"{each.name}.".startswith(f"{parent}.")]
    others = [each for each in others if each.has_labels_of(labels[0]) or each.says("truth", "label")]
    best = highest(scores)
    classes = {label for each in labels for label in each.labels}
    total = sum(each.numbers for each in scores)
    is_whole = len(classes) == len(labels) > 1 and np.allclose(total, 1, atol=1e-3)
    if not (best.any() or is_whole):  # Only the best few.
        return ToolLayout(_MAKER, truths=others, prediction=labels[0])
    winners = ColumnHead(parent, pa.array([labels[place].ids[row].as_py() for row, place in enumerate(best)]))
    return ToolLayout(_MAKER, truths=others, prediction=winners, listed_scores=parent)

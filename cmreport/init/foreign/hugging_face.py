"""What a Hugging Face pipeline returns: `{label, score}`, a list of those, or `labels` and `scores`."""

import re

import numpy as np
import pyarrow as pa

from cmreport.init.class_columns import highest
from cmreport.init.columns import ColumnHead
from cmreport.init.heads import TableHead, reached
from cmreport.init.roles import ToolLayout
from cmreport.inputs.columns.nested import is_ranking

_MAKER = "a Hugging Face pipeline"


def recognise(table: TableHead) -> ToolLayout | None:
    names = {each.name for each in table.columns}
    for ranked in table.matching(r"(.+\.)?labels"):  # Zero-shot, with the best label first.
        own = [ranked.name.removesuffix("labels") + key for key in ("labels", "scores", "sequence")]
        if (scores := table.column(own[1])) and all(map(is_ranking, ranked.first_texts, scores.first_texts)):
            others = [each for each in table.columns if not each.name.startswith(tuple(own))]
            return ToolLayout(_MAKER, others, reached(ranked, "0"), listed_scores=scores.name)
    for first in table.matching(r".+\.0\.label"):
        if f"{(parent := first.name.removesuffix('.0.label'))}.0.score" in names:
            return _listed(table, parent)
    for first in table.matching(r"(?i).+\.0\.(name|class|label)"):  # Other services rank theirs likewise.
        parent = first.name.rpartition(".0.")[0]
        if (ranks := table.matching(rf"(?i){re.escape(parent)}\.\d+\.score")) and not highest(ranks).any():
            others = [each for each in table.columns if not each.name.startswith(parent)]
            return ToolLayout(
                "a service that ranks the classes", list(filter(first.has_labels_of, others)), first
            )
    label, score = table.column("label"), table.column("score")
    # `label` is the prediction, and not a truth beside a score, if the score is always the best class's.
    is_bare = len(names) == 2 and table.reader.has_lists and label and not label.is_numeric
    if is_bare and label and score and (score.numbers >= 1 / max(label.distinct, 2)).all():
        return ToolLayout(_MAKER, truths=[], prediction=label)
    return None


def _listed(table: TableHead, parent: str) -> ToolLayout:
    labels, scores = (table.matching(rf"{re.escape(parent)}\.\d+\.{key}") for key in ("label", "score"))
    others = [each for each in table.columns if not f"{each.name}.".startswith(f"{parent}.")]
    best = highest(scores)
    classes = {label for each in labels for label in each.labels}
    total = sum(each.numbers for each in scores)
    is_whole = len(classes) == len(labels) > 1 and np.allclose(total, 1, atol=1e-3)
    if not (best.any() or is_whole):  # Only the best few.
        return ToolLayout(_MAKER, truths=others, prediction=labels[0])
    winners = ColumnHead(parent, pa.array([labels[place].ids[row].as_py() for row, place in enumerate(best)]))
    return ToolLayout(_MAKER, truths=others, prediction=winners, listed_scores=parent)

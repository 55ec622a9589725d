"""Each model's confusion matrix."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cmreport.report import numbers
from cmreport.report.exhibits import class_structure, many_classes, matrix
from cmreport.report.exhibits.case_lists import lists_of
from cmreport.report.exhibits.cells import count_cell
from cmreport.report.exhibits.limits import MOST_MODELS, classes_to_list, more_models_note
from cmreport.report.language import _
from cmreport.report.parts import Cell, Table, chunks
from cmreport.report.view import View
from cmreport.report.wording.caveats import weights_note

_MOST_TABLE_CELLS = 2000
_MOST_MODELS_SIDE_BY_SIDE = 4
_TRUTH_AND_ANSWER = {"tp": ("1", "1"), "fn": ("1", "0"), "fp": ("0", "1"), "tn": ("0", "0")}


def build(view: View) -> dict[str, Any] | None:
    models, classes = view.leading(MOST_MODELS), len(view.results.classes)
    parts: dict[str, Any] = {"matrices": [], "picture": None, "tables": []}
    if view.task.has_labels:
        parts["tables"] = [_label_table(view, run, len(models)) for run in chunks(models, 2)]
    elif classes <= matrix.MOST_TABLE_CLASSES and classes**2 * len(models) <= _MOST_TABLE_CELLS:
        unseen = [name for name in models if not (view.is_brief and name in view.page_one.matrices)]
        parts["matrices"] = [matrix.confusion_matrix(view, name) for name in unseen]
        if not all(each.across for each in parts["matrices"]):
            parts |= _as_pictures(view, models)
    else:
        parts |= _as_pictures(view, models)
    parts |= {"offsets": class_structure.offsets(view), "parents": class_structure.by_parent(view)}
    if not any(parts.values()):
        return None
    return parts | {
        "shading": matrix.shading_note(view),
        "has_blocks": matrix.has_blocks(view),
        "is_ordered": matrix.is_ordered(view),
        "notes": more_models_note(len(view.models) - len(models))
        + ([weights_note()] if view.is_weighted else []),
    }


def _as_pictures(view: View, models: Sequence[str]) -> dict[str, Any]:
    few = view.leading(_MOST_MODELS_SIDE_BY_SIDE)
    order = many_classes.picture_order(view, few)
    others = [] if view.is_brief else [name for name in models if name != view.focus]
    weakest, commonest = view.room(brief=10, paper=25, screen=50), view.room(brief=8, paper=15, screen=50)
    return {
        "matrices": [],
        "picture": many_classes.named_picture(view, view.focus, order),
        "lookup": many_classes.lookup_data(view, models, order) if view.on_screen else None,
        "rasters": [many_classes.matrix_picture(view, name, order) for name in others],
        "by_class": many_classes.class_confusions(view, view.focus, weakest),
        "confusions": matrix.commonest_confusions(view, few, commonest),
    }


def _label_table(view: View, models: Sequence[str], all_models: int) -> Table:
    """A label's 2×2 matrix as a row."""

    def cell(model: str, label: str, name: str) -> Cell:
        counts, (truth, answer) = view.counts(model, label), _TRUTH_AND_ANSWER[name]
        count, total = getattr(counts, name), counts.positives if truth == "1" else counts.negatives
        share = numbers.percent(count / total) if total else ""
        if not count:
            return replace(count_cell(count), note=share)
        shade = "right-1" if truth == answer else "wrong-1"
        opens = lists_of(view).of_cell(model, truth, answer, label)
        return replace(count_cell(count), note=share, kind=shade, opens=opens)

    labels, notes = classes_to_list(view, models, tables=-(-all_models // 2))
    table = Table(notes=notes, sortable=True)
    table.add_words(_("Label"), 26, map(view.class_name, labels))
    for model in models:
        for name, title in {"tp": _("TP"), "fn": _("FN"), "fp": _("FP"), "tn": _("TN")}.items():
            table.add(view.heading_for(model, title), 10, (cell(model, label, name) for label in labels))
    return table

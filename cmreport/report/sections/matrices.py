"""Each model's confusion matrix."""

from collections.abc import Sequence
from typing import Any

from cmreport.report import numbers
from cmreport.report.exhibits import case_lists, class_structure, many_classes, matrix
from cmreport.report.exhibits.limits import MOST_MODELS, classes_to_list, more_models_note
from cmreport.report.language import _
from cmreport.report.parts import Cell, Table, chunks, words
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
    weakest, commonest = (50, 50) if view.on_screen else (10, 8) if view.is_brief else (25, 15)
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
    cells = {"tp": _("TP"), "fn": _("FN"), "fp": _("FP"), "tn": _("TN")}
    header = [
        Cell(name, note=view.name(model, 24), look=view.looks[model])
        for model in models
        for name in cells.values()
    ]
    table = Table([words(_("Label")), *header], [26, *[10] * len(header)], sortable=True)
    labels, table.notes = classes_to_list(view, models, tables=-(-all_models // 2))
    for label in labels:
        row = [words(view.class_name(label))]
        for model in models:
            counts = view.counts(model, label)
            for cell in cells:
                count, total = (
                    getattr(counts, cell),
                    counts.positives if cell in ("tp", "fn") else counts.negatives,
                )
                shade = "" if not count else "right-1" if cell in ("tp", "tn") else "wrong-1"
                note = numbers.percent(count / total) if total else ""
                opens = case_lists.of_cell(view, model, *_TRUTH_AND_ANSWER[cell], label) if count else ""
                row.append(Cell(numbers.count(count), note=note, kind=shade, order=count, opens=opens))
        table.rows.append(row)
    return table

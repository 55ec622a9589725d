"""Each model's confusion matrix."""

from collections.abc import Sequence
from typing import Any

from cmreport.report import matrix, numbers
from cmreport.report.language import _
from cmreport.report.parts import Cell, Table, chunks, words
from cmreport.report.room import MOST_MODELS, left_out_note, rows_for
from cmreport.report.view import View
from cmreport.report.wording.findings import weights_note

_MOST_TABLE_CELLS = 2000


def build(view: View) -> dict[str, Any]:
    models, classes = view.leading(MOST_MODELS), len(view.results.classes)
    parts: dict[str, Any] = {"matrices": [], "rasters": [], "tables": [], "confusions": None}
    if view.results.task == "multilabel":
        parts["tables"] = [_label_table(view, run, len(models)) for run in chunks(models, 2)]
    elif classes <= matrix.MOST_TABLE_CLASSES and classes**2 * len(models) <= _MOST_TABLE_CELLS:
        matrices = [matrix.confusion_matrix(view, name) for name in models]
        parts["matrices"] = matrices if all(each.across for each in matrices) else []
    if not (parts["tables"] or parts["matrices"]):
        parts["rasters"] = [matrix.matrix_raster(view, name) for name in models]
        parts["confusions"] = matrix.commonest_confusions(
            view, view.leading(4), 100 if view.on_screen else 15
        )
    return parts | {
        "notes": left_out_note(len(view.models) - len(models)) + [weights_note()] * view.is_weighted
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
    labels, table.notes = rows_for(view, models, tables=-(-all_models // 2))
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
                row.append(Cell(numbers.count(count), note=note, kind=shade, order=count))
        table.rows.append(row)
    return table

"""An OpenML run's predictions. Its `correct` is the true class, and no grade."""

from cmreport.init.heads import TableHead
from cmreport.init.roles import ToolLayout


def recognise(table: TableHead) -> ToolLayout | None:
    ids, prediction = table.column("row_id"), table.column("prediction")
    truth = table.column("correct", "truth")
    if not (ids and prediction and truth and prediction.folded_labels & truth.folded_labels):
        return None
    if truth.is_flag and table.column("label", "target", "actual", "y_true"):  # Here it is a grade after all.
        return None
    return ToolLayout("OpenML", truths=[truth], prediction=prediction, id=ids)

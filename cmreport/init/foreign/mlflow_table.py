"""The table that `mlflow.evaluate` logs: the inputs, the targets, `outputs`, and a column for each metric."""

from cmreport.init.heads import TableHead
from cmreport.init.roles import ToolLayout


def recognise(table: TableHead) -> ToolLayout | None:
    outputs = table.column("outputs")
    is_logged = table.file.stem == "eval_results_table" or table.matching(r".+/score")
    if not (outputs and outputs.labels and is_logged):
        return None
    # The targets keep the name that the caller gave them.
    return ToolLayout("MLflow", prediction=outputs, grade=table.column("exact_match/v1/score"))

"""The table that `mlflow.evaluate` logs: the inputs, the targets, `outputs`, and a column for each metric."""

from cmreport.init.heads import KnownLayout, TableHead


def recognise(table: TableHead) -> KnownLayout | None:
    outputs = table.column("outputs")
    if not (
        outputs
        and outputs.labels
        and (table.file.stem == "eval_results_table" or table.matching(r".+/score"))
    ):
        return None
    # The targets keep the name that the caller gave them.
    return KnownLayout("MLflow", prediction=outputs, grade=table.column("exact_match/v1/score"))

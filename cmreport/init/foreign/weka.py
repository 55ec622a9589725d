"""Weka's predictions as CSV. A label follows its number, as in `2:versicolor`."""

from cmreport.init.heads import KnownLayout, TableHead


def recognise(table: TableHead) -> KnownLayout | None:
    actual, predicted = table.column("actual"), table.column("predicted")
    if not (table.column("inst#") and actual and predicted):
        return None
    # `prediction` is the probability of the predicted class, and `inst#` starts again in each fold.
    is_numbered = all(":" in label for label in actual.labels)
    return KnownLayout(
        "Weka", truths=[actual], prediction=predicted, label_pattern=r"^\d+:(.+)" * is_numbered
    )

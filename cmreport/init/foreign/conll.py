"""Tokens as the CoNLL scorer takes them: no header, and the true tag and the predicted tag come last."""

from cmreport.init.heads import KnownLayout, TableHead


def recognise(table: TableHead) -> KnownLayout | None:
    if table.reader.has_header or len(table.columns) < 3:
        return None
    truth, prediction = table.columns[-2:]
    tags = truth.labels.keys() | prediction.labels.keys()
    if not ("O" in truth.labels and "O" in prediction.labels) and not any(
        tag.startswith("B-") for tag in tags
    ):
        return None
    doubt = "The last column is the prediction. Each token is a case, so F1 is not that of whole entities."
    return KnownLayout("a tagger for CoNLL's scorer", truths=[truth], prediction=prediction, doubt=doubt)

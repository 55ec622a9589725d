"""`rasa test nlu`, which writes intent_successes.json and intent_errors.json."""

from cmreport.init.heads import KnownLayout, TableHead


def recognise(table: TableHead) -> KnownLayout | None:
    intent, predicted = table.column("intent"), table.column("intent_prediction.name")
    if not (intent and predicted):
        return None
    is_right = intent.cells == predicted.cells
    doubt = (
        "Give `init` both intent_successes.json and intent_errors.json."
        if is_right.all() or not is_right.any()
        else ""
    )
    return KnownLayout("Rasa", truths=[intent], prediction=predicted, doubt=doubt)

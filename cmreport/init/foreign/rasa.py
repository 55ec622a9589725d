"""`rasa test nlu`, which writes intent_successes.json and intent_errors.json."""

from cmreport.init.heads import TableHead
from cmreport.init.roles import ToolLayout


def recognise(table: TableHead) -> ToolLayout | None:
    intent, predicted = table.column("intent"), table.column("intent_prediction.name")
    if not (intent and predicted):
        return None
    is_one_sided = len(set(intent.cells == predicted.cells)) == 1
    doubt = "Give both intent_successes.json and intent_errors.json." if is_one_sided else ""
    return ToolLayout("Rasa", truths=[intent], prediction=predicted, doubt=doubt)

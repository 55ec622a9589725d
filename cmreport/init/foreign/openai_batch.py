"""The output of OpenAI's Batch API. It has no truth, and only `custom_id` ties a row to its case."""

from cmreport.init.heads import KnownLayout, TableHead


def recognise(table: TableHead) -> KnownLayout | None:
    ids = table.column("custom_id")
    # Chat completions, completions and responses.
    texts = table.matching(
        r"response\.body\.(choices\.0\.(message\.content|text)|output\.\d+\.content\.0\.text)"
    )
    return (
        KnownLayout("OpenAI's Batch API", truths=[], prediction=texts[0], id=ids) if ids and texts else None
    )

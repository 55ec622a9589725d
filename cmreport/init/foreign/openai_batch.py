"""The output of OpenAI's Batch API. It has no truth, and only `custom_id` ties a row to its case."""

from cmreport.init.heads import TableHead, reached
from cmreport.init.roles import ToolLayout


def recognise(table: TableHead) -> ToolLayout | None:
    ids = table.column("custom_id")
    text = table.column("response.body.choices.0.message.content", "response.body.choices.0.text")
    if not text and (items := table.column("response.body.output")):
        # In the Responses API, reasoning and calls of tools may come before the message.
        text = reached(items, "message.content.output_text.text")
    if not (ids and text):
        return None
    status = table.column("response.status_code")
    return ToolLayout(
        "OpenAI's Batch API",
        [],
        text,
        id=ids,
        status=status,
        answered=["200"],
        name=table.first_text("response.body.model"),
        measures=["response.body.usage.total_tokens"],
        own_fields="",
    )

"""Inspect's logs: the `samples` of a JSON log, or an `.eval` archive."""

from cmreport.errors import listed
from cmreport.init.heads import TableHead
from cmreport.init.roles import ToolLayout
from cmreport.inputs.formats.tool_logs import COMPLETED, LOGGED_MODEL, SAMPLE_STATUS


def recognise(table: TableHead) -> ToolLayout | None:
    ids, target = table.column("id"), table.column("target")
    grades = table.matching(r"scores\.[^.]+\.value")
    reply = table.column("output.completion", "output.choices.0.message.content")
    if not (ids and target and (grades or (reply and table.column("epoch")))):
        return None
    # What the first scorer took from the reply, unless the log was never scored.
    answer = table.column(grades[0].name.removesuffix("value") + "answer") if grades else None
    return ToolLayout(
        "Inspect",
        truths=[target],
        prediction=answer if answer and answer.first_texts else reply,
        id=ids,
        grade=grades[0] if grades else None,
        status=table.column(SAMPLE_STATUS),
        answered=[COMPLETED],
        resampled=table.column("epoch"),
        doubt=f"The first of the scorers {listed(each.name for each in grades)}." if grades[1:] else "",
        name=table.first_text(LOGGED_MODEL),
        measures=("total_time", "output.usage.total_tokens", "output.usage.total_cost"),
        own_fields=r"input|metadata\.[^.]+",
    )

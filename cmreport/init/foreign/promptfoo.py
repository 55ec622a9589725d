"""promptfoo's JSON output: a row for each test and each prompt of each provider."""

from cmreport.init.heads import TableHead
from cmreport.init.roles import ToolLayout
from cmreport.inputs.formats.tool_logs import TEST_CASE


def recognise(table: TableHead) -> ToolLayout | None:
    tests, prompts, output = (table.column(name) for name in ("testIdx", "promptIdx", "response.output"))
    if not (tests and prompts and output):
        return None
    cases = table.column(TEST_CASE)
    return ToolLayout(
        "promptfoo",
        # It has no truth of its own: the expected label is a variable, or an assertion's value.
        truths=[*table.matching(r"vars\.[^.]+"), *table.matching(r"testCase\.assert\.\d+\.value")],
        prediction=output,
        id=cases if cases and cases.distinct < tests.distinct else tests,
        grade=table.column("success"),
        status=table.column("failureReason"),
        answered=("0", "1"),  # Passed, or failed an assertion. 2 is an error.
        models=prompts,
        model_names=table.matching(r"provider\.id|prompt\.label"),
        name=table.first_text("provider.id"),
        measures=("latencyMs", "tokenUsage.total", "cost"),
        own_fields=r"vars\.[^.]+",
    )

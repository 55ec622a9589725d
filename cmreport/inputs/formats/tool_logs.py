"""What other tools' JSON says outside its rows, or not at all, and which a plain reading would get wrong.

Such a fact becomes one more field of each record, so that `where` or `id` can name it.
"""

import hashlib
import json
import re
from collections import Counter
from math import gcd
from typing import Any

from cmreport.errors import FaultCode, listed, quoted
from cmreport.inputs.formats.base import MixedRows

SAMPLE_STATUS, TEST_CASE, LOGGED_TABLE = "sample_status", "test_case", "logged_table"
SUBJECT, SUBJECT_CASE, LOGGED_MODEL = "subject", "subject_case", "logged_model"
COMPLETED = "completed"
HARNESS_FILE = re.compile(r"(?:^|[/\\])samples_(?P<task>[^/\\]+)_(?P<time>\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl")
"""How lm-evaluation-harness names a task's samples."""


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def is_inspect_document(document: Any) -> bool:
    return "status" in _mapping(document) and "task" in _mapping(document.get("eval"))


def check_inspect_header(name: str, header: dict[str, Any]) -> str:
    """Refuse a run that did not finish. Returns why the log's own score may differ from ours, or nothing."""
    if (status := header.get("status")) != "success":
        raise FaultCode.UNREADABLE_FILE.error(
            f"{name} has the status {quoted(status)}, so it lacks some samples. "
            "Let it finish, or run `inspect eval-retry`."
        )
    config = _mapping(_mapping(header.get("eval")).get("config"))
    reducers = [each for each in config.get("epochs_reducer") or () if each != "mean"]
    if not reducers or config.get("epochs") == "1":
        return ""
    return f"The log's own score combines epochs by {listed(reducers)}, and this one by their mean."


def _mark_subject(records: list[Any], subject: Any, id_field: str) -> None:
    """Each task numbers its cases anew, so in several tasks' files a case is known only by both."""
    for each in records if subject else ():
        each.setdefault(SUBJECT, subject)
        each[SUBJECT_CASE] = f"{subject}/{each.get(id_field)}"


def mark_harness_samples(records: list[Any], file_name: str) -> None:
    if "doc_id" in records[0] and (named := HARNESS_FILE.search(file_name)):
        _mark_subject(records, named["task"], "doc_id")


def mark_inspect_samples(samples: list[Any], header: dict[str, Any]) -> MixedRows | None:
    run = _mapping(header.get("eval"))
    _mark_subject(samples, run.get("task"), "id")
    for each in samples:
        each[LOGGED_MODEL] = run.get("model")
        each[SAMPLE_STATUS] = (
            "invalidated" if each.get("invalidation") else "failed" if each.get("error") else COMPLETED
        )
    if not (invalidated := sum(each[SAMPLE_STATUS] == "invalidated" for each in samples)):
        return None
    return MixedRows(
        f"{invalidated:,} of its {len(samples):,} samples are invalidated. Run `inspect eval-retry`, "
        f"or leave them out with `where: {{{SAMPLE_STATUS}: {COMPLETED}}}`.",
        SAMPLE_STATUS,
    )


def mark_promptfoo_tests(records: list[Any]) -> MixedRows | None:
    """`--repeat` gives each repeat a new `testIdx`, so a test is known only by what it holds."""
    if not records or not {"testIdx", "promptIdx"} <= records[0].keys():
        return None
    for each in records:
        test = {"vars": each.get("vars", each.get("testIdx"))} | _mapping(each.get("testCase"))
        # The letter keeps a digest such as 12e4 from being taken for a number.
        each[TEST_CASE] = "t" + hashlib.sha256(json.dumps(test, sort_keys=True).encode()).hexdigest()[:16]
    numbers = Counter(test for test, _ in {(each[TEST_CASE], str(each.get("testIdx"))) for each in records})
    if 2 * sum(count > 1 for count in numbers.values()) <= len(numbers):
        return None
    return MixedRows(
        "its tests were repeated, and promptfoo numbers each repeat as a new test. "
        f"Set `id: {TEST_CASE}`, so that they do not count as new cases.",
        TEST_CASE,
        row_ids=(None, "id", "testidx"),
    )


def failure_column(records: list[Any]) -> str | None:
    """The column that marks the requests that failed, if any did. In promptfoo, 2 is an error."""
    for column, failed in ((SAMPLE_STATUS, "failed"), ("failureReason", "2")):
        if records and column in records[0] and any(each.get(column) == failed for each in records):
            return column
    return None


def mark_appended_tables(records: list[Any]) -> MixedRows | None:
    """MLflow appends a table to an earlier one of the same name, and leaves no trace of the seam."""
    tables = _times_over(records)
    if tables == 1 or LOGGED_TABLE in records[0]:
        return None
    for place, each in enumerate(records):
        each[LOGGED_TABLE] = str(place * tables // len(records) + 1)
    return MixedRows(
        f"it holds the same cases {tables} times over, as when MLflow logs several tables under one name. "
        f"Pick a model's rows with `where: {{{LOGGED_TABLE}: 1}}`, or name that column in `repeats`.",
        LOGGED_TABLE,
    )


def _times_over(records: list[Any]) -> int:
    """How many blocks of rows hold the same cases, if no column tells those blocks apart. Otherwise 1."""
    columns = [[str(each[name]) for each in records] for name in records[0]]
    for column in columns:
        counts = Counter(column)
        times = gcd(*counts.values())
        size = len(records) // times
        # A column that names cases has nearly a value for each. Classes that merely take turns are too few.
        if times == 1 or size < max(times, 3) or 2 * len(counts) <= size:
            continue
        blocks = [[Counter(each[at : at + size]) for at in range(0, len(each), size)] for each in columns]
        if any(all(len(block) == 1 for block in each) and each[0] != each[-1] for each in blocks):
            return 1
        # The cases' other columns, such as the truth, come again with them.
        alike = [
            cells
            for cells, each in zip(columns, blocks, strict=True)
            if each.count(each[0]) == times and len(each[0]) > 1
        ]
        if column in alike and (" " in column[0] or any(len(set(each)) != len(counts) for each in alike)):
            return times
    return 1


def as_record(value: Any) -> Any:
    """A Hugging Face pipeline's list of `{label, score}` for one case as a record, and all else as it is."""
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], list):  # A batch of one.
        value = value[0]
    is_ranking = (
        isinstance(value, list)
        and all(isinstance(each, dict) and each.keys() == {"label", "score"} for each in value)
        and 0 < len({str(each["label"]) for each in value}) == len(value)
    )
    return {"output": value} if is_ranking else value

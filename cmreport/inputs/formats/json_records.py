"""JSON Lines, and JSON arrays of records. Numbers are kept as they are spelt, and `a.b` is a nested field."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import filterfalse, islice, repeat
from typing import Any

import pyarrow as pa

from cmreport.config.sources import SourceKeys
from cmreport.errors import FaultCode, InputError, listed, quoted
from cmreport.inputs.cells import LIST_SEPARATOR, NUMBERS_AS_TEXT
from cmreport.inputs.formats import tool_logs
from cmreport.inputs.formats.base import BATCH_ROWS, Reader, empty_source, lines_of_records
from cmreport.inputs.formats.headers import HeaderTest
from cmreport.inputs.formats.streams import extension, has_extension, open_text
from cmreport.inputs.sources.base import Source

BLOCK_CHARACTERS = 2**21
_LINES = (".jsonl", ".ndjson")
_FIRST_RECORDS = 200
_DEEPEST = 8
_LONGEST_LIST = 25_000
_Steps = tuple[str | int, ...]


def parse_json(text: str | bytes) -> Any:
    return json.loads(text, **NUMBERS_AS_TEXT)


def holds_json_lines(source: Source) -> bool:
    """Whether the first two lines of a file with another extension are records."""
    if extension(source) in (".csv", ".tsv"):
        return False
    with suppress(InputError, ValueError, RecursionError), open_text(source, "utf-8") as file:
        lines = (file.readline(BLOCK_CHARACTERS) for _ in range(2))
        return all(line.startswith("{") and isinstance(json.loads(line), dict) for line in lines)
    return False


class JsonReader(Reader):
    has_lists = True
    is_typed = True

    def __init__(self, source: Source, keys: SourceKeys, is_header: HeaderTest | None) -> None:
        super().__init__(source)
        self._encoding = keys.encoding
        is_lines = has_extension(source, *_LINES) or extension(source) not in (".json", ".eval")
        self._array = None if is_lines else self._load_records(keys.records)
        self.layout = "JSON Lines" if self._array is None else "JSON records"
        found: dict[_Steps, str] = {}
        self.failure_column = tool_logs.failure_column(self._array or [])
        for records in self._batches():
            # A writer that leaves out empty fields may not give a wanted one until late.
            shapes = dict(zip(map(tuple, records), records, strict=True))
            probed = [*records[: 1 if found else _FIRST_RECORDS], *islice(shapes.values(), _FIRST_RECORDS)]
            found |= {steps: ".".join(map(str, steps)) for each in probed for steps in _fields(each, ())}
            if is_header is None or is_header(list(found.values())):
                break
        if not found:
            raise empty_source(self.name)
        self._fields, self.columns = list(found), list(found.values())

    def _load_records(self, key: str | None) -> list[Any] | None:
        """The records of a file that is one JSON document. None if it is JSON Lines after all."""
        with open_text(self.source, self._encoding) as file:
            text = file.read()
        try:
            document = parse_json(text)
        except (json.JSONDecodeError, RecursionError) as error:
            if getattr(error, "msg", "") == "Extra data" or not text.strip():
                return None
            raise self._invalid(error, getattr(error, "lineno", 1)) from error
        header = document
        if is_inspect := tool_logs.is_inspect_document(document):
            self.caveat = tool_logs.check_inspect_header(self.name, document)
            key = key or "samples"
        found = key is not None and (_follow(document, (key,)) or _follow(document, tuple(key.split("."))))
        if found:
            document = found
        elif isinstance(document, dict):
            if key is None and (records := self._from_columns_and_data(document) or _transposed(document)):
                return records
            raise FaultCode.AMBIGUOUS_LAYOUT.error(
                f"{self.name} has the keys {listed(document)}. Set `records` to the one that holds the cases."
            )
        if isinstance(document, list):
            document = list(map(tool_logs.as_record, document))
        if not isinstance(document, list) or not all(isinstance(record, dict) for record in document):
            raise FaultCode.UNREADABLE_FILE.error(
                f'{self.name} is not an array of records, such as [{{"y_true": 1, "y_pred": 0}}]. '
                "Check `records`."
            )
        self.mixed_rows = (
            tool_logs.mark_inspect_samples(document, header)
            if is_inspect
            else tool_logs.mark_promptfoo_tests(document)
        )
        return document

    def _from_columns_and_data(self, document: dict[str, Any]) -> list[Any] | None:
        """The records of a table of `columns` and `data`, as pandas and MLflow write one."""
        names, rows = document.get("columns"), document.get("data")
        if not (isinstance(names, list) and isinstance(rows, list) and set(map(type, rows)) <= {list}):
            return None
        names = list(map(_text, names))
        if twice := [name for place, name in enumerate(names) if name in names[:place]]:
            raise FaultCode.AMBIGUOUS_LAYOUT.error(
                f"{self.name} has two columns named {quoted(twice[0])}. Rename one."
            )
        for number, row in enumerate(rows, 1):
            if len(row) != len(names):
                raise FaultCode.UNREADABLE_FILE.error(
                    f"{self.name}, record {number}: {len(row)} values, not {len(names)}. Export it again."
                )
        if not rows:
            raise empty_source(self.name)
        records = [dict(zip(names, row, strict=True)) for row in rows]
        if isinstance(index := document.get("index"), list) and len(index) == len(rows):
            records = [{"": label} | record for label, record in zip(index, records, strict=True)]
        else:
            self.mixed_rows = tool_logs.mark_appended_tables(records)
        return records

    def _invalid(self, error: Exception, line: int) -> InputError:
        reason = getattr(error, "msg", "nested too deeply")
        return FaultCode.UNREADABLE_FILE.error(
            f"{self.name}, line {line}: not valid JSON ({reason}). If it is cut short, export it again. "
            "A .jsonl file has one whole record on each line."
        )

    def _batches(self) -> Iterator[list[Any]]:
        if self._array is not None:
            for start in range(0, len(self._array), BATCH_ROWS):
                yield self._array[start : start + BATCH_ROWS]
            return
        lines_read = characters = 0
        with open_text(self.source, self._encoding) as file:
            while lines := file.readlines(BLOCK_CHARACTERS):
                characters += sum(map(len, lines))
                self.share_read = min(characters / (self.source.size or 1), 1)
                if records := self._records(lines, lines_read + 1):
                    tool_logs.mark_harness_samples(records, self.source.name)
                    mixed_rows = tool_logs.mark_promptfoo_tests(records)
                    self.mixed_rows = self.mixed_rows if lines_read else mixed_rows
                    self.failure_column = self.failure_column or tool_logs.failure_column(records)
                    yield records
                lines_read += len(lines)

    def _records(self, lines: list[str], first_line: int) -> list[Any]:
        """Parses all the lines in one call, and one by one only to find a fault."""
        kept = list(filterfalse(str.isspace, lines))
        with suppress(json.JSONDecodeError, RecursionError):
            records = parse_json(f"[{','.join(kept)}]")
            if len(records) == len(kept) and set(map(type, records)) <= {dict}:
                return records
        numbered = enumerate(lines, first_line)
        return [self._record(number, line) for number, line in numbered if not line.isspace()]

    def _record(self, number: int, line: str) -> Any:
        try:
            record = tool_logs.as_record(parse_json(line))
        except (json.JSONDecodeError, RecursionError) as error:
            raise self._invalid(error, number) from error
        if not isinstance(record, dict):
            raise FaultCode.UNREADABLE_FILE.error(
                f"{self.name}, line {number}: {quoted(line.strip())} is not a record. Give one object a line."
            )
        return record

    def read(self, columns: Mapping[int, bool]) -> Iterator[dict[int, Any]]:
        for records in self._batches():
            try:
                yield {column: _column(records, self._fields[column]) for column in columns}
            except UnicodeError as error:
                raise FaultCode.UNREADABLE_FILE.error(
                    f"{self.name} has an escape that is half a character. Export it again."
                ) from error

    def places(self, records: Sequence[int], column: int) -> list[str]:
        if self._array is not None:
            return [f"record {record + 1}" for record in records]
        with open_text(self.source, self._encoding) as file:
            return lines_of_records((number for number, line in enumerate(file, 1) if line.strip()), records)


def _transposed(document: dict[str, Any]) -> list[Any] | None:
    """The records of a table that is stored by column, as lists or by index, or that has one row."""
    columns = list(document.values())
    if columns and not any(isinstance(each, dict | list) for each in columns):
        return [document]
    if set(map(type, columns)) == {dict} and len({tuple(column) for column in columns}) == 1:
        columns = [list(column.values()) for column in columns]
    is_table = set(map(type, columns)) == {list} and len(set(map(len, columns))) == 1
    if not is_table or any(isinstance(cell, dict) for column in columns for cell in column[:1]):
        return None
    return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]


def _column(records: list[Any], steps: _Steps) -> Any:
    try:  # Plain values under plain keys need no step in Python for each record.
        values = records
        for step in steps:
            values = list(map(dict.get, values, repeat(step)))
        return pa.array(values, pa.string())
    except (TypeError, pa.ArrowException):
        return pa.array([_text(_follow(record, steps)) for record in records], pa.string())


def _fields(value: Any, steps: _Steps) -> Iterator[_Steps]:
    """Every path to a value. A list is one value, and its items are also fields, counted from 0."""
    if steps and not isinstance(value, dict):
        yield steps
    if len(steps) < _DEEPEST and isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value[:_LONGEST_LIST]):
            yield from _fields(item, (*steps, key))


def _follow(value: Any, steps: _Steps) -> Any:
    try:
        for step in steps:
            value = None if isinstance(value, str) else value[step]
    except (LookupError, TypeError):
        return None
    return value


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return LIST_SEPARATOR.join(map(_text, value))
    return "" if value is None else json.dumps(value)

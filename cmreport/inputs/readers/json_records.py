"""JSON Lines, and JSON arrays of records. Numbers are kept as they are spelt, and `a.b` is a nested field."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from cmreport.config.sources import Source
from cmreport.errors import InputError, listed, quoted
from cmreport.inputs.cells import LIST_SEPARATOR
from cmreport.inputs.readers.base import Reader
from cmreport.inputs.readers.text import open_text

_BATCH = 50_000
_DEEPEST = 8
_LONGEST_LIST = 25_000
_Steps = tuple[str | int, ...]

# Python's json module writes a missing number as NaN.
_parse = partial(
    json.loads, parse_int=str, parse_float=str, parse_constant=lambda name: None if name == "NaN" else name
)


class JsonReader(Reader):
    has_lists = True

    def __init__(self, path: Path, name: str, source: Source) -> None:
        self.path, self.name, self._encoding = path, name, source.encoding
        is_lines = any(suffix in (".jsonl", ".ndjson") for suffix in map(str.lower, path.suffixes))
        self._array = None if is_lines else self._load_array(source.records)
        first = next(self._batches(1000), None)
        if not first:
            raise InputError(f"{name} is empty. Check the job that writes it.")
        self._fields = list(dict.fromkeys(steps for record in first for steps in _fields(record, ())))
        self.columns = [".".join(map(str, steps)) for steps in self._fields]

    def _load_array(self, key: str | None) -> list[Any] | None:
        """None if the file is JSON Lines after all."""
        with open_text(self.path, self.name, self._encoding) as file:
            text = file.read()
        try:
            document = _parse(text)
        except (json.JSONDecodeError, RecursionError) as error:
            if getattr(error, "msg", "") == "Extra data" or not text.strip():
                return None
            raise self._invalid(error, getattr(error, "lineno", 1)) from error
        if key is not None and (
            found := _follow(document, (key,)) or _follow(document, tuple(key.split(".")))
        ):
            document = found
        elif isinstance(document, dict):
            arrays = {name: value for name, value in document.items() if isinstance(value, list)}
            if (
                key is None
                and len(arrays) == len(document) > 1
                and len({len(each) for each in arrays.values()}) == 1
            ):
                return [dict(zip(arrays, row, strict=True)) for row in zip(*arrays.values(), strict=True)]
            raise InputError(
                f"{self.name} has the keys {listed(document)}. Set `records` to the one that holds the cases."
            )
        if not isinstance(document, list) or not all(isinstance(record, dict) for record in document):
            raise InputError(
                f'{self.name} is not an array of records, such as [{{"y_true": 1, "y_pred": 0}}]. Check `records`.'
            )
        return document

    def _invalid(self, error: Exception, line: int) -> InputError:
        reason = getattr(error, "msg", "nested too deeply")
        return InputError(
            f"{self.name}, line {line}: not valid JSON ({reason}). If it is cut short, export it again."
        )

    def _lines(self) -> Iterator[tuple[int, str]]:
        with open_text(self.path, self.name, self._encoding) as file:
            yield from ((number, line) for number, line in enumerate(file, 1) if not line.isspace())

    def _batches(self, size: int) -> Iterator[list[Any]]:
        if self._array is not None:
            yield from (self._array[start : start + size] for start in range(0, len(self._array), size))
            return
        lines, characters = self._lines(), 0
        while batch := list(islice(lines, size)):
            joined = f"[{','.join(line for _, line in batch)}]"
            characters += len(joined)
            self.share_read = min(characters / self.path.stat().st_size, 1)
            try:
                records = _parse(joined)
            except (json.JSONDecodeError, RecursionError):
                records = []
            is_sound = len(records) == len(batch) and all(isinstance(record, dict) for record in records)
            yield records if is_sound else [self._record(*numbered) for numbered in batch]

    def _record(self, number: int, line: str) -> Any:
        try:
            record = _parse(line)
        except (json.JSONDecodeError, RecursionError) as error:
            raise self._invalid(error, number) from error
        if not isinstance(record, dict):
            raise InputError(
                f"{self.name}, line {number}: {quoted(line.strip())} is not a record. Give one object a line."
            )
        return record

    def read(self, columns: Mapping[int, bool]) -> Iterator[dict[int, Any]]:
        for records in self._batches(_BATCH):
            cells = {
                column: [_text(_follow(record, self._fields[column])) for record in records]
                for column in columns
            }
            try:
                yield {column: pa.array(texts, pa.string()) for column, texts in cells.items()}
            except UnicodeError as error:
                raise InputError(
                    f"{self.name} has an escape that is half a character. Export it again."
                ) from error

    def places(self, records: Sequence[int], column: int) -> list[str]:
        if self._array is not None:
            return [f"record {record + 1}" for record in records]
        lines = enumerate(islice(self._lines(), max(records) + 1))
        return [f"line {number}" for record, (number, _) in lines if record in records]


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

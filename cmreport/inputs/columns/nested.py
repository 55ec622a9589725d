"""Reaches into a cell: a list or record of a typed format, or JSON or a printed array in text."""

import json
import re
from ast import literal_eval
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cmreport.inputs.cells import (
    LIST_SEPARATOR,
    NUMBERS_AS_TEXT,
    as_strings,
    from_numpy,
    is_list_type,
    to_numpy,
)
from cmreport.spelling import folded

_DECODER = json.JSONDecoder(**NUMBERS_AS_TEXT, strict=False)
_FENCED = re.compile(r"```[\w-]*(.*?)```", re.DOTALL)
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")
_NUMBER = r"(?:[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|inf)|nan)"
_NUMBERS = rf"^\s*[\[({{]?\s*{_NUMBER}(?:(?:\s*[,;\x1f]\s*|\s+){_NUMBER})+,?\s*[\])}}]?\s*$"
_DECIMAL_COMMA = re.compile(r"\s*[+-]?\d+,\d+\s*")
_LABEL_KEYS = ("label", "class", "name")
_SCORE_KEYS = ("score", "probability", "prob", "confidence")


def structure(value: Any) -> Any:
    """The list or mapping that a value is, or that its text holds. None if there is none."""
    if not isinstance(value, str):
        return value if isinstance(value, list | tuple | dict) else None
    if LIST_SEPARATOR in value:
        return value.split(LIST_SEPARATOR)
    fenced = _FENCED.findall(value)
    if fenced and value.startswith(("{", "[")):  # The fence may be inside one of a record's own texts.
        with suppress(ValueError, RecursionError):
            return _DECODER.decode(value)
    text = _NUMPY_SCALAR.sub(r"\1", fenced[-1] if fenced else value)
    start = min((place for place in map(text.find, "{[") if place >= 0), default=-1)
    if start < 0 and not text.lstrip().startswith("("):
        return None
    # After words, a record is likelier meant than a list, as in `See [1]: {"label": "cat"}`.
    follows_words = "{" in text and text[:start].strip()
    for place in dict.fromkeys([text.find("{") if follows_words else start, start]):
        body = text[place : max(map(text.rfind, "}]")) + 1] if place >= 0 else text.strip()
        with suppress(ValueError, RecursionError):
            return _DECODER.raw_decode(body)[0]
        if body.startswith("[") and "," not in body and (items := _printed_by_numpy(body)):
            return items
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            found = literal_eval(body)
            return found if isinstance(found, list | tuple | dict) else None
    return None


def _printed_by_numpy(text: str) -> list[Any] | None:
    """NumPy puts no commas between items, and `...` where it leaves some out."""
    if not text.endswith("]") or "..." in text:
        return None
    if rows := re.findall(r"\[[^][]*\]", text[1:-1]):
        return rows
    return [each.strip("'\"") for each in re.findall(r"""'[^']*'|"[^"]*"|\S+""", text[1:-1])]


def follow(value: Any, steps: Sequence[str]) -> Any:
    """What is at the end of some keys, list positions and types of list items, or None."""
    for place, step in enumerate(steps):
        found = structure(value)
        # A reader gives a list of one record as that record. Its type may also be a key: `text.text`.
        if not place and _has_type(found, step) and (step not in found or step in steps[1:2]):
            value = found
        elif isinstance(found, dict):
            alike = (item for key, item in found.items() if folded(str(key)) == folded(step))
            value = found[step] if step in found else next(alike, None)
        elif _is_index(step):
            value = found[int(step)] if found and int(step) < len(found) else None
        else:  # A model's reply lists parts of several types, in no fixed places.
            parts = filter(None, map(structure, reversed(found or ())))
            value = next((each for each in parts if _has_type(each, step)), None)
    return value


def _has_type(part: Any, name: str) -> bool:
    return isinstance(part, dict) and part.get("type") == name


def _is_index(step: str) -> bool:
    return step.isascii() and step.isdigit() and len(step) < 10


def as_cell(value: Any) -> str | None:
    """A value as the text of a cell. A list of plain values is joined, as every reader joins one."""
    if value is None or isinstance(value, str):
        return value and value.encode(errors="replace").decode()
    if isinstance(value, list | tuple) and not any(isinstance(each, list | tuple | dict) for each in value):
        return LIST_SEPARATOR.join(as_cell(each) or "" for each in value)
    is_json = isinstance(value, list | tuple | dict | bool)
    return json.dumps(value, default=str, skipkeys=True) if is_json else str(value)


def shown(value: Any) -> str:
    return (as_cell(value) or "").replace(LIST_SEPARATOR, ", ")


def values_of(array: Any) -> list[Any]:
    if pa.types.is_map(array.type):
        return [each and dict(each) for each in array.to_pylist()]
    return array.to_pylist() if pa.types.is_nested(array.type) else as_strings(array).to_pylist()


def reach(array: Any, steps: Sequence[str]) -> Any:
    """Null where a cell has nothing at those steps."""
    if not steps:
        return array
    kind, (step, *rest) = array.type, steps
    if is_list_type(kind) and _is_index(step):
        return reach(ListItems(array).at(int(step)), rest)
    if pa.types.is_struct(kind):
        children = {folded(field.name): child for field, child in zip(kind, array.flatten(), strict=True)}
        child = children.get(folded(step))
        return pa.nulls(len(array), pa.string()) if child is None else reach(child, rest)
    cells = values_of(array)
    if pa.types.is_nested(kind):
        return pa.array([as_cell(follow(each, steps)) for each in cells], pa.large_string())
    found = {each: as_cell(follow(each, steps)) for each in set(cells)}
    return pa.array(list(map(found.get, cells)), pa.large_string())


class ListItems:
    """An Arrow array of lists, taken apart once for all of its places."""

    def __init__(self, array: Any) -> None:
        self.lengths, self._items = to_numpy(pc.list_value_length(array).fill_null(0)), array.flatten()
        self._starts = np.cumsum(self.lengths, dtype=np.int64) - self.lengths

    def at(self, place: int) -> Any:
        rows, is_short = self._starts + place, self.lengths <= place
        return self._items.take(pa.array(rows, mask=is_short) if is_short.any() else from_numpy(rows))


def number_lists(array: Any) -> Any:
    """The quick path: an Arrow array of lists if every cell is a list of numbers or empty, else None."""
    if is_list_type(array.type):
        return None if pa.types.is_nested(array.type.value_type) else array
    if pa.types.is_nested(array.type):
        return None
    strings = as_strings(array)
    is_list = pc.match_substring_regex(strings, _NUMBERS)
    if is_list.true_count < pc.not_equal(strings, "").true_count:
        return None
    spaced = pc.replace_substring_regex(pc.if_else(is_list, strings, None), r"[\[\](){},;\x1f]", " ")
    return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(spaced))


def by_class(value: Any) -> Any:
    """A cell's scores as a list or a mapping. A list of `{label, score}` becomes a mapping."""
    found = structure(value)
    if found is None and isinstance(value, str) and re.match(_NUMBERS, value):
        return None if _DECIMAL_COMMA.fullmatch(value) else re.findall(_NUMBER, value)
    if isinstance(found, list | tuple) and len(found) == 1:  # A batch of one, as in [[0.2, 0.8]].
        found = inner if isinstance(inner := structure(found[0]), list) else found
    records = [found] if isinstance(found, dict) else [structure(each) for each in found or ()]
    pairs = [(_first(each, _LABEL_KEYS), _first(each, _SCORE_KEYS)) for each in records]
    if pairs and all(label is not None and score is not None for label, score in pairs):
        return {str(label): score for label, score in pairs}
    return {str(key): item for key, item in found.items()} if isinstance(found, dict) else found


def is_ranking(labels: Any, scores: Any) -> bool:
    """Whether two cells list labels and their scores with the highest first, as zero-shot pipelines do."""
    names, numbers = structure(labels), by_class(scores)
    with suppress(TypeError, ValueError):
        numbers = list(map(float, numbers))
        return isinstance(names, list) and len(names) == len(numbers) > 1 and numbers == sorted(numbers)[::-1]
    return False


def _first(record: Any, keys: Sequence[str]) -> Any:
    if not isinstance(record, dict):
        return None
    by_key = {str(key).lower(): value for key, value in record.items()}
    return next((by_key[key] for key in keys if key in by_key), None)

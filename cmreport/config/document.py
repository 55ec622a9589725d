"""A config as nested lists and mappings, with every scalar as the text that was typed, and its line."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from cmreport.config.addresses import without_secrets
from cmreport.errors import ConfigPlace, FaultCode, printable, quoted

KeyPath = tuple[str | int, ...]

FRAME_NAME = "cmreport_name"
"""The key, in a DataFrame's `attrs`, of what messages call it."""

_MOST_BYTES = 1_000_000
_MOST_DEPTH = 32
_MOST_VALUES = 100_000
_MOST_CHARACTERS = 10 * _MOST_BYTES
_NAMES_A_SOURCE = ("file", "truth", "prediction", "score", "scores")
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass
class Origin:
    """Where a config came from, for messages and for relative paths."""

    name: str = "config"
    folder: Path = Path()
    stem: str = "report"
    places: dict[KeyPath, str] = field(default_factory=dict)

    def at(self, *path: str | int) -> ConfigPlace:
        known = (self.places[path[:end]] for end in range(len(path), 0, -1) if path[:end] in self.places)
        key = printable(without_secrets(".".join(map(str, path))))
        place = ConfigPlace(", ".join(filter(None, [next(known, self.name), key])))
        place.path = path
        return place


def read_file(path: Path) -> tuple[Any, Origin]:
    origin = Origin(printable(str(path)), path.parent, path.stem)
    try:
        with path.open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise FaultCode.NO_SUCH_FILE.at(
            origin.name, f"{error.strerror}. Give the path of a YAML config."
        ) from error
    if len(content) > _MOST_BYTES:
        raise FaultCode.OVER_LIMIT.error(
            f"{origin.name} is over 1 MB, too large for a config. Is it a data file? Try `cmreport init`."
        )
    return _Converter(origin, origin.name, has_lines=True).parse(content, ()), origin


def from_mapping(mapping: Mapping[str, Any]) -> tuple[Any, Origin]:
    origin = Origin()
    return _Converter(origin, origin.name, has_lines=False).from_python(mapping, ()), origin


def apply_setting(document: Any, origin: Origin, setting: str) -> None:
    """Apply one `KEY=VALUE`. An empty value removes the key."""
    dotted, equals, text = setting.partition("=")
    where = f"--set {quoted(without_secrets(setting))}"
    if not equals or not dotted:
        raise FaultCode.BAD_OPTION.error(
            f"{where} is not KEY=VALUE. For example: --set models.0.file=new.csv"
        )
    path: list[str | int] = []
    parts = dotted.split(".")
    for depth, part in enumerate(parts, 1):
        if isinstance(document, list):
            if not part.isdecimal() or len(part) > 9 or int(part) > len(document):
                raise FaultCode.BAD_OPTION.at(
                    where, f"{quoted(part)} is not a position in a list of {len(document)}. Count from 0."
                )
            if int(part) == len(document):
                document.append({})
        elif isinstance(document, dict):
            document.setdefault(part, {})
        else:
            raise FaultCode.BAD_OPTION.at(
                where, f"{quoted('.'.join(parts[: depth - 1]))} has no keys. Set it as a whole."
            )
        path.append(int(part) if isinstance(document, list) else part)
        if depth < len(parts):
            document = document[path[-1]]
    origin.places = {key: place for key, place in origin.places.items() if list(key[: len(path)]) != path}
    origin.places[tuple(path)] = "--set"
    # YAML would take a colour for a comment, and the `-` of standard input for a list.
    is_text = text.startswith("#") or text == "-"
    value = text if is_text else _Converter(origin, where, has_lines=False).parse(text, tuple(path))
    if value is None:
        del document[path[-1]]
    else:
        document[path[-1]] = value


class _Converter:
    """Makes a document from YAML or from Python values, within limits on its size and depth."""

    def __init__(self, origin: Origin, name: str, has_lines: bool) -> None:
        self._origin, self._name, self._has_lines = origin, name, has_lines
        self._values = self._characters = 0

    def parse(self, content: bytes | str, path: KeyPath) -> Any:
        try:
            depth = 0
            for event in yaml.parse(content, _Loader):  # Before composing, which recurses.
                depth += isinstance(event, yaml.CollectionStartEvent)
                depth -= isinstance(event, yaml.CollectionEndEvent)
                self._check_depth(depth)
            node = yaml.compose(content, _Loader)
        except yaml.MarkedYAMLError as error:
            if "nesting depth" in (error.problem or ""):  # The scanner looks ahead, and has a limit too.
                self._check_depth(_MOST_DEPTH + 1)
            line = f", line {error.problem_mark.line + 1}" if error.problem_mark and self._has_lines else ""
            raise FaultCode.BAD_CONFIG.error(
                f"{self._name}{line}: not valid YAML: {error.problem} {error.context or ''}".rstrip()
                + ". Check the indentation, and put quotes around a value that holds any of : # { [ *"
            ) from error
        except (yaml.YAMLError, UnicodeError) as error:
            raise FaultCode.BAD_CONFIG.error(
                f"{self._name} is not YAML text. Save it in the UTF-8 encoding."
            ) from error
        return None if node is None else self._from_node(node, path)

    def _check_depth(self, depth: int) -> None:
        if depth > _MOST_DEPTH:
            raise FaultCode.OVER_LIMIT.error(
                f"{self._name} is nested deeper than {_MOST_DEPTH} levels. Does an alias hold itself?"
            )

    def _count(self, depth: int, values: int = 1, text: str = "") -> None:
        self._check_depth(depth)
        self._values += values
        self._characters += len(text)
        if self._values > _MOST_VALUES or self._characters > _MOST_CHARACTERS:
            limit = f"{_MOST_VALUES:,} values" if self._values > _MOST_VALUES else "10 MB of text"
            raise FaultCode.OVER_LIMIT.error(f"{self._name} expands to over {limit}. Use fewer aliases.")

    def _line(self, node: yaml.Node) -> str:
        return f"{self._name}, line {node.start_mark.line + 1}" if self._has_lines else self._name

    def _from_node(self, node: yaml.Node, path: KeyPath) -> Any:
        self._count(len(path), text=node.value if isinstance(node, yaml.ScalarNode) else "")
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.value or node.style else None
        if isinstance(node, yaml.SequenceNode):
            return [self._placed(item, item, (*path, place)) for place, item in enumerate(node.value)]
        return {
            key: self._placed(*entry, (*path, key)) for key, entry in self._entries(node, len(path)).items()
        }

    def _placed(self, marker: yaml.Node, node: yaml.Node, path: KeyPath) -> Any:
        if self._has_lines:
            self._origin.places[path] = self._line(marker)
        return self._from_node(node, path)

    def _entries(self, node: yaml.Node, depth: int) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        """A mapping's keys and values, with those that `<<` brings in."""
        self._count(depth)
        if not isinstance(node, yaml.MappingNode):
            raise FaultCode.BAD_CONFIG.at(
                self._line(node), "<< must be followed by a mapping, or an alias of one."
            )
        merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise FaultCode.BAD_CONFIG.at(
                    self._line(key), "a key must be plain text. Put quotes around it."
                )
            if key.tag.endswith(":merge"):
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    merged = self._entries(source, depth + 1) | merged
                    self._count(depth, len(merged))
            elif key.value in own:
                first = own[key.value][0].start_mark.line + 1
                raise FaultCode.BAD_CONFIG.at(
                    self._line(key), f"the key {quoted(key.value)} is repeated from line {first}. Keep one."
                )
            else:
                self._count(depth, values=0, text=key.value)
                own[key.value] = key, value
        return merged | own

    def from_python(self, value: Any, path: KeyPath) -> Any:
        self._check_depth(len(path))
        if is_dataframe(value):
            return value
        if hasattr(value, "to_pandas") and hasattr(value, "columns"):  # A Polars or Arrow table.
            return value.to_pandas()
        if path and path[-1] in _NAMES_A_SOURCE and _is_data(value, path[-1]):
            raise FaultCode.BAD_CONFIG.at(
                self._origin.at(*path),
                "found an array. A config names files, DataFrames and their "
                "columns. For arrays, call cmreport.compare(truth, {name: answers}).",
            )
        self._values += 1
        if self._values > _MOST_VALUES:
            raise FaultCode.OVER_LIMIT.at(
                self._origin.at(*path[:-1]),
                f"over {_MOST_VALUES:,} values are too many for a config. "
                "Give the cases as a DataFrame, or call cmreport.compare(truth, {name: answers}).",
            )
        if isinstance(value, Mapping):
            return {
                str(key): self.from_python(item, (*path, str(key)))
                for key, item in value.items()
                if item is not None
            }
        if hasattr(value, "tolist"):
            value = value.tolist()
        if isinstance(value, list | tuple | range):
            return [self.from_python(item, (*path, place)) for place, item in enumerate(value)]
        return str(value)


def _is_data(value: Any, key: str | int) -> bool:
    """Whether a value is an array of cases. An array of text under `file` is a list of paths."""
    if not getattr(value, "shape", ()):
        return False
    return key != "file" or not all(isinstance(item, str | PathLike) for item in value)


def is_dataframe(value: object) -> bool:
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)

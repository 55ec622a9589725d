"""What the user has said with flags. No guess overrules it."""

import re
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from cmreport.config import load_config
from cmreport.config.document import Origin, apply_setting
from cmreport.config.sources import Defaults, SourceKeys, is_false
from cmreport.errors import FaultCode, Faults, listed, quoted
from cmreport.init.columns import ColumnHead
from cmreport.init.heads import TableHead
from cmreport.init.proposal import Proposal
from cmreport.init.readings import LabelReading
from cmreport.init.roles import ResultTable
from cmreport.inputs.columns.naming import listed_columns
from cmreport.inputs.formats import READING_KEYS

_COLUMN_KEYS = ("truth", "id", "prediction", "score", "correct")


@dataclass(frozen=True)
class Told:
    flags: dict[str, list[str]] = field(default_factory=dict)
    """Each flag's values, by its name without the dashes."""
    settings: Sequence[str] = ()

    @cached_property
    def keys(self) -> dict[str, Any]:
        """The values of `positive`, `rows` and the settings that have no dot."""
        found: dict[str, Any] = {key: self.flags[key][0] for key in ("positive", "rows") if key in self.flags}
        for setting in self._settings:
            if "." not in setting.partition("=")[0]:
                apply_setting(found, Origin(), setting)
        return found

    @cached_property
    def _settings(self) -> list[str]:
        switched_off = [f"{key}=false" for key in ("truth", "id") if is_false(self.flags.get(key, [""])[0])]
        return [*switched_off, *(each.removeprefix("defaults.") for each in self.settings)]

    @cached_property
    def reading_keys(self) -> dict[str, Any]:
        """Those that say how to open a file. Raises if one has a wrong value."""
        settings = [f"defaults.{each}" for each in self._settings if each.partition("=")[0] in READING_KEYS]
        load_config({"models": [{"name": "model", "file": "file"}]}, settings)
        return {key: value for key, value in self.keys.items() if key in READING_KEYS}

    @cached_property
    def columns(self) -> dict[str, list[str]]:
        """The names or positions of columns, by flag."""
        plain = {key: [each] for key in _COLUMN_KEYS if isinstance(each := self.keys.get(key), str)}
        for key in ("truth", "correct"):
            if isinstance(rule := self.keys.get(key), dict) and "column" in rule:
                plain[key] = [str(rule["column"])]
        named = plain | {key: each for key in (*_COLUMN_KEYS, "models-by") if (each := self.flags.get(key))}
        return {key: list(dict.fromkeys(names)) for key, names in named.items() if not is_false(names[0])}

    def columns_in(self, table: TableHead) -> dict[str, list[ColumnHead]]:
        """For each flag that names columns, those that the table has. `--truth false` names none."""
        found: dict[str, list[ColumnHead]] = {"truth": []} if is_false(self.keys.get("truth")) else {}
        for flag, names in self.columns.items():
            found[flag] = list(filter(None, (_named(table, name) for name in names)))
        return found

    def respelled(self, table: ResultTable) -> ResultTable:
        """With its classes as a run will see them: after the truth's own `map`, and `label_map`."""
        named, truth = self.columns_in(table), self.keys.get("truth")
        own_map = truth.get("map") if isinstance(truth, dict) else None
        respelled = replace(table)
        respelled.columns = []
        for column in table.columns:
            is_truth = column in named.get("truth", ())
            has_classes = (
                is_truth
                or column in named.get("prediction", ())
                or column.says("truth", "label", "prediction")
            )
            for meant in (is_truth and own_map, has_classes and self.keys.get("label_map")):
                if isinstance(meant, dict) and column.labels:
                    column = ColumnHead(column.name, pa.array(LabelReading(column, {"map": meant}).cells))
            respelled.columns.append(column)
        return respelled

    def require_columns(self, tables: Sequence[ResultTable]) -> None:
        faults = Faults()
        for flag, name in ((flag, name) for flag, names in self.columns.items() for name in names):
            if not any(_named(table, name) for table in tables):
                columns = {table.reader.name: [each.name for each in table.columns] for table in tables[:3]}
                held = " ".join(f"{file} has {listed_columns(name, each)}." for file, each in columns.items())
                problem = f"no file has a column {quoted(name)}. {held}"
                faults.add(FaultCode.MISSING_COLUMN.at(f"--{flag}", problem))
        for table in tables:
            for column in (each for each in table.named_by("score") if not each.is_numeric):
                others = listed(dict.fromkeys(column.ids.filter(~np.isfinite(column.numbers)).to_pylist()), 3)
                problem = f"{quoted(column.name)} holds {others}, which are no scores."
                if column.holds_records:
                    problem = f"{quoted(column.name)} holds lists, which are looked into without --score."
                faults.add(FaultCode.BAD_CELL.at(table.reader.name, problem))
        faults.raise_any()

    def apply_to_sources(self, sources: Sequence[Proposal], models: Sequence[Proposal]) -> None:
        """Put a source's key in every source, and a model's in every model."""
        for setting in self._settings:
            key, first = setting.partition("=")[0], re.split("[.=]", setting)[0]
            is_used = key in READING_KEYS or (key in self.columns and isinstance(self.keys.get(key), str))
            if first in Defaults.model_fields and not is_used:
                for keys in sources if first in SourceKeys.model_fields else models:
                    _put(keys, setting)

    def apply_to_top(self, top: Proposal) -> None:
        for setting in self._settings:
            if re.split("[.=]", setting)[0] not in (*Defaults.model_fields, "rows"):
                _put(top, setting)


def _named(table: TableHead, name: str) -> ColumnHead | None:
    """The column with this name or, failing that, at this position from 1."""
    return table.column(name, table.name_at.get(name, name))


def _put(keys: Proposal, setting: str) -> None:
    """Set a dotted key in place of any guess. A `where` adds to the guessed one, which picks the model."""
    dotted, _, text = setting.partition("=")
    key, _, rest = dotted.partition(".")
    own = keys.get(key)
    inner = own.value if own else None
    place, _, below = rest.partition(".")
    if isinstance(inner, list) and place.isdecimal() and int(place) < len(inner) and below:
        is_model = isinstance(inner[int(place)], Proposal)
        inner, rest = (inner[int(place)], below) if is_model else (inner, rest)
    if isinstance(inner, Proposal) and rest:
        _put(inner, f"{rest}={text}")
        return
    before = Proposal([own]).with_first_choices() if own and own.mark != "CHOOSE" else {}
    document = deepcopy(before)
    apply_setting(document, Origin(), setting)
    if key == "where" and not rest and isinstance(document.get(key), dict):
        document[key] = before.get(key, {}) | document[key]
    keys.replace(key, document.get(key))
    if rival := {"score": "scores", "scores": "score"}.get(key):
        keys.replace(rival, None)

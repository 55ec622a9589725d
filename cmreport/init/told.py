"""What the user has said with flags. No guess overrules it."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from cmreport.config import load_config
from cmreport.config.document import Origin, apply_setting
from cmreport.config.sources import Defaults, SourceKeys, is_false
from cmreport.errors import FaultCode, Faults, listed, quoted
from cmreport.init.columns import ColumnHead
from cmreport.init.heads import NamedColumns, TableHead
from cmreport.init.proposal import Proposal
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
        found: dict[str, Any] = {
            key: each[0] for key in ("positive", "rows") if (each := self.flags.get(key))
        }
        for setting in self._settings:
            if "." not in setting.partition("=")[0]:
                apply_setting(found, Origin(), setting)
        return found

    @cached_property
    def _settings(self) -> list[str]:
        switched_off = [
            f"{key}=false" for key in ("truth", "id") if any(map(is_false, self.flags.get(key, ())))
        ]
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
        named = plain | {key: each for key in (*_COLUMN_KEYS, "models-by") if (each := self.flags.get(key))}
        return {key: list(dict.fromkeys(names)) for key, names in named.items() if not is_false(names[0])}

    @property
    def names(self) -> list[str]:
        return [name for names in self.columns.values() for name in names]

    def columns_in(self, table: TableHead) -> NamedColumns:
        def found(flag: str) -> list[ColumnHead]:
            return list(filter(None, map(table.named, self.columns.get(flag, ()))))

        truth, ids, models = (next(iter(found(flag)), None) for flag in ("truth", "id", "models-by"))
        is_settled = "truth" in self.columns or is_false(self.keys.get("truth"))
        return NamedColumns(truth, is_settled, ids, models, *map(found, ("prediction", "score", "correct")))

    def require_columns(self, tables: Sequence[TableHead]) -> None:
        faults = Faults()
        for flag, name in ((flag, name) for flag, names in self.columns.items() for name in names):
            if not any(table.named(name) for table in tables):
                held = "".join(
                    f" {table.reader.name} has {listed_columns(name, (each.name for each in table.columns))}."
                    for table in tables[:3]
                )
                faults.add(
                    FaultCode.MISSING_COLUMN.at(f"--{flag}", f"no file has a column {quoted(name)}.{held}")
                )
        for table in tables:
            if (truth := table.said.truth) and not (truth.labels or truth.first_texts):
                faults.add(
                    FaultCode.BAD_CELL.at(table.reader.name, f"the truth, {quoted(truth.name)}, is empty.")
                )
            for column in (each for each in table.said.scores if not each.is_numeric):
                others = listed(dict.fromkeys(column.ids.filter(~np.isfinite(column.numbers)).to_pylist()), 3)
                problem = f"{quoted(column.name)} holds {others}, which are no scores."
                faults.add(FaultCode.BAD_CELL.at(table.reader.name, problem))
        faults.raise_any()

    def apply(self, sources: Sequence[Proposal], models: Sequence[Proposal]) -> None:
        """Put the keys of sources and of models in each of those. Called before `apply_to_top`."""
        for setting in self._settings:
            key = setting.partition("=")[0]
            if key not in READING_KEYS and not (key in self.columns and isinstance(self.keys.get(key), str)):
                first = key.partition(".")[0]
                for keys in sources if first in SourceKeys.model_fields else models:
                    if first in Defaults.model_fields:
                        _put(keys, setting)

    def apply_to_top(self, top: Proposal) -> None:
        for setting in self._settings:
            if setting.partition("=")[0].partition(".")[0] not in (*Defaults.model_fields, "rows"):
                _put(top, setting)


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

"""Lists what differs between recorded and recomputed results, beyond floating-point noise."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from math import isclose
from typing import Any, NamedTuple

from cmreport.config.values import as_list
from cmreport.errors import printable, quoted

Record = Mapping[str, Any]
"""Results, or a row of one of their tables, as JSON holds them."""

ABSENT = object()

NOISE, NOISE_BETWEEN_RELEASES = (1e-7, 1e-9), (2e-5, 2e-6)
"""Relative and absolute. Another release may stop an iteration, or round a curve, a step apart."""
_NOT_COMPARED = ("run", "inputs", "config", "libraries", "history", "logo", "thumbnails")
_ROW_IDENTITY = (
    *("key", "name", "code", "role", "kind", "metric", "rule", "model", "baseline"),
    *("class", "by", "group", "truth", "prediction", "answer"),
)


class Discrepancy(NamedTuple):
    path: tuple[str, ...]
    """A key of the results, then in a table the row's description and the column, then any deeper keys."""
    recorded: Any
    recomputed: Any
    row: Record
    """The table's row, as recorded if it was. Empty outside a table."""

    @property
    def table(self) -> str:
        return self.path[0]

    @property
    def column(self) -> str | None:
        """None if a whole row differs."""
        return self.path[2] if self.row and len(self.path) > 2 else None

    def __str__(self) -> str:
        where = printable(" ".join(self.path))
        return f"{where}: recorded {_brief(self.recorded)}, recomputed {_brief(self.recomputed)}"


class _Rows(dict[str, Record]):
    """A table, keyed by what each row is about."""


def discrepancies(
    stored: Record, fresh: Record, renamed: Mapping[str, str], noise: tuple[float, float]
) -> Iterator[Discrepancy]:
    """`renamed` gives the recorded name of each input file that has moved."""
    before, after = _comparable(stored), _comparable(fresh)
    before["rows read"] = {each["path"]: each["rows"] for each in stored["inputs"]}
    rows_now = {renamed.get(each["path"], each["path"]): each["rows"] for each in fresh["inputs"]}
    after["rows read"] = {path: rows_now.get(path, rows) for path, rows in before["rows read"].items()}
    for found in _compare((), before, after, {}, noise):
        if not (
            isinstance(found.recomputed, str) and renamed.get(found.recomputed, ABSENT) == found.recorded
        ):
            yield found


def is_close(first: Any, second: Any, noise: tuple[float, float] = NOISE) -> bool:
    """Whole numbers must be equal, and others may differ by noise."""
    if float not in (type(first), type(second)):
        return bool(first == second)
    try:
        return isclose(first, second, rel_tol=noise[0], abs_tol=noise[1])
    except (TypeError, OverflowError):
        return False


def _comparable(results: Record) -> dict[str, Any]:
    found = {"passed": results["run"]["passed"], "config": _without_paths(results["config"])}
    for key, value in results.items():
        if key not in _NOT_COMPARED:
            is_table = isinstance(value, list) and all(isinstance(row, dict) for row in value)
            found[key] = _keyed(value) if is_table else value
    return found


def _without_paths(config: Record) -> dict[str, Any]:
    """Files are known by their hashes, wherever they are now."""

    def source(keys: Any) -> Any:
        if not isinstance(keys, dict):
            return keys
        return {
            key: source(value) if key in ("matrix", "tune_on") else value
            for key, value in keys.items()
            if key not in ("file", "database")
        }

    kept = {key: value for key, value in config.items() if key not in ("history", "report")}
    return {
        **kept,
        **{key: source(kept[key]) for key in ("test_set", "attributes") if key in kept},
        "models": [source(model) for model in as_list(kept.get("models"))],
    }


def _keyed(rows: Sequence[Record]) -> _Rows:
    keyed, seen = _Rows(), Counter[str]()
    for row in rows:
        name = ", ".join(f"{key} {row[key]!r}" for key in _ROW_IDENTITY if row.get(key) is not None)
        seen[name] += 1
        # A message follows from its row's code and values, and from the report's language.
        keyed[f"[{name}]" if seen[name] == 1 else f"[{name}, number {seen[name]}]"] = {
            key: value for key, value in row.items() if key != "message"
        }
    return keyed


def _compare(
    path: tuple[str, ...], before: Any, after: Any, row: Record, noise: tuple[float, float]
) -> Iterator[Discrepancy]:
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key in {**before, **after}:
            old, new = before.get(key, ABSENT), after.get(key, ABSENT)
            within = (new if old is ABSENT else old) if isinstance(before, _Rows) else row
            yield from _compare((*path, key), old, new, within, noise)
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        # One line is enough for a curve, which differs at every point or at none.
        for place, (old, new) in enumerate(zip(before, after, strict=True)):
            if found := list(_compare((*path, str(place)), old, new, row, noise)):
                yield from found
                if not isinstance(old, dict):
                    return
    elif not is_close(before, after, noise):
        yield Discrepancy(path, before, after, row)


def _brief(value: Any) -> str:
    if value is ABSENT:
        return "nothing"
    if isinstance(value, list | _Rows):
        return f"{len(value):,} items"
    if isinstance(value, dict):
        return "a row"
    if isinstance(value, float):
        return f"{value:.10g}"
    return "null" if value is None else quoted(value) if isinstance(value, str) else str(value).lower()

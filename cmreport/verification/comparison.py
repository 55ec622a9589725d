"""Lists what differs between recorded and recomputed results, beyond floating-point noise."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from math import isclose
from typing import Any

from cmreport.config.values import as_list
from cmreport.errors import printable, quoted
from cmreport.results import Results

_RELATIVE_NOISE, _ABSOLUTE_NOISE = 1e-7, 1e-9
_NOT_COMPARED = ("run", "inputs", "config", "libraries", "history", "logo")
_ROW_IDENTITY = (
    *("name", "code", "role", "kind", "metric", "rule", "model", "baseline"),
    *("class", "by", "group", "truth", "prediction"),
)
_ABSENT = object()


def differences(stored: Results, fresh: Results, renamed: Mapping[str, str]) -> Iterator[str]:
    """`renamed` gives the recorded name of each input file that has moved."""
    before, after = (_comparable(each) for each in (stored, fresh))
    before["rows read"] = {each["path"]: each["rows"] for each in stored.inputs}
    rows_now = {renamed.get(each["path"], each["path"]): each["rows"] for each in fresh.inputs}
    after["rows read"] = {path: rows_now.get(path, rows) for path, rows in before["rows read"].items()}
    for key in before:
        yield from _compare(key, before[key], after[key], renamed)


def _comparable(results: Results) -> dict[str, Any]:
    """What recomputing must give again, with each table keyed by what its rows are about."""
    found = {"passed": results.passed, "config": _without_paths(results.config)}
    for key, value in results.to_dict().items():
        if key in _NOT_COMPARED:
            continue
        is_table = isinstance(value, list) and all(isinstance(row, dict) for row in value)
        found[key] = _keyed(value) if is_table else value
    return found


def _without_paths(config: Mapping[str, Any]) -> dict[str, Any]:
    """Files are known by their hashes, wherever they are now."""

    def source(keys: Any) -> Any:
        if not isinstance(keys, dict):
            return keys
        return {
            key: source(value) if key in ("matrix", "tune_on") else value
            for key, value in keys.items()
            if key != "file"
        }

    kept = {key: value for key, value in config.items() if key not in ("history", "report")}
    return {
        **kept,
        **{key: source(kept[key]) for key in ("test_set", "attributes") if key in kept},
        "models": [source(model) for model in as_list(kept.get("models"))],
    }


def _keyed(rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    keyed, seen = {}, Counter[str]()
    for row in rows:
        name = ", ".join(f"{key} {row[key]!r}" for key in _ROW_IDENTITY if row.get(key) is not None)
        seen[name] += 1
        # A notice's message follows from its code, its values and the report's language.
        keyed[f"[{name}]" if seen[name] == 1 else f"[{name}, number {seen[name]}]"] = {
            key: value for key, value in row.items() if key != "message"
        }
    return keyed


def _compare(where: str, before: Any, after: Any, renamed: Mapping[str, str]) -> Iterator[str]:
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key in {**before, **after}:
            yield from _compare(f"{where} {key}", before.get(key, _ABSENT), after.get(key, _ABSENT), renamed)
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        # One line is enough for a curve, which differs at every point or at none.
        for place, pair in enumerate(zip(before, after, strict=True)):
            if found := list(_compare(f"{where} {place}", pair[0], pair[1], renamed)):
                yield from found
                if not isinstance(pair[0], dict):
                    return
    elif not _is_as_good_as_equal(before, after, renamed):
        yield f"{printable(where)}: recorded {_brief(before)}, recomputed {_brief(after)}"


def _is_as_good_as_equal(before: Any, after: Any, renamed: Mapping[str, str]) -> bool:
    if isinstance(before, float) and isinstance(after, int | float):
        return isclose(before, after, rel_tol=_RELATIVE_NOISE, abs_tol=_ABSOLUTE_NOISE)
    if isinstance(before, int) and isinstance(after, float) and abs(before) < 2**63:
        return isclose(before, after, rel_tol=_RELATIVE_NOISE, abs_tol=_ABSOLUTE_NOISE)
    return isinstance(after, str) and after in renamed and renamed[after] == before


def _brief(value: Any) -> str:
    if value is _ABSENT:
        return "nothing"
    if isinstance(value, dict):
        return "a row"
    if isinstance(value, list):
        return f"{len(value):,} items"
    if isinstance(value, float):
        return f"{value:.10g}"
    return "null" if value is None else quoted(value) if isinstance(value, str) else str(value).lower()

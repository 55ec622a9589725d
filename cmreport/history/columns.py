"""StoredCases as named, compressed columns, and their reduction to counts."""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from cmreport.cases import Cases, Grouping, StoredCases, number_rows
from cmreport.config.values import as_list
from cmreport.history.database import Damaged
from cmreport.stats.base import MISSING, Array
from cmreport.stats.design import Design
from cmreport.tasks import TASKS

Part = tuple[str, int, bytes]
"""A column's name, the part's number and its compressed bytes."""

_LAYOUT = "layout"
_COLUMNS_OF_0_2_0 = ("truth", "prediction", "scores")
_PART_BYTES = 1 << 24  # SQLite refuses a value over 1 GB.


def least_version(stored: StoredCases) -> int:
    """Of the history's format, that can hold these cases."""
    return 3 if _needs_version_3(stored) else 2 if _needs_version_2(stored) else 1


def _needs_version_2(stored: StoredCases) -> bool:
    return bool(stored.repeats) or stored.cases.folds is not None or stored.cases.design.stratum is not None


def _needs_version_3(stored: StoredCases) -> bool:
    """Whether it has a shape that 0.2.0 does not know."""
    is_usual = (
        stored.task.name in ("binary", "multiclass", "multilabel") and "unknown" not in stored.cases.columns
    )
    return not (is_usual and {"truth", "prediction"} <= stored.cases.columns.keys())


def _each_repeat(stored: StoredCases) -> list[Cases]:
    return list(stored.repeats.values()) or [stored.cases]


def _with_each_repeat(stored: StoredCases, change: Callable[[Cases], Cases]) -> StoredCases:
    changed = list(map(change, _each_repeat(stored)))
    return replace(stored, cases=changed[0], repeats=dict(zip(stored.repeats, changed, strict=False)))


def _of_repeat(cases: Cases, place: int) -> dict[str, Array | None]:
    """The columns that one of a model's repeats stores. All share the first one's truth."""
    columns = {**cases.columns, "fold": cases.folds and cases.folds.codes}
    return {f"{name}{place or ''}": each for name, each in columns.items() if name != "truth" or not place}


def encode(stored: StoredCases) -> Iterator[Part]:
    cases, design = stored.cases, stored.cases.design
    named = {
        "id": stored.hashed_ids,
        "place": cases.places,
        **_of_repeat(cases, 0),
        "count": design.count,
        "weight": design.weight,
        "cluster": design.cluster,
        **{f"group{place}": grouping.codes for place, grouping in enumerate(cases.groups.values())},
        "stratum": design.stratum,
    }
    for place, repeat in enumerate(_each_repeat(stored)[1:], 1):
        named |= _of_repeat(repeat, place)
    arrays = {
        name: np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        for name, array in named.items()
        if array is not None
    }
    contents = {name: array.reshape(-1).view(np.uint8).data for name, array in arrays.items()}
    layout = {
        "task": stored.task.name,
        "names": list(cases.columns),
        "classes": stored.classes,
        "positive": stored.positive,
        "score_type": cases.score_type,
        "design_known": design.known,
        "groups": [{"by": by, "labels": grouping.labels} for by, grouping in cases.groups.items()],
        "repeats": list(stored.repeats),
        "folds": cases.folds and cases.folds.labels,
        "columns": {
            name: {"type": array.dtype.str, "shape": array.shape, "crc32": zlib.crc32(contents[name])}
            for name, array in arrays.items()
        },
    }
    yield _LAYOUT, 0, zlib.compress(json.dumps(layout).encode())
    for name, content in contents.items():
        # Hashes do not shrink, and trying is slow.
        level = 0 if name == "id" else 1
        for part, start in enumerate(range(0, len(content), _PART_BYTES)):
            yield name, part, zlib.compress(content[start : start + _PART_BYTES], level)


def decode(parts: Iterable[Part], is_whole: bool) -> StoredCases:
    """`parts` come in order within each column."""
    try:
        contents: dict[str, bytearray] = {}
        for name, _, data in parts:
            contents.setdefault(name, bytearray()).extend(zlib.decompress(data))
        layout = json.loads(contents[_LAYOUT])
        # A damaged index can lead to another run's column, which is sound in itself.
        if any(zlib.crc32(contents[name]) != column["crc32"] for name, column in layout["columns"].items()):
            raise Damaged("a model's columns do not belong together")
        arrays = {
            name: np.frombuffer(contents[name], column["type"]).reshape(column["shape"])
            for name, column in layout["columns"].items()
        }
        groups = {
            tuple(group["by"]): Grouping([tuple(label) for label in group["labels"]], arrays[f"group{place}"])
            for place, group in enumerate(layout["groups"])
        }
        names = layout.get("names", _COLUMNS_OF_0_2_0)
        design = Design(
            len(arrays[names[0]]),
            arrays.get("count"),
            arrays.get("weight"),
            arrays.get("cluster"),
            layout["design_known"],
            stratum=arrays.get("stratum"),
        )
        folds = [tuple(label) for label in layout.get("folds") or []]

        def answered(suffix: str) -> Cases:
            return Cases(
                {name: arrays.get(name + suffix, arrays[name]) for name in names if name in arrays},
                design,
                layout["score_type"],
                groups,
                places=arrays.get("place"),
                folds=Grouping(folds, arrays[f"fold{suffix}"]) if folds else None,
            )

        repeats = {name: answered(str(place or "")) for place, name in enumerate(layout.get("repeats", []))}
        task, classes, positive = TASKS[layout["task"]], layout["classes"], layout["positive"]
        return StoredCases(answered(""), task, classes, positive, is_whole, arrays.get("id"), repeats)
    except (KeyError, TypeError, ValueError, zlib.error) as error:
        raise Damaged(f"a model's columns cannot be read ({error})") from error


def without_unused_classes(stored: StoredCases) -> StoredCases:
    """Drops the classes that no case has. Runs inherit classes, so a stray label would never go away."""
    if stored.task.shape != "multiclass":
        return stored
    is_used = np.zeros(len(stored.classes), bool)
    if "truth" in stored.cases.columns:
        is_used[stored.cases.truth] = True
    for cases in _each_repeat(stored):
        assert cases.prediction is not None
        is_used[cases.prediction[cases.prediction != MISSING]] = True
        if cases.scores is not None and not is_used.all():
            no_chance = 0 if cases.score_type == "probability" else -np.inf
            is_used |= (cases.scores > no_chance).any(axis=0)
    if is_used.all():
        return stored

    def recoded(cases: Cases) -> Cases:
        assert cases.prediction is not None
        recode = np.append(np.cumsum(is_used) - 1, MISSING).astype(cases.prediction.dtype)
        scores = None if cases.scores is None else cases.scores[:, is_used]
        truth = recode[cases.truth] if "truth" in cases.columns else None
        return cases.with_columns(truth=truth, prediction=recode[cases.prediction], scores=scores)

    return replace(_with_each_repeat(stored, recoded), classes=list(compress(stored.classes, is_used)))


def as_counts(stored: StoredCases) -> StoredCases:
    """One row for each combination of truth, answers, folds and groups. Matrix metrics keep their values."""
    cases, design = stored.cases, stored.cases.design
    keys = [
        cases.truth,
        *as_list(cases.columns.get("unknown")),
        *(grouping.codes for grouping in cases.groups.values()),
    ]
    keys[1:1] = [
        column
        for each in _each_repeat(stored)
        for column in (each.prediction, each.folds and each.folds.codes)
        if column is not None
    ]
    cell = number_rows(keys)
    cells = int(cell.max()) + 1
    example = np.empty(cells, np.intp)
    example[cell] = np.arange(design.rows)
    count = design.sum_by(cell, cells, power=0)
    mean_weight = None if design.weight is None else design.sum_by(cell, cells) / count
    # The spread of the weights and the clusters are gone, and an interval without them would be too narrow.
    known = design.known and design.weight is None and design.cluster is None
    counts = Design(cells, count.round().astype(np.int64), mean_weight, known=known)

    def counted(cases: Cases) -> Cases:
        codes = {
            name: each for name, each in cases.columns.items() if name in ("truth", "prediction", "unknown")
        }
        bare = replace(cases, columns=codes, ids=None, others={})
        return replace(bare.take(example), design=counts, places=None)

    return replace(_with_each_repeat(stored, counted), is_whole=False, hashed_ids=None)

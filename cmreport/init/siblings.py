"""Files that are one model's table: its folds, seeds or parts, its subjects, or its successes and errors."""

import glob
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from cmreport.init import truths
from cmreport.init.columns import ColumnHead
from cmreport.init.ids import shared_id
from cmreport.init.proposal import Proposal
from cmreport.init.roles import ResultTable
from cmreport.inputs.formats.tool_logs import SUBJECT, SUBJECT_CASE

_WORD = r"(?P<word>fold|seed|part|shard|chunk|batch)[._ -]?"
_NUMBER = re.compile(rf"(?P<before>.*{_WORD}|(.*/)?(?=\d+/[^/]+$))\d+(?P<after>.*)", re.IGNORECASE)
"""A number after a word, as in `fold_3.csv`, or a numbered folder, as in `3/test.csv`."""


def with_siblings_joined(tables: list[ResultTable], folder: Path) -> list[ResultTable]:
    """`folder` is where the config will be."""
    if len(tables) < 2:
        return tables
    tables = [each for alike in _grouped(tables, _around_the_number) for each in _as_numbered(alike, folder)]
    tables = [each for alike in _grouped(tables, _logged_model) for each in _as_subjects(alike)]
    return [each for alike in _grouped(tables, _folder_and_columns) for each in _as_outcomes(alike)]


def _grouped(tables: list[ResultTable], key: Callable[..., Hashable]) -> list[list[ResultTable]]:
    """A table whose key is None is alone."""
    groups: dict[Hashable, list[ResultTable]] = {}
    for table in tables:
        groups.setdefault((key(table) or table, repr(table.options)), []).append(table)
    return list(groups.values())


def _around_the_number(table: ResultTable) -> Hashable:
    number = _NUMBER.fullmatch(table.file.written)
    return number and (number["before"], number["after"], *table.reader.columns)


def _as_numbered(tables: list[ResultTable], folder: Path) -> list[ResultTable]:
    """They are named by a pattern such as `fold_{fold}.csv` if that matches just them, and else listed."""
    first, paths = tables[0], [each.file.written for each in tables]
    if len(tables) < 2 or not (number := _NUMBER.fullmatch(paths[0])):
        return tables
    # Bare numbered folders are folds, unless they hold the same cases: those are runs to compare.
    if not number["word"] and (pair := shared_id(first, tables[1])) and not pair[0].column.is_index:
        return tables
    word = (number["word"] or "fold").lower()
    kind = word if word in ("fold", "seed") else "part"
    before, after = glob.escape(number["before"]), glob.escape(number["after"])
    is_exact = set(glob.glob(f"{before}*{after}", root_dir=folder)) == set(paths)  # noqa: PTH207
    slot = "*" if kind == "part" or first.column(kind) else f"{{{kind}}}"
    why = f"{len(paths)} files are read as one model's {kind}s. If they are several models, list each."
    first.file_keys.check("file", f"{before}{slot}{after}" if is_exact else paths, why)
    if kind == "fold" and (is_exact or first.column(kind)):
        first.file_keys.add("folds", kind)
    if kind == "seed" and (is_exact or first.column(kind)):
        first.file_keys.add("repeats", {"column": kind, "kind": "retrained"})
    return [first]


def _logged_model(table: ResultTable) -> Hashable:
    return table.column(SUBJECT_CASE) and table.tool.name


def _as_subjects(tables: list[ResultTable]) -> list[ResultTable]:
    """One model's logs of several tasks are one table, unless they ask the same questions."""
    subjects = {each.first_text(SUBJECT) for each in tables}
    questions = [tuple(asked.first_texts) for each in tables if (asked := each.column("doc_hash", "input"))]
    if len(subjects) == len(tables) > 1 and len(set(questions)) == len(questions):
        return [_joined(tables, f"One model's {len(tables)} subjects.", has_subjects=True)]
    return tables


def _outcome(table: ResultTable) -> bool | None:
    """Whether it is right on every row or wrong on every row. None if neither."""
    found = truths.candidates(table) if table.predictions else []
    outcomes = set(found[0].cells == table.predictions[0].cells) if found else set()
    return bool(outcomes.pop()) if len(outcomes) == 1 else None


def _folder_and_columns(table: ResultTable) -> Hashable:
    return None if _outcome(table) is None else (table.file.path.parent, *table.reader.columns)


def _as_outcomes(tables: list[ResultTable]) -> list[ResultTable]:
    """A file that is right on every row, and one beside it that is wrong on every row, are one run."""
    if len(tables) == 2 and _outcome(tables[0]) != _outcome(tables[1]):
        return [_joined(tables, "One holds the successes and the other the errors, so they are one run.")]
    return tables


def _joined(tables: Sequence[ResultTable], why: str, has_subjects: bool = False) -> ResultTable:
    """One table of their rows, with the columns that all have."""
    whole = replace(tables[0], file_keys=Proposal(), has_subjects=has_subjects)
    whole.file_keys.add("file", [each.file.written for each in tables], why)
    alike = ([each.column(own.name) for each in tables] for own in tables[0].columns)
    whole.columns = [
        ColumnHead(parts[0].name, pa.concat_arrays([each.ids for each in parts if each]))
        for parts in alike
        if parts[0] and all(parts)
    ]
    return whole

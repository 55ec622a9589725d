"""Tables that hold a case more than once: several models, a tuning grid, seeds, folds or padding."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from cmreport.config.values import MOST_MODELS
from cmreport.errors import listed, quoted
from cmreport.init.columns import ColumnHead, combined, count_distinct
from cmreport.init.proposal import Proposal
from cmreport.init.roles import ResultTable
from cmreport.init.words import DESIGN, REPEAT_KINDS, says, says_only
from cmreport.inputs.formats.tool_logs import LOGGED_TABLE, TEST_CASE
from cmreport.inputs.matrices.parsing import TOTALS
from cmreport.stats.base import Array

_SPLITS = ("training", "validation", "test")
_FOLD = re.compile(r"(?i)fold[ _]?\d+")
_MOST_TRIED = 15


@dataclass
class RowLayout:
    """How a table's rows divide into models, repeats and folds."""

    has_ids: bool
    """Whether each id names one case."""
    models: list[tuple[list[str], Proposal]] = field(default_factory=lambda: [([], Proposal())])
    """For each model: the words for its name, and the key that selects its rows."""
    keys: Proposal = field(default_factory=Proposal)
    """The keys that all of those models share."""
    used: list[ColumnHead] = field(default_factory=list)
    doubt: str = ""


def row_layout(
    table: ResultTable, free: Sequence[ColumnHead], ids: ColumnHead | None, truth: Array | None
) -> RowLayout:
    """`free` are the columns that have no role yet, and `truth` is each row's class, if known."""
    cases = ids if ids and not ids.has_blanks and _has_one_truth(ids, truth) else None
    layout, told = RowLayout(cases is not None), table.named_by("models-by")
    few_valued = [each for each in free if each.has_few_values and each not in (*told, table.tool.status)]
    split = next(filter(_held_out, few_valued), None)
    few_valued = [each for each in few_valued if each is not split]
    fold = next(filter(_names_folds, few_valued), None)
    named = [each for each in (table.tool.models, table.tool.resampled) if each and each in few_valued]
    named = named or [each for each in few_valued if each.says_only("model", *REPEAT_KINDS)]
    named += filter(None, [table.column(LOGGED_TABLE)])
    separating = told + [each for each in named if not told or _kind_of_repeat(each, table, None)]
    if cases:
        # Where in a recording a case is does not name a model.
        others = [each for each in few_valued if not (table.tool.models or each.says("offset"))]
        separating = list(dict.fromkeys(told + _telling_apart(cases, separating, others)))
    elif not separating and truth is not None:
        separating = [each for each in few_valued if each is not fold and _repeats_the_truth(each, truth)][:1]

    guessed = [each for each in separating if each not in told]
    kinds = {each: kind for each in guessed if (kind := _kind_of_repeat(each, table, cases))}
    unnamed = [each for each in guessed if each not in (*named, *kinds, fold)]
    if len(separating) > 1 and not kinds:  # Beside the model, 1, 2, 3 count its tries.
        kinds = {each: "resampled" for each in unnamed if _counts_up(each)}
    repeat = next(iter(kinds), None)
    by_model = told or [each for each in separating if each not in (repeat, fold)]
    if repeat:
        _add_repeats(layout.keys, table, repeat, kinds[repeat])
    if fold and fold is not repeat and (repeat or fold not in separating):
        layout.keys.add("folds", fold.name, "Cross-validation: each value is the mean over the folds.")
    if not separating and (padded := _padded_column([*filter(None, [ids]), *free], truth)):
        layout.keys.add("id", padded.name)
        layout.keys.check("repeated_ids", "first", "The first cases come again, as in a padded batch.")
    elif cases and not split and count_distinct(cases, *by_model, *filter(None, [repeat])) < table.rows:
        if cases.name == TEST_CASE:
            layout.keys.add("repeated_ids", "cluster", "A test that was repeated is no new case.")
        layout.keys.check("repeated_ids", "cluster", "Ids repeat, and no column tells their rows apart.")
    elif not cases and (twice := _rows_twice(table, free)):
        layout.doubt = f"{twice:,} rows repeat another in every column, and count twice. Or give --id."
    first_cells = table.columns[0].cells
    if first_cells[-1] in TOTALS and first_cells[-1] not in first_cells[:-1]:
        layout.doubt += " The last row looks like totals, and counts as a case. If so, delete it."
    layout.used = [*by_model, *filter(None, [repeat, fold, split])]
    layout.models = _selections(table, by_model, split)
    if names := [each.name for each in unnamed if each in by_model]:
        why = f"Each value of {listed(names)} is taken for a model. If not, give --models-by."
        layout.models[0][1].doubt(why, "where")
    if not table.is_whole and (layout.used or any(each.says_only(*DESIGN) for each in free)):
        layout.doubt = f"Only the first {table.rows:,} rows were looked at. Do later ones hold other models?"
    return layout


def _add_repeats(keys: Proposal, table: ResultTable, repeat: ColumnHead, kind: str) -> None:
    if not table.is_answered.all():
        why = "Repeats must hold the same cases, and some failed. So a case's answers are pooled instead."
        keys.check("repeated_ids", "cluster", why)
        return
    keys.add("repeats", {"column": repeat.name, "kind": kind})
    if repeat is not table.tool.resampled:
        why = f"Each {quoted(repeat.name)} is a repeat of one model. The kinds are {listed(REPEAT_KINDS)}."
        keys.doubt(why, "repeats")


def _counts_up(column: ColumnHead) -> bool:
    return any(set(column.labels) == set(map(str, range(first, first + column.distinct))) for first in (0, 1))


def _rows_twice(table: ResultTable, free: Sequence[ColumnHead]) -> int:
    """How many rows repeat another wholly, if some column of names or texts should tell them apart."""
    names = [each for each in free if not each.is_numeric and 2 * each.distinct >= table.rows > 4]
    if not names or any(each.is_unique or each.distinct <= 3 for each in names):
        return 0
    return table.rows - count_distinct(*table.columns)


def _held_out(column: ColumnHead) -> str | None:
    """The value of the test rows, if the column tells them from those for training or validation."""
    kinds = {kind: label for label in column.labels for kind in _SPLITS if says(label, kind)}
    is_split = len(kinds) > 1 and len(column.labels) <= 5
    return (kinds.get("test") or kinds.get("validation")) if is_split else None


def _has_one_truth(ids: ColumnHead, truth: Array | None) -> bool:
    """Whether each id has one truth, as the name of a case does and a row's number in its fold does not."""
    if ids.is_unique or truth is None:
        return ids.is_unique or ids.distinct > 1
    return len(set(truth)) < ids.distinct == len(set(zip(ids.codes, truth, strict=True)))


def _telling_apart(
    ids: ColumnHead, likely: list[ColumnHead], few_valued: list[ColumnHead]
) -> list[ColumnHead]:
    """The fewest columns that, with the id, make each row unique. Each must vary within an id."""
    likely = [each for each in likely if count_distinct(ids, each) > ids.distinct]
    if count_distinct(ids, *likely) == len(ids.array):
        return likely
    others = [each for each in few_valued if each not in likely and count_distinct(ids, each) > ids.distinct]
    # A fold also differs between repeats, but it is the repeat that should be named.
    others.sort(key=lambda each: (each.says_only("fold"), each.distinct))
    for more in (each for size in range(1, 4) for each in combinations(others[:_MOST_TRIED], size)):
        found = [*likely, *more]
        # Each model answers most of the cases. A measurement such as the time does not.
        is_crossed = ids.distinct * count_distinct(*found) <= 2 * len(ids.array) or more[-1].says_only("fold")
        if is_crossed and count_distinct(ids, *found) == len(ids.array):
            return found
    return likely


def _repeats_the_truth(column: ColumnHead, truth: Array) -> bool:
    """Whether each value's rows list the same truths in the same order, as models of one test set do.

    Sorted truths would match by accident, so they do not count.
    """
    if np.ptp(np.bincount(column.codes)):
        return False
    first, *others = (truth[column.codes == code] for code in range(column.distinct))
    changes = int((first[1:] != first[:-1]).sum())
    return changes >= max(10, 2 * len(set(first))) and all(np.array_equal(first, each) for each in others)


def _kind_of_repeat(column: ColumnHead, table: ResultTable, ids: ColumnHead | None) -> str | None:
    if column is table.tool.resampled:
        return "resampled"
    if ids and column.says_only("fold") and count_distinct(ids, column) == ids.distinct * column.distinct:
        return "retrained"  # Each fold's model answered the whole test set.
    if column.says_only("retrained") and not all(re.search(r"\d", each) for each in column.first_texts):
        return None  # Runs that have names, and not numbers, are different models.
    return next(filter(column.says_only, REPEAT_KINDS), None)


def _names_folds(column: ColumnHead) -> bool:
    """By its name or its values, since tidymodels calls its column of folds `id`."""
    return column.says_only("fold") or all(map(_FOLD.fullmatch, column.first_texts))


def _padded_column(columns: Sequence[ColumnHead], truth: Array | None) -> ColumnHead | None:
    """A column of ids whose last rows repeat its first ones, as when the last batch is padded."""
    for column in (each for each in columns if each.says("id") or each.is_index or each.is_prose):
        extra, codes = len(column.array) - column.distinct, column.codes
        is_repeated = 0 < extra < column.distinct and np.array_equal(codes[:extra], codes[-extra:])
        if is_repeated and _has_one_truth(column, truth):
            return column
    return None


def _selections(
    table: ResultTable, columns: list[ColumnHead], split: ColumnHead | None
) -> list[tuple[list[str], Proposal]]:
    """A model for each combination of values in these columns: the words of its name, and its `where`."""
    rows = sorted(np.unique(combined(*columns), return_index=True)[1]) if columns else [0]
    namers = [each for each in table.tool.model_names if each.distinct > 1 and "models-by" not in table.told]
    shared: dict[str, Any] = {}
    doubts = []
    if table.tool.status and (failed := int((~table.is_answered).sum())):
        shared[table.tool.status.name] = list(table.tool.answered)
        doubts.append(f"Leaves out failed or invalidated requests ({failed:,} in this file), not refusals.")
    if split:
        shared[split.name] = _held_out(split)
        doubts.append("Only the held-out rows are evaluated.")
    if table.column(LOGGED_TABLE) in columns:
        doubts.append("The same cases come again, as when two tables are logged under one name.")
    if len(rows) > MOST_MODELS:
        doubts.append(f"These are the first {MOST_MODELS} of {len(rows):,} models.")
    selections = []
    for row in rows[:MOST_MODELS]:
        where = {each.name: each.ids[row].as_py() for each in columns}
        keys = Proposal.of(where=where | shared) if where or shared else Proposal()
        keys.doubt(" ".join(doubts), "where")
        name = [
            f"{key} {value}" if value[-1:].isdigit() and not says_only(key, "model") else value
            for key, value in where.items()
        ]
        logged = [each.ids[row].as_py()[:40] for each in namers if where]
        selections.append((logged or name, keys))
    return selections

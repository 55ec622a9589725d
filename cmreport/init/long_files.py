"""Tables that hold a case more than once: several models, a tuning grid, seeds, folds or padding."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from cmreport.config.values import MOST_MODELS
from cmreport.errors import listed, quoted
from cmreport.init.columns import ColumnHead, combined, count_distinct
from cmreport.init.heads import TableHead
from cmreport.init.ids import is_index
from cmreport.init.proposal import Proposal
from cmreport.init.words import REPEAT_KINDS, says, says_only
from cmreport.inputs.formats.tool_logs import LOGGED_TABLE, TEST_CASE
from cmreport.stats.base import Array

_SPLITS = ("training", "validation", "test")
_MOST_TRIED = 15


@dataclass
class RowLayout:
    """How a table's rows divide into models, repeats and folds."""

    models: list[tuple[list[str], Proposal]] = field(default_factory=lambda: [([], Proposal())])
    """For each model: the words for its name, and the key that selects its rows."""
    keys: Proposal = field(default_factory=Proposal)
    """The keys that all of those models share."""
    used: list[ColumnHead] = field(default_factory=list)
    has_ids: bool = False
    """Whether each id names one case."""
    doubt: str = ""


def row_layout(
    table: TableHead, free: Sequence[ColumnHead], ids: ColumnHead | None, truth: Array | None
) -> RowLayout:
    """`free` are the columns that have no role yet, and `truth` is each row's class, if known."""
    layout = RowLayout(has_ids=ids is not None and not ids.has_blanks and _has_one_truth(ids, truth))
    by = table.said.models
    few_valued = [each for each in free if each.has_few_values and each is not by]
    split = next((each for each in few_valued if _held_out(each)), None)
    few_valued = [each for each in few_valued if each not in (split, table.known.status)]
    fold = next((each for each in few_valued if _names_folds(each)), None)
    named = [
        each
        for each in few_valued
        if says_only(each.name, "model", *REPEAT_KINDS) or each.name == LOGGED_TABLE
    ]
    separating = [each for each in (table.known.models, table.known.resampled) if each in few_valued] or named
    if by:
        separating = [by, *(each for each in separating if _kind_of_repeat(each, table, None))]
    if ids and layout.has_ids:
        # Where in a recording a case is does not name a model.
        others = [each for each in few_valued if not (table.known.models or says(each.name, "offset"))]
        separating = _telling_apart(ids, separating, others) if not ids.is_unique else []
        separating = list(dict.fromkeys([*filter(None, [by]), *separating]))
    elif not separating and truth is not None:
        separating = [each for each in few_valued if each is not fold and _repeats_the_truth(each, truth)][:1]

    kinds = {each: _kind_of_repeat(each, table, ids if layout.has_ids else None) for each in separating}
    kinds |= {by: None} if by else {}
    if len(separating) > 1 and not any(kinds.values()):  # Beside the model, 1, 2, 3 count its tries.
        kinds |= {
            each: "resampled" for each in separating if each not in (by, fold, *named) and _counts_up(each)
        }
    repeat = next((each for each in separating if kinds[each]), None)
    separating = [each for each in separating if not by or each in (by, repeat, fold)]
    if repeat and table.is_unanswered.any():
        why = "Repeats must hold the same cases, and some failed. So a case's answers are pooled instead."
        layout.keys.check("repeated_ids", "cluster", why)
    elif repeat:
        why = f"Each {quoted(repeat.name)} is a repeat of one model. The kinds are {listed(REPEAT_KINDS)}."
        layout.keys.add("repeats", {"column": repeat.name, "kind": kinds[repeat]})
        if repeat is not table.known.resampled:
            layout.keys.doubt(why, "repeats")
    if fold and fold is not repeat and not (fold in separating and repeat is None):
        layout.keys.add("folds", fold.name, "Cross-validation: each value is the mean over the folds.")
    explaining = [each for each in separating if each is repeat or each is not fold]
    if not separating and (padded := _padded_column([*filter(None, [ids]), *free], truth)):
        layout.keys.add("id", padded.name)
        layout.keys.check(
            "repeated_ids", "first", "The first cases come again at the end, as when a batch is padded."
        )
    elif ids and layout.has_ids and count_distinct(ids, *explaining) < table.rows and not split:
        why = "Ids repeat, and no column was found that tells their rows apart."
        if ids.name == TEST_CASE:
            layout.keys.add("repeated_ids", "cluster", "A test that was repeated is no new case.")
        layout.keys.check("repeated_ids", "cluster", why)
    elif not (ids and layout.has_ids) and (twice := _rows_twice(table, free)):
        layout.doubt = (
            f"{twice:,} rows repeat another in every column, and count twice. If wrongly, give --id."
        )
    layout.used = list(filter(None, [*separating, fold, split]))
    layout.models = _selections(table, [each for each in separating if each not in (repeat, fold)], split)
    if unnamed := [
        each.name for each in separating if each not in (by, repeat, fold, table.known.models, *named)
    ]:
        why = f"Each value of {listed(unnamed)} is taken for a model. If not, give --models-by."
        layout.models[0][1].doubt(why, "where")
    is_design = any(says_only(each.name, "model", "fold", *REPEAT_KINDS) for each in free)
    if not table.is_whole and (layout.used or is_design):
        layout.doubt = (
            f"Only the first {table.rows:,} rows were looked at. Do later ones hold other models or runs?"
        )
    return layout


def _counts_up(column: ColumnHead) -> bool:
    return any(set(column.labels) == set(map(str, range(first, first + column.distinct))) for first in (0, 1))


def _rows_twice(table: TableHead, free: Sequence[ColumnHead]) -> int:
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
    """Whether each id has one truth, as the name of a case does.

    Row numbers that start again in each fold fail this. So does a column with no more values than there are
    classes.
    """
    if ids.is_unique:
        return True
    is_fine = ids.distinct > (1 if truth is None else len(set(truth)))
    return is_fine and (truth is None or len(set(zip(ids.codes, truth, strict=True))) == ids.distinct)


def _telling_apart(
    ids: ColumnHead, likely: list[ColumnHead], few_valued: list[ColumnHead]
) -> list[ColumnHead]:
    """The fewest columns that, with the id, make each row unique. Each must vary within an id."""
    likely = [each for each in likely if count_distinct(ids, each) > ids.distinct]
    others = [each for each in few_valued if each not in likely and count_distinct(ids, each) > ids.distinct]
    # A fold also differs between repeats, but it is the repeat that should be named.
    others.sort(key=lambda each: (says_only(each.name, "fold"), each.distinct))
    for size in range(4):
        for more in combinations(others[:_MOST_TRIED], size):
            found = [*likely, *more]
            # Each model answers most of the cases. A measurement such as the time does not.
            is_crossed = bool(found) and (
                ids.distinct * count_distinct(*found) <= 2 * len(ids.array)
                or not more
                or says_only(more[-1].name, "fold")
            )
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


def _kind_of_repeat(column: ColumnHead, table: TableHead, ids: ColumnHead | None) -> str | None:
    if column is table.known.resampled:
        return "resampled"
    if (
        ids
        and says_only(column.name, "fold")
        and count_distinct(ids, column) == ids.distinct * column.distinct
    ):
        return "retrained"  # Each fold's model answered the whole test set.
    kind = next((kind for kind in REPEAT_KINDS if says_only(column.name, kind)), None)
    # Runs that have names, and not numbers, are different models.
    return (
        None
        if kind == "retrained" and not all(any(map(str.isdigit, each)) for each in column.first_texts)
        else kind
    )


def _names_folds(column: ColumnHead) -> bool:
    """By its name or its values, since tidymodels calls its column of folds `id`."""
    return says_only(column.name, "fold") or all(
        re.fullmatch(r"(?i)fold[ _]?\d+", each) for each in column.first_texts
    )


def _padded_column(columns: Sequence[ColumnHead], truth: Array | None) -> ColumnHead | None:
    """A column of ids whose last rows repeat its first ones, as when the last batch is padded."""
    for column in columns:
        is_id = says(column.name, "id") or is_index(column) or column.is_prose
        extra = len(column.array) - column.distinct if is_id and not column.is_fractional else 0
        is_repeated = 0 < extra < column.distinct and np.array_equal(
            column.codes[:extra], column.codes[-extra:]
        )
        if is_repeated and _has_one_truth(column, truth):
            return column
    return None


def _selections(
    table: TableHead, columns: list[ColumnHead], split: ColumnHead | None
) -> list[tuple[list[str], Proposal]]:
    """A model for each combination of values in these columns: the words of its name, and its `where`."""
    rows = sorted(np.unique(combined(*columns), return_index=True)[1]) if columns else [0]
    namers = [each for each in table.known.model_names if each.distinct > 1 and not table.said.models]
    selections: list[tuple[list[str], Proposal]] = []
    failed, status = int(table.is_unanswered.sum()), table.known.status
    answered = {status.name: list(table.known.answered)} if status and failed else {}
    for row in rows[:MOST_MODELS]:
        where, keys = {each.name: each.ids[row].as_py() for each in columns}, Proposal()
        if where or split or answered:
            keys.add("where", where | answered | ({split.name: _held_out(split)} if split else {}))
        if answered:
            why = f"Leaves out failed or invalidated requests ({failed:,} in this file), but not refusals."
            keys.doubt(why, "where")
        if split:
            keys.doubt("Only the held-out rows are evaluated.", "where")
        if LOGGED_TABLE in where:
            keys.doubt("The same cases come again, as when two tables are logged under one name.", "where")
        if len(rows) > MOST_MODELS and not selections:
            keys.doubt(f"These are the first {MOST_MODELS} of {len(rows):,} models.", "where")
        name = [
            value if says_only(key, "model") or not value[-1:].isdigit() else f"{key} {value}"
            for key, value in where.items()
        ]
        selections.append(
            ([each.ids[row].as_py()[:40] for each in namers] if namers and where else name, keys)
        )
    return selections

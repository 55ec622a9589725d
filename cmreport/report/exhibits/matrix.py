"""Confusion matrices as tables, and lists of their largest errors."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np

from cmreport.config.values import as_list
from cmreport.report import numbers
from cmreport.report.exhibits.case_lists import lists_of
from cmreport.report.exhibits.cells import NOTHING, part_cell
from cmreport.report.language import _, as_typed, plain
from cmreport.report.names import LONGEST_NAME
from cmreport.report.parts import Cell, Matrix, MatrixCell, MatrixRow, Table, words
from cmreport.report.view import View
from cmreport.results.rows import PairRow
from cmreport.results.tables import CellCounts, summed

MOST_TABLE_CLASSES = 20
_MOST_CLASSES_WITH_SHARES = 6
_SHADES = 5
_WIDTHS = {1: 176, 2: 86, 3: 56}
"""A matrix's width in millimetres, by how many stand side by side."""
_DIGIT, _BOLD_DIGIT = 1.66, 2.36
"""A character's width in millimetres."""


class _Side(NamedTuple):
    """What runs along both sides of a matrix: the classes, or their parents."""

    labels: list[str]
    name: Callable[[str | None, int], str]
    is_binary: bool = False
    parents: Mapping[str, str] = {}
    is_of_parents: bool = False

    def answers(self, missing: float) -> list[str | None]:
        """With None, if any answers are missing."""
        return [*self.labels, None] if missing else [*self.labels]


def classes_in_order(view: View) -> list[str]:
    """The positive class first, or the lowest grade, or each parent's classes together."""
    results = view.results
    if view.task.has_positive:
        return list(view.recalls)
    if positions := results.positions:
        return sorted(results.classes, key=positions.__getitem__)
    if not has_blocks(view):
        return results.classes
    parents = results.parents or {}
    places = {parent: place for place, parent in enumerate(dict.fromkeys(parents.values()))}
    return sorted(results.classes, key=lambda label: places[parents[label]])


def is_ordered(view: View) -> bool:
    return bool(view.results.positions) and view.task.has_classes


def has_blocks(view: View) -> bool:
    """Whether the matrix is drawn in blocks, one for each parent."""
    return bool(view.results.parents) and view.task.has_classes and not is_ordered(view)


def _classes(view: View) -> _Side:
    labels = [*classes_in_order(view), *as_list(view.task.no_class)]
    parents = view.results.parents if has_blocks(view) else None
    return _Side(labels, view.class_name, view.task.has_positive, parents or {})


def axes(view: View) -> tuple[str, str]:
    return (_("Actual"), _("Predicted")) if view.matrix_rows == "truth" else (_("Predicted"), _("Actual"))


def shading_note(view: View) -> str:
    if is_ordered(view):
        return _("Blue cells are right answers. Orange cells are errors, darker the further off they are.")
    return _("Blue is right and orange is wrong. A darker cell is a larger share of its actual class.")


@lru_cache(maxsize=1)
def darkest_error(view: View) -> float:
    """The distance that gets the darkest shade: the whole scale, or a step for each shade if more."""
    places = np.unique(list((view.results.positions or {}).values()))
    return float(max(np.ptp(places), _SHADES * np.diff(places).min()))


def _error_strength(view: View, truth: str, answer: str | None, share: float) -> float:
    """From 0 to 1: the size of an error between ordered classes, and otherwise how common it is."""
    if (positions := view.results.positions) and is_ordered(view) and answer is not None and share:
        return abs(positions[answer] - positions[truth]) / darkest_error(view)
    return float(share**0.5)  # Errors are usually small shares, so their scale is steeper.


def _role(view: View, truth: str, answer: str | None, is_compact: bool) -> str:
    """What a cell of a binary matrix is called."""
    if view.task.has_classes:
        return ""
    if truth == view.results.positive:
        return _("TP") if answer == truth else _("FN") if is_compact else _("FN, type II error")
    return _("TN") if answer == truth else _("FP") if is_compact else _("FP, type I error")


def _margins(cells: CellCounts) -> tuple[Counter[str | None], Counter[str | None]]:
    """The totals of each actual class, and of each answer."""
    actual, predicted = (summed((cell[side], count) for cell, count in cells.items()) for side in (0, 1))
    return actual, predicted


def confusion_matrix(view: View, model: str, is_compact: bool = False) -> Matrix:
    """A compact one has shorter labels, so that two fit on page 1 beside a plot."""
    return _of_counts(view, model, _classes(view), view.cells(model), is_compact)


def parent_matrix(view: View, model: str) -> Matrix:
    """The matrix after each class is replaced by its parent."""
    parents = view.results.parents or {}
    counts = summed(
        ((parents[truth], None if answer is None else parents[answer]), count)
        for (truth, answer), count in view.cells(model).items()
    )

    def name(parent: str | None, limit: int) -> str:
        return view.class_name(None) if parent is None else as_typed(parent, limit)

    side = _Side(list(dict.fromkeys(parents.values())), name, is_of_parents=True)
    return _of_counts(view, model, side, counts)


def _of_counts(view: View, model: str, side: _Side, counts: CellCounts, is_compact: bool = False) -> Matrix:
    (actual, predicted), no_class = _margins(counts), view.task.no_class

    def share(count: float, total: float) -> str:
        return numbers.percent(count / total) if total else NOTHING

    def shade(truth: str, answer: str | None, count: float, total: float) -> str:
        part = count / total if count else 0
        if truth == answer:
            return f"right-{ceil(_SHADES * part - 1e-9)}"
        if not count and side.parents and side.parents[truth] == side.parents.get(answer or ""):
            return "in-block"
        strength = part**0.5 if side.is_of_parents else _error_strength(view, truth, answer, part)
        return f"wrong-{ceil(_SHADES * strength - 1e-9)}"

    def cell(truth: str, answer: str | None) -> MatrixCell:
        count = counts.get((truth, answer), 0)
        if not count and (len(side.labels) > _MOST_CLASSES_WITH_SHARES or truth == answer == no_class):
            return MatrixCell("", shade(truth, answer, 0, 0))
        # Invented entities are no share of an actual class, so they count against their answer.
        whole = predicted[answer] if truth == no_class else actual[truth]
        return MatrixCell(
            numbers.count(count),
            shade(truth, answer, count, whole),
            _role(view, truth, answer, is_compact) if side.is_binary else "",
            "" if truth == no_class else share(count, whole),
            share(count, predicted[answer]),
            shade(truth, answer, count, predicted[answer]),
            lists_of(view).of_cell(model, truth, answer) if count and not side.is_of_parents else "",
        )

    answers = side.answers(predicted[None])
    grid = [[cell(truth, answer) for answer in answers] for truth in side.labels]
    totals = [
        [numbers.count(sums[label]) for label in labels]
        for sums, labels in ((actual, side.labels), (predicted, answers))
    ]
    totals[view.matrix_rows == "truth"].append(numbers.count(sum(counts.values())))
    title = view.model_cell(model, 60)
    title.opens = lists_of(view).of_reason(model, "error")
    return _laid_out(view, side, title, answers, grid, totals, is_compact)


def difference_matrix(view: View, pair: PairRow) -> Matrix:
    """Model minus baseline: in counts if they have the same cases, else in shares of the actual class."""
    side = _classes(view)
    before, after = view.cells(pair["baseline"]), view.cells(pair["model"])
    (sizes_before, answers_before), (sizes, answers_after) = _margins(before), _margins(after)
    answers = side.answers(answers_before[None] + answers_after[None])
    is_counted = sizes == sizes_before

    def change(truth: str, answer: str | None) -> float:
        old, new = before.get((truth, answer), 0), after.get((truth, answer), 0)
        if is_counted:
            return round(new - old, 9)
        if not (sizes[truth] and sizes_before[truth]):
            return 0
        return round(100 * (new / sizes[truth] - old / sizes_before[truth]), 1)

    changes = {(truth, answer): change(truth, answer) for truth in side.labels for answer in answers}
    largest = max(map(abs, changes.values())) or 1

    def cell(truth: str, answer: str | None) -> MatrixCell:
        amount = changes[truth, answer]
        is_gain = (amount > 0) == (truth == answer)
        shade = f"{'right' if is_gain else 'wrong'}-{ceil(3 * abs(amount) / largest)}"
        text = numbers.signed_count(amount) if amount or view.task.has_positive else ""
        opens = lists_of(view).of_cell(pair["model"], truth, answer) if after.get((truth, answer)) else ""
        return MatrixCell(text, shade, _role(view, truth, answer, is_compact=True), opens=opens)

    title = _("{model} minus {baseline}", **view.names(pair))
    if not is_counted:
        title = _("{model} minus {baseline}, in percentage points of each actual class", **view.names(pair))
    grid = [[cell(truth, answer) for answer in answers] for truth in side.labels]
    return _laid_out(view, side, words(title), answers, grid, [[], []], is_compact=False)


def _laid_out(
    view: View,
    side: _Side,
    title: Cell,
    answers: Sequence[str | None],
    grid: list[list[MatrixCell]],
    totals: list[list[str]],
    is_compact: bool,
) -> Matrix:
    """Turns the grid as `matrix_rows` asks, and fits its labels and columns to the page, in millimetres."""
    rows: Sequence[str | None] = side.labels
    columns, (row_totals, column_totals) = answers, totals
    if view.matrix_rows == "prediction":
        rows, columns, row_totals, column_totals = columns, rows, column_totals, row_totals
        grid = [list(column) for column in zip(*grid, strict=True)]
    is_roomy = len(side.labels) <= _MOST_CLASSES_WITH_SHARES
    longest = _longest(side.name(label, LONGEST_NAME) for label in rows)
    axis = len(axes(view)[0]) + 1
    texts = [cell.text for row in grid for cell in row]
    widest = _longest(texts) * (_BOLD_DIGIT if is_roomy else _DIGIT)
    cell = max(widest + 1, _longest(column_totals[:-1]) * _DIGIT + 1, 12 if is_roomy else 4)
    total = max(5, _longest([*row_totals, *column_totals[-1:]])) * _DIGIT if column_totals else 0
    needed = len(columns) * cell + total + min(max(longest, axis), 10) * _DIGIT
    choices = (3, 2, 1) if side.is_binary and is_compact else (2, 1)
    with_names = (len(columns) + 1) * (longest + 1) * _DIGIT + total
    if len(view.models) == 1 and not side.is_binary and with_names <= _WIDTHS[1]:
        needed = max(needed, with_names)  # Nothing stands beside it, so its columns can have names.
    across = next((each for each in choices if needed <= _WIDTHS[each]), 0)
    room = _WIDTHS[across or 1]
    label = min(max(longest + 1, axis) * _DIGIT + 2, max(room - len(columns) * cell - total, 10), room / 3)

    row_labels = [side.name(each, round((1.6 if is_compact else 2.6) * label / _DIGIT)) for each in rows]
    column_labels = [side.name(each, 24 if is_compact else 60) for each in columns]
    longest_word = _longest(word for each in column_labels for word in plain(each).split())
    heading = max(longest_word, longest / 2) if is_roomy else longest
    if not side.is_binary and heading * _DIGIT > (room - label - total) / len(columns):
        # Names would not fit above the columns, so each class gets a number.
        places = {each: numbers.count(place) for place, each in enumerate(side.labels, 1)}
        row_labels = [
            f"{places.get(each or '', NOTHING)}\u2002{name}"
            for each, name in zip(rows, row_labels, strict=True)
        ]
        column_labels = [places.get(each or "", NOTHING) for each in columns]
        label = min(label + 5, max(room - len(columns) * cell - total, label))
    parents = [None if is_compact else side.parents.get(each or "") for each in rows]
    blocks = [
        as_typed(now, 60) if now and now != before else "" for before, now in pairwise([None, *parents])
    ]
    body = [
        MatrixRow(*row) for row in zip(row_labels, grid, row_totals or [""] * len(rows), blocks, strict=True)
    ]
    widths = round(100 * label / room, 1), round(100 * total / room, 1)
    return Matrix(title, *axes(view), column_labels, body, column_totals, is_roomy, *widths, across)


def _longest(texts: Iterable[str]) -> int:
    return max((len(plain(text)) for text in texts), default=0)


def commonest_confusions(view: View, models: Sequence[str], most: int, only_recurring: bool = False) -> Table:
    """`only_recurring` leaves out those that no model makes for more than one case."""
    errors = summed(each for model in models for each in view.errors(model).items())
    cells = [cell for cell, _total in errors.most_common()]
    if only_recurring and not view.is_weighted:
        cells = [
            cell
            for cell in cells
            if any(view.cells(name).get(cell, 0) > view.repeats(name) for name in models)
        ]
    cells = cells[:most]
    table = Table(sortable=True)
    table.add_words(_("Actual"), 30, (view.class_name(truth) for truth, _answer in cells))
    table.add_words(_("Predicted"), 30, (view.class_name(answer) for _truth, answer in cells))
    for model in models:
        sizes, column = view.class_sizes(model), []
        for truth, answer in cells:
            count = view.cells(model).get((truth, answer), 0)
            opens = lists_of(view).of_cell(model, truth, answer) if count else ""
            column.append(part_cell(count, sizes[truth], opens))
        table.add(view.model_heading(model), 18, column)
    return table

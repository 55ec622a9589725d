"""Finds a ready-made confusion matrix in a file or a sheet."""

import re
from contextlib import suppress
from itertools import takewhile
from typing import Any

import numpy as np

from cmreport.config.sources import MatrixSource
from cmreport.errors import InputError, quoted
from cmreport.init.proposal import Proposal
from cmreport.init.words import ROLES, says, says_only, words
from cmreport.inputs.classes import FLAGS
from cmreport.inputs.formats import format_of, open_grid
from cmreport.inputs.formats.grid import Grid, column_letters, text_grid
from cmreport.inputs.formats.printed import BareGrid, WekaGrid, lines_of, nested_counts, printed_grids
from cmreport.inputs.formats.streams import open_text
from cmreport.inputs.matrices.parsing import TOTALS, ParsedMatrix, parse_matrix
from cmreport.inputs.sources.base import Source
from cmreport.spelling import canonical, folded
from cmreport.stats.base import Array

_LARGEST_FILE = 2**22
_WHOLE = re.compile(r"\d+([.,]0*)?")


def guess_matrix(source: Source, options: dict[str, Any], top: Proposal) -> Proposal | None:
    """The keys of `matrix` other than `file`, or None if the table is no matrix."""
    block, kind = Proposal(), format_of(source)
    if kind not in ("text", "spreadsheet", "NumPy", "JSON") or source.size > _LARGEST_FILE:
        return None
    for key, value in options.items():
        block.add(key, value)
    keys = MatrixSource(file="-", rows="truth", **options)
    if (grid := _grid(block, source, kind, keys)) is None:
        return None
    matrix = _add_bare(block, top, grid) or (
        None if kind == "NumPy" else _add_half_labelled(block, top, grid) or _add_labelled(block, grid)
    )
    if matrix is None:
        return None
    if kind == "text":
        with open_text(source, keys.encoding) as file:
            _rows_from_text(block, file.read().splitlines(), grid, matrix.counts)
    for axis, sums in (("truth", matrix.counts.sum(1)), ("prediction", matrix.counts.sum(0))):
        if len(set(sums)) == 1 and len({*matrix.counts.sum(0), *matrix.counts.sum(1)}) > 1:
            block.check(
                "rows", axis, f"Read so, every class has {sums[0]:,.0f} cases, as in a balanced test set."
            )
    why = "Are the rows the truth, as in scikit-learn, or the predictions, as in caret and yardstick?"
    block.choose("rows", ["truth", "prediction"], why)
    return block


def _rows_from_text(block: Proposal, lines: list[str], grid: Grid, counts: Array) -> None:
    """Add `rows` from the supports of a classification report, or from a caption just above the matrix."""
    scored = (re.fullmatch(r"\s*(.+?)(?:\s+[01]\.\d+){3}\s+(\d+)(?:\.0)?\s*", line) for line in lines)
    supports = [int(each[2]) for each in scored if each and not re.search(r"\bavg\b", each[1])]
    fitting = [
        axis for axis, sums in (("truth", 1), ("prediction", 0)) if counts.sum(sums).tolist() == supports
    ]
    if len(fitting) == 1:
        block.add("rows", fitting[0], "Read so, the classes have the supports that the file reports.")
    for line in lines[max(grid.lines[0] - 4, 0) : grid.lines[0]][::-1]:
        caption = re.search(
            r"(?i)\brows?\b\W*(?:are\W+)?(?:the\W+)?(\w+)|(\w+) \(rows|(\w+)(?: label)?\s*\\", line
        )
        if caption and (axis := _axis_named(f"{caption[caption.lastindex or 0]} class")):
            block.check("rows", axis, f"From the caption {quoted(line.strip())}.")


def _grid(block: Proposal, source: Source, kind: str, keys: MatrixSource) -> Grid | None:
    """The last matrix that the file prints, or else all of its cells."""
    if kind == "JSON" and (keys.records is not None or not nested_counts(source, keys)):
        return None
    printed = printed_grids(source, keys) if kind in ("text", "JSON") else []
    printed = [each for each in printed if each.within(keys.range).rows]
    if matrices := [each for each in printed if _bare(each) or _labelled(each)]:
        if len(printed) > 1:
            why = "The file prints several matrices. Which is meant? These are their lines, from the last."
            block.choose("range", [lines_of(each) for each in reversed(matrices)], why)
        if isinstance(matrices[-1], WekaGrid):
            block.add("rows", "truth", "As Weka prints it.")
        return matrices[-1]
    try:
        return text_grid(source, keys) if kind == "text" else open_grid(source, keys)
    except InputError:  # As a table of cases it may yet be read, or else be refused with the cause.
        return None


def _add_bare(block: Proposal, top: Proposal, grid: Grid) -> ParsedMatrix | None:
    """The matrix, if the grid is a square of counts without names. Its keys are then added."""
    if (bare := _bare(grid)) is None:
        return None
    if not isinstance(grid, BareGrid):
        block.add("header", False, "There are only numbers.")
    why = "The matrix does not name its classes. Name them, in its order."
    top.check("classes", [str(code) for code in range(len(bare.counts))], why)
    return bare


def _add_half_labelled(block: Proposal, top: Proposal, grid: Grid) -> ParsedMatrix | None:
    """Likewise, for one that names its columns and not its rows."""
    if not (classes := _names_along_the_top(grid)):
        return None
    block.add("header", False)
    counts = f"A{grid.lines[1]}:{column_letters(len(classes) - 1)}{grid.lines[len(classes)]}"
    block.add("range", counts, "The counts, without the line of names.")
    top.check("classes", classes, "The matrix names its columns. Its rows are taken to be in that order.")
    return _bare(Grid(grid.rows[1:], grid.lines[1:]))


def _add_labelled(block: Proposal, grid: Grid) -> ParsedMatrix | None:
    """Likewise, for one that names both, and may have other cells around it."""
    cells, matrix = _find_range(grid), _labelled(grid)
    part = _labelled(grid.within(cells)) if cells else None
    if part and not (matrix and np.array_equal(matrix.counts, part.counts)):
        block.check("range", cells, "The first block of counts. The cells around it are left out.")
        matrix = part
    if matrix is None:
        return None
    assert matrix.truth and matrix.prediction
    down, across = list(matrix.truth.seen), list(matrix.prediction.seen)
    _guess_rows(block, grid, down, across)
    if label_map := _label_map(down, across):
        block.add("label_map", label_map, "The rows and the columns spell these classes differently.")
    return matrix


def _parsed(grid: Grid, has_header: bool) -> ParsedMatrix | None:
    with suppress(InputError):
        source = MatrixSource(file="-", rows="truth", header=has_header)
        return parse_matrix(grid, "", source)
    return None


def _bare(grid: Grid) -> ParsedMatrix | None:
    first = next((row for row in grid.text(20) if any(row)), [])
    if not first or not first[0].strip() or len(grid.rows) > 2 * len(" ".join(first).split()) + 20:
        return None
    matrix = _parsed(grid, has_header=False)
    return matrix if matrix and matrix.counts.shape[0] == matrix.counts.shape[1] > 1 else None


def _names_along_the_top(grid: Grid) -> list[str]:
    """The names above a square of counts that has none for its rows."""
    names = [cell.strip() for row in grid.text(1) for cell in row]
    rows = [row for row in grid.rows if any(cell != "" for cell in row)]
    is_square = len(rows) == len(names) + 1 and len(set(names) - {""}) == len(names)
    if not is_square or any(says(name, *ROLES, "id") and folded(name) != "true" for name in names):
        return []
    counts = _bare(Grid(grid.rows[1:], grid.lines[1:]))
    return names if counts and counts.counts.max() > 1 else []


def _labelled(grid: Grid) -> ParsedMatrix | None:
    if len(grid.rows) > 4 * max(map(len, grid.rows), default=0) + 20:
        return None
    matrix = _parsed(grid, has_header=True)
    if (
        matrix
        and matrix.truth
        and matrix.prediction
        and _are_axes([*matrix.truth.seen], [*matrix.prediction.seen])
    ):
        return matrix
    return None


def _core(label: str) -> str:
    """A class's name without a word for its axis, such as Actual."""
    for pattern in (r"(?P<axis>[^\s_:.]+)[\s_:.]+(?P<core>.+)", r"(?P<core>.+)[\s_]+(?P<axis>[^\s_]+)"):
        if (match := re.fullmatch(pattern, label.strip())) and says_only(
            match["axis"], "truth", "prediction"
        ):
            return canonical(match["core"])
    return canonical(label)


def _loosely(label: str) -> str:
    """Without spaces, and with No and Yes as 0 and 1."""
    core = "".join(folded(_core(label)).split())
    return str(FLAGS.get(core, core))


def _are_axes(down: list[str], across: list[str]) -> bool:
    """Whether the rows and the columns mostly name the same classes."""
    shared = set(map(_loosely, down)) & set(map(_loosely, across))
    return len(shared) >= max(2, len(down) / 2, len(across) / 2)


def _find_range(grid: Grid) -> str | None:
    """The first block with the same names along its top and its left."""
    text = grid.text(1100)

    def cell(row: int, column: int) -> str:
        return text[row][column].strip() if row < len(text) and column < len(text[row]) else ""

    def goes_on(label: str, count: str) -> bool:
        is_summary = says(label, "summary") or folded(label) in TOTALS - {"all"}
        return bool(label) and not is_summary and bool(_WHOLE.fullmatch(count or "0"))

    def corner(top: int, left: int) -> tuple[int, int] | None:
        rows = [
            *takewhile(lambda row: goes_on(cell(row, left), cell(row, left + 1)), range(top + 1, len(text)))
        ]
        columns = range(left + 1, len(text[top]))
        kept = [*takewhile(lambda column: goes_on(cell(top, column), cell(top + 1, column)), columns)]
        is_matrix = _are_axes([cell(row, left) for row in rows], [cell(top, column) for column in kept])
        return (rows[-1], kept[-1]) if is_matrix else None

    for top in range(min(len(text), 30)):
        for left in range(min(len(text[top]), 6)):
            if found := corner(top, left):
                bottom, right = found
                first = f"{column_letters(left)}{grid.lines[top]}"
                return f"{first}:{column_letters(right)}{grid.lines[bottom]}"
    return None


def _axis_named(cell: str) -> str | None:
    r"""`truth` or `prediction`, if the cell says so. Of `actual \ predicted`, the first word counts."""
    if folded(cell) == "true" or says(cell, "summary"):  # Total Actual stands on the other axis.
        return None
    named = (axis for word in [*words(cell), cell] for axis in ("prediction", "truth") if says(word, axis))
    return next(named, None)


def _guess_rows(block: Proposal, grid: Grid, down: list[str], across: list[str]) -> None:
    """Add `rows`: from class names such as Actual Yes, or from a heading."""
    other = {"truth": "prediction", "prediction": "truth"}
    for labels, is_down in ((down, True), (across, False)):
        axes = {_axis_named(label) for label in labels}
        if len(axes) == 1 and (axis := axes.pop()):
            block.add("rows", axis if is_down else other[axis], f"From the name {quoted(labels[0])}.")
            return
    text = grid.text(40)
    header = next((place for place, row in enumerate(text) if set(across) <= set(row)), 0)
    start = len(text[header]) - 1 - text[header][::-1].index(across[0]) if across[0] in text[header] else 0
    beside = [
        cell for row in text[header + 1 : header + 2 + len(down)] for cell in row[:start] if cell not in down
    ]
    above = text[header - 1][start:] if header else []
    # A caption beside the rows outranks the corner, where pandas puts the name of the columns.
    for cells, is_down in ((beside, True), (above, False), (text[header][:start], True)):
        for cell in cells:
            if axis := _axis_named(cell):
                why = f"From the heading {quoted(cell)}. The wrong choice swaps sensitivity and precision."
                block.check("rows", axis if is_down else other[axis], why)
                return


def _label_map(down: list[str], across: list[str]) -> dict[str, str]:
    """Makes one class of `Actual Yes` and `Predicted Yes`."""
    chosen: dict[str, str] = {}
    for label in down:
        chosen.setdefault(_loosely(label), _core(label))
    if len(chosen) < len(down):
        return {}
    meant = {canonical(label): chosen.get(_loosely(label), _core(label)) for label in [*down, *across]}
    return {label: core for label, core in meant.items() if folded(label) != folded(core)}

"""Finds a ready-made confusion matrix in a file or a sheet, by trying the run's own parser on it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import product, takewhile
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

_LARGEST_FILE = 2**22
_OTHER_AXIS = {"truth": "prediction", "prediction": "truth"}
_REPORT_ROW = re.compile(r"(?m)^(?!.*\bavg\b).+?(?:[ \t]+[01]\.\d+){3}[ \t]+(\d+)(?:\.0)?\s*$")
"""A class's line in a classification report, which ends with its support."""
_CAPTION = re.compile(r"(?i)\brows?\b\W*(?:are\W+)?(?:the\W+)?(\w+)|(\w+) \(rows|(\w+)(?: label)?\s*\\")


def guess_matrix(source: Source, options: dict[str, Any], top: Proposal) -> Proposal | None:
    """The keys of `matrix` other than `file`, or None if the table is no matrix."""
    block, kind = Proposal.of(**options), format_of(source)
    if kind not in ("text", "spreadsheet", "NumPy", "JSON") or source.size > _LARGEST_FILE:
        return None
    keys = MatrixSource(file="-", rows="truth", **options)
    grid = _grid(block, source, kind, keys)
    matrix = grid and (_add_bare(block, top, grid) or (kind != "NumPy" and _add_labelled(block, grid)))
    if not (grid and matrix):
        return None
    sizes = {"truth": matrix.counts.sum(1).tolist(), "prediction": matrix.counts.sum(0).tolist()}
    if kind == "text":
        with open_text(source, keys.encoding) as file:
            _rows_from_text(block, file.read(), grid.lines[0], sizes)
    for axis, own in sizes.items():
        if len(set(own)) == 1 and set(own) != set(sizes[_OTHER_AXIS[axis]]):
            block.check("rows", axis, f"Read so, the test set is balanced, with {own[0]:,} cases a class.")
    why = "Are the rows the truth, as in scikit-learn, or the predictions, as in caret and yardstick?"
    block.choose("rows", list(sizes), why)
    return block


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
    with suppress(InputError):  # As a table of cases it may yet be read, or else be refused with the cause.
        return text_grid(source, keys) if kind == "text" else open_grid(source, keys)
    return None


def _parsed(grid: Grid, has_header: bool) -> ParsedMatrix | None:
    width = max((len(" ".join(row).split()) for row in grid.text(20)), default=0)
    with suppress(InputError):
        if len(grid.rows) <= 4 * width + 20:  # A long table of cases is not worth parsing.
            return parse_matrix(grid, "", MatrixSource(file="-", rows="truth", header=has_header))
    return None


def _bare(grid: Grid) -> ParsedMatrix | None:
    has_corner = next((row[0].strip() for row in grid.text(20) if any(row)), "")
    matrix = _parsed(grid, has_header=False) if has_corner else None
    return matrix if matrix and matrix.counts.shape[0] == matrix.counts.shape[1] > 1 else None


def _labelled(grid: Grid) -> ParsedMatrix | None:
    matrix = _parsed(grid, has_header=True)
    return matrix if matrix and _are_axes(*_names(matrix)) else None


def _names(matrix: ParsedMatrix) -> list[list[str]]:
    return [list(axis.seen) for axis in (matrix.truth, matrix.prediction) if axis]


def _add_bare(block: Proposal, top: Proposal, grid: Grid) -> ParsedMatrix | None:
    """The matrix, if it is a square of counts with no names for its rows. Its keys are then added."""
    if matrix := _bare(grid):
        if not isinstance(grid, BareGrid):
            block.add("header", False, "There are only numbers.")
        why = "The matrix does not name its classes. Name them in its order, as `classes`."
        top.check("classes", [str(code) for code in range(len(matrix.counts))], why)
        return matrix
    names = [cell.strip() for row in grid.text(1) for cell in row]
    is_a_header = any(says(name, *ROLES, "id") and folded(name) != "true" for name in names)
    matrix = None if is_a_header or "" in names else _bare(Grid(grid.rows[1:], grid.lines[1:]))
    if not (matrix and len(matrix.counts) == len(set(names)) == len(names) and matrix.counts.max() > 1):
        return None
    block.add("header", False)
    cells = f"A{grid.lines[1]}:{column_letters(len(names) - 1)}{grid.lines[len(names)]}"
    block.add("range", cells, "The counts, without the line of names.")
    top.check("classes", names, "The matrix names its columns. Its rows are taken to be in that order.")
    return matrix


def _add_labelled(block: Proposal, grid: Grid) -> ParsedMatrix | None:
    """Likewise, for one that names both, and may have other cells around it."""
    cells, matrix = _find_range(grid), _labelled(grid)
    part = _labelled(grid.within(cells)) if cells else None
    if part and not (matrix and np.array_equal(matrix.counts, part.counts)):
        block.check("range", cells, "The first block of counts. The cells around it are left out.")
        matrix = part
    if matrix:
        down, across = _names(matrix)
        _rows_from_headings(block, grid, down, across)
        chosen = {_loosely(label): _core(label) for label in down}
        meant = {canonical(label): chosen.get(_loosely(label), _core(label)) for label in down + across}
        respelled = {label: core for label, core in meant.items() if folded(label) != folded(core)}
        if respelled and len(chosen) == len(down):
            block.add("label_map", respelled, "The rows and the columns spell these classes differently.")
    return matrix


def _core(label: str) -> str:
    """A class's name without a word for its axis, such as Actual."""
    for pattern in (r"(?P<axis>[^\s_:.]+)[\s_:.]+(?P<core>.+)", r"(?P<core>.+)[\s_]+(?P<axis>[^\s_]+)"):
        if (match := re.fullmatch(pattern, label.strip())) and says_only(match["axis"], *_OTHER_AXIS):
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

    def names(labels_and_counts: Iterable[tuple[str, ...]]) -> list[str]:
        return [each[0] for each in takewhile(lambda each: _is_of_a_class(*each), labels_and_counts)]

    for top, left in product(range(min(len(text) - 1, 30)), range(6)):
        down = names(tuple(row[left : left + 2]) for row in text[top + 1 :])
        across = names(zip(text[top][left + 1 :], text[top + 1][left + 1 :], strict=False))
        if _are_axes(down, across):
            first = f"{column_letters(left)}{grid.lines[top]}"
            return f"{first}:{column_letters(left + len(across))}{grid.lines[top + len(down)]}"
    return None


def _is_of_a_class(label: str = "", count: str = "") -> bool:
    is_summary = says(label, "summary") or folded(label) in TOTALS - {"all"}
    return bool(label.strip() and not is_summary and re.fullmatch(r"(\d+([.,]0*)?)?", count.strip()))


def _axis_named(cell: str) -> str | None:
    r"""`truth` or `prediction`, if the cell says so. Of `actual \ predicted`, the first word counts."""
    if folded(cell) == "true" or says(cell, "summary"):  # Total Actual stands on the other axis.
        return None
    named = (axis for word in [*words(cell), cell] for axis in ("prediction", "truth") if says(word, axis))
    return next(named, None)


def _rows_from_headings(block: Proposal, grid: Grid, down: list[str], across: list[str]) -> None:
    """Add `rows` from class names such as Actual Yes, or from a heading. The first clue stands."""
    for labels in (down, across):
        if len(axes := set(map(_axis_named, labels))) == 1 and (axis := axes.pop()):
            rows = axis if labels is down else _OTHER_AXIS[axis]
            block.add("rows", rows, f"From the name {quoted(labels[0])}.")
    text = grid.text(40)
    header = next((place for place, row in enumerate(text) if set(across) <= set(row)), 0)
    start = max((place for place, cell in enumerate(text[header]) if cell == across[0]), default=0)
    beside = [cell for row in text[header + 1 :][: len(down) + 1] for cell in row[:start] if cell not in down]
    above = text[header - 1][start:] if header else []
    # A caption beside the rows outranks the corner, where pandas puts the name of the columns.
    for cell in [*beside, *above, *text[header][:start]]:
        if axis := _axis_named(cell):
            why = f"From the heading {quoted(cell)}. The wrong choice swaps sensitivity and precision."
            block.check("rows", _OTHER_AXIS[axis] if cell in above else axis, why)


def _rows_from_text(block: Proposal, text: str, first_line: int, sizes: dict[str, list[int]]) -> None:
    """Add `rows` from the supports of a classification report, or from a caption just above the matrix."""
    supports = list(map(int, _REPORT_ROW.findall(text)))
    if len(fitting := [axis for axis, own in sizes.items() if own == supports]) == 1:
        block.add("rows", fitting[0], "Read so, the classes have the supports that the file reports.")
    for line in reversed(text.splitlines()[max(first_line - 4, 0) : first_line]):
        caption = _CAPTION.search(line)
        if caption and (axis := _axis_named("".join(caption.groups("")) + " class")):
            block.check("rows", axis, f"From the caption {quoted(line.strip())}.")

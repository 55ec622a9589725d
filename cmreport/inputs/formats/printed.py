"""Confusion matrices as programs print them, among other lines of a log."""

import re
from collections.abc import Iterator
from itertools import takewhile

from cmreport.config.sources import SourceKeys
from cmreport.errors import FaultCode, printable
from cmreport.inputs.formats.grid import Grid
from cmreport.inputs.formats.streams import open_text
from cmreport.inputs.sources.base import Source

_ROW = r"\[[^][a-df-zA-DF-Z'\"]*\]"
_NESTED_LISTS = re.compile(rf"\[\s*{_ROW}(?:[\s,.]*{_ROW})+\s*\]")
_MARKDOWN_RULE = re.compile(r"\|( *:?-+:? *\|)+ *")
_WEKA_ROW = re.compile(r"([\d\s]+)\|\s*\w+ = (.+)")


class BareGrid(Grid):
    """A matrix of counts without names, whatever `header` says."""


class WekaGrid(Grid):
    """A matrix as Weka prints it, whose rows are always the truth."""


def printed_grids(source: Source, keys: SourceKeys) -> list[Grid]:
    with open_text(source, keys.encoding) as file:
        lines = file.read().splitlines()
    return [*_nested_lists("\n".join(lines)), *_wekas(lines), *_aligned(lines), *_markdown(lines)]


def printed_grid(source: Source, keys: SourceKeys) -> Grid | None:
    """The matrix that a text prints, if it does. Of several, `range` picks one by its lines."""
    grids = [grid for grid in printed_grids(source, keys) if grid.within(keys.range).rows]
    if len(grids) > 1:
        raise FaultCode.AMBIGUOUS_LAYOUT.error(
            f"{printable(source.name)} prints {len(grids):,} matrices. "
            f"Set `range` to the lines of one, such as {lines_of(grids[-1])} for the last."
        )
    return next(iter(grids), None)


def nested_counts(source: Source, keys: SourceKeys) -> Grid | None:
    """The matrix in a JSON file: a list of lists, alone or under a key such as `confusion_matrix`."""
    with open_text(source, keys.encoding) as file:
        text = file.read()
    is_named = re.search(rf'(?i)(^|(matrix|"cm)"\s*:)\s*{_NESTED_LISTS.pattern}', text)
    return printed_grid(source, keys) if is_named else None


def lines_of(grid: Grid) -> str:
    return f"A{grid.lines[0]}:A{grid.lines[-1]}"


def _nested_lists(text: str) -> Iterator[Grid]:
    """`[[9 1] [2 8]]`, from NumPy, PyTorch or JSON. A `...` for rows left out stays, and is no count."""
    for match in _NESTED_LISTS.finditer(text):
        rows = list(re.finditer(r"\[([^][]*)\]|\.\.\.", match[0]))
        cells = [(row[1] or row[0]).replace(",", " ").split() for row in rows]
        first = text.count("\n", 0, match.start()) + 1
        yield BareGrid(cells, [first + match[0].count("\n", 0, row.start()) for row in rows])


def _wekas(lines: list[str]) -> Iterator[Grid]:
    """Under `a b <-- classified as`, rows such as `9 1 | a = yes`."""
    for start in (place for place, line in enumerate(lines) if re.search("<-+ classified as", line)):
        rows = [match for match in takewhile(bool, map(_WEKA_ROW.fullmatch, lines[start + 1 :])) if match]
        if rows:
            body = [[row[2].strip(), *row[1].split()] for row in rows]
            cells = [["", *(row[0] for row in body)], *body]
            yield WekaGrid(cells, range(start + 1, start + 1 + len(cells)))


def _aligned(lines: list[str]) -> Iterator[Grid]:
    """R's `table` and `write.table`, and `pandas.crosstab`: names and counts, parted by spaces."""
    split = [line.replace('"', "").split() if not re.search("[,;\t|]", line) else [] for line in lines]
    for start, header in enumerate(split):
        if len(header) < 2 or not re.search('  |" "', "".join(lines[start : start + 3])):
            continue
        # pandas prints the name of the rows on a line of its own.
        skip = len(split[start + 1 : start + 2] and split[start + 1]) == 1
        corner = split[start + 1] if skip else header[:1]
        for names in (header, header[1:]):
            body = split[start + 1 + skip :][: len(names)]
            is_square = len(names) > 1 and [row[:1] for row in body] == [[name] for name in names]
            if is_square and all(len(row) == len(names) + 1 and "".join(row[1:]).isdecimal() for row in body):
                numbers = [start + 1, *range(start + 2 + skip, start + 2 + skip + len(body))]
                yield Grid([[corner[0] if skip or names != header else "", *names], *body], numbers)


def _markdown(lines: list[str]) -> Iterator[Grid]:
    """A table with the same names along its top and its left."""
    for rule in (place for place, line in enumerate(lines) if place and _MARKDOWN_RULE.fullmatch(line)):
        table = [lines[rule - 1], *takewhile(lambda line: line.startswith("|"), lines[rule + 1 :])]
        header, *body = ([cell.strip(" *") for cell in line.strip()[1:-1].split("|")] for line in table)
        if len(body) > 1 and header[1:] == [row[0] for row in body]:
            yield Grid([header, *body], [rule, *range(rule + 2, rule + 2 + len(body))])

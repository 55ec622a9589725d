"""What a page is made of. Sections fill these in, and the templates lay them out."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

from cmreport.report.language import plain
from cmreport.results.rows import MetricRow

T = TypeVar("T")
_PAGE_WIDTH = 178


class Look(NamedTuple):
    """A model's colour, line and marker, which it keeps throughout."""

    colour: str
    dash: str = "solid"
    glyph: str = ""


_COLOURS = [
    *("#0b5fa5", "#c4510f", "#00805e", "#a8468a", "#8a6d00", "#2b8fc4"),
    *("#5b3fa8", "#b3263a", "#4f7a1c", "#1c2530", "#0a7c85"),
]
BASELINE_LOOK = Look("#667180", "dashed", "■")


def look_of(place: int) -> Look:
    return Look(_COLOURS[place % len(_COLOURS)], ("solid", "dotted", "dashed")[place % 3], "●◆★✚◀"[place % 5])


class Forest(NamedTuple):
    """An interval drawn to scale. Each place is a percentage of the cell's width."""

    dot: float
    start: float
    width: float
    zero: float | None
    """The upright line that it is compared with."""
    colour: str | None = None


@dataclass(frozen=True)
class Scale:
    """The range that the intervals of one column are drawn on."""

    low: float
    high: float
    zero: float | None = None

    @classmethod
    def around(cls, rows: Iterable[MetricRow | None], zero: float | None = None) -> "Scale":
        """The narrowest that holds these values and their intervals."""
        ends = [end for row in rows if row for end in (row["value"], row["low"], row["high"])]
        known = [each for each in [*ends, zero] if each is not None] or [0.0]
        return cls(min(known), max(known), zero)

    def _place(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5
        return round(4 + 92 * share, 1)

    def track(self, value: float, low: float | None, high: float | None, colour: str) -> "Cell":
        """A cell that holds only the interval, on a grey band as wide as the scale."""
        return Cell(kind="track", forest=self.forest(value, low, high, colour))

    def forest(
        self, value: float, low: float | None, high: float | None, colour: str | None = None
    ) -> Forest:
        start, end = sorted(self._place(value if each is None else each) for each in (low, high))
        zero = None if self.zero is None else self._place(self.zero)
        return Forest(self._place(value), start, round(end - start, 1), zero, colour)


@dataclass
class Cell:
    text: str = ""
    aside: str = ""
    """Small, on the same line."""
    note: str = ""
    """Small, on a line below."""
    kind: str = ""
    """CSS classes: `words` aligns it as text, and `strong`, `faint` or a status colour it."""
    look: Look | None = None
    forest: Forest | None = None
    order: float | None = None
    """What the column is sorted by, if not by its text."""
    label_parts: Sequence[str | None] = ()
    """For a crossed group, its value in each column. It is sorted by one after the other."""
    opens: str = ""
    """The key of a list of cases, from `case_lists`."""
    items: list["Cell"] = field(default_factory=list)
    """Several short things that stand in a line."""
    picture: str = ""
    """A data URI."""


def words(text: str, note: str = "", kind: str = "") -> Cell:
    return Cell(text, note=note, kind=f"words {kind}".strip())


@dataclass
class Table:
    """It is filled column by column. A row's first cell heads it, and a row of one cell is a subheading."""

    caption: Cell | None = None
    notes: list[str] = field(default_factory=list)
    sortable: bool = False
    header: list[Cell] = field(default_factory=list)
    widths: list[float] = field(default_factory=list)
    """In proportion to one another."""
    rows: list[list[Cell]] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.rows)

    def add(self, heading: Cell | str, width: float, contents: Iterable[Cell | str], kind: str = "") -> None:
        """Adds a column. Any bare text becomes a cell of this kind, which by default is a number."""
        top, *cells = (
            Cell(each, kind=kind) if isinstance(each, str) else each for each in (heading, *contents)
        )
        rows = self.rows if self.header else [[] for _cell in cells]
        self.rows = [[*row, cell] for row, cell in zip(rows, cells, strict=True)]
        self.header.append(top)
        self.widths.append(width)

    def add_words(self, heading: Cell | str, width: float, contents: Iterable[Cell | str]) -> None:
        self.add(heading, width, contents, kind="words")

    def divide(self, subheadings: Iterable[Cell | str]) -> None:
        """Takes each row's subheading, and sets it above the first of its rows. No column can follow."""
        rows, self.rows, last = self.rows, [], None
        for title, row in zip(subheadings, rows, strict=True):
            if title != last:
                self.rows.append([words(title) if isinstance(title, str) else title])
            self.rows.append(row)
            last = title

    @property
    def headings(self) -> list[Cell]:
        """The header. In a column with intervals beside its values, the heading stands over the values."""
        ranged = {place for row in self.rows for place, cell in enumerate(row) if "ranged" in cell.kind}
        return [
            replace(cell, kind="over-ranged") if place in ranged else cell
            for place, cell in enumerate(self.header)
        ]

    @property
    def aside_width(self) -> float:
        """In ems. Intervals beside their values all get one width, so that the values line up."""
        lengths = [len(plain(cell.aside)) for row in self.rows for cell in row if "ranged" in cell.kind]
        return round(0.62 * max(lengths, default=0), 1)

    @property
    def shares(self) -> list[float]:
        """Each column's percentage of the width. Columns of words give way, so that no number is broken."""
        full = [row for row in self.rows if len(row) > 1]
        aside = 2.5 * self.aside_width
        needs = [
            max(_millimetres(cell, aside) for cell in column)
            for column in zip(self.header, *full, strict=True)
        ]
        wanted = [_PAGE_WIDTH * width / sum(self.widths) for width in self.widths]
        lack = sum(max(need - width, 0) for need, width in zip(needs, wanted, strict=True))
        spare = [max(width - need, 0) for need, width in zip(needs, wanted, strict=True)]
        taken = min(lack / sum(spare), 1) if any(spare) else 0
        widths = [
            max(need, width - taken * each) for need, width, each in zip(needs, wanted, spare, strict=True)
        ]
        return [round(100 * width / sum(widths), 1) for width in widths]


def _millimetres(cell: Cell, aside: float) -> float:
    """About how wide the longest word or number in a cell is. Users' long words may be broken."""
    letter = 2.1 if "strong" in cell.kind else 1.85
    widths = [
        len(word) * size
        for text, size in ((cell.text, letter), (cell.aside, 1.5), (cell.note, 1.5))
        for word in plain(text).split(" ")
    ]
    if cell.kind == "axis":
        return len(cell.text) * 1.4 + 4
    if "ranged" in cell.kind:
        return widths[0] + aside + 5
    return min(max(widths) + 4, 28) if "words" in cell.kind or cell.look else max(widths) + 2.5


@dataclass
class MatrixCell:
    text: str
    shade: str
    role: str = ""
    of_actual: str = ""
    of_predicted: str = ""
    predicted_shade: str = ""
    """Its shade when shares of the predicted class are shown."""
    opens: str = ""


class MatrixRow(NamedTuple):
    label: str
    cells: list[MatrixCell]
    total: str
    block: str = ""
    """The name of the parent whose classes start here."""


@dataclass
class Matrix:
    title: Cell
    row_axis: str
    column_axis: str
    columns: list[str]
    rows: list[MatrixRow]
    totals: list[str]
    """Of each column, and last of all cases."""
    is_roomy: bool
    """Whether its cells have room for shares."""
    label_width: float
    total_width: float
    """Both as percentages of the table's width."""
    across: int
    """How many such matrices fit side by side: 0 if even one is too wide for a page."""


class LegendEntry(NamedTuple):
    text: str
    look: Look


class Picture(NamedTuple):
    """An image, and where its ticks and axes are: in percentages of its size, from its left and bottom."""

    uri: str
    x_ticks: tuple[tuple[float, str], ...] = ()
    y_ticks: tuple[tuple[float, str], ...] = ()
    y_axis_at: float = 0
    x_axis_at: float = 0


def data_uri(kind: str, picture: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"


@dataclass
class Figure:
    title: Cell
    picture: Picture
    description: str
    x_title: str
    y_title: str
    across: int
    """How many such figures stand side by side."""
    legend: list[LegendEntry] = field(default_factory=list)
    note: str = ""
    is_raster: bool = False


def chunks(items: Sequence[T], most: int) -> Iterator[Sequence[T]]:
    """Runs of nearly equal length, none longer than `most`."""
    runs = -(-len(items) // most)
    for run in range(runs):
        yield items[-(-run * len(items) // runs) : -(-(run + 1) * len(items) // runs)]

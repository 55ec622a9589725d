"""Draws data. Ticks, titles, legends and users' labels are set around the picture as text.

matplotlib would read `$` as mathematics, and letters drawn as paths make a PDF slow.
"""

import os
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from io import BytesIO, StringIO
from itertools import chain
from math import ceil, floor, log10, nan
from typing import Any, NamedTuple

from cmreport.report.language import _, current
from cmreport.report.parts import Cell, Figure, LegendEntry, Look, Picture, data_uri, words
from cmreport.results.rows import MetricRow, TrendPoint
from cmreport.stats.base import Array
from cmreport.stats.metrics.declaration import Metric

GUIDE, THRESHOLD = Look("#aab2bd"), Look("#1c2530", "dotted")
OF_CLASSES = Look("#1c2530"), Look("#8a94a1", "dashed")
"""The looks of the positive and of the negative class."""
_POINTS_PER_MM = 72 / 25.4
_SIZES = {1: (178, 30), 2: (84, 54), 3: (55, 43), 4: (41, 36)}
"""Width and height in millimetres, by how many figures stand side by side."""
_MARGINS = (9.5, 5.5, 3.5, 2)
"""Left, bottom, right and top, in millimetres."""
_DASHES = {"solid": (), "dashed": (4, 2), "dotted": (1, 1.2)}
_MARKERS = dict(zip("■●◆★✚◀✕", "soD*P<X", strict=True))

Values = tuple[float, ...]
Estimate = tuple[float, float, float]
"""A value, and the ends of its interval."""


class Line(NamedTuple):
    x: Values
    y: Values
    look: Look
    steps: str
    filled: bool


class Points(NamedTuple):
    x: Values
    y: Values
    look: Look
    size: float
    intervals: tuple[Values, ...]


class Axis(NamedTuple):
    low: float
    high: float
    ticks: tuple[tuple[float, str], ...]
    title: str = ""


def axis(low: float, high: float, ticks: Sequence[float], label: Callable[[float], str], title: str) -> Axis:
    return Axis(low, high, tuple((tick, current().local_number(label(tick))) for tick in ticks), title)


def _as_percent(share: float) -> str:
    return f"{100 * share:.6g}%"


def share_axis(title: str = "", across: int = 2) -> Axis:
    return axis(0, 1, (0, 0.25, 0.5, 0.75, 1) if across == 2 else (0, 0.5, 1), _as_percent, title)


def fitted_axis(
    low: float, high: float, title: str = "", as_percent: bool = False, most_ticks: int = 4
) -> Axis:
    if high - low < 1e-9:
        low, high = low - 0.01, high + 0.01
    least = (high - low) / most_ticks
    unit = 10 ** floor(log10(least))
    step = next(each * unit for each in (1, 2, 2.5, 5, 10) if each * unit >= least * (1 - 1e-9))
    inside = [
        round(each * step, 12) + 0.0 for each in range(ceil(low / step - 1e-9), floor(high / step + 1e-9) + 1)
    ]
    return axis(low, high, inside, _as_percent if as_percent else "{:.4g}".format, title)


def metric_axis(
    metric: Metric, values: Iterable[Sequence[float]], margin: float = 0.08, title: str = ""
) -> Axis:
    """Holds all these values, with a share of their range to spare at each end."""
    known = list(chain(*values))
    low, high = min(known), max(known)
    spare = margin * (high - low)
    return fitted_axis(low - spare, high + spare, title, metric.style == "percent")


def row_axis(count: int, labels: Mapping[int, str], title: str = "") -> Axis:
    """For things that stand evenly in a row, such as runs. The labels are by place."""
    return Axis(-0.5, count - 0.5, tuple(labels.items()), title)


def estimate(value: float, low: float | None, high: float | None) -> Estimate:
    """An end that is missing is drawn at the value."""
    return value, value if low is None else low, value if high is None else high


def estimates(rows: Iterable[MetricRow | TrendPoint | None]) -> dict[int, Estimate]:
    """Of the rows that have a value, by their place."""
    return {
        place: estimate(row["value"], row["low"], row["high"])
        for place, row in enumerate(rows)
        if row and row["value"] is not None
    }


@dataclass
class Chart:
    """Collects marks, which are drawn in their order, and becomes a Figure."""

    title: Cell | str
    x: Axis
    y: Axis
    across: int = 2
    legend: list[LegendEntry] = field(default_factory=list)
    marks: list[Line | Points] = field(default_factory=list)

    def line(
        self, x: Any, y: Any, look: Look, name: str = "", steps: str = "default", filled: bool = False
    ) -> None:
        """A line with a name is entered in the legend."""
        self.marks.append(Line(tuple(x), tuple(y), look, steps, filled))
        if name:
            self.legend.append(LegendEntry(name, look))

    def upright(self, x: float, look: Look, name: str = "") -> None:
        self.line((x, x), (self.y.low, self.y.high), look, name)

    def level(self, y: float, look: Look) -> None:
        self.line((self.x.low, self.x.high), (y, y), look)

    def points(self, x: Any, y: Any, look: Look, size: float = 6, intervals: Iterable[Values] = ()) -> None:
        self.marks.append(Points(tuple(x), tuple(y), look, size, tuple(intervals)))

    def series(self, x: Any, estimates: Collection[Estimate], look: Look, size: float = 3.5) -> None:
        """Points with their intervals, joined by a line."""
        values = [each[0] for each in estimates]
        self.line(x, values, look)
        self.points(x, values, look, size, (each[1:] for each in estimates))

    def figure(self, description: str = "") -> Figure:
        """The description is for those who cannot see it."""
        title = words(self.title) if isinstance(self.title, str) else self.title
        usual = _("{plot}, for each model, against {x}.", plot=title.text, x=self.x.title)
        picture = draw(self.x, self.y, tuple(self.marks), self.across)
        return Figure(
            title, picture, description or usual, self.x.title, self.y.title, self.across, self.legend
        )


def side_by_side(models: Sized) -> int:
    """How many plots stand in a row, when each model has its own."""
    return 3 if len(models) > 2 else 2


def data_area(across: int) -> tuple[float, float, float, float]:
    """Left, bottom, width and height of a plot's data, as shares of its picture."""
    (width, height), (left, bottom, right, top) = _SIZES[across], _MARGINS
    return left / width, bottom / height, (width - left - right) / width, (height - bottom - top) / height


@cache
def _matplotlib() -> Any:
    """Its import fails on a backend that is not installed, as when a notebook's shell starts this program."""
    backend = os.environ.pop("MPLBACKEND", None)
    is_new = "matplotlib" not in sys.modules
    try:
        import matplotlib
    finally:
        if backend is not None:
            os.environ["MPLBACKEND"] = backend
    if backend and is_new:
        with suppress(ValueError):  # The caller's own plots still need it.
            matplotlib.rcParams["backend"] = backend
    return matplotlib


@lru_cache(maxsize=256)
def draw(x: Axis, y: Axis, marks: tuple[Line | Points, ...], across: int) -> Picture:
    """Pictures are kept, since the HTML and the PDF show the same plots."""
    matplotlib = _matplotlib()
    defaults = matplotlib.rcParamsDefault.find_all(r"^(path|svg|markers|hatch)\.")
    with matplotlib.rc_context({**defaults, "svg.hashsalt": "cmreport"}):
        uri = data_uri("svg+xml", _Canvas(x, y, across).as_svg(marks).encode())
    left, bottom, width, height = data_area(across)
    ticks = _placed(x, left, width), _placed(y, bottom, height)
    return Picture(uri, *ticks, round(100 * left, 1), round(100 * bottom, 1))


def _placed(axis: Axis, start: float, length: float) -> tuple[tuple[float, str], ...]:
    shares = [((tick - axis.low) / (axis.high - axis.low), label) for tick, label in axis.ticks]
    return tuple((round(100 * (start + length * share), 1), label) for share, label in shares)


class _Canvas:
    """Draws straight on matplotlib's renderer: a Figure and its Axes are slow to import and to build."""

    def __init__(self, x: Axis, y: Axis, across: int) -> None:
        from matplotlib.backends.backend_svg import RendererSVG
        from matplotlib.transforms import Affine2D, Bbox, BboxTransform

        self._x, self._y, self._text = x, y, StringIO()
        width, height = (each * _POINTS_PER_MM for each in _SIZES[across])
        no_metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        self._renderer: Any = RendererSVG(width, height, self._text, metadata=no_metadata)
        self._area = Bbox.from_bounds(*data_area(across)).transformed(Affine2D().scale(width, height))
        self._to_page = BboxTransform(Bbox.from_extents(x.low, y.low, x.high, y.high), self._area)

    def as_svg(self, marks: Iterable[Line | Points]) -> str:
        x, y = self._x, self._y
        grid = [(tick, y.low, tick, y.high) for tick, _label in x.ticks]
        self._strokes(grid + [(x.low, tick, x.high, tick) for tick, _label in y.ticks], "#e6e9ed", 0.5)
        self._strokes([(x.low, y.low, x.high, y.low), (x.low, y.low, x.low, y.high)], "#8a94a1", 0.7)
        for mark in marks:
            if isinstance(mark, Line):
                self._draw_line(mark)
            else:
                self._draw_points(mark)
        self._renderer.finalize()
        return self._text.getvalue()

    def _pen(self, colour: str, width: float) -> Any:
        pen = self._renderer.new_gc()
        pen.set_foreground(colour)
        pen.set_linewidth(width)
        return pen

    def _path(self, pen: Any, points: Any, fill: Any = None) -> None:
        from matplotlib.path import Path

        if len(points):
            self._renderer.draw_path(pen, Path(points), self._to_page, fill)

    def _strokes(
        self, strokes: Sequence[tuple[float, float, float, float]], colour: str, width: float
    ) -> None:
        """Many straight lines, each from (x, y) to (x, y), as one path."""
        self._path(
            self._pen(colour, width), [end for each in strokes for end in (each[:2], each[2:], (nan, nan))]
        )

    def _draw_line(self, line: Line) -> None:
        from matplotlib.cbook import STEP_LOOKUP_MAP

        width = 0.8 if line.look.colour == GUIDE.colour else 1.3
        points = list(zip(*STEP_LOOKUP_MAP[line.steps](line.x, line.y), strict=True))
        if line.filled:
            wash = self._pen(line.look.colour, 0)
            wash.set_alpha(0.18)
            self._path(wash, [(line.x[0], 0), *points, (line.x[-1], 0)], wash.get_rgb())
        pen = self._pen(line.look.colour, width)
        pen.set_dashes(0, [each * width for each in _DASHES[line.look.dash]] or None)
        pen.set_clip_rectangle(self._area.expanded(1.02, 1.02))
        self._path(pen, points)

    def _draw_points(self, points: Points) -> None:
        from matplotlib.colors import to_rgb
        from matplotlib.markers import MarkerStyle
        from matplotlib.path import Path

        colour = points.look.colour
        bars = [(x, low, x, high) for x, (low, high) in zip(points.x, points.intervals, strict=False)]
        self._strokes(bars, colour, 0.7)
        if points.x:
            marker = MarkerStyle(_MARKERS[points.look.glyph]).scaled(points.size)
            shape = marker.get_path(), marker.get_transform()
            places = Path(list(zip(points.x, points.y, strict=True)))
            self._renderer.draw_markers(
                self._pen("white", 0.5), *shape, places, self._to_page, to_rgb(colour)
            )


def raster(colours: Array) -> Picture:
    """Rows × columns × RGB bytes, as a PNG."""
    from PIL import Image

    picture = BytesIO()
    Image.fromarray(colours).save(picture, "png")
    return Picture(data_uri("png", picture.getvalue()))

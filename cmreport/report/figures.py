"""Draws data. Ticks, titles, legends and users' labels are set around the picture as text.

matplotlib would read `$` as mathematics, and letters drawn as paths make a PDF slow.
"""

import base64
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from io import BytesIO, StringIO
from math import ceil, floor, log10, nan
from typing import Any, NamedTuple

from cmreport.report.language import current
from cmreport.report.parts import Look, Picture
from cmreport.stats.base import Array

GUIDE, THRESHOLD = Look("#aab2bd"), Look("#1c2530", "dotted")
_POINTS_PER_MM = 72 / 25.4
_SIZES = {1: (178, 30), 2: (84, 54), 3: (55, 43), 4: (41, 36)}
"""Width and height in millimetres, by how many figures stand side by side."""
_MARGINS = (9.5, 5.5, 3.5, 2)
"""Left, bottom, right and top, in millimetres."""
_DASHES = {"solid": (), "dashed": (4, 2), "dotted": (1, 1.2)}
_MARKERS = dict(zip("■●◆★✚◀✕", "soD*P<X", strict=True))

Values = tuple[float, ...]


class Line(NamedTuple):
    x: Values
    y: Values
    look: Look
    steps: str = "default"
    filled: bool = False


class Points(NamedTuple):
    x: Values
    y: Values
    look: Look
    low: Values | None = None
    high: Values | None = None
    size: float = 6


class Axis(NamedTuple):
    low: float
    high: float
    ticks: tuple[tuple[float, str], ...]


def axis(low: float, high: float, ticks: Sequence[float], label: Callable[[float], str]) -> Axis:
    return Axis(low, high, tuple((tick, current().local_number(label(tick))) for tick in ticks))


def _as_percent(share: float) -> str:
    return f"{100 * share:.6g}%"


def share_axis(across: int = 2) -> Axis:
    return axis(0, 1, (0, 0.25, 0.5, 0.75, 1) if across == 2 else (0, 0.5, 1), _as_percent)


def fitted_axis(low: float, high: float, as_percent: bool = False, most_ticks: int = 4) -> Axis:
    if high - low < 1e-9:
        low, high = low - 0.01, high + 0.01
    least = (high - low) / most_ticks
    unit = 10 ** floor(log10(least))
    step = next(each * unit for each in (1, 2, 2.5, 5, 10) if each * unit >= least * (1 - 1e-9))
    inside = [
        round(each * step, 12) + 0.0 for each in range(ceil(low / step - 1e-9), floor(high / step + 1e-9) + 1)
    ]
    return axis(low, high, inside, _as_percent if as_percent else "{:.4g}".format)


@dataclass(frozen=True)
class Plot:
    x: Axis
    y: Axis
    marks: tuple[Line | Points, ...]
    across: int = 2


def data_area(across: int) -> tuple[float, float, float, float]:
    """Left, bottom, width and height of a plot's data, as shares of its picture."""
    (width, height), (left, bottom, right, top) = _SIZES[across], _MARGINS
    return left / width, bottom / height, (width - left - right) / width, (height - bottom - top) / height


def _data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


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
def draw(plot: Plot) -> Picture:
    """Pictures are kept, since the HTML and the PDF show the same plots."""
    matplotlib = _matplotlib()
    defaults = matplotlib.rcParamsDefault.find_all(r"^(path|svg|markers|hatch)\.")
    with matplotlib.rc_context({**defaults, "svg.hashsalt": "cmreport"}):
        picture = _Canvas(plot).as_svg()
    left, bottom, across, up = data_area(plot.across)
    ticks = _placed(plot.x, left, across), _placed(plot.y, bottom, up)
    return Picture(
        _data_uri("image/svg+xml", picture.encode()), *ticks, round(100 * left, 1), round(100 * bottom, 1)
    )


def _placed(axis: Axis, start: float, length: float) -> tuple[tuple[float, str], ...]:
    shares = ((tick - axis.low) / (axis.high - axis.low) for tick, _ in axis.ticks)
    return tuple(
        (round(100 * (start + length * share), 1), label)
        for share, (_, label) in zip(shares, axis.ticks, strict=True)
    )


class _Canvas:
    """Draws straight on matplotlib's renderer: a Figure and its Axes are slow to import and to build."""

    def __init__(self, plot: Plot) -> None:
        from matplotlib.backends.backend_svg import RendererSVG
        from matplotlib.transforms import Affine2D, Bbox, BboxTransform

        self._plot, self._text = plot, StringIO()
        width, height = (each * _POINTS_PER_MM for each in _SIZES[plot.across])
        no_metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        self._renderer: Any = RendererSVG(width, height, self._text, metadata=no_metadata)
        self._area = Bbox.from_bounds(*data_area(plot.across)).transformed(Affine2D().scale(width, height))
        self._to_page = BboxTransform(
            Bbox.from_extents(plot.x.low, plot.y.low, plot.x.high, plot.y.high), self._area
        )

    def as_svg(self) -> str:
        x, y = self._plot.x, self._plot.y
        grid = [(tick, y.low, tick, y.high) for tick, _ in x.ticks]
        self._strokes(grid + [(x.low, tick, x.high, tick) for tick, _ in y.ticks], "#e6e9ed", 0.5)
        self._strokes([(x.low, y.low, x.high, y.low), (x.low, y.low, x.low, y.high)], "#8a94a1", 0.7)
        for mark in self._plot.marks:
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
        if points.low is not None and points.high is not None:
            self._strokes(list(zip(points.x, points.low, points.x, points.high, strict=True)), colour, 0.7)
        if points.x:
            marker = MarkerStyle(_MARKERS[points.look.glyph]).scaled(points.size)
            places = Path(list(zip(points.x, points.y, strict=True)))
            self._renderer.draw_markers(
                self._pen("white", 0.5),
                marker.get_path(),
                marker.get_transform(),
                places,
                self._to_page,
                to_rgb(colour),
            )


def raster(colours: Array) -> Picture:
    """Rows × columns × RGB bytes, as a PNG."""
    from PIL import Image

    picture = BytesIO()
    Image.fromarray(colours).save(picture, "png")
    return Picture(_data_uri("image/png", picture.getvalue()))

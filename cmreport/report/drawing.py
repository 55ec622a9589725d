"""Draws a plot's data as SVG. Ticks, titles, legends and users' labels are set around the picture as text."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from io import BytesIO
from itertools import pairwise
from math import isfinite
from typing import Literal, NamedTuple

from cmreport.report.parts import Look, Picture, data_uri
from cmreport.stats.base import Array

GUIDE = Look("#aab2bd")
_POINTS_PER_MM = 72 / 25.4
_SIZES = {1: (178, 30), 2: (84, 54), 3: (55, 43), 4: (41, 36)}
"""Width and height in millimetres, by how many figures stand side by side."""
_MARGINS = (9.5, 5.5, 3.5, 2)
"""Left, bottom, right and top, in millimetres."""
_DASHES = {"solid": (), "dashed": (4, 2), "dotted": (1, 1.2)}
_MARKERS = {
    "■": "m -3 -3 h 6 v 6 h -6 z",
    "●": "m -3 0 c 0 -4 6 -4 6 0 c 0 4 -6 4 -6 0 z",
    "◆": "m 0 -4 l 4 4 l -4 4 l -4 -4 z",
    "★": "m 0 -4 l 1 2.7 h 2.8 l -2.2 1.8 l 0.8 2.8 l -2.4 -1.6 l -2.4 1.6 l 0.8 -2.8 l -2.2 -1.8 h 2.8 z",
    "✚": "m -1 -3 h 2 v 2 h 2 v 2 h -2 v 2 h -2 v -2 h -2 v -2 h 2 z",
    "◀": "m -3 0 l 6 -3 v 6 z",
    "✕": "m 0 -2 l 2 -2 2 2 -2 2 2 2 -2 2 -2 -2 -2 2 -2 -2 2 -2 -2 -2 2 -2 z",
}
"""The outline of each of the legend's glyphs, from its centre, for a marker of size 6."""

Values = tuple[float, ...]
Stairs = Literal["rise_first", "run_first"] | None
"""How a line goes from one point to the next, if not straight."""
_XY = tuple[float, float]


class Line(NamedTuple):
    x: Values
    y: Values
    look: Look
    steps: Stairs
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

    def share(self, value: float) -> float:
        """How far along it a value lies."""
        return (value - self.low) / (self.high - self.low)


def data_area(across: int) -> tuple[float, float, float, float]:
    """Left, bottom, width and height of a plot's data, as shares of its picture."""
    (width, height), (left, bottom, right, top) = _SIZES[across], _MARGINS
    return left / width, bottom / height, (width - left - right) / width, (height - bottom - top) / height


@lru_cache(maxsize=256)
def draw(x: Axis, y: Axis, marks: tuple[Line | Points, ...], across: int) -> Picture:
    """Pictures are kept, since the HTML and the PDF show the same plots."""
    left, bottom, width, height = data_area(across)
    uri = data_uri("svg+xml", "".join(_Canvas(x, y, across).elements(marks)).encode())
    ticks = _placed(x, left, width), _placed(y, bottom, height)
    return Picture(uri, *ticks, round(100 * left, 1), round(100 * bottom, 1))


def _placed(axis: Axis, start: float, length: float) -> tuple[tuple[float, str], ...]:
    return tuple((round(100 * (start + length * axis.share(tick)), 1), label) for tick, label in axis.ticks)


class _Canvas:
    def __init__(self, x: Axis, y: Axis, across: int) -> None:
        self._x, self._y, self._area = x, y, data_area(across)
        self._width, self._height = (round(each * _POINTS_PER_MM, 2) for each in _SIZES[across])

    def elements(self, marks: Iterable[Line | Points]) -> Iterator[str]:
        x, y, width, height = self._x, self._y, self._width, self._height
        yield f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}pt" height="{height}pt" '
        yield f'viewBox="0 0 {width} {height}" fill="none" stroke-linejoin="round">'
        (left, right), (bottom, top) = _widened(x), _widened(y)
        outline = self._outline([(left, bottom), (right, bottom), (right, top), (left, top)])
        yield f'<clipPath id="area"><path d="{outline} z"/></clipPath>'
        grid = [((tick, y.low), (tick, y.high)) for tick, _label in x.ticks]
        yield self._strokes(
            grid + [((x.low, tick), (x.high, tick)) for tick, _label in y.ticks], "#e6e9ed", 0.5
        )
        yield self._strokes([((x.low, y.high), (x.low, y.low), (x.high, y.low))], "#8a94a1", 0.7)
        for mark in marks:
            yield from self._line(mark) if isinstance(mark, Line) else self._points(mark)
        yield "</svg>"

    def _on_page(self, x: float, y: float) -> str:
        left, bottom, width, height = self._area
        across, up = left + width * self._x.share(x), bottom + height * self._y.share(y)
        return f"{across * self._width:.2f} {(1 - up) * self._height:.2f}"

    def _outline(self, points: Iterable[_XY]) -> str:
        """A point that is not finite breaks the line."""
        commands, is_drawing = [], False
        for x, y in points:
            if isfinite(x + y):
                commands.append(f"{'L' if is_drawing else 'M'} {self._on_page(x, y)}")
            is_drawing = isfinite(x + y)
        return " ".join(commands)

    def _strokes(self, strokes: Iterable[Sequence[_XY]], colour: str, width: float, more: str = "") -> str:
        outline = " ".join(map(self._outline, strokes))
        return (
            f'<path d="{outline}" stroke="{colour}" stroke-width="{width}"{more}/>' if outline.strip() else ""
        )

    def _line(self, line: Line) -> Iterator[str]:
        colour, points = line.look.colour, list(zip(line.x, line.y, strict=True))
        if line.steps:
            points[1:] = [each for pair in pairwise(points) for each in (_corner(*pair, line.steps), pair[1])]
        if line.filled:
            outline = self._outline([(line.x[0], 0), *points, (line.x[-1], 0)])
            yield f'<path d="{outline}" fill="{colour}" fill-opacity="0.18"/>'
        width = 0.8 if colour == GUIDE.colour else 1.3
        dashes = " ".join(f"{each * width:g}" for each in _DASHES[line.look.dash]) or "none"
        yield self._strokes([points], colour, width, f' stroke-dasharray="{dashes}" clip-path="url(#area)"')

    def _points(self, points: Points) -> Iterator[str]:
        colour = points.look.colour
        bars = [((x, low), (x, high)) for x, (low, high) in zip(points.x, points.intervals, strict=False)]
        yield self._strokes(bars, colour, 0.7)
        centres = [self._on_page(x, y) for x, y in zip(points.x, points.y, strict=True) if isfinite(x + y)]
        if centres:
            parts = _MARKERS[points.look.glyph].split()
            shape = " ".join(
                each if each.isalpha() else f"{float(each) * points.size / 6:.3g}" for each in parts
            )
            outline = " ".join(f"M {centre} {shape}" for centre in centres)
            yield f'<path d="{outline}" fill="{colour}" stroke="white" stroke-width="0.5"/>'


def _widened(axis: Axis) -> tuple[float, float]:
    """Lines are cut a little outside the axes, so that one along an edge is drawn whole."""
    spare = (axis.high - axis.low) / 100
    return axis.low - spare, axis.high + spare


def _corner(start: _XY, end: _XY, steps: Stairs) -> _XY:
    return (start[0], end[1]) if steps == "rise_first" else (end[0], start[1])


def raster(colours: Array) -> Picture:
    """Rows × columns × RGB bytes, as a PNG."""
    from PIL import Image

    picture = BytesIO()
    Image.fromarray(colours).save(picture, "png")
    return Picture(data_uri("png", picture.getvalue()))

"""A plot: its axes, its marks and its legend."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from itertools import chain
from math import ceil, floor, log10
from typing import Any

from cmreport.report.drawing import Axis, Line, Points, Stairs, Values, draw
from cmreport.report.language import _, current
from cmreport.report.parts import Cell, Figure, LegendEntry, Look, words
from cmreport.results.rows import MetricRow, TrendPoint
from cmreport.stats.metrics.declaration import Metric

THRESHOLD = Look("#1c2530", "dotted")
OF_CLASSES = Look("#1c2530"), Look("#8a94a1", "dashed")
"""The looks of the positive and of the negative class."""

WithEnds = tuple[float, float, float]
"""A value, and the ends of its interval."""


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


def estimate(value: float, low: float | None, high: float | None) -> WithEnds:
    """An end that is missing is drawn at the value."""
    return value, value if low is None else low, value if high is None else high


def estimates(rows: Iterable[MetricRow | TrendPoint | None]) -> dict[int, WithEnds]:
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
        self, x: Any, y: Any, look: Look, name: str = "", steps: Stairs = None, filled: bool = False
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

    def series(self, x: Any, estimates: Collection[WithEnds], look: Look, size: float = 3.5) -> None:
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

"""What an order or a taxonomy of the classes says about the errors."""

from collections import Counter
from typing import Any

from cmreport.report import figures, numbers
from cmreport.report.exhibits import matrix
from cmreport.report.exhibits.cells import NOTHING
from cmreport.report.exhibits.limits import MOST_MODELS
from cmreport.report.figures import GUIDE, Line, Plot, Points
from cmreport.report.language import _
from cmreport.report.parts import Cell, Figure, LegendEntry, Table, words
from cmreport.report.view import View

_MOST_PLOTTED, _MOST_TICKS = 4, 4


def _shares_by_offset(view: View, model: str) -> dict[float, float]:
    """The share of all cases at each distance from the truth, the right answers aside."""
    positions, cells = view.results.positions or {}, view.cells(model)
    total, shares = sum(cells.values()), dict[float, float]()
    for (truth, answer), count in cells.items():
        if answer is not None and answer != truth:
            offset = round(positions[answer] - positions[truth], 9)
            shares[offset] = shares.get(offset, 0) + count / total
    return shares


def offsets(view: View) -> dict[str, Any] | None:
    """How far off the wrong answers are, and in which direction."""
    if not matrix.is_ordered(view):
        return None
    shares = {name: _shares_by_offset(view, name) for name in view.leading(MOST_MODELS)}
    if not (sizes := sorted({abs(offset) for each in shares.values() for offset in each})):
        return None
    header = [words(_("Model")), Cell(_("Too low")), Cell(_("Too high")), Cell(_("Off by more than 1"))]
    table = Table(header, [34, 20, 20, 26])
    for name, own in shares.items():
        tests = (lambda offset: offset < 0, lambda offset: offset > 0, lambda offset: abs(offset) > 1)
        sums = (sum(share for offset, share in own.items() if test(offset)) for test in tests)
        table.rows.append([view.model_cell(name, limit=40), *(Cell(numbers.percent(each)) for each in sums)])
    plotted = {name: shares[name] for name in view.leading(_MOST_PLOTTED)}
    return {"figure": _offset_figure(view, plotted, sizes[0], sizes[-1]), "table": table}


def _offset_figure(view: View, shares: dict[str, dict[float, float]], step: float, reach: float) -> Figure:
    top = 1.1 * max((share for each in shares.values() for share in each.values()), default=0.01)
    marks: list[Line | Points] = [Line((0, 0), (0, top), GUIDE)]
    for place, (name, own) in enumerate(shares.items()):
        shift = 0.16 * step * (place - (len(shares) - 1) / 2)
        x, y = tuple(offset + shift for offset in own), tuple(own.values())
        marks += [Points(x, y, view.looks[name], (0,) * len(y), y, size=5)] if own else []
    stride = step * -(-round(reach / step) // _MOST_TICKS)
    ticks = [each * stride for each in range(-_MOST_TICKS, _MOST_TICKS + 1) if abs(each * stride) <= reach]
    x_axis = figures.axis(
        -reach - step / 2, reach + step / 2, ticks, lambda tick: f"{tick:+.4g}" if tick else "0"
    )
    return Figure(
        words(_("How far off the wrong answers are")),
        figures.draw(Plot(x_axis, figures.fitted_axis(0, top, as_percent=True), tuple(marks))),
        _("The share of cases at each distance between the predicted and the actual class, for each model."),
        _("Predicted minus actual"),
        _("Share of all cases"),
        2,
        [LegendEntry(view.name(name, 45), view.looks[name]._replace(dash="none")) for name in shares],
    )


def by_parent(view: View) -> dict[str, Any] | None:
    """The matrix of parents, and the share of errors that stay inside one."""
    if not (parents := view.results.parents) or view.task.has_labels:
        return None
    sizes, models = Counter(parents.values()), view.leading(MOST_MODELS)
    header = [
        words(_("Model")),
        Cell(_("Errors")),
        Cell(_("Same parent as the actual class")),
        Cell(_("Another parent")),
        Cell(_("Same parent, if errors were random")),
    ]
    table = Table(header, [28, 10, 22, 18, 22])
    for name in models:
        errors = {cell: count for cell, count in view.cells(name).items() if cell[0] != cell[1]}
        total = sum(errors.values())
        inside = sum(
            count for (truth, answer), count in errors.items() if parents[truth] == parents.get(answer or "")
        )
        by_chance = sum(count * (sizes[parents[truth]] - 1) for (truth, _answer), count in errors.items())
        row = [view.model_cell(name, limit=60), Cell(numbers.count(total))]
        row += [
            Cell(numbers.count(part), numbers.percent(part / total) if total else "", kind="with-share")
            for part in (inside, round(total - inside, 9))
        ]
        row += [Cell(numbers.percent(by_chance / (len(parents) - 1) / total) if total else NOTHING)]
        table.rows.append(row)
    shown = (
        view.leading(2 if view.is_brief else _MOST_PLOTTED) if len(sizes) <= matrix.MOST_TABLE_CLASSES else []
    )
    matrices = [matrix.parent_matrix(view, name) for name in shown]
    return {"table": table, "matrices": [each for each in matrices if each.across]}

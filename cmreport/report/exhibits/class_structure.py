"""What an order or a taxonomy of the classes says about the errors."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from cmreport.report.drawing import GUIDE
from cmreport.report.exhibits import matrix
from cmreport.report.exhibits.cells import count_cell, part_cell, percent_cell
from cmreport.report.exhibits.limits import MOST_MODELS
from cmreport.report.figures import Chart, axis, fitted_axis
from cmreport.report.language import _
from cmreport.report.parts import Cell, Figure, Table
from cmreport.report.view import View

_MOST_PLOTTED, _MOST_TICKS = 4, 4


def _shares_by_offset(view: View, model: str) -> dict[float, float]:
    total = sum(view.cells(model).values())
    return {offset: count / total for offset, count in view.errors_by_offset(model).items()}


def offsets(view: View) -> dict[str, Any] | None:
    """How far off the wrong answers are, and in which direction."""
    if not matrix.is_ordered(view):
        return None
    shares = {name: _shares_by_offset(view, name) for name in view.leading(MOST_MODELS)}
    if not (sizes := sorted({abs(offset) for each in shares.values() for offset in each})):
        return None

    def column(is_counted: Callable[[float], bool]) -> list[Cell]:
        return [percent_cell(sum(own[each] for each in filter(is_counted, own))) for own in shares.values()]

    table = Table()
    table.add_words(_("Model"), 34, (view.model_cell(name, 40) for name in shares))
    table.add(_("Too low"), 20, column(lambda offset: offset < 0))
    table.add(_("Too high"), 20, column(lambda offset: offset > 0))
    table.add(_("Off by more than 1"), 26, column(lambda offset: abs(offset) > 1))
    plotted = {name: shares[name] for name in view.leading(_MOST_PLOTTED)}
    return {"figure": _offset_figure(view, plotted, sizes[0], sizes[-1]), "table": table}


def _offset_figure(view: View, shares: dict[str, dict[float, float]], step: float, reach: float) -> Figure:
    top = 1.1 * max((share for each in shares.values() for share in each.values()), default=0.01)
    stride, end = step * -(-round(reach / step) // _MOST_TICKS), reach + step / 2
    ticks = [each * stride for each in range(-_MOST_TICKS, _MOST_TICKS + 1) if abs(each * stride) <= reach]
    x = axis(-end, end, ticks, lambda tick: f"{tick:+.4g}" if tick else "0", _("Predicted minus actual"))
    y = fitted_axis(0, top, _("Share of all cases"), as_percent=True)
    chart = Chart(_("How far off the wrong answers are"), x, y, legend=view.legend(shares, dash="none"))
    chart.upright(0, GUIDE)
    for place, (name, own) in enumerate(shares.items()):
        shift = 0.16 * step * (place - (len(shares) - 1) / 2)
        stems = [(0, share) for share in own.values()]
        chart.points([offset + shift for offset in own], own.values(), view.looks[name], 5, stems)
    return chart.figure(
        _("The share of cases at each distance between the predicted and the actual class, for each model.")
    )


def by_parent(view: View) -> dict[str, Any] | None:
    """The matrix of parents, and the share of errors that stay inside one."""
    if not (parents := view.results.parents) or view.task.has_labels:
        return None
    sizes, models = Counter(parents.values()), view.leading(MOST_MODELS)
    totals, same, other, by_chance = [], [], [], []
    for errors in map(view.errors, models):
        total = sum(errors.values())
        inside = sum(
            errors[truth, answer] for truth, answer in errors if parents[truth] == parents.get(answer or "")
        )
        siblings = sum(count * (sizes[parents[truth]] - 1) for (truth, _answer), count in errors.items())
        totals.append(count_cell(total))
        same.append(part_cell(inside, total))
        other.append(part_cell(round(total - inside, 9), total))
        by_chance.append(percent_cell(siblings / (len(parents) - 1) / total if total else None))
    table = Table()
    table.add_words(_("Model"), 28, (view.model_cell(name, 60) for name in models))
    table.add(_("Errors"), 10, totals)
    table.add(_("Same parent as the actual class"), 22, same)
    table.add(_("Another parent"), 18, other)
    table.add(_("Same parent, if errors were random"), 22, by_chance)
    shown = view.leading(2 if view.is_brief else _MOST_PLOTTED)
    matrices = [matrix.parent_matrix(view, name) for name in shown if len(sizes) <= matrix.MOST_TABLE_CLASSES]
    return {"table": table, "matrices": [each for each in matrices if each.across]}

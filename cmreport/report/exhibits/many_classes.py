"""A matrix too large for a table: its picture, each class's confusions, and the HTML's look-up."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from cmreport.report import numbers
from cmreport.report.drawing import raster
from cmreport.report.exhibits.case_data import Pool, script_data
from cmreport.report.exhibits.case_lists import lists_of
from cmreport.report.exhibits.cells import NOTHING, class_cell, count_cell, percent_cell
from cmreport.report.exhibits.matrix import axes, classes_in_order, darkest_error, has_blocks, is_ordered
from cmreport.report.language import _, plain
from cmreport.report.parts import Cell, Figure, Table, words
from cmreport.report.view import View
from cmreport.results.tables import grouped, summed
from cmreport.stats.base import Array

_MOST_PIXELS, _SHARPNESS = 200, 4
_MOST_CLUSTERED, _MOST_FINELY_ORDERED = 3000, 300
_NAMES_ON_A_SIDE, _NAME_LENGTH = 54, 18
_IN_A_TABLE, _CELLS_TO_LOOK_UP = 3, 20_000
_BLUE, _ORANGE, _GREY = np.array([11, 95, 165]), np.array([196, 81, 15]), 228
_Confusion = tuple[str, str | None, float]
"""A truth, a wrong answer, and their count."""


class AxisName(NamedTuple):
    text: str
    place: float
    """The middle of its row or column, as a percentage of the picture."""
    is_opposite: bool
    """Whether it stands on the far side, since the near one is taken."""


@dataclass
class NamedPicture:
    figure: Figure
    names: list[AxisName]

    @property
    def name_room(self) -> float:
        """In ems, the length of the longest name."""
        return round(1.5 + 0.62 * max(len(plain(name.text)) for name in self.names), 1)

    @property
    def is_two_sided(self) -> bool:
        return any(name.is_opposite for name in self.names)


def _is_reordered(view: View) -> bool:
    return not (is_ordered(view) or has_blocks(view)) and 2 < len(view.results.classes) <= _MOST_CLUSTERED


def _shares(view: View, model: str, order: Sequence[str]) -> tuple[Array, Array, Array]:
    """For each cell with an answer: the places of its two classes, and its share of the actual one."""
    place = {label: code for code, label in enumerate([*order, None])}
    cells = view.cells(model)
    truth, answer = (np.array([place[cell[side]] for cell in cells]) for side in (0, 1))
    count = np.fromiter(cells.values(), float)
    kept = (answer < len(order)) & (count > 0)
    return truth[kept], answer[kept], count[kept] / np.bincount(truth, count)[truth[kept]]


def picture_order(view: View, models: Sequence[str]) -> list[str]:
    """Classes that are mistaken for one another sit together, unless they have an order or parents."""
    classes = classes_in_order(view)
    if not _is_reordered(view):
        return classes
    from scipy.cluster.hierarchy import leaves_list, linkage

    mixing = np.zeros((len(classes), len(classes)))
    for model in models:
        truth, answer, share = _shares(view, model, classes)
        mixing[truth, answer] += share
    closeness = (mixing + mixing.T)[np.triu_indices(len(classes), 1)]
    tree = linkage(
        closeness.max() - closeness, "average", optimal_ordering=len(classes) <= _MOST_FINELY_ORDERED
    )
    return [classes[code] for code in leaves_list(tree)] if closeness.any() else classes


def _classes_per_dot(order: Sequence[str]) -> int:
    return ceil(len(order) / _MOST_PIXELS)


def _span(order: Sequence[str]) -> int:
    """How many classes the picture has room for: its last dot may not be full."""
    return _classes_per_dot(order) * ceil(len(order) / _classes_per_dot(order))


def _colours(view: View, model: str, order: Sequence[str]) -> Array:
    """A dot for each cell or, past `_MOST_PIXELS` classes, for the fullest cell of each block."""
    (truth, answer, share), block = _shares(view, model, order), _classes_per_dot(order)
    if is_ordered(view):
        places = np.array([(view.results.positions or {})[label] for label in order])
        errors = np.abs(places[answer] - places[truth]) / darkest_error(view)
    else:
        errors = np.sqrt(share)
    side, is_hit = _span(order) // block, truth == answer
    strengths = np.zeros((2, side, side))
    dots = is_hit.astype(int), truth // block, answer // block
    np.maximum.at(strengths, dots, np.where(is_hit, share, errors))
    ground = np.full((side, side, 1), 255)
    if (parents := view.results.parents) and has_blocks(view):
        names = np.array([parents.get(label, "") for label in order[::block]])
        ground[names[:, None] == names] = _GREY
    is_right = (strengths[1] >= strengths[0] ** 2)[..., None]
    strength = np.where(is_right, strengths[1, ..., None], strengths[0, ..., None])
    colours = (ground + (np.where(is_right, _BLUE, _ORANGE) - ground) * strength).astype(np.uint8)
    # Some PDF viewers blur a picture that they enlarge.
    colours = colours.repeat(_SHARPNESS, 0).repeat(_SHARPNESS, 1) if not view.on_screen else colours
    return np.ascontiguousarray(colours if view.matrix_rows == "truth" else colours.swapaxes(0, 1))


def matrix_picture(view: View, model: str, order: Sequence[str]) -> Figure:
    down, across = axes(view)
    description = _("Confusion matrix of {model}, as a picture.", model=view.name(model))
    picture = raster(_colours(view, model, order))
    return Figure(view.model_cell(model, 60), picture, description, across, down, 3, is_raster=True)


def named_picture(view: View, model: str, order: Sequence[str]) -> NamedPicture:
    """The picture with the classes' names along its sides. If not all fit, the weakest are named."""
    place, span = {label: code for code, label in enumerate(order)}, _span(order)
    rows_per_name = ceil(span / _NAMES_ON_A_SIDE)
    if rows_per_name <= 2:
        sides = {label: bool(place[label] % rows_per_name) for label in order}
    else:
        sides = {}
        for label in view.weakest_classes(*view.leading(2))[: 4 * _NAMES_ON_A_SIDE]:
            taken = {
                side for other, side in sides.items() if abs(place[other] - place[label]) < rows_per_name
            }
            if len(taken) < 2:
                sides[label] = False in taken
    names = [
        AxisName(view.class_name(label, _NAME_LENGTH), round(100 * (place[label] + 0.5) / span, 2), side)
        for label, side in sides.items()
    ]
    figure = matrix_picture(view, model, order)
    figure.note = " ".join(_picture_notes(view, order, len(names), rows_per_name))
    return NamedPicture(figure, names)


def _picture_notes(view: View, order: Sequence[str], named: int, rows_per_name: int) -> Iterator[str]:
    if has_blocks(view):
        yield _("Each grey square holds the classes that share a parent.")
    if _is_reordered(view):
        yield _("Classes that get mixed up are placed next to each other.")
    if named < len(order):
        yield _("There is no room to name every class, so the weakest are named.")
    if rows_per_name == 2:
        yield _("To fit, every second name is on the opposite side.")
    if (block := _classes_per_dot(order)) > 1:
        yield _(
            "The cells are too small to draw, so each dot covers {size} by {size} of them and shows the "
            "darkest.",
            size=numbers.count(block),
        )


def _commonest_first(view: View, model: str) -> list[_Confusion]:
    errors = [(*cell, count) for cell, count in view.errors(model).items() if count]
    return sorted(errors, key=lambda each: -each[2])


def class_confusions(view: View, model: str, most: int) -> Table:
    """The weakest classes, each with its own commonest confusions in both directions."""
    errors, sizes = _commonest_first(view, model), view.class_sizes(model)
    outward, inward = (grouped((each[side], each) for each in errors) for side in (0, 1))

    def listed(label: str, by_class: dict[Any, list[_Confusion]]) -> Cell:
        # Many classes are named by numbers, from which a count without brackets could not be told.
        confusions = by_class.get(label, [])
        cell = words("" if confusions else NOTHING)
        for truth, answer, count in confusions[:_IN_A_TABLE]:
            name = view.class_name(answer if truth == label else truth, 30)
            opens = lists_of(view).of_cell(model, truth, answer)
            cell.items.append(Cell(name, f"({numbers.count(count)})", opens=opens))
        if rest := sum(count for *_cell, count in confusions[_IN_A_TABLE:]):
            cell.items.append(Cell(_("others"), f"({numbers.count(rest)})"))
        return cell

    confused = [each for each in view.weakest_classes(*view.leading(2)) if each in outward or each in inward]
    labels, counts = confused[:most], view.slots(shown=most, all=len(view.results.classes))
    note = (
        _("The {shown} weakest of {all}, by F1.", **counts) if confused[most:] else _("Weakest first, by F1.")
    )
    table = Table(view.model_cell(model), [note], sortable=True)
    table.add_words(_("Class"), 17, (class_cell(view, model, label, 44) for label in labels))
    table.add(view.size_title, 8, (count_cell(sizes[label]) for label in labels))
    table.add(_("Sensitivity"), 11, (percent_cell(view.value(model, "sensitivity", each)) for each in labels))
    table.add_words(_("When missed, it was taken for"), 32, (listed(each, outward) for each in labels))
    table.add_words(_("Classes wrongly taken for it"), 32, (listed(each, inward) for each in labels))
    return table


def lookup_data(view: View, models: Sequence[str], order: Sequence[str]) -> Markup:
    """Each model's errors, commonest first, as a flat run of actual class, answer and count.

    A class is its place in `results.classes`, and a count its place in `counts`. Where there are too many
    cells, each class keeps its commonest, and the class -1 stands for all the others.
    """
    classes = view.results.classes
    place = {label: code for code, label in enumerate([*classes, None])}
    counts = Pool()
    fits = sum(len(view.cells(model)) for model in models) <= _CELLS_TO_LOOK_UP
    most = len(place) if fits else max(_CELLS_TO_LOOK_UP // (2 * len(classes) * len(models)), 2)

    def written(count: float) -> int:
        return counts[round(count, 9)]

    def of_model(model: str) -> dict[str, object]:
        cells, sizes = view.cells(model), view.class_sizes(model)
        errors: list[int] = []
        in_row, in_column, others = Counter[int](), Counter[int](), []
        for label, given, count in _commonest_first(view, model):
            truth, answer = place[label], place[given]
            in_row[truth] += 1
            in_column[answer] += 1
            if min(in_row[truth], in_column[answer]) <= most:
                errors += truth, answer, written(count)
            else:
                others += [((truth, -1), count), ((-1, answer), count)]
        errors += [part for rest, count in summed(others).items() for part in (*rest, written(count))]
        found = [cells.get((label, label), 0) for label in classes]
        return {
            "name": view.name(model, 60),
            "place": list(view.models).index(model),
            "found": list(map(written, found)),
            "missed": [written(sizes[label] - right) for label, right in zip(classes, found, strict=True)],
            "errors": errors,
        }

    return script_data(
        names=[plain(view.class_name(label)) for label in place],
        order=[place[label] for label in order],
        span=_span(order),
        truthInRows=view.matrix_rows == "truth",
        weakest=place[view.weakest_classes(*view.leading(2))[0]],
        first=models.index(view.focus),
        models=[of_model(model) for model in models],
        counts=[plain(numbers.count(count)) for count in counts],
    )

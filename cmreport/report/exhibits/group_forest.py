"""One picture of all the groups: each one's values and intervals, against its grouping's reference."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

from cmreport.report import numbers
from cmreport.report.exhibits.cells import SMALL_MARK, blank, count_cell, value_cell
from cmreport.report.language import _, left_to_right, plain
from cmreport.report.names import columns_name, group_name, metric_title
from cmreport.report.parts import Cell, Scale, Table
from cmreport.report.view import View
from cmreport.report.wording.findings.groups import worse_first
from cmreport.results.rows import Group
from cmreport.stats.metrics.declaration import Metric

_FOUND, _SMALL = "#b3261e", "#8a94a1"
_LEAST_OF_A_GROUPING, _LONGEST_NAME = 3, 60


def group_forest(view: View, most: int, without: Collection[tuple[str, ...]] = ()) -> tuple[Table, int]:
    """At most `most` groups of the focus model, and how many are left out. Those of findings go last."""
    metrics = _metrics(view)
    groups = _chosen(view, most, without) if metrics else []
    table = Table()
    table.add_words(_("Group"), 22, (_title(view, group) for group in groups))
    table.add(_("Cases"), 7, (count_cell(view.group_size(view.focus, each), "faint") for each in groups))
    for metric in metrics:
        _add_metric(table, view, metric, groups, 71 / len(metrics))
    table.divide(map(columns_name, groups))
    table.notes = list(_notes(view, table))
    return table, sum(len(each) for by, each in view.groupings.items() if by not in without) - len(groups)


def _disparities(view: View) -> list[tuple[str, Group]]:
    """The metric of each disparity that was found, and whichever of its two groups fares worse."""
    found = view.findings_of("disparity")
    return [(values["metric"], worse_first(view, values)[0][1]) for values in found]


def _metrics(view: View) -> list[Metric]:
    """The two error rates of a binary task and one more metric, or else the first headline metrics."""
    found = [key for key, _group in _disparities(view)]
    if not (view.task.has_positive and view.task.has_matrix):
        return [each for each in view.main_metrics if view.value(view.focus, each.key) is not None][:2]
    is_asked = "primary_metric" in view.results.config or not any(map(view.is_protected, view.groupings))
    keys = ["fpr", "fnr", *found, view.primary.key if is_asked else "selection_rate"]
    if view.primary.uses_scores:
        keys.insert(0, view.primary.key)
    keys = [key for key in dict.fromkeys(keys) if key not in ("sensitivity", "specificity")]
    return [view.catalogue[key] for key in keys[:3]]


def _chosen(view: View, most: int, without: Collection[tuple[str, ...]]) -> list[Group]:
    """The groups to draw. Of too long a grouping: its reference, those of findings, then the largest."""
    found = [each["values"]["group"] for each in view.findings if "group" in each["values"]]
    order = [by for by in dict.fromkeys([*map(tuple, found), *view.groupings]) if by not in without]
    size_of, chosen = partial(view.group_size, view.focus), []
    for place, by in enumerate(order):
        groups, room = list(filter(size_of, view.groupings[by])), most
        if len(groups) > most:  # A long grouping leaves some room for those that follow it.
            room = max(most - _LEAST_OF_A_GROUPING * (len(order) - place - 1), most // 2)
        if not groups or room < min(len(groups), _LEAST_OF_A_GROUPING):
            continue
        reference = view.reference(view.focus, by)
        ranked = sorted(groups, key=lambda each: (each != reference, each not in found, -size_of(each)))
        kept = set(map(id, ranked[:room]))
        chosen += [each for each in groups if id(each) in kept]
        most -= len(kept)
    return chosen


def _title(view: View, group: Group) -> Cell:
    is_reference = group == view.reference(view.focus, tuple(group))
    name = group_name(group, with_columns=False, limit=_LONGEST_NAME)
    return Cell(name, _("reference") if is_reference else "", kind="words")


def _add_metric(table: Table, view: View, metric: Metric, groups: Sequence[Group], width: float) -> None:
    """A column of values, and one of their intervals on a scale with round ends."""
    rows = [view.metric(view.focus, metric.key, None, group) for group in groups]
    narrowest, disparities = Scale.around(rows), _disparities(view)
    low, high = numbers.round_range(narrowest.low, narrowest.high)
    values, tracks = [], []
    for group, row in zip(groups, rows, strict=True):
        value, track = blank(), Cell()
        if row and row["value"] is not None:
            value = replace(value_cell(view, row, fraction=True), note="")
            colour = _SMALL if row["small"] else view.looks[view.focus].colour
            if (metric.key, group) in disparities:
                value.kind, colour = "strong worse", _FOUND
            zero = view.value(view.focus, metric.key, None, view.reference(view.focus, tuple(group)))
            track = Scale(low, high, zero).track(row["value"], row["low"], row["high"], colour)
        values.append(value)
        tracks.append(track)
    ends = plain(f"{numbers.limit(metric, low)}–{numbers.limit(metric, high)}")
    table.add(Cell(metric_title(metric), kind="over-two"), 15, values)
    table.add(Cell(_("scale {range}", range=left_to_right(ends)), kind="axis"), width - 15, tracks)


def _notes(view: View, table: Table) -> Iterator[str]:
    slots = view.slots(size=view.min_group_size)
    yield _("A bar is a {level} interval, and the upright line is the reference group’s value.", **slots)
    if _disparities(view):
        yield _("Bold red marks the group that fares worse in a finding.")
    if any(cell.text.endswith(SMALL_MARK) for row in table.rows for cell in row[2:]):
        yield _("A value marked ‡ rests on fewer than {size} cases, and is left out of gaps.", **slots)

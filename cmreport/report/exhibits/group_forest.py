"""One picture of all the groups: each one's values and intervals, against its grouping's reference."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from cmreport.report import numbers
from cmreport.report.exhibits import cells
from cmreport.report.language import _, as_typed, joined, left_to_right, plain
from cmreport.report.names import group_name, metric_title
from cmreport.report.parts import Cell, Scale, Table, words
from cmreport.report.view import View
from cmreport.report.wording.findings.groups import worse_first
from cmreport.results.rows import Group
from cmreport.stats.metrics.declaration import Metric

_FOUND = "#b3261e"
_LEAST_OF_A_GROUPING, _LONGEST_NAME = 3, 60


class GroupForest(NamedTuple):
    table: Table
    shown: int
    left_out: int


def group_forest(view: View, most: int, without: Collection[tuple[str, ...]] = ()) -> GroupForest | None:
    """At most `most` groups of the focus model. Those that the findings name are the last to be left out."""
    chosen, metrics = _chosen(view, most, without), _metrics(view)
    if not (chosen and metrics):
        return None
    shown = [group for groups in chosen.values() for group in groups]
    scales = [_scale(view, metric, shown) for metric in metrics]
    header = [words(_("Group")), Cell(_("Cases"))]
    for metric, scale in zip(metrics, scales, strict=True):
        ends = "–".join(numbers.limit(metric, end) for end in (scale.low, scale.high))
        header += [
            Cell(metric_title(metric), kind="over-two"),
            Cell(_("scale {range}", range=left_to_right(plain(ends))), kind="axis"),
        ]
    table = Table(header, [22, 7, *[15, 71 / len(metrics) - 15] * len(metrics)])
    for by, groups in chosen.items():
        reference = view.reference(view.focus, by)
        table.rows.append([words(joined(map(as_typed, by)))])
        table.rows += [_row(view, group, reference, metrics, scales) for group in groups]
    table.notes = _notes(view, table)
    return GroupForest(
        table,
        len(shown),
        sum(len(groups) for by, groups in view.groupings.items() if by not in without) - len(shown),
    )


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
    return [view.catalogue[key] for key in dict.fromkeys(keys) if key not in ("sensitivity", "specificity")][
        :3
    ]


def _chosen(
    view: View, most: int, without: Collection[tuple[str, ...]]
) -> dict[tuple[str, ...], list[Group]]:
    """The groups to draw. Of too long a grouping: its reference, those of findings, then the largest."""
    found = [each["values"]["group"] for each in view.findings if "group" in each["values"]]
    order = [by for by in dict.fromkeys([*map(tuple, found), *view.groupings]) if by not in without]
    chosen = {}
    for place, by in enumerate(order):
        groups = [each for each in view.groupings[by] if (view.focus, *each.items()) in view.group_sizes]
        # A long grouping leaves some room for those that follow it.
        room = (
            max(most - _LEAST_OF_A_GROUPING * (len(order) - place - 1), most // 2)
            if len(groups) > most
            else most
        )
        if not groups or room < min(len(groups), _LEAST_OF_A_GROUPING):
            continue
        reference = view.reference(view.focus, by)
        ranked = sorted(
            groups,
            key=lambda each: (
                each != reference,
                each not in found,
                -view.group_sizes[view.focus, *each.items()],
            ),
        )
        kept = set(map(id, ranked[:room]))
        chosen[by] = [each for each in groups if id(each) in kept]
        most -= len(kept)
    return chosen


def _scale(view: View, metric: Metric, groups: Sequence[Group]) -> Scale:
    """A scale with round ends that holds every interval."""
    rows = (view.metric(view.focus, metric.key, None, group) for group in groups)
    scale = Scale.around([end for row in rows if row for end in (row["value"], row["low"], row["high"])])
    return Scale(*numbers.round_range(scale.low, scale.high))


def _row(
    view: View, group: Group, reference: Group, metrics: Sequence[Metric], scales: Sequence[Scale]
) -> list[Cell]:
    title = words(group_name(group, with_columns=False, limit=_LONGEST_NAME))
    title.aside = _("reference") if group == reference else ""
    line = [title, Cell(numbers.count(view.group_sizes[view.focus, *group.items()]), kind="faint")]
    for metric, scale in zip(metrics, scales, strict=True):
        row = view.metric(view.focus, metric.key, None, group)
        if row is None or row["value"] is None:
            line += [Cell(cells.NOTHING, kind="faint"), Cell()]
            continue
        is_found = (metric.key, group) in _disparities(view)
        colour = _FOUND if is_found else "#8a94a1" if row["small"] else view.looks[view.focus].colour
        about = replace(scale, zero=view.value(view.focus, metric.key, None, reference))
        value = replace(cells.value_cell(view, row, fraction=True), note="")
        value.kind = "strong worse" if is_found else value.kind
        line += [
            value,
            Cell(kind="track", forest=about.forest(row["value"], row["low"], row["high"], colour)),
        ]
    return line


def _notes(view: View, table: Table) -> list[str]:
    level = numbers.exact_percent(view.results.level)
    notes = [
        _("A bar is a {level} interval, and the upright line is the reference group’s value.", level=level)
    ]
    if _disparities(view):
        notes.append(_("Bold red marks the group that fares worse in a finding."))
    if any(cell.text.endswith(cells.SMALL_MARK) for row in table.rows for cell in row[2:]):
        size = numbers.count(view.min_group_size)
        notes.append(
            _("A value marked ‡ rests on fewer than {size} cases, and is left out of gaps.", size=size)
        )
    return notes

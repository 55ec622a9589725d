"""Metrics by group: one picture of them all, then the gaps, then each group's values."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, product
from typing import Any

from cmreport.report import numbers
from cmreport.report.exhibits import audit
from cmreport.report.exhibits.cells import count_cell, number_cell, value_cell
from cmreport.report.exhibits.differences import difference_table
from cmreport.report.exhibits.group_forest import group_forest
from cmreport.report.exhibits.limits import more_rows_note
from cmreport.report.language import _, ngettext, separated
from cmreport.report.names import columns_name, group_name, metric_name, metric_title
from cmreport.report.parts import Cell, Scale, Table, chunks, words
from cmreport.report.view import View
from cmreport.results.rows import Comparison, Gap, Group, MetricRow
from cmreport.stats.metrics.declaration import Metric
from cmreport.stats.metrics.registry import metric_of

_RATES = ("sensitivity", "fpr", "precision", "selection_rate")
_FOREST_ON_PAPER, _FOREST_ON_SCREEN = 90, 250
_MOST_COLUMNS, _MOST_REGRESSIONS, _LONG_NAME = 5, 24, 44
_ROWS_ON_PAPER, _ROWS_ON_SCREEN = 130, 250


def build(view: View) -> dict[str, Any] | None:
    groupings = view.groupings
    if not groupings:
        return None
    models = [name for name in view.leading(3) if any(size["model"] == name for size in view.results.groups)]
    most = _FOREST_ON_SCREEN if view.on_screen else _FOREST_ON_PAPER
    essentials: dict[str, Any] = {"forest": None, "worse": _regressions(view), "impact": None}
    if view.page_one.groups < sum(map(len, groupings.values())):
        without = view.groupings_in_panels if view.is_brief else []
        essentials["forest"], left_out = group_forest(view, most, without)
        essentials["forest"].notes += more_rows_note(left_out)
    if not (view.has_whole_audit or (view.is_brief and view.task.has_truth)):
        essentials["impact"], _left_out = audit.impact_table(view, most)
    if view.is_brief and not any(essentials.values()):
        return None
    essentials["model"] = view.name(view.focus, 45)
    if view.is_brief:
        return essentials
    room = (_ROWS_ON_SCREEN if view.on_screen else _ROWS_ON_PAPER) // len(groupings)
    rates = [view.catalogue[key] for key in _RATES if view.metric(view.focus, key)]
    gapped = list(dict.fromkeys([view.primary, *(rates or view.headline)]))
    is_binary = view.task.has_positive and view.task.has_matrix
    return essentials | {
        "has_fairness": is_binary and any(map(view.is_protected, groupings)),
        "has_small": any(row["small"] for row in view.results.metrics if row["class"] is None),
        "least_size": numbers.count(view.min_group_size),
        "groupings": [
            {
                "title": columns_name(by),
                "gaps": _gaps(view, by, models, gapped),
                "tables": _by_group(view, groups, models, rates, room),
            }
            for by, groups in groupings.items()
        ],
    }


def _regressions(view: View) -> Table:
    """Groups in which a model is called worse on a headline metric. In brief, only those found."""

    def title(row: Comparison) -> Cell:
        subject = [view.name(row["model"], 45), metric_name(view.catalogue[row["metric"]])]
        return words(group_name(row["group"] or {}), separated(subject))

    keys, groups = (each.key for each in view.main_metrics), chain(*view.groupings.values())
    places = list(product(keys, view.against_baseline, groups))
    if view.is_brief:
        places = [(each["metric"], each["model"], each["group"]) for each in view.findings_of("group_worse")]
    compared = (view.versus_baseline(name, key, None, group) for key, name, group in places)
    rows = [row for row in compared if row and row["verdict"] == "worse"]
    table = difference_table(view, _("Group"), map(title, rows[:_MOST_REGRESSIONS]), rows[:_MOST_REGRESSIONS])
    if not view.is_brief:
        table.notes.append(_("Verdicts are not adjusted for the number of groups, so some arise by chance."))
    table.notes += more_rows_note(len(rows) - _MOST_REGRESSIONS)
    return table


def _gaps(view: View, by: tuple[str, ...], models: Sequence[str], metrics: Sequence[Metric]) -> Table:
    gaps = {
        (gap["metric"], gap["model"]): gap
        for gap in view.results.gaps
        if gap["class"] is None and gap["difference"] is not None and tuple(gap["by"]) == by
    }
    is_protected, rows, titles = view.is_protected(by), list[Gap](), list[Cell | str]()
    for metric in metrics:
        if own := [gaps[metric.key, name] for name in models if (metric.key, name) in gaps]:
            rows += own
            title = words(metric_title(metric), _(metric.fairness) if is_protected else "")
            titles += [title if gap is own[0] else "" for gap in own]
    table = Table()
    table.add_words(_("Metric"), 23, titles)
    if len(models) > 1:
        table.add_words(_("Model"), 21, (view.model_cell(gap["model"], 30) for gap in rows))
    table.add_words(_("Lowest"), 18, (_end_of(view, gap, gap["lowest"]) for gap in rows))
    table.add_words(_("Highest"), 18, (_end_of(view, gap, gap["highest"]) for gap in rows))
    table.add(_("Gap"), 13, (_size_of(view, gap) for gap in rows))
    table.add(_("Ratio"), 11, map(_ratio_of, rows))
    for name in models if is_protected and view.task.has_positive else ():
        odds = [gaps[key, name]["difference"] or 0 for key in ("sensitivity", "fpr") if (key, name) in gaps]
        if len(odds) == 2:
            slots = {"model": view.name(name, 45), "gap": numbers.size(metric_of("fpr"), max(odds))}
            table.notes.append(_("The equalised odds gap of {model} is {gap}.", **slots))
    return table


def _end_of(view: View, gap: Gap, group: Group | None) -> Cell:
    metric, name = view.catalogue[gap["metric"]], group_name(group or {}, with_columns=False)
    return words(numbers.value(metric, view.value(gap["model"], metric.key, None, group) or 0), name)


def _size_of(view: View, gap: Gap) -> Cell:
    metric = view.catalogue[gap["metric"]]
    cell = Cell(numbers.size(metric, gap["difference"] or 0, short=True), note=_("no interval"))
    if gap["low"] is not None and gap["high"] is not None:
        style = metric_of("error_rate") if metric.style == "percent" else metric
        cell.note = numbers.interval(style, gap["low"], gap["high"])
    if common := gap.get("common_classes"):
        cell.aside = ngettext("on {count} common class", "on {count} common classes", common)
    return replace(cell, kind="strong" if (gap["low"] or 0) > 0 else "")


def _ratio_of(gap: Gap) -> Cell:
    low, high = gap.get("ratio_low"), gap.get("ratio_high")
    interval = "" if low is None or high is None else numbers.interval(numbers.RATIO, low, high)
    return number_cell(partial(numbers.value, numbers.RATIO), gap["ratio"], interval)


def _by_group(
    view: View, groups: list[Group], models: Sequence[str], rates: Sequence[Metric], room: int
) -> list[Table]:
    """The headline metrics and, if there is room, the other rates."""
    prevalence = [metric_of("prevalence")] if view.metric(view.focus, "prevalence") else []
    runs = list(chunks(list(dict.fromkeys([*view.main_metrics, *rates, *prevalence])), _MOST_COLUMNS))
    if len(groups) * len(models) * len(runs) > room:
        runs = list(chunks(view.main_metrics, _MOST_COLUMNS + 1))
    most, focus = max(room // len(models) // len(runs), 6), view.name(view.focus, 45)
    notes = [_("In each small plot, the upright line is the value of {model} over all cases.", model=focus)]
    if len(groups) > 12:
        groups = sorted(groups, key=lambda group: _strength(view, group))
        notes.append(_("Weakest first, by {metric}.", metric=metric_name(view.primary)))
    if (more := len(groups) - most) > 0:
        notes.append(
            ngettext(
                "{count} more group is in results.json.", "{count} more groups are in results.json.", more
            )
        )
    tables = [_group_table(view, groups[:most], models, run) for run in runs]
    tables[-1].notes = notes
    return tables


def _strength(view: View, group: Group) -> tuple[bool, float]:
    """Sorts the weakest group first, and those that are too small to judge last."""
    row = view.metric(view.focus, view.primary.key, None, group)
    if row is None or row["value"] is None:
        return True, float("inf")
    return row["small"], row["value"] * view.primary.direction


def _group_table(
    view: View, groups: Sequence[Group], models: Sequence[str], metrics: Sequence[Metric]
) -> Table:
    lines = [(name, group) for group in groups for name in models if view.group_size(name, group)]
    labels = [
        Cell(group_name(group, with_columns=False), kind="words", label_parts=list(group.values()))
        for _name, group in lines
    ]
    # In a narrow column a long name would make every row tall, so on paper it gets a line of its own.
    is_headed = not view.on_screen and any(len(label.text) > _LONG_NAME for label in labels)

    def title(name: str, label: Cell) -> Cell:
        if is_headed:
            return view.model_cell(name, 24)
        return replace(label, note=view.name(name, 30), look=view.looks[name]) if len(models) > 1 else label

    table = Table(sortable=True)
    table.add_words(_("Group"), 25, map(title, (name for name, _group in lines), labels))
    table.add(_("Cases"), 8, (count_cell(view.group_size(*line)) for line in lines))
    for metric in metrics:
        rows = [view.metric(name, metric.key, None, group) for name, group in lines]
        scale = Scale.around(rows, zero=view.value(view.focus, metric.key))
        table.add(metric_title(metric), 14, (_drawn_value(view, row, scale) for row in rows))
    if is_headed:
        table.divide(labels)
    return table


def _drawn_value(view: View, row: MetricRow | None, scale: Scale) -> Cell:
    cell = value_cell(view, row)
    if row and row["value"] is not None:
        cell.forest = scale.forest(row["value"], row["low"], row["high"], view.looks[row["model"]].colour)
    return cell

"""Metrics by group: one picture of them all, then the gaps, then each group's values."""

from collections.abc import Sequence
from typing import Any

from cmreport.report import numbers
from cmreport.report.exhibits import audit, cells
from cmreport.report.exhibits.differences import difference_table
from cmreport.report.exhibits.group_forest import group_forest
from cmreport.report.exhibits.limits import more_rows_note
from cmreport.report.language import _, as_typed, joined, ngettext, separated
from cmreport.report.names import group_name, metric_name, metric_title
from cmreport.report.parts import Cell, Scale, Table, chunks, words
from cmreport.report.view import View
from cmreport.results.rows import Gap, Group, MetricRow
from cmreport.stats.metrics.declaration import Metric
from cmreport.stats.metrics.registry import metric_of

_RATES = ("sensitivity", "fpr", "precision", "selection_rate")
_FOREST_ON_PAPER, _FOREST_ON_SCREEN = 90, 250
_MOST_COLUMNS, _LONG_NAME = 5, 44
_ROWS_ON_PAPER, _ROWS_ON_SCREEN = 130, 250


def build(view: View) -> dict[str, Any] | None:
    groupings = view.groupings
    if not groupings:
        return None
    models = [name for name in view.leading(3) if any(size["model"] == name for size in view.results.groups)]
    most = _FOREST_ON_SCREEN if view.on_screen else _FOREST_ON_PAPER
    is_on_page_one = view.page_one.groups == sum(map(len, groupings.values()))
    # On paper, page 1 shows the periods and an audit's groups in a better form.
    shown = [
        by for by in groupings if by in view.periods or (not view.task.has_truth and view.is_protected(by))
    ]
    forest = None if is_on_page_one else group_forest(view, most, shown if view.is_brief else ())
    is_audit_due = not view.has_whole_audit and not (view.is_brief and view.task.has_truth)
    impact = audit.impact_table(view, most) if is_audit_due else None
    if forest:
        forest.table.notes += more_rows_note(forest.left_out)
    essentials = {
        "model": view.name(view.focus, 45),
        "forest": forest and forest.table,
        "worse": _regressions(view),
        "impact": impact and impact[0],
    }
    if view.is_brief:
        return essentials if essentials["forest"] or essentials["worse"] or impact else None
    room = (_ROWS_ON_SCREEN if view.on_screen else _ROWS_ON_PAPER) // len(groupings)
    rates = [view.catalogue[key] for key in _RATES if view.metric(view.focus, key)]
    gapped = list(dict.fromkeys([view.primary, *(rates or view.headline)]))
    return essentials | {
        "has_fairness": view.task.has_positive
        and view.task.has_matrix
        and any(map(view.is_protected, groupings)),
        "has_small": any(row["small"] for row in view.results.metrics if row["class"] is None),
        "least_size": numbers.count(view.min_group_size),
        "groupings": [
            {
                "title": joined(map(as_typed, by)),
                "gaps": _gaps(view, by, models, gapped),
                "tables": _by_group(view, groups, models, rates, room),
            }
            for by, groups in groupings.items()
        ],
    }


def _regressions(view: View) -> Table | None:
    """Groups in which a model is called worse on a headline metric. In brief, only those found."""
    places = [
        (name, metric.key, group)
        for metric in view.main_metrics
        for name in view.against_baseline
        for groups in view.groupings.values()
        for group in groups
    ]
    if view.is_brief:
        found = view.findings_of("group_worse")
        places = [(values["model"], values["metric"], values["group"]) for values in found]
    compared = (view.comparison(view.against_baseline[name], key, None, group) for name, key, group in places)
    rows, most = [row for row in compared if row and row["verdict"] == "worse"], 24
    lines = [
        (
            Cell(
                group_name(row["group"] or {}),
                note=separated([view.name(row["model"], 45), metric_name(view.catalogue[row["metric"]])]),
                kind="words",
            ),
            row,
        )
        for row in rows[:most]
    ]
    table = difference_table(view, _("Group"), lines)
    table.notes = [
        *(
            [_("Verdicts are not adjusted for the number of groups, so some arise by chance.")]
            if not view.is_brief
            else []
        ),
        *more_rows_note(len(rows) - most),
    ]
    return table if rows else None


def _gaps(view: View, by: tuple[str, ...], models: Sequence[str], metrics: Sequence[Metric]) -> Table | None:
    gaps = {
        (gap["model"], gap["metric"]): gap
        for gap in view.results.gaps
        if gap["class"] is None and gap["difference"] is not None and tuple(gap["by"]) == by
    }
    is_protected = view.is_protected(by)
    header = [
        words(_("Metric")),
        *([words(_("Model"))] if len(models) > 1 else []),
        words(_("Lowest")),
        words(_("Highest")),
        Cell(_("Gap")),
        Cell(_("Ratio")),
    ]
    table = Table(header, [23, *([21] if len(models) > 1 else []), 18, 18, 13, 11])
    for metric in metrics:
        for place, name in enumerate(name for name in models if (name, metric.key) in gaps):
            title = (
                words("")
                if place
                else words(metric_title(metric), (_(metric.fairness) if is_protected else ""))
            )
            table.rows.append(
                [
                    title,
                    *([view.model_cell(name, limit=30)] if len(models) > 1 else []),
                    *_gap_cells(view, gaps[name, metric.key]),
                ]
            )
    for name in models:
        if (
            is_protected
            and view.task.has_positive
            and all((name, key) in gaps for key in ("sensitivity", "fpr"))
        ):
            widest = max(gaps[name, key]["difference"] or 0 for key in ("sensitivity", "fpr"))
            table.notes.append(
                _(
                    "The equalised odds gap of {model} is {gap}.",
                    model=view.name(name, 45),
                    gap=numbers.size(metric_of("fpr"), widest),
                )
            )
    return table if table.rows else None


def _gap_cells(view: View, gap: Gap) -> list[Cell]:
    metric = view.catalogue[gap["metric"]]
    ends = [
        words(
            numbers.value(metric, view.value(gap["model"], metric.key, None, group) or 0),
            group_name(group or {}, with_columns=False),
        )
        for group in (gap["lowest"], gap["highest"])
    ]
    width = Cell(
        numbers.size(metric, gap["difference"] or 0, short=True),
        note=_("no interval"),
        kind="strong" if (gap["low"] or 0) > 0 else "",
    )
    if gap["low"] is not None and gap["high"] is not None:
        width.note = numbers.interval(
            metric_of("error_rate") if metric.style == "percent" else metric, gap["low"], gap["high"]
        )
    as_ratio, low, high = metric_of("dor"), gap.get("ratio_low"), gap.get("ratio_high")
    ratio = Cell(cells.NOTHING if gap["ratio"] is None else numbers.value(as_ratio, gap["ratio"]))
    ratio.note = "" if low is None or high is None else numbers.interval(as_ratio, low, high)
    if common := gap.get("common_classes"):
        width.aside = ngettext("on {count} common class", "on {count} common classes", common)
    return [*ends, width, ratio]


def _by_group(
    view: View, groups: list[Group], models: Sequence[str], rates: Sequence[Metric], room: int
) -> list[Table]:
    """The headline metrics and, if there is room, the other rates."""
    metrics = list(
        dict.fromkeys(
            [
                *view.main_metrics,
                *rates,
                *([metric_of("prevalence")] if view.metric(view.focus, "prevalence") else []),
            ]
        )
    )
    runs = list(chunks(metrics, _MOST_COLUMNS))
    if len(groups) * len(models) * len(runs) > room:
        runs = list(chunks(view.main_metrics, _MOST_COLUMNS + 1))
    most, notes = max(room // len(models) // len(runs), 6), []
    if len(groups) > 12:
        groups = sorted(groups, key=lambda group: _strength(view, group))
        notes = [_("Weakest first, by {metric}.", metric=metric_name(view.primary))]
    if len(groups) > most:
        notes.append(
            ngettext(
                "{count} more group is in results.json.",
                "{count} more groups are in results.json.",
                len(groups) - most,
            )
        )
    tables = [_group_table(view, groups[:most], models, run) for run in runs]
    reference = _(
        "In each small plot, the upright line is the value of {model} over all cases.",
        model=view.name(view.focus, 45),
    )
    tables[-1].notes = [reference, *notes]
    return tables


def _strength(view: View, group: Group) -> tuple[bool, float]:
    """Sorts the weakest group first, and those that are too small to judge last."""
    row = view.metric(view.focus, view.primary.key, None, group)
    if row is None or row["value"] is None:
        return True, float("inf")
    return row["small"], row["value"] * view.primary.direction


def _group_table(
    view: View,
    groups: Sequence[Group],
    models: Sequence[str],
    metrics: Sequence[Metric],
) -> Table:
    sizes = view.group_sizes
    header = [words(_("Group")), Cell(_("Cases")), *(Cell(metric_title(each)) for each in metrics)]
    table = Table(header, [25, 8, *[14] * len(metrics)], sortable=True)
    lines = [(group, name) for group in groups for name in models if (name, *group.items()) in sizes]
    rows = [[view.metric(name, metric.key, None, group) for metric in metrics] for group, name in lines]
    scales = [
        _scale(view, metric, column) for metric, column in zip(metrics, zip(*rows, strict=True), strict=True)
    ]
    # In a narrow column a long name would make every row tall, so on paper it gets a line of its own.
    names = [group_name(group, with_columns=False) for group in groups]
    is_headed = not view.on_screen and max(map(len, names)) > _LONG_NAME
    previous = None
    for (group, name), found in zip(lines, rows, strict=True):
        size, label = sizes[name, *group.items()], words(group_name(group, with_columns=False))
        label.label_parts = list(group.values())
        if is_headed:
            table.rows += [[label]] if group is not previous else []
            label, previous = view.model_cell(name, limit=24), group
        elif len(models) > 1:
            label.note, label.look = view.name(name, 30), view.looks[name]
        line = [label, Cell(numbers.count(size), order=size)]
        for row, scale in zip(found, scales, strict=True):
            line.append(cells.value_cell(view, row))
            if row and row["value"] is not None:
                line[-1].forest = scale.forest(row["value"], row["low"], row["high"], view.looks[name].colour)
        table.rows.append(line)
    return table


def _scale(view: View, metric: Metric, rows: Sequence[MetricRow | None]) -> Scale:
    ends = [end for row in rows if row for end in (row["value"], row["low"], row["high"])]
    return Scale.around(ends, zero=view.value(view.focus, metric.key))

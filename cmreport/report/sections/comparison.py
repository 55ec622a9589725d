"""Differences between models: their tests, the cases fixed and broken, and where the errors moved."""

from collections.abc import Iterable, Sequence
from typing import Any

from cmreport.report import numbers
from cmreport.report.exhibits import case_lists, matrix
from cmreport.report.exhibits.differences import difference_table
from cmreport.report.exhibits.limits import more_rows_note
from cmreport.report.language import _, separated
from cmreport.report.names import metric_name, metric_title
from cmreport.report.parts import Cell, Table, words
from cmreport.report.view import View
from cmreport.report.wording.methods import method_name
from cmreport.results.rows import Comparison, PairRow
from cmreport.stats.metrics.declaration import Metric
from cmreport.stats.metrics.registry import metric_of

_ROWS_ON_PAPER, _ROWS_ON_SCREEN = 48, 300
_MOST_MATRICES, _FALLEN_IN_BRIEF = 3, 12


def build(view: View) -> dict[str, Any] | None:
    pairs = view.results.pairs
    if not pairs:
        return None
    evidence = _evidence(view)
    remarks = {
        "is_adjusted": len(pairs) > 1,
        "any_unpaired": not all(pair["paired"] for pair in pairs),
        "any_partly_shared": any(map(view.is_partly_shared, pairs)),
    }
    if view.is_brief:
        return remarks | evidence if any(evidence.values()) else None
    leading = [
        view.against_baseline[name]
        for name in view.leading(_MOST_MATRICES + 1)
        if name in view.against_baseline
    ]
    is_multiclass = view.task.has_confusions
    has_tables = (
        view.task.has_matrix
        and not view.task.has_labels
        and len(view.results.classes) <= matrix.MOST_TABLE_CLASSES
    )
    changes = [
        matrix.difference_matrix(view, pair)
        for pair in leading
        if has_tables and not view.is_partly_shared(pair)
    ]
    rest = [each for each in view.overall_metrics if each.direction and each.average in ("", "macro")]
    metrics = [*view.main_metrics, *(rest if len(pairs) == 1 or view.on_screen else [])]
    return remarks | {
        "is_extra": not any(evidence.values()),
        "fallen": evidence["fallen"],
        "differences": _differences(view, pairs, metrics),
        "cases": _cases(view, [pair for pair in pairs if pair["fixed"] is not None]),
        "matrices": [each for each in changes if each.across],
        "confusions": matrix.commonest_confusions(view, view.leading(4), 8)
        if is_multiclass and has_tables
        else None,
        "by_class": _by_class(view, pairs) if view.task.has_classes else None,
    }


def _evidence(view: View) -> dict[str, Any]:
    """The tables that a standard PDF needs: those behind a finding, and every pair under `compare: all`."""
    found = view.findings_of("verdicts_conflict", "parents_disagree")
    keys = [key for values in found for key in (*values["better"], *values["worse"])]
    keys = [key for key in keys if len(view.models) > 2 or key not in view.results.headline]
    pairs = [
        pair for name, pair in view.against_baseline.items() if name in {values["model"] for values in found}
    ]
    if view.results.config.get("compare") == "all" and len(view.models) > 2:
        pairs, keys = view.results.pairs, [view.primary.key, *keys]
    fallen = _fallen_classes(view)
    has_confusions = fallen and view.task.has_confusions
    return {
        "differences": _differences(view, pairs, map(view.catalogue.__getitem__, keys)) if keys else None,
        "fallen": fallen,
        "confusions": matrix.commonest_confusions(view, view.leading(4), 5) if has_confusions else None,
    }


def _fallen_classes(view: View) -> Table | None:
    found = [] if view.task.has_positive else view.findings_of("class_worse")
    most, lines = _FALLEN_IN_BRIEF if view.is_brief else _most_rows(view), []
    for values in found[:most]:
        title = words(
            view.class_name(values["class"]), view.name(values["model"], 45) * (len(view.models) > 2)
        )
        title.opens = case_lists.of_class(view, values["model"], values["class"])
        lines.append(
            (title, view.comparison(view.against_baseline[values["model"]], "sensitivity", values["class"]))
        )
    table = difference_table(view, view.class_title, lines)
    table.header[1].note, table.notes = (
        metric_title(metric_of("sensitivity")),
        more_rows_note(len(found) - most),
    )
    return table if found else None


def _most_rows(view: View) -> int:
    return _ROWS_ON_SCREEN if view.on_screen else _ROWS_ON_PAPER


def _pair_cell(view: View, pair: PairRow | Comparison) -> Cell:
    if all(each["baseline"] == view.results.baseline for each in view.results.pairs):
        return view.model_cell(pair["model"], limit=60)
    against = _(
        "{model} vs {baseline}",
        model=view.name(pair["model"], 45),
        baseline=view.name(pair["baseline"], 45),
    )
    return Cell(against, kind="words", look=view.looks[pair["model"]])


def _differences(view: View, pairs: Sequence[PairRow], metrics: Iterable[Metric]) -> Table:
    is_one_pair = len(view.results.pairs) == 1
    found = [
        (metric, rows)
        for metric in dict.fromkeys(metrics)
        if (rows := [row for pair in pairs if (row := view.comparison(pair, metric.key))])
    ]
    lines: list[tuple[Cell, Comparison | None]] = []
    for metric, rows in found:
        if is_one_pair:
            lines.append((words(metric_title(metric)), rows[0]))
        elif not lines or len(lines) + len(rows) <= _most_rows(view):
            heading = words(metric_title(metric))
            heading.aside = separated(
                dict.fromkeys(method_name(row["method"]) for row in rows if row["method"])
            )
            lines += [
                (heading, None),
                *((_pair_cell(view, row), row) for row in rows[: max(_most_rows(view), 99)]),
            ]
    table = difference_table(view, _("Metric") if is_one_pair else _("Model"), lines)
    table.notes = more_rows_note(
        sum(len(rows) for _metric, rows in found) - sum(row is not None for _cell, row in lines)
    )
    return table


def _cases(view: View, pairs: Sequence[PairRow]) -> Table | None:
    columns = {
        "shared": _("Cases"),
        "both_right": _("Both right"),
        "fixed": _("Fixed"),
        "broken": _("Broken"),
        "both_wrong": _("Both wrong"),
    }
    table = Table(
        [words(_("Model")), *map(Cell, columns.values())],
        [34, *[13] * len(columns)],
        notes=more_rows_note(len(pairs) - _most_rows(view)),
    )
    for pair in pairs[: _most_rows(view)]:
        counts = {key: Cell(numbers.count(pair[key])) for key in columns}  # type: ignore[literal-required]
        for change in ("fixed", "broken") if pair["baseline"] == view.results.baseline else ():
            counts[change].opens = case_lists.of_change(view, pair["model"], change)
        table.rows.append([_pair_cell(view, pair), *counts.values()])
    return table if pairs else None


def _by_class(view: View, pairs: Sequence[PairRow]) -> Table | None:
    """Every class if there is room, and else those with the clearest differences."""
    metric, most = metric_of("f1"), _most_rows(view) * 3 // 4
    rows = [
        row
        for pair in pairs
        for label in view.results.classes
        if (row := view.comparison(pair, metric.key, label))
    ]
    clearest_first = sorted(
        rows, key=lambda row: (1 if row["p_adjusted"] is None else row["p_adjusted"], -abs(row["difference"]))
    )
    shown = set(map(id, clearest_first[:most]))
    lines: list[tuple[Cell, Comparison | None]] = []
    for pair in pairs:
        own = [
            row
            for row in rows
            if id(row) in shown and (row["model"], row["baseline"]) == (pair["model"], pair["baseline"])
        ]
        lines += [(_pair_cell(view, pair), None)] if len(pairs) > 1 and bool(own) else []
        lines += [(words(view.class_name(row["class"])), row) for row in own]
    table = difference_table(view, view.class_title, lines)
    table.sortable, table.header[1].note = len(pairs) == 1, metric_title(metric)
    table.notes = [
        _(
            "Differences in {metric}. Verdicts are not adjusted for the number of classes, so some arise by "
            "chance.",
            metric=metric_name(metric),
        )
    ]
    if len(rows) > most:
        table.notes += [_("The clearest differences are shown."), *more_rows_note(len(rows) - most)]
    return table if rows else None

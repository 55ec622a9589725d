"""Differences between models: their tests, the cases fixed and broken, and where the errors moved."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from cmreport.report import numbers
from cmreport.report.exhibits import matrix
from cmreport.report.exhibits.case_lists import lists_of
from cmreport.report.exhibits.cells import class_cell
from cmreport.report.exhibits.differences import difference_table
from cmreport.report.exhibits.limits import cut_table, more_rows_note
from cmreport.report.language import _, separated
from cmreport.report.names import metric_name, metric_title
from cmreport.report.parts import Cell, Table
from cmreport.report.view import View
from cmreport.report.wording.methods import method_name
from cmreport.results.rows import Comparison, PairRow
from cmreport.results.tables import grouped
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
    has_tables = view.task.has_matrix and not view.task.has_labels
    has_tables = has_tables and len(view.results.classes) <= matrix.MOST_TABLE_CLASSES
    leading = filter(None, map(view.against_baseline.get, view.leading(_MOST_MATRICES + 1)))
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
        "confusions": _confusions(view, 8) if has_tables else None,
        "by_class": _by_class(view, pairs) if view.task.has_classes else None,
    }


def _evidence(view: View) -> dict[str, Any]:
    """The tables that a standard PDF needs: those behind a finding, and every pair under `compare: all`."""
    found = view.findings_of("verdicts_conflict", "parents_disagree")
    keys = [key for values in found for key in (*values["better"], *values["worse"])]
    keys = [key for key in keys if len(view.models) > 2 or key not in view.results.headline]
    models = {values["model"] for values in found}
    pairs = [pair for name, pair in view.against_baseline.items() if name in models]
    if view.results.config.get("compare") == "all" and len(view.models) > 2:
        pairs, keys = view.results.pairs, [view.primary.key, *keys]
    fallen = _fallen_classes(view)
    return {
        "differences": _differences(view, pairs, map(view.catalogue.__getitem__, keys)) if keys else None,
        "fallen": fallen,
        "confusions": _confusions(view, 5) if fallen else None,
    }


def _confusions(view: View, most: int) -> Table | None:
    return matrix.commonest_confusions(view, view.leading(4), most) if view.task.has_confusions else None


def _fallen_classes(view: View) -> Table:
    found = [] if view.task.has_positive else view.findings_of("class_worse")
    most, titles, rows = _FALLEN_IN_BRIEF if view.is_brief else _most_rows(view), [], []
    for model, label in ((values["model"], values["class"]) for values in found[:most]):
        if row := view.versus_baseline(model, "sensitivity", label):
            note = view.name(model, 45) if len(view.models) > 2 else ""
            titles.append(replace(class_cell(view, model, label), note=note))
            rows.append(row)
    table = difference_table(view, view.class_title, titles, rows, metric_title(metric_of("sensitivity")))
    table.notes = more_rows_note(len(found) - most)
    return table


def _most_rows(view: View) -> int:
    return _ROWS_ON_SCREEN if view.on_screen else _ROWS_ON_PAPER


def _pair_cell(view: View, pair: PairRow | Comparison) -> Cell:
    cell = view.model_cell(pair["model"], 60)
    if any(each["baseline"] != view.results.baseline for each in view.results.pairs):
        cell.text = _("{model} vs {baseline}", **view.names(pair))
    return cell


def _differences(view: View, pairs: Sequence[PairRow], metrics: Iterable[Metric]) -> Table:
    """A row for each metric or, with several pairs, a subheading for each metric that there is room for."""
    compared = ((each, view.comparison(pair, each.key)) for each in dict.fromkeys(metrics) for pair in pairs)
    found = grouped((metric, row) for metric, row in compared if row)
    if len(view.results.pairs) == 1:
        return difference_table(view, _("Metric"), map(metric_title, found), list(chain(*found.values())))
    shown: list[Comparison] = []
    headings: dict[str, Cell] = {}
    for metric, rows in found.items():
        if not shown or len(headings) + len(shown) + len(rows) <= _most_rows(view):
            methods = dict.fromkeys(method_name(row["method"]) for row in rows if row["method"])
            headings[metric.key] = Cell(metric_title(metric), separated(methods), kind="words")
            shown += rows[: max(_most_rows(view), 99)]
    table = difference_table(view, _("Model"), (_pair_cell(view, row) for row in shown), shown)
    table.divide(headings[row["metric"]] for row in shown)
    table.notes = more_rows_note(sum(map(len, found.values())) - len(shown))
    return table


def _cases(view: View, pairs: Sequence[PairRow]) -> Table:
    def cell(pair: Any, key: str) -> Cell:
        has_list = key in ("fixed", "broken") and pair["baseline"] == view.results.baseline
        opens = lists_of(view).of_reason(pair["model"], key) if has_list else ""
        return Cell(numbers.count(pair[key]), opens=opens)

    titles = {
        "shared": _("Cases"),
        "both_right": _("Both right"),
        "fixed": _("Fixed"),
        "broken": _("Broken"),
        "both_wrong": _("Both wrong"),
    }
    table, shown = cut_table(pairs, _most_rows(view))
    table.add_words(_("Model"), 34, (_pair_cell(view, pair) for pair in shown))
    for key, title in titles.items():
        table.add(title, 13, (cell(pair, key) for pair in shown))
    return table


def _by_class(view: View, pairs: Sequence[PairRow]) -> Table:
    """Every class if there is room, and else those with the clearest differences."""

    def doubt(row: Comparison) -> tuple[float, float]:
        return 1 if row["p_adjusted"] is None else row["p_adjusted"], -abs(row["difference"])

    metric, most, labels = metric_of("f1"), _most_rows(view) * 3 // 4, view.results.classes
    rows = [row for pair in pairs for label in labels if (row := view.comparison(pair, metric.key, label))]
    clearest = set(map(id, sorted(rows, key=doubt)[:most]))
    shown = [row for row in rows if id(row) in clearest]
    names = (view.class_name(row["class"]) for row in shown)
    table = difference_table(view, view.class_title, names, shown, metric_title(metric))
    table.sortable = len(pairs) == 1
    if len(pairs) > 1:
        table.divide(_pair_cell(view, row) for row in shown)
    note = _(
        "Differences in {metric}. Verdicts are not adjusted for the number of classes, so some arise by "
        "chance.",
        metric=metric_name(metric),
    )
    table.notes = [note]
    if len(rows) > most:
        table.notes += [_("The clearest differences are shown."), *more_rows_note(len(rows) - most)]
    return table

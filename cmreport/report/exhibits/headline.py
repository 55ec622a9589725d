"""The table of headline metrics: by metric for one or two models, and ranked for more."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from cmreport.report import numbers
from cmreport.report.exhibits.cells import value_cell
from cmreport.report.exhibits.differences import VERDICT_MARKS, add_forest, difference_cell, verdict_cell
from cmreport.report.exhibits.limits import left_to_section
from cmreport.report.language import _
from cmreport.report.names import metric_title
from cmreport.report.parts import Cell, Scale, Table, words
from cmreport.report.view import View
from cmreport.report.wording.values import decimals_for_difference, decimals_for_values
from cmreport.results.findings import UNUSABLE_ANSWERS
from cmreport.results.rows import Comparison, MetricRow
from cmreport.stats.metrics.declaration import Metric

_UNTESTED_MARK = "*"
_LONG_NAME = 32
_MOST_RANKED_METRICS, _MOST_COLUMNS = 3, 4


def headline_tables(view: View, most_rows: int) -> list[Table]:
    tables = _tables(view, most_rows)
    tables[-1].notes += _notes(view, tables[-1])
    return tables


def _notes(view: View, table: Table) -> Iterator[str]:
    if any(cell.text.endswith(_UNTESTED_MARK) for row in table.rows for cell in row[1:]):
        yield _("A value marked * could not be tested.")
    yield from _which_cases(view)
    if view.findings_of("changed_over_time"):
        yield _("These values mix the time before the change with the time after it.")
    row = view.metric(view.focus, view.primary.key)
    if row and row["value"] is not None and row["denominator"] and "folds" in view.models[view.focus]:
        mean = numbers.value(view.primary, row["value"])
        pooled = numbers.value(view.primary, (row["numerator"] or 0) / row["denominator"])
        if mean != pooled:
            yield _(
                "Values are means over the folds. For {model}, the mean {metric} is {mean}; all cases "
                "together give {pooled}.",
                **view.slots(mean=mean, pooled=pooled),
            )
    if any(gate["rule"] == "non_inferior" for gate in view.results.gates):
        yield _(
            "“Inconclusive” here means that we cannot tell which is better. A model can still be within "
            "its allowed margin."
        )


def _which_cases(view: View) -> Iterator[str]:
    """Says which cases the values are of, if the models do not all have the same."""
    partly = [pair for pair in view.against_baseline.values() if view.is_partly_shared(pair)]
    if not partly:
        rows = (view.versus_baseline(name, each.key) for name in view.models for each in view.headline)
        if any(row and "shared_values" in row for row in rows):
            yield _(
                "A value without an interval was worked out again, so that both models are measured in the "
                "same way."
            )
    elif not all(_shared_cells(view, pair["model"], view.primary) for pair in partly):
        yield _(
            "Values use all of a model’s cases. Differences and verdicts use only those that it shares "
            "with the baseline."
        )
    elif len(view.models) == 2:
        count = numbers.count(partly[0]["shared"])
        yield _("Values and differences are on the {count} cases that both models have.", count=count)
    else:
        yield _(
            "Where a model has other cases than the baseline, both values are given on those that they share."
        )


def _judged(view: View, model: str, metric: Metric) -> Comparison | None:
    """Against the baseline, with no verdict if either's answers are unusable. Scores can still be judged."""
    row, unusable = view.versus_baseline(model, metric.key), view.findings_of(*UNUSABLE_ANSWERS)
    is_void = any(values["model"] in (model, view.results.baseline) for values in unusable)
    return {**row, "verdict": None, "p_value": None} if row and is_void and not metric.uses_scores else row


def _shared_cells(view: View, model: str, metric: Metric) -> list[Cell]:
    """The baseline's value and the model's on the cases that are compared, if either has other cases."""
    row = view.versus_baseline(model, metric.key)
    if not (row and (view.is_partly_shared(view.against_baseline[model]) or "shared_values" in row)):
        return []
    extra = decimals_for_difference(view, row)
    return [Cell(numbers.value(metric, each, extra), order=each) for each in view.compared_values(row) or ()]


def _value(view: View, model: str, metric: Metric, fraction: bool = False) -> Cell:
    if shared := _shared_cells(view, model, metric):
        return replace(shared[1], note=_("against {value}", value=shared[0].text))
    return value_cell(view, view.metric(model, metric.key), decimals_for_values(view, metric), fraction)


def _marked(view: View, model: str, metric: Metric) -> Cell:
    """A value with ▲ or ▼ for its verdict against the baseline, or * if it could not be tested."""
    cell, row = _value(view, model, metric), _judged(view, model, metric)
    needs_test = (
        model in view.against_baseline and cell.order is not None and not metric.is_of_several_samples
    )
    if row and row["verdict"] in ("better", "worse"):
        cell.text, cell.kind = f"{VERDICT_MARKS[row['verdict']]}\u00a0{cell.text}", row["verdict"]
    elif needs_test and (row is None or row["p_value"] is None):
        cell.text += _UNTESTED_MARK
    return cell


def _strong(cell: Cell) -> Cell:
    return replace(cell, kind=cell.kind or "strong")


def is_cut(view: View, most_rows: int) -> bool:
    """Whether the tables leave out any model or headline metric."""
    if len(view.models) <= 2:
        return len(view.headline) > most_rows
    has_too_many_metrics = _is_one_table(view, most_rows) and len(_others(view)) > _most_beside(view)
    return len(view.models) > most_rows or has_too_many_metrics


def _others(view: View) -> list[Metric]:
    return [metric for metric in view.headline if metric != view.primary]


def _is_one_table(view: View, most_rows: int) -> bool:
    models, others = len(view.models), len(_others(view))
    return models > _MOST_COLUMNS or models + others > most_rows or not others


def _most_beside(view: View) -> int:
    """How many other metrics fit beside the primary one in the ranked table."""
    return 1 if max(map(len, view.models)) > _LONG_NAME else _MOST_RANKED_METRICS


def _tables(view: View, most_rows: int) -> list[Table]:
    if len(view.models) <= 2 and (len(view.models) == 1 or view.task.has_truth or view.task.has_positive):
        table = (_of_one if len(view.models) == 1 else _of_two)(view, view.headline[:most_rows])
        table.notes += left_to_section(view, "metrics", len(view.headline) - most_rows)
        return [table]
    if not view.task.has_truth:  # No model is then better than another, so none is ranked.
        return [_by_model(view, view.headline, view.leading(_MOST_COLUMNS + 1))]
    if _is_one_table(view, most_rows):
        return [_ranked(view, most_rows, _others(view)[: _most_beside(view)])]
    ranked, rest = _ranked(view, most_rows, []), _by_model(view, _others(view), view.ranked)
    ranked.notes, rest.notes = [], ranked.notes
    return [ranked, rest]


def _by_metric(metrics: list[Metric], width: float) -> Table:
    """A table that has only its first column yet."""
    table = Table()
    table.add_words(_("Metric"), width, (words(metric_title(each), _(each.hint)) for each in metrics))
    return table


def _by_model(view: View, metrics: list[Metric], models: list[str]) -> Table:
    table = _by_metric(metrics, 28)
    for name in models:
        table.add(view.model_heading(name), 22, (_marked(view, name, metric) for metric in metrics))
    return table


def _of_one(view: View, metrics: list[Metric]) -> Table:
    def track(row: MetricRow | None) -> Cell:
        if not row or row["value"] is None or view.catalogue[row["metric"]].bounds[1] != 1:
            return Cell()
        if min(row["value"], row["low"] or 0) < 0:
            return Cell()
        return Scale(0, 1).track(row["value"], row["low"], row["high"], view.looks[view.focus].colour)

    table, rows = _by_metric(metrics, 34), [view.metric(view.focus, metric.key) for metric in metrics]
    values = [_strong(value_cell(view, row, fraction=True)) for row in rows]
    table.add(view.model_heading(view.focus, 40), 24, (replace(cell, note="") for cell in values))
    table.add(view.interval_title, 17, (cell.note for cell in values))
    table.add(Cell(_("from 0 to 100%"), kind="axis"), 25, map(track, rows))
    return table


def _of_two(view: View, metrics: list[Metric]) -> Table:
    (model,) = view.against_baseline
    stacked = "" if max(each["cases"] for each in view.results.models) < 1000 else " stacked"

    def value(name: str, metric: Metric) -> Cell:
        shared = _shared_cells(view, model, metric)
        cell = _strong(shared[name == model] if shared else _value(view, name, metric, fraction=True))
        return replace(cell, kind=cell.kind + stacked)

    table, rows = _by_metric(metrics, 25), [_judged(view, model, metric) for metric in metrics]
    for name in (view.results.baseline, model):
        table.add(view.model_heading(name), 16.5, (value(name, metric) for metric in metrics))
    table.add(_("Difference"), 14.5, (_strong(difference_cell(view, row)) for row in rows))
    add_forest(table, 12.5, view, rows)
    table.add_words(_("Verdict"), 15.5, map(verdict_cell, rows))
    return table


def _ranked(view: View, most_rows: int, others: list[Metric]) -> Table:
    """A row for each model, best first. It ends with the `others` or, if none, the cases fixed and broken."""
    primary, pairs = view.primary, view.against_baseline
    names = sorted(view.leading(most_rows), key=view.ranked.index)
    rows = {name: _judged(view, name, primary) for name in names if name in pairs}
    note = _(
        "Ranked by {metric}. ▲ is better than {baseline}, and ▼ worse. An unmarked difference may be chance.",
        **view.slots(),
    )
    table, baseline = Table(notes=[note], sortable=len(names) > 6), words(_("baseline"), kind="faint")
    table.add_words(_("Model"), 46 if len(others) == 1 else 26, (view.model_cell(name, 48) for name in names))
    values = (_strong(_value(view, name, primary, fraction=not others)) for name in names)
    table.add(metric_title(primary), 12 if others else 17, values)
    differences = (difference_cell(view, rows[name]) if name in rows else "" for name in names)
    table.add(_("Difference"), 16, differences)
    add_forest(table, 16, view, list(map(rows.get, names)))
    verdicts = (verdict_cell(rows[name]) if name in rows else baseline for name in names)
    table.add_words(_("Verdict"), 18, verdicts)
    for metric in others:
        table.add(metric_title(metric), 13, (_marked(view, name, metric) for name in names))
    if not others and any(pair["fixed"] is not None for pair in pairs.values()):
        _add_changed_cases(table, view, names)
    table.notes += left_to_section(view, "models", len(view.models) - len(names))
    return table


def _add_changed_cases(table: Table, view: View, models: list[str]) -> None:
    # Beside a change in sensitivity, say, these would be taken for counts of positive cases.
    scope = "" if view.primary.key in ("accuracy", "error_rate") else _("all cases")
    pairs: list[Any] = [view.against_baseline.get(name, {}) for name in models]
    for key, title in (("fixed", _("Fixed")), ("broken", _("Broken"))):
        counts = ("" if pair.get(key) is None else numbers.count(pair[key]) for pair in pairs)
        table.add(Cell(title, note=scope), 9, counts)
    note = _(
        "“Fixed” counts the cases that only this model gets right, and “Broken” those that only the "
        "baseline does."
    )
    table.notes.append(note)

"""The table of headline metrics: by metric for one or two models, and ranked for more."""

from collections.abc import Iterator
from typing import Any

from cmreport.report import numbers
from cmreport.report.exhibits import cells
from cmreport.report.exhibits.differences import (
    VERDICT_MARKS,
    DifferenceForests,
    difference_cell,
    forest_heading,
    verdict_cell,
)
from cmreport.report.exhibits.limits import left_to_section
from cmreport.report.language import _, ngettext
from cmreport.report.names import metric_name, metric_title
from cmreport.report.parts import Cell, Scale, Table, words
from cmreport.report.view import View
from cmreport.report.wording.values import decimals_for_difference, decimals_for_values
from cmreport.results.findings import UNUSABLE_ANSWERS
from cmreport.results.rows import Comparison, PairRow
from cmreport.stats.metrics.declaration import Metric

_UNTESTED_MARK = "*"
_LONG_NAME = 32
_MOST_RANKED_METRICS, _MOST_COLUMNS = 3, 4


def headline_tables(view: View, most_rows: int, with_hints: bool = True) -> list[Table]:
    tables = _tables(view, most_rows, with_hints)
    if any(cell.text.endswith(_UNTESTED_MARK) for row in tables[-1].rows for cell in row[1:]):
        tables[-1].notes.append(_("A value marked * could not be tested."))
    tables[-1].notes += [*_shared_note(view), *_folds_note(view), *_margin_note(view)]
    return tables


def _folds_note(view: View) -> Iterator[str]:
    row = view.metric(view.focus, view.primary.key)
    if row and row["value"] is not None and row["denominator"] and "folds" in view.models[view.focus]:
        mean, pooled = (
            numbers.value(view.primary, each)
            for each in (row["value"], (row["numerator"] or 0) / row["denominator"])
        )
        if mean != pooled:
            yield _(
                "Values are means over the folds. For {model}, the mean {metric} is {mean}; all cases "
                "together give {pooled}.",
                model=view.called(view.focus),
                metric=metric_name(view.primary),
                mean=mean,
                pooled=pooled,
            )


def _margin_note(view: View) -> Iterator[str]:
    if any(gate["rule"] == "non_inferior" for gate in view.results.gates):
        yield _(
            "“Inconclusive” here means that we cannot tell which is better. A model can still be within "
            "its allowed margin."
        )


def _judged(view: View, pair: PairRow, key: str) -> Comparison | None:
    """The comparison, with no verdict if a model's answers are unusable. Its scores can still be judged."""
    row, codes = view.comparison(pair, key), () if view.catalogue[key].uses_scores else UNUSABLE_ANSWERS
    is_void = any(
        each["code"] in codes and each["values"]["model"] in (pair["model"], pair["baseline"])
        for each in view.findings
    )
    return {**row, "verdict": None, "p_value": None} if row and is_void else row


def _shared_note(view: View) -> list[str]:
    """Says which cases the values are of, if the models do not all have the same."""
    partly = [pair for pair in view.against_baseline.values() if view.is_partly_shared(pair)]
    if not partly:
        rows = (
            view.comparison(pair, each.key)
            for pair in view.against_baseline.values()
            for each in view.headline
        )
        note = _(
            "A value without an interval was worked out again, so that both models are measured in the "
            "same way."
        )
        return [note] if any(row and "shared_values" in row for row in rows) else []
    if any(_shared_cells(view, pair, view.primary) is None for pair in partly):
        return [
            _(
                "Values use all of a model’s cases. Differences and verdicts use only those that it shares "
                "with the baseline."
            )
        ]
    if len(view.models) == 2:
        return [
            _(
                "Values and differences are on the {count} cases that both models have.",
                count=numbers.count(partly[0]["shared"]),
            )
        ]
    return [
        _("Where a model has other cases than the baseline, both values are given on those that they share.")
    ]


def _shared_cells(view: View, pair: PairRow | None, metric: Metric) -> list[Cell] | None:
    """The baseline's value and the model's on the cases that are compared, if either has other cases."""
    row = view.comparison(pair, metric.key) if pair else None
    is_on_others = pair and row and (view.is_partly_shared(pair) or "shared_values" in row)
    values = view.compared_values(row) if row and is_on_others else None
    extra = decimals_for_difference(view, row)
    return (
        None if values is None else [Cell(numbers.value(metric, each, extra), order=each) for each in values]
    )


def _value(view: View, name: str, metric: Metric, extra: int, fraction: bool = False) -> Cell:
    """A model's cell in a table of three models or more."""
    if shared := _shared_cells(view, view.against_baseline.get(name), metric):
        shared[1].note = _("against {value}", value=shared[0].text)
        return shared[1]
    return cells.value_cell(view, view.metric(name, metric.key), extra, fraction=fraction)


def is_cut(view: View, most_rows: int) -> bool:
    """Whether the tables leave out any model or headline metric."""
    if len(view.models) <= 2:
        return len(view.headline) > most_rows
    others = [metric for metric in view.headline if metric != view.primary]
    return len(view.models) > most_rows or (
        _is_one_table(view, most_rows) and len(others) > _most_beside(view)
    )


def _is_one_table(view: View, most_rows: int) -> bool:
    others = sum(metric != view.primary for metric in view.headline)
    return len(view.models) > _MOST_COLUMNS or len(view.models) + others > most_rows or not others


def _most_beside(view: View) -> int:
    """How many other metrics fit beside the primary one in the ranked table."""
    return 1 if max(map(len, view.models)) > _LONG_NAME else _MOST_RANKED_METRICS


def _tables(view: View, most_rows: int, with_hints: bool) -> list[Table]:
    if len(view.models) <= 2 and (len(view.models) == 1 or view.task.has_truth or view.task.has_positive):
        return [_by_metric(view, most_rows, with_hints)]
    if not view.task.has_truth:  # No model is then better than another, so none is ranked.
        return [_by_model(view, view.headline, with_hints, view.leading(_MOST_COLUMNS + 1))]
    others = [metric for metric in view.headline if metric != view.primary]
    if _is_one_table(view, most_rows):
        return [_ranked(view, most_rows, others[: _most_beside(view)])]
    ranked, rest = _ranked(view, most_rows, []), _by_model(view, others, with_hints, view.ranked)
    ranked.notes, rest.notes = [], ranked.notes
    return [ranked, rest]


def _by_model(view: View, metrics: list[Metric], with_hints: bool, models: list[str]) -> Table:
    header = [words(_("Metric")), *(view.model_cell(name, kind="", limit=45) for name in models)]
    table = Table(header, [28, *[22] * len(models)])
    for metric in metrics:
        extra = decimals_for_values(view, metric)
        title = words(metric_title(metric), _(metric.hint) if with_hints else "")
        table.rows.append([title, *(_marked(view, name, metric, extra) for name in models)])
    return table


def _by_metric(view: View, most_rows: int, with_hints: bool) -> Table:
    shown = view.headline[:most_rows]
    table = _of_one(view, shown) if len(view.models) == 1 else _of_two(view, shown)
    for metric, row in zip(shown, table.rows, strict=True):
        row.insert(0, words(metric_title(metric), _(metric.hint) if with_hints else ""))
    if left_out := len(view.headline) - len(shown):
        pointer = ngettext(
            "{count} more metric is under Metrics.", "{count} more metrics are under Metrics.", left_out
        )
        table.notes += left_to_section(view, "metrics", pointer, left_out)
    return table


def _strong(cell: Cell) -> Cell:
    cell.kind = cell.kind or "strong"
    return cell


def _of_one(view: View, metrics: list[Metric]) -> Table:
    level = view.interval_title
    scale = Cell(_("from 0 to 100%"), kind="axis")
    table = Table(
        [words(_("Metric")), view.model_cell(view.focus, kind="", limit=40), Cell(level), scale],
        [34, 24, 17, 25],
    )
    for metric in metrics:
        row = view.metric(view.focus, metric.key)
        value, plot = _strong(cells.value_cell(view, row, fraction=True)), Cell()
        interval, value.note = Cell(value.note), ""
        if (
            row
            and row["value"] is not None
            and metric.bounds[1] == 1
            and (row["low"] or 0) >= 0
            and row["value"] >= 0
        ):
            plot = Cell(
                kind="track",
                forest=Scale(0, 1).forest(
                    row["value"], row["low"], row["high"], view.looks[view.focus].colour
                ),
            )
        table.rows.append([value, interval, plot])
    return table


def _of_two(view: View, metrics: list[Metric]) -> Table:
    (pair,) = view.against_baseline.values()
    models = pair["baseline"], pair["model"]
    header = [words(_("Metric")), *(view.model_cell(name, kind="", limit=45) for name in models)]
    table = Table(
        [*header, Cell(_("Difference")), forest_heading(), words(_("Verdict"))],
        [25, 16.5, 16.5, 14.5, 12.5, 15.5],
    )
    differences = [_judged(view, pair, metric.key) for metric in metrics]
    forests = DifferenceForests(view, differences)
    has_room = max(model["cases"] for model in view.results.models) < 1000
    for metric, row in zip(metrics, differences, strict=True):
        extra = decimals_for_values(view, metric)
        values = _shared_cells(view, pair, metric) or [
            cells.value_cell(view, view.metric(name, metric.key), extra, fraction=True) for name in models
        ]
        for cell in map(_strong, values):
            cell.kind += "" if has_room else " stacked"
        table.rows.append(
            [*values, _strong(difference_cell(view, row)), forests.cell(row), verdict_cell(row)]
        )
    return table


def _ranked(view: View, most_rows: int, others: list[Metric]) -> Table:
    """A row for each model, best first. It ends with the `others` or, if none, the cases fixed and broken."""
    primary, baseline, pairs = view.primary, view.results.baseline, view.against_baseline
    names = [name for name in view.ranked if name in view.leading(most_rows)]
    has_counts = not others and any(pair["fixed"] is not None for pair in pairs.values())
    counted = {"fixed": _("Fixed"), "broken": _("Broken")} if has_counts else {}
    header = [
        words(_("Model")),
        Cell(metric_title(primary)),
        Cell(_("Difference")),
        forest_heading(),
        words(_("Verdict")),
    ]
    header += [Cell(metric_title(metric)) for metric in others]
    # Beside a change in sensitivity, say, these would be taken for counts of positive cases.
    scope = "" if primary.key in ("accuracy", "error_rate") else _("all cases")
    header += [Cell(title, note=scope) for title in counted.values()]
    widths = [
        26 if len(others) != 1 else 46,
        12 if others else 17,
        16,
        16,
        18,
        *[13] * len(others),
        *[9] * len(counted),
    ]
    table = Table(header, list(map(float, widths)), sortable=len(names) > 6)
    forests = DifferenceForests(
        view, (_judged(view, pairs[name], primary.key) for name in names if name in pairs)
    )
    extras = {metric.key: decimals_for_values(view, metric) for metric in [primary, *others]}
    for name in names:
        value = _value(view, name, primary, extras[primary.key], fraction=not others)
        line = [view.model_cell(name, limit=48), _strong(value)]
        if name == baseline:
            line += [Cell(), Cell(), words(_("baseline"), kind="faint")]
        else:
            row = _judged(view, pairs[name], primary.key)
            line += [difference_cell(view, row), forests.cell(row), verdict_cell(row)]
        line += [_marked(view, name, metric, extras[metric.key]) for metric in others]
        counts: list[Any] = [pairs[name].get(key) if name in pairs else None for key in counted]
        table.rows.append([*line, *(Cell("" if count is None else numbers.count(count)) for count in counts)])
    table.notes.append(
        _(
            "Ranked by {metric}. ▲ is better than {baseline}, and ▼ worse. An unmarked difference may be "
            "chance.",
            metric=metric_name(primary),
            baseline=view.called(baseline),
        )
    )
    if counted:
        table.notes.append(
            _(
                "“Fixed” counts the cases that only this model gets right, and “Broken” those that only "
                "the baseline does."
            )
        )
    if left_out := len(view.models) - len(names):
        pointer = ngettext(
            "{count} more model is under Metrics.", "{count} more models are under Metrics.", left_out
        )
        table.notes += left_to_section(view, "metrics", pointer, left_out)
    return table


def _marked(view: View, name: str, metric: Metric, extra: int) -> Cell:
    """A value with ▲ or ▼ for its verdict against the baseline, or * if it could not be tested."""
    cell = _value(view, name, metric, extra)
    row = _judged(view, view.against_baseline[name], metric.key) if name in view.against_baseline else None
    if row and row["verdict"] in ("better", "worse"):
        cell.text, cell.kind = f"{VERDICT_MARKS[row['verdict']]}\u00a0{cell.text}", row["verdict"]
    elif (
        name in view.against_baseline
        and cell.order is not None
        and not (metric.is_of_several_samples or (row and row["p_value"] is not None))
    ):
        cell.text += _UNTESTED_MARK
    return cell

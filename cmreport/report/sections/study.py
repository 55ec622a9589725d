"""How the study was done: each repeat beside the mean, where the doubt comes from, and sizes from strata."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from cmreport.report import figures, numbers
from cmreport.report.exhibits.limits import more_rows_note
from cmreport.report.figures import Axis, Plot, Points
from cmreport.report.language import _, joined
from cmreport.report.names import metric_name, metric_title
from cmreport.report.parts import Cell, Figure, LegendEntry, Table, words
from cmreport.report.view import View
from cmreport.report.wording import study
from cmreport.results.rows import Comparison, MetricRow
from cmreport.stats.metrics.declaration import Metric

_MOST_MODELS, _NAMED_UNDER_A_PLOT, _BRIEF_PLOTS = 8, 3, 3
_BRIEF_CLASSES, _MOST_CLASSES = 12, 300
_MOST_DOTS = 200


def build(view: View) -> dict[str, Any] | None:
    is_repeated, is_stratified = (
        bool(view.results.repeats),
        view.task.has_matrix and ("strata" in view.results.config or view.is_estimated),
    )
    if not (is_repeated or is_stratified):
        return None
    models = view.leading(_MOST_MODELS)
    metrics = view.main_metrics[: _BRIEF_PLOTS if view.is_brief else None]
    plots = [_plot(view, models, metric) for metric in metrics] if is_repeated else []
    return {
        "lead": list(_lead(view, models)) if is_repeated else [],
        "plots": [plot for plot in plots if plot],
        "doubt": _doubt(view, models),
        "sizes": _class_sizes(view) if is_stratified else None,
    }


def _lead(view: View, models: Sequence[str]) -> Iterator[str]:
    designs: dict[str, list[str]] = {}
    for name in models:
        designs.setdefault(study.coverage(view, name), []).append(view.called(name))
    for design, names in designs.items():
        if design:
            yield _("{models}: {design}.", models=joined(names), design=design)
    if any("folds" in model for model in view.models.values()):
        yield _("Each small dot is one fold, and the large mark is their mean, with its interval.")
    else:
        yield _("Each small dot is one repeat, and the large mark is their mean, with its interval.")
    if any("repeats" in model for model in view.models.values()):
        yield _("Matrices, counts and curves pool all the repeats, so each case is in them several times.")
    yield study.uncovered(view)
    pooled = [
        metric_name(metric)
        for metric in view.headline
        if any((row := view.metric(name, metric.key)) and row["method"] == "pooled_folds" for name in models)
    ]
    if pooled:
        yield _(
            "For {metrics}, some fold has no value or all folds agree, so the folds’ cases are pooled, and "
            "the interval does not cover retraining.",
            metrics=joined(pooled),
        )


def _plot(view: View, models: Sequence[str], metric: Metric) -> Figure | None:
    each_repeat: dict[str, list[float]] = {name: [] for name in models}
    for row in view.results.repeats:
        if row["metric"] == metric.key and row["model"] in each_repeat and row["value"] is not None:
            each_repeat[row["model"]].append(row["value"])
    if not any(each_repeat.values()):
        return None
    marks, ends = [], list[float]()
    for place, name in enumerate(models):
        look, values = view.looks[name], each_repeat[name]
        if len(values) > _MOST_DOTS:
            values = np.quantile(values, np.linspace(0, 1, _MOST_DOTS), method="nearest").tolist()
        across = np.linspace(place - 0.32, place - 0.04, len(values)).round(3).tolist()
        size = 3.6 if len(values) <= 20 else 3
        marks.append(Points(tuple(across), tuple(values), look._replace(glyph="●"), size=size))
        ends += values
        if (mean := view.metric(name, metric.key)) and (value := mean["value"]) is not None:
            low, high = (value if end is None else end for end in (mean["low"], mean["high"]))
            marks.append(Points((place + 0.16 * bool(values),), (value,), look, (low,), (high,), size=6.5))
            ends += [low, high]
    padding = 0.06 * (max(ends) - min(ends))
    y_axis = figures.fitted_axis(min(ends) - padding, max(ends) + padding, metric.style == "percent")
    is_named = len(models) <= _NAMED_UNDER_A_PLOT
    labels = [view.name(name, 22 // len(models)) if is_named else view.looks[name].glyph for name in models]
    picture = figures.draw(
        Plot(Axis(-0.5, len(models) - 0.5, tuple(enumerate(labels))), y_axis, tuple(marks), 3)
    )
    description = _("{metric} in each repeat, beside the mean and its interval.", metric=metric_title(metric))
    legend = [LegendEntry(view.name(name), view.looks[name]._replace(dash="none")) for name in models]
    return Figure(words(metric_title(metric)), picture, description, "", "", 3, legend)


def _doubt(view: View, models: Sequence[str]) -> Table | None:
    """How much of the primary metric's variance comes from the cases, and how much from retraining."""
    rows: list[tuple[Cell, MetricRow | Comparison | None, tuple[str, ...]]] = [
        (view.model_cell(name, limit=60), view.metric(name, view.primary.key), (name,)) for name in models
    ]
    for name in models:
        if pair := view.against_baseline.get(name):
            names = {"model": view.name(name, 45), "baseline": view.name(pair["baseline"], 45)}
            cell = words(_("{model} vs {baseline}", **names), kind="strong")
            rows.append((cell, view.comparison(pair, view.primary.key), (name, pair["baseline"])))
    header = [
        words(metric_title(view.primary)),
        Cell(_("From the cases")),
        Cell(_("From the readers") if study.are_readers(view, *models) else _("From retraining")),
        words(_("What would narrow it most")),
    ]
    table = Table(header, [38, 17, 17, 28])
    for cell, row, behind in rows:
        if row is not None and "retraining_share" in row:
            share = round(row["retraining_share"], 2)
            shares = [Cell(numbers.exact_percent(each)) for each in (1 - share, share)]
            table.rows.append([cell, *shares, words(study.what_to_add(view, share, *behind))])
    table.notes = [_("Shares of the variance. From a few repeats they are only a rough guide.")]
    return table if table.rows else None


def _class_sizes(view: View) -> Table:
    model = view.focus
    header = [
        words(view.class_title),
        Cell(_("Estimated size")),
        Cell(view.interval_title),
        Cell(_("Share")),
    ]
    table = Table(header, [34, 20, 32, 14], caption=view.model_cell(model) if len(view.models) > 1 else None)
    for label in list(view.recalls) if view.task.has_positive else view.results.classes:
        row = view.metric(model, "prevalence", None if view.task.has_positive else label)
        if row is None or row["value"] is None or not row["denominator"]:
            continue
        share, ends = row["value"], [end for end in (row["low"], row["high"]) if end is not None]
        if view.task.has_positive and label != view.results.positive:
            share, ends = 1 - share, [1 - end for end in reversed(ends)]
        population = row["denominator"] / view.models[model].get("repeats", 1)
        size, *reach = (numbers.count(_rounded(each * population)) for each in (share, *ends))
        interval = _("{low} to {high}", low=reach[0], high=reach[1]) if reach else _("no interval")
        table.rows.append(
            [words(view.class_name(label)), Cell(size), Cell(interval), Cell(numbers.percent(share))]
        )
    room = _BRIEF_CLASSES if view.is_brief else _MOST_CLASSES
    table.rows, table.notes = table.rows[:room], more_rows_note(len(table.rows) - room)
    return table


def _rounded(size: float) -> float:
    """Small sizes keep their decimals, since they may be areas or shares."""
    return round(size) if size >= 100 else size

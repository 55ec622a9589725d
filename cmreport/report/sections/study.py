"""How the study was done: each repeat beside the mean, where the doubt comes from, and sizes from strata."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from cmreport.report import numbers
from cmreport.report.exhibits.limits import cut_table
from cmreport.report.figures import Chart, estimates, metric_axis, row_axis
from cmreport.report.language import _, joined
from cmreport.report.names import LONGEST_NAME, metric_name, metric_title
from cmreport.report.parts import Figure, Table, words
from cmreport.report.view import View
from cmreport.report.wording import study
from cmreport.results.tables import grouped
from cmreport.stats.metrics.declaration import Metric

_MOST_MODELS, _NAMED_UNDER_A_PLOT, _BRIEF_PLOTS = 8, 3, 3
_BRIEF_CLASSES, _MOST_CLASSES = 12, 300
_MOST_DOTS = 200


def build(view: View) -> dict[str, Any] | None:
    is_repeated = bool(view.results.repeats)
    is_stratified = view.task.has_matrix and ("strata" in view.results.config or view.is_estimated)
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
    for design, names in grouped((study.coverage(view, name), view.called(name)) for name in models).items():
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
    rows = (row for row in view.results.repeats if row["metric"] == metric.key and row["model"] in models)
    repeats = grouped((row["model"], row["value"]) for row in rows if row["value"] is not None)
    if not repeats:
        return None
    means = estimates(view.metric(name, metric.key) for name in models)
    is_named = len(models) <= _NAMED_UNDER_A_PLOT
    labels = [view.name(name, 22 // len(models)) if is_named else view.looks[name].glyph for name in models]
    x = row_axis(len(models), dict(enumerate(labels)))
    y = metric_axis(metric, [*repeats.values(), *means.values()], 0.06)
    chart = Chart(metric_title(metric), x, y, 3, view.legend(models, LONGEST_NAME, dash="none"))
    for place, name in enumerate(models):
        look, values = view.looks[name], repeats.get(name, [])
        if len(values) > _MOST_DOTS:
            values = np.quantile(values, np.linspace(0, 1, _MOST_DOTS), method="nearest").tolist()
        across = np.linspace(place - 0.32, place - 0.04, len(values)).round(3)
        chart.points(across, values, look._replace(glyph="●"), 3.6 if len(values) <= 20 else 3)
        if mean := means.get(place):
            chart.points([place + 0.16 * bool(values)], mean[:1], look, 6.5, [mean[1:]])
    return chart.figure(_("{metric} in each repeat, beside the mean and its interval.", metric=chart.title))


def _doubt(view: View, models: Sequence[str]) -> Table:
    """How much of the primary metric's variance comes from the cases, and how much from retraining."""
    titles, shares, advice = [], [], []
    rows: list[Any] = [view.metric(name, view.primary.key) for name in models]
    rows += [view.versus_baseline(name, view.primary.key) for name in models]
    for row in (row for row in rows if row and "retraining_share" in row):
        if "baseline" in row:
            titles.append(words(_("{model} vs {baseline}", **view.names(row)), kind="strong"))
        else:
            titles.append(view.model_cell(row["model"], 60))
        shares.append(round(row["retraining_share"], 2))
        advice.append(study.what_to_add(view, shares[-1], row["model"], row.get("baseline", row["model"])))
    table = Table(notes=[_("Shares of the variance. From a few repeats they are only a rough guide.")])
    table.add_words(metric_title(view.primary), 38, titles)
    table.add(_("From the cases"), 17, (numbers.exact_percent(1 - share) for share in shares))
    source = _("From the readers") if study.are_readers(view, *models) else _("From retraining")
    table.add(source, 17, map(numbers.exact_percent, shares))
    table.add_words(_("What would narrow it most"), 28, advice)
    return table


def _class_sizes(view: View) -> Table:
    model, sizes, intervals, shares = view.focus, {}, {}, {}
    for label in view.recalls:
        row = view.metric(model, "prevalence", None if view.task.has_positive else label)
        if row is None or row["value"] is None or not row["denominator"]:
            continue
        share, ends = row["value"], [end for end in (row["low"], row["high"]) if end is not None]
        if view.task.has_positive and label != view.results.positive:
            share, ends = 1 - share, [1 - end for end in reversed(ends)]
        population = row["denominator"] / view.repeats(model)
        sizes[label], *reach = (numbers.count(_rounded(each * population)) for each in (share, *ends))
        intervals[label] = _("{low} to {high}", low=reach[0], high=reach[1]) if reach else _("no interval")
        shares[label] = numbers.percent(share)
    table, labels = cut_table(list(shares), _BRIEF_CLASSES if view.is_brief else _MOST_CLASSES)
    table.caption = view.model_cell(model) if len(view.models) > 1 else None
    table.add_words(view.class_title, 34, map(view.class_name, labels))
    table.add(_("Estimated size"), 20, (sizes[label] for label in labels))
    table.add(view.interval_title, 32, (intervals[label] for label in labels))
    table.add(_("Share"), 14, (shares[label] for label in labels))
    return table


def _rounded(size: float) -> float:
    """Small sizes keep their decimals, since they may be areas or shares."""
    return round(size) if size >= 100 else size

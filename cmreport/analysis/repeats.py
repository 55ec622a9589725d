"""What holds between models with repeats or folds, and the table of each repeat's values."""

from collections.abc import Iterator, Sequence

import numpy as np

from cmreport.analysis.comparing.pairing import Pairing
from cmreport.analysis.models.measured import MeasuredModel
from cmreport.analysis.rows import finite
from cmreport.cases import Grouping
from cmreport.config import Config
from cmreport.errors import FaultCode, Faults, listed, quoted
from cmreport.results.rows import RepeatRow
from cmreport.stats.base import Array
from cmreport.stats.design import is_same_partition
from cmreport.stats.metrics.declaration import Metric
from cmreport.stats.repeats.folds import fold_values
from cmreport.stats.repeats.means import Series, values_of


def require_like_designs(config: Config, models: Sequence[MeasuredModel]) -> None:
    """Readers and folds are paired across today's models, so these must have the same ones."""
    faults = Faults()
    readers = [model for model in models if model.record.get("repeat_kind") == "readers"]
    for model in readers[1:]:
        if unshared := sorted(model.repeats.keys() ^ readers[0].repeats.keys()):
            problem = (
                f"{quoted(model.name)} and {quoted(readers[0].name)} have different readers: only one of "
                f"them has {listed(unshared)}. Keep the shared readers with `where` or, for different "
                "people, set `kind: retrained`."
            )
            faults.add(FaultCode.BAD_DESIGN.at(config.at_model(model.name, "repeats"), problem))
    folded = [model for model in models if model.cases.folds is not None]
    for model in folded:
        if fault := _fold_fault(folded[0], model):
            faults.add(FaultCode.BAD_DESIGN.at(config.at_model(model.name, "folds"), fault))
    faults.raise_any()


def _fold_names(model: MeasuredModel) -> set[str]:
    return {name for cases in model.each_repeat for name in _names_in(cases.folds)}


def _names_in(folds: Grouping | None) -> list[str]:
    return [] if folds is None else [str(label[0]) for label in folds.labels]


def _fold_fault(first: MeasuredModel, model: MeasuredModel) -> str | None:
    counts = sorted({len(cases.folds.labels) for cases in model.each_repeat if cases.folds})
    if counts[0] < 2:
        return f"{quoted(model.name)} has a single fold. Name the column that tells the folds apart."
    if len(counts) > 1:
        return (
            f"{quoted(model.name)} has {counts[0]:,} folds in one repeat and {counts[-1]:,} in another. "
            "Keep the repeats of one design with `where`."
        )
    if model is first:
        return None
    pairing = Pairing(first, model)
    before, after = pairing.series[None]
    both, fix = f"{quoted(model.name)} and {quoted(first.name)}", "Test every model on the same splits."
    if sorted(before.names) != sorted(after.names):
        unshared = sorted(filter(None, {*before.names} ^ {*after.names}))
        return f"{both} are paired by fold, and only one of them has the repeats {listed(unshared)}. {fix}"
    if not pairing.paired:
        unshared = sorted(_fold_names(first) ^ _fold_names(model))
        return f"only one of {both} has the folds {listed(unshared)}. {fix}" if unshared else None
    assert before.folds and after.folds
    for name, codes in zip(after.names, after.folds, strict=True):
        namesake = before.folds[before.names.index(name)]
        if before.fold_count != after.fold_count or not is_same_partition(namesake, codes):
            where = f" in repeat {quoted(name)}" if name else ""
            return f"{both} split the cases into different folds{where}, so they cannot be paired. {fix}"
    return None


def repeat_rows(model: MeasuredModel) -> Iterator[RepeatRow]:
    series = model.series[None]
    has_folds = bool(series.folds) and not series.leaves_one_out
    if not (has_folds or model.repeats):
        return
    names = {metric.key for metric in model.metrics_of_one_repeat}
    keys = [key for key in model.estimates(None) if key[1] is None and key[0] in names]
    if has_folds:
        values = fold_values(series, model.metrics_of_one_repeat, True, keys)
        _hide_single_scores(values, series, [model.context.catalogue[key] for key, _ in keys])
    else:
        values = values_of(series.samples, model.metrics_of_one_repeat, True, keys)[:, :, None]
    for place, (repeat, cases) in enumerate(zip(series.names, model.each_repeat, strict=True)):
        folds = _names_in(cases.folds) if has_folds else [""]
        for fold, of_fold in zip(folds, values[:, place].T.tolist(), strict=True):
            for (metric, _), value in zip(keys, of_fold, strict=True):
                yield {
                    "model": model.name,
                    "repeat": repeat or None,
                    "fold": fold or None,
                    "metric": metric,
                    "value": finite(value),
                }


def _hide_single_scores(values: Array, series: Series, metrics: Sequence[Metric]) -> None:
    """The Brier score of a fold of one case would give away that case's score."""
    revealing = [metric.reveals_a_case for metric in metrics]
    sizes = [series.design.sum_by(codes, series.fold_count, 0) for codes in series.folds or ()]
    values[np.array(revealing)[:, None, None] & (np.array(sizes) == 1)] = np.nan

"""`missing_truth: estimate`: the labelled cases as a random sample of each stratum of all the cases."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from cmreport.analysis.models.measured import MeasuredModel
from cmreport.cases import NEGLIGIBLE_STRATA, SAMPLED_BY, Cases, number_rows, stacked
from cmreport.config.schema import Config
from cmreport.errors import FaultCode, quoted
from cmreport.results.notices import Notice, notice
from cmreport.stats.base import MISSING, Array, ratio
from cmreport.tasks import task_of

_FEWEST_PATTERNS, _MOST_PATTERNS, _LABELS_PER_PATTERN = 8, 50, 10
_MOST_MERGED = 0.05
"""Many strata that are each negligible are not so together."""
_ABSENT = MISSING - 1


def answer_patterns(answers: Array, labels: float) -> Array:
    """A stratum for each row of models × rows: its answers or, if those are too varied, whether they agree.

    Thin strata widen the intervals, so few labels allow few.
    """
    most = np.clip(labels // _LABELS_PER_PATTERN, _FEWEST_PATTERNS, _MOST_PATTERNS)
    agree = (answers == answers[0]).all(axis=0)
    for columns in (list(answers), [np.where(agree, answers[0], _ABSENT)]):
        if (codes := number_rows(columns)).max() < most:
            return codes
    return number_rows([agree.astype(np.int8)])


def periods(config: Config) -> list[tuple[str, ...]]:
    """The groupings that are by time alone."""
    return [by for by, specs in config.groupings.items() if len(by) == 1 and specs[0].every]


def with_estimates(
    config: Config, models: dict[str, MeasuredModel]
) -> tuple[dict[str, MeasuredModel], list[Notice]]:
    today = [model for model in models.values() if not model.is_stored]
    found: dict[str, MeasuredModel] = {}
    for frame in dict.fromkeys(model.cases.frame for model in today):
        sharing = [model for model in today if model.cases.frame == frame]
        # A sheet's strata were recorded when it was drawn, and its cases have their weights already.
        is_done = config.strata and config.strata.file
        found |= {
            each.name: each for each in (map(_counted, sharing) if is_done else _weighted(config, sharing))
        }
    notices = []
    for model in today:
        labelled, cases = model.cases.size, round(found[model.name].cases.design.total())
        model.record["excluded"].pop("missing_truth", None)
        if cases > labelled:
            notices.append(notice("estimated_from_labels", model=model.name, count=labelled, size=cases))
    models = models | found
    if any("unknown" in model.cases.columns for model in found.values()):
        context = replace(today[0].context, task=task_of(today[0].context.task.name, "labels"))
        models = {name: replace(each, context=context) for name, each in models.items()}
        notices.append(notice("unlabelled_stratum"))
    return models, notices


def _counted(model: MeasuredModel) -> MeasuredModel:
    design = replace(model.cases.design, sizes_were_counted=True)
    return model.with_cases(partial(replace, design=design))


def _weighted(config: Config, models: Sequence[MeasuredModel]) -> list[MeasuredModel]:
    """Models of one frame, which share their strata."""
    everyone = [_all_cases(model) for model in models]
    size = max(int(np.max(cases.places)) for cases in everyone if cases.places is not None) + 1
    answers, count, is_labelled = np.full((len(models), size), _ABSENT), np.zeros(size), np.zeros(size, bool)
    crossed = {
        by: np.zeros(size, np.intp) for by in (*periods(config), SAMPLED_BY) if by in everyone[0].groups
    }
    for row, cases in zip(answers, everyone, strict=True):
        row[cases.places] = cases.prediction
        count[cases.places] = cases.design.per_row(0)
        is_labelled[cases.places] = ~cases.columns["unknown"]
        for by, codes in crossed.items():
            codes[cases.places] = cases.groups[by].codes
    pattern = answer_patterns(answers, count[is_labelled].sum())
    stratum = _merged(number_rows([pattern, *crossed.values()]), pattern, count, is_labelled)
    sizes, labelled = (np.bincount(stratum, count * rows) for rows in (1, is_labelled))
    return [
        _reweighted(model, cases, stratum, sizes, labelled)
        for model, cases in zip(models, everyone, strict=True)
    ]


def _all_cases(model: MeasuredModel) -> Cases:
    """The labelled cases and then the others, which are marked `unknown`."""
    labelled = replace(model.cases, places=model.places).with_columns(
        unknown=np.zeros(model.cases.design.rows, bool)
    )
    if (others := model.unlabelled) is None:
        return labelled
    blank = np.zeros(others.design.rows, labelled.truth.dtype)
    return stacked(labelled, others.with_columns(truth=blank, unknown=np.ones(len(blank), bool)))


def _merged(stratum: Array, pattern: Array, count: Array, is_labelled: Array) -> Array:
    """Each small stratum without labels joins the largest with some, if possible of the same answers."""
    sizes, labelled = (np.bincount(stratum, count * rows) for rows in (1, is_labelled))
    small = np.flatnonzero((labelled == 0) & (sizes < NEGLIGIBLE_STRATA * sizes.sum()))
    if sizes[small].sum() > _MOST_MERGED * sizes.sum():
        return stratum
    pattern_of, host = np.zeros(len(sizes), np.intp), np.arange(len(sizes))
    pattern_of[stratum] = pattern
    for each in small:
        host[each] = np.lexsort((sizes, pattern_of == pattern_of[each], labelled > 0))[-1]
    return host[stratum]


def _reweighted(
    model: MeasuredModel, cases: Cases, stratum: Array, sizes: Array, labelled: Array
) -> MeasuredModel:
    """The labelled cases at their weights, and those of strata that have no label, each at its own."""
    own = stratum[cases.places]
    kept = np.flatnonzero(~cases.columns["unknown"] | (labelled[own] == 0))
    design = replace(cases.design.take(kept), stratum=own[kept], sizes_were_counted=True)
    design = replace(design, weight=np.where(labelled > 0, ratio(sizes, labelled), 1)[own[kept]])
    groups = {by: grouping for by, grouping in cases.take(kept).groups.items() if by != SAMPLED_BY}
    if len(kept) == model.cases.design.rows:
        if np.all(design.weight == 1):
            design = model.cases.design
        return model.with_cases(partial(replace, design=design, groups=groups))
    if model.repeats:
        raise FaultCode.BAD_DESIGN.error(
            f"{quoted(model.name)} has `repeats`, and no label for some kinds of answer. Label some of "
            "every kind."
        )
    cases = replace(cases.take(kept), design=design, groups=groups)
    order = np.argsort(np.asarray(cases.places))
    cases = replace(cases.take(order), design=replace(design.take(order), whole_strata=None))
    return replace(model, cases=cases, record={**model.record, "cases": cases.size}, has_single_cases=False)

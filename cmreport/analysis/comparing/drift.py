"""The values that set a model's answers against the baseline's: `disagreement` and `psi`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from cmreport.analysis.comparing.pairing import Pairing, Pairings
from cmreport.analysis.models.measured import GroupKey, MeasuredModel
from cmreport.stats import drift
from cmreport.stats.base import Estimate
from cmreport.stats.engine import measure_share
from cmreport.stats.metrics.declaration import Key
from cmreport.stats.metrics.registry import metric_of


def attach_drift(models: Sequence[MeasuredModel], baseline: MeasuredModel, pairings: Pairings) -> None:
    """From then on the other models have these values, like any others."""
    if any("baseline" in metric.needs for metric in baseline.context.catalogue.computed):
        for model in (each for each in models if each is not baseline):
            model.against_baseline = partial(_drift, pairings.of(baseline, model))


def _drift(pairing: Pairing, group: GroupKey | None) -> dict[Key, Estimate]:
    wanted = {metric.key for metric in pairing.model.metrics}
    found = {"disagreement": _disagreement, "psi": _psi}
    return {(key, None): work(pairing, group) for key, work in found.items() if key in wanted}


def _disagreement(pairing: Pairing, group: GroupKey | None) -> Estimate:
    if not pairing.paired or group not in pairing.series:
        return Estimate(undefined="unpaired")
    differing = []
    for before, after in (pair.samples for pair in pairing.pair(group).pairs):
        differs = (before.prediction != after.prediction).reshape(after.design.rows, -1).any(axis=1)
        differing.append((differs & before.answered) | (before.answered != after.answered))
    sample = pairing.samples[group][1]
    if len(differing) > 1:
        rows = np.tile(np.arange(sample.design.rows), len(differing))
        sample = replace(sample, design=sample.design.clustered_by_case()).take(rows)
    return measure_share(np.concatenate(differing), sample, metric_of("disagreement"))


def _psi(pairing: Pairing, group: GroupKey | None) -> Estimate:
    if group not in pairing.baseline.samples:
        return Estimate(undefined="no_baseline_value")
    before, after = (each.pooled.samples[group] for each in (pairing.baseline, pairing.model))
    with_scores = after.context.has_one_table and before.score_type == after.score_type
    with_scores &= all(each.scores is not None and not each.has_missing_scores for each in (before, after))
    if not with_scores and ("prediction" not in after.columns or after.prediction.ndim > 1):
        return Estimate(undefined="no_method")
    return drift.psi(before, after, with_scores)

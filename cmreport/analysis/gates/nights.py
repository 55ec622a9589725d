"""`noise: nights`: how much a gated value has moved between the stored nights."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from math import isnan, nan
from typing import NamedTuple

import numpy as np

from cmreport.analysis.comparing.pairing import Pairing
from cmreport.analysis.models.measured import GroupKey, MeasuredModel, as_group
from cmreport.analysis.models.stored import StoredNight
from cmreport.analysis.rows import class_name
from cmreport.errors import InputError
from cmreport.results.rows import GateRow, NightlyNoise
from cmreport.stats.base import Difference
from cmreport.stats.metrics.declaration import Key
from cmreport.stats.repeats.nights import nightly_noise, widened
from cmreport.stats.uncertainty.intervals import critical


class Night(NamedTuple):
    model: MeasuredModel
    stored: StoredNight


@dataclass(frozen=True)
class Nights:
    """One model's stored nights, each matched with the night before."""

    steps: Sequence[tuple[Night, Night, Pairing]]
    recorded: Sequence[GateRow] = ()
    """For `verify`: the gates as stored, whose noise is reused since those nights may have been pruned."""

    @classmethod
    def of(cls, nights: Sequence[Night], recorded: Sequence[GateRow]) -> "Nights":
        steps = []
        for before, after in pairwise(nights):
            pairing = Pairing(before.model, after.model)
            with suppress(InputError):  # Nights that cannot be matched must not stop tonight's run.
                if pairing.paired or before.stored.test_set == after.stored.test_set:
                    steps.append((before, after, pairing))
        return cls(steps, recorded)

    def allow_for(
        self, difference: Difference, pairing: Pairing, group: GroupKey | None, key: Key, null: float
    ) -> tuple[Difference, NightlyNoise | None]:
        """Widen the difference for each of its two models whose own repeats do not cover retraining."""
        single_fits = sum(
            not each.series[None].stands_for_others for each in (pairing.baseline, pairing.model)
        )
        if not single_fits or isnan(difference.p_value):
            return difference, None
        noise = self._as_recorded(pairing, group, key) or self._noise(group, key)
        if noise["deviation"] is None or noise["freedom"] is None:
            return difference, noise
        variance = single_fits * noise["deviation"] ** 2
        return widened(difference, variance, noise["freedom"], pairing.model.context.level, null), noise

    def _as_recorded(self, pairing: Pairing, group: GroupKey | None, key: Key) -> NightlyNoise | None:
        model = pairing.model
        place = model.name, pairing.baseline.name, key[0], class_name(model.context, key[1]), as_group(group)
        for row in self.recorded:
            its_place = row["model"], row["baseline"], row["metric"], row["class"], row["group"]
            if "noise" in row and its_place == place:
                return row["noise"]
        return None

    def _noise(self, group: GroupKey | None, key: Key) -> NightlyNoise:
        changes, errors, *passed = np.reshape(list(self._changes(group, key)), (-1, 4)).T
        known = errors[~np.isnan(errors)]
        case_error = float(np.median(known)) if len(known) else 0.0
        nights, found = nightly_noise(changes, np.append(passed[0][:1], passed[1]) == 1, case_error)
        deviation, freedom = found or (None, None)
        return {"nights": nights, "deviation": deviation, "freedom": freedom}

    def _changes(self, group: GroupKey | None, key: Key) -> Iterator[tuple[float, float, bool, bool]]:
        """Each change on shared cases, its standard error if they are stored, and which nights passed."""
        for before, after, pairing in self.steps:
            metric = after.model.context.catalogue[key[0]]
            passed = before.stored.passed, after.stored.passed
            if group not in pairing.samples:
                continue
            if metric in before.model.metrics and metric in after.model.metrics:
                found = pairing.differences(group, [metric], key[1] is not None).get(key, Difference())
                error = (found.high - found.low) / 2 / float(critical(after.model.context.level))
                if not isnan(found.value):
                    yield found.value, error if pairing.paired else nan, *passed
            elif group is None and key[1] is None and before.stored.test_set == after.stored.test_set:
                first, second = before.stored.values.get(metric.key), after.stored.values.get(metric.key)
                if first is not None and second is not None:
                    yield second - first, nan, *passed

"""How the values of several models, or repeats of one, would move together if the cases were drawn again."""

from collections.abc import Sequence

import numpy as np

from cmreport.stats.base import Array
from cmreport.stats.estimators.protocol import Estimator, run_by_family
from cmreport.stats.metrics.declaration import Key, Metric
from cmreport.stats.sample import Reading, Sample


def covariances(samples: Sequence[Sample], metrics: Sequence[Metric], keys: Sequence[Key]) -> Array:
    """Keys × samples × samples, for samples of the same rows. All 0 for a metric without influences."""
    by_key, context = {metric.key: metric for metric in metrics}, samples[0].context
    alike: dict[tuple[Reading, int], dict[int, Estimator]] = {}
    for place, (name, code) in enumerate(keys):
        metric = by_key[name]
        if estimator := (code is None and metric.overall(context)) or metric.per_class:
            alike.setdefault((metric.reading_of(samples), code or 0), {})[place] = estimator
    found = np.zeros((len(keys), len(samples), len(samples)))
    for (reading, table), estimators in alike.items():
        read = [sample.read(reading) for sample in samples]
        for place, matrix in run_by_family(estimators, "covariances", read, table).items():
            found[place] = 0 if matrix is None else matrix
    return found

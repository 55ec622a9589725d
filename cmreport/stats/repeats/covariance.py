"""How the values of several models, or repeats of one, would move together if the cases were drawn again."""

from collections.abc import Iterator, Sequence

import numpy as np

from cmreport.stats.base import Array
from cmreport.stats.estimators.protocol import by_family
from cmreport.stats.metrics.declaration import Key, Metric
from cmreport.stats.sample import Reading, Sample


def covariances(samples: Sequence[Sample], metrics: Sequence[Metric], keys: Sequence[Key]) -> Array:
    """Keys × samples × samples, for samples of the same rows. All 0 for a metric without influences."""
    by_key = {metric.key: metric for metric in metrics}
    alike: dict[tuple[Reading, int | None], list[Metric]] = {}
    for name, code in keys:
        reading = by_key[name].reads
        differs = any(sample.changes_when_read(reading) for sample in samples)
        alike.setdefault((reading if differs else "as_given", code), []).append(by_key[name])
    found = {
        (name, code): matrix
        for (reading, code), wanted in alike.items()
        for name, matrix in _of_class([sample.read(reading) for sample in samples], wanted, code)
    }
    unknown = np.zeros((len(samples), len(samples)))
    return np.array([found.get(key, unknown) for key in keys]).reshape(len(keys), *unknown.shape)


def _of_class(
    samples: Sequence[Sample], metrics: Sequence[Metric], code: int | None
) -> Iterator[tuple[str, Array]]:
    context = samples[0].context
    chosen = {each.key: (code is None and each.overall(context)) or each.per_class for each in metrics}
    for family, named in by_family({key: each for key, each in chosen.items() if each}).items():
        matrices = family.covariances(list(named.values()), samples, code or 0)
        yield from ((key, each) for key, each in zip(named, matrices, strict=True) if each is not None)

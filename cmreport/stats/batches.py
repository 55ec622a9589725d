"""The 2×2 tables of many samples, or pairs, at once.

A table of four counts costs far less than the calls that handle it. So the tables of a thousand groups,
models or repeats are stacked, and go through the estimators together as the classes of one model do.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from cmreport.cores import map_on_cores
from cmreport.stats.base import Array
from cmreport.stats.estimators.protocol import Work, run_by_family
from cmreport.stats.metrics.declaration import Estimators, Metric
from cmreport.stats.pair import Pair
from cmreport.stats.sample import Sample

_TABLES_IN_CLOSED_FORM, _TABLES_DRAWN = 500, 24
"""The tables in one stack. The draws of more overflow the cache; with fewer, threads wait on each other."""


def can_stack(subject: Sample | Pair) -> bool:
    """Whether its counts are all that tells it from the others."""
    if subject.context.resamples or (isinstance(subject, Pair) and (subject.null or not subject.paired)):
        return False
    return all(each.design.is_plain and not each.has_missing_predictions for each in subject.samples)


def stacked_results(
    subjects: Sequence[Sample | Pair], estimators: Estimators, work: Work
) -> Iterator[tuple[Metric, list[Any]]]:
    """Each metric, with its result for every table of each subject in turn. Equal tables are run once."""
    counts = np.concatenate([each.tally.cases for each in subjects])
    distinct, places = np.unique(counts, axis=0, return_inverse=True)
    drawn = {metric: each for metric, each in estimators.items() if each.needs_draws(work == "compare_all")}
    closed = {metric: each for metric, each in estimators.items() if metric not in drawn}

    def run(alike: Estimators, stack: Array) -> dict[Metric, Any]:
        return run_by_family(alike, work, subjects[0].stack(stack))

    for alike, size in ((closed, _TABLES_IN_CLOSED_FORM), (drawn, _TABLES_DRAWN)):
        stacks = np.split(distinct, range(size, len(distinct), size)) if alike else []
        found = map_on_cores(partial(run, alike), stacks, alike is drawn and len(stacks) > 1)
        for metric in alike:
            column = list(chain.from_iterable(part[metric] for part in found))
            yield metric, [column[place] for place in places.ravel().tolist()]

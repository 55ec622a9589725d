"""The methods behind the results, and the releases that revised each.

To change what a method gives, add the coming release to its `revised_in`. `verify` then calls the values in
its scope not comparable, in results that an earlier revision made, and still checks all the others.
"""

import re
from typing import NamedTuple

from cmreport.version import __version__


class VersionedMethod(NamedTuple):
    what: str
    revised_in: tuple[str, ...] = ()
    """The releases since 0.2.0, which had revision 1 of every method."""
    rows: tuple[str, ...] = ()
    """Its scope: the intervals and tests of the metrics that have a row with such a `method`, …"""
    designs: tuple[str, ...] = ()
    """… all intervals and tests of a run with such a config key or notice, …"""
    metrics: tuple[str, ...] = ()
    """… everything about the metrics whose keys start so, …"""
    tables: tuple[str, ...] = ()
    """… and these tables, or their rows of one code or column, as in `notices.few_errors`."""


_OF_REPEATS = ("obuchowski_rockette", "clustered_by_case")
_OF_FOLDS = ("nadeau_bengio", "pooled_folds", "separate_intervals")
_OF_MEANS = (*_OF_REPEATS, *_OF_FOLDS)
"""These are built on the intervals of single repeats, and so follow every other method."""
_DRAWS = ("dirichlet", "stratified_draws", "joint_draws", "independent_draws")
_CURVE_DRAWS = ("curve_draws", "joint_curve_draws", "independent_curve_draws")
_OF_SHARES = ("wilson", "clopper_pearson", "wilson_jaccard", "clopper_pearson_jaccard", "log")
_OF_SCORES = ("envelope", "delong", "logit", "combined", "wald", "t", "t_widened")
_SCORE_TESTS = tuple(
    f"{how}_{test}" for how in ("paired", "independent") for test in ("delong", "t", "jackknife")
)

VERSIONED_METHODS = {
    "proportions": VersionedMethod(
        "the intervals of proportions", rows=(*_OF_SHARES, "mcnemar_tango", "newcombe", *_OF_MEANS)
    ),
    "draws": VersionedMethod("the intervals from random draws", rows=(*_DRAWS, *_CURVE_DRAWS, *_OF_MEANS)),
    "scores": VersionedMethod(
        "the intervals of metrics of scores", rows=(*_OF_SCORES, *_SCORE_TESTS, *_OF_MEANS)
    ),
    "bootstrap": VersionedMethod(
        "the bootstrap", rows=("bootstrap", "paired_bootstrap", "independent_bootstrap", *_OF_MEANS)
    ),
    "repeats": VersionedMethod("the intervals over repeats", rows=_OF_MEANS),
    "folds": VersionedMethod("the intervals over folds", rows=_OF_FOLDS),
    "clusters": VersionedMethod("the intervals under clusters", designs=("cluster", "repeated_ids")),
    "weights": VersionedMethod("the intervals under weights and strata", designs=("weight", "strata")),
    "nights": VersionedMethod("the noise between nights", tables=("gates.noise",)),
    "slices": VersionedMethod(
        "the search for slices", tables=("slices", "slice_searches", "slice_columns", "examples")
    ),
    "examples": VersionedMethod("the choice of examples", ("0.3.0",), tables=("examples",)),
    "findings": VersionedMethod("the choice and order of findings", tables=("findings",)),
}


def is_before(version: str, other: str = __version__) -> bool:
    first, second = ([int(part) for part in re.findall(r"\d{1,9}", each)[:3]] for each in (version, other))
    return bool(first) and first < second


def revisions_of(version: str = __version__) -> dict[str, int]:
    """Each method's revision in that release."""
    return {
        name: 1 + sum(not is_before(version, release) for release in method.revised_in)
        for name, method in VERSIONED_METHODS.items()
    }

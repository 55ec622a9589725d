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
    of_models_with: str | None = None
    """If set, the tables are in its scope whenever, and only when, a model's row has this key."""


_OF_REPEATS = ("obuchowski_rockette", "clustered_by_case")
_OF_FOLDS = ("nadeau_bengio", "pooled_folds", "separate_intervals")
_OF_MEANS = (*_OF_REPEATS, *_OF_FOLDS)
"""These are built on the intervals of single repeats, and so follow every other method."""
_DRAWS = ("dirichlet", "stratified_draws", "joint_draws", "independent_draws")
_CURVE_DRAWS = ("curve_draws", "joint_curve_draws", "independent_curve_draws")
_OF_SHARES = ("wilson", "clopper_pearson", "wilson_jaccard", "clopper_pearson_jaccard", "log")
_OF_VALUES = (
    "skewed_t",
    "paired_skewed_t",
    "independent_skewed_t",
    "order_statistics",
    "combined_order_statistics",
    "noncentral_chi2",
)
_OF_SCORES = ("envelope", "delong", "logit", "combined", "wald", "t", "t_widened")
_SCORE_TESTS = tuple(
    f"{how}_{test}" for how in ("paired", "independent") for test in ("delong", "t", "jackknife")
)
_OF_ANSWERS = (
    *("notices.missing_as_wrong", "notices.few_errors", "notices.probabilities_clipped"),
    *("notices.never_predicted", "notices.prediction_only_class"),
)

VERSIONED_METHODS = {
    "proportions": VersionedMethod(
        "the intervals of proportions", rows=(*_OF_SHARES, "mcnemar_tango", "newcombe", *_OF_MEANS)
    ),
    "draws": VersionedMethod("the intervals from random draws", rows=(*_DRAWS, *_CURVE_DRAWS, *_OF_MEANS)),
    "scores": VersionedMethod(
        "the intervals of metrics of scores", rows=(*_OF_SCORES, *_SCORE_TESTS, *_OF_MEANS)
    ),
    "measures": VersionedMethod(
        "the intervals of means, quantiles and drift", rows=(*_OF_VALUES, *_OF_MEANS)
    ),
    "bootstrap": VersionedMethod(
        "the bootstrap",
        ("0.3.0",),
        rows=("bootstrap", "paired_bootstrap", "independent_bootstrap", *_OF_MEANS),
    ),
    "repeats": VersionedMethod("the intervals over repeats", ("0.3.0",), rows=_OF_MEANS),
    "folds": VersionedMethod("the intervals over folds", ("0.3.0",), rows=_OF_FOLDS),
    "fold_values": VersionedMethod(
        "the table of each fold's values", ("0.3.0",), tables=("repeats",), of_models_with="folds"
    ),
    "repeat_notices": VersionedMethod(
        "the notices of models with repeats", ("0.3.0",), tables=_OF_ANSWERS, of_models_with="repeats"
    ),
    "top_k": VersionedMethod("ties in top-k accuracy", ("0.3.0",), metrics=("top_",)),
    "clusters": VersionedMethod(
        "the intervals under clusters", ("0.3.0",), designs=("cluster", "repeated_ids")
    ),
    "weights": VersionedMethod("the intervals under weights and strata", designs=("weight", "strata")),
    "nights": VersionedMethod("the noise between nights", ("0.3.0",), tables=("gates.noise",)),
    "slices": VersionedMethod(
        "the search for slices", ("0.3.0",), tables=("slices", "slice_searches", "slice_columns", "examples")
    ),
    "examples": VersionedMethod("the choice of examples", ("0.3.0",), tables=("examples",)),
    "findings": VersionedMethod("the choice and order of findings", ("0.3.0",), tables=("findings",)),
    "unread": VersionedMethod("the quoted unread answers", ("0.3.0",), tables=("flow.unread",)),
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

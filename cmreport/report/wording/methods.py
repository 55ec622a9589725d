"""The name of each statistical method, and where it was published."""

from collections.abc import Iterator
from typing import NamedTuple

from cmreport.config.study import Intervals
from cmreport.report import numbers
from cmreport.report.language import _, as_typed, joined
from cmreport.report.names import metric_name
from cmreport.report.parts import Table, words
from cmreport.report.view import View
from cmreport.results.tables import grouped
from cmreport.stats.base import N_


class Method(NamedTuple):
    name: str
    source: str = ""
    """Empty for a textbook method, and for one of cmreport's own."""


_WILSON = "Wilson 1927, JASA 22:209"
_CLOPPER_PEARSON = "Clopper & Pearson 1934, Biometrika 26:404"
_DELONG = "DeLong et al. 1988, Biometrics 44:837"
_WILLINK = "Willink 2005, Commun Stat Theory Methods 34:753"
_MOVER = "Donner & Zou 2012, Stat Methods Med Res 21:347"
_RUBIN = "Rubin 1981, Ann Stat 9:130"
_EFRON = "Efron & Tibshirani 1993, An Introduction to the Bootstrap"

METHODS = {
    "wilson": Method(N_("Wilson interval"), _WILSON),
    "clopper_pearson": Method(N_("Clopper–Pearson interval"), _CLOPPER_PEARSON),
    "wilson_jaccard": Method(N_("Wilson interval of the Jaccard index, mapped to F1"), _WILSON),
    "clopper_pearson_jaccard": Method(
        N_("Clopper–Pearson interval of the Jaccard index, mapped to F1"), _CLOPPER_PEARSON
    ),
    "dirichlet": Method(N_("Seeded Dirichlet draws of the matrix"), _RUBIN),
    "stratified_draws": Method(N_("Seeded Dirichlet draws within each stratum"), _RUBIN),
    "curve_draws": Method(N_("Seeded Dirichlet draws of the ROC curve"), _RUBIN),
    "log": Method(N_("Log method"), "Simel et al. 1991, J Clin Epidemiol 44:763"),
    "envelope": Method(
        N_("Envelope of DeLong’s and Newcombe’s intervals"), f"{_DELONG}; Newcombe 2006, Stat Med 25:559"
    ),
    "delong": Method(N_("DeLong interval"), _DELONG),
    "logit": Method(N_("Logit interval"), "Boyd et al. 2013, ECML PKDD, 451"),
    "t": Method(N_("t interval")),
    "t_widened": Method(N_("t interval, widened because errors are few")),
    "skewed_t": Method(N_("t interval, widened for skew"), _WILLINK),
    "paired_skewed_t": Method(N_("Paired t test, widened for skew"), _WILLINK),
    "independent_skewed_t": Method(N_("Unpaired t test, widened for skew"), _WILLINK),
    "order_statistics": Method(N_("Order statistics"), "Woodruff 1952, JASA 47:635"),
    "combined_order_statistics": Method(N_("Order statistics of both models, combined (MOVER)"), _MOVER),
    "noncentral_chi2": Method(N_("Inverted noncentral χ² test")),
    "wald": Method(N_("Wald interval")),
    "combined": Method(N_("The classes’ intervals, combined")),
    "bootstrap": Method(N_("Percentile bootstrap"), _EFRON),
    "mcnemar_tango": Method(
        N_("McNemar’s test, with Tango’s interval"),
        "McNemar 1947, Psychometrika 12:153; Tango 1998, Stat Med 17:891",
    ),
    "newcombe": Method(N_("Newcombe’s interval for independent shares"), "Newcombe 1998, Stat Med 17:873"),
    "joint_draws": Method(N_("Seeded draws of the joint table"), _RUBIN),
    "independent_draws": Method(N_("Seeded draws of each matrix"), _RUBIN),
    "joint_curve_draws": Method(N_("Seeded draws of both ROC curves together"), _RUBIN),
    "independent_curve_draws": Method(N_("Seeded draws of each ROC curve"), _RUBIN),
    "paired_delong": Method(N_("Paired DeLong test"), _DELONG),
    "independent_delong": Method(N_("Unpaired DeLong test"), _DELONG),
    "paired_t": Method(N_("Paired t test")),
    "independent_t": Method(N_("Unpaired t test")),
    "paired_jackknife": Method(N_("Paired jackknife test"), _EFRON),
    "independent_jackknife": Method(N_("Unpaired jackknife test"), _EFRON),
    "paired_bootstrap": Method(N_("Paired percentile bootstrap"), _EFRON),
    "independent_bootstrap": Method(N_("Unpaired percentile bootstrap"), _EFRON),
    "obuchowski_rockette": Method(
        N_("Obuchowski–Rockette variance over repeats and cases, with Hillis’s degrees of freedom"),
        "Obuchowski & Rockette 1995, Commun Stat Simul Comput 24:285; Hillis 2007, Stat Med 26:596",
    ),
    "clustered_by_case": Method(
        N_("Mean over repeated answers, clustered by case"), "Miller 2024, arXiv:2411.00640"
    ),
    "nadeau_bengio": Method(
        N_("Nadeau and Bengio’s corrected t over folds"),
        "Nadeau & Bengio 2003, Inference for the generalization error",
    ),
    "pooled_folds": Method(N_("The folds’ cases pooled, since a fold lacks the value or all agree")),
    "separate_intervals": Method(N_("Two separate intervals, combined (MOVER)"), _MOVER),
}
"""By the `method` of a row in Results."""

_KISH = Method(N_("Kish’s effective sample size, (Σw)²/Σw²"), "Kish 1965, Survey Sampling")
_STRATIFIED = Method(N_("Stratified estimates"), "Olofsson et al. 2014, Remote Sens Environ 148:42")
_JACKKNIFE = Method(N_("Jackknife over clusters"), "MacKinnon et al. 2023, J Appl Econom 38:671")
_HOLM = Method(N_("Holm’s adjustment"), "Holm 1979, Scand J Stat 6:65")
_FISHER = Method(N_("Fisher’s mid-p test, with Bonferroni’s adjustment"))
_MANTEL_HAENSZEL = Method(
    N_("Mantel–Haenszel test among cases with similar scores"), "Mantel & Haenszel 1959, JNCI 22:719"
)
_NIGHTS = Method(
    N_("Variance of retraining from stored nights, without outliers"), "Rousseeuw & Croux 1993, JASA 88:1273"
)

_OWN_PARTS = {
    "dirichlet", "stratified_draws", "curve_draws", "joint_draws", "independent_draws", "joint_curve_draws",
    "independent_curve_draws", "t_widened", "combined",
}  # fmt: skip
"""The methods that a reviewer could not rebuild from their sources alone."""


def method_name(code: str) -> str:
    return _(METHODS[code].name) if code in METHODS else code


def methods_table(view: View) -> Table:
    """Each method behind a metric that the report prints, and each that the study's design calls for."""
    printed = {metric.key for metric in view.overall_metrics}
    printed |= {gate["metric"] for gate in view.results.gates if gate["metric"]}
    lines: list[tuple[str, Method, str]] = []
    codes: set[str] = set()
    for heading, rows in ((_("Intervals"), view.results.metrics), (_("Tests"), view.results.comparisons)):
        overall = (row for row in rows if row["class"] is None and row["metric"] in printed)
        used = grouped(dict.fromkeys((row["method"], row["metric"]) for row in overall if row["method"]))
        lines += [
            (heading, METHODS.get(code, Method(code)), _metrics(view, keys)) for code, keys in used.items()
        ]
        codes |= used.keys()
    is_all_bootstrap = all(code.endswith("bootstrap") for code in codes)
    lines += [(_("Study design"), method, use) for method, use in _of_the_design(view, is_all_bootstrap)]
    table = Table(notes=list(_notes(view, codes)))
    names = (words(_(name), source and as_typed(source)) for _heading, (name, source), _use in lines)
    table.add_words(_("Method"), 56, names)
    table.add_words(_("Used for"), 44, (words(use, kind="faint minor") for _heading, _method, use in lines))
    table.divide(heading for heading, _method, _use in lines)
    return table


def _metrics(view: View, keys: list[str]) -> str:
    metrics = list(map(view.catalogue.__getitem__, keys))
    averaged = list(dict.fromkeys(metric_name(each.averages) for each in metrics if each.averages))
    if len(averaged) == sum(bool(each.averages) for each in metrics):
        return joined(map(metric_name, metrics))
    plain = [metric_name(each) for each in metrics if not each.averages]
    return joined([*plain, _("averages of {metrics}", metrics=joined(averaged))])


def _of_the_design(view: View, is_all_bootstrap: bool) -> Iterator[tuple[Method, str]]:
    """Each method, and what it is used for."""
    results, config = view.results, view.results.config
    # Ids that repeat make clusters too, unless their truths differ.
    treatments = {each["treatment"] for each in view.notices_of("repeated_ids")}
    has_clusters = "cluster" in config or "cluster" in treatments
    if (view.is_weighted or has_clusters or "strata" in config) and not is_all_bootstrap:
        yield _KISH, _("Stands for the number of cases, or of clusters, where they weigh unequally.")
    if "strata" in config:
        yield _STRATIFIED, _("Each case stands for its share of its stratum, whose size is fixed.")
    if has_clusters and not is_all_bootstrap:
        yield _JACKKNIFE, _("Variances, with t on one less than the effective number of clusters.")
    if len(results.pairs) > 1 or results.disparities:
        yield _HOLM, _("p-values of several comparisons.")
    if results.gaps or results.disparities:
        yield METHODS["separate_intervals"], _("Differences and ratios between groups.")
    if results.slice_searches:
        yield _FISHER, _("The search for slices.")
    if any(each.get("blind_spots") for each in results.slice_searches):
        yield _MANTEL_HAENSZEL, _("The search for blind spots.")
    if any("noise" in gate for gate in results.gates):
        yield _NIGHTS, _("Gates that allow for retraining.")


def _notes(view: View, codes: set[str]) -> Iterator[str]:
    intervals = view.results.config.get("intervals", {})
    if intervals.get("method") == "bootstrap":
        yield _(
            "The bootstrap drew {count} seeded resamples, keeping pairs and clusters whole and large strata "
            "at their size. Where it gives no interval, as for a perfect result, another method is named.",
            count=numbers.count(intervals.get("resamples", Intervals().resamples)),
        )
    if codes & _OWN_PARTS:
        yield _("The priors of the draws, and any widening, are cmreport’s own. Its manual describes them.")

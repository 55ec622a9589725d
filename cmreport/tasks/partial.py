"""Runs that lack something: the truth, a threshold, or the labels of some kinds of case."""

from collections.abc import Sequence

from cmreport.tasks.binary import Binary
from cmreport.tasks.multiclass import Multiclass

_OF_DRIFT = ("disagreement", "psi")


class UnlabelledBinary(Binary):
    headline = ("selection_rate", "mean_score", *_OF_DRIFT)
    asks_for = ("mean_score", *_OF_DRIFT)
    findings = frozenset({"adverse_impact"})
    error_rates = ("selection_rate",)
    without = ("truth",)
    has_truth = has_matrix = False


class UnlabelledMulticlass(Multiclass):
    headline = ("psi", "disagreement")
    asks_for = _OF_DRIFT
    findings = frozenset()
    without = ("truth",)
    has_truth = has_matrix = has_confusions = False

    def rates_over_time(self, classes: Sequence[str]) -> list[tuple[str, str | None]]:
        return [("selection_rate", label) for label in classes]


class Scorecard(Binary):
    """Scores that are judged without a threshold."""

    headline = ("auc", "gini", "ks", "average_precision", "brier")
    asks_for = ("gini", "ks")
    findings = frozenset({"no_better_than_trivial", "probability_too_low"})
    error_rates = ()
    without = ("prediction",)
    has_matrix = False


class PartlyLabelledBinary(Binary):
    findings = frozenset()
    error_rates = ("precision",)
    has_matrix = False

    def rates_over_time(self, classes: Sequence[str]) -> list[tuple[str, str | None]]:
        return []  # Precision moves with prevalence.


class PartlyLabelledMulticlass(Multiclass):
    findings = frozenset()
    has_matrix = has_confusions = False

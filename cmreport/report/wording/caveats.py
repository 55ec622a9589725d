"""What a reader should know before deciding: the notices, and what these cases leave unsettled."""

from collections.abc import Iterator

from cmreport.report import numbers
from cmreport.report.language import _, prose, some_of
from cmreport.report.names import group_name, metric_name
from cmreport.report.view import View
from cmreport.report.wording import notices, study
from cmreport.results.notices import Notice
from cmreport.results.rows import Comparison
from cmreport.stats.metrics.registry import metric_of

_WORTH_A_WARNING = 0.05
_LEAST_URGENT = ("small_group", "few_errors", "probabilities_clipped", "labels_merged")
_NO_OBJECTION = (
    *_LEAST_URGENT,
    "cases_added",
    "first_run",
    "joined_by_position",
    "missing_glyphs",
    "pictures_missing",
    "repeated_ids",
    "unpaired",
)
"""Notices that cast no doubt on a verdict."""
_SAID_BY_A_FINDING = {
    "never_predicted": ("class_missed", "constant_prediction"),
    "prediction_only_class": ("answers_outside_classes",),
}


def caveats(view: View) -> list[str]:
    """Most urgent first, since page 1 may not have room for all."""
    kept = [each for each in view.results.notices if not _is_said_by_a_finding(view, each)]
    limitations = view.results.config.get("about", {}).get("limitations")
    return [
        *_skipped_groups(view),
        *notices.sentences(view, [each for each in kept if each["code"] not in _LEAST_URGENT]),
        *[weights_note()] * view.is_weighted,
        *filter(None, [study.uncovered(view)]),
        *_unsettled(view, view.focus),
        *([prose(limitations, 400)] if limitations else []),
        *notices.sentences(view, [each for each in kept if each["code"] in _LEAST_URGENT]),
    ]


def casts_doubt(view: View, model: str) -> bool:
    """Whether any caveat argues against a verdict in this model's favour."""
    is_serious = any(each["code"] not in _NO_OBJECTION for each in view.results.notices)
    return is_serious or any(_skipped_groups(view)) or any(_unsettled(view, model))


def _is_said_by_a_finding(view: View, notice: Notice) -> bool:
    return any(
        each["code"] in _SAID_BY_A_FINDING.get(notice["code"], ())
        and notice["values"].get("model") in (None, each["values"]["model"])
        for each in view.findings
    )


def _skipped_groups(view: View) -> Iterator[str]:
    skipped = [
        gate["group"]
        for gate in view.results.gates
        if gate["reason"] == "small_group" and gate["status"] == "skipped" and gate["group"]
    ]
    if names := dict.fromkeys(map(group_name, skipped)):
        yield _("Too small for a gate to judge: {groups}.", groups=some_of(names))


def _unsettled(view: View, model: str) -> Iterator[str]:
    """The headline metric on which this model may well be much worse than the baseline."""
    pair = view.against_baseline.get(model)
    others = [each for each in view.headline if each != view.primary and each.style == "percent"]
    rows = [view.comparison(pair, metric.key) for metric in others] if pair else []
    worst_cases = [
        (_worst_case(row), row["metric"]) for row in rows if row and row["verdict"] == "inconclusive"
    ]
    if worst_cases and min(worst_cases)[0] < -_WORTH_A_WARNING:
        low, key = min(worst_cases)
        yield _(
            "These cases do not settle {metric}: {model} may be up to {drop} worse than {baseline}.",
            metric=metric_name(metric_of(key)),
            drop=numbers.size(metric_of(key), low),
            model=view.called(model),
            baseline=view.called(view.results.baseline),
        )


def _worst_case(row: Comparison) -> float:
    return min((end or 0) * metric_of(row["metric"]).direction for end in (row["low"], row["high"]))


def weights_note() -> str:
    return _(
        "Values are weighted, and matrices hold sums of weights. Cases, and those fixed or broken, are "
        "plain counts."
    )

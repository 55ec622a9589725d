"""What a reader should know before deciding: the notices, and what these cases leave unsettled."""

from collections.abc import Iterator

from cmreport.report import numbers
from cmreport.report.language import _, in_quotes, joined, left_to_right, prose, some_of
from cmreport.report.names import group_name
from cmreport.report.view import View
from cmreport.report.wording import notices, study
from cmreport.results.notices import MINOR_NOTICES, Notice
from cmreport.stats.metrics.registry import metric_of

_MOST_GUESSES = 10
_SAID_BY_A_FINDING = {
    "never_predicted": ("class_missed", "constant_prediction"),
    "prediction_only_class": ("answers_outside_classes",),
}


def caveats(view: View) -> list[str]:
    """Most urgent first, since page 1 may not have room for all."""
    kept = [each for each in view.results.notices if _bears_on_page_one(view, each)]
    limitations = view.results.config.get("about", {}).get("limitations")
    return [
        *filter(None, [" ".join(_guesses(view))]),
        *_skipped_groups(view),
        *notices.sentences(view, [each for each in kept if each["code"] not in MINOR_NOTICES]),
        *([weights_note()] if view.is_weighted and not view.is_estimated else []),
        *filter(None, [study.uncovered(view)]),
        *(() if view.conclusion["lead"] == "non_inferior" else unsettled(view)),
        *([prose(limitations, 400)] if limitations else []),
        *notices.sentences(view, [each for each in kept if each["code"] in MINOR_NOTICES]),
    ]


def _guesses(view: View) -> Iterator[str]:
    about = view.results.config.get("about", {})
    if guessed := about.get("guessed"):
        keys = joined(in_quotes(left_to_right(prose(each, 60))) for each in guessed[:_MOST_GUESSES])
        yield _("Guessed from the files, and not confirmed: {keys}.", keys=keys)
        yield _("The config gives the reasons, and any further guesses, under CHECK.")
    if unused := about.get("unused_columns"):
        columns = some_of(in_quotes(prose(each, 40)) for each in unused)
        yield _("Left out, though each may be a model, a label or a score: {columns}.", columns=columns)


def _bears_on_page_one(view: View, notice: Notice) -> bool:
    """Not if it is about a metric that is not there, or a finding says it already."""
    if notice["code"] == "probabilities_clipped":
        is_gated = any(gate["metric"] == "log_loss" for gate in view.results.gates)
        return is_gated or metric_of("log_loss") in view.headline
    if notice["code"] in ("unpaired", "labels_merged") and not view.task.has_truth:
        return False
    found = view.findings_of(*_SAID_BY_A_FINDING.get(notice["code"], ()))
    return not any(notice["values"].get("model") in (None, values["model"]) for values in found)


def _skipped_groups(view: View) -> Iterator[str]:
    skipped = (
        gate for gate in view.results.gates if (gate["status"], gate["reason"]) == ("skipped", "small_group")
    )
    if names := dict.fromkeys(group_name(gate["group"]) for gate in skipped if gate["group"]):
        yield _("Too small for a gate to judge: {groups}.", groups=some_of(names))


def unsettled(view: View) -> Iterator[str]:
    if found := view.conclusion["unsettled"]:
        yield _(
            "On {metric}, {model} could be up to {drop} worse than {baseline}. There are too few cases to "
            "tell.",
            **view.slots(found, drop=numbers.size(view.catalogue[found["metric"]], found["drop"])),
        )


def weights_note() -> str:
    return _(
        "Each case counts by its sampling weight, in the metrics and the matrices. Numbers of cases are "
        "not weighted."
    )

"""The sentence for each notice."""

from collections.abc import Iterable
from typing import Any

from cmreport.report import numbers
from cmreport.report.language import _, as_typed, in_quotes, ngettext, set_apart, some_of
from cmreport.report.names import LONGEST_NAME, group_name, metric_name
from cmreport.report.view import TUNED_MARK, View
from cmreport.report.wording import codes
from cmreport.report.wording.statement import Statement
from cmreport.results.notices import Notice

_COUNT_ANSWERS = ("missing_as_wrong", "probabilities_clipped")


def code_point(character: str) -> str:
    return f"U+{ord(character):04X}"


def _called(model: str) -> str:
    return set_apart(as_typed(model, LONGEST_NAME))


def _slots(view: View, values: dict[str, Any]) -> dict[str, str]:
    """A notice's values as text. A key has one meaning in all notices, so each is written one way."""
    count = values.get("count")
    makers: dict[str, Any] = {
        "model": _called,
        "baseline": _called,
        "other": as_typed,
        "font": as_typed,
        "characters": lambda characters: some_of(as_typed(code_point(each)) for each in characters),
        "models": lambda names: some_of(map(_called, names)),
        "files": lambda names: some_of(map(as_typed, names)),
        "classes": lambda labels: some_of((in_quotes(view.class_name(label, 40)) for label in labels), count),
        "groups": lambda groups: some_of(map(group_name, groups), count),
        "examples": lambda pairs: some_of(
            (_("“{old}” as “{new}”", old=as_typed(old, 40), new=as_typed(new, 40)) for old, new in pairs),
            count,
        ),
        "reason": codes.exclusion,
        "auc": numbers.decimal,
        "size": numbers.count,
    }
    return {key: makers[key](value) for key, value in values.items() if key in makers}


def sentence(view: View, notice: Notice) -> str:
    text = _sentence(view, notice)
    if notice["code"] in _COUNT_ANSWERS and view.repeats(notice["values"]["model"]) > 1:
        return text + " " + _("A case counts once for each repeat.")
    return text


def _sentence(view: View, notice: Notice) -> str:
    slots, count = _slots(view, notice["values"]), notice["values"].get("count", 0)
    match notice["code"]:
        case "auc_below_chance":
            return _(
                "The AUC of {model} is {auc}, below chance. Check that its scores belong to the right class.",
                **slots,
            )
        case "cases_added":
            return ngettext(
                "{model} has {count} case that {baseline} lacks. The comparison uses the cases that they "
                "share.",
                "{model} has {count} cases that {baseline} lacks. The comparison uses the cases that they "
                "share.",
                count,
                **slots,
            )
        case "cases_removed":
            return cases_removed(view, notice).text
        case "cases_dropped":
            return ngettext(
                "{count} case is left out for {models}: {reason}.",
                "{count} cases are left out for {models}: {reason}.",
                count,
                **slots,
            )
        case "counted_on_dask":
            return _(
                "Dask keeps counts and no single case, so {model} and {baseline} are compared as "
                "independent samples.",
                **slots,
            )
        case "estimated_from_labels":
            return _(
                "Only {count} of the {size} cases of {model} have a label. The results are estimates for "
                "all of them. They assume that the labelled cases are typical of those that got the same "
                "answers.",
                count=numbers.count(count),
                **slots,
            )
        case "unlabelled_stratum":
            return _(
                "Some kinds of case were never labelled, so every metric that depends on them is undefined. "
                "Label some cases of every answer, and of every period."
            )
        case "empty_files":
            return _("There are no rows in {files}. Check that no part of the results is lost.", **slots)
        case "looks_continuous":
            return _(
                "The labels look continuous, yet each of their {size} values is taken as a class. For "
                "numbers that are predicted, these metrics mean little: sort them into classes first.",
                **slots,
            )
        case "looks_like_tags":
            return _(
                "The classes look like tags, and each token is taken as a case. To judge whole entities, "
                "set {key}.",
                key=in_quotes(as_typed("task: entities")),
            )
        case "skewed_measure":
            return _(
                "For {models}, a few large values carry the {metric}, so its interval may be too short. "
                "The median is surer.",
                metric=metric_name(view.catalogue[notice["values"]["metric"]]),
                **slots,
            )
        case "repeated_ids":
            return _repeated_ids(notice["values"]["treatment"], count, slots)
        case "few_clusters" if "effective" in notice["values"]:
            return _(
                "The {count} clusters are so unequal that they are worth only about {effective}, so "
                "intervals and tests are rough.",
                count=numbers.count(count),
                effective=numbers.count(notice["values"]["effective"]),
            )
        case "few_clusters":
            return ngettext(
                "With only {count} cluster, intervals and tests are rough.",
                "With only {count} clusters, intervals and tests are rough.",
                count,
            )
        case "failed_requests":
            return _(
                "Some requests in {files} failed at the provider, and count like the model’s own failures. "
                "To "
                "leave them out, use “where” on {other}.",
                **slots,
            )
        case "few_errors":
            return _(
                "With fewer than ten errors by {models}, the intervals are rough, and may be too narrow.",
                **slots,
            )
        case "first_run":
            return _(
                "There is no earlier run, so the comparison with {models} is left out, and so are its gates.",
                **slots,
            )
        case "identical_predictions":
            return _(
                "{model} gives the same answer as {baseline} for every case. Check that they are two models.",
                **slots,
            )
        case "joined_by_position":
            return _(
                "The rows of {files} and {other} are matched by their order, for lack of ids. Check that "
                "it is the same.",
                **slots,
            )
        case "labels_merged":
            return _("Other spellings were merged: {examples}.", **slots)
        case "labels_removed":
            return _("{baseline} had labels that this run lacks, so they are left out: {classes}.", **slots)
        case "missing_as_wrong":
            return ngettext(
                "{model} has no answer for {count} case, which counts as an error.",
                "{model} has no answer for {count} cases, which count as errors.",
                count,
                **slots,
            )
        case "missing_glyphs":
            return _(
                "No installed font has {characters}, so the PDF shows their codes instead. Install {font}.",
                **slots,
            )
        case "never_predicted":
            return _(
                "{model} never answers {classes}. In averages over the classes, its precision there counts "
                "as 0.",
                **slots,
            )
        case "no_intervals":
            return _(
                "There are no intervals or tests for {models}: bare counts lack the weights or clusters "
                "that they need.",
                **slots,
            )
        case "prediction_only_class":
            return _(
                "Predicted, but never the truth: {classes}. Macro and weighted averages cover only the "
                "classes in the truth.",
                **slots,
            )
        case "pictures_missing":
            return ngettext(
                "The picture of {count} case that is shown is missing, too large or unreadable: {files}.",
                "The pictures of {count} cases that are shown are missing, too large or unreadable, "
                "as {files} is.",
                count,
                **slots,
            )
        case "probabilities_clipped":
            return ngettext(
                "{model} gave the truth no chance at all in {count} case. Its log loss depends on clipping "
                "that probability.",
                "{model} gave the truth no chance at all in {count} cases. Its log loss depends on clipping "
                "those probabilities.",
                count,
                **slots,
            )
        case "scores_not_normalised":
            return _(
                "The class probabilities of {models} do not add up to 1. They are used as they are.", **slots
            )
        case "small_classes":
            return _(
                "Some classes have {size} cases or fewer: {classes}. Averages over the classes are "
                "therefore less certain than their intervals say.",
                **slots,
            )
        case "small_group" if "share" in notice["values"]:
            return _(
                "A group with under {share} of the cases is shown, but not compared: {groups}.",
                share=numbers.exact_percent(notice["values"]["share"]),
                groups=some_of(
                    (in_quotes(group_name(each, with_columns=False)) for each in notice["values"]["groups"]),
                    count,
                ),
            )
        case "small_group":
            return _(
                "For {groups}, some values rest on fewer than {size} cases ({metrics}). Those are marked ‡ "
                "and not compared.",
                metrics=_too_small_for(view),
                **slots,
            )
        case "threshold_tuned_on_test":
            return _(
                "{mark} The threshold of {models} was chosen on the test cases, which flatters the results. "
                "Use “tune_on” to choose it on other cases.",
                mark=TUNED_MARK,
                **slots,
            )
        case "constant_repeat":
            return _(
                "{model} gives every case the same answer in some repeats ({names}). They are in its means, "
                "and widen its intervals.",
                names=some_of((as_typed(each, 40) for each in notice["values"]["repeats"]), count),
                **slots,
            )
        case "weights_changed":
            return _(
                "The cases’ weights have changed since the run of {baseline}. Differences use today’s "
                "weights for both, so they are not the gap between the values that each run reported.",
                **slots,
            )
        case "truth_changed":
            return ngettext(
                "The truth of {count} case has changed since the run of {model}. Today’s truth is used for "
                "both.",
                "The truth of {count} cases has changed since the run of {model}. Today’s truth is used for "
                "both.",
                count,
                **slots,
            )
        case "unpaired":
            return _(
                "{model} and {baseline} cannot be matched case by case, so they are compared as independent "
                "samples.",
                **slots,
            )


def _too_small_for(view: View) -> str:
    small = {row["metric"] for row in view.results.metrics if row["small"] and row["class"] is None}
    return some_of(metric_name(metric) for metric in view.headline if metric.key in small)


def cases_removed(view: View, notice: Notice) -> Statement:
    """This notice blocks by default, so it can head the report."""
    claim = ngettext(
        "{model} lacks {count} case that {baseline} has",
        "{model} lacks {count} cases that {baseline} has",
        notice["values"]["count"],
        **_slots(view, notice["values"]),
    )
    return Statement(claim, [_("Check that its file is complete.")])


def _repeated_ids(treatment: str, count: int, slots: dict[str, str]) -> str:
    if treatment == "first":
        return ngettext(
            "{count} id is repeated in {files}. Only its first row is used.",
            "{count} ids are repeated in {files}. Only the first row of each is used.",
            count,
            **slots,
        )
    if treatment == "cluster":
        return ngettext(
            "{count} id is repeated in {files}. Its rows are one cluster, so intervals are wider.",
            "{count} ids are repeated in {files}. The rows of each are one cluster, so intervals are wider.",
            count,
            **slots,
        )
    return _(
        "Ids are repeated in {files} with different truths, so they are taken as row numbers and each row "
        "as a case.",
        **slots,
    )


def sentences(view: View, notices: Iterable[Notice]) -> list[str]:
    """Notices that differ only in their model or file are said once."""
    alike: dict[str, list[Notice]] = {}
    for notice in notices:
        shared = {key: value for key, value in notice["values"].items() if key not in ("model", "files")}
        alike.setdefault(repr((notice["code"], shared)), []).append(notice)
    said = []
    for first, *others in alike.values():
        names = [
            name for each in others for name in each["values"].get("files") or [each["values"].get("model")]
        ]
        said.append(sentence(view, first))
        if names:
            said[-1] += " " + _(
                "The same holds for {others}.", others=some_of(as_typed(name, LONGEST_NAME) for name in names)
            )
    return said


def tuned_note() -> str:
    return _(
        "{mark} Its threshold was chosen on the test cases, so its results look better than they will be in "
        "use.",
        mark=TUNED_MARK,
    )

"""The sentence for each notice."""

from collections.abc import Iterable, Iterator
from typing import Any

from cmreport.report import numbers
from cmreport.report.language import _, as_setting, as_typed, in_quotes, ngettext, set_apart, some_of
from cmreport.report.names import LONGEST_NAME, group_name, metric_name
from cmreport.report.view import TUNED_MARK, View
from cmreport.report.wording import codes
from cmreport.report.wording.statement import Statement
from cmreport.results.notices import Notice
from cmreport.results.tables import grouped
from cmreport.stats.base import N_

_SENTENCES = {
    "auc_below_chance": N_(
        "The AUC of {model} is {auc}, below chance. Check that its scores belong to the right class."
    ),
    "constant_repeat": N_(
        "{model} gives every case the same answer in some repeats ({repeats}). They are in its means, and "
        "widen its intervals."
    ),
    "counted_on_dask": N_(
        "Dask keeps counts and no single case, so {model} and {baseline} are compared as independent samples."
    ),
    "empty_files": N_("There are no rows in {files}. Check that no part of the results is lost."),
    "estimated_from_labels": N_(
        "Only {count} of the {size} cases of {model} have a label. The results are estimates for all of "
        "them. They assume that the labelled cases are typical of those that got the same answers."
    ),
    "failed_requests": N_(
        "Some requests in {files} failed at the provider, and count like the model’s own failures. To "
        "leave them out, use “where” on {other}."
    ),
    "few_errors": N_(
        "With fewer than ten errors by {models}, the intervals are rough, and may be too narrow."
    ),
    "first_run": N_(
        "There is no earlier run, so the comparison with {models} is left out, and so are its gates."
    ),
    "identical_predictions": N_(
        "{model} gives the same answer as {baseline} for every case. Check that they are two models."
    ),
    "joined_by_position": N_(
        "The rows of {files} and {other} are matched by their order, for lack of ids. Check that it is the "
        "same."
    ),
    "labels_merged": N_("Other spellings were merged: {examples}."),
    "labels_removed": N_("{baseline} had labels that this run lacks, so they are left out: {classes}."),
    "looks_continuous": N_(
        "The labels look continuous, yet each of their {size} values is taken as a class. For numbers that "
        "are predicted, these metrics mean little: sort them into classes first."
    ),
    "looks_like_tags": N_(
        "The classes look like tags, and each token is taken as a case. To judge whole entities, set {key}."
    ),
    "missing_glyphs": N_(
        "No installed font has {characters}, so the PDF shows their codes instead. Install {font}."
    ),
    "never_predicted": N_(
        "{model} never answers {classes}. In averages over the classes, its precision there counts as 0."
    ),
    "no_intervals": N_(
        "There are no intervals or tests for {models}: bare counts lack the weights or clusters that they "
        "need."
    ),
    "prediction_only_class": N_(
        "Predicted, but never the truth: {classes}. Macro and weighted averages cover only the classes in "
        "the truth."
    ),
    "repeated_ids": N_(
        "Ids are repeated in {files} with different truths, so they are taken as row numbers and each row "
        "as a case."
    ),
    "scores_not_normalised": N_(
        "The class probabilities of {models} do not add up to 1. They are used as they are."
    ),
    "skewed_measure": N_(
        "For {models}, a few large values carry the {metric}, so its interval may be too short. The median "
        "is surer."
    ),
    "small_classes": N_(
        "Some classes have {size} cases or fewer: {classes}. Averages over the classes are therefore less "
        "certain than their intervals say."
    ),
    "small_group": N_(
        "For {groups}, some values rest on fewer than {size} cases ({metrics}). Those are marked ‡ and not "
        "compared."
    ),
    "threshold_tuned_on_test": N_(
        "{mark} The threshold of {models} was chosen on the test cases, which flatters the results. Use "
        "“tune_on” to choose it on other cases."
    ),
    "unlabelled_stratum": N_(
        "Some kinds of case were never labelled, so every metric that depends on them is undefined. Label "
        "some cases of every answer, and of every period."
    ),
    "unpaired": N_(
        "{model} and {baseline} cannot be matched case by case, so they are compared as independent samples."
    ),
    "weights_changed": N_(
        "The cases’ weights have changed since the run of {baseline}. Differences use today’s weights for "
        "both, so they are not the gap between the values that each run reported."
    ),
}
"""By code. Those with a plural or with several forms are in `_sentence`."""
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
        "repeats": lambda names: some_of((as_typed(each, 40) for each in names), count),
        "metric": lambda key: metric_name(view.catalogue[key]),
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
    values = notice["values"]
    slots, count = _slots(view, values), values.get("count", 0)
    match notice["code"]:
        case "cases_removed":
            return cases_removed(view, notice).text
        case "few_clusters" if "effective" in values:
            return _(
                "The {count} clusters are so unequal that they are worth only about {effective}, so "
                "intervals and tests are rough.",
                **view.slots(count=count, effective=values["effective"]),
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
        case "cases_dropped":
            return ngettext(
                "{count} case is left out for {models}: {reason}.",
                "{count} cases are left out for {models}: {reason}.",
                count,
                **slots,
            )
        case "few_clusters":
            return ngettext(
                "With only {count} cluster, intervals and tests are rough.",
                "With only {count} clusters, intervals and tests are rough.",
                count,
            )
        case "missing_as_wrong":
            return ngettext(
                "{model} has no answer for {count} case, which counts as an error.",
                "{model} has no answer for {count} cases, which count as errors.",
                count,
                **slots,
            )
        case "pictures_missing":
            return ngettext(
                "The picture of {count} case that is shown is missing, too large or unreadable: {files}.",
                "The pictures of {count} cases that are shown are missing, too large or unreadable, as "
                "{files} is.",
                count,
                **slots,
            )
        case "probabilities_clipped":
            return ngettext(
                "{model} gave the truth no chance at all in {count} case. Its log loss depends on clipping "
                "that probability.",
                "{model} gave the truth no chance at all in {count} cases. Its log loss depends on "
                "clipping those probabilities.",
                count,
                **slots,
            )
        case "truth_changed":
            return ngettext(
                "The truth of {count} case has changed since the run of {model}. Today’s truth is used for "
                "both.",
                "The truth of {count} cases has changed since the run of {model}. Today’s truth is used "
                "for both.",
                count,
                **slots,
            )
        case "repeated_ids" if values["treatment"] == "first":
            return ngettext(
                "{count} id is repeated in {files}. Only its first row is used.",
                "{count} ids are repeated in {files}. Only the first row of each is used.",
                count,
                **slots,
            )
        case "repeated_ids" if values["treatment"] == "cluster":
            return ngettext(
                "{count} id is repeated in {files}. Its rows are one cluster, so intervals are wider.",
                "{count} ids are repeated in {files}. The rows of each are one cluster, so intervals are "
                "wider.",
                count,
                **slots,
            )
        case "small_group" if "share" in values:
            names = (in_quotes(group_name(each, with_columns=False)) for each in values["groups"])
            slots = {"share": numbers.exact_percent(values["share"]), "groups": some_of(names, count)}
            return _("A group with under {share} of the cases is shown, but not compared: {groups}.", **slots)
        case "small_group":
            slots["metrics"] = _too_small_for(view)
    slots |= {"count": numbers.count(count), "mark": TUNED_MARK, "key": as_setting("task: entities")}
    return _(_SENTENCES[notice["code"]], **slots)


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


def sentences(view: View, notices: Iterable[Notice]) -> Iterator[str]:
    """Notices that differ only in their model or file are said once."""

    def likeness(notice: Notice) -> str:
        shared = {key: value for key, value in notice["values"].items() if key not in ("model", "files")}
        return repr((notice["code"], shared))

    for first, *others in grouped((likeness(each), each) for each in notices).values():
        names = [
            name for each in others for name in each["values"].get("files") or [each["values"].get("model")]
        ]
        also = _(
            "The same holds for {others}.", others=some_of(as_typed(name, LONGEST_NAME) for name in names)
        )
        yield f"{sentence(view, first)} {also}" if names else sentence(view, first)


def tuned_note() -> str:
    return _(
        "{mark} Its threshold was chosen on the test cases, so its results look better than they will be in "
        "use.",
        mark=TUNED_MARK,
    )

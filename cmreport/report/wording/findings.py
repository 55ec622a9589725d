"""What a reader should know before deciding: weak groups, unsettled questions and the notices."""

from collections.abc import Iterator, Sequence

from cmreport.report import cells, numbers
from cmreport.report.language import _, as_typed, current, joined, ngettext, prose, separated
from cmreport.report.view import View, group_name, metric_name, metric_of
from cmreport.report.wording import codes, notices
from cmreport.results import Comparison, Gap

FAIRNESS = ("sensitivity", "fpr", "precision", "selection_rate")
_NAME = 60
_WORTH_A_WARNING = 0.01
_LEAST_URGENT = ("small_group", "few_errors", "probabilities_clipped", "labels_merged")


def caveats(view: View) -> list[str]:
    """Most urgent first, since page 1 may not have room for all."""
    results = view.results
    urgent = notices.sentences(view, [each for each in results.notices if each["code"] not in _LEAST_URGENT])
    minor = notices.sentences(view, [each for each in results.notices if each["code"] in _LEAST_URGENT])
    limitations = results.config.get("about", {}).get("limitations")
    return [
        *_skipped_groups(view),
        *list(groups_that_got_worse(view))[:2],
        *weakest_group(view),
        *urgent,
        *unfairness(view, [key for key in ("sensitivity", "fpr") if key != view.primary.key]),
        *_other_metrics(view),
        *([prose(limitations, 400)] if limitations else []),
        *minor,
    ]


def _skipped_groups(view: View) -> Iterator[str]:
    skipped = [
        gate["group"] for gate in view.results.gates if gate["reason"] == "small_group" and gate["group"]
    ]
    if names := dict.fromkeys(map(group_name, skipped)):
        yield _("Too small for a gate to judge: {groups}.", groups=notices.some_of(names))


def _other_metrics(view: View) -> Iterator[str]:
    """Headline metrics on which the leading model is worse, or may well be."""
    pair = view.against_baseline.get(view.focus)
    rows = (
        [view.comparison(pair, metric.key) for metric in view.headline if metric is not view.primary]
        if pair
        else []
    )
    names = {"model": view.name(view.focus, _NAME), "baseline": view.name(view.results.baseline, _NAME)}
    if worse := [metric_name(metric_of(row["metric"])) for row in rows if row and row["verdict"] == "worse"]:
        yield _("{model} is worse than {baseline} on {metrics}.", metrics=joined(worse), **names)
    unsettled = [
        (row["low"], row["metric"])
        for row in rows
        if row
        and row["verdict"] == "inconclusive"
        and row["low"] is not None
        and row["low"] < -_WORTH_A_WARNING
        if metric_of(row["metric"]).direction > 0 and metric_of(row["metric"]).style == "percent"
    ]
    if unsettled:
        low, key = min(unsettled)
        yield _(
            "These cases do not settle {metric}: {model} may be up to {drop} worse than {baseline}.",
            metric=metric_name(metric_of(key)),
            drop=numbers.size(metric_of(key), low),
            **names,
        )


def weakest_group(view: View, by: list[str] | None = None) -> Iterator[str]:
    """The group with the worst value of the primary metric, among those large enough to count."""
    metric, side = view.primary, "lowest" if view.primary.direction > 0 else "highest"
    gaps = [gap for gap in overall_gaps(view, view.focus, by) if gap["metric"] == metric.key]
    rows = [(view.metric(view.focus, metric.key, None, gap[side]), gap) for gap in gaps]  # type: ignore[literal-required]
    known = [
        (row["value"] * metric.direction, row, gap) for row, gap in rows if row and row["value"] is not None
    ]
    if not known:
        return
    _worst, row, gap = min(known, key=lambda each: each[0])
    weakest = _(
        "{model} is weakest in {group}: {metric} is {value}, against {overall} over all cases.",
        model=view.name(view.focus, _NAME),
        group=group_name(row["group"] or {}),
        metric=metric_name(metric),
        value=cells.value_text(row),
        overall=numbers.value(metric, view.value(view.focus, metric.key) or 0),
    )
    yield f"{weakest} {_chance(gap)}".strip()


def _chance(gap: Gap) -> str:
    if gap["low"] is None:
        return ""
    return (
        _("The gap between groups is more than chance.")
        if gap["low"] > 0
        else _("The gap between groups may be chance.")
    )


def overall_gaps(view: View, model: str, by: list[str] | None = None) -> list[Gap]:
    return [
        gap
        for gap in view.results.gaps
        if gap["model"] == model
        and gap["class"] is None
        and gap["difference"] is not None
        and by in (None, gap["by"])
    ]


def unfairness(view: View, keys: Sequence[str] = FAIRNESS) -> Iterator[str]:
    """For each measure of fairness, the clearest gap that breaks it by more than chance."""
    real = [gap for gap in overall_gaps(view, view.focus) if (gap["low"] or 0) > 0]
    for key in keys:
        gap = max(
            (each for each in real if each["metric"] == key), key=lambda each: each["low"] or 0, default=None
        )
        if gap is None:
            continue
        metric = metric_of(gap["metric"])
        lowest, highest = (
            view.metric(view.focus, key, None, group) for group in (gap["lowest"], gap["highest"])
        )
        slots = {
            "model": view.name(view.focus, _NAME),
            "metric": metric_name(metric),
            "low": cells.value_text(lowest),
            "high": cells.value_text(highest),
            "lowest": group_name(gap["lowest"] or {}),
            "highest": group_name(gap["highest"] or {}),
            "measure": _(metric.fairness),
        }
        yield _(
            "For {model}, {metric} runs from {low} in {lowest} to {high} in {highest}, so {measure} does "
            "not hold.",
            **slots,
        )


def regressions(view: View) -> list[Comparison]:
    """Groups in which a model is worse than the baseline on a headline metric."""
    groups = [each["group"] for each in view.results.groups if each["model"] == view.focus]
    rows = [
        view.comparison(pair, metric.key, None, group)
        for metric in dict.fromkeys([view.primary, *view.headline])
        for pair in view.against_baseline.values()
        for group in groups
    ]
    return [row for row in rows if row and row["verdict"] == "worse"]


def groups_that_got_worse(view: View) -> Iterator[str]:
    """Where the overall figure hides a loss: one sentence for each model and metric."""
    hidden: dict[tuple[str, str], list[Comparison]] = {}
    for row in regressions(view):
        overall = view.comparison(view.against_baseline[row["model"]], row["metric"])
        if overall and overall["verdict"] != "worse":
            hidden.setdefault((row["model"], row["metric"]), []).append(row)
    for (model, key), rows in hidden.items():
        places = (
            _(
                "{group} ({change})",
                group=group_name(row["group"] or {}),
                change=numbers.difference(metric_of(key), row["difference"]),
            )
            for row in rows
        )
        sentence = _(
            "{model} is not worse than {baseline} on {metric} overall, but it is in {groups}.",
            model=view.name(model, _NAME),
            baseline=view.name(view.results.baseline, _NAME),
            metric=metric_name(metric_of(key)),
            groups=notices.some_of(places),
        )
        looks = sum(size["model"] == model for size in view.results.groups)
        is_firm = min(row["p_adjusted"] or 0 for row in rows) * looks < 1 - view.results.level
        yield sentence if is_firm else sentence + " " + _("Among this many groups, that may be chance.")


def facts(view: View) -> list[str]:
    """The two lines under the title: what was evaluated, and on what."""
    results, focus = view.results, view.models[view.focus]
    dataset = results.config.get("about", {}).get("dataset")
    first = [current().date(results.run["time"])]
    first += [as_typed(results.run["label"], _NAME)] if results.run["label"] else []
    first += [prose(dataset, 120)] if dataset else []
    versions = [_versioned(view, name) for name in view.leading(3)]
    first += [notices.some_of(versions, len(view.models))]

    sizes = sorted({model["cases"] for model in results.models})
    second = [
        ngettext("{count} case", "{count} cases", sizes[-1])
        if len(sizes) == 1
        else _("{fewest} to {most} cases", fewest=numbers.count(sizes[0]), most=numbers.count(sizes[-1]))
    ]
    second += [_excluded(view)]
    if view.is_binary:
        share = numbers.percent(view.value(focus["name"], "prevalence") or 0)
        second += [
            _("{share} positive (“{label}”)", share=share, label=view.class_name(results.positive, 40))
        ]
    elif results.task == "multiclass":
        second += [ngettext("{count} class", "{count} classes", len(results.classes))]
    else:
        second += [ngettext("{count} label", "{count} labels", len(results.classes))]
    if results.pairs and all(pair["paired"] for pair in results.pairs):
        second += [_("paired")]
    second += [_("sampling weights")] * (results.config.get("weight", {}).get("kind") == "sampling")
    second += (
        [_("clustered by {column}", column=as_typed(results.config["cluster"], 40))]
        if "cluster" in results.config
        else []
    )
    second += [_("{level} intervals", level=numbers.exact_percent(results.level))]
    return [separated(first), separated(second)]


def _versioned(view: View, name: str) -> str:
    model = view.models[name]
    details = [as_typed(model["version"], 30)] if model["version"] else []
    if run := model["run"]:
        details.append(
            as_typed(run["label"], 30)
            if run["label"]
            else _("run {number}", number=numbers.count(run["number"]))
        )
    return (
        _("{model} ({version})", model=view.name(name, 45), version=separated(details))
        if details
        else view.name(name, 45)
    )


def _excluded(view: View) -> str:
    excluded = dict(view.models[view.focus]["excluded"])
    for flow in view.results.flow:
        if flow["role"] == "model" and flow["model"] == view.focus:
            excluded = flow["excluded"] | excluded
    return _("excluded: {reasons}", reasons=exclusions(excluded)) if excluded else _("none excluded")


def exclusions(excluded: dict[str, int]) -> str:
    return joined(
        _("{count} ({reason})", count=numbers.count(rows), reason=codes.exclusion(reason))
        for reason, rows in excluded.items()
    )

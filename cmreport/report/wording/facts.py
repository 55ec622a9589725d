"""What was evaluated, and on what."""

from pathlib import PurePath

from cmreport.report import numbers
from cmreport.report.language import _, as_typed, current, joined, ngettext, prose, separated, some_of
from cmreport.report.view import View
from cmreport.report.wording import codes, study
from cmreport.results.provenance import Flow

_NAME = 60


def facts(view: View) -> list[str]:
    """The two lines under the title."""
    results, focus = view.results, view.models[view.focus]
    dataset = results.config.get("about", {}).get("dataset")
    first = [current().date(results.run["time"])]
    first += [as_typed(results.run["label"], _NAME)] if results.run["label"] else []
    first += [prose(dataset, 120)] if dataset else []
    versions = [_versioned(view, name) for name in view.leading(3)]
    first += [some_of(versions, len(view.models))]

    sizes = sorted({model["cases"] for model in results.models})
    second = [
        ngettext("{count} case", "{count} cases", sizes[-1])
        if len(sizes) == 1
        else _("{fewest} to {most} cases", fewest=numbers.count(sizes[0]), most=numbers.count(sizes[-1]))
    ]
    designs = list(dict.fromkeys(filter(None, (study.coverage(view, name) for name in view.models))))
    if len(designs) == len(sizes) == 1 and all(map(study.repeats, results.models)):
        second = designs
    elif designs:
        second += [joined(dict.fromkeys(filter(None, map(study.repeats, results.models))))]
    if "sentences" in focus:
        entities = round(sum(view.cases_by_class(view.focus).values()))
        second[0] = ngettext("{count} sentence", "{count} sentences", focus["sentences"])
        second += [] if view.is_weighted else [ngettext("{count} entity", "{count} entities", entities)]
    second += [_excluded(view)]
    if not view.task.has_truth:
        second += [_("true outcomes unknown")]
    elif view.task.has_positive and (prevalence := view.value(focus["name"], "prevalence")) is not None:
        share = numbers.percent(prevalence)
        second += [
            _("{share} positive (“{label}”)", share=share, label=view.class_name(results.positive, 40))
        ]
    elif not (view.task.has_classes or view.task.has_positive):
        second += [_("graded pass or fail")]
    elif not view.task.has_labels:
        second += [ngettext("{count} class", "{count} classes", len(results.classes))]
    else:
        second += [ngettext("{count} label", "{count} labels", len(results.classes))]
    if results.pairs and all(pair["paired"] for pair in results.pairs):
        second += [_("paired")]
    if view.is_weighted and view.is_estimated:
        second[0] = _("{cases} with a label", cases=second[0])
        second += [_("results estimated for all cases")]
    elif view.is_weighted:
        second += [_("sampling weights")]
    second += (
        [_("clustered by {column}", column=as_typed(results.config["cluster"], 40))]
        if "cluster" in results.config
        else []
    )
    second += [_("{level} intervals", level=numbers.exact_percent(results.level))]
    second += [_("shows individual cases")] if results.examples else []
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
    by_model = {
        name: model["excluded"] for name, model in view.models.items() if model["source"] != "history"
    }
    for flow in view.results.flow:
        if flow["role"] == "model" and flow["model"] in by_model:
            excluded = flow["excluded"] | by_model[flow["model"]] | {"where": _unused(view, flow)}
            if view.is_estimated:
                excluded.pop("missing_truth", None)
            by_model[flow["model"]] = {reason: rows for reason, rows in excluded.items() if rows}
    name, most = max(by_model.items(), key=lambda each: sum(each[1].values()))
    if not most:
        return _("none excluded")
    if all(each == most for each in by_model.values()):
        return _("excluded: {reasons}", reasons=exclusions(most))
    return _("most excluded for {model}: {reasons}", model=view.name(name, 45), reasons=exclusions(most))


def _unused(view: View, flow: Flow) -> int:
    """The rows that `where` left out, less those that it gave to another model or to tuning."""
    configs = {str(model.get("name")): model for model in view.results.config.get("models", [])}
    selected = {}
    for each in view.results.flow:
        if each["paths"] == flow["paths"] and each["role"] in ("model", "tune_on"):
            source = configs.get(each["model"] or "", {})
            source = source.get("tune_on", {}) if each["role"] == "tune_on" else source
            if each is flow or source.get("where"):
                selected[repr(source.get("where"))] = each["read"] - each["excluded"].get("where", 0)
    return max(flow["read"] - sum(selected.values()), 0)


def provenance_line(view: View) -> str:
    """For a report that is only page 1."""
    inputs = view.results.inputs
    files = (
        _(
            "{file} (SHA-256 {hash})",
            file=as_typed(PurePath(each["path"]).name, 40),
            hash=as_typed(each["sha256"][:8]),
        )
        for each in inputs
    )
    source = [_("From {files}.", files=some_of(files))] if inputs else []
    return " ".join(
        [
            *source,
            _(
                "The results and the config are attached to this PDF, and “cmreport verify” checks them "
                "against the input files."
            ),
        ]
    )


def exclusions(excluded: dict[str, int]) -> str:
    return joined(
        _("{count} ({reason})", count=numbers.count(rows), reason=codes.exclusion(reason))
        for reason, rows in excluded.items()
    )

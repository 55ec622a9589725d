"""What was evaluated, and on what."""

from collections.abc import Iterator
from pathlib import PurePath

from cmreport.report import numbers
from cmreport.report.language import _, as_typed, current, joined, ngettext, prose, separated, some_of
from cmreport.report.view import View
from cmreport.report.wording import codes, study
from cmreport.results.provenance import Flow


def facts(view: View) -> list[str]:
    """The two lines under the title."""
    return [separated(_of_the_run(view)), separated(_of_the_cases(view))]


def _of_the_run(view: View) -> Iterator[str]:
    yield current().date(view.results.run["time"])
    if label := view.results.run["label"]:
        yield as_typed(label, 60)
    if dataset := view.results.config.get("about", {}).get("dataset"):
        yield prose(dataset, 120)
    yield some_of((_versioned(view, name) for name in view.leading(3)), len(view.models))


def _of_the_cases(view: View) -> Iterator[str]:
    results, (size, *more) = view.results, _sizes(view)
    yield _("{cases} with a label", cases=size) if view.is_estimated else size
    yield from [*more, _excluded(view), _classes(view)]
    if results.pairs and all(pair["paired"] for pair in results.pairs):
        yield _("paired")
    if view.is_weighted:
        yield _("results estimated for all cases") if view.is_estimated else _("sampling weights")
    if "cluster" in results.config:
        yield _("clustered by {column}", column=as_typed(results.config["cluster"], 40))
    yield _("{level} intervals", level=numbers.exact_percent(results.level))
    if results.examples:
        yield _("shows individual cases")


def _sizes(view: View) -> list[str]:
    """How many cases or sentences there are, then any repeats and entities."""
    models, focus = view.results.models, view.models[view.focus]
    fewest, most = min(each["cases"] for each in models), max(each["cases"] for each in models)
    sizes = [ngettext("{count} case", "{count} cases", most)]
    if fewest < most:
        sizes = [_("{fewest} to {most} cases", **view.slots(fewest=fewest, most=most))]
    repeats = dict.fromkeys(map(study.repeats, models))
    if fewest == most and len(repeats) == 1 and all(repeats):
        sizes = [study.coverage(view, view.focus)]
    elif any(repeats):
        sizes.append(joined(filter(None, repeats)))
    if "sentences" in focus:
        entities = round(sum(view.cases_by_class(view.focus).values()))
        sizes[0] = ngettext("{count} sentence", "{count} sentences", focus["sentences"])
        sizes += [] if view.is_weighted else [ngettext("{count} entity", "{count} entities", entities)]
    return sizes


def _classes(view: View) -> str:
    if not view.task.has_truth:
        return _("true outcomes unknown")
    if view.task.has_positive and (prevalence := view.value(view.focus, "prevalence")) is not None:
        label = view.class_name(view.results.positive, 40)
        return _("{share} positive (“{label}”)", share=numbers.percent(prevalence), label=label)
    if not (view.task.has_classes or view.task.has_positive):
        return _("graded pass or fail")
    if view.task.has_labels:
        return ngettext("{count} label", "{count} labels", len(view.results.classes))
    return ngettext("{count} class", "{count} classes", len(view.results.classes))


def _versioned(view: View, name: str) -> str:
    model, shown = view.models[name], view.name(name, 45)
    details = [as_typed(model["version"], 30)] if model["version"] else []
    if run := model["run"]:
        number = _("run {number}", number=numbers.count(run["number"]))
        details.append(as_typed(run["label"], 30) if run["label"] else number)
    return _("{model} ({version})", model=shown, version=separated(details)) if details else shown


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
    files = [
        _(
            "{file} (SHA-256 {hash})",
            file=as_typed(PurePath(each["path"]).name, 40),
            hash=as_typed(each["sha256"][:8]),
        )
        for each in view.results.inputs
    ]
    attached = _(
        "The results and the config are attached to this PDF, and “cmreport verify” checks them against the "
        "input files."
    )
    return _("From {files}.", files=some_of(files)) + " " + attached if files else attached


def exclusions(excluded: dict[str, int]) -> str:
    return joined(
        _("{count} ({reason})", count=numbers.count(rows), reason=codes.exclusion(reason))
        for reason, rows in excluded.items()
    )

"""Where the numbers came from: files, rows, methods, versions and the config."""

from typing import Any

from cmreport.errors import printable
from cmreport.report import numbers
from cmreport.report.exhibits.limits import more_rows_note
from cmreport.report.language import _, as_typed, current, joined, prose, some_of
from cmreport.report.parts import Cell, Table, words
from cmreport.report.stored_config import config_yaml
from cmreport.report.view import View
from cmreport.report.wording import facts
from cmreport.report.wording.caveats import caveats
from cmreport.report.wording.methods import methods_table
from cmreport.report.wording.operating_point import threshold_origin
from cmreport.results.provenance import Flow
from cmreport.results.rows import ModelRow

_FILES_IN_BRIEF, _MOST_FILES, _MOST_CONFIG_LINES = 12, 60, 120


def build(view: View) -> dict[str, Any]:
    results, about = view.results, view.results.config.get("about", {})
    texts = {
        _("Author"): about.get("author"),
        _("Purpose"): about.get("purpose"),
        _("Data set"): about.get("dataset"),
        _("Limitations"): about.get("limitations"),
    }
    if view.is_brief:
        texts = {title: text for title, text in texts.items() if not _is_on_page_one(view, text or "")}
    is_plain = view.is_brief and not any(flow["excluded"] for flow in results.flow)
    config = [printable(line) for line in config_yaml(results.config).splitlines()]
    versions = {"cmreport": results.run["version"], **results.libraries}
    return {
        "about": [(title, prose(text)) for title, text in texts.items() if text],
        "models": _models(view),
        "flow": _flow(view) if results.flow and not is_plain else None,
        "unread": _unread(view),
        "inputs": _inputs(view) if results.inputs else None,
        "methods": methods_table(view),
        "versions": joined(as_typed(f"{name}\u00a0{version}") for name, version in versions.items()),
        "date": current().date(results.run["time"]),
        "time": current().clock(results.run["time"]),
        "config": "" if view.is_brief else "\n".join(config[:_MOST_CONFIG_LINES]),
        "config_is_cut": len(config) > _MOST_CONFIG_LINES,
        "reviewers": [prose(name) for name in about.get("reviewers", [])],
    }


def _is_on_page_one(view: View, text: str) -> bool:
    return prose(text) in caveats(view) or prose(text) in facts.facts(view)[0]


def _source(model: ModelRow) -> str:
    if model["run"]:
        return _("Run {number} of the history.", number=numbers.count(model["run"]["number"]))
    return {"counts": _("Given as counts in the config."), "matrix": _("Given as a confusion matrix.")}.get(
        model["source"], ""
    )


def _models(view: View) -> Table:
    unit = _("Cases") if view.task.no_class is None else _("Spans judged")
    table = Table([words(_("Model")), Cell(unit), words(_("Details"))], [30, 12, 58])
    for name, model in view.models.items():
        details = [
            prose(model["description"]) if model["description"] else "",
            _source(model),
            threshold_origin(view, name),
        ]
        if cuts := model["class_thresholds"]:
            each = (
                _("{label}: {threshold}", label=view.class_name(label, 40), threshold=numbers.threshold(cut))
                for label, cut in cuts.items()
            )
            details.append(
                _(
                    "Its thresholds are {thresholds}.",
                    thresholds=joined(each) if len(cuts) <= 20 else some_of(each),
                )
            )
        if model["excluded"]:
            details.append(_("Excluded: {reasons}.", reasons=facts.exclusions(model["excluded"])))
        version = as_typed(model["version"]) if model["version"] else ""
        table.rows.append(
            [
                view.model_cell(name, version, limit=1000),
                Cell(numbers.count(model["cases"])),
                words(" ".join(filter(None, details))),
            ]
        )
    if not any(row[-1].text for row in table.rows):
        table.header[-1] = words("")
    return table


def _read_for(view: View, flow: Flow) -> str:
    if flow["model"] is None:
        return _("Test set") if flow["role"] == "test_set" else _("Attributes")
    return (
        _("Tuning of {model}", model=view.name(flow["model"]))
        if flow["role"] == "tune_on"
        else view.name(flow["model"])
    )


def _flow(view: View) -> Table:
    table = Table(
        [words(_("Source")), Cell(_("Rows read")), words(_("Not used")), Cell(_("Used"))], [46, 11, 34, 9]
    )
    for flow in view.results.flow:
        source = words(_read_for(view, flow), some_of(map(as_typed, flow["paths"])))
        excluded = facts.exclusions(flow["excluded"]) if flow["excluded"] else numbers.count(0)
        table.rows.append(
            [source, Cell(numbers.count(flow["read"])), words(excluded), Cell(numbers.count(flow["used"]))]
        )
    return table


def _unread(view: View) -> Table | None:
    header = [words(_("Source")), words(_("Answers in which no class was found")), Cell(_("Rows"))]
    table = Table(header, [26, 65, 9])
    for flow in (each for each in view.results.flow if "unread" in each):
        counted = [(as_typed(each["text"]), each["rows"]) for each in flow["unread"]["commonest"]]
        if rest := flow["unread"]["rows"] - sum(rows for _text, rows in counted):
            counted.append((_("(others, not quoted)") if counted else _("(not quoted)"), rest))
            table.notes = [_("To see some of those that are not quoted, run “cmreport check”.")]
        table.rows += [
            [words(_read_for(view, flow)), words(text, kind="minor"), Cell(numbers.count(rows))]
            for text, rows in counted
        ]
    return table if table.rows else None


def _inputs(view: View) -> Table:
    inputs, most = view.results.inputs, _FILES_IN_BRIEF if view.is_brief else _MOST_FILES
    table = Table(
        [words(_("File")), Cell(_("Rows")), words("SHA-256")],
        [36, 9, 55],
        notes=more_rows_note(len(inputs) - most),
    )
    for each in inputs[:most]:
        table.rows.append(
            [
                words(as_typed(each["path"]), kind="minor"),
                Cell(numbers.count(each["rows"])),
                words(as_typed(each["sha256"]), kind="code"),
            ]
        )
    return table

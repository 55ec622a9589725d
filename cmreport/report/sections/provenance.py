"""Where the numbers came from: files, rows, methods, versions and the config."""

from collections.abc import Iterator
from typing import Any

from cmreport.errors import printable
from cmreport.report import numbers
from cmreport.report.exhibits.limits import cut_table
from cmreport.report.language import _, as_typed, current, joined, prose, some_of
from cmreport.report.parts import Table, words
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
        "flow": None if is_plain else _flow(view),
        "unread": _unread(view),
        "inputs": _inputs(view),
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


def _models(view: View) -> Table:
    table, models = Table(), view.results.models
    versions = {model["name"]: as_typed(model["version"]) if model["version"] else "" for model in models}
    table.add_words(_("Model"), 30, (view.model_cell(name, 1000, note) for name, note in versions.items()))
    unit = _("Cases") if view.task.no_class is None else _("Spans judged")
    table.add(unit, 12, (numbers.count(model["cases"]) for model in models))
    details = [" ".join(filter(None, _details(view, model))) for model in models]
    table.add_words(_("Details") if any(details) else "", 58, details)
    return table


def _details(view: View, model: ModelRow) -> Iterator[str]:
    if model["description"]:
        yield prose(model["description"])
    if model["run"]:
        yield _("Run {number} of the history.", number=numbers.count(model["run"]["number"]))
    elif model["source"] == "counts":
        yield _("Given as counts in the config.")
    elif model["source"] == "matrix":
        yield _("Given as a confusion matrix.")
    yield threshold_origin(view, model["name"])
    if cuts := model["class_thresholds"]:
        each = (
            _("{label}: {threshold}", label=view.class_name(label, 40), threshold=numbers.threshold(cut))
            for label, cut in cuts.items()
        )
        yield _(
            "Its thresholds are {thresholds}.", thresholds=joined(each) if len(cuts) <= 20 else some_of(each)
        )
    if model["excluded"]:
        yield _("Excluded: {reasons}.", reasons=facts.exclusions(model["excluded"]))


def _read_for(view: View, flow: Flow) -> str:
    if flow["model"] is None:
        return _("Test set") if flow["role"] == "test_set" else _("Attributes")
    name = view.name(flow["model"])
    return _("Tuning of {model}", model=name) if flow["role"] == "tune_on" else name


def _flow(view: View) -> Table:
    table, flows = Table(), view.results.flow
    sources = (words(_read_for(view, each), some_of(map(as_typed, each["paths"]))) for each in flows)
    table.add_words(_("Source"), 46, sources)
    table.add(_("Rows read"), 11, (numbers.count(each["read"]) for each in flows))
    table.add_words(
        _("Not used"), 34, (facts.exclusions(each["excluded"]) or numbers.count(0) for each in flows)
    )
    table.add(_("Used"), 9, (numbers.count(each["used"]) for each in flows))
    return table


def _unread(view: View) -> Table:
    table, lines = Table(), []
    for flow in (each for each in view.results.flow if "unread" in each):
        counted = [(as_typed(each["text"]), each["rows"]) for each in flow["unread"]["commonest"]]
        if rest := flow["unread"]["rows"] - sum(rows for _text, rows in counted):
            counted.append((_("(others, not quoted)") if counted else _("(not quoted)"), rest))
            table.notes = [_("To see some of those that are not quoted, run “cmreport check”.")]
        lines += [
            (_read_for(view, flow), words(text, kind="minor"), numbers.count(rows)) for text, rows in counted
        ]
    table.add_words(_("Source"), 26, (source for source, _text, _rows in lines))
    table.add_words(_("Answers in which no class was found"), 65, (text for _source, text, _rows in lines))
    table.add(_("Rows"), 9, (rows for _source, _text, rows in lines))
    return table


def _inputs(view: View) -> Table:
    table, inputs = cut_table(view.results.inputs, _FILES_IN_BRIEF if view.is_brief else _MOST_FILES)
    table.add_words(_("File"), 36, (words(as_typed(each["path"]), kind="minor") for each in inputs))
    table.add(_("Rows"), 9, (numbers.count(each["rows"]) for each in inputs))
    table.add_words("SHA-256", 55, (words(as_typed(each["sha256"]), kind="code") for each in inputs))
    return table

"""The lists of single cases that a click opens in the HTML. A table's cell names its list by a key.

A key is empty if the report holds no such case, so that nothing is a link to an empty list. A key of numbers
is a model, then perhaps an actual class, then perhaps an answer. The script picks those lists out on demand.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from cmreport.errors import FaultCode
from cmreport.report import numbers
from cmreport.report.language import _, as_typed, in_quotes, joined
from cmreport.report.names import group_name
from cmreport.report.view import View
from cmreport.report.wording.conditions import conditions
from cmreport.results.examples import OF_FALSE_ALARMS, OF_MISSES, Example, Subject, subject_of

_NAME = 60
_THUMBNAIL = re.compile(r"data:image/(png|jpeg);base64,[A-Za-z0-9+/]+=*")
_LABEL_ANSWERS = ("0", "1", None)


class CaseList(NamedTuple):
    title: str
    examples: list[Example]
    total: int | None
    """How many such cases there are. None if the results have only sums of weights or of repeats."""


def thumbnail(view: View, example: Example) -> str:
    """Its data URI, which is checked because stored results may have come from a stranger."""
    uri = view.results.thumbnails.get(example["image"] or "", "")
    if uri and not _THUMBNAIL.fullmatch(uri):
        raise FaultCode.BAD_RESULTS.error(
            "a stored thumbnail is not a picture. Leave the cases out with --set examples=false"
        )
    return uri


def case_name(example: Example, limit: int = _NAME) -> str:
    if example["id"] is not None:
        return as_typed(example["id"], limit)
    return _("row {number}", number=numbers.count(example["row"]))


def answer_name(view: View, answer: str | None, label: str | None, limit: int = _NAME) -> str:
    """A class or, in a multilabel task, the presence or absence of a label."""
    if label is None or answer is None:
        return view.class_name(answer, limit)
    name = view.class_name(label, limit)
    return name if answer == "1" else _("not {label}", label=name)


def wrong_answers(view: View, model: str) -> dict[tuple[str, str | None, str | None], int] | None:
    """The number of errors by truth, answer and label. None if the matrix does not count rows."""
    if not view.counts_cases(model) or "weight" in view.results.config:
        return None
    return {
        (truth, answer, label): round(count)
        for label in (view.results.classes if view.task.has_labels else [None])
        for (truth, answer), count in view.cells(model, label).items()
        if truth != answer
    }


class CaseLists:
    """The examples, sorted into their lists."""

    def __init__(self, view: View) -> None:
        self._view, results = view, view.results
        answers: list[tuple[str | None, str | None]] = [
            (answer, None) for answer in [*results.classes, view.task.no_class]
        ]
        if view.task.has_labels:
            answers = [(answer, label) for label in results.classes for answer in _LABEL_ANSWERS]
        self.answers = {answer: place for place, answer in enumerate(answers)}
        self._models = {name: place for place, name in enumerate(view.models)}
        self.in_cells: dict[str, list[Example]] = {name: [] for name in view.models}
        self.named: dict[str, CaseList] = {}
        self.keys: set[str] = set()
        for example in results.examples:
            self._add(example)
        self.of_findings = [
            self._of_subject(place, subject) if (subject := subject_of(found, results.slices)) else ""
            for place, found in enumerate(view.findings)
        ]

    def _add(self, example: Example) -> None:
        model, truth, answer, label = (example[key] for key in ("model", "truth", "prediction", "class"))
        if example["reason"] not in ("error", "correct"):
            if (key := self.key_of(example)) not in self.named:
                self.named[key] = CaseList(list_title(self._view, example), [], example["among"])
            self.named[key].examples.append(example)
            self.keys.add(key)
            return
        assert model is not None and truth is not None
        self.in_cells[model].append(example)
        if label is not None and answer is None:  # A label's table has no column for a missing answer.
            answer = str(1 - int(truth))
        self.keys.add(self.key(model, label, truth, answer))
        if example["reason"] == "error":
            self.keys |= {self.key(model), self.key(model, label, truth)}

    def key(self, model: str, label: str | None = None, *answers: str | None) -> str:
        places = [self._models.get(model), *(self.answers.get((each, label)) for each in answers)]
        return ",".join(map(str, places))

    def key_of(self, example: Example) -> str:
        """The key of the list that an example stands in. For an error, that is all its model's errors."""
        model = self.key(example["model"] or "")
        if example["reason"] == "error":
            return model
        return f"{example['reason']},{example.get('finding', example['slice'])},{model}"

    def class_key(self, model: str, name: str) -> str:
        return self.key(model, name, "1") if self._view.task.has_labels else self.key(model, None, name)

    def _of_subject(self, place: int, subject: Subject) -> str:
        model = self.key(subject.model)
        if subject.slice is not None:
            key = f"slice,{subject.slice},{model}"
        elif subject.group:
            key = f"group,{place},{model}"
        elif len(subject.truths) == 1:
            key = self.class_key(subject.model, subject.truths[0])
        elif subject.truths or subject.answers:
            self.named[key := f"finding,{place}"] = self._of_several(subject)
            self.keys.update([key] if self.named[key].examples else [])
        else:
            key = f"broken,None,{model}" if subject.baseline else model
        return key if key in self.keys else ""

    def _of_several(self, subject: Subject) -> CaseList:
        def is_meant(truth: str, answer: str | None, label: str | None) -> bool:
            name = truth if label is None else label if truth == "1" else None
            return truth != answer and (name in subject.truths or answer in subject.answers)

        view, own = self._view, self.in_cells[subject.model]
        names = joined(in_quotes(view.class_name(each, _NAME)) for each in subject.truths or subject.answers)
        slots = {"model": view.name(subject.model, _NAME), "classes": names}
        counts = wrong_answers(view, subject.model)
        return CaseList(
            _("Cases of {classes} that {model} missed", **slots)
            if subject.truths
            else _("Cases where {model} gave the answers {classes}", **slots),
            [each for each in own if is_meant(each["truth"], each["prediction"], each["class"])],
            None if counts is None else sum(count for cell, count in counts.items() if is_meant(*cell)),
        )


lists_of = lru_cache(maxsize=1)(CaseLists)


def can_open(view: View) -> bool:
    return view.on_screen and bool(view.results.examples)


def _if_held(view: View, key: str) -> str:
    return key if key in lists_of(view).keys else ""


def of_cell(view: View, model: str, truth: str, answer: str | None, label: str | None = None) -> str:
    return _if_held(view, lists_of(view).key(model, label, truth, answer)) if can_open(view) else ""


def of_class(view: View, model: str, name: str) -> str:
    """The cases of a class that the model missed."""
    return _if_held(view, lists_of(view).class_key(model, name)) if can_open(view) else ""


def of_model(view: View, model: str) -> str:
    """The model's errors."""
    return _if_held(view, lists_of(view).key(model)) if can_open(view) else ""


def of_change(view: View, model: str, change: str) -> str:
    """The cases that the model has `fixed` or `broken`, against the report's baseline."""
    return _if_held(view, f"{change},None,{lists_of(view).key(model)}") if can_open(view) else ""


def of_slice(view: View, place: int) -> str:
    model = view.results.slices[place]["model"]
    return _if_held(view, f"slice,{place},{lists_of(view).key(model)}") if can_open(view) else ""


def of_example(view: View, example: Example) -> str:
    return lists_of(view).key_of(example) if can_open(view) else ""


def list_title(view: View, example: Example, limit: int = _NAME) -> str:
    slots = {key: view.name(example[key] or "", limit) for key in ("model", "baseline")}
    if example["slice"] is not None:
        row = view.results.slices[example["slice"]]
        errors = _errors_in_part(view, row["model"], row["baseline"], row["metric"], limit)
        return _("{errors}, where {conditions}", errors=errors, conditions=conditions(row["conditions"]))
    if "finding" in example:
        values = view.findings[example["finding"]]["values"]
        errors = _errors_in_part(view, values["model"], example["baseline"], values.get("metric"), limit)
        return _("{errors}, in the group {group}", errors=errors, group=group_name(values["group"]))
    if example["reason"] == "suspect_label":
        return _("Labels worth checking")
    if example["reason"] == "broken":
        return _("Broken: {baseline} got these right, and {model} gets them wrong", **slots)
    if example["reason"] == "fixed":
        return _("Fixed: {baseline} got these wrong, and {model} gets them right", **slots)
    return (
        _("Most confident errors of {model}", **slots)
        if example["confidence"] is not None
        else _("Errors of {model}", **slots)
    )


def _errors_in_part(view: View, model: str, baseline: str | None, metric: str | None, limit: int) -> str:
    """Which errors the list of a slice or group holds: those that its metric counts."""
    slots = {"model": view.name(model, limit), "baseline": view.name(baseline or "", limit)}
    if view.task.has_positive and metric in OF_MISSES:
        if baseline:
            return _("Cases that {baseline} found and {model} missed", **slots)
        return _("Cases that {model} missed", **slots)
    if view.task.has_positive and metric in OF_FALSE_ALARMS:
        if baseline:
            return _("False alarms that {model} raised and {baseline} did not", **slots)
        return _("False alarms of {model}", **slots)
    if baseline:
        return _("Errors that {model} made and {baseline} did not", **slots)
    return _("Errors of {model}", **slots)


def counting_notes(view: View) -> list[str]:
    """Why a list can hold fewer cases than the count that opened it."""
    has_repeats = any(model.get("repeats") for model in view.results.models)
    notes = (
        [_("Where a model was run several times, the cases are from its first run.")] if has_repeats else []
    )
    is_weighted = view.is_weighted or "weight" in view.results.config
    return notes + ([_("Each row of the file counts once here, whatever its weight.")] if is_weighted else [])


def file_note(view: View) -> list[str]:
    """Only for the HTML: `verify` sets a PDF again, and cannot know what was written beside it."""
    note = _("Every error is in cases.csv, which was written with this report.")
    return [note] if view.on_screen and view.has_cases_file else []

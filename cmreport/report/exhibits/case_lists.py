"""The lists of single cases that a click opens in the HTML. A table's cell names its list by a key.

A key is empty if the report holds no such case, so that nothing is a link to an empty list. A key of numbers
is a model, then perhaps an actual class, then perhaps an answer. The script picks those lists out on demand.
"""

import re
from collections.abc import Iterator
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


def case_name(example: Example, limit: int | None) -> str:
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
        for (truth, answer), count in view.errors(model, label).items()
    }


class CaseLists:
    """The examples, sorted into their lists. Each `of_` method gives a list's key."""

    def __init__(self, view: View, can_open: bool) -> None:
        self._view, self.can_open, results = view, can_open, view.results
        answers: list[tuple[str | None, str | None]] = [
            (answer, None) for answer in [*results.classes, view.task.no_class]
        ]
        if view.task.has_labels:
            answers = [(answer, label) for label in results.classes for answer in _LABEL_ANSWERS]
        self.answers = {answer: place for place, answer in enumerate(answers)}
        self._models = {name: place for place, name in enumerate(view.models)}
        self.in_cells: dict[str, list[Example]] = {name: [] for name in view.models}
        self.named: dict[str, CaseList] = {}
        self._keys: set[str] = set()
        for example in results.examples if can_open else ():
            self._add(example)

    def _add(self, example: Example) -> None:
        model, truth, answer, label = (example[key] for key in ("model", "truth", "prediction", "class"))
        if example["reason"] not in ("error", "correct"):
            key = self._named_key(example["reason"], model, example.get("finding", example["slice"]))
            if key not in self.named:
                self.named[key] = CaseList(list_title(self._view, example), [], example["among"])
            self.named[key].examples.append(example)
            self._keys.add(key)
            return
        assert model is not None and truth is not None
        self.in_cells[model].append(example)
        if label is not None and answer is None:  # A label's table has no column for a missing answer.
            answer = str(1 - int(truth))
        self._keys.add(self._key(model, label, truth, answer))
        if example["reason"] == "error":
            self._keys |= {self._key(model), self._key(model, label, truth)}

    def _key(self, model: str, label: str | None = None, *answers: str | None) -> str:
        places = [self._models.get(model), *(self.answers.get((each, label)) for each in answers)]
        return ",".join(map(str, places))

    def _named_key(self, reason: str, model: str | None, place: int | None) -> str:
        return f"{reason},{place},{self._key(model or '')}"

    def _if_held(self, key: str) -> str:
        return key if key in self._keys else ""

    def of_cell(self, model: str, truth: str, answer: str | None, label: str | None = None) -> str:
        return self._if_held(self._key(model, label, truth, answer))

    def of_class(self, model: str, name: str) -> str:
        """The cases of a class that the model missed."""
        label, truth = (name, "1") if self._view.task.has_labels else (None, name)
        return self._if_held(self._key(model, label, truth))

    def of_reason(self, model: str | None, reason: str, place: int | None = None) -> str:
        """The model's examples of one reason. `place` is that of their slice, or of their group's finding."""
        key = self._key(model or "") if reason == "error" else self._named_key(reason, model, place)
        return self._if_held(key)

    def of_finding(self, place: int) -> str:
        subject = subject_of(self._view.findings[place], self._view.results.slices)
        if subject is None:
            return ""
        if subject.slice is not None:
            return self.of_reason(subject.model, "slice", subject.slice)
        if subject.group:
            return self.of_reason(subject.model, "group", place)
        if len(subject.truths) == 1:
            return self.of_class(subject.model, subject.truths[0])
        if subject.truths or subject.answers:
            self.named[key := f"finding,{place}"] = self._of_several(subject)
            return key if self.named[key].examples else ""
        return self.of_reason(subject.model, "broken" if subject.baseline else "error")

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


_sorted_once = lru_cache(maxsize=1)(CaseLists)


def lists_of(view: View) -> CaseLists:
    """On paper nothing opens, so every key is empty."""
    return _sorted_once(view, view.on_screen and bool(view.results.examples))


def list_title(view: View, example: Example, limit: int = _NAME) -> str:
    slots = view.names(example, limit)
    if example["slice"] is not None:
        row = view.results.slices[example["slice"]]
        errors = _errors_in_part(view, example, row["metric"], slots)
        return _("{errors}, where {conditions}", errors=errors, conditions=conditions(row["conditions"]))
    if "finding" in example:
        values = view.findings[example["finding"]]["values"]
        errors = _errors_in_part(view, example, values.get("metric"), slots)
        return _("{errors}, in the group {group}", errors=errors, group=group_name(values["group"]))
    if example["reason"] == "suspect_label":
        return _("Labels worth checking")
    if example["reason"] == "broken":
        return _("Broken: {baseline} got these right, and {model} gets them wrong", **slots)
    if example["reason"] == "fixed":
        return _("Fixed: {baseline} got these wrong, and {model} gets them right", **slots)
    if example["confidence"] is not None:
        return _("Most confident errors of {model}", **slots)
    return _("Errors of {model}", **slots)


def _errors_in_part(view: View, example: Example, metric: str | None, slots: dict[str, str]) -> str:
    """Which errors the list of a slice or group holds: those that its metric counts."""
    baseline = example["baseline"]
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


def counting_notes(view: View) -> Iterator[str]:
    """Why a list can hold fewer cases than the count that opened it."""
    if any(model.get("repeats") for model in view.results.models):
        yield _("Where a model was run several times, the cases are from its first run.")
    if view.is_weighted or "weight" in view.results.config:
        yield _("Each row of the file counts once here, whatever its weight.")


def file_note(view: View) -> list[str]:
    """Only for the HTML: `verify` sets a PDF again, and cannot know what was written beside it."""
    note = _("Every error is in cases.csv, which was written with this report.")
    return [note] if view.on_screen and view.has_cases_file else []

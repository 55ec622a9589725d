"""The lists of single cases that a click opens in the HTML. A table's cell names its list by a key."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from markupsafe import Markup

from cmreport.errors import FaultCode, printable
from cmreport.report import numbers
from cmreport.report.language import _, as_typed, ngettext, plain
from cmreport.report.view import View
from cmreport.report.wording.conditions import conditions
from cmreport.results.examples import LONGEST_TEXT, Example

_NAME = 60
_THUMBNAIL = re.compile(r"data:image/(png|jpeg);base64,[A-Za-z0-9+/]+=*")
_NOT_IN_CASES_CSV = ("correct", "suspect_label")
_LABEL_ANSWERS = ("0", "1", None)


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


def _cut_note() -> str:
    return _("Text is cut at {length} characters.", length=numbers.count(LONGEST_TEXT))


@lru_cache(maxsize=1)
def _answer_places(view: View) -> dict[tuple[str | None, str | None], int]:
    classes = view.results.classes
    answers: list[tuple[str | None, str | None]] = [(answer, None) for answer in [*classes, None]]
    if view.task.has_labels:
        answers = [(answer, label) for label in classes for answer in _LABEL_ANSWERS]
    return {answer: place for place, answer in enumerate(answers)}


def _can_open(view: View) -> bool:
    return view.on_screen and bool(view.results.examples)


def has_lists(view: View, model: str) -> bool:
    return _can_open(view) and view.models[model]["source"] == "file"


def of_cell(view: View, model: str, truth: str, answer: str | None, label: str | None = None) -> str:
    """The key of the list that a matrix's cell opens. Any key is empty if there is nothing to open."""
    if not has_lists(view, model):
        return ""
    places = _answer_places(view)
    return f"{list(view.models).index(model)},{places[truth, label]},{places[answer, label]}"


def of_slice(view: View, place: int) -> str:
    return f"slice,{place}" if _can_open(view) else ""


def of_example(view: View, example: Example) -> str:
    """The key of the list that an example belongs to."""
    model, truth, answer, label = example["model"], example["truth"], example["prediction"], example["class"]
    if not _can_open(view):
        return ""
    if example["slice"] is not None:
        return of_slice(view, example["slice"])
    if model is None or example["reason"] not in ("error", "correct"):
        return f"{example['reason']},{'' if model is None else list(view.models).index(model)}"
    is_unanswered_label = label is not None and answer is None
    return of_cell(view, model, truth, str(1 - int(truth)) if is_unanswered_label else answer, label)


def list_title(view: View, example: Example, limit: int = _NAME) -> str:
    model, baseline = (view.name(each or "", limit) for each in (example["model"], example["baseline"]))
    if example["slice"] is not None:
        where = conditions(view.results.slices[example["slice"]]["conditions"])
        return _("Errors of {model} where {conditions}", model=model, conditions=where)
    if example["reason"] == "suspect_label":
        return _("Labels worth checking")
    if example["reason"] == "broken":
        return _("Broken: right in {baseline}, wrong in {model}", model=model, baseline=baseline)
    if example["reason"] == "fixed":
        return _("Fixed: wrong in {baseline}, right in {model}", model=model, baseline=baseline)
    return (
        _("Most confident errors of {model}", model=model)
        if example["confidence"] is not None
        else _("Errors of {model}", model=model)
    )


def more_note(example: Example, shown: int) -> str:
    more = example["among"] - shown
    if more <= 0:
        return _("These are all of them.")
    if example["reason"] in _NOT_IN_CASES_CSV:
        return ngettext("{count} more is not shown.", "{count} more are not shown.", more)
    return ngettext("{count} more is in cases.csv.", "{count} more are in cases.csv.", more)


def repeats_note(view: View) -> list[str]:
    has_repeats = any(model.get("repeats") for model in view.results.models)
    return [
        _("Of a model with repeats, only the first repeat’s cases are shown and counted here.")
    ] * has_repeats


def file_note() -> str:
    return _("The format “cases” writes cases.csv, which holds every error.")


def _dialog_note(view: View, examples: Sequence[Example]) -> str:
    first, sentences = examples[0], repeats_note(view)
    if first["confidence"] is not None and len(examples) > 1 and first["reason"] != "suspect_label":
        sentences += [
            _("Least confident first.") if first["reason"] == "correct" else _("Most confident first.")
        ]
    sentences += [more_note(first, len(examples))]
    is_in_the_file = first["among"] > len(examples) and first["reason"] not in _NOT_IN_CASES_CSV
    return " ".join(sentences + [file_note()] * is_in_the_file)


def script_data(value: Any) -> Markup:
    """JSON that cannot end its script element. Letters stay unescaped, which keeps other alphabets small."""
    return Markup(json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))


def dialog_data(view: View) -> Markup | None:
    """The lists, for scripts/cases.js. Each text or picture is stored once, and named by its place."""
    if not _can_open(view):
        return None
    texts, places = {"": 0}, _answer_places(view)

    def stored(text: str) -> int:
        return texts.setdefault(text, len(texts))

    def row(example: Example) -> list[int]:
        label, confidence = example["class"], example["confidence"]
        return [
            stored(plain(case_name(example, LONGEST_TEXT + 1))),
            stored(thumbnail(view, example)),
            places[example["truth"], label],
            places[example["prediction"], label],
            -1 if example["baseline"] is None else places[example["baseline_prediction"], label],
            stored("" if confidence is None else numbers.percent(confidence)),
            *(stored(printable(" ".join((text or "").split()))) for text in example["columns"].values()),
        ]

    lists: dict[str, list[Example]] = {}
    for example in view.results.examples:
        lists.setdefault(of_example(view, example), []).append(example)
    written = {
        key: [
            0 if key[0].isdigit() else stored(list_title(view, examples[0])),
            stored(_dialog_note(view, examples)),
            *map(row, examples),
        ]
        for key, examples in lists.items()
    }
    return script_data(
        {
            "lists": written,
            "texts": list(texts),
            "models": [view.name(name, _NAME) for name in view.models],
            "answers": [answer_name(view, *each) for each in places],
            "columns": [printable(name) for name in view.results.examples[0]["columns"]],
            "cutNote": _cut_note()
            if any(len(text) > LONGEST_TEXT and text[-1] == "…" for text in texts)
            else "",
        }
    )

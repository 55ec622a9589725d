"""The single cases as compact data, from which scripts/cases.js draws a list when it is opened."""

import json
from collections import Counter
from typing import Any

from markupsafe import Markup

from cmreport.errors import printable
from cmreport.report import numbers
from cmreport.report.exhibits import case_lists
from cmreport.report.language import _, plain
from cmreport.report.view import View
from cmreport.report.wording.findings import statement
from cmreport.results.examples import LONGEST_TEXT, Example
from cmreport.results.tables import summed

_UNCUT = LONGEST_TEXT + 1


def script_data(**value: Any) -> Markup:
    """JSON that cannot end its script element. Letters stay unescaped, which keeps other alphabets small."""
    return Markup(json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))


class Pool(dict[Any, int]):
    """Numbers each distinct value, so that it is written once."""

    def __missing__(self, value: Any) -> int:
        return self.setdefault(value, len(self))


def dialog_data(view: View) -> Markup | None:
    """A list is a flat run of entries, each four numbers: a case, an answer, a confidence, and a fourth.

    That is the size of the cell in a model's list, and the baseline's answer or -1 in a named one.
    """
    lists, examples = case_lists.lists_of(view), view.results.examples
    if not lists.can_open:
        return None
    cases, pictures, confidences = Pool(), Pool({"": 0}), Pool({"": 0})
    columns = list(dict.fromkeys(name for each in examples for name in each["columns"]))

    def entry(example: Example, last: int) -> tuple[int, int, int, int]:
        label, confidence, texts = example["class"], example["confidence"], example["columns"]
        values = [
            printable(" ".join((texts[name] or "").split())) if name in texts else 0 for name in columns
        ]
        while values and values[-1] == 0:
            values.pop()
        name, picture = plain(case_lists.case_name(example, _UNCUT)), case_lists.thumbnail(view, example)
        return (
            cases[name, pictures[picture], lists.answers[example["truth"], label], *values],
            lists.answers[example["prediction"], label],
            confidences["" if confidence is None else plain(numbers.percent(confidence))],
            last,
        )

    def earlier(example: Example) -> int:
        return lists.answers[example["baseline_prediction"], example["class"]] if example["baseline"] else -1

    def of_model(name: str) -> dict[str, Any]:
        counts = case_lists.wrong_answers(view, name)
        missed: Counter[Any] = summed(
            ((truth, label), count) for (truth, _answer, label), count in (counts or {}).items()
        )
        return {
            "name": view.name(name, _UNCUT),
            "isRanked": view.models[name]["score_type"] is not None,
            "missed": None if counts is None else [missed[answer] for answer in lists.answers],
            "entries": [part for each in lists.in_cells[name] for part in entry(each, each["among"])],
        }

    def of_list(key: str, found: case_lists.CaseList) -> dict[str, Any]:
        first = found.examples[0]
        return {
            "title": found.title,
            "total": found.total,
            "model": None if first["model"] is None else list(view.models).index(first["model"]),
            "kind": key.partition(",")[0],
            "entries": [part for each in found.examples for part in entry(each, earlier(each))],
        }

    stated, keys = view.conclusion["finding"], list(map(lists.of_finding, range(len(view.findings))))
    texts = [plain(statement(view, found).text) for found in view.findings]
    is_cut = any(len(text or "") > LONGEST_TEXT for each in examples for text in each["columns"].values())
    cut_note = _("Text is cut at {length} characters.", length=numbers.count(LONGEST_TEXT))
    return script_data(
        models=[of_model(name) for name in view.models],
        named={key: of_list(key, found) for key, found in lists.named.items() if found.examples},
        findings={text: key for text, key in zip(texts, keys, strict=True) if key},
        headline="" if stated is None else keys[stated],
        cases=list(cases),
        pictures=list(pictures),
        confidences=list(confidences),
        answers=[case_lists.answer_name(view, *each, _UNCUT) for each in lists.answers],
        hasLabels=view.task.has_labels,
        columns=list(map(printable, columns)),
        notes=[*case_lists.counting_notes(view), *([cut_note] if is_cut else [])],
        fileNote="".join(case_lists.file_note(view)),
    )

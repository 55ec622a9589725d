"""Single cases: those broken, the most confident errors, labels worth checking, and those of slices."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from cmreport.report import numbers
from cmreport.report.exhibits import case_lists
from cmreport.report.exhibits.case_lists import lists_of
from cmreport.report.exhibits.cells import NOTHING, percent_cell
from cmreport.report.language import _, as_typed, ngettext, plain, prose
from cmreport.report.parts import Cell, Table, words
from cmreport.report.view import View
from cmreport.results.examples import LONGEST_TEXT, Example

_ROWS_ON_PAPER, _ROWS_ON_SCREEN, _FOLDED_ROWS = 10, 24, 9
_MOST_FOLDED_MODELS, _MOST_COLUMNS, _SHORT_TEXT = 3, 3, 16


def build(view: View) -> dict[str, Any] | None:
    shown = {each["model"] for each in view.results.examples if each["reason"] != "correct"}
    if not shown:
        return None
    leader, *others = sorted(view.ranked, key=lambda name: (name not in shown, name != view.focus))
    lists = _lists(view, leader, ("broken", "error", "slice", "fixed"))
    suspects, columns = _lists(view, None, ("suspect_label",)), _CaseColumns(view)
    # Long names make tall rows, of which fewer fit the one page.
    has_long_names = any(len(view.class_name(label)) > _SHORT_TEXT for label in view.results.classes)
    table = columns.table(
        lists + suspects, _ROWS_ON_SCREEN if view.on_screen else _ROWS_ON_PAPER - 2 * has_long_names
    )
    table.notes = [*case_lists.counting_notes(view), *case_lists.file_note(view)]
    if suspects:
        table.notes += [
            _why_suspect(suspects[0][0]),
            _("Many such labels turn out to be right, so the report still uses them as they are."),
        ]
    return {
        "table": table,
        "models": _each_model(view) if lists_of(view).can_open and len(view.models) > 1 else None,
        "folded": {
            view.name(name, 60): columns.table(_lists(view, name, ("broken", "error", "fixed")), _FOLDED_ROWS)
            for name in others[: _MOST_FOLDED_MODELS * view.on_screen]
            if name in shown
        },
        "text_length": numbers.count(columns.text_length) if any(columns.is_long.values()) else None,
    }


def _each_model(view: View) -> Table:
    """Links to every model's lists."""
    headings = {
        "error": words(_("Errors")),
        "broken": words(_("Broken"), _("only the baseline is right")),
        "fixed": words(_("Fixed"), _("only this model is right")),
    }
    table, key_of = Table(), lists_of(view).of_reason
    models = [name for name in view.models if any(key_of(name, reason) for reason in headings)]
    table.add_words(_("Model"), 40, (view.model_cell(name, 60) for name in models))
    for reason, heading in headings.items():
        keys = (key_of(name, reason) for name in models)
        links = (Cell(_("See the cases") if key else NOTHING, kind="words", opens=key) for key in keys)
        table.add(heading, 20, links)
    return table


def _why_suspect(example: Example) -> str:
    if example["confidence"] is None:
        return _("A label is worth checking when all the models give the same other answer.")
    if example["model"] is not None:
        return _("A label is worth checking when the model’s scores point to another answer.")
    return _(
        "A label is worth checking when the models’ scores, on average, point to another answer. "
        "That answer is shown, with their mean confidence."
    )


def _lists(view: View, model: str | None, reasons: Sequence[str]) -> list[list[Example]]:
    """A list for each reason. Only the strongest slice has one: the others open from the table of slices."""
    own = [each for each in view.results.examples if model in (None, each["model"])]
    lists = [[each for each in own if each["reason"] == reason] for reason in reasons]
    return [[each for each in found if each["slice"] == found[0]["slice"]] for found in lists if found]


def _shared_out(lists: Sequence[Sequence[Example]], rows: int) -> list[Sequence[Example]]:
    """The start of each list, when the rows are dealt out to them one at a time."""
    turns = sorted((depth, place) for place, each in enumerate(lists) for depth in range(len(each[:rows])))
    dealt = Counter(place for _depth, place in turns[:rows])
    return [each[: dealt[place]] for place, each in enumerate(lists)]


class _CaseColumns:
    """What the tables show of each case, and at what length."""

    def __init__(self, view: View) -> None:
        self._view, examples = view, view.results.examples
        self._has_confidence = any(each["confidence"] is not None for each in examples)
        shared = [
            name for name in examples[0]["columns"] if all(name in each["columns"] for each in examples)
        ]
        self.is_long = {
            name: any(len(each["columns"][name] or "") > _SHORT_TEXT for each in examples)
            for name in shared[:_MOST_COLUMNS]
        }
        all_text, self._name_length = (LONGEST_TEXT, 40) if view.on_screen else (100, 22)
        self.text_length = all_text // max(sum(self.is_long.values()), 1)

    def table(self, lists: Sequence[Sequence[Example]], rows: int) -> Table:
        view, limit, table = self._view, self._name_length, Table()
        shown = _shared_out(lists, rows)
        cases = list(chain(*shown))
        table.add_words(_("Case"), 0, (case_lists.case_name(each, limit) for each in cases))
        if view.results.thumbnails:
            pictures = (Cell(picture=case_lists.thumbnail(view, each), kind="words") for each in cases)
            table.add_words(_("Picture"), 0, pictures)
        for name in self.is_long:
            texts = (prose(each["columns"][name] or "", self.text_length) for each in cases)
            table.add(words(as_typed(name, limit)), 0, texts, kind="words quoted")
        table.add_words(_("Actual"), 0, (self._answer(each["truth"], each) for each in cases))
        table.add_words(_("Predicted"), 0, map(self._prediction, cases))
        if self._has_confidence:
            table.add(_("Confidence"), 0, (percent_cell(each["confidence"]) for each in cases))
        table.widths = list(map(_width_of_text, zip(table.header, *table.rows, strict=True)))
        table.divide(self._heading(examples) for examples in shown for _example in examples)
        return table

    def _heading(self, shown: Sequence[Example]) -> Cell:
        view, first = self._view, shown[0]
        heading = words(case_lists.list_title(view, first, self._name_length))
        heading.opens = lists_of(view).of_reason(first["model"], first["reason"], first["slice"])
        if first["reason"] != "error":
            more = first["among"] - len(shown)
            note = ngettext("{count} more is not shown.", "{count} more are not shown.", more)
            heading.aside = note if more > 0 else _("These are all of them.")
        return heading

    def _answer(self, answer: str | None, example: Example) -> str:
        return case_lists.answer_name(self._view, answer, example["class"], self._name_length)

    def _prediction(self, example: Example) -> Cell:
        before = _("baseline: {answer}", answer=self._answer(example["baseline_prediction"], example))
        return words(self._answer(example["prediction"], example), before if example["baseline"] else "")


def _width_of_text(column: Iterable[Cell]) -> float:
    return min(max(len(plain(text)) for cell in column for text in (cell.text, cell.note)), 60) + 4

"""Single cases: those broken, the most confident errors, labels worth checking, and those of slices."""

from collections.abc import Sequence
from typing import Any

from cmreport.report import numbers
from cmreport.report.exhibits import case_lists
from cmreport.report.exhibits.cells import NOTHING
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
    suspects, columns = _lists(view, None, ("suspect_label",)), _Columns(view)
    # Long names make tall rows, of which fewer fit the one page.
    has_long_names = any(len(view.class_name(label)) > _SHORT_TEXT for label in view.results.classes)
    table = columns.table(
        lists + suspects, _ROWS_ON_SCREEN if view.on_screen else _ROWS_ON_PAPER - 2 * has_long_names
    )
    table.notes = case_lists.counting_notes(view) + case_lists.file_note(view)
    if suspects:
        table.notes += [
            _why_suspect(suspects[0][0]),
            _("Many such labels turn out to be right, so the report still uses them as they are."),
        ]
    return {
        "table": table,
        "models": _each_model(view) if case_lists.can_open(view) and len(view.models) > 1 else None,
        "folded": {
            view.name(name, 60): columns.table(_lists(view, name, ("broken", "error", "fixed")), _FOLDED_ROWS)
            for name in others[: _MOST_FOLDED_MODELS * view.on_screen]
            if name in shown
        },
        "text_length": numbers.count(columns.text_length) if any(columns.is_long.values()) else None,
    }


def _each_model(view: View) -> Table:
    """Links to every model's lists."""
    titles = [_("Errors"), _("Broken"), _("Fixed")]
    notes = ["", _("only the baseline is right"), _("only this model is right")]
    table = Table([words(_("Model")), *map(words, titles, notes)], [40, 20, 20, 20])
    for name in view.models:
        keys = [case_lists.of_model(view, name)]
        keys += [case_lists.of_change(view, name, change) for change in ("broken", "fixed")]
        links = [Cell(_("See the cases") if key else NOTHING, kind="words", opens=key) for key in keys]
        table.rows += [[view.model_cell(name, limit=60), *links]] if any(keys) else []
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


def _shared_out(sizes: Sequence[int], rows: int) -> list[int]:
    """How many rows each list gets, when they are dealt out one at a time."""
    turns = sorted((depth, place) for place, size in enumerate(sizes) for depth in range(min(size, rows)))
    return [sum(place == each for _depth, each in turns[:rows]) for place in range(len(sizes))]


class _Columns:
    """What the tables show of each case, and at what length."""

    def __init__(self, view: View) -> None:
        self._view, examples = view, view.results.examples
        self._has_pictures = bool(view.results.thumbnails)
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
        header = [words(_("Case")), *([words(_("Picture"))] if self._has_pictures else [])]
        header += [words(as_typed(name, self._name_length)) for name in self.is_long]
        header += [
            words(_("Actual")),
            words(_("Predicted")),
            *([Cell(_("Confidence"))] if self._has_confidence else []),
        ]
        body: list[list[Cell]] = []
        for examples, most in zip(lists, _shared_out([len(each) for each in lists], rows), strict=True):
            body += [[self._heading(examples, most)], *map(self._row, examples[:most])]
        columns = zip(header, *(row for row in body if len(row) > 1), strict=True)
        lengths = (
            max(len(plain(text)) for cell in column for text in (cell.text, cell.note)) for column in columns
        )
        return Table(header, [min(length, 60) + 4 for length in lengths], body)

    def _heading(self, examples: Sequence[Example], shown: int) -> Cell:
        view, first = self._view, examples[0]
        heading = words(case_lists.list_title(view, first, self._name_length))
        heading.opens = case_lists.of_example(view, first)
        if first["reason"] != "error":
            more = first["among"] - shown
            note = ngettext("{count} more is not shown.", "{count} more are not shown.", more)
            heading.aside = note if more > 0 else _("These are all of them.")
        return heading

    def _row(self, example: Example) -> list[Cell]:
        def named(answer: str | None) -> str:
            return case_lists.answer_name(self._view, answer, example["class"], self._name_length)

        row = [words(case_lists.case_name(example, self._name_length))]
        row += (
            [Cell(picture=case_lists.thumbnail(self._view, example), kind="words")]
            if self._has_pictures
            else []
        )
        texts = (example["columns"][name] or "" for name in self.is_long)
        row += [words(prose(text, self.text_length), kind="quoted") for text in texts]
        before = (
            _("baseline: {answer}", answer=named(example["baseline_prediction"]))
            if example["baseline"]
            else ""
        )
        row += [words(named(example["truth"])), words(named(example["prediction"]), before)]
        confidence = NOTHING if example["confidence"] is None else numbers.percent(example["confidence"])
        return row + ([Cell(confidence)] if self._has_confidence else [])

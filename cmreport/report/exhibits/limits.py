"""How much of a long list the documents show, and where they say the rest is."""

from collections.abc import Sequence

from cmreport.report import numbers
from cmreport.report.language import _, ngettext
from cmreport.report.view import View

MOST_MODELS = 12
_CLASS_ROWS_IN_BRIEF, _CLASS_ROWS_ON_PAPER, _CLASS_ROWS_ON_SCREEN = 12, 60, 450


def classes_to_list(view: View, models: Sequence[str], tables: int) -> tuple[list[str], list[str]]:
    """The classes for a table that shares its room with `tables` - 1 others, and a note on their order."""
    classes = view.results.classes
    most = max((_CLASS_ROWS_ON_SCREEN if view.on_screen else _CLASS_ROWS_ON_PAPER) // tables, 10)
    most = most if view.on_screen else min(most, 25)
    most = min(most, _CLASS_ROWS_IN_BRIEF) if view.is_brief else most
    if len(classes) <= min(most, 12):
        return classes, []
    weakest = view.weakest_classes(*models)[:most]
    if len(weakest) == len(classes):
        return weakest, [_("Weakest first, by F1.")]
    counts = {"shown": numbers.count(len(weakest)), "all": numbers.count(len(classes))}
    return weakest, [_("The {shown} weakest of {all}, by F1. The rest are in results.json.", **counts)]


def more_models_note(models: int) -> list[str]:
    note = ngettext(
        "{count} more model is left out here. It is in results.json.",
        "{count} more models are left out here. They are in results.json.",
        models,
    )
    return [note] if models else []


def more_rows_note(rows: int) -> list[str]:
    note = ngettext("{count} more row is in results.json.", "{count} more rows are in results.json.", rows)
    return [note] if rows > 0 else []


def left_to_section(view: View, section: str, pointer: str, rows: int) -> list[str]:
    """Says where the rows are that page 1 leaves out: in a section, if the report has it."""
    return ([pointer] if rows > 0 else []) if section in view.sections else more_rows_note(rows)

"""How much of a long list the documents show, and where they say the rest is."""

from collections.abc import Sequence
from typing import Literal

from cmreport.report import numbers
from cmreport.report.language import _, ngettext
from cmreport.report.parts import T, Table
from cmreport.report.view import View

MOST_MODELS = 12
_CLASS_ROWS_ON_PAPER, _CLASS_ROWS_ON_SCREEN = 60, 450


def classes_to_list(view: View, models: Sequence[str], tables: int) -> tuple[list[str], list[str]]:
    """The classes for a table that shares its room with `tables` - 1 others, and a note on their order."""
    classes = view.results.classes
    share = max((_CLASS_ROWS_ON_SCREEN if view.on_screen else _CLASS_ROWS_ON_PAPER) // tables, 10)
    most = min(share, view.room(brief=12, paper=25, screen=share))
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


def left_to_section(view: View, kind: Literal["groups", "metrics", "models"], count: int) -> list[str]:
    """Says where the rows are that page 1 leaves out: in a section, if the report has it."""
    if count <= 0 or ("groups" if kind == "groups" else "metrics") not in view.sections:
        return more_rows_note(count)
    if kind == "groups":
        return [
            ngettext("{count} more group is under Groups.", "{count} more groups are under Groups.", count)
        ]
    if kind == "models":
        return [
            ngettext("{count} more model is under Metrics.", "{count} more models are under Metrics.", count)
        ]
    return [
        ngettext("{count} more metric is under Metrics.", "{count} more metrics are under Metrics.", count)
    ]


def cut_table(rows: Sequence[T], most: int) -> tuple[Table, Sequence[T]]:
    """An empty table that says how many rows are left out, and the rows to fill it with."""
    return Table(notes=more_rows_note(len(rows) - most)), rows[:most]

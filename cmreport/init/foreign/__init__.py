"""Other tools' formats. Each module's `recognise` says what a table's columns are, if it is that tool's."""

from importlib import import_module
from pkgutil import iter_modules

from cmreport.init.heads import TableHead
from cmreport.init.roles import ToolLayout


def recognise(table: TableHead) -> ToolLayout:
    """A log with ids comes first, since its replies may have the shape of another tool's output."""
    found = (import_module(f"{__name__}.{each.name}").recognise(table) for each in iter_modules(__path__))
    return max(filter(None, found), key=lambda each: each.id is not None, default=ToolLayout())

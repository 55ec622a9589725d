"""The sheets of a workbook, with what values do not show: merged cells, and formulas never calculated."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from typing import Any
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile, is_zipfile

from cmreport.config.sources import SourceKeys
from cmreport.errors import CmreportError, FaultCode, listed, printable, quoted, suggestion
from cmreport.inputs.formats.grid import Grid, MergedRows, column_number
from cmreport.inputs.formats.streams import open_archive, open_seekable
from cmreport.inputs.sources.base import Source
from cmreport.spelling import folded

_FORMULA = re.compile(
    rb'<c r="([A-Z]+)(\d+)"[^>]*><f(?: t="array" ref="\w+:([A-Z]+))?[^<]*(?:</f>)?<v>([^<]*)</v>'
)
"""A formula's column and line, the last column that it fills if it is an array, and its stored value."""
_SHEET_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def sheet_grids(source: Source, keys: SourceKeys) -> list[Grid]:
    """The sheet that the config names, or all that are visible and hold anything."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    name, content = printable(source.name), open_seekable(source).read()
    try:
        archive = open_archive(source, BytesIO(content)) if is_zipfile(BytesIO(content)) else None
        with CalamineWorkbook.from_filelike(BytesIO(content)) as book:
            names = book.sheet_names
            hidden = [each.name for each in book.sheets_metadata if each.visible != SheetVisibleEnum.Visible]
            wanted = [each for each in names if each not in hidden]
            if keys.sheet is not None:
                wanted = [each for each in names if folded(each) == folded(keys.sheet)]
            grids = [_grid(book, each, archive) for each in wanted]
    except (KeyboardInterrupt, MemoryError, CmreportError):
        raise
    except BaseException as error:  # A damaged file can make the Rust library panic, which is no Exception.
        fix = "If it is damaged, cut short or locked with a password, save it again."
        if "Cell limit" in str(error):
            fix = "Delete the stray cells far from the table."
        raise FaultCode.UNREADABLE_FILE.error(
            f"{name} cannot be read as a spreadsheet: {quoted(error, 200)}. {fix}"
        ) from error
    if keys.sheet is not None and not grids:
        raise FaultCode.UNKNOWN_NAME.error(
            f"{name} has no sheet {quoted(keys.sheet)}. {suggestion(keys.sheet, names)}"
        )
    note = ""
    if hidden and not keys.sheet:
        note = f" Its hidden sheets, {listed(hidden)}, are read only if `sheet` names one."
    grids = [replace(grid.within(keys.range), note=note) for grid in grids]
    if not (grids := [grid for grid in grids if any(cell != "" for row in grid.rows for cell in row)]):
        raise FaultCode.EMPTY_SOURCE.error(
            f"{name} is empty{f' in the range {keys.range}' if keys.range else ''}. Check the file.{note}"
        )
    return grids


def _grid(book: Any, name: str, archive: ZipFile | None) -> Grid:
    members, uncalculated = archive.namelist() if archive else [], {}
    is_ods = "content.xml" in members  # The library does not read its merged cells.
    sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
    if archive and is_ods:
        merged = list(_merged_in_ods(archive.read("content.xml"), book.sheet_names.index(name)))
    else:
        ranges = sheet.merged_cell_ranges
        merged = [MergedRows(left, top + 1, end + 1) for (top, left), (end, _) in ranges if end > top]
    if archive and "xl/workbook.xml" in members:
        uncalculated = _formulas_of_zeros(_sheet_if_uncalculated(archive, name))
    rows = sheet.to_python(skip_empty_area=False)
    return Grid(rows, range(1, len(rows) + 1), name, merged=merged, uncalculated=uncalculated)


def _sheet_if_uncalculated(archive: ZipFile, name: str) -> bytes:
    """A sheet's XML, if the workbook says that it was saved without calculating.

    XlsxWriter stores 0 for each formula, and leaves the work to whatever opens the file or, in manual mode,
    to the user.
    """
    book = fromstring(archive.read("xl/workbook.xml"))
    if not any(
        each.get("fullCalcOnLoad") in ("1", "true") or each.get("calcOnSave") in ("0", "false")
        for each in book.iterfind("{*}calcPr")
    ):
        return b""
    # A sheet's place does not give its file: chart sheets are numbered apart, and sheets can be moved.
    ids = {each.get("name"): each.get(_SHEET_ID) for each in book.iterfind("{*}sheets/{*}sheet")}
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next((each.get("Target", "") for each in links if each.get("Id") == ids.get(name)), "")
    member = posixpath.join("xl", target).lstrip("/")
    return archive.read(member) if member in archive.namelist() else b""


def _formulas_of_zeros(sheet: bytes) -> dict[int, list[int]]:
    """The lines of the formulas, in each column where all of them have the value 0."""
    lines: dict[int, list[int]] = {}
    calculated = set()
    for first, line, last, value in _FORMULA.findall(sheet):
        for column in range(column_number(first.decode()), column_number((last or first).decode()) + 1):
            lines.setdefault(column, []).append(int(line))
            calculated |= {column} if value != b"0" else set()
    return {column: each for column, each in lines.items() if column not in calculated}


def _merged_in_ods(content: bytes, place: int) -> Iterator[MergedRows]:
    if b"number-rows-spanned" not in content:
        return
    line = 1
    for row in fromstring(content).findall(f"*/*/{_TABLE}table")[place].iter(f"{_TABLE}table-row"):
        column = 0
        for cell in row:
            if (rows := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                yield MergedRows(column, line, line + rows - 1)
            column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        line += int(row.get(f"{_TABLE}number-rows-repeated", 1))

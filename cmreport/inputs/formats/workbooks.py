"""The sheets of a workbook, with what values do not show: merged cells, and formulas never calculated."""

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

_FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*><f[^<]*(?:</f>)?<v>([^<]*)</v>')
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
            wanted = [
                each
                for each in names
                if (each not in hidden if keys.sheet is None else folded(each) == folded(keys.sheet))
            ]
            grids = [_grid(book.get_sheet_by_name(each), names.index(each), archive) for each in wanted]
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
    note = f" Its hidden sheets, {listed(hidden)}, are read only if `sheet` names one." * bool(
        hidden and not keys.sheet
    )
    grids = [replace(grid.within(keys.range), note=note) for grid in grids]
    if not (grids := [grid for grid in grids if any(cell != "" for row in grid.rows for cell in row)]):
        raise FaultCode.EMPTY_SOURCE.error(
            f"{name} is empty{f' in the range {keys.range}' if keys.range else ''}. Check the file.{note}"
        )
    return grids


def _grid(sheet: Any, place: int, archive: ZipFile | None) -> Grid:
    rows, members = sheet.to_python(skip_empty_area=False), archive.namelist() if archive else []
    ranges = getattr(sheet, "merged_cell_ranges", None) or ()
    merged = [MergedRows(left, top + 1, bottom + 1) for (top, left), (bottom, _) in ranges if bottom > top]
    uncalculated, member = {}, f"xl/worksheets/sheet{place + 1}.xml"
    if archive and "content.xml" in members:
        merged = list(_merged_in_ods(archive.read("content.xml"), place))
    # XlsxWriter calculates nothing. It stores 0, and asks whatever opens the file to calculate.
    elif archive and member in members and b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml"):
        uncalculated = _formulas_of_zeros(archive.read(member))
    return Grid(rows, range(1, len(rows) + 1), sheet.name, merged=merged, uncalculated=uncalculated)


def _formulas_of_zeros(sheet: bytes) -> dict[int, list[int]]:
    """The lines of the formulas, in each column where all of them have the value 0."""
    lines: dict[bytes, list[int]] = {}
    calculated = set()
    for letters, line, value in _FORMULA.findall(sheet):
        lines.setdefault(letters, []).append(int(line))
        calculated |= {letters} if value != b"0" else set()
    return {
        column_number(letters.decode()): each for letters, each in lines.items() if letters not in calculated
    }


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

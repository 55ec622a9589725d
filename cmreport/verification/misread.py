"""Recognises the kinds of file that cmreport 0.1.0 read wrongly without saying so."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow
import pyarrow.parquet

Misreading = Literal["scores", "cells"]
"""Half-precision scores were a little off. Any other fault put cases in the wrong cell or group."""


def misreadings(path: Path) -> set[Misreading]:
    suffix = path.suffix.lower()
    try:
        if suffix == ".npy":
            return {"scores"} if np.load(path, mmap_mode="r").dtype == np.float16 else set()
        if suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
            return {"cells"} if _has_merged_cells_or_hidden_sheets(path) else set()
        return set(_of_parquet(path)) if suffix in (".parquet", ".pq") else set()
    except (OSError, ValueError, pyarrow.ArrowException):
        return set()


def _of_parquet(path: Path) -> Iterator[Misreading]:
    kinds = pyarrow.types
    for field in pyarrow.parquet.read_schema(path):
        is_list = kinds.is_list(field.type) or kinds.is_large_list(field.type)
        inner = field.type.value_type if is_list else field.type
        if kinds.is_float16(inner):
            yield "scores"
        # A period, such as a month, has its name in the type only once pandas has registered that.
        elif kinds.is_decimal(inner) or "pandas.period" in f"{field.type} {field.metadata}":
            yield "cells"
        elif is_list:
            chunks = pyarrow.parquet.read_table(path, columns=[field.name]).column(0).chunks
            if any(chunk.flatten().null_count for chunk in chunks):
                yield "cells"


def _has_merged_cells_or_hidden_sheets(path: Path) -> bool:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_path(path)
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if any(each.visible != SheetVisibleEnum.Visible for each in sheets):
        return True
    return path.suffix.lower() != ".ods" and any(
        book.get_sheet_by_name(each.name, load_merged_cells=True).merged_cell_ranges for each in sheets
    )

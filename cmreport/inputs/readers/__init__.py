"""One reader for each file format, picked by the file's extension."""

import stat
from pathlib import Path

from cmreport.config.sources import Source
from cmreport.errors import InputError, printable
from cmreport.inputs.readers.base import Accepts, Reader
from cmreport.inputs.readers.delimited import DelimitedReader
from cmreport.inputs.readers.grid import Grid, GridReader, only_grid, sheet_grids, text_grid
from cmreport.inputs.readers.json_records import JsonReader
from cmreport.inputs.readers.typed import ArrayReader, ParquetReader

_FORMATS = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), "Parquet"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "JSON"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "spreadsheet"),
    ".npy": "NumPy",
}
_OPTIONS = {
    "text": {"header", "delimiter", "encoding", "range"},
    "spreadsheet": {"header", "sheet", "range"},
    "JSON": {"encoding", "records"},
    "NumPy": {"header"},
    "Parquet": set(),
}
_UNSUPPORTED = {
    **dict.fromkeys((".pkl", ".pickle", ".joblib", ".pt", ".pth"), "a pickle, which could run code"),
    **dict.fromkeys((".zip", ".bz2", ".xz", ".zst", ".tar", ".npz"), "an archive"),
    **dict.fromkeys((".feather", ".arrow", ".h5", ".rds", ".rda", ".mat"), "in a format that is not read"),
}
READING_KEYS = sorted(set().union(*_OPTIONS.values()))


def _extension(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz").removesuffix(".gzip")).suffix


def format_of(path: Path) -> str:
    return _FORMATS.get(_extension(path), "text")


def _check_is_file(path: Path, name: str) -> None:
    try:
        mode = path.stat().st_mode
        if stat.S_ISREG(mode):
            path.open("rb").close()
    except FileNotFoundError:
        folder = printable(str(path.parent))
        raise InputError(f"{name}: no such file in {folder}/. Paths are relative to the config.") from None
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}. Check the path and its rights.") from None
    if stat.S_ISDIR(mode):
        extension = ".parquet" if any(path.glob("*.parquet")) else ".csv"
        pattern = f"{name.rstrip('/')}/*{extension}"
        raise InputError(f'{name} is a folder. Name a file, or use a glob such as "{pattern}".')
    if not stat.S_ISREG(mode):
        raise InputError(f"{name} is not a regular file. Save its content to one first.")


def checked_format(path: Path, name: str, source: Source) -> str:
    _check_is_file(path, name)
    if what := _UNSUPPORTED.get(_extension(path)):
        raise InputError(f"{name} is {what}. Save the table as CSV, Parquet, JSON Lines, xlsx or .npy.")
    kind = format_of(path)
    for key in ("sheet", "range", "records"):
        if getattr(source, key) is not None and key not in _OPTIONS[kind]:
            raise InputError(f"{name} is a {kind} file, which has no `{key}`. Remove that key.")
    return kind


def open_reader(path: Path, written: str, source: Source, accepts: Accepts | None) -> Reader:
    name = printable(written)
    match checked_format(path, name, source):
        case "Parquet":
            return ParquetReader(path, name)
        case "NumPy":
            return ArrayReader(path, name)
        case "JSON":
            return JsonReader(path, name, source, accepts)
        case "spreadsheet":
            return GridReader(path, name, sheet_grids(path, name, source), source.header, accepts)
    if source.range:
        return GridReader(path, name, [text_grid(path, name, source)], source.header, accepts)
    return DelimitedReader(path, name, source, accepts)


def open_grid(path: Path, written: str, source: Source) -> Grid:
    """All the cells of a small file, such as a matrix."""
    name = printable(written)
    match checked_format(path, name, source):
        case "spreadsheet":
            return only_grid(sheet_grids(path, name, source), name)
        case "text":
            return text_grid(path, name, source)
    return grid_of(open_reader(path, written, source, None))


def grid_of(reader: Reader) -> Grid:
    rows = reader.rows_of_text()
    return Grid(rows, range(1, len(rows) + 1))

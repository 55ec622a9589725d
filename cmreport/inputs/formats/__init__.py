"""Bytes to batches of raw columns: one reader for each format, picked by the extension of a source's name."""

from collections.abc import Sequence

from cmreport.config.sources import SourceKeys
from cmreport.errors import FaultCode, InputError, printable
from cmreport.inputs.formats.arff import ArffReader
from cmreport.inputs.formats.arrays import ArrayReader, NpzReader
from cmreport.inputs.formats.base import EmptyReader, Reader
from cmreport.inputs.formats.delimited import DelimitedReader
from cmreport.inputs.formats.grid import Grid, GridReader, only_grid, text_grid
from cmreport.inputs.formats.headers import HeaderTest
from cmreport.inputs.formats.inspect_log import InspectReader, is_inspect_log
from cmreport.inputs.formats.json_records import JsonReader, holds_json_lines
from cmreport.inputs.formats.printed import nested_counts, printed_grid
from cmreport.inputs.formats.streams import extension, refuse_early_expansion
from cmreport.inputs.formats.typed import FeatherReader, ParquetReader
from cmreport.inputs.formats.workbooks import sheet_grids
from cmreport.inputs.sources.base import PARQUET_EXTENSIONS, Source

_FORMATS = {
    **dict.fromkeys(PARQUET_EXTENSIONS, "Parquet"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "JSON"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "spreadsheet"),
    **dict.fromkeys((".feather", ".arrow", ".arrows", ".ipc"), "Feather"),
    ".npy": "NumPy",
    ".eval": "Inspect",
    ".npz": "npz",
    ".arff": "ARFF",
}
_UNSUPPORTED = {
    **dict.fromkeys((".pkl", ".pickle", ".joblib", ".pt", ".pth"), "a pickle, which could run code"),
    **dict.fromkeys((".tar", ".tgz", ".7z", ".rar"), "an archive"),
    **dict.fromkeys((".h5", ".rds", ".rda", ".mat"), "in a format that is not read"),
}
_ONLY_FOR = {"sheet": ["spreadsheet"], "range": ["spreadsheet", "text"], "records": ["JSON"]}
READING_KEYS = ("header", "delimiter", "quoting", "encoding", *_ONLY_FOR)


def format_of(source: Source, keys: SourceKeys | None = None) -> str:
    """Raises if the source cannot be opened, or if its format has no use for one of the keys."""
    source.check_unchanged()
    name, kind = printable(source.name), _FORMATS.get(extension(source), "text")
    if kind == "Inspect" and not is_inspect_log(source):
        kind = "text"
    is_told_text = keys is not None and (not keys.header or keys.delimiter or keys.range)
    if kind == "text" and not is_told_text and holds_json_lines(source):
        kind = "JSON"
    if what := _UNSUPPORTED.get(extension(source)):
        raise FaultCode.UNSUPPORTED_FORMAT.error(
            f"{name} is {what}. Save the table as CSV, Parquet, JSON Lines, xlsx or .npy."
        )
    for key, kinds in _ONLY_FOR.items():
        if getattr(keys, key, None) is not None and kind not in kinds:
            raise FaultCode.CONFLICTING_KEYS.error(
                f"{name} is a {kind} file, which has no `{key}`. Remove that key."
            )
    refuse_early_expansion(source)
    return kind


def open_reader(source: Source, keys: SourceKeys, is_header: HeaderTest | None = None) -> Reader:
    if reader := source.own_reader():
        return reader
    match format_of(source, keys):
        case "Parquet":
            return ParquetReader(source)
        case "NumPy":
            return ArrayReader(source)
        case "Feather":
            return FeatherReader(source)
        case "npz":
            return NpzReader(source, is_header)
        case "ARFF":
            return ArffReader(source, keys)
        case "JSON":
            return JsonReader(source, keys, is_header)
        case "Inspect":
            return InspectReader(source, keys, is_header)
        case "spreadsheet":
            return GridReader(source, sheet_grids(source, keys), keys.header, is_header)
    if keys.range:
        return GridReader(source, [text_grid(source, keys)], keys.header, is_header)
    return DelimitedReader(source, keys, is_header)


def open_readers(sources: Sequence[Source], keys: SourceKeys, is_header: HeaderTest | None) -> list[Reader]:
    """A reader for each source. An empty one among several is read as if it had the others' columns."""
    opened = {}
    for source in sources:
        try:
            opened[source] = open_reader(source, keys, is_header)
        except InputError as error:
            is_allowed = error.has(FaultCode.EMPTY_SOURCE) and source.may_be_empty
            if not is_allowed or (source is sources[-1] and not opened):
                raise
    like = next(iter(opened.values()))
    return [opened.get(source) or EmptyReader(source, like) for source in sources]


def open_grid(source: Source, keys: SourceKeys) -> Grid:
    """All the cells of a small table, such as a matrix."""
    match None if source.own_reader() else format_of(source, keys):
        case "spreadsheet":
            return only_grid(sheet_grids(source, keys), printable(source.name))
        case "text":
            return printed_grid(source, keys) or text_grid(source, keys)
        case "JSON" if grid := nested_counts(source, keys):
            return grid
    rows = open_reader(source, keys).rows_of_text(keys.header)
    return Grid(rows, range(1, len(rows) + 1))

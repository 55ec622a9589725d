"""NumPy's `.npy` and `.npz`. Pickled objects could run code, and are never loaded."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from cmreport.errors import FaultCode, listed, quoted
from cmreport.inputs.cells import MANY_CLASSES, from_numpy
from cmreport.inputs.formats.arrow_types import plain, printed_halves
from cmreport.inputs.formats.base import BATCH_ROWS, Reader
from cmreport.inputs.formats.headers import HeaderTest, numbered_columns
from cmreport.inputs.formats.streams import open_archive, open_seekable, reading_as
from cmreport.inputs.sources.base import Source
from cmreport.stats.base import Array

_FIX = "Save numbers or text with numpy.save, and not Python objects."
_BLOCK_BYTES = 2**22


class _StoredArray:
    """An array in an open file, of which only the header has been read."""

    def __init__(self, file: Any, size: int) -> None:
        npy, self._file = np.lib.format, file
        version = npy.read_magic(file)
        parse = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
        self.shape, self._is_by_column, self.kind = parse(file)
        self._is_half = self.kind.str[1:] == "f2"
        if version == (3, 0) and self.kind.names:  # It is version 2 in UTF-8, and has no public reader.
            self.kind.names = tuple(name.encode("latin-1").decode() for name in self.kind.names)
        if not self.kind.hasobject and math.prod(self.shape) * self.kind.itemsize > size - file.tell():
            raise ValueError("it is shorter than its header says")

    def batches(self, rows: int) -> Iterator[Array]:
        """Each batch is rows × columns, with the values of a column side by side in memory."""
        if self.kind.hasobject:
            raise ValueError("it holds pickles")
        length, width = self.shape[0], math.prod(self.shape[1:])
        kind = np.float32 if self._is_half else self.kind.newbyteorder("=")
        if self._is_by_column:
            whole = self._next(length * width).astype(kind, copy=False).reshape(length, width, order="F")
            yield from (whole[start : start + rows] for start in range(0, length, rows))
            return
        step = max(_BLOCK_BYTES // max(width * self.kind.itemsize, 1), 1)
        for start in range(0, length, rows):
            batch = np.empty((min(rows, length - start), width), kind, "F")
            for block in np.split(batch, range(step, len(batch), step)):
                block[:] = self._next(block.size).reshape(block.shape)
            yield batch

    def _next(self, items: int) -> Array:
        values = np.frombuffer(self._file.read(items * self.kind.itemsize), self.kind, items)
        return printed_halves(values.astype(np.float16).view(np.uint16)) if self._is_half else values


def _as_arrow(values: Array) -> Any:
    if values.dtype.kind in "iuf":
        return from_numpy(values if values.dtype.itemsize <= 8 else values.astype(float))
    return plain(pa.array(np.ascontiguousarray(values)))


class ArrayReader(Reader):
    is_typed = True
    blank_is_a_case = True

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        with reading_as(source, "a NumPy array", _FIX):
            array = self._open()
            if array.kind.hasobject:
                raise ValueError("it holds pickles")
        self._shape, names = array.shape, array.kind.names
        if len(array.shape) not in ((1,) if names else (1, 2)) or not math.prod(array.shape):
            fix = "Save a row for each case, in one or two dimensions."
            code = FaultCode.EMPTY_SOURCE if array.shape[:1] == (0,) else FaultCode.UNREADABLE_FILE
            raise code.error(f"{self.name} has the shape {array.shape}. {fix}")
        self.layout, self.has_header = f"a NumPy array of shape {array.shape}", names is not None
        self.columns = list(names or numbered_columns(math.prod(array.shape[1:])))

    def _open(self) -> _StoredArray:
        file = open_seekable(self.source)
        return _StoredArray(file, file.size())

    def read(self, columns: Mapping[int, bool]) -> Iterator[dict[int, Any]]:
        # The scores of many classes are one batch, which then serves as their matrix without a copy.
        rows, done = self._shape[0] if len(self.columns) >= MANY_CLASSES else BATCH_ROWS, 0
        with reading_as(self.source, "a NumPy array"):
            for batch in self._open().batches(rows):
                done += len(batch)
                self.share_read = done / self._shape[0]
                if self.has_header:
                    yield {column: _as_arrow(batch[self.columns[column]][:, 0]) for column in columns}
                else:
                    cells = _as_arrow(batch.ravel("F"))
                    yield {column: cells.slice(column * len(batch), len(batch)) for column in columns}


class NpzReader(Reader):
    """Each array is a column, and one of two dimensions is a column of lists."""

    layout = "NumPy arrays"
    has_lists = True
    is_typed = True
    blank_is_a_case = True

    def __init__(self, source: Source, is_header: HeaderTest | None) -> None:
        super().__init__(source)
        with reading_as(source, self.layout, _FIX):
            arrays = self._open()
        # Beside the cases there may be other arrays, such as the names of the classes.
        by_length: dict[int, list[str]] = {}
        for name, array in arrays.items():
            if array.kind.hasobject:
                self.note += f" {quoted(name)} holds Python objects, which are never loaded."
            elif len(array.shape) in (1, 2):
                by_length.setdefault(array.shape[0], []).append(name)
        tables = [by_length[length] for length in sorted(by_length, reverse=True)]
        fitting = [names for names in tables if is_header is None or is_header(names)]
        if not (fitting or len(tables) == 1):
            shapes = listed(f"{name} {array.shape}" for name, array in arrays.items()) or "no array"
            raise FaultCode.UNREADABLE_FILE.error(
                f"{self.name} holds {shapes}. Name arrays of one length, with a row for each case.{self.note}"
            )
        self.columns = (fitting or tables)[0]

    def _open(self) -> dict[str, _StoredArray]:
        archive = open_archive(self.source, open_seekable(self.source))
        members = (each for each in archive.infolist() if each.filename.endswith(".npy"))
        return {each.filename[:-4]: _StoredArray(archive.open(each), each.file_size) for each in members}

    def read(self, columns: Mapping[int, bool]) -> Iterator[dict[int, Any]]:
        with reading_as(self.source, self.layout, _FIX):
            arrays = self._open()
            streams = [arrays[self.columns[column]].batches(BATCH_ROWS) for column in columns]
            for batches in zip(*streams, strict=True):
                yield dict(zip(columns, map(_as_column, batches), strict=True))
        self.share_read = 1.0


def _as_column(batch: Array) -> Any:
    cells = _as_arrow(batch.ravel("C"))
    return cells if batch.shape[1] == 1 else pa.FixedSizeListArray.from_arrays(cells, batch.shape[1])

"""Formats whose columns have types: Parquet, NumPy arrays and DataFrames."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cmreport.config.values import DATAFRAME
from cmreport.errors import InputError, quoted
from cmreport.inputs.readers.base import BATCH_ROWS, Reader, numbered


@contextmanager
def _reading(
    name: str, kind: str, fix: str = "If it is damaged or cut short, export it again."
) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # Each library has its own many ways to reject a damaged file.
        raise InputError(f"{name} cannot be read as {kind}: {quoted(error, 200)}. {fix}") from error


class ParquetReader(Reader):
    layout = "Parquet"
    has_lists = True
    is_typed = True

    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name
        with _reading(name, "Parquet"), self._open() as file:
            self._names = [name for field in file.schema_arrow for name in _leaves(field)]
        self.columns = [name.strip() for name in self._names]

    def _open(self) -> Any:
        import pyarrow.parquet

        return pyarrow.parquet.ParquetFile(self.path, pre_buffer=False, buffer_size=2**20)

    def read(self, columns: Mapping[int, bool]) -> Iterator[dict[int, Any]]:
        rows = 0
        with _reading(self.name, "Parquet"), self._open() as file:
            for batch in file.iter_batches(BATCH_ROWS, columns=[self._names[column] for column in columns]):
                table = pa.Table.from_batches([batch])
                while any(pa.types.is_struct(field.type) for field in table.schema):
                    table = table.flatten()
                rows += batch.num_rows
                self.share_read = rows / file.metadata.num_rows
                arrays = {column: table[self._names[column]].chunk(0) for column in columns}
                for array in arrays.values():
                    array.validate(full=True)  # Damage can leave text that is not UTF-8.
                yield arrays


def _leaves(field: Any) -> list[str]:
    if pa.types.is_struct(field.type):
        return [name for child in field.flatten() for name in _leaves(child)]
    return [field.name]


class ArrayReader(Reader):
    """A `.npy` file. Pickled objects could run code, and are never loaded."""

    is_typed = True
    blank_is_a_case = True

    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name
        array = self._load()
        if array.ndim not in (1, 2) or not array.size:
            raise InputError(
                f"{name} has the shape {array.shape}. Save a row for each case, in one or two dimensions."
            )
        self.layout = f"a NumPy array of shape {array.shape}"
        self.has_header = array.dtype.names is not None
        self.columns = list(array.dtype.names or numbered(1 if array.ndim == 1 else array.shape[1]))

    def _load(self) -> Any:
        with _reading(
            self.name, "a NumPy array", "Save numbers or text with numpy.save, and not Python objects."
        ):
            return np.lib.format.open_memmap(self.path, mode="r")

    def read(self, columns: Mapping[int, bool]) -> Iterator[dict[int, Any]]:
        array = self._load()
        for start in range(0, len(array), BATCH_ROWS):
            rows = array[start : start + BATCH_ROWS]
            self.share_read = start / len(array)
            with _reading(self.name, "a NumPy array"):
                arrays = {column: self._column(rows, column) for column in columns}
            yield arrays

    def _column(self, rows: Any, column: int) -> Any:
        values = rows[self.columns[column]] if self.has_header else rows.reshape(len(rows), -1)[:, column]
        kind = np.float32 if values.dtype == np.float16 else values.dtype.newbyteorder("=")
        return pa.array(np.ascontiguousarray(values, kind))


class FrameReader(Reader):
    layout = "a DataFrame"
    has_lists = True
    is_typed = True

    def __init__(self, frame: Any) -> None:
        self.name = DATAFRAME
        named_levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
        self._frame = frame.reset_index(named_levels) if named_levels else frame
        self.columns = [str(name).strip() for name in self._frame.columns]
        self._index = frame.index

    def read(self, columns: Mapping[int, bool]) -> Iterator[dict[int, Any]]:
        self.share_read = 1.0
        yield {column: _from_series(self._frame.iloc[:, column]) for column in columns}

    def places(self, records: Any, column: int) -> list[str]:
        return [f"index {quoted(self._index[record])}" for record in records]

    def rows_of_text(self) -> list[list[str]]:
        """With the index as the first column, as `pandas.crosstab` gives a matrix."""
        header, *rows = super().rows_of_text()
        if len(self.columns) > len(rows) or self._index.name is not None:
            return [header, *rows]
        return [["", *header], *([str(label), *row] for label, row in zip(self._index, rows, strict=True))]

    def digest(self) -> str:
        from pandas.util import hash_pandas_object

        digest = sha256(repr(self.columns).encode())
        for _, column in self._frame.items():
            hashes = hash_pandas_object(column.astype(str) if column.dtype == object else column, index=False)
            digest.update(hashes.to_numpy().tobytes())
        return digest.hexdigest()


def _from_series(series: Any) -> Any:
    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # Mixed types, such as 1 beside "cat".
        array = pa.array(series.astype(object).map(str, na_action="ignore"), pa.string(), from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array

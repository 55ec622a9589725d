"""Tables with Arrow's types: Parquet, and Feather or Arrow files."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from cmreport.errors import FaultCode
from cmreport.inputs.formats.base import BATCH_ROWS, Reader
from cmreport.inputs.formats.streams import open_seekable, reading_as
from cmreport.inputs.sources.base import Source


class _ArrowReader(Reader):
    """Reads a table with Arrow's types. The fields of a record are columns, named `record.field`."""

    has_lists = True
    is_typed = True

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        with reading_as(source, self.layout):
            schema = self._schema()
            self._has_pandas_types = "pandas." in schema.to_string(show_schema_metadata=False)
            self._register_types()
            schema = self._schema() if self._has_pandas_types else schema
            self._names = [name for field in schema for name in _flat_names(field)]
        self.columns = [name.strip() for name in self._names]

    @abstractmethod
    def _schema(self) -> Any: ...

    @abstractmethod
    def _tables(self, columns: list[int]) -> Iterator[list[Any]]:
        """These columns, in batches."""

    def _register_types(self) -> None:
        """Arrow takes a pandas period for a plain number until pandas has converted one, so convert one."""
        if self._has_pandas_types:
            import pandas as pd

            pa.array(pd.period_range("2000", periods=1))

    def read(self, columns: Mapping[int, bool]) -> Iterator[dict[int, Any]]:
        self._register_types()
        with reading_as(self.source, self.layout):
            for arrays in self._tables(list(columns)):
                for array in arrays:
                    array.validate(full=True)  # Damage can leave text that is not UTF-8.
                yield dict(zip(columns, arrays, strict=True))


def _flat_names(field: Any) -> list[str]:
    if pa.types.is_struct(field.type):
        return [name for child in field.flatten() for name in _flat_names(child)]
    return [field.name]


def _flattened(batch: Any) -> Any:
    table = pa.table(batch)
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table.validate(full=True)
        table = table.flatten()
    return table


class ParquetReader(_ArrowReader):
    layout = "Parquet"

    def _open(self, columns: int = 1) -> Any:
        import pyarrow.parquet

        return pyarrow.parquet.ParquetFile(
            open_seekable(self.source),
            pre_buffer=False,
            buffer_size=min(2**20, max(2**24 // columns, 2**12)),
            page_checksum_verification=True,
        )

    def _schema(self) -> Any:
        with self._open() as file:
            if self.source.may_be_empty and not file.metadata.num_rows:  # It may lack the columns too.
                raise FaultCode.EMPTY_SOURCE.error(f"{self.name} has no rows. Check the job that writes it.")
            return file.schema_arrow

    def _tables(self, columns: list[int]) -> Iterator[list[Any]]:
        rows, names = 0, [self._names[column] for column in columns]
        with self._open(len(columns)) as file:
            for batch in file.iter_batches(_batch_rows(file.metadata, len(columns)), columns=names):
                table, rows = _flattened(batch), rows + batch.num_rows
                self.share_read = rows / file.metadata.num_rows
                yield [table[name] for name in names]


def _batch_rows(metadata: Any, columns: int) -> int:
    """The rows in a batch: fewer where they are wide or long, so that it takes tens of megabytes."""
    size = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    row_bytes = max(size // max(metadata.num_rows, 1), 8 * columns)
    return min(max(2**26 // row_bytes, 2**12), BATCH_ROWS)


class FeatherReader(_ArrowReader):
    """Feather of either version, and Arrow's files and streams."""

    layout = "Feather"

    def _open(self) -> tuple[Any, Iterator[Any]]:
        file = open_seekable(self.source)
        mark = file.read(6)
        file.seek(0)
        if mark.startswith(b"FEA1"):
            from pyarrow.feather import read_table

            table = read_table(file)
            return table.schema, iter([table])
        if mark == b"ARROW1":
            reader = pa.ipc.open_file(file)
            return reader.schema, map(reader.get_batch, range(reader.num_record_batches))
        stream = pa.ipc.open_stream(file)
        return stream.schema, iter(stream)

    def _schema(self) -> Any:
        return self._open()[0]

    def _tables(self, columns: list[int]) -> Iterator[list[Any]]:
        for table in map(_flattened, self._open()[1]):
            yield [table.column(column) for column in columns]
        self.share_read = 1.0

"""A pandas DataFrame, given from Python in place of a file."""

from collections.abc import Iterator, Mapping
from hashlib import sha256
from typing import Any

import pyarrow as pa

from cmreport.config.document import FRAME_NAME
from cmreport.config.values import DATAFRAME
from cmreport.errors import quoted
from cmreport.inputs.formats.base import Reader
from cmreport.inputs.sources.base import Source


class GivenFrame(Source):
    def __init__(self, frame: Any) -> None:
        named_levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
        self.frame = frame.reset_index(named_levels) if named_levels else frame
        self.given, self.identity = frame, id(frame)
        self.name = frame.attrs.get(FRAME_NAME, DATAFRAME)

    def own_reader(self) -> Reader:
        return FrameReader(self)

    def digest(self) -> str:
        from pandas import Series
        from pandas.util import hash_pandas_object

        digest = sha256(repr(self.own_reader().columns).encode())
        for _, column in self.frame.items():
            try:
                hashes = hash_pandas_object(
                    column.astype(str) if column.dtype == object else column, index=False
                )
            except (TypeError, ValueError, NotImplementedError):  # pandas cannot hash every type.
                hashes = hash_pandas_object(Series(map(repr, column), dtype=object), index=False)
            digest.update(hashes.to_numpy().tobytes())
        return digest.hexdigest()


class FrameReader(Reader):
    layout = "a DataFrame"
    has_lists = True
    is_typed = True

    def __init__(self, source: GivenFrame) -> None:
        super().__init__(source)
        self._frame, self._given, self._index = source.frame, source.given, source.given.index
        self.columns = [str(name).strip() for name in self._frame.columns]

    def read(self, columns: Mapping[int, bool]) -> Iterator[dict[int, Any]]:
        self.share_read = 1.0
        yield {column: _from_series(self._frame.iloc[:, column]) for column in columns}

    def places(self, records: Any, column: int) -> list[str]:
        return [f"index {quoted(self._index[record])}" for record in records]

    def rows_of_text(self, with_header: bool = True) -> list[list[str]]:
        """With the index as the first column, as `pandas.crosstab` gives a matrix."""
        if not with_header:
            return self._given.to_numpy().tolist()
        header, *rows = super().rows_of_text()
        if len(self.columns) > len(rows) or self._index.name is not None:
            return [header, *rows]
        return [["", *header], *([str(label), *row] for label, row in zip(self._index, rows, strict=True))]


def _from_series(series: Any) -> Any:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, ValueError):  # Mixed types, such as 1 beside "cat".
        return pa.array(
            series.astype(object).map(str, na_action="ignore"), pa.large_string(), from_pandas=True
        )

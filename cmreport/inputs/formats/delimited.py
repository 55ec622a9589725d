"""Delimited text, whose rows Arrow parses. `text_head.py` finds the header, and `text_rows.py` the faults.

Arrow is never given a Python callback or file. It frees them on a thread of its own, which aborts the process
if Python is already exiting. So text that it cannot take as it stands is first copied, as tidy UTF-8.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from tempfile import NamedTemporaryFile
from typing import Any

import pyarrow as pa
import pyarrow.csv

from cmreport.inputs.cells import as_dictionary, bytes_of
from cmreport.inputs.formats.streams import arrow_stream, check_expansion
from cmreport.inputs.formats.text_head import BLOCK_BYTES, LONGEST_FIELD
from cmreport.inputs.formats.text_rows import TextRows


class DelimitedReader(TextRows):
    block_bytes = BLOCK_BYTES

    def read(self, columns: Mapping[int, bool]) -> Iterator[dict[int, Any]]:
        rows = 0
        if self.spans_lines_early:  # Rows that a quote swallowed would first show as some other fault.
            self.check_quotes()
        for batch in self._batches(columns):
            rows += batch.num_rows
            arrays = zip(columns.items(), batch.columns, strict=True)
            yield {
                column: as_dictionary(array) if is_coded else array for (column, is_coded), array in arrays
            }
        self.check_none_swallowed(rows)

    def _batches(self, columns: Mapping[int, bool]) -> Iterator[Any]:
        """From the source itself for as long as Arrow can parse it, and from there on from a tidy copy."""
        done, file = 0, self.source.open()
        stream = arrow_stream(self.source, file)
        is_tidy = not (self.pads_quotes or self.is_padded or self.counts_empty_lines)
        if stream is not None and is_tidy and self.encoding in ("utf-8", "utf-8-sig"):
            with suppress(pa.ArrowInvalid, OSError):  # The copy either gets past the fault or explains it.
                for number, batch in enumerate(
                    self._parse(stream, columns, self.block_bytes, self.lines_above)
                ):
                    _check_utf8(batch)
                    if stream is not file:
                        check_expansion(self.source, number * self.block_bytes)
                    self.share_read = min(file.tell(), (number + 1) * self.block_bytes) / file.size()
                    done += batch.num_rows
                    yield batch
                return
        with NamedTemporaryFile("w", encoding="utf-8", newline="") as copy:
            self.write_tidy(copy)
            copy.flush()
            try:
                for batch in self._parse(pa.OSFile(copy.name), columns, LONGEST_FIELD) if copy.tell() else ():
                    if done < batch.num_rows:
                        yield batch.slice(done)
                    done = max(done - batch.num_rows, 0)
            except pa.ArrowInvalid as error:
                raise self.malformed(error) from error

    def _parse(self, stream: Any, columns: Mapping[int, bool], block_bytes: int, skipped: int = 0) -> Any:
        names = [str(column) for column in range(len(self.columns))]
        reading = pyarrow.csv.ReadOptions(
            use_threads=False, block_size=block_bytes, skip_rows=skipped, column_names=names
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.separator,
            quote_char=False if self.quoting == "none" else '"',
            newlines_in_values=True,
            ignore_empty_lines=len(names) > 1,
        )
        types = dict.fromkeys(map(str, columns), pa.string())
        converting = pyarrow.csv.ConvertOptions(
            check_utf8=False, column_types=types, include_columns=list(types)
        )
        return pyarrow.csv.open_csv(stream, reading, parsing, converting)


def _check_utf8(batch: Any) -> None:
    """Raises ArrowInvalid. Arrow's parser would check each cell, even in a column that is all ASCII."""
    for column in batch.columns:
        if bytes_of(column).max(initial=0) > 127:
            column.validate(full=True)

"""Delimited text, whose rows Arrow parses. `text_head.py` finds the header, and `text_rows.py` the faults.

Arrow is never given a Python callback or file. It frees them on a thread of its own, which aborts the process
if Python is already exiting. So text that it cannot take as it stands is first copied, as tidy UTF-8.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from tempfile import NamedTemporaryFile
from typing import Any

import pyarrow as pa
import pyarrow.csv

from cmreport.config.sources import SourceKeys
from cmreport.errors import quoted
from cmreport.inputs.cells import shows_decimal_comma
from cmreport.inputs.formats.base import Reader
from cmreport.inputs.formats.headers import HeaderTest
from cmreport.inputs.formats.streams import (
    arrow_stream,
    check_expansion,
)
from cmreport.inputs.formats.text_head import (
    BLOCK_BYTES,
    LONGEST_FIELD,
    find_header,
    is_lined_up,
    parse_records,
    read_head,
    unpadded,
    without_header,
)
from cmreport.inputs.formats.text_rows import TextRows
from cmreport.inputs.sources.base import Source


class DelimitedReader(Reader):
    block_bytes = BLOCK_BYTES

    def __init__(self, source: Source, keys: SourceKeys, is_header: HeaderTest | None) -> None:
        super().__init__(source)
        lines = read_head(source, keys.encoding)
        is_padded = keys.delimiter == " " and is_lined_up(lines)
        lines = list(map(unpadded, lines)) if is_padded else lines
        head = find_header(lines, keys, is_header) if keys.header else without_header(lines, keys, source)
        self.has_header, self.separator, self.columns = keys.header, head.separator, head.columns
        separated = "one column" if len(self.columns) == 1 else f"separated by {quoted(self.separator)}"
        header_line = f"header on line {head.last_line}" if keys.header else "no header"
        self.layout = f"{keys.encoding} text, {separated}, {header_line}"
        records = list(parse_records(lines, self.separator, keys.quoting))
        pads_quotes = self.separator != " " and keys.quoting != "none" and _pads_quotes(lines, self.separator)
        self._rows = TextRows(source, keys.encoding, keys.quoting, head, pads_quotes, is_padded)
        self._spans_lines_early = any(each.last_line > each.first_line > head.last_line for each in records)
        self.has_decimal_commas = any(
            shows_decimal_comma(field) for record in records for field in record.fields if "," in field
        )

    def read(self, columns: Mapping[int, bool]) -> Iterator[dict[int, Any]]:
        rows = 0
        if self._spans_lines_early:  # Rows that a quote swallowed would first show as some other fault.
            self._rows.check_quotes()
        for batch in self._batches(columns):
            rows += batch.num_rows
            yield {column: batch[str(column)] for column in columns}
        self._rows.check_none_swallowed(rows)

    def count_empty_lines(self) -> None:
        self._rows.counts_empty_lines = True

    def places(self, records: Sequence[int], column: int) -> list[str]:
        wanted, scanned = set(records), islice(self._rows.records(), max(records) + 1)
        return [f"line {record.first_line}" for number, record in enumerate(scanned) if number in wanted]

    def _batches(self, columns: Mapping[int, bool]) -> Iterator[Any]:
        """From the source itself for as long as Arrow can parse it, and from there on from a tidy copy."""
        done, file = 0, self.source.open()
        stream = arrow_stream(self.source, file)
        if (
            stream is not None
            and self._rows.encoding in ("utf-8", "utf-8-sig")
            and not (self._rows.pads_quotes or self._rows.is_padded or self._rows.counts_empty_lines)
        ):
            with suppress(pa.ArrowInvalid, OSError):  # The copy either gets past the fault or explains it.
                batches = self._parse(stream, columns, self.block_bytes, self._rows.head.last_line)
                for number, batch in enumerate(batches, 1):
                    if stream is not file:
                        check_expansion(self.source, (number - 1) * self.block_bytes)
                    self.share_read = min(file.tell(), number * self.block_bytes) / file.size()
                    done += batch.num_rows
                    yield batch
                return
        with NamedTemporaryFile("w", encoding="utf-8", newline="") as copy:
            self._rows.write_tidy(copy)
            copy.flush()
            try:
                for batch in (
                    self._parse(pa.OSFile(copy.name), columns, LONGEST_FIELD, 0) if copy.tell() else ()
                ):
                    if done < batch.num_rows:
                        yield batch.slice(done)
                    done = max(done - batch.num_rows, 0)
            except pa.ArrowInvalid as error:
                raise self._rows.malformed(error) from error

    def _parse(self, stream: Any, columns: Mapping[int, bool], block_bytes: int, skipped_lines: int) -> Any:
        coded = pa.dictionary(pa.int32(), pa.string())
        types = {str(column): coded if is_coded else pa.string() for column, is_coded in columns.items()}
        names = [str(column) for column in range(len(self.columns))]
        reading = pyarrow.csv.ReadOptions(
            use_threads=False, block_size=block_bytes, skip_rows=skipped_lines, column_names=names
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.separator,
            quote_char=False if self._rows.quoting == "none" else '"',
            newlines_in_values=True,
            ignore_empty_lines=len(names) > 1,
        )
        converting = pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types))
        return pyarrow.csv.open_csv(stream, reading, parsing, converting)


def _pads_quotes(lines: list[str], separator: str) -> bool:
    """Whether a quote opens after spaces, as in `a, "b"`. Arrow would take it for part of the value."""
    between = re.escape(separator)
    return any(map(re.compile(f'{between} +"(?!"[^\\s{between}])').search, lines))

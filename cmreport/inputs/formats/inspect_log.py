"""Inspect's `.eval`: a zip archive with a JSON file for each sample, compressed by Deflate or Zstandard."""

import struct
import zipfile
import zlib
from typing import Any

import pyarrow as pa

from cmreport.inputs.formats.json_records import JsonReader, parse_json
from cmreport.inputs.formats.streams import reading_as
from cmreport.inputs.formats.tool_logs import check_inspect_header, mark_inspect_samples
from cmreport.inputs.sources.base import Source

_ZSTANDARD = 93
_TRANSCRIPT = ("messages", "events", "attachments", "store")
"""Most of a sample's size, and no part of its result."""


class InspectReader(JsonReader):
    def _load_records(self, key: str | None) -> list[Any]:
        with (
            reading_as(self.source, "an Inspect log"),
            self.source.open() as file,
            zipfile.ZipFile(file) as log,
        ):
            # A sample that was tried again is in the archive twice, and the later one counts.
            members = {each.filename: each for each in log.infolist()}
            stored = members.get("header.json")
            header = parse_json(_content(file, log, stored)) if stored else {"status": "started"}
            self.caveat = check_inspect_header(self.name, header)
            samples = []
            for name, member in members.items():
                if name.startswith("samples/") and name.endswith(".json"):
                    sample = parse_json(_content(file, log, member))
                    samples.append({key: value for key, value in sample.items() if key not in _TRANSCRIPT})
            self.mixed_rows = mark_inspect_samples(samples, header)
            # They are stored in the order in which they finished.
            return sorted(samples, key=lambda each: (int(each["epoch"]), each["id"].zfill(20)))


def is_inspect_log(source: Source) -> bool:
    """Other tools give the extension `.eval` to plain text."""
    with source.open() as file:
        return file.read(4) == b"PK\x03\x04"


def _content(file: Any, log: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.compress_type != _ZSTANDARD:
        return log.read(member)
    # zipfile reads Zstandard only from Python 3.14. The data follows a header of 30 bytes and two fields.
    fields = struct.unpack("<HH", file.read_at(4, member.header_offset + 26))
    packed = file.read_at(member.compress_size, member.header_offset + 30 + sum(fields))
    content = pa.CompressedInputStream(pa.BufferReader(packed), "zstd").read(member.file_size)
    if zlib.crc32(content) != member.CRC:
        raise zipfile.BadZipFile(f"{member.filename} has the wrong checksum")
    return content

"""A source's bytes, decompressed or as text, and what to say when they cannot be read."""

import io
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath
from typing import IO, Any
from zipfile import ZipFile, ZipInfo

import pyarrow as pa

from cmreport.errors import CmreportError, FaultCode, listed, printable, quoted
from cmreport.inputs.sources.base import Source

_ARROW_CODECS = {".gz": "gzip", ".gzip": "gzip", ".bz2": "bz2", ".zst": "zstd", ".zstd": "zstd"}
COMPRESSED = (*_ARROW_CODECS, ".xz", ".zip")
MOST_BYTES, MOST_TIMES = 10**9, 200
"""A compressed source is refused if it expands both to over so many bytes and to over so many times its size.
"""


def _suffix(source: Source) -> str:
    return PurePosixPath(source.name.lower()).suffix


def extension(source: Source) -> str:
    """The extension of the format: `.csv` for `m.csv.gz`, and that of the file inside a `.zip`."""
    if _suffix(source) not in COMPRESSED:
        return _suffix(source)
    inner = _only_member(source)[1].filename if _suffix(source) == ".zip" else ""
    return PurePosixPath(inner.lower()).suffix or PurePosixPath(source.name.lower()).with_suffix("").suffix


def has_extension(source: Source, *wanted: str) -> bool:
    """Whether one of these is the format's own, or stands earlier in the name, as in `m.csv.1`."""
    return not {extension(source), *PurePosixPath(source.name.lower()).suffixes}.isdisjoint(wanted)


@contextmanager
def reading_as(
    source: Source, kind: str, fix: str = "If it is damaged or cut short, export it again."
) -> Iterator[None]:
    """Turn a library's error into one that says that the source is not readable as `kind`."""
    try:
        yield
    except (MemoryError, CmreportError):
        raise
    except Exception as error:  # Each library has its own many ways to reject a damaged file.
        source.check_unchanged()
        raise FaultCode.UNREADABLE_FILE.error(
            f"{printable(source.name)} cannot be read as {kind}: {quoted(error, 200)}. {fix}"
        ) from error


def check_expansion(source: Source, size: int) -> None:
    if size > MOST_BYTES and size > MOST_TIMES * source.size:
        raise FaultCode.OVER_LIMIT.error(
            f"{printable(source.name)} expands to over {MOST_BYTES / 1e9:g} GB and over {MOST_TIMES} "
            "times its size, which is the limit. If it is sound, decompress it first, or save it as Parquet."
        )


def open_archive(source: Source, file: Any) -> ZipFile:
    """A zip file, such as a workbook. Python reads no more of a member than its stated size."""
    archive = ZipFile(file)
    check_expansion(source, sum(each.file_size for each in archive.infolist()))
    return archive


def _only_member(source: Source) -> tuple[ZipFile, ZipInfo]:
    with reading_as(source, "a zip archive"):
        archive = open_archive(source, source.open())
    members = [
        each
        for each in archive.infolist()
        if not (each.is_dir() or each.filename.startswith("__MACOSX/") or each.filename.endswith(".DS_Store"))
    ]
    if len(members) != 1:
        held = listed(each.filename for each in members) or "no file"
        raise FaultCode.AMBIGUOUS_LAYOUT.error(
            f"{printable(source.name)} holds {held}. Unpack it, or zip one file alone."
        )
    return archive, members[0]


def arrow_stream(source: Source, file: Any) -> Any:
    """The decompressed bytes, as a stream that needs no Python. None if Arrow lacks the codec."""
    if _suffix(source) in _ARROW_CODECS:
        return pa.CompressedInputStream(file, _ARROW_CODECS[_suffix(source)])
    return None if _suffix(source) in COMPRESSED else file


class _Limited(io.RawIOBase):
    """A decompressing stream that stops at the limit on expansion."""

    def __init__(self, source: Source, stream: Any) -> None:
        self._source, self._stream, self._size = source, stream, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._stream.readinto(buffer)
        self._size += size
        check_expansion(self._source, self._size)
        return size


class _XzStreams(io.RawIOBase):
    """Every stream of an .xz file. `lzma.open` stops without a word at padding, or at a damaged stream."""

    def __init__(self, file: Any) -> None:
        from lzma import LZMADecompressor

        self._file, self._new_stream, self._stream = file, LZMADecompressor, LZMADecompressor()

    def readinto(self, buffer: Any) -> int:
        content = b""
        while not content:
            packed = b""
            if self._stream.eof:
                packed = self._stream.unused_data
                while not (packed := packed.lstrip(b"\0")):
                    if not (packed := self._file.read(io.DEFAULT_BUFFER_SIZE)):
                        return 0
                self._stream = self._new_stream()
            elif self._stream.needs_input and not (packed := self._file.read(io.DEFAULT_BUFFER_SIZE)):
                raise EOFError("the file ends inside a compressed stream")
            content = self._stream.decompress(packed, len(buffer))
        buffer[: len(content)] = content
        return len(content)


def open_bytes(source: Source) -> IO[bytes]:
    if _suffix(source) == ".zip":
        archive, member = _only_member(source)
        return archive.open(member)
    if _suffix(source) in COMPRESSED:
        return io.BufferedReader(_Limited(source, _expanded(source, source.open())))
    return source.open()


def _expanded(source: Source, file: Any) -> Any:
    return _XzStreams(file) if _suffix(source) == ".xz" else arrow_stream(source, file)


def refuse_early_expansion(source: Source) -> None:
    """Refuse a file that expands too far before it is parsed, which would take far longer.

    It decompresses only for as long as the ratio so far is suspect.
    """
    if _suffix(source) not in (*_ARROW_CODECS, ".xz"):
        return
    file, size = source.open(), 0
    try:
        stream = _expanded(source, file)
        while (block := len(stream.read(2**22))) and (size := size + block) > MOST_TIMES / 10 * file.tell():
            check_expansion(source, size)
    except CmreportError:
        raise
    except Exception:  # If the file is damaged, its reader will say so.
        return


def open_seekable(source: Source) -> Any:
    """The decompressed bytes, for formats that are not read from start to end."""
    file = source.open()
    # pandas suggests the name `.parquet.gzip` for plain Parquet, which starts with PAR1.
    if _suffix(source) not in COMPRESSED or file.read_at(4, 0) == b"PAR1":
        file.seek(0)
        return file
    content = pa.BufferOutputStream()
    with reading_as(source, "a compressed file"):
        shutil.copyfileobj(open_bytes(source), content, 2**22)
    return pa.BufferReader(content.getvalue())


def _text(source: Source, encoding: str, errors: str) -> IO[str]:
    return io.TextIOWrapper(
        open_bytes(source), "utf-8-sig" if encoding == "utf-8" else encoding, errors, newline=""
    )


@contextmanager
def open_text(source: Source, encoding: str) -> Iterator[IO[str]]:
    with reading_as(source, "text"):
        try:
            with _text(source, encoding, "strict") as file:
                yield file
        except UnicodeError as error:
            line = ""
            with suppress(UnicodeError, OSError), _text(source, encoding, "replace") as file:
                line = next(
                    (f", line {number}" for number, text in enumerate(file, 1) if "\ufffd" in text), ""
                )
            raise FaultCode.UNREADABLE_FILE.error(
                f"{printable(source.name)}{line}: this is not {encoding} text. "
                "Set `encoding` to the file's own, such as cp1252 or utf-16, or save it as UTF-8. "
                "If it is no text file, give it the extension of its format."
            ) from error

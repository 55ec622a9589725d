"""Opening a text file, gzipped or not, and saying what is wrong when that fails."""

import csv
import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from cmreport.errors import InputError


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() in (".gz", ".gzip")


def _open(path: Path, encoding: str, errors: str) -> IO[str]:
    opener: Any = gzip.open if is_gzipped(path) else open
    return opener(
        path, "rt", encoding="utf-8-sig" if encoding == "utf-8" else encoding, errors=errors, newline=""
    )


@contextmanager
def open_text(path: Path, name: str, encoding: str) -> Iterator[IO[str]]:
    try:
        with _open(path, encoding, "strict") as file:
            yield file
    except UnicodeError as error:
        raise InputError(
            f"{name}{_undecodable_line(path, encoding)}: this is not {encoding} text. "
            "Set `encoding` to the file's own, such as cp1252 or utf-16, or save it as UTF-8. "
            "If it is no text file, give it the extension of its format."
        ) from error
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        raise InputError(
            f"{name} cannot be read: {error}. If it is damaged or cut short, export it again."
        ) from error


def _undecodable_line(path: Path, encoding: str) -> str:
    try:
        with _open(path, encoding, "replace") as file:
            return next((f", line {number}" for number, line in enumerate(file, 1) if "\ufffd" in line), "")
    except (UnicodeError, OSError, EOFError, zlib.error):
        return ""

"""`file: "-"`."""

import shutil
from functools import cache
from pathlib import Path
from typing import Any

from cmreport.errors import FaultCode
from cmreport.inputs.sources.remote.copies import CopiedSource

_EXTENSIONS = {b"PAR1": ".parquet", b"{": ".json", b"[": ".json"}


class StandardInput(CopiedSource):
    identity = "-"

    def __init__(self, stream: Any) -> None:
        if stream is None or stream.isatty():
            raise FaultCode.NO_SUCH_FILE.error(
                '`file: "-"` reads standard input, and nothing is piped in. Pipe the file in.'
            )
        self._stream, self._start = stream.buffer, stream.buffer.read(4)
        # There is no file name to give the format.
        kinds = (kind for start, kind in _EXTENSIONS.items() if self._start.startswith(start))
        self.name = "<stdin>" + next(kinds, "")

    def fetch(self, folder: Path) -> Path:
        with (folder / "copy").open("wb") as file:
            file.write(self._start)
            shutil.copyfileobj(self._stream, file)
        return folder / "copy"


@cache
def piped_in(stream: Any) -> StandardInput:
    """The same source each time, since a pipe can be read only once."""
    return StandardInput(stream)

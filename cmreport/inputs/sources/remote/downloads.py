"""What files on web servers and on stores share: their errors, and gzip as a `Content-Encoding`."""

import gzip
import shutil
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cmreport.config.addresses import Address
from cmreport.errors import CmreportError, FaultCode, printable
from cmreport.inputs.formats.streams import check_expansion
from cmreport.inputs.sources.base import LocalFile
from cmreport.inputs.sources.remote.copies import CopiedSource, unfinished

_GZIP = b"\x1f\x8b"


class Download(CopiedSource):
    def __init__(self, address: Address, timeout: float) -> None:
        self.name, self.identity, self.address, self.timeout = address.shown, address, address, timeout

    @abstractmethod
    def download(self, copy: Path) -> None:
        """Write all that the server sends, or raise."""

    def fetch(self, folder: Path) -> Path:
        with explained(self.address):
            self.download(folder / "sent")
            return _packed_as_named(LocalFile(folder / "sent", self.name), folder / "copy")


def _packed_as_named(sent: LocalFile, copy: Path) -> Path:
    """The file, in gzip only if its name says so.

    `Content-Encoding: gzip` may mean the gzip of a `.gz` file or one added on the way, and a store's library
    may already have removed it.
    """
    is_named = sent.name.lower().endswith((".gz", ".gzip"))
    with sent.path.open("rb") as file:
        start = file.read(4)
        file.seek(0)
        if start.startswith(_GZIP):
            with gzip.open(file) as content:
                if is_named and not content.peek(2).startswith(_GZIP):
                    return sent.path
                with copy.open("wb") as unpacked:
                    while block := content.read(2**22):
                        unpacked.write(block)
                        check_expansion(sent, unpacked.tell())
        elif is_named and start != b"PAR1":  # pandas suggests the name `.parquet.gzip` for plain Parquet.
            with gzip.GzipFile(copy, "wb", compresslevel=0, mtime=0) as packed:
                shutil.copyfileobj(file, packed)
        else:
            return sent.path
    return copy


@contextmanager
def explained(address: Address) -> Iterator[None]:
    name = printable(address.shown)
    try:
        yield
    except (CmreportError, MemoryError):
        raise
    except Exception as error:  # Each store has its own errors. None is chained, as it may hold a token.
        if isinstance(error, FileNotFoundError) or getattr(error, "status", None) == 404:
            raise FaultCode.NO_SUCH_FILE.at(name, "there is no such file. Check the address.") from None
        if is_refusal(error):
            raise FaultCode.REFUSED_SOURCE.at(
                name, "access is refused. Check the login, or renew the token."
            ) from None
        raise unfinished(address.shown, address.scrubbed(error) or type(error).__name__) from None


def is_refusal(error: Exception) -> bool:
    """Each library has its own name for the status, and gcsfs gives a 403 only in words."""
    status = next(
        (getattr(error, name) for name in ("status", "status_code", "code") if hasattr(error, name)), 0
    )
    return isinstance(error, PermissionError) or status in (401, 403) or str(error).startswith("Forbidden")

"""Files at an address, through fsspec. Each store's library finds its own login, as in AWS_ACCESS_KEY_ID."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cmreport.config.addresses import Address, make_address
from cmreport.errors import CmreportError, FaultCode, printable
from cmreport.inputs.sources.paths import PathPattern
from cmreport.inputs.sources.remote.copies import CopiedSource, import_optional, unfinished, while_answering
from cmreport.spelling import natural_key

_LIBRARIES = {"s3": "s3fs", "gs": "gcsfs", "az": "adlfs", "https": "aiohttp", "http": "aiohttp"}


class StoredFile(CopiedSource):
    def __init__(self, address: Address, timeout: float) -> None:
        self.name, self.identity, self._address, self._timeout = address.shown, address, address, timeout

    def fetch(self, folder: Path) -> Path:
        store, copy = _store_of(self._address), folder / "copy"
        with _explained(self._address):
            download = lambda: store.get_file(str(self._address), str(copy))  # noqa: E731
            while_answering(download, self.name, self._timeout, folder)
        if not copy.is_file():
            raise FaultCode.NO_SUCH_FILE.error(
                f"{printable(self.name)} is a folder. End it with / if it holds Parquet parts."
            )
        return copy


def stored_files(address: Address, timeout: float) -> list[StoredFile]:
    """The file, or those that a glob or a folder of Parquet parts means. A web server lists nothing."""
    pattern = PathPattern(address)
    if address.startswith("http") or not (pattern.is_glob or address.endswith("/")):
        return [StoredFile(address, timeout)]
    store, wanted = _store_of(address), pattern.glob + "**/*.parquet" * address.endswith("/")
    with _explained(address):
        found = while_answering(lambda: store.glob(wanted, detail=True), address.shown, timeout)
    scheme = address.partition("://")[0]
    paths = sorted((path for path, facts in found.items() if facts["type"] == "file"), key=natural_key)
    if not paths:
        raise FaultCode.NO_SUCH_FILE.error(f"no file matches {printable(address.shown)}. Check the pattern.")
    matches = [make_address(f"{scheme}://{path}", expand=False) for path in paths]
    for match in matches:
        match.shown, match.secrets = address.scrubbed(match), address.secrets
    return [StoredFile(match, timeout) for match in matches]


def _store_of(address: Address) -> Any:
    scheme = address.partition("://")[0].lower()
    if scheme not in _LIBRARIES:
        raise FaultCode.BAD_VALUE.error(
            f"{printable(address.shown)} is not an address that `file` takes: those start with "
            f"{', '.join(f'{each}://' for each in _LIBRARIES)} or runs:/. For a database, use `database`."
        )
    fsspec, library = (
        import_optional(each, "remote", address.shown) for each in ("fsspec", _LIBRARIES[scheme])
    )
    options: dict[str, Any] = {"use_listings_cache": False}
    if scheme.startswith("http"):
        # A signed address must be sent as it is written, and a large file may take over five minutes.
        session = {"trust_env": True, "timeout": library.ClientTimeout(total=None)}
        options |= {"encoded": "%" in address, "client_kwargs": session}
    with _explained(address):
        return fsspec.filesystem(scheme, skip_instance_cache=True, **options)


@contextmanager
def _explained(address: Address) -> Iterator[None]:
    name = printable(address.shown)
    try:
        yield
    except (CmreportError, MemoryError):
        raise
    except Exception as error:  # Each store has its own errors. None is chained, as it may hold a token.
        if isinstance(error, FileNotFoundError):
            raise FaultCode.NO_SUCH_FILE.at(name, "there is no such file. Check the address.") from None
        if isinstance(error, PermissionError) or getattr(error, "status", None) in (401, 403):
            raise FaultCode.REFUSED_SOURCE.at(
                name, "access is refused. Check the login, or renew the token."
            ) from None
        raise unfinished(address.shown, address.scrubbed(error) or type(error).__name__) from None

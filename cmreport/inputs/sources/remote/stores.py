"""Files on a store, through fsspec. Each store's library finds its own login, as in AWS_ACCESS_KEY_ID."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from posixpath import split
from typing import Any

from cmreport.config.addresses import Address
from cmreport.errors import FaultCode, printable
from cmreport.inputs.sources.listing import FileTree
from cmreport.inputs.sources.paths import PathPattern
from cmreport.inputs.sources.remote.copies import import_optional, unfinished, while_answering
from cmreport.inputs.sources.remote.downloads import Download, explained, is_refusal

_LIBRARIES = {"s3": "s3fs", "gs": "gcsfs", "az": "adlfs"}
_ONE_STREAM = {"s3": {"max_concurrency": 1}, "gs": {"concurrency": 1}, "az": {"max_concurrency": 1}}
"""In parallel, the libraries write only whole parts of many megabytes, which looks like a silent server."""
_VERSION_FACTS = ("size", "ETag", "etag", "generation")


class Store(FileTree):
    """The store of an address. Its paths have no scheme, as in `bucket/key`."""

    def __init__(self, address: Address, timeout: float) -> None:
        self._address, self._timeout = address, timeout
        self.scheme = address.partition("://")[0].lower()
        if self.scheme not in _LIBRARIES:
            raise FaultCode.BAD_VALUE.error(
                f"{printable(address.shown)} is not an address that `file` takes: those start with "
                f"{', '.join(f'{each}://' for each in _LIBRARIES)}, https://, http:// or runs:/. "
                "For a database, use `database`."
            )
        fsspec = import_optional("fsspec", "remote", address.shown)
        import_optional(_LIBRARIES[self.scheme], "remote", address.shown)
        with explained(address):
            self.client = fsspec.filesystem(self.scheme, skip_instance_cache=True, use_listings_cache=False)
            path: str = self.client._strip_protocol(str(address)).rstrip("/")
        self.path = f"{path}/" if address.endswith("/") else path
        self._listed: dict[str, dict[str, bool]] = {}
        self._searched: set[str] = set()

    def file(self, path: str) -> "StoredFile":
        address = self._address if path == self.path else self._address.of_match(f"{self.scheme}://{path}")
        return StoredFile(self, address, self._timeout)

    def shown(self, path: str) -> str:
        return self.file(path).name

    def will_search(self, folder: str) -> None:
        if self._searched.isdisjoint(_lineage(folder)):
            self._searched.add(folder)
            self._note(self._ask(lambda: self.client.find(folder, detail=True).values()) or [], folder)

    def entries(self, folder: str) -> Mapping[str, bool]:
        if folder not in self._listed and self._searched.isdisjoint(_lineage(folder)):
            self._note(self._ask(lambda: self.client.ls(folder, detail=True)) or [], folder)
        return self._listed.get(folder, {})

    def is_folder(self, path: str) -> bool | None:
        parent, name = split(path)
        if PathPattern(path.partition("/")[0]).is_glob:  # No bucket has such a name.
            return None
        if not name and not PathPattern(path).is_glob:
            return True
        # s3fs would take what follows a `?` for a version.
        if "?" in path or not self._listed.keys().isdisjoint(_lineage(parent)):
            return self.entries(parent).get(name)
        facts = self._ask(lambda: self.client.info(path), may_be_refused=True)
        return facts["type"] == "directory" if facts else None

    def _note(self, found: Iterable[dict[str, Any]], top: str) -> None:
        """A key that ends in `/` only marks a folder, and a folder may be known only by the keys in it."""
        self._listed.setdefault(top, {})
        for facts in found:
            is_folder = facts["type"] == "directory" or facts["name"].endswith("/")
            for path in takewhile(lambda each: len(each) > len(top), _lineage(facts["name"].strip("/"))):
                parent, name = split(path)
                names = self._listed.setdefault(parent, {})
                names[name], is_folder = is_folder or names.get(name, False), True

    def _ask(self, question: Callable[[], Any], may_be_refused: bool = False) -> Any:
        """None if there is no such path. A login may be limited to one prefix, and refused above it."""
        with explained(self._address):
            try:
                return while_answering(question, self._address.shown, self._timeout)
            except Exception as error:
                if isinstance(error, FileNotFoundError) or (may_be_refused and is_refusal(error)):
                    return None
                raise


def _lineage(path: str) -> Iterator[str]:
    """The path, and each folder above it up to the bucket."""
    while path.strip("/"):
        yield path
        path = split(path)[0]


class StoredFile(Download):
    def __init__(self, store: Store, address: Address, timeout: float) -> None:
        super().__init__(address, timeout)
        self._client, self._options = store.client, _ONE_STREAM[store.scheme]

    def download(self, copy: Path) -> None:
        while_answering(lambda: self._copy_one_version(copy), self.name, self.timeout, copy.parent)

    def _copy_one_version(self, copy: Path) -> None:
        """After a dropped connection, s3fs goes on with whatever is then at the address."""
        before = self._client.info(str(self.address))
        if before["type"] == "directory":
            raise FaultCode.NO_SUCH_FILE.error(
                f"{printable(self.name)} is a folder with no Parquet parts. Name a file, or use a glob."
            )
        self._client.get_file(str(self.address), str(copy), **self._options)
        after = self._client.info(str(self.address))
        if any(before.get(fact) != after.get(fact) for fact in _VERSION_FACTS):
            raise unfinished(self.name, "it was replaced during the download")

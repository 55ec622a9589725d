"""A file on a web server."""

import asyncio
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from cmreport.config.addresses import Address
from cmreport.inputs.sources.remote.copies import import_optional, unfinished, while_answering
from cmreport.inputs.sources.remote.downloads import Download

_ALLOWED_IN_A_URL = "%/:?[]@!$&'()*+,;="


class WebFile(Download):
    def download(self, copy: Path) -> None:
        aiohttp = import_optional("aiohttp", "remote", self.name)
        while_answering(lambda: asyncio.run(self._get(aiohttp, copy)), self.name, self.timeout, copy.parent)

    async def _get(self, aiohttp: Any, copy: Path) -> None:
        session = aiohttp.ClientSession(
            headers={"Accept-Encoding": "gzip"},
            auto_decompress=False,  # aiohttp would accept a gzip stream that is cut short.
            requote_redirect_url=False,  # A signature holds only for the address as it is written.
            timeout=aiohttp.ClientTimeout(total=None, sock_read=2 * self.timeout),
            trust_env=True,
        )
        async with session, session.get(_as_written(self.address), raise_for_status=True) as reply:
            with copy.open("wb", buffering=0) as file:
                async for chunk in reply.content.iter_any():
                    file.write(chunk)
        size, coding = copy.stat().st_size, reply.headers.get("Content-Encoding", "").lower()
        is_whole = reply.status == 206 and reply.headers.get("Content-Range") == f"bytes 0-{size - 1}/{size}"
        if reply.status not in (200, 203) and not is_whole:
            raise unfinished(self.name, f"the server answered {reply.status} {reply.reason}")
        if coding in ("br", "compress", "deflate", "zstd") and not self.name.endswith((".zst", ".zstd")):
            raise unfinished(self.name, f"the server used the encoding {coding}, where gzip was asked for")


def _as_written(address: Address) -> Any:
    """With only those characters escaped that a request cannot hold, such as a space."""
    url = import_optional("yarl", "remote", address.shown).URL
    parts = urlsplit(address)
    origin = str(url(f"{parts.scheme}://{parts.netloc}")).rstrip("/")
    target = quote(parts.path + (parts.query and f"?{parts.query}"), _ALLOWED_IN_A_URL)
    return url(origin + target, encoded=True)

"""One GET with a bounded body. It follows no redirect, and sends no cookie and no key."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

from whalepod_actors.ports.tools import ToolError

from ...net.transport import HttpRequest, Response, Transport

MAX_BYTES = 5 * 1024 * 1024

_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; Whalepod)",
    "Accept": "text/html, application/json, text/*;q=0.9, */*;q=0.1",
    "Accept-Encoding": "gzip",
    "Accept-Language": "en, *;q=0.5",
}


class Download(NamedTuple):
    head: Response
    body: bytes
    """Empty unless the status is 2xx."""
    cut: bool


async def get(transport: Transport, url: str, addresses: Sequence[str] = ()) -> Download:
    """Connect to `addresses`, if given, so that the name is not resolved a second time to something else."""
    async with transport.send(HttpRequest("GET", url, _HEADERS, addresses=tuple(addresses))) as response:
        body = await _read(response) if response.is_success else b""
    return Download(response, body[:MAX_BYTES], len(body) > MAX_BYTES)


async def _read(response: Response) -> bytes:
    encoding = response.headers.get("content-encoding", "").lower() or "identity"
    if encoding not in ("identity", "gzip", "x-gzip", "deflate"):
        raise ToolError("The server compressed its answer in a way that it was not offered.")
    inflater = None if encoding == "identity" else zlib.decompressobj(zlib.MAX_WBITS | 32)
    body = bytearray()
    async for data in response:
        try:
            # Within a bound, since a kilobyte can hold a megabyte.
            body += inflater.decompress(data, MAX_BYTES + 1 - len(body)) if inflater else data
        except zlib.error:
            raise ToolError("The server's compressed answer is damaged.") from None
        if len(body) > MAX_BYTES or (inflater and inflater.eof):
            break
    return bytes(body)

"""One GET with a bounded body. It follows no redirect, and sends no cookie and no key."""

import zlib
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import NamedTuple, cast

import httpx

from whalepod_actors.ports.tools import ToolError

MAX_BYTES = 5 * 1024 * 1024

_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; Whalepod)",
    "Accept": "text/html, application/json, text/*;q=0.9, */*;q=0.1",
    "Accept-Encoding": "gzip",
    "Accept-Language": "en, *;q=0.5",
}


class Answer(NamedTuple):
    head: httpx.Response
    body: bytes
    """Empty unless the status is 2xx."""
    cut: bool


async def get(transport: httpx.AsyncBaseTransport, url: httpx.URL, *, address: str | None = None) -> Answer:
    """Connect to `address`, if given, so that the name is not resolved a second time to something else."""
    request = httpx.Request(
        "GET",
        url.copy_with(host=address) if address else url,
        headers=_HEADERS | {"Host": url.netloc.decode()},
        extensions={"sni_hostname": url.raw_host.decode()},
    )
    response = await transport.handle_async_request(request)
    try:
        body = await _read(response) if response.is_success else b""
    finally:
        await response.aclose()
    return Answer(response, body[:MAX_BYTES], len(body) > MAX_BYTES)


async def _read(response: httpx.Response) -> bytes:
    # httpx would inflate a whole read at once, and a kilobyte can hold a megabyte.
    encoding = response.headers.get("Content-Encoding", "").lower() or "identity"
    if encoding not in ("identity", "gzip", "x-gzip", "deflate"):
        raise ToolError("The server compressed its answer in a way that it was not offered.")
    inflater = None if encoding == "identity" else zlib.decompressobj(zlib.MAX_WBITS | 32)
    reads = cast(AsyncGenerator[bytes, None], aiter(cast(AsyncIterator[bytes], response.stream)))
    body = bytearray()
    async with aclosing(reads):
        async for data in reads:
            try:
                body += inflater.decompress(data, MAX_BYTES + 1 - len(body)) if inflater else data
            except zlib.error:
                raise ToolError("The server's compressed answer is damaged.") from None
            if len(body) > MAX_BYTES or (inflater and inflater.eof):
                break
    return bytes(body)

"""Requests to one endpoint: the key, redirects, deadlines, and errors with no secret in them."""

import contextlib
from collections.abc import AsyncIterator
from http.cookiejar import CookieJar
from typing import Any, NamedTuple

import httpx
import trio

from whalepod_actors.ports.model import ModelError
from whalepod_protocol import codec
from whalepod_protocol.errors import InvalidInput

from ..net.endpoint import Endpoint
from ..net.keys import Keys, is_sendable
from ..net.transport import Transport
from . import failures

_MAX_REDIRECTS = 5
_MAX_DOCUMENT_BYTES = 8 * 1024 * 1024
_MAX_ERROR_BYTES = 64 * 1024


class Deadlines(NamedTuple):
    """Seconds."""

    headers: float = 60
    queue: float = 600
    """From the headers to the first output."""
    stall: float = 60
    """Between outputs. Keep-alives are not output."""
    upload: float = 120

    def for_a_local_model(self) -> "Deadlines":
        """For a reply from a loopback server, where silence means work and never a lost connection.

        llama.cpp holds back the headers until it has read the prompt, and Ollama a call until it is whole.
        """
        return self._replace(headers=self.queue, stall=self.queue)


class _NoCookies(CookieJar):
    def extract_cookies(self, response: object, request: object) -> None:
        """None is ever sent, and httpx would parse every response's headers again to find them."""


class Api:
    def __init__(self, keys: Keys, deadlines: Deadlines) -> None:
        self._keys, self._deadlines = keys, deadlines
        self._client = httpx.AsyncClient(
            transport=Transport(), cookies=_NoCookies(), trust_env=False, timeout=None
        )

    async def aclose(self) -> None:
        await self._client.aclose()

    async def document(self, endpoint: Endpoint, request: httpx.Request, *, key: str | None = None) -> Any:
        """The JSON that answers a request."""
        is_upload = request.headers.get("content-type", "").startswith("multipart/")
        seconds = self._deadlines.upload if is_upload else self._deadlines.headers
        async with self.stream(endpoint, request, seconds, key=key) as reads:
            with trio.move_on_after(self._deadlines.stall), contextlib.suppress(InvalidInput):
                return codec.loads(await _gather(reads, _MAX_DOCUMENT_BYTES))
            raise failures.broken_reply(f"{request.url} did not answer with JSON. Check the base URL.")

    @contextlib.asynccontextmanager
    async def stream(
        self, endpoint: Endpoint, request: httpx.Request, seconds: float, *, key: str | None = None
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        """The body of a successful answer that begins within `seconds`, a socket read at a time.

        All that fails is a `ModelError`.
        """
        try:
            await self._authorize(endpoint, request, key)
            response = await self._send(endpoint, request, seconds)
            reads = response.aiter_raw()
            try:
                if not response.is_success:
                    raise await self._refusal(endpoint, response, reads)
                yield reads
            finally:
                await _close(response, reads)
        except httpx.RequestError as error:
            raise self._redacted(failures.unreachable(endpoint, error)) from None
        except ModelError as error:
            if error.code in ("no_key", "bad_key"):
                self._keys.reread(endpoint)
            self._redacted(error)
            raise

    async def _authorize(self, endpoint: Endpoint, request: httpx.Request, key: str | None) -> None:
        request.headers["User-Agent"] = "whalepod"
        request.headers["Accept-Encoding"] = "identity"
        if key := key or await self._keys.get(endpoint):
            if not is_sendable(key):
                raise ModelError("bad_key", "The API key holds a space or a stray character. Copy it again.")
            request.headers["Authorization"] = f"Bearer {key}"
        elif not endpoint.loopback:
            raise failures.no_key(endpoint)

    async def _send(self, endpoint: Endpoint, request: httpx.Request, seconds: float) -> httpx.Response:
        with trio.move_on_after(seconds):
            for _ in range(_MAX_REDIRECTS + 1):
                response = await self._client.send(request, stream=True)
                if not (onward := response.next_request):
                    return response
                await response.aclose()
                if (onward.url.scheme, onward.url.netloc) != (request.url.scheme, request.url.netloc):
                    elsewhere = f"{onward.url.scheme}://{onward.url.netloc.decode()}"
                    raise ModelError(
                        "bad_request",
                        f"{endpoint.origin} redirects to {elsewhere}, which was not sent your key or prompt. "
                        "If you trust that address, make it the base URL.",
                    )
                # httpx would turn a POST into a GET, which no endpoint here can use.
                url = onward.url.copy_with(userinfo=b"")
                request = httpx.Request(request.method, url, headers=request.headers, content=request.content)
            raise ModelError("bad_request", f"{endpoint.origin} redirects in a loop. Check the base URL.")
        raise failures.broken_reply(f"{endpoint.origin} did not answer within {seconds:g} seconds.")

    async def _refusal(
        self, endpoint: Endpoint, response: httpx.Response, reads: AsyncIterator[bytes]
    ) -> ModelError:
        if response.status_code == 401 and "Authorization" not in response.request.headers:
            return failures.no_key(endpoint)
        body = b""
        with trio.move_on_after(self._deadlines.stall), contextlib.suppress(httpx.RequestError):
            body = await _gather(reads, _MAX_ERROR_BYTES)
        text = self._keys.redact(body.decode(errors="replace"))
        return failures.refusal(endpoint, response.status_code, text, response.headers.get("retry-after"))

    def _redacted(self, error: ModelError) -> ModelError:
        error.args = (self._keys.redact(str(error)),)
        return error


async def _gather(reads: AsyncIterator[bytes], limit: int) -> bytes:
    body = bytearray()
    async for data in reads:
        body += data
        if len(body) > limit:
            break
    return bytes(body)


async def _close(response: httpx.Response, reads: AsyncIterator[bytes]) -> None:
    """Never waits. Running httpx's nested generators to their end leaves none for the garbage collector."""
    await response.aclose()
    with contextlib.suppress(httpx.StreamClosed):
        async for _ in reads:
            pass

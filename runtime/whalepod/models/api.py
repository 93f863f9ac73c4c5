"""Requests to one endpoint: the key, redirects, deadlines, and errors with no secret in them."""

import contextlib
import math
from collections.abc import AsyncIterator
from typing import Any, NamedTuple
from urllib.parse import urljoin

import trio

from whalepod_actors.ports.model import ModelError
from whalepod_protocol import codec
from whalepod_protocol.errors import InvalidInput

from ..net.endpoint import Endpoint
from ..net.errors import HttpError
from ..net.transport import HttpRequest, Origin, Response, Transport
from . import failures
from .entries import has_credential
from .keys import Keys, is_sendable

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


class Api:
    def __init__(self, keys: Keys, deadlines: Deadlines) -> None:
        self._keys, self._deadlines = keys, deadlines
        self._transport = Transport()

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def document(self, endpoint: Endpoint, request: HttpRequest, *, key: str | None = None) -> Any:
        """The JSON that answers a request."""
        is_upload = request.headers.get("Content-Type", "").startswith("multipart/")
        seconds = self._deadlines.upload if is_upload else self._deadlines.headers
        async with self.stream(endpoint, request, seconds, key=key) as response:
            with trio.move_on_after(self._deadlines.stall), contextlib.suppress(InvalidInput):
                return codec.loads(await _gather(response, _MAX_DOCUMENT_BYTES))
            raise failures.broken_reply(f"{request.url} did not answer with JSON. Check the base URL.")

    @contextlib.asynccontextmanager
    async def stream(
        self, endpoint: Endpoint, request: HttpRequest, seconds: float, *, key: str | None = None
    ) -> AsyncIterator[Response]:
        """A successful answer that begins within `seconds`. All that fails is a `ModelError`."""
        try:
            request = await self._authorized(endpoint, request, key)
            deadline = trio.current_time() + seconds
            for _ in range(_MAX_REDIRECTS + 1):
                with trio.move_on_at(deadline) as waiting:
                    async with self._transport.send(request) as response:
                        waiting.deadline = math.inf
                        if response.is_success:
                            yield response
                            return
                        if not response.redirect:
                            raise await self._refusal(endpoint, request, response)
                        request = _redirected(endpoint, request, response.redirect)
                if waiting.cancelled_caught:
                    raise failures.broken_reply(
                        f"{endpoint.origin} did not answer within {seconds:g} seconds."
                    )
            raise ModelError(
                "bad_request", f"{endpoint.origin} redirects in a loop. Check the base URL."
            ).coded("not_a_model", server=endpoint.origin)
        except HttpError as error:
            raise self._redacted(failures.unreachable(endpoint, error)) from None
        except ModelError as error:
            if error.code in ("no_key", "bad_key"):
                self._keys.reread(endpoint)
            self._redacted(error)
            raise

    async def _authorized(self, endpoint: Endpoint, request: HttpRequest, key: str | None) -> HttpRequest:
        headers = {"User-Agent": "whalepod", "Accept-Encoding": "identity"}
        if key := key or await self._keys.get(endpoint):
            if not is_sendable(key):
                raise ModelError(
                    "bad_key", "The API key holds a space or a stray character. Copy it again."
                ).coded("not_a_key")
            headers["Authorization"] = f"Bearer {key}"
        elif not (endpoint.loopback or has_credential(request.headers)):
            raise failures.no_key(endpoint)
        given = set(map(str.lower, request.headers))
        ours = {name: value for name, value in headers.items() if name.lower() not in given}
        return request._replace(headers={**request.headers, **ours})

    async def _refusal(self, endpoint: Endpoint, request: HttpRequest, response: Response) -> ModelError:
        if response.status == 401 and not has_credential(request.headers):
            return failures.no_key(endpoint)
        body = b""
        with trio.move_on_after(self._deadlines.stall), contextlib.suppress(HttpError):
            body = await _gather(response, _MAX_ERROR_BYTES)
        text = self._keys.redact(body.decode(errors="replace"))
        return failures.refusal(endpoint, response.status, text, response.headers.get("retry-after"))

    def _redacted(self, error: ModelError) -> ModelError:
        error.args = (self._keys.redact(str(error)),)
        return error


async def _gather(response: Response, limit: int) -> bytes:
    body = bytearray()
    async for data in response:
        body += data
        if len(body) > limit:
            break
    return bytes(body)


def _redirected(endpoint: Endpoint, request: HttpRequest, location: str) -> HttpRequest:
    """Its method stays, whatever the status: no endpoint here can use a GET in place of a POST."""
    try:
        url = urljoin(request.url, location)
    except ValueError:
        raise HttpError("it redirects to what is not a URL") from None
    if (origin := Origin.of(url)) != Origin.of(request.url):
        raise ModelError(
            "bad_request",
            f"{endpoint.origin} redirects to {origin.scheme}://{origin.authority}, which was not sent your "
            "key or prompt. If you trust that address, make it the base URL.",
        ).coded("redirected", server=endpoint.origin, to=f"{origin.scheme}://{origin.authority}")
    return request._replace(url=url)

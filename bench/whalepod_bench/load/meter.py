"""A relay between the runtime and a real endpoint, which times every request and can fix a reply's length.

The runtime's own events would not do: it gathers deltas into frames, and hides the errors that it retries.
The relay has a process of its own, so that a busy client does not delay its clock. It reads a scenario and
the endpoint's URL on stdin, and prints its own URL. At the next line, or the end, it prints its log.
"""

import json
import re
import time
from contextlib import aclosing
from typing import NamedTuple
from urllib.parse import urlencode

import orjson
import trio

from whalepod.models.costs import usage_of
from whalepod.models.reply import ReplyReader
from whalepod.net.endpoint import Endpoint
from whalepod.net.errors import HttpError
from whalepod.net.transport import HttpRequest, Response, Transport
from whalepod_actors.ports.model import Collector, ModelError

from ..documents import structure
from ..simulator.http import Exchange, listening
from .child import serve_until_told
from .scenario import Scenario

_OF_ONE_HOP = {"host", "connection", "keep-alive", "content-length", "transfer-encoding", "content-encoding"}
_CUT = re.compile(rb'"finish_reason":\s*"length"')
_LAST_WORD = b'data: {"choices":[{"index":0,"delta":{"content":"\\n\\nDone."}}]}\n\n'


class Timed(NamedTuple):
    """One request, as it passed the relay."""

    sent_at: float
    ended_at: float
    outcome: str
    """`completed`, `abandoned` if the runtime hung up, or the kind of error."""
    first_token_at: float | None = None
    last_token_at: float | None = None
    longest_pause: float = 0
    deltas: int = 0
    input_tokens: int = 0
    """This and the next two are zero unless the server reported them."""
    output_tokens: int = 0
    hidden_tokens: int = 0
    """Output that was counted but not streamed, as some servers do with reasoning."""

    @property
    def failed(self) -> bool:
        return self.outcome not in ("completed", "abandoned")

    @property
    def tokens(self) -> int:
        return self.output_tokens or self.deltas


class _Stopwatch:
    """Follows one request, reading its reply as the runtime will."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.error = ""
        self._reader = ReplyReader(endpoint, Collector())
        self._sent_at = time.monotonic()
        self._first: float | None = None
        self._last: float | None = None
        self._longest_pause, self._deltas = 0.0, 0

    def read(self, lines: list[bytes]) -> None:
        now = time.monotonic()
        try:
            for line in lines:
                before = self._reader.characters
                self._reader.feed(line)
                if self._reader.characters > before:
                    self._longest_pause = max(self._longest_pause, now - (self._last or now))
                    self._first, self._last = self._first or now, now
                    self._deltas += 1
        except ModelError:
            self.error = self.error or "broken reply"

    def stop(self, *, hung_up: bool) -> Timed:
        reader, outcome = self._reader, "completed"
        try:
            if not hung_up:
                reader.end()
            reader.reply(usage_of(None, None, 0))
        except ModelError:
            outcome = "abandoned" if hung_up and not (reader.finish_reason or reader.done) else "broken reply"
        usage = usage_of(reader.reported_usage, None, 0)
        return Timed(
            self._sent_at,
            time.monotonic(),
            self.error or outcome,
            self._first,
            self._last,
            self._longest_pause,
            self._deltas,
            usage.input_tokens,
            usage.output_tokens,
            0 if reader.reasoning_field else usage.reasoning_tokens,
        )


class _Relay:
    def __init__(self, scenario: Scenario, endpoint: Endpoint, transport: Transport) -> None:
        self._scenario, self._endpoint, self._transport = scenario, endpoint, transport
        self.log: list[Timed] = []

    async def answer(self, exchange: Exchange) -> None:
        fixed = self._with_fixed_length(exchange.body)
        url = f"{self._endpoint.origin}{exchange.path}?{urlencode(exchange.query)}"
        request = HttpRequest(exchange.method, url, _passed_on(exchange.headers), [fixed or exchange.body])
        watch, response, hung_up = _Stopwatch(self._endpoint), None, True
        try:
            async with self._transport.send(request) as response:
                await self._pass_back(response, exchange, watch, fixed=bool(fixed))
            hung_up = False
        except HttpError as error:
            hung_up = False
            if response is None:
                watch.error = "no connection"
                await exchange.send_json({"error": {"message": f"{self._endpoint.origin}: {error}"}}, 502)
        finally:
            if not (response and response.redirect):
                self.log.append(watch.stop(hung_up=hung_up))

    def _with_fixed_length(self, body: bytes) -> bytes | None:
        """None for a request that keeps its own length, as those of reviewers do, which have no tools."""
        if not (self._scenario.output_tokens and "tools" in (request := orjson.loads(body or b"{}"))):
            return None
        request |= {"max_tokens": self._scenario.output_tokens, "tool_choice": "none"}
        return orjson.dumps(request | ({"ignore_eos": True} if self._scenario.ignore_eos else {}))

    async def _pass_back(
        self, response: Response, exchange: Exchange, watch: _Stopwatch, *, fixed: bool
    ) -> None:
        headers = _passed_on(response.headers)
        if response.redirect:  # The runtime follows only those that stay at the relay.
            headers["location"] = headers["location"].removeprefix(self._endpoint.origin)
        if not response.is_success:
            watch.error = f"HTTP {response.status}"
        await exchange.start(response.status, headers)
        unfinished = b""
        async for received in response:
            lines = (unfinished + received).splitlines(keepends=True)
            unfinished = b"" if received.endswith((b"\n", b"\r")) else lines.pop()
            watch.read(lines)
            await exchange.write(map(_as_finished, lines) if fixed else lines)
        watch.read([unfinished])
        await exchange.write([unfinished], end=True)


def _passed_on(headers: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name not in _OF_ONE_HOP and value.isascii()}


def _as_finished(line: bytes) -> bytes:
    """The runtime would ask again after a reply that was cut off, or that held only reasoning."""
    finished, was_cut = _CUT.subn(b'"finish_reason":"stop"', line)
    return _LAST_WORD + finished if was_cut and line.startswith(b"data:") else finished


async def _serve(scenario: Scenario, endpoint: Endpoint) -> None:
    # The runtime's own transport, so that proxies and certificates work as they do there.
    async with aclosing(Transport()) as transport:
        relay = _Relay(scenario, endpoint, transport)
        async with listening(relay.answer) as url:
            await serve_until_told(url + endpoint.url.removeprefix(endpoint.origin))
    print(json.dumps(relay.log), flush=True)


if __name__ == "__main__":
    trio.run(
        _serve, structure(json.loads(input()), Scenario, "scenario"), Endpoint.parse(json.loads(input()))
    )

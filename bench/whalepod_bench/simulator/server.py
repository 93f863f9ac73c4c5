"""The simulator: its routes, its accounts, and what a test can read from it."""

import contextlib
import secrets
import time
import uuid
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from typing import Any

import attrs
import trio

from . import rules, services, shape
from .cache import Prefix, PrefixCache, prefixes_of
from .deltas import Deltas
from .errors import ApiError
from .files import Files
from .http import Exchange, listening
from .playback import Playback
from .reply import Reply
from .request import Json, Request, text_of
from .script import Aside, Part, Player, Script

CONTENT_RISK = "Content Exists Risk"
_APPROVE = Reply.json(decision="approve", risk="routine", confidence="high", reason="A narrow change.")
_COMPLETE = Reply.json(verdict="complete", reason="The request is met.")
_CARRY_ON = Reply.json(advice="Keep going.")
_SUMMARY = Reply("Summary of the conversation so far.")


@attrs.define(eq=False, repr=False, kw_only=True)
class Simulator:
    """The arguments may be changed while it runs."""

    script: Script = ()
    key: str = attrs.field(factory=lambda: f"sk-{secrets.token_hex(16)}")
    change_review: Part = _APPROVE
    completion_review: Part = _COMPLETE
    progress_review: Part = _CARRY_ON
    summary: Part = _SUMMARY
    models: Sequence[str] = rules.MODELS
    slots: int | None = None
    """Replies that it makes at once. Further requests wait, oldest first."""
    context_window: int = rules.CONTEXT_WINDOW
    require_reasoning: bool = True
    risky: str | None = None
    """Moderation refuses any request that holds this text."""
    search_results: Sequence[Json] = ()
    balance: str = "100.00"
    keep_alive: float = 1.0
    """Seconds between keep-alives."""
    keep_requests: bool = True
    on_request: Callable[[Request], None] | None = None
    """Called with each chat request, once it has been accepted or refused."""

    url: str = attrs.field(default="", init=False)
    requests: list[Request] = attrs.field(factory=list, init=False)
    searches: list[Json] = attrs.field(factory=list, init=False)
    files: Files = attrs.field(factory=Files, init=False)
    active: int = attrs.field(default=0, init=False)
    """Requests being answered now. Reviewers do not count."""
    peak_concurrency: int = attrs.field(default=0, init=False)
    prompt_tokens: int = attrs.field(default=0, init=False)
    cached_tokens: int = attrs.field(default=0, init=False)
    _cache: PrefixCache = attrs.field(factory=PrefixCache, init=False)
    _slots: trio.CapacityLimiter = attrs.field(factory=lambda: trio.CapacityLimiter(1), init=False)
    _players: dict[str, tuple[Script, Player | Aside]] = attrs.field(factory=dict, init=False)
    _changed: trio.Event = attrs.field(factory=trio.Event, init=False)

    @property
    def cache_hit_rate(self) -> float:
        return self.cached_tokens / self.prompt_tokens if self.prompt_tokens else 0.0

    @property
    def chats(self) -> list[Request]:
        """The accepted requests that the script answered: no reviews, no summaries."""
        return [request for request in self.requests if not request.refusal and request.kind == "chat"]

    @property
    def env(self) -> dict[str, str]:
        """The variables that point a process at this simulator."""
        return {"DEEPSEEK_BASE_URL": self.url, "DEEPSEEK_API_KEY": self.key}

    async def until(self, condition: Callable[[], object]) -> None:
        """Wait for a condition, which is tried whenever a request starts or ends."""
        while not condition():
            await self._changed.wait()

    async def _answer(self, exchange: Exchange) -> None:
        path = exchange.path.removeprefix("/v1").removeprefix("/beta")
        try:
            if (exchange.method, path) == ("POST", "/chat/completions"):
                await self._chat(exchange)
            else:
                self._authenticate(exchange)
                await exchange.send_json(services.answer(self, exchange, path))
        except ApiError as error:
            await _send_error(exchange, error)

    def _authenticate(self, exchange: Exchange) -> None:
        if (offered := exchange.headers.get("authorization", "")) != f"Bearer {self.key}":
            raise ApiError(f"Authentication Fails, Your api key: ****{offered[-4:]} is invalid", 401)

    async def _chat(self, exchange: Exchange) -> None:
        request = Request(exchange.body, exchange.headers)
        chain, budget = self._admit(exchange, request)
        with self._answering(request):
            reply = await self._player(request).reply_to(request)
            if not isinstance(reply.fault, int):
                self._bill_prompt(request, chain)
                deltas = Deltas(reply, thinking=request.thinking, budget=budget)
                playback = Playback(exchange, request, reply, deltas, self.keep_alive)
                async with self._slot():
                    await playback.play()
                request.usage |= deltas.usage
                request.usage["total_tokens"] = chain[-1].tokens + request.usage["completion_tokens"]
                self._cache.store(chain[-1].plus_message(deltas.message, with_reasoning=True))
        # The ending goes out after the count drops, or a quick client's next request would overlap this one.
        if isinstance(reply.fault, int):
            await _send_error(exchange, ApiError(status=reply.fault), reply.retry_after)
        else:
            await playback.end()

    def _admit(self, exchange: Exchange, request: Request) -> tuple[list[Prefix], int]:
        try:
            self._authenticate(exchange)
            request.body = shape.parse(request.raw)
            rules.check(request, require_reasoning=self.require_reasoning, models=self.models)
            self.files.check_images(request.messages)
            if self.risky and any(self.risky in text_of(message) for message in request.messages):
                raise ApiError(CONTENT_RISK)
            chain = prefixes_of(request)
            return chain, rules.output_budget(request, chain[-1].tokens, self.context_window)
        except ApiError as error:
            request.refusal = error.message
            raise
        finally:
            if self.keep_requests:
                self.requests.append(request)
            if self.on_request:
                self.on_request(request)
            self._announce()

    def _slot(self) -> contextlib.AbstractAsyncContextManager[None]:
        if self.slots is None:
            return contextlib.nullcontext()
        self._slots.total_tokens = self.slots
        return self._slots

    def _player(self, request: Request) -> Player | Aside:
        kind = request.kind
        script = getattr(self, "script" if kind == "chat" else kind)
        if kind not in self._players or self._players[kind][0] is not script:
            self._players[kind] = script, (Player if kind == "chat" else Aside)(script)
        return self._players[kind][1]

    def _bill_prompt(self, request: Request, chain: list[Prefix]) -> None:
        tokens, hit = chain[-1].tokens, self._cache.admit(chain)
        request.usage = {
            "prompt_tokens": tokens,
            "prompt_tokens_details": {"cached_tokens": hit},
            "prompt_cache_hit_tokens": hit,
            "prompt_cache_miss_tokens": tokens - hit,
        }
        self.prompt_tokens += tokens
        self.cached_tokens += hit

    @contextlib.contextmanager
    def _answering(self, request: Request) -> Iterator[None]:
        weight = request.kind in ("chat", "summary")
        self.active += weight
        self.peak_concurrency = max(self.peak_concurrency, self.active)
        try:
            yield
        except BaseException:
            request.abandoned = True
            raise
        finally:
            self.active -= weight
            request.ended_at = time.monotonic()
            self._announce()

    def _announce(self) -> None:
        self._changed.set()
        self._changed = trio.Event()


async def _send_error(exchange: Exchange, error: ApiError, retry_after: float | str | None = None) -> None:
    headers = {} if retry_after is None else {"retry-after": str(retry_after)}
    await exchange.send_json(error.body(str(uuid.uuid4())), error.status, headers)


@contextlib.asynccontextmanager
async def open_simulator(script: Script = (), *, port: int = 0, **options: Any) -> AsyncIterator[Simulator]:
    """Serve a script on loopback. `options` are the arguments of `Simulator`."""
    simulator = Simulator(script=script, **options)
    async with listening(simulator._answer, port) as simulator.url:
        yield simulator

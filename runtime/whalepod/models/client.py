"""The `Model` port, and the few other calls that Whalepod makes to the same server."""

import contextlib
import functools
import re
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import trio

from whalepod_actors.ports.model import Listener, ModelError, ModelReply, ModelRequest
from whalepod_protocol import codec
from whalepod_protocol.settings import Settings
from whalepod_protocol.usage import ModelInfo, Prices

from ..net.endpoint import Endpoint
from ..net.transport import HttpRequest
from ..storage.attachments import Attachments
from .api import Api, Deadlines
from .costs import reported_cost, usage_of
from .encoding import Dialect, Encoder, Part, images_of, is_native
from .endpoint import is_deepseek, model_endpoint
from .entries import headers_for
from .failures import FilesLapsed, Refusal, StillLoading, broken_reply
from .images import Images
from .keys import Keys
from .reply import ReplyReader
from .streaming import Frames, read_reply
from .truncation import OLLAMA_FINGERPRINT, require_whole_prompt

MAX_QUERY_LENGTH = 128
_LOADING_POLL_SECONDS = 0.5
_NO_JSON_MODE = re.compile(r"response.format|json.(object|mode)", re.IGNORECASE)


class SearchResult(NamedTuple):
    title: str
    url: str
    summary: str


class DeepSeek:
    def __init__(
        self,
        settings: Callable[[], Settings],
        keys: Keys,
        attachments: Attachments,
        *,
        deadlines: Deadlines = Deadlines(),  # noqa: B008  # immutable
    ) -> None:
        self._settings, self._keys, self._attachments = settings, keys, attachments
        self._deadlines = deadlines
        self._frames = Frames()
        self._api = Api(keys, deadlines)
        self._images = Images(self._api, attachments)
        self._endpoint_at = functools.lru_cache(maxsize=1)(model_endpoint)
        self._encoder = functools.lru_cache(maxsize=8)(lambda dialect: Encoder(dialect, attachments))
        self._reasoning_fields: dict[Endpoint, str] = {}
        self._without_json_mode: set[tuple[Endpoint, str]] = set()

    async def complete(self, request: ModelRequest, listener: Listener) -> ModelReply:
        settings = self._settings()
        endpoint = self._endpoint_at(settings.base_url)
        model = settings.catalog.get(request.model) or ModelInfo()
        reasoning_field = self._reasoning_fields.get(endpoint, "reasoning_content")
        encoder = self._encoder(
            Dialect(
                endpoint, is_native(endpoint, request.model), model.vision, reasoning_field, request.model
            )
        )
        loading_deadline, renewed = trio.current_time() + self._deadlines.queue, False
        while True:
            if (endpoint, request.model) in self._without_json_mode:
                request = request._replace(json=False)
            try:
                return await self._attempt(encoder, model, request, listener)
            except StillLoading:  # A queue in all but name, and it lasts longer than any retries.
                if trio.current_time() > loading_deadline:
                    raise
                listener.waiting()
                await trio.sleep(_LOADING_POLL_SECONDS)
            except FilesLapsed as lapsed:
                if renewed:
                    raise
                renewed = True
                images = [image for entry in request.entries for image in images_of(entry)]
                await self._images.forget(endpoint, images, lapsed.said)
                encoder.forget_images(request.entries)
            except Refusal as refusal:
                # LM Studio has no plain JSON mode. The prompt asks for an object too.
                if not (request.json and _NO_JSON_MODE.search(str(refusal))) or is_deepseek(endpoint):
                    raise
                self._without_json_mode.add((endpoint, request.model))

    async def check_key(self, key: str) -> None:
        """Raise if the server refuses this key or cannot be reached. It costs no tokens."""
        endpoint, key = self._endpoint_at(self._settings().base_url), self._keys.accept(key)
        headers = headers_for(self._settings().model_info, endpoint)
        try:
            listed = await self._api.document(
                endpoint, HttpRequest("GET", f"{endpoint.url}/models", headers), key=key
            )
        except Refusal as refusal:
            if refusal.status == 401:
                # The usual advice is to enter a key, which is what the user is doing.
                advice = "Check that it is whole, and has not been revoked."
                raise ModelError("bad_key", f"{endpoint.origin} refused the API key. {advice}").coded(
                    "key_refused", server=endpoint.origin
                ) from refusal
            # An empty balance belongs to a real key, and a server may have no list of models.
            if refusal.status not in (402, 404, 405, 501):
                raise
            return
        if _is_deepseeks(listed):
            return
        # llama.cpp and OpenRouter show their list to anyone. An empty chat gets as far as the key.
        try:
            await self._api.document(
                endpoint, _post(f"{endpoint.url}/chat/completions", [b"{}"], headers), key=key
            )
        except ModelError as error:
            if error.code == "bad_key":
                raise

    async def search(self, query: str, count: int = 8) -> list[SearchResult]:
        """DeepSeek's Search API, which is billed by the call."""
        if len(query) > MAX_QUERY_LENGTH:
            raise ModelError(
                "bad_request", f"Shorten the query: DeepSeek's search takes {MAX_QUERY_LENGTH} characters."
            )
        endpoint = self._endpoint_at(self._settings().base_url)
        url = f"{endpoint.url.removesuffix('/v1')}/v1/tools/search"
        body = codec.dumps({"query": query, "count": count})
        try:
            answer = await self._api.document(endpoint, _post(url, [body]))
        except Refusal as refusal:
            if refusal.status != 404:
                raise
            raise ModelError(
                "bad_request", f"{endpoint.origin} has no Search API. Set `searchEngine` to searxng."
            ) from None
        try:
            found = [
                SearchResult(*(str(each.get(name) or "") for name in SearchResult._fields))
                for each in answer["results"]
            ]
        except (TypeError, KeyError, AttributeError):
            raise broken_reply("The search's answer has an unknown shape.") from None
        return [result for result in found if result.url][:count]

    async def release_images(self, conversation_id: str) -> None:
        """A conversation was deleted: delete our uploads of the images that no other one uses."""
        await self._images.delete(await self._attachments.release(conversation_id))

    async def erase_images(self, image_ids: set[str], conversation_ids: set[str]) -> None:
        """As `Attachments.erase`, and delete our uploads of them."""
        await self._images.delete(await self._attachments.erase(image_ids, conversation_ids))

    async def aclose(self) -> None:
        await self._api.aclose()

    async def _attempt(
        self, encoder: Encoder, model: ModelInfo, request: ModelRequest, listener: Listener
    ) -> ModelReply:
        endpoint, images = encoder.dialect.endpoint, dict[str, Part | None]()
        # A fork shares its entries, and may find their uploads lapsed while this waits.
        while needed := [image for image in encoder.images_needed(request.entries) if image.id not in images]:
            images |= await self._images.parts(encoder.dialect, needed)
        body = encoder.body(request, model, images)
        post = _post(f"{endpoint.url}/chat/completions", body, headers_for(model, endpoint))
        reader, began = ReplyReader(endpoint, listener), time.time()
        deadlines = self._deadlines
        if endpoint.loopback and not encoder.dialect.native:
            deadlines = deadlines.for_a_local_model()
        async with self._api.stream(endpoint, post, deadlines.headers) as response:
            await read_reply(response.read, reader, self._frames, deadlines, listener.waiting)
            if reader.reasoning_field:
                self._reasoning_fields[endpoint] = reader.reasoning_field
            reply = self._priced(reader, endpoint, request.model, model.prices, began)
            if reader.fingerprint == OLLAMA_FINGERPRINT:
                require_whole_prompt(request, reply.usage.input_tokens)
            return reply._replace(reasoning_details=reader.details.details(endpoint, request.model))

    def _priced(
        self, reader: ReplyReader, endpoint: Endpoint, name: str, prices: Prices | None, began: float
    ) -> ModelReply:
        # llama.cpp answers to any name, the default one included, with the model that it has.
        is_stand_in = endpoint.loopback and reader.model and "deepseek" not in reader.model.lower()
        if prices and is_stand_in and name not in self._settings().models:
            prices = Prices(0, 0, 0)
        usage = usage_of(reader.reported_usage, prices, began)
        is_free = prices is not None and not (prices.cache_hit or prices.cache_miss or prices.output)
        is_counted = prices is not None and usage.input_tokens > 0
        is_reported = reported_cost(reader.reported_usage) is not None
        return reader.reply(usage)._replace(cost_is_known=is_free or is_counted or is_reported)


def _is_deepseeks(listed: Any) -> bool:
    with contextlib.suppress(TypeError, LookupError):
        return bool(listed["data"][0]["owned_by"] == "deepseek")
    return False


def _post(url: str, body: list[bytes], headers: Mapping[str, str] = {}) -> HttpRequest:
    return HttpRequest("POST", url, {"Content-Type": "application/json", **headers}, body)

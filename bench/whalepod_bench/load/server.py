"""A real server: which model to ask it for, and whether DeepSeek's prices apply."""

import contextlib
import json
import os
from typing import NamedTuple

import trio

from whalepod.models.endpoint import is_deepseek
from whalepod.models.keys import is_sendable
from whalepod.net.endpoint import Endpoint
from whalepod.net.errors import HttpError
from whalepod.net.transport import HttpRequest, Transport
from whalepod_protocol.settings import Settings

from ..documents import BadInput
from .child import RunFailed

KEY_VARIABLE = "WHALEPOD_BENCH_API_KEY"
_NO_KEY = "sk-no-key-was-given"  # Given none at all, the runtime would look for one of the user's.
_LISTING_SECONDS = 30


class Server(NamedTuple):
    url: str
    key: str
    model: str
    is_deepseek: bool
    """DeepSeek's API, or a gateway that lists its models as DeepSeek's."""


async def find_server(url: str, model: str | None) -> Server:
    endpoint, key = Endpoint.parse(url), os.environ.get(KEY_VARIABLE, "").strip()
    needs_key = BadInput(f"Put the key for --endpoint in {KEY_VARIABLE}. No other key is ever used.")
    if not (is_sendable(key) if key else endpoint.loopback):
        raise needs_key
    default = Settings().model
    if is_deepseek(endpoint):
        return Server(endpoint.url, key, model or default, is_deepseek=True)
    status, listing = await _ask_for_models(endpoint, key or _NO_KEY)
    if status == 401 and not (key and model):  # A key may be good for chats alone.
        raise BadInput(f"{endpoint.origin} refused the key in {KEY_VARIABLE}.") if key else needs_key
    owners = {}
    with contextlib.suppress(
        ValueError, LookupError, TypeError, AttributeError
    ):  # A server may have no list.
        owners = {str(each["id"]): each.get("owned_by") for each in json.loads(listing)["data"]}
    if not model and len(owners) > 1 and default not in owners:
        raise BadInput(
            f"Choose a model with --model. {endpoint.origin} has {', '.join(sorted(owners)[:20])}."
        )
    model = model or (next(iter(owners)) if len(owners) == 1 else default)
    return Server(endpoint.url, key or _NO_KEY, model, owners.get(model) == "deepseek")


async def _ask_for_models(endpoint: Endpoint, key: str) -> tuple[int, bytes]:
    request = HttpRequest("GET", f"{endpoint.url}/models", {"Authorization": f"Bearer {key}"})
    try:
        with trio.fail_after(_LISTING_SECONDS):
            async with contextlib.aclosing(Transport()) as transport, transport.send(request) as response:
                return response.status, b"".join([data async for data in response])
    except (HttpError, trio.TooSlowError) as error:
        raise RunFailed(f"{endpoint.origin} does not answer: {str(error) or 'timed out'}") from None

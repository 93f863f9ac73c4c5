"""Searching through a SearXNG server."""

from collections.abc import Sequence
from urllib.parse import urlencode

import trio

from whalepod_actors.ports.tools import ToolError
from whalepod_protocol.codec import loads
from whalepod_protocol.errors import InvalidInput

from ...net.errors import HttpError
from ...net.transport import Response, Transport
from .http import get

SEARCH_SECONDS = 30
_PROBE_SECONDS = 3


SearchResults = Sequence[tuple[str, str, str]]
"""Title, address and snippet."""


async def answers(transport: Transport, base_url: str) -> bool:
    """Whether a server is there. Docker opens the port before the container is ready to answer."""
    with trio.move_on_after(_PROBE_SECONDS):
        try:
            await get(transport, f"{base_url}/healthz")
        except (HttpError, ToolError):
            return False
    return True  # One that is slow to answer holds the port all the same.


async def search(transport: Transport, base_url: str, query: str) -> SearchResults:
    server = f"SearXNG at {base_url}"
    try:
        with trio.fail_after(SEARCH_SECONDS):
            answer = await get(transport, f"{base_url}/search?{urlencode({'q': query, 'format': 'json'})}")
    except trio.TooSlowError:
        raise ToolError(f"{server} did not answer within {SEARCH_SECONDS} seconds.") from None
    except HttpError as error:
        raise ToolError(f"{server} cannot be reached: {error}. Check the setting searxngUrl.") from None
    if not answer.head.is_success:
        raise ToolError(f"{server} answered with HTTP {answer.head.status}. {_advice(answer.head)}")
    try:
        document = loads(answer.body)
        hits = [
            (str(each.get("title") or ""), str(each.get("url") or ""), str(each.get("content") or ""))
            for each in document["results"]
        ]
        failures = ", ".join(": ".join(map(str, each)) for each in document.get("unresponsive_engines") or ())
    except (InvalidInput, TypeError, KeyError, AttributeError):
        raise ToolError(f"What answers at {base_url} is not SearXNG. Check the setting searxngUrl.") from None
    if failures and not hits:
        raise ToolError(f"{server} found nothing, and some of its engines failed ({failures[:300]}).")
    return hits


def _advice(response: Response) -> str:
    if response.status == 403:
        return "Add `json` to `search.formats` in its settings.yml, and restart it."
    if response.status == 429:
        return "Its limiter takes Whalepod for a bot: turn off `server.limiter` in its settings.yml."
    if response.redirect:
        return "Redirects are not followed: leave `!!` out of the query, or check the setting searxngUrl."
    return "Check the setting searxngUrl."

"""Fetching a public page. Each hop is resolved, checked, and reached at the very address that was checked."""

import sys
from collections.abc import Awaitable, Callable, Mapping
from email.message import Message
from typing import NamedTuple

import httpx
import trio

from whalepod_actors.ports.tools import ToolError

from ...net.addresses import is_public
from ...net.errors import HttpError
from ...net.transport import Transport
from ...system.spawn import capture
from ...text.pdf import is_pdf
from .extract import text_of
from .http import Download, get

MAX_REDIRECTS = 5
MAX_URL_LENGTH = 4096
FETCH_SECONDS = 30
EXTRACT_SECONDS = 30

_HTML = ("text/html", "application/xhtml+xml")

Resolver = Callable[[str], Awaitable[list[str]]]


class WebPage(NamedTuple):
    url: str
    text: str
    cut: bool


def checked(text: str, base: httpx.URL | None = None) -> httpx.URL:
    try:
        url = (base.join(text) if base else httpx.URL(text)).copy_with(fragment=None)
        usable = url.host and 0 < (url.port or 443) < 65536 and len(text) <= MAX_URL_LENGTH
    except (httpx.InvalidURL, ValueError):
        usable = False
    what = "The page redirects to an address that" if base else "The address"
    if not usable or url.scheme != "https":
        raise ToolError(f"{what} is not an https:// URL. Only those are read.")
    if url.userinfo:
        raise ToolError(f"{what} holds a user name or password. Only public pages are read.")
    return url


async def read_page(
    url: httpx.URL, transport: Transport, resolver: Resolver, environment: Mapping[str, str]
) -> WebPage:
    with trio.move_on_after(FETCH_SECONDS) as timer:
        url, answer = await _follow(url, transport, resolver)
    if timer.cancelled_caught:
        raise ToolError(f"{url.host} did not send the page within {FETCH_SECONDS} seconds.")
    head = Message()
    head["Content-Type"] = answer.head.headers.get("content-type", "")
    media_type, charset = head.get_content_type(), head.get_content_charset("")
    text: str | None
    if media_type in _HTML:
        text = await _extract(answer.body, charset, url, environment)
    elif is_pdf(answer.body):  # Some are all ASCII, and none is readable.
        text = None
    else:
        text = await trio.to_thread.run_sync(text_of, answer.body, charset)
    if text is None:
        raise ToolError("That address holds a binary file, such as a PDF or an image. Only text is read.")
    if not text.strip():
        raise ToolError("The page has no text to read. It may need JavaScript or a login.")
    return WebPage(str(url), text, answer.cut)


async def _follow(url: httpx.URL, transport: Transport, resolver: Resolver) -> tuple[httpx.URL, Download]:
    for _ in range(MAX_REDIRECTS + 1):
        answer = await _get_public(url, transport, resolver)
        if answer.head.is_success:
            return url, answer
        if not answer.head.redirect:
            raise ToolError(f"{url.host} answered with HTTP {answer.head.status}.")
        url = checked(answer.head.redirect, url)
    raise ToolError(f"The page redirects more than {MAX_REDIRECTS} times.")


async def _get_public(url: httpx.URL, transport: Transport, resolver: Resolver) -> Download:
    try:
        addresses = await resolver(url.raw_host.decode())
    except (OSError, UnicodeError):
        addresses = []
    if not addresses:
        raise ToolError(f"The name {url.host} could not be resolved.")
    if not all(map(is_public, addresses)):
        raise ToolError(f"{url.host} is a private or local address. Only public pages are read.")
    try:
        return await get(transport, str(url), addresses)
    except HttpError as error:
        raise ToolError(f"Could not read from {url.host}: {error}.") from None


async def _extract(html: bytes, charset: str, url: httpx.URL, environment: Mapping[str, str]) -> str:
    """In a process of its own, since a thread could be neither stopped nor kept off the GIL."""
    with trio.move_on_after(EXTRACT_SECONDS):
        argv = [sys.executable, "-P", "-m", f"{__package__}.extract"]
        head = f"{url} {charset}\n".encode(errors="replace")
        done = await capture(argv, environment, head + html)
        if done.status:
            raise ToolError("The page's text could not be extracted.")
        return done.stdout.decode()
    raise ToolError(f"The page's text could not be extracted within {EXTRACT_SECONDS} seconds.")

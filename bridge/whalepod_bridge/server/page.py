"""Plain HTTP on the bridge's port: the chat page, and refusals."""

from http import HTTPStatus
from pathlib import Path

import trio

STATIC = Path(__file__).parent.parent / "static"

MISSING = "The chat page is not in this installation. Install Node.js 20.19+, then install Whalepod again."

TOKEN_CHECK = "/token"
"""A browser hides why a websocket was refused. Here the page can ask whether its token is the reason."""

_FILES = {
    "/": ("index.html", "text/html"),
    "/app.js": ("app.js", "text/javascript"),
    "/temml.js": ("temml.js", "text/javascript"),
    "/app.woff2": ("app.woff2", "font/woff2"),
    "/app.css": ("app.css", "text/css"),
}


def is_built() -> bool:
    return (STATIC / "index.html").is_file()


async def page_response(path: str, host: str) -> bytes:
    if path == TOKEN_CHECK:
        return response(HTTPStatus.OK)
    if path not in _FILES:
        return response(HTTPStatus.NOT_FOUND)
    name, media_type = _FILES[path]
    try:
        body = await trio.Path(STATIC / name).read_bytes()
    except FileNotFoundError:
        return response(HTTPStatus.NOT_FOUND, MISSING.encode())
    policy = (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
        f"font-src 'self'; connect-src 'self' ws://{host}; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    )
    return response(HTTPStatus.OK, body, media_type, policy)


def response(
    status: HTTPStatus, body: bytes = b"", media_type: str = "text/plain", policy: str = "default-src 'none'"
) -> bytes:
    body = body or status.phrase.encode()
    head = [
        f"HTTP/1.1 {status.value} {status.phrase}",
        f"Content-Type: {media_type}; charset=utf-8",
        f"Content-Length: {len(body)}",
        f"Content-Security-Policy: {policy}",
        "X-Content-Type-Options: nosniff",
        "Referrer-Policy: no-referrer",
        "Cache-Control: no-cache",
        "Connection: close",
    ]
    return "\r\n".join([*head, "", ""]).encode() + body

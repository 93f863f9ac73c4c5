"""Who may come in: a request must name our host, come from no page but ours, and carry the token."""

import secrets
from collections.abc import Mapping
from http import HTTPStatus

SUBPROTOCOL = "whalepod"
_TOKEN_PROTOCOL = "bearer."


class Gate:
    def __init__(self, port: int) -> None:
        self.token = secrets.token_urlsafe(32)
        self.hosts = (f"127.0.0.1:{port}", f"localhost:{port}")

    def refusal(self, headers: Mapping[str, str], *, needs_token: bool) -> HTTPStatus | None:
        # The check of Host stops DNS rebinding; the check of Origin stops other sites' pages.
        host = headers.get("host", "").lower()
        if host not in self.hosts or headers.get("origin", f"http://{host}") != f"http://{host}":
            return HTTPStatus.FORBIDDEN
        matches = (secrets.compare_digest(each.encode(), self.token.encode()) for each in _tokens(headers))
        if needs_token and not any(matches):
            return HTTPStatus.UNAUTHORIZED
        return None


def offered_protocols(headers: Mapping[str, str]) -> list[str]:
    return [each.strip() for each in headers.get("sec-websocket-protocol", "").split(",")]


def _tokens(headers: Mapping[str, str]) -> list[str]:
    """A browser cannot set a header on a websocket, so it offers the token as a subprotocol."""
    scheme, _, bearer = headers.get("authorization", "").partition(" ")
    protocols = offered_protocols(headers)
    offered = [each.removeprefix(_TOKEN_PROTOCOL) for each in protocols if each.startswith(_TOKEN_PROTOCOL)]
    return [bearer.strip(), *offered] if scheme.lower() == "bearer" else offered

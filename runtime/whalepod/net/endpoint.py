"""Where requests go. A key belongs to an origin, so each origin has exactly one spelling."""

import ipaddress
import re
from typing import NamedTuple
from urllib.parse import urlsplit

from whalepod_protocol.errors import InvalidInput

DEFAULT_PORTS = {"http": 80, "https": 443}
_EXAMPLE = "such as https://api.example.com or http://localhost:11434/v1"


class Endpoint(NamedTuple):
    url: str
    """What `/chat/completions` is added to."""
    origin: str
    loopback: bool

    @classmethod
    def parse(cls, url: str) -> "Endpoint":
        # No message repeats the URL, since a mistaken one may hold a key.
        url = url.strip()
        try:
            parts = urlsplit(url)
            host, port = _normal_host(parts.hostname or ""), parts.port
            is_one_word = url.isprintable() and " " not in url and len(url) <= 2048
            if parts.scheme not in DEFAULT_PORTS or port == 0 or not is_one_word:
                raise ValueError
        except ValueError:
            raise InvalidInput(f"The base URL must be a web address, {_EXAMPLE}.").coded(
                "url_malformed"
            ) from None
        if "@" in parts.netloc:
            raise InvalidInput(
                "The base URL may not hold a user name or password. Set an API key instead."
            ).coded("url_password")
        if parts.query or parts.fragment:
            raise InvalidInput("The base URL may not have a query or a fragment (`?` or `#`).").coded(
                "url_query"
            )
        loopback = is_loopback(host)
        if parts.scheme == "http" and not loopback:
            raise InvalidInput(f"The base URL must use https://, since {host} is not this machine.").coded(
                "url_insecure", host=host
            )
        origin = f"{parts.scheme}://{f'[{host}]' if ':' in host else host}"
        if port not in (None, DEFAULT_PORTS[parts.scheme]):
            origin += f":{port}"
        path = parts.path.rstrip("/").removesuffix("/chat/completions").rstrip("/")
        return cls(origin + path, origin, loopback)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _normal_host(host: str) -> str:
    if ":" in host:
        return str(ipaddress.IPv6Address(host))
    if re.fullmatch(r"[\d.]+", host):
        return str(ipaddress.IPv4Address(host))
    host = host if host.isascii() else host.encode("idna").decode()
    if not re.fullmatch(r"([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}", host := host.removesuffix(".")):
        raise ValueError
    return host

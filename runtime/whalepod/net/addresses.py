"""Which addresses the web tools may reach."""

from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

from whalepod_protocol.errors import InvalidInput

from .endpoint import Endpoint

_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")


def searxng_endpoint(url: str) -> Endpoint:
    try:
        endpoint = Endpoint.parse(url)
    except InvalidInput:
        raise InvalidInput(
            "searxngUrl: must be an https:// address, or http:// on this machine, "
            "with no user name, password or query"
        ).coded("searxng_url") from None
    return endpoint._replace(url=endpoint.url.removesuffix("/search"))


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        # These stand for an IPv4 address, which is where the packets end up.
        inner = IPv4Address(int(address) % 2**32) if address in _NAT64 else None
        if inner := inner or address.ipv4_mapped or address.sixtofour:
            return is_public(str(inner))
        return address.is_global and address in _GLOBAL_UNICAST
    # Older Pythons call most of 192.0.0.0/24 global, and some clouds keep their metadata there.
    return address.is_global and not address.is_multicast and not text.startswith("192.0.0.")

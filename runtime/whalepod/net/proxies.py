"""Which proxy the user's environment names for a host."""

import contextlib
import ipaddress

from .errors import ProxyError


def proxy_for(host: str, port: int) -> str | None:
    """Off loopback all traffic is HTTPS. Blocking: on macOS and Windows this asks the system."""
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    address = proxies.get("https") or proxies.get("all")
    if not address or _is_exempt(host, proxies.get("no", "")) or proxy_bypass(f"{host}:{port}"):
        return None
    proxy = address if "://" in address else f"http://{address}"
    if (scheme := proxy.partition("://")[0].lower()) not in ("http", "https"):
        raise ProxyError(f"only HTTP proxies are supported, and this one is {scheme}")
    return proxy


def _is_exempt(host: str, no_proxy: str) -> bool:
    """urllib knows names and their suffixes. People also write `*.corp.example` and `10.0.0.0/8`."""
    for entry in no_proxy.lower().replace(",", " ").split():
        if entry.startswith("*.") and host.endswith(entry[1:]):
            return True
        with contextlib.suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False):
                return True
    return False

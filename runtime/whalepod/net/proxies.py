"""Which proxy the user's environment names for a host."""

import contextlib
import ipaddress
import urllib.request

import httpx


def proxy_for(host: str, port: int) -> httpx.URL | None:
    """Off loopback all traffic is HTTPS. Blocking: on macOS and Windows this asks the system."""
    proxies = urllib.request.getproxies()
    address = proxies.get("https") or proxies.get("all")
    if not address or _is_exempt(host, port, proxies.get("no", "")):
        return None
    try:
        proxy = httpx.URL(address if "://" in address else f"http://{address}")
    except httpx.InvalidURL:
        raise httpx.ProxyError("its address is not a URL") from None
    if proxy.scheme not in ("http", "https"):
        raise httpx.ProxyError(f"only HTTP proxies are supported, and this one is {proxy.scheme}")
    return proxy


def _is_exempt(host: str, port: int, no_proxy: str) -> bool:
    """urllib knows names and their suffixes. People also write `*.corp.example` and `10.0.0.0/8`."""
    for entry in no_proxy.lower().replace(",", " ").split():
        if entry.startswith("*.") and host.endswith(entry[1:]):
            return True
        with contextlib.suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False):
                return True
    return bool(urllib.request.proxy_bypass(f"{host}:{port}"))

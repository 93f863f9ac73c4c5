"""What sets DeepSeek's own endpoint apart."""

from whalepod_protocol.settings import DEFAULT_BASE_URL

from ..net.endpoint import Endpoint


def is_deepseek(endpoint: Endpoint) -> bool:
    return endpoint.origin == DEFAULT_BASE_URL


def model_endpoint(base_url: str) -> Endpoint:
    endpoint = Endpoint.parse(base_url)
    # DeepSeek serves both, and uploads are remembered by URL. Other servers need their `/v1`.
    return endpoint._replace(url=DEFAULT_BASE_URL) if endpoint.url == f"{DEFAULT_BASE_URL}/v1" else endpoint

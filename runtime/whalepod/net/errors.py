"""How a request fails before its answer is whole. An error status is an answer, and none of these."""


class HttpError(Exception):
    """The connection broke, or what came over it is not HTTP."""


class ConnectError(HttpError):
    """Nothing was sent. Its cause is the system's error."""


class ProxyError(HttpError):
    """The proxy cannot be used or reached, or it refused."""


class Unanswered(HttpError):
    """The connection ended before the first byte of a response."""

"""What went wrong, as a code that the actors act on and a message that says what the user can do."""

import re
import ssl
import time
from typing import Any

from whalepod_actors.ports.model import ModelError
from whalepod_protocol import codec
from whalepod_protocol.errors import InvalidInput

from ..net.endpoint import Endpoint
from ..net.errors import ConnectError, HttpError, ProxyError
from .endpoint import is_deepseek

_QUOTED_CHARACTERS = 500
# In the words of DeepSeek, OpenRouter and its providers, vLLM, llama.cpp, Ollama and LM Studio.
_OVERFLOW = re.compile(
    r"maximum (context|model|allowed input) length|context length is only|prompt (is )?too long"
    r"|(exceeds?|greater than|longer than) the (available |model's )?context"
    r"|exceed_context_size|greater than max_model_len"
    r"|context[ _](size|length|window)[ _](has been )?exceeded",
    re.IGNORECASE,
)
_WINDOW = re.compile(
    r"(?:(?:context length|model length|allowed input length|context size) (?:is only |is |of |\()"
    r"|max_model_len=(?:max_total_tokens=)?)(\d{3,9})\b"
)
_LAPSED = ("file_ids do not exist", "file data not found", "invalid file_id")
_ABOUT_AN_IMAGE = re.compile(r"(?<![-/])\bimages?\b(?!-)", re.IGNORECASE)  # and not part of a model's name


class Refusal(ModelError):
    """An answer with an error status."""

    status = 0


class FilesLapsed(Refusal):
    """The request names uploads that the server no longer has. `said` lists them, on DeepSeek at least."""

    said = ""


class StillLoading(Refusal):
    """The server is up, and has not yet read its model into memory."""


def no_key(endpoint: Endpoint) -> ModelError:
    where = " Create one at https://platform.deepseek.com/api_keys." if is_deepseek(endpoint) else ""
    variables = "DEEPSEEK_API_KEY" if is_deepseek(endpoint) else "DEEPSEEK_API_KEY and DEEPSEEK_BASE_URL"
    return ModelError(
        "no_key",
        f"There is no API key for {endpoint.origin}.{where} Enter it in the chat's key field or with "
        f"`whalepod login`, or set {variables}.",
    ).coded("key_missing", server=endpoint.origin)


def broken_reply(what: str) -> ModelError:
    return ModelError("unavailable", f"{what} Try again in a moment.").coded("broken_reply", detail=what)


def unreachable(endpoint: Endpoint, error: HttpError) -> ModelError:
    if isinstance(error, ProxyError):
        return ModelError("unavailable", f"The proxy failed: {error}. Check HTTPS_PROXY and NO_PROXY.").coded(
            "proxy_failed", detail=error
        )
    if isinstance(error.__cause__, ssl.SSLCertVerificationError):
        return ModelError(
            "bad_request",
            f"The certificate of {endpoint.origin} is not trusted ({error.__cause__.verify_message}). "
            "If your network has its own certificate authority, add it to the system's store, "
            "or name its file in SSL_CERT_FILE.",
        ).coded("certificate", server=endpoint.origin, detail=error.__cause__.verify_message)
    if not isinstance(error, ConnectError):
        return broken_reply(f"The connection to {endpoint.origin} broke: {error}.")
    if endpoint.loopback and isinstance(error.__cause__, ConnectionRefusedError):
        return ModelError(
            "unavailable",
            f"Nothing is listening at {endpoint.origin}. Start the server, or change the base URL.",
        ).coded("not_listening", server=endpoint.origin)
    return ModelError(
        "unavailable", f"Cannot connect to {endpoint.origin}: {error}. Check the network and the base URL."
    ).coded("cannot_connect", server=endpoint.origin, detail=error)


def refusal(endpoint: Endpoint, status: int, body: str, retry_after: str | None) -> Refusal:
    """For an error status. The body may be JSON of several shapes, text or a proxy's page."""
    try:
        document = codec.loads(body)
    except (InvalidInput, ValueError):
        document = re.sub(r"<[^<>]*>", " ", body)
    error = _classify(endpoint, status, *_read_error(document))
    error.status, error.retry_after = status, _seconds(retry_after)
    return error


def error_in_reply(endpoint: Endpoint, document: dict[str, Any]) -> Refusal:
    """For an error object inside a 200. Without a status of its own, it counts as the server's fault."""
    said, details = _read_error(document)
    code = details.get("code")
    return _classify(endpoint, code if isinstance(code, int) and 400 <= code < 600 else 503, said, details)


def excerpt(text: str) -> str:
    text = "".join(filter(str.isprintable, " ".join(text[: 8 * _QUOTED_CHARACTERS].split())))
    # Cutting between words never leaves part of a key, which redaction would miss.
    return text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS].rpartition(" ")[0] + " …"


def _read_error(document: Any) -> tuple[str, dict[str, Any]]:
    if isinstance(document, dict):
        document = document.get("error") or document.get("detail") or document
    if not isinstance(document, dict):
        return str(document), {}
    said = str(document.get("message") or document)
    if isinstance(metadata := document.get("metadata"), dict) and metadata.get("raw"):
        said += f": {metadata['raw']}"  # OpenRouter keeps its provider's words here.
    return said, document


def _classify(endpoint: Endpoint, status: int, said: str, details: dict[str, Any]) -> Refusal:
    server = "DeepSeek" if is_deepseek(endpoint) else endpoint.origin
    quote = f" The server said: {quoted}" if (quoted := excerpt(said)) else ""
    facts = {"server": server, "status": status, "said": quoted}
    clues = f"{said} {details.get('type')} {details.get('code')}"
    if "max_tokens" in said:
        quote = f" A lower `outputReserve` in the settings may help.{quote}"
    if status == 401:
        advice = "Enter another in the chat's key field or with `whalepod login`, or set DEEPSEEK_API_KEY."
        return Refusal("bad_key", f"{server} refused the API key. {advice}{quote}").coded(
            "key_refused", **facts
        )
    if status == 402 or "insufficient_quota" in clues:
        where = " at https://platform.deepseek.com/top_up" if is_deepseek(endpoint) else ""
        return Refusal(
            "no_balance", f"Your balance with {server} has run out. Top it up{where}.{quote}"
        ).coded("balance_out", **facts)
    if status == 429:
        advice = "Wait a moment, or run fewer conversations at once."
        return Refusal("rate_limited", f"{server} is limiting your requests. {advice}{quote}").coded(
            "limiting", **facts
        )
    if status == 413 or _OVERFLOW.search(clues):
        named = _WINDOW.search(said)
        window = details.get("n_ctx") or (named and int(named[1]))
        return Refusal(
            "context_overflow",
            f"The conversation is too long for the model. Compact it, or start a new one.{quote}",
            context_window=window if isinstance(window, int) and window > 0 else None,
        ).coded("too_long", **facts)
    if any(words in said for words in _LAPSED):
        lapsed = FilesLapsed(
            "bad_request", f"{server} has lost an uploaded image. Send the prompt again.{quote}"
        ).coded("image_lapsed", **facts)
        lapsed.said = said
        return lapsed
    if status == 503 and "Loading model" in said:
        return StillLoading(
            "unavailable", f"{server} is still loading its model. Try again in a moment."
        ).coded("loading", **facts)
    # To a model without vision, llama.cpp answers 500 and OpenRouter 404.
    bad_image = "image input" in said or (status in (400, 422) and _ABOUT_AN_IMAGE.search(said))
    if "Content Exists Risk" in said or bad_image or (status == 403 and "flagged" in said):
        return Refusal("content_refused", f"{server} refused something in this conversation.{quote}").coded(
            "filtered", **facts
        )
    if status >= 500 or status == 408:
        return Refusal(
            "unavailable", f"{server} is busy or down (HTTP {status}). Try again in a moment.{quote}"
        ).coded("server_down", **facts)
    advice = {
        403: " Check what your key is allowed to use.",
        404: " Check the model's name and the base URL, which on most servers ends in /v1.",
    }.get(status, "")
    return Refusal("bad_request", f"{server} refused the request (HTTP {status}).{advice}{quote}").coded(
        "request_refused", **facts
    )


def _seconds(retry_after: str | None) -> float | None:
    if not retry_after:
        return None
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", retry_after):
        return float(retry_after)
    from email.utils import parsedate_to_datetime

    try:
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None

"""What a model's entry in the settings changes in its requests."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any

from whalepod_actors.ports.model import ModelError
from whalepod_protocol.settings import Effort, Settings
from whalepod_protocol.usage import ModelInfo

from ..net.endpoint import Endpoint
from ..system.environment import VARIABLE

_CREDENTIAL = re.compile(r"auth|key|token|secret|cookie|passw|signature|credential", re.IGNORECASE)
_LIKE_A_TOKEN = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=.~-]{16,}")


def with_fields(options: dict[str, Any], model: ModelInfo, effort: Effort) -> dict[str, Any]:
    return _patched(_patched(options, model.fields or {}), (model.fields_by_effort or {}).get(effort, {}))


def _patched(target: Any, patch: Mapping[str, Any]) -> dict[str, Any]:
    """As a JSON merge patch: objects are merged, and null removes."""
    result = dict(target) if isinstance(target, dict) else {}
    for name, value in patch.items():
        if value is None:
            result.pop(name, None)
        else:
            result[name] = _patched(result.get(name), value) if isinstance(value, dict) else value
    return result


def headers_for(model: ModelInfo, endpoint: Endpoint) -> dict[str, str]:
    """Empty for any origin but the one that the entry names: the base URL may have changed."""
    if (
        not (model.headers and model.headers_for)
        or Endpoint.parse(model.headers_for).origin != endpoint.origin
    ):
        return {}
    headers = {}
    for name, template in model.headers.items():
        for variable, default in (match.groups() for match in VARIABLE.finditer(template)):
            if default is None and not os.environ.get(variable):
                raise ModelError(
                    "bad_request",
                    f"The header {name} needs ${{{variable}}}. Set it in Whalepod's environment.",
                )
        value = headers[name] = _filled(template)
        if not (value.isascii() and value.isprintable()):
            raise ModelError("bad_request", f"The header {name} holds a line break, or is not ASCII.")
    return headers


def has_credential(headers: Mapping[str, str]) -> bool:
    return any(map(_CREDENTIAL.search, headers))


def learn_secrets(settings: Settings, learn: Callable[[str], None]) -> None:
    """Not every value is one: to redact a title or a team's name would damage each text that has the word."""
    for model in settings.models.values():
        for name, template in (model.headers or {}).items():
            for match in VARIABLE.finditer(template):
                learn(os.environ.get(match[1], "").strip())
            value = _filled(template)
            last_word = value.rpartition(" ")[2]  # without a scheme such as `Bearer`
            if _CREDENTIAL.search(name) or _LIKE_A_TOKEN.fullmatch(last_word):
                learn(value)
                learn(last_word)


def _filled(template: str) -> str:
    return VARIABLE.sub(lambda match: os.environ.get(match[1]) or match[2] or "", template).strip()

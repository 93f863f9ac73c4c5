"""What a model's entry may not hold. No message repeats a header's value."""

import re

from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.usage import ModelInfo

from ..net.endpoint import Endpoint

_OWN_FIELDS = {"messages", "stream", "tools"}
_OWN_HEADERS = {
    "accept-encoding",
    "connection",
    "content-length",
    "content-type",
    "host",
    "transfer-encoding",
}


def check_model(model: ModelInfo) -> None:
    if min(model.context_window, model.max_output) < 1:
        raise InvalidInput("contextWindow and maxOutput must be above 0")
    for fields in (model.fields or {}, *(model.fields_by_effort or {}).values()):
        if own := _OWN_FIELDS & fields.keys():
            raise InvalidInput(f"the field {min(own)} is Whalepod's own, and cannot be changed")
    for name in model.headers or ():
        if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
            raise InvalidInput("a header's name may have only letters, digits, `-`, `_` and `.`")
        if name.lower() in _OWN_HEADERS:
            raise InvalidInput(f"the header {name} is Whalepod's own, and cannot be changed")
    if model.headers_for:
        try:
            Endpoint.parse(model.headers_for)
        except InvalidInput as error:
            raise InvalidInput(f"headersFor: {error}") from None

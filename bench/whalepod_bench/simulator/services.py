"""The endpoints other than chat."""

from typing import TYPE_CHECKING

import orjson

from .errors import ApiError
from .http import Exchange
from .request import Json
from .rules import MAX_OUTPUT, MODELS

if TYPE_CHECKING:
    from .server import Simulator


def answer(simulator: "Simulator", exchange: Exchange, path: str) -> Json:
    match exchange.method, path.strip("/").split("/"):
        case "GET", ["models"]:
            return {
                "object": "list",
                "data": [_model(name, simulator.context_window) for name in simulator.models],
            }
        case "GET", ["user", "balance"]:
            return _balance(simulator.balance)
        case "POST", ["tools", "search"]:
            query = _search_query(exchange.body)
            simulator.searches.append(query)
            return {"results": list(simulator.search_results[: query.get("count", 10)])}
        case "POST", ["files"]:
            return simulator.files.upload(exchange.headers.get("content-type", ""), exchange.body)
        case "GET", ["files"]:
            return simulator.files.page(exchange.query)
        case "GET", ["files", file_id]:
            return simulator.files.get(file_id)
        case "DELETE", ["files", file_id]:
            return simulator.files.delete(file_id)
    raise ApiError(status=404)


def _model(name: str, context_window: int) -> Json:
    return {
        "id": name,
        "object": "model",
        "owned_by": "deepseek" if name in MODELS else "simulator",
        "name": name,
        "context_window": context_window,
        "max_output_tokens": MAX_OUTPUT,
        "input_modalities": ["text", "image"] if name == "deepseek-flash" else ["text"],
        "output_modalities": ["text"],
        "effort": {"supported_levels": ["none", "low", "high", "max"], "default_level": "high"},
    }


def _balance(amount: str) -> Json:
    amounts = {"total_balance": amount, "granted_balance": "0.00", "topped_up_balance": amount}
    return {"is_available": float(amount) > 0, "balance_infos": [{"currency": "USD", **amounts}]}


def _search_query(body: bytes) -> Json:
    try:
        query = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise ApiError(f"Failed to parse the request body as JSON: {error}") from None
    if not isinstance(query, dict) or not query.get("query") or query.get("count", 10) not in range(1, 51):
        raise ApiError("A search needs a `query`, and a `count` from 1 to 50")
    return query

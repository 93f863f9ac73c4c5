"""httpx, on a transport that costs one step per socket read and not one per streamed token."""

import importlib
import sys
from typing import Any


def _import_httpx_without_its_command_line() -> None:
    """`httpx.main` pulls in click, rich and pygments: two thirds of the import. Load it on demand."""
    modules: dict[str, Any] = sys.modules
    modules["httpx._main"] = None  # reads as "not installed", which httpx allows for
    try:
        httpx = vars(importlib.import_module("httpx"))
    finally:
        del modules["httpx._main"]
    stand_in = httpx.pop("main")

    def load_on_demand(name: str) -> Any:
        if name != "main":
            raise AttributeError(f"module 'httpx' has no attribute {name!r}")
        try:
            return importlib.import_module("httpx._main").main
        except ImportError:
            return stand_in

    httpx["__getattr__"] = load_on_demand


if "httpx" not in sys.modules:
    _import_httpx_without_its_command_line()

"""The API for trio, all of which `whalepod` offers."""

from typing import TYPE_CHECKING

from ..system.collector import long_lived

with long_lived():
    from . import common
    from .chat import Chat as Chat
    from .common import *  # noqa: F403
    from .opening import open_runtime as open_runtime
    from .runtime import Runtime as Runtime
    from .turn import Turn as Turn

if not TYPE_CHECKING:  # A type checker cannot read a computed list, and goes by the imports.
    __all__ = ["Chat", "Runtime", "Turn", "open_runtime", *(name for name in vars(common) if name[0] != "_")]

"""What the file tools of one run share."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from whalepod_protocol.transcript import Attachment

from ..context import ToolContext
from .versions import Versions

KeepImage = Callable[[str, bytes], Awaitable[Attachment]]


class Desk(NamedTuple):
    site: ToolContext
    versions: Versions
    keep_image: KeepImage | None

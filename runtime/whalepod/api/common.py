"""The public names that are the same objects in `whalepod`, `whalepod.aio` and `whalepod.sync`."""

from whalepod_actors.messages import Decision
from whalepod_actors.ports.model import ModelError
from whalepod_actors.ports.tools import ToolError
from whalepod_actors.rules.seen import Seen
from whalepod_protocol import events
from whalepod_protocol.errors import (
    Busy,
    Closed,
    InvalidInput,
    NotFound,
    StorageError,
    WhalepodError,
    WorkspaceError,
)
from whalepod_protocol.settings import Choices, Settings
from whalepod_protocol.transcript import Attachment

from ..host import Host
from ..storage.memory import MemoryStore
from .approvals import ApprovalRequest, Approver
from .host_tools import tool
from .progress import Outcome
from .workspaces import INSTRUCTIONS

__all__ = [
    "INSTRUCTIONS",
    "ApprovalRequest",
    "Approver",
    "Attachment",
    "Busy",
    "Choices",
    "Closed",
    "Decision",
    "Host",
    "InvalidInput",
    "MemoryStore",
    "ModelError",
    "NotFound",
    "Outcome",
    "Seen",
    "Settings",
    "StorageError",
    "ToolError",
    "WhalepodError",
    "WorkspaceError",
    "events",
    "tool",
]

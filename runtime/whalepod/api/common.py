"""The public names that are the same objects in `whalepod`, `whalepod.aio` and `whalepod.sync`."""

from whalepod_actors.messages import Decision as Decision
from whalepod_actors.ports.model import ModelError as ModelError
from whalepod_actors.ports.tools import ToolError as ToolError
from whalepod_actors.rules.seen import Seen as Seen
from whalepod_protocol import events as events
from whalepod_protocol.checkouts import MergeReport as MergeReport
from whalepod_protocol.errors import Busy as Busy
from whalepod_protocol.errors import Closed as Closed
from whalepod_protocol.errors import InvalidInput as InvalidInput
from whalepod_protocol.errors import NotFound as NotFound
from whalepod_protocol.errors import StorageError as StorageError
from whalepod_protocol.errors import WhalepodError as WhalepodError
from whalepod_protocol.errors import WorkspaceError as WorkspaceError
from whalepod_protocol.settings import Choices as Choices
from whalepod_protocol.settings import Settings as Settings
from whalepod_protocol.transcript import Attachment as Attachment

from ..host import Host as Host
from ..storage.memory import MemoryStore as MemoryStore
from .approvals import ApprovalRequest as ApprovalRequest
from .approvals import Approver as Approver
from .hooks import CallResult as CallResult
from .hooks import Hooks as Hooks
from .hooks import TurnEnd as TurnEnd
from .host_tools import CalledBy as CalledBy
from .host_tools import tool as tool
from .progress import Outcome as Outcome
from .system_prompt import INSTRUCTIONS as INSTRUCTIONS

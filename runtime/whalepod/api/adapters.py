"""The adapters of one runtime."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import trio

from whalepod_actors.ports.store import Leftovers
from whalepod_protocol.errors import StorageError
from whalepod_protocol.history import Conversation
from whalepod_protocol.settings import Settings

from ..commands.processes import Processes
from ..host import Host
from ..masking.pasted import PastedSecrets
from ..masking.workspace import KnownSecrets
from ..models.client import DeepSeek
from ..net.endpoint import Endpoint
from ..net.keys import Keys
from ..storage.attachments import Attachments
from ..storage.conversations import images_of
from ..storage.rules import WorkspaceRules
from ..tools.files.versions import Versions
from ..tools.mcp.servers import McpServers
from ..tools.web.client import Web
from ..undo import UndoStore
from ..workspace.locks import FolderLocks


class Adapters:
    def __init__(
        self,
        home: Path,
        host: Host,
        api_key: str | None,
        initial: Settings,
        settings: Callable[[], Settings],
        nursery: trio.Nursery,
    ) -> None:
        self.home, self.host, self.nursery = home, host, nursery
        self.keys = Keys(host, api_key, Endpoint.parse(initial.base_url))
        self.secrets = KnownSecrets(self.keys.redact, home)
        self.pasted = PastedSecrets(self.keys.redact)
        self.attachments = Attachments(home)
        self.deepseek = DeepSeek(settings, self.keys, self.attachments)
        self.processes = Processes(home, nursery, redact=self.keys.redact)
        self.locks = FolderLocks(home)
        self.rules = WorkspaceRules(home)
        self.undo = UndoStore(home, self.keys.redact)
        self.versions = Versions()
        self.web = Web(home, self.processes, self.deepseek.search)
        self.mcp = McpServers(home, host, settings, self.keys.redact, nursery)

    async def keep_images_of(self, conversation: Conversation) -> None:
        await self.attachments.use(conversation.id, images_of(conversation))

    async def release(self, conversation_id: str) -> None:
        """Let go of what a deleted conversation kept alive."""
        self.mcp.add_to(conversation_id, {})
        self.undo.forget(conversation_id)
        await self.processes.stop_jobs_of(conversation_id)
        with suppress(StorageError):  # It has been deleted all the same, and erasing it sees to its images.
            await self.deepseek.release_images(conversation_id)

    async def erase(self, leftovers: Leftovers, conversation_ids: set[str]) -> None:
        """Remove what was kept for turns that those conversations have lost for good."""
        await trio.to_thread.run_sync(self.undo.erase, leftovers.turns)
        await self.deepseek.erase_images(leftovers.images, conversation_ids)

    async def aclose(self) -> None:
        await self.web.aclose()
        await self.deepseek.aclose()

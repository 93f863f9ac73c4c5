"""An open runtime, as a host sees it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import trio
from attrs import evolve

from whalepod_actors.ports.store import Listing
from whalepod_actors.ports.tools import Tool, ToolError
from whalepod_actors.rules.allowing import listed
from whalepod_protocol.checkouts import CheckoutOnDisk
from whalepod_protocol.copies import detached
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.events import Event
from whalepod_protocol.history import Conversation, Summary, Trashed
from whalepod_protocol.rules import Rule
from whalepod_protocol.settings import Choices, Settings
from whalepod_protocol.skills import Skill
from whalepod_protocol.status import (
    Activity,
    ActorStatistics,
    Drafts,
    Job,
    KeyStatus,
    LiveGeneration,
    StatusChange,
)
from whalepod_protocol.transcript import Attachment
from whalepod_protocol.workspace import Binding

from ..commands.sandboxes import why_unwanted
from ..context.skills import list_skills
from ..host import Host
from ..net.endpoint import Endpoint
from ..storage.attachments.sending import lost_among
from ..storage.conversations import is_blank, newest_first
from ..storage.search import found, words_of
from ..workspace.binding import bind
from ..workspace.completion import complete_path
from ..workspace.roots import Roots
from . import views
from .arguments import guarded
from .chat import Chat
from .core import Core, Topic
from .feed import Feed
from .rules import rule_with_id

Folders = str | Path | Sequence[str | Path] | None


async def bind_folders(folders: Folders) -> Binding:
    listed = [folders] if isinstance(folders, str | Path) else folders or []
    return await trio.to_thread.run_sync(bind, [Path(folder) for folder in listed])


class Runtime:
    """Made by `open_runtime`."""

    home: Path
    host: Host
    events: Feed[Event]
    """Every event of every conversation: `with runtime.events.listening(function):`."""
    changes: Feed[Topic]
    """Tells that `jobs` have changed, or `settings`, which takes in the key, the workspace and trust."""
    status_changes: Feed[StatusChange]
    """Tells each conversation's new status or title."""
    redact: Callable[[str], str]
    """Gives a text without the API keys that this runtime has seen."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self.home, self.host, self.redact = core.home, core.host, core.keys.redact
        self.events, self.changes, self.status_changes = core.events, core.changes, core.status_changes

    @guarded
    async def recover(self) -> list[Drafts]:
        """Put in order what crashed runtimes left, and give the prompts that are held back."""
        return await self._core.recover()

    async def shut_down(self) -> None:
        """Interrupt every turn, and wait until its outcome is stored and published. Closing does this too."""
        await self._core.shut_down()

    # Conversations

    @guarded
    async def new_conversation(
        self,
        *,
        workspace: Folders = None,
        private: bool = False,
        choices: Choices | None = None,
        isolated: bool | None = None,
        instructions: str | None = None,
        builtin_tools: Collection[str] | None = None,
        tools: Sequence[Tool] | None = None,
    ) -> Chat:
        """Nothing is stored before its first prompt, and of a private one nothing ever.

        An `isolated` one works in a checkout of the workspace as it is now. By default the setting decides.
        The last three take the place of the runtime's own, for as long as it is open.
        """
        setup = self._core.setups.changed(None, instructions, builtin_tools, tools)
        binding = self.workspace if workspace is None else await bind_folders(workspace)
        chat = Chat(self._core, await self._core.create(binding, private, choices or Choices(), isolated))
        self._core.setups.give(chat.id, setup)
        return chat

    @guarded
    async def conversation(
        self,
        conversation_id: str,
        *,
        instructions: str | None = None,
        builtin_tools: Collection[str] | None = None,
        tools: Sequence[Tool] | None = None,
    ) -> Chat:
        """A stored conversation. It goes on in its own workspace, unless it is given `rebind()`."""
        chat = Chat(self._core, conversation_id)
        await chat.view()
        setups = self._core.setups
        setups.give(chat.id, setups.changed(chat.id, instructions, builtin_tools, tools))
        return chat

    @guarded
    def chat(self, conversation_id: str) -> Chat:
        """As `conversation`, without a look at the store: if there is no such one, its methods say so."""
        return Chat(self._core, conversation_id)

    @guarded
    def chat_started_by(self, request_id: str, text: str, *, isolated: bool | None = None) -> Chat:
        """A new conversation for this first prompt, or the one that it started before, in any runtime."""
        return Chat(self._core, self._core.conversation_started_by(request_id, text, isolated))

    @guarded
    async def history(self, query: str = "") -> Listing:
        """The conversations with each word of `query` in their title or messages, newest first."""
        await self._core.recover()
        # Looked at on both sides of the wait, or one that is settled meanwhile could be in neither.
        live = self._live_summaries(query)
        stored = await self._core.store.listing(query)
        summaries = {summary.id: summary for summary in stored.summaries} | live | self._live_summaries(query)
        return Listing(newest_first(map(self._core.statuses.current, summaries.values())), stored.problems)

    @guarded
    async def statuses(self) -> list[Summary]:
        """The conversations that are not idle, newest first. `status_changes` goes on from here."""
        await self._core.recover()
        return await self._core.statuses.not_idle()

    @guarded
    async def look_elsewhere(self) -> None:
        """Tell `status_changes` what other processes have done in the store since the last call."""
        await self._core.statuses.look_elsewhere()

    @guarded
    async def trash(self) -> list[Trashed]:
        """What was deleted, or dropped by a retry, in the last 30 days. Newest first."""
        return await self._core.trash.listing()

    @guarded
    async def restore(self, conversation_id: str) -> Chat:
        """Take an entry back from the trash. What a retry dropped returns as a conversation of its own."""
        await Chat(self._core, conversation_id).restore()
        return await self.conversation(conversation_id)

    @guarded
    async def erase(self, conversation_id: str) -> None:
        """Delete an entry of the trash for good, with its undo data, images and what its retries dropped."""
        await self._core.trash.erase(conversation_id)

    @guarded
    async def empty_trash(self) -> None:
        await self._core.trash.erase(None)

    @guarded
    async def check_isolation(self) -> None:
        """Raises `WorkspaceError` with the reason, if a new conversation cannot be isolated."""
        await trio.to_thread.run_sync(self._core.checkouts.decide, True, self.workspace, False)

    @guarded
    async def checkouts(self) -> list[CheckoutOnDisk]:
        """Those of all isolated conversations, the ones in the trash included."""
        return await self._core.checkouts.listing()

    @guarded
    async def importable(self) -> int:
        """How many conversations of the extension that Whalepod replaces have not been imported."""
        from ..storage.importer import importable

        return await importable(self.home.parent, self.home)

    @guarded
    async def import_history(self, source: Path | None = None) -> tuple[int, list[str]]:
        """Import that extension's history and settings. Gives a count, and what to tell the user."""
        from ..storage.importer import import_history

        result = await import_history(source or self.home.parent, self.home, self._core.store)
        await self.save_settings({})
        return result

    def _live_summaries(self, query: str) -> dict[str, Summary]:
        words = words_of(query)
        live = (state.conversation for state in self._core.supervisor.states())
        return {
            each.id: match
            for each in live
            if not each.private and not is_blank(each)
            if (match := found(Summary.of(each), (message.content for message in each.messages), words))
        }

    # What is going on. None of these waits, so each shows one instant.

    def generations(self) -> list[LiveGeneration]:
        return [views.live_generation(state) for state in self._core.supervisor.states() if state.running]

    def activity(self) -> list[Activity]:
        return list(filter(None, map(views.activity_of, self._core.supervisor.states())))

    def statistics(self) -> ActorStatistics:
        root = self._core.supervisor.statistics()
        return evolve(root, children=root.children + self._core.mcp.statistics())

    def context_window(self, conversation: Conversation) -> int:
        """That of its model: as configured, unless the server has shown it to be smaller."""
        if not isinstance(conversation, Conversation):
            raise InvalidInput("`conversation` must be a Conversation, as in `Chat.view()`.")
        return self._core.supervisor.window_of(conversation)

    def jobs(self) -> list[Job]:
        return self._core.processes.jobs()

    @guarded
    async def stop_job(self, job_id: str) -> None:
        await self._core.processes.stop_job(job_id)

    # Attachments

    @guarded
    async def attach(self, name: str, data: bytes, *, private: bool = False) -> Attachment:
        """As `Chat.attach`, for a prompt that has no conversation yet. A private image stays off the disk."""
        return await self._core.attachments.add(name, data, private=private)

    @guarded
    async def image(self, image_id: str) -> tuple[str, bytes]:
        """An attached image's media type and bytes."""
        return await self._core.attachments.image(image_id)

    @guarded
    def lost_attachments(self, attachments: Sequence[Attachment]) -> list[Attachment]:
        """Those that must be attached again. Snapshots of texts are kept in memory only."""
        return lost_among(attachments, self._core.attachments)

    # The workspace

    @property
    def workspace(self) -> Binding:
        """Where new conversations work, unless they are given another."""
        return self._core.workspace

    @guarded
    async def roots(self) -> Roots:
        """The workspace's folders, which translate between real paths and `./` names."""
        return await trio.to_thread.run_sync(Roots.capture, self.workspace, self.home)

    @guarded
    async def set_workspace(self, folders: Folders) -> None:
        """For new conversations. Those that exist keep their own."""
        self._core.workspace = await bind_folders(folders)
        self.changes.publish("settings")

    @guarded
    async def complete_path(self, prefix: str) -> list[str]:
        return await complete_path(await self.roots(), prefix)

    @guarded
    async def skills(self) -> list[Skill]:
        """Those that a prompt can call by starting with `/name`, in the order of their names."""
        return await list_skills(await self.roots())

    @guarded
    async def rules(self) -> list[Rule]:
        """What is saved as always allowed in the workspace. A `Chat` also lists its own."""
        return listed(await self._core.rules.saved(self.workspace), "workspace")

    @guarded
    async def revoke_rule(self, rule_id: str) -> None:
        store = self._core.rules
        await store.revoke(self.workspace, rule_with_id(rule_id, await store.saved(self.workspace)))

    # Settings and the key

    @property
    def settings(self) -> Settings:
        return detached(self._core.supervisor.settings)

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint.parse(self.settings.base_url)

    def configure(self, /, **settings: Any) -> None:
        """Change settings for this runtime alone, with effect at once: `configure(max_concurrent=4)`."""
        self._core.require_open()
        self._core.configuration.override(settings)
        self._core.put_in_force()

    @guarded
    async def save_settings(self, changes: Mapping[str, Any]) -> None:
        """Change settings, named as in settings.json, for this runtime and for those that start later."""
        await self._core.configuration.save(changes)
        self._core.put_in_force()

    @guarded
    async def reload_settings(self) -> list[str]:
        """Take over what has been saved elsewhere. Gives what is wrong, such as keys that we do not know."""
        configuration = self._core.configuration
        await configuration.reload()
        if configuration.settings != self._core.supervisor.settings:
            self._core.put_in_force()
        return configuration.problems

    def host_changed(self) -> None:
        """Call it after changing `host`. The key is read afresh, and without trust MCP servers stop."""
        self._core.keys.reread(self.endpoint)
        self._core.mcp.reconcile()
        self.changes.publish("settings")

    @guarded
    async def key_status(self) -> KeyStatus:
        return await self._core.keys.status(self.endpoint)

    @guarded
    async def set_key(self, key: str) -> None:
        """Keep a key for the present endpoint, if the endpoint accepts it. An empty one forgets the key."""
        if key.strip():
            await self._core.deepseek.check_key(key)
        await self._core.keys.set(self.endpoint, key)
        self.changes.publish("settings")

    @guarded
    async def check_endpoint(self) -> None:
        """Raise `ModelError` if the endpoint cannot be reached, or refuses the key. It costs no tokens."""
        await self._core.deepseek.check_key(await self._core.keys.get(self.endpoint) or "none")

    @guarded
    async def check_sandbox(self) -> str | None:
        """None if commands have a sandbox that has passed its trial run. Else why not, and the remedy."""
        settings = self.settings
        sandbox = why_unwanted(settings, self.host.terminal) or await self._core.sandboxes.find(settings)
        return sandbox if isinstance(sandbox, str) else None

    @guarded
    async def check_search(self) -> bool:
        """Try a search, and raise `ToolError` if it fails. False if SearXNG must be started first."""
        settings, web, trusted = self.settings, self._core.web, self.host.trusted
        if settings.search_engine == "off":
            raise ToolError("Search is turned off.")
        if await web.offer(settings, "Search", trusted=trusted):
            return False
        await web.search(settings, "whale", lambda _: None, agreed=False, trusted=trusted)
        return True

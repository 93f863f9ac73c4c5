"""An open runtime, as a host sees it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import trio
from attrs import evolve

from whalepod_actors.ports.store import Listing
from whalepod_actors.rules.allowing import listed
from whalepod_protocol.copies import detached
from whalepod_protocol.events import Event
from whalepod_protocol.history import Summary, Trashed
from whalepod_protocol.rules import Rule
from whalepod_protocol.settings import Choices, Settings
from whalepod_protocol.status import Activity, ActorStatistics, Job, KeyStatus, LiveGeneration
from whalepod_protocol.workspace import Binding

from ..net.endpoint import Endpoint
from ..storage.conversations import is_blank, matches, newest_first
from ..workspace.binding import bind
from ..workspace.roots import Roots
from . import views
from .arguments import guarded
from .chat import Chat
from .configuration import Configuration
from .feed import Feed
from .internals import Internals
from .rules import rule_with_id

Folders = str | Path | Sequence[str | Path] | None


async def bind_folders(folders: Folders) -> Binding:
    listed = [folders] if isinstance(folders, str | Path) else folders or []
    return await trio.to_thread.run_sync(bind, [Path(folder) for folder in listed])


class Runtime:
    """Made by `open_runtime`."""

    def __init__(
        self, internals: Internals, configuration: Configuration, workspace: Binding, events: Feed[Event]
    ) -> None:
        self.host, self.home = internals.parts.host, internals.parts.home
        self.workspace = workspace
        """Where new conversations work, unless they are given another."""
        self.events = events
        """Every event of every conversation: `with runtime.events.listening(function):`."""
        self.internals = internals
        """Not part of the API."""
        self._configuration = configuration

    # Conversations

    @guarded
    async def new_conversation(
        self, *, workspace: Folders = None, private: bool = False, choices: Choices | None = None
    ) -> Chat:
        """Nothing is stored before its first prompt, and of a private one nothing ever."""
        binding = self.workspace if workspace is None else await bind_folders(workspace)
        return Chat(self, self.internals.create(binding, private, choices or Choices()))

    @guarded
    async def conversation(self, conversation_id: str) -> Chat:
        """A stored conversation. It goes on in its own workspace, unless it is given `rebind()`."""
        chat = Chat(self, conversation_id)
        await chat.view()
        return chat

    @guarded
    async def history(self, query: str = "") -> Listing:
        """The conversations whose title or messages hold `query`, newest first."""
        await self.internals.recover()
        # Looked at on both sides of the wait, or one that is settled meanwhile could be in neither.
        live = self._live_summaries(query)
        stored = await self.internals.store.listing(query)
        summaries = {summary.id: summary for summary in stored.summaries} | live | self._live_summaries(query)
        return Listing(newest_first(summaries.values()), stored.problems)

    @guarded
    async def trash(self) -> list[Trashed]:
        """What was deleted, or dropped by a retry, in the last 30 days. Newest first."""
        return await self.internals.trash.listing()

    @guarded
    async def restore(self, conversation_id: str) -> Chat:
        """Take an entry back from the trash. What a retry dropped returns as a conversation of its own."""
        await Chat(self, conversation_id).restore()
        return await self.conversation(conversation_id)

    @guarded
    async def erase(self, conversation_id: str) -> None:
        """Delete an entry of the trash for good, with its undo data, images and what its retries dropped."""
        await self.internals.trash.erase(conversation_id)

    @guarded
    async def empty_trash(self) -> None:
        await self.internals.trash.erase(None)

    @guarded
    async def importable(self) -> int:
        """How many conversations of the extension that Whalepod replaces have not been imported."""
        from ..storage.importer import importable

        return await importable(self.home.parent, self.home)

    @guarded
    async def import_history(self, source: Path | None = None) -> tuple[int, list[str]]:
        """Import that extension's history and settings. Gives a count, and what could not be read."""
        from ..storage.importer import import_history

        result = await import_history(source or self.home.parent, self.home, self.internals.store)
        await self.save_settings({})
        return result

    def _live_summaries(self, query: str) -> dict[str, Summary]:
        live = (state.conversation for state in self.internals.supervisor.states())
        return {
            each.id: Summary.of(each)
            for each in live
            if not each.private and not is_blank(each)
            if matches(query, [each.title]) or matches(query, (message.content for message in each.messages))
        }

    # What is going on. None of these waits, so each shows one instant.

    def generations(self) -> list[LiveGeneration]:
        return [views.live_generation(state) for state in self.internals.supervisor.states() if state.running]

    def activity(self) -> list[Activity]:
        return [
            activity for state in self.internals.supervisor.states() if (activity := views.activity_of(state))
        ]

    def statistics(self) -> ActorStatistics:
        root = self.internals.supervisor.statistics()
        return evolve(root, children=root.children + self.internals.parts.mcp.statistics())

    def jobs(self) -> list[Job]:
        return self.internals.parts.processes.jobs()

    @guarded
    async def stop_job(self, job_id: str) -> None:
        await self.internals.parts.processes.stop_job(job_id)

    # The workspace

    @guarded
    async def set_workspace(self, folders: Folders) -> None:
        """For new conversations. Those that exist keep their own."""
        self.workspace = await bind_folders(folders)
        self.internals.announce_settings()

    @guarded
    async def complete_path(self, prefix: str) -> list[str]:
        from ..workspace.completion import complete_path

        return await complete_path(
            await trio.to_thread.run_sync(Roots.capture, self.workspace, self.home), prefix
        )

    @guarded
    async def rules(self) -> list[Rule]:
        """What is saved as always allowed in the workspace. A `Chat` also lists its own."""
        return listed(await self.internals.parts.rules.saved(self.workspace), "workspace")

    @guarded
    async def revoke_rule(self, rule_id: str) -> None:
        store = self.internals.parts.rules
        await store.revoke(self.workspace, rule_with_id(rule_id, await store.saved(self.workspace)))

    # Settings and the key

    @property
    def settings(self) -> Settings:
        return detached(self.internals.supervisor.settings)

    def configure(self, /, **settings: Any) -> None:
        """Change settings for this runtime alone, with effect at once: `configure(max_concurrent=4)`."""
        self.internals.require_open()
        self._put_in_force(self._configuration.override(settings))

    @guarded
    async def save_settings(self, changes: Mapping[str, Any]) -> None:
        """Change settings, named as in settings.json, for this runtime and for those that start later."""
        self._put_in_force(await self._configuration.save(changes))

    @guarded
    async def reload_settings(self) -> list[str]:
        """Take over what has been saved elsewhere. Gives what is wrong, such as keys that we do not know."""
        if (settings := await self._configuration.reload()) != self.settings:
            self._put_in_force(settings)
        return self._configuration.problems

    @guarded
    async def key_status(self) -> KeyStatus:
        return await self.internals.parts.keys.status(Endpoint.parse(self.settings.base_url))

    @guarded
    async def set_key(self, key: str) -> None:
        """Keep a key for the present endpoint, if the endpoint accepts it. An empty one forgets the key."""
        if key.strip():
            await self.internals.parts.deepseek.check_key(key)
        await self.internals.parts.keys.set(Endpoint.parse(self.settings.base_url), key)
        self.internals.announce_settings()

    def _put_in_force(self, settings: Settings) -> None:
        self.internals.supervisor.configure(settings)
        self.internals.parts.mcp.reconcile()
        self.internals.announce_settings()

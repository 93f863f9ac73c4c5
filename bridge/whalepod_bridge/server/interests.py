"""What one client is told without asking: the conversations that it follows, and the topics it watches."""

from attrs import evolve

from whalepod import Chat, NotFound, Runtime, Seen
from whalepod_protocol import events as ev
from whalepod_protocol import replies
from whalepod_protocol.history import Conversation
from whalepod_protocol.replies import Answer
from whalepod_protocol.status import Drafts, StatusChange


class Interests:
    def __init__(self, runtime: Runtime, banner: str) -> None:
        self._runtime, self._banner = runtime, banner
        self._followed: set[str] = set()
        """The conversations whose events this client gets."""
        self.topics = {"settings"}
        """What this client is sent unasked, at each change."""
        self._turns_running = {
            each.generation_id: each.conversation_id for each in runtime.activity() if each.generation_id
        }
        """Each running turn's conversation."""
        self._turns_followed: set[str] = set()
        self._turns_loaded: set[str] = set()
        self._status_changes: dict[str, StatusChange] = {}

    # Conversations

    def follow(self, conversation_id: str) -> Chat:
        self._followed.add(conversation_id)
        return self._runtime.chat(conversation_id)

    def note_loaded(self, conversation: Conversation) -> None:
        self._followed.add(conversation.id)
        self._turns_loaded.update(message.generation_id for message in conversation.messages)

    @property
    def seen(self) -> Seen:
        """The turns that this client knows of, which its retry may drop."""
        return Seen(self._turns_followed, self._turns_loaded)

    def follows(self, event: ev.Event) -> bool:
        """Whether this client gets the event. It must be given every one, to know which turns run."""
        followed = event.conversation_id in self._followed
        if isinstance(event, ev.GenerationAccepted):
            self._turns_running[event.generation_id] = event.conversation_id
            if followed:
                self._turns_followed.add(event.generation_id)
        elif isinstance(event, ev.Terminal):
            self._turns_running.pop(event.generation_id, None)
        return followed

    def chat_running(self, generation_id: str) -> Chat:
        if conversation_id := self._turns_running.get(generation_id):
            return self._runtime.chat(conversation_id)
        raise NotFound("That generation is not running.").coded("not_running")

    def snapshot(self, drafts: list[Drafts]) -> replies.GenerationSnapshot:
        self._followed.update(activity.conversation_id for activity in self._runtime.activity())
        generations = self._runtime.generations()
        self._turns_followed.update(each.generation_id for each in generations)
        return replies.GenerationSnapshot(generations, drafts)

    def resync(self) -> replies.GenerationSnapshot:
        self._turns_followed.clear()  # Some of their events were never sent.
        generations = [each for each in self._runtime.generations() if each.conversation_id in self._followed]
        return replies.GenerationSnapshot(generations, [], resync=True)

    # Topics

    async def state(self, topic: str) -> Answer:
        runtime = self._runtime
        if topic == "activity":
            return replies.ActivityChanged(runtime.activity(), runtime.settings.max_concurrent)
        if topic == "statuses":
            changes, self._status_changes = self._status_changes, {}
            elsewhere = tuple(key for key, change in changes.items() if change.from_elsewhere)
            return replies.Statuses([change.conversation for change in changes.values()], elsewhere)
        if topic == "jobs":
            return replies.Jobs(runtime.jobs())
        key, importable = await runtime.key_status(), await runtime.importable()
        # An MCP server's entry, a hook's command or a model's headers may hold keys, which no page needs.
        shown = evolve(runtime.settings.without_header_values(), mcp_servers={}, hooks={})
        return replies.SettingsState(
            shown, shown.catalog, key, runtime.workspace, runtime.host.trusted, importable, self._banner
        )

    def note_status(self, change: StatusChange) -> None:
        """Keep each conversation's latest for the next `statuses`."""
        unsent = self._status_changes.get(change.conversation.id, change)
        from_elsewhere = change.from_elsewhere or unsent.from_elsewhere
        self._status_changes[change.conversation.id] = StatusChange(change.conversation, from_elsewhere)

    def turn_ended(self, terminal: ev.Terminal) -> replies.TurnEnded:
        chat = self._runtime.chat(terminal.conversation_id)
        status = terminal.status if isinstance(terminal, ev.StreamDone) else "error"
        return replies.TurnEnded(chat.id, chat.title, status)

"""What the handles of one runtime share."""

import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Literal, TypeVar
from uuid import UUID, uuid4

import trio
from attrs import evolve

from whalepod_actors import messages as m
from whalepod_actors.ports.bundle import Ports
from whalepod_actors.ports.model import Model, ModelError
from whalepod_actors.ports.store import Store
from whalepod_actors.supervisor import Supervisor
from whalepod_protocol.checkouts import CheckoutState
from whalepod_protocol.codec import dumps
from whalepod_protocol.errors import Closed, InvalidInput, WhalepodError
from whalepod_protocol.events import Event, GenerationAccepted
from whalepod_protocol.history import Conversation
from whalepod_protocol.settings import Choices, Settings
from whalepod_protocol.status import Drafts, StatusChange
from whalepod_protocol.workspace import Binding

from ..commands.processes import Processes
from ..commands.sandboxes import Sandboxes
from ..host import Host
from ..masking.pasted import PastedSecrets
from ..masking.workspace import KnownSecrets, WorkspaceMasker
from ..models.client import DeepSeek
from ..models.entries import learn_secrets
from ..models.keys import Keys
from ..net.endpoint import Endpoint
from ..storage.attachments import Attachments
from ..storage.files import FileStore
from ..storage.rules import WorkspaceRules
from ..tools.files.versions import Versions
from ..tools.mcp.servers import McpServers
from ..tools.outputs import KeptOutputs
from ..tools.web.client import Web
from ..undo import UndoStore
from ..workspace.locks import FolderLocks
from ..workspace.roots import Roots
from ..workspace.writes import Writes
from .checkouts import CheckoutKeeper
from .configuration import Configuration
from .feed import Feed
from .hooks import Hooks
from .privacy import StoreWithPrivacy
from .progress import OpenTurns
from .setups import Setups
from .statuses import StatusKeeper
from .tracing import Tracing
from .trash import TrashKeeper
from .workspaces import LocalWorkspaces

T = TypeVar("T")
Topic = Literal["settings", "jobs"]

REMEMBERED_REQUESTS = 10_000


def now() -> int:
    """Epoch milliseconds."""
    return time.time_ns() // 1_000_000


class Core:
    def __init__(
        self,
        home: Path,
        host: Host,
        configuration: Configuration,
        workspace: Binding,
        nursery: trio.Nursery,
        *,
        api_key: str | None,
        model: Model | None,
        store: Store | None,
        hooks: Hooks | None,
        setups: Setups,
        attended: bool,
        resumes_queues: bool,
        allowed: frozenset[str],
    ) -> None:
        self.home, self.host, self.configuration, self.workspace = home, host, configuration, workspace
        self.events, self.changes = Feed[Event](), Feed[Topic]()
        self.status_changes = Feed[StatusChange]()
        initial = configuration.settings
        self.keys = Keys(host, api_key, Endpoint.parse(initial.base_url))
        learn_secrets(initial, self.keys.redact.learn)
        self.secrets = KnownSecrets(self.keys.redact, home)
        self.pasted = PastedSecrets(self.keys.redact)
        self.attachments = Attachments(home)
        self.deepseek = DeepSeek(self._settings_for_requests, self.keys, self.attachments)
        self.processes = Processes(home, nursery, redact=self.keys.redact)
        self.sandboxes = Sandboxes(home, nursery)
        self.locks = FolderLocks(home)
        self.checkouts = CheckoutKeeper(self, nursery)
        self.rules = WorkspaceRules(home)
        self.undo = UndoStore(home, self.keys.redact)
        self.versions = Versions()
        self.outputs = KeptOutputs()
        self.writes = Writes()
        self.web = Web(home, self.processes, self.deepseek.search)
        self.mcp = McpServers(home, host, lambda: self.supervisor.settings, self.keys.redact, nursery)
        self.processes.on_jobs_changed = lambda: self.changes.publish("jobs")
        self.model = self.deepseek if model is None else model
        self.store = StoreWithPrivacy(FileStore(home, self.pasted) if store is None else store)
        self.trash = TrashKeeper(self.store, self.attachments, self.undo, self.deepseek, self.checkouts, now)
        self.turns = OpenTurns()
        self.setups, self.hooks, self.tracing = setups, hooks, Tracing(self.pasted)
        self.own_turns: dict[str, None] = {}
        """The ids of the latest generations that this runtime ran."""
        self._started_by: dict[str, str] = {}
        self._stopped = trio.Event()
        self._token = trio.lowlevel.current_trio_token()
        self.workspaces = LocalWorkspaces(self)
        ports = Ports(
            self.model,
            self.store,
            self.workspaces,
            self.events.publish,
            now,
            self.keys.redact,
            attended,
            allowed,
            note_prompt=self.pasted.note,
            on_stranded=self.turns.interrupt_queued,
            on_status=lambda summary: self.status_changes.publish(StatusChange(summary)),
            is_awaited=self.turns.is_running,
            resumes_queues=resumes_queues,
            tracer_for=lambda conversation, prompt: self.tracing.tracer(
                conversation, prompt, self.supervisor.settings
            ),
        )
        self.supervisor = Supervisor(ports, initial)
        self.supervisor.configure(initial, mode_is_saved=configuration.mode_is_saved)
        self.statuses = StatusKeeper(self.store, self.supervisor, self.status_changes)

    # Its life

    async def supervise(self) -> None:
        try:
            await self.supervisor.run()
        finally:
            self._stopped.set()

    async def shut_down(self) -> None:
        self.supervisor.tell(m.Shutdown())
        await self._stopped.wait()

    async def aclose(self) -> None:
        await self.checkouts.remove_unused()
        await self.sandboxes.aclose()
        await self.web.aclose()
        await self.deepseek.aclose()

    def require_open(self) -> None:
        if not self.supervisor.alive:
            raise Closed("The runtime is closed.")
        if not trio.lowlevel.in_trio_run() or trio.lowlevel.current_trio_token() is not self._token:
            raise InvalidInput(
                "This runtime belongs to the trio run that opened it. From a thread, use `trio.from_thread`."
            )

    def hear(self, event: Event) -> None:
        if isinstance(event, GenerationAccepted):
            _remember(self.own_turns, event.generation_id, None)
        self.turns.hear(event)

    # Settings

    def put_in_force(self) -> None:
        """Call it after each change to `configuration`."""
        learn_secrets(self.configuration.settings, self.keys.redact.learn)
        self.supervisor.configure(self.configuration.settings, mode_is_saved=self.configuration.mode_is_saved)
        self.mcp.reconcile()
        self.changes.publish("settings")

    def _settings_for_requests(self) -> Settings:
        if problem := self.configuration.endpoint_in_doubt:
            raise ModelError("bad_request", problem).coded("endpoint_in_doubt")
        return self.supervisor.settings

    # Conversations

    async def roots_of(self, conversation_id: str) -> Roots:
        if state := self.supervisor.state_of(conversation_id):
            conversation = state.conversation
        else:
            conversation = (await self.store.page(conversation_id, None)).conversation
        if conversation.checkout:
            await self.checkouts.ready(conversation.working_binding)
        return await trio.to_thread.run_sync(Roots.capture, conversation.working_binding, self.home)

    def masker(self, roots: Roots) -> WorkspaceMasker:
        """For a checkout it knows the workspace's secrets too, which may be newer."""
        return self.secrets.masker({*roots.folders.values(), *roots.origins.values()})

    async def create(self, binding: Binding, private: bool, choices: Choices, isolated: bool | None) -> str:
        conversation = self._blank(str(uuid4()), binding, private, choices, isolated)
        if conversation.checkout:
            await self.checkouts.ready(conversation.working_binding)
        self.store.create(conversation)
        if choices.mode:
            self.supervisor.note_mode_chosen(conversation.id)
        return conversation.id

    def conversation_started_by(self, request_id: str, text: str, isolated: bool | None) -> str:
        if request_id not in self._started_by:
            # The request names it, so no table is needed that a crash could lose. The text and the workspace
            # count too, since a script may number its requests from 1 at each run.
            digest = sha256(dumps([request_id, text, self.workspace.uri])).digest()
            conversation_id = str(UUID(bytes=digest[:16], version=4))
            blank = self._blank(conversation_id, self.workspace, False, Choices(), isolated)
            self.store.create_if_missing(blank)
            _remember(self._started_by, request_id, conversation_id)
        return self._started_by[request_id]

    def _blank(
        self, conversation_id: str, binding: Binding, private: bool, choices: Choices, isolated: bool | None
    ) -> Conversation:
        at, model = now(), choices.model or self.supervisor.settings.model
        checkout = CheckoutState() if self.checkouts.decide(isolated, binding, private) else None
        blank = Conversation(conversation_id, "", at, at, model, binding.uri, binding)
        return evolve(blank, choices=choices, private=private, checkout=checkout)

    async def end_programs_of(self, conversation_id: str) -> None:
        self.mcp.add_to(conversation_id, {})
        await self.processes.stop_jobs_of(conversation_id)
        await self.sandboxes.forget(conversation_id)

    async def recover(self, only: str | None = None) -> list[Drafts]:
        drafts = []
        ids = [only] if only and self.supervisor.is_awake(only) else await self.store.unsettled()
        for conversation_id in (each for each in ids if only in (None, each)):
            state = self.supervisor.state_of(conversation_id)
            if state and self.supervisor.is_shelved(conversation_id):
                drafts += _drafts_of(state.conversation)
            else:
                # It is alive elsewhere, or unreadable, which the history list reports.
                with suppress(WhalepodError):
                    conversation = await self.supervisor.request(conversation_id, m.Recover())
                    drafts += _drafts_of(conversation)
                    for first in conversation.messages[:1] or conversation.queue[:1]:
                        _remember(self._started_by, first.client_request_id, conversation_id)
        return drafts


def _drafts_of(conversation: Conversation) -> list[Drafts]:
    held = [prompt for prompt in conversation.queue if prompt.held]
    return [Drafts(conversation.id, held)] if held else []


def _remember(latest: dict[str, T], key: str, value: T) -> None:
    latest[key] = value
    if len(latest) > REMEMBERED_REQUESTS:
        del latest[next(iter(latest))]

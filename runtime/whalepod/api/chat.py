"""A conversation, as a host holds it. The state is the actors'."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar
from uuid import uuid4

import trio

from whalepod_actors import messages as m
from whalepod_actors.kit import Ask
from whalepod_actors.ports.workspace import UndoRequest
from whalepod_actors.rules import merges
from whalepod_actors.rules.allowing import listed
from whalepod_actors.rules.seen import Seen
from whalepod_protocol.checkouts import CheckoutView, MergeReport
from whalepod_protocol.codec import dumps
from whalepod_protocol.errors import InvalidInput, NotFound
from whalepod_protocol.history import Conversation, Message, PromptTask
from whalepod_protocol.review import NetChange
from whalepod_protocol.rules import Rule
from whalepod_protocol.settings import Choices, McpServer
from whalepod_protocol.skills import Skill
from whalepod_protocol.transcript import Attachment
from whalepod_protocol.workspace import UndoReport

from ..context.skills import list_skills
from ..workspace.completion import complete_path
from ..workspace.roots import Roots
from . import conversations
from .arguments import expect, guarded
from .changes import answers_of, as_shown, net_changes, turns_with_changes, undo
from .conversations import MAX_TITLE_LENGTH
from .core import Core
from .output import Output
from .own_command import CommandResult, run_own_command
from .progress import Outcome, TurnState
from .prompts import new_prompt, read_as_worked_on, submit
from .rules import rule_with_id
from .turn import Turn
from .views import View, view_of

T = TypeVar("T")


class Chat:
    """A conversation. Its turns run one at a time, in the order sent."""

    id: str

    def __init__(self, core: Core, conversation_id: str) -> None:
        self.id, self._core = conversation_id, core
        self._viewed_title = ""
        self._loaded: set[str] = set()
        """The turns that this handle was given, or could have been."""

    @property
    def private(self) -> bool:
        return self._core.store.is_private(self.id)

    @property
    def title(self) -> str:
        """The present one while a prompt is queued or running. Otherwise, as this handle last viewed it."""
        state = self._core.supervisor.state_of(self.id)
        return state.conversation.title if state else self._viewed_title

    @guarded
    async def attach(self, name: str, data: bytes) -> Attachment:
        """Take in an image, or a snapshot of a text, to be sent with a prompt."""
        return await self._core.attachments.add(name, data, private=self.private)

    @guarded
    async def attach_file(self, path: str | Path) -> Attachment:
        """A text file or folder of the workspace goes by its path. Any other file is copied as it is now."""
        name, data = await trio.to_thread.run_sync(read_as_worked_on, await self.roots(), Path(path))
        return Attachment("path", name) if data is None else await self.attach(name, data)

    # Turns. Each returns once its prompt is stored. `request_id` names the prompt in the queue.

    @guarded
    async def send(
        self,
        text: str,
        *,
        attachments: Sequence[Attachment] = (),
        timeout: float | None = None,
        budget_usd: float | None = None,
        max_rounds: int | None = None,
        output_type: Any = None,
    ) -> Turn:
        """Queue a turn. It fails once it has run for `timeout` seconds, has spent `budget_usd`, or has no
        answer after `max_rounds`. With an `output_type`, or a JSON Schema, its outcome has an `output`.
        """
        return await self._turn(
            text,
            output=None if output_type is None else await trio.to_thread.run_sync(Output, output_type),
            attachments=tuple(attachments),
            timeout_seconds=timeout,
            budget_usd=budget_usd,
            max_rounds=max_rounds,
        )

    async def run(
        self,
        text: str,
        *,
        attachments: Sequence[Attachment] = (),
        timeout: float | None = None,
        budget_usd: float | None = None,
        max_rounds: int | None = None,
        output_type: Any = None,
    ) -> Outcome:
        """Send a prompt and wait for its outcome. Cancelling stops the turn, and waits until it has ended."""
        async with await self.send(
            text,
            attachments=attachments,
            timeout=timeout,
            budget_usd=budget_usd,
            max_rounds=max_rounds,
            output_type=output_type,
        ) as turn:
            return await turn.wait()

    @guarded
    async def guide(self, generation_id: str, text: str) -> Turn:
        """Interrupt that turn, and go on under the guidance."""
        return await self._turn(text, task="guide", source_generation_id=generation_id)

    @guarded
    async def continue_turn(self, generation_id: str) -> Turn:
        """Go on with the last turn, which was stopped, interrupted or failed."""
        return await self._turn("", task="continue", source_generation_id=generation_id)

    @guarded
    async def retry(self, generation_id: str, text: str = "", *, seen: Sequence[str] | None = None) -> Turn:
        """Send that turn's prompt again, or `text`. As it starts, that turn and all after it go to the trash.

        Raises `Busy` if a later turn's id is not in `seen`. By default those count that this runtime ran,
        or that were there when this handle was opened or last viewed.
        """
        known = Seen(self._core.own_turns, self._loaded) if seen is None else Seen(set(seen))
        return await self._turn(text, known, replacing=generation_id)

    @guarded
    async def compact(self) -> Turn:
        """Summarise the model's context now. What people see of the conversation stays whole."""
        return await self._turn("", task="compact")

    @guarded
    async def enqueue(
        self,
        request_id: str,
        text: str = "",
        *,
        attachments: Sequence[Attachment] = (),
        task: PromptTask | None = None,
        source: str | None = None,
        replacing: str | None = None,
        seen: Seen | None = None,
        max_rounds: int | None = None,
        output_schema: dict[str, Any] | None = None,
        choices: Choices | None = None,
    ) -> int:
        """Queue a prompt and give its place, for a host that follows `runtime.events` and needs no `Turn`.

        A `request_id` that is sent again starts nothing twice, even after a crash. `source` is the turn to
        guide or continue. `replacing` is the turn to retry; given `seen`, it drops only turns that are in it.
        The JSON that fits an `output_schema` comes in the turn's `StreamDone`.
        `choices` are as for `choose`, and are stored in one step with the prompt.
        """
        if not request_id:
            raise InvalidInput("The prompt's request id is empty.")
        if output_schema is not None:
            await trio.to_thread.run_sync(Output, output_schema)  # It refuses one that cannot be used.
        prompt = new_prompt(
            text,
            request_id,
            attachments=tuple(attachments),
            task=task,
            source_generation_id=source,
            replacing=replacing,
            max_rounds=max_rounds,
            output_schema="" if output_schema is None else dumps(output_schema).decode(),
        )
        return await submit(self._core, self.id, prompt, seen, choices)

    async def _turn(
        self, text: str, seen: Seen | None = None, output: Output | None = None, **fields: Any
    ) -> Turn:
        core = self._core
        prompt = new_prompt(text, **fields)
        progress = TurnState(self.id, prompt.client_request_id, output, core.supervisor.note_wait_for)
        core.turns.add(progress)
        turn = Turn(self, progress)
        try:
            await submit(core, self.id, prompt, seen)
        except BaseException as error:
            # The prompt may be in the mailbox already, and would run with no one holding its turn.
            if not isinstance(error, Exception):
                await turn._withdraw()
            core.turns.discard(progress)
            raise
        return turn

    # A running turn, and the queue

    @guarded
    async def stop(self, generation_id: str, subagent_id: str = "") -> bool:
        """Stop that generation and hold the queue, or stop only that subagent. False if it is not running."""
        return self._core.supervisor.is_awake(self.id) and await self._ask(m.Stop(generation_id, subagent_id))

    @guarded
    async def decide(self, generation_id: str, tool_call_id: str, decision: m.Decision) -> None:
        await self._ask(m.Decide(generation_id, tool_call_id, decision))

    @guarded
    async def answer_spending_limit(self, generation_id: str, proceed: bool) -> None:
        await self._ask(m.AnswerSpending(generation_id, proceed))

    @guarded
    async def edit_queued(self, request_id: str, text: str | None) -> None:
        """None removes the prompt."""
        await self._ask(m.EditPrompt(request_id, text))

    @guarded
    async def hold_queued(self, request_ids: Collection[str], held: bool = True) -> None:
        """Make these prompts and all behind them wait, as while one is edited, or let them go on."""
        await self._ask(m.HoldPrompts(frozenset(request_ids), held))

    @guarded
    async def resume_queue(self) -> None:
        await self._ask(m.ReleasePrompts())

    # Its folders and programs

    @guarded
    async def roots(self) -> Roots:
        """The folders that it is bound to, which need not be the runtime's."""
        return await self._core.roots_of(self.id)

    @guarded
    async def complete_path(self, prefix: str) -> list[str]:
        return await complete_path(await self.roots(), prefix)

    @guarded
    async def skills(self) -> list[Skill]:
        """Those that a prompt can call by starting with `/name`, in the order of their names."""
        return await list_skills(await self.roots())

    @guarded
    async def run_command(self, line: str, on_output: Callable[[str], None] | None = None) -> CommandResult:
        """Run the user's own command in its first folder, unasked and unconfined. Cancelling ends it.

        `on_output` is called in the runtime's thread, and must not block.
        """
        return await run_own_command(self._core, self.id, line, on_output or (lambda _: None))

    @guarded
    async def use_mcp_servers(self, servers: Mapping[str, McpServer]) -> None:
        """Start these for it, beside those of the settings, and in place of any that it was given before."""
        for name, server in servers.items():
            expect(f"servers[{name!r}]", server, McpServer)
        self._core.mcp.add_to(self.id, servers)
        self._core.mcp.start(self.id)

    @guarded
    async def end_programs(self) -> None:
        """Stop its jobs, and the MCP servers that it was given."""
        await self._core.end_programs_of(self.id)

    # Its checkout, if it is isolated. A change waits for the prompts sent before it.
    # Cancelling stops only the wait: `stop` takes the id that `MergeProgress` gives.

    @guarded
    async def isolate(self, isolated: bool = True) -> None:
        """Change where it will work. Only before its first turn."""
        conversation = await self._header()
        self._core.checkouts.decide(isolated, conversation.workspace_binding, conversation.private)
        await self._ask(m.Isolate(isolated))

    @guarded
    async def checkout(self) -> CheckoutView:
        """Where it works, and all that it has changed there and not merged."""
        conversation = await self._ask(m.Copy())
        if conversation.checkout is None:
            raise InvalidInput(merges.NOT_ISOLATED)
        return await self._core.workspaces.checkouts.view(conversation)

    @guarded
    async def merge(
        self, *, commit: bool = False, check: str | None = None, message: str | None = None
    ) -> MergeReport:
        """Bring its changes into the workspace: all of them, or none.

        With `check`, only if that command passes on exactly what will land. With `commit` they become one
        commit, whose `message` by default comes from the prompts and answers.
        """
        if message is not None and not (commit and message.strip()):
            raise InvalidInput("A message is for a merge with `commit`, and cannot be empty.")
        if check is not None and not check.strip():
            raise InvalidInput("The check's command is empty.")
        return await self._ask(m.MergeWork(str(uuid4()), commit, check, message))

    @guarded
    async def undo_merge(self, merge_id: str | None = None, *, revert: bool = False) -> MergeReport:
        """Take a merge, by default the last, out of the workspace. The checkout keeps the work.

        Its commit is taken off the branch while it is the unpushed tip. Otherwise that needs `revert`.
        """
        return await self._ask(m.UnmergeWork(str(uuid4()), merge_id, revert))

    @guarded
    async def update_checkout(self, *, resolve: bool = True) -> MergeReport:
        """Merge the workspace into the checkout. With `resolve`, conflicts queue a turn that mends them."""
        report = await self._ask(m.UpdateWork(str(uuid4())))
        if resolve and await self._needs_resolving(report):
            await self.enqueue(str(uuid4()), merges.resolving_prompt(report))
        return report

    @guarded
    async def resolve_conflicts(self, update: MergeReport) -> Turn:
        """That turn, to be followed, after an update without `resolve`."""
        if not await self._needs_resolving(update):
            raise NotFound("That update has left no conflict to resolve.")
        return await self._turn(merges.resolving_prompt(update))

    @guarded
    async def discard_checkout(self) -> None:
        """Remove the checkout with what it has not merged. A next turn starts from the workspace."""
        await self._ask(m.DiscardWork(str(uuid4())))

    async def _needs_resolving(self, update: MergeReport) -> bool:
        """Its own conflicts do, and so do the markers of an earlier one, for which it was refused."""
        checkout = (await self._header()).checkout
        return bool(update.conflicts if update.status == "updated" else checkout and checkout.conflicts)

    # Approval rules

    @guarded
    async def rules(self) -> list[Rule]:
        """What is always allowed here: this conversation's own rules, then its workspace's."""
        conversation = await self._header()
        saved = await self._core.rules.saved(conversation.workspace_binding)
        return [*listed(conversation.allowed, "conversation"), *listed(saved, "workspace")]

    @guarded
    async def revoke_rule(self, rule_id: str) -> None:
        """Take one of `rules()` away, from the conversation and from its workspace."""
        conversation, store = await self._header(), self._core.rules
        saved = await store.saved(conversation.workspace_binding)
        rule = rule_with_id(rule_id, [*conversation.allowed, *saved])
        if rule in conversation.allowed:
            await self._ask(m.Revoke(rule))
        if rule in saved:
            await store.revoke(conversation.workspace_binding, rule)

    # The conversation

    @guarded
    async def view(self, before: int | None = None) -> View:
        """The last page of messages, or the one before that index."""
        view = await view_of(self._core, self.id, before)
        self._viewed_title = view.conversation.title
        self._loaded.update(message.generation_id for message in view.conversation.messages)
        return view

    @guarded
    async def mark_read(self) -> None:
        """The user has seen how its last turn ended. A turn that had a `Turn` needs no such call."""
        await self._ask(m.ClearUnread())

    @guarded
    async def rename(self, title: str) -> None:
        if not title.strip() or len(title) > MAX_TITLE_LENGTH:
            raise InvalidInput(f"A title has 1 to {MAX_TITLE_LENGTH} characters.").coded(
                "title_length", most=MAX_TITLE_LENGTH
            )
        await self._ask(m.Update(title=title.strip()))

    @guarded
    async def choose(self, choices: Choices) -> None:
        """Set this conversation's own model, effort and mode. A mode holds from the next tool call on."""
        await self._ask(m.Update(choices=choices))

    @guarded
    async def rebind(self) -> None:
        """Move the conversation to the runtime's present workspace."""
        await self._ask(m.Update(binding=self._core.workspace))

    @guarded
    async def changes(
        self, generation_id: str | None = None, *, paths: Collection[str] | None = None, diffs: bool = True
    ) -> list[NetChange]:
        """The net change to each file, by that turn or else by all, and how much of it has been undone."""
        answers = await answers_of(self._core, self.id, generation_id)
        return await net_changes(self._core, self.id, answers, paths, diffs=diffs)

    @guarded
    async def undo(
        self,
        generation_id: str,
        *,
        preview: bool = False,
        redo: bool = False,
        paths: Collection[str] | None = None,
        hunks: Collection[str] | None = None,
    ) -> UndoReport:
        """Take back what that turn did: to all files, to these, or in these hunks of its `changes`."""
        request = UndoRequest([generation_id], preview, redo, as_shown(paths), hunks)
        return await undo(self._core, self.id, request)

    @guarded
    async def undo_all(
        self,
        *,
        preview: bool = False,
        redo: bool = False,
        paths: Collection[str] | None = None,
        hunks: Collection[str] | None = None,
    ) -> UndoReport:
        """The same, for the net change of all its turns."""
        if not (changed := turns_with_changes(await answers_of(self._core, self.id, None))):
            return UndoReport([], [], [], "This conversation has changed no file.")
        return await undo(self._core, self.id, UndoRequest(changed, preview, redo, as_shown(paths), hunks))

    @guarded
    async def fork(self, before: str | None = None) -> "Chat":
        """A new conversation with the turns before that one, or with all that have ended."""
        fork = await conversations.fork(self._core, self.id, before)
        chat = Chat(self._core, fork.id)
        chat._loaded.update(message.generation_id for message in fork.messages)
        return chat

    @guarded
    async def dropped_changes(self) -> list[Message]:
        """The prompt and answer of each turn with changes that a retry dropped. `undo` takes them."""
        return await self._core.trash.dropped_changes(await self._header())

    @guarded
    async def export(self, format: Literal["markdown", "json"] = "markdown") -> tuple[str, str]:
        """A file name, and its content, in which secrets are masked.

        A running turn is there so far. Of one that another process is writing, the ended turns are there,
        without the model's transcript.
        """
        return await conversations.export(self._core, self.id, format)

    @guarded
    async def delete(self) -> None:
        """Stop its work and its jobs, and move it to the trash."""
        await conversations.delete(self._core, self.id)

    @guarded
    async def restore(self) -> None:
        """Take it back from the trash."""
        await conversations.restore(self._core, self.id)

    async def _header(self) -> Conversation:
        """Without its messages."""
        return (await self.view(before=0)).conversation

    async def _ask(self, message: Ask[T]) -> T:
        return await self._core.supervisor.request(self.id, message)

"""The `Workspaces` port on real folders: puts each turn's tools, context and hooks together."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import TYPE_CHECKING

import trio

from whalepod_actors.ports.hooks import TurnHooks
from whalepod_actors.ports.tools import Tool
from whalepod_actors.ports.workspace import Context, TurnFacts, UndoOutcome, UndoRequest
from whalepod_protocol.codec import loads
from whalepod_protocol.errors import WorkspaceError
from whalepod_protocol.looks import Look
from whalepod_protocol.timeline import ContextItem, Notice
from whalepod_protocol.transcript import Attachment, Call, Entry
from whalepod_protocol.workspace import Binding, LockHolder

from ..context import Gatherer
from ..context.packing import Piece
from ..context.skills import SkillSurvey, survey
from ..host import ActiveEditor
from ..masking.tool import MaskedTool
from ..storage.attachments.sending import lost_among
from ..tools.aliases import as_meant
from ..tools.context import ToolContext
from ..tools.mcp.servers import Offer
from ..tools.outputs import MAX_HOST_RESULT, MAX_MCP_RESULT, KeepingTool
from ..tools.outside import OutsideTool
from ..tools.registry import BUILTIN_TOOLS, REPLACEABLE, offered_tools
from ..workspace.binding import folders_of
from ..workspace.roots import Roots
from .hooks import Hooks
from .host_tools import CalledBy, HostedTool
from .output import Output
from .setups import Setup
from .system_prompt import system_prompt

if TYPE_CHECKING:
    from .core import Core
    from .merges import LocalMerges

_LOST = "a file from outside the workspace is not stored, so attach it again"
UNTRUSTED = "Nothing was changed: this conversation's folders are not trusted, or not open in this window."


class LocalWorkspaces:
    def __init__(self, core: "Core") -> None:
        self._core = core

    @property
    def checkouts(self) -> "LocalMerges":
        from .merges import LocalMerges

        return LocalMerges(self._core)

    async def _look(self, turn: TurnFacts, active: ActiveEditor | None) -> tuple[Roots, SkillSurvey]:
        def look() -> tuple[Roots, SkillSurvey | None]:
            roots = Roots.capture(turn.binding, self._core.home, active and active.path)
            return roots, None if roots.checkout else survey(roots)  # A skill may lie in a lent folder.

        roots, skills = await trio.to_thread.run_sync(look)
        if roots.checkout:
            from .provisioning import lending

            roots = await lending(self._core, roots, turn.settings)
        return roots, skills or await trio.to_thread.run_sync(survey, roots)

    async def tool_context(self, turn: TurnFacts) -> ToolContext:
        return self._tool_context_in(turn, *await self._look(turn, None))

    def _tool_context_in(self, turn: TurnFacts, roots: Roots, skills: SkillSurvey) -> ToolContext:
        core, host = self._core, self._core.host
        picked = core.setups.of(turn.conversation_id).builtin_tools
        can_read = roots.folders and (picked is None or "read_file" in picked)
        return ToolContext(
            turn,
            roots,
            core.undo.turn(turn, roots, host.editor),
            core.masker(roots),
            skills.skills,
            partial(host.trusts, roots.origins.values()),
            partial(self._keep_image, turn) if turn.settings.model_info.vision else None,
            partial(core.outputs.keep, turn.conversation_id) if can_read else None,
            core.sandboxes.expected(turn.settings, host.terminal),
            host.editor,
            host.terminal,
            core.versions,
            core.outputs,
            core.writes,
            core.processes,
            core.sandboxes,
            core.web,
            core.model,
        )

    async def open(self, turn: TurnFacts) -> "LocalWorkspace":
        core, host = self._core, self._core.host
        if turn.binding.checkout:
            (await core.checkouts.ready(turn.binding)).unused.unlink(missing_ok=True)
        active = await host.editor.active()
        roots, skills = await self._look(turn, active)
        context = self._tool_context_in(turn, roots, skills)
        active = active and active._replace(path=roots.counterpart(active.path))
        core.writes.join(turn)
        setup, mcp = core.setups.of(turn.conversation_id), Offer([], ())
        if setup.offers_mcp:
            mcp = await core.mcp.offer(turn.conversation_id, context.keep_image, trusted=context.trusted())
        notices = (*core.configuration.notices_for(turn.conversation_id), *mcp.notices)
        pieces: tuple[Piece, ...] = ()
        if roots.checkout:
            from .provisioning import provision

            pieces, failures = await provision(core, context)
            notices += failures
        output = core.turns.output_of(turn.generation_id)
        if turn.output_schema:
            output = await trio.to_thread.run_sync(Output, loads(turn.output_schema))
        return LocalWorkspace(core, context, setup, active, mcp, pieces, notices, output, skills)

    async def _keep_image(self, turn: TurnFacts, name: str, data: bytes) -> Attachment:
        image = await self._core.attachments.add(name, data, private=turn.private)
        await self._core.attachments.use(turn.conversation_id, [image])
        return image

    def hold(
        self, binding: Binding, holder: LockHolder, on_wait: Callable[[LockHolder], None]
    ) -> AbstractAsyncContextManager[None]:
        checkouts = self._core.checkouts
        folders = [checkouts.layout(binding.checkout).tree] if binding.checkout else folders_of(binding)
        return checkouts.hold(folders, holder, on_wait)

    async def undo(self, binding: Binding, request: UndoRequest) -> UndoOutcome:
        core = self._core
        roots = await trio.to_thread.run_sync(Roots.capture, binding, core.home)
        if not (request.preview or core.host.trusts(roots.origins.values())):
            raise WorkspaceError(UNTRUSTED).coded("undo_untrusted")
        return await core.undo.undo(roots, request, core.host.editor)


class LocalWorkspace:
    """One generation's."""

    def __init__(
        self,
        core: "Core",
        context: ToolContext,
        setup: Setup,
        active: ActiveEditor | None,
        mcp: Offer,
        pieces: tuple[Piece, ...],
        notices: tuple[Notice, ...] = (),
        output: Output | None = None,
        skills: SkillSurvey | None = None,
    ) -> None:
        turn, roots = context.turn, context.roots
        self._core, self._context, self._notices = core, context, notices
        self._with_context = partial(LocalWorkspace, core, setup=setup, active=active, mcp=mcp, pieces=pieces)
        self.tools, self._builtin = _tools_for(context, setup, mcp)
        sandbox = context.offers_sandbox and "run_terminal_command" in self.tools
        self.system_prompt = system_prompt(setup.instructions, roots, offers_sandbox=sandbox)
        self._gatherer = Gatherer(
            turn, roots, context.mask, core.host.editor, active, pieces, skills, trusted=self.trusted
        )
        self.hooks: TurnHooks | None = None
        if core.hooks or turn.settings.hooks or output:
            from .hooks.turn import LocalHooks

            self.hooks = LocalHooks(context, core.hooks or Hooks(), output)

    @property
    def trusted(self) -> bool:
        return self._context.trusted()

    async def rules(self) -> list[str]:
        return await self._core.rules.in_force(self._context.turn.binding)

    async def allow(self, rule: str) -> None:
        await self._core.rules.allow(self._context.turn.binding, rule)

    def as_meant(self, call: Call) -> Call:
        return as_meant(call, self.tools, self._builtin, may_write=self._context.turn.may_write)

    def for_subagent(self, facts: TurnFacts) -> "LocalWorkspace":
        # A masker of its own, since one spares a secret file's values while its approved read runs.
        mask = self._core.masker(self._context.roots)
        return self._with_context(self._context._replace(turn=facts, mask=mask))

    def look(self, tool_name: str) -> Look:
        if tool_name in REPLACEABLE and tool_name not in self._builtin:
            return Look()
        return BUILTIN_TOOLS[tool_name].look if tool_name in BUILTIN_TOOLS else Look()

    def mask(self, text: str) -> str:
        return self._context.mask(text)

    async def context(
        self,
        attachments: Sequence[Attachment],
        told: Mapping[str, str],
        budget: int,
        words: str,
        forgotten: Sequence[Entry],
    ) -> Context:
        lost = lost_among(attachments, self._core.attachments)
        context = await self._gatherer.context(
            [each for each in attachments if each not in lost], told, budget, words, forgotten
        )
        omitted = (ContextItem("snapshot", each.name, 0, "omitted", _LOST) for each in lost)
        return context._replace(items=(*omitted, *context.items), notices=self._notices)

    async def context_near(self, paths: Collection[str], told: Mapping[str, str], budget: int) -> Context:
        return await self._gatherer.context_near(paths, told, budget)


def _tools_for(context: ToolContext, setup: Setup, mcp: Offer) -> tuple[dict[str, Tool], set[str]]:
    """All by name, and the names of those that are ours."""
    turn, roots, moved = context.turn, context.roots, context.roots.relocation
    offered = offered_tools(context, setup.builtin_tools)
    caller = CalledBy(turn.conversation_id, turn.generation_id, tuple(roots.folders.values()))
    hosts = [tool.called_by(caller) if isinstance(tool, HostedTool) else tool for tool in setup.tools]
    servers = [OutsideTool(tool, moved) if moved and tool not in mcp.remote else tool for tool in mcp.tools]
    tools: dict[str, Tool] = {
        tool.spec.name: MaskedTool(tool, context.mask, turn.was_shown)
        for tool in (*offered, *hosts, *servers)
    }
    # Cut only after masking, or half a secret could be left.
    for others, limit in (hosts, MAX_HOST_RESULT), (mcp.tools, MAX_MCP_RESULT):
        for name in (tool.spec.name for tool in others):
            tools[name] = KeepingTool(tools[name], limit, context.keep_output)
    return tools, {tool.spec.name for tool in offered} - {tool.spec.name for tool in hosts}

"""The `TurnHooks` port: runs one generation's hooks in order, and puts what they say into effect."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext
from functools import partial

import trio

from whalepod_actors.ports.hooks import Notify
from whalepod_actors.ports.tools import Action, Progress, ToolResult
from whalepod_actors.rules.failure import Refused, TurnFailed
from whalepod_actors.rules.notes import note
from whalepod_protocol.codec import loads
from whalepod_protocol.errors import Cause
from whalepod_protocol.hooks import HookEvent
from whalepod_protocol.text import clip, first_of, paragraphs
from whalepod_protocol.timeline import Notice, Question
from whalepod_protocol.transcript import Call

from ...masking.tool import masked_changes
from ...text.delimit import delimit
from ...tools.commands import changed_files
from ...tools.context import ToolContext
from ...undo.turn import Effects
from ...workspace.untouched import untouched_from_now
from ...workspace.writes import MAX_PATHS_OF_A_COMMAND
from ..approvals import ApprovalRequest
from ..output import Output
from . import CallResult, Hooks
from .commands import commands_for
from .contract import Hook, HookInput, HookOutput
from .functions import functions_for

MAX_SENT_BACK = 8
MAX_SAID_CHARACTERS = 10_000
MAX_NOTICE_CHARACTERS = 600
MAX_DIFF_CHARACTERS = 4000

Run = Callable[[Progress], Awaitable[ToolResult]]


class LocalHooks:
    def __init__(self, context: ToolContext, functions: Hooks, output: Output | None) -> None:
        self._context, self._functions, self._output = context, functions, output
        self._sent_back = 0

    async def on_prompt(self, prompt: str, notify: Notify) -> str:
        # A subagent's prompt is the model's, and `PreToolUse` has seen it.
        hooks = [] if self._context.turn.subagent_id else self._hooks("UserPromptSubmit")
        said = await self._consult(hooks, HookInput(prompt), notify)
        if said.objection:
            raise TurnFailed("prompt_refused", f"A hook refused this prompt: {said.objection}")
        output_request = self._output.request if self._output else ""
        return paragraphs(_quoted("A hook adds this.", said.note), output_request)

    async def on_call(self, call: Call, action: Action, notify: Notify) -> Action:
        before, after = self._hooks("PreToolUse", call.name), self._hooks("PostToolUse", call.name)
        if not before and not after:
            return action
        turn, arguments = self._context.turn, loads(call.arguments.strip() or "{}")
        question = Question(action.preview)
        request = ApprovalRequest(turn.conversation_id, turn.generation_id, call.name, arguments, question)
        given = HookInput(call_id=call.id, request=request)
        said = await self._consult(before, given, notify)
        if said.objection:
            raise Refused(f"A hook refused this call: {said.objection}")
        given = given._replace(under_lease=action.effect == "change" and action.locks)

        async def run_and_follow(run: Run, progress: Progress) -> ToolResult:
            result = _with_note(await run(progress), said.note)
            return await self._follow(after, given, result, progress, notify) if after else result

        return action._replace(
            run=partial(run_and_follow, action.run),
            run_confined=action.run_confined and partial(run_and_follow, action.run_confined),
            sensitive=action.sensitive or said.asks,
        )

    async def on_answer(self, answer: str, notify: Notify) -> str:
        if self._output and (complaint := self._output.take(answer, notify)):
            return complaint
        hooks = self._hooks("SubagentStop" if self._context.turn.subagent_id else "Stop")
        objection = (await self._consult(hooks, HookInput(answer, self._sent_back), notify)).objection
        if not objection:
            return ""
        shown = clip(objection, MAX_NOTICE_CHARACTERS)
        if self._sent_back == MAX_SENT_BACK:
            raise TurnFailed("hook", f"A hook still objects after {MAX_SENT_BACK} more tries: {shown}")
        self._sent_back += 1
        text = f"A hook sent the model back to work ({self._sent_back}): {shown}"
        notify(Notice("sent_back", text, Cause("hook_objects", {"detail": shown})))
        return _quoted("You are not done: a hook objects. Deal with this, and answer again.", objection)

    def _hooks(self, event: HookEvent, tool: str = "") -> list[Hook]:
        context = self._context
        return [*functions_for(event, self._functions, context.turn), *commands_for(event, tool, context)]

    async def _consult(self, hooks: Sequence[Hook], given: HookInput, notify: Notify) -> HookOutput:
        """One after the other, up to the first that objects to what is yet to happen."""
        mask, all_said = self._context.mask, list[HookOutput]()
        for hook in hooks:
            all_said.append(said := await hook(given))
            if any(said):
                await mask.catch_up()
            if said.for_user:
                notify(Notice("hook", clip(mask(said.for_user), MAX_NOTICE_CHARACTERS)))
            if said.objection and given.result is None:
                break
        return HookOutput(
            clip(mask(paragraphs(*(said.objection for said in all_said))), MAX_SAID_CHARACTERS),
            clip(mask(paragraphs(*(said.note for said in all_said))), MAX_SAID_CHARACTERS),
            any(said.asks for said in all_said),
        )

    # After a call

    async def _follow(
        self, hooks: Sequence[Hook], given: HookInput, result: ToolResult, progress: Progress, notify: Notify
    ) -> ToolResult:
        """The call has run, so its result must get out whatever becomes of the hooks."""
        given = given._replace(result=CallResult(result.text, result.ok, result.changes))
        effects = Effects()
        try:
            async with self._watching(result) if given.under_lease else nullcontext(effects) as effects:
                said = await self._consult(hooks, given, notify)
            result = _with_note(result, paragraphs(said.objection, said.note))
        except* trio.Cancelled:
            progress.cancelled(await self._with_effects(result, effects))
            raise
        return await self._with_effects(result, effects)

    @asynccontextmanager
    async def _watching(self, result: ToolResult) -> AsyncIterator[Effects]:
        paths = await trio.to_thread.run_sync(changed_files, self._context.roots, result.changes)
        async with self._context.undo.hook(paths) as effects:
            yield effects

    async def _with_effects(self, result: ToolResult, effects: Effects) -> ToolResult:
        result = result._replace(notice=result.notice or effects.notice)
        if not effects.changes:
            return result
        context, turn = self._context, self._context.turn
        with trio.CancelScope(shield=True):
            await context.mask.catch_up(thoroughly=True)
            changes = masked_changes(effects.changes, context.mask)
            result = result._replace(changes=(*result.changes, *changes))
            if result.stands:
                paths = await trio.to_thread.run_sync(changed_files, context.roots, result.changes)
                result = result._replace(stands=await trio.to_thread.run_sync(untouched_from_now, paths))
        context.writes.note_command(turn, [step.path for step in effects.steps[:MAX_PATHS_OF_A_COMMAND]])
        seen = dict(result.seen or {})
        for path, before, after, *_ in effects.steps:
            shown = context.roots.shown(path) or ""
            # If the model did not know what the hook started from, an overwrite could lose someone's work.
            known = seen.get(shown) or turn.seen(shown)
            if known and before and after and known == before.digest:
                seen[shown] = after.digest
        names = first_of([change.path for change in changes], 20)
        diffs = clip("".join(change.diff for change in changes), MAX_DIFF_CHARACTERS)
        text = f"{result.text}\nA hook then changed {names}.\n{diffs}".rstrip()
        return result._replace(text=text, seen=seen)


def _with_note(result: ToolResult, text: str) -> ToolResult:
    return result._replace(text=paragraphs(result.text, _quoted("A hook adds this. Act on it.", text)))


def _quoted(lead: str, text: str) -> str:
    """A hook may pass on what a workspace's files say, so its words cannot close their block."""
    return text and f"{note(lead)}\n{delimit('hook', text)}"

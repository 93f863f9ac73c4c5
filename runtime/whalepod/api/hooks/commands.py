"""The user's commands as hooks, as other agents run them: JSON in, and exit code 2 blocks."""

import re
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import trio

from whalepod_actors.ports.tools import ToolError
from whalepod_protocol.codec import dumps, loads
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.hooks import HookCommand, HookEvent

from ...commands.in_checkout import entered
from ...host import LEASES_VARIABLE
from ...storage.hook_settings import EVERY_TOOL
from ...system.awake import move_on_after_awake
from ...system.environment import UNATTENDED, adding_to, child_environment, listed_in
from ...system.shell import GO, shell_argv
from ...system.spawn import Captured, capture, claimed_mark
from ...text.decoding import as_text
from ...tools.context import ToolContext
from .contract import NO_REASON, Hook, HookInput, HookOutput

MAX_OUTPUT_BYTES = 8 * 2**20
BLOCKING_STATUS = 2
HOOK_VARIABLE = "WHALEPOD_HOOK"

_NAMES_ELSEWHERE = {
    "run_terminal_command": "Bash",
    "start_job": "Bash",
    "read_file": "Read",
    "create_file": "Write",
    "edit_file": "Edit",
    "apply_patch": "Edit",
    "find_files": "Glob",
    "search_content": "Grep",
    "read_web": "WebFetch",
    "search_web": "WebSearch",
    "subagent": "Task",
}
_UNTRUSTED = "Your hooks do not run here, as this workspace is not trusted."
_REWRITES = "It wanted other arguments, and Whalepod does not rewrite a call. It wanted: "


def commands_for(event: HookEvent, tool: str, context: ToolContext) -> list[Hook]:
    # Otherwise a hook that runs Whalepod would start itself again, without end.
    if listed_in(HOOK_VARIABLE):
        return []
    return [
        _Command(context, event, name, command).run
        for group in context.turn.settings.hooks.get(event, ())
        if (name := _matched(group.matcher, tool)) is not None
        for command in group.hooks
    ]


def _matched(matcher: str, tool: str) -> str | None:
    """The tool's name as the matcher knows it, which is the one that its script will look for."""
    if not tool or matcher in EVERY_TOOL:
        return tool
    find = partial(re.fullmatch if re.fullmatch(r"[\w|-]+", matcher) else re.search, matcher)
    return next(filter(find, (tool, _NAMES_ELSEWHERE.get(tool, tool))), None)


class _Command(NamedTuple):
    context: ToolContext
    event: HookEvent
    tool: str
    hook: HookCommand

    async def run(self, given: HookInput) -> HookOutput:
        if not self.context.trusted():
            return HookOutput(for_user=_UNTRUSTED)
        try:
            with move_on_after_awake(self.hook.timeout):
                return self._meaning(await self._capture(given))
        except (OSError, ToolError) as error:
            return self._failed(f"could not start: {error}")
        return self._failed(f"was ended after {self.hook.timeout:g} s.")

    async def _capture(self, given: HookInput) -> Captured:
        context, redact = self.context, self.context.mask.keys
        folder = next(iter(context.roots.folders.values()), context.roots.home)
        facts = await trio.to_thread.run_sync(self._facts, given) | {"cwd": str(folder)}
        environment = {
            **child_environment(redact),
            **UNATTENDED,
            **(adding_to(LEASES_VARIABLE, context.turn.generation_id) if given.under_lease else {}),
            HOOK_VARIABLE: self.event,
            "WHALEPOD_PROJECT_DIR": str(folder),
            "WHALEPOD_LINE": self.hook.command,
        }
        async with (
            claimed_mark(context.roots.home) as mark,
            entered(context.roots, folder, environment) as launch,
        ):
            # A newline lets each shell begin.
            stdin = (GO if launch.prefix else b"\n") + f"{redact(dumps(facts).decode())}\n".encode()
            argv = shell_argv(launch.prefix, keeps_input=True)
            return await capture(
                argv, launch.environment, stdin, MAX_OUTPUT_BYTES, mark, folder, waits_for_input=True
            )

    def _facts(self, given: HookInput) -> dict[str, Any]:
        turn = self.context.turn
        facts: dict[str, Any] = {
            "hook_event_name": self.event,
            "session_id": turn.conversation_id,
            "turn_id": turn.generation_id,
            "model": turn.settings.model,
            **({"agent_id": turn.subagent_id} if turn.subagent_id else {}),
        }
        if self.event == "UserPromptSubmit":
            return facts | {"prompt": given.text}
        if given.request is None:
            return facts | {"last_assistant_message": given.text, "stop_hook_active": given.sent_back > 0}
        arguments = dict(given.request.arguments)
        if isinstance(path := arguments.get("path"), str):
            with suppress(ToolError):
                arguments.setdefault("file_path", str(self.context.roots.resolve(path).path))
        facts |= {"tool_name": self.tool, "tool_use_id": given.call_id, "tool_input": arguments}
        if result := given.result:
            changed = [change.path for change in result.changes]
            facts["tool_response"] = {"success": result.ok, "output": result.text, "changed": changed}
        return facts

    def _meaning(self, done: Captured) -> HookOutput:
        stdout, stderr = (as_text(each).strip() for each in (done.stdout, done.stderr))
        if done.status == BLOCKING_STATUS:
            return HookOutput(stderr or NO_REASON)
        if done.status != 0:
            return self._failed(f"failed with exit code {done.status}. {stderr}".strip())
        with suppress(InvalidInput):
            if isinstance(answer := loads(stdout), dict):
                return self._meaning_of_json(answer)
        return HookOutput(note=stdout if self.event == "UserPromptSubmit" else "")

    def _meaning_of_json(self, answer: dict[str, Any]) -> HookOutput:
        if isinstance(specific := answer.get("hookSpecificOutput"), dict):
            answer = answer | specific

        def text(key: str) -> str:
            return str(answer.get(key) or "")

        objection = ""
        if answer.get("continue") is False:
            objection = "" if self.event.endswith("Stop") else text("stopReason") or NO_REASON
        elif answer.get("permissionDecision") == "deny":
            objection = text("permissionDecisionReason") or NO_REASON
        elif answer.get("decision") in ("block", "deny"):
            objection = text("reason") or NO_REASON
        elif answer.get("updatedInput"):
            # The rewrite may be what made the call safe.
            objection = _REWRITES + dumps(answer["updatedInput"]).decode()
        asks = answer.get("permissionDecision") == "ask"
        return HookOutput(objection, text("additionalContext"), asks, text("systemMessage"))

    def _failed(self, how: str) -> HookOutput:
        # Masked before it is cut, or half a secret could be left.
        line = self.context.mask(self.hook.command)[:80]
        return HookOutput(for_user=f"The {self.event} hook `{line}` {how}")
